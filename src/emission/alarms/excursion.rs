//! From the sections during which an alarm stands to the alarm's extent, height and peak.

use serde::{Deserialize, Serialize};

use super::{AlarmKind, Check, Signal};
use crate::emission::{Section, SectionPosition};

/// One alarm of a layer.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Excursion {
    /// The test that raised it, its limit then, and the furthest that its chart has gone.
    pub signal: Signal,
    pub section: usize,
    /// `None` while it stands.
    pub cleared_section: Option<usize>,
    /// Where it was raised.
    pub place: Option<SectionPosition>,
    /// `None` for an alarm about missing sections.
    pub peak: Option<Peak>,
}

/// The section of an alarm that lies furthest out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Peak {
    pub section: usize,
    pub mean: f32,
    /// The mean less what was expected, or less the limit if nothing was.
    pub height: f32,
}

impl Excursion {
    pub(super) fn new(signal: Signal, section: usize, place: Option<SectionPosition>) -> Self {
        Self {
            signal,
            section,
            cleared_section: None,
            place,
            peak: None,
        }
    }

    /// Takes in one of the sections that it covers.
    pub(super) fn cover(&mut self, section: usize, mean: f32, expected: Option<f32>) {
        let height = mean - expected.unwrap_or(self.signal.limit);
        let severity = |height: f32| match self.signal.kind {
            AlarmKind::Hot => height,
            AlarmKind::Cold => -height,
            AlarmKind::Sensor => height.abs(),
        };
        if self
            .peak
            .is_none_or(|peak| severity(height) > severity(peak.height))
        {
            self.peak = Some(Peak {
                section,
                mean,
                height,
            });
        }
    }
}

/// Gathers a layer's checks into alarms. An alarm lasts while one of its kind stands, whatever the cause.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Excursions {
    sections: usize,
    standing: Option<Excursion>,
}

impl Excursions {
    /// All alarms of a layer's sections so far.
    pub fn of_layer(sections: &[Section], checks: &[Check], has_ended: bool) -> Vec<Excursion> {
        let mut excursions = Self::default();
        let mut all: Vec<Excursion> = sections
            .iter()
            .zip(checks)
            .filter_map(|(section, check)| excursions.push(section, check))
            .collect();
        all.extend(if has_ended {
            excursions.end()
        } else {
            excursions.standing
        });
        all
    }

    pub fn standing(&self) -> Option<Excursion> {
        self.standing
    }

    /// Takes the next section, and returns the alarm that cleared with it.
    pub fn push(&mut self, section: &Section, check: &Check) -> Option<Excursion> {
        let order = self.sections;
        let goes_on = self.standing.map(|standing| standing.signal.kind)
            == check.alarm.map(|alarm| alarm.kind);
        let cleared = if goes_on { None } else { self.end() };
        if let Some(signal) = check.alarm {
            let standing = self
                .standing
                .get_or_insert_with(|| Excursion::new(signal, order, section.place));
            standing.signal.value = match signal.kind {
                AlarmKind::Hot => standing.signal.value.max(signal.value),
                AlarmKind::Cold => standing.signal.value.min(signal.value),
                AlarmKind::Sensor => standing.signal.value,
            };
            standing.cover(
                order,
                section.statistics.mean,
                check.expected.map(|expected| expected.mean),
            );
        }
        self.sections += 1;
        cleared
    }

    /// Clears the standing alarm, as the end of a layer does.
    pub fn end(&mut self) -> Option<Excursion> {
        self.standing.take().map(|standing| Excursion {
            cleared_section: Some(self.sections),
            ..standing
        })
    }
}
