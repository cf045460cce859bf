//! Faults of a layer's level that no single layer shows: a drift, and a distance from a fixed reference.

use super::EndedLayer;
use crate::emission::alarms::expectation::LEVEL_LAYERS;
use crate::emission::alarms::history::Drift;
use crate::emission::alarms::{AlarmCause, AlarmKind, Reference, Signal};
use crate::learn::metrics::{mean, median};

/// The CUSUM chart over the layers' levels, in standard deviations: the slack that each layer is allowed,
/// the most that it counts for, and the limit.
const DRIFT_SLACK: f32 = 0.5;
const GREATEST_DRIFT_STEP: f32 = 3.0;
const DRIFT_LIMIT: f32 = 4.6;

/// How far a level may lie from the training builds', in its standard deviations.
const REFERENCE_WIDTH: f32 = 5.0;
/// The same for the mean of a part's first few layers, which no other chart can judge yet.
const LEAST_FIRST_LAYERS_WIDTH: f32 = 4.0;
/// That mean also varies with the layers' scan patterns, and gets at least so many of those deviations.
const FIRST_LAYERS_WIDTH: f32 = 3.0;
const GREATEST_CORRECTION: f32 = 1e3;
/// A part's own first layers are a looser reference, since they lie on the cold plate. Its level may leave
/// them by the greater of so many standard deviations and this share.
const OWN_REFERENCE_WIDTH: f32 = 7.0;
const OWN_REFERENCE_SHARE: f32 = 0.1;

#[derive(Clone, Copy)]
pub(super) struct OffReference {
    pub signal: Signal,
    reference_level: f32,
}

impl OffReference {
    /// The factor that takes the level to its reference; 1 where there is none, as for a level of 0.
    pub fn correction(self) -> f32 {
        let factor = self.reference_level / self.signal.value;
        if factor.is_normal() && factor.abs() < GREATEST_CORRECTION { factor } else { 1.0 }
    }

    fn beyond(level: f32, reference_level: f32, reach: f32) -> Option<Self> {
        let gap = level - reference_level;
        let limit = reference_level + reach.copysign(gap);
        let signal =
            Signal { kind: AlarmKind::of_gap(gap), cause: AlarmCause::Reference, value: level, limit };
        (gap.abs() > reach).then_some(Self { signal, reference_level })
    }
}

impl EndedLayer<'_> {
    /// The CUSUM chart after this layer.
    pub(super) fn drift(&self) -> Drift {
        let Some(expectation) = self.comparable() else { return Drift::default() };
        let step =
            (self.level_gap / expectation.level_deviation).clamp(-GREATEST_DRIFT_STEP, GREATEST_DRIFT_STEP);
        Drift {
            up: (expectation.drift.up + step - DRIFT_SLACK).max(0.0),
            down: (expectation.drift.down - step - DRIFT_SLACK).max(0.0),
        }
    }

    pub(super) fn drift_signal(&self) -> Option<Signal> {
        let expectation = self.comparable()?;
        let Drift { up, down } = self.drift();
        let carried = if self.level_gap > 0.0 { expectation.drift.up } else { expectation.drift.down };
        let reach = (DRIFT_LIMIT + DRIFT_SLACK - carried) * expectation.level_deviation;
        (up.max(down) > DRIFT_LIMIT).then(|| Signal {
            kind: AlarmKind::of_gap(self.level_gap),
            cause: AlarmCause::Drift,
            value: expectation.recent_level + self.level_gap,
            limit: expectation.recent_level + reach.copysign(self.level_gap),
        })
    }

    pub(super) fn first_levels(&self) -> Vec<f32> {
        let mut levels = self.below().last().map(|below| below.first_levels.clone()).unwrap_or_default();
        if levels.len() < LEVEL_LAYERS {
            levels.push(self.level());
        }
        levels
    }

    /// The level that the layer would have had with an average scan pattern.
    fn even_level(&self) -> Option<f32> {
        self.comparable().map(|expectation| expectation.recent_level + self.level_gap)
    }

    /// Compares the level with one that does not follow the build.
    pub(super) fn off_reference(&self) -> Option<OffReference> {
        match self.rules.reference {
            Some(reference) => self.off_training_builds(reference),
            None => self.off_first_layers(),
        }
    }

    fn off_training_builds(&self, reference: &Reference) -> Option<OffReference> {
        let reference_level = reference.level_at(self.layer.layer);
        let least_reach = LEAST_FIRST_LAYERS_WIDTH * reference.level_deviation;
        let is_settled = self.expectation.is_some_and(|expectation| expectation.layers >= LEVEL_LAYERS);
        if let Some(level) = self.even_level().filter(|_| is_settled) {
            return OffReference::beyond(level, reference_level, REFERENCE_WIDTH * reference.level_deviation);
        }
        // The scan pattern is not known yet. It evens out in the mean of this layer and of those first ones
        // that read like it, unless this one lies too near the reference to share their fault.
        let reach_of_mean = |layers: usize| {
            least_reach.max(FIRST_LAYERS_WIDTH * reference.layer_deviation / (layers as f32).sqrt())
        };
        let own = self.level();
        let mut alike = vec![own];
        if self.below().len() < LEVEL_LAYERS && (own - reference_level).abs() > least_reach / 2.0 {
            let earlier = self.below().last().into_iter().flat_map(|below| &below.first_levels);
            alike.extend(earlier.filter(|&level| (level - own).abs() <= reach_of_mean(1)));
        }
        OffReference::beyond(mean(alike.iter().copied()), reference_level, reach_of_mean(alike.len()))
    }

    fn off_first_layers(&self) -> Option<OffReference> {
        let first_levels = Some(self.first_levels()).filter(|levels| levels.len() == LEVEL_LAYERS)?;
        let reference_level = median(first_levels);
        let by_noise = OWN_REFERENCE_WIDTH * self.expectation?.level_deviation;
        let reach = by_noise.max(OWN_REFERENCE_SHARE * reference_level.abs());
        OffReference::beyond(self.even_level()?, reference_level, reach)
    }
}
