//! The record that an ended layer leaves for the layers above it.

use serde::{Deserialize, Serialize};

use super::timeline::{Timeline, interpolate};
use crate::emission::parts::PartParameters;
use crate::learn::metrics::mean;

/// Layers whose lengths differ by more than this share have different cross-sections.
const CROSS_SECTION_TOLERANCE: f32 = 0.2;
/// Short layers differ by this many sections through rounding alone.
const ROUNDING_SECTIONS: f32 = 2.0;
/// This share of a layer, at its start, stays in place when the layer is stretched to another
/// length. A layer starts with its contour, which hardly grows with the cross-section.
const UNSTRETCHED_SHARE: f32 = 0.1;

/// An ended layer as it would have read without its faults. Lengths are counted in sections.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub(super) layer: i32,
    pub(super) beam: BeamSettings,
    /// The sections' means, with faults removed. It is never empty.
    pub(super) means: Vec<f32>,
    pub(super) timeline: Timeline,
    /// The length of the beam's path, including dark starts.
    pub(super) length: f32,
    /// It differs from `length` if the readings could not be trusted, and the profile was copied
    /// from the layer's expectation.
    pub(super) measured_length: f32,
    /// The longest stretch in which the scanner moved and the sensor saw no light.
    pub(super) longest_unlit: f32,
    /// How much the layer differs from each of the comparable layers below it.
    pub(super) mismatches: Vec<Mismatch>,
    /// `None` if the layer could not be compared with an expectation.
    pub(super) errors: Option<ExpectationErrors>,
    /// The factor that its means were multiplied by, if the whole layer was too hot or too cold.
    #[serde(default)]
    pub(super) correction: Option<f32>,
    /// The state of the drift chart, from which the next layer starts.
    pub(super) drift: Cusum,
    /// The measured levels of the part's first few layers, up to this one.
    pub(super) first_levels: Vec<f32>,
}

/// The power in W and the speed in mm/s that a layer was scanned with.
pub(super) type BeamSettings = [f64; 2];

/// How much a layer differs from one of the layers below it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Mismatch {
    /// The difference between the two layers' numbers.
    pub lag: i64,
    /// The mean squared difference between their aligned section means.
    pub mean_square: f32,
}

/// How far a layer lay from its expectation.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct ExpectationErrors {
    /// Its length minus the weighted mean of the lengths below.
    pub growth: f32,
    /// The median residual.
    pub level: f32,
    /// The standard deviation of the healthy sections' residuals.
    pub section: f32,
    /// The root mean square of the local chart while no alarm stood. `None` if an alarm stood for
    /// most of the layer.
    pub chart: Option<f32>,
}

/// The upper and lower sums of a CUSUM chart over the layers' levels, in standard deviations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Cusum {
    pub up: f32,
    pub down: f32,
}

impl Profile {
    pub(super) fn level(&self) -> f32 {
        mean(self.means.iter().copied())
    }

    /// The fractional index of the section of this layer that corresponds to `distance` along a
    /// layer of `other_length`.
    ///
    /// The difference in length is spread evenly over the path after [`UNSTRETCHED_SHARE`].
    pub(super) fn matching_index(&self, distance: f32, other_length: f32) -> f32 {
        let progress = distance / other_length;
        let stretch = (progress - UNSTRETCHED_SHARE) / (1.0 - UNSTRETCHED_SHARE);
        let shift = stretch.clamp(0.0, 1.0) * (self.length - other_length);
        self.timeline.index_at(distance + shift)
    }

    /// Resamples the means at the first `sections` of another layer with this `length` and
    /// `timeline`.
    pub(super) fn stretched(
        &self,
        length: f32,
        timeline: &Timeline,
        sections: usize,
    ) -> impl Iterator<Item = f32> {
        (0..sections).map(move |index| {
            let own_index = self.matching_index(timeline.centre(index), length);
            interpolate(&self.means, own_index)
        })
    }
}

/// Whether layers with these two lengths have about the same cross-section.
pub(super) fn is_same_cross_section(length: f32, other_length: f32) -> bool {
    let tolerance = CROSS_SECTION_TOLERANCE * other_length + ROUNDING_SECTIONS;
    (length - other_length).abs() <= tolerance
}

pub(super) fn beam_settings(parameters: &PartParameters) -> BeamSettings {
    [parameters.power_w, parameters.speed_mm_s]
}
