//! How a layer was monitored. Without this, a layer that nothing looked at would pass for a healthy one.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// From the weakest to the strongest.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum MonitoredBy {
    /// Overheating would not have raised an alarm.
    None,
    /// The part's fixed limit alone.
    Limit,
    /// The part's own earlier layers, without a model.
    History,
    /// The champion, with the part's earlier layers.
    Model,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Monitoring {
    pub by: MonitoredBy,
    pub model_version: Option<i32>,
    /// What was not checked, and why. Null if everything was.
    pub reason: Option<String>,
}

impl Monitoring {
    /// A layer is as well monitored as its worst part.
    pub fn weaker(self, other: Self) -> Self {
        let strength = |monitoring: &Self| (monitoring.by, monitoring.reason.is_none());
        if strength(&other) < strength(&self) {
            other
        } else {
            self
        }
    }

    pub fn with_skipped_rows(self, count: u64) -> Self {
        if count == 0 {
            return self;
        }
        let skipped = format!("{count} of its rows could not be read");
        let reasons: Vec<String> = self.reason.into_iter().chain([skipped]).collect();
        Self {
            reason: Some(reasons.join("; ")),
            ..self
        }
    }
}

impl std::fmt::Display for Monitoring {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.by, self.model_version) {
            (MonitoredBy::None, _) => write!(f, "NOT MONITORED")?,
            (MonitoredBy::Limit, _) => write!(f, "monitored by its fixed limit alone")?,
            (MonitoredBy::History, _) => write!(f, "monitored by the layers below")?,
            (MonitoredBy::Model, None) => write!(f, "monitored by a model")?,
            (MonitoredBy::Model, Some(version)) => {
                write!(f, "monitored by model version {version}")?
            }
        }
        self.reason
            .iter()
            .try_for_each(|reason| write!(f, " ({reason})"))
    }
}
