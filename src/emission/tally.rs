//! What became of a file's readings, and whether enough of them are left.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Cutting;
use super::clean::Fate;
use crate::error::{Code, Result};

/// What became of readings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Tally {
    pub readings: u64,
    pub in_sections: u64,
    pub parked: u64,
    pub turning: u64,
    /// Jumping, or running into or out of a line, with the beam off.
    pub travelling: u64,
    /// The dark starts of tracks.
    #[serde(default)]
    #[schema(required)]
    pub dark: u64,
    /// Off according to the machine's status column.
    pub flagged: u64,
    /// By the manual regions.
    pub excluded: u64,
    /// At the end of a layer, too few for a section.
    pub remainder: u64,
}

impl Tally {
    pub(super) fn count_dropped(&mut self, fate: Fate, count: u64) {
        match fate {
            Fate::Kept => {}
            Fate::Parked => self.parked += count,
            Fate::Turning => self.turning += count,
            Fate::Travelling => self.travelling += count,
            Fate::Dark => self.dark += count,
            Fate::Flagged => self.flagged += count,
        }
    }

    /// `None` if there is a section.
    pub fn why_no_section(&self) -> Option<String> {
        let Self {
            readings,
            flagged,
            excluded,
            ..
        } = *self;
        (self.in_sections == 0).then(|| match readings {
            0 => "it has no readings".into(),
            _ => format!(
                "its {readings} readings fill no section: the status column says that the beam was off for \
                 {flagged}, and keep and exclude rule out {excluded}"
            ),
        })
    }

    /// Refuses a cutting that loses most readings, and says what to change. Those that the machine or the
    /// user has ruled out do not count.
    pub fn check(&self, cutting: &Cutting) -> Result<()> {
        let cleaned = self.parked + self.turning + self.travelling + self.dark;
        let dropped = cleaned + self.remainder;
        let considered = dropped + self.in_sections;
        if dropped as f64 <= cutting.max_dropped_share * considered as f64 {
            return Ok(());
        }
        let Cutting {
            sample_rate_hz,
            section_readings,
            ..
        } = cutting;
        let detail = if cleaned > self.remainder {
            format!(
                "cleaning takes {cleaned} of {considered} readings for beam-off. If they were not sampled at \
                 {sample_rate_hz} Hz, give --sample-rate-hz. If the beam was on throughout, give --clean false. \
                 If it really was off for so long, raise --max-dropped-share"
            )
        } else {
            format!(
                "{dropped} of {considered} readings fill no section of {section_readings}. If they were not \
                 sampled at {sample_rate_hz} Hz, give --sample-rate-hz; otherwise lower --section-readings"
            )
        };
        Err(Code::UnfitData.because(detail))
    }
}

impl std::iter::Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        tallies.fold(Self::default(), |a, b| Self {
            readings: a.readings + b.readings,
            in_sections: a.in_sections + b.in_sections,
            parked: a.parked + b.parked,
            turning: a.turning + b.turning,
            travelling: a.travelling + b.travelling,
            dark: a.dark + b.dark,
            flagged: a.flagged + b.flagged,
            excluded: a.excluded + b.excluded,
            remainder: a.remainder + b.remainder,
        })
    }
}
