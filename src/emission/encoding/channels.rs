//! The values that one section contributes to a network's inputs.
//!
//! The channels come in four groups, in this order. Stored models depend on the order.
//!
//! | Group | Present | Channels | Channels of a relative model |
//! |---|---|---|---|
//! | Statistics | Unless the features are physical | 6 | 7 |
//! | Physical values | Unless the features are statistical | 8 | 9 |
//! | The layer below | With `previous_layer` | 1 | 1 |
//! | The expectation | With `guided` | 3 | 3 |

use super::{Encoding, Features};
use crate::emission::{ExpectedMeans, FeatureRow};
use crate::learn::metrics::mean;

/// The number of channels of a relative model with all four groups.
const MAX_CHANNELS: usize = 20;
/// The channel of the power in a relative model with all features. Speed and energy density follow.
pub(super) const RELATIVE_SETTINGS_CHANNEL: usize = 7;

/// One section's inputs before clamping and scaling. They are made for every step of every window,
/// so they live on the stack.
#[derive(Default)]
pub(super) struct Channels {
    pub values: [f32; MAX_CHANNELS],
    /// Whether each channel is a change, and not an absolute value.
    pub is_change: [bool; MAX_CHANNELS],
    /// The number of channels in use.
    pub count: usize,
}

impl Encoding {
    /// The channels of one `row` of `window`.
    #[inline(always)]
    pub(super) fn channels_of(&self, row: &FeatureRow, window: &[FeatureRow]) -> Channels {
        let last = &window[window.len() - 1];
        let mut channels = Channels::default();

        if self.features != Features::Physical {
            if self.relative {
                channels.add_relative_statistics(row, last);
            } else {
                let own = row.statistics;
                channels.add_absolute([own.mean, own.std, own.min, own.max, own.q1, own.q3]);
            }
        }

        if self.features != Features::Statistical {
            channels.add_absolute(row.beam_inputs());
            channels.add_absolute([row.layer]);
            if self.relative {
                channels.add_relative_geometry(row, last);
            } else {
                channels.add_absolute([row.scan_angle_deg, row.x_mm, row.y_mm, row.order]);
            }
        }

        if self.previous_layer {
            if self.relative {
                channels.add_changes([row.below - last.below]);
            } else {
                channels.add_absolute([row.below]);
            }
        }

        if self.guided {
            let expected = expected_means(row, window);
            let residual = row.statistics.mean - expected.own;
            let expected_step = expected.next - expected.own;
            channels.add_changes([residual, expected_step, expected.offset]);
        }
        channels
    }
}

impl Channels {
    /// The channels in use.
    pub fn as_slice(&self) -> &[f32] {
        &self.values[..self.count]
    }

    /// Adds the mean as a change from the window's `last` section, the spread of the readings
    /// around that mean, and then the mean itself.
    #[inline(always)]
    fn add_relative_statistics(&mut self, row: &FeatureRow, last: &FeatureRow) {
        let own = row.statistics;
        self.add_changes([
            own.mean - last.statistics.mean,
            own.std,
            own.min - own.mean,
            own.max - own.mean,
            own.q1 - own.mean,
            own.q3 - own.mean,
        ]);
        self.add_absolute([own.mean]);
    }

    /// Adds the scan angle, the distance from the window's `last` section, and the order.
    ///
    /// The distance is measured along and across the last section's hatch lines, so that a layer
    /// looks the same at any hatch angle.
    #[inline(always)]
    fn add_relative_geometry(&mut self, row: &FeatureRow, last: &FeatureRow) {
        let (sin, cos) = last.scan_angle_deg.to_radians().sin_cos();
        let dx = row.x_mm - last.x_mm;
        let dy = row.y_mm - last.y_mm;
        let along = (dx * cos + dy * sin).abs();
        let across = (dy * cos - dx * sin).abs();

        // Lines at 0° and at 180° are the same, so the angle is doubled to make it periodic.
        let (angle_sin, angle_cos) = (2.0 * row.scan_angle_deg.to_radians()).sin_cos();
        self.add_absolute([angle_sin, angle_cos, along, across, row.order]);
    }

    #[inline(always)]
    fn add_changes<const N: usize>(&mut self, values: [f32; N]) {
        self.is_change[self.count..self.count + N].fill(true);
        self.append(values);
    }

    #[inline(always)]
    fn add_absolute<const N: usize>(&mut self, values: [f32; N]) {
        self.is_change[self.count..self.count + N].fill(false);
        self.append(values);
    }

    #[inline(always)]
    fn append<const N: usize>(&mut self, values: [f32; N]) {
        self.values[self.count..self.count + N].copy_from_slice(&values);
        self.count += N;
    }
}

/// What is expected of one `row` of `window`.
///
/// A layer may have no expectation, as a part's first layer has none. A flat level then stands in,
/// halfway between the window's last section and the window's mean.
#[inline(always)]
pub(super) fn expected_means(row: &FeatureRow, window: &[FeatureRow]) -> ExpectedMeans {
    if let Some(expected) = row.expected {
        return expected;
    }

    let window_mean = mean(window.iter().map(|row| row.statistics.mean));
    let last_mean = window[window.len() - 1].statistics.mean;
    let level = f32::midpoint(last_mean, window_mean);
    ExpectedMeans {
        own: level,
        next: level,
        offset: 0.0,
    }
}
