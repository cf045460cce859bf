//! The fastest path for readings: rows of nothing but whole numbers of up to seven characters.
//!
//! One pass cuts a few thousand bytes into words, each a cell's last seven bytes and its separator.
//! Another turns the wanted columns' words into numbers, eight at a time.

use std::array::from_fn;

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, i32x8, u8x64, u32x16, u64x8};
use fearless_simd_macros::simd;

use super::Block;
use super::columns::Columns;
use crate::simd::vectorised;

/// Each block of 64 bytes starts with the last eight of the block before, so that a cell is whole
/// in the block that holds its end.
const OVERLAP: usize = 8;
const BLOCKS: usize = 64;
/// A block ends at most 28 cells, and the last eight rows are read even if there are fewer.
const WORDS: usize = 28 * BLOCKS + 8 * MOST_COLUMNS;
pub const MOST_COLUMNS: usize = 32;

/// Appends the rows from `at` for as long as they are such rows, and returns where it stopped.
pub fn read(
    text: &[u8],
    mut at: usize,
    columns: &Columns,
    separator: u8,
    block: &mut Block,
) -> usize {
    let width = columns.width;
    let sources = columns.sources();
    let has_factors = sources.iter().flatten().any(|source| source.factor != 1.0);
    if columns.owners().next().is_some() || has_factors {
        return at;
    }
    let mut words = [0; WORDS];
    while let Some((rows, end)) =
        vectorised!(simd => cut(simd, text, at, separator, width, &mut words))
    {
        for (source, column) in sources.into_iter().zip(block.columns_mut()) {
            if let Some(source) = source {
                vectorised!(simd => convert(simd, &words[source.index..], width, rows, column));
            }
        }
        let known = block.status.len().saturating_sub(rows);
        block.status[known..]
            .iter_mut()
            .for_each(|on| *on = f32::from(*on == 1.0));
        at = end;
    }
    at
}

/// Fills `words` from `at` on. Returns how many whole rows they hold, and where those end.
#[simd]
fn cut<S: Simd>(
    simd: S,
    text: &[u8],
    at: usize,
    separator: u8,
    width: usize,
    words: &mut [u64; WORDS],
) -> Option<(usize, usize)> {
    const OWN: u64 = u64::MAX << OVERLAP;
    let (mut count, mut rows, mut last) = (0, 0, None);
    for origin in (at.checked_sub(OVERLAP)?..)
        .step_by(64 - OVERLAP)
        .take(BLOCKS)
    {
        let Some(block) = text.get(origin..).and_then(<[u8]>::first_chunk::<72>) else {
            break;
        };
        let bytes = u8x64::from_slice(simd, &block[..64]);
        let (digits, signs) = (
            (bytes - b'0').simd_lt(10).to_bitmask(),
            bytes.simd_eq(b'-').to_bitmask(),
        );
        let (returns, feeds) = (
            bytes.simd_eq(b'\r').to_bitmask(),
            bytes.simd_eq(b'\n').to_bitmask(),
        );
        let (separators, inside) = (bytes.simd_eq(separator).to_bitmask(), digits | signs);
        let ends = (separators | returns | feeds & !(returns << 1)) & OWN;
        let eighths = [1, 2, 4]
            .into_iter()
            .fold(inside, |run, shift| run & run << shift);
        let strays =
            !(inside | separators | returns | feeds) | returns << 1 & !feeds | signs & inside << 1;
        if (strays | eighths | ends & !(digits << 1)) & OWN != 0 {
            break;
        }

        let (cells, mut starts) = (ends.count_ones() as usize, ends >> 7);
        for group in &mut words[count..].as_chunks_mut::<4>().0[..cells.div_ceil(4)] {
            for word in group {
                let start = starts.trailing_zeros() as usize;
                *word = u64::from_le_bytes(from_fn(|byte| block[start + byte]));
                starts &= starts.wrapping_sub(1);
            }
        }
        if let Some(feed) = (feeds & OWN).checked_ilog2() {
            rows += (feeds & OWN).count_ones() as usize;
            last = Some((
                count + (ends << (63 - feed)).count_ones() as usize,
                origin + feed as usize + 1,
            ));
        }
        count += cells;
    }
    let (cells, end) = last?;
    let ends_row = |row: &[u64]| row[width - 1].to_be_bytes()[0] != separator;
    (cells == rows * width && words[..cells].chunks_exact(width).all(ends_row))
        .then_some((rows, end))
}

/// Appends the numbers of `rows` words that lie `width` apart.
#[simd]
fn convert<S: Simd>(simd: S, words: &[u64], width: usize, rows: usize, column: &mut Vec<f32>) {
    let (length, [none, all]) = (
        column.len() + rows,
        [u8x64::splat(simd, 0), u8x64::splat(simd, 0xff)],
    );
    for words in words.chunks(8 * width).take(rows.div_ceil(8)) {
        let bytes: u8x64<S> =
            (u64x8::load_array(simd, from_fn(|row| words[row * width])) << 8).bitcast();
        // Whatever precedes a byte that is no digit belongs to another cell.
        let mut foreign: u64x8<S> = (bytes - b'0').simd_lt(10).select(none, all).bitcast();
        for shift in [8, 16, 32] {
            foreign |= foreign >> shift;
        }
        let signs = bytes.simd_eq(b'-').select(all, none).bitcast::<u64x8<S>>() & !(foreign >> 8);
        let digits: u32x16<S> = ((bytes - b'0').bitcast::<u64x8<S>>() & !foreign).bitcast();
        let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff;
        let ((a, b), (c, d)) = (
            ((pairs & 0xff) * 100 + (pairs >> 16)).split(),
            signs.bitcast::<u32x16<S>>().split(),
        );
        let sizes: i32x8<S> = (a.unzip_low(b) * 10_000 + a.unzip_high(b)).bitcast();
        let is_positive = (c.unzip_low(d) | c.unzip_high(d)).simd_eq(0);
        column.extend_from_slice(
            is_positive
                .select(sizes, -sizes)
                .to_float::<f32x8<S>>()
                .as_array(),
        );
    }
    column.truncate(length);
}
