//! How a grid's rows are spelled, and reading one of them.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use super::{Line, check_size, counts_up, integers, is_blank};
use crate::error::Result;
use crate::formats::number::{DecimalMark, is_missing};
use crate::formats::{excerpt, unreadable};
use crate::simd::vectorised;

pub struct Dialect {
    separator: u8,
    mark: DecimalMark,
    width: usize,
    /// Empty cells at the start and the end of the sampled row.
    pub margin: (usize, usize),
}

impl Dialect {
    /// Judges by the last row, because titles and headers come first.
    pub fn of(text: &str) -> Result<Self> {
        let sample = text
            .rsplit(['\n', '\r'])
            .find(|line| !is_blank(line))
            .unwrap_or_default();
        let present = |separator: &u8| memchr::memchr(*separator, sample.as_bytes()).is_some();
        let separator = b";\t|,".iter().copied().find(present).unwrap_or(b' ');
        check_size(memchr::memchr_iter(separator, sample.as_bytes()).count(), 1)?;
        let mut dialect = Self {
            separator,
            mark: DecimalMark::Point,
            width: 0,
            margin: (0, 0),
        };

        let cells: Vec<&str> = dialect.cells(sample).collect();
        let is_empty = |cell: &&&str| cell.is_empty();
        dialect.margin = (
            cells.iter().take_while(is_empty).count(),
            cells.iter().rev().take_while(is_empty).count(),
        );
        dialect.width = cells
            .len()
            .saturating_sub(dialect.margin.0 + dialect.margin.1);
        if separator != b',' {
            let mut marked = cells.iter().filter(|cell| cell.contains(['.', ',']));
            match marked.clone().find_map(|cell| DecimalMark::proven_by(cell)) {
                Some(mark) => dialect.mark = mark,
                None => match marked.find(|cell| DecimalMark::is_ambiguous(cell)) {
                    Some(cell) => {
                        let advice = "may have decimals or grouped thousands; save the grid without thousands separators";
                        return Err(unreadable(format!("{} {advice}", excerpt(cell))));
                    }
                    None if text.contains(',') && !text.contains('.') => {
                        dialect.mark = DecimalMark::Comma
                    }
                    None => {}
                },
            }
        }
        Ok(dialect)
    }

    /// Whether `line` is words above the numbers. A row of data with one bad cell is not.
    pub fn is_title(&self, line: &str) -> bool {
        let is_number = |cell: &&str| self.mark.parse(cell).is_some();
        self.cells(line)
            .any(|cell| !is_missing(cell) && !is_number(&cell))
            && 2 * self.cells(line).filter(is_number).count() <= self.width
    }

    /// Whether `line` numbers the columns, after any corner cell.
    pub fn is_header(&self, line: &str) -> bool {
        let numbers = || {
            self.cells(line)
                .map(|cell| self.mark.parse(cell))
                .skip_while(Option::is_none)
                .map_while(|number| number)
        };
        counts_up(numbers()) && numbers().count() >= self.width.saturating_sub(1).max(2)
    }

    /// Appends the values of `line`, which lies in `text`.
    pub fn read(&self, text: &str, line: &Line<'_>, values: &mut Vec<f32>) -> Result<()> {
        check_size(line.text.len() / 4, 1)?;
        let (bytes, end) = (text.as_bytes(), line.start + line.text.len());
        if integers::read(bytes, line.start..end, self.separator, values) {
            return Ok(());
        }
        let (first, mut start) = (values.len(), line.start);
        // Cells are too short for a search of each to pay, so the ends of a block's are found at once.
        vectorised!(simd => {
            for origin in (line.start..=end).step_by(64) {
                let (rest, mut last) = (&bytes[origin..end], [0; 64]);
                let block = rest.first_chunk().unwrap_or_else(|| {
                    last[..rest.len()].copy_from_slice(rest);
                    last[rest.len()] = self.separator;
                    &last
                });
                let mut ends = u8x64::from_slice(simd, block).simd_eq(self.separator).to_bitmask();
                while ends != 0 {
                    let stop = origin + ends.trailing_zeros() as usize;
                    let from = std::mem::replace(&mut start, stop + 1);
                    match self.mark.parse_short(bytes, from, stop) {
                        Some(value) => values.push(value as f32),
                        None if from == stop && self.separator == b' ' => {}
                        None => values.push(self.value(unquote(&text[from..stop]), values.len() - first + 1)?),
                    }
                    ends &= ends - 1;
                }
            }
            Ok(())
        })
    }

    fn value(&self, cell: &str, column: usize) -> Result<f32> {
        match self.mark.parse(cell).map(|value| value as f32) {
            Some(value) if value.is_finite() => Ok(value),
            _ if is_missing(cell) => Ok(0.0),
            _ => Err(unreadable(format!(
                "{} in column {column} is not a finite number",
                excerpt(cell)
            ))),
        }
    }

    fn cells<'a>(&self, line: &'a str) -> impl Iterator<Item = &'a str> {
        let separator = char::from(self.separator);
        line.split(separator)
            .filter(move |cell| separator != ' ' || !cell.is_empty())
            .map(unquote)
    }
}

fn unquote(cell: &str) -> &str {
    cell.trim().trim_matches('"').trim()
}
