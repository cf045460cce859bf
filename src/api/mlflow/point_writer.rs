//! Group commit for the metric points that clients log one at a time.
//!
//! The points that arrive while one commit is being flushed to disk all share the next commit.

use crate::error::Result;
use crate::serving::{BatchWorker, Batcher};
use crate::store::runs::metrics::{self, MetricPoint, Point};
use crate::store::{RunId, Store};

/// The most points that may wait. Further requests are refused as overload.
const QUEUE_CAPACITY: usize = 4096;
const POINTS_PER_COMMIT: usize = 1024;

/// A point that waits for the next commit.
pub struct QueuedPoint {
    pub run: RunId,
    /// The metric's key. It must be valid, since one refused row would fail the whole commit.
    pub key: String,
    pub point: Point,
}

/// The worker that writes each group of points with one statement.
pub struct PointWriter {
    store: Store,
}

impl PointWriter {
    /// Starts the worker, and returns its queue.
    pub fn spawn(store: Store) -> Batcher<Self> {
        let workers = [Self { store }];
        Batcher::spawn("points", QUEUE_CAPACITY, POINTS_PER_COMMIT, workers)
    }
}

impl BatchWorker for PointWriter {
    type Item = QueuedPoint;
    /// Whether the point's run accepted it.
    type Output = bool;

    async fn run(&mut self, items: Vec<QueuedPoint>) -> Result<Vec<bool>> {
        let points = items
            .iter()
            .map(|item| MetricPoint {
                run: item.run,
                key: &item.key,
                point: item.point,
            })
            .collect();
        let accepting_runs = metrics::log_external(&self.store.db, points).await?;

        let accepted = items.iter().map(|item| accepting_runs.contains(&item.run));
        Ok(accepted.collect())
    }
}
