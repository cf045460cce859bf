//! One section's expected mean, and its uncertainty.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A section's expected mean, and the bounds that it should stay in.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Band {
    pub mean: f32,
    pub low: f32,
    pub high: f32,
}

/// A section's expected mean, with the two independent sources of its error.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub mean: f32,
    /// The standard deviation of the section within its layer.
    pub(super) deviation: f32,
    /// The standard deviation of the whole layer's level.
    pub(super) level_deviation: f32,
}

impl Estimate {
    /// The band that extends `factor` total standard deviations to either side of the mean.
    pub fn band(self, factor: f32) -> Band {
        let half_width = factor * self.deviation.hypot(self.level_deviation);
        Band {
            mean: self.mean,
            low: self.mean - half_width,
            high: self.mean + half_width,
        }
    }
}
