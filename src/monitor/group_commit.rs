//! Group commit of verdicts: requests that arrive during one commit share the next one.

use crate::error::Result;
use crate::quality::commit_verdicts;
use crate::serving::{BatchWorker, Batcher};
use crate::store::Store;
use crate::store::verdicts::Verdict;

/// How many requests may wait for a commit.
const QUEUE_CAPACITY: usize = 4096;
/// How many requests may share one commit.
const MAX_GROUP_SIZE: usize = 256;
/// An error with this HTTP status or a higher one is not the fault of any request.
const FIRST_SERVER_ERROR: u16 = 500;

/// The worker that commits the verdicts of several requests at once.
pub struct GroupCommit {
    store: Store,
}

impl GroupCommit {
    /// Starts the worker, and returns its queue.
    pub fn spawn(store: Store) -> Batcher<Self> {
        Batcher::spawn("verdicts", QUEUE_CAPACITY, MAX_GROUP_SIZE, [Self { store }])
    }
}

impl BatchWorker for GroupCommit {
    /// The verdicts of one request.
    type Item = Vec<Verdict>;
    type Output = Result<Vec<Verdict>>;

    async fn run(&mut self, requests: Vec<Vec<Verdict>>) -> Result<Vec<Self::Output>> {
        let request_sizes: Vec<usize> = requests.iter().map(Vec::len).collect();
        let mut group: Vec<Verdict> = requests.into_iter().flatten().collect();

        // One request can make the whole group fail, such as when its process has just been
        // deleted. Each is then committed separately, so that the others still succeed.
        let must_retry_separately = match commit_verdicts(&self.store, &mut group).await {
            Ok(()) => false,
            Err(error) if request_sizes.len() == 1 => return Err(error),
            Err(error) if error.code.status() >= FIRST_SERVER_ERROR => return Err(error),
            Err(_) => true,
        };

        let mut remaining = group.into_iter();
        let mut outcomes = Vec::new();
        for size in request_sizes {
            let mut verdicts: Vec<Verdict> = remaining.by_ref().take(size).collect();
            if must_retry_separately
                && let Err(error) = commit_verdicts(&self.store, &mut verdicts).await
            {
                outcomes.push(Err(error));
            } else {
                outcomes.push(Ok(verdicts));
            }
        }
        Ok(outcomes)
    }
}
