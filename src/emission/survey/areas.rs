//! Finding the separate areas that the beam melted in one layer.
//!
//! The kept readings are counted on a grid of square cells. Each connected component of the
//! occupied cells is one area.

use std::collections::HashMap;

use super::kept::for_each_kept;
use crate::emission::readings::Header;
use crate::emission::{Cutting, Pipeline, Rectangle};
use crate::error::Result;
use crate::learn::metrics::quantile;

/// The side of a cell. Two parts are separate if a cell fits between them.
const CELL_MM: f32 = 0.5;
/// Cell indices are clamped to this magnitude, so that those of their neighbours cannot overflow.
const MAX_CELL_INDEX: f32 = 1e6;
/// Only one in this many readings is counted.
const READING_STRIDE: u64 = 4;
/// A cell is ignored if it has less than this share of the median cell's readings. Otherwise a few
/// readings that were kept by mistake during a jump could bridge two parts.
const MIN_SHARE_OF_MEDIAN: f64 = 0.25;
/// A component of fewer cells is not an area.
const MIN_AREA_CELLS: usize = 3;

/// A cell's column and row in the grid.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Cell {
    x: i32,
    y: i32,
}

/// The counted readings in one cell.
struct Visits {
    /// The number in the file of the first one.
    first_reading: u64,
    count: u32,
}

type Grid = HashMap<Cell, Visits>;

/// The bounding boxes of the separate areas that the beam melts in one whole file, in the order in
/// which it first visits them.
pub fn melted_areas(
    header: &Header,
    packed_blocks: &[u8],
    cutting: &Cutting,
    bits_per_mm: f64,
) -> Result<Vec<Rectangle>> {
    let pipeline = Pipeline::new(cutting, Some(bits_per_mm), Vec::new()).for_file(header);
    let mut grid = count_readings(packed_blocks, pipeline, bits_per_mm)?;
    remove_sparse_cells(&mut grid);

    let mut seeds: Vec<(u64, Cell)> = grid
        .iter()
        .map(|(&cell, visits)| (visits.first_reading, cell))
        .collect();
    seeds.sort_unstable_by_key(|&(first_reading, _)| first_reading);

    let mut areas = Vec::new();
    for (_, seed) in seeds {
        let component = take_component(&mut grid, seed);
        if component.len() >= MIN_AREA_CELLS {
            areas.push(bounding_box(&component));
        }
    }
    Ok(areas)
}

fn count_readings(packed_blocks: &[u8], pipeline: Pipeline, bits_per_mm: f64) -> Result<Grid> {
    let cell_index = |bits: f32| {
        let index = (bits / bits_per_mm as f32 / CELL_MM).floor();
        index.clamp(-MAX_CELL_INDEX, MAX_CELL_INDEX) as i32
    };

    let mut grid = Grid::new();
    for_each_kept(packed_blocks, true, pipeline, |reading| {
        if !reading.number.is_multiple_of(READING_STRIDE) {
            return;
        }
        let cell = Cell {
            x: cell_index(reading.x),
            y: cell_index(reading.y),
        };
        let visits = grid.entry(cell).or_insert(Visits {
            first_reading: reading.number,
            count: 0,
        });
        visits.count += 1;
    })?;
    Ok(grid)
}

fn remove_sparse_cells(grid: &mut Grid) {
    let mut counts: Vec<u32> = grid.values().map(|visits| visits.count).collect();
    counts.sort_unstable();
    let min_count = MIN_SHARE_OF_MEDIAN * quantile(&counts, 0.5);
    grid.retain(|_, visits| f64::from(visits.count) >= min_count);
}

/// Removes the cells that are connected to `seed` and returns them, by a flood fill over each
/// cell's eight neighbours. Returns none if `seed` was removed already.
fn take_component(grid: &mut Grid, seed: Cell) -> Vec<Cell> {
    let mut component = Vec::new();
    let mut frontier = vec![seed];
    while let Some(cell) = frontier.pop() {
        if grid.remove(&cell).is_none() {
            continue;
        }
        component.push(cell);
        for y in cell.y - 1..=cell.y + 1 {
            for x in cell.x - 1..=cell.x + 1 {
                frontier.push(Cell { x, y });
            }
        }
    }
    component
}

/// The smallest rectangle that holds all of `cells`, of which there is at least one.
fn bounding_box(cells: &[Cell]) -> Rectangle {
    let mut min = cells[0];
    let mut max = cells[0];
    for cell in cells {
        min.x = min.x.min(cell.x);
        min.y = min.y.min(cell.y);
        max.x = max.x.max(cell.x);
        max.y = max.y.max(cell.y);
    }
    Rectangle {
        left_mm: min.x as f32 * CELL_MM,
        bottom_mm: min.y as f32 * CELL_MM,
        right_mm: (max.x + 1) as f32 * CELL_MM,
        top_mm: (max.y + 1) as f32 * CELL_MM,
    }
}
