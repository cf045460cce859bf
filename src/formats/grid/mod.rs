//! A rectangle of numbers saved as text, with or without titles, a header row and row numbers.

mod integers;
mod row;

use self::row::Dialect;
use super::unreadable;
use crate::error::{Code, Result};
use crate::limits;

/// Values row by row, from the top left.
#[derive(Clone, Debug, PartialEq)]
pub struct Grid {
    pub width: usize,
    pub height: usize,
    pub values: Vec<f32>,
}

impl Grid {
    pub fn from_fn(
        width: usize,
        height: usize,
        mut value: impl FnMut(usize, usize) -> f32,
    ) -> Self {
        Self {
            width,
            height,
            values: (0..width * height)
                .map(|i| value(i % width, i / width))
                .collect(),
        }
    }

    pub fn row(&self, y: usize) -> &[f32] {
        &self.values[y * self.width..][..self.width]
    }

    pub fn rows(&self) -> impl Iterator<Item = &[f32]> {
        self.values.chunks_exact(self.width)
    }

    /// Reads a grid. A missing value becomes 0.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        let dialect = Dialect::of(&text)?;
        let mut lines = lines(&text)
            .filter(|line| !is_blank(line.text))
            .skip_while(|line| dialect.is_title(line.text))
            .peekable();
        let header = lines.next_if(|line| dialect.is_header(line.text));

        let mut grid = Self {
            width: 0,
            height: 0,
            values: Vec::with_capacity((text.len() / 4).min(limits::FRAME_PIXELS)),
        };
        for line in lines {
            let before = grid.values.len();
            dialect
                .read(&text, &line, &mut grid.values)
                .map_err(|error| error.at_line(line.number))?;
            let width = grid.values.len() - before;
            if grid.height > 0 && width != grid.width {
                let detail = format!(
                    "this row has {width} values, but the rows above have {}",
                    grid.width
                );
                return Err(unreadable(detail).at_line(line.number));
            }
            (grid.width, grid.height) = (width, grid.height + 1);
            check_size(grid.width, grid.height)?;
        }
        if grid.values.is_empty() {
            return Err(unreadable(
                "expected a PNG, JPEG or TIFF picture or rows of numbers, but found neither",
            ));
        }
        grid.drop_empty_margin(&dialect);
        if grid.has_row_numbers(header.is_some()) {
            grid.keep_columns(1..grid.width);
        }
        Ok(grid)
    }

    fn has_row_numbers(&self, has_header: bool) -> bool {
        self.width > 1
            && (has_header || self.height > 2)
            && counts_up(self.rows().map(|row| f64::from(row[0])))
    }

    /// Drops the columns that only separators at the start or end of every row made.
    fn drop_empty_margin(&mut self, dialect: &Dialect) {
        let is_empty = |x: &usize| self.rows().all(|row| row[*x] == 0.0);
        let left = (0..dialect.margin.0.min(self.width - 1))
            .take_while(is_empty)
            .count();
        let right = (left + 1..self.width)
            .rev()
            .take(dialect.margin.1)
            .take_while(is_empty)
            .count();
        if left + right > 0 {
            self.keep_columns(left..self.width - right);
        }
    }

    fn keep_columns(&mut self, columns: std::ops::Range<usize>) {
        for y in 0..self.height {
            let start = y * self.width;
            self.values.copy_within(
                start + columns.start..start + columns.end,
                y * columns.len(),
            );
        }
        self.width = columns.len();
        self.values.truncate(self.width * self.height);
    }
}

pub(super) fn check_size(width: usize, height: usize) -> Result<()> {
    if width.saturating_mul(height) > limits::FRAME_PIXELS {
        return Err(Code::TooLarge.because(format!(
            "a frame may have at most {} pixels",
            limits::FRAME_PIXELS
        )));
    }
    Ok(())
}

/// Whether `numbers` run 0, 1, 2, … or 1, 2, 3, …
fn counts_up(numbers: impl Iterator<Item = f64>) -> bool {
    let mut numbers = numbers.peekable();
    let first = numbers
        .peek()
        .copied()
        .filter(|&first| first == 0.0 || first == 1.0);
    first.is_some_and(|first| {
        numbers
            .zip(0_u32..)
            .all(|(number, i)| number == first + f64::from(i))
    })
}

struct Line<'a> {
    number: u64,
    start: usize,
    text: &'a str,
}

fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let (mut start, mut number) = (0, 0);
    memchr::memchr2_iter(b'\n', b'\r', text.as_bytes())
        .chain([text.len()])
        .filter_map(move |end| {
            let from = std::mem::replace(&mut start, end + 1);
            if from == end && text[..end].ends_with('\r') && text[end..].starts_with('\n') {
                return None;
            }
            number += 1;
            Some(Line {
                number,
                start: from,
                text: &text[from..end],
            })
        })
}

fn is_blank(line: &str) -> bool {
    line.bytes().all(|byte| b",;\t\" |\x1a".contains(&byte))
}

#[cfg(test)]
mod tests;
