//! Aliases: movable names for versions. The alias `champion` answers requests.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use crate::api::access::Admin;
use crate::api::extract::{JsonBody, Path};
use crate::api::{App, Routes};
use crate::error::Result;
use crate::store::models::{ModelVersion, versions};

pub fn routes() -> Routes {
    routes![set_alias, delete_alias]
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct AliasPath {
    model: String,
    #[param(example = "champion")]
    alias: String,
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

/// Point an alias at a version: promote it, or roll back to it.
///
/// The version is loaded and warmed up first. If that fails, the alias stays where it was.
#[utoipa::path(
    put,
    path = "/models/{model}/aliases/{alias}",
    tag = "models",
    params(AliasPath),
    request_body = Promotion,
    responses((status = OK, description = "The version", body = ModelVersion)),
)]
async fn set_alias(
    Admin(caller): Admin,
    State(app): State<App>,
    Path(AliasPath { model, alias }): Path<AliasPath>,
    JsonBody(promotion): JsonBody<Promotion>,
) -> Result<Json<ModelVersion>> {
    let version = versions::get(&app.store.db, &model, promotion.version).await?;
    app.models
        .promote(&caller, &version, &alias, promotion.force)
        .await?;

    let promoted = versions::get(&app.store.db, &model, promotion.version).await?;
    Ok(Json(promoted))
}

/// Delete an alias.
#[utoipa::path(
    delete,
    path = "/models/{model}/aliases/{alias}",
    tag = "models",
    params(AliasPath),
    responses((status = NO_CONTENT, description = "Deleted")),
)]
async fn delete_alias(
    Admin(caller): Admin,
    State(app): State<App>,
    Path(AliasPath { model, alias }): Path<AliasPath>,
) -> Result<StatusCode> {
    app.models.delete_alias(&caller, &model, &alias).await?;
    Ok(StatusCode::NO_CONTENT)
}
