//! Dynamic batching: a bounded queue whose workers take all that has gathered in it.
//!
//! No worker waits for a batch to fill. A lone item runs at once, and batches grow with the load.

use std::sync::Arc;
use std::time::Instant;

use tokio::sync::{Mutex, mpsc, oneshot};

use crate::error::{Code, Error, Result};
use crate::metrics::METRICS;

/// A worker of a [`Batcher`].
pub trait BatchWorker: Send + 'static {
    type Item: Send + 'static;
    type Output: Send + 'static;

    /// Returns one output for each item, in order. An error fails the whole batch.
    fn run(
        &mut self,
        items: Vec<Self::Item>,
    ) -> impl Future<Output = Result<Vec<Self::Output>>> + Send;
}

/// The sending end of a queue. Its workers end once it is dropped and the queue is empty.
pub struct Batcher<W: BatchWorker> {
    sender: mpsc::Sender<Request<W>>,
}

struct Request<W: BatchWorker> {
    item: W::Item,
    queued_at: Instant,
    reply: oneshot::Sender<Result<W::Output>>,
}

impl<W: BatchWorker> Batcher<W> {
    /// Starts a task for each worker. `name` labels the queue's metrics.
    pub fn spawn(
        name: &str,
        capacity: usize,
        batch_size: usize,
        workers: impl IntoIterator<Item = W>,
    ) -> Self {
        let (sender, receiver) = mpsc::channel(capacity);
        let queue = Arc::new(Mutex::new(receiver));
        for worker in workers {
            let task = run_worker(worker, queue.clone(), batch_size, name.to_owned());
            tokio::spawn(task);
        }
        Self { sender }
    }

    /// How many items may wait.
    pub fn capacity(&self) -> usize {
        self.sender.max_capacity()
    }

    /// Queues `item` and waits for its output. A full queue refuses it at once.
    pub async fn submit(&self, item: W::Item) -> Result<W::Output> {
        let (reply, output) = oneshot::channel();
        let request = Request {
            item,
            queued_at: Instant::now(),
            reply,
        };
        if self.sender.try_send(request).is_err() {
            let detail = "too many requests are waiting; try again shortly";
            return Err(Code::Overloaded.because(detail));
        }
        output.await.map_err(Error::internal)?
    }
}

async fn run_worker<W: BatchWorker>(
    mut worker: W,
    queue: Arc<Mutex<mpsc::Receiver<Request<W>>>>,
    batch_size: usize,
    queue_name: String,
) {
    let labels = [("queue", queue_name)];
    let wait_times = METRICS.queue_wait.get_or_create_owned(&labels);
    let run_times = METRICS.batch_time.get_or_create_owned(&labels);
    let batch_sizes = METRICS.batch_size.get_or_create_owned(&labels);

    let mut batch = Vec::new();
    loop {
        receive_batch(&mut *queue.lock().await, &mut batch, batch_size).await;
        let Some(oldest) = batch.first() else {
            return;
        };
        let started = Instant::now();
        let longest_wait = started - oldest.queued_at;

        // A closed channel means that the caller has stopped waiting.
        let (items, replies): (Vec<_>, Vec<_>) = batch
            .drain(..)
            .filter(|request| !request.reply.is_closed())
            .map(|request| (request.item, request.reply))
            .unzip();
        if items.is_empty() {
            continue;
        }

        batch_sizes.observe(items.len() as f64);
        send_replies(replies, worker.run(items).await);
        wait_times.observe(longest_wait.as_secs_f64());
        run_times.observe(started.elapsed().as_secs_f64());
    }
}

/// Waits for an item, and then moves up to `size` of them into the empty `batch`. It stays empty
/// only if the queue has closed.
async fn receive_batch<T>(queue: &mut mpsc::Receiver<T>, batch: &mut Vec<T>, size: usize) {
    if queue.recv_many(batch, size).await == size {
        return;
    }
    // Tokio runs a task that has just been woken first (its LIFO slot). Yielding once lets the
    // other requests that are ready add their items.
    tokio::task::yield_now().await;
    while batch.len() < size
        && let Ok(item) = queue.try_recv()
    {
        batch.push(item);
    }
}

/// Sending fails only if a caller has stopped waiting, which needs no handling.
fn send_replies<T>(replies: Vec<oneshot::Sender<Result<T>>>, outputs: Result<Vec<T>>) {
    match outputs {
        Ok(outputs) => {
            for (reply, output) in replies.into_iter().zip(outputs) {
                let _ = reply.send(Ok(output));
            }
        }
        Err(error) => {
            for reply in replies {
                let _ = reply.send(Err(error.clone()));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;

    use super::*;

    /// Answers each item with the size of its batch.
    struct Count;

    impl BatchWorker for Count {
        type Item = ();
        type Output = usize;

        async fn run(&mut self, items: Vec<()>) -> Result<Vec<usize>> {
            Ok(vec![items.len(); items.len()])
        }
    }

    // The test runtime has one thread, so all items are submitted before the worker wakes.
    #[tokio::test]
    async fn a_full_queue_refuses_and_the_rest_is_batched() {
        let batcher = Batcher::spawn("test", 5, 3, [Count]);
        let answers = join_all((0..6).map(|_| batcher.submit(()))).await;
        let answers: Vec<_> = answers
            .into_iter()
            .map(|answer| answer.map_err(|error| error.code))
            .collect();
        assert_eq!(
            answers,
            [Ok(3), Ok(3), Ok(3), Ok(2), Ok(2), Err(Code::Overloaded)]
        );
    }

    #[tokio::test]
    async fn abandoned_items_are_skipped() {
        let batcher = Batcher::spawn("test", 5, 5, [Count]);
        assert!(futures_util::FutureExt::now_or_never(batcher.submit(())).is_none());
        assert_eq!(batcher.submit(()).await, Ok(1));
    }
}
