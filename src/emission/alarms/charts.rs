//! The control charts on a layer's measured section means.
//!
//! A healthy layer reads a little high or low as a whole, and its level wanders along the path. So
//! no single chart of the residuals finds all faults:
//!
//! | Chart | Plots | Finds |
//! |---|---|---|
//! | Spike | One residual minus the offset (a Shewhart chart) | One section that is far too hot |
//! | Local | A trimmed moving average of the same, standardised | A hot or cold stretch |
//! | Level | The cumulative mean of the residuals | A layer that is off throughout |
//! | Fixed limit | An EWMA of the means themselves | A level above the part's fixed limit |
//!
//! The charts share one alarm, which has hysteresis: it is raised at a control limit, but clears
//! only well inside the limits.

use serde::{Deserialize, Serialize};

use super::{AlarmCause, AlarmKind, AlarmRules, ExpectedSection, Signal, sensor};
use crate::emission::Statistics;
use crate::learn::metrics::mean;

/// An alarm clears once all charts are back within this share of their limits, so that one episode
/// raises one alarm.
const CLEARING_SHARE: f32 = 0.6;
/// A sensor alarm stands for this many sections after the last faulty one.
const SENSOR_HOLD_SECTIONS: u32 = 2;
/// The limits on the cold side are this many times as wide, because heat that went unnoticed in the
/// layers below makes healthy layers look cold.
pub(super) const COLD_WIDENING: f32 = 1.35;

/// A spike lies at least this many standard deviations above the centre line.
const SPIKE_WIDTH: f32 = 8.0;
/// A spike also reads at least this many times the centre line.
const SPIKE_FACTOR: f32 = 1.4;

/// The number of sections in the local chart's moving average.
const LOCAL_SECTIONS: usize = 4;
/// A residual counts as at most this many standard deviations in the local chart.
const MAX_LOCAL_RESIDUAL: f32 = 4.0;
/// The highest limit of the local chart, in standard deviations of a residual. The clamped
/// residuals must be able to pass it.
const MAX_LOCAL_LIMIT: f32 = 3.5;
const MIN_LOCAL_LIMIT: f32 = 0.5;
/// A longer layer has more chances to pass a limit through noise. So the local chart's limit widens
/// for layers of more than this many sections.
const SHORT_LAYER_SECTIONS: f32 = 50.0;
/// It widens by this share for each factor of e in length.
const LENGTH_WIDENING: f32 = 0.04;

/// The smallest weight of a new residual in the offset.
const MIN_OFFSET_WEIGHT: f32 = 0.06;
/// A residual counts as at most this many standard deviations from the offset when updating it.
const MAX_OFFSET_STEP: f32 = 2.0;

/// The level chart's control limit, in its standard deviations.
pub(super) const LEVEL_WIDTH: f32 = 4.2;
/// A residual counts as at most this many times the level chart's margin. Otherwise one very hot
/// stretch would keep that chart beyond its limit for the rest of the layer.
const MAX_LEVEL_RESIDUAL: f32 = 2.0;

/// The weight of the newest section in the EWMA of the means.
const EWMA_WEIGHT: f32 = 0.3;
/// The centre line of the fixed limit's chart lies this share below the limit.
const FIXED_LIMIT_MARGIN: f32 = 0.02;

/// The state of the charts within one layer.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Charts {
    /// The latest residuals minus the offset, in standard deviations. The oldest comes first.
    recent: [f32; LOCAL_SECTIONS],
    /// A robust estimate of the layer's offset. It follows the residuals slowly, and not at all
    /// while an alarm stands.
    offset: f32,
    /// The number of sections that have updated `offset`.
    offset_sections: u32,
    /// The sum of the residuals in the level chart.
    #[serde(rename = "gap_sum")]
    residual_sum: f32,
    #[serde(rename = "gap_sections")]
    residual_count: u32,
    /// The EWMA of the means.
    pub smoothed: Option<f32>,
    /// The side on which a chart was beyond its limit after the previous section.
    passed_before: Option<AlarmKind>,
    standing: Option<Signal>,
    /// For how many more sections a sensor alarm is held.
    sensor_hold: u32,
}

/// What the charts show after a section.
pub(super) struct ChartOutcome {
    /// The score of the chart that is furthest from its centre line. The limits are 1 and -1.
    pub score: Option<f32>,
    /// The alarm that stands now.
    pub alarm: Option<Signal>,
}

impl Charts {
    /// The untrimmed moving average of the local chart. Its spread sets that chart's limit in the
    /// layers above.
    pub fn moving_average(&self) -> f32 {
        self.recent.iter().sum::<f32>() / LOCAL_SECTIONS as f32
    }

