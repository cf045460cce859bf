//! What a layer should read, known before it is scanned.
//!
//! Layers with the same scan pattern read alike, but nobody says which those are. So each layer notes how
//! unlike it is to the one below, to the second below, and so on. The next layer is then a weighted mean of
//! those below, each stretched to its length, and the lags that matched best of late weigh most (inverse
//! distance weighting). Where hatches turn by an odd angle, that finds the lags at which the part's outline
//! looks most alike to them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Estimate;
use super::forecast_chart::Baseline;
use super::history::{Drift, Errors, History, PATTERN_LAYERS, Profile, QUORUM};
use super::timeline::{Timeline, interpolate};
use crate::emission::parts::PartParameters;
use crate::learn::metrics::{mean, median, variance};

/// A lag's weight falls with this power of its mean square mismatch.
const SHARPNESS: f32 = 3.5;
/// The length is corrected by how much the last so many layers outgrew those below them.
const GROWTH_LAYERS: usize = 4;
/// So many sections past the expected end have a mean of their own, since the length is uncertain.
const SPARE_SECTIONS: usize = 2;
/// The means are smoothed with Gaussian weights: over this many sections, and among neighbours that differ by
/// this share of a section's standard deviation.
const SMOOTHING_SECTIONS: f32 = 2.0;
const SMOOTHING_GAP: f32 = 0.6;
/// Some scan patterns are noisier than others. This share of a layer's variance is taken from the layers that
/// weigh most in its expectation, and the rest from all.
const PATTERN_VARIANCE_SHARE: f32 = 0.5;
/// This share of a section's variance is the same everywhere. The rest follows how much the layers below
/// disagree at its place.
const EVEN_VARIANCE_SHARE: f32 = 0.7;
/// The local chart's root mean square until a layer has shown it.
const FIRST_CHART_DEVIATION: f32 = 0.6;
/// Independent noise alone gives it a little more than this. Layers that were judged by wide deviations, while
/// the pattern was being learned, show less, and would leave the limit too tight once it is.
const LEAST_CHART_DEVIATION: f32 = 0.45;
/// Deviations that rest on few layers are widened by these amounts over the number of layers.
const CHART_DOUBT: f32 = 0.7;
const LEVEL_DOUBT: f32 = 2.0;
/// A step between two layers' levels counts as at most this many times the median step.
const GREATEST_STEP: f32 = 3.0;
/// No machine holds its level better than this share. Without the floor, a part that warms as it grows
/// would count as a lasting fault.
const LEAST_LEVEL_DEVIATION: f32 = 0.01;
/// Keeps limits apart for readings without any noise.
const LEAST_SECTION_DEVIATION: f32 = 1e-4;
/// The mean of so many layers' levels is free of the scan pattern.
pub(super) const LEVEL_LAYERS: usize = 8;

/// A section's expected mean, and the bounds that it should stay in.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Band {
    pub mean: f32,
    pub low: f32,
    pub high: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Expectation {
    /// One for each expected section, and the spare ones.
    pub(super) means: Vec<f32>,
    /// The standard deviation of each, apart from that of the whole layer's level.
    pub(super) deviations: Vec<f32>,
    pub(super) timeline: Timeline,
    /// In sections, with the dark starts.
    pub(super) length: f32,
    /// The part of `length` that is extrapolated.
    pub(super) growth: f32,
    /// How many layers it rests on, and how many of those were themselves compared with an expectation.
    pub(super) layers: usize,
    pub(super) compared_layers: usize,
    /// Whether even the nearest of them is too far below to show the scan pattern.
    #[serde(default)]
    is_distant: bool,
    pub(super) section_deviation: f32,
    pub(super) chart_deviation: f32,
    pub(super) level_deviation: f32,
    /// The mean level of the latest layers.
    pub(super) recent_level: f32,
    pub(super) drift: Drift,
    pub(super) baseline: Baseline,
}

impl Expectation {
    pub fn sections(&self) -> usize {
        self.means.len() - SPARE_SECTIONS
    }

    pub fn layers(&self) -> usize {
        self.layers
    }

    pub fn is_distant(&self) -> bool {
        self.is_distant
    }

    /// The preview of the section at `order`. Those far past the expected end are expected to read as the last.
    pub fn section(&self, order: usize) -> Estimate {
        self.at(order as f32)
    }

    pub(super) fn at(&self, place: f32) -> Estimate {
        Estimate {
            mean: interpolate(&self.means, place),
            deviation: interpolate(&self.deviations, place),
            level_deviation: self.level_deviation,
        }
    }

    /// Knowing how much levels vary is worth so many sections of the layer itself.
    pub(super) fn prior_sections(&self) -> f32 {
        (self.section_deviation / self.level_deviation).powi(2)
    }
}

