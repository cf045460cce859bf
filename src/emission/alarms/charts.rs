//! The control charts on a layer's measured section means.
//!
//! A whole layer reads a little high or low, and within it the level wanders. So the gap to the expectation
//! is charted twice:
//!
//! - The *local* chart is the mean of the last few gaps, less a slowly following offset. It finds a hot or cold
//!   stretch. The most extreme of those gaps is left out, since healthy layers have single spikes.
//! - The *level* chart is the mean gap so far. It finds a layer that is off throughout.
//!
//! A spike far beyond those of healthy layers raises a local alarm by itself.
//!
//! A third chart holds an EWMA of the means themselves to the part's fixed limit, if it has one.

use serde::{Deserialize, Serialize};

use super::{AlarmCause, AlarmKind, Expected, Rules, Signal, sensor};
use crate::emission::Statistics;
use crate::learn::metrics::mean;

/// The local chart looks at so many sections.
const LOCAL_SECTIONS: usize = 4;
/// The weight of the newest section in the EWMA of the means.
const SMOOTHING: f32 = 0.3;
/// A section counts as at most so many standard deviations.
const GREATEST_GAP: f32 = 4.0;
/// The local chart's limit stays within this, or no gap could reach it.
const GREATEST_LIMIT: f32 = 3.5;
const LEAST_LIMIT: f32 = 0.5;
/// A longer layer has more chances to pass a limit by noise. So beyond this many sections, the local chart's
/// limit widens by this share for each factor of e in length.
const SHORT_LAYER_SECTIONS: f32 = 50.0;
const LENGTH_WIDENING: f32 = 0.04;
/// The cold side has wider limits, since heat that went unnoticed below makes healthy layers look cold.
pub(super) const COLD_WIDENING: f32 = 1.35;
/// One section is a spike if its mean lies this many standard deviations above its expectation, and its mean
/// and its upper quartile are this many times that.
const SPIKE_WIDTH: f32 = 8.0;
const SPIKE_FACTOR: f32 = 1.4;
/// The least weight of a section in the offset, and the most standard deviations that it counts as there.
const OFFSET_WEIGHT: f32 = 0.06;
const GREATEST_OFFSET_STEP: f32 = 2.0;
/// The level chart's limit, in its standard deviations.
pub(super) const LEVEL_WIDTH: f32 = 4.2;
/// An alarm clears only once its charts are back within this share of their limits, so that one episode
/// raises one alarm.
const RELEASE_SHARE: f32 = 0.6;
/// The chart of a fixed limit counts from this share below it.
const LIMIT_MARGIN: f32 = 0.02;
/// A sensor alarm stands for so many sections after the last faulty one.
const SENSOR_HOLD: u32 = 2;

/// One chart after a section.
#[derive(Clone, Copy)]
struct Point {
    cause: AlarmCause,
    /// The distance from the centre, as a share of the distance to the limit on that side.
    score: f32,
    value: f32,
    limit: f32,
}

impl Point {
    /// A chart that stands at `gap` from `centre`, and whose limit is `reach` away on that side.
    fn new(cause: AlarmCause, centre: f32, gap: f32, reach: f32) -> Self {
        Self {
            cause,
            score: gap / reach,
            value: centre + gap,
            limit: centre + reach.copysign(gap),
        }
    }

    fn signal(self) -> Signal {
        Signal {
            kind: AlarmKind::of_gap(self.score),
            cause: self.cause,
            value: self.value,
            limit: self.limit,
        }
    }
}

/// The charts after a section.
pub(super) struct Step {
    /// That of the chart that is furthest out. Beyond 1 or -1, it is past its limit.
    pub score: Option<f32>,
    pub alarm: Option<Signal>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Charts {
    /// The latest gaps about the offset, in standard deviations, the oldest first.
    recent: [f32; LOCAL_SECTIONS],
    offset: f32,
    offset_sections: u32,
    gap_sum: f32,
    gap_sections: u32,
    /// The EWMA of the means.
    pub smoothed: Option<f32>,
    /// The side on which a chart was past its limit after the section before.
    passed_before: Option<AlarmKind>,
    standing: Option<Signal>,
    sensor_hold: u32,
}

impl Charts {
    /// The mean of the latest gaps, by whose spread the local chart's limit is set.
    pub fn recent_gap(&self) -> f32 {
        self.recent.iter().sum::<f32>() / LOCAL_SECTIONS as f32
    }

    pub fn step(
        &mut self,
        section: &Statistics,
        expected: Option<Expected<'_>>,
        rules: &Rules<'_>,
    ) -> Step {
        let band = expected.map(|expected| expected.own.band(rules.band_factor));
        if let Some(fault) = sensor::fault(section, band) {
            self.standing = Some(fault);
            self.sensor_hold = SENSOR_HOLD;
            return Step {
                score: None,
                alarm: self.standing,
            };
        }
        if self.sensor_hold > 0 {
            self.sensor_hold -= 1;
            return Step {
                score: None,
                alarm: self.standing,
            };
        }

        let gap = expected.map(|expected| (expected, section.mean - expected.own.mean));
        let points = [
            expected.and_then(|expected| self.spike_point(section, expected)),
            gap.map(|(expected, gap)| self.local_point(gap, expected, rules.width)),
            gap.map(|(expected, gap)| self.level_point(gap, expected)),
            self.limit_point(section.mean, rules.parameters.limit),
        ];
        let points = || points.iter().flatten().copied();
        let leading = points().max_by(|a, b| a.score.abs().total_cmp(&b.score.abs()));
        self.standing = match self.standing {
            Some(alarm) => points()
                .filter(|point| {
                    point.signal().kind == alarm.kind && point.score.abs() >= RELEASE_SHARE
                })
                .max_by(|a, b| a.score.abs().total_cmp(&b.score.abs()))
                .map(Point::signal),
            None => points().find(|point| self.raises(point)).map(Point::signal),
        };
        self.passed_before = leading
            .filter(|point| point.score.abs() > 1.0)
            .map(|point| point.signal().kind);
        if let (Some((expected, gap)), None) = (gap, self.standing) {
            self.follow_offset(gap, expected);
        }
        Step {
            score: leading.map(|point| point.score),
            alarm: self.standing,
        }
    }

