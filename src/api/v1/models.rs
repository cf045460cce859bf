use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::params::{ModelChoice, ProcessFilter};
use super::{Binary, download};
use crate::api::access::{Admin, Reader, Trainer};
use crate::api::extract::{JsonBody, LimitedBody, Path, Queries, Query};
use crate::api::idempotency::Idempotency;
use crate::api::{App, Routes};
use crate::error::Result;
use crate::jobs::JobSpec;
use crate::jobs::evaluate::Evaluate;
use crate::store::artifacts::Artifact;
use crate::store::jobs::Job;
use crate::store::models::versions::{self, MODEL_FILE, NewVersion};
use crate::store::models::{self, ModelReference, ModelVersion, RegisteredModel};
use crate::store::search::Terms;
use crate::store::verdicts::ServedBy;
use crate::store::{Page, Paging, RunId};

pub fn routes() -> Routes {
    routes![
        list_models,
        get_model,
        list_versions,
        register_version,
        get_version,
        delete_version,
        upload_version,
        evaluate,
        get_version_file,
        set_alias,
        delete_alias
    ]
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ModelDetail {
    #[serde(flatten)]
    pub model: RegisteredModel,
    /// The champion as this server has it loaded.
    pub serving: Option<ServedBy>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({ "version": 3 }))]
struct Promotion {
    version: i32,
    /// Make it champion even if it fails the rules of promotion.
    #[serde(default)]
    force: bool,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct AtVersion {
    model: String,
    version: i32,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct AtAlias {
    model: String,
    #[param(example = "champion")]
    alias: String,
}

/// List registered models.
#[utoipa::path(get, path = "/models", tag = "models", params(ProcessFilter, Paging), responses((status = OK, description = "A page", body = Page<RegisteredModel>)))]
async fn list_models(
    _: Reader,
    State(app): State<App>,
    Queries((filter, paging)): Queries<(ProcessFilter, Paging)>,
) -> Result<Json<Page<RegisteredModel>>> {
    models::search(
        &app.store.db,
        filter.process.as_deref(),
        Terms::default(),
        &paging,
    )
    .await
    .map(Json)
}

/// Read a model.
///
/// The answer waits until this server has loaded the current champion.
#[utoipa::path(get, path = "/models/{model}", tag = "models", params(("model" = String, Path)), responses((status = OK, description = "The model", body = ModelDetail)))]
async fn get_model(
    _: Reader,
    State(app): State<App>,
    Path(name): Path<String>,
) -> Result<Json<ModelDetail>> {
    let (model, champion) = (
        models::get(&app.store.db, &name).await?,
        ModelReference::champion(name),
    );
    let loaded = match app.models.refresh(&champion).await {
        Ok(loaded) => Some(loaded),
        Err(_) => app.models.current(&champion),
    };
    Ok(Json(ModelDetail {
        model,
        serving: loaded.map(|loaded| loaded.served_by.clone()),
    }))
}

/// List a model's versions, the newest first.
#[utoipa::path(get, path = "/models/{model}/versions", tag = "models", params(("model" = String, Path), Paging),
    responses((status = OK, description = "A page", body = Page<ModelVersion>)))]
async fn list_versions(
    _: Reader,
    State(app): State<App>,
    Path(name): Path<String>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<ModelVersion>>> {
    versions::search(
        &app.store.db,
        Some(&models::get(&app.store.db, &name).await?.name),
        Terms::default(),
        &paging,
    )
    .await
    .map(Json)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({ "run_id": "019b7a52-6c40-7d3e-9a41-5f0c2e8b7d16" }))]
struct Registration {
    run_id: RunId,
}

/// Register a finished run's model, such as the best of a study, as the next version.
#[utoipa::path(post, path = "/models/{model}/versions", tag = "models", params(("model" = String, Path), Idempotency), request_body = Registration,
    responses((status = CREATED, description = "The version", body = ModelVersion)))]
async fn register_version(
    _: Trainer,
    State(app): State<App>,
    once: Idempotency,
    Path(name): Path<String>,
    JsonBody(new): JsonBody<Registration>,
) -> Result<(StatusCode, Json<ModelVersion>)> {
    let create = async {
        let mut tx = app.store.begin().await?;
        crate::jobs::train::register(&mut tx, &name, new.run_id)
            .await
            .map(|version| (tx, version))
    };
    Ok((
        StatusCode::CREATED,
        once.of(&new.run_id)?.create(create).await?,
    ))
}

/// Check an ONNX file that was trained elsewhere, and register it as the next version.
///
/// For a process's model, the file's metadata must declare a recipe. Any other model is created if need be.
#[utoipa::path(post, path = "/models/{model}/files", tag = "models", params(("model" = String, Path), Idempotency),
    request_body(content = inline(Binary), content_type = "application/octet-stream"),
    responses((status = CREATED, description = "The version", body = ModelVersion)))]