impl History {
    /// `None` if no layer below was scanned with these parameters.
    pub fn expect(&self, layer: i32, parameters: &PartParameters) -> Option<Expectation> {
        let all = self.under(parameters);
        let nearest = all.last()?;
        let profiles = self.comparable(parameters);
        let errors: Vec<Errors> = profiles
            .iter()
            .filter_map(|profile| profile.errors)
            .collect();
        let weights = weights(layer, &profiles);

        let recent_growth = errors
            .iter()
            .rev()
            .take(GROWTH_LAYERS)
            .map(|errors| errors.growth);
        let growth = if errors.is_empty() {
            0.0
        } else {
            median(recent_growth)
        };
        let usual_length: f32 = profiles
            .iter()
            .zip(&weights)
            .map(|(profile, weight)| weight * profile.length)
            .sum();
        let length = (usual_length + growth).max(1.0);
        let darks = expected_darks(&profiles, &weights, length);
        let count = darks.len();
        let timeline = Timeline::new(darks);
        let (means, disagreement) = blend(&profiles, &weights, length, &timeline, count);

        let levels: Vec<f32> = profiles.iter().map(|profile| profile.level()).collect();
        let recent_level = mean(levels.iter().rev().take(LEVEL_LAYERS).copied());
        // Until a layer has been compared with its expectation, all variation within a layer counts as noise.
        let variation = || mean(profiles.iter().map(|profile| variance(&profile.means))).sqrt();
        let section_deviation = if errors.is_empty() {
            variation()
        } else {
            section_deviation(&profiles, &weights)
        };
        let charts: Vec<f32> = errors.iter().filter_map(|errors| errors.chart).collect();
        let chart_doubt = 1.0 + CHART_DOUBT / (charts.len() + 1) as f32;
        let chart_deviation = if charts.is_empty() {
            FIRST_CHART_DEVIATION
        } else {
            median(charts)
        };
        let least_deviation =
            LEAST_SECTION_DEVIATION * recent_level.abs().max(LEAST_SECTION_DEVIATION);
        let section_deviation = section_deviation.max(least_deviation);
        let level_deviation =
            level_deviation(all).unwrap_or_else(|| variation().hypot(variance(&levels).sqrt()));
        Some(Expectation {
            means: if errors.is_empty() {
                means
            } else {
                smoothed(&means, section_deviation)
            },
            deviations: deviations(section_deviation, &disagreement),
            timeline,
            length,
            growth,
            layers: profiles.len(),
            compared_layers: errors.len(),
            is_distant: i64::from(layer) - i64::from(nearest.layer) > PATTERN_LAYERS as i64,
            section_deviation,
            chart_deviation: chart_doubt * chart_deviation.max(LEAST_CHART_DEVIATION),
            level_deviation: level_deviation
                .max(LEAST_LEVEL_DEVIATION * recent_level.abs())
                .max(least_deviation),
            recent_level,
            drift: nearest.drift,
            baseline: Baseline::of(&profiles),
        })
    }
}

/// A weight for each of `profiles`. They sum to 1.
fn weights(layer: i32, profiles: &[&Profile]) -> Vec<f32> {
    let mismatch_at = |lag: i64| {
        let all = profiles.iter().flat_map(|profile| &profile.mismatches);
        let seen: Vec<f32> = all
            .filter(|mismatch| mismatch.lag == lag)
            .map(|mismatch| mismatch.mean_square)
            .collect();
        // One pair of layers may match by chance, as two without any feature do.
        let is_repeated = seen.len() >= 2;
        let mismatch = mean(seen);
        (is_repeated && mismatch.is_finite()).then_some(mismatch.max(f32::MIN_POSITIVE))
    };
    let known: Vec<Option<f32>> = profiles
        .iter()
        .map(|profile| mismatch_at(i64::from(layer) - i64::from(profile.layer)))
        .collect();
    let Some(best) = known.iter().flatten().copied().reduce(f32::min) else {
        return vec![1.0 / profiles.len() as f32; profiles.len()];
    };
    let usual = mean(known.iter().flatten().copied());
    let weights: Vec<f32> = known
        .iter()
        .map(|mismatch| (best / mismatch.unwrap_or(usual)).powf(SHARPNESS))
        .collect();
    let total: f32 = weights.iter().sum();
    weights.iter().map(|weight| weight / total).collect()
}

