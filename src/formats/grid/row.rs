//! Parsing one row of a grid.
//!
//! A row of small whole numbers takes the fast path in `integers`. Any other row is parsed cell by
//! cell: with the short-number parser where that applies, and otherwise with the general one.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use super::dialect::{Dialect, unquote};
use super::{TYPICAL_CELL_BYTES, check_size, integers};
use crate::error::Result;
use crate::formats::number::{DecimalMark, is_missing};
use crate::formats::{excerpt, separator, unreadable};
use crate::simd::vectorised;

const VECTOR_BYTES: usize = 64;

/// Appends the values of `text[row]`. The fast parsers also load the bytes around the row, which
/// is why this takes the whole text.
pub fn read(dialect: &Dialect, text: &str, row: Range<usize>, values: &mut Vec<f32>) -> Result<()> {
    check_size(row.len() / TYPICAL_CELL_BYTES, 1)?;
    if integers::read(text.as_bytes(), row.clone(), dialect.separator, values) {
        return Ok(());
    }
    vectorised!(simd => read_cells(simd, dialect, text, row, values))
}

/// Cells are so short that a search for each separator would be slow. So one vector comparison
/// finds all separators in 64 bytes as a bit mask, and the loop visits its set bits.
#[inline(always)]
fn read_cells<S: Simd>(
    simd: S,
    dialect: &Dialect,
    text: &str,
    row: Range<usize>,
    values: &mut Vec<f32>,
) -> Result<()> {
    let bytes = text.as_bytes();
    let first_value = values.len();
    let mut next_start = row.start;
    for origin in (row.start..=row.end).step_by(VECTOR_BYTES) {
        // The tail of the row is copied and given a separator, which ends the last cell.
        let rest = &bytes[origin..row.end];
        let mut tail = [0; VECTOR_BYTES];
        let window = rest.first_chunk().unwrap_or_else(|| {
            tail[..rest.len()].copy_from_slice(rest);
            tail[rest.len()] = dialect.separator;
            &tail
        });

        let window = u8x64::from_slice(simd, window);
        let mut cell_ends = window.simd_eq(dialect.separator).to_bitmask();
        while cell_ends != 0 {
            let start = next_start;
            let end = origin + cell_ends.trailing_zeros() as usize;
            next_start = end + 1;

            match dialect.mark.parse_short(bytes, start, end) {
                Some(value) => values.push(value as f32),
                // Several spaces in a row are one separator.
                None if start == end && dialect.separator == separator::SPACE => {}
                None => {
                    let cell = unquote(&text[start..end]);
                    let column = values.len() - first_value + 1;
                    values.push(parse_cell(cell, dialect.mark, column)?);
                }
            }
            cell_ends &= cell_ends - 1;
        }
    }
    Ok(())
}

/// Parses a cell in any notation. `column` counts from 1, and is only for the error message.
fn parse_cell(cell: &str, mark: DecimalMark, column: usize) -> Result<f32> {
    match mark.parse(cell).map(|value| value as f32) {
        Some(value) if value.is_finite() => Ok(value),
        _ if is_missing(cell) => Ok(0.0),
        _ => Err(unreadable(format!(
            "{} in column {column} is not a finite number",
            excerpt(cell)
        ))),
    }
}
