//! Following one layer, section by section.

use serde::{Deserialize, Serialize};

use super::charts::Charts;
use super::{AlarmKind, Band, ChartState, Course, Expectation, Rules, Signal};
use crate::emission::{ExpectedMeans, Forecast, Section};

/// What was known when a section ended.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Check {
    pub expected: Option<Band>,
    /// The mean that is expected of the section after it.
    pub next_expected: Option<f32>,
    /// How far the layer so far lies from its expectation.
    pub offset: Option<f32>,
    /// The model's forecast for the section after it.
    pub next: Option<Forecast>,
    /// Whether that forecast holds even if the next section is the first of another layer.
    pub next_crosses_layers: bool,
    pub model_version: Option<i32>,
    /// The chart of the forecasts. Without forecasts, that of the means against a fixed limit.
    pub ewma: Option<f32>,
    pub limit: Option<f32>,
    /// How far out the charts of measured values are. Their limits are 1 and -1.
    pub score: Option<f32>,
    pub alarm: Option<Signal>,
}

impl Check {
    pub fn expected_means(&self) -> Option<ExpectedMeans> {
        Some(ExpectedMeans {
            own: self.expected?.mean,
            next: self.next_expected?,
            offset: self.offset?,
        })
    }
}

/// Between two sections it can be stored and taken up elsewhere.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LayerMonitor {
    course: Course,
    measured: Charts,
    forecasts: ChartState,
    /// Forecasts from faulty readings mean nothing, so their chart stops for the rest of the layer.
    has_sensor_failed: bool,
}

impl LayerMonitor {
    pub fn course(&self) -> Course {
        self.course
    }

    /// Takes the layer's next section, and the forecast that was made when it ended.
    pub fn step(
        &mut self,
        section: &Section,
        next: Option<Forecast>,
        expectation: Option<&Expectation>,
        rules: &Rules<'_>,
    ) -> Check {
        let expected = self.course.follow(section, expectation);
        let measured = self.measured.step(&section.statistics, expected, rules);
        self.has_sensor_failed |= measured
            .alarm
            .is_some_and(|alarm| alarm.kind == AlarmKind::Sensor);
        let warning = next
            .filter(|_| !self.has_sensor_failed)
            .and_then(|next| self.forecasts.step(next.statistics.mean, expected, rules));
        let (ewma, limit) = match (rules.forecast_chart, rules.parameters.limit) {
            (None, Some(limit)) => (self.measured.smoothed, Some(limit as f32)),
            _ => (self.forecasts.ewma, self.forecasts.limit),
        };
        Check {
            expected: expected.map(|expected| expected.own.band(rules.band_factor)),
            next_expected: expected.map(|expected| expected.next.mean),
            offset: expected.map(|expected| expected.offset),
            next,
            ewma,
            limit,
            score: measured.score,
            alarm: measured.alarm.or(warning),
            ..Check::default()
        }
    }
}
