//! Finding when the beam was on from brightness and motion together.
//!
//! Neither is enough alone. The levels of "on" and "off" drift by more than they differ, and the
//! scanner keeps its speed for a while after the beam stops. So the work has three stages:
//!
//! 1. The readings are averaged in small groups, called beats, which show the scanner's [`motion`].
//! 2. [`Levels`] learns the dark level while the scanner is slow, and scores each beat's evidence
//!    that the beam is on.
//! 3. A Viterbi search over the two states "on" and "off" finds the sequence with the highest total
//!    evidence, less a penalty for each switch. The penalty is low near a turn, and high in the
//!    middle of a line, where a dip in brightness belongs to the melt pool.

use serde::{Deserialize, Serialize};

use super::class::{ClassSink, Fate};
use super::levels::Levels;
use super::motion::{self, BEAT_READINGS, Beat, MotionState, WINDOW_RADIUS};
use crate::emission::readings::Block;

/// How many beats the levels run ahead of the search, so that a turn can inform the edge before it.
const LOOK_AHEAD_BEATS: usize = 24;
/// The search leaves at most this many beats undecided. Then it decides the oldest by the path that
/// leads.
const MAX_UNDECIDED_BEATS: usize = 32;
/// At most this many readings wait for later ones before they are classified.
pub const MAX_PENDING_READINGS: usize =
    BEAT_READINGS * (WINDOW_RADIUS + LOOK_AHEAD_BEATS + MAX_UNDECIDED_BEATS + 1);

/// The penalty for switching the beam on or off in a turn, in units of evidence.
const SWITCH_PENALTY: f32 = 3.0;
/// How much the penalty rises with each beat of distance from a turn. The rise is too gentle to
/// pull an edge toward the turn.
const SWITCH_PENALTY_PER_BEAT: f32 = 0.4;

/// The value of the status column while the beam is on.
const STATUS_ON: f32 = 1.0;

/// Classifies readings by their status column, or without one by brightness and motion.
///
/// Three indices into `beats` follow each other: `settled <= searched <= tracked`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Cleaner {
    /// The readings that have no class yet, after a few older ones that the motion window needs.
    open: Block,
    /// One for each whole group of readings in `open`.
    beats: Vec<Beat>,
    /// The number in the file of the first reading of `open`.
    first_reading: u64,
    /// How many beats the levels have learned from.
    tracked: usize,
    /// How many beats the Viterbi search has passed.
    searched: usize,
    /// How many beats have their final class.
    settled: usize,
    levels: Levels,
    /// The score of the best path that ends with the beam on, less that of the best path that ends
    /// with it off. With two states, this difference is all that the search must remember.
    lead: f32,
}

impl Cleaner {
    /// Takes the file's next readings, and gives `sink` all whose class is now certain. If the file
    /// has `ended`, that is all of them.
    pub fn push(&mut self, block: &Block, ended: bool, sink: ClassSink<'_>) {
        if block.status.is_empty() {
            self.classify_by_motion(block, ended, sink);
        } else {
            self.classify_by_status(block, sink);
        }
    }

    fn classify_by_status(&mut self, block: &Block, sink: ClassSink<'_>) {
        let mut start = 0;
        for run in block.status.chunk_by(|a, b| a == b) {
            let end = start + run.len();
            let class = if run[0] == STATUS_ON {
                Fate::Kept
            } else {
                Fate::Flagged
            };
            sink(block, start..end, self.first_reading, class);
            start = end;
        }
        self.first_reading += block.len() as u64;
    }

    fn classify_by_motion(&mut self, block: &Block, ended: bool, sink: ClassSink<'_>) {
        self.open.extend(block, 0..block.len());
        motion::append_beats(&mut self.beats, &self.open);

        let mut start = self.settled * BEAT_READINGS;
        let mut classes = Vec::with_capacity(self.beats.len());
        self.advance(ended, &mut classes);

        for run in classes.chunk_by(|a, b| a == b) {
            let end = start + run.len() * BEAT_READINGS;
            sink(&self.open, start..end, self.first_reading, run[0]);
            start = end;
        }

        // The file's last readings may fill no beat, or the whole file no motion window.
        let end = self.open.len();
        if ended && start < end {
            let class = classes.last().copied().unwrap_or(Fate::Kept);
            sink(&self.open, start..end, self.first_reading, class);
        }

        self.forget_settled_beats();
    }

