//! One row of readings in any spelling. This is the slow path, behind those of `rows` and `whole`.

use super::columns::Columns;
use super::{Owner, is_plausible};
use crate::error::Result;
use crate::formats::number::DecimalMark;
use crate::formats::table::Field;
use crate::formats::{excerpt, part_name, unreadable};

pub struct TextRow<'a> {
    pub text: &'a str,
    pub cells: Vec<&'a str>,
    pub separator: u8,
}

pub struct Reading {
    pub position: Option<[f32; 2]>,
    pub value: f32,
    pub status: Option<f32>,
    /// Set if the row spells its part or layer otherwise than the row before.
    pub new_owner: Option<Owner>,
}

impl TextRow<'_> {
    /// `owner_cells` are those of the row before.
    pub fn read(&self, columns: &Columns, owner_cells: &[String]) -> Result<Reading> {
        let surplus = self.cells.get(columns.width..);
        if surplus.is_none_or(|surplus| surplus.iter().any(|cell| !cell.is_empty())) {
            let text = excerpt(self.text);
            return Err(unreadable(format!(
                "{text} has {} values, not {}",
                self.cells.len(),
                columns.width
            )));
        }
        if !columns.is_named {
            (0..columns.width).try_for_each(|place| self.number(place).map(drop))?;
        }
        let position = match columns.position {
            Some([x, y]) => Some([self.quantity(x)? as f32, self.quantity(y)? as f32]),
            None => None,
        };
        let has_same_owner = columns
            .owners()
            .map(|place| self.cells[place])
            .eq(owner_cells);
        Ok(Reading {
            position,
            value: self.quantity(columns.value)? as f32,
            status: columns.status.map(|place| self.status(place)).transpose()?,
            new_owner: if has_same_owner {
                None
            } else {
                Some(self.owner(columns)?)
            },
        })
    }

    fn owner(&self, columns: &Columns) -> Result<Owner> {
        Ok(Owner {
            part: columns.part.map(|place| part_name(self.cells[place])),
            layer: columns
                .layer
                .map(|place| self.number(place))
                .transpose()?
                .map(|layer| layer as i32),
            height_mm: columns
                .height
                .map(|field| self.quantity(field))
                .transpose()?,
        })
    }

    fn status(&self, place: usize) -> Result<f32> {
        match self.cells[place].to_lowercase().as_str() {
            "true" | "on" | "yes" => Ok(1.0),
            "false" | "off" | "no" => Ok(0.0),
            _ => Ok(f32::from(self.number(place)? == 1.0)),
        }
    }

    fn quantity(&self, field: Field) -> Result<f64> {
        Ok(self.number(field.index)? * field.factor)
    }

    fn number(&self, place: usize) -> Result<f64> {
        let cell = self.cells[place];
        let refusal = |reason| {
            unreadable(format!(
                "{} in column {} {reason}",
                excerpt(cell),
                place + 1
            ))
        };
        if self.separator == b',' && cell.contains(',') && DecimalMark::is_ambiguous(cell) {
            return Err(refusal(
                "may have decimals or grouped thousands; save the file without thousands separators",
            ));
        }
        // Sensors' programs do not group thousands, so a lone comma is a decimal mark.
        let mark = if cell.contains(',') {
            DecimalMark::proven_by(cell).unwrap_or(DecimalMark::Comma)
        } else {
            DecimalMark::Point
        };
        let number = mark
            .parse(cell)
            .filter(|&number| is_plausible(number as f32));
        number.ok_or_else(|| refusal("is not a reading's number"))
    }
}
