//! Binning the kept readings of one part's layer.

use std::ops::Range;

use super::contour::mark_contours;
use super::{Cell, Exposure, Square, merge_equal_squares};
use crate::emission::readings::Block;
use crate::learn::metrics::median;
use crate::simd::vectorised;

/// A square counts as melted if it has this share of the median square's readings. Cleaning leaves
/// a few readings beside the part, which must not move its outline.
const MIN_MELTED_SHARE: f32 = 0.15;
/// The squares of a 3 × 3 block.
const SQUARE_AND_NEIGHBOURS: usize = 9;

/// Collects readings in the order of time, and makes cells of them once the layer has ended.
#[derive(Clone)]
pub struct Binner {
    /// The cosine and the sine of the rotation, in cells for each unit of the file's positions.
    cos: f32,
    sin: f32,
    /// One cell for each time that the beam has crossed a square.
    visits: Vec<Cell>,
}

impl Binner {
    /// The rotation is clockwise.
    pub fn new(size_mm: f32, bits_per_mm: f64, rotation_deg: f64) -> Self {
        let cells_per_bit = 1.0 / (bits_per_mm * f64::from(size_mm));
        let (sin, cos) = rotation_deg.to_radians().sin_cos();
        Self {
            cos: (cos * cells_per_bit) as f32,
            sin: (sin * cells_per_bit) as f32,
            visits: Vec::new(),
        }
    }

    /// Adds the readings of `block` that lie in `range`, unless they have no positions.
    pub fn add(&mut self, block: &Block, range: Range<usize>) {
        if block.x.is_empty() {
            return;
        }
        let Self { cos, sin, .. } = *self;
        let positions = block.x[range.clone()].iter().zip(&block.y[range.clone()]);
        let mut squares = vec![Square::default(); range.len()];
        vectorised!(_simd => for (square, (x, y)) in squares.iter_mut().zip(positions) {
            *square = Square::at(x * cos + y * sin, y * cos - x * sin);
        });

        let mut start = range.start;
        for visit in squares.chunk_by(|a, b| a == b) {
            let values = &block.value[start..][..visit.len()];
            let sum: f64 = values.iter().copied().map(f64::from).sum();
            self.visits.push(Cell {
                square: visit[0],
                exposure: Exposure::Infill,
                is_on_outline: false,
                readings: visit.len().try_into().unwrap_or(u16::MAX),
                mean: (sum / visit.len() as f64) as f32,
            });
            start += visit.len();
        }
    }

    /// The layer's cells, ordered by square and then by exposure.
    pub fn finish(mut self) -> Vec<Cell> {
        let by_square = self.indices_by_square();
        let mut squares = merge_equal_squares(&self.in_order(&by_square));
        mark_outline(&mut squares);

        // Both lists are ordered by square, so they are walked together.
        let mut square_index = 0;
        for &visit_index in &by_square {
            let visit = &mut self.visits[visit_index];
            if squares[square_index].square != visit.square {
                square_index += 1;
            }
            visit.is_on_outline = squares[square_index].is_on_outline;
        }
        mark_contours(&mut self.visits, &squares);

        let mut visits = self.in_order(&by_square);
        for same_square in visits.chunk_by_mut(|a, b| a.square == b.square) {
            same_square.sort_by_key(|visit| visit.exposure);
        }
        merge_equal_squares(&visits)
    }

    /// Like [`Self::finish`], with one cell for each square, and without outline or contours.
    pub fn finish_plain(mut self) -> Vec<Cell> {
        self.visits
            .sort_unstable_by_key(|visit| visit.square.sort_key());
        merge_equal_squares(&self.visits)
    }

    /// The indices of the visits, ordered by square and then by time.
    fn indices_by_square(&self) -> Vec<usize> {
        // Integers sort several times as fast as pairs, so each key has the index in its low half.
        let key = |(visit, index): (&Cell, i64)| {
            (i64::from(visit.square.sort_key()) << u32::BITS) | index
        };
        let mut keys: Vec<i64> = self.visits.iter().zip(0..).map(key).collect();
        keys.sort_unstable();
        keys.into_iter().map(|key| key as u32 as usize).collect()
    }

    fn in_order(&self, order: &[usize]) -> Vec<Cell> {
        order.iter().map(|&visit| self.visits[visit]).collect()
    }
}

/// Marks each of the sorted `squares` that is not surrounded by melted ones.
fn mark_outline(squares: &mut [Cell]) {
    let counts = squares.iter().map(|cell| f32::from(cell.readings));
    let min_readings = MIN_MELTED_SHARE * median(counts);
    let melted: Vec<Square> = squares
        .iter()
        .filter(|cell| f32::from(cell.readings) >= min_readings)
        .map(|cell| cell.square)
        .collect();

    for cell in squares {
        let around = cell.square.surroundings(1, &melted, |&square| square);
        cell.is_on_outline = around.count() < SQUARE_AND_NEIGHBOURS;
    }
}
