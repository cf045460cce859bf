//! Saying how a file of readings is read, for an import's report.

use super::SCHEMA;
use crate::formats::table::{ColumnNames, Table, TableReport};

/// Which column of the file that starts with `head` takes which role, even if the file would be
/// refused. `None` if it has neither headings nor rows.
pub fn describe(file_name: &str, head: &[u8], names: &ColumnNames) -> Option<TableReport> {
    Table::describe(file_name, head, &SCHEMA, names)
}
