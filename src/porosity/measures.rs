//! Measures of heat, size, shape and texture of the window around the pool.
//!
//! All are taken on the window's cells, whose means hide the sensor's noise and a picture's
//! rounding, so a frame measures nearly the same as CSV, PNG or JPEG.

use std::sync::LazyLock;

use super::melt_pool::principal_variances;
use super::window::{CELLS, SIDE};
use crate::simd::sum;

pub const NAMES: [&str; 31] = [
    "background_c",
    "core_c",
    "rise_c",
    "median_c",
    "p75_c",
    "p90_c",
    "p97_c",
    "deviation_c",
    "molten_extent",
    "extent_100_c_below_melting",
    "extent_200_c_below_melting",
    "log_area_10_percent",
    "log_area_25_percent",
    "log_area_50_percent",
    "log_area_75_percent",
    "ring_1_heat",
    "ring_1_unevenness",
    "ring_2_heat",
    "ring_2_unevenness",
    "ring_3_heat",
    "ring_3_unevenness",
    "ring_4_heat",
    "ring_4_unevenness",
    "log_core_elongation",
    "log_core_size",
    "log_plume_elongation",
    "log_plume_size",
    "log_plume_offset",
    "log_mean_gradient",
    "log_steepest_gradient",
    "log_roughness",
];
/// The first so many, on heat and size, are a model's inputs. Those on shape and texture teach it
/// that any odd pool is porous, so they only tell whether a frame is like the training frames.
pub const INPUTS: usize = 15;
pub const CORE_C: usize = 1;
pub const RISE_C: usize = 2;

/// The cells at 2 to 4, 4 to 6, 6 to 9 and 9 to 13 cells from the centre.
static RINGS: LazyLock<[Vec<usize>; 4]> = LazyLock::new(|| {
    let radius = |cell: usize| offset(cell % SIDE).hypot(offset(cell / SIDE));
    [2.0..4.0, 4.0..6.0, 6.0..9.0, 9.0..13.0].map(|ring| {
        (0..CELLS)
            .filter(|&cell| ring.contains(&radius(cell)))
            .collect()
    })
});

fn offset(index: usize) -> f32 {
    index as f32 - (SIDE - 1) as f32 / 2.0
}

/// The measures in the order of [`NAMES`].
pub fn measure(cells: &[f32], isotherm_c: f32) -> Vec<f32> {
    let [background, median, p75, p90, p97, core] =
        ranked(&mut cells.to_vec(), [0.2, 0.5, 0.75, 0.9, 0.97, 1.0]);
    let rise = (core - background).max(1.0);
    // Cells count in part within 10 °C of the level, so that the area changes smoothly.
    let area = |level: f32| sum(cells, |cell| ((cell - level) * 0.05 + 0.5).clamp(0.0, 1.0));
    let heat: Vec<f32> = cells
        .iter()
        .map(|cell| (cell - background) / rise)
        .collect();

    let mut measures = vec![
        background,
        core,
        rise,
        median,
        p75,
        p90,
        p97,
        mean_and_deviation(cells)[1],
    ];
    measures.extend([0.0, 100.0, 200.0].map(|below| area(isotherm_c - below).sqrt()));
    measures.extend([0.1, 0.25, 0.5, 0.75].map(|share| area(background + share * rise).ln_1p()));
    measures.extend(RINGS.iter().flat_map(|ring| {
        mean_and_deviation(&ring.iter().map(|&cell| heat[cell]).collect::<Vec<_>>())
    }));
    let [(core_at, core_shape), (plume_at, plume_shape)] =
        [0.6, 0.15].map(|floor| blob(&heat, floor));
    measures.extend(core_shape.into_iter().chain(plume_shape));
    measures.push(
        (plume_at.0 - core_at.0)
            .hypot(plume_at.1 - core_at.1)
            .ln_1p(),
    );
    measures.extend(texture(cells, &heat).map(f32::ln_1p));
    measures
}

/// The values at rising `shares` of the order. Each search keeps to what lies above the last.
fn ranked<const N: usize>(values: &mut [f32], shares: [f32; N]) -> [f32; N] {
    let (last, mut from) = (values.len() - 1, 0);
    shares.map(|share| {
        let rank = (share * last as f32) as usize;
        // No value is negative, so their bits order as they do.
        let value = *values[from..]
            .select_nth_unstable_by_key(rank - from, |value| value.to_bits())
            .1;
        from = rank;
        value
    })
}

