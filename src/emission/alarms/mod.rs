//! Alarms: statistical process control on the difference between what a layer should read and what
//! it does read. docs/alarms.md describes them for users.
//!
//! ```text
//! history --expect--> expectation --+--> monitor --> a check for each section --> excursions
//!    ^                              |
//!    +------- profile <--conclude---+--> a fault of the whole layer
//! ```
//!
//! The expectation comes from the part's own earlier layers, so alarms need no model. A model adds
//! forecasts, and an [`AlarmCalibration`] from its training builds. An ended layer joins the
//! history with its faults removed. So a lasting fault keeps raising alarms, and a passing one
//! leaves no trace.
//!
//! # Terms
//!
//! | Term | Meaning |
//! |---|---|
//! | Residual | A section's measured mean minus its expected mean |
//! | Level | The mean over a whole layer |
//! | Offset | The part of the residuals that a layer's sections have in common |
//! | Deviation | A standard deviation |
//! | Width | The distance from a chart's centre line to its control limit, in deviations |
//! | Margin | The same distance in the sensor's unit |
//! | Signal | A chart's report that it has passed its control limit |
//! | Excursion | One alarm: consecutive sections with signals of one kind |
//! | Standing | Raised, and not yet cleared |
//! | EWMA | Exponentially weighted moving average |
//! | CUSUM | Cumulative sum chart |
//!
//! Most types here are stored as JSON, in stream states, layers or model metadata. The names of
//! their fields are therefore part of a stored format.

mod band;
mod baseline;
mod calibration;
mod charts;
mod check;
mod conclusion;
mod cursor;
mod early_warning;
mod excursion;
mod expectation;
mod forecast_chart;
mod history;
mod monitor;
mod monitoring;
mod profile;
mod reference;
mod sensor;
mod signal;
mod timeline;

pub use self::band::{Band, Estimate};
pub use self::calibration::{AlarmCalibration, AlarmRules};
pub use self::check::SectionCheck;
pub use self::conclusion::LayerConclusion;
pub use self::cursor::{ExpectedSection, LayerCursor};
pub use self::early_warning::EarlyWarning;
pub use self::excursion::{Excursion, Excursions};
pub use self::expectation::Expectation;
pub use self::forecast_chart::ForecastChart;
pub use self::history::{LayerHistory, PATTERN_LAYERS};
pub use self::monitor::LayerMonitor;
pub use self::monitoring::{MonitoredBy, Monitoring};
pub use self::profile::Profile;
pub use self::reference::{Reference, ReferenceLayer};
pub use self::signal::{AlarmCause, AlarmKind, Signal};

#[cfg(test)]
mod tests;
