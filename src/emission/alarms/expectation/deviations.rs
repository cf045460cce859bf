//! The standard deviations of an expectation, from which all control limits follow.
//!
//! They are learned from the part's last layers, so no limit depends on the sensor's unit.

use super::blend::WeightedLayers;
use crate::emission::alarms::history::QUORUM;
use crate::emission::alarms::profile::{ExpectationErrors, Profile};
use crate::learn::metrics::{mean, median, variance};

/// The smallest standard deviation, as a share of the level. It keeps the control limits apart for
/// readings without any noise.
const MIN_DEVIATION_SHARE: f32 = 1e-4;

/// Some scan patterns are noisier than others. So this share of the section variance comes from the
/// layers that weigh most in the expectation, and the rest from all layers alike.
const PATTERN_VARIANCE_SHARE: f32 = 0.5;
/// This share of a section's variance is the same throughout the layer. The rest follows how much
/// the layers below disagree at that section.
const UNIFORM_VARIANCE_SHARE: f32 = 0.7;

/// The local chart's standard deviation until a layer has shown the real one.
const DEFAULT_CHART_DEVIATION: f32 = 0.6;
/// Independent noise alone gives the local chart a little more than this. It shows less while the
/// scan pattern is being learned, because the residuals are then divided by wide deviations. That
/// would make the limit too tight once the pattern is known.
const MIN_CHART_DEVIATION: f32 = 0.45;
/// An estimate from few layers is uncertain. So the local chart's deviation is widened by this
/// share, divided by one more than the number of layers.
const CHART_SMALL_SAMPLE_WIDENING: f32 = 0.7;

/// The level's deviation is widened by this share, divided by the number of layers.
const LEVEL_SMALL_SAMPLE_WIDENING: f32 = 2.0;
/// A step between two layers' levels counts as at most this many times the median step.
const MAX_LEVEL_STEP: f32 = 3.0;
/// No machine holds its level better than to this share. Without this floor, a part that warms up
/// as it grows would count as having a lasting fault.
const MIN_LEVEL_DEVIATION_SHARE: f32 = 0.01;

/// How much a typical section varies around its expected mean, within its layer.
pub(super) fn of_section(layers: &WeightedLayers<'_>, recent_level: f32) -> f32 {
    let profiles = layers.profiles;
    let deviation = if profiles.iter().any(|profile| profile.errors.is_some()) {
        residual_deviation(layers)
    } else {
        // No layer has been compared with an expectation yet, so all variation counts as noise.
        within_layer_deviation(profiles)
    };
    deviation.max(min_deviation(recent_level))
}

/// Pools the residual variances of the layers that have one.
fn residual_deviation(layers: &WeightedLayers<'_>) -> f32 {
    let residual_variance = |profile: &Profile| profile.errors.map(|errors| errors.section.powi(2));
    let variances = layers
        .profiles
        .iter()
        .copied()
        .filter_map(residual_variance);
    let typical = median(variances);

    // A layer without a variance adds no excess, so it counts as having the typical one.
    let mut excess = 0.0;
    for (profile, weight) in layers.iter() {
        if let Some(variance) = residual_variance(profile) {
            excess += weight * (variance - typical);
        }
    }
    (typical + PATTERN_VARIANCE_SHARE * excess).sqrt()
}

/// The standard deviation of each section. It is `section_deviation`, raised where the layers below
/// disagree more than on average, and lowered where they disagree less.
pub(super) fn by_section(section_deviation: f32, disagreement: &[f32]) -> Vec<f32> {
    let mean_disagreement = mean(disagreement.iter().copied());
    let last = disagreement.len() - 1;

    let mut deviations = Vec::with_capacity(disagreement.len());
    for (index, own) in disagreement.iter().enumerate() {
        // Smooth with the binomial kernel ¼, ½, ¼.
        let before = disagreement[index.saturating_sub(1)];
        let after = disagreement[last.min(index + 1)];
        let smoothed = 0.5 * own + 0.25 * (before + after);

        let relative = if mean_disagreement.is_normal() {
            smoothed / mean_disagreement
        } else {
            1.0
        };
        let variance_factor = UNIFORM_VARIANCE_SHARE + (1.0 - UNIFORM_VARIANCE_SHARE) * relative;
        deviations.push(section_deviation * variance_factor.sqrt());
    }
    deviations
}

/// How much the local chart varies in a healthy layer. Neighbouring residuals are correlated, so
/// this is measured on the layers below.
pub(super) fn of_local_chart(errors: &[ExpectationErrors]) -> f32 {
    let measured: Vec<f32> = errors.iter().filter_map(|errors| errors.chart).collect();
    let widening = 1.0 + CHART_SMALL_SAMPLE_WIDENING / (measured.len() + 1) as f32;
    let deviation = if measured.is_empty() {
        DEFAULT_CHART_DEVIATION
    } else {
        median(measured)
    };
    widening * deviation.max(MIN_CHART_DEVIATION)
}

/// How much a layer's level varies around its expectation.
///
/// It is estimated from `all_below`. While too few of those have residuals, it is all the variation
/// within and between the `comparable` layers, which have these `levels`.
pub(super) fn of_level(
    all_below: &[Profile],
    comparable: &[&Profile],
    levels: &[f32],
    recent_level: f32,
) -> f32 {
    let residuals: Vec<f32> = all_below
        .iter()
        .filter_map(|profile| profile.errors)
        .map(|errors| errors.level)
        .collect();
    let deviation = if residuals.len() >= QUORUM {
        successive_difference_deviation(&residuals)
    } else {
        let between_layers = variance(levels).sqrt();
        within_layer_deviation(comparable).hypot(between_layers)
    };

    deviation
        .max(MIN_LEVEL_DEVIATION_SHARE * recent_level.abs())
        .max(min_deviation(recent_level))
}

/// Estimates a standard deviation from the mean square successive difference (von Neumann), with
/// large steps winsorised. A drift or a lasting fault hardly widens this estimate.
fn successive_difference_deviation(values: &[f32]) -> f32 {
    let steps = values
        .array_windows()
        .map(|[below, above]| (above - below).abs());
    let max_step = MAX_LEVEL_STEP * median(steps.clone());
    let mean_square_step = mean(steps.map(|step| step.min(max_step).powi(2)));

    // The difference of two independent values has twice their variance.
    let deviation = (mean_square_step / 2.0).sqrt();
    let widening = 1.0 + LEVEL_SMALL_SAMPLE_WIDENING / values.len() as f32;
    deviation * widening
}

/// The pooled standard deviation of the section means around their own layer's level.
fn within_layer_deviation(profiles: &[&Profile]) -> f32 {
    let variances = profiles.iter().map(|profile| variance(&profile.means));
    mean(variances).sqrt()
}

/// The floor of all standard deviations. It is positive even for a level of 0.
fn min_deviation(level: f32) -> f32 {
    MIN_DEVIATION_SHARE * level.abs().max(MIN_DEVIATION_SHARE)
}
