//! The fast path for what pyrometers write: a row of whole numbers of up to four digits.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, mask8x64, u8x64, u32x16};
use fearless_simd_macros::simd;

use crate::simd::vectorised;

/// Each block of 64 bytes starts with the last four of the block before, so that a cell is whole
/// in the block that holds its end and no block waits for another.
const OVERLAP: usize = 4;

/// Appends the cells of `text[row]`. Where the row holds anything else, or lies too near an end of
/// `text` for whole blocks, it appends nothing and returns false.
pub fn read(text: &[u8], row: Range<usize>, separator: u8, values: &mut Vec<f32>) -> bool {
    let before = values.len();
    let read = vectorised!(simd => read_blocks(simd, text, row, separator, values)).is_some();
    if !read {
        values.truncate(before);
    }
    read
}

#[simd]
fn read_blocks<S: Simd>(
    simd: S,
    text: &[u8],
    row: Range<usize>,
    separator: u8,
    values: &mut Vec<f32>,
) -> Option<()> {
    let places = u8x64::from_fn(simd, |i| i as u8);
    let cell_of_byte = places >> 2;
    let distance_from_end = u8x64::splat(simd, 4) - (places & 3);

    for start in (row.start..=row.end).step_by(64 - OVERLAP) {
        let origin = start.checked_sub(OVERLAP)?;
        let bytes = u8x64::from_slice(simd, text.get(origin..origin + 64)?);
        let row_end = 1_u64.checked_shl((row.end - origin).min(64) as u32).unwrap_or(0);
        let own = row_end.wrapping_sub(1) & (u64::MAX << OVERLAP);

        let digits = bytes - b'0';
        let is_digit = digits.simd_lt(10);
        let (digit_bits, separator_bits) = (is_digit.to_bitmask(), bytes.simd_eq(separator).to_bitmask());
        let ends = separator_bits & own | row_end;
        let fifth_digits = digit_bits & digit_bits << 1 & digit_bits << 2 & digit_bits << 3 & digit_bits << 4;
        if (!(digit_bits | separator_bits) | fifth_digits) & own != 0 || ends & !(digit_bits << 1) != 0 {
            return None;
        }

        let digits = is_digit.select(digits, u8x64::splat(simd, 0x80));
        let end_places = places.compress(mask8x64::from_bitmask(simd, ends));
        let (cells, before) = (ends.count_ones() as usize, values.len());
        for first in (0..cells).step_by(16) {
            let sources = end_places.swizzle_dyn(cell_of_byte + first as u8) - distance_from_end;
            values.extend_from_slice(four_digits(digits.swizzle_dyn(sources).bitcast()).as_array());
        }
        values.truncate(before + cells);
    }
    Some(())
}

/// The values of the four bytes before each cell's end. A byte of 0x80 is not a digit, and whatever
/// precedes it belongs to another cell.
#[inline(always)]
fn four_digits<S: Simd>(bytes: u32x16<S>) -> f32x16<S> {
    let mut foreign = bytes & 0x8080_8080;
    foreign |= foreign >> 8;
    foreign |= foreign >> 16;
    let digits = bytes & !(foreign | (foreign - (foreign >> 7)));
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff;
    ((pairs & 0xff) * 100 + (pairs >> 16)).to_float()
}
