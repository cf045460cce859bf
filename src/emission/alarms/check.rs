//! The result of monitoring one section.

use super::{Band, Signal};
use crate::emission::{ExpectedMeans, Forecast};

/// The expectation, the forecast and the state of the charts at the end of a section.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SectionCheck {
    /// What was expected of this section's mean. `None` if the layer has no expectation.
    pub expected: Option<Band>,
    /// The expected mean of the next section.
    pub next_expected: Option<f32>,
    /// How far the layer lies from its expectation, judged by its sections up to this one.
    pub offset: Option<f32>,
    /// The model's forecast for the next section.
    pub next: Option<Forecast>,
    /// Whether that forecast holds even if the next section is the first of another layer.
    pub next_crosses_layers: bool,
    /// The version of the model that made the forecast.
    pub model_version: Option<i32>,
    /// The EWMA of the forecasts. For a part with a fixed limit but no model, it is the EWMA of the
    /// measured means.
    pub ewma: Option<f32>,
    /// The upper control limit of `ewma`.
    pub limit: Option<f32>,
    /// The position of the chart of measured values that is furthest from its centre line, scaled
    /// so that the control limits are 1 and -1.
    pub score: Option<f32>,
    /// The alarm that stands after this section.
    pub alarm: Option<Signal>,
}

impl SectionCheck {
    /// The inputs that a guided model takes from the expectation, if the layer has one.
    pub fn expected_means(&self) -> Option<ExpectedMeans> {
        Some(ExpectedMeans {
            own: self.expected?.mean,
            next: self.next_expected?,
            offset: self.offset?,
        })
    }
}