    /// The section in which a sensor fails looks hot or cold, and only the next shows why. The local chart
    /// leaves out such a section. The others must pass their limits twice in a row.
    fn raises(&self, point: &Point) -> bool {
        let is_confirmed =
            point.cause == AlarmCause::Local || self.passed_before == Some(point.signal().kind);
        point.score.abs() > 1.0 && is_confirmed
    }

    /// How many sections the offset rests on. Before the first, the level's known spread counts as some.
    fn offset_evidence(&self, expected: Expected<'_>) -> f32 {
        self.offset_sections as f32 + expected.layer.prior_sections()
    }

    /// The standard deviation of a section's gap about the offset, with the doubt in that.
    fn local_deviation(&self, expected: Expected<'_>) -> f32 {
        let offset_deviation =
            expected.layer.section_deviation / self.offset_evidence(expected).sqrt();
        expected.own.deviation.hypot(offset_deviation)
    }

    /// `None` unless the section is a spike. A few readings of a sensor that begins to saturate lift the
    /// mean too, but not the quartile.
    fn spike_point(&self, section: &Statistics, expected: Expected<'_>) -> Option<Point> {
        let centre = expected.own.mean + self.offset;
        let by_noise = SPIKE_WIDTH * self.local_deviation(expected);
        let reach = by_noise.max((SPIKE_FACTOR - 1.0) * centre.abs());
        let is_spike = section.mean.min(section.q3) > centre + reach;
        is_spike.then(|| Point::new(AlarmCause::Local, centre, section.mean - centre, reach))
    }

    fn local_point(&mut self, gap: f32, expected: Expected<'_>, width: f32) -> Point {
        let deviation = self.local_deviation(expected);
        self.recent.rotate_left(1);
        self.recent[LOCAL_SECTIONS - 1] =
            ((gap - self.offset) / deviation).clamp(-GREATEST_GAP, GREATEST_GAP);
        let mut sorted = self.recent;
        sorted.sort_by(f32::total_cmp);
        let without_highest = mean(sorted[..LOCAL_SECTIONS - 1].iter().copied());
        let without_lowest = mean(sorted[1..].iter().copied());
        let excess_length = (expected.layer.length / SHORT_LAYER_SECTIONS).max(1.0);
        let width = width * (1.0 + LENGTH_WIDENING * excess_length.ln());
        let (local, width) = if without_highest > 0.0 {
            (without_highest, width)
        } else {
            (without_lowest.min(0.0), COLD_WIDENING * width)
        };
        let limit = (width * expected.layer.chart_deviation).clamp(LEAST_LIMIT, GREATEST_LIMIT);
        Point::new(
            AlarmCause::Local,
            expected.own.mean + self.offset,
            local * deviation,
            limit * deviation,
        )
    }

    /// A running mean at first, and then an EWMA.
    fn follow_offset(&mut self, gap: f32, expected: Expected<'_>) {
        let greatest = GREATEST_OFFSET_STEP * self.local_deviation(expected);
        let weight = (1.0 / (self.offset_evidence(expected) + 1.0)).max(OFFSET_WEIGHT);
        self.offset += weight * (gap - self.offset).clamp(-greatest, greatest);
        self.offset_sections += 1;
    }

    fn level_point(&mut self, gap: f32, expected: Expected<'_>) -> Point {
        let layer = expected.layer;
        // A mean over part of a layer varies more than one over all of it.
        let sampling = (1.0 / (self.gap_sections + 1) as f32 - 1.0 / layer.length).max(0.0);
        let reach = LEVEL_WIDTH
            * layer
                .level_deviation
                .hypot(layer.section_deviation * sampling.sqrt());
        // Otherwise one fierce stretch would hold this chart up for the rest of the layer.
        self.gap_sum += gap.clamp(-2.0 * reach, 2.0 * reach);
        self.gap_sections += 1;
        Point::new(
            AlarmCause::Level,
            expected.own.mean,
            self.gap_sum / self.gap_sections as f32,
            reach,
        )
    }

    /// `None` while the means are well below the limit.
    fn limit_point(&mut self, mean: f32, limit: Option<f64>) -> Option<Point> {
        let smoothed = self.smoothed.get_or_insert(mean);
        *smoothed += SMOOTHING * (mean - *smoothed);
        let limit = limit? as f32;
        let margin = (LIMIT_MARGIN * limit.abs()).max(f32::EPSILON);
        let centre = limit - margin;
        (*smoothed > centre)
            .then(|| Point::new(AlarmCause::Limit, centre, *smoothed - centre, margin))
    }
}
