//! A model's answer for one section.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Statistics;

/// A section's expected statistics, and the bounds of their prediction intervals.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema, Pod, Zeroable)]
#[repr(C)]
pub struct Forecast {
    #[serde(flatten)]
    pub statistics: Statistics,
    pub low: Statistics,
    pub high: Statistics,
}
