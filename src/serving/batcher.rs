//! A bounded queue whose workers take whatever has gathered in it.
//!
//! Nothing waits for a batch to fill: a lone item runs at once, and batches grow with the load.

use std::sync::Arc;
use std::time::Instant;

use tokio::sync::{Mutex, mpsc, oneshot};

use crate::error::{Code, Error, Result};
use crate::metrics::METRICS;

pub trait Work: Send + 'static {
    type Item: Send + 'static;
    type Output: Send + 'static;

    /// One output for each item.
    fn run(
        &mut self,
        items: Vec<Self::Item>,
    ) -> impl Future<Output = Result<Vec<Self::Output>>> + Send;
}

struct Waiting<W: Work> {
    item: W::Item,
    since: Instant,
    reply: oneshot::Sender<Result<W::Output>>,
}

/// Its workers end once it is dropped and the queue is empty.
pub struct Batcher<W: Work>(mpsc::Sender<Waiting<W>>);

impl<W: Work> Batcher<W> {
    /// `name` labels the queue's metrics.
    pub fn spawn(
        name: &str,
        capacity: usize,
        batch_size: usize,
        workers: impl IntoIterator<Item = W>,
    ) -> Self {
        let (sender, receiver) = mpsc::channel(capacity);
        let receiver = Arc::new(Mutex::new(receiver));
        for worker in workers {
            tokio::spawn(work(
                worker,
                receiver.clone(),
                batch_size,
                [("queue", name.to_owned())],
            ));
        }
        Self(sender)
    }

    pub async fn submit(&self, item: W::Item) -> Result<W::Output> {
        let (reply, answer) = oneshot::channel();
        let waiting = Waiting {
            item,
            since: Instant::now(),
            reply,
        };
        self.0.try_send(waiting).map_err(|_| {
            Code::Overloaded.because("too many requests are waiting; try again shortly")
        })?;
        answer.await.map_err(Error::internal)?
    }
}

async fn work<W: Work>(
    mut worker: W,
    queue: Arc<Mutex<mpsc::Receiver<Waiting<W>>>>,
    batch_size: usize,
    label: [(&'static str, String); 1],
) {
    let [wait, time, size] = [
        &METRICS.queue_wait,
        &METRICS.batch_time,
        &METRICS.batch_size,
    ]
    .map(|family| family.get_or_create_owned(&label));
    let mut batch = Vec::new();
    while gather(&mut *queue.lock().await, &mut batch, batch_size).await {
        let (started, oldest) = (Instant::now(), batch[0].since);
        let still_wanted = batch.drain(..).filter(|waiting| !waiting.reply.is_closed());
        let (items, replies): (Vec<_>, Vec<_>) = still_wanted
            .map(|waiting| (waiting.item, waiting.reply))
            .unzip();
        if items.is_empty() {
            continue;
        }
        size.observe(items.len() as f64);
        match worker.run(items).await {
            Ok(outputs) => replies
                .into_iter()
                .zip(outputs)
                .for_each(|(reply, output)| drop(reply.send(Ok(output)))),
            Err(error) => replies
                .into_iter()
                .for_each(|reply| drop(reply.send(Err(error.clone())))),
        }
        wait.observe((started - oldest).as_secs_f64());
        time.observe(started.elapsed().as_secs_f64());
    }
}

/// Returns false once the queue has closed.
async fn gather<T>(queue: &mut mpsc::Receiver<T>, batch: &mut Vec<T>, size: usize) -> bool {
    if queue.recv_many(batch, size).await < size {
        // The first item wakes its worker ahead of the requests that are ready to add theirs.
        tokio::task::yield_now().await;
        let room = size - batch.len();
        batch.extend(std::iter::from_fn(|| queue.try_recv().ok()).take(room));
    }
    !batch.is_empty()
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;

    use super::*;

    /// Answers each item with the size of its batch.
    struct Count;

    impl Work for Count {
        type Item = ();
        type Output = usize;

        async fn run(&mut self, items: Vec<()>) -> Result<Vec<usize>> {
            Ok(vec![items.len(); items.len()])
        }
    }

    // The test runtime has one thread, so all are submitted before the worker wakes.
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
