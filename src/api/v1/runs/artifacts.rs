//! Artifacts: the files that a run leaves.

use axum::Json;
use axum::extract::State;
use axum::response::Response;

use crate::api::access::Reader;
use crate::api::extract::{Path, Query};
use crate::api::v1::responses::{Binary, download};
use crate::api::{App, Routes};
use crate::error::Result;
use crate::store::artifacts::{self, Artifact};
use crate::store::{Page, Paging, RunId, runs};

pub fn routes() -> Routes {
    routes![list_artifacts, get_artifact]
}

/// List a run's files.
#[utoipa::path(
    get,
    path = "/runs/{id}/artifacts",
    tag = "runs",
    params(("id" = RunId, Path), Paging),
    responses((status = OK, description = "A page", body = Page<Artifact>)),
)]
async fn list_artifacts(
    _: Reader,
    State(app): State<App>,
    Path(id): Path<RunId>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Artifact>>> {
    let run = runs::get(&app.store.db, id).await?;
    let page = artifacts::list(&app.store.db, run.id.0, &paging).await?;
    Ok(Json(page))
}

/// Download one of a run's files.
#[utoipa::path(
    get,
    path = "/runs/{id}/artifacts/{path}",
    tag = "runs",
    params(
        ("id" = RunId, Path),
        (
            "path" = String,
            Path,
            description = "With any slashes percent-encoded",
            example = "report.json",
        ),
    ),
    responses(
        (
            status = OK,
            description = "The file",
            body = inline(Binary),
            content_type = "application/octet-stream",
        ),
    ),
)]
async fn get_artifact(
    _: Reader,
    State(app): State<App>,
    Path((id, path)): Path<(RunId, String)>,
) -> Result<Response> {
    let artifact = artifacts::get(&app.store.db, id.0, &path).await?;
    let file = app.store.blobs.get(&artifact.sha256).await?;
    Ok(download(file))
}
