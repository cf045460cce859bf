//! Why a frame got its score.
//!
//! Each patch of the model's view is faded in turn into the typical good frame. How far that lowers
//! the score is how much the patch spoke for a pore. This works for any model, trees included.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::input::{Prepared, Preprocessing};
use super::measures::NAMES;
use super::melt_pool::largest_region;
use super::window::SIDE;
use super::{Frame, MeltPool};
use crate::error::Result;
use crate::formats::picture::encode_png;
use crate::learn::metrics::quantile;

/// What the good training frames were like.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Normal {
    /// Their mean view, as [`Preprocessing::sketch`] gives it.
    pub typical: Vec<f32>,
    /// For each measure, the range that holds 98% of them.
    ranges: Vec<[f32; 2]>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Explanation {
    /// Empty for a picture without temperatures.
    pub measures: Vec<Measure>,
    /// Row by row over `view`: by how much each place raised the log-odds of a pore.
    pub influence: Vec<Vec<f32>>,
    pub view: Square,
    /// The column and row of each pixel on the edge of the melt pool.
    pub outline: Vec<[usize; 2]>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Measure {
    pub name: String,
    pub value: f32,
    /// 98% of the good training frames lie between these.
    pub normal_low: f32,
    pub normal_high: f32,
    pub is_normal: bool,
}

/// The part of the frame that the model sees. It may reach past the frame's edges.
#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
pub struct Square {
    pub left_px: isize,
    pub top_px: isize,
    pub side_px: usize,
}

fn values(prepared: &Prepared, pool: Option<MeltPool>) -> Option<Vec<f32>> {
    let (pool, view) = pool.zip(prepared.view.as_ref())?;
    Some(
        [
            &[
                pool.peak_c,
                pool.area_px as f32,
                pool.length_px,
                pool.width_px,
                pool.eccentricity,
            ],
            &view.measures[..],
        ]
        .concat(),
    )
}

impl Normal {
    pub fn of(preprocessing: &Preprocessing, good: &[(&Prepared, Option<MeltPool>)]) -> Self {
        let mut typical = vec![0.0; preprocessing.image().channels * SIDE * SIDE];
        for (prepared, _) in good {
            typical
                .iter_mut()
                .zip(preprocessing.sketch(prepared))
                .for_each(|(mean, value)| *mean += value / good.len() as f32);
        }
        let all: Vec<Vec<f32>> = good
            .iter()
            .filter_map(|(prepared, pool)| values(prepared, *pool))
            .collect();
        let range = |measure: usize| {
            let mut values: Vec<f32> = all.iter().map(|values| values[measure]).collect();
            values.sort_by(f32::total_cmp);
            [0.01, 0.99].map(|share| quantile(&values, share) as f32)
        };
        Self {
            typical,
            ranges: (0..all.first().map_or(0, Vec::len)).map(range).collect(),
        }
    }
}

/// The patches to fade, for one frame.
pub struct Probe<'a> {
    pub preprocessing: &'a Preprocessing,
    pub normal: &'a Normal,
    pub frame: &'a Frame,
    pub prepared: &'a Prepared,
}

impl Probe<'_> {
    /// Patches along each side. A large network gets fewer, since each is a whole inference.
    fn count(&self) -> usize {
        if self.preprocessing.side > SIDE {
            6
        } else {
            12
        }
    }

    /// The model's inputs for the frame itself, and then for each patch faded.
    pub fn inputs(&self) -> Vec<Vec<f32>> {
        let count = self.count() as f32;
        let faded = |patch: usize| {
            let centre = [patch % self.count(), patch / self.count()]
                .map(|place| (place as f32 + 0.5) / count);
            // A soft edge, since a hard one would itself look abnormal.
            let weight = |x: f32, y: f32| {
                (-((x - centre[0]).powi(2) + (y - centre[1]).powi(2)) * count * count / 2.0).exp()
            };
            self.preprocessing
                .faded(self.prepared, &self.normal.typical, weight)
        };
        [self.prepared.clone()]
            .into_iter()
            .chain((0..self.count().pow(2)).map(faded))
            .map(|prepared| self.preprocessing.inputs(&prepared))
            .collect()
    }

    /// `log_odds` are those of [`Self::inputs`].
    pub fn explain(&self, log_odds: &[f32]) -> Explanation {
        let names = ["peak_c", "area_px", "length_px", "width_px", "eccentricity"]
            .into_iter()
            .chain(NAMES);
        let values = values(
            self.prepared,
            self.frame.melt_pool(self.preprocessing.isotherm_c),
        )
        .unwrap_or_default();
        let measure =
            |((name, value), &[normal_low, normal_high]): ((&str, f32), &[f32; 2])| Measure {
                name: name.into(),
                value,
                normal_low,
                normal_high,
                is_normal: (normal_low..=normal_high).contains(&value),
            };
        let ((left_px, top_px), side_px) = self.preprocessing.view_of(self.frame, self.prepared);
        Explanation {
            measures: names
                .zip(values)
                .zip(&self.normal.ranges)
                .map(measure)
                .collect(),
            influence: log_odds[1..]
                .chunks(self.count())
                .map(|row| row.iter().map(|faded| log_odds[0] - faded).collect())
                .collect(),
            view: Square {
                left_px,
                top_px,
                side_px,
            },
            outline: self.outline(),
        }
    }

    fn outline(&self) -> Vec<[usize; 2]> {
        let (grid, isotherm) = (&self.frame.grid, self.preprocessing.isotherm_c);
        let is_solid = |x: usize, y: usize| {
            x >= grid.width
                || y >= grid.height
                || (grid.row(y)[x] <= isotherm && grid.row(y)[x] > 0.0)
        };
        let pixels = largest_region(grid, isotherm)
            .into_iter()
            .flat_map(|run| run.x.map(move |x| [x, run.y]));
        pixels
            .filter(|&[x, y]| {
                is_solid(x.wrapping_sub(1), y)
                    || is_solid(x + 1, y)
                    || is_solid(x, y.wrapping_sub(1))
                    || is_solid(x, y + 1)
            })
            .collect()
    }
}

