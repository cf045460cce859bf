//! Two charts of an ended layer's level against its expectation, with one point for each layer.
//!
//! A Shewhart chart finds a single layer that is far off. A two-sided tabular CUSUM chart finds a
//! drift that is too slow for that. With `z` the level's residual in standard deviations, `k` the
//! slack and `h` the decision interval:
//!
//! ```text
//! up   = max(0, up   + z - k)
//! down = max(0, down - z - k)      signal if up > h or down > h
//! ```

use super::EndedLayer;
use crate::emission::alarms::charts::{COLD_WIDENING, LEVEL_WIDTH};
use crate::emission::alarms::profile::Cusum;
use crate::emission::alarms::{AlarmCause, AlarmKind, Expectation, Signal};

/// The slack `k`: the residual that each layer is allowed, in standard deviations.
const CUSUM_SLACK: f32 = 0.5;
/// The decision interval `h`, in standard deviations.
const CUSUM_LIMIT: f32 = 4.6;
/// A layer's residual counts as at most this many standard deviations.
const MAX_CUSUM_STEP: f32 = 3.0;
/// A layer that signals by itself is weak evidence of a drift. In the sums that are carried to the
/// next layer, it counts as at most this many standard deviations.
const MAX_OUTLIER_STEP: f32 = 2.0;
/// The sums are carried to the next layer only up to this value, so that the first healthy layer
/// after a fault raises no alarm.
const MAX_CARRIED_SUM: f32 = 2.8;

impl EndedLayer<'_> {
    /// Tests the median residual against the level chart's limit. During the layer that chart
    /// plots the mean residual, which a cool contour holds back.
    pub(super) fn level_signal(&self) -> Option<Signal> {
        let expectation = self.comparable_expectation()?;
        let margin = LEVEL_WIDTH * expectation.level_deviation;
        if self.level_residual.abs() > margin {
            Some(self.signal(AlarmCause::Level, expectation, margin))
        } else {
            None
        }
    }

    /// Tests the CUSUM chart.
    pub(super) fn drift_signal(&self) -> Option<Signal> {
        let expectation = self.comparable_expectation()?;
        let sums = self.updated_cusum(expectation, MAX_CUSUM_STEP);
        let has_drifted = sums.up.max(sums.down) > CUSUM_LIMIT;
        if !has_drifted {
            return None;
        }

        // Users see the limit as a level: the one that would just have taken the sum to `h`.
        let carried = expectation.drift;
        let width = if self.level_residual > 0.0 {
            CUSUM_LIMIT + CUSUM_SLACK - carried.up
        } else {
            COLD_WIDENING * (CUSUM_LIMIT + CUSUM_SLACK - carried.down)
        };
        let margin = width * expectation.level_deviation;
        Some(self.signal(AlarmCause::Drift, expectation, margin))
    }

    /// The sums that the next layer starts from. A new cross-section resets them.
    pub(super) fn carried_cusum(&self) -> Cusum {
        let Some(expectation) = self.comparable_expectation() else {
            return Cusum::default();
        };

        let is_outlier = self.level_signal().is_some();
        let max_step = if is_outlier {
            MAX_OUTLIER_STEP
        } else {
            MAX_CUSUM_STEP
        };
        let sums = self.updated_cusum(expectation, max_step);
        Cusum {
            up: sums.up.min(MAX_CARRIED_SUM),
            down: sums.down.min(MAX_CARRIED_SUM),
        }
    }

    /// The level that the layer would have had with an average scan pattern.
    pub(super) fn pattern_free_level(&self, expectation: &Expectation) -> f32 {
        expectation.recent_level + self.level_residual
    }

    /// The sums after this layer, which counts as at most `max_step` standard deviations.
    fn updated_cusum(&self, expectation: &Expectation, max_step: f32) -> Cusum {
        let deviation = if self.level_residual < 0.0 {
            COLD_WIDENING * expectation.level_deviation
        } else {
            expectation.level_deviation
        };
        let z = (self.level_residual / deviation).clamp(-max_step, max_step);

        let carried = expectation.drift;
        Cusum {
            up: (carried.up + z - CUSUM_SLACK).max(0.0),
            down: (carried.down - z - CUSUM_SLACK).max(0.0),
        }
    }

    /// A signal whose limit lies `margin` from the recent level, on the side of this layer.
    fn signal(&self, cause: AlarmCause, expectation: &Expectation, margin: f32) -> Signal {
        Signal {
            kind: AlarmKind::of_residual(self.level_residual),
            cause,
            value: self.pattern_free_level(expectation),
            limit: expectation.recent_level + margin.copysign(self.level_residual),
        }
    }
}
