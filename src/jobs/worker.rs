//! Taking jobs from the queue, and retrying them through outages.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;
use graphile_worker::{IntoTaskHandlerResult, TaskHandler, WorkerContext, WorkerOptions};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::{Attempt, JobSpec};
use crate::error::{Code, Error, Result};
use crate::learn::Processor;
use crate::serving::Runtime;
use crate::store::Store;
use crate::store::jobs::{self, Claim, Ending, Lease};
use crate::store::queue::{self, Lane, QueuePosition, Ticket};

/// A job whose worker has died this often fails.
const MAX_CRASHES: i32 = 4;
/// The wait between tries while Postgres or the blob store is down.
const RETRY_DELAY: Duration = Duration::from_secs(1);
/// The waits grow to this while only the blob store is down, since each try may repeat much work.
const MAX_BLOB_RETRY_DELAY: Duration = Duration::from_secs(15);
/// A job fails if the blob store has ended this many tries, which takes at least half an hour.
const MAX_BLOB_FAILURES: u32 = 128;
/// How often a worker tells the queue that it is alive.
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(2);
/// A worker that has sent no heartbeat for this long loses its tickets.
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(15);
/// How often a worker looks for others whose heartbeats have stopped.
const RECOVERY_INTERVAL: Duration = Duration::from_secs(3);
/// How long a stopping worker waits for its jobs before it returns their tickets to the queue.
const SHUTDOWN_GRACE: Duration = Duration::from_millis(500);

/// Works on all lanes, with `concurrency` jobs at a time in each, until `stop` is cancelled.
pub(crate) async fn work(
    store: Store,
    runtime: Runtime,
    concurrency: usize,
    stop: CancellationToken,
) {
    // graphile_worker gives up at its first failed query, so it is started again.
    while !stop.is_cancelled() {
        let worker = Worker {
            store: store.clone(),
            runtime: runtime.clone(),
            stop: stop.child_token(),
        };
        if let Err(error) = run_workers(worker, concurrency).await {
            tracing::error!("the job queue has failed, and will be asked again: {error:#}");
            stop.run_until_cancelled(tokio::time::sleep(RETRY_DELAY))
                .await;
        }
    }
}

/// Runs one pool of workers for short jobs and one for computation, until either stops.
async fn run_workers(worker: Worker, concurrency: usize) -> anyhow::Result<()> {
    let options = || {
        WorkerOptions::default()
            .pg_pool(worker.store.db.clone())
            .schema(queue::SCHEMA)
            .concurrency(concurrency)
            .add_extension(worker.clone())
            .heartbeat_interval(HEARTBEAT_INTERVAL)
            .sweep_interval(RECOVERY_INTERVAL)
            .sweep_threshold(HEARTBEAT_TIMEOUT)
            .recovery_delay(Duration::ZERO)
            .listen_os_shutdown_signals(false)
            .shutdown_signal(worker.stop.clone().cancelled_owned())
            .shutdown_grace_period(SHUTDOWN_GRACE)
            .shutdown_interrupted_job_retry_delay(Duration::ZERO)
    };

    let short = options().define_job::<LaneTask<{ Lane::Short as u8 }>>();
    let mut compute = options().define_job::<LaneTask<{ Lane::Compute as u8 }>>();
    if worker.runtime.processor() != Processor::Cpu {
        compute = compute.define_job::<LaneTask<{ Lane::Gpu as u8 }>>();
    }
    let short = short.init().await?;
    let compute = compute.init().await?;

    let (short_result, compute_result) = tokio::join!(
        short.run().inspect(|_| worker.stop.cancel()),
        compute.run().inspect(|_| worker.stop.cancel())
    );
    short_result?;
    compute_result?;
    Ok(())
}

/// A ticket of one lane. graphile_worker needs a type of its own for each task name.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
struct LaneTask<const LANE: u8>(Ticket);

impl<const LANE: u8> TaskHandler for LaneTask<LANE> {
    const IDENTIFIER: &'static str = Lane::TASKS[LANE as usize];

    async fn run(self, context: WorkerContext) -> impl IntoTaskHandlerResult {
        let Self(ticket) = self;
        let worker = context
            .get_ext::<Worker>()
            .expect("`run_workers` adds this extension");
        let position = QueuePosition::of(context.job());
        let span = tracing::info_span!("job", id = %ticket.job);
        worker
            .run_with_retry(ticket, position)
            .instrument(span)
            .await
    }
}

