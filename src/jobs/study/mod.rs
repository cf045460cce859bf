//! The job of a study.
//!
//! A study advances in steps. Each step either queues the runs that are still missing, or makes the
//! tables and ends the job. The study occupies no worker between two steps: the last of its runs to
//! end queues the next one. Which runs are needed is decided in [`crate::studies`].

mod request;
mod step;

use serde::{Deserialize, Serialize};

pub(crate) use self::request::{plan, submit};
use super::train::RunInputs;
use crate::error::{Code, Result};
use crate::learn::ModelKind;
use crate::store::jobs::Ending;
use crate::store::runs::{self, Run};
use crate::store::{JobId, RunId, Store, studies};
use crate::studies::{StudyDesign, StudyRequest};

/// A study's request, with what was looked up for it when it was made.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StudyJob {
    request: StudyRequest,
    /// The kind of model that its runs train. A comparison ignores it.
    #[serde(rename = "model")]
    kind: ModelKind,
    inputs: RunInputs,
    /// The first part of the first dataset, if that has readings.
    first_part: Option<String>,
}

/// Cancels a study and its runs.
pub(crate) async fn cancel(store: &Store, id: JobId) -> Result<()> {
    // Looking the study up refuses the id of any other kind of job.
    let study = studies::get(&store.db, id).await?;
    super::cancel(store, study.id).await
}

/// Cancels the unfinished runs of a job that has ended. Only a study has any.
pub(super) async fn cancel_runs(store: &Store, study: JobId) -> Result<()> {
    let study_runs = studies::runs(&store.db, study).await?;
    let run_ids: Vec<RunId> = study_runs.iter().map(|run| run.id).collect();
    let runs = runs::get_many(&store.db, &run_ids).await?;

    // The newest go first, so that a worker that becomes free finds no further run to start.
    for run in runs.into_iter().rev() {
        if !run.status.has_ended()
            && let Some(job) = run.job_id
        {
            let tx = store.begin().await?;
            super::end(store, tx, job, Ending::Cancelled).await?;
        }
    }
    Ok(())
}

/// Whether a design trains runs of its own, and does not just tabulate existing ones.
fn makes_runs(design: StudyDesign) -> bool {
    match design {
        StudyDesign::EmissionPaper
        | StudyDesign::PorosityPaper
        | StudyDesign::PorosityCv
        | StudyDesign::Correction
        | StudyDesign::Sweep => true,
        StudyDesign::Comparison => false,
    }
}

/// Loads the runs that a comparison names. Fails if one does not exist.
async fn compared_runs(store: &Store, request: &StudyRequest) -> Result<Vec<Run>> {
    let run_ids: Vec<RunId> = request.runs.iter().copied().map(RunId).collect();
    let runs = runs::get_many(&store.db, &run_ids).await?;

    for id in &request.runs {
        if !runs.iter().any(|run| run.id.0 == *id) {
            let detail = format!("there is no run {id}");
            return Err(Code::NotFound.because(detail).in_field("runs"));
        }
    }
    Ok(runs)
}
