//! Readings as text: the machine's `.pcd` dialects, and CSV with named columns.
//!
//! `preamble` handles the lines before the first reading, and finds the layout of the rows. After
//! that, each row goes to the fastest parser that accepts it:
//!
//! | Module | Accepts |
//! |---|---|
//! | `integer_rows` | Rows of short whole numbers, hundreds at a time |
//! | `plain_rows` | Short rows of unquoted numbers, with or without decimals |
//! | `row` | Any row. It alone reports errors, and notices a new part or layer. |

mod integer_rows;
mod line;
mod plain_rows;
mod preamble;
mod row;

use std::io::Read;

use serde::{Deserialize, Serialize};

use self::plain_rows::PlainRows;
use self::row::{Reading, TextRow};
use super::columns::Columns;
use super::{Block, Header, PartAndLayer, Sink, fits_machine_as_mm};
use crate::error::{Error, Result};
use crate::formats::number::DecimalMark;
use crate::formats::table::ColumnNames;
use crate::formats::{excerpt, separator, unreadable};
use crate::limits;

/// What error messages say that a file should hold.
const EXPECTED: &str = "rows of 4 or 10 numbers, or a header that names the emission";

/// Takes the place of a line's start that was too long to keep.
const OVERLONG_LINE_PLACEHOLDER: &[u8] = b"(a very long line)";

const READ_BUFFER_BYTES: usize = 1 << 19;
/// A guess at the length of a row, to estimate the number of readings in a chunk.
const TYPICAL_ROW_BYTES: usize = 16;

/// An incremental parser, which is fed a file in chunks that may end anywhere.
///
/// A live stream stores it as JSON between chunks, so the names of its fields are a stored format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Parser {
    pub header: Header,
    /// Whether a row that cannot be parsed is left out and counted, instead of failing the file.
    #[serde(skip)]
    pub skips_bad_rows: bool,
    pub skipped: SkippedRows,
    names: ColumnNames,
    /// Set by a line of headings, or by the first row of a `.pcd` file.
    columns: Option<Columns>,
    /// The previous line's cells, if they were the headings. A row of units may follow them.
    headings: Vec<String>,
    separator: u8,
    /// Whether any row so far had a decimal comma. The fast path then expects that mark.
    has_decimal_commas: bool,
    has_rows: bool,
    /// The cells of the latest line that held words rather than numbers.
    words_above: Vec<String>,
    /// The error for numbers that stood below headings without an emission. It is returned only if
    /// no better header follows.
    unknown_header: Option<Error>,
    owner: PartAndLayer,
    /// The cells from which `owner` was parsed. A row with the same text in them has that owner.
    owner_cells: Vec<String>,
    /// The number of lines so far, including the one that is being parsed.
    lines: u64,
    /// The start of a line whose end has not arrived yet.
    unfinished: Vec<u8>,
}

/// The rows that the parser left out.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SkippedRows {
    pub count: u64,
    /// What was wrong with the first of them.
    pub first: Option<Error>,
}

impl SkippedRows {
    fn add(&mut self, reason: Error) {
        self.count += 1;
        self.first.get_or_insert(reason);
    }
}

/// Reads a whole file in UTF-8 or UTF-16, and passes its readings to `sink`.
pub fn read_text(reader: &mut dyn Read, names: &ColumnNames, sink: Sink<'_>) -> Result<Header> {
    let mut reader = encoding_rs_io::DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .build(reader);
    let mut parser = Parser::new(names.clone());
    let mut buffer = vec![0; READ_BUFFER_BYTES];
    loop {
        let length = reader.read(&mut buffer).map_err(unreadable)?;
        if length == 0 {
            break;
        }
        parser.feed(&buffer[..length], sink)?;
    }
    parser.finish(sink)?;
    Ok(parser.header)
}

impl Parser {
    pub fn new(names: ColumnNames) -> Self {
        Self {
            names,
            ..Self::default()
        }
    }

