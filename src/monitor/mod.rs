//! Watching a build: verdicts on frames as they arrive.
//!
//! It joins the loaded models to the store, and knows nothing of HTTP.

pub mod verdicts;

use std::sync::LazyLock;

use tokio::sync::Semaphore;

use crate::error::{Error, Result};

/// Runs `work` without holding up the threads that serve connections. Only twice as many run at
/// once as there are cores, which bounds the memory of decoded frames.
pub async fn compute<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    static CORES: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(2 * rayon::current_num_threads()));
    let permit = CORES.acquire().await.map_err(Error::internal)?;
    let work = move || {
        let _permit = permit;
        work()
    };
    tokio::task::spawn_blocking(work).await.map_err(Error::internal)?
}
