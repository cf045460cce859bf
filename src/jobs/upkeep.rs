//! The sweeps that every server offers to do, and that one of them does.

use std::time::Duration;

use crate::error::Code;
use crate::store::Store;
use crate::store::upkeep::{self, CollectedGarbage};

/// Sweeps once in each `period`, until the store closes. Events expire at `event_age`.
pub async fn run(store: Store, period: Duration, event_age: Duration) {
    while !store.db.is_closed() {
        tokio::time::sleep((period / 4).min(Duration::from_secs(60))).await;
        match upkeep::sweep(&store, period, event_age).await {
            Ok(Some(CollectedGarbage {
                set_aside,
                deleted,
                deleted_bytes,
            })) if set_aside + deleted > 0 => {
                tracing::info!(
                    "deleted {deleted} blobs of {deleted_bytes} bytes that nothing names, and set {set_aside} more aside"
                );
            }
            Err(error) if error.code != Code::Unavailable => {
                tracing::error!("cannot collect blobs: {error}")
            }
            _ => {}
        }
    }
}
