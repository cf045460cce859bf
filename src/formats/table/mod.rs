//! Tables with named columns, from CSV or an Excel workbook.
//!
//! A [`Schema`] says which roles the columns can have. The header is the first row that has all
//! required ones, and its [`Mapping`] gives each column its role and its unit.

mod blocks;
mod header;
mod mapping;
mod names;
mod report;
mod row;
mod schema;
mod sheets;

pub use self::blocks::TableBlock;
use self::header::FoundHeader;
pub use self::mapping::{Column, Mapping, with_units};
pub use self::names::{ColumnArguments, ColumnNames, ColumnQuery};
pub use self::report::{ColumnReport, SHOWN_ROWS, TableReport};
pub use self::row::TableRow;
pub use self::schema::{Role, Schema};
use self::sheets::{Record, Separator};
use super::number::{DecimalMark, parse_boolean};
use super::{excerpt, separator, units, unreadable};
use crate::error::Result;

/// How much of a file's start is examined to tell whether it is a table.
const SNIFF_BYTES: usize = 1024;

/// A last row that starts with one of these words sums up the others.
const TOTAL_WORDS: &[&str] = &[
    "total",
    "totals",
    "sum",
    "summe",
    "gesamt",
    "mittelwert",
    "moyenne",
    "mean",
    "average",
];

/// The column with which the simulators mark their tables.
pub const SIMULATED: Role = Role::new("simulated", &["simulated"]);

/// A header and the rows below it. Cells stay text until a [`TableRow`] is asked for a number.
pub struct Table {
    pub mapping: Mapping,
    /// The text of the rows above the header.
    pub titles: Vec<String>,
    header_line: u64,
    separator: Separator,
    records: Vec<Record>,
    /// The decimal mark of the numbers that are written as text, if the file settles it.
    mark: Option<DecimalMark>,
    /// What was left out.
    notes: Vec<String>,
}

impl Table {
    /// Reads the first table in the file that has all required columns of `schema`.
    pub fn read(bytes: &[u8], schema: &'static Schema, names: &ColumnNames) -> Result<Self> {
        let table = Self::open(bytes, schema, names)?;
        table.check()?;
        Ok(table)
    }

    /// Says how [`Self::read`] sees the file, even if it would refuse it. `None` if it has no rows.
    pub fn describe(
        file: &str,
        bytes: &[u8],
        schema: &'static Schema,
        names: &ColumnNames,
    ) -> Option<TableReport> {
        let table = Self::open(bytes, schema, names).ok()?;
        let mut report = TableReport::new(file, &table.mapping);
        for record in table.records.iter().take(SHOWN_ROWS) {
            report.add_row(record.cells.iter());
        }
        report.notes = table.notes;
        Some(report)
    }

    /// Whether the file is a workbook with a table of `schema`, or text that begins like one.
    pub fn fits(bytes: &[u8], schema: &'static Schema, names: &ColumnNames) -> bool {
        let start = start_of(bytes);
        start.iter().any(u8::is_ascii_alphabetic)
            && header::find(start, schema, names).is_ok_and(|found| found.mapping.is_header())
    }

    /// Takes the row that is most like a header.
    fn open(bytes: &[u8], schema: &'static Schema, names: &ColumnNames) -> Result<Self> {
        let found = header::find(bytes, schema, names)?;
        Ok(Self::tidy(found, names))
    }

    /// Makes a table of the rows below a header.
    fn tidy(found: FoundHeader, names: &ColumnNames) -> Self {
        let mut table = Self {
            mapping: found.mapping,
            titles: found.titles,
            header_line: found.header.line,
            separator: found.separator,
            records: found.rows_below,
            mark: None,
            notes: found.notes,
        };

        // Tables that were pasted together repeat their header.
        table
            .records
            .retain(|record| record.cells != found.header.cells);
        table.merge_row_of_units(names);
        table.drop_row_of_totals();
        for title in &table.titles {
            table.mapping.check_title(title);
        }
        table.mark = table.detect_mark();
        table
    }

    /// Refuses a table whose columns are unclear.
    fn check(&self) -> Result<()> {
        self.mapping
            .check()
            .map_err(|error| error.at_line(self.header_line))?;
        self.check_quotes()?;
        self.check_row_widths()
    }

