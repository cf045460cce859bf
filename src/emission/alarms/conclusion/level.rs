//! Faults of an ended layer's level: against its expectation, as a drift, and against a fixed reference.

use super::EndedLayer;
use crate::emission::alarms::charts::{COLD_WIDENING, LEVEL_WIDTH};
use crate::emission::alarms::expectation::LEVEL_LAYERS;
use crate::emission::alarms::history::Drift;
use crate::emission::alarms::{AlarmCause, AlarmKind, Expectation, Reference, Signal};
use crate::learn::metrics::{mean, median};

/// The CUSUM chart over the layers' levels, in standard deviations: the slack that each layer is allowed,
/// the most that it counts for, and the limit.
const DRIFT_SLACK: f32 = 0.5;
const GREATEST_DRIFT_STEP: f32 = 3.0;
const DRIFT_LIMIT: f32 = 4.6;
/// A sum is carried over only up to this, so that the first healthy layer after a fault raises nothing.
const GREATEST_DRIFT_CARRIED: f32 = 2.8;
/// One layer that is far out by itself is little sign of a drift, and counts for only this much later on.
const FAR_OUT_DRIFT_STEP: f32 = 2.0;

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
        if factor.is_normal() && factor.abs() < GREATEST_CORRECTION {
            factor
        } else {
            1.0
        }
    }

    fn beyond(level: f32, reference_level: f32, reach: f32) -> Option<Self> {
        let gap = level - reference_level;
        let limit = reference_level + reach.copysign(gap);
        let signal = Signal {
            kind: AlarmKind::of_gap(gap),
            cause: AlarmCause::Reference,
            value: level,
            limit,
        };
        (gap.abs() > reach).then_some(Self {
            signal,
            reference_level,
        })
    }
}

impl EndedLayer<'_> {
    /// The level chart sees a mean, which a cool contour holds back. So the median is held to its limit too.
    pub(super) fn level_signal(&self) -> Option<Signal> {
        let expectation = self.comparable()?;
        let reach = LEVEL_WIDTH * expectation.level_deviation;
        (self.level_gap.abs() > reach).then(|| self.signal(AlarmCause::Level, expectation, reach))
    }

    fn signal(&self, cause: AlarmCause, expectation: &Expectation, reach: f32) -> Signal {
        Signal {
            kind: AlarmKind::of_gap(self.level_gap),
            cause,
            value: expectation.recent_level + self.level_gap,
            limit: expectation.recent_level + reach.copysign(self.level_gap),
        }
    }

    /// The CUSUM chart after this layer, which counts as at most `greatest_step`.
    fn drift(&self, greatest_step: f32) -> Drift {
        let Some(expectation) = self.comparable() else {
            return Drift::default();
        };
        let widening = if self.level_gap < 0.0 {
            COLD_WIDENING
        } else {
            1.0
        };
        let step = (self.level_gap / (widening * expectation.level_deviation))
            .clamp(-greatest_step, greatest_step);
        Drift {
            up: (expectation.drift.up + step - DRIFT_SLACK).max(0.0),
            down: (expectation.drift.down - step - DRIFT_SLACK).max(0.0),
        }
    }

    /// The sums that the next layer starts from.
    pub(super) fn carried_drift(&self) -> Drift {
        let is_far_out = self.level_signal().is_some();
        let Drift { up, down } = self.drift(if is_far_out {
            FAR_OUT_DRIFT_STEP
        } else {
            GREATEST_DRIFT_STEP
        });
        Drift {
            up: up.min(GREATEST_DRIFT_CARRIED),
            down: down.min(GREATEST_DRIFT_CARRIED),
        }
    }

    pub(super) fn drift_signal(&self) -> Option<Signal> {
        let expectation = self.comparable()?;
        let Drift { up, down } = self.drift(GREATEST_DRIFT_STEP);
        let steps_left = |carried: f32| DRIFT_LIMIT + DRIFT_SLACK - carried;
        let steps = if self.level_gap > 0.0 {
            steps_left(expectation.drift.up)
        } else {
            COLD_WIDENING * steps_left(expectation.drift.down)
        };
        (up.max(down) > DRIFT_LIMIT).then(|| {
            self.signal(
                AlarmCause::Drift,
                expectation,
                steps * expectation.level_deviation,
            )
        })
    }

    pub(super) fn first_levels(&self) -> Vec<f32> {
        let mut levels = self
            .below()
            .last()
            .map(|below| below.first_levels.clone())
            .unwrap_or_default();
        if levels.len() < LEVEL_LAYERS {
            levels.push(self.level());
        }
        levels
    }

    /// The level that the layer would have had with an average scan pattern.
    fn even_level(&self) -> Option<f32> {
        self.comparable()
            .map(|expectation| expectation.recent_level + self.level_gap)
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
        let is_settled = self
            .expectation
            .is_some_and(|expectation| expectation.layers >= LEVEL_LAYERS);
        if let Some(level) = self.even_level().filter(|_| is_settled) {
            return OffReference::beyond(
                level,
                reference_level,
                REFERENCE_WIDTH * reference.level_deviation,
            );
        }
        // The scan pattern is not known yet. It evens out in the mean of this layer and of those first ones
        // that read like it, unless this one lies too near the reference to share their fault.
        let reach_of_mean = |layers: usize| {
            least_reach.max(FIRST_LAYERS_WIDTH * reference.layer_deviation / (layers as f32).sqrt())
        };
        let own = self.level();
        let mut alike = vec![own];
        if self.below().len() < LEVEL_LAYERS && (own - reference_level).abs() > least_reach / 2.0 {
            let earlier = self
                .below()
                .last()
                .into_iter()
                .flat_map(|below| &below.first_levels);
            alike.extend(earlier.filter(|&level| (level - own).abs() <= reach_of_mean(1)));
        }
        OffReference::beyond(
            mean(alike.iter().copied()),
            reference_level,
            reach_of_mean(alike.len()),
        )
    }

    fn off_first_layers(&self) -> Option<OffReference> {
        let first_levels =
            Some(self.first_levels()).filter(|levels| levels.len() == LEVEL_LAYERS)?;
        let reference_level = median(first_levels);
        let by_noise = OWN_REFERENCE_WIDTH * self.expectation?.level_deviation;
        let reach = by_noise.max(OWN_REFERENCE_SHARE * reference_level.abs());
        OffReference::beyond(self.even_level()?, reference_level, reach)
    }
}
