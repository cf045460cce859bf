//! Finding the molten region of a frame, and measuring its size and shape.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::pixels::max_value;
use crate::formats::grid::Grid;

/// The axis of a filled ellipse is this many times the standard deviation along it.
const AXIS_PER_DEVIATION: f32 = 4.0;

/// The largest 8-connected region above the melting isotherm. Its length, width and eccentricity
/// are those of the ellipse with the same second moments.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct MeltPool {
    /// The hottest pixel of the whole frame.
    pub peak_c: f32,
    /// If nothing is molten, this and the measures of the ellipse are 0.
    pub area_px: u32,
    pub length_px: f32,
    pub width_px: f32,
    pub eccentricity: f32,
}

impl MeltPool {
    /// Measures the pool in a grid of temperatures.
    pub fn measure(grid: &Grid, isotherm_c: f32) -> Self {
        let region = largest_region(grid, isotherm_c);
        let area: usize = region.iter().map(|span| span.columns.len()).sum();
        let (major, minor) = pixel_covariance(&region, area).principal_variances();
        let eccentricity = if major > 0.0 {
            (1.0 - minor / major).sqrt()
        } else {
            0.0
        };
        Self {
            peak_c: max_value(&grid.values),
            area_px: area as u32,
            length_px: AXIS_PER_DEVIATION * major.sqrt(),
            width_px: AXIS_PER_DEVIATION * minor.sqrt(),
            eccentricity,
        }
    }

    /// Returns the length divided by the width, unless the width is 0.
    pub fn aspect_ratio(&self) -> Option<f64> {
        if self.width_px > 0.0 {
            Some(f64::from(self.length_px / self.width_px))
        } else {
            None
        }
    }
}

/// The covariance matrix of points in the plane.
pub(super) struct Covariance {
    pub xx: f32,
    pub yy: f32,
    pub xy: f32,
}

impl Covariance {
    /// Returns the variances along the major and the minor axis.
    ///
    /// These are the matrix's eigenvalues: (xx + yy) / 2 ± √(((xx − yy) / 2)² + xy²).
    pub fn principal_variances(&self) -> (f32, f32) {
        let mean = (self.xx + self.yy) / 2.0;
        let half_difference = ((self.xx - self.yy) / 2.0).hypot(self.xy);
        (mean + half_difference, (mean - half_difference).max(0.0))
    }
}

/// Returns the covariance of the coordinates of the region's `area` pixels.
///
/// By the parallel axis theorem, a span counts as a point at its middle, plus its own variance.
fn pixel_covariance(region: &[Span], area: usize) -> Covariance {
    let count = area.max(1) as f64;

    let mut centre_x = 0.0;
    let mut centre_y = 0.0;
    for span in region {
        let share = span.columns.len() as f64 / count;
        centre_x += share * span.middle();
        centre_y += share * span.row as f64;
    }

    let mut xx = 0.0;
    let mut yy = 0.0;
    let mut xy = 0.0;
    for span in region {
        let length = span.columns.len() as f64;
        let own_variance = (length * length - 1.0) / 12.0;
        let dx = span.middle() - centre_x;
        let dy = span.row as f64 - centre_y;
        xx += length * (dx * dx + own_variance);
        yy += length * dy * dy;
        xy += length * dx * dy;
    }
    Covariance {
        xx: (xx / count) as f32,
        yy: (yy / count) as f32,
        xy: (xy / count) as f32,
    }
}

/// Consecutive molten pixels of one row.
pub(super) struct Span {
    pub row: usize,
    pub columns: Range<usize>,
}

impl Span {
    fn middle(&self) -> f64 {
        (self.columns.start + self.columns.end - 1) as f64 / 2.0
    }

    /// Whether this span lies too far up or left to touch `later`, or any span after that.
    fn is_behind(&self, later: &Span) -> bool {
        self.row + 1 < later.row || (self.row < later.row && self.columns.end < later.columns.start)
    }

    /// Whether this span, which is not behind `later`, touches it from above or diagonally.
    fn touches(&self, later: &Span) -> bool {
        self.row < later.row && self.columns.start <= later.columns.end
    }
}

