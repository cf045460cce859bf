//! A user's FEA table, matched to frames by time and place.

use std::collections::BTreeMap;

use super::labels::PositionColumns;
use super::{Position, SimulatedPool};
use crate::error::Result;
use crate::formats::table::{Column, Row, Table, units};
use crate::formats::unreadable;

const PEAK: Column = Column {
    name: "peak_c",
    stems: &[
        "peak",
        "peaktemperature",
        "tmax",
        "maxtemperature",
        "maxtemp",
        "tsim",
        "temperature",
    ],
    units: &[("c", 1.0), ("degc", 1.0), ("k", 1.0)],
};
const LENGTH: Column = Column {
    name: "length_mm",
    stems: &["length", "poollength", "meltpoollength"],
    units: units::MM,
};
const WIDTH: Column = Column {
    name: "width_mm",
    stems: &["width", "poolwidth", "meltpoolwidth"],
    units: units::MM,
};

#[derive(Clone, Copy, Debug)]
pub struct SimulationRow {
    pub line: u64,
    pub position: Position,
    pub pool: SimulatedPool,
}

pub fn is_table(file: &[u8]) -> bool {
    Table::is_in(file, &[&PEAK, &LENGTH])
}

pub fn read(bytes: &[u8]) -> Result<Vec<SimulationRow>> {
    let table = Table::read(bytes, &[&PEAK])?;
    let (peak, length, width, position) = (
        table.find(&PEAK)?,
        table.find(&LENGTH)?,
        table.find(&WIDTH)?,
        PositionColumns::of(&table)?,
    );
    let heading = peak
        .map(|field| {
            table
                .heading(field)
                .trim_end_matches([')', ']', ' '])
                .to_lowercase()
        })
        .unwrap_or_default();
    let offset = if heading.ends_with('k') && !heading.ends_with("peak") {
        273.15
    } else {
        0.0
    };
    let read = |row: Row<'_>| {
        let pool = SimulatedPool {
            peak_c: row.required(peak, &PEAK)? - offset,
            length_mm: row.number(length)?,
            width_mm: row.number(width)?,
        };
        let position = position.read(row)?;
        if pool.peak_c <= 0.0
            || (position.time_s.is_none() && position.x_mm.or(position.y_mm).is_none())
        {
            return Err(unreadable(
                "a row needs a peak above 0 °C, and a time_s or an x_mm or y_mm",
            )
            .at_line(row.line()));
        }
        Ok(SimulationRow {
            line: row.line(),
            position,
            pool,
        })
    };
    table.rows().map(read).collect()
}

