//! Measures of the heat, size, shape and texture of the window around the pool.
//!
//! All are taken on the window's cells. Averaging hides the sensor's noise and a picture's
//! rounding, so a frame has nearly the same measures as CSV, PNG or JPEG.
//!
//! Several use a cell's *heat*: its temperature on a scale from 0 at the background to 1 at the
//! core, which is the hottest cell.

use std::ops::Range;
use std::sync::LazyLock;

use super::melt_pool::Covariance;
use super::reason::{Reason, UndecidableCause};
use super::window::{CELLS, SIDE_CELLS, Window};
use crate::formats::grid::Grid;
use crate::simd::sum;

/// The names of the measures, in the order in which [`measure`] returns them.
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
/// A model's inputs are this many leading measures, which are those of heat and size. The measures
/// of shape and texture would teach it that any odd pool is porous. They are only used to check
/// whether a frame is like the training frames.
pub const MODEL_MEASURES: usize = 15;
const CORE_INDEX: usize = 1;
const RISE_INDEX: usize = 2;

/// The rise from background to core is taken to be at least this. A frame with no more is blank.
const MIN_RISE_C: f32 = 1.0;
/// A cell's share in an area grows from 0 to 1 over 20 °C, so that the area changes smoothly.
const AREA_SLOPE_PER_C: f32 = 0.05;
/// The core's shape is that of the heat above this.
const CORE_HEAT: f32 = 0.6;
/// The plume's shape is that of the heat above this.
const PLUME_HEAT: f32 = 0.15;
/// The variance of a single cell along each axis, which is that of a uniform unit square.
const CELL_VARIANCE: f32 = 1.0 / 12.0;
/// Keeps a weighted mean finite when all weights are 0.
const MIN_TOTAL_WEIGHT: f32 = 1e-9;
/// The distances from the window's centre that make up each ring, in cells.
const RING_RADII: [Range<f32>; 4] = [2.0..4.0, 4.0..6.0, 6.0..9.0, 9.0..13.0];

/// The indices of the cells in each ring.
static RINGS: LazyLock<[Vec<usize>; 4]> = LazyLock::new(|| RING_RADII.map(cells_in_ring));

/// The window around the pool, with its measures.
#[derive(Clone, Debug)]
pub struct MeasuredWindow {
    pub window: Window,
    /// In the order of [`NAMES`].
    pub measures: Vec<f32>,
}

impl MeasuredWindow {
    pub fn new(temperatures: &Grid, isotherm_c: f32) -> Self {
        let window = Window::around_pool(temperatures);
        let measures = measure(&window.cells, isotherm_c);
        Self { window, measures }
    }

    /// The temperature of the hottest cell.
    pub fn core_c(&self) -> f32 {
        self.measures[CORE_INDEX]
    }

    /// How far the hottest cell lies above the background.
    pub fn rise_c(&self) -> f32 {
        self.measures[RISE_INDEX]
    }

    /// Returns the reason, if any, why no model can use this window.
    pub fn unusable_reason(&self) -> Option<Reason> {
        if self.rise_c() <= MIN_RISE_C || self.window.coverage == 0.0 {
            return Some(UndecidableCause::Blank.because("no spot is hotter than the rest"));
        }
        if !self.measures.iter().all(|measure| measure.is_finite()) {
            return Some(
                UndecidableCause::OtherUnits.because("the values are too large to be temperatures"),
            );
        }
        None
    }
}

