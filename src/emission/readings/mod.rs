//! Raw readings, and the files that they come in.

mod columns;
mod names;
pub mod packed;
pub mod parquet;
mod row;
mod rows;
mod text;
mod whole;

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use self::columns::is_other_table;
pub use self::names::{ColumnArguments, ColumnNames, ColumnQuery};
pub use self::text::{Parser, read_text};
use crate::error::Result;

/// Readings in the order of time. Positions are in the file's own unit, and empty if it has none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    pub x: Vec<f32>,
    pub y: Vec<f32>,
    pub value: Vec<f32>,
    /// 1 where the machine says that the laser was on. Empty if it does not say.
    pub status: Vec<f32>,
}

impl Block {
    pub fn len(&self) -> usize {
        self.value.len()
    }

    pub fn is_empty(&self) -> bool {
        self.value.is_empty()
    }

    pub fn extend(&mut self, other: &Self, range: Range<usize>) {
        for (own, other) in self.columns_mut().into_iter().zip(other.columns()) {
            own.extend_from_slice(other.get(range.clone()).unwrap_or_default());
        }
    }

    /// Removes the first `count` readings.
    pub fn skip(&mut self, count: usize) {
        for column in self.columns_mut() {
            column.drain(..count.min(column.len()));
        }
    }

    fn columns(&self) -> [&Vec<f32>; 4] {
        [&self.x, &self.y, &self.value, &self.status]
    }

    fn columns_mut(&mut self) -> [&mut Vec<f32>; 4] {
        [&mut self.x, &mut self.y, &mut self.value, &mut self.status]
    }
}

/// What a file says of itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// Whether the positions are millimetres. Otherwise they are the scanner's bits.
    pub in_mm: bool,
    pub bits_per_mm: Option<f64>,
    /// Whether the file ended in the middle of a row, as one that is still being written may.
    pub cut_short: bool,
    // Left out when false, so that a file packs to the same bytes, and the same hash, as it always has.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lacks_positions: bool,
}

/// Whose readings these are, where a table's columns say so.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Owner {
    pub part: Option<String>,
    pub layer: Option<i32>,
    pub height_mm: Option<f64>,
}

/// Takes each block of a file in turn.
pub type Sink<'a> = &'a mut dyn FnMut(&Header, &Owner, &Block) -> Result<()>;

/// No sensor or scanner reads this much, and sums of squares stay finite below it.
const GREATEST: f32 = 1e9;

fn is_plausible(value: f32) -> bool {
    value.abs() < GREATEST
}

/// A position without a unit is in millimetres if it is written with decimals and would fit a machine.
fn looks_like_mm(has_decimals: bool, x: f32, y: f32) -> bool {
    has_decimals && x.abs().max(y.abs()) < 2000.0
}

#[cfg(test)]
mod tests;
