//! Cleaning readings that were all taken with the beam on, or whose motion cannot be seen.
//!
//! A track starts dark, because the melt pool has yet to form. Such readings lie far below the
//! recent level, and only for a moment, so short dark runs are dropped. A longer dark run is kept:
//! it may be a dead sensor, and the alarms must see that.

use serde::{Deserialize, Serialize};

use super::class::{ClassSink, Fate};
use crate::emission::readings::Block;

/// A reading is dark up to this share of the recent level.
const DARK_SHARE: f32 = 0.1;
/// The weight of each kept reading in the recent level.
const LEVEL_WEIGHT: f32 = 1.0 / 64.0;
/// No track takes longer than this to light up.
const MAX_START_S: f64 = 0.005;
/// At any sample rate, a dark run of up to this many readings counts as a start.
const ALWAYS_START_READINGS: usize = 4;

/// Drops the dark starts of tracks, and keeps all other readings.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DarkStarts {
    /// The length, in readings, of the longest dark run that counts as a start.
    longest_start: usize,
    /// An exponential moving average of the kept readings. `None` before the first.
    level: Option<f32>,
    /// How many dark readings have come in a row.
    dark_run: usize,
    /// The readings that have no class yet: a dark run that may still prove too long to be a start.
    open: Block,
    /// The number in the file of the first reading of `open`.
    first_reading: u64,
}

impl DarkStarts {
    pub fn new(sample_rate_hz: f64) -> Self {
        let start_readings = (MAX_START_S * sample_rate_hz) as usize;
        Self {
            longest_start: start_readings.max(ALWAYS_START_READINGS),
            level: None,
            dark_run: 0,
            open: Block::default(),
            first_reading: 0,
        }
    }

    /// Takes the file's next readings, and gives `sink` all whose class is now certain. If the file
    /// has `ended`, that is all of them.
    pub fn push(&mut self, block: &Block, ended: bool, sink: ClassSink<'_>) {
        let first_new = self.open.len();
        self.open.extend(block, 0..block.len());

        // How many readings of `open` have gone to the sink.
        let mut settled = 0;
        for index in first_new..self.open.len() {
            let value = self.open.value[index];
            if self.is_dark(value) {
                self.dark_run += 1;
            } else {
                settled = self.end_dark_run(settled, index, sink);
            }

            let is_kept = self.possible_start() == 0;
            if is_kept {
                let level = self.level.get_or_insert(value);
                *level += LEVEL_WEIGHT * (value - *level);
            }
        }
        if ended {
            settled = self.end_dark_run(settled, self.open.len(), sink);
        }

        let certain = self.open.len() - self.possible_start();
        if settled < certain {
            sink(&self.open, settled..certain, self.first_reading, Fate::Kept);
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

    /// The length of the current dark run if it is still short enough to be a start, and else 0.
    fn possible_start(&self) -> usize {
        if self.dark_run <= self.longest_start {
            self.dark_run
        } else {
            0
        }
    }

    /// Ends the current dark run before the reading `end`. If the run was a start, it goes to
    /// `sink`, after the kept readings from `settled` up to it.
    ///
    /// Returns how many readings are settled then.
    #[inline]
    fn end_dark_run(&mut self, settled: usize, end: usize, sink: ClassSink<'_>) -> usize {
        let length = self.possible_start();
        self.dark_run = 0;
        if length == 0 {
            return settled;
        }

        let start = end - length;
        if settled < start {
            sink(&self.open, settled..start, self.first_reading, Fate::Kept);
        }
        sink(&self.open, start..end, self.first_reading, Fate::Dark);
        end
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Whether each value is kept. The cleaner is stored and restored after every chunk.
    fn kept(values: &[f32], chunk_size: usize) -> Vec<bool> {
        let mut cleaner = DarkStarts::new(2000.0);
        let mut kept = Vec::new();
        let mut push = |chunk: &[f32], ended: bool| {
            let block = Block {
                value: chunk.to_vec(),
                ..Block::default()
            };
            cleaner.push(&block, ended, &mut |_, range, first_reading, class| {
                assert_eq!(first_reading as usize + range.start, kept.len());
                kept.extend(range.map(|_| class == Fate::Kept));
            });
            let stored = serde_json::to_vec(&cleaner).unwrap();
            cleaner = serde_json::from_slice(&stored).unwrap();
        };

        for chunk in values.chunks(chunk_size) {
            push(chunk, false);
        }
        push(&[], true);
        kept
    }

    #[test]
    fn starts_are_dropped_and_a_dead_sensor_is_kept() {
        let mut values = vec![0.0, 120.0, 130.0, 3.0, 0.0, 40.0, 250.0];
        let mut expected = vec![false, true, true, false, false, true, true];
        values.extend([0.0; 30]);
        expected.extend([true; 30]);

        assert_eq!(kept(&values, 100), expected);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(200))]

        #[test]
        fn chunks_change_nothing(
            runs in prop::collection::vec((any::<bool>(), 1_usize..14), 0..30),
            chunk_size in 1_usize..20,
        ) {
            let mut values = Vec::new();
            for (is_lit, length) in runs {
                values.extend(vec![200.0 * f32::from(is_lit); length]);
            }

            let whole = kept(&values, 1000);
            prop_assert_eq!(whole.len(), values.len());
            prop_assert_eq!(kept(&values, chunk_size), whole);
        }
    }
}
