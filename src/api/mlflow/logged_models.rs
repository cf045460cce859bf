//! Logged models: MLflow 3's record of a model that a run saved, with its own files and metrics.
//!
//! A logged model is not served. It can become the source of a registered model's version.

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use serde_json::{Value, json};

use super::locations;
use super::wire::{
    Id, JsonResult, Listing, Message, MetricView, Pair, Search, empty_response,
    format_logged_model_id, format_uuid, non_empty, parse_optional_run_id, removal_of, to_changes,
    to_pairs,
};
use crate::api::App;
use crate::api::access::{Admin, Reader, Trainer};
use crate::api::extract::Path;
use crate::error::{Error, Result, require, within};
use crate::limits;
use crate::store::audit::Action;
use crate::store::logged_models::metrics::ModelPoint;
use crate::store::logged_models::{self, LoggedModel, LoggedModelChange};
use crate::store::search::{DatasetFilter, SearchTerms};
use crate::store::{LoggedModelId, Tx, experiments};

/// The statuses as they are stored. In messages, each has [`STATUS_PREFIX`] before it.
const STATUSES: [&str; 3] = ["PENDING", "READY", "UPLOAD_FAILED"];
const STATUS_PREFIX: &str = "LOGGED_MODEL_";

const DEFAULT_NAME: &str = "model";

/// MLflow's `LoggedModel` message.
fn model_json(model: LoggedModel) -> Value {
    let metrics: Vec<Value> = model.metrics.iter().map(point_json).collect();
    json!({
        "info": {
            "model_id": format_logged_model_id(model.id),
            "experiment_id": model.experiment_id.to_string(),
            "artifact_uri": locations::logged_model_uri(&model),
            "name": model.name,
            "creation_timestamp_ms": model.created_at.timestamp_millis(),
            "last_updated_timestamp_ms": model.updated_at.timestamp_millis(),
            "status": format!("{STATUS_PREFIX}{}", model.status),
            "model_type": model.model_type,
            "source_run_id": model.source_run_id.map(|id| format_uuid(id.0)),
            "tags": to_pairs(model.tags.0),
        },
        "data": {
            "params": to_pairs(model.params.0),
            "metrics": metrics,
        },
    })
}

/// MLflow's `Metric` message, with the fields that only a logged model's metrics have.
fn point_json(entry: &ModelPoint) -> Value {
    let mut message = json!(MetricView::new(&entry.key, entry.point));
    message["model_id"] = format_logged_model_id(entry.model_id).into();
    message["run_id"] = entry.run_id.map(|id| format_uuid(id.0)).into();
    if !entry.dataset_name.is_empty() {
        message["dataset_name"] = entry.dataset_name.as_str().into();
        message["dataset_digest"] = entry.dataset_digest.as_str().into();
    }
    message
}

fn model_response(model: LoggedModel) -> Json<Value> {
    Json(json!({ "model": model_json(model) }))
}

#[derive(Deserialize)]
pub struct CreateModel {
    experiment_id: Id,
    name: Option<String>,
    model_type: Option<String>,
    source_run_id: Option<String>,
    #[serde(flatten)]
    update: UpdateModel,
}

/// The fields that can change after a logged model is created.
#[derive(Deserialize)]
pub struct UpdateModel {
    status: Option<String>,
    #[serde(default)]
    params: Vec<Pair>,
    #[serde(default)]
    tags: Vec<Pair>,
}

pub(crate) async fn create(
    _: Trainer,
    State(app): State<App>,
    Message(request): Message<CreateModel>,
) -> JsonResult {
    let run = parse_optional_run_id(&request.source_run_id)?;
    let name = non_empty(&request.name).unwrap_or(DEFAULT_NAME);
    let model_type = non_empty(&request.model_type);

    let mut tx = app.store.begin().await?;
    let experiment_id = request.experiment_id.to_experiment_id()?;
    let experiment = experiments::get(&mut *tx, experiment_id)
        .await?
        .require_active()?;
    let id = logged_models::create(&mut tx, experiment.id, name, model_type, run).await?;
    let model = apply_update(&mut tx, id, request.update).await?;
    tx.commit().await?;
    Ok(model_response(model))
}

