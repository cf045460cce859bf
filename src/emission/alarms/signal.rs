//! What a control chart or a sensor test reports when it finds a fault.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The outcome of a test that found a fault.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signal {
    pub kind: AlarmKind,
    pub cause: AlarmCause,
    /// The value that was tested. It is in the sensor's unit, except for
    /// [`AlarmCause::FewReadings`], where it counts sections.
    pub value: f32,
    /// The control limit that `value` passed. For a sensor fault, it is the expected value.
    pub limit: f32,
}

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
    /// Hot for a value above its centre line, and otherwise cold.
    pub(super) fn of_residual(residual: f32) -> Self {
        if residual > 0.0 {
            Self::Hot
        } else {
            Self::Cold
        }
    }
}

/// The test that raised an alarm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AlarmCause {
    /// A stretch of sections lies far from its expectation.
    Local,
    /// The layer so far lies far from its expectation.
    Level,
    /// Several layers in a row lie on the same side of their expectations.
    Drift,
    /// The layer lies far from the training builds, or from the part's first layers.
    Reference,
    /// The smoothed section means pass the part's fixed limit.
    Limit,
    /// The smoothed forecasts pass their control limit.
    Forecast,
    /// A section reads almost nothing.
    Dead,
    /// All readings of a section are equal.
    Stuck,
    /// At least a quarter of a section's readings equal its highest one.
    Saturated,
    /// The signal suddenly fell to a fraction of its expectation, and stayed there.
    Weakened,
    /// The layer has far fewer usable readings than expected.
    FewReadings,
}

impl AlarmCause {
    /// The cause as a clause for messages to users.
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
