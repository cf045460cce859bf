//! From a window of sections to a network's inputs, for training and serving alike.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{ExpectedMeans, Row, Statistics};
use crate::learn::Scaling;
use crate::learn::metrics::mean;

const MOST_CHANNELS: usize = 20;
const UNBOUNDED: [f32; 2] = [f32::MIN, f32::MAX];
const SETTING_NAMES: [&str; 3] = ["power_w", "speed_mm_s", "energy_density_j_mm3"];
/// Where those settings start among a relative model's channels.
const RELATIVE_SETTINGS_CHANNEL: usize = 7;
/// A setting within this share of the training range counts as inside it.
const RANGE_TOLERANCE: f32 = 0.001;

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
    /// Whether the layer's expectation guides the forecast. The outputs are then changes from what is expected
    /// of the next section, and a window never reaches into the layer below.
    #[serde(default)]
    pub guided: bool,
    /// Whether the training sections had no positions, so that a forecast needs none.
    #[serde(default)]
    pub lacks_positions: bool,
    /// The least and the greatest power, speed and energy density in training.
    #[serde(default)]
    trained_settings: Option<[[f32; 2]; 3]>,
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
    pub fn new(
        window: usize,
        features: Features,
        relative: bool,
        previous_layer: bool,
        guided: bool,
    ) -> Self {
        Self {
            window,
            features,
            relative,
            previous_layer,
            guided,
            lacks_positions: false,
            trained_settings: None,
            scaling: Scaling::default(),
            bounds: Vec::new(),
        }
    }

    /// The same inputs, as they are.
    pub fn unscaled(self) -> Self {
        Self {
            scaling: Scaling::identity(self.channels()),
            bounds: vec![UNBOUNDED; self.channels()],
            lacks_positions: false,
            trained_settings: None,
            ..self
        }
    }

    /// The window that ends with the last of `rows`, which are of one part. `None` if they are too few.
    pub fn window_of<'a>(&self, rows: &'a [Row]) -> Option<&'a [Row]> {
        let in_layer = rows.last()?.order as usize + 1;
        let length = if self.guided {
            self.window.min(in_layer)
        } else {
            self.window
        };
        rows.get(rows.len().checked_sub(length)?..)
    }

    /// The window that ends at `end`, which [`Self::window_ends`] gave.
    pub fn window_at<'a>(&self, rows: &'a [Row], end: usize) -> &'a [Row] {
        self.window_of(&rows[..=end]).expect("a window ends here")
    }

    /// The rows at which a window ends that lies in `range`, together with the section to be forecast.
    /// `range` is of one part.
    pub fn window_ends(&self, rows: &[Row], range: Range<usize>) -> impl Iterator<Item = usize> {
        (range.start..range.end.saturating_sub(1)).filter(move |&end| {
            // Nothing tells a model that a layer is over, so a guided one is not asked for the next layer.
            let is_asked = !self.guided || rows[end + 1].order > 0.0;
            is_asked && self.window_of(&rows[range.start..=end]).is_some()
        })
    }

    /// The input that holds the layer's latest offset: the last step of the last channel.
    pub(super) fn offset_input(&self) -> Option<usize> {
        self.guided.then(|| self.channels() * self.window - 1)
    }

    /// The names of those of `row`'s settings that lie outside what the model was trained on.
    pub fn untrained_settings(&self, row: &Row) -> Vec<&'static str> {
        // Metadata 1 has these ranges only as the bounds of a relative model's inputs.
        let from_bounds = || {
            let has_bounds = self.relative && self.features == Features::All;
            self.bounds
                .get(RELATIVE_SETTINGS_CHANNEL..)?
                .first_chunk()
                .copied()
                .filter(|_| has_bounds)
        };
        let ranges = self
            .trained_settings
            .or_else(from_bounds)
            .unwrap_or([UNBOUNDED; 3]);
        let is_outside = |value: f32, [low, high]: [f32; 2]| {
            value < low - RANGE_TOLERANCE * low.abs() || value > high + RANGE_TOLERANCE * high.abs()
        };
        let named = SETTING_NAMES.into_iter().zip(settings(row)).zip(ranges);
        named
            .filter(|((_, value), range)| is_outside(*value, *range))
            .map(|((name, _), _)| name)
            .collect()
    }

    pub(super) fn is_whole(&self) -> bool {
        self.bounds.len() == self.channels() && self.scaling.has_columns(self.channels())
    }

    /// Takes the scaling and the ranges from training windows.
    pub fn fit<'a>(&mut self, windows: impl Iterator<Item = &'a [Row]> + Clone) {
        let rows = || windows.clone().flatten();
        self.lacks_positions = rows().all(|row| row.x_mm == 0.0 && row.y_mm == 0.0);
        self.trained_settings = Some(std::array::from_fn(|i| {
            range(rows().map(|row| settings(row)[i]))
        }));
        let all: Vec<Channels> = windows
            .clone()
            .flat_map(|window| window.iter().map(|row| self.channels_of(row, window)))
            .collect();
        self.scaling = Scaling::fit(
            all.iter()
                .map(|channels| &channels.values[..channels.count]),
        );
        // Changes may grow past anything seen, as they do in overheating. For a level, a power or a
        // layer beyond training, the nearest known one is a better guess than an extrapolation.
        let bounds = |channel: usize| {
            if self.relative && !all[0].is_change[channel] {
                range(all.iter().map(|channels| channels.values[channel]))
            } else {
                UNBOUNDED
            }
        };
        self.bounds = (0..self.channels()).map(bounds).collect();
    }

    pub fn channels(&self) -> usize {
        self.channels_of(&Row::default(), &[Row::default()]).count
    }

    /// Writes a window's inputs, channel by channel. The steps that a short window lacks are neutral.
    pub fn write(&self, window: &[Row], inputs: &mut [f32]) {
        let missing = self.window - window.len();
        if missing > 0 {
            inputs.fill(0.0);
        }
        for (step, row) in (missing..).zip(window) {
            let channels = self.channels_of(row, window);
            let scales = self
                .bounds
                .iter()
                .zip(self.scaling.mean.iter().zip(&self.scaling.gain));
            for ((input, value), ([low, high], (mean, gain))) in inputs[step..]
                .iter_mut()
                .step_by(self.window)
                .zip(channels.values)
                .zip(scales)
            {
                *input = (value.max(*low).min(*high) - mean) * gain;
            }
        }
    }

    pub fn inputs(&self, window: &[Row]) -> Vec<f32> {
        let mut inputs = vec![0.0; self.bounds.len() * self.window];
        self.write(window, &mut inputs);
        inputs
    }

    /// What a model's outputs are measured from.
    pub fn origin(&self, window: &[Row]) -> [f32; 6] {
        let last = &window[window.len() - 1];
        let Statistics { mean, std, .. } = last.statistics;
        let mean = if self.guided {
            expected(last, window).next
        } else {
            mean
        };
        if self.relative {
            [mean, std, mean, mean, mean, mean]
        } else {
            [0.0; 6]
        }
    }

    #[inline(always)]
    fn channels_of(&self, row: &Row, window: &[Row]) -> Channels {
        let last = &window[window.len() - 1];
        let (
            mut channels,
            Statistics {
                mean,
                std,
                min,
                max,
                q1,
                q3,
            },
        ) = (Channels::default(), row.statistics);
        let settings = [
            row.power_w,
            row.speed_mm_s,
            row.energy_density_j_mm3,
            row.layer,
        ];
        match (self.features, self.relative) {
            (Features::Physical, _) => {}
            (_, false) => channels.add(false, [mean, std, min, max, q1, q3]),
            (_, true) => {
                channels.add(
                    true,
                    [
                        mean - last.statistics.mean,
                        std,
                        min - mean,
                        max - mean,
                        q1 - mean,
                        q3 - mean,
                    ],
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
                    [
                        turn_sin,
                        turn_cos,
                        (dx * cos + dy * sin).abs(),
                        (dy * cos - dx * sin).abs(),
                        row.order,
                    ],
                );
            }
        }
        if self.previous_layer {
            channels.add(
                self.relative,
                [row.below - if self.relative { last.below } else { 0.0 }],
            );
        }
        if self.guided {
            let ExpectedMeans { own, next, offset } = expected(row, window);
            channels.add(true, [mean - own, next - own, offset]);
        }
        channels
    }

    /// How unsteady a window is: the mean size of the steps between its sections, beyond the expected ones.
    pub(super) fn unrest(&self, window: &[Row]) -> f32 {
        let gap = |row: &Row| {
            row.statistics.mean
                - row
                    .expected
                    .filter(|_| self.guided)
                    .map_or(0.0, |expected| expected.own)
        };
        window
            .array_windows()
            .map(|[a, b]| (gap(b) - gap(a)).abs())
            .sum::<f32>()
            / (window.len().max(2) - 1) as f32
    }
}

/// What is expected of a `row` of `window`. Where nothing is, as in a part's first layer, a flat level stands
/// in: halfway between the window's last section and its mean.
#[inline(always)]
fn expected(row: &Row, window: &[Row]) -> ExpectedMeans {
    row.expected.unwrap_or_else(|| {
        let window_mean = mean(window.iter().map(|row| row.statistics.mean));
        let level = f32::midpoint(window[window.len() - 1].statistics.mean, window_mean);
        ExpectedMeans {
            own: level,
            next: level,
            offset: 0.0,
        }
    })
}

fn settings(row: &Row) -> [f32; 3] {
    [row.power_w, row.speed_mm_s, row.energy_density_j_mm3]
}

fn range(values: impl Iterator<Item = f32>) -> [f32; 2] {
    values.fold([f32::MAX, f32::MIN], |[low, high], value| {
        [low.min(value), high.max(value)]
    })
}
