//! From a window of sections to a network's inputs, for training and serving alike.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Row, Statistics};
use crate::learn::Scaling;

const MOST_CHANNELS: usize = 17;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Features {
    All,
    /// The six statistics.
    Statistical,
    /// Power, speed, energy density, layer, scan angle, position and order.
    Physical,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Encoding {
    pub window: usize,
    pub features: Features,
    /// Whether inputs and outputs are changes from the window's last section.
    pub relative: bool,
    pub previous_layer: bool,
    pub(super) scaling: Scaling,
    /// The range to which each channel is held.
    bounds: Vec<[f32; 2]>,
}

/// One section's inputs, before scaling, and which of them are differences.
#[derive(Default)]
struct Channels {
    values: [f32; MOST_CHANNELS],
    is_change: [bool; MOST_CHANNELS],
    count: usize,
}

impl Channels {
    #[inline(always)]
    fn add<const N: usize>(&mut self, is_change: bool, values: [f32; N]) {
        self.values[self.count..self.count + N].copy_from_slice(&values);
        self.is_change[self.count..self.count + N].fill(is_change);
        self.count += N;
    }
}

impl Encoding {
    pub fn new(window: usize, features: Features, relative: bool, previous_layer: bool) -> Self {
        Self { window, features, relative, previous_layer, scaling: Scaling::default(), bounds: Vec::new() }
    }

    /// The same inputs, as they are.
    pub fn unscaled(self) -> Self {
        Self {
            scaling: Scaling::identity(self.channels()),
            bounds: vec![[f32::MIN, f32::MAX]; self.channels()],
            ..self
        }
    }

    pub(super) fn is_whole(&self) -> bool {
        self.bounds.len() == self.channels() && self.scaling.has_columns(self.channels())
    }

    /// Takes the scaling from training windows.
    pub fn fit<'a>(&mut self, windows: impl Iterator<Item = &'a [Row]>) {
        let all: Vec<Channels> = windows
            .flat_map(|window| window.iter().map(|row| self.channels_of(row, &window[window.len() - 1])))
            .collect();
        self.scaling = Scaling::fit(all.iter().map(|channels| &channels.values[..channels.count]));
        // Changes may grow past anything seen, as they do in overheating. For a level, a power or a
        // layer beyond training, the nearest known one is a better guess than an extrapolation.
        let bounds = |channel: usize| match self.relative && !all[0].is_change[channel] {
            true => all
                .iter()
                .map(|channels| channels.values[channel])
                .fold([f32::MAX, f32::MIN], |[low, high], x| [low.min(x), high.max(x)]),
            false => [f32::MIN, f32::MAX],
        };
        self.bounds = (0..self.channels()).map(bounds).collect();
    }

    pub fn channels(&self) -> usize {
        self.channels_of(&Row::default(), &Row::default()).count
    }

    /// Writes a window's inputs, channel by channel.
    pub fn write(&self, window: &[Row], inputs: &mut [f32]) {
        let last = &window[window.len() - 1];
        for (step, row) in window.iter().enumerate() {
            let channels = self.channels_of(row, last);
            let scales = self.bounds.iter().zip(self.scaling.mean.iter().zip(&self.scaling.gain));
            for ((input, value), ([low, high], (mean, gain))) in
                inputs[step..].iter_mut().step_by(window.len()).zip(channels.values).zip(scales)
            {
                *input = (value.max(*low).min(*high) - mean) * gain;
            }
        }
    }

    pub fn inputs(&self, window: &[Row]) -> Vec<f32> {
        let mut inputs = vec![0.0; self.bounds.len() * window.len()];
        self.write(window, &mut inputs);
        inputs
    }

    /// What a model's outputs are measured from.
    pub fn origin(&self, last: &Row) -> [f32; 6] {
        let Statistics { mean, std, .. } = last.statistics;
        if self.relative { [mean, std, mean, mean, mean, mean] } else { [0.0; 6] }
    }

    #[inline(always)]
    fn channels_of(&self, row: &Row, last: &Row) -> Channels {
        let (mut channels, Statistics { mean, std, min, max, q1, q3 }) =
            (Channels::default(), row.statistics);
        let settings = [row.power_w, row.speed_mm_s, row.energy_density_j_mm3, row.layer];
        match (self.features, self.relative) {
            (Features::Physical, _) => {}
            (_, false) => channels.add(false, [mean, std, min, max, q1, q3]),
            (_, true) => {
                channels.add(
                    true,
                    [mean - last.statistics.mean, std, min - mean, max - mean, q1 - mean, q3 - mean],
                );
                channels.add(false, [mean]);
            }
        }
        match (self.features, self.relative) {
            (Features::Statistical, _) => {}
            (_, false) => {
                channels.add(false, settings);
                channels.add(false, [row.scan_angle_deg, row.x_mm, row.y_mm, row.order]);
            }
            (_, true) => {
                // Seen along and across the last section's lines, a layer looks the same at any hatch angle.
                let (sin, cos) = last.scan_angle_deg.to_radians().sin_cos();
                let (dx, dy) = (row.x_mm - last.x_mm, row.y_mm - last.y_mm);
                let (turn_sin, turn_cos) = (2.0 * row.scan_angle_deg.to_radians()).sin_cos();
                channels.add(false, settings);
                channels.add(
                    false,
                    [turn_sin, turn_cos, (dx * cos + dy * sin).abs(), (dy * cos - dx * sin).abs(), row.order],
                );
            }
        }
        if self.previous_layer {
            channels.add(self.relative, [row.below - if self.relative { last.below } else { 0.0 }]);
        }
        channels
    }
}
