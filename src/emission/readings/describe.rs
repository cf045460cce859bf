//! Saying how a file of readings is read, for an import's report.

use bytes::Bytes;

use super::headings::Headings;
use super::{Block, SCHEMA, packed, parquet, text};
use crate::formats::table::{ColumnNames, SHOWN_ROWS, TableReport};

/// Which column of the file that starts with `head` takes which role, even if the file would be
/// refused. `None` if it has no headings, and no rows that stand for any.
///
/// Parquet lists its columns at its end, so they are shown only if `head` is the whole file.
pub fn describe(file_name: &str, head: &[u8], names: &ColumnNames) -> Option<TableReport> {
    if head.starts_with(packed::MAGIC) {
        describe_packed(file_name, head)
    } else if head.starts_with(parquet::MAGIC) {
        let report = parquet::describe(file_name, Bytes::copy_from_slice(head), names);
        report.or_else(|| Some(without_columns(file_name)))
    } else {
        text::describe(file_name, head, names)
    }
}

fn without_columns(file_name: &str) -> TableReport {
    TableReport {
        file: file_name.into(),
        kind: SCHEMA.name.into(),
        notes: vec!["the columns of this Parquet file cannot be shown".into()],
        ..TableReport::default()
    }
}

/// A packed file has no headings, so its columns are shown under the names of their roles.
fn describe_packed(file_name: &str, head: &[u8]) -> Option<TableReport> {
    let (header, blocks) = packed::split_file(head).ok()?;
    // `head` may end inside the first block.
    let first_block = packed::decode_blocks(blocks).next().and_then(Result::ok);
    let block: Block = first_block.unwrap_or_default();

    let has_positions = !header.lacks_positions;
    let mut headings = Vec::new();
    let mut columns = Vec::new();
    for (heading, values, is_present) in [
        ("x", &block.x, has_positions),
        ("y", &block.y, has_positions),
        ("emission", &block.value, true),
        ("status", &block.status, !block.status.is_empty()),
        ("power_w", &block.power_w, !block.power_w.is_empty()),
    ] {
        if is_present {
            headings.push(heading);
            columns.push(values);
        }
    }

    let headings = Headings::new(&headings, &ColumnNames::default());
    let mut report = headings.report(file_name, Some(&header));
    let note = "the file was packed before it was sent, and has only the columns that are read";
    report.notes.push(note.into());
    for row in 0..block.len().min(SHOWN_ROWS) {
        let values = columns.iter().filter_map(|values| values.get(row));
        let cells: Vec<String> = values.map(f32::to_string).collect();
        report.add_row(cells.iter().map(String::as_str));
    }
    Some(report)
}
