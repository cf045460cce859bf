//! The fixed window around the melt pool.
//!
//! Its centre moves with the pool and nothing outside it is read, so a frame gives the same window
//! whether it was cropped or not.

use super::frame::highest;
use crate::formats::grid::Grid;
use crate::simd::vectorised;

/// Cells along each side.
pub const SIDE: usize = 32;
pub const CELLS: usize = SIDE * SIDE;
/// Pixels along each side of a cell.
pub const CELL: usize = 5;
pub const PIXELS: usize = SIDE * CELL;

#[derive(Clone, Debug)]
pub struct Window {
    /// The frame's column and row at the window's top left, which may lie outside the frame.
    pub origin: (isize, isize),
    /// The mean °C of each cell's valid pixels. Cells without any hold the background.
    pub cells: Vec<f32>,
    /// The share of pixels that are valid.
    pub coverage: f32,
    /// The mean difference between diagonals of two by two pixels, which smooth heat cancels out of.
    pub noise_c: f32,
    /// How many pixels share the highest value.
    pub plateau_px: u32,
}

impl Window {
    pub fn of(grid: &Grid) -> Self {
        let (x, y) = centre(grid);
        let origin = (
            x as isize - PIXELS as isize / 2,
            y as isize - PIXELS as isize / 2,
        );
        let pixels = cut(grid, origin, PIXELS);
        let (rows, _) = pixels.as_chunks::<PIXELS>();

        let (mut cells, mut valid) = (Vec::with_capacity(CELLS), 0.0);
        for band in rows.chunks_exact(CELL) {
            let (mut sums, mut counts) = ([0.0_f32; PIXELS], [0.0_f32; PIXELS]);
            vectorised!(_simd => for row in band {
                for ((sum, count), &pixel) in sums.iter_mut().zip(&mut counts).zip(row) {
                    *sum += pixel.max(0.0);
                    *count += f32::from(pixel > 0.0);
                }
            });
            for (sums, counts) in sums.chunks_exact(CELL).zip(counts.chunks_exact(CELL)) {
                let count: f32 = counts.iter().sum();
                valid += count;
                cells.push(sums.iter().sum::<f32>() / count.max(1.0));
            }
        }
        fill_gaps(&mut cells);

        let top = highest(&pixels) - 0.5;
        let plateau_px =
            vectorised!(_simd => pixels.iter().map(|&pixel| u32::from(pixel > top)).sum());
        Self {
            origin,
            cells,
            coverage: valid / pixels.len() as f32,
            noise_c: noise(rows),
            plateau_px,
        }
    }
}

/// A square of `side` pixels from `(left, top)`, with 0 outside the frame.
pub(super) fn cut(grid: &Grid, (left, top): (isize, isize), side: usize) -> Vec<f32> {
    let mut square = vec![0.0; side * side];
    let (skipped, first) = ((-left).max(0) as usize, left.max(0) as usize);
    let length = (side - skipped).min(grid.width - first);
    for (target, y) in square
        .chunks_exact_mut(side)
        .zip(top..)
        .filter(|(_, y)| (0..grid.height as isize).contains(y))
    {
        target[skipped..][..length].copy_from_slice(&grid.row(y as usize)[first..][..length]);
    }
    square
}

/// The centroid of the top 100 °C around the hottest spot. It moves less with noise than the spot.
fn centre(grid: &Grid) -> (usize, usize) {
    const REACH: usize = 24;
    let (heat, x, y) = hottest_spot(grid);
    let (left, top) = (x.saturating_sub(REACH), y.saturating_sub(REACH));
    // Whole numbers sum exactly, so the rounding below cannot depend on where the pool lies.
    let (mut total, mut moment_x, mut moment_y) = (0_i64, 0_i64, 0_i64);
    vectorised!(_simd => for row in top..grid.height.min(y + REACH + 1) {
        let (mut sum, mut moment) = (0, 0);
        for (&pixel, offset) in grid.row(row)[left..grid.width.min(x + REACH + 1)].iter().zip(left as i32 - x as i32..) {
            let weight = if pixel > 0.0 { (pixel - heat + 100.0).clamp(0.0, 200.0) as i32 } else { 0 };
            sum += weight;
            moment += weight * offset;
        }
        total += i64::from(sum);
        moment_x += i64::from(moment);
        moment_y += i64::from(sum) * (row as i64 - y as i64);
    });
    let shift = |moment: i64| (moment as f64 / total.max(1) as f64).round() as isize;
    (
        x.saturating_add_signed(shift(moment_x)),
        y.saturating_add_signed(shift(moment_y)),
    )
}

