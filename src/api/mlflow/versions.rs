//! The versions of registered models.

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use serde_json::{Value, json};

use super::locations::{self, Location, Owner};
use super::wire::{
    ForModel, Id, Int, JsonResult, Listing, Message, Pair, RemarkFields, Search, empty_response,
    format_uuid, mark_simulated, non_empty, parse_optional_run_id, removal_of, to_changes,
    to_pairs,
};
use crate::api::App;
use crate::api::access::{Admin, Reader, Trainer};
use crate::error::{Error, Result, require};
use crate::store::models::versions::{self, NewVersion};
use crate::store::models::{self, Annotations, ModelReference, ModelVersion};
use crate::store::{artifacts, logged_models};

/// The scheme of a URI that names a logged model or a registered version.
const MODELS_SCHEME: &str = "models:/";
/// The scheme of a URI that names a run and a folder of its artifacts.
const RUNS_SCHEME: &str = "runs:/";

/// A message about one version of a model.
type ForVersion<T = ()> = ForModel<VersionFields<T>>;

#[derive(Deserialize)]
pub struct VersionFields<T> {
    version: Int,
    /// The message's fields beside the model's name and the version's number.
    #[serde(flatten)]
    change: T,
}

/// MLflow's `ModelVersion` message.
pub fn version_json(version: ModelVersion) -> Value {
    let source = match &version.source {
        Some(source) => source.clone(),
        None => locations::version_uri(&version),
    };
    let logged_model_id = source
        .strip_prefix(MODELS_SCHEME)
        .filter(|id| Id::from(*id).to_logged_model_id().is_ok());
    let mut tags = version.tags.0;
    if version.simulated {
        mark_simulated(&mut tags);
    }

    json!({
        "name": version.model,
        "version": version.version.to_string(),
        "creation_timestamp": version.created_at.timestamp_millis(),
        "last_updated_timestamp": version.updated_at.timestamp_millis(),
        "current_stage": "None",
        "description": version.description,
        "model_id": logged_model_id,
        "source": source,
        "run_id": version.run_id.map(|id| format_uuid(id.0)),
        "run_link": version.run_link,
        "status": "READY",
        "tags": to_pairs(tags),
        "aliases": version.aliases,
    })
}

/// The response of an endpoint that returns one version.
pub fn version_response(version: ModelVersion) -> Json<Value> {
    Json(json!({ "model_version": version_json(version) }))
}

#[derive(Deserialize)]
pub struct CreateVersion {
    /// The URI of the files that make up the version.
    source: String,
    run_id: Option<String>,
    run_link: Option<String>,
    #[serde(flatten)]
    remarks: RemarkFields,
}

pub(crate) async fn create(
    _: Trainer,
    State(app): State<App>,
    Message(request): Message<ForModel<CreateVersion>>,
) -> JsonResult {
    let db = &app.store.db;
    let fields = request.fields;
    let source = resolve_source(&app, &fields.source).await?;
    let model = models::get(db, &request.name).await?;
    let files = artifacts::files_under(db, source.owner_id(), &source.path).await?;
    require(!files.is_empty(), "source", "holds no file")?;

    // The run that produced the files takes precedence over the one that the client names.
    let source_run = match source.owner {
        Owner::Run(run) => Some(run),
        Owner::LoggedModel(id) => logged_models::get(db, id).await?.source_run_id,
        Owner::Version(_) => None,
    };
    let named_run = parse_optional_run_id(&fields.run_id)?;

    let new_version = NewVersion {
        model: model.name,
        run: source_run.or(named_run),
        files,
        annotations: fields.remarks.into(),
        source: Some(fields.source),
        run_link: non_empty(&fields.run_link).map(str::to_owned),
        ..NewVersion::default()
    };
    let (tx, version) = app.models.admit(new_version).await?;
    tx.commit().await?;
    app.models.refresh_all().await;
    Ok(version_response(version))
}

