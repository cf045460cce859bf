//! The fast path for what pyrometers write: a row of whole numbers of up to four digits.

use std::array::from_fn;
use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, u8x64, u32x16};
use fearless_simd_macros::simd;

use crate::simd::vectorised;

/// Each block of 64 bytes starts with the last four of the block before, so that a cell is whole
/// in the block that holds its end and no block waits for another.
const OVERLAP: usize = 4;

/// Appends the cells of `text[row]`. Where the row holds anything else, or lies too near an end of
/// `text` for whole blocks, it appends nothing and returns false.
pub fn read(text: &[u8], row: Range<usize>, separator: u8, values: &mut Vec<f32>) -> bool {
    let before = values.len();
    let end = vectorised!(simd => read_blocks(simd, text, row, separator, values));
    values.truncate(end.unwrap_or(before));
    end.is_some()
}

/// Returns how many of `values` count.
#[simd]
fn read_blocks<S: Simd>(
    simd: S,
    text: &[u8],
    row: Range<usize>,
    separator: u8,
    values: &mut Vec<f32>,
) -> Option<usize> {
    // First the four bytes before each cell's end take the place of its value.
    let (first, mut count) = (values.len(), values.len());
    for start in (row.start..=row.end).step_by(64 - OVERLAP) {
        let origin = start.checked_sub(OVERLAP)?;
        let block: &[u8; 68] = text.get(origin..)?.first_chunk()?;
        let bytes = u8x64::from_slice(simd, &block[..64]);
        let row_end = 1_u64
            .checked_shl((row.end - origin).min(64) as u32)
            .unwrap_or(0);
        let own = row_end.wrapping_sub(1) & (u64::MAX << OVERLAP);

        let (digits, separators) = (
            (bytes - b'0').simd_lt(10).to_bitmask(),
            bytes.simd_eq(separator).to_bitmask(),
        );
        let ends = separators & own | row_end;
        let fifth_digits = digits & digits << 1 & digits << 2 & digits << 3 & digits << 4;
        if (!(digits | separators) | fifth_digits) & own != 0 || ends & !(digits << 1) != 0 {
            return None;
        }

        if values.len() < count + 32 {
            values.resize(count + 256, 0.0);
        }
        let (cells, mut starts) = (ends.count_ones() as usize, ends >> 4);
        for group in &mut values[count..].as_chunks_mut::<4>().0[..cells.div_ceil(4)] {
            for word in group {
                let at = starts.trailing_zeros() as usize;
                *word = f32::from_le_bytes(from_fn(|byte| block[at + byte]));
                starts &= starts.wrapping_sub(1);
            }
        }
        count += cells;
    }
    values.resize(first + (count - first).next_multiple_of(16), 0.0);
    for words in values[first..].as_chunks_mut().0 {
        four_digits(f32x16::load_array_ref(simd, words).bitcast()).store_array(words);
    }
    Some(count)
}

/// The value of each four bytes. Whatever precedes one that is no digit belongs to another cell.
#[inline(always)]
fn four_digits<S: Simd>(bytes: u8x64<S>) -> f32x16<S> {
    let (simd, digits) = (bytes.token(), bytes - b'0');
    let mut foreign: u32x16<S> = digits
        .simd_lt(10)
        .select(u8x64::splat(simd, 0), u8x64::splat(simd, 0xff))
        .bitcast();
    foreign |= foreign >> 8;
    foreign |= foreign >> 16;
    let digits = digits.bitcast::<u32x16<S>>() & !foreign;
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff;
    ((pairs & 0xff) * 100 + (pairs >> 16)).to_float()
}
