//! Matching the rows of a simulation table to frames, by time and place.
//!
//! Frames and rows are two series of positions, sampled at different rates. Each may lack some
//! coordinates, so only the coordinates that both have are compared.

use std::collections::BTreeMap;

use super::SimulationRow;
use crate::porosity::Position;

/// Reads one coordinate of a position.
type Axis = fn(&Position) -> Option<f64>;

/// The coordinates that change within a layer, in order of preference.
const TRAVEL_AXES: [Axis; 3] = [
    |position| position.time_s,
    |position| position.y_mm,
    |position| position.x_mm,
];
/// The coordinates that identify a layer, in order of preference.
const LAYER_AXES: [Axis; 2] = [
    |position| position.layer.map(f64::from),
    |position| position.z_mm,
];

/// A layer's key is its number or its height, in thousandths.
const KEYS_PER_UNIT: f64 = 1e3;
/// These two widen a tolerance a little, so that a distance of exactly one step passes despite
/// rounding errors.
const RELATIVE_SLACK: f64 = 1.001;
const ABSOLUTE_SLACK: f64 = 1e-9;

/// Returns the index of each frame's row, if it has one.
///
/// That is the row of the frame's layer which is nearest in time, or nearest along the pass if
/// times are missing. It must lie within one step of the coarser series, in time and in place.
pub fn match_rows(frames: &[Position], rows: &[SimulationRow]) -> Vec<Option<usize>> {
    let rows: Vec<Position> = rows.iter().map(|row| row.position).collect();
    match RowIndex::new(frames, &rows) {
        Some(index) => frames.iter().map(|frame| index.find(frame)).collect(),
        None => vec![None; frames.len()],
    }
}

/// The rows, grouped by layer and sorted for a binary search.
struct RowIndex<'a> {
    rows: &'a [Position],
    /// Without this axis, all positions count as one layer.
    layer_axis: Option<Axis>,
    /// The axis along which the nearest row is found.
    search_axis: Axis,
    /// The rows under each layer's key, sorted along the search axis.
    layers: BTreeMap<i64, Vec<Entry>>,
    /// Half the distance between two layers, in keys.
    half_layer: i64,
    /// How far a row may lie from its frame along each axis.
    tolerances: Vec<(Axis, f64)>,
}

struct Entry {
    row: usize,
    /// The row's coordinate on the search axis.
    coordinate: f64,
}

impl<'a> RowIndex<'a> {
    /// Returns `None` if frames and rows have no axis in common that distinguishes the rows.
    fn new(frames: &[Position], rows: &'a [Position]) -> Option<Self> {
        let is_shared = |axis: Axis| has_axis(frames, axis) && has_axis(rows, axis);
        let varies = |axis: Axis| rows.iter().any(|row| axis(row) != axis(&rows[0]));

        let mut tolerances = Vec::new();
        for axis in TRAVEL_AXES {
            if is_shared(axis) && (varies(axis) || rows.len() == 1) {
                let coarser_step = median_step(frames, axis).max(median_step(rows, axis));
                tolerances.push((axis, coarser_step * RELATIVE_SLACK + ABSOLUTE_SLACK));
            }
        }
        let &(search_axis, _) = tolerances.first()?;

        let layer_axis = LAYER_AXES.into_iter().find(|&axis| is_shared(axis));
        let half_layer = match layer_axis {
            Some(axis) => (KEYS_PER_UNIT / 2.0 * layer_spacing(frames, rows, axis)) as i64,
            None => 0,
        };

        let mut layers: BTreeMap<i64, Vec<Entry>> = BTreeMap::new();
        for (row, position) in rows.iter().enumerate() {
            if let Some(key) = layer_key(position, layer_axis)
                && let Some(coordinate) = search_axis(position)
            {
                layers
                    .entry(key)
                    .or_default()
                    .push(Entry { row, coordinate });
            }
        }
        for entries in layers.values_mut() {
            entries.sort_by(|a, b| a.coordinate.total_cmp(&b.coordinate));
        }
        Some(Self {
            rows,
            layer_axis,
            search_axis,
            layers,
            half_layer,
            tolerances,
        })
    }

    fn find(&self, frame: &Position) -> Option<usize> {
        let entries = self.nearest_layer(frame)?;
        let coordinate = (self.search_axis)(frame)?;

        let next = entries.partition_point(|entry| entry.coordinate < coordinate);
        let neighbours = &entries[next.saturating_sub(1)..entries.len().min(next + 1)];
        let distance = |entry: &Entry| (entry.coordinate - coordinate).abs();
        let nearest = neighbours
            .iter()
            .min_by(|a, b| distance(a).total_cmp(&distance(b)))?;

        if self.is_near(frame, &self.rows[nearest.row]) {
            Some(nearest.row)
        } else {
            None
        }
    }

    /// Returns the rows of the nearest layer, if that lies within half a layer of the frame.
    fn nearest_layer(&self, frame: &Position) -> Option<&[Entry]> {
        let key = layer_key(frame, self.layer_axis)?;
        let nearby = key.saturating_sub(self.half_layer)..=key.saturating_add(self.half_layer);
        let (_, entries) = self
            .layers
            .range(nearby)
            .min_by_key(|(other, _)| other.abs_diff(key))?;
        Some(entries)
    }

    /// Whether the two lie within the tolerance on every axis that both have.
    fn is_near(&self, frame: &Position, row: &Position) -> bool {
        self.tolerances
            .iter()
            .all(|&(axis, tolerance)| match (axis(frame), axis(row)) {
                (Some(a), Some(b)) => (a - b).abs() <= tolerance,
                _ => true,
            })
    }
}

fn has_axis(positions: &[Position], axis: Axis) -> bool {
    positions.iter().any(|position| axis(position).is_some())
}

fn layer_key(position: &Position, layer_axis: Option<Axis>) -> Option<i64> {
    let Some(axis) = layer_axis else {
        return Some(0);
    };
    Some((axis(position)? * KEYS_PER_UNIT).round() as i64)
}

/// Returns the median of the changes, other than 0, between consecutive positions. It is 0 if the
/// coordinate never changes.
fn median_step(positions: &[Position], axis: Axis) -> f64 {
    let mut steps: Vec<f64> = positions
        .array_windows()
        .filter_map(|[a, b]| Some((axis(a)? - axis(b)?).abs()))
        .filter(|&step| step > 0.0)
        .collect();
    if steps.is_empty() {
        return 0.0;
    }
    steps.sort_by(f64::total_cmp);
    steps[(steps.len() - 1) / 2]
}

/// Returns the distance between two layers, from the series that shows the smaller one. It is 0 if
/// both series have a single layer.
fn layer_spacing(frames: &[Position], rows: &[Position], layer_axis: Axis) -> f64 {
    let steps = [
        median_step(frames, layer_axis),
        median_step(rows, layer_axis),
    ];
    steps
        .into_iter()
        .filter(|&step| step > 0.0)
        .reduce(f64::min)
        .unwrap_or(0.0)
}
