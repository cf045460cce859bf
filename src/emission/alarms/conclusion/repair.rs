//! Removing an ended layer's faults, so that the layers above learn only from healthy data.
//!
//! - A layer with a sensor fault is replaced by its expectation.
//! - A layer that is off throughout is scaled back to its expected level.
//! - A faulty stretch is replaced by what was expected of it.

use super::EndedLayer;
use super::reference::OffReference;
use crate::emission::alarms::history::QUORUM;
use crate::emission::alarms::profile::{ExpectationErrors, Mismatch, beam_settings};
use crate::emission::alarms::{Expectation, Profile};
use crate::learn::metrics::{mean, median, variance};

/// A layer that ends in alarm is off throughout if its level's residual exceeds this many standard
/// deviations.
const LASTING_FAULT_WIDTH: f32 = 2.0;
/// In a layer that was scaled back, a section is faulty if its residual still exceeds this many
/// standard deviations.
const OUTLIER_WIDTH: f32 = 3.0;
/// In any other layer, a section in alarm is faulty if its residual exceeds this many.
const IN_ALARM_WIDTH: f32 = 1.0;
/// The local chart raises an alarm about this many sections after a fault begins.
const ALARM_DELAY_SECTIONS: usize = 3;
/// A standard deviation of residuals needs at least this many sections.
const MIN_HEALTHY_SECTIONS: usize = 2;

/// An expectation is trusted once this many of its layers were compared with their own.
const MIN_COMPARED_LAYERS: usize = 8;
/// It is not trusted if more than this many were never compared, as after a long sensor outage.
const MAX_UNCOMPARED_LAYERS: usize = 3;

