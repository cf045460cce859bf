//! Watching a build: verdicts on frames, and forecasts and alarms from readings, as they arrive.
//!
//! It joins the loaded models to the store, and knows nothing of HTTP.

pub mod batch;
pub mod explain;
pub mod forecasts;
pub mod live;
pub mod preview;
pub mod problems;
pub mod replay;
pub mod sample;
pub mod setup;
pub mod upload;
pub mod verdicts;
mod watcher;

use std::sync::LazyLock;

use tokio::sync::Semaphore;

use crate::error::{Error, Result};

/// Runs `work` without holding up the threads that serve connections. Only twice as many run at
/// once as there are cores, which bounds the memory of decoded frames.
pub async fn compute<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    static CORES: LazyLock<Semaphore> =
        LazyLock::new(|| Semaphore::new(2 * rayon::current_num_threads()));
    let permit = CORES.acquire().await.map_err(Error::internal)?;
    let work = move || {
        let _permit = permit;
        work()
    };
    tokio::task::spawn_blocking(work)
        .await
        .map_err(Error::internal)?
}

/// Like [`compute`], but work on a few `bytes` is done on the spot, which is quicker than handing it over.
async fn compute_if_large<T: Send + 'static>(
    bytes: usize,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    if bytes < 200_000 {
        work()
    } else {
        compute(work).await
    }
}
