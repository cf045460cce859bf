//! Readings as text: the machine's `.pcd` dialects, and CSV with named columns.

use std::io::Read;

use serde::{Deserialize, Serialize};

use super::columns::{Columns, EXPECTED, no_emission};
use super::row::{Reading, TextRow};
use super::rows::PlainRows;
use super::{Block, ColumnNames, Header, Owner, Sink, looks_like_mm};
use crate::error::{Error, Result};
use crate::formats::number::DecimalMark;
use crate::formats::table::with_units;
use crate::formats::{excerpt, unreadable};

const LONGEST_LINE: usize = 1 << 16;
const OVERLONG_LINE: &[u8] = b"(a very long line)";
const HEADER_LINES: u64 = 200;
/// The greatest coordinate of a 20-bit scanner, which lies at the edge of its field.
const FIELD_EDGE_BITS: f64 = 524_287.0;

/// Reads a file from chunks that may end anywhere.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Parser {
    pub header: Header,
    /// Whether a row that cannot be read is left out and counted, instead of refusing the file.
    #[serde(skip)]
    pub skips_bad_rows: bool,
    pub skipped: SkippedRows,
    names: ColumnNames,
    /// Set by a line of column names, or by the first row of a `.pcd`.
    columns: Option<Columns>,
    /// Of the line above, if it named the columns.
    headings: Vec<String>,
    separator: u8,
    has_decimal_commas: bool,
    has_rows: bool,
    /// The cells of the last line of words.
    words_above: Vec<String>,
    /// The error to give if rows stood under headings without an emission, and no better header follows.
    unknown_header: Option<Error>,
    owner: Owner,
    /// The owner's cells as the last row spelled them.
    owner_cells: Vec<String>,
    lines: u64,
    unfinished: Vec<u8>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SkippedRows {
    pub count: u64,
    /// What was wrong with the first of them.
    pub first: Option<Error>,
}

/// Reads a whole file.
pub fn read_text(reader: &mut dyn Read, names: &ColumnNames, sink: Sink<'_>) -> Result<Header> {
    let mut reader = encoding_rs_io::DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .build(reader);
    let mut parser = Parser::new(names.clone());
    let mut buffer = vec![0; 1 << 19];
    loop {
        match reader.read(&mut buffer).map_err(unreadable)? {
            0 => return parser.finish(sink).map(|()| parser.header),
            length => parser.feed(&buffer[..length], sink)?,
        }
    }
}

impl Parser {
    pub fn new(names: ColumnNames) -> Self {
        Self {
            names,
            ..Self::default()
        }
    }

    pub fn feed(&mut self, mut bytes: &[u8], sink: Sink<'_>) -> Result<()> {
        let mut block = Block::default();
        block
            .columns_mut()
            .into_iter()
            .take(3)
            .for_each(|column| column.reserve(bytes.len() / 16));
        if self.unfinished.ends_with(b"\r") && bytes.first().is_some_and(|&next| next != b'\n') {
            let line = std::mem::take(&mut self.unfinished);
            self.line(&line, &mut block, sink)?;
        }
        if !self.unfinished.is_empty()
            && let Some(end) = line_end(bytes)
        {
            let line = [&std::mem::take(&mut self.unfinished), &bytes[..end]].concat();
            self.line(&line, &mut block, sink)?;
            bytes = &bytes[end + 1..];
        }
        let mut at = 0;
        loop {
            if let Some(columns) = self.columns.as_ref().filter(|_| self.has_rows) {
                let (before, mark) = (
                    block.len(),
                    if self.has_decimal_commas {
                        DecimalMark::Comma
                    } else {
                        DecimalMark::Point
                    },
                );
                at = PlainRows {
                    columns,
                    separator: self.separator,
                    mark,
                    owner_cells: &self.owner_cells,
                }
                .read(bytes, at, &mut block);
                self.lines += (block.len() - before) as u64;
            }
            let Some(length) = line_end(&bytes[at..]) else {
                break;
            };
            self.line(&bytes[at..at + length], &mut block, sink)?;
            at += length + 1;
        }
        if self.unfinished.len() + bytes.len() - at <= LONGEST_LINE {
            self.unfinished.extend_from_slice(&bytes[at..]);
        } else if self.skips_bad_rows && self.has_rows {
            // The line will be skipped when it ends, and until then a stand-in keeps its place.
            self.unfinished = OVERLONG_LINE.into();
        } else {
            return Err(unreadable(format!(
                "this line has over {LONGEST_LINE} bytes; expected {EXPECTED}"
            ))
            .at_line(self.lines + 1));
        }
        self.flush(&mut block, sink)
    }

