//! From a frame to a network's inputs, for training and serving alike.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::frame::highest;
use super::measures::{INPUTS, RISE_C, measure};
use super::window::{PIXELS, SIDE, Window, cut};
use super::{Cause, Frame, Position, Reason};
use crate::error::{Error, Result};
use crate::formats::grid::Grid;
use crate::formats::jet;
use crate::learn::Shape;

/// The side of the paper's pictures.
pub const JET_SIDE: usize = 224;
/// What VGG16's ImageNet weights expect of red, green and blue.
const COLOUR_MEANS: [f32; 3] = [0.485, 0.456, 0.406];
const COLOUR_DEVIATIONS: [f32; 3] = [0.229, 0.224, 0.225];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    /// Absolute temperatures around the pool, and measures of them.
    Window,
    /// The paper's: scaled by the frame's own range, cropped around its hottest pixel, jet-coloured.
    Jet,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Preprocessing {
    pub input: Input,
    /// The side of the network's image. A jet picture is averaged down to it.
    pub side: usize,
    pub isotherm_c: f32,
    /// Whether layer and position follow the measures.
    pub with_position: bool,
    /// Whether a window comes alone, as it may for a model from elsewhere.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub without_measures: bool,
}

/// The window around the pool, and its measures.
#[derive(Clone, Debug)]
pub struct View {
    pub window: Window,
    pub measures: Vec<f32>,
}

impl View {
    pub fn of(grid: &Grid, isotherm_c: f32) -> Self {
        let window = Window::of(grid);
        Self {
            measures: measure(&window.cells, isotherm_c),
            window,
        }
    }

    /// What makes the frame useless to any model.
    pub fn fault(&self) -> Option<Reason> {
        if self.measures[RISE_C] <= 1.0 || self.window.coverage == 0.0 {
            return Cause::Blank.because("no spot is hotter than the rest");
        }
        if !self.measures.iter().all(|measure| measure.is_finite()) {
            return Cause::OtherUnits.because("the values are too large to be temperatures");
        }
        None
    }
}

/// What is kept of a frame once it is prepared.
#[derive(Clone, Debug)]
pub struct Prepared {
    /// Absent for a picture without a temperature scale.
    pub view: Option<View>,
    /// The jet picture's red, green and blue planes; empty for [`Input::Window`].
    colours: Vec<u8>,
    /// The network's side input.
    pub side: Vec<f32>,
}

impl Preprocessing {
    pub fn image(&self) -> Shape {
        match self.input {
            Input::Window => Shape::new(1, SIDE, SIDE),
            Input::Jet => Shape::new(3, self.side, self.side),
        }
    }

    pub fn side_inputs(&self) -> usize {
        self.measures() + usize::from(self.with_position) * 3
    }

    /// Of each input, without the axis of examples.
    pub fn shapes(&self) -> Vec<Vec<usize>> {
        let (
            Shape {
                channels,
                height,
                width,
            },
            side,
        ) = (self.image(), self.side_inputs());
        [vec![channels, height, width]]
            .into_iter()
            .chain((side > 0).then(|| vec![side]))
            .collect()
    }

    fn measures(&self) -> usize {
        if self.input == Input::Window && !self.without_measures {
            INPUTS
        } else {
            0
        }
    }

    pub fn prepare(&self, frame: &Frame, position: &Position) -> Result<Prepared> {
        let (view, colours, mut side) = match self.input {
            Input::Window => {
                let view = View::of(frame.temperatures()?, self.isotherm_c);
                let side = view.measures[..self.measures()].to_vec();
                (Some(view), Vec::new(), side)
            }
            Input::Jet => (
                frame
                    .is_celsius
                    .then(|| View::of(&frame.grid, self.isotherm_c)),
                self.colours(frame),
                Vec::new(),
            ),
        };
        if self.with_position {
            let missing =
                |field| Error::invalid(field, "this model takes layer and position as inputs");
            let layer = position.layer.ok_or_else(|| missing("layer"))?;
            position
                .x_mm
                .or(position.y_mm)
                .ok_or_else(|| missing("y_mm"))?;
            side.extend([
                layer as f32,
                position.x_mm.unwrap_or(0.0) as f32,
                position.y_mm.unwrap_or(0.0) as f32,
            ]);
        }
        Ok(Prepared {
            view,
            colours,
            side,
        })
    }

    /// Writes the network's image. `brightness` is the paper's augmentation, and 1 otherwise.
    pub fn write_image(&self, prepared: &Prepared, brightness: f32, image: &mut [f32]) {
        if let (Input::Window, Some(view)) = (self.input, &prepared.view) {
            // Puts the melting isotherm at 1, and the coolest that the sensor reads near 0.
            let gain = 3.0 / self.isotherm_c;
            image
                .iter_mut()
                .zip(&view.window.cells)
                .for_each(|(value, cell)| *value = (cell * gain - 2.0).min(10.0));
            return;
        }
        let plane = self.side * self.side;
        for (channel, (values, colours)) in image
            .chunks_exact_mut(plane)
            .zip(prepared.colours.chunks_exact(plane))
            .enumerate()
        {
            let (mean, deviation) = (COLOUR_MEANS[channel], COLOUR_DEVIATIONS[channel]);
            for (value, &colour) in values.iter_mut().zip(colours) {
                *value = ((f32::from(colour) * brightness / 255.0).min(1.0) - mean) / deviation;
            }
        }
    }