fn mean_and_deviation(values: &[f32]) -> [f32; 2] {
    let mean = sum(values, |value| value) / values.len() as f32;
    [
        mean,
        (sum(values, |value| (value - mean).powi(2)) / values.len() as f32).sqrt(),
    ]
}

/// The centroid of the heat above `floor`, and the logarithms of its elongation and size.
fn blob(heat: &[f32], floor: f32) -> ((f32, f32), [f32; 2]) {
    // For each column, the sums over its rows of weight × 1, y and y².
    let mut columns = [[0.0_f32; SIDE]; 3];
    for (row, heat) in heat.as_chunks::<SIDE>().0.iter().enumerate() {
        for (sums, factor) in columns
            .iter_mut()
            .zip([1.0, offset(row), offset(row).powi(2)])
        {
            sums.iter_mut()
                .zip(heat)
                .for_each(|(sum, heat)| *sum += (heat - floor).max(0.0) * factor);
        }
    }
    let total = columns[0].iter().sum::<f32>().max(1e-9);
    let moment = |x: i32, y: usize| {
        columns[y]
            .iter()
            .enumerate()
            .map(|(column, sum)| sum * offset(column).powi(x))
            .sum::<f32>()
            / total
    };
    let (x, y) = (moment(1, 0), moment(0, 1));
    let (major, minor) = principal_variances([
        moment(2, 0) - x * x,
        moment(0, 2) - y * y,
        moment(1, 1) - x * y,
    ]);
    // A single cell has the variance of a unit square.
    let (major, minor) = (major + 1.0 / 12.0, minor + 1.0 / 12.0);
    (
        (x, y),
        [(major / minor).ln() / 2.0, (major + minor).ln() / 2.0],
    )
}

/// The mean and the 99th percentile of the gradient, and the curvature where it is hot.
fn texture(cells: &[f32], heat: &[f32]) -> [f32; 3] {
    const INNER: usize = SIDE - 2;
    let [mut gradients, mut curvatures, mut weights] = [[[0.0_f32; INNER]; INNER]; 3];
    for (y, [above, row, below]) in cells.as_chunks::<SIDE>().0.array_windows().enumerate() {
        let heat = &heat[(y + 1) * SIDE + 1..][..INNER];
        for x in 0..INNER {
            let (up, down, left, right) = (above[x + 1], below[x + 1], row[x], row[x + 2]);
            gradients[y][x] = ((down - up).powi(2) + (right - left).powi(2)).sqrt() / 2.0;
            weights[y][x] = heat[x].clamp(0.0, 1.0);
            curvatures[y][x] = weights[y][x] * (up + down + left + right - 4.0 * row[x + 1]).abs();
        }
    }
    let total = |values: &[[f32; INNER]; INNER]| sum(values.as_flattened(), |value| value);
    let (mean, roughness) = (
        total(&gradients) / (INNER * INNER) as f32,
        total(&curvatures) / total(&weights).max(1e-9),
    );
    [
        mean,
        ranked(gradients.as_flattened_mut(), [0.99])[0],
        roughness,
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gaussian(spread_x: f32, spread_y: f32) -> Vec<f32> {
        let distance =
            |cell| (offset(cell % SIDE) / spread_x).hypot(offset(cell / SIDE) / spread_y);
        (0..CELLS)
            .map(|cell| 1100.0 + 700.0 * (-distance(cell).powi(2) / 2.0).exp())
            .collect()
    }

    fn named(cells: &[f32], name: &str) -> f32 {
        measure(cells, 1636.0)[NAMES.iter().position(|&known| known == name).unwrap()]
    }

    #[test]
    fn a_gaussian_pool_measures_as_its_formula_says() {
        let cells = gaussian(5.0, 2.5);
        assert_eq!(measure(&cells, 1636.0).len(), NAMES.len());
        assert!((named(&cells, "background_c") - 1100.0).abs() < 1.0);
        assert!((named(&cells, "log_plume_elongation").exp() - 2.0).abs() < 0.05);
        let molten_cells = 2.0 * std::f32::consts::PI * 5.0 * 2.5 * (700.0_f32 / 536.0).ln();
        assert!((named(&cells, "molten_extent") - molten_cells.sqrt()).abs() < 0.2);
        assert!(named(&cells, "log_plume_offset") < 1e-3);
    }

    #[test]
    fn a_flat_window_has_finite_measures() {
        assert!(
            [0.0, 1500.0]
                .iter()
                .flat_map(|&level| measure(&[level; CELLS], 1636.0))
                .all(f32::is_finite)
        );
    }
}
