//! A part's ended layers, as they would have read without their faults.

use serde::{Deserialize, Serialize};

use super::timeline::{Timeline, interpolate};
use crate::emission::parts::PartParameters;
use crate::learn::metrics::{mean, median};

/// So many layers below make an expectation. A scan pattern with a longer period is not found.
pub const PATTERN_LAYERS: usize = 16;
/// Layers whose lengths differ by more than this share have different cross-sections.
const SHAPE_TOLERANCE: f32 = 0.2;
/// Short layers differ by this many sections through rounding alone.
const ROUNDING_SECTIONS: f32 = 2.0;
/// A layer whose level is further than this share from the others' is left out.
const LEVEL_TOLERANCE: f32 = 0.2;
/// From this many layers on, the others can outvote a faulty one.
pub(super) const QUORUM: usize = 3;
/// A layer starts with its contour, which hardly grows with the cross-section. So this share of the way
/// stays in place when a layer is stretched to another's length.
const UNSTRETCHED_SHARE: f32 = 0.1;

/// What one layer teaches. Lengths are counted in sections.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub(super) layer: i32,
    /// The power and the speed that it was scanned with.
    pub(super) beam: [f64; 2],
    /// The sections' means, with faults taken out. Never empty.
    pub(super) means: Vec<f32>,
    pub(super) timeline: Timeline,
    pub(super) length: f32,
    /// Differs from `length` if the layer's readings could not be trusted, and the expectation stands in.
    pub(super) measured_length: f32,
    pub(super) longest_unlit: f32,
    /// How unlike each of the layers below it was.
    pub(super) mismatches: Vec<Mismatch>,
    /// `None` if nothing comparable was expected of it.
    pub(super) errors: Option<Errors>,
    /// What its means were multiplied by, if it was off throughout.
    #[serde(default)]
    pub(super) correction: Option<f32>,
    pub(super) drift: Drift,
    /// The measured levels of the part's first layers, up to this one.
    pub(super) first_levels: Vec<f32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Mismatch {
    /// How many layers lie between the two, plus one.
    pub lag: i64,
    pub mean_square: f32,
}

/// How far a layer lay from its expectation.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Errors {
    /// Its length, less the weighted mean of the lengths below.
    pub growth: f32,
    /// The median gap.
    pub level: f32,
    /// The standard deviation of the healthy sections' gaps.
    pub section: f32,
    /// The root mean square of the local chart, while no alarm stood. `None` if one mostly did.
    pub chart: Option<f32>,
}

/// The two sums of a CUSUM chart over the layers' levels, in standard deviations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Drift {
    pub up: f32,
    pub down: f32,
}

impl Profile {
    pub(super) fn level(&self) -> f32 {
        mean(self.means.iter().copied())
    }

    /// The place among these sections that answers to `distance` in a layer of another `length`.
    pub(super) fn place(&self, distance: f32, length: f32) -> f32 {
        let stretch =
            ((distance / length - UNSTRETCHED_SHARE) / (1.0 - UNSTRETCHED_SHARE)).clamp(0.0, 1.0);
        self.timeline
            .place(distance + stretch * (self.length - length))
    }

    /// The means of the first `count` sections of a layer like this one, but of another `length` and `timeline`.
    pub(super) fn stretched(
        &self,
        length: f32,
        timeline: &Timeline,
        count: usize,
    ) -> impl Iterator<Item = f32> {
        (0..count)
            .map(move |order| interpolate(&self.means, self.place(timeline.centre(order), length)))
    }
}

pub(super) fn is_same_shape(length: f32, other: f32) -> bool {
    (length - other).abs() <= SHAPE_TOLERANCE * other + ROUNDING_SECTIONS
}

pub(super) fn beam(parameters: &PartParameters) -> [f64; 2] {
    [parameters.power_w, parameters.speed_mm_s]
}

/// The latest profiles, from the bottom up.
#[derive(Clone, Debug, Default)]
pub struct History(Vec<Profile>);

impl History {
    /// So many layers are remembered. Those beyond the pattern's only tell how much the level varies.
    pub const LAYERS: usize = 32;

    /// Adds the next layer up.
    pub fn push(&mut self, profile: Profile) {
        if self.0.last().is_some_and(|last| last.beam != profile.beam) {
            self.0.clear();
        }
        if self.0.len() == Self::LAYERS {
            self.0.remove(0);
        }
        self.0.push(profile);
    }

    /// All profiles, unless the part's power or speed has changed since.
    pub(super) fn under(&self, parameters: &PartParameters) -> &[Profile] {
        if self
            .0
            .last()
            .is_some_and(|last| last.beam == beam(parameters))
        {
            &self.0
        } else {
            &[]
        }
    }

    /// The recent layers that have the latest one's shape, and the usual level.
    pub(super) fn comparable(&self, parameters: &PartParameters) -> Vec<&Profile> {
        let all = self.under(parameters);
        let Some(latest) = all.last() else {
            return Vec::new();
        };
        let recent = &all[all.len().saturating_sub(PATTERN_LAYERS)..];
        let alike: Vec<&Profile> = recent
            .iter()
            .filter(|profile| is_same_shape(profile.length, latest.length))
            .collect();

        // The first layers were learned unchecked, so one of them may have been faulty.
        let levels: Vec<f32> = alike.iter().map(|profile| profile.level()).collect();
        let usual = median(levels.iter().copied());
        let is_usual = |level: f32| (level - usual).abs() <= LEVEL_TOLERANCE * usual.abs();
        let agreeing: Vec<&Profile> = alike
            .iter()
            .zip(levels)
            .filter(|(_, level)| is_usual(*level))
            .map(|(profile, _)| *profile)
            .collect();
        if alike.len() >= QUORUM && 2 * agreeing.len() > alike.len() {
            agreeing
        } else {
            alike
        }
    }
}