    pub fn finish(&mut self, sink: Sink<'_>) -> Result<()> {
        let (last, mut block) = (std::mem::take(&mut self.unfinished), Block::default());
        let text = String::from_utf8_lossy(&last);
        let cells = cells(text.trim(), self.separator)
            .iter()
            .filter(|cell| !cell.is_empty())
            .count();
        self.header.cut_short = self.has_rows
            && cells > 0
            && self
                .columns
                .as_ref()
                .is_some_and(|columns| !columns.is_named && cells < columns.width);
        if self.header.cut_short {
            let torn = unreadable(format!(
                "the last row, {}, is unfinished",
                excerpt(text.trim())
            ));
            self.skip(torn.at_line(self.lines + 1));
        } else {
            self.line(&last, &mut block, sink)?;
        }
        if let Some(complaint) = self.unknown_header.take().filter(|_| !self.has_rows) {
            return Err(complaint);
        }
        self.flush(&mut block, sink)
    }

    /// Whether any reading has been read, after which the header no longer changes.
    pub fn has_rows(&self) -> bool {
        self.has_rows
    }

    fn skip(&mut self, reason: Error) {
        self.skipped.count += 1;
        self.skipped.first.get_or_insert(reason);
    }

    fn flush(&self, block: &mut Block, sink: Sink<'_>) -> Result<()> {
        if !block.is_empty() {
            sink(&self.header, &self.owner, block)?;
            block.skip(usize::MAX);
        }
        Ok(())
    }

    fn line(&mut self, line: &[u8], block: &mut Block, sink: Sink<'_>) -> Result<()> {
        self.lines += 1;
        if encoding_rs::Encoding::for_bom(line)
            .is_some_and(|(encoding, _)| encoding != encoding_rs::UTF_8)
            && self.lines == 1
        {
            return Err(unreadable(
                "UTF-16 cannot be streamed; write the file as UTF-8, or import it",
            ));
        }
        let (text, ..) = encoding_rs::UTF_8.decode(line);
        let text = text.trim_matches([' ', '\r', '\x1a']);
        if text.bytes().all(|byte| b",;\t\" ".contains(&byte)) {
            return Ok(());
        }
        let outcome = if self.has_rows {
            self.row(text, block, sink)
        } else {
            self.opening_line(text, block, sink)
        };
        outcome.map_err(|error| {
            if error.place.line.is_some() {
                error
            } else {
                error.at_line(self.lines)
            }
        })
    }

    /// A line before the first reading: a setting, a title, the column names, or that reading.
    fn opening_line(&mut self, text: &str, block: &mut Block, sink: Sink<'_>) -> Result<()> {
        if let Some((_, size)) = text.split_once("x_field_size") {
            let size = size
                .trim_start_matches([' ', '=', ':'])
                .split(' ')
                .next()
                .and_then(|size| size.replace(',', ".").parse::<f64>().ok());
            self.header.bits_per_mm = size
                .filter(|size| (1.0..1e4).contains(size))
                .map(|size| FIELD_EDGE_BITS / (size / 2.0));
            return Ok(());
        }
        if !is_comment(text) {
            let own = b";\t,"
                .iter()
                .copied()
                .find(|&separator| text.contains(char::from(separator)))
                .unwrap_or(b' ');
            let (cells, is_below_names) = (
                cells(text, own),
                self.columns.is_some() && own == self.separator,
            );
            let is_number = |cell: &str| {
                cell.starts_with(|c: char| c.is_ascii_digit() || c == '-')
                    || cell.eq_ignore_ascii_case("nan")
            };
            let is_row = cells.iter().filter(|cell| is_number(cell)).count() * 2 > cells.len();
            let filled = cells
                .iter()
                .rposition(|cell| !cell.is_empty())
                .map_or(0, |last| last + 1);
            // A machine's header may hold words that look like our column names.
            let fits_names = own != b' '
                || (is_row
                    && filled != 10
                    && self.columns.as_ref().is_some_and(|columns| {
                        columns.width == filled && (is_number(cells[0]) || columns.part == Some(0))
                    }));
            let above = std::mem::take(&mut self.headings);
            let joined = with_units(&Vec::from_iter(above.iter().map(String::as_str)), &cells);
            let headings = joined.as_ref().filter(|_| !above.is_empty()).map_or_else(
                || cells.clone(),
                |all| all.iter().map(String::as_str).collect(),
            );
            let is_lone_number = self
                .columns
                .as_ref()
                .is_some_and(|columns| columns.width == 1)
                && is_row
                && (filled == 1 || (own == b',' && filled == 2));
            if let Some(columns) = Columns::named(&headings, &self.names)? {
                // In a file of one column, a comma is a decimal mark.
                self.separator = if columns.width == 1 { b';' } else { own };
                self.columns = Some(columns);
                self.headings = headings.into_iter().map(Into::into).collect();
            } else if is_lone_number || (is_below_names && fits_names) {
                return self.row(text, block, sink);
            } else if is_row
                && self.words_above.len() == filled
                && (own != b' ' || filled == 1 || !self.names.is_empty())
            {
                // These may be a file's settings, with the real header still to come.
                let headings: Vec<&str> = self.words_above.iter().map(String::as_str).collect();
                let complaint = no_emission(&headings, &self.names).at_line(self.lines);
                self.unknown_header.get_or_insert(complaint);
            } else if let Some(columns) = Columns::of_machine(filled).filter(|_| is_row) {
                if !self.names.is_empty() {
                    return Err(unreadable(
                        "columns were named, but this file has no headings",
                    ));
                }
                (self.columns, self.separator) = (Some(columns), own);
                return self.row(text, block, sink);
            }
            if !is_row {
                self.words_above = cells[..filled]
                    .iter()
                    .map(|&cell| cell.to_owned())
                    .collect();
            }
        }
        if self.lines > HEADER_LINES {
            return Err(self.unknown_header.take().unwrap_or_else(|| {
                unreadable(format!("no reading has come so far; expected {EXPECTED}"))
            }));
        }
        Ok(())
    }

