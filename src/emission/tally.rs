//! Counting what became of a file's readings, and checking that enough of them are left.

use std::iter::Sum;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Cutting;
use super::clean::Fate;
use crate::error::{Code, Result};

/// How many readings went into sections, and how many were dropped for each reason.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = Tally)]
pub struct ReadingCounts {
    /// All readings.
    pub readings: u64,
    /// Those that went into sections.
    pub in_sections: u64,
    /// The scanner stood still with the beam off.
    pub parked: u64,
    /// The scanner turned with the beam off.
    pub turning: u64,
    /// The scanner jumped, or ran into or out of a line, with the beam off.
    pub travelling: u64,
    /// The dark starts of tracks.
    #[serde(default)]
    #[schema(required)]
    pub dark: u64,
    /// The machine's status column says that the beam was off.
    pub flagged: u64,
    /// Ruled out by the rectangles of `keep` or `exclude`.
    pub excluded: u64,
    /// Left over at the end of a layer, and too few for a section.
    pub remainder: u64,
}

impl ReadingCounts {
    /// Counts readings that cleaning dropped.
    pub(super) fn count_dropped(&mut self, class: Fate, count: u64) {
        match class {
            Fate::Kept => {}
            Fate::Parked => self.parked += count,
            Fate::Turning => self.turning += count,
            Fate::Travelling => self.travelling += count,
            Fate::Dark => self.dark += count,
            Fate::Flagged => self.flagged += count,
        }
    }

    /// Explains why the readings gave no section. `None` if they gave one.
    pub fn why_no_section(&self) -> Option<String> {
        if self.in_sections > 0 {
            return None;
        }
        if self.readings == 0 {
            return Some("it has no readings".into());
        }
        Some(format!(
            "its {} readings fill no section: the status column says that the beam was off for \
             {}, and keep and exclude rule out {}",
            self.readings, self.flagged, self.excluded
        ))
    }

    /// Refuses a cutting that drops more than its `max_dropped_share` of the readings, and says
    /// what to change. Readings that the machine or the user has ruled out do not count.
    pub fn check(&self, cutting: &Cutting) -> Result<()> {
        let cleaned = self.parked + self.turning + self.travelling + self.dark;
        let dropped = cleaned + self.remainder;
        let considered = dropped + self.in_sections;
        if dropped as f64 <= cutting.max_dropped_share * considered as f64 {
            return Ok(());
        }

        let sample_rate_hz = cutting.sample_rate_hz;
        let section_readings = cutting.section_readings;
        let detail = if cleaned > self.remainder {
            format!(
                "cleaning takes {cleaned} of {considered} readings for beam-off. \
                 If they were not sampled at {sample_rate_hz} Hz, give --sample-rate-hz. \
                 If the beam was on throughout, give --clean false. \
                 If it really was off for so long, raise --max-dropped-share"
            )
        } else {
            format!(
                "{dropped} of {considered} readings fill no section of {section_readings}. \
                 If they were not sampled at {sample_rate_hz} Hz, give --sample-rate-hz; \
                 otherwise lower --section-readings"
            )
        };
        Err(Code::UnfitData.because(detail))
    }
}

impl Sum for ReadingCounts {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        tallies.fold(Self::default(), |total, tally| Self {
            readings: total.readings + tally.readings,
            in_sections: total.in_sections + tally.in_sections,
            parked: total.parked + tally.parked,
            turning: total.turning + tally.turning,
            travelling: total.travelling + tally.travelling,
            dark: total.dark + tally.dark,
            flagged: total.flagged + tally.flagged,
            excluded: total.excluded + tally.excluded,
            remainder: total.remainder + tally.remainder,
        })
    }
}
