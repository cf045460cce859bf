//! The fast path for rows of readings: short, unquoted, and of plain numbers.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::u8x64;
use fearless_simd_macros::simd;

use super::columns::Columns;
use super::{Block, whole};
use crate::formats::number::DecimalMark;
use crate::formats::table::Field;
use crate::simd::vectorised;

pub struct PlainRows<'a> {
    pub columns: &'a Columns,
    pub separator: u8,
    pub mark: DecimalMark,
    /// How the cells that name the owner must be spelled.
    pub owner_cells: &'a [String],
}

impl PlainRows<'_> {
    /// Appends the rows from `at` for as long as they are plain, and returns where it stopped.
    pub fn read(&self, text: &[u8], at: usize, block: &mut Block) -> usize {
        if self.columns.width > whole::MOST_COLUMNS {
            return at;
        }
        let at = whole::read(text, at, self.columns, self.separator, block);
        vectorised!(simd => self.read_with(simd, text, at, block))
    }

    #[simd]
    fn read_with<S: Simd>(&self, simd: S, text: &[u8], mut at: usize, block: &mut Block) -> usize {
        let Columns {
            width,
            position,
            status,
            is_named,
            ..
        } = *self.columns;
        let sources = self.columns.sources();
        let mut starts = [LEAD as u8; 64];
        while let Some(window) = at
            .checked_sub(LEAD)
            .and_then(|from| text[from..].first_chunk())
        {
            let row = Row {
                window,
                starts: &mut starts,
            };
            let bytes = u8x64::from_slice(simd, &row.window[LEAD..]);
            let length = bytes.simd_eq(b'\n').to_bitmask().trailing_zeros() as usize;
            if length == 0 || length == 64 {
                break;
            }
            let end = length - usize::from(window[LEAD + length - 1] == b'\r');
            let inside = (1 << end) - 1;
            let mut ends = bytes.simd_eq(self.separator).to_bitmask() & inside | 1 << end;
            // In ASCII, the comma, the minus and the point come just before the digits.
            let numeric = (bytes - b',').simd_le(b'9' - b',').to_bitmask();
            if ends.count_ones() as usize != width || (!is_named && inside & !(numeric | ends) != 0)
            {
                break;
            }
            for start in &mut row.starts[1..=width] {
                *start = (LEAD as u32 + ends.trailing_zeros() + 1) as u8;
                ends &= ends - 1;
            }
            if is_named && !self.has_same_owner(&row) {
                break;
            }
            let Some([x, y, value, on]) = self.numbers(&row, &sources) else {
                break;
            };
            if position.is_some() {
                block.x.push(x);
                block.y.push(y);
            }
            block.value.push(value);
            if status.is_some() {
                block.status.push(f32::from(on == 1.0));
            }
            at += length + 1;
        }
        at
    }

    #[inline(always)]
    fn numbers(&self, row: &Row<'_>, sources: &[Option<Field>; 4]) -> Option<[f32; 4]> {
        let mut numbers = [0.0; 4];
        for (number, source) in numbers.iter_mut().zip(sources) {
            if let Some(Field { index, factor }) = *source {
                let Range { start, end } = row.cell(index);
                *number = (self.mark.parse_short(row.window, start, end)? * factor) as f32;
            }
        }
        numbers
            .iter()
            .all(|&number| super::is_plausible(number))
            .then_some(numbers)
    }

    fn has_same_owner(&self, row: &Row<'_>) -> bool {
        let mut cells = self.columns.owners().zip(self.owner_cells);
        cells.all(|(place, known)| row.window[row.cell(place)] == *known.as_bytes())
    }
}

/// A number is read as the word that ends with it, so a row comes with this many bytes before it.
const LEAD: usize = 8;

struct Row<'a> {
    window: &'a [u8; LEAD + 64],
    /// Where in the window each cell starts, and where one more would.
    starts: &'a mut [u8; 64],
}

impl Row<'_> {
    #[inline(always)]
    fn cell(&self, place: usize) -> Range<usize> {
        usize::from(self.starts[place])..usize::from(self.starts[place + 1]) - 1
    }
}