impl EndedLayer<'_> {
    /// The profile of a layer whose readings cannot be trusted. It is a copy of the expectation,
    /// and passes on the rest from the layer below.
    pub(super) fn substitute_profile(&self, expectation: &Expectation) -> Profile {
        let below = self.layer_below();
        Profile {
            layer: self.layer.layer,
            beam: beam_settings(self.rules.parameters),
            means: expectation.means[..expectation.sections()].to_vec(),
            timeline: expectation.timeline.clone(),
            length: expectation.length,
            measured_length: self.length,
            longest_unlit: below.map_or(0.0, |below| below.longest_unlit),
            mismatches: Vec::new(),
            errors: None,
            correction: below.and_then(|below| below.correction),
            drift: expectation.drift,
            first_levels: self.first_levels_below().to_vec(),
        }
    }

    /// The profile of a layer with sound readings. Its means are multiplied by `correction`, and
    /// its faulty stretches are replaced.
    pub(super) fn repaired_profile(&self, correction: Option<f32>) -> Profile {
        let factor = correction.unwrap_or(1.0);
        let mut means: Vec<f32> = self.means.iter().map(|mean| mean * factor).collect();

        let mut errors = None;
        let mut mismatches = Vec::new();
        if let Some(expectation) = self.comparable_expectation() {
            let (is_faulty, offset) = match correction {
                // The correction has removed the layer's offset.
                Some(_) => (self.outlying_sections(&means), 0.0),
                None => (self.alarming_sections(), self.level_residual),
            };
            if is_trusted(expectation) {
                self.replace_by_estimates(&mut means, &is_faulty, offset);
            }
            errors = self.errors(&means, &is_faulty, expectation);
            mismatches = self.mismatches(&means);
        }

        Profile {
            layer: self.layer.layer,
            beam: beam_settings(self.rules.parameters),
            means,
            timeline: self.timeline.clone(),
            length: self.length,
            measured_length: self.length,
            longest_unlit: self.end.longest_unlit,
            mismatches,
            errors,
            correction,
            drift: self.carried_cusum(),
            first_levels: self.first_levels(),
        }
    }

    /// The factor by which the means must be multiplied to remove a fault of the whole layer.
    /// `None` if there is no such fault.
    ///
    /// A factor keeps the layer's shape, so the history follows the part's geometry even during a
    /// lasting fault.
    pub(super) fn correction(
        &self,
        has_level_fault: bool,
        off_reference: Option<OffReference>,
    ) -> Option<f32> {
        let is_new_cross_section = self
            .comparable_expectation()
            .is_none_or(|expectation| expectation.layers < QUORUM);
        if is_new_cross_section && let Some(factor) = self.inherited_correction() {
            return Some(factor);
        }

        let factor = match self.expectation {
            Some(expectation) if expectation.layers >= QUORUM => {
                let is_off_throughout = has_level_fault || self.ends_in_lasting_fault(expectation);
                if !is_off_throughout {
                    return None;
                }
                let expected_level = median(self.estimates.iter().map(|estimate| estimate.mean));
                expected_level / (expected_level + self.level_residual)
            }
            // Without a quorum, the fault may just as well lie in the layers below. Only a
            // reference can decide that.
            _ => off_reference?.correction(),
        };

        if factor.is_finite() && factor > 0.0 {
            Some(factor)
        } else {
            None
        }
    }

    /// The median correction of the last few layers, if all of them had one.
    ///
    /// The first layers of a new cross-section cannot show whether a fault has ended. It is assumed
    /// to go on, because it would otherwise be learned as their level.
    fn inherited_correction(&self) -> Option<f32> {
        let last_layers = self.layers_below().last_chunk::<QUORUM>()?;
        let mut factors = Vec::with_capacity(QUORUM);
        for below in last_layers {
            factors.push(below.correction?);
        }
        Some(median(factors))
    }

    /// Whether an alarm still stood at the layer's end, and the level is off as well.
    fn ends_in_lasting_fault(&self, expectation: &Expectation) -> bool {
        let last_alarm = self.charted.last().and_then(|section| section.alarm);
        let standardised = self.level_residual / expectation.level_deviation;
        last_alarm.is_some() && standardised.abs() > LASTING_FAULT_WIDTH
    }

    /// Marks the sections that are still far from their estimates after the correction.
    fn outlying_sections(&self, corrected_means: &[f32]) -> Vec<bool> {
        corrected_means
            .iter()
            .zip(&self.estimates)
            .map(|(mean, estimate)| (mean - estimate.mean).abs() / estimate.deviation)
            .map(|standardised| standardised > OUTLIER_WIDTH)
            .collect()
    }

    /// Marks the sections that were in alarm and off their estimates. An alarm comes late, so the
    /// few sections before each of those are marked too.
    fn alarming_sections(&self) -> Vec<bool> {
        let mut is_faulty = vec![false; self.means.len()];
        for (index, estimate) in self.estimates.iter().enumerate() {
            let local_residual = self.means[index] - estimate.mean - self.level_residual;
            let is_off = local_residual.abs() / estimate.deviation > IN_ALARM_WIDTH;
            if is_off && self.charted[index].alarm.is_some() {
                let onset = index.saturating_sub(ALARM_DELAY_SECTIONS);
                is_faulty[onset..=index].fill(true);
            }
        }
        is_faulty
    }

    /// Replaces each faulty mean by its estimate plus the layer's `offset`.
    fn replace_by_estimates(&self, means: &mut [f32], is_faulty: &[bool], offset: f32) {
        for ((mean, estimate), &is_faulty) in means.iter_mut().zip(&self.estimates).zip(is_faulty) {
            if is_faulty {
                *mean = estimate.mean + offset;
            }
        }
    }

    /// Measures how far the healthy sections lay from `expectation`. `None` if they are too few.
    fn errors(
        &self,
        means: &[f32],
        is_faulty: &[bool],
        expectation: &Expectation,
    ) -> Option<ExpectationErrors> {
        let healthy_residuals: Vec<f32> = (0..means.len())
            .filter(|&index| !is_faulty[index])
            .map(|index| means[index] - self.estimates[index].mean)
            .collect();
        if healthy_residuals.len() < MIN_HEALTHY_SECTIONS {
            return None;
        }

        let mean_length_below = expectation.length - expectation.growth;
        Some(ExpectationErrors {
            growth: self.length - mean_length_below,
            level: self.level_residual,
            section: variance(&healthy_residuals).sqrt(),
            chart: self.local_chart_rms(),
        })
    }

    /// The root mean square of the local chart while no alarm stood. `None` if that was less than
    /// half of the layer.
    fn local_chart_rms(&self) -> Option<f32> {
        let squares: Vec<f32> = self
            .charted
            .iter()
            .filter(|section| section.alarm.is_none())
            .map(|section| section.moving_average.powi(2))
            .collect();
        if 2 * squares.len() < self.charted.len() {
            return None;
        }
        Some(mean(squares).sqrt())
    }

    /// Compares the repaired `means` with each comparable layer below.
    fn mismatches(&self, means: &[f32]) -> Vec<Mismatch> {
        let layers_below = self.history.comparable(self.rules.parameters);

        let mut mismatches = Vec::with_capacity(layers_below.len());
        for below in layers_below {
            let squared_differences = below
                .stretched(self.length, &self.timeline, means.len())
                .zip(means)
                .map(|(mean_below, own_mean)| (own_mean - mean_below).powi(2));
            mismatches.push(Mismatch {
                lag: i64::from(self.layer.layer) - i64::from(below.layer),
                mean_square: mean(squared_differences),
            });
        }
        mismatches
    }
}

/// Whether `expectation` is well enough tested to overrule measured sections.
///
/// An untested expectation may itself be wrong, and would stay wrong if it overruled every layer
/// that differs. So it replaces nothing, and a feature that returns on each layer is soon learned.
fn is_trusted(expectation: &Expectation) -> bool {
    let uncompared_layers = expectation.layers - expectation.compared_layers;
    expectation.compared_layers >= MIN_COMPARED_LAYERS && uncompared_layers <= MAX_UNCOMPARED_LAYERS
}