    /// Parses the next chunk, and passes the readings of its complete lines to `sink`.
    pub fn feed(&mut self, chunk: &[u8], sink: Sink<'_>) -> Result<()> {
        let capacity = chunk.len() / TYPICAL_ROW_BYTES;
        let mut block = Block {
            x: Vec::with_capacity(capacity),
            y: Vec::with_capacity(capacity),
            value: Vec::with_capacity(capacity),
            ..Block::default()
        };

        let bytes = self.complete_unfinished_line(chunk, &mut block, sink)?;
        let mut offset = 0;
        loop {
            offset = self.parse_fast_rows(bytes, offset, &mut block);
            let rest = &bytes[offset..];
            let Some(length) = line::find_end(rest) else {
                break;
            };
            self.parse_line(&rest[..length], &mut block, sink)?;
            offset += length + 1;
        }

        self.keep_unfinished(&bytes[offset..])?;
        self.flush(&mut block, sink)
    }

    /// Ends the file, whose last line may lack a line ending.
    pub fn finish(&mut self, sink: Sink<'_>) -> Result<()> {
        let last_line = std::mem::take(&mut self.unfinished);
        let text = String::from_utf8_lossy(&last_line);
        let text = text.trim();

        let mut block = Block::default();
        self.header.cut_short = self.is_partial_pcd_row(text);
        if self.header.cut_short {
            let reason = unreadable(format!("the last row, {}, is unfinished", excerpt(text)));
            self.skipped.add(reason.at_line(self.lines + 1));
        } else {
            self.parse_line(&last_line, &mut block, sink)?;
        }

        if let Some(error) = self.unknown_header.take()
            && !self.has_rows
        {
            return Err(error);
        }
        self.flush(&mut block, sink)
    }

    /// Whether any reading has been parsed. From then on, the header's units no longer change.
    pub fn has_rows(&self) -> bool {
        self.has_rows
    }

