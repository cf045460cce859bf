//! Tables with named columns, from CSV or an Excel workbook.
//!
//! Callers say which columns they need. The header is the first row that has all of them, under
//! any of their accepted headings. The rows above it are ignored.

mod column;
mod row;
mod sheets;

use csv::StringRecord;

pub use self::column::{ColumnSpec, FoundColumn, Unit, units, with_units};
pub use self::row::TableRow;
use super::number::DecimalMark;
use super::unreadable;
use crate::error::Result;

/// How much of a file's start is examined to tell whether it is a table.
const SNIFF_BYTES: usize = 512;

const SIMULATED: ColumnSpec = ColumnSpec {
    name: "simulated",
    stems: &["simulated"],
    units: units::NONE,
};

/// A header and the rows below it. Cells stay text until a [`Row`] is asked for a number.
pub struct Table {
    header: Record,
    records: Vec<Record>,
    source: Source,
}

/// The kind of file that a table came from, which decides how its numbers are parsed.
#[derive(Clone, Copy)]
enum Source {
    Text {
        /// The decimal mark, or `None` if nothing in the file settles it.
        mark: Option<DecimalMark>,
    },
    Workbook,
}

/// The cells of one row.
struct Record {
    /// The line of the file or the row of the sheet, counted from 1.
    line: u64,
    cells: StringRecord,
}

impl Table {
    /// Reads the first table in the file that has all `required` columns.
    pub fn read(bytes: &[u8], required: &[&ColumnSpec]) -> Result<Self> {
        let Some(mut table) = sheets::find_table(bytes, required)? else {
            let names: Vec<&str> = required.iter().map(|column| column.name).collect();
            return Err(unreadable(format!(
                "no row names the columns that this table needs: {}",
                names.join(", ")
            )));
        };
        table.check_row_widths()?;

        // Tables that were pasted together repeat their header.
        let headings = &table.header.cells;
        table.records.retain(|record| record.cells != *headings);

        table.merge_row_of_units();
        Ok(table)
    }

    /// Whether a text file begins like a table with the `required` columns.
    pub fn is_table(file: &[u8], required: &[&ColumnSpec]) -> bool {
        let start = &file[..file.len().min(SNIFF_BYTES)];
        start.iter().any(u8::is_ascii_alphabetic) && Self::read(start, required).is_ok()
    }

    /// Where `column` is, if the table has it.
    pub fn find(&self, column: &ColumnSpec) -> Result<Option<FoundColumn>> {
        column
            .find(self.header.cells.iter())
            .map_err(|error| error.at_line(self.header.line))
    }

    pub fn heading(&self, field: FoundColumn) -> &str {
        &self.header.cells[field.index]
    }

    /// Whether the table has a column `simulated` that is true in any row.
    pub fn says_simulated(&self) -> Result<bool> {
        let field = self.find(&SIMULATED)?;
        let mut cells = self.rows().filter_map(|row| row.text(field));
        Ok(cells.any(is_true))
    }

    /// The rows below the header, without the empty ones.
    pub fn rows(&self) -> impl Iterator<Item = TableRow<'_>> {
        self.records
            .iter()
            .map(|record| TableRow::new(self, record))
    }

    /// Refuses a row that has a value to the right of the last heading.
    fn check_row_widths(&self) -> Result<()> {
        let width = self.header.cells.len();
        for record in &self.records {
            let mut surplus = record.cells.iter().skip(width);
            if surplus.any(|cell| !cell.is_empty()) {
                let detail = format!(
                    "this row has more cells than the header's {width}; \
                     is a decimal comma splitting a number?"
                );
                return Err(unreadable(detail).at_line(record.line));
            }
        }
        Ok(())
    }

    /// If the first row gives units, moves them into the headings and drops every copy of that row.
    fn merge_row_of_units(&mut self) {
        let Some(first) = self.records.first() else {
            return;
        };
        let headings: Vec<&str> = self.header.cells.iter().collect();
        let row_below: Vec<&str> = first.cells.iter().collect();
        let Some(merged) = with_units(&headings, &row_below) else {
            return;
        };

        let units = self.records.remove(0).cells;
        self.records.retain(|record| record.cells != units);
        self.header.cells = merged.into();
    }
}

fn is_true(cell: &str) -> bool {
    ["true", "1", "yes"]
        .iter()
        .any(|word| cell.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests;
