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

/// A folder of the real data. Without `MELTWATCH_REAL_DATA`, says that the test is skipped.
pub fn real_data(folder: &str) -> Option<std::path::PathBuf> {
    let root = std::env::var_os("MELTWATCH_REAL_DATA");
    if root.is_none() {
        // Written past the test harness, which would swallow it.
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        std::io::Write::write_all(
            &mut std::io::stderr(),
            format!("skipped {test}: MELTWATCH_REAL_DATA is not set\n").as_bytes(),
        )
        .unwrap();
    }
    root.map(|root| std::path::Path::new(&root).join(folder))
}