    /// Parses the line that the previous chunk left unfinished, if `chunk` ends it. Returns what
    /// remains of `chunk`.
    fn complete_unfinished_line<'a>(
        &mut self,
        chunk: &'a [u8],
        block: &mut Block,
        sink: Sink<'_>,
    ) -> Result<&'a [u8]> {
        if self.unfinished.is_empty() {
            return Ok(chunk);
        }

        // Only now is it known whether a CR at the previous chunk's end was the start of a CR LF.
        let ended_in_lone_cr =
            self.unfinished.ends_with(b"\r") && chunk.first().is_some_and(|&next| next != b'\n');
        if ended_in_lone_cr {
            let line = std::mem::take(&mut self.unfinished);
            self.parse_line(&line, block, sink)?;
            return Ok(chunk);
        }

        let Some(end) = line::find_end(chunk) else {
            return Ok(chunk);
        };
        let mut line = std::mem::take(&mut self.unfinished);
        line.extend_from_slice(&chunk[..end]);
        self.parse_line(&line, block, sink)?;
        Ok(&chunk[end + 1..])
    }

    /// Keeps the `tail` of a chunk, which has no line ending, for the next chunk.
    fn keep_unfinished(&mut self, tail: &[u8]) -> Result<()> {
        if self.unfinished.len() + tail.len() <= limits::LINE_BYTES {
            self.unfinished.extend_from_slice(tail);
        } else if self.skips_bad_rows && self.has_rows {
            // When the line ends, the placeholder fails to parse, so it is skipped and counted.
            self.unfinished = OVERLONG_LINE_PLACEHOLDER.into();
        } else {
            let limit = limits::LINE_BYTES;
            let detail = format!("this line has over {limit} bytes; expected {EXPECTED}");
            return Err(unreadable(detail).at_line(self.lines + 1));
        }
        Ok(())
    }

    /// Whether `text` has some, but not all, of the cells of a `.pcd` row.
    fn is_partial_pcd_row(&self, text: &str) -> bool {
        let Some(columns) = &self.columns else {
            return false;
        };
        let cells = line::split_cells(text, self.separator);
        let filled = cells.iter().filter(|cell| !cell.is_empty()).count();
        self.has_rows && !columns.is_named && (1..columns.width).contains(&filled)
    }

    /// Parses rows from `offset` on for as long as a fast path accepts them, and returns where it
    /// stopped. The first row of a file is left to the slow path, which completes the header.
    fn parse_fast_rows(&mut self, bytes: &[u8], offset: usize, block: &mut Block) -> usize {
        let columns = match &self.columns {
            Some(columns) if self.has_rows => columns,
            _ => return offset,
        };
        let mark = if self.has_decimal_commas {
            DecimalMark::Comma
        } else {
            DecimalMark::Point
        };
        let plain_rows = PlainRows {
            columns,
            separator: self.separator,
            mark,
            owner_cells: &self.owner_cells,
        };

        let old_length = block.len();
        let offset = integer_rows::read(bytes, offset, columns, self.separator, block);
        let offset = plain_rows.read(bytes, offset, block);
        self.lines += (block.len() - old_length) as u64;
        offset
    }

    /// Parses one line of any kind, and adds its number to an error that has none.
    fn parse_line(&mut self, bytes: &[u8], block: &mut Block, sink: Sink<'_>) -> Result<()> {
        self.lines += 1;
        if self.lines == 1 && line::has_utf16_bom(bytes) {
            return Err(unreadable(
                "UTF-16 cannot be streamed; write the file as UTF-8, or import it",
            ));
        }

        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        let text = line::trim(&text);
        if line::is_blank(text) {
            return Ok(());
        }

        let result = if self.has_rows {
            self.parse_row(text, block, sink)
        } else {
            self.parse_preamble_line(text, block, sink)
        };
        result.map_err(|error| match error.place.line {
            Some(_) => error,
            None => error.at_line(self.lines),
        })
    }

    /// Parses one row on the slow path, and appends its reading to `block`.
    fn parse_row(&mut self, text: &str, block: &mut Block, sink: Sink<'_>) -> Result<()> {
        if line::is_comment(text) {
            return Ok(());
        }
        let Some(columns) = self.columns.clone() else {
            return Ok(());
        };

        let row = TextRow::split(text, self.separator);
        let mut reading = match row.parse(&columns, &self.owner_cells) {
            Ok(reading) => reading,
            Err(error) if self.skips_bad_rows => {
                self.skipped.add(error.at_line(self.lines));
                return Ok(());
            }
            Err(error) => return Err(error),
        };

        if let Some(owner) = reading.new_owner.take() {
            self.flush(block, sink)?;
            self.owner = owner;
            self.owner_cells = row.owner_cells(&columns).map(str::to_owned).collect();
        }
        if !self.has_rows {
            self.has_rows = true;
            self.complete_header(&columns, &row, &reading);
        }
        if separator::allows_decimal_comma(self.separator) && text.contains(',') {
            self.has_decimal_commas = true;
        }

        if let Some([x, y]) = reading.position {
            block.x.push(x);
            block.y.push(y);
        }
        block.value.push(reading.value);
        if let Some(status) = reading.status {
            block.status.push(status);
        }
        Ok(())
    }

    /// Decides from the file's first row whether there are positions, and in which unit.
    fn complete_header(&mut self, columns: &Columns, row: &TextRow<'_>, reading: &Reading) {
        self.header.lacks_positions = reading.position.is_none();
        if let Some([x, y]) = reading.position {
            let looks_like_mm = self.header.bits_per_mm.is_none()
                && row.position_has_decimals(columns)
                && fits_machine_as_mm(x, y);
            self.header.in_mm = columns.in_mm.unwrap_or(looks_like_mm);
        }
    }

    /// Passes the readings in `block` to `sink`, and empties it.
    fn flush(&self, block: &mut Block, sink: Sink<'_>) -> Result<()> {
        if !block.is_empty() {
            sink(&self.header, &self.owner, block)?;
            block.clear();
        }
        Ok(())
    }
}