/// For each frame, its row: the nearest in time, or along the pass where times are missing, within
/// its own layer. A row fits only within one step of the coarser recording, in time and in place.
pub fn match_rows(frames: &[Position], rows: &[SimulationRow]) -> Vec<Option<usize>> {
    type Axis = fn(&Position) -> Option<f64>;
    let places: Vec<Position> = rows.iter().map(|row| row.position).collect();
    let is_shared = |axis: &Axis| {
        [frames, &places]
            .iter()
            .all(|all| all.iter().any(|position| axis(position).is_some()))
    };
    let varies = |axis: &Axis| places.iter().any(|place| axis(place) != axis(&places[0]));
    let axes: [Axis; 3] = [
        |position| position.time_s,
        |position| position.y_mm,
        |position| position.x_mm,
    ];
    let levels: [Axis; 2] = [
        |position| position.layer.map(f64::from),
        |position| position.z_mm,
    ];
    let (axes, level) = (
        Vec::from_iter(
            axes.into_iter()
                .filter(is_shared)
                .filter(|axis| varies(axis) || places.len() == 1),
        ),
        levels.into_iter().find(is_shared),
    );
    let Some(&along) = axes.first() else {
        return vec![None; frames.len()];
    };

    let mut layers: BTreeMap<i64, Vec<(f64, usize)>> = BTreeMap::new();
    let key = |position: &Position| {
        level
            .map_or(Some(0.0), |level| level(position))
            .map(|level| (level * 1e3).round() as i64)
    };
    for (index, place) in places.iter().enumerate() {
        key(place)
            .zip(along(place))
            .into_iter()
            .for_each(|(key, at)| layers.entry(key).or_default().push((at, index)));
    }
    layers
        .values_mut()
        .for_each(|layer| layer.sort_by(|a, b| a.0.total_cmp(&b.0)));
    let reach = |axis: Axis| step(frames, axis).max(step(&places, axis)) * 1.001 + 1e-9;
    let (reaches, half_layer) = (
        Vec::from_iter(axes.iter().map(|&axis| reach(axis))),
        level.map_or(0, |level| {
            (500.0 * least_step(frames, &places, level)) as i64
        }),
    );

    let find = |frame: &Position| {
        let (own, at) = (key(frame)?, along(frame)?);
        let (_, layer) = layers
            .range(own.saturating_sub(half_layer)..=own.saturating_add(half_layer))
            .min_by_key(|(other, _)| other.abs_diff(own))?;
        let after = layer.partition_point(|row| row.0 < at);
        let &(_, row) = layer[after.saturating_sub(1)..layer.len().min(after + 1)]
            .iter()
            .min_by(|a, b| (a.0 - at).abs().total_cmp(&(b.0 - at).abs()))?;
        axes.iter()
            .zip(&reaches)
            .all(|(axis, reach)| {
                axis(frame)
                    .zip(axis(&places[row]))
                    .is_none_or(|(a, b)| (a - b).abs() <= *reach)
            })
            .then_some(row)
    };
    frames.iter().map(find).collect()
}

/// The median change between neighbours that differ.
fn step(positions: &[Position], axis: fn(&Position) -> Option<f64>) -> f64 {
    let mut steps: Vec<f64> = positions
        .array_windows()
        .filter_map(|[a, b]| Some((axis(a)? - axis(b)?).abs()))
        .filter(|&step| step > 0.0)
        .collect();
    steps.sort_by(f64::total_cmp);
    steps
        .get(steps.len().saturating_sub(1) / 2)
        .copied()
        .unwrap_or(0.0)
}

/// The height of a layer, from whichever recording shows the lesser.
fn least_step(frames: &[Position], rows: &[Position], level: fn(&Position) -> Option<f64>) -> f64 {
    [step(frames, level), step(rows, level)]
        .into_iter()
        .filter(|&step| step > 0.0)
        .reduce(f64::min)
        .unwrap_or(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(layer: i32, time_s: f64, y_mm: f64) -> Position {
        Position {
            layer: Some(layer),
            time_s: Some(time_s),
            y_mm: Some(y_mm),
            z_mm: Some(0.5 * f64::from(layer)),
            x_mm: None,
        }
    }

    #[test]
    fn frames_match_the_nearest_row_that_is_near_in_time_and_place() {
        let frames = [
            frame(1, 0.0, 0.0),
            frame(1, 0.2, 2.0),
            frame(1, 0.4, 4.0),
            frame(1, 0.6, 30.0),
            frame(1, 3.0, 6.0),
            frame(2, 8.0, 0.0),
            frame(3, 16.0, 0.0),
        ];
        let timed = read(
            b"Time (ms);Y;Tmax (K)\n10;0;2073,15\n190;2;2000\n420;4;2000\n610;6;2000\n8000;0;2000",
        )
        .unwrap();
        assert_eq!(
            match_rows(&frames, &timed),
            [Some(0), Some(1), Some(2), None, None, Some(4), None]
        );
        assert!((timed[0].pool.peak_c - 1800.0).abs() < 1e-9);

        let placed =
            read(b"z_mm,y_mm,peak\n0.52,0,1800\n0.52,3,1800\n0.52,6,1800\n1.02,1,1800").unwrap();
        assert_eq!(
            match_rows(&frames, &placed),
            [Some(0), Some(1), Some(1), None, Some(2), Some(3), None]
        );
        assert_eq!(
            read(b"peak_c,layer\n1800,1").unwrap_err().place.line,
            Some(2)
        );
    }
}
