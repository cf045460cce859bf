//! Known episodes of overheating, against which alarms are scored. No model learns from them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::parts::{LAYER, PART, part_in};
use crate::error::Result;
use crate::formats::table::{Column, Table, units};

const FIRST: Column = Column {
    name: "first_reading",
    stems: &["firstreading"],
    units: units::NONE,
};
const PEAK: Column = Column {
    name: "peak_reading",
    stems: &["peakreading"],
    units: units::NONE,
};
const LAST: Column = Column {
    name: "last_reading",
    stems: &["lastreading"],
    units: units::NONE,
};

/// Readings are numbered in their layer's file, from 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Episode {
    pub part: String,
    pub layer: i32,
    pub first_reading: u32,
    /// Where it is hottest.
    pub peak_reading: u32,
    pub last_reading: u32,
}

pub fn read(bytes: &[u8]) -> Result<Vec<Episode>> {
    let table = Table::read(bytes, &[&PART, &LAYER, &FIRST, &LAST])?;
    let [part, layer, first, peak, last] =
        [&PART, &LAYER, &FIRST, &PEAK, &LAST].map(|column| table.find(column));
    let (part, layer, first, peak, last) = (part?, layer?, first?, peak?, last?);
    let episodes = table.rows().map(|row| {
        let (first, last) = (row.required(first, &FIRST)?, row.required(last, &LAST)?);
        Ok(Episode {
            part: part_in(row, part)?,
            layer: row.required(layer, &LAYER)? as i32,
            first_reading: first as u32,
            peak_reading: row.number(peak)?.unwrap_or(f64::midpoint(first, last)) as u32,
            last_reading: last as u32,
        })
    });
    episodes.collect()
}