    /// Adds the layer's next section to the charts.
    pub fn step(
        &mut self,
        section: &Statistics,
        expected: Option<ExpectedSection<'_>>,
        rules: &AlarmRules<'_>,
    ) -> ChartOutcome {
        let band = expected.map(|expected| expected.own.band(rules.band_factor));
        if self.update_sensor_alarm(sensor::fault(section, band)) {
            // Faulty readings stay out of the charts.
            return ChartOutcome {
                score: None,
                alarm: self.standing,
            };
        }

        let points = self.plot(section, expected, rules);
        let points = points.iter().flatten().copied();
        let alarming_point = match self.standing {
            Some(alarm) => furthest(points.clone().filter(|point| point.sustains(alarm))),
            None => points.clone().find(|&point| self.is_raised_by(point)),
        };
        self.standing = alarming_point.map(Point::signal);

        let furthest_point = furthest(points);
        self.passed_before = furthest_point
            .filter(|point| point.is_beyond_limit())
            .map(Point::kind);

        if self.standing.is_none()
            && let Some(expected) = expected
        {
            self.update_offset(section.mean - expected.own.mean, expected);
        }
        ChartOutcome {
            score: furthest_point.map(|point| point.score),
            alarm: self.standing,
        }
    }

    /// Raises or holds a sensor alarm, and returns whether one covers this section.
    fn update_sensor_alarm(&mut self, fault: Option<Signal>) -> bool {
        if fault.is_some() {
            self.standing = fault;
            self.sensor_hold = SENSOR_HOLD_SECTIONS;
            true
        } else if self.sensor_hold > 0 {
            self.sensor_hold -= 1;
            true
        } else {
            false
        }
    }

    /// Updates each chart, and returns their new points. If several can raise an alarm, the first
    /// one gives its cause.
    fn plot(
        &mut self,
        section: &Statistics,
        expected: Option<ExpectedSection<'_>>,
        rules: &AlarmRules<'_>,
    ) -> [Option<Point>; 4] {
        let fixed_limit = self.plot_fixed_limit(section.mean, rules.parameters.limit);
        let Some(expected) = expected else {
            return [None, None, None, fixed_limit];
        };

        let residual = section.mean - expected.own.mean;
        let spike = self.plot_spike(section, expected);
        let local = self.plot_local(residual, expected, rules.width);
        let level = self.plot_level(residual, expected);
        [spike, Some(local), Some(level), fixed_limit]
    }

    /// Whether `point` raises a new alarm.
    ///
    /// The section in which a sensor fails looks hot or cold, and only the next one shows why. The
    /// spike and local charts are robust to such a section. The others need two points in a row
    /// beyond the limit.
    fn is_raised_by(&self, point: Point) -> bool {
        let is_confirmed =
            point.cause == AlarmCause::Local || self.passed_before == Some(point.kind());
        point.is_beyond_limit() && is_confirmed
    }

    /// Returns a point only if the section is a spike.
    ///
    /// The upper quartile must pass the limit as well as the mean. A sensor that begins to saturate
    /// lifts the mean with a few readings, but not the quartile.
    fn plot_spike(&self, section: &Statistics, expected: ExpectedSection<'_>) -> Option<Point> {
        let centre = expected.own.mean + self.offset;
        let noise_margin = SPIKE_WIDTH * self.local_deviation(expected);
        let relative_margin = (SPIKE_FACTOR - 1.0) * centre.abs();
        let margin = noise_margin.max(relative_margin);

        let is_spike = section.mean.min(section.q3) > centre + margin;
        if !is_spike {
            return None;
        }
        let distance = section.mean - centre;
        Some(Point::new(AlarmCause::Local, centre, distance, margin))
    }

    /// Plots the mean of the latest standardised residuals. The most extreme one is left out,
    /// because healthy layers have single outliers.
    fn plot_local(&mut self, residual: f32, expected: ExpectedSection<'_>, width: f32) -> Point {
        let deviation = self.local_deviation(expected);
        let standardised = (residual - self.offset) / deviation;
        self.recent.rotate_left(1);
        self.recent[LOCAL_SECTIONS - 1] =
            standardised.clamp(-MAX_LOCAL_RESIDUAL, MAX_LOCAL_RESIDUAL);

        let mut sorted = self.recent;
        sorted.sort_by(f32::total_cmp);
        let without_highest = mean(sorted[..LOCAL_SECTIONS - 1].iter().copied());
        let without_lowest = mean(sorted[1..].iter().copied());

        let relative_length = (expected.layer.length / SHORT_LAYER_SECTIONS).max(1.0);
        let hot_width = width * (1.0 + LENGTH_WIDENING * relative_length.ln());
        let (trimmed_mean, width) = if without_highest > 0.0 {
            (without_highest, hot_width)
        } else {
            (without_lowest.min(0.0), COLD_WIDENING * hot_width)
        };
        let limit = width * expected.layer.chart_deviation;
        let limit = limit.clamp(MIN_LOCAL_LIMIT, MAX_LOCAL_LIMIT);

        let centre = expected.own.mean + self.offset;
        let distance = trimmed_mean * deviation;
        let margin = limit * deviation;
        Point::new(AlarmCause::Local, centre, distance, margin)
    }

