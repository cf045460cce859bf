//! The end of a layer: the faults that only a whole layer shows, and the profile that it leaves.
//!
//! The tests run in this order, and the first that finds a fault decides:
//!
//! 1. [`sensor`]: readings are missing, or the signal has weakened.
//! 2. [`reference`](mod@reference): the level is far from one that does not follow the build.
//! 3. [`level`]: the level is far from its expectation, or has drifted.
//!
//! [`repair`] then removes the faults from the layer, and makes its profile.

mod level;
mod reference;
mod repair;
mod sensor;

use self::reference::OffReference;
use super::charts::Charts;
use super::profile::is_same_cross_section;
use super::timeline::Timeline;
use super::{
    AlarmKind, AlarmRules, Estimate, Excursion, Expectation, LayerCursor, LayerHistory, Profile,
    Signal,
};
use crate::emission::parts::PartParameters;
use crate::emission::{LayerEnd, LayerSections, Section};
use crate::learn::metrics::median;

/// The outcome of judging an ended layer.
pub struct LayerConclusion {
    /// An alarm that none of the layer's sections had raised.
    pub fault: Option<Excursion>,
    /// `None` if the readings cannot be trusted, and there is no expectation to replace them.
    pub profile: Option<Profile>,
}

impl LayerConclusion {
    /// The layer's level with its faults removed.
    pub fn healthy_level(&self) -> Option<f32> {
        self.profile.as_ref().map(Profile::level)
    }
}

impl LayerHistory {
    /// Replays a part's `layers`, from the bottom up. Layers that are still open are skipped.
    pub fn from_layers<'a>(
        layers: impl Iterator<Item = &'a LayerSections>,
        rules: &AlarmRules<'_>,
    ) -> Self {
        let mut history = Self::default();
        for layer in layers {
            let Some(end) = layer.end else { continue };
            let expectation = history.expect(layer.layer, rules.parameters);
            let conclusion = history.conclude(layer, end, expectation.as_ref(), rules);
            if let Some(profile) = conclusion.profile {
                history.push(profile);
            }
        }
        history
    }

    /// Judges the next `layer` up, which has ended. The caller adds its profile to the history.
    pub fn conclude(
        &self,
        layer: &LayerSections,
        end: LayerEnd,
        expectation: Option<&Expectation>,
        rules: &AlarmRules<'_>,
    ) -> LayerConclusion {
        let ended = EndedLayer::new(self, layer, end, expectation, rules);

        let had_sensor_alarm = ended.sections_in_alarm(AlarmKind::Sensor) > 0;
        if had_sensor_alarm {
            return ended.conclude_untrusted(None);
        }
        let sensor_fault = ended.sensor_fault();
        if sensor_fault.is_some() || layer.sections.is_empty() {
            return ended.conclude_untrusted(sensor_fault);
        }
        ended.conclude_trusted()
    }
}

/// An ended layer, with the values that several of its tests need.
struct EndedLayer<'a> {
    history: &'a LayerHistory,
    layer: &'a LayerSections,
    end: LayerEnd,
    expectation: Option<&'a Expectation>,
    rules: &'a AlarmRules<'a>,
    /// The measured mean of each section.
    means: Vec<f32>,
    timeline: Timeline,
    /// The length of the beam's path, in sections, including dark starts and the remainder.
    length: f32,
    /// The estimate for each section. It is empty if there is no expectation.
    estimates: Vec<Estimate>,
    /// The median residual, or 0 if there is no expectation.
    level_residual: f32,
    /// The state of the charts after each section.
    charted: Vec<ChartedSection>,
}

/// The state of the charts of measured values after one section.
struct ChartedSection {
    /// The local chart's untrimmed moving average.
    moving_average: f32,
    alarm: Option<AlarmKind>,
}

impl<'a> EndedLayer<'a> {
    fn new(
        history: &'a LayerHistory,
        layer: &'a LayerSections,
        end: LayerEnd,
        expectation: Option<&'a Expectation>,
        rules: &'a AlarmRules<'a>,
    ) -> Self {
        let sections = &layer.sections;
        let means: Vec<f32> = sections
            .iter()
            .map(|section| section.statistics.mean)
            .collect();
        let timeline = Timeline::new(sections.iter().map(|section| section.dark).collect());
        let length = means.len() as f32 + timeline.dark_length() + end.remainder;

        let (estimates, charted) = replay_charts(sections, expectation, rules);
        let level_residual = if estimates.is_empty() {
            0.0
        } else {
            let pairs = means.iter().zip(&estimates);
            median(pairs.map(|(mean, estimate)| mean - estimate.mean))
        };

        Self {
            history,
            layer,
            end,
            expectation,
            rules,
            means,
            timeline,
            length,
            estimates,
            level_residual,
            charted,
        }
    }

