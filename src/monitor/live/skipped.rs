//! The rows that a stream leaves out, as problems to report.

use super::chunk::Chunk;
use crate::emission::stream::StreamState;
use crate::store::emission::problems::NewStreamProblem;

/// The rows of other lasers in the stream, as a problem to report.
pub fn other_lasers(state: &StreamState, chunk: &Chunk) -> Option<NewStreamProblem> {
    let others = state.lasers.others()?;
    Some(NewStreamProblem {
        file: format!("part {}", chunk.part),
        detail: format!("the rows of {others} are skipped, and need a dataset of their own"),
    })
}

/// The first row of the stream that could not be read, as a problem to report.
pub fn first_skipped_row(state: &StreamState, chunk: &Chunk) -> Option<NewStreamProblem> {
    let reason = state.parser.skipped.first.as_ref()?;
    Some(NewStreamProblem {
        file: format!("part {}, layer {}", chunk.part, chunk.layer),
        detail: format!("{reason}; this row is skipped, and so are any later bad ones"),
    })
}
