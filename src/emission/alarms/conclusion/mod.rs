//! The end of a layer: the faults that only a whole layer shows, and what the layer may teach.

mod level;
mod profile;

use self::level::OffReference;
use super::charts::Charts;
use super::history::is_same_shape;
use super::timeline::Timeline;
use super::{
    AlarmCause, AlarmKind, Course, Estimate, Excursion, Expectation, History, Profile, Rules,
    Signal, sensor,
};
use crate::emission::parts::PartParameters;
use crate::emission::{LayerEnd, LayerSections};
use crate::learn::metrics::{mean, median};

/// A layer with less than this share of its expected length has far too few readings.
const FEW_READINGS_SHARE: f32 = 0.6;
/// So has one with an unlit stretch of this many sections, if that is twice as long as any below.
const LONG_UNLIT_SECTIONS: f32 = 10.0;
/// So has one of which this share was dropped as dark, if that is twice as much as in some layer below.
const DROPOUT_SHARE: f32 = 0.2;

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
            if let Some(profile) = history
                .conclude(layer, end, expectation.as_ref(), rules)
                .profile
            {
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
        if sensor_fault.is_some()
            || ended.sections_in_alarm(AlarmKind::Sensor) > 0
            || ended.means.is_empty()
        {
            return Conclusion {
                fault: sensor_fault,
                profile: expectation.map(|expected| ended.stand_in(expected)),
            };
        }
        let off_reference = ended.off_reference();
        let signal = off_reference
            .map(|off| off.signal)
            .or_else(|| ended.level_signal())
            .or_else(|| ended.drift_signal());
        // A layer that was mostly in alarm needs no second one to say so.
        let fault = signal
            .filter(|signal| 2 * ended.sections_in_alarm(signal.kind) < ended.means.len())
            .map(|signal| ended.excursion(signal, 0, off_reference.map(OffReference::correction)));
        Conclusion {
            fault,
            profile: Some(ended.profile(signal.is_some(), off_reference)),
        }
    }
}

struct EndedLayer<'a> {
    history: &'a History,
    layer: &'a LayerSections,
    end: LayerEnd,
    expectation: Option<&'a Expectation>,
    rules: &'a Rules<'a>,
    means: Vec<f32>,
    timeline: Timeline,
    length: f32,
    /// One for each section, or none without an expectation.
    estimates: Vec<Estimate>,
    /// The median gap to the expectation; 0 without one.
    level_gap: f32,
    charted: Vec<Charted>,
}

/// The charts after one section.
struct Charted {
    recent_gap: f32,
    alarm: Option<AlarmKind>,
}

impl<'a> EndedLayer<'a> {
    fn new(
        history: &'a History,
        layer: &'a LayerSections,
        end: LayerEnd,
        expectation: Option<&'a Expectation>,
        rules: &'a Rules<'a>,
    ) -> Self {
        let means: Vec<f32> = layer
            .sections
            .iter()
            .map(|section| section.statistics.mean)
            .collect();
        // Passing a fixed limit says nothing of whether the layer is like those below.
        let parameters = PartParameters {
            limit: None,
            ..*rules.parameters
        };
        let without_limit = Rules {
            parameters: &parameters,
            ..*rules
        };
        let mut charts = Charts::default();
        let mut course = Course::default();
        let mut estimates = Vec::new();
        let mut charted = Vec::new();
        for section in &layer.sections {
            let expected = course.follow(section, expectation);
            estimates.extend(expected.map(|expected| expected.own));
            let alarm = charts
                .step(&section.statistics, expected, &without_limit)
                .alarm;
            charted.push(Charted {
                recent_gap: charts.recent_gap(),
                alarm: alarm.map(|alarm| alarm.kind),
            });
        }
        let gaps = means
            .iter()
            .zip(&estimates)
            .map(|(mean, estimate)| mean - estimate.mean);
        let level_gap = if estimates.is_empty() {
            0.0
        } else {
            median(gaps)
        };
        let timeline = Timeline::new(layer.sections.iter().map(|section| section.dark).collect());
        let length = means.len() as f32 + timeline.dark_length() + end.remainder;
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
            level_gap,
            charted,
        }
    }

    fn below(&self) -> &[Profile] {
        self.history.under(self.rules.parameters)
    }

    fn level(&self) -> f32 {
        mean(self.means.iter().copied())
    }

    /// The expectation, unless the layer's cross-section has changed.
    fn comparable(&self) -> Option<&'a Expectation> {
        self.expectation
            .filter(|expectation| is_same_shape(self.length, expectation.length))
    }

    fn sections_in_alarm(&self, kind: AlarmKind) -> usize {
        self.charted
            .iter()
            .filter(|charted| charted.alarm == Some(kind))
            .count()
    }

    /// An alarm from the section `first` to the layer's end. If the whole layer is off its reference,
    /// `correction` is the factor from what it read to what it should have.
    fn excursion(&self, signal: Signal, first: usize, correction: Option<f32>) -> Excursion {
        let place = self
            .layer
            .sections
            .get(first)
            .or(self.layer.sections.last())
            .and_then(|section| section.place);
        let mut excursion = Excursion::new(signal, first, place);
        for (order, &mean) in self.means.iter().enumerate().skip(first) {
            let expected = self.estimates.get(order).map(|estimate| estimate.mean);
            excursion.cover(
                order,
                mean,
                correction.map(|factor| factor * mean).or(expected),
            );
        }
        Excursion {
            cleared_section: Some(self.means.len()),
            ..excursion
        }
    }

    /// A sensor that fails for moments at a time looks like many dark starts of tracks.
    fn has_dropouts(&self) -> bool {
        let shares_below = self
            .below()
            .iter()
            .map(|below| below.timeline.dark_length() / below.length);
        let usual_share = shares_below.fold(f32::INFINITY, f32::min);
        self.timeline.dark_length() / self.length > DROPOUT_SHARE.max(2.0 * usual_share)
    }

    fn sensor_fault(&self) -> Option<Excursion> {
        let expectation = self.expectation?;
        if self.sections_in_alarm(AlarmKind::Sensor) > 0 {
            return None;
        }
        let signal = |cause, value, limit| Signal {
            kind: AlarmKind::Sensor,
            cause,
            value,
            limit,
        };

        let fewest = FEW_READINGS_SHARE * expectation.sections() as f32 - 1.0;
        // A second layer of the same small size shows that the part has narrowed.
        let has_narrowed = !self.means.is_empty()
            && self
                .below()
                .last()
                .is_some_and(|below| is_same_shape(self.length, below.measured_length));
        let usual_unlit = self
            .below()
            .iter()
            .map(|below| below.longest_unlit)
            .fold(0.0, f32::max);
        let was_unlit = self.end.longest_unlit > LONG_UNLIT_SECTIONS.max(2.0 * usual_unlit);
        if was_unlit || self.has_dropouts() || ((self.means.len() as f32) < fewest && !has_narrowed)
        {
            let signal = signal(
                AlarmCause::FewReadings,
                self.means.len() as f32,
                expectation.sections() as f32,
            );
            return Some(self.excursion(signal, self.means.len(), None));
        }

        let shares: Vec<f32> = self
            .means
            .iter()
            .zip(&self.estimates)
            .map(|(mean, estimate)| mean / estimate.mean)
            .collect();
        let first = sensor::weakened_from(&shares).filter(|_| expectation.recent_level > 0.0)?;
        let weakened_level = median(self.means[first..].iter().copied());
        Some(self.excursion(
            signal(
                AlarmCause::Weakened,
                weakened_level,
                self.estimates[first].mean,
            ),
            first,
            None,
        ))
    }
}
