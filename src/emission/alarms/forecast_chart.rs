//! The design of the EWMA chart of forecasts, and its calibration during training.
//!
//! Sections are autocorrelated, so a textbook multiple of the standard deviation would not give the
//! textbook rate of false alarms. The chart's width is calibrated to a chosen rate instead.

use serde::{Deserialize, Serialize};

use super::Expectation;
use super::baseline::RecentLevel;
use crate::learn::metrics::quantile;

/// Tukey's fence: an outlier lies more than this many interquartile ranges above the upper
/// quartile.
const TUKEY_FENCE: f64 = 1.5;
/// The chart's width if no training layer has both an expectation and forecasts.
const UNCALIBRATED_WIDTH: f32 = 10.0;

/// The two parameters of an EWMA chart of forecasts.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct ForecastChart {
    /// The weight of the newest forecast, usually called λ.
    pub smoothing: f32,
    /// How many standard deviations the upper control limit lies above the baseline's centre.
    pub width: f32,
}

impl ForecastChart {
    /// Finds the narrowest chart that raises at most `false_alarms_per_1000` sections on the
    /// healthy layers. `layers` gives each layer's expectation and its forecast means.
    ///
    /// Overheating is not labelled. So a layer counts as healthy unless the peak of its EWMA is an
    /// outlier among the peaks of all layers.
    pub fn calibrate<'a>(
        layers: impl Iterator<Item = (&'a Expectation, Vec<f32>)>,
        smoothing: f32,
        false_alarms_per_1000: f64,
    ) -> Self {
        let mut chart = Self {
            smoothing,
            width: UNCALIBRATED_WIDTH,
        };

        let mut sections = 0;
        let mut peaks = Vec::new();
        for (expectation, forecasts) in layers {
            sections += forecasts.len();
            peaks.extend(chart.standardised_peak(expectation.baseline, &forecasts));
        }

        peaks.sort_by(f32::total_cmp);
        let q1 = quantile(&peaks, 0.25);
        let q3 = quantile(&peaks, 0.75);
        let upper_fence = q3 + TUKEY_FENCE * (q3 - q1);
        peaks.retain(|&peak| f64::from(peak) <= upper_fence);

        // Each peak above the limit is one false alarm.
        let allowed_alarms = (false_alarms_per_1000 / 1000.0 * sections as f64) as usize;
        if !peaks.is_empty() {
            let highest = peaks.len() - 1;
            chart.width = peaks[highest.saturating_sub(allowed_alarms)];
        }
        chart
    }

    /// The EWMA that follows `previous` once `value` has been added.
    pub(super) fn smooth(self, previous: f32, value: f32) -> f32 {
        previous + self.smoothing * (value - previous)
    }

    /// The highest EWMA of a layer's `forecasts`, in standard deviations above the baseline's
    /// centre. `None` if there is no finite one.
    fn standardised_peak(self, baseline: RecentLevel, forecasts: &[f32]) -> Option<f32> {
        let mut ewma = baseline.centre;
        let mut peak = f32::NEG_INFINITY;
        for &forecast in forecasts {
            ewma = self.smooth(ewma, forecast);
            peak = peak.max(ewma);
        }

        let standardised = (peak - baseline.centre) / baseline.deviation;
        if standardised.is_finite() {
            Some(standardised)
        } else {
            None
        }
    }
}
