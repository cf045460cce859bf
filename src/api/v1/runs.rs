use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::params::Scope;
use super::{Binary, download};
use crate::api::access::{Admin, Reader, Trainer};
use crate::api::extract::{JsonBody, LimitedBody, Path, Queries, Query};
use crate::api::idempotency::Idempotency;
use crate::api::{App, Routes};
use crate::catalog;
use crate::error::{Code, Result, within};
use crate::jobs::train::{self, RunRequest};
use crate::learn::ModelKind;
use crate::learn::config::Settings;
use crate::store::artifacts::{self, Artifact};
use crate::store::experiments::{self, Experiment};
use crate::store::runs::metrics::{self, Curve, Point};
use crate::store::runs::{self, Run, RunSearch};
use crate::store::search::{Group, Terms, View};
use crate::store::{Hash, Page, Paging, RunId};

pub fn routes() -> Routes {
    routes![
        list_experiments,
        get_preset,
        upload_weights,
        search_runs,
        start_run,
        get_run,
        update_run,
        delete_run,
        cancel_run,
        group_runs,
        get_metric_history,
        get_curve,
        list_artifacts,
        get_artifact
    ]
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({ "name": "baseline", "tags": { "powder": "lot 7" } }))]
struct RunChange {
    name: Option<String>,
    /// Null removes a tag.
    #[serde(default)]
    tags: BTreeMap<String, Option<String>>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct MetricKey {
    #[param(example = "train/loss")]
    key: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Thinning {
    /// The most points to return; 1,000 unless given.
    #[param(minimum = 5, maximum = 10_000)]
    points: Option<usize>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Grouping {
    /// A subject of the filter's grammar. Without it, there is one group.
    #[param(example = "params.network")]
    by: Option<String>,
}

/// List experiments.
#[utoipa::path(get, path = "/experiments", tag = "runs", params(Paging), responses((status = OK, description = "A page", body = Page<Experiment>)))]
async fn list_experiments(
    _: Reader,
    State(app): State<App>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Experiment>>> {
    experiments::search(
        &app.store.db,
        Terms {
            filter: None,
            order_by: Some("experiment_id"),
        },
        View::Active,
        &paging,
    )
    .await
    .map(Json)
}

/// Read every setting of a preset, by dotted name.
#[utoipa::path(get, path = "/presets/{kind}/{preset}", tag = "runs", params(("kind" = ModelKind, Path), ("preset" = String, Path, example = "paper")),
    responses((status = OK, description = "The settings", body = HashMap<String, Value>)))]
async fn get_preset(
    _: Reader,
    Path((kind, preset)): Path<(ModelKind, String)>,
) -> Result<Json<Settings>> {
    crate::studies::resolve(
        kind,
        &Settings::from_iter([("preset".into(), preset.into())]),
    )
    .map(Json)
}

#[derive(Serialize, ToSchema)]
struct Weights {
    /// The value for the setting `weights`.
    sha256: Hash,
}

/// Upload VGG16's first weights, as a safetensors file.
#[utoipa::path(post, path = "/weights", tag = "runs", request_body(content = inline(Binary), content_type = "application/octet-stream"),
    responses((status = CREATED, description = "The file's name", body = Weights)))]
async fn upload_weights(
    _: Trainer,
    State(app): State<App>,
    body: LimitedBody<{ crate::limits::FILE_BYTES }>,
) -> Result<(StatusCode, Json<Weights>)> {
    Ok((
        StatusCode::CREATED,
        Json(Weights {
            sha256: app.store.blobs.put(body.bytes.clone()).await?,
        }),
    ))
}

/// Search runs.
#[utoipa::path(get, path = "/runs", tag = "runs", params(RunSearch, Paging), responses((status = OK, description = "A page", body = Page<Run>)))]
async fn search_runs(
    _: Reader,
    State(app): State<App>,
    Queries((search, paging)): Queries<(RunSearch, Paging)>,
) -> Result<Json<Page<Run>>> {
    runs::search(&app.store.db, &search, &paging)
        .await
        .map(Json)
}

/// Count the runs of a search, by the values of one subject.
#[utoipa::path(get, path = "/runs/groups", tag = "runs", params(RunSearch, Grouping),
    responses((status = OK, description = "The 1,000 largest groups", body = Vec<Group>)))]
async fn group_runs(
    _: Reader,
    State(app): State<App>,
    Queries((search, grouping)): Queries<(RunSearch, Grouping)>,
) -> Result<Json<Vec<Group>>> {
    runs::groups(&app.store.db, &search, grouping.by.as_deref())
        .await
        .map(Json)
}

/// Start a training run.
///
/// `promote` needs the role `admin`.
#[utoipa::path(post, path = "/runs", tag = "runs", params(Scope, Idempotency), request_body = RunRequest,
    responses((status = ACCEPTED, description = "The scheduled run", body = Run)))]
