//! The molten region of a frame.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::frame::highest;
use crate::formats::grid::Grid;

/// The largest 8-connected region above the melting isotherm, as the ellipse of equal moments.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct MeltPool {
    /// The hottest pixel of the whole frame.
    pub peak_c: f32,
    /// 0 if nothing is molten, and then so are the other measures.
    pub area_px: u32,
    pub length_px: f32,
    pub width_px: f32,
    pub eccentricity: f32,
}

/// Neighbouring molten pixels of one row.
pub(super) struct Run {
    pub y: usize,
    pub x: Range<usize>,
}

impl MeltPool {
    pub fn of(grid: &Grid, isotherm_c: f32) -> Self {
        let runs = largest_region(grid, isotherm_c);
        let pixels = || {
            runs.iter()
                .flat_map(|run| run.x.clone().map(|x| (x as f64, run.y as f64)))
        };
        let area: usize = runs.iter().map(|run| run.x.len()).sum();
        let count = area.max(1) as f64;
        let centre = pixels().fold((0.0, 0.0), |sum, (x, y)| {
            (sum.0 + x / count, sum.1 + y / count)
        });
        let offsets = pixels().map(|(x, y)| (x - centre.0, y - centre.1));
        let moments = offsets.fold([0.0; 3], |[xx, yy, xy], (x, y)| {
            [xx + x * x, yy + y * y, xy + x * y]
        });
        let (major, minor) = principal_variances(moments.map(|moment| (moment / count) as f32));
        Self {
            peak_c: highest(&grid.values),
            area_px: area as u32,
            length_px: 4.0 * major.sqrt(),
            width_px: 4.0 * minor.sqrt(),
            eccentricity: if major > 0.0 {
                (1.0 - minor / major).sqrt()
            } else {
                0.0
            },
        }
    }

    /// Length over width, where the pool has a width.
    pub fn ratio(&self) -> Option<f64> {
        (self.width_px > 0.0).then(|| f64::from(self.length_px / self.width_px))
    }
}

/// The eigenvalues of a covariance given as xx, yy and xy; the larger first.
pub(super) fn principal_variances([xx, yy, xy]: [f32; 3]) -> (f32, f32) {
    let (mean, half_difference) = ((xx + yy) / 2.0, ((xx - yy) / 2.0).hypot(xy));
    (mean + half_difference, (mean - half_difference).max(0.0))
}

pub(super) fn largest_region(grid: &Grid, isotherm_c: f32) -> Vec<Run> {
    let (mut runs, mut parents) = (Vec::<Run>::new(), Vec::new());
    // The first run that a later one could still touch.
    let mut above = 0;
    for (y, row) in grid
        .rows()
        .enumerate()
        .filter(|(_, row)| highest(row) > isotherm_c)
    {
        let mut end = 0;
        while let Some(gap) = row[end..].iter().position(|&value| value > isotherm_c) {
            let start = end + gap;
            end = start
                + row[start..]
                    .iter()
                    .take_while(|&&value| value > isotherm_c)
                    .count();
            let this = runs.len();
            parents.push(this);
            above += runs[above..]
                .iter()
                .take_while(|run| run.y + 1 < y || (run.y < y && run.x.end < start))
                .count();
            for touching in
                (above..this).take_while(|&other| runs[other].y < y && runs[other].x.start <= end)
            {
                let root = root(&mut parents, touching);
                parents[root] = this;
            }
            runs.push(Run { y, x: start..end });
        }
    }
    let roots: Vec<usize> = (0..runs.len()).map(|run| root(&mut parents, run)).collect();
    let mut areas = vec![0; runs.len()];
    runs.iter()
        .zip(&roots)
        .for_each(|(run, &root)| areas[root] += run.x.len());
    let largest = (0..runs.len()).rev().max_by_key(|&root| areas[root]);
    runs.into_iter()
        .zip(roots)
        .filter(|&(_, root)| Some(root) == largest)
        .map(|(run, _)| run)
        .collect()
}

fn root(parents: &mut [usize], mut run: usize) -> usize {
    while parents[run] != run {
        parents[run] = parents[parents[run]];
        run = parents[run];
    }
    run
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn an_ellipse_gives_its_axes() {
        let inside =
            |x: usize, y: usize| ((x as f32 - 50.0) / 40.0).hypot((y as f32 - 30.0) / 20.0) < 1.0;
        let pool = MeltPool::of(
            &Grid::from_fn(100, 60, |x, y| if inside(x, y) { 1700.0 } else { 1200.0 }),
            1636.0,
        );
        assert!(
            (pool.length_px - 80.0).abs() < 0.5 && (pool.width_px - 40.0).abs() < 0.5,
            "{pool:?}"
        );
        assert!((pool.eccentricity - 0.75_f32.sqrt()).abs() < 0.005);
    }

    fn flood(cells: &mut [bool], x: usize, y: usize) -> u32 {
        if x >= 12 || y >= 12 || !std::mem::take(&mut cells[y * 12 + x]) {
            return 0;
        }
        1 + (0..9)
            .map(|i| {
                flood(
                    cells,
                    (x + i % 3).wrapping_sub(1),
                    (y + i / 3).wrapping_sub(1),
                )
            })
            .sum::<u32>()
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(300))]

        #[test]
        fn the_area_is_that_of_a_flood_fill(mut cells in prop::collection::vec(prop::bool::weighted(0.35), 144)) {
            let pool = MeltPool::of(&Grid::from_fn(12, 12, |x, y| f32::from(cells[y * 12 + x])), 0.5);
            prop_assert_eq!(Some(pool.area_px), (0..144).map(|i| flood(&mut cells, i % 12, i / 12)).max());
        }
    }
}
