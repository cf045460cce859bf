use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::params::ProcessFilter;
use super::{Binary, download};
use crate::api::extract::{Document, Param, Params, Segments};
use crate::api::{App, Routes};
use crate::error::Result;
use crate::store::models::{self, ModelVersion, Reference, RegisteredModel};
use crate::store::verdicts::ServedBy;
use crate::store::{Page, Paging, RunId};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_models))
        .routes(routes!(get_model))
        .routes(routes!(list_versions, register_version))
        .routes(routes!(get_version, delete_version))
        .routes(routes!(get_version_file))
        .routes(routes!(set_alias, delete_alias))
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
struct Promotion {
    version: i32,
    /// Make it champion even if it does not beat the trivial baselines.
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
    State(app): State<App>,
    Params((filter, paging)): Params<(ProcessFilter, Paging)>,
) -> Result<Json<Page<RegisteredModel>>> {
    models::list(&app.store.db, filter.process.as_deref(), &paging).await.map(Json)
}

/// Read a model.
///
/// The answer waits until this server has loaded the current champion.
#[utoipa::path(get, path = "/models/{model}", tag = "models", params(("model" = String, Path)), responses((status = OK, description = "The model", body = ModelDetail)))]
async fn get_model(State(app): State<App>, Segments(name): Segments<String>) -> Result<Json<ModelDetail>> {
    let (model, champion) = (models::get(&app.store.db, &name).await?, Reference::champion(name));
    let loaded = match app.models.refresh(&champion).await {
        Ok(loaded) => Some(loaded),
        Err(_) => app.models.current(&champion),
    };
    Ok(Json(ModelDetail { model, serving: loaded.map(|loaded| loaded.served_by.clone()) }))
}

/// List a model's versions, the newest first.
#[utoipa::path(get, path = "/models/{model}/versions", tag = "models", params(("model" = String, Path), Paging),
    responses((status = OK, description = "A page", body = Page<ModelVersion>)))]
async fn list_versions(
    State(app): State<App>,
    Segments(name): Segments<String>,
    Param(paging): Param<Paging>,
) -> Result<Json<Page<ModelVersion>>> {
    models::versions(&app.store.db, &models::get(&app.store.db, &name).await?.name, &paging).await.map(Json)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Registration {
    run_id: RunId,
}

/// Register a finished run's model, such as the best of a study, as the next version.
#[utoipa::path(post, path = "/models/{model}/versions", tag = "models", params(("model" = String, Path)), request_body = Registration,
    responses((status = CREATED, description = "The version", body = ModelVersion)))]
async fn register_version(
    State(app): State<App>,
    Segments(name): Segments<String>,
    Document(new): Document<Registration>,
) -> Result<(StatusCode, Json<ModelVersion>)> {
    Ok((StatusCode::CREATED, Json(crate::jobs::train::register(&app.store, &name, new.run_id).await?)))
}

/// Read a version.
#[utoipa::path(get, path = "/models/{model}/versions/{version}", tag = "models", params(AtVersion),
    responses((status = OK, description = "The version", body = ModelVersion)))]
async fn get_version(
    State(app): State<App>,
    Segments(at): Segments<AtVersion>,
) -> Result<Json<ModelVersion>> {
    models::version(&app.store.db, &at.model, at.version).await.map(Json)
}

/// Delete a version that no alias points at.
#[utoipa::path(delete, path = "/models/{model}/versions/{version}", tag = "models", params(AtVersion), responses((status = NO_CONTENT, description = "Deleted")))]
async fn delete_version(State(app): State<App>, Segments(at): Segments<AtVersion>) -> Result<StatusCode> {
    let mut tx = app.store.begin().await?;
    models::delete_version(&mut tx, &at.model, at.version).await?;
    tx.commit().await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Download a version's ONNX file.
#[utoipa::path(get, path = "/models/{model}/versions/{version}/file", tag = "models", params(AtVersion),
    responses((status = OK, description = "The file", body = inline(Binary), content_type = "application/octet-stream")))]
async fn get_version_file(State(app): State<App>, Segments(at): Segments<AtVersion>) -> Result<Response> {
    app.store
        .blobs
        .get(&models::version(&app.store.db, &at.model, at.version).await?.sha256)
        .await
        .map(download)
}

/// Point an alias at a version: promote it, or roll back to it.
///
/// The version is loaded and warmed first. If that fails, the alias stays where it was.
#[utoipa::path(put, path = "/models/{model}/aliases/{alias}", tag = "models", params(AtAlias), request_body = Promotion,
    responses((status = OK, description = "The version", body = ModelVersion)))]
async fn set_alias(
    State(app): State<App>,
    Segments(at): Segments<AtAlias>,
    Document(promotion): Document<Promotion>,
) -> Result<Json<ModelVersion>> {
    app.models
        .promote(
            models::version(&app.store.db, &at.model, promotion.version).await?,
            &at.alias,
            promotion.force,
        )
        .await?;
    models::version(&app.store.db, &at.model, promotion.version).await.map(Json)
}

/// Delete an alias.
#[utoipa::path(delete, path = "/models/{model}/aliases/{alias}", tag = "models", params(AtAlias), responses((status = NO_CONTENT, description = "Deleted")))]
async fn delete_alias(State(app): State<App>, Segments(at): Segments<AtAlias>) -> Result<StatusCode> {
    let mut tx = app.store.begin().await?;
    models::delete_alias(&mut tx, &at.model, &at.alias).await?;
    tx.commit().await?;
    // Finding the alias gone unloads it.
    let _ = app.models.refresh(&Reference::Alias(at.model, at.alias)).await;
    Ok(StatusCode::NO_CONTENT)
}
