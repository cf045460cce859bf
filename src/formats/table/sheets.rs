//! Reading a file as rows of cells: each sheet of a workbook, or text with each possible separator.

use std::io::Cursor;

use calamine::{Data, ExcelDateTime, Reader, Xlsx};
use csv::StringRecord;

use crate::error::{Code, Error, Result};
use crate::formats::{separator, text, unreadable};
use crate::limits;

/// An xlsx workbook is a zip archive.
const XLSX_MAGIC: &[u8] = b"PK\x03\x04";
/// Microsoft's compound file format, which holds xls workbooks and encrypted xlsx ones.
const COMPOUND_FILE_MAGIC: &[u8] = b"\xd0\xcf\x11\xe0";

const MICROSECONDS_PER_DAY: f64 = 86_400e6;

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

/// One way to see a file as rows.
pub struct Sheet {
    /// The rows that have any value.
    pub records: Vec<Record>,
    pub separator: Separator,
}

/// What separates the cells of a [`Sheet`].
#[derive(Clone, Copy, PartialEq)]
pub enum Separator {
    Byte(u8),
    Workbook { sheet: usize },
}

/// The cells of one row.
#[derive(Default)]
pub struct Record {
    /// The line of the file or the row of the sheet, counted from 1.
    pub line: u64,
    pub cells: StringRecord,
    /// The cells that a workbook holds as numbers, in order. Their text has a decimal point.
    number_cells: Vec<usize>,
}

impl Record {
    pub fn has_value(&self) -> bool {
        self.cells.iter().any(|cell| !cell.is_empty())
    }

    pub fn is_number(&self, index: usize) -> bool {
        self.number_cells.binary_search(&index).is_ok()
    }

    /// The cells whose text is the user's own, with their indices.
    pub fn text_cells(&self) -> impl Iterator<Item = (usize, &str)> {
        let cells = self.cells.iter().enumerate();
        cells.filter(|&(index, _)| !self.is_number(index))
    }

    /// All cells as one line.
    pub fn text(&self) -> String {
        let cells: Vec<&str> = self.cells.iter().collect();
        cells.join(" ")
    }
}

pub fn is_workbook(bytes: &[u8]) -> bool {
    bytes.starts_with(XLSX_MAGIC)
}

/// Gives `visit` each sheet until it returns true. Returns the names of a workbook's sheets.
pub fn for_each_sheet(bytes: &[u8], mut visit: impl FnMut(Sheet) -> bool) -> Result<Vec<String>> {
    if bytes.starts_with(COMPOUND_FILE_MAGIC) {
        let detail = "this is an old or encrypted Excel file; save it as xlsx or CSV";
        return Err(unreadable(detail));
    }

    if is_workbook(bytes) {
        let mut workbook = open_workbook(bytes)?;
        let names = workbook.sheet_names();
        for (sheet, name) in names.iter().enumerate() {
            let records = sheet_records(&mut workbook, name)?;
            let separator = Separator::Workbook { sheet };
            if visit(Sheet { records, separator }) {
                break;
            }
        }
        return Ok(names);
    }

    let text = text::decode(bytes)
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    let first_line_end = text.find('\n').unwrap_or(text.len());
    if text[..first_line_end].contains('\0') {
        let detail = "this is no text, or it is UTF-16 without a byte order mark; save it as UTF-8";
        return Err(unreadable(detail));
    }
    // Exports with fixed widths pad their text with NUL.
    let text = text.replace('\0', "");
    for byte in separator::table_candidates() {
        let records = text_records(&text, byte)?;
        let separator = Separator::Byte(byte);
        if visit(Sheet { records, separator }) {
            break;
        }
    }
    Ok(Vec::new())
}

/// Parses `text` as CSV with this `separator`.
fn text_records(text: &str, separator: u8) -> Result<Vec<Record>> {
    let reader = csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .from_reader(text.as_bytes());

    let mut records = Vec::new();
    let mut cell_count = 0;
    for cells in reader.into_records() {
        let cells = cells.map_err(unreadable)?;
        cell_count += cells.len();
        if cell_count > limits::TABLE_CELLS {
            return Err(too_large());
        }
        let record = Record {
            line: line_number(text, &cells),
            cells,
            number_cells: Vec::new(),
        };
        if record.has_value() {
            records.push(record);
        }
    }
    Ok(records)
}

/// The line of `text` on which `cells` start.
fn line_number(text: &str, cells: &StringRecord) -> u64 {
    let Some(position) = cells.position() else {
        return 0;
    };
    // The position that the csv crate gives lies before any empty lines above the record.
    let rest = &text.as_bytes()[position.byte() as usize..];
    let empty_lines = rest.iter().take_while(|&&byte| byte == b'\n').count();
    position.line() + empty_lines as u64
}

fn open_workbook(bytes: &[u8]) -> Result<Workbook<'_>> {
    let unpacked_bytes = zip::ZipArchive::new(Cursor::new(bytes))
        .map_err(unreadable)?
        .decompressed_size();
    if unpacked_bytes.is_some_and(|size| size > u128::from(limits::WORKBOOK_BYTES)) {
        let detail = format!(
            "an xlsx may unpack to at most {} bytes",
            limits::WORKBOOK_BYTES
        );
        return Err(Code::TooLarge.because(detail));
    }
    Xlsx::new(Cursor::new(bytes))
        .map_err(|error| unreadable(format!("this is not an xlsx workbook: {error}")))
}

/// The rows of a sheet that have any value. A sheet that cannot be opened as cells has none.
///
/// It reads cell by cell, because calamine's `Range` would allocate the whole rectangle up to a
/// single distant cell.
fn sheet_records(workbook: &mut Workbook<'_>, name: &str) -> Result<Vec<Record>> {
    let Ok(mut reader) = workbook.worksheet_cells_reader(name) else {
        return Ok(Vec::new());
    };

    let mut records: Vec<Record> = Vec::new();
    let mut cell_count = 0;
    while let Some(cell) = reader.next_cell().map_err(unreadable)? {
        let value = Data::from(cell.get_value().clone());
        let text = match &value {
            Data::DateTime(time) => time_text(time),
            value => value.to_string(),
        };
        if text.trim().is_empty() {
            continue;
        }

        let (row, column) = cell.get_position();
        let line = u64::from(row) + 1;
        let record = match records.last_mut() {
            Some(record) if record.line == line => record,
            _ => records.push_mut(Record {
                line,
                ..Record::default()
            }),
        };

        let skipped_cells = (column as usize).saturating_sub(record.cells.len());
        cell_count += skipped_cells + 1;
        if cell_count > limits::TABLE_CELLS {
            return Err(too_large());
        }
        record.cells.extend(std::iter::repeat_n("", skipped_cells));
        if matches!(value, Data::Int(_) | Data::Float(_) | Data::DateTime(_)) {
            record.number_cells.push(record.cells.len());
        }
        record.cells.push_field(text.trim());
    }
    Ok(records)
}

/// Excel counts times in days. A time is written with its unit, and a date so that it is no number.
fn time_text(time: &ExcelDateTime) -> String {
    let days = time.as_f64();
    if time.is_duration() || days < 1.0 {
        let seconds = (days * MICROSECONDS_PER_DAY).round() / 1e6;
        format!("{seconds} s")
    } else {
        format!("a date, on day {days:.0}")
    }
}

fn too_large() -> Error {
    let detail = format!("a table may have at most {} cells", limits::TABLE_CELLS);
    Code::TooLarge.because(detail)
}
