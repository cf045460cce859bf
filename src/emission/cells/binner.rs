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
/// How far the sort key of a square lies from that of the square above it.
const ROW_KEYS: i64 = 1 << i16::BITS;

/// Collects readings in the order of time, and makes cells of them once the layer has ended.
#[derive(Clone)]
pub struct Binner {
    /// The cosine and the sine of the rotation, in cells for each unit of the file's positions.
    cos: f32,
    sin: f32,
    /// One cell for each time that the beam has crossed a square.
    visits: Vec<Cell>,
}

/// The readings since the beam entered a square.
struct Visit {
    square: Square,
    readings: usize,
    sum: f64,
}

impl Visit {
    fn to(square: Square) -> Self {
        Self {
            square,
            readings: 0,
            sum: 0.0,
        }
    }

    fn into_cell(self) -> Cell {
        Cell {
            square: self.square,
            exposure: Exposure::Infill,
            is_on_outline: false,
            readings: self.readings.try_into().unwrap_or(u16::MAX),
            mean: (self.sum / self.readings as f64) as f32,
        }
    }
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

        let Some(&first) = squares.first() else {
            return;
        };
        let mut visit = Visit::to(first);
        for (&square, &value) in squares.iter().zip(&block.value[range]) {
            if square != visit.square {
                self.visits.push(visit.into_cell());
                visit = Visit::to(square);
            }
            visit.readings += 1;
            visit.sum += f64::from(value);
        }
        self.visits.push(visit.into_cell());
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
    let melted: Vec<i64> = squares
        .iter()
        .filter(|cell| f32::from(cell.readings) >= min_readings)
        .map(|cell| cell.square.sort_key().into())
        .collect();

    // One walk along `melted` for each of the rows below, through and above the square.
    let mut rows = [-ROW_KEYS, 0, ROW_KEYS].map(|offset| (offset, melted.as_slice()));
    for cell in squares {
        let key = i64::from(cell.square.sort_key());
        cell.is_on_outline = !rows.iter_mut().all(|(offset, ahead)| {
            let left = key + *offset - 1;
            while ahead.first().is_some_and(|&key| key < left) {
                ahead.split_off_first();
            }
            ahead.starts_with(&[left, left + 1, left + 2])
        });
    }
}
