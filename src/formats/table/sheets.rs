//! Finding a table among a workbook's sheets, or among the ways of splitting a text file.

use std::io::Cursor;

use calamine::{Data, Reader, Xlsx};
use csv::StringRecord;

use super::column::ColumnSpec;
use super::{Record, Source, Table};
use crate::error::{Code, Error, Result};
use crate::formats::number::DecimalMark;
use crate::formats::{separator, unreadable};
use crate::limits;

/// An xlsx workbook is a zip archive.
const XLSX_MAGIC: &[u8] = b"PK\x03\x04";
/// Microsoft's compound file format, which holds xls workbooks and encrypted xlsx ones.
const COMPOUND_FILE_MAGIC: &[u8] = b"\xd0\xcf\x11\xe0";

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

/// The first table in the file whose header has all `required` columns.
pub fn find_table(bytes: &[u8], required: &[&ColumnSpec]) -> Result<Option<Table>> {
    if bytes.starts_with(XLSX_MAGIC) {
        find_in_workbook(bytes, required)
    } else if bytes.starts_with(COMPOUND_FILE_MAGIC) {
        Err(unreadable(
            "this is an old or encrypted Excel file; save it as xlsx or CSV",
        ))
    } else {
        find_in_text(bytes, required)
    }
}

fn find_in_text(bytes: &[u8], required: &[&ColumnSpec]) -> Result<Option<Table>> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");

    for separator in separator::table_candidates() {
        let mut rows = text_records(&text, separator);
        let Some(header) = find_header(&mut rows, required) else {
            continue;
        };
        let records = collect_filled(rows)?;
        let mark = detect_mark(&records, separator);
        return Ok(Some(Table {
            header,
            records,
            source: Source::Text { mark },
        }));
    }
    Ok(None)
}

/// Parses `text` as CSV with this `separator`.
fn text_records(text: &str, separator: u8) -> impl Iterator<Item = Result<Record>> {
    let reader = csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .from_reader(text.as_bytes());
    reader.into_records().map(move |cells| {
        let cells = cells.map_err(unreadable)?;
        let line = line_number(text, &cells);
        Ok(Record { line, cells })
    })
}

/// The line of `text` on which `cells` start.
fn line_number(text: &str, cells: &StringRecord) -> u64 {
    let Some(position) = cells.position() else {
        return 0;
    };
    // The position that the csv crate gives lies before any empty lines above the record.
    let rest = &text[position.byte() as usize..];
    let empty_lines = rest.bytes().take_while(|&byte| byte == b'\n').count();
    position.line() + empty_lines as u64
}

/// The decimal mark that any cell proves, or else the one that the separator implies.
fn detect_mark(records: &[Record], separator: u8) -> Option<DecimalMark> {
    let marked_cells = || {
        records
            .iter()
            .flat_map(|record| &record.cells)
            .filter(|cell| cell.contains(['.', ',']))
    };
    if let Some(mark) = marked_cells().find_map(DecimalMark::proven_by) {
        return Some(mark);
    }
    if separator::allows_decimal_comma(separator) {
        return None;
    }

    // Programs that separate by commas write decimal points, unless they quote the numbers.
    let has_ambiguous_comma =
        marked_cells().any(|cell| cell.contains(',') && DecimalMark::is_ambiguous(cell));
    if has_ambiguous_comma {
        return None;
    }
    Some(DecimalMark::Point)
}

fn find_in_workbook(bytes: &[u8], required: &[&ColumnSpec]) -> Result<Option<Table>> {
    let mut workbook = open_workbook(bytes)?;
    for name in workbook.sheet_names() {
        let mut rows = sheet_records(&mut workbook, &name)?.into_iter().map(Ok);
        let Some(header) = find_header(&mut rows, required) else {
            continue;
        };

        // In a workbook, a cell to the right of the table is a note and not a shifted value.
        let mut records = collect_filled(rows)?;
        for record in &mut records {
            record.cells.truncate(header.cells.len());
        }
        return Ok(Some(Table {
            header,
            records,
            source: Source::Workbook,
        }));
    }
    Ok(None)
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
        let text = Data::from(cell.get_value().clone()).to_string();
        if text.is_empty() {
            continue;
        }

        let (row, column) = cell.get_position();
        let line = u64::from(row) + 1;
        let record = match records.last_mut() {
            Some(record) if record.line == line => record,
            _ => records.push_mut(Record {
                line,
                cells: StringRecord::new(),
            }),
        };

        let skipped_cells = (column as usize).saturating_sub(record.cells.len());
        cell_count += skipped_cells + 1;
        if cell_count > limits::TABLE_CELLS {
            return Err(too_large());
        }
        record.cells.extend(std::iter::repeat_n("", skipped_cells));
        record.cells.push_field(text.trim());
    }
    Ok(records)
}

/// Consumes `rows` up to the first that has all `required` columns, and returns that row. Rows
/// above it that cannot be parsed are ignored.
fn find_header(
    rows: &mut impl Iterator<Item = Result<Record>>,
    required: &[&ColumnSpec],
) -> Option<Record> {
    rows.take(limits::TABLE_HEADER_ROWS)
        .flatten()
        .find(|record| {
            let has_column =
                |column: &&ColumnSpec| record.cells.iter().any(|cell| column.matches(cell));
            required.iter().all(has_column)
        })
}

/// Collects the `rows` that are not empty.
fn collect_filled(rows: impl Iterator<Item = Result<Record>>) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    let mut cell_count = 0;
    for record in rows {
        let record = record?;
        cell_count += record.cells.len();
        if cell_count > limits::TABLE_CELLS {
            return Err(too_large());
        }
        if record.cells.iter().any(|cell| !cell.is_empty()) {
            records.push(record);
        }
    }
    Ok(records)
}

fn too_large() -> Error {
    let detail = format!("a table may have at most {} cells", limits::TABLE_CELLS);
    Code::TooLarge.because(detail)
}
