//! How long-running work reports its progress, is cancelled, and keeps its checkpoints.

use crate::error::Result;

/// The caller's side of long-running work, such as training, an import or a simulation.
///
/// The work calls these methods as it goes, and stops as soon as one returns an error.
pub trait Supervisor: Sync {
    /// Reports that `done` of the `total` units of a `stage` are finished.
    fn progress(&self, stage: &'static str, done: u64, total: u64) -> Result<()>;

    /// Returns an error if the work has been cancelled. It is for work with no progress to report.
    fn keep_going(&self) -> Result<()> {
        Ok(())
    }

    /// Reports the losses of a finished epoch, counted from 1. If a checkpoint is due, the
    /// supervisor calls `checkpoint` and stores the bytes.
    fn epoch(
        &self,
        _epoch: u32,
        _metrics: &[(&str, f64)],
        _checkpoint: &dyn Fn() -> Vec<u8>,
    ) -> Result<()> {
        Ok(())
    }

    /// Loads the last checkpoint that an earlier attempt stored, if there is one.
    fn checkpoint(&self) -> Result<Option<Vec<u8>>> {
        Ok(None)
    }
}

/// A supervisor that ignores progress, never cancels and keeps no checkpoints.
pub struct Unsupervised;

impl Supervisor for Unsupervised {
    fn progress(&self, _stage: &'static str, _done: u64, _total: u64) -> Result<()> {
        Ok(())
    }
}