    /// Concludes a layer whose readings cannot be trusted. It is assumed to have been as expected.
    fn conclude_untrusted(&self, fault: Option<Excursion>) -> LayerConclusion {
        let profile = self
            .expectation
            .map(|expectation| self.substitute_profile(expectation));
        LayerConclusion { fault, profile }
    }

    /// Concludes a layer with sound readings, by testing its level.
    fn conclude_trusted(&self) -> LayerConclusion {
        let off_reference = self.off_reference();
        let signal = match off_reference {
            Some(off_reference) => Some(off_reference.signal),
            None => self.level_signal().or_else(|| self.drift_signal()),
        };

        let fault = match signal {
            // A layer that was mostly in alarm needs no second alarm of the same kind.
            Some(signal) if !self.was_mostly_in_alarm(signal.kind) => {
                let correction = off_reference.map(OffReference::correction);
                Some(self.excursion_from(0, signal, correction))
            }
            _ => None,
        };

        let has_level_fault = signal.is_some();
        let correction = self.correction(has_level_fault, off_reference);
        LayerConclusion {
            fault,
            profile: Some(self.repaired_profile(correction)),
        }
    }

    /// The profiles of the layers below, from the bottom up.
    fn layers_below(&self) -> &[Profile] {
        self.history.scanned_with(self.rules.parameters)
    }

    /// The profile of the nearest layer below.
    fn layer_below(&self) -> Option<&Profile> {
        self.layers_below().last()
    }

    /// The expectation, unless the layer turned out to have another cross-section.
    fn comparable_expectation(&self) -> Option<&'a Expectation> {
        self.expectation
            .filter(|expectation| is_same_cross_section(self.length, expectation.length))
    }

    fn sections_in_alarm(&self, kind: AlarmKind) -> usize {
        self.charted
            .iter()
            .filter(|section| section.alarm == Some(kind))
            .count()
    }

    fn was_mostly_in_alarm(&self, kind: AlarmKind) -> bool {
        2 * self.sections_in_alarm(kind) >= self.means.len()
    }

    /// An alarm that covers the layer from the section `first` to its end.
    ///
    /// Its peak is measured from the expectation. For a layer that is off its reference, it is
    /// measured from the means times `correction` instead.
    fn excursion_from(&self, first: usize, signal: Signal, correction: Option<f32>) -> Excursion {
        let sections = &self.layer.sections;
        let raised_at = sections.get(first).or(sections.last());
        let position = raised_at.and_then(|section| section.place);

        let mut excursion = Excursion::new(signal, first, position);
        for (index, &mean) in self.means.iter().enumerate().skip(first) {
            let expected_mean = match correction {
                Some(factor) => Some(factor * mean),
                None => self.estimates.get(index).map(|estimate| estimate.mean),
            };
            excursion.update_peak(index, mean, expected_mean);
        }
        excursion.cleared_section = Some(sections.len());
        excursion
    }
}

/// Runs the charts of measured values over a whole layer. Returns each section's estimate, if there
/// is an expectation, and the state of the charts after each section.
///
/// The part's fixed limit is ignored, because passing it does not make a layer unlike those below.
fn replay_charts(
    sections: &[Section],
    expectation: Option<&Expectation>,
    rules: &AlarmRules<'_>,
) -> (Vec<Estimate>, Vec<ChartedSection>) {
    let parameters_without_limit = PartParameters {
        limit: None,
        ..*rules.parameters
    };
    let rules = AlarmRules {
        parameters: &parameters_without_limit,
        ..*rules
    };

    let mut cursor = LayerCursor::default();
    let mut charts = Charts::default();
    let mut estimates = Vec::new();
    let mut charted = Vec::new();
    for section in sections {
        let expected = cursor.advance(section, expectation);
        if let Some(expected) = expected {
            estimates.push(expected.own);
        }

        let outcome = charts.step(&section.statistics, expected, &rules);
        charted.push(ChartedSection {
            moving_average: charts.moving_average(),
            alarm: outcome.alarm.map(|signal| signal.kind),
        });
    }
    (estimates, charted)
}