    /// The model's inputs for one frame: the image, then the side input.
    pub fn inputs(&self, prepared: &Prepared) -> Vec<f32> {
        let mut inputs = vec![0.0; self.image().size()];
        self.write_image(prepared, 1.0, &mut inputs);
        inputs.extend(&prepared.side);
        inputs
    }

    /// The top left corner and the side, in the frame's pixels, of what the network sees.
    pub(super) fn view_of(&self, frame: &Frame, prepared: &Prepared) -> ((isize, isize), usize) {
        match (self.input, &prepared.view) {
            (Input::Window, Some(view)) => (view.window.origin, PIXELS),
            _ => (jet_origin(frame), JET_SIDE),
        }
    }

    /// What the network sees, sampled at the window's resolution: temperatures or colours.
    pub(super) fn sketch(&self, prepared: &Prepared) -> Vec<f32> {
        let block = self.side / SIDE;
        match (self.input, &prepared.view) {
            (Input::Window, Some(view)) => view.window.cells.clone(),
            _ => (0..3 * SIDE * SIDE)
                .map(|i| {
                    prepared.colours
                        [(i / SIDE * block + block / 2) * self.side + i % SIDE * block + block / 2]
                        .into()
                })
                .collect(),
        }
    }

    /// `prepared`, blended into another's [`Self::sketch`] by a `weight` over the unit square.
    pub(super) fn faded(
        &self,
        prepared: &Prepared,
        sketch: &[f32],
        weight: impl Fn(f32, f32) -> f32,
    ) -> Prepared {
        let (mut faded, block) = (prepared.clone(), self.side / SIDE);
        let blend = |index: usize, value: f32| {
            let (x, row) = (index % self.side, index / self.side);
            let [across, down] =
                [x, row % self.side].map(|at| (at as f32 + 0.5) / self.side as f32);
            value + (sketch[row / block * SIDE + x / block] - value) * weight(across, down)
        };
        faded
            .colours
            .iter_mut()
            .enumerate()
            .for_each(|(index, colour)| *colour = blend(index, f32::from(*colour)).round() as u8);
        if let (Input::Window, Some(view)) = (self.input, &mut faded.view) {
            view.window
                .cells
                .iter_mut()
                .enumerate()
                .for_each(|(index, cell)| *cell = blend(index, *cell));
            faded.side[..self.measures()]
                .copy_from_slice(&measure(&view.window.cells, self.isotherm_c)[..self.measures()]);
        }
        faded
    }

    fn colours(&self, frame: &Frame) -> Vec<u8> {
        let (levels, block) = (jet_levels(frame), JET_SIDE / self.side);
        let mut sums = vec![0_u32; 3 * self.side * self.side];
        for (pixel, &level) in levels.iter().enumerate() {
            let cell = pixel / JET_SIDE / block * self.side + pixel % JET_SIDE / block;
            for (channel, colour) in jet::colour(level).into_iter().enumerate() {
                sums[channel * self.side * self.side + cell] += u32::from(colour);
            }
        }
        sums.into_iter()
            .map(|sum| (sum as f32 / (block * block) as f32).round() as u8)
            .collect()
    }
}

impl Prepared {
    /// What makes the frame useless to any model.
    pub fn fault(&self) -> Option<Reason> {
        if let Some(view) = &self.view {
            return view.fault();
        }
        let plane = self.colours.len() / 3;
        let is_flat = self.colours.chunks_exact(plane).all(|colours| {
            colours
                .iter()
                .all(|colour| colour.abs_diff(colours[0]) <= 8)
        });
        let at_top = (0..plane)
            .filter(|&i| {
                [0, 1, 2].map(|channel| self.colours[channel * plane + i]) == jet::colour(255)
            })
            .count();
        match () {
            () if is_flat => Cause::Blank.because("the picture has one colour"),
            () if at_top * 100 > plane => {
                Cause::Saturated.because("over 1% of the picture has the highest level")
            }
            () => None,
        }
    }
}

/// The frame's column and row at the top left of its jet picture.
fn jet_origin(frame: &Frame) -> (isize, isize) {
    if is_prepared(frame) {
        return (0, 0);
    }
    let (grid, peak) = (&frame.grid, highest(&frame.grid.values));
    let hottest = grid
        .values
        .iter()
        .position(|&value| value == peak)
        .unwrap_or(0);
    let corner = |centre: usize| centre as isize - JET_SIDE as isize / 2;
    (corner(hottest % grid.width), corner(hottest / grid.width))
}

/// A picture of the paper's size without a scale has been through the paper's steps already.
fn is_prepared(frame: &Frame) -> bool {
    !frame.is_celsius && (frame.grid.width, frame.grid.height) == (JET_SIDE, JET_SIDE)
}

fn jet_levels(frame: &Frame) -> Vec<u8> {
    let values = &frame.grid.values;
    let (low, high) = if is_prepared(frame) {
        (0.0, 1.0)
    } else {
        (
            values.iter().copied().fold(f32::MAX, f32::min),
            highest(values),
        )
    };
    cut(&frame.grid, jet_origin(frame), JET_SIDE)
        .into_iter()
        .map(|value| ((value - low) / (high - low) * 255.0).round() as u8)
        .collect()
}