async fn start_run(
    Trainer(caller): Trainer,
    State(app): State<App>,
    once: Idempotency,
    Query(scope): Query<Scope>,
    JsonBody(request): JsonBody<RunRequest>,
) -> Result<(StatusCode, Json<Run>)> {
    Ok((
        StatusCode::ACCEPTED,
        once.of(&request)?
            .create(train::submit(&app.store, &caller, scope.process(), request))
            .await?,
    ))
}

/// Read a run, with its progress and latest metrics.
#[utoipa::path(get, path = "/runs/{id}", tag = "runs", params(("id" = RunId, Path)), responses((status = OK, description = "The run", body = Run)))]
async fn get_run(_: Reader, State(app): State<App>, Path(id): Path<RunId>) -> Result<Json<Run>> {
    runs::get(&app.store.db, id).await.map(Json)
}

/// Rename or tag a run.
#[utoipa::path(patch, path = "/runs/{id}", tag = "runs", params(("id" = RunId, Path)), request_body = RunChange,
    responses((status = OK, description = "The run", body = Run)))]
async fn update_run(
    _: Trainer,
    State(app): State<App>,
    Path(id): Path<RunId>,
    JsonBody(change): JsonBody<RunChange>,
) -> Result<Json<Run>> {
    catalog::runs::update(&app.store, id, change.name, &change.tags).await?;
    let run = runs::get(&app.store.db, id).await?;
    Ok(Json(run))
}

/// Hide a run from searches.
#[utoipa::path(delete, path = "/runs/{id}", tag = "runs", params(("id" = RunId, Path)), responses((status = NO_CONTENT, description = "Hidden")))]
async fn delete_run(
    Admin(caller): Admin,
    State(app): State<App>,
    Path(id): Path<RunId>,
) -> Result<StatusCode> {
    catalog::runs::delete(&app.store, &caller, id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Cancel a run.
#[utoipa::path(post, path = "/runs/{id}/cancel", tag = "runs", params(("id" = RunId, Path)), responses((status = OK, description = "The run", body = Run)))]
async fn cancel_run(
    _: Trainer,
    State(app): State<App>,
    Path(id): Path<RunId>,
) -> Result<Json<Run>> {
    let job = runs::get(&app.store.db, id)
        .await?
        .job_id
        .ok_or_else(|| Code::Conflict.because("this run is not trained here"))?;
    crate::jobs::cancel(&app.store, job).await?;
    runs::get(&app.store.db, id).await.map(Json)
}

/// Read the points of one metric.
#[utoipa::path(get, path = "/runs/{id}/metrics", tag = "runs", params(("id" = RunId, Path), MetricKey, Paging),
    responses((status = OK, description = "A page, in order of step", body = Page<Point>)))]
async fn get_metric_history(
    _: Reader,
    State(app): State<App>,
    Path(id): Path<RunId>,
    Queries((metric, paging)): Queries<(MetricKey, Paging)>,
) -> Result<Json<Page<Point>>> {
    metrics::history(
        &app.store.db,
        runs::get(&app.store.db, id).await?.id,
        &metric.key,
        &paging,
    )
    .await
    .map(Json)
}

/// Read one metric, thinned for a chart.
///
/// Each stretch keeps its first, last, lowest and highest points, and its first that is not finite.
#[utoipa::path(get, path = "/runs/{id}/curve", tag = "runs", params(("id" = RunId, Path), MetricKey, Thinning),
    responses((status = OK, description = "The curve", body = Curve)))]
async fn get_curve(
    _: Reader,
    State(app): State<App>,
    Path(id): Path<RunId>,
    Queries((metric, thinning)): Queries<(MetricKey, Thinning)>,
) -> Result<Json<Curve>> {
    let most = thinning.points.unwrap_or(1000);
    within("points", most, 5..=10_000)?;
    metrics::curve(
        &app.store.db,
        runs::get(&app.store.db, id).await?.id,
        &metric.key,
        most,
    )
    .await
    .map(Json)
}

/// List a run's files.
#[utoipa::path(get, path = "/runs/{id}/artifacts", tag = "runs", params(("id" = RunId, Path), Paging),
    responses((status = OK, description = "A page", body = Page<Artifact>)))]
async fn list_artifacts(
    _: Reader,
    State(app): State<App>,
    Path(id): Path<RunId>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Artifact>>> {
    artifacts::list(
        &app.store.db,
        runs::get(&app.store.db, id).await?.id.0,
        &paging,
    )
    .await
    .map(Json)
}

/// Download one of a run's files.
#[utoipa::path(get, path = "/runs/{id}/artifacts/{path}", tag = "runs",
    params(("id" = RunId, Path), ("path" = String, Path, description = "With any slashes percent-encoded", example = "report.json")),
    responses((status = OK, description = "The file", body = inline(Binary), content_type = "application/octet-stream")))]
async fn get_artifact(
    _: Reader,
    State(app): State<App>,
    Path((id, path)): Path<(RunId, String)>,
) -> Result<Response> {
    app.store
        .blobs
        .get(&artifacts::get(&app.store.db, id.0, &path).await?.sha256)
        .await
        .map(download)
}
