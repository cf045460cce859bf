//! Monitoring a build: verdicts on frames, and forecasts and alarms from readings, as they arrive.
//!
//! This module connects the loaded models to the store, and knows nothing of HTTP. What its
//! verdicts and alarms mean for a part is decided in [`crate::quality`].

pub mod batch;
pub mod drift;
pub mod explain;
pub mod forecasts;
mod group_commit;
pub mod health;
mod inspection;
pub mod judging;
pub mod live;
mod method;
pub mod pools;
pub mod preview;
pub mod problems;
pub mod replay;
pub mod sample;
pub mod scan_paths;
pub mod setup;
pub mod stored_frames;
pub mod upload;
pub mod verdicts;
pub mod whole_part;

use std::sync::LazyLock;

use tokio::sync::Semaphore;

use crate::error::{Error, Result};

/// How many calls of [`compute`] may run at once for each core. This bounds the memory that decoded
/// frames take.
const TASKS_PER_CORE: usize = 2;
/// Work on fewer bytes than this takes less time than handing it to another thread.
const MIN_OFFLOADED_BYTES: usize = 200_000;

/// Runs CPU-bound `work` on a blocking thread, so that it does not hold up the async runtime.
pub(crate) async fn compute<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    static PERMITS: LazyLock<Semaphore> =
        LazyLock::new(|| Semaphore::new(TASKS_PER_CORE * rayon::current_num_threads()));

    let permit = PERMITS.acquire().await.map_err(Error::internal)?;
    let task = tokio::task::spawn_blocking(move || {
        // The task owns the permit, because it keeps running if its caller is cancelled.
        let _permit = permit;
        work()
    });
    task.await.map_err(Error::internal)?
}

/// Like [`compute`], but work on a small number of `bytes` runs on the current thread.
async fn compute_if_large<T: Send + 'static>(
    bytes: usize,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    if bytes < MIN_OFFLOADED_BYTES {
        work()
    } else {
        compute(work).await
    }
}
