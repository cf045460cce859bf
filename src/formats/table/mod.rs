//! Tables with named columns, from CSV or a workbook.
//!
//! Callers say which [`Column`]s they need. The header is the first row that has them, whatever
//! stands above it and however it is spelled.

mod column;
mod sheets;

pub use self::column::{Column, Field, units, with_units};
use super::number::{DecimalMark, is_missing};
use super::{excerpt, unreadable};
use crate::error::{Error, Result};

/// How far down a sheet the header is looked for.
const TITLE_ROWS: usize = 100;

pub struct Table {
    header: Record,
    records: Vec<Record>,
    /// `None` where nothing in the file settles it.
    mark: Option<DecimalMark>,
    /// A workbook's numbers have points. One with a comma was typed as text, and must prove its own mark.
    is_workbook: bool,
}

struct Record {
    line: u64,
    cells: csv::StringRecord,
}

impl Table {
    pub fn read(bytes: &[u8], required: &[&Column]) -> Result<Self> {
        let is_header = |cells: &csv::StringRecord| {
            required
                .iter()
                .all(|column| cells.iter().any(|cell| column.is_named(cell)))
        };
        let Some(mut table) = sheets::find(bytes, is_header)? else {
            let names: Vec<&str> = required.iter().map(|column| column.name).collect();
            return Err(unreadable(format!(
                "no row names the columns that this table needs: {}",
                names.join(", ")
            )));
        };
        let width = table.header.cells.len();
        if let Some(record) = table
            .records
            .iter()
            .find(|record| record.cells.iter().skip(width).any(|cell| !cell.is_empty()))
        {
            let detail = format!(
                "this row has more cells than the header's {width}; is a decimal comma splitting a number?"
            );
            return Err(unreadable(detail).at_line(record.line));
        }
        // Tables pasted together repeat their header.
        table
            .records
            .retain(|record| record.cells != table.header.cells);
        let below = Vec::from_iter(
            table
                .records
                .iter()
                .take(1)
                .flat_map(|record| &record.cells),
        );
        if let Some(headings) = with_units(&Vec::from_iter(&table.header.cells), &below) {
            let units = table.records.remove(0).cells;
            table.records.retain(|record| record.cells != units);
            table.header.cells = headings.into();
        }
        Ok(table)
    }

    /// Whether a text file begins like a table with these columns.
    pub fn is_in(file: &[u8], required: &[&Column]) -> bool {
        let start = &file[..file.len().min(512)];
        start.iter().any(u8::is_ascii_alphabetic) && Self::read(start, required).is_ok()
    }

    /// Where `column` is, if the table has it.
    pub fn find(&self, column: &Column) -> Result<Option<Field>> {
        column
            .find(self.header.cells.iter())
            .map_err(|error| error.at_line(self.header.line))
    }

    pub fn heading(&self, field: Field) -> &str {
        &self.header.cells[field.index]
    }

    /// Whether a column named `simulated` marks the data so.
    pub fn says_simulated(&self) -> Result<bool> {
        let field = self.find(&Column {
            name: "simulated",
            stems: &["simulated"],
            units: units::NONE,
        })?;
        Ok(self.rows().filter_map(|row| row.text(field)).any(|cell| {
            ["true", "1", "yes"]
                .iter()
                .any(|word| cell.eq_ignore_ascii_case(word))
        }))
    }

    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.records.iter().map(|record| Row {
            table: self,
            record,
        })
    }
}

#[derive(Clone, Copy)]
pub struct Row<'a> {
    table: &'a Table,
    record: &'a Record,
}

impl<'a> Row<'a> {
    pub fn line(self) -> u64 {
        self.record.line
    }

    /// The cell's text; `None` if the table lacks the column or the cell has no value.
    pub fn text(self, field: Option<Field>) -> Option<&'a str> {
        self.record
            .cells
            .get(field?.index)
            .filter(|cell| !is_missing(cell))
    }

    /// The cell's number, in the column's own unit.
    pub fn number(self, field: Option<Field>) -> Result<Option<f64>> {
        let (Some(field), Some(cell)) = (field, self.text(field)) else {
            return Ok(None);
        };
        let is_typed = self.table.is_workbook && cell.contains(',');
        let mark = match if is_typed { DecimalMark::proven_by(cell) } else { self.table.mark } {
            Some(mark) => mark,
            None if !DecimalMark::is_ambiguous(cell) => DecimalMark::Point,
            None => return Err(self.fault(field, "may have decimals or grouped thousands; save the table without thousands separators, or as xlsx with cells of numbers")),
        };
        let number = mark.parse(cell).filter(|number| number.is_finite());
        number
            .map(|number| Some(number * field.factor))
            .ok_or_else(|| self.fault(field, "is not a number"))
    }

    pub fn integer(self, field: Option<Field>) -> Result<Option<i32>> {
        let (Some(field), Some(number)) = (field, self.number(field)?) else {
            return Ok(None);
        };
        if f64::from(number as i32) == number {
            Ok(Some(number as i32))
        } else {
            Err(self.fault(field, "is not a whole number"))
        }
    }

    /// The number in a cell that may not be empty.
    pub fn required(self, field: Option<Field>, column: &Column) -> Result<f64> {
        self.number(field)?.ok_or_else(|| {
            unreadable("a number is needed here")
                .at_line(self.line())
                .in_field(column.name)
        })
    }

    /// An error that quotes the cell and names its line and column.
    pub fn fault(self, field: Field, complaint: &str) -> Error {
        unreadable(format!(
            "{} {complaint}",
            excerpt(self.record.cells.get(field.index).unwrap_or_default())
        ))
        .at_line(self.line())
        .in_field(&self.table.header.cells[field.index])
    }
}

#[cfg(test)]
mod tests;
