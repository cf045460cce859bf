//! Small operations on a frame's pixels. A pixel of 0 or less is invalid.

use crate::formats::grid::Grid;
use crate::simd::vectorised;

/// The frame's column and row at the top left of a square. It may lie outside the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Corner {
    pub left: isize,
    pub top: isize,
}

impl Corner {
    /// Returns the corner of the square of `side` pixels whose centre is the pixel at `x`, `y`.
    pub fn centred_on(x: usize, y: usize, side: usize) -> Self {
        let half_side = side as isize / 2;
        Self {
            left: x as isize - half_side,
            top: y as isize - half_side,
        }
    }
}

/// Copies a square of `side` pixels out of `grid`, row by row. Pixels outside the grid are 0.
///
/// The square must overlap the grid.
pub fn crop(grid: &Grid, corner: Corner, side: usize) -> Vec<f32> {
    let padding = (-corner.left).max(0) as usize;
    let first_column = corner.left.max(0) as usize;
    let length = (side - padding).min(grid.width - first_column);

    let mut square = vec![0.0; side * side];
    for (target, y) in square.chunks_exact_mut(side).zip(corner.top..) {
        if (0..grid.height as isize).contains(&y) {
            let source = &grid.row(y as usize)[first_column..][..length];
            target[padding..][..length].copy_from_slice(source);
        }
    }
    square
}

/// Returns the highest value, but at least 0.
///
/// Read as signed integers, the bits of positive floats have the same order as the floats, and
/// those of negative floats are negative. An integer maximum vectorises, so it is used instead.
pub fn max_value(values: &[f32]) -> f32 {
    let bits = vectorised!(_simd => max_bits(values));
    f32::from_bits(bits.cast_unsigned())
}

#[inline(always)]
fn max_bits(values: &[f32]) -> i32 {
    values
        .iter()
        .fold(0, |max, value| value.to_bits().cast_signed().max(max))
}

pub fn valid_values(values: &[f32]) -> impl Iterator<Item = f32> {
    values.iter().copied().filter(|&value| value > 0.0)
}

/// Returns the lowest and the highest valid value. Both are 0 if no value is valid.
pub fn valid_range(values: &[f32]) -> (f32, f32) {
    let high = max_value(values);
    let low = valid_values(values).fold(high, f32::min);
    (low, high)
}

/// Maps `low` to 0 and `high` to 255. Values outside that range saturate.
#[inline]
pub fn byte_level(value: f32, low: f32, high: f32) -> u8 {
    ((value - low) / (high - low) * 255.0).round() as u8
}
