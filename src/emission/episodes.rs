//! Known episodes of overheating, against which alarms are scored. No model learns from them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::parts::{LAYER, PART, part_in};
use crate::error::Result;
use crate::formats::table::{ColumnSpec, Table, units};

const FIRST_READING: ColumnSpec = ColumnSpec {
    name: "first_reading",
    stems: &["firstreading"],
    units: units::NONE,
};
const PEAK_READING: ColumnSpec = ColumnSpec {
    name: "peak_reading",
    stems: &["peakreading"],
    units: units::NONE,
};
const LAST_READING: ColumnSpec = ColumnSpec {
    name: "last_reading",
    stems: &["lastreading"],
    units: units::NONE,
};

/// A stretch of one layer that is known to have overheated. Readings are numbered in their layer's
/// file, from 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Episode {
    pub part: String,
    pub layer: i32,
    pub first_reading: u32,
    /// The reading at which it is hottest.
    pub peak_reading: u32,
    pub last_reading: u32,
}

/// Reads a table of episodes. An episode whose peak is not given peaks in its middle.
pub fn read(bytes: &[u8]) -> Result<Vec<Episode>> {
    let table = Table::read(bytes, &[&PART, &LAYER, &FIRST_READING, &LAST_READING])?;
    let part_field = table.find(&PART)?;
    let layer_field = table.find(&LAYER)?;
    let first_field = table.find(&FIRST_READING)?;
    let peak_field = table.find(&PEAK_READING)?;
    let last_field = table.find(&LAST_READING)?;

    let mut episodes = Vec::new();
    for row in table.rows() {
        let first = row.required(first_field, &FIRST_READING)?;
        let last = row.required(last_field, &LAST_READING)?;
        let part = part_in(row, part_field)?;
        let layer = row.required(layer_field, &LAYER)?;
        let peak = row.number(peak_field)?.unwrap_or(first.midpoint(last));

        episodes.push(Episode {
            part,
            layer: layer as i32,
            first_reading: first as u32,
            peak_reading: peak as u32,
            last_reading: last as u32,
        });
    }
    Ok(episodes)
}
