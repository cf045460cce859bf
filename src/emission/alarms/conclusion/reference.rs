//! Testing an ended layer's level against one that does not follow the build.
//!
//! That is the level of the training builds with the same parameters. If there are none, it is the
//! level of the part's own first layers.

use super::EndedLayer;
use crate::emission::alarms::history::LEVEL_LAYERS;
use crate::emission::alarms::{AlarmCause, AlarmKind, Reference, Signal};
use crate::learn::metrics::{mean, median};

/// How far a level may lie from that of the training builds, in standard deviations of a level.
const TRAINING_WIDTH: f32 = 5.0;
/// The same for the mean of a part's first few layers, which no other chart can judge yet.
const MIN_EARLY_WIDTH: f32 = 4.0;
/// That mean also varies with the layers' scan patterns. So it may lie at least this many of its
/// standard errors from the reference.
const EARLY_PATTERN_WIDTH: f32 = 3.0;

/// How far a level may lie from that of the part's first layers, in standard deviations of a level.
/// They are a looser reference than the training builds, because they lie on the cold plate.
const FIRST_LAYERS_WIDTH: f32 = 7.0;
/// A level may always differ from that of the part's first layers by this share.
const FIRST_LAYERS_TOLERANCE: f32 = 0.1;

/// A level that would need this factor or more to reach its reference is not corrected.
const MAX_CORRECTION: f32 = 1e3;

/// A level that lies too far from its reference.
#[derive(Clone, Copy)]
pub(super) struct OffReference {
    pub signal: Signal,
    reference_level: f32,
}

impl OffReference {
    /// `None` unless `level` lies more than `margin` from `reference_level`.
    fn detect(level: f32, reference_level: f32, margin: f32) -> Option<Self> {
        let residual = level - reference_level;
        let is_off = residual.abs() > margin;
        if !is_off {
            return None;
        }

        let signal = Signal {
            kind: AlarmKind::of_residual(residual),
            cause: AlarmCause::Reference,
            value: level,
            limit: reference_level + margin.copysign(residual),
        };
        Some(Self {
            signal,
            reference_level,
        })
    }

    /// The factor that takes the level to its reference. It is 1 if there is no sensible one, as
    /// for a level of 0.
    pub fn correction(self) -> f32 {
        let factor = self.reference_level / self.signal.value;
        if factor.is_normal() && factor.abs() < MAX_CORRECTION {
            factor
        } else {
            1.0
        }
    }
}

impl EndedLayer<'_> {
    /// Tests the layer's level against the best reference that there is.
    pub(super) fn off_reference(&self) -> Option<OffReference> {
        match self.rules.reference {
            Some(reference) => self.off_training_builds(reference),
            None => self.off_first_layers(),
        }
    }

    /// The measured levels of the part's first [`LEVEL_LAYERS`] layers, up to this one.
    pub(super) fn first_levels(&self) -> Vec<f32> {
        let mut levels = self.first_levels_below().to_vec();
        if levels.len() < LEVEL_LAYERS {
            levels.push(self.measured_level());
        }
        levels
    }

    /// The same without this layer.
    pub(super) fn first_levels_below(&self) -> &[f32] {
        match self.layer_below() {
            Some(below) => &below.first_levels,
            None => &[],
        }
    }

    fn measured_level(&self) -> f32 {
        mean(self.means.iter().copied())
    }

    fn off_training_builds(&self, reference: &Reference) -> Option<OffReference> {
        let reference_level = reference.level_at(self.layer.layer);
        match self.comparable_expectation() {
            Some(expectation) if expectation.layers >= LEVEL_LAYERS => {
                let level = self.pattern_free_level(expectation);
                let margin = TRAINING_WIDTH * reference.level_deviation;
                OffReference::detect(level, reference_level, margin)
            }
            _ => self.off_training_builds_early(reference, reference_level),
        }
    }

    /// The test for as long as the scan pattern is unknown.
    ///
    /// The pattern averages out over several layers. So the test uses the mean of this layer and of
    /// those among the part's first layers that read like it.
    fn off_training_builds_early(
        &self,
        reference: &Reference,
        reference_level: f32,
    ) -> Option<OffReference> {
        let min_margin = MIN_EARLY_WIDTH * reference.level_deviation;
        let pattern_margin = EARLY_PATTERN_WIDTH * reference.layer_deviation;
        let margin_of_mean =
            |layers: usize| min_margin.max(pattern_margin / (layers as f32).sqrt());

        let own_level = self.measured_level();
        let is_among_first_layers = self.layers_below().len() < LEVEL_LAYERS;
        // A layer that lies close to the reference does not share a fault of the earlier ones.
        let is_suspect = (own_level - reference_level).abs() > min_margin / 2.0;

        let mut levels = vec![own_level];
        if is_among_first_layers && is_suspect {
            for &level in self.first_levels_below() {
                if (level - own_level).abs() <= margin_of_mean(1) {
                    levels.push(level);
                }
            }
        }

        let margin = margin_of_mean(levels.len());
        OffReference::detect(mean(levels), reference_level, margin)
    }

    fn off_first_layers(&self) -> Option<OffReference> {
        let expectation = self.comparable_expectation()?;
        let first_levels = self.first_levels();
        if first_levels.len() != LEVEL_LAYERS {
            return None;
        }

        let reference_level = median(first_levels);
        let noise_margin = FIRST_LAYERS_WIDTH * expectation.level_deviation;
        let margin = noise_margin.max(FIRST_LAYERS_TOLERANCE * reference_level.abs());
        let level = self.pattern_free_level(expectation);
        OffReference::detect(level, reference_level, margin)
    }
}
