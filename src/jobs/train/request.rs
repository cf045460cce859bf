//! Checking a user's request for a run, and queueing that run.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::inputs::RunDatasets;
use super::{RunListing, Training, check_gpu};
use crate::access::Permission;
use crate::error::Result;
use crate::learn::ModelKind;
use crate::learn::config::Settings;
use crate::store::keys::Caller;
use crate::store::models::{self, versions};
use crate::store::runs::{self, Run};
use crate::store::{Store, Tx};
use crate::studies;

/// A default name is cut to this length, so that it stays within the limit on names.
const MAX_DEFAULT_NAME_CHARS: usize = 200;

/// A request to train a model.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RunRequest {
    pub kind: ModelKind,
    /// The datasets to train on. The run uses them as they are at the moment of the request.
    #[schema(example = json!(["lens"]))]
    pub datasets: Vec<String>,
    /// Changes to the settings of the preset, which is named under `preset`. They may be nested, or
    /// have dotted names.
    #[serde(default)]
    #[schema(value_type = HashMap<String, Value>, example = json!({"seed": 1, "fit.epochs": 20}))]
    pub config: Settings,
    /// Make the result the champion, if it passes the rules of promotion.
    #[serde(default)]
    pub promote: bool,
    /// With `promote`: promote the result even if it does not pass those rules.
    #[serde(default)]
    pub force: bool,
    /// Wait for a worker that trains on a GPU.
    #[serde(default)]
    pub gpu: bool,
    /// The run's name. The default is made from the kind and the datasets.
    pub name: Option<String>,
    /// The experiment that the run belongs to. The default is the model's name.
    pub experiment: Option<String>,
}

/// Checks `request` and queues its run, which starts once the returned transaction commits.
pub(crate) async fn submit(
    store: &Store,
    caller: &Caller,
    process: &str,
    request: RunRequest,
) -> Result<(Tx, Run)> {
    if request.promote {
        caller.require_for("promoting", Permission::Admin)?;
    }
    check_gpu(request.kind, request.gpu)?;
    check_model_name_is_free(store, process, request.kind).await?;

    let settings = studies::resolve(request.kind, &request.config)?;
    let datasets = RunDatasets::find(store, process, request.kind, &request.datasets).await?;
    datasets.check_names_in(&settings)?;
    let inputs = datasets.snapshot(store, process).await?;
    let training = Training {
        kind: request.kind,
        settings,
        inputs,
        register: true,
        promote: request.promote,
        force: request.force,
        promoter: request.promote.then(|| caller.clone()),
        gpu: request.gpu,
    };
    let name = match request.name {
        Some(name) => name,
        None => default_name(request.kind, &request.datasets),
    };
    let listing = RunListing {
        process,
        name: &name,
        experiment: request.experiment.as_deref(),
        study: None,
    };

    let mut tx = store.begin().await?;
    let run_id = training.queue(store, &mut tx, listing).await?;
    let run = runs::get(&mut *tx, run_id).await?;
    Ok((tx, run))
}

/// Refuses the run if a model that belongs to no process has the name under which the result would
/// be registered. Otherwise that would only show after the training.
async fn check_model_name_is_free(store: &Store, process: &str, kind: ModelKind) -> Result<()> {
    let name = models::name_for(process, kind);
    let existing = models::find(&store.db, &name).await?;
    if existing.is_some_and(|model| model.kind.is_none()) {
        return Err(versions::name_taken_error(&name));
    }
    Ok(())
}

fn default_name(kind: ModelKind, datasets: &[String]) -> String {
    let name = format!("{kind} on {}", datasets.join(", "));
    name.chars().take(MAX_DEFAULT_NAME_CHARS).collect()
}