impl Explanation {
    /// Two panels of the model's view: the frame in grey with the pool's outline, and over it the
    /// influence, red for a pore and blue against.
    pub fn picture(&self, frame: &Frame) -> Result<Vec<u8>> {
        const ZOOM: usize = 3;
        const GAP: usize = 8;
        let Square {
            left_px,
            top_px,
            side_px,
        } = self.view;
        let (panel, mut pixels) = (
            ZOOM * side_px,
            super::window::cut(&frame.grid, (left_px, top_px), side_px),
        );
        let (low, high) = Frame {
            grid: crate::formats::grid::Grid {
                width: side_px,
                height: side_px,
                values: pixels.clone(),
            },
            ..*frame
        }
        .range();
        pixels
            .iter_mut()
            .for_each(|pixel| *pixel = ((*pixel - low) / (high - low).max(1e-6)).clamp(0.0, 1.0));
        let outline: std::collections::HashSet<_> = self
            .outline
            .iter()
            .map(|&[x, y]| (x as isize - left_px, y as isize - top_px))
            .collect();
        // Influences below half a unit of log-odds stay pale, so that noise does not look like a finding.
        let strongest = self
            .influence
            .iter()
            .flatten()
            .fold(0.5, |strongest: f32, influence| {
                strongest.max(influence.abs())
            });

        let colour = |index: usize| {
            let (column, y) = (index % (2 * panel + GAP), index / (2 * panel + GAP));
            let x = column % (panel + GAP);
            if x >= panel {
                return [255; 3];
            }
            let (grey, is_edge) = (
                pixels[y / ZOOM * side_px + x / ZOOM],
                outline.contains(&((x / ZOOM) as isize, (y / ZOOM) as isize)),
            );
            if column < panel {
                return if is_edge {
                    [230, 120, 0]
                } else {
                    [(255.0 * grey) as u8; 3]
                };
            }
            let influence =
                self.influence_at(x as f32 / panel as f32, y as f32 / panel as f32) / strongest;
            let tint = if influence > 0.0 {
                [178.0, 24.0, 43.0]
            } else {
                [33.0, 102.0, 172.0]
            };
            if is_edge {
                [0; 3]
            } else {
                tint.map(|tint| {
                    ((190.0 + 65.0 * grey) * (1.0 - influence.abs()) + tint * influence.abs()) as u8
                })
            }
        };
        encode_png(
            2 * panel + GAP,
            &Vec::from_iter((0..panel * (2 * panel + GAP)).map(colour)),
        )
    }

    /// Bilinear between the patches' centres; `x` and `y` run from 0 to 1.
    fn influence_at(&self, x: f32, y: f32) -> f32 {
        let last = self.influence.len() - 1;
        let [x, y] = [x, y].map(|at| (at * (last + 1) as f32 - 0.5).clamp(0.0, last as f32));
        let along = |row: &[f32]| {
            row[x as usize] * (1.0 - x.fract()) + row[last.min(x as usize + 1)] * x.fract()
        };
        along(&self.influence[y as usize]) * (1.0 - y.fract())
            + along(&self.influence[last.min(y as usize + 1)]) * y.fract()
    }
}
