//! The usual level of one kind of cell in each layer of a part, and the noise around it.
//!
//! A layer's level depends on its scan direction and on the sensor's offset. So the usual level is the
//! layer's own median, unless that is far from the other layers': then the whole layer is off. All
//! statistics are medians, so that a fault does not hide by raising them.

use std::f32::consts::SQRT_2;

use rayon::prelude::*;

use crate::emission::cells::{Cell, LayerCells};
use crate::learn::metrics::{DEVIATIONS_PER_MAD, median};

/// A layer's median may lie this many standard deviations from those of the others. Below two of single
/// cells, it would make no region anyway.
const LAYER_TOLERANCE: f32 = 4.0;
const MIN_LAYER_TOLERANCE_IN_NOISE: f32 = 2.0;
/// A layer is compared with this many below and above it, and with the whole part.
const NEARBY_LAYERS: usize = 4;
/// A trend is tolerated until it has moved the level by this share.
const MAX_TREND_SHARE: f32 = 0.12;
/// A fault that covers half of a layer looks like noise, except that neighbouring cells are alike. So
/// the noise is at most this many times that between neighbours, or else this share of the level.
const MAX_NOISE_IN_STEPS: f32 = 4.0;
const MAX_NOISE_SHARE: f32 = 0.04;
/// The noise is at least this share of the level, so that a signal without any makes no infinite scores.
const MIN_NOISE_SHARE: f32 = 0.002;

/// The cells of one kind in one layer.
#[derive(Clone, Copy)]
struct LayerLevel {
    median: f32,
    /// The readings of the median cell.
    readings: f32,
    noise: f32,
}

impl LayerLevel {
    /// `None` if there are no `cells`.
    fn of(cells: &[Cell]) -> Option<Self> {
        if cells.is_empty() {
            return None;
        }
        let means: Vec<f32> = cells.iter().map(|cell| cell.mean).collect();
        let mut level = Self {
            median: median(means.iter().copied()),
            readings: median(cells.iter().map(|cell| f32::from(cell.readings))),
            noise: 0.0,
        };

        let deviation = |cell: &Cell| level.weight(cell) * (cell.mean - level.median).abs();
        level.noise = DEVIATIONS_PER_MAD * median(cells.iter().map(deviation));
        let plausible_noise = MAX_NOISE_SHARE * level.median.abs();
        if level.noise > plausible_noise {
            let max_noise = plausible_noise.max(MAX_NOISE_IN_STEPS * step_noise(&means));
            level.noise = level.noise.min(max_noise);
        }
        Some(level)
    }

    /// The mean of fewer readings is noisier, and so counts for less.
    fn weight(&self, cell: &Cell) -> f32 {
        (f32::from(cell.readings) / self.readings).min(1.0).sqrt()
    }
}

/// The standard deviation of `values`, estimated from their successive differences. A trend or a step
/// hardly raises it. It is NaN for a single value.
fn step_noise(values: &[f32]) -> f32 {
    let steps = values.array_windows().map(|[a, b]| (b - a).abs());
    DEVIATIONS_PER_MAD * median(steps) / SQRT_2
}

/// The cells of one kind in all layers of a part.
pub struct PartLevel {
    /// One for each layer.
    layers: Vec<Option<LayerLevel>>,
    reference: Reference,
    /// How far a layer's median may lie from those of the nearby layers.
    nearby_tolerance: f32,
}

/// What holds for the whole part.
#[derive(Clone, Copy)]
struct Reference {
    median: f32,
    /// How far a layer's median may lie from `median`.
    tolerance: f32,
    noise: f32,
}

/// What the cells of one kind in one layer are compared with.
#[derive(Clone, Copy)]
pub struct UsualLevel {
    pub level: f32,
    layer: LayerLevel,
    noise: f32,
}

impl UsualLevel {
    /// A cell's difference from the usual level, in standard deviations.
    pub fn score(&self, cell: &Cell) -> f32 {
        self.layer.weight(cell) * (cell.mean - self.level) / self.noise
    }
}

impl PartLevel {
    /// `is_member` is given the index of a cell's layer, and the cell.
    pub fn of(layers: &[LayerCells], is_member: impl Fn(usize, &Cell) -> bool + Sync) -> Self {
        let level_of = |(index, layer): (usize, &LayerCells)| {
            let mut members = Vec::with_capacity(layer.cells.len());
            members.extend(layer.cells.iter().filter(|cell| is_member(index, cell)));
            LayerLevel::of(&members)
        };
        let layers: Vec<Option<LayerLevel>> = layers.par_iter().enumerate().map(level_of).collect();

        let medians: Vec<f32> = layers.iter().flatten().map(|level| level.median).collect();
        let centre = median(medians.iter().copied());
        let least_noise = (MIN_NOISE_SHARE * centre.abs()).max(f32::EPSILON);
        let noise = median(layers.iter().flatten().map(|level| level.noise)).max(least_noise);

        let spread =
            DEVIATIONS_PER_MAD * median(medians.iter().map(|level| (level - centre).abs()));
        let nearby_tolerance =
            (LAYER_TOLERANCE * step_noise(&medians)).max(MIN_LAYER_TOLERANCE_IN_NOISE * noise);
        let trend_tolerance = (LAYER_TOLERANCE * spread).min(MAX_TREND_SHARE * centre.abs());
        Self {
            layers,
            reference: Reference {
                median: centre,
                tolerance: nearby_tolerance.max(trend_tolerance),
                noise,
            },
            nearby_tolerance,
        }
    }

    /// If these cells occur in a minority of the layers, and are brighter than the `infill`, they are
    /// hot rather than of another kind.
    pub fn or_hot_against(mut self, infill: &Self) -> Self {
        let is_rare = 2 * self.layers.iter().flatten().count() < self.layers.len();
        if is_rare && self.reference.median > infill.reference.median {
            self.reference = infill.reference;
        }
        self
    }

    /// The usual level in the layer with this index. `None` if it has no cell of this kind.
    pub fn in_layer(&self, index: usize) -> Option<UsualLevel> {
        let layer = self.layers[index]?;
        let Reference {
            median: of_part,
            tolerance,
            noise,
        } = self.reference;

        // The window is symmetric, so that a trend does not move its median.
        let reach = NEARBY_LAYERS.min(index).min(self.layers.len() - 1 - index);
        let nearby = self.layers[index - reach..=index + reach].iter().flatten();
        let of_nearby = median(nearby.map(|level| level.median));

        let is_off = |other: f32, tolerance: f32| (layer.median - other).abs() > tolerance;
        let is_nearby_sound = (of_nearby - of_part).abs() <= tolerance;
        let level = if is_nearby_sound && is_off(of_nearby, self.nearby_tolerance) {
            of_nearby
        } else if is_off(of_part, tolerance) {
            of_part
        } else {
            layer.median
        };
        Some(UsualLevel {
            level,
            layer,
            noise,
        })
    }
}
