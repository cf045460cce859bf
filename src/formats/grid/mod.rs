//! A rectangle of numbers, and parsing one from text.
//!
//! The text may have title lines, a header row that numbers the columns, and a first column that
//! numbers the rows. All three are recognised and dropped.

mod dialect;
mod integers;
mod lines;
mod row;

use std::ops::Range;

use self::dialect::{Dialect, Margin};
use super::unreadable;
use crate::error::{Code, Result};
use crate::limits;

/// A guess at the length of a cell with its separator, to estimate the number of cells in a text.
const TYPICAL_CELL_BYTES: usize = 4;

/// A rectangle of numbers, such as the pixels of a frame.
#[derive(Clone, Debug, PartialEq)]
pub struct Grid {
    pub width: usize,
    pub height: usize,
    /// Row by row, from the top left.
    pub values: Vec<f32>,
}

impl Grid {
    /// Fills a grid with `value(x, y)`, row by row.
    pub fn from_fn(
        width: usize,
        height: usize,
        mut value: impl FnMut(usize, usize) -> f32,
    ) -> Self {
        let values = (0..width * height)
            .map(|i| value(i % width, i / width))
            .collect();
        Self {
            width,
            height,
            values,
        }
    }

    pub fn row(&self, y: usize) -> &[f32] {
        &self.values[y * self.width..][..self.width]
    }

    pub fn rows(&self) -> impl Iterator<Item = &[f32]> {
        self.values.chunks_exact(self.width)
    }

    /// Parses UTF-8 text, or UTF-16 with a byte order mark. A missing value becomes 0.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let text = super::text::decode(bytes);
        let dialect = Dialect::detect(&text)?;

        let mut lines = lines::split(&text)
            .filter(|line| !lines::is_blank(line.text))
            .skip_while(|line| dialect.is_title(line.text))
            .peekable();
        let header = lines.next_if(|line| dialect.is_header(line.text));

        let capacity = (text.len() / TYPICAL_CELL_BYTES).min(limits::FRAME_PIXELS);
        let mut grid = Self {
            width: 0,
            height: 0,
            values: Vec::with_capacity(capacity),
        };
        for line in lines {
            let row_start = grid.values.len();
            row::read(&dialect, &text, line.range(), &mut grid.values)
                .map_err(|error| error.at_line(line.number))?;

            let width = grid.values.len() - row_start;
            if grid.height > 0 && width != grid.width {
                let detail = format!(
                    "this row has {width} values, but the rows above have {}",
                    grid.width
                );
                return Err(unreadable(detail).at_line(line.number));
            }
            grid.width = width;
            grid.height += 1;
            check_size(grid.width, grid.height)?;
        }
        if grid.values.is_empty() {
            return Err(unreadable(
                "expected a PNG, JPEG or TIFF picture or rows of numbers, but found neither",
            ));
        }

        grid.drop_empty_margin(dialect.margin);
        // Without a header, one or two rows are too few to tell row numbers from data.
        let may_have_row_numbers = header.is_some() || grid.height > 2;
        if may_have_row_numbers {
            grid.drop_row_numbers();
        }
        Ok(grid)
    }

    /// Drops the columns of zeros that come from separators at the start or end of every row. At
    /// least one column stays.
    fn drop_empty_margin(&mut self, margin: Margin) {
        let is_all_zero = |&x: &usize| self.rows().all(|row| row[x] == 0.0);
        let from_left = 0..margin.left.min(self.width - 1);
        let left = from_left.take_while(is_all_zero).count();
        let from_right = (left + 1..self.width).rev().take(margin.right);
        let right = from_right.take_while(is_all_zero).count();

        if left + right > 0 {
            self.keep_columns(left..self.width - right);
        }
    }

    /// Drops the first column if it numbers the rows and is not the only column.
    fn drop_row_numbers(&mut self) {
        let first_column = self.rows().map(|row| f64::from(row[0]));
        let has_row_numbers = counts_up(first_column) && self.width > 1;
        if has_row_numbers {
            self.keep_columns(1..self.width);
        }
    }

    /// Crops the grid to `columns`, in place.
    fn keep_columns(&mut self, columns: Range<usize>) {
        let new_width = columns.len();
        for y in 0..self.height {
            let row_start = y * self.width;
            let kept = row_start + columns.start..row_start + columns.end;
            self.values.copy_within(kept, y * new_width);
        }
        self.width = new_width;
        self.values.truncate(self.width * self.height);
    }
}

/// Refuses a frame that has too many pixels.
pub(super) fn check_size(width: usize, height: usize) -> Result<()> {
    if width.saturating_mul(height) > limits::FRAME_PIXELS {
        let detail = format!("a frame may have at most {} pixels", limits::FRAME_PIXELS);
        return Err(Code::TooLarge.because(detail));
    }
    Ok(())
}

/// Whether `numbers` run 0, 1, 2, … or 1, 2, 3, …
fn counts_up(mut numbers: impl Iterator<Item = f64>) -> bool {
    let Some(first) = numbers.next() else {
        return false;
    };
    if first != 0.0 && first != 1.0 {
        return false;
    }
    numbers
        .zip(1_u32..)
        .all(|(number, i)| number == first + f64::from(i))
}

#[cfg(test)]
mod tests;
