//! Alarms: what a layer should read, what it does read, and the gap between the two.
//!
//! ```text
//! History --expect--> Expectation --+--> LayerMonitor --> a Check for each section --> Excursions
//!    ^                              |
//!    +------- Profile <--conclude---+--> a fault of the whole layer
//! ```
//!
//! The [`Expectation`] comes from the part's own earlier layers, so alarms need no model. A model adds
//! forecasts, and a [`Calibration`] from its training builds. An ended layer joins the [`History`] with its
//! faults taken out: a lasting fault keeps alarming, and a passing one leaves no trace.

mod calibration;
mod charts;
mod conclusion;
mod course;
mod excursion;
mod expectation;
mod forecast_chart;
mod history;
mod monitor;
mod monitoring;
mod sensor;
mod timeline;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::calibration::{AlarmCalibration, Reference, ReferenceLayer, Rules};
pub use self::conclusion::Conclusion;
pub use self::course::{Course, Estimate, Expected};
pub use self::excursion::{Excursion, Excursions};
pub use self::expectation::{Band, Expectation};
pub use self::forecast_chart::{ChartState, ForecastChart};
pub use self::history::{History, PATTERN_LAYERS, Profile};
pub use self::monitor::{Check, LayerMonitor};
pub use self::monitoring::{MonitoredBy, Monitoring};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum AlarmKind {
    Hot,
    Cold,
    /// The readings cannot be trusted.
    Sensor,
}

impl AlarmKind {
    fn of_gap(gap: f32) -> Self {
        if gap > 0.0 { Self::Hot } else { Self::Cold }
    }
}

/// The test that raised an alarm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AlarmCause {
    /// A stretch lies far from what was expected of it.
    Local,
    /// The layer so far lies far from what was expected of it.
    Level,
    /// Several layers in a row lie to one side of what was expected.
    Drift,
    /// The layer lies far from the training builds, or from the part's first layers.
    Reference,
    /// The part's fixed limit is passed.
    Limit,
    /// The forecasts pass their control limit.
    Forecast,
    Dead,
    Stuck,
    Saturated,
    /// The signal fell at once to a fraction of itself, and stayed there.
    Weakened,
    /// Far fewer readings were lit than expected.
    FewReadings,
}

impl AlarmCause {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Local => "a stretch differs from the layers below",
            Self::Level => "the whole layer differs from those below",
            Self::Drift => "the level has drifted over the last layers",
            Self::Reference => "the level is far from its reference",
            Self::Limit => "the fixed limit is passed",
            Self::Forecast => "the forecasts pass their limit",
            Self::Dead => "the sensor is dead",
            Self::Stuck => "the sensor is stuck",
            Self::Saturated => "the sensor is saturated",
            Self::Weakened => "the signal fell at once and stayed low",
            Self::FewReadings => "there are far fewer readings than expected",
        }
    }
}

/// What a test found, in the sensor's unit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signal {
    pub kind: AlarmKind,
    pub cause: AlarmCause,
    pub value: f32,
    pub limit: f32,
}

#[cfg(test)]
mod tests;