    /// Drops the settled beats and their readings, except those that a motion window may still
    /// need.
    fn forget_settled_beats(&mut self) {
        let beats = self.settled.saturating_sub(2 * WINDOW_RADIUS);
        let readings = beats * BEAT_READINGS;

        self.open.skip(readings);
        self.first_reading += readings as u64;

        self.beats.drain(..beats);
        self.tracked -= beats;
        self.searched -= beats;
        self.settled -= beats;
    }

    /// Runs the levels and the search as far as the beats allow, and appends the class of each beat
    /// that settles to `classes`.
    fn advance(&mut self, ended: bool, classes: &mut Vec<Fate>) {
        let count = self.beats.len();
        if count <= 2 * WINDOW_RADIUS {
            return;
        }

        let last_centre = count - 1 - WINDOW_RADIUS;
        let trackable = if ended { count } else { last_centre + 1 };
        let first_centre = self.tracked.clamp(WINDOW_RADIUS, last_centre);
        let motions = motion::measure_all(&self.beats[first_centre - WINDOW_RADIUS..]);
        while self.tracked < trackable {
            // A beat at either end of the file takes the motion of the nearest whole window.
            let centre = self.tracked.clamp(WINDOW_RADIUS, last_centre);
            let mut motion = motions[centre - first_centre];
            if !self.levels.knows_dark() {
                motion.refine(&self.open, centre);
            }
            let state = self.levels.learn(&self.beats[self.tracked], motion);
            self.record_motion(state);
            self.tracked += 1;

            if self.tracked - self.searched > LOOK_AHEAD_BEATS {
                self.search_step(classes);
            }
        }

        if ended {
            while self.searched < count {
                self.search_step(classes);
            }
            self.settle(self.lead >= 0.0, count, classes);
        }
    }

    /// Stores the motion state of the beat that is being tracked, and its distance from the last
    /// turn.
    #[inline]
    fn record_motion(&mut self, state: MotionState) {
        let previous_distance = match self.tracked.checked_sub(1) {
            Some(previous) => self.beats[previous].beats_from_turn,
            None => 0,
        };
        let distance = if state.is_straight() {
            (previous_distance + 1).min(LOOK_AHEAD_BEATS as u8)
        } else {
            0
        };

        let beat = &mut self.beats[self.tracked];
        beat.state = state;
        beat.beats_from_turn = distance;

        // The beats before a new turn may be nearer to it than to the turn behind them.
        let starts_turn = distance == 0 && previous_distance > 0;
        if starts_turn {
            let unsearched = &mut self.beats[self.searched..self.tracked];
            for (beat, distance) in unsearched.iter_mut().rev().zip(1..) {
                beat.beats_from_turn = beat.beats_from_turn.min(distance);
            }
        }
    }

    /// One step of the Viterbi search: `lead = clamp(lead, -penalty, penalty) + evidence`.
    ///
    /// The clamp is the choice between staying and switching. When one path leads by more than the
    /// penalty, the best way into either state comes from that path. The two paths then merge, and
    /// all earlier beats are certain, so no backtracking is needed.
    #[inline(always)]
    fn search_step(&mut self, classes: &mut Vec<Fate>) {
        let beats_from_turn = f32::from(self.beats[self.searched].beats_from_turn);
        let penalty = SWITCH_PENALTY + SWITCH_PENALTY_PER_BEAT * beats_from_turn;

        if self.lead.abs() > penalty {
            self.settle(self.lead > 0.0, self.searched, classes);
        } else if self.searched - self.settled >= MAX_UNDECIDED_BEATS {
            self.settle(self.lead >= 0.0, self.settled + 1, classes);
        }

        let evidence = self.levels.evidence(&self.beats[self.searched]);
        self.lead = self.lead.clamp(-penalty, penalty) + evidence;
        self.searched += 1;
    }

    /// Gives the unsettled beats before `end` their final class.
    #[inline]
    fn settle(&mut self, is_beam_on: bool, end: usize, classes: &mut Vec<Fate>) {
        for beat in &self.beats[self.settled..end] {
            let class = if is_beam_on {
                Fate::Kept
            } else {
                beam_off_class(beat.state)
            };
            classes.push(class);
        }
        self.settled = end;
    }
}

#[inline]
fn beam_off_class(state: MotionState) -> Fate {
    match state {
        MotionState::Parked => Fate::Parked,
        MotionState::Slow | MotionState::Changing => Fate::Turning,
        MotionState::Cruising | MotionState::Racing => Fate::Travelling,
    }
}
