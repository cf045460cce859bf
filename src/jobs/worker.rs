//! Taking jobs from the queue.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;
use graphile_worker::{IntoTaskHandlerResult, TaskHandler, WorkerContext, WorkerOptions};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::{Attempt, JobSpec};
use crate::error::{Code, Error, Result};
use crate::serving::Runtime;
use crate::store::jobs::{self, Ending, Lane, Lease};
use crate::store::{JobId, Store};

/// A job that takes its worker down this often is given up.
const MOST_CRASHES: i32 = 4;
/// Between tries during an outage.
const PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone)]
struct Context {
    store: Store,
    runtime: Runtime,
    stop: CancellationToken,
}

impl std::fmt::Debug for Context {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Context").finish_non_exhaustive()
    }
}

/// The queue's payload: which job to try.
#[derive(Serialize, Deserialize)]
struct Ticket<const LANE: u8> {
    job: JobId,
}

impl<const LANE: u8> TaskHandler for Ticket<LANE> {
    const IDENTIFIER: &'static str = Lane::TASKS[LANE as usize];

    async fn run(self, queue: WorkerContext) -> impl IntoTaskHandlerResult {
        let context = queue
            .get_ext::<Context>()
            .expect("every worker is built with a context");
        context
            .see_through(self.job)
            .instrument(tracing::info_span!("job", id = %self.job))
            .await
    }
}

impl Context {
    /// Keeps at the job through outages, since the queue's own retries soon lie hours apart.
    async fn see_through(&self, id: JobId) -> Result<()> {
        loop {
            match self.try_job(id).await {
                Err(error) if error.code == Code::Unavailable => tokio::time::sleep(PAUSE).await,
                Err(error) if error.code == Code::Stopped => return Ok(()),
                outcome => return outcome,
            }
        }
    }

    async fn try_job(&self, id: JobId) -> Result<()> {
        let Some(claim) = jobs::claim(&self.store.db, id).await? else {
            return Ok(());
        };
        let attempt = Attempt::new(self.store.clone(), self.runtime.clone(), &claim);
        let work = AssertUnwindSafe(async {
            if claim.crashes >= MOST_CRASHES {
                return Err(Error::internal(format!(
                    "the job's worker died {MOST_CRASHES} times; it may lack memory"
                )));
            }
            serde_json::from_value::<JobSpec>(claim.spec)?
                .run(&attempt)
                .await
        });
        let Some(outcome) = self.stop.run_until_cancelled(work.catch_unwind()).await else {
            self.release(claim.lease).await?;
            // The queue gives back, with no delay, a job that outlasts the shutdown.
            return std::future::pending().await;
        };
        match outcome.unwrap_or_else(|_| {
            Err(Error::internal(
                "the job panicked; the worker's log has the cause",
            ))
        }) {
            Err(error) if error.code == Code::Unavailable => {
                self.release(claim.lease).await?;
                // If the outage was this worker's alone, the job has a new one by now.
                let job = jobs::get(&self.store.db, id).await;
                if job.is_ok_and(|job| job.attempt != claim.lease.attempt) {
                    Ok(())
                } else {
                    Err(error)
                }
            }
            Err(error) if error.code != Code::Stopped => {
                tracing::warn!("failed: {error}");
                super::end(
                    &self.store,
                    attempt.begin().await?,
                    id,
                    Ending::Failed(error),
                )
                .await
                .map(drop)
            }
            outcome => outcome,
        }
    }

    /// Waits for the database if need be, in a task that outlives the queue's patience.
    async fn release(&self, lease: Lease) -> Result<()> {
        let db = self.store.db.clone();
        let release = async move {
            while lease.release(&db).await.is_err() {
                tokio::time::sleep(PAUSE).await;
            }
        };
        tokio::spawn(release).await.map_err(Error::internal)
    }
}

/// Works on all lanes, with `workers` jobs at a time in each, until `stop`.
pub async fn work(store: Store, runtime: Runtime, workers: usize, stop: CancellationToken) {
    // The queue gives up at its first failed query.
    while !stop.is_cancelled() {
        if let Err(error) = shift(&store, &runtime, workers, stop.child_token()).await {
            tracing::error!("the job queue has failed, and will be asked again: {error:#}");
            stop.run_until_cancelled(tokio::time::sleep(PAUSE)).await;
        }
    }
}

async fn shift(
    store: &Store,
    runtime: &Runtime,
    workers: usize,
    stop: CancellationToken,
) -> anyhow::Result<()> {
    let lane = || {
        WorkerOptions::default()
            .pg_pool(store.db.clone())
            .schema(jobs::QUEUE_SCHEMA)
            .concurrency(workers)
            .add_extension(Context {
                store: store.clone(),
                runtime: runtime.clone(),
                stop: stop.clone(),
            })
            .heartbeat_interval(Duration::from_secs(2))
            .sweep_interval(Duration::from_secs(3))
            .sweep_threshold(Duration::from_secs(15))
            .recovery_delay(Duration::ZERO)
            .listen_os_shutdown_signals(false)
            .shutdown_signal(stop.clone().cancelled_owned())
            .shutdown_grace_period(Duration::from_millis(500))
            .shutdown_interrupted_job_retry_delay(Duration::ZERO)
    };
    let short = lane()
        .define_job::<Ticket<{ Lane::Short as u8 }>>()
        .init()
        .await?;
    let mut compute = lane().define_job::<Ticket<{ Lane::Compute as u8 }>>();
    if runtime.processor() != crate::learn::Processor::Cpu {
        compute = compute.define_job::<Ticket<{ Lane::Gpu as u8 }>>();
    }
    let compute = compute.init().await?;
    let (short, compute) = tokio::join!(
        short.run().inspect(|_| stop.cancel()),
        compute.run().inspect(|_| stop.cancel())
    );
    Ok(short.and(compute)?)
}
