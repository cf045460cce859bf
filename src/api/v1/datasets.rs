use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::ToSchema;

use super::params::{ProcessFilter, Scope};
use crate::api::access::{Admin, Reader, Trainer, Writer};
use crate::api::extract::{JsonBody, Path, Queries, Query};
use crate::api::idempotency::Idempotency;
use crate::api::{App, Routes};
use crate::catalog;
use crate::catalog::datasets::NewDataset;
use crate::error::Result;
use crate::porosity::TemperatureScale;
use crate::quality::{self};
use crate::store::datasets::{self, DatasetSummary};
use crate::store::snapshots::{self, Manifest, Snapshot};
use crate::store::{Hash, Page, Paging};

pub fn routes() -> Routes {
    routes![
        list_datasets,
        create_dataset,
        get_dataset,
        update_dataset,
        delete_dataset,
        list_snapshots,
        get_snapshot
    ]
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({ "temperature_scale": { "min_c": 0, "max_c": 2100 } }))]
struct DatasetChange {
    /// For the pictures that came without a scale, and for later ones.
    temperature_scale: TemperatureScale,
}

/// List datasets.
#[utoipa::path(get, path = "/datasets", tag = "datasets", params(ProcessFilter, Paging),
    responses((status = OK, description = "A page", body = Page<DatasetSummary>)))]
async fn list_datasets(
    _: Reader,
    State(app): State<App>,
    Queries((filter, paging)): Queries<(ProcessFilter, Paging)>,
) -> Result<Json<Page<DatasetSummary>>> {
    let page = datasets::list(&app.store.db, filter.process.as_deref(), &paging).await?;
    let mut items = Vec::new();
    for dataset in page.items {
        items.push(datasets::summarise(&app.store.db, dataset).await?);
    }
    Ok(Json(Page {
        items,
        next_cursor: page.next_cursor,
    }))
}

/// Create an empty dataset.
///
/// Imports and uploads create theirs as needed.
#[utoipa::path(post, path = "/datasets", tag = "datasets", params(Scope, Idempotency), request_body = NewDataset,
    responses((status = CREATED, description = "The dataset", body = DatasetSummary)))]
async fn create_dataset(
    _: Writer,
    State(app): State<App>,
    once: Idempotency,
    Query(scope): Query<Scope>,
    JsonBody(new): JsonBody<NewDataset>,
) -> Result<(StatusCode, Json<DatasetSummary>)> {
    let create = async {
        let mut tx = app.store.begin().await?;
        let dataset = catalog::datasets::create(&mut tx, scope.process(), &new).await?;
        let summary = datasets::summarise(&mut *tx, dataset).await?;
        Ok((tx, summary))
    };
    Ok((StatusCode::CREATED, once.of(&new)?.create(create).await?))
}

/// Read a dataset.
#[utoipa::path(get, path = "/datasets/{dataset}", tag = "datasets", params(("dataset" = String, Path), Scope),
    responses((status = OK, description = "The dataset", body = DatasetSummary)))]
async fn get_dataset(
    _: Reader,
    State(app): State<App>,
    Path(name): Path<String>,
    Query(scope): Query<Scope>,
) -> Result<Json<DatasetSummary>> {
    datasets::summarise(&app.store.db, scope.dataset(&app, &name).await?)
        .await
        .map(Json)
}

/// Set a dataset's temperature scale.
#[utoipa::path(patch, path = "/datasets/{dataset}", tag = "datasets", params(("dataset" = String, Path), Scope), request_body = DatasetChange,
    responses((status = OK, description = "The dataset", body = DatasetSummary)))]
async fn update_dataset(
    Trainer(caller): Trainer,
    State(app): State<App>,
    Path(name): Path<String>,
    Query(scope): Query<Scope>,
    JsonBody(change): JsonBody<DatasetChange>,
) -> Result<Json<DatasetSummary>> {
    let scale = change.temperature_scale;
    let dataset = catalog::datasets::set_temperature_scale(
        &app.store,
        &caller,
        scope.process(),
        &name,
        scale,
    )
    .await?;
    let summary = datasets::summarise(&app.store.db, dataset).await?;
    Ok(Json(summary))
}

/// Delete a dataset.
///
/// Its snapshots stay whole, and so do the runs and models made from them. Its alarms and ended layers still count
/// for their parts.
#[utoipa::path(delete, path = "/datasets/{dataset}", tag = "datasets", params(("dataset" = String, Path), Scope),
    responses((status = NO_CONTENT, description = "Deleted")))]
async fn delete_dataset(
    Admin(caller): Admin,
    State(app): State<App>,
    Path(name): Path<String>,
    Query(scope): Query<Scope>,
) -> Result<StatusCode> {
    let dataset = scope.dataset(&app, &name).await?;
    quality::deletion::delete_dataset(&app.store, &caller, &dataset).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List the states of a dataset that runs have used.
#[utoipa::path(get, path = "/datasets/{dataset}/snapshots", tag = "datasets", params(("dataset" = String, Path), Scope, Paging),
    responses((status = OK, description = "A page", body = Page<Snapshot>)))]
async fn list_snapshots(
    _: Reader,
    State(app): State<App>,
    Path(name): Path<String>,
    Queries((scope, paging)): Queries<(Scope, Paging)>,
) -> Result<Json<Page<Snapshot>>> {
    snapshots::list(&app.store.db, scope.dataset(&app, &name).await?.id, &paging)
        .await
        .map(Json)
}

/// Read what a snapshot holds.
#[utoipa::path(get, path = "/snapshots/{id}", tag = "datasets", params(("id" = String, Path)),
    responses((status = OK, description = "Its contents", body = Manifest)))]
async fn get_snapshot(
    _: Reader,
    State(app): State<App>,
    Path(id): Path<Hash>,
) -> Result<Json<Manifest>> {
    snapshots::manifest(
        &app.store.blobs,
        &snapshots::get(&app.store.db, &id).await?.id,
    )
    .await
    .map(Json)
}
