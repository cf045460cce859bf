//! From a frame to a network's inputs. Training and serving both use this code.
//!
//! A network takes an image and, optionally, a *side input*: a short vector of the window's
//! measures and the frame's position. There are two steps. [`Preprocessing::prepare`] reduces a
//! frame to a compact form, and [`Preprocessing::inputs`] expands that into the inputs.

mod jet_picture;
mod thumbnail;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::jet_picture::JET_SIDE;
use super::measures::{MODEL_MEASURES, MeasuredWindow};
use super::pixels::Corner;
use super::window::{SIDE_CELLS, SIDE_PX, Window};
use super::{Frame, Position, Reason};
use crate::error::{Error, Result};
use crate::learn::Shape;

/// A position adds three inputs: the layer, x and y.
const POSITION_INPUTS: usize = 3;
/// The highest value in a window's image.
const MAX_WINDOW_INPUT: f32 = 10.0;

/// The kind of image that a network sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = Input)]
pub enum InputKind {
    /// The absolute temperatures around the pool, and measures of them.
    Window,
    /// The paper's picture: the frame is scaled by its own range, cropped around its hottest pixel
    /// and coloured with the jet colour map.
    Jet,
}

/// How one model's inputs are made from a frame.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Preprocessing {
    pub input: InputKind,
    /// The width and height of the network's image. A jet picture is averaged down to this size.
    pub side: usize,
    /// The temperature at which the material melts.
    pub isotherm_c: f32,
    /// Whether the side input ends with the layer, x and y.
    pub with_position: bool,
    /// Whether the side input leaves out the measures. A model trained elsewhere may not take them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub without_measures: bool,
}

/// A frame, reduced to what a model needs of it.
#[derive(Clone, Debug)]
pub struct PreparedFrame {
    /// Absent for a picture without a temperature scale.
    pub measured: Option<MeasuredWindow>,
    /// The jet picture's red, green and blue planes. It is empty for a window.
    colours: Vec<u8>,
    /// The measures and then the position, as far as the model takes them.
    pub side_input: Vec<f32>,
}

impl PreparedFrame {
    /// Returns the reason, if any, why no model can use this frame.
    pub fn unusable_reason(&self) -> Option<Reason> {
        match &self.measured {
            Some(measured) => measured.unusable_reason(),
            None => jet_picture::unusable_reason(&self.colours),
        }
    }
}

impl Preprocessing {
    /// Returns the shape of the network's image.
    pub fn image(&self) -> Shape {
        match self.input {
            InputKind::Window => Shape::new(1, SIDE_CELLS, SIDE_CELLS),
            InputKind::Jet => Shape::new(jet_picture::CHANNELS, self.side, self.side),
        }
    }

    /// Returns the length of the side input, which is 0 if the model has none.
    pub fn side_input_len(&self) -> usize {
        let position_inputs = if self.with_position {
            POSITION_INPUTS
        } else {
            0
        };
        self.measure_count() + position_inputs
    }

    /// Returns the shape of each of the model's inputs, without the batch axis.
    pub fn shapes(&self) -> Vec<Vec<usize>> {
        let image = self.image();
        let mut shapes = vec![vec![image.channels, image.height, image.width]];
        if self.side_input_len() > 0 {
            shapes.push(vec![self.side_input_len()]);
        }
        shapes
    }

    /// Returns how many measures the side input starts with.
    fn measure_count(&self) -> usize {
        match self.input {
            InputKind::Window if !self.without_measures => MODEL_MEASURES,
            InputKind::Window | InputKind::Jet => 0,
        }
    }

    /// Reduces a frame to what the model needs. Fails if the model needs temperatures or a
    /// position, and they are missing.
    pub fn prepare(&self, frame: &Frame, position: &Position) -> Result<PreparedFrame> {
        let mut prepared = match self.input {
            InputKind::Window => self.prepare_window(frame)?,
            InputKind::Jet => self.prepare_jet(frame),
        };
        if self.with_position {
            prepared.side_input.extend(position_inputs(position)?);
        }
        Ok(prepared)
    }

    fn prepare_window(&self, frame: &Frame) -> Result<PreparedFrame> {
        let measured = MeasuredWindow::new(frame.temperatures()?, self.isotherm_c);
        Ok(PreparedFrame {
            side_input: measured.measures[..self.measure_count()].to_vec(),
            measured: Some(measured),
            colours: Vec::new(),
        })
    }

    fn prepare_jet(&self, frame: &Frame) -> PreparedFrame {
        // The network does not see the window, but validity checks and explanations use it.
        let measured = if frame.is_celsius {
            Some(MeasuredWindow::new(&frame.grid, self.isotherm_c))
        } else {
            None
        };
        PreparedFrame {
            measured,
            colours: jet_picture::colour_planes(frame, self.side),
            side_input: Vec::new(),
        }
    }

    /// Returns the model's inputs for one frame: the image, followed by the side input.
    pub fn inputs(&self, prepared: &PreparedFrame) -> Vec<f32> {
        let mut inputs = vec![0.0; self.image().size()];
        self.write_image(prepared, 1.0, &mut inputs);
        inputs.extend(&prepared.side_input);
        inputs
    }

    /// Writes the network's image. `brightness` multiplies a jet picture's colours. It is 1 except
    /// in the paper's augmentation.
    pub fn write_image(&self, prepared: &PreparedFrame, brightness: f32, image: &mut [f32]) {
        let Some(window) = self.input_window(prepared) else {
            jet_picture::write_normalised(&prepared.colours, self.side, brightness, image);
            return;
        };
        // This maps the melting isotherm to 1, and two thirds of it to 0. That is about the lowest
        // temperature that the sensor reads.
        let gain = 3.0 / self.isotherm_c;
        for (value, cell) in image.iter_mut().zip(&window.cells) {
            *value = (cell * gain - 2.0).min(MAX_WINDOW_INPUT);
        }
    }

    /// Returns the square of the frame that the network sees: its corner, and its side in pixels.
    pub(super) fn field_of_view(&self, frame: &Frame, prepared: &PreparedFrame) -> (Corner, usize) {
        match self.input_window(prepared) {
            Some(window) => (window.corner, SIDE_PX),
            None => (jet_picture::corner(frame), JET_SIDE),
        }
    }

    /// Returns the window if it is the network's image, and `None` if the jet picture is.
    fn input_window<'a>(&self, prepared: &'a PreparedFrame) -> Option<&'a Window> {
        match self.input {
            InputKind::Window => prepared.measured.as_ref().map(|measured| &measured.window),
            InputKind::Jet => None,
        }
    }
}

/// Returns the layer, x and y. One of the two coordinates may be missing, and is then 0.
fn position_inputs(position: &Position) -> Result<[f32; POSITION_INPUTS]> {
    let missing = |field| Error::invalid(field, "this model takes layer and position as inputs");
    let Some(layer) = position.layer else {
        return Err(missing("layer"));
    };
    if position.x_mm.is_none() && position.y_mm.is_none() {
        return Err(missing("y_mm"));
    }
    Ok([
        layer as f32,
        position.x_mm.unwrap_or(0.0) as f32,
        position.y_mm.unwrap_or(0.0) as f32,
    ])
}