/// Measures a window's cells. The result has the order of [`NAMES`].
pub fn measure(cells: &[f32], isotherm_c: f32) -> Vec<f32> {
    let mut measures = Vec::with_capacity(NAMES.len());

    let [background, median, p75, p90, p97, core] =
        order_statistics(&mut cells.to_vec(), [0.2, 0.5, 0.75, 0.9, 0.97, 1.0]);
    let rise = (core - background).max(MIN_RISE_C);
    let (_, deviation) = mean_and_deviation(cells);
    measures.extend([background, core, rise, median, p75, p90, p97, deviation]);

    for below_melting_c in [0.0, 100.0, 200.0] {
        let extent = area_above(cells, isotherm_c - below_melting_c).sqrt();
        measures.push(extent);
    }
    for share_of_rise in [0.1, 0.25, 0.5, 0.75] {
        let area = area_above(cells, background + share_of_rise * rise);
        measures.push(area.ln_1p());
    }

    let heat: Vec<f32> = cells
        .iter()
        .map(|cell| (cell - background) / rise)
        .collect();
    for ring in RINGS.iter() {
        let ring_heat: Vec<f32> = ring.iter().map(|&cell| heat[cell]).collect();
        let (mean, unevenness) = mean_and_deviation(&ring_heat);
        measures.extend([mean, unevenness]);
    }

    let core = HotRegion::above(&heat, CORE_HEAT);
    let plume = HotRegion::above(&heat, PLUME_HEAT);
    let plume_offset = (plume.x - core.x).hypot(plume.y - core.y);
    measures.extend([
        core.log_elongation,
        core.log_size,
        plume.log_elongation,
        plume.log_size,
        plume_offset.ln_1p(),
    ]);

    let texture = Texture::measure(cells, &heat);
    measures.extend([
        texture.mean_gradient.ln_1p(),
        texture.steepest_gradient.ln_1p(),
        texture.roughness.ln_1p(),
    ]);
    measures
}

/// Returns how far a column or row lies from the window's centre, in cells and with a sign.
fn offset_from_centre(index: usize) -> f32 {
    index as f32 - (SIDE_CELLS - 1) as f32 / 2.0
}

fn cells_in_ring(radii: Range<f32>) -> Vec<usize> {
    let is_in_ring = |&cell: &usize| {
        let x = offset_from_centre(cell % SIDE_CELLS);
        let y = offset_from_centre(cell / SIDE_CELLS);
        radii.contains(&x.hypot(y))
    };
    (0..CELLS).filter(is_in_ring).collect()
}

/// Returns the area above `level_c`, in cells. A cell near the level counts in part.
fn area_above(cells: &[f32], level_c: f32) -> f32 {
    sum(cells, |cell| {
        ((cell - level_c) * AREA_SLOPE_PER_C + 0.5).clamp(0.0, 1.0)
    })
}

/// Returns the quantiles of `values` at the rising `shares`, without interpolation.
///
/// Each is found by quickselect. That partitions the values, so the next search needs only those
/// from the last rank on. No value may be negative, because they are compared by their bits.
fn order_statistics<const N: usize>(values: &mut [f32], shares: [f32; N]) -> [f32; N] {
    let last_rank = values.len() - 1;
    let mut previous_rank = 0;
    shares.map(|share| {
        let rank = (share * last_rank as f32) as usize;
        let remaining = &mut values[previous_rank..];
        let (_, &mut value, _) =
            remaining.select_nth_unstable_by_key(rank - previous_rank, |value| value.to_bits());
        previous_rank = rank;
        value
    })
}

/// Returns the mean and the population standard deviation.
fn mean_and_deviation(values: &[f32]) -> (f32, f32) {
    let count = values.len() as f32;
    let mean = sum(values, |value| value) / count;
    let variance = sum(values, |value| (value - mean).powi(2)) / count;
    (mean, variance.sqrt())
}

/// The position and shape of the heat above some level.
struct HotRegion {
    /// The centroid, in cells from the window's centre.
    x: f32,
    y: f32,
    /// The logarithm of the major axis divided by the minor one.
    log_elongation: f32,
    /// The logarithm of the root-mean-square distance from the centroid.
    log_size: f32,
}

impl HotRegion {
    /// Takes the image moments of the window, with each cell weighted by its heat above `level`.
    fn above(heat: &[f32], level: f32) -> Self {
        // `column_sums[q][column]` is the sum of weight × y^q over the column's cells.
        let mut column_sums = [[0.0_f32; SIDE_CELLS]; 3];
        let (rows, _) = heat.as_chunks::<SIDE_CELLS>();
        for (row, row_heat) in rows.iter().enumerate() {
            let y = offset_from_centre(row);
            for (sums, power_of_y) in column_sums.iter_mut().zip([1.0, y, y.powi(2)]) {
                for (sum, heat) in sums.iter_mut().zip(row_heat) {
                    *sum += (heat - level).max(0.0) * power_of_y;
                }
            }
        }

        let total_weight = column_sums[0].iter().sum::<f32>().max(MIN_TOTAL_WEIGHT);
        // The weighted mean of x^p × y^q.
        let moment = |p: i32, q: usize| {
            let columns = column_sums[q].iter().enumerate();
            let terms = columns.map(|(column, sum)| sum * offset_from_centre(column).powi(p));
            terms.sum::<f32>() / total_weight
        };
        let x = moment(1, 0);
        let y = moment(0, 1);
        let covariance = Covariance {
            xx: moment(2, 0) - x * x,
            yy: moment(0, 2) - y * y,
            xy: moment(1, 1) - x * y,
        };

        let (major, minor) = covariance.principal_variances();
        let major = major + CELL_VARIANCE;
        let minor = minor + CELL_VARIANCE;
        Self {
            x,
            y,
            log_elongation: (major / minor).ln() / 2.0,
            log_size: (major + minor).ln() / 2.0,
        }
    }
}

