//! Thumbnails of a network's image, and fading a frame into one. Explanations use both.
//!
//! A thumbnail has the window's resolution. It holds one plane of temperatures, or three planes of
//! colours.

use super::{InputKind, PreparedFrame, Preprocessing};
use crate::porosity::measures::measure;
use crate::porosity::window::{CELLS, SIDE_CELLS};

impl Preprocessing {
    /// Returns the number of values in a thumbnail.
    pub(in crate::porosity) fn thumbnail_len(&self) -> usize {
        self.image().channels * CELLS
    }

    /// Returns the window's cells, or the jet picture sampled at the centre of each cell.
    pub(in crate::porosity) fn thumbnail(&self, prepared: &PreparedFrame) -> Vec<f32> {
        if let Some(window) = self.input_window(prepared) {
            return window.cells.clone();
        }
        let block_side = self.side / SIDE_CELLS;
        // The planes lie one below another, so `row` counts through all three.
        let sample = |index: usize| {
            let row = index / SIDE_CELLS * block_side + block_side / 2;
            let column = index % SIDE_CELLS * block_side + block_side / 2;
            f32::from(prepared.colours[row * self.side + column])
        };
        (0..self.thumbnail_len()).map(sample).collect()
    }

    /// Returns `prepared` with its image blended into `thumbnail`, and its side input to match.
    ///
    /// `opacity(x, y)` is the thumbnail's share at each place. Both coordinates run from 0 to 1.
    pub(in crate::porosity) fn fade(
        &self,
        prepared: &PreparedFrame,
        thumbnail: &[f32],
        opacity: impl Fn(f32, f32) -> f32,
    ) -> PreparedFrame {
        let block_side = self.side / SIDE_CELLS;
        let blend = |index: usize, value: f32| {
            let column = index % self.side;
            let row = index / self.side;
            let row_in_plane = row % self.side;
            let x = (column as f32 + 0.5) / self.side as f32;
            let y = (row_in_plane as f32 + 0.5) / self.side as f32;
            let target = thumbnail[row / block_side * SIDE_CELLS + column / block_side];
            value + (target - value) * opacity(x, y)
        };

        let mut faded = prepared.clone();
        for (index, colour) in faded.colours.iter_mut().enumerate() {
            *colour = blend(index, f32::from(*colour)).round() as u8;
        }
        if self.input == InputKind::Window
            && let Some(measured) = &mut faded.measured
        {
            let cells = &mut measured.window.cells;
            for (index, cell) in cells.iter_mut().enumerate() {
                *cell = blend(index, *cell);
            }
            let measures = measure(cells, self.isotherm_c);
            let count = self.measure_count();
            faded.side_input[..count].copy_from_slice(&measures[..count]);
        }
        faded
    }
}
