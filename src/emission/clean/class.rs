//! The classes into which cleaning sorts readings.

use std::ops::Range;

use crate::emission::readings::Block;

/// Whether a reading is kept, or else why it is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// The beam was on.
    Kept,
    /// The scanner stood still with the beam off.
    Parked,
    /// The scanner was slow, or changed its speed or direction, with the beam off.
    Turning,
    /// The scanner moved steadily with the beam off: in a jump, or into or out of a line.
    Travelling,
    /// The machine's own status column says that the beam was off.
    Flagged,
    /// The dark start of a track.
    Dark,
}

/// Receives each run of consecutive readings of one class, in the order of the file.
///
/// The arguments are a block, the run's range in that block, the number of the block's first
/// reading in the file, and the class.
pub type ClassSink<'a> = &'a mut dyn FnMut(&Block, Range<usize>, u64, Fate);