/// Serves the three endpoints that finalize a model, log its params, and set its tags.
pub(crate) async fn update(
    _: Trainer,
    State(app): State<App>,
    Path(id): Path<Id>,
    Message(update): Message<UpdateModel>,
) -> JsonResult {
    let mut tx = app.store.begin().await?;
    let model = apply_update(&mut tx, id.to_logged_model_id()?, update).await?;
    tx.commit().await?;
    Ok(model_response(model))
}

async fn apply_update(tx: &mut Tx, id: LoggedModelId, update: UpdateModel) -> Result<LoggedModel> {
    let change = LoggedModelChange {
        status: update.status.as_deref().map(parse_status).transpose()?,
        params: to_changes(update.params),
        tags: to_changes(update.tags),
    };
    logged_models::update(tx, id, change).await
}

/// Converts a status in a message to one of [`STATUSES`].
fn parse_status(text: &str) -> Result<&str> {
    let status = text.trim_start_matches(STATUS_PREFIX);
    if !STATUSES.contains(&status) {
        return Err(Error::invalid("status", "is no status of a logged model"));
    }
    Ok(status)
}

pub(crate) async fn get(_: Reader, State(app): State<App>, Path(id): Path<Id>) -> JsonResult {
    let model = logged_models::get(&app.store.db, id.to_logged_model_id()?).await?;
    Ok(model_response(model))
}

/// One term of a search's order. Unlike the other searches, this one sends an object for each.
#[derive(Deserialize)]
pub struct OrderTerm {
    /// An attribute such as `name`, or a kind and a key such as `metrics.loss`.
    field_name: String,
    ascending: Option<bool>,
    #[serde(flatten)]
    dataset: DatasetFilter,
}

impl OrderTerm {
    /// The term as the other searches would send it, such as ``metrics.`loss` desc``.
    fn to_text(&self) -> String {
        let is_ascending = self.ascending.unwrap_or(true);
        let direction = if is_ascending { "asc" } else { "desc" };
        match self.field_name.split_once('.') {
            Some((kind, key)) => format!("{kind}.`{}` {direction}", key.trim_matches('`')),
            None => format!("{} {direction}", self.field_name),
        }
    }
}

pub(crate) async fn search(
    _: Reader,
    State(app): State<App>,
    Message(request): Message<Search<OrderTerm>>,
) -> Result<Listing<Value>> {
    within("datasets", request.datasets.len(), 0..=limits::SEARCH_TERMS)?;
    let have_names = request
        .datasets
        .iter()
        .all(|dataset| !dataset.dataset_name.is_empty());
    require(have_names, "datasets", "each needs a dataset_name")?;

    let order_terms: Vec<String> = request.order_by.iter().map(OrderTerm::to_text).collect();
    let order_by = order_terms.join(",");
    let order_datasets: Vec<_> = request
        .order_by
        .iter()
        .map(|term| term.dataset.clone())
        .collect();
    let terms = SearchTerms {
        order_datasets: &order_datasets,
        ..request.terms(&order_by)
    };
    let experiments = request.experiment_ids();
    let paging = request.paging()?;

    let page = logged_models::search(&app.store.db, &experiments, terms, &paging).await?;
    Ok(Listing::new("models", page.map(model_json)))
}

pub(crate) async fn delete_tag(
    _: Trainer,
    State(app): State<App>,
    Path((id, key)): Path<(Id, String)>,
) -> JsonResult {
    let change = LoggedModelChange {
        tags: removal_of(key),
        ..LoggedModelChange::default()
    };
    let mut tx = app.store.begin().await?;
    logged_models::update(&mut tx, id.to_logged_model_id()?, change).await?;
    tx.commit().await?;
    Ok(empty_response())
}

pub(crate) async fn delete(
    Admin(caller): Admin,
    State(app): State<App>,
    Path(id): Path<Id>,
) -> JsonResult {
    let mut tx = app.store.begin().await?;
    logged_models::delete(&mut tx, id.to_logged_model_id()?).await?;
    let subject = format!("logged model {}", id.as_str());
    caller
        .record_and_commit(tx, Action::Delete, subject, json!({}))
        .await?;
    Ok(empty_response())
}
