//! The slow path, which parses one row of readings in any notation, or says what is wrong with it.

use super::line;
use crate::emission::readings::columns::Columns;
use crate::emission::readings::columns::FoundColumn;
use crate::emission::readings::{PartAndLayer, is_plausible};
use crate::error::{Error, Result};
use crate::formats::number::{DecimalMark, ambiguity_advice};
use crate::formats::{excerpt, part_name, separator, unreadable};

/// A row that has been split into its cells.
pub struct TextRow<'a> {
    text: &'a str,
    cells: Vec<&'a str>,
    separator: u8,
}

/// What one row holds.
pub struct Reading {
    /// x and y.
    pub position: Option<[f32; 2]>,
    pub value: f32,
    /// 1 if the laser was on, and otherwise 0.
    pub status: Option<f32>,
    /// Set if the text of the row's part, layer or height differs from that of the row before.
    pub new_owner: Option<PartAndLayer>,
}

impl<'a> TextRow<'a> {
    pub fn split(text: &'a str, separator: u8) -> Self {
        Self {
            text,
            cells: line::split_cells(text, separator),
            separator,
        }
    }

    /// Parses the row. `previous_owner` holds the [owner's cells](Self::owner_cells) of the row
    /// before.
    pub fn parse(&self, columns: &Columns, previous_owner: &[String]) -> Result<Reading> {
        self.check_width(columns.width)?;
        // A `.pcd` row has nothing but numbers, even in the columns that are not used.
        if !columns.is_named {
            for index in 0..columns.width {
                self.number(index)?;
            }
        }

        let position = match columns.position {
            Some([x, y]) => Some([self.converted(x)? as f32, self.converted(y)? as f32]),
            None => None,
        };
        let value = self.converted(columns.value)? as f32;
        let status = columns.status.map(|index| self.status(index)).transpose()?;
        let new_owner = if self.owner_cells(columns).eq(previous_owner) {
            None
        } else {
            Some(self.owner(columns)?)
        };
        Ok(Reading {
            position,
            value,
            status,
            new_owner,
        })
    }

    /// The text of the cells that make up the row's owner.
    pub fn owner_cells(&self, columns: &Columns) -> impl Iterator<Item = &'a str> {
        columns.owner_indices().map(|index| self.cells[index])
    }

    /// Whether x or y is written with a decimal mark.
    pub fn position_has_decimals(&self, columns: &Columns) -> bool {
        let mut axes = columns.position.iter().flatten();
        axes.any(|axis| self.cells[axis.index].contains(['.', ',']))
    }

    /// The row must have `width` cells. Empty ones may follow them.
    fn check_width(&self, width: usize) -> Result<()> {
        let count = self.cells.len();
        if count < width || self.cells[width..].iter().any(|cell| !cell.is_empty()) {
            let text = excerpt(self.text);
            return Err(unreadable(format!(
                "{text} has {count} values, not {width}"
            )));
        }
        Ok(())
    }

    fn owner(&self, columns: &Columns) -> Result<PartAndLayer> {
        let layer = columns.layer.map(|index| self.number(index)).transpose()?;
        let height_mm = columns
            .height
            .map(|field| self.converted(field))
            .transpose()?;
        Ok(PartAndLayer {
            part: columns.part.map(|index| part_name(self.cells[index])),
            layer: layer.map(|layer| layer as i32),
            height_mm,
            laser: None,
        })
    }

    fn status(&self, index: usize) -> Result<f32> {
        let is_on = match self.cells[index].to_lowercase().as_str() {
            "true" | "on" | "yes" => true,
            "false" | "off" | "no" => false,
            _ => self.number(index)? == 1.0,
        };
        Ok(f32::from(is_on))
    }

    /// The number in `field`, converted from the unit of its heading.
    fn converted(&self, field: FoundColumn) -> Result<f64> {
        Ok(self.number(field.index)? * field.factor)
    }

    fn number(&self, index: usize) -> Result<f64> {
        let cell = self.cells[index];
        let mark = if cell.contains(',') {
            // Sensors' programs do not group thousands, so a lone comma is a decimal mark. But
            // where commas separate, another program has quoted this cell, and it may mean either.
            if !separator::allows_decimal_comma(self.separator) && DecimalMark::is_ambiguous(cell) {
                return Err(self.cell_error(index, &ambiguity_advice("file")));
            }
            DecimalMark::proven_by(cell).unwrap_or(DecimalMark::Comma)
        } else {
            DecimalMark::Point
        };

        match mark.parse(cell) {
            Some(number) if is_plausible(number as f32) => Ok(number),
            _ => Err(self.cell_error(index, "is not a reading's number")),
        }
    }

    fn cell_error(&self, index: usize, problem: &str) -> Error {
        let cell = excerpt(self.cells[index]);
        unreadable(format!("{cell} in column {} {problem}", index + 1))
    }
}
