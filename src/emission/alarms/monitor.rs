//! Running all control charts of one layer, section by section.

use serde::{Deserialize, Serialize};

use super::charts::Charts;
use super::{AlarmKind, AlarmRules, EarlyWarning, Expectation, LayerCursor, SectionCheck};
use crate::emission::{Forecast, Section};

/// The state of all charts within one layer. Between two sections it can be stored, and resumed by
/// another server.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LayerMonitor {
    #[serde(rename = "course")]
    cursor: LayerCursor,
    /// The charts of measured values.
    measured: Charts,
    /// The chart of forecasts.
    forecasts: EarlyWarning,
    /// Forecasts from faulty readings are meaningless. So after a sensor alarm, their chart stops
    /// for the rest of the layer.
    has_sensor_failed: bool,
}

impl LayerMonitor {
    /// How far the layer has come.
    pub fn cursor(&self) -> LayerCursor {
        self.cursor
    }

    /// Checks the layer's next `section`. `next` is the forecast that was made when it ended.
    ///
    /// An alarm on measured values takes precedence over one on forecasts. The caller fills in the
    /// fields of the result that describe the model.
    pub fn step(
        &mut self,
        section: &Section,
        next: Option<Forecast>,
        expectation: Option<&Expectation>,
        rules: &AlarmRules<'_>,
    ) -> SectionCheck {
        let expected = self.cursor.advance(section, expectation);

        let measured = self.measured.step(&section.statistics, expected, rules);
        if let Some(alarm) = measured.alarm
            && alarm.kind == AlarmKind::Sensor
        {
            self.has_sensor_failed = true;
        }

        let early_warning = match next {
            Some(next) if !self.has_sensor_failed => {
                self.forecasts.step(next.statistics.mean, expected, rules)
            }
            _ => None,
        };

        // Without a model, users see the chart of the fixed limit in place of that of forecasts.
        let (ewma, limit) = match (rules.forecast_chart, rules.parameters.limit) {
            (None, Some(fixed_limit)) => (self.measured.smoothed, Some(fixed_limit as f32)),
            _ => (self.forecasts.ewma, self.forecasts.limit),
        };

        SectionCheck {
            expected: expected.map(|expected| expected.own.band(rules.band_factor)),
            next_expected: expected.map(|expected| expected.next.mean),
            offset: expected.map(|expected| expected.offset),
            next,
            ewma,
            limit,
            score: measured.score,
            alarm: measured.alarm.or(early_warning),
            ..SectionCheck::default()
        }
    }
}