/// The first pixel at which the coolest of it and its four neighbours is hottest, with that
/// temperature. A stuck pixel cannot be this spot.
fn hottest_spot(grid: &Grid) -> (f32, usize, usize) {
    let mut best = (0.0, grid.width / 2, grid.height / 2);
    let mut rows: Vec<(f32, usize)> = (1..grid.height.saturating_sub(1))
        .map(|y| (highest(grid.row(y)), y))
        .collect();
    rows.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    let mut eroded = vec![0.0; grid.width.saturating_sub(2)];
    for (bound, y) in rows {
        if bound < best.0 || bound == 0.0 || eroded.is_empty() {
            break;
        }
        let (above, row, below) = (&grid.row(y - 1)[1..], grid.row(y), &grid.row(y + 1)[1..]);
        vectorised!(_simd => for (((eroded, [left, middle, right]), above), below) in eroded.iter_mut().zip(row.array_windows()).zip(above).zip(below) {
            *eroded = left.min(*middle).min(*right).min(*above).min(*below);
        });
        let heat = highest(&eroded);
        if (heat > best.0 || (heat == best.0 && y < best.2))
            && let Some(x) = eroded.iter().position(|&value| value == heat)
        {
            best = (heat, x + 1, y);
        }
    }
    best
}

/// Gives cells without a valid pixel the lower quartile of the others.
fn fill_gaps(cells: &mut [f32]) {
    if !cells.contains(&0.0) {
        return;
    }
    let mut known: Vec<f32> = cells.iter().copied().filter(|&cell| cell > 0.0).collect();
    if let Some(last) = known.len().checked_sub(1) {
        let background = *known.select_nth_unstable_by(last / 4, f32::total_cmp).1;
        cells
            .iter_mut()
            .filter(|cell| **cell == 0.0)
            .for_each(|cell| *cell = background);
    }
}

fn noise(rows: &[[f32; PIXELS]]) -> f32 {
    let (mut sums, mut counts) = ([0.0_f32; PIXELS - 1], [0.0_f32; PIXELS - 1]);
    vectorised!(_simd => for [upper, lower] in rows.as_chunks().0 {
        for x in 0..PIXELS - 1 {
            let (a, b, c, d) = (upper[x], upper[x + 1], lower[x], lower[x + 1]);
            let valid = (a > 0.0) & (b > 0.0) & (c > 0.0) & (d > 0.0);
            sums[x] += if valid { (a - b - c + d).abs() } else { 0.0 };
            counts[x] += f32::from(valid);
        }
    });
    sums.iter().sum::<f32>() / counts.iter().sum::<f32>().max(1.0) / 2.0
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn pool(x: usize, y: usize) -> f32 {
        (1100.0 + 700.0 * (-((x as f32 - 70.0).powi(2) + (y as f32 - 95.0).powi(2)) / 900.0).exp())
            .round()
            + ((x * 7 + y * 13) % 9) as f32
    }

    #[test]
    fn a_stuck_pixel_does_not_move_the_window() {
        let stuck = Grid::from_fn(201, 200, |x, y| {
            if (x, y) == (190, 5) {
                65535.0
            } else {
                pool(x, y)
            }
        });
        assert_eq!(Window::of(&stuck).origin, (-10, 15));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(20))]

        #[test]
        fn a_crop_and_its_field_give_one_window(left in 0_usize..=551, top in 0_usize..=280) {
            let inside = |x: usize, y: usize| (left..left + 201).contains(&x) && (top..top + 200).contains(&y);
            let field = Window::of(&Grid::from_fn(752, 480, |x, y| if inside(x, y) { pool(x - left, y - top) } else { 0.0 }));
            let crop = Window::of(&Grid::from_fn(201, 200, pool));
            prop_assert_eq!((field.cells, field.noise_c, field.coverage), (crop.cells, crop.noise_c, crop.coverage));
        }

        #[test]
        fn any_small_grid_has_a_window(width in 1_usize..5, height in 1_usize..5, value in -5.0_f32..3000.0) {
            prop_assert_eq!(Window::of(&Grid::from_fn(width, height, |_, _| value)).cells.len(), CELLS);
        }
    }
}