    /// Plots the mean of all residuals so far.
    ///
    /// The mean over n of a layer's N sections varies more than the layer's level does. With the
    /// finite population correction, its variance is `level² + section² · (1/n − 1/N)`.
    fn plot_level(&mut self, residual: f32, expected: ExpectedSection<'_>) -> Point {
        let layer = expected.layer;
        self.residual_count += 1;
        let count = self.residual_count as f32;

        let sampling_factor = (1.0 / count - 1.0 / layer.length).max(0.0);
        let sampling_deviation = layer.section_deviation * sampling_factor.sqrt();
        let margin = LEVEL_WIDTH * layer.level_deviation.hypot(sampling_deviation);

        let max_residual = MAX_LEVEL_RESIDUAL * margin;
        self.residual_sum += residual.clamp(-max_residual, max_residual);
        let mean_residual = self.residual_sum / count;
        Point::new(AlarmCause::Level, expected.own.mean, mean_residual, margin)
    }

    /// Updates the EWMA of the means. It returns a point only if the part has a fixed `limit`, and
    /// the EWMA is close to it or above it.
    fn plot_fixed_limit(&mut self, mean: f32, limit: Option<f64>) -> Option<Point> {
        let previous = self.smoothed.unwrap_or(mean);
        let ewma = previous + EWMA_WEIGHT * (mean - previous);
        self.smoothed = Some(ewma);

        let limit = limit? as f32;
        let margin = (FIXED_LIMIT_MARGIN * limit.abs()).max(f32::EPSILON);
        let centre = limit - margin;
        if ewma > centre {
            Some(Point::new(AlarmCause::Limit, centre, ewma - centre, margin))
        } else {
            None
        }
    }

    /// Moves the offset toward `residual`. It is a running mean at first, and becomes an EWMA once
    /// the weight has fallen to its minimum.
    fn update_offset(&mut self, residual: f32, expected: ExpectedSection<'_>) {
        let max_step = MAX_OFFSET_STEP * self.local_deviation(expected);
        let step = (residual - self.offset).clamp(-max_step, max_step);
        let running_mean_weight = 1.0 / (self.offset_sample_size(expected) + 1.0);
        self.offset += running_mean_weight.max(MIN_OFFSET_WEIGHT) * step;
        self.offset_sections += 1;
    }

    /// The number of sections behind the offset, including those that its prior counts as.
    fn offset_sample_size(&self, expected: ExpectedSection<'_>) -> f32 {
        self.offset_sections as f32 + expected.layer.prior_sections()
    }

    /// The standard deviation of a residual minus the offset. It includes the standard error of
    /// the offset.
    fn local_deviation(&self, expected: ExpectedSection<'_>) -> f32 {
        let sample_size = self.offset_sample_size(expected);
        let standard_error = expected.layer.section_deviation / sample_size.sqrt();
        expected.own.deviation.hypot(standard_error)
    }
}

/// One chart's position after a section.
#[derive(Clone, Copy)]
struct Point {
    cause: AlarmCause,
    /// The signed distance from the centre line, as a share of the distance to the limit.
    score: f32,
    /// The plotted value, in the sensor's unit.
    value: f32,
    /// The control limit on the value's side of the centre line.
    limit: f32,
}

impl Point {
    /// A point at a signed `distance` from `centre`, on a side where the limit is `margin` away.
    fn new(cause: AlarmCause, centre: f32, distance: f32, margin: f32) -> Self {
        Self {
            cause,
            score: distance / margin,
            value: centre + distance,
            limit: centre + margin.copysign(distance),
        }
    }

    fn kind(self) -> AlarmKind {
        AlarmKind::of_residual(self.score)
    }

    fn is_beyond_limit(self) -> bool {
        self.score.abs() > 1.0
    }

    /// Whether this point keeps a standing `alarm` from clearing.
    fn sustains(self, alarm: Signal) -> bool {
        self.kind() == alarm.kind && self.score.abs() >= CLEARING_SHARE
    }

    fn signal(self) -> Signal {
        Signal {
            kind: self.kind(),
            cause: self.cause,
            value: self.value,
            limit: self.limit,
        }
    }
}

/// The point that is furthest from its centre line, relative to its limit.
fn furthest(points: impl Iterator<Item = Point>) -> Option<Point> {
    points.max_by(|a, b| a.score.abs().total_cmp(&b.score.abs()))
}
