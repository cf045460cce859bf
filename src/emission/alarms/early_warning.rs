//! The emission paper's early warning: an EWMA of the forecasts, against an upper control limit.
//!
//! The limit is the part's fixed one, if it has one. Otherwise it follows the part's last healthy
//! layers, because a part's level depends on its parameters and its height. Where a layer is
//! expected to run hot, that adaptive limit rises to the upper edge of the expected band.

use serde::{Deserialize, Serialize};

use super::baseline::RecentLevel;
use super::{AlarmCause, AlarmKind, AlarmRules, ExpectedSection, ForecastChart, Signal};

/// An alarm needs this many sections in a row above the limit, because the section in which a
/// sensor fails spoils one forecast.
const CONFIRMING_SECTIONS: u32 = 2;

/// The state of the chart of forecasts within one layer.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct EarlyWarning {
    /// The EWMA of the forecast means.
    pub(super) ewma: Option<f32>,
    /// The upper control limit. `None` if there is neither a fixed limit nor an expectation.
    pub(super) limit: Option<f32>,
    /// The EWMA of the expected band's upper edge.
    band_top: Option<f32>,
    /// For how many sections in a row the EWMA has been too high.
    sections_above: u32,
}

impl EarlyWarning {
    /// Adds the `forecast` mean that was made at the end of a section, and returns the alarm that
    /// stands now. `expected` belongs to the section that ended.
    pub fn step(
        &mut self,
        forecast: f32,
        expected: Option<ExpectedSection<'_>>,
        rules: &AlarmRules<'_>,
    ) -> Option<Signal> {
        let chart = rules.forecast_chart?;
        let baseline = expected.map(|expected| expected.layer.baseline);

        let initial = baseline.map_or(forecast, |baseline| baseline.centre);
        let ewma = chart.smooth(self.ewma.unwrap_or(initial), forecast);
        self.ewma = Some(ewma);

        let adaptive_limit =
            expected.map(|expected| self.update_adaptive_limit(chart, expected, rules.band_factor));
        let fixed_limit = rules.parameters.limit.map(|limit| limit as f32);
        self.limit = fixed_limit.or(adaptive_limit);
        let limit = self.limit?;

        let threshold = if self.is_in_alarm() {
            self.clearing_threshold(limit, baseline)
        } else {
            limit
        };
        if ewma > threshold {
            self.sections_above += 1;
        } else {
            self.sections_above = 0;
        }

        if !self.is_in_alarm() {
            return None;
        }
        Some(Signal {
            kind: AlarmKind::Hot,
            cause: AlarmCause::Forecast,
            value: ewma,
            limit,
        })
    }

    fn is_in_alarm(&self) -> bool {
        self.sections_above >= CONFIRMING_SECTIONS
    }

    /// Updates the smoothed upper edge of the band. Returns that edge or the baseline's control
    /// limit, whichever is higher.
    fn update_adaptive_limit(
        &mut self,
        chart: ForecastChart,
        expected: ExpectedSection<'_>,
        band_factor: f32,
    ) -> f32 {
        let baseline = expected.layer.baseline;
        let band = expected.next.band(band_factor);

        let initial = baseline.centre + band.high - band.mean;
        let band_top = chart.smooth(self.band_top.unwrap_or(initial), band.high);
        self.band_top = Some(band_top);

        let baseline_limit = baseline.centre + chart.width * baseline.deviation;
        band_top.max(baseline_limit)
    }

    /// The value to which the EWMA must fall for an alarm to clear: halfway back to the centre
    /// line, or into the expected band. This hysteresis keeps one episode from raising many alarms.
    fn clearing_threshold(&self, limit: f32, baseline: Option<RecentLevel>) -> f32 {
        let halfway = match baseline {
            Some(baseline) => f32::midpoint(baseline.centre, limit).min(limit),
            None => limit,
        };
        let band_top = self.band_top.unwrap_or(halfway).min(limit);
        halfway.max(band_top)
    }
}
