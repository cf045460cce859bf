//! Merging the signals of consecutive sections into alarms, each with an extent and a peak.

use serde::{Deserialize, Serialize};

use super::{AlarmKind, SectionCheck, Signal};
use crate::emission::{Section, SectionPosition};

/// One alarm of a layer.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Excursion {
    /// The signal that raised it. Its `value` is updated to the most extreme one since.
    pub signal: Signal,
    /// The index of the section at which it was raised.
    pub section: usize,
    /// The index of the first section that it no longer covers. `None` while it stands.
    pub cleared_section: Option<usize>,
    /// The position at which it was raised.
    pub place: Option<SectionPosition>,
    /// `None` for an alarm about missing sections.
    pub peak: Option<Peak>,
}

/// The most extreme section of an alarm.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Peak {
    pub section: usize,
    pub mean: f32,
    /// The mean minus the expected mean. Without an expectation, it is measured from the limit.
    pub height: f32,
}

impl Excursion {
    /// An alarm that was raised at `section`, and has no peak yet.
    pub(super) fn new(signal: Signal, section: usize, place: Option<SectionPosition>) -> Self {
        Self {
            signal,
            section,
            cleared_section: None,
            place,
            peak: None,
        }
    }

    /// Makes a covered `section` the peak, if it is more extreme than the peak so far.
    pub(super) fn update_peak(&mut self, section: usize, mean: f32, expected_mean: Option<f32>) {
        let height = mean - expected_mean.unwrap_or(self.signal.limit);
        let is_new_peak = match self.peak {
            Some(peak) => self.severity(height) > self.severity(peak.height),
            None => true,
        };
        if is_new_peak {
            self.peak = Some(Peak {
                section,
                mean,
                height,
            });
        }
    }

    /// How far `height` goes in the direction of this alarm.
    fn severity(&self, height: f32) -> f32 {
        match self.signal.kind {
            AlarmKind::Hot => height,
            AlarmKind::Cold => -height,
            AlarmKind::Sensor => height.abs(),
        }
    }

    /// Keeps the more extreme of the signal's value so far and a later `value`.
    fn update_value(&mut self, value: f32) {
        let signal = &mut self.signal;
        match signal.kind {
            AlarmKind::Hot => signal.value = signal.value.max(value),
            AlarmKind::Cold => signal.value = signal.value.min(value),
            AlarmKind::Sensor => {}
        }
    }
}

/// Turns a layer's checks into alarms. An alarm lasts as long as the signals keep their kind, even
/// if their cause changes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Excursions {
    /// The number of sections so far.
    sections: usize,
    standing: Option<Excursion>,
}

impl Excursions {
    /// All alarms in a layer's `sections` so far. Unless the layer has ended, the last may still
    /// stand.
    pub fn of_layer(
        sections: &[Section],
        checks: &[SectionCheck],
        has_ended: bool,
    ) -> Vec<Excursion> {
        let mut tracker = Self::default();
        let mut excursions = Vec::new();
        for (section, check) in sections.iter().zip(checks) {
            excursions.extend(tracker.push(section, check));
        }

        let last = if has_ended {
            tracker.end()
        } else {
            tracker.standing
        };
        excursions.extend(last);
        excursions
    }

    /// The alarm that has been raised and has not cleared yet.
    pub fn standing(&self) -> Option<Excursion> {
        self.standing
    }

    /// Takes the layer's next section, and returns the alarm that cleared with it.
    pub fn push(&mut self, section: &Section, check: &SectionCheck) -> Option<Excursion> {
        let previous_kind = self.standing.map(|standing| standing.signal.kind);
        let kind = check.alarm.map(|signal| signal.kind);
        let cleared = if kind == previous_kind {
            None
        } else {
            self.end()
        };

        if let Some(signal) = check.alarm {
            let index = self.sections;
            let expected_mean = check.expected.map(|band| band.mean);
            let standing = self
                .standing
                .get_or_insert_with(|| Excursion::new(signal, index, section.place));
            standing.update_value(signal.value);
            standing.update_peak(index, section.statistics.mean, expected_mean);
        }

        self.sections += 1;
        cleared
    }

    /// Clears the standing alarm, as the end of a layer does, and returns it.
    pub fn end(&mut self) -> Option<Excursion> {
        let mut excursion = self.standing.take()?;
        excursion.cleared_section = Some(self.sections);
        Some(excursion)
    }
}
