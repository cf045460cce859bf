//! Cleaning readings that were all taken with the beam on, or whose motion cannot be seen.
//!
//! A track starts dark, because the melt pool has yet to form. Such readings lie far below the recent
//! level, and only for a moment. A longer darkness is kept: it may be a dead sensor, and the alarms must
//! see that.

use serde::{Deserialize, Serialize};

use super::{Fate, Verdicts};
use crate::emission::readings::Block;

/// A reading is dark up to this share of the recent level.
const DARK_SHARE: f32 = 0.1;
/// The weight of each kept reading in the recent level.
const LEVEL_WEIGHT: f32 = 1.0 / 64.0;
/// No track takes longer than this to light up.
const LONGEST_START_S: f64 = 0.005;
const FEWEST_START_READINGS: usize = 4;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DarkStarts {
    longest_start: usize,
    level: Option<f32>,
    /// How many dark readings have come in a row.
    dark_run: usize,
    /// The readings whose fate is open: a dark run that may still prove too long to be a start.
    open: Block,
    /// The number in its file of the first open reading.
    first_reading: u64,
}

impl DarkStarts {
    pub fn new(sample_rate_hz: f64) -> Self {
        Self {
            longest_start: ((LONGEST_START_S * sample_rate_hz) as usize).max(FEWEST_START_READINGS),
            level: None,
            dark_run: 0,
            open: Block::default(),
            first_reading: 0,
        }
    }

    /// Gives the verdicts that `block` makes certain, and all of them if the file has `ended`.
    pub fn push(&mut self, block: &Block, ended: bool, verdicts: Verdicts<'_>) {
        let known = self.open.len();
        self.open.extend(block, 0..block.len());
        let mut settled = 0;
        for index in known..self.open.len() {
            let value = self.open.value[index];
            if self.is_dark(value) {
                self.dark_run += 1;
            } else {
                settled = self.drop_start(settled, index, verdicts);
                self.dark_run = 0;
            }
            if self.pending() == 0 {
                let level = self.level.get_or_insert(value);
                *level += LEVEL_WEIGHT * (value - *level);
            }
        }
        if ended {
            settled = self.drop_start(settled, self.open.len(), verdicts);
            self.dark_run = 0;
        }
        let certain = self.open.len() - self.pending();
        if settled < certain {
            verdicts(&self.open, settled..certain, self.first_reading, Fate::Kept);
        }
        self.open.skip(certain);
        self.first_reading += certain as u64;
    }

    fn is_dark(&self, value: f32) -> bool {
        match self.level {
            Some(level) => level > 0.0 && value <= DARK_SHARE * level,
            None => value == 0.0,
        }
    }

    /// The length of the current dark run, if it is still short enough to be a start.
    fn pending(&self) -> usize {
        if self.dark_run <= self.longest_start {
            self.dark_run
        } else {
            0
        }
    }

    /// If a start ends at `end`, drops it and keeps all from `settled` up to it. Returns how far the
    /// readings are settled then.
    fn drop_start(&self, settled: usize, end: usize, verdicts: Verdicts<'_>) -> usize {
        if self.pending() == 0 {
            return settled;
        }
        let start = end - self.pending();
        if settled < start {
            verdicts(&self.open, settled..start, self.first_reading, Fate::Kept);
        }
        verdicts(&self.open, start..end, self.first_reading, Fate::Dark);
        end
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn kept(values: &[f32], chunk: usize) -> Vec<bool> {
        let mut cleaner = DarkStarts::new(2000.0);
        let mut kept = Vec::new();
        let chunks = values
            .chunks(chunk)
            .map(|chunk| (chunk, false))
            .chain([(&[][..], true)]);
        for (chunk, ended) in chunks {
            let block = Block {
                value: chunk.to_vec(),
                ..Block::default()
            };
            cleaner.push(&block, ended, &mut |_, range, first, fate| {
                assert_eq!(first as usize + range.start, kept.len());
                kept.extend(range.map(|_| fate == Fate::Kept));
            });
            cleaner = serde_json::from_slice(&serde_json::to_vec(&cleaner).unwrap()).unwrap();
        }
        kept
    }

    #[test]
    fn starts_are_dropped_and_a_dead_sensor_is_kept() {
        let values = [&[0.0, 120.0, 130.0, 3.0, 0.0, 40.0, 250.0][..], &[0.0; 30]].concat();
        let expected = [
            &[false, true, true, false, false, true, true][..],
            &[true; 30],
        ]
        .concat();
        assert_eq!(kept(&values, 100), expected);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(200))]

        #[test]
        fn chunks_change_nothing(runs in prop::collection::vec((any::<bool>(), 1_usize..14), 0..30), chunk in 1_usize..20) {
            let values: Vec<f32> = runs.iter().flat_map(|&(is_lit, length)| vec![200.0 * f32::from(is_lit); length]).collect();
            let whole = kept(&values, 1000);
            prop_assert_eq!(whole.len(), values.len());
            prop_assert_eq!(kept(&values, chunk), whole);
        }
    }
}
