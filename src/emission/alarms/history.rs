//! The profiles of a part's latest layers, and the choice of those that the next layer may be
//! compared with.

use super::profile::{Profile, beam_settings, is_same_cross_section};
use crate::emission::parts::PartParameters;
use crate::learn::metrics::median;

/// An expectation is made from at most this many layers. A scan pattern with a longer period is
/// not found.
pub const PATTERN_LAYERS: usize = 16;
/// The scan pattern averages out in the mean level of this many layers.
pub(super) const LEVEL_LAYERS: usize = 8;
/// The fewest layers among which the healthy ones can outvote a faulty one.
pub(super) const QUORUM: usize = 3;
/// A layer is an outlier if its level differs from the median level by more than this share.
const LEVEL_TOLERANCE: f32 = 0.2;

/// The profiles of a part's latest layers.
#[derive(Clone, Debug, Default)]
pub struct LayerHistory {
    /// From the bottom up. All were scanned with the same power and speed.
    profiles: Vec<Profile>,
}

impl LayerHistory {
    /// The number of layers that are kept. Those beyond [`PATTERN_LAYERS`] serve only to estimate
    /// how much the level varies.
    pub const LAYERS: usize = 32;

    /// Adds the next layer up. A change of power or speed starts the history anew.
    pub fn push(&mut self, profile: Profile) {
        if let Some(latest) = self.profiles.last()
            && latest.beam != profile.beam
        {
            self.profiles.clear();
        }
        if self.profiles.len() == Self::LAYERS {
            self.profiles.remove(0);
        }
        self.profiles.push(profile);
    }

    /// All profiles, or none if they were scanned with another power or speed than `parameters`.
    pub(super) fn scanned_with(&self, parameters: &PartParameters) -> &[Profile] {
        match self.profiles.last() {
            Some(latest) if latest.beam == beam_settings(parameters) => &self.profiles,
            _ => &[],
        }
    }

    /// The recent layers that have the latest one's cross-section, and an ordinary level.
    pub(super) fn comparable(&self, parameters: &PartParameters) -> Vec<&Profile> {
        let profiles = self.scanned_with(parameters);
        let Some(latest) = profiles.last() else {
            return Vec::new();
        };

        let recent = &profiles[profiles.len().saturating_sub(PATTERN_LAYERS)..];
        let same_cross_section = recent
            .iter()
            .filter(|profile| is_same_cross_section(profile.length, latest.length))
            .collect();
        without_level_outliers(same_cross_section)
    }
}

/// Drops the layers whose level is far from the median, provided that a majority agrees on it.
///
/// A part's first layers join the history unchecked, so one of them may have been faulty.
fn without_level_outliers(profiles: Vec<&Profile>) -> Vec<&Profile> {
    let levels: Vec<f32> = profiles.iter().map(|profile| profile.level()).collect();
    let median_level = median(levels.iter().copied());
    let tolerance = LEVEL_TOLERANCE * median_level.abs();

    let mut agreeing = Vec::new();
    for (&profile, level) in profiles.iter().zip(levels) {
        if (level - median_level).abs() <= tolerance {
            agreeing.push(profile);
        }
    }

    let is_majority = 2 * agreeing.len() > profiles.len();
    if profiles.len() >= QUORUM && is_majority {
        agreeing
    } else {
        profiles
    }
}
