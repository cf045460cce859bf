//! The centre line and the spread of the chart of forecasts, estimated from the layers below.

use serde::{Deserialize, Serialize};

use super::profile::Profile;
use crate::learn::metrics::{mean, median};

/// The number of layers below that make the baseline.
const BASELINE_LAYERS: usize = 5;
/// A short baseline is uncertain, so its deviation is widened. One of this many sections has it
/// doubled, and a longer one is widened less.
const DOUBLING_SECTIONS: f32 = 100.0;
/// The control chart constant d₂ for pairs: the mean distance between two normally distributed
/// values, in standard deviations.
const D2: f32 = 1.128;

/// What the section means of the last few layers were, in the sensor's unit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct RecentLevel {
    pub centre: f32,
    pub deviation: f32,
}

impl RecentLevel {
    /// The centre is the median. The deviation is the mean moving range divided by d₂, as in an
    /// individuals (I-MR) chart. Unlike the spread around the centre, the moving range hardly grows
    /// when the level changes along a layer.
    pub fn from_profiles(profiles: &[&Profile]) -> Self {
        let recent = &profiles[profiles.len().saturating_sub(BASELINE_LAYERS)..];
        let means: Vec<f32> = recent
            .iter()
            .flat_map(|profile| &profile.means)
            .copied()
            .collect();

        let moving_ranges = means
            .array_windows()
            .map(|[before, after]| (after - before).abs());
        let mean_moving_range = mean(moving_ranges).max(f32::EPSILON);
        let widening = 1.0 + DOUBLING_SECTIONS / means.len() as f32;
        Self {
            centre: median(means),
            deviation: widening * mean_moving_range / D2,
        }
    }
}
