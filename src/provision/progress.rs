//! Showing that a download is under way. It goes to the log, which a service's journal keeps too.

use std::pin::pin;
use std::time::Duration;

const REPORT_INTERVAL: Duration = Duration::from_secs(5);

/// Waits for `download`, and meanwhile logs what `describe` says.
pub(crate) async fn log_during<T>(
    download: impl Future<Output = T>,
    describe: impl Fn() -> String,
) -> T {
    let mut download = pin!(download);
    loop {
        tracing::info!("{}", describe());
        if let Ok(result) = tokio::time::timeout(REPORT_INTERVAL, &mut download).await {
            return result;
        }
    }
}