    fn row(&mut self, text: &str, block: &mut Block, sink: Sink<'_>) -> Result<()> {
        let Some(columns) = self.columns.clone().filter(|_| !is_comment(text)) else {
            return Ok(());
        };
        let row = TextRow {
            text,
            cells: cells(text, self.separator),
            separator: self.separator,
        };
        let Reading {
            position,
            value,
            status,
            new_owner,
        } = match row.read(&columns, &self.owner_cells) {
            Ok(reading) => reading,
            Err(error) if self.skips_bad_rows => {
                self.skip(error.at_line(self.lines));
                return Ok(());
            }
            Err(error) => return Err(error),
        };
        if let Some(owner) = new_owner {
            self.flush(block, sink)?;
            self.owner = owner;
            self.owner_cells = columns
                .owners()
                .map(|place| row.cells[place].to_owned())
                .collect();
        }
        if !self.has_rows {
            self.has_rows = true;
            self.header.lacks_positions = position.is_none();
            if let Some((axes, [x, y])) = columns.position.zip(position) {
                let has_decimals = axes
                    .iter()
                    .any(|axis| row.cells[axis.index].contains(['.', ',']));
                let is_likely_mm =
                    self.header.bits_per_mm.is_none() && looks_like_mm(has_decimals, x, y);
                self.header.in_mm = columns.in_mm.unwrap_or(is_likely_mm);
            }
        }
        self.has_decimal_commas |= self.separator != b',' && text.contains(',');
        if let Some([x, y]) = position {
            block.x.push(x);
            block.y.push(y);
        }
        block.value.push(value);
        block.status.extend(status);
        Ok(())
    }
}

/// The place of the first line feed, or carriage return that is known to stand alone.
fn line_end(bytes: &[u8]) -> Option<usize> {
    let ends =
        |&at: &usize| bytes[at] == b'\n' || bytes.get(at + 1).is_some_and(|&next| next != b'\n');
    memchr::memchr2_iter(b'\n', b'\r', bytes).find(ends)
}

/// A spreadsheet's errors start with the same sign, and a row with one must not vanish.
fn is_comment(line: &str) -> bool {
    let errors = [
        "#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!",
    ];
    line.starts_with('#') && !errors.iter().any(|error| line.starts_with(error))
}

fn cells(text: &str, separator: u8) -> Vec<&str> {
    let (separator, mut quoted) = (char::from(separator), false);
    let splits = |c: char| {
        quoted ^= c == '"';
        c == separator && !quoted
    };
    text.split(splits)
        .filter(|cell| separator != ' ' || !cell.is_empty())
        .map(|cell| cell.trim().trim_matches('"'))
        .collect()
}
