//! A layer's expected means, as a weighted mean of the layers below.
//!
//! Layers with the same scan pattern read alike, but the data does not say which layers those are.
//! So each ended layer records its mismatch with the layer at lag 1 (directly below), at lag 2, and
//! so on. A layer below then weighs more the smaller the recent mismatches at its lag were. This is
//! inverse distance weighting:
//!
//! ```text
//! weight(lag) ∝ 1 / mean_square_mismatch(lag) ^ WEIGHT_EXPONENT
//! ```
//!
//! Where the hatches turn by an odd angle, this finds the lags at which the hatches meet the part's
//! outline in the most similar way.

use super::SPARE_SECTIONS;
use crate::emission::alarms::profile::Profile;
use crate::emission::alarms::timeline::Timeline;
use crate::learn::metrics::mean;

/// A lag's weight falls with this power of its mean square mismatch.
const WEIGHT_EXPONENT: f32 = 3.5;
/// A lag's mismatch counts once it was measured this often. One pair of layers may match by
/// chance, as two layers without any features do.
const MIN_MISMATCH_SAMPLES: usize = 2;

/// The standard deviation of the bilateral filter's spatial kernel, in sections.
const FILTER_SPATIAL_SIGMA: f32 = 2.0;
/// The standard deviation of its range kernel, as a share of a section's standard deviation.
const FILTER_RANGE_SIGMA: f32 = 0.6;
/// The filter looks this many sections to either side.
const FILTER_RADIUS: usize = (2.5 * FILTER_SPATIAL_SIGMA) as usize;

/// The layers that an expectation is made from, each with its weight.
pub(super) struct WeightedLayers<'a> {
    pub profiles: &'a [&'a Profile],
    /// One for each profile. They sum to 1.
    weights: Vec<f32>,
}

/// The layers below, stretched to one length and averaged. It includes the spare sections.
pub(super) struct Blend {
    pub timeline: Timeline,
    /// The weighted mean of each section.
    pub means: Vec<f32>,
    /// The weighted variance of the layers around each mean, after their differences in level
    /// have been removed.
    pub disagreement: Vec<f32>,
}

impl<'a> WeightedLayers<'a> {
    /// Weights `profiles` by how well their lags from `layer` have matched.
    pub fn new(layer: i32, profiles: &'a [&'a Profile]) -> Self {
        let mismatches: Vec<Option<f32>> = profiles
            .iter()
            .map(|profile| i64::from(layer) - i64::from(profile.layer))
            .map(|lag| mean_mismatch(profiles, lag))
            .collect();
        Self {
            profiles,
            weights: inverse_distance_weights(&mismatches),
        }
    }

    /// Each profile with its weight.
    pub fn iter(&self) -> impl Iterator<Item = (&Profile, f32)> {
        let profiles = self.profiles.iter().copied();
        profiles.zip(self.weights.iter().copied())
    }

    /// The weighted mean of some `value` of each layer.
    pub fn mean_of(&self, value: impl Fn(&Profile) -> f32) -> f32 {
        self.iter()
            .map(|(profile, weight)| weight * value(profile))
            .sum()
    }

    /// Stretches each layer to `length`, and averages them section by section.
    pub fn blend(&self, length: f32) -> Blend {
        let darks = self.expected_darks(length);
        let sections = darks.len();
        let timeline = Timeline::new(darks);
        let stretched_layers: Vec<Vec<f32>> = self
            .profiles
            .iter()
            .map(|profile| profile.stretched(length, &timeline, sections).collect())
            .collect();

        let mut means = vec![0.0; sections];
        for (values, weight) in stretched_layers.iter().zip(&self.weights) {
            for (mean, value) in means.iter_mut().zip(values) {
                *mean += weight * value;
            }
        }

        let level = mean(means.iter().copied());
        let mut disagreement = vec![0.0; sections];
        for (values, weight) in stretched_layers.iter().zip(&self.weights) {
            let offset = mean(values.iter().copied()) - level;
            for ((variance, value), mean) in disagreement.iter_mut().zip(values).zip(&means) {
                *variance += weight * (value - offset - mean).powi(2);
            }
        }

        Blend {
            timeline,
            means,
            disagreement,
        }
    }

    /// Walks along a path of `length`, and returns the expected length of the dark starts in each
    /// section that fits into it, and in the spare sections. At least one section always fits.
    fn expected_darks(&self, length: f32) -> Vec<f32> {
        let mut darks = Vec::new();
        let mut distance = 0.0;
        loop {
            let dark = self.mean_of(|profile| {
                let index = profile.matching_index(distance + 0.5, length);
                profile.timeline.dark_at(index)
            });
            distance += 1.0 + dark;
            if distance > length && !darks.is_empty() {
                darks.extend([dark; SPARE_SECTIONS]);
                return darks;
            }
            darks.push(dark);
        }
    }
}

/// The mean of the mismatches that `profiles` have recorded at `lag`. `None` if they are too few.
fn mean_mismatch(profiles: &[&Profile], lag: i64) -> Option<f32> {
    let samples: Vec<f32> = profiles
        .iter()
        .flat_map(|profile| &profile.mismatches)
        .filter(|mismatch| mismatch.lag == lag)
        .map(|mismatch| mismatch.mean_square)
        .collect();
    if samples.len() < MIN_MISMATCH_SAMPLES {
        return None;
    }

    let mismatch = mean(samples);
    if !mismatch.is_finite() {
        return None;
    }
    // The weights divide by the mismatch.
    Some(mismatch.max(f32::MIN_POSITIVE))
}

/// Turns `mismatches` into weights that sum to 1. An unknown mismatch counts as the mean of the
/// known ones. If none is known, all weights are equal.
fn inverse_distance_weights(mismatches: &[Option<f32>]) -> Vec<f32> {
    let known = mismatches.iter().flatten().copied();
    let Some(smallest) = known.clone().reduce(f32::min) else {
        return vec![1.0 / mismatches.len() as f32; mismatches.len()];
    };
    let typical = mean(known);

    let mut weights: Vec<f32> = mismatches
        .iter()
        .map(|mismatch| (smallest / mismatch.unwrap_or(typical)).powf(WEIGHT_EXPONENT))
        .collect();
    let total: f32 = weights.iter().sum();
    for weight in &mut weights {
        *weight /= total;
    }
    weights
}

/// Removes the noise of the layers below from `means`, but keeps steps and peaks.
///
/// Each mean becomes a weighted mean of its neighbours. A neighbour's weight is Gaussian both in
/// its distance and in how much its value differs, so values across a step hardly mix.
pub(super) fn bilateral_filter(means: &[f32], section_deviation: f32) -> Vec<f32> {
    let range_sigma = FILTER_RANGE_SIGMA * section_deviation;

    let mut filtered = Vec::with_capacity(means.len());
    for (index, &own) in means.iter().enumerate() {
        let first = index.saturating_sub(FILTER_RADIUS);
        let end = means.len().min(index + FILTER_RADIUS + 1);

        let mut weighted_sum = 0.0;
        let mut total_weight = 0.0;
        for (neighbour_index, &neighbour) in (first..).zip(&means[first..end]) {
            let distance = index.abs_diff(neighbour_index) as f32 / FILTER_SPATIAL_SIGMA;
            let difference = (neighbour - own) / range_sigma;
            let weight = (-0.5 * (distance * distance + difference * difference)).exp();
            weighted_sum += weight * neighbour;
            total_weight += weight;
        }
        filtered.push(weighted_sum / total_weight);
    }
    filtered
}
