//! The frame that a pyrometer camera above the beam takes of the solver's surface.
//!
//! The cells are resampled to pixels with a separable Gaussian blur, first along the wall and then
//! across it. What lies beyond the metal counts as 0 °C. The camera cannot read temperatures below
//! a floor, and adds noise.

use crate::formats::grid::Grid;
use crate::learn::Random;
use crate::simulate::{FRAME_HEIGHT, FRAME_WIDTH, standard_normal};
use crate::thermal::TopView;

const PIXEL_MM: f32 = 0.025;
/// The pixel at which the beam appears, on average.
const BEAM_X_PX: f32 = 112.0;
const BEAM_Y_PX: f32 = 100.0;
/// The standard deviation of that position, from frame to frame.
const SHAKE_PX: f32 = 2.0;

/// The lowest temperature that the camera reads, and its standard deviation from frame to frame.
const FLOOR_C: f32 = 1130.0;
const FLOOR_DEVIATION_C: f32 = 15.0;
/// The width of the softplus function that rounds off the transition to the floor.
const FLOOR_SOFTNESS_C: f32 = 60.0;

/// The standard deviation of each pixel's noise.
const NOISE_C: f32 = 10.0;
/// A pixel drops out, and reads 0, if its noise is this many standard deviations above the mean.
const DROPOUT_DEVIATIONS: f32 = 3.3;

/// The blur takes in this many cells on each side of a pixel's own.
const BLUR_REACH_CELLS: isize = 3;

/// One cell's part in a blurred pixel.
struct Tap {
    /// The cell's index, which may lie outside the metal.
    cell: isize,
    weight: f32,
}

/// A frame in whole °C, with the wall along its x axis.
pub fn photograph(view: &TopView, random: &mut Random) -> Grid {
    let floor_c = FLOOR_C + FLOOR_DEVIATION_C * standard_normal(random);
    let shake_x_px = SHAKE_PX * standard_normal(random);
    let shake_y_px = SHAKE_PX * standard_normal(random);

    let columns: Vec<Vec<f32>> = (0..FRAME_WIDTH)
        .map(|x| view.beam_mm + (x as f32 - BEAM_X_PX + shake_x_px) * PIXEL_MM)
        .map(|along_mm| blur_along(view, along_mm))
        .collect();
    let taps_across: Vec<Vec<Tap>> = (0..FRAME_HEIGHT)
        .map(|y| (y as f32 - BEAM_Y_PX + shake_y_px).abs() * PIXEL_MM)
        .map(|across_mm| gaussian_taps(across_mm, view.cell_width_mm))
        .collect();

    Grid::from_fn(FRAME_WIDTH, FRAME_HEIGHT, |x, y| {
        let surface_c = blur_across(&columns[x], &taps_across[y]);
        read_pixel(surface_c, floor_c, random)
    })
}

/// The blurred temperature of each row of cells, at `along_mm` from its start.
fn blur_along(view: &TopView, along_mm: f32) -> Vec<f32> {
    let taps = gaussian_taps(along_mm, view.cell_length_mm);
    let blur_row = |row: &[f32]| -> f32 {
        let weighted = |tap: &Tap| {
            let cell = usize::try_from(tap.cell).ok()?;
            Some(tap.weight * row.get(cell)?)
        };
        taps.iter().filter_map(weighted).sum()
    };
    view.grid.rows().map(blur_row).collect()
}

/// The blurred temperature at one place across the wall.
fn blur_across(column: &[f32], taps: &[Tap]) -> f32 {
    let weighted = |tap: &Tap| {
        // Beyond the plane of symmetry, cell −1 is the mirror image of cell 0, and so on.
        let cell = tap.cell.max(-1 - tap.cell) as usize;
        Some(tap.weight * column.get(cell)?)
    };
    taps.iter().filter_map(weighted).sum()
}

/// A Gaussian kernel around `at_mm`, with a standard deviation of half a cell, sampled at the
/// cells' centres. Its weights sum to 1.
fn gaussian_taps(at_mm: f32, cell_mm: f32) -> Vec<Tap> {
    let at_cells = at_mm / cell_mm;
    let own_cell = at_cells as isize;

    let mut taps = Vec::new();
    for cell in own_cell - BLUR_REACH_CELLS..=own_cell + BLUR_REACH_CELLS {
        let distance_cells = cell as f32 + 0.5 - at_cells;
        let weight = (-2.0 * distance_cells.powi(2)).exp();
        taps.push(Tap { cell, weight });
    }

    let total: f32 = taps.iter().map(|tap| tap.weight).sum();
    for tap in &mut taps {
        tap.weight /= total;
    }
    taps
}

/// What the camera reads where the surface is at `surface_c`.
fn read_pixel(surface_c: f32, floor_c: f32, random: &mut Random) -> f32 {
    let noise = standard_normal(random);
    if noise > DROPOUT_DEVIATIONS {
        return 0.0;
    }
    let softplus = ((surface_c - floor_c) / FLOOR_SOFTNESS_C).exp().ln_1p();
    (floor_c + FLOOR_SOFTNESS_C * softplus + NOISE_C * noise).round()
}