/// Returns the spans of the largest 8-connected region above the isotherm, in reading order.
pub(super) fn largest_region(grid: &Grid, isotherm_c: f32) -> Vec<Span> {
    let (spans, regions) = label_regions(grid, isotherm_c);

    let mut areas = vec![0; spans.len()];
    for (span, &region) in spans.iter().zip(&regions) {
        areas[region] += span.columns.len();
    }
    // `max_by_key` keeps the last of equals, so in reverse the first region wins a tie.
    let largest = (0..spans.len()).rev().max_by_key(|&region| areas[region]);

    spans
        .into_iter()
        .zip(regions)
        .filter(|&(_, region)| Some(region) == largest)
        .map(|(span, _)| span)
        .collect()
}

/// Returns all molten spans in reading order, and the number of each one's region.
///
/// This is run-based connected-component labelling. Each span is merged with the spans that it
/// touches in the row above, in a union-find forest. A region is numbered by its root span.
fn label_regions(grid: &Grid, isotherm_c: f32) -> (Vec<Span>, Vec<usize>) {
    let mut spans: Vec<Span> = Vec::new();
    let mut parents = Vec::new();
    // The first span that a later one could still touch.
    let mut first_candidate = 0;

    for (row, pixels) in grid.rows().enumerate() {
        // The vectorised maximum is a fast way to skip a row with nothing molten.
        if max_value(pixels) <= isotherm_c {
            continue;
        }
        let mut next_column = 0;
        while let Some(columns) = next_molten_columns(pixels, next_column, isotherm_c) {
            next_column = columns.end;
            let span = Span { row, columns };
            let index = spans.len();
            parents.push(index);

            while first_candidate < index && spans[first_candidate].is_behind(&span) {
                first_candidate += 1;
            }
            for above in (first_candidate..index).take_while(|&above| spans[above].touches(&span)) {
                let root = find_root(&mut parents, above);
                parents[root] = index;
            }
            spans.push(span);
        }
    }

    let regions = (0..spans.len())
        .map(|span| find_root(&mut parents, span))
        .collect();
    (spans, regions)
}

/// Finds the first consecutive pixels above the isotherm, starting at the column `from`.
fn next_molten_columns(pixels: &[f32], from: usize, isotherm_c: f32) -> Option<Range<usize>> {
    let is_molten = |pixel: &f32| *pixel > isotherm_c;
    let start = from + pixels[from..].iter().position(is_molten)?;
    let length = pixels[start..]
        .iter()
        .take_while(|pixel| is_molten(pixel))
        .count();
    Some(start..start + length)
}

/// The "find" of union-find, with path halving.
fn find_root(parents: &mut [usize], mut span: usize) -> usize {
    while parents[span] != span {
        parents[span] = parents[parents[span]];
        span = parents[span];
    }
    span
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn an_ellipse_gives_its_axes() {
        let grid = Grid::from_fn(100, 60, |x, y| {
            let radius = ((x as f32 - 50.0) / 40.0).hypot((y as f32 - 30.0) / 20.0);
            if radius < 1.0 { 1700.0 } else { 1200.0 }
        });
        let pool = MeltPool::measure(&grid, 1636.0);

        assert!((pool.length_px - 80.0).abs() < 0.5, "{pool:?}");
        assert!((pool.width_px - 40.0).abs() < 0.5, "{pool:?}");
        assert!((pool.eccentricity - 0.75_f32.sqrt()).abs() < 0.005);
    }

    const SIDE: usize = 12;

    /// Clears the region that holds the pixel at `x`, `y`, and returns its area.
    fn flood_fill(molten: &mut [bool], x: usize, y: usize) -> u32 {
        if x >= SIDE || y >= SIDE || !molten[y * SIDE + x] {
            return 0;
        }
        molten[y * SIDE + x] = false;

        let mut area = 1;
        for next_y in [y.wrapping_sub(1), y, y + 1] {
            for next_x in [x.wrapping_sub(1), x, x + 1] {
                area += flood_fill(molten, next_x, next_y);
            }
        }
        area
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(300))]

        #[test]
        fn the_area_is_that_of_a_flood_fill(
            mut molten in prop::collection::vec(prop::bool::weighted(0.35), SIDE * SIDE),
        ) {
            let grid = Grid::from_fn(SIDE, SIDE, |x, y| f32::from(molten[y * SIDE + x]));
            let pool = MeltPool::measure(&grid, 0.5);

            let areas = (0..SIDE * SIDE).map(|i| flood_fill(&mut molten, i % SIDE, i / SIDE));
            prop_assert_eq!(Some(pool.area_px), areas.max());
        }
    }
}