/// The length of the dark starts in each section of a layer of `length`, and in the spare ones.
fn expected_darks(profiles: &[&Profile], weights: &[f32], length: f32) -> Vec<f32> {
    let mut darks = Vec::new();
    let mut covered = 0.0;
    loop {
        let of_profile = |profile: &Profile| {
            profile
                .timeline
                .dark_at(profile.place(covered + 0.5, length))
        };
        let dark: f32 = profiles
            .iter()
            .zip(weights)
            .map(|(profile, weight)| weight * of_profile(profile))
            .sum();
        covered += 1.0 + dark;
        if covered > length && !darks.is_empty() {
            darks.extend([dark; SPARE_SECTIONS]);
            return darks;
        }
        darks.push(dark);
    }
}

/// For each of `count` sections of a layer of `length`: the weighted mean of `profiles`, and their weighted variance
/// about it, apart from differences in level.
fn blend(
    profiles: &[&Profile],
    weights: &[f32],
    length: f32,
    timeline: &Timeline,
    count: usize,
) -> (Vec<f32>, Vec<f32>) {
    let stretched: Vec<Vec<f32>> = profiles
        .iter()
        .map(|profile| profile.stretched(length, timeline, count).collect())
        .collect();
    let mut means = vec![0.0; count];
    for (values, weight) in stretched.iter().zip(weights) {
        for (mean, value) in means.iter_mut().zip(values) {
            *mean += weight * value;
        }
    }
    let level = mean(means.iter().copied());
    let mut variances = vec![0.0; count];
    for (values, weight) in stretched.iter().zip(weights) {
        let offset = mean(values.iter().copied()) - level;
        for ((variance, value), mean) in variances.iter_mut().zip(values).zip(&means) {
            *variance += weight * (value - offset - mean).powi(2);
        }
    }
    (means, variances)
}

/// Takes the noise of the layers below out of `means`, and keeps steps and peaks (a bilateral filter).
fn smoothed(means: &[f32], section_deviation: f32) -> Vec<f32> {
    let reach = (2.5 * SMOOTHING_SECTIONS) as usize;
    let at = |(order, &own): (usize, &f32)| {
        let mut sum = 0.0;
        let mut total = 0.0;
        for (other, &mean) in means
            .iter()
            .enumerate()
            .take(order + reach + 1)
            .skip(order.saturating_sub(reach))
        {
            let distance = order.abs_diff(other) as f32 / SMOOTHING_SECTIONS;
            let gap = (mean - own) / (SMOOTHING_GAP * section_deviation);
            let weight = (-0.5 * (distance * distance + gap * gap)).exp();
            sum += weight * mean;
            total += weight;
        }
        sum / total
    };
    means.iter().enumerate().map(at).collect()
}

/// How much a section varies about its expectation. Some of `profiles` must have errors.
fn section_deviation(profiles: &[&Profile], weights: &[f32]) -> f32 {
    let weighted = || {
        profiles
            .iter()
            .zip(weights)
            .filter_map(|(profile, weight)| Some((profile.errors?.section.powi(2), *weight)))
    };
    let usual = median(weighted().map(|(variance, _)| variance));
    // The layers without errors lend their weight to the usual variance.
    let excess: f32 = weighted()
        .map(|(variance, weight)| weight * (variance - usual))
        .sum();
    (usual + PATTERN_VARIANCE_SHARE * excess).sqrt()
}

/// Shares out `section_deviation` by the `disagreement` of the layers below, around each section.
fn deviations(section_deviation: f32, disagreement: &[f32]) -> Vec<f32> {
    let usual = mean(disagreement.iter().copied());
    let last = disagreement.len() - 1;
    let deviation = |order: usize| {
        let neighbours = disagreement[order.saturating_sub(1)] + disagreement[last.min(order + 1)];
        let local = 0.5 * disagreement[order] + 0.25 * neighbours;
        let relative = if usual.is_normal() {
            local / usual
        } else {
            1.0
        };
        section_deviation * (EVEN_VARIANCE_SHARE + (1.0 - EVEN_VARIANCE_SHARE) * relative).sqrt()
    };
    (0..=last).map(deviation).collect()
}

/// How much a layer's level varies about its expectation. It is taken from the steps between consecutive
/// layers, because a drift or a lasting fault hardly widens those.
fn level_deviation(profiles: &[Profile]) -> Option<f32> {
    let gaps: Vec<f32> = profiles
        .iter()
        .filter_map(|profile| Some(profile.errors?.level))
        .collect();
    if gaps.len() < QUORUM {
        return None;
    }
    let steps = || {
        gaps.array_windows()
            .map(|[below, above]| (above - below).abs())
    };
    let greatest = GREATEST_STEP * median(steps());
    // The difference of two independent values has twice their variance.
    let variance = mean(steps().map(|step| step.min(greatest).powi(2))) / 2.0;
    Some(variance.sqrt() * (1.0 + LEVEL_DOUBT / gaps.len() as f32))
}
