//! One worker's try at a job: its lease, and its line to the threads that compute for it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde::Serialize;

use crate::error::{Code, Error, Result};
use crate::learn::Supervisor;
use crate::serving::Runtime;
use crate::store::jobs::{Claim, Ending, Lease, Progress};
use crate::store::runs::metrics::{self, Point};
use crate::store::{RunId, Store, Tx};

const HEARTBEAT: Duration = Duration::from_millis(250);
const CHECKPOINT_EVERY: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Attempt(Arc<Shared>);

pub struct Shared {
    pub store: Store,
    pub runtime: Runtime,
    pub lease: Lease,
    pub process: String,
    pub run: Option<RunId>,
    resume_from: Option<String>,
    handle: tokio::runtime::Handle,
    stopped: AtomicBool,
    news: Mutex<News>,
}

/// What has yet to reach the database.
struct News {
    progress: (&'static str, u64, u64),
    points: Vec<(String, Point)>,
    checkpoint: Option<String>,
    next_checkpoint: Instant,
    /// Whether an earlier attempt may have logged the epochs that this one is about to.
    may_repeat: bool,
}

impl std::ops::Deref for Attempt {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl Attempt {
    pub fn new(store: Store, runtime: Runtime, claim: &Claim) -> Self {
        let news = News {
            progress: ("starting", 0, 1),
            points: Vec::new(),
            checkpoint: None,
            next_checkpoint: Instant::now() + CHECKPOINT_EVERY,
            may_repeat: claim.lease.attempt > 1,
        };
        Self(Arc::new(Shared {
            store,
            runtime,
            lease: claim.lease,
            process: claim.process.clone(),
            run: claim.run,
            resume_from: claim.checkpoint.clone(),
            handle: tokio::runtime::Handle::current(),
            stopped: AtomicBool::new(false),
            news: Mutex::new(news),
        }))
    }

    /// Runs blocking work, and meanwhile stores its progress. The work is told to stop if the lease
    /// is lost or this future is dropped.
    pub async fn compute<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        struct StopUnlessDone<'a>(Option<&'a AtomicBool>);
        impl Drop for StopUnlessDone<'_> {
            fn drop(&mut self) {
                self.0
                    .inspect(|stopped| stopped.store(true, Ordering::Relaxed));
            }
        }

        let (this, mut guard) = (self.clone(), StopUnlessDone(Some(&self.stopped)));
        let mut task = tokio::task::spawn_blocking(move || work(&this));
        loop {
            if let Ok(result) = tokio::time::timeout(HEARTBEAT, &mut task).await {
                guard.0 = None;
                return result.map_err(Error::internal)?;
            }
            self.begin().await?.commit().await?;
        }
    }

    /// Waits for `future` from inside [`Self::compute`].
    pub fn wait<T>(&self, future: impl Future<Output = T>) -> T {
        self.handle.block_on(future)
    }

    /// A transaction under the lease, with the news written.
    pub async fn begin(&self) -> Result<Tx> {
        let mut tx = self.lease.begin(&self.store).await?;
        let ((stage, done, total), points, checkpoint, rewind) = {
            let mut news = self.news();
            let rewind = news
                .points
                .first()
                .map(|point| point.1.step)
                .filter(|_| std::mem::take(&mut news.may_repeat));
            (
                news.progress,
                std::mem::take(&mut news.points),
                news.checkpoint.take(),
                rewind,
            )
        };
        self.lease
            .report(
                &mut tx,
                &Progress {
                    stage: stage.into(),
                    done,
                    total,
                },
                checkpoint.as_deref(),
            )
            .await?;
        if let Some(run) = self.run.filter(|_| !points.is_empty()) {
            if let Some(step) = rewind {
                metrics::rewind(&mut *tx, run, step).await?;
            }
            metrics::log(&mut *tx, run, &points).await?;
        }
        Ok(tx)
    }

    /// Commits `tx` together with the job's end.
    pub async fn finish(&self, tx: Tx, result: &(impl Serialize + Sync)) -> Result<()> {
        super::end(
            &self.store,
            tx,
            self.lease.job,
            Ending::Finished(serde_json::to_value(result)?),
        )
        .await
        .map(drop)
    }

    fn news(&self) -> MutexGuard<'_, News> {
        self.news.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Supervisor for Attempt {
    fn progress(&self, stage: &'static str, done: u64, total: u64) -> Result<()> {
        self.news().progress = (stage, done, total);
        self.keep_going()
    }

    fn keep_going(&self) -> Result<()> {
        if self.stopped.load(Ordering::Relaxed) {
            Err(Code::Stopped.because("the job was stopped"))
        } else {
            Ok(())
        }
    }

    fn epoch(
        &self,
        epoch: u32,
        metrics: &[(&str, f64)],
        checkpoint: &dyn Fn() -> Vec<u8>,
    ) -> Result<()> {
        let started = Instant::now();
        let is_due = {
            let mut news = self.news();
            news.points.extend(
                metrics
                    .iter()
                    .map(|&(key, value)| (key.into(), Point::now(epoch.into(), value))),
            );
            started >= news.next_checkpoint
        };
        if is_due {
            // The metrics go first, so that no resumed run lacks an epoch that its checkpoint has.
            self.wait(async { Ok::<_, Error>(self.begin().await?.commit().await?) })?;
            let name = format!("checkpoint-{}", self.lease.attempt);
            self.wait(
                self.store
                    .blobs
                    .put_scratch(self.lease.job, &name, checkpoint()),
            )?;
            let mut news = self.news();
            (news.checkpoint, news.next_checkpoint) = (
                Some(name),
                Instant::now() + CHECKPOINT_EVERY.max(20 * started.elapsed()),
            );
        }
        Ok(())
    }

    fn checkpoint(&self) -> Result<Option<Vec<u8>>> {
        let Some(name) = &self.resume_from else {
            return Ok(None);
        };
        let mut bytes = Vec::new();
        std::io::Read::read_to_end(
            &mut self.wait(self.store.blobs.open_scratch(self.lease.job, name))?,
            &mut bytes,
        )?;
        Ok(Some(bytes))
    }
}