async fn upload_version(
    _: Trainer,
    State(app): State<App>,
    once: Idempotency,
    Path(model): Path<String>,
    body: LimitedBody<{ crate::limits::FILE_BYTES }>,
) -> Result<(StatusCode, Json<ModelVersion>)> {
    let file = Artifact::store(&app.store.blobs, MODEL_FILE, body.bytes.clone()).await?;
    let version = once
        .of(&file.sha256)?
        .create(app.models.admit(NewVersion {
            model,
            files: vec![file],
            ..NewVersion::default()
        }))
        .await?;
    app.models.refresh_all().await;
    Ok((StatusCode::CREATED, version))
}

/// Score a version on a dataset.
///
/// An uploaded version keeps the scores for its promotion. The job's result is an `EvaluationResult`.
#[utoipa::path(post, path = "/datasets/{dataset}/evaluations", tag = "models", params(("dataset" = String, Path), ModelChoice, Idempotency),
    responses((status = ACCEPTED, description = "The job", body = Job)))]
async fn evaluate(
    _: Trainer,
    State(app): State<App>,
    once: Idempotency,
    Path(name): Path<String>,
    Query(choice): Query<ModelChoice>,
) -> Result<(StatusCode, Json<Job>)> {
    let dataset = choice.scope().dataset(&app, &name).await?;
    let reference = choice.reference(dataset.kind);
    let evaluation = Evaluate::plan(&app.store, &reference, &dataset).await?;
    super::accept(&app, once, JobSpec::Evaluate(evaluation), &dataset.process).await
}

/// Read a version.
#[utoipa::path(get, path = "/models/{model}/versions/{version}", tag = "models", params(AtVersion),
    responses((status = OK, description = "The version", body = ModelVersion)))]
async fn get_version(
    _: Reader,
    State(app): State<App>,
    Path(at): Path<AtVersion>,
) -> Result<Json<ModelVersion>> {
    versions::get(&app.store.db, &at.model, at.version)
        .await
        .map(Json)
}

/// Delete a version that no alias points at, and on which no part's result rests.
#[utoipa::path(delete, path = "/models/{model}/versions/{version}", tag = "models", params(AtVersion), responses((status = NO_CONTENT, description = "Deleted")))]
async fn delete_version(
    Admin(caller): Admin,
    State(app): State<App>,
    Path(at): Path<AtVersion>,
) -> Result<StatusCode> {
    app.models
        .delete_version(
            &caller,
            &versions::get(&app.store.db, &at.model, at.version).await?,
        )
        .await
        .map(|()| StatusCode::NO_CONTENT)
}

/// Download a version's ONNX file.
#[utoipa::path(get, path = "/models/{model}/versions/{version}/file", tag = "models", params(AtVersion),
    responses((status = OK, description = "The file", body = inline(Binary), content_type = "application/octet-stream")))]
async fn get_version_file(
    _: Reader,
    State(app): State<App>,
    Path(at): Path<AtVersion>,
) -> Result<Response> {
    app.store
        .blobs
        .get(
            versions::get(&app.store.db, &at.model, at.version)
                .await?
                .onnx()?,
        )
        .await
        .map(download)
}

/// Point an alias at a version: promote it, or roll back to it.
///
/// The version is loaded and warmed first. If that fails, the alias stays where it was.
#[utoipa::path(put, path = "/models/{model}/aliases/{alias}", tag = "models", params(AtAlias), request_body = Promotion,
    responses((status = OK, description = "The version", body = ModelVersion)))]
async fn set_alias(
    Admin(caller): Admin,
    State(app): State<App>,
    Path(at): Path<AtAlias>,
    JsonBody(promotion): JsonBody<Promotion>,
) -> Result<Json<ModelVersion>> {
    let version = versions::get(&app.store.db, &at.model, promotion.version).await?;
    app.models
        .promote(&caller, &version, &at.alias, promotion.force)
        .await?;
    versions::get(&app.store.db, &at.model, promotion.version)
        .await
        .map(Json)
}

/// Delete an alias.
#[utoipa::path(delete, path = "/models/{model}/aliases/{alias}", tag = "models", params(AtAlias), responses((status = NO_CONTENT, description = "Deleted")))]
async fn delete_alias(
    Admin(caller): Admin,
    State(app): State<App>,
    Path(at): Path<AtAlias>,
) -> Result<StatusCode> {
    app.models
        .delete_alias(&caller, &at.model, &at.alias)
        .await
        .map(|()| StatusCode::NO_CONTENT)
}
