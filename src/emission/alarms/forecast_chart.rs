//! The emission paper's early warning: an EWMA of the forecasts, against an upper control limit.
//!
//! A part's level depends on its parameters and its height, so the limit follows its last healthy layers.
//! Sections are autocorrelated, so the distance is not a textbook multiple but calibrated to a rate of false
//! alarms. Where a layer is expected to run hot, the limit gives way to the expected band.

use serde::{Deserialize, Serialize};

use super::history::Profile;
use super::{AlarmCause, AlarmKind, Expectation, Expected, Rules, Signal};
use crate::learn::metrics::{mean, median, quantile};

/// How many layers below set the limit.
const BASELINE_LAYERS: usize = 5;
/// A baseline of so many sections has its deviation doubled, and a longer one widened less.
const DOUBTFUL_SECTIONS: f32 = 100.0;
/// The mean distance between two normal values, in standard deviations.
const MOVING_RANGE_DEVIATIONS: f32 = 1.128;
/// Tukey's fence: an outlier lies more than so many interquartile ranges above the upper quartile.
const FENCE: f64 = 1.5;
/// For training data that has no layer with one below it.
const UNCALIBRATED_WIDTH: f32 = 10.0;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct ForecastChart {
    /// The weight of the newest forecast.
    pub smoothing: f32,
    /// How many standard deviations the limit lies above the median.
    pub width: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Baseline {
    centre: f32,
    deviation: f32,
}

impl Baseline {
    /// The median, and the deviation by the mean moving range. A level that changes along a layer hardly
    /// widens that, as it would a deviation around the centre.
    pub fn of(profiles: &[&Profile]) -> Self {
        let recent = &profiles[profiles.len().saturating_sub(BASELINE_LAYERS)..];
        let means: Vec<f32> = recent
            .iter()
            .flat_map(|profile| &profile.means)
            .copied()
            .collect();
        let moving_range =
            mean(means.array_windows().map(|[a, b]| (b - a).abs())).max(f32::EPSILON);
        let doubt = 1.0 + DOUBTFUL_SECTIONS / means.len() as f32;
        Self {
            centre: median(means),
            deviation: doubt * moving_range / MOVING_RANGE_DEVIATIONS,
        }
    }
}

/// A layer's chart so far.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ChartState {
    pub(super) ewma: Option<f32>,
    pub(super) limit: Option<f32>,
    /// The same EWMA of the expected band's upper edge.
    band_top: Option<f32>,
    /// For how many sections in a row the limit has been passed.
    sections_above: u32,
}

impl ChartState {
    /// Takes the `forecast` that was made when a section ended.
    pub fn step(
        &mut self,
        forecast: f32,
        expected: Option<Expected<'_>>,
        rules: &Rules<'_>,
    ) -> Option<Signal> {
        let chart = rules.forecast_chart?;
        let baseline = expected.map(|expected| expected.layer.baseline);
        let start = baseline.map_or(forecast, |baseline| baseline.centre);
        let ewma = chart.smooth(&mut self.ewma, start, forecast);
        let adaptive_limit = expected.map(|Expected { layer, next, .. }| {
            let band = next.band(rules.band_factor);
            let band_top =
                chart.smooth(&mut self.band_top, start + band.high - band.mean, band.high);
            band_top.max(layer.baseline.centre + chart.width * layer.baseline.deviation)
        });
        self.limit = rules
            .parameters
            .limit
            .map(|limit| limit as f32)
            .or(adaptive_limit);
        let limit = self.limit?;

        // It takes two sections to raise an alarm, since the one in which a sensor fails spoils a forecast.
        // Clearing only halfway back keeps one episode from raising many.
        let stands = self.sections_above >= 2;
        let halfway = baseline.map_or(limit, |baseline| {
            f32::midpoint(baseline.centre, limit).min(limit)
        });
        let threshold = if stands {
            halfway.max(self.band_top.unwrap_or(halfway).min(limit))
        } else {
            limit
        };
        self.sections_above = if ewma > threshold {
            self.sections_above + 1
        } else {
            0
        };
        let signal = Signal {
            kind: AlarmKind::Hot,
            cause: AlarmCause::Forecast,
            value: ewma,
            limit,
        };
        (self.sections_above >= 2).then_some(signal)
    }
}

impl ForecastChart {
    fn smooth(self, ewma: &mut Option<f32>, start: f32, value: f32) -> f32 {
        let ewma = ewma.get_or_insert(start);
        *ewma += self.smoothing * (value - *ewma);
        *ewma
    }

    /// The narrowest chart that at most `per_1000` healthy layers pass in 1,000 sections. `layers` gives each
    /// layer's expectation and its forecasts.
    ///
    /// Nobody labels overheating, so a layer counts as healthy unless its peak is an outlier among the
    /// layers' peaks.
    pub fn calibrate<'a>(
        layers: impl Iterator<Item = (&'a Expectation, Vec<f32>)>,
        smoothing: f32,
        per_1000: f64,
    ) -> Self {
        let chart = Self {
            smoothing,
            width: UNCALIBRATED_WIDTH,
        };
        let mut sections = 0;
        let mut peaks = Vec::new();
        for (expectation, forecasts) in layers {
            let Baseline { centre, deviation } = expectation.baseline;
            let mut ewma = None;
            let peak = forecasts
                .iter()
                .map(|&forecast| chart.smooth(&mut ewma, centre, forecast))
                .reduce(f32::max);
            peaks.extend(
                peak.map(|peak| (peak - centre) / deviation)
                    .filter(|peak| peak.is_finite()),
            );
            sections += forecasts.len();
        }
        peaks.sort_by(f32::total_cmp);
        let [low, high] = [0.25, 0.75].map(|share| quantile(&peaks, share));
        peaks.retain(|&peak| f64::from(peak) <= high + FENCE * (high - low));
        let allowed = (per_1000 / 1000.0 * sections as f64) as usize;
        let width = peaks.iter().rev().nth(allowed).or(peaks.first());
        Self {
            width: width.copied().unwrap_or(UNCALIBRATED_WIDTH),
            ..chart
        }
    }
}
