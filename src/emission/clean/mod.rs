//! Telling when the beam was on.
//!
//! Neither clue is enough alone: the levels of on and off drift by more than they differ, and the
//! scanner keeps its speed for a while after the beam stops. So the scanner's slow moments teach
//! the level of darkness ([`levels`]), each few readings give evidence against that level, and a
//! two-state Viterbi search joins the evidence. It switches readily near a turn and reluctantly in
//! the middle of a line, where a dip belongs to the melt pool.
//!
//! That needs positions at a high rate. Other readings go to [`DarkStarts`].

mod dark_starts;
mod levels;
mod motion;

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use self::dark_starts::DarkStarts;
use self::levels::Levels;
use self::motion::{Beat, Gait, REACH};
use super::readings::Block;

/// Readings are judged in beats of this many.
const BEAT: usize = 4;
/// How many beats the levels run ahead of the search, so that a turn informs the edge before it.
const AHEAD: usize = 24;
/// The most beats that the search may leave open.
const PATIENCE: usize = 32;
/// The most readings that wait for later ones.
pub const LOOK_AHEAD: usize = BEAT * (REACH + AHEAD + PATIENCE + 1);

/// The price of switching in a turn, in units of evidence, and its rise with each beat away from one.
/// The rise is too gentle to draw an edge toward the turn.
const SWITCH: f32 = 3.0;
const SWITCH_RISE: f32 = 0.4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Kept,
    Parked,
    Turning,
    /// Moving steadily with the beam off: jumping, or running into or out of a line.
    Travelling,
    /// Off according to the machine's own status column.
    Flagged,
    /// The dark start of a track.
    Dark,
}

/// Takes each run of readings with one fate: where they lie in the block, and the number in their
/// file of the block's first reading.
pub type Verdicts<'a> = &'a mut dyn FnMut(&Block, Range<usize>, u64, Fate);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Cleaner {
    /// The readings whose fate is open, and their beats.
    open: Block,
    beats: Vec<Beat>,
    first_reading: u64,
    /// Counted in `beats`: how far the levels, the search and the verdicts have come.
    tracked: usize,
    searched: usize,
    settled: usize,
    levels: Levels,
    /// By how much the best path that ends with the beam on beats the best that ends with it off.
    lead: f32,
}

impl Cleaner {
    /// Gives the verdicts that `block` makes certain, and all of them if the file has `ended`.
    pub fn push(&mut self, block: &Block, ended: bool, verdicts: Verdicts<'_>) {
        if !block.status.is_empty() {
            let mut start = 0;
            for run in block.status.chunk_by(|a, b| a == b) {
                verdicts(
                    block,
                    start..start + run.len(),
                    self.first_reading,
                    if run[0] == 1.0 {
                        Fate::Kept
                    } else {
                        Fate::Flagged
                    },
                );
                start += run.len();
            }
            self.first_reading += block.len() as u64;
            return;
        }
        self.open.extend(block, 0..block.len());
        motion::extend(&mut self.beats, &self.open);
        let (first, mut fates) = (self.settled, Vec::with_capacity(self.beats.len()));
        self.advance(ended, &mut fates);

        let mut start = first * BEAT;
        for run in fates.chunk_by(|a, b| a == b) {
            verdicts(
                &self.open,
                start..start + run.len() * BEAT,
                self.first_reading,
                run[0],
            );
            start += run.len() * BEAT;
        }
        if ended && start < self.open.len() {
            verdicts(
                &self.open,
                start..self.open.len(),
                self.first_reading,
                fates.last().copied().unwrap_or(Fate::Kept),
            );
        }
        let done = self.settled.saturating_sub(2 * REACH);
        self.open.skip(done * BEAT);
        self.beats.drain(..done);
        self.first_reading += (done * BEAT) as u64;
        [self.tracked, self.searched, self.settled] =
            [self.tracked, self.searched, self.settled].map(|place| place - done);
    }

    fn advance(&mut self, ended: bool, fates: &mut Vec<Fate>) {
        let count = self.beats.len();
        if count <= 2 * REACH {
            return;
        }
        while self.tracked < if ended { count } else { count - REACH } {
            let motion = motion::at(&self.beats, self.tracked.clamp(REACH, count - 1 - REACH));
            let gait = self.levels.learn(&self.beats[self.tracked], motion);
            self.note(gait);
            self.tracked += 1;
            if self.tracked - self.searched > AHEAD {
                self.search(fates);
            }
        }
        if ended {
            (self.searched..count).for_each(|_| self.search(fates));
            self.settle(self.lead >= 0.0, count, fates);
        }
    }

    /// Gives the newest tracked beat its gait, and it and the unsearched beats their distance from a turn.
    #[inline]
    fn note(&mut self, gait: Gait) {
        let before = self
            .tracked
            .checked_sub(1)
            .map_or(0, |before| self.beats[before].calm);
        let calm = if matches!(gait, Gait::Cruising | Gait::Racing) {
            (before + 1).min(AHEAD as u8)
        } else {
            0
        };
        (self.beats[self.tracked].gait, self.beats[self.tracked].calm) = (gait, calm);
        if calm == 0 && before > 0 {
            self.beats[self.searched..self.tracked]
                .iter_mut()
                .rev()
                .zip(1..)
                .for_each(|(beat, distance)| beat.calm = beat.calm.min(distance));
        }
    }

    /// One Viterbi step. Once one path leads by more than a switch costs, both pass through its
    /// state, and all earlier beats are certain.
    #[inline]
    fn search(&mut self, fates: &mut Vec<Fate>) {
        let switch = SWITCH + SWITCH_RISE * f32::from(self.beats[self.searched].calm);
        if self.lead.abs() > switch {
            self.settle(self.lead > 0.0, self.searched, fates);
        } else if self.searched - self.settled >= PATIENCE {
            self.settle(self.lead >= 0.0, self.settled + 1, fates);
        }
        self.lead =
            self.lead.clamp(-switch, switch) + self.levels.evidence(&self.beats[self.searched]);
        self.searched += 1;
    }

    #[inline]
    fn settle(&mut self, on: bool, until: usize, fates: &mut Vec<Fate>) {
        for beat in &self.beats[self.settled..until] {
            fates.push(match beat.gait {
                _ if on => Fate::Kept,
                Gait::Parked => Fate::Parked,
                Gait::Slow | Gait::Changing => Fate::Turning,
                Gait::Cruising | Gait::Racing => Fate::Travelling,
            });
        }
        self.settled = until;
    }
}

#[cfg(test)]
mod tests;
