//! Detecting how a grid is written, and which of its lines are not data.

use super::lines::is_blank;
use super::{check_size, counts_up};
use crate::error::Result;
use crate::formats::number::{DecimalMark, ambiguity_advice, is_missing};
use crate::formats::{excerpt, separator, unreadable};

/// How the rows of one grid are written.
pub struct Dialect {
    pub separator: u8,
    pub mark: DecimalMark,
    pub margin: Margin,
    /// The number of cells in the last row, without its margin.
    width: usize,
}

/// The number of empty cells at each end of the last row.
#[derive(Clone, Copy)]
pub struct Margin {
    pub left: usize,
    pub right: usize,
}

impl Dialect {
    /// Detects the dialect from the last row, because the first ones may be titles or a header.
    pub fn detect(text: &str) -> Result<Self> {
        let last_row = text
            .rsplit(['\n', '\r'])
            .find(|line| !is_blank(line))
            .unwrap_or_default();
        let separator = separator::of_grid(last_row);

        // An absurdly wide row is refused before memory is allocated for its cells.
        let separator_count = memchr::memchr_iter(separator, last_row.as_bytes()).count();
        check_size(separator_count, 1)?;
        let cells: Vec<&str> = split_cells(last_row, separator).collect();

        let margin = Margin {
            left: cells.iter().take_while(|cell| cell.is_empty()).count(),
            right: cells
                .iter()
                .rev()
                .take_while(|cell| cell.is_empty())
                .count(),
        };
        let mark = if separator::allows_decimal_comma(separator) {
            detect_mark(&cells, text)?
        } else {
            DecimalMark::Point
        };
        Ok(Self {
            separator,
            mark,
            margin,
            width: cells.len().saturating_sub(margin.left + margin.right),
        })
    }

    /// Whether `line` is a title: it has a word, and numbers for at most half of the columns. So a
    /// row of data with one bad cell is not mistaken for a title.
    pub fn is_title(&self, line: &str) -> bool {
        let cells = || split_cells(line, self.separator);
        let is_number = |cell: &str| self.mark.parse(cell).is_some();

        let has_word = cells().any(|cell| !is_missing(cell) && !is_number(cell));
        if !has_word {
            return false;
        }
        let number_count = cells().filter(|cell| is_number(cell)).count();
        2 * number_count <= self.width
    }

    /// Whether `line` numbers the columns. It may start with a corner cell above the row numbers.
    pub fn is_header(&self, line: &str) -> bool {
        let numbers = || {
            split_cells(line, self.separator)
                .map(|cell| self.mark.parse(cell))
                .skip_while(Option::is_none)
                .map_while(|number| number)
        };
        let min_count = self.width.saturating_sub(1).max(2);
        counts_up(numbers()) && numbers().count() >= min_count
    }
}

/// The decimal mark that the last row's `cells` prove, or else the one that `text` suggests.
fn detect_mark(cells: &[&str], text: &str) -> Result<DecimalMark> {
    let marked_cells = || cells.iter().filter(|cell| cell.contains(['.', ',']));
    if let Some(mark) = marked_cells().find_map(|cell| DecimalMark::proven_by(cell)) {
        return Ok(mark);
    }
    if let Some(cell) = marked_cells().find(|cell| DecimalMark::is_ambiguous(cell)) {
        let detail = format!("{} {}", excerpt(cell), ambiguity_advice("grid"));
        return Err(unreadable(detail));
    }

    if text.contains(',') && !text.contains('.') {
        Ok(DecimalMark::Comma)
    } else {
        Ok(DecimalMark::Point)
    }
}

fn split_cells(line: &str, separator: u8) -> impl Iterator<Item = &str> {
    let keeps_empty_cells = separator != separator::SPACE;
    line.split(char::from(separator))
        .filter(move |cell| keeps_empty_cells || !cell.is_empty())
        .map(unquote)
}

/// Removes the quotes and the white space around a cell.
pub fn unquote(cell: &str) -> &str {
    cell.trim().trim_matches('"').trim()
}
