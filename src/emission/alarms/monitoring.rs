//! The record of how a layer was monitored. Without it, a layer that was never checked would look
//! like a healthy one.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What a layer was checked against, from the weakest to the strongest.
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

/// How a layer was monitored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Monitoring {
    pub by: MonitoredBy,
    pub model_version: Option<i32>,
    /// What was not checked, and why. Null if everything was.
    pub reason: Option<String>,
}

impl Monitoring {
    /// The weaker of two records, or `self` if they are equally strong. A layer counts as only as
    /// well monitored as its worst part.
    pub fn weaker(self, other: Self) -> Self {
        if other.strength() < self.strength() {
            other
        } else {
            self
        }
    }

    /// A sort key. With the same `by`, a record in which everything was checked is the stronger.
    fn strength(&self) -> (MonitoredBy, bool) {
        (self.by, self.reason.is_none())
    }

    /// Adds to the reason that `count` rows of the layer's file were unreadable, if any were.
    pub fn with_skipped_rows(self, count: u64) -> Self {
        if count == 0 {
            return self;
        }

        let skipped = format!("{count} of its rows could not be read");
        let reason = match self.reason {
            Some(earlier) => format!("{earlier}; {skipped}"),
            None => skipped,
        };
        Self {
            reason: Some(reason),
            ..self
        }
    }
}

impl fmt::Display for Monitoring {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.by, self.model_version) {
            (MonitoredBy::None, _) => write!(f, "NOT MONITORED")?,
            (MonitoredBy::Limit, _) => write!(f, "monitored by its fixed limit alone")?,
            (MonitoredBy::History, _) => write!(f, "monitored by the layers below")?,
            (MonitoredBy::Model, None) => write!(f, "monitored by a model")?,
            (MonitoredBy::Model, Some(version)) => {
                write!(f, "monitored by model version {version}")?;
            }
        }
        if let Some(reason) = &self.reason {
            write!(f, " ({reason})")?;
        }
        Ok(())
    }
}
