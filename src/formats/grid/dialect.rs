//! Detecting how a grid is written, and which of its lines are not data.

use super::lines::{self, is_blank};
use super::{check_size, counts_up};
use crate::error::Result;
use crate::formats::number::{DecimalMark, ambiguity_advice, is_missing};
use crate::formats::units::{TEMPERATURE, normalise, split_unit};
use crate::formats::{excerpt, separator, unreadable};

/// The words with which FLIR's programs label a frame, as in `Frame 1`.
const FRAME_WORDS: [&str; 3] = ["frame", "bild", "image"];

/// How the rows of one grid are written.
pub struct Dialect {
    pub separator: u8,
    pub mark: DecimalMark,
    pub margin: Margin,
    /// The column in the very middle of the last row, if its cell is empty.
    pub empty_middle_column: Option<usize>,
    /// The number of cells in the last row, without its margin.
    pub width: usize,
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
        let separator = if is_spaced_with_decimal_commas(last_row) {
            separator::SPACE
        } else {
            separator::of_grid(last_row)
        };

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
            detect_quoted_mark(&cells, text)
        };

        let width = cells.len().saturating_sub(margin.left + margin.right);
        let middle = margin.left + width / 2;
        let has_empty_middle = width % 2 == 1 && cells[middle].is_empty();
        Ok(Self {
            separator,
            mark,
            margin,
            empty_middle_column: has_empty_middle.then_some(middle),
            width,
        })
    }

    /// Whether `line` is a title: it has a word, and numbers for at most half of the columns. So a
    /// row of data with one bad cell is not mistaken for a title.
    pub fn is_title(&self, line: &str) -> bool {
        // This spares parsing each cell of the usual first row.
        let has_only_whole_numbers = line
            .bytes()
            .all(|byte| byte.is_ascii_digit() || byte == self.separator);
        if has_only_whole_numbers {
            return false;
        }
        let cells = || split_cells(line, self.separator);
        let is_number = |cell: &str| self.mark.parse(cell).is_some();

        let has_word = cells().any(|cell| !is_missing(cell) && !is_number(cell));
        if !has_word {
            return false;
        }
        let is_temperature = |cell: &str| {
            let (number, unit) = split_unit(cell);
            is_number(number) && TEMPERATURE.unit(unit).is_some()
        };
        let numbers = cells().filter(|cell| is_number(cell) || is_temperature(cell));
        2 * numbers.count() <= self.width
    }

    /// Whether the `title` gives each column a name of its own, as `x,y,temp` does. Programs name
    /// the columns of a frame only with a series, such as `V1,V2,V3` or `A,B,C`.
    pub fn names_columns(&self, title: &str) -> bool {
        let names: Vec<&str> = split_cells(title, self.separator)
            .filter(|name| !name.is_empty())
            .take(self.width + 1)
            .collect();
        // Between spaces, the words of a sentence would pass for names.
        let has_number = names.iter().any(|name| self.mark.parse(name).is_some());
        if self.separator == separator::SPACE || names.len() != self.width || has_number {
            return false;
        }

        let without_digits = |name: &&str| name.replace(|c: char| c.is_ascii_digit(), "");
        // The first name may be that of the row numbers.
        let mut stems: Vec<String> = names.iter().skip(1).map(without_digits).collect();
        stems.dedup();
        let is_lettered = names.windows(2).any(|pair| pair == ["A", "B"]);
        stems.len() > 1 && !is_lettered
    }

    /// The first cell of a header row, which may state a unit.
    pub fn corner<'a>(&self, header: &'a str) -> &'a str {
        let end = header.find(char::from(self.separator));
        &header[..end.unwrap_or(header.len())]
    }

    /// The length of a label such as `Frame 1` that starts `row`, with its separator.
    pub fn frame_label_bytes(&self, row: &str) -> Option<usize> {
        let (label, _) = row.split_once(char::from(self.separator))?;
        let normal = normalise(label);
        let word = normal.trim_end_matches(|c: char| c.is_ascii_digit());
        if word == normal || !FRAME_WORDS.contains(&word) {
            return None;
        }
        Some(label.len() + 1)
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

/// The decimal mark between commas. It is a point, unless a quoted cell such as `"1650,5"` proves
/// otherwise. So `"1,650"` is 1650.
fn detect_quoted_mark(last_cells: &[&str], text: &str) -> DecimalMark {
    let proves = |cell: &str, mark| DecimalMark::proven_by(cell) == Some(mark);
    let last_row_proves_point = || {
        last_cells
            .iter()
            .any(|cell| proves(cell, DecimalMark::Point))
    };
    if memchr::memchr(b'"', text.as_bytes()).is_none() || last_row_proves_point() {
        return DecimalMark::Point;
    }

    let has_decimal_comma = lines::split(text)
        .filter(|line| has_quoted_comma(line.text, separator::COMMA))
        .flat_map(|line| split_cells(line.text, separator::COMMA))
        .any(|cell| proves(split_unit(cell).0, DecimalMark::Comma));
    if has_decimal_comma {
        DecimalMark::Comma
    } else {
        DecimalMark::Point
    }
}

/// Whether `row` is like `950,5 980,5`, which could pass for 950, 5 980 and 5 between commas.
///
/// Whole numbers may stand among its words, unless each space could then group thousands.
fn is_spaced_with_decimal_commas(row: &str) -> bool {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let is_decimal = |word: &str| {
        let parts = word.trim_start_matches('-').split_once(',');
        parts.is_some_and(|(whole, fraction)| is_digits(whole) && is_digits(fraction))
    };
    let words = || row.split(' ').filter(|word| !word.is_empty());
    if words().nth(1).is_none() || !words().any(is_decimal) {
        return false;
    }

    let is_number = |word: &str| is_decimal(word) || is_digits(word.trim_start_matches('-'));
    let could_be_group = |word: &str| word.split(',').next().is_some_and(|whole| whole.len() == 3);
    let may_group_thousands = words().skip(1).all(could_be_group);
    words().all(is_decimal) || (words().all(is_number) && !may_group_thousands)
}

/// Whether commas separate the cells of `line`, and one of its cells has a comma inside quotes.
///
/// Quotes around a whole line do not count. A spreadsheet adds them when it has opened the file
/// as a single column.
pub fn has_quoted_comma(line: &str, separator: u8) -> bool {
    if separator != separator::COMMA || memchr::memchr(b'"', line.as_bytes()).is_none() {
        return false;
    }
    let whole_line = unquote(line);
    let mut quoted_parts = line.split('"').skip(1).step_by(2);
    let has_closing_quote = line.matches('"').nth(1).is_some();
    has_closing_quote && quoted_parts.any(|part| part.contains(',') && part.trim() != whole_line)
}

/// The cells of `line`, without their quotes.
pub fn split_cells(line: &str, separator: u8) -> impl Iterator<Item = &str> {
    let keeps_empty_cells = separator != separator::SPACE;
    let heeds_quotes = has_quoted_comma(line, separator);
    let mut is_quoted = false;
    let ends_cell = move |character: char| {
        is_quoted ^= heeds_quotes && character == '"';
        character == char::from(separator) && !is_quoted
    };
    line.split(ends_cell)
        .filter(move |cell| keeps_empty_cells || !cell.is_empty())
        .map(unquote)
}

/// Removes the quotes and the white space around a cell.
pub fn unquote(cell: &str) -> &str {
    cell.trim().trim_matches('"').trim()
}
