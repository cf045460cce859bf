//! A training run, from its request to its registered model.
//!
//! This file defines, queues and cancels the job. `request` makes one from a user's request, and
//! `run` is what the worker does with it. `porosity` and `emission` load the data for each kind of
//! model, and `registration` makes a version of the result.

pub(super) mod emission;
mod inputs;
mod path_model;
mod porosity;
mod registration;
mod request;
mod run;
pub(super) mod samples;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

pub use self::inputs::{RunDatasets, RunInputs};
pub(crate) use self::registration::{TrainingResult, register};
pub(crate) use self::request::{RunRequest, submit};
use super::JobSpec;
use crate::error::{Result, require};
use crate::learn::ModelKind;
use crate::learn::config::{Settings, parameter_text};
use crate::serving::PATH_MODEL_FILE;
use crate::store::keys::Caller;
use crate::store::models::versions::MODEL_FILE;
use crate::store::runs::{self, NewRun, StudyMembership};
use crate::store::{JobId, RunId, Store, TextMap, Tx, experiments, models};

/// The artifacts that training writes for a run. Clients may not write to these paths.
pub const RESERVED_ARTIFACTS: [&str; 7] = [
    MODEL_FILE,
    PATH_MODEL_FILE,
    "config.json",
    "report.json",
    "report.md",
    "split.json",
    "predictions.json",
];
/// The version of this program, which is recorded with every run and model.
pub const CODE_VERSION: &str = env!("MELTWATCH_CODE_VERSION");

/// A job that trains one model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Training {
    #[serde(rename = "model")]
    pub kind: ModelKind,
    /// Every setting, so that a new release's defaults cannot change a queued run.
    pub settings: Settings,
    pub inputs: RunInputs,
    /// Whether the model becomes a version. A study's runs only keep their ONNX files.
    pub register: bool,
    /// Whether the version is to become the champion.
    pub promote: bool,
    /// Whether it is promoted even if it fails the rules of promotion.
    pub force: bool,
    /// Who asked for the promotion.
    pub promoter: Option<Caller>,
    /// Whether the job waits for a worker that trains on a GPU.
    pub gpu: bool,
}

/// What a new run is called, and where it is listed.
pub(super) struct RunListing<'a> {
    pub process: &'a str,
    pub name: &'a str,
    /// The default is the model's name.
    pub experiment: Option<&'a str>,
    pub study: Option<StudyMembership<'a>>,
}

impl Training {
    /// Inserts the run and its job.
    pub(super) async fn queue(
        self,
        store: &Store,
        tx: &mut Tx,
        listing: RunListing<'_>,
    ) -> Result<RunId> {
        let run_id = RunId(Uuid::now_v7());
        let model_name = models::name_for(listing.process, self.kind);
        let experiment_name = listing.experiment.unwrap_or(&model_name);
        let experiment = experiments::ensure(&mut **tx, experiment_name).await?;

        let params: TextMap = self
            .settings
            .iter()
            .map(|(name, value)| (name.clone(), parameter_text(value)))
            .collect();
        let run = NewRun {
            id: run_id,
            name: listing.name,
            experiment,
            process: listing.process,
            kind: self.kind,
            simulated: self.inputs.simulated,
            params: &params,
            snapshots: &self.inputs.snapshots,
            study: listing.study,
        };
        runs::create(tx, run).await?;

        let job_id = JobId(Uuid::now_v7());
        let job = JobSpec::Train(self);
        job.queue(store, tx, job_id, listing.process, Some(run_id))
            .await?;
        Ok(run_id)
    }
}

/// Cancels the job that trains a run. A run that is trained elsewhere is only marked as killed.
pub(crate) async fn cancel(store: &Store, id: RunId) -> Result<()> {
    let run = runs::get(&store.db, id).await?;
    match run.job_id {
        Some(job_id) => super::cancel(store, job_id).await,
        None => runs::external::kill(&store.db, id).await,
    }
}

fn can_train_on_gpu(kind: ModelKind) -> bool {
    match kind {
        ModelKind::Porosity => true,
        ModelKind::Emission => false,
    }
}

/// Refuses a request that wants a GPU for a kind of model that cannot use one.
pub(super) fn check_gpu(kind: ModelKind, wants_gpu: bool) -> Result<()> {
    let is_possible = !wants_gpu || can_train_on_gpu(kind);
    require(is_possible, "gpu", "emission models train on the CPU")
}
