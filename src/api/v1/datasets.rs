//! Datasets of either kind, and the snapshots that runs have taken of them.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::ToSchema;

use super::params::{ProcessFilter, ProcessScope};
use crate::api::access::{Admin, Reader, Trainer, Writer};
use crate::api::extract::{JsonBody, Path, Queries, Query};
use crate::api::idempotency::Idempotency;
use crate::api::{App, Routes};
use crate::catalog::datasets::{NewDataset, set_temperature_scale};
use crate::error::Result;
use crate::monitor::pools;
use crate::porosity::TemperatureScale;
use crate::store::datasets::{self, DatasetSummary};
use crate::store::snapshots::{self, Manifest, Snapshot};
use crate::store::{Hash, Page, Paging};
use crate::{catalog, quality};

pub fn routes() -> Routes {
    routes![
        list_datasets,
        create_dataset,
        get_dataset,
        update_dataset,
        delete_dataset,
        list_snapshots,
        get_snapshot,
    ]
}

/// List datasets.
#[utoipa::path(
    get,
    path = "/datasets",
    tag = "datasets",
    params(ProcessFilter, Paging),
    responses((status = OK, description = "A page", body = Page<DatasetSummary>)),
)]
async fn list_datasets(
    _: Reader,
    State(app): State<App>,
    Queries((filter, paging)): Queries<(ProcessFilter, Paging)>,
) -> Result<Json<Page<DatasetSummary>>> {
    let page = datasets::list(&app.store.db, filter.process.as_deref(), &paging).await?;

    let mut summaries = Vec::new();
    for dataset in page.items {
        let summary = datasets::summarise(&app.store.db, dataset).await?;
        summaries.push(summary);
    }
    Ok(Json(Page {
        items: summaries,
        next_cursor: page.next_cursor,
    }))
}

/// Create an empty dataset.
///
/// Imports and uploads create their dataset if it does not exist.
#[utoipa::path(
    post,
    path = "/datasets",
    tag = "datasets",
    params(ProcessScope, Idempotency),
    request_body = NewDataset,
    responses((status = CREATED, description = "The dataset", body = DatasetSummary)),
)]
async fn create_dataset(
    _: Writer,
    State(app): State<App>,
    idempotency: Idempotency,
    Query(scope): Query<ProcessScope>,
    JsonBody(request): JsonBody<NewDataset>,
) -> Result<(StatusCode, Json<DatasetSummary>)> {
    let create = async {
        let mut tx = app.store.begin().await?;
        let dataset = catalog::datasets::create(&mut tx, scope.process(), &request).await?;
        let summary = datasets::summarise(&mut *tx, dataset).await?;
        Ok((tx, summary))
    };
    let summary = idempotency.with_body(&request)?.create(create).await?;
    Ok((StatusCode::CREATED, summary))
}

/// Read a dataset.
#[utoipa::path(
    get,
    path = "/datasets/{dataset}",
    tag = "datasets",
    params(("dataset" = String, Path), ProcessScope),
    responses((status = OK, description = "The dataset", body = DatasetSummary)),
)]
async fn get_dataset(
    _: Reader,
    State(app): State<App>,
    Path(name): Path<String>,
    Query(scope): Query<ProcessScope>,
) -> Result<Json<DatasetSummary>> {
    let dataset = scope.dataset(&app, &name).await?;
    let summary = datasets::summarise(&app.store.db, dataset).await?;
    Ok(Json(summary))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({ "temperature_scale": { "min_c": 0, "max_c": 2100 } }))]
struct DatasetChange {
    /// It applies to the pictures that came without a scale, and to later ones.
    temperature_scale: TemperatureScale,
}

/// Set a dataset's temperature scale.
///
/// The answer comes once the melt pools of its frames have been measured again.
#[utoipa::path(
    patch,
    path = "/datasets/{dataset}",
    tag = "datasets",
    params(("dataset" = String, Path), ProcessScope),
    request_body = DatasetChange,
    responses((status = OK, description = "The dataset", body = DatasetSummary)),
)]
async fn update_dataset(
    Trainer(caller): Trainer,
    State(app): State<App>,
    Path(name): Path<String>,
    Query(scope): Query<ProcessScope>,
    JsonBody(change): JsonBody<DatasetChange>,
) -> Result<Json<DatasetSummary>> {
    let scale = change.temperature_scale;
    let dataset = set_temperature_scale(&app.store, &caller, scope.process(), &name, scale).await?;
    pools::update_process(&app.store, scope.process()).await?;
    let summary = datasets::summarise(&app.store.db, dataset).await?;
    Ok(Json(summary))
}

/// Delete a dataset.
///
/// Its snapshots are kept, and so are the runs and models made from them. Its alarms and ended
/// layers still count for their parts.
#[utoipa::path(
    delete,
    path = "/datasets/{dataset}",
    tag = "datasets",
    params(("dataset" = String, Path), ProcessScope),
    responses((status = NO_CONTENT, description = "Deleted")),
)]
async fn delete_dataset(
    Admin(caller): Admin,
    State(app): State<App>,
    Path(name): Path<String>,
    Query(scope): Query<ProcessScope>,
) -> Result<StatusCode> {
    let dataset = scope.dataset(&app, &name).await?;
    quality::deletion::delete_dataset(&app.store, &caller, &dataset).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List a dataset's snapshots: the states of it that runs have used.
#[utoipa::path(
    get,
    path = "/datasets/{dataset}/snapshots",
    tag = "datasets",
    params(("dataset" = String, Path), ProcessScope, Paging),
    responses((status = OK, description = "A page", body = Page<Snapshot>)),
)]
async fn list_snapshots(
    _: Reader,
    State(app): State<App>,
    Path(name): Path<String>,
    Queries((scope, paging)): Queries<(ProcessScope, Paging)>,
) -> Result<Json<Page<Snapshot>>> {
    let dataset = scope.dataset(&app, &name).await?;
    let page = snapshots::list(&app.store.db, dataset.id, &paging).await?;
    Ok(Json(page))
}

/// Read what a snapshot holds.
#[utoipa::path(
    get,
    path = "/snapshots/{id}",
    tag = "datasets",
    params(("id" = String, Path)),
    responses((status = OK, description = "Its contents", body = Manifest)),
)]
async fn get_snapshot(
    _: Reader,
    State(app): State<App>,
    Path(id): Path<Hash>,
) -> Result<Json<Manifest>> {
    let snapshot = snapshots::get(&app.store.db, &id).await?;
    let manifest = snapshots::read_manifest(&app.store.blobs, &snapshot.id).await?;
    Ok(Json(manifest))
}
