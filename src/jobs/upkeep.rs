//! The timer for garbage collection.
//!
//! Every server runs this loop. The store lets only one of them collect in each period.

use std::time::Duration;

use crate::error::Code;
use crate::store::Store;
use crate::store::upkeep::{self, CollectedGarbage};

/// A server asks this often in each period whether a collection is due, so that none is very late.
const POLLS_PER_PERIOD: u32 = 4;
const MAX_POLL_INTERVAL: Duration = Duration::from_secs(60);

/// Collects garbage once in each `period`, until the store closes. Events expire at `event_age`.
pub(crate) async fn run(store: Store, period: Duration, event_age: Duration) {
    let poll_interval = (period / POLLS_PER_PERIOD).min(MAX_POLL_INTERVAL);
    while !store.db.is_closed() {
        tokio::time::sleep(poll_interval).await;
        match upkeep::collect_garbage(&store, period, event_age).await {
            Ok(Some(garbage)) => log(garbage),
            Ok(None) => {}
            // An outage would log the same error at every poll.
            Err(error) if error.code == Code::Unavailable => {}
            Err(error) => tracing::error!("cannot collect blobs: {error}"),
        }
    }
}

fn log(garbage: CollectedGarbage) {
    let CollectedGarbage {
        set_aside,
        deleted,
        deleted_bytes,
    } = garbage;
    if set_aside + deleted > 0 {
        tracing::info!(
            "deleted {deleted} unreferenced blobs of {deleted_bytes} bytes, \
             and set {set_aside} more aside"
        );
    }
}