/// How sharply the temperature changes from cell to cell.
struct Texture {
    mean_gradient: f32,
    /// The 99th percentile of the gradient.
    steepest_gradient: f32,
    /// The mean magnitude of the Laplacian, weighted by heat.
    roughness: f32,
}

impl Texture {
    /// Takes central differences and the five-point Laplacian at each cell that is not on the edge.
    fn measure(cells: &[f32], heat: &[f32]) -> Self {
        const INNER: usize = SIDE_CELLS - 2;

        let mut gradients = [[0.0_f32; INNER]; INNER];
        let mut weights = [[0.0_f32; INNER]; INNER];
        let mut weighted_laplacians = [[0.0_f32; INNER]; INNER];
        let (rows, _) = cells.as_chunks::<SIDE_CELLS>();
        for (y, [above, row, below]) in rows.array_windows().enumerate() {
            let row_heat = &heat[(y + 1) * SIDE_CELLS + 1..][..INNER];
            for x in 0..INNER {
                let (up, down) = (above[x + 1], below[x + 1]);
                let (left, middle, right) = (row[x], row[x + 1], row[x + 2]);
                let laplacian = up + down + left + right - 4.0 * middle;
                let weight = row_heat[x].clamp(0.0, 1.0);

                gradients[y][x] = ((down - up).powi(2) + (right - left).powi(2)).sqrt() / 2.0;
                weights[y][x] = weight;
                weighted_laplacians[y][x] = weight * laplacian.abs();
            }
        }

        let total = |values: &[[f32; INNER]; INNER]| sum(values.as_flattened(), |value| value);
        let mean_gradient = total(&gradients) / (INNER * INNER) as f32;
        let roughness = total(&weighted_laplacians) / total(&weights).max(MIN_TOTAL_WEIGHT);
        let [steepest_gradient] = order_statistics(gradients.as_flattened_mut(), [0.99]);
        Self {
            mean_gradient,
            steepest_gradient,
            roughness,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ISOTHERM_C: f32 = 1636.0;

    fn gaussian_pool(spread_x: f32, spread_y: f32) -> Vec<f32> {
        let temperature = |cell| {
            let x = offset_from_centre(cell % SIDE_CELLS) / spread_x;
            let y = offset_from_centre(cell / SIDE_CELLS) / spread_y;
            1100.0 + 700.0 * (-x.hypot(y).powi(2) / 2.0).exp()
        };
        (0..CELLS).map(temperature).collect()
    }

    #[test]
    fn a_gaussian_pool_measures_as_its_formula_says() {
        let measures = measure(&gaussian_pool(5.0, 2.5), ISOTHERM_C);
        let named = |name| measures[NAMES.iter().position(|&known| known == name).unwrap()];
        let molten_cells = 2.0 * std::f32::consts::PI * 5.0 * 2.5 * (700.0_f32 / 536.0).ln();

        assert_eq!(measures.len(), NAMES.len());
        assert!((named("background_c") - 1100.0).abs() < 1.0);
        assert!((named("log_plume_elongation").exp() - 2.0).abs() < 0.05);
        assert!((named("molten_extent") - molten_cells.sqrt()).abs() < 0.2);
        assert!(named("log_plume_offset") < 1e-3);
    }

    #[test]
    fn a_flat_window_has_finite_measures() {
        for level in [0.0, 1500.0] {
            let measures = measure(&[level; CELLS], ISOTHERM_C);
            assert!(measures.into_iter().all(f32::is_finite));
        }
    }
}
