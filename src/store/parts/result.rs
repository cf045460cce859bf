//! A part's result, as answers and events give it. `quality::rule` decides it.

use std::ops::{Add, AddAssign, Sub};

use bytemuck::{Pod, Zeroable};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::store::{Hash, RunId};

/// In the words of OPC UA's Machinery Result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum PartEvaluation {
    #[serde(rename = "OK")]
    Ok,
    #[serde(rename = "NotOK")]
    NotOk,
    NotDecidable,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PartResult {
    pub id: i64,
    pub process: String,
    pub job: Option<String>,
    /// As its declaration or its frames spelled it.
    pub part: String,
    pub machine: Option<String>,
    pub evaluation: PartEvaluation,
    /// All that keeps the part from being OK.
    #[schema(example = json!(["bad verdicts without a disposition: 2"]))]
    pub reasons: Vec<String>,
    pub expected_frames: Option<i32>,
    pub expected_layers: Option<i32>,
    pub counts: PartCounts,
    /// The monitored layers, as a share of those that are expected or lie between the lowest and the highest.
    /// Null if there are none.
    pub monitored_share: Option<f64>,
    /// Whether any of its evidence is.
    pub simulated: bool,
    /// Those behind its verdicts, alarms and layers.
    pub models: Vec<ModelLineage>,
    pub created_at: DateTime<Utc>,
    pub closed_at: Option<DateTime<Utc>>,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, Pod, Zeroable,
)]
#[repr(C)]
pub struct PartCounts {
    /// The same bytes for the same place and time count once, however often they were sent.
    pub frames: i64,
    pub good: i64,
    pub bad: i64,
    pub undecidable: i64,
    pub alarms: i64,
    /// Live layers that have ended, and how many of those were monitored.
    pub layers: i64,
    pub monitored_layers: i64,
    /// Live layers that have begun and not ended.
    pub open_layers: i64,
    /// These four have no disposition. The last are layers that were not monitored.
    pub open_bad: i64,
    pub open_undecidable: i64,
    pub open_alarms: i64,
    pub open_unmonitored: i64,
    /// Frames in which CT found a pore, and that have had no disposition since.
    pub open_pores: i64,
    pub rejected: i64,
}

impl PartCounts {
    const FIELDS: usize = size_of::<Self>() / size_of::<i64>();

    fn combine(self, other: Self, operation: fn(i64, i64) -> i64) -> Self {
        let [own, other] = [self, other].map(bytemuck::cast::<Self, [i64; Self::FIELDS]>);
        bytemuck::cast::<[i64; Self::FIELDS], Self>(std::array::from_fn(|field| {
            operation(own[field], other[field])
        }))
    }
}

impl Add for PartCounts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.combine(other, i64::add)
    }
}

impl Sub for PartCounts {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.combine(other, i64::sub)
    }
}

impl AddAssign for PartCounts {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ModelLineage {
    pub name: String,
    pub version: i32,
    pub sha256: Hash,
    pub run_id: Option<RunId>,
    pub snapshots: Vec<Hash>,
}
