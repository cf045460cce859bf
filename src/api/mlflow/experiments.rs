//! Experiments, which group runs.

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use serde_json::{Value, json};

use super::locations::SCHEME;
use super::wire::{
    Id, JsonResult, Listing, Message, Pair, Search, empty_response, lifecycle_stage, non_empty,
    removal_of, to_changes, to_pairs,
};
use crate::api::App;
use crate::api::access::{Admin, Reader, Trainer};
use crate::error::{Error, Result};
use crate::store::audit::Action;
use crate::store::experiments::{self, Experiment};
use crate::store::keys::Caller;
use crate::store::{ExperimentId, TagChanges, Tx};

/// A message about one experiment.
#[derive(Deserialize)]
pub struct ForExperiment<T = ()> {
    experiment_id: Id,
    /// The message's other fields.
    #[serde(flatten)]
    fields: T,
}

/// MLflow's `Experiment` message.
fn experiment_json(experiment: Experiment) -> Value {
    json!({
        "experiment_id": experiment.id.to_string(),
        "name": experiment.name,
        "artifact_location": format!("{SCHEME}{}", experiment.id),
        "lifecycle_stage": lifecycle_stage(experiment.deleted_at.is_some()),
        "creation_time": experiment.created_at.timestamp_millis(),
        "last_update_time": experiment.updated_at.timestamp_millis(),
        "tags": to_pairs(experiment.tags.0),
    })
}

#[derive(Deserialize)]
pub struct CreateExperiment {
    name: String,
    artifact_location: Option<String>,
    #[serde(default)]
    tags: Vec<Pair>,
}

pub(crate) async fn create(
    _: Trainer,
    State(app): State<App>,
    Message(request): Message<CreateExperiment>,
) -> JsonResult {
    if non_empty(&request.artifact_location).is_some() {
        let detail = "is not supported: Meltwatch keeps artifacts in its own blob store";
        return Err(Error::invalid("artifact_location", detail));
    }
    let tags = to_changes(request.tags);
    let id = experiments::create(&app.store.db, &request.name, &tags).await?;
    Ok(Json(json!({ "experiment_id": id.to_string() })))
}

pub(crate) async fn get(
    _: Reader,
    State(app): State<App>,
    Message(request): Message<ForExperiment>,
) -> JsonResult {
    let id = request.experiment_id.to_experiment_id()?;
    let experiment = experiments::get(&app.store.db, id).await?;
    Ok(Json(json!({ "experiment": experiment_json(experiment) })))
}

#[derive(Deserialize)]
pub struct ExperimentName {
    experiment_name: String,
}

pub(crate) async fn get_by_name(
    _: Reader,
    State(app): State<App>,
    Message(request): Message<ExperimentName>,
) -> JsonResult {
    let experiment = experiments::get_by_name(&app.store.db, &request.experiment_name).await?;
    Ok(Json(json!({ "experiment": experiment_json(experiment) })))
}

pub(crate) async fn search(
    _: Reader,
    State(app): State<App>,
    Message(request): Message<Search>,
) -> Result<Listing<Value>> {
    let order_by = request.order_by.join(",");
    let terms = request.terms(&order_by);
    let paging = request.paging()?;
    let page = experiments::search(&app.store.db, terms, request.view(), &paging).await?;
    Ok(Listing::new("experiments", page.map(experiment_json)))
}

#[derive(Deserialize)]
pub struct RenameExperiment {
    new_name: Option<String>,
}

pub(crate) async fn update(
    _: Trainer,
    State(app): State<App>,
    Message(request): Message<ForExperiment<RenameExperiment>>,
) -> JsonResult {
    let id = request.experiment_id.to_experiment_id()?;
    let new_name = non_empty(&request.fields.new_name);
    experiments::update(&app.store.db, id, new_name, &TagChanges::new()).await?;
    Ok(empty_response())
}

pub(crate) async fn set_tag(
    _: Trainer,
    State(app): State<App>,
    Message(request): Message<ForExperiment<Pair>>,
) -> JsonResult {
    let id = request.experiment_id.to_experiment_id()?;
    let tags = to_changes([request.fields]);
    experiments::update(&app.store.db, id, None, &tags).await?;
    Ok(empty_response())
}

pub(crate) async fn delete_tag(
    _: Trainer,
    State(app): State<App>,
    Message(request): Message<ForExperiment<Pair>>,
) -> JsonResult {
    let id = request.experiment_id.to_experiment_id()?;
    let tags = removal_of(request.fields.key);
    experiments::update(&app.store.db, id, None, &tags).await?;
    Ok(empty_response())
}

pub(crate) async fn delete(
    Admin(caller): Admin,
    State(app): State<App>,
    Message(request): Message<ForExperiment>,
) -> JsonResult {
    let id = request.experiment_id.to_experiment_id()?;
    let mut tx = app.store.begin().await?;
    let name = experiments::delete(&mut tx, id).await?;
    audit_and_commit(&caller, tx, Action::Delete, id, &name).await
}

pub(crate) async fn restore(
    Admin(caller): Admin,
    State(app): State<App>,
    Message(request): Message<ForExperiment>,
) -> JsonResult {
    let id = request.experiment_id.to_experiment_id()?;
    let mut tx = app.store.begin().await?;
    let name = experiments::restore(&mut tx, id).await?;
    audit_and_commit(&caller, tx, Action::Restore, id, &name).await
}

/// Ends a request that has deleted or restored an experiment.
async fn audit_and_commit(
    caller: &Caller,
    tx: Tx,
    action: Action,
    id: ExperimentId,
    name: &str,
) -> JsonResult {
    let subject = format!("experiment {name}");
    let detail = json!({ "id": id });
    caller
        .record_and_commit(tx, action, subject, detail)
        .await?;
    Ok(empty_response())
}