/// Finds the files that a source URI names. Only stored artifacts can be a source, so that no
/// client can make the server read a local path or fetch a URL.
async fn resolve_source(app: &App, source: &str) -> Result<Location> {
    if let Some(location) = source.strip_prefix(locations::SCHEME) {
        return Location::parse(location);
    }
    if let Some(run_and_path) = source.strip_prefix(RUNS_SCHEME) {
        let (run, path) = run_and_path.split_once('/').unwrap_or((run_and_path, ""));
        // Any experiment will do, because `parse` ignores it.
        return Location::parse(&format!("0/{run}/artifacts/{path}"));
    }
    let Some(model) = source.strip_prefix(MODELS_SCHEME) else {
        let detail = "must be a models:/, runs:/ or mlflow-artifacts:/ URI of this server";
        return Err(Error::invalid("source", detail));
    };

    if let Ok(id) = Id::from(model).to_logged_model_id() {
        return Ok(Location::root(Owner::LoggedModel(id)));
    }
    let version = versions::find(&app.store.db, &ModelReference::parse(model)).await?;
    Ok(Location::root(Owner::Version(version.id)))
}

/// Reads the version that a message names.
async fn fetch(app: &App, request: &ForVersion) -> Result<ModelVersion> {
    let number = request.fields.version.to_version_number()?;
    versions::get(&app.store.db, &request.name, number).await
}

pub(crate) async fn get(
    _: Reader,
    State(app): State<App>,
    Message(request): Message<ForVersion>,
) -> JsonResult {
    let version = fetch(&app, &request).await?;
    Ok(version_response(version))
}

pub(crate) async fn download_uri(
    _: Reader,
    State(app): State<App>,
    Message(request): Message<ForVersion>,
) -> JsonResult {
    let version = fetch(&app, &request).await?;
    let uri = locations::version_uri(&version);
    Ok(Json(json!({ "artifact_uri": uri })))
}

pub(crate) async fn search(
    _: Reader,
    State(app): State<App>,
    Message(request): Message<Search>,
) -> Result<Listing<Value>> {
    let order_by = if request.order_by.is_empty() {
        "last_updated_timestamp desc".to_owned()
    } else {
        request.order_by.join(",")
    };
    let paging = request.paging()?;
    let page = versions::search(&app.store.db, None, request.terms(&order_by), &paging).await?;
    Ok(Listing::new("model_versions", page.map(version_json)))
}

pub(crate) async fn update(
    _: Trainer,
    State(app): State<App>,
    Message(request): Message<ForVersion<RemarkFields>>,
) -> JsonResult {
    let number = request.fields.version.to_version_number()?;
    let remarks = Annotations::from(request.fields.change);
    let version = versions::annotate(&app.store.db, &request.name, number, &remarks).await?;
    Ok(version_response(version))
}

pub(crate) async fn set_tag(
    _: Trainer,
    State(app): State<App>,
    Message(request): Message<ForVersion<Pair>>,
) -> JsonResult {
    let number = request.fields.version.to_version_number()?;
    let remarks = Annotations {
        description: None,
        tags: to_changes([request.fields.change]),
    };
    versions::annotate(&app.store.db, &request.name, number, &remarks).await?;
    Ok(empty_response())
}

pub(crate) async fn delete_tag(
    _: Trainer,
    State(app): State<App>,
    Message(request): Message<ForVersion<Pair>>,
) -> JsonResult {
    let number = request.fields.version.to_version_number()?;
    let remarks = Annotations {
        description: None,
        tags: removal_of(request.fields.change.key),
    };
    versions::annotate(&app.store.db, &request.name, number, &remarks).await?;
    Ok(empty_response())
}

pub(crate) async fn delete(
    Admin(caller): Admin,
    State(app): State<App>,
    Message(request): Message<ForVersion>,
) -> JsonResult {
    let version = fetch(&app, &request).await?;
    app.models.delete_version(&caller, &version).await?;
    Ok(empty_response())
}
