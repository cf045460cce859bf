pub mod builds;
mod database;
pub mod frames;
pub mod series;
mod server;

use std::time::Duration;

pub use self::server::{Answer, Server, meltwatch};

/// Waits until `probe` gives something. The deadline only ends a hung test.
pub async fn eventually<T>(mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let wait = async {
        loop {
            if let Some(found) = probe().await {
                return found;
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(300), wait)
        .await
        .expect("the condition never came about")
}

/// A folder of the real data. A test that needs one is marked `#[ignore]`.
pub fn real_data(folder: &str) -> std::path::PathBuf {
    let root = std::env::var_os("MELTWATCH_REAL_DATA").expect("MELTWATCH_REAL_DATA is not set");
    std::path::Path::new(&root).join(folder)
}
