//! Consecutive rows of a Parquet file, and decoding them from a row group.

use std::ops::Range;

use parquet::file::reader::RowGroupReader;
use parquet::schema::types::SchemaDescriptor;

use super::column::ColumnDecoder;
use crate::emission::readings::columns::{Columns, FoundColumn, check_layer};
use crate::emission::readings::{Block, PartAndLayer};
use crate::error::{Error, Result};
use crate::formats::unreadable;

/// Decodes the wanted columns of one row group. A column that the file lacks is `None`.
pub struct GroupDecoder {
    x: Option<ColumnDecoder>,
    y: Option<ColumnDecoder>,
    value: Option<ColumnDecoder>,
    status: Option<ColumnDecoder>,
    power: Option<ColumnDecoder>,
    part: Option<ColumnDecoder>,
    layer: Option<ColumnDecoder>,
    height: Option<ColumnDecoder>,
    laser: Option<ColumnDecoder>,
    /// The parts' names so far, if that column holds text or 64-bit integers. A batch then holds
    /// indices into this list.
    part_names: Vec<String>,
}

impl GroupDecoder {
    pub fn open(
        group: &dyn RowGroupReader,
        schema: &SchemaDescriptor,
        columns: &Columns,
    ) -> Result<Self> {
        let open = |field: Option<FoundColumn>| {
            field
                .map(|field| ColumnDecoder::open(group, schema, field))
                .transpose()
        };
        let [x, y, value, status, power] = columns.block_fields();
        Ok(Self {
            x: open(x)?,
            y: open(y)?,
            value: open(value)?,
            status: open(status)?,
            power: open(power)?,
            part: open(columns.part.map(FoundColumn::unconverted))?,
            layer: open(columns.layer.map(FoundColumn::unconverted))?,
            height: open(columns.height)?,
            laser: open(columns.laser.map(FoundColumn::unconverted))?,
            part_names: Vec::new(),
        })
    }

    /// The next rows, or `None` at the end of the row group.
    pub fn next_batch(&mut self) -> Result<Option<Batch>> {
        let next = |column: &mut Option<ColumnDecoder>, names: Option<&mut Vec<String>>| {
            column
                .as_mut()
                .map_or(Ok(Vec::new()), |column| column.next_values(names))
        };
        let mut batch = Batch {
            x: next(&mut self.x, None)?,
            y: next(&mut self.y, None)?,
            value: next(&mut self.value, None)?,
            status: next(&mut self.status, None)?,
            power: next(&mut self.power, None)?,
            part: next(&mut self.part, Some(&mut self.part_names))?,
            layer: next(&mut self.layer, None)?,
            height: next(&mut self.height, None)?,
            laser: next(&mut self.laser, None)?,
        };

        let rows = batch.len();
        if rows == 0 {
            return Ok(None);
        }
        let is_absent_or_full = |column: &&mut Vec<f64>| column.is_empty() || column.len() == rows;
        if batch.x.len() != batch.y.len() || !batch.columns_mut().iter().all(is_absent_or_full) {
            return Err(unreadable("the columns differ in length"));
        }
        Ok(Some(batch))
    }

    pub fn has_float_x(&self) -> bool {
        self.x.as_ref().is_some_and(ColumnDecoder::holds_floats)
    }

    /// The owner of a `row` of `batch`.
    pub fn owner(&self, batch: &Batch, row: usize, columns: &Columns) -> Result<PartAndLayer> {
        let name_of = |part: f64| match self.part_names.get(part as usize) {
            Some(name) => name.clone(),
            None => part.to_string(),
        };
        let layer = |number| check_layer(number).map_err(|problem| value_error(number, &problem));
        let laser = |number| {
            columns
                .check_laser(number)
                .map_err(|problem| value_error(number, &problem))
        };

        let cells = batch.owner_cells(row);
        Ok(PartAndLayer {
            part: cells.part.map(name_of),
            layer: cells.layer.map(layer).transpose()?,
            height_mm: cells.height,
            laser: cells.laser.map(laser).transpose()?,
        })
    }
}

/// Consecutive rows, column by column. A column that the file lacks is empty.
pub struct Batch {
    x: Vec<f64>,
    y: Vec<f64>,
    value: Vec<f64>,
    status: Vec<f64>,
    power: Vec<f64>,
    part: Vec<f64>,
    layer: Vec<f64>,
    height: Vec<f64>,
    laser: Vec<f64>,
}

/// The cells of one row that make up its owner.
#[derive(Clone, Copy, PartialEq)]
struct OwnerCells {
    part: Option<f64>,
    layer: Option<f64>,
    height: Option<f64>,
    laser: Option<f64>,
}

impl Batch {
    pub fn len(&self) -> usize {
        self.value.len()
    }

    /// x and y of the first row.
    pub fn first_position(&self) -> Option<[f32; 2]> {
        Some([*self.x.first()? as f32, *self.y.first()? as f32])
    }

    /// Removes the rows that have a null or a NaN, and returns their number.
    pub fn remove_incomplete_rows(&mut self) -> usize {
        let mut is_complete = vec![true; self.len()];
        for column in self.columns_mut() {
            for (is_complete, value) in is_complete.iter_mut().zip(column.iter()) {
                *is_complete &= !value.is_nan();
            }
        }

        if is_complete.contains(&false) {
            for column in self.columns_mut() {
                let mut flags = is_complete.iter();
                column.retain(|_| flags.next() == Some(&true));
            }
        }
        is_complete.len() - self.len()
    }

    /// Refuses a position that is impossible in the unit that the file states.
    pub fn check_positions(&self, columns: &Columns) -> Result<()> {
        for &number in self.x.iter().chain(&self.y) {
            let coordinate = columns.check_coordinate(number as f32);
            coordinate.map_err(|problem| value_error(number, &problem))?;
        }
        Ok(())
    }

    /// The first row after `start` that has another owner, or else the end of the batch.
    pub fn end_of_owner(&self, start: usize) -> usize {
        let owner = self.owner_cells(start);
        (start..self.len())
            .find(|&row| self.owner_cells(row) != owner)
            .unwrap_or(self.len())
    }

    pub fn block(&self, rows: Range<usize>) -> Block {
        let to_f32 = |column: &[f64]| {
            let values = column.get(rows.clone()).unwrap_or_default();
            values.iter().map(|&value| value as f32).collect()
        };
        Block {
            x: to_f32(&self.x),
            y: to_f32(&self.y),
            value: to_f32(&self.value),
            status: to_f32(&self.status),
            power_w: to_f32(&self.power),
        }
    }

    fn owner_cells(&self, row: usize) -> OwnerCells {
        OwnerCells {
            part: self.part.get(row).copied(),
            layer: self.layer.get(row).copied(),
            height: self.height.get(row).copied(),
            laser: self.laser.get(row).copied(),
        }
    }

    fn columns_mut(&mut self) -> [&mut Vec<f64>; 9] {
        let Self {
            x,
            y,
            value,
            status,
            power,
            part,
            layer,
            height,
            laser,
        } = self;
        [x, y, value, status, power, part, layer, height, laser]
    }
}

fn value_error(value: f64, problem: &str) -> Error {
    unreadable(format!("{value} {problem}"))
}