    /// The rows below the header, without the empty ones.
    pub fn rows(&self) -> impl Iterator<Item = TableRow<'_>> {
        self.records
            .iter()
            .map(|record| TableRow::new(self, record))
    }

    /// Whether the table has a column [`SIMULATED`] that is true in any row.
    pub fn says_simulated(&self) -> Result<bool> {
        let mut is_simulated = false;
        for row in self.rows() {
            if let Some(cell) = row.text(&SIMULATED) {
                let value = parse_boolean(cell);
                is_simulated |=
                    value.ok_or_else(|| row.error(&SIMULATED, "is not true or false"))?;
            }
        }
        Ok(is_simulated)
    }

    /// Refuses a cell that has swallowed the rows below it, because its quote is not closed.
    fn check_quotes(&self) -> Result<()> {
        let Separator::Byte(separator) = self.separator else {
            return Ok(());
        };
        let required = self.mapping.schema.required.iter();
        let required_columns = required.filter_map(|role| self.mapping.column(role));
        let min_cells = required_columns
            .map(|column| column.index + 1)
            .fold(2, usize::max);
        let is_row = |line: &str| line.split(char::from(separator)).count() >= min_cells;

        for record in &self.records {
            let mut later_lines = record.cells.iter().flat_map(|cell| cell.lines().skip(1));
            if later_lines.any(is_row) {
                let detail = "a quote in this row is not closed, so it takes in the rows below";
                return Err(unreadable(detail).at_line(record.line));
            }
        }
        Ok(())
    }

    /// Refuses a row that has a value to the right of the last heading.
    fn check_row_widths(&self) -> Result<()> {
        let width = self.mapping.headings().len();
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
    fn merge_row_of_units(&mut self, names: &ColumnNames) {
        let Some(first) = self.records.first() else {
            return;
        };
        let headings: Vec<&str> = self.mapping.headings().iter().map(String::as_str).collect();
        let row_below: Vec<&str> = first.cells.iter().collect();
        let Some(merged) = with_units(&headings, &row_below) else {
            return;
        };

        let row_of_units = self.records.remove(0).cells;
        self.records.retain(|record| record.cells != row_of_units);
        let merged: Vec<&str> = merged.iter().map(String::as_str).collect();
        self.mapping = Mapping::new(self.mapping.schema, &merged, names);
    }

    fn drop_row_of_totals(&mut self) {
        if let [_, .., last] = &self.records[..]
            && let Some(word) = last.cells.iter().find(|cell| !cell.is_empty())
            && TOTAL_WORDS.contains(&units::normalise(word).as_str())
        {
            let note = format!(
                "line {}, {}, is left out as a row of totals",
                last.line,
                excerpt(word)
            );
            self.notes.push(note);
            self.records.pop();
        }
    }

    /// The decimal mark that the numbers prove, or else the one that the separator implies. Names
    /// such as `1.10` prove nothing.
    fn detect_mark(&self) -> Option<DecimalMark> {
        let columns = self.mapping.columns().iter();
        let name_columns: Vec<usize> = columns
            .filter(|column| column.role.quantity == units::NONE)
            .map(|column| column.index)
            .collect();
        let numbers = || {
            let cells = self.records.iter().flat_map(Record::text_cells);
            cells
                .filter(|(index, cell)| !name_columns.contains(index) && cell.contains(['.', ',']))
                .map(|(_, cell)| units::split_unit(cell).0)
        };

        let mut proofs = numbers().filter_map(DecimalMark::proven_by);
        if let Some(first) = proofs.next() {
            return proofs.all(|mark| mark == first).then_some(first);
        }

        // Programs that separate by commas write decimal points, unless they quote the numbers.
        let implies_points = self.separator == Separator::Byte(separator::COMMA)
            && !numbers().any(|number| number.contains(','));
        implies_points.then_some(DecimalMark::Point)
    }
}

/// As much of a file as is examined to tell whether it is a table.
fn start_of(bytes: &[u8]) -> &[u8] {
    if sheets::is_workbook(bytes) {
        bytes
    } else {
        &bytes[..bytes.len().min(SNIFF_BYTES)]
    }
}

#[cfg(test)]
mod tests;
