//! Reading text and numbers from the cells of a table's row.

use super::column::{ColumnSpec, FoundColumn};
use super::{Record, Source, Table};
use crate::error::{Error, Result};
use crate::formats::number::{DecimalMark, ambiguity_advice, is_missing};
use crate::formats::{excerpt, unreadable};

/// One row of a [`Table`].
///
/// Its methods take the optional field that [`Table::find`] returns, and treat a column that the
/// table lacks like an empty cell.
#[derive(Clone, Copy)]
pub struct TableRow<'a> {
    table: &'a Table,
    record: &'a Record,
}

impl<'a> TableRow<'a> {
    pub(super) fn new(table: &'a Table, record: &'a Record) -> Self {
        Self { table, record }
    }

    /// The line of the file or the row of the sheet, counted from 1.
    pub fn line(self) -> u64 {
        self.record.line
    }

    /// The cell's text, or `None` if it has no value.
    pub fn text(self, field: Option<FoundColumn>) -> Option<&'a str> {
        let cell = self.record.cells.get(field?.index)?;
        if is_missing(cell) { None } else { Some(cell) }
    }

    /// The cell's number, converted to the column's first unit.
    pub fn number(self, field: Option<FoundColumn>) -> Result<Option<f64>> {
        let (Some(field), Some(cell)) = (field, self.text(field)) else {
            return Ok(None);
        };

        let mark = match self.known_mark(cell) {
            Some(mark) => mark,
            None if DecimalMark::is_ambiguous(cell) => {
                let advice = ambiguity_advice("table") + ", or as xlsx with cells of numbers";
                return Err(self.cell_error(field, &advice));
            }
            None => DecimalMark::Point,
        };
        match mark.parse(cell) {
            Some(number) if number.is_finite() => Ok(Some(number * field.factor)),
            _ => Err(self.cell_error(field, "is not a number")),
        }
    }

    /// The cell's number, which must be whole.
    pub fn integer(self, field: Option<FoundColumn>) -> Result<Option<i32>> {
        let (Some(field), Some(number)) = (field, self.number(field)?) else {
            return Ok(None);
        };
        let integer = number as i32;
        if f64::from(integer) != number {
            return Err(self.cell_error(field, "is not a whole number"));
        }
        Ok(Some(integer))
    }

    /// The number in a cell that must not be empty.
    pub fn required(self, field: Option<FoundColumn>, column: &ColumnSpec) -> Result<f64> {
        let Some(number) = self.number(field)? else {
            let error = unreadable("a number is needed here");
            return Err(error.at_line(self.line()).in_field(column.name));
        };
        Ok(number)
    }

    /// An error that quotes the cell, says its `problem`, and names its line and column.
    pub fn cell_error(self, field: FoundColumn, problem: &str) -> Error {
        let cell = self.record.cells.get(field.index).unwrap_or_default();
        unreadable(format!("{} {problem}", excerpt(cell)))
            .at_line(self.line())
            .in_field(self.table.heading(field))
    }

    /// The decimal mark of `cell`, if the file or the cell itself settles it.
    fn known_mark(self, cell: &str) -> Option<DecimalMark> {
        match self.table.source {
            Source::Text { mark } => mark,
            // A workbook's numbers come with points, so a cell with a comma was typed as text.
            Source::Workbook if cell.contains(',') => DecimalMark::proven_by(cell),
            Source::Workbook => Some(DecimalMark::Point),
        }
    }
}