/// What running a job needs.
#[derive(Clone)]
struct Worker {
    store: Store,
    runtime: Runtime,
    stop: CancellationToken,
}

impl std::fmt::Debug for Worker {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Worker").finish_non_exhaustive()
    }
}

impl Worker {
    /// Retries through an outage here, since the queue's exponential backoff soon reaches hours.
    async fn run_with_retry(&self, mut ticket: Ticket, position: QueuePosition) -> Result<()> {
        let mut blob_failures = 0;
        loop {
            let outcome = self
                .try_job(&mut ticket, &position, &mut blob_failures)
                .await;
            match outcome {
                Err(error) if error.code == Code::Unavailable => {
                    let backoff = RETRY_DELAY * blob_failures;
                    tokio::time::sleep(backoff.clamp(RETRY_DELAY, MAX_BLOB_RETRY_DELAY)).await;
                }
                Err(error) if error.code == Code::Stopped => return Ok(()),
                result => return result,
            }
        }
    }

    /// Claims the job and runs it. Afterwards `ticket` is valid for this worker's next try.
    async fn try_job(
        &self,
        ticket: &mut Ticket,
        position: &QueuePosition,
        blob_failures: &mut u32,
    ) -> Result<()> {
        let Some(claim) = jobs::claim(&self.store.db, *ticket).await? else {
            return self.exchange(*ticket, position.clone()).await;
        };
        let lease = claim.lease;
        ticket.attempt = lease.attempt;

        let attempt = Attempt::new(self.store.clone(), self.runtime.clone(), &claim);
        let work = run_catching_panics(claim, &attempt);
        let Some(result) = self.stop.run_until_cancelled(work).await else {
            self.release(lease).await?;
            // Returning would delete the ticket. If the handler outlasts the shutdown instead, the
            // queue gives the ticket to the next worker without delay.
            return std::future::pending().await;
        };

        let Err(error) = result else {
            return Ok(());
        };
        match error.code {
            Code::Stopped => Err(error),
            Code::Unavailable if *blob_failures < MAX_BLOB_FAILURES => {
                // If Postgres takes this write, it is the blob store that is down.
                let written = attempt.report_stage("waiting for the blob store").await;
                if written.is_ok() {
                    *blob_failures += 1;
                }
                self.release(lease).await?;
                // If only this worker was cut off, another may have claimed the job by now.
                let job = jobs::get(&self.store.db, lease.job).await;
                let has_successor = job.is_ok_and(|job| job.attempt != lease.attempt);
                if has_successor { Ok(()) } else { Err(error) }
            }
            _ => {
                tracing::warn!("failed: {error}");
                let tx = attempt.begin().await?;
                super::end(&self.store, tx, lease.job, Ending::Failed(error)).await?;
                Ok(())
            }
        }
    }

    /// Replaces a used ticket by a new one, unless its job has ended.
    async fn exchange(&self, used: Ticket, position: QueuePosition) -> Result<()> {
        let mut tx = self.store.begin().await?;
        queue::issue_ticket(&self.store, &mut tx, used.job, position).await?;
        tx.commit().await?;
        Ok(())
    }

    /// Gives the lease back, and waits for Postgres if need be. That happens in a task of its own,
    /// which goes on when the queue drops this handler at shutdown.
    async fn release(&self, lease: Lease) -> Result<()> {
        let db = self.store.db.clone();
        let release = async move {
            while lease.release(&db).await.is_err() {
                tokio::time::sleep(RETRY_DELAY).await;
            }
        };
        tokio::spawn(release).await.map_err(Error::internal)
    }
}

async fn run_catching_panics(claim: Claim, attempt: &Attempt) -> Result<()> {
    if claim.crashes >= MAX_CRASHES {
        let detail = format!("the job's worker died {MAX_CRASHES} times; it may lack memory");
        return Err(Error::internal(detail));
    }

    let spec: JobSpec = serde_json::from_value(claim.spec)?;
    match AssertUnwindSafe(spec.run(attempt)).catch_unwind().await {
        Ok(result) => result,
        Err(_) => Err(Error::internal(
            "the job panicked; the worker's log has the cause",
        )),
    }
}
