//! Background jobs: how each kind is queued, and what a worker does to run it.
//!
//! A job may run more than once, because its worker can die or be cut off. So a job writes only
//! through its [`Attempt`], and commits its result in one transaction. This module knows nothing of
//! HTTP requests.

mod attempt;
pub mod cut;
mod emission_report;
pub mod evaluate;
pub mod import_emission;
mod import_files;
pub mod import_frames;
pub mod import_overview;
pub mod solve;
pub mod study;
pub mod train;
pub mod upkeep;
pub mod upload;
pub mod webhooks;
mod worker;

use serde::{Deserialize, Serialize};

use self::attempt::Attempt;
pub(crate) use self::worker::work;
use crate::error::{Code, Result};
use crate::store::jobs::{self, Ending, Job, NewJob};
use crate::store::queue::{Lane, QueuePosition};
use crate::store::upkeep::is_backing_up;
use crate::store::{JobId, RunId, Status, Store, Tx, processes};

/// What a job is to do. It is stored as JSON, so a new release must be able to read the jobs that
/// an earlier one queued.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum JobSpec {
    ImportFrames(import_frames::FrameImport),
    ImportEmission(import_emission::EmissionImport),
    Recut(cut::Recut),
    Solve(solve::SolverJob),
    Train(train::Training),
    Evaluate(evaluate::EvaluationJob),
    Study(study::StudyJob),
}

impl JobSpec {
    /// Queues the job and returns it. It starts once `tx` commits.
    pub async fn submit(
        &self,
        store: &Store,
        tx: &mut Tx,
        id: JobId,
        process: &str,
    ) -> Result<Job> {
        self.authorise()?;
        // This refuses a process that does not exist.
        processes::get(&mut **tx, process).await?;
        self.queue(store, tx, id, process, None).await?;
        jobs::get(&mut **tx, id).await
    }

    /// Checks any permission that the job needs because of the files that came with it.
    fn authorise(&self) -> Result<()> {
        match self {
            Self::ImportFrames(import) => import.authorise(),
            Self::ImportEmission(_)
            | Self::Recut(_)
            | Self::Solve(_)
            | Self::Train(_)
            | Self::Evaluate(_)
            | Self::Study(_) => Ok(()),
        }
    }

    /// Inserts the job and its ticket. A training job also names its `run`.
    async fn queue(
        &self,
        store: &Store,
        tx: &mut Tx,
        id: JobId,
        process: &str,
        run: Option<RunId>,
    ) -> Result<()> {
        let job = NewJob {
            id,
            process,
            lane: self.lane(),
            position: self.queue_position(),
            spec: serde_json::to_value(self)?,
            run,
        };
        jobs::create(store, tx, job).await
    }

    fn lane(&self) -> Lane {
        match self {
            Self::ImportFrames(_)
            | Self::ImportEmission(_)
            | Self::Recut(_)
            | Self::Evaluate(_)
            | Self::Study(_) => Lane::Short,
            Self::Train(training) if training.gpu => Lane::Gpu,
            Self::Train(_) | Self::Solve(_) => Lane::Compute,
        }
    }

    fn queue_position(&self) -> QueuePosition {
        match self {
            // Only a study's runs are not registered. It queues hundreds of them, which must not
            // delay a run that somebody is waiting for.
            Self::Train(training) if !training.register => QueuePosition::low_priority(),
            Self::Train(_)
            | Self::ImportFrames(_)
            | Self::ImportEmission(_)
            | Self::Recut(_)
            | Self::Solve(_)
            | Self::Evaluate(_)
            | Self::Study(_) => QueuePosition::default(),
        }
    }

    async fn run(self, attempt: &Attempt) -> Result<()> {
        match self {
            Self::ImportFrames(import) => import.run(attempt).await,
            Self::ImportEmission(import) => import.run(attempt).await,
            Self::Recut(recut) => recut.run(attempt).await,
            Self::Solve(solve) => solve.run(attempt).await,
            Self::Train(training) => training.run(attempt).await,
            Self::Evaluate(evaluation) => evaluation.run(attempt).await,
            Self::Study(study) => study.run(attempt).await,
        }
    }
}

/// Ends a job at once, and its runs if it is a study. Its worker notices when its next write is
/// refused. A job that was cancelled before may be cancelled again.
pub(crate) async fn cancel(store: &Store, id: JobId) -> Result<()> {
    let job = jobs::get(&store.db, id).await?;
    let was_cancelled_before = job.status == Status::Killed;

    let tx = store.begin().await?;
    let has_ended_now = end(store, tx, id, Ending::Cancelled).await?;
    if !has_ended_now && !was_cancelled_before {
        return Err(Code::Conflict.because("the job has ended already"));
    }
    study::cancel_runs(store, id).await
}

/// Ends a job, commits `tx` and deletes the job's scratch files. Returns false if the job had ended
/// already.
async fn end(store: &Store, mut tx: Tx, id: JobId, ending: Ending) -> Result<bool> {
    let has_ended_now = jobs::end(store, &mut tx, id, ending).await?;
    tx.commit().await?;
    clear_scratch(store, id).await;
    Ok(has_ended_now)
}

/// Deletes a job's scratch files, which are its upload and its checkpoints.
///
/// A running backup may have seen the job before it ended, and then needs those files. In that
/// case, and after any failure, they are left to garbage collection.
pub(crate) async fn clear_scratch(store: &Store, id: JobId) {
    let backup_may_be_running = is_backing_up(&store.db).await.unwrap_or(true);
    if backup_may_be_running {
        return;
    }
    if let Err(error) = store.blobs.delete_scratch(id).await {
        tracing::warn!(job = %id, "cannot delete scratch files: {error}");
    }
}
