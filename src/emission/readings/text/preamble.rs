//! The lines before a file's first reading: settings, titles, headings and units.
//!
//! They give the layout of the rows. That comes from the last line of headings that names the
//! emission, or else from the number of cells in the first row of a `.pcd` file.

use std::ops::Range;

use super::{EXPECTED, Parser, line};
use crate::emission::readings::columns::{Columns, LONG_PCD_WIDTH, SCHEMA, no_emission_column};
use crate::emission::readings::{Block, Sink};
use crate::error::Result;
use crate::formats::table::with_units;
use crate::formats::{separator, unreadable};
use crate::limits;

/// The setting in a `.pcd` file that gives the width of the scanner's field, in millimetres.
const FIELD_SIZE_SETTING: &str = "x_field_size";
/// A field size outside this range is ignored.
const VALID_FIELD_SIZE_MM: Range<f64> = 1.0..1e4;
/// The greatest coordinate of a 20-bit scanner, which lies at the edge of its field.
const FIELD_EDGE_BITS: f64 = 524_287.0;

/// What a line turned out to be.
#[derive(PartialEq)]
enum LineKind {
    Preamble,
    /// A row of readings, whose layout is now known.
    Row,
}

/// A line split at the separator that it suggests itself, since the file's is not yet certain.
struct SplitLine<'a> {
    separator: u8,
    cells: Vec<&'a str>,
    /// The number of cells, without the empty ones at the end.
    width: usize,
    /// Whether more than half of the cells look like numbers.
    is_numeric: bool,
}

impl<'a> SplitLine<'a> {
    fn new(text: &'a str) -> Self {
        let separator = separator::of_readings(text);
        let cells = line::split_cells(text, separator);
        let last_filled = cells.iter().rposition(|cell| !cell.is_empty());
        let number_count = cells.iter().filter(|cell| looks_like_number(cell)).count();
        Self {
            separator,
            width: last_filled.map_or(0, |index| index + 1),
            is_numeric: 2 * number_count > cells.len(),
            cells,
        }
    }
}

impl Parser {
    /// Parses a line while there has been no reading yet. It may turn out to be the first one.
    pub(super) fn parse_preamble_line(
        &mut self,
        text: &str,
        block: &mut Block,
        sink: Sink<'_>,
    ) -> Result<()> {
        if let Some((_, field_size)) = text.split_once(FIELD_SIZE_SETTING) {
            self.header.bits_per_mm = bits_per_mm(field_size);
            return Ok(());
        }
        if !line::is_comment(text) && self.learn_layout(&SplitLine::new(text))? == LineKind::Row {
            return self.parse_row(text, block, sink);
        }

        if self.lines > limits::HEADER_LINES {
            let no_reading =
                || unreadable(format!("no reading has come so far; expected {EXPECTED}"));
            return Err(self.unknown_header.take().unwrap_or_else(no_reading));
        }
        Ok(())
    }

    /// Records what `line` says about the layout of the rows, and decides whether it is one.
    fn learn_layout(&mut self, line: &SplitLine<'_>) -> Result<LineKind> {
        // A row of units completes the headings directly above it.
        let previous_headings = std::mem::take(&mut self.headings);
        let with_units = with_units(&as_strs(&previous_headings), &line.cells);
        let headings = match &with_units {
            Some(merged) if !previous_headings.is_empty() => as_strs(merged),
            _ => line.cells.clone(),
        };

        if let Some(columns) = Columns::from_headings(&headings, &self.names)? {
            self.separator = if columns.width == 1 {
                separator::FOR_SINGLE_COLUMN
            } else {
                line.separator
            };
            self.columns = Some(columns);
            self.headings = to_strings(&headings);
        } else if self.fits_known_layout(line) {
            return Ok(LineKind::Row);
        } else if self.is_below_unknown_headings(line) {
            // The error waits, since these may be settings with the real header still to come.
            let error = no_emission_column(&as_strs(&self.words_above), &self.names);
            self.unknown_header.get_or_insert(error.at_line(self.lines));
        } else if line.is_numeric
            && let Some(columns) = Columns::from_pcd_width(line.width)
        {
            if self.names.has_any(&SCHEMA) {
                return Err(unreadable(
                    "columns were named, but this file has no headings",
                ));
            }
            self.columns = Some(columns);
            self.separator = line.separator;
            return Ok(LineKind::Row);
        }

        if !line.is_numeric {
            self.words_above = to_strings(&line.cells[..line.width]);
        }
        Ok(LineKind::Preamble)
    }

    /// Whether `line` is a row of the layout that an earlier line gave.
    fn fits_known_layout(&self, line: &SplitLine<'_>) -> bool {
        let Some(columns) = &self.columns else {
            return false;
        };

        // In a file of one column, what looks like two cells may be a number with a decimal comma.
        let is_one_cell =
            line.width == 1 || (line.width == 2 && line.separator == separator::COMMA);
        if columns.width == 1 && line.is_numeric && is_one_cell {
            return true;
        }
        if line.separator != self.separator {
            return false;
        }
        if line.separator != separator::SPACE {
            return true;
        }

        // The preamble of a `.pcd` file has lines that look like headings and rows, such as
        // `FIELDS t x y z intensity …` and `SIZE 4 4 4 …`. So spaces call for more evidence.
        line.is_numeric
            && line.width == columns.width
            && line.width != LONG_PCD_WIDTH
            && (looks_like_number(line.cells[0]) || columns.part == Some(0))
    }

    /// Whether `line` holds numbers below as many words, which then seem to be their headings.
    fn is_below_unknown_headings(&self, line: &SplitLine<'_>) -> bool {
        let may_be_pcd_row =
            line.separator == separator::SPACE && line.width != 1 && !self.names.has_any(&SCHEMA);
        line.is_numeric && line.width == self.words_above.len() && !may_be_pcd_row
    }
}

/// The scanner's scale, from the text that follows [`FIELD_SIZE_SETTING`], as in ` = 400.0 mm`.
fn bits_per_mm(field_size: &str) -> Option<f64> {
    let value = field_size.trim_start_matches([' ', '=', ':']);
    let number = value.split(' ').next()?;
    let size_mm: f64 = number.replace(',', ".").parse().ok()?;
    if !VALID_FIELD_SIZE_MM.contains(&size_mm) {
        return None;
    }
    Some(FIELD_EDGE_BITS / (size_mm / 2.0))
}

/// This is lenient on purpose: a first row with a damaged number is still a row, and is reported.
fn looks_like_number(cell: &str) -> bool {
    cell.starts_with(|first: char| first.is_ascii_digit() || first == '-')
        || cell.eq_ignore_ascii_case("nan")
}

fn as_strs(cells: &[String]) -> Vec<&str> {
    cells.iter().map(String::as_str).collect()
}

fn to_strings(cells: &[&str]) -> Vec<String> {
    cells.iter().map(|&cell| cell.to_owned()).collect()
}
