//! Finding a table among a workbook's sheets, or among the ways of splitting a text file.

use std::io::Cursor;

use calamine::{Data, Reader, Xlsx};
use csv::StringRecord;

use super::{Record, TITLE_ROWS, Table};
use crate::error::{Code, Error, Result};
use crate::formats::number::DecimalMark;
use crate::formats::unreadable;
use crate::limits;

pub fn find(bytes: &[u8], is_header: impl Fn(&StringRecord) -> bool) -> Result<Option<Table>> {
    match bytes {
        [b'P', b'K', 3, 4, ..] => in_workbook(bytes, &is_header),
        [0xd0, 0xcf, 0x11, 0xe0, ..] => Err(unreadable(
            "this is an old or encrypted Excel file; save it as xlsx or CSV",
        )),
        _ => in_text(bytes, &is_header),
    }
}

fn in_text(bytes: &[u8], is_header: &impl Fn(&StringRecord) -> bool) -> Result<Option<Table>> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    for separator in *b",;\t|" {
        let mut reader = csv::ReaderBuilder::new();
        reader
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .trim(csv::Trim::All);
        let records = reader
            .from_reader(text.as_bytes())
            .into_records()
            .map(|cells| {
                let cells = cells.map_err(unreadable)?;
                // A record's position lies before any empty lines that precede it.
                let line = cells.position().map_or(0, |at| {
                    at.line()
                        + text[at.byte() as usize..]
                            .bytes()
                            .take_while(|&b| b == b'\n')
                            .count() as u64
                });
                Ok(Record { line, cells })
            });
        if let Some(mut table) = below_header(records, is_header)? {
            let cells = || {
                table
                    .records
                    .iter()
                    .flat_map(|record| &record.cells)
                    .filter(|cell| cell.contains(['.', ',']))
            };
            // Programs that separate by commas write decimal points, unless they quote the numbers.
            let plain_csv = separator == b','
                && !cells().any(|cell| cell.contains(',') && DecimalMark::is_ambiguous(cell));
            table.mark = cells()
                .find_map(DecimalMark::proven_by)
                .or(plain_csv.then_some(DecimalMark::Point));
            return Ok(Some(table));
        }
    }
    Ok(None)
}

fn in_workbook(bytes: &[u8], is_header: &impl Fn(&StringRecord) -> bool) -> Result<Option<Table>> {
    let unpacked = zip::ZipArchive::new(Cursor::new(bytes))
        .map_err(unreadable)?
        .decompressed_size();
    if unpacked.is_some_and(|size| size > 4 * limits::TABLE_BYTES as u128) {
        return Err(too_large());
    }
    let mut workbook = Xlsx::new(Cursor::new(bytes))
        .map_err(|error| unreadable(format!("this is not an xlsx workbook: {error}")))?;
    for name in workbook.sheet_names() {
        // Cell by cell, because a range would allocate the whole rectangle up to one stray cell.
        let Ok(mut cells) = workbook.worksheet_cells_reader(&name) else {
            continue;
        };
        let (mut records, mut count) = (Vec::<Record>::new(), 0);
        while let Some(cell) = cells.next_cell().map_err(unreadable)? {
            let (row, column) = cell.get_position();
            let text = Data::from(cell.get_value().clone()).to_string();
            if text.is_empty() {
                continue;
            }
            let line = u64::from(row) + 1;
            let record = match records.last_mut() {
                Some(record) if record.line == line => record,
                _ => records.push_mut(Record {
                    line,
                    cells: StringRecord::new(),
                }),
            };
            let gap = (column as usize).saturating_sub(record.cells.len());
            count += gap + 1;
            if count > limits::TABLE_CELLS {
                return Err(too_large());
            }
            record
                .cells
                .extend(std::iter::repeat_n("", gap).chain([text.trim()]));
        }
        if let Some(mut table) = below_header(records.into_iter().map(Ok), is_header)? {
            // A note beside a workbook's table cannot shift its columns.
            table
                .records
                .iter_mut()
                .for_each(|record| record.cells.truncate(table.header.cells.len()));
            return Ok(Some(Table {
                mark: Some(DecimalMark::Point),
                is_workbook: true,
                ..table
            }));
        }
    }
    Ok(None)
}

fn below_header(
    mut all: impl Iterator<Item = Result<Record>>,
    is_header: &impl Fn(&StringRecord) -> bool,
) -> Result<Option<Table>> {
    let Some(header) = all
        .by_ref()
        .take(TITLE_ROWS)
        .flatten()
        .find(|record| is_header(&record.cells))
    else {
        return Ok(None);
    };
    let (mut records, mut count) = (Vec::new(), 0);
    for record in all {
        let record = record?;
        count += record.cells.len();
        if count > limits::TABLE_CELLS {
            return Err(too_large());
        }
        if record.cells.iter().any(|cell| !cell.is_empty()) {
            records.push(record);
        }
    }
    Ok(Some(Table {
        header,
        records,
        mark: None,
        is_workbook: false,
    }))
}

fn too_large() -> Error {
    Code::TooLarge.because(format!(
        "a table may have at most {} cells",
        limits::TABLE_CELLS
    ))
}
