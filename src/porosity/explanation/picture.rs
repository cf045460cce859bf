//! Drawing an explanation as a picture.

use std::collections::HashSet;

use super::Explanation;
use crate::error::Result;
use crate::formats::picture::encode_png;
use crate::porosity::Frame;
use crate::porosity::pixels::{Corner, crop, valid_range};

type Rgb = [u8; 3];

/// Each pixel of the frame is drawn this many pixels wide and high.
const ZOOM: usize = 3;
/// The space between the two panels.
const GAP_PX: usize = 8;

const WHITE: Rgb = [255; 3];
const BLACK: Rgb = [0; 3];
const ORANGE: Rgb = [230, 120, 0];
const RED: Rgb = [178, 24, 43];
const BLUE: Rgb = [33, 102, 172];
/// Under the heat map, the frame is drawn in pale greys from this level up to white.
const PALE_GREY: f32 = 190.0;

/// Full colour stands for at least this influence, in log-odds. Weak influences therefore stay
/// pale, so that noise does not look like evidence.
const MIN_FULL_COLOUR_INFLUENCE: f32 = 0.5;
/// Keeps the grey levels of a flat frame finite.
const MIN_GREY_RANGE: f32 = 1e-6;

impl Explanation {
    /// Renders a PNG with two panels of the model's view, both with the pool's outline.
    ///
    /// The left one shows the frame in grey. The right one lays the influence over it as a heat
    /// map: red is evidence for a pore, and blue is evidence against.
    pub fn picture(&self, frame: &Frame) -> Result<Vec<u8>> {
        let panels = Panels::new(self, frame);
        let panel_px = panels.panel_px();
        let width = 2 * panel_px + GAP_PX;

        let mut colours = Vec::with_capacity(width * panel_px);
        for y in 0..panel_px {
            colours.extend((0..panel_px).map(|x| panels.frame_colour(x, y)));
            colours.extend([WHITE; GAP_PX]);
            colours.extend((0..panel_px).map(|x| panels.heat_map_colour(x, y)));
        }
        encode_png(width, &colours)
    }

    /// Interpolates bilinearly between the centres of the patches. `x` and `y` run from 0 to 1.
    fn influence_at(&self, x: f32, y: f32) -> f32 {
        let patches = self.influence.len();
        let last = patches - 1;
        let column = (x * patches as f32 - 0.5).clamp(0.0, last as f32);
        let row = (y * patches as f32 - 0.5).clamp(0.0, last as f32);

        let along_row = |values: &[f32]| {
            let left = values[column as usize];
            let right = values[last.min(column as usize + 1)];
            left * (1.0 - column.fract()) + right * column.fract()
        };
        let upper = along_row(&self.influence[row as usize]);
        let lower = along_row(&self.influence[last.min(row as usize + 1)]);
        upper * (1.0 - row.fract()) + lower * row.fract()
    }
}

/// Gives the colour of each pixel of the two panels. Its methods take zoomed coordinates.
struct Panels<'a> {
    explanation: &'a Explanation,
    /// The view's pixels, row by row, from 0 for the coolest to 1 for the hottest.
    greys: Vec<f32>,
    /// The column and row in the view of each pixel of the outline.
    outline: HashSet<(isize, isize)>,
    /// The influence that is drawn in full colour.
    full_colour_influence: f32,
}

impl<'a> Panels<'a> {
    fn new(explanation: &'a Explanation, frame: &Frame) -> Self {
        let view = explanation.view;
        let corner = Corner {
            left: view.left_px,
            top: view.top_px,
        };

        let mut greys = crop(&frame.grid, corner, view.side_px);
        let (low, high) = valid_range(&greys);
        for grey in &mut greys {
            *grey = ((*grey - low) / (high - low).max(MIN_GREY_RANGE)).clamp(0.0, 1.0);
        }

        let outline = explanation
            .outline
            .iter()
            .map(|&[x, y]| (x as isize - corner.left, y as isize - corner.top))
            .collect();
        let full_colour_influence = explanation
            .influence
            .iter()
            .flatten()
            .map(|influence| influence.abs())
            .fold(MIN_FULL_COLOUR_INFLUENCE, f32::max);
        Self {
            explanation,
            greys,
            outline,
            full_colour_influence,
        }
    }

    /// The width and height of one panel.
    fn panel_px(&self) -> usize {
        ZOOM * self.explanation.view.side_px
    }

    fn grey(&self, x: usize, y: usize) -> f32 {
        self.greys[y / ZOOM * self.explanation.view.side_px + x / ZOOM]
    }

    fn is_on_outline(&self, x: usize, y: usize) -> bool {
        self.outline
            .contains(&((x / ZOOM) as isize, (y / ZOOM) as isize))
    }

    fn frame_colour(&self, x: usize, y: usize) -> Rgb {
        if self.is_on_outline(x, y) {
            return ORANGE;
        }
        [(255.0 * self.grey(x, y)) as u8; 3]
    }

    fn heat_map_colour(&self, x: usize, y: usize) -> Rgb {
        if self.is_on_outline(x, y) {
            return BLACK;
        }
        let panel_px = self.panel_px() as f32;
        let influence = self
            .explanation
            .influence_at(x as f32 / panel_px, y as f32 / panel_px);
        let strength = influence / self.full_colour_influence;

        let tint = if strength > 0.0 { RED } else { BLUE };
        let opacity = strength.abs();
        let background = PALE_GREY + (255.0 - PALE_GREY) * self.grey(x, y);
        tint.map(|channel| (background * (1.0 - opacity) + f32::from(channel) * opacity) as u8)
    }
}
