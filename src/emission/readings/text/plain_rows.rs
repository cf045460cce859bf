//! The fast path for rows of under 64 bytes whose numbers are short and unquoted.
//!
//! One vector holds a whole row. Comparing it gives bit masks, in which bit `i` describes byte `i`,
//! and those give the row's end and the bounds of its cells. Only the wanted cells are then parsed.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::u8x64;
use fearless_simd_macros::simd;

use super::integer_rows::MAX_COLUMNS;
use crate::emission::readings::columns::Columns;
use crate::emission::readings::columns::FoundColumn;
use crate::emission::readings::{Block, is_plausible};
use crate::formats::number::DecimalMark;
use crate::simd::vectorised;

const VECTOR_BYTES: usize = 64;

/// A number is loaded as the word that ends with it, so a row needs this many bytes before it.
const LOOKBEHIND: usize = 8;

/// What a row must look like to take this path.
pub struct PlainRows<'a> {
    pub columns: &'a Columns,
    pub separator: u8,
    pub mark: DecimalMark,
    /// The text that the cells for part, layer and height must have.
    pub owner_cells: &'a [String],
}

impl PlainRows<'_> {
    /// Appends the rows from `offset` on for as long as they are plain, and returns where it
    /// stopped.
    pub fn read(&self, text: &[u8], offset: usize, block: &mut Block) -> usize {
        if self.columns.width > MAX_COLUMNS {
            return offset;
        }
        vectorised!(simd => self.read_rows(simd, text, offset, block))
    }

    #[simd]
    fn read_rows<S: Simd>(
        &self,
        simd: S,
        text: &[u8],
        mut offset: usize,
        block: &mut Block,
    ) -> usize {
        let Columns {
            width,
            position,
            status,
            is_named,
            ..
        } = *self.columns;
        let fields = self.columns.block_fields();
        // The first cell always starts right after the lookbehind. Each row sets the other starts.
        let mut starts = [LOOKBEHIND as u8; VECTOR_BYTES];

        while let Some(window) = window_at(text, offset) {
            let bytes = u8x64::from_slice(simd, &window[LOOKBEHIND..]);
            let line_feed = bytes.simd_eq(b'\n').to_bitmask().trailing_zeros() as usize;
            if line_feed == 0 || line_feed == VECTOR_BYTES {
                break;
            }
            let has_cr = window[LOOKBEHIND + line_feed - 1] == b'\r';
            let row_end = line_feed - usize::from(has_cr);
            let in_row = (1 << row_end) - 1;

            let separators = bytes.simd_eq(self.separator).to_bitmask();
            let mut cell_ends = (separators & in_row) | (1 << row_end);
            // A `.pcd` row has nothing but numbers, even in the columns that are not used.
            let non_numeric = in_row & !(numeric_mask(bytes) | cell_ends);
            if cell_ends.count_ones() as usize != width || (!is_named && non_numeric != 0) {
                break;
            }

            for start in &mut starts[1..=width] {
                *start = (LOOKBEHIND as u32 + cell_ends.trailing_zeros() + 1) as u8;
                cell_ends &= cell_ends - 1;
            }
            let row = Row {
                window,
                starts: &starts,
            };
            if is_named && !self.has_same_owner(&row) {
                break;
            }
            let Some([x, y, value, laser]) = self.parse_fields(&row, &fields) else {
                break;
            };

            if position.is_some() {
                block.x.push(x);
                block.y.push(y);
            }
            block.value.push(value);
            if status.is_some() {
                block.status.push(f32::from(laser == 1.0));
            }
            offset += line_feed + 1;
        }
        offset
    }

    /// The number in each of `fields`, and 0 for those that the file lacks. Returns `None` if any
    /// of them needs the slow path.
    #[inline(always)]
    fn parse_fields(&self, row: &Row<'_>, fields: &[Option<FoundColumn>; 4]) -> Option<[f32; 4]> {
        let mut numbers = [0.0; 4];
        for (number, field) in numbers.iter_mut().zip(fields) {
            if let Some(FoundColumn { index, factor }) = *field {
                let cell = row.cell(index);
                let parsed = self.mark.parse_short(row.window, cell.start, cell.end)?;
                *number = (parsed * factor) as f32;
            }
        }
        let all_plausible = numbers.iter().all(|&number| is_plausible(number));
        if all_plausible { Some(numbers) } else { None }
    }

    fn has_same_owner(&self, row: &Row<'_>) -> bool {
        self.columns
            .owner_indices()
            .zip(self.owner_cells)
            .all(|(index, expected)| row.window[row.cell(index)] == *expected.as_bytes())
    }
}

/// A row's lookbehind, and then the vector that starts with the row.
type Window = [u8; LOOKBEHIND + VECTOR_BYTES];

/// The window of the row at `offset`, or `None` if that lies too near an end of `text`.
#[inline(always)]
fn window_at(text: &[u8], offset: usize) -> Option<&Window> {
    let start = offset.checked_sub(LOOKBEHIND)?;
    text[start..].first_chunk()
}

/// The mask of the bytes that may belong to a number. In ASCII, the comma, the minus and the point
/// come just before the digits, so one range covers them all, along with the slash.
#[inline(always)]
fn numeric_mask<S: Simd>(bytes: u8x64<S>) -> u64 {
    (bytes - b',').simd_le(b'9' - b',').to_bitmask()
}

/// A row whose cells have been located.
struct Row<'a> {
    window: &'a Window,
    /// Where in the window each cell starts, and where one more would.
    starts: &'a [u8; VECTOR_BYTES],
}

impl Row<'_> {
    /// Where a cell lies in the window, without the separator that follows it.
    #[inline(always)]
    fn cell(&self, index: usize) -> Range<usize> {
        let start = usize::from(self.starts[index]);
        let next_start = usize::from(self.starts[index + 1]);
        start..next_start - 1
    }
}
