//! Taking an ended layer's faults out of it, so that the layers above may learn from the rest.

use super::EndedLayer;
use super::level::OffReference;
use crate::emission::alarms::history::{self, Errors, Mismatch, QUORUM};
use crate::emission::alarms::{Expectation, Profile};
use crate::learn::metrics::{mean, median, variance};

/// A layer that ends in alarm is off throughout if its level is this many standard deviations out.
const LASTING_GAP: f32 = 2.0;
/// In a layer that is off throughout, a section is faulty if it is this many deviations further out.
const OUTLYING_GAP: f32 = 3.0;
/// The local chart raises an alarm about so many sections after a fault begins.
const ALARM_DELAY: usize = 3;
/// An expectation that was tried on fewer layers may be wrong itself, and would stay so if it overruled every
/// layer that differs. So it mends nothing, and a feature that returns is soon learned.
const TRUSTED_LAYERS: usize = 8;
/// Nor is one trusted that rests on more layers than this that were never compared, as after a long outage.
const MOST_UNCHECKED_LAYERS: usize = 3;

impl EndedLayer<'_> {
    /// The profile of a layer whose readings cannot be trusted: it is taken to have been as expected.
    pub(super) fn stand_in(&self, expectation: &Expectation) -> Profile {
        Profile {
            layer: self.layer.layer,
            beam: history::beam(self.rules.parameters),
            means: expectation.means[..expectation.sections()].to_vec(),
            timeline: expectation.timeline.clone(),
            length: expectation.length,
            measured_length: self.length,
            longest_unlit: self.below().last().map_or(0.0, |below| below.longest_unlit),
            mismatches: Vec::new(),
            errors: None,
            correction: self.below().last().and_then(|below| below.correction),
            drift: expectation.drift,
            first_levels: self
                .below()
                .last()
                .map(|below| below.first_levels.clone())
                .unwrap_or_default(),
        }
    }

    /// What the means must be multiplied by to take out a fault of the whole layer. A factor keeps the
    /// layer's shape, so the history follows the part's geometry even through a lasting fault.
    fn correction(
        &self,
        has_level_fault: bool,
        off_reference: Option<OffReference>,
    ) -> Option<f32> {
        let is_new_shape = self
            .comparable()
            .is_none_or(|expectation| expectation.layers < QUORUM);
        if let Some(factor) = self.lasting_correction().filter(|_| is_new_shape) {
            return Some(factor);
        }
        // Without a quorum, the fault may as well lie with the layers below.
        let factor = match self
            .expectation
            .filter(|expectation| expectation.layers >= QUORUM)
        {
            Some(expectation) => {
                let gap = (self.level_gap / expectation.level_deviation).abs();
                let ends_in_alarm = self
                    .charted
                    .last()
                    .is_some_and(|charted| charted.alarm.is_some());
                if !(has_level_fault || (ends_in_alarm && gap > LASTING_GAP)) {
                    return None;
                }
                let expected = median(self.estimates.iter().map(|estimate| estimate.mean));
                expected / (expected + self.level_gap)
            }
            None => off_reference?.correction(),
        };
        Some(factor).filter(|factor| factor.is_finite() && *factor > 0.0)
    }

    /// The correction of a fault that the last layers all had. The first layers of a new cross-section cannot
    /// show whether it has ended, and it would be learned as their level unless it is taken to go on.
    fn lasting_correction(&self) -> Option<f32> {
        let last_layers = self.below().last_chunk::<QUORUM>()?;
        let factors: Option<Vec<f32>> = last_layers.iter().map(|below| below.correction).collect();
        factors.map(median)
    }

    /// Replaces the faulty stretches of `means` by a trusted expectation, and says which sections are faulty.
    fn mend(&self, means: &mut [f32], expectation: &Expectation, is_corrected: bool) -> Vec<bool> {
        let offset = if is_corrected { 0.0 } else { self.level_gap };
        let is_faulty = |order: usize| {
            let gap = (means[order] - self.estimates[order].mean - offset).abs()
                / self.estimates[order].deviation;
            if is_corrected {
                gap > OUTLYING_GAP
            } else {
                gap > 1.0 && self.charted[order].alarm.is_some()
            }
        };
        let delay = if is_corrected { 0 } else { ALARM_DELAY };
        let faulty: Vec<bool> = (0..means.len())
            .map(|order| (order..means.len()).take(delay + 1).any(is_faulty))
            .collect();
        let unchecked_layers = expectation.layers - expectation.compared_layers;
        if expectation.compared_layers >= TRUSTED_LAYERS
            && unchecked_layers <= MOST_UNCHECKED_LAYERS
        {
            for (order, mean) in means
                .iter_mut()
                .enumerate()
                .filter(|(order, _)| faulty[*order])
            {
                *mean = self.estimates[order].mean + offset;
            }
        }
        faulty
    }

    fn errors(&self, means: &[f32], faulty: &[bool], expectation: &Expectation) -> Option<Errors> {
        let healthy = (0..means.len()).filter(|&order| !faulty[order]);
        let gaps: Vec<f32> = healthy
            .map(|order| means[order] - self.estimates[order].mean)
            .collect();
        let quiet = self
            .charted
            .iter()
            .filter(|charted| charted.alarm.is_none());
        let squares: Vec<f32> = quiet.map(|charted| charted.recent_gap.powi(2)).collect();
        let chart = (2 * squares.len() >= means.len()).then(|| mean(squares).sqrt());
        (gaps.len() >= 2).then(|| Errors {
            growth: self.length - (expectation.length - expectation.growth),
            level: self.level_gap,
            section: variance(&gaps).sqrt(),
            chart,
        })
    }

    fn mismatches(&self, means: &[f32]) -> Vec<Mismatch> {
        let mismatch = |below: &Profile| {
            let stretched = below.stretched(self.length, &self.timeline, means.len());
            Mismatch {
                lag: i64::from(self.layer.layer) - i64::from(below.layer),
                mean_square: mean(
                    stretched
                        .zip(means)
                        .map(|(below, own)| (own - below).powi(2)),
                ),
            }
        };
        self.history
            .comparable(self.rules.parameters)
            .into_iter()
            .map(mismatch)
            .collect()
    }

    pub(super) fn profile(
        &self,
        has_level_fault: bool,
        off_reference: Option<OffReference>,
    ) -> Profile {
        let correction = self.correction(has_level_fault, off_reference);
        let mut means: Vec<f32> = self
            .means
            .iter()
            .map(|mean| mean * correction.unwrap_or(1.0))
            .collect();
        let mut errors = None;
        let mut mismatches = Vec::new();
        if let Some(expectation) = self.comparable() {
            let faulty = self.mend(&mut means, expectation, correction.is_some());
            errors = self.errors(&means, &faulty, expectation);
            mismatches = self.mismatches(&means);
        }
        Profile {
            layer: self.layer.layer,
            beam: history::beam(self.rules.parameters),
            means,
            timeline: self.timeline.clone(),
            length: self.length,
            measured_length: self.length,
            longest_unlit: self.end.longest_unlit,
            mismatches,
            errors,
            correction,
            drift: self.carried_drift(),
            first_levels: self.first_levels(),
        }
    }
}
