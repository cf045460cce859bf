//! The end of a layer: the faults that only a whole layer shows, and what the layer may teach.

mod level;
mod profile;

use self::level::OffReference;
use super::charts::Charts;
use super::history::is_same_shape;
use super::{AlarmCause, AlarmKind, Excursion, Expectation, History, Profile, Rules, Signal, sensor};
use crate::emission::parts::Parameters;
use crate::emission::{LayerEnd, LayerSections, Section};
use crate::learn::metrics::{mean, median};

/// A layer with less than this share of its expected length has far too few readings.
const FEW_READINGS_SHARE: f32 = 0.6;
/// So has one with an unlit stretch of this many sections, if that is twice as long as any below.
const LONG_UNLIT_SECTIONS: f32 = 10.0;

pub struct Conclusion {
    /// An alarm that no section had raised.
    pub fault: Option<Excursion>,
    /// `None` if neither the layer nor its expectation says what it should have read.
    pub profile: Option<Profile>,
}

impl Conclusion {
    /// The layer's level without its faults.
    pub fn healthy_level(&self) -> Option<f32> {
        self.profile.as_ref().map(Profile::level)
    }
}

impl History {
    /// The history of a part's `layers`, from the bottom up. Open ones teach nothing.
    pub fn of<'a>(layers: impl Iterator<Item = &'a LayerSections>, rules: &Rules<'_>) -> Self {
        let mut history = Self::default();
        for layer in layers {
            let Some(end) = layer.end else { continue };
            let expectation = history.expect(layer.layer, rules.parameters);
            if let Some(profile) = history.conclude(layer, end, expectation.as_ref(), rules).profile {
                history.push(profile);
            }
        }
        history
    }

    /// Judges the next layer up, which has come to this `end`.
    pub fn conclude(
        &self,
        layer: &LayerSections,
        end: LayerEnd,
        expectation: Option<&Expectation>,
        rules: &Rules<'_>,
    ) -> Conclusion {
        let ended = EndedLayer::new(self, layer, end, expectation, rules);
        let sensor_fault = ended.sensor_fault();
        if sensor_fault.is_some() || ended.sections_in_alarm(AlarmKind::Sensor) > 0 || ended.means.is_empty()
        {
            return Conclusion {
                fault: sensor_fault,
                profile: expectation.map(|expected| ended.stand_in(expected)),
            };
        }
        let off_reference = ended.off_reference();
        let signal = off_reference.map(|off| off.signal).or_else(|| ended.drift_signal());
        // A layer that was mostly in alarm needs no second one to say so.
        let fault = signal
            .filter(|signal| 2 * ended.sections_in_alarm(signal.kind) < ended.means.len())
            .map(|signal| ended.excursion(signal, 0, off_reference.map(OffReference::correction)));
        Conclusion { fault, profile: Some(ended.profile(signal.is_some(), off_reference)) }
    }
}

struct EndedLayer<'a> {
    history: &'a History,
    layer: &'a LayerSections,
    end: LayerEnd,
    expectation: Option<&'a Expectation>,
    rules: &'a Rules<'a>,
    means: Vec<f32>,
    /// The median gap to the expectation; 0 without one.
    level_gap: f32,
    /// After each section: the local chart, and the alarm that stood.
    charted: Vec<(f32, Option<AlarmKind>)>,
}

impl<'a> EndedLayer<'a> {
    fn new(
        history: &'a History,
        layer: &'a LayerSections,
        end: LayerEnd,
        expectation: Option<&'a Expectation>,
        rules: &'a Rules<'a>,
    ) -> Self {
        let means: Vec<f32> = layer.sections.iter().map(|section| section.statistics.mean).collect();
        let level_gap = expectation.map_or(0.0, |expectation| {
            median(means.iter().enumerate().map(|(order, mean)| mean - expectation.mean(order)))
        });
        // Passing a fixed limit says nothing of whether the layer is like those below.
        let parameters = Parameters { limit: None, ..*rules.parameters };
        let without_limit = Rules { parameters: &parameters, ..*rules };
        let mut charts = Charts::default();
        let chart = |(order, section): (usize, &Section)| {
            let alarm = charts.step(order, &section.statistics, expectation, &without_limit).alarm;
            (charts.local, alarm.map(|alarm| alarm.kind))
        };
        let charted = layer.sections.iter().enumerate().map(chart).collect();
        Self { history, layer, end, expectation, rules, means, level_gap, charted }
    }

    fn below(&self) -> &[Profile] {
        self.history.under(self.rules.parameters)
    }

    fn length(&self) -> f32 {
        self.means.len() as f32 + self.end.remainder
    }

    fn level(&self) -> f32 {
        mean(self.means.iter().copied())
    }

    /// The expectation, unless the layer's cross-section has changed.
    fn comparable(&self) -> Option<&'a Expectation> {
        self.expectation.filter(|expectation| is_same_shape(self.length(), expectation.length))
    }

    fn sections_in_alarm(&self, kind: AlarmKind) -> usize {
        self.charted.iter().filter(|(_, alarm)| *alarm == Some(kind)).count()
    }

    /// An alarm from the section `first` to the layer's end. If the whole layer is off its reference,
    /// `correction` is the factor from what it read to what it should have.
    fn excursion(&self, signal: Signal, first: usize, correction: Option<f32>) -> Excursion {
        let place =
            self.layer.sections.get(first).or(self.layer.sections.last()).and_then(|section| section.place);
        let mut excursion = Excursion::new(signal, first, place);
        for (order, &mean) in self.means.iter().enumerate().skip(first) {
            let expected = self.expectation.map(|expectation| expectation.mean(order));
            excursion.cover(order, mean, correction.map(|factor| factor * mean).or(expected));
        }
        Excursion { cleared_section: Some(self.means.len()), ..excursion }
    }

    fn sensor_fault(&self) -> Option<Excursion> {
        let expectation = self.expectation?;
        if self.sections_in_alarm(AlarmKind::Sensor) > 0 {
            return None;
        }
        let signal = |cause, value, limit| Signal { kind: AlarmKind::Sensor, cause, value, limit };

        let fewest = FEW_READINGS_SHARE * expectation.length - 1.0;
        // A second layer of the same small size shows that the part has narrowed.
        let has_narrowed = !self.means.is_empty()
            && self.below().last().is_some_and(|below| is_same_shape(self.length(), below.measured_length));
        let usual_unlit = self.below().iter().map(|below| below.longest_unlit).fold(0.0, f32::max);
        let was_unlit = self.end.longest_unlit > LONG_UNLIT_SECTIONS.max(2.0 * usual_unlit);
        if was_unlit || (self.length() < fewest && !has_narrowed) {
            let signal =
                signal(AlarmCause::FewReadings, self.means.len() as f32, expectation.sections() as f32);
            return Some(self.excursion(signal, self.means.len(), None));
        }

        let shares: Vec<f32> =
            self.means.iter().enumerate().map(|(order, mean)| mean / expectation.mean(order)).collect();
        let first = sensor::weakened_from(&shares).filter(|_| expectation.recent_level > 0.0)?;
        let weakened_level = median(self.means[first..].iter().copied());
        Some(self.excursion(
            signal(AlarmCause::Weakened, weakened_level, expectation.mean(first)),
            first,
            None,
        ))
    }
}
