//! The control charts on a layer's measured section means.
//!
//! A whole layer reads a little high or low, and within it the level wanders. So the gap to the expectation
//! is charted twice:
//!
//! - The *local* chart is an EWMA of the gap, less a slowly following offset. It finds a hot or cold stretch.
//! - The *level* chart is the mean gap so far. It finds a layer that is off throughout.
//!
//! A third chart holds an EWMA of the means themselves to the part's fixed limit, if it has one.

use serde::{Deserialize, Serialize};

use super::{AlarmCause, AlarmKind, Expectation, Rules, Signal, sensor};
use crate::emission::Statistics;

/// The weight of the newest section in an EWMA.
const SMOOTHING: f32 = 0.3;
/// A section counts as at most so many standard deviations, so that no spike raises an alarm alone.
const GREATEST_GAP: f32 = 4.0;
/// The local chart's limit stays within this, or no gap could reach it.
const GREATEST_LIMIT: f32 = 3.5;
const LEAST_LIMIT: f32 = 0.5;
/// A cold stretch needs a wider limit: an episode that went unnoticed below looks like one.
const COLD_WIDENING: f32 = 1.35;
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
/// A section is torn if its readings spread so many times as widely as those of the one before.
const TORN_SPREAD: f32 = 2.0;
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
        Self { cause, score: gap / reach, value: centre + gap, limit: centre + reach.copysign(gap) }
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
    /// The local chart, in standard deviations of a section.
    pub local: f32,
    offset: f32,
    offset_sections: u32,
    gap_sum: f32,
    gap_sections: u32,
    /// The EWMA of the means.
    pub smoothed: Option<f32>,
    /// The standard deviation of the section before's readings.
    spread_before: Option<f32>,
    /// The side on which a chart was past its limit after the section before.
    passed_before: Option<AlarmKind>,
    standing: Option<Signal>,
    sensor_hold: u32,
}

impl Charts {
    pub fn step(
        &mut self,
        order: usize,
        section: &Statistics,
        expectation: Option<&Expectation>,
        rules: &Rules<'_>,
    ) -> Step {
        let band = expectation.map(|expectation| expectation.band(order, rules.band_factor));
        let is_torn =
            self.spread_before.replace(section.std).is_some_and(|before| section.std > TORN_SPREAD * before);
        if let Some(fault) = sensor::fault(section, band) {
            self.standing = Some(fault);
            self.sensor_hold = SENSOR_HOLD;
            return Step { score: None, alarm: self.standing };
        }
        if self.sensor_hold > 0 {
            self.sensor_hold -= 1;
            return Step { score: None, alarm: self.standing };
        }

        let gap = expectation.map(|expectation| (expectation, section.mean - expectation.mean(order)));
        let points = [
            gap.map(|(expectation, gap)| self.local_point(order, gap, expectation, rules.width)),
            gap.map(|(expectation, gap)| self.level_point(order, gap, expectation)),
            self.limit_point(section.mean, rules.parameters.limit),
        ];
        let points = || points.iter().flatten().copied();
        let leading = points().max_by(|a, b| a.score.abs().total_cmp(&b.score.abs()));
        self.standing = match self.standing {
            Some(alarm) => points()
                .filter(|point| point.signal().kind == alarm.kind && point.score.abs() >= RELEASE_SHARE)
                .max_by(|a, b| a.score.abs().total_cmp(&b.score.abs()))
                .map(Point::signal),
            None => points().find(|point| self.raises(point, is_torn)).map(Point::signal),
        };
        self.passed_before = leading.filter(|point| point.score.abs() > 1.0).map(|point| point.signal().kind);
        if let (Some((expectation, gap)), None) = (gap, self.standing) {
            self.follow_offset(order, gap, expectation);
        }
        Step { score: leading.map(|point| point.score), alarm: self.standing }
    }

    /// The section in which a sensor fails looks hot or cold, and only the next shows why. So a chart must
    /// pass its limit twice in a row, but for the local chart on a section that is not torn.
    fn raises(&self, point: &Point, is_torn: bool) -> bool {
        let is_confirmed = self.passed_before == Some(point.signal().kind);
        point.score.abs() > 1.0 && (is_confirmed || (point.cause == AlarmCause::Local && !is_torn))
    }

    /// How many sections the offset rests on. Before the first, the level's known spread counts as some.
    fn offset_evidence(&self, expectation: &Expectation) -> f32 {
        self.offset_sections as f32 + expectation.prior_sections()
    }

    /// The standard deviation of a section's gap about the offset, with the doubt in that.
    fn local_deviation(&self, order: usize, expectation: &Expectation) -> f32 {
        let offset_deviation = expectation.section_deviation / self.offset_evidence(expectation).sqrt();
        expectation.deviation(order).hypot(offset_deviation)
    }

    fn local_point(&mut self, order: usize, gap: f32, expectation: &Expectation, width: f32) -> Point {
        let deviation = self.local_deviation(order, expectation);
        let standardised = ((gap - self.offset) / deviation).clamp(-GREATEST_GAP, GREATEST_GAP);
        self.local += SMOOTHING * (standardised - self.local);
        let width = if self.local < 0.0 { COLD_WIDENING * width } else { width };
        let limit = (width * expectation.chart_deviation).clamp(LEAST_LIMIT, GREATEST_LIMIT);
        let centre = expectation.mean(order) + self.offset;
        Point::new(AlarmCause::Local, centre, self.local * deviation, limit * deviation)
    }

    /// A running mean at first, and then an EWMA.
    fn follow_offset(&mut self, order: usize, gap: f32, expectation: &Expectation) {
        let greatest = GREATEST_OFFSET_STEP * self.local_deviation(order, expectation);
        let weight = (1.0 / (self.offset_evidence(expectation) + 1.0)).max(OFFSET_WEIGHT);
        self.offset += weight * (gap - self.offset).clamp(-greatest, greatest);
        self.offset_sections += 1;
    }

    fn level_point(&mut self, order: usize, gap: f32, expectation: &Expectation) -> Point {
        // A mean over part of a layer varies more than one over all of it.
        let sampling = (1.0 / (self.gap_sections + 1) as f32 - 1.0 / expectation.length).max(0.0);
        let deviation = expectation.level_deviation.hypot(expectation.section_deviation * sampling.sqrt());
        let reach = LEVEL_WIDTH * deviation;
        // Otherwise one fierce stretch would hold this chart up for the rest of the layer.
        self.gap_sum += gap.clamp(-2.0 * reach, 2.0 * reach);
        self.gap_sections += 1;
        Point::new(AlarmCause::Level, expectation.mean(order), self.gap_sum / self.gap_sections as f32, reach)
    }

    /// `None` while the means are well below the limit.
    fn limit_point(&mut self, mean: f32, limit: Option<f64>) -> Option<Point> {
        let smoothed = self.smoothed.get_or_insert(mean);
        *smoothed += SMOOTHING * (mean - *smoothed);
        let limit = limit? as f32;
        let margin = (LIMIT_MARGIN * limit.abs()).max(f32::EPSILON);
        let centre = limit - margin;
        (*smoothed > centre).then(|| Point::new(AlarmCause::Limit, centre, *smoothed - centre, margin))
    }
}
