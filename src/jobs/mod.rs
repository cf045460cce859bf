//! Long work: how it is asked for, and what a worker does for each kind.
//!
//! A job may run more than once, so it writes through its [`Attempt`] and commits its result in one
//! transaction. Nothing here knows of HTTP.

mod attempt;
pub mod cut;
pub mod evaluate;
pub mod import_emission;
pub mod import_frames;
pub mod solve;
pub mod study;
pub mod train;
mod train_emission;
mod train_porosity;
pub mod upkeep;
pub mod upload;
pub mod webhooks;
mod worker;

use serde::{Deserialize, Serialize};

use self::attempt::Attempt;
pub use self::worker::work;
use crate::error::{Code, Result};
use crate::store::jobs::{self, Ending, Job, NewJob};
use crate::store::queue::{Lane, QueuePosition};
use crate::store::{JobId, RunId, Store, Tx, processes};

/// What a job is to do. It is stored, so a change must still read what is queued.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum JobSpec {
    ImportFrames(import_frames::FrameImport),
    ImportEmission(import_emission::EmissionImport),
    Recut(cut::Recut),
    Solve(solve::Solve),
    Train(train::Training),
    Evaluate(evaluate::Evaluate),
    Study(study::Conduct),
}

impl JobSpec {
    /// Queues this work, which starts once `tx` commits.
    pub async fn submit(
        &self,
        store: &Store,
        tx: &mut Tx,
        id: JobId,
        process: &str,
    ) -> Result<Job> {
        processes::get(&mut **tx, process).await?;
        self.queue(store, tx, id, process, None).await?;
        jobs::get(&mut **tx, id).await
    }

    async fn queue(
        &self,
        store: &Store,
        tx: &mut Tx,
        id: JobId,
        process: &str,
        run: Option<RunId>,
    ) -> Result<()> {
        let lane = match self {
            Self::ImportFrames(_)
            | Self::ImportEmission(_)
            | Self::Recut(_)
            | Self::Evaluate(_)
            | Self::Study(_) => Lane::Short,
            Self::Train(training) if training.gpu => Lane::Gpu,
            Self::Train(_) | Self::Solve(_) => Lane::Compute,
        };
        // A study queues hundreds of runs, which must not hold up a run that somebody waits for.
        let position = match self {
            Self::Train(training) if !training.register => QueuePosition::low_priority(),
            _ => QueuePosition::default(),
        };
        let spec = serde_json::to_value(self)?;
        let job = NewJob {
            id,
            process,
            lane,
            position,
            spec,
            run,
        };
        jobs::create(store, tx, job).await
    }

    async fn run(self, attempt: &Attempt) -> Result<()> {
        match self {
            Self::ImportFrames(import) => import.run(attempt).await,
            Self::ImportEmission(import) => import.run(attempt).await,
            Self::Solve(solve) => solve.run(attempt).await,
            Self::Recut(recut) => recut.run(attempt).await,
            Self::Evaluate(evaluation) => evaluation.run(attempt).await,
            Self::Study(study) => study.run(attempt).await,
            Self::Train(training) => training.run(attempt).await,
        }
    }
}

/// Ends a job at once. Its worker notices at its next write, which is refused.
pub async fn cancel(store: &Store, id: JobId) -> Result<()> {
    let status = jobs::get(&store.db, id).await?.status;
    if !end(store, store.begin().await?, id, Ending::Killed).await?
        && status != crate::store::Status::Killed
    {
        return Err(Code::Conflict.because("the job has ended already"));
    }
    study::cancel_runs(store, id).await
}

/// Ends a job, commits, and clears up after it. Returns false if it had ended already.
async fn end(store: &Store, mut tx: Tx, id: JobId, ending: Ending) -> Result<bool> {
    let ended = jobs::end(store, &mut tx, id, ending).await?;
    tx.commit().await?;
    clear_scratch(store, id).await;
    Ok(ended)
}

/// A backup that began earlier still counts on the job's files, so then they are left to a sweep.
pub async fn clear_scratch(store: &Store, id: JobId) {
    if crate::store::upkeep::is_backing_up(&store.db).await == Ok(false)
        && let Err(error) = store.blobs.delete_scratch(id).await
    {
        tracing::warn!(job = %id, "cannot delete scratch files: {error}");
    }
}
