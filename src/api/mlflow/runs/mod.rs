//! Creating, reading, updating and deleting runs. What a run logs is handled by `logging`.

mod view;

use axum::Json;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use chrono::Utc;
use serde::Deserialize;
use serde_json::json;

use self::view::RunView;
use super::wire::{
    ForRun, Id, Int, JsonResult, Listing, Message, MetricView, Pair, Search, empty_response,
    non_empty, to_changes,
};
use crate::api::App;
use crate::api::access::{Admin, Reader, Trainer};
use crate::catalog;
use crate::error::{Error, Result, within};
use crate::store::runs::external::{self, NewExternalRun, TrainedBy};
use crate::store::runs::{self, NAME_TAG, RunSearch, metrics};
use crate::store::search::Dialect;
use crate::store::{ExperimentId, Paging, Status, experiments};

/// The experiment of a run that names none.
const DEFAULT_EXPERIMENT: ExperimentId = ExperimentId(0);

/// The most points in one page of a metric's history, even if the client asks for no pagination.
const MAX_HISTORY_POINTS: i64 = 1_000_000;

#[derive(Deserialize)]
pub struct CreateRun {
    experiment_id: Option<Id>,
    user_id: Option<String>,
    run_name: Option<String>,
    start_time: Option<Int>,
    #[serde(default)]
    tags: Vec<Pair>,
}

pub(crate) async fn create(
    _: Trainer,
    State(app): State<App>,
    Message(request): Message<CreateRun>,
) -> JsonResult {
    let experiment_id = match request.experiment_id {
        Some(id) => id.to_experiment_id()?,
        None => DEFAULT_EXPERIMENT,
    };
    let start_time = match request.start_time {
        Some(time) => time.to_time("start_time")?,
        None => Utc::now(),
    };

    // MLflow also carries a run's name as a tag, but the store keeps it only once.
    let mut tags = to_changes(request.tags);
    let name_in_tag = tags.remove(NAME_TAG).flatten();
    let random_name = random_run_name();
    let name = non_empty(&request.run_name)
        .or(non_empty(&name_in_tag))
        .unwrap_or(&random_name);

    let mut tx = app.store.begin().await?;
    let experiment = experiments::get(&mut *tx, experiment_id)
        .await?
        .require_active()?;
    let start = NewExternalRun {
        experiment: experiment.id,
        name,
        user: non_empty(&request.user_id),
        time: start_time,
    };
    let id = external::start(&mut tx, start).await?;
    runs::set_tags(&mut *tx, id, &tags).await?;
    let run = runs::get(&mut *tx, id).await?;
    tx.commit().await?;

    Ok(Json(json!({ "run": RunView::from(run) })))
}

/// `run-` and six hexadecimal digits.
fn random_run_name() -> String {
    format!("run-{:06x}", rand::random::<u32>() & 0xff_ffff)
}

pub(crate) async fn get(
    _: Reader,
    State(app): State<App>,
    Message(request): Message<ForRun>,
) -> JsonResult {
    let run = runs::get(&app.store.db, request.run_id()?).await?;
    Ok(Json(json!({ "run": RunView::from(run) })))
}

pub(crate) async fn search(
    _: Reader,
    State(app): State<App>,
    Message(request): Message<Search>,
) -> Result<Listing<RunView>> {
    let paging = request.paging()?;
    let search = RunSearch {
        experiments: Some(request.experiment_ids()),
        view: request.view(),
        dialect: Dialect::Mlflow,
        order_by: Some(request.order_by.join(",")),
        filter: request.filter,
        ..RunSearch::default()
    };
    let page = runs::search(&app.store.db, &search, &paging).await?;
    Ok(Listing::new("runs", page.map(RunView::from)))
}

#[derive(Deserialize)]
pub struct UpdateRun {
    status: Option<String>,
    end_time: Option<Int>,
    run_name: Option<String>,
}

pub(crate) async fn update(
    _: Trainer,
    State(app): State<App>,
    Message(request): Message<ForRun<UpdateRun>>,
) -> JsonResult {
    let id = request.run_id()?;
    let update = request.fields;
    let mut tx = app.store.begin().await?;
    let status = update.status.as_deref().map(parse_status).transpose()?;
    let end_time = match update.end_time {
        Some(time) => Some(time.to_time("end_time")?),
        None => None,
    };

    // A client that resumes a run only to tag it sets the status on entry and on exit. If Meltwatch
    // trained the run, its job decides the status, so those updates are ignored and not refused.
    let trained_by = external::check_active(&mut *tx, id).await?;
    if trained_by == TrainedBy::Client {
        external::set_status(&mut *tx, id, status, end_time).await?;
    }
    if let Some(name) = non_empty(&update.run_name) {
        runs::rename(&mut *tx, id, name).await?;
    }
    let run = runs::get(&mut *tx, id).await?;
    tx.commit().await?;

    Ok(Json(json!({ "run_info": RunView::from(run).info })))
}

fn parse_status(text: &str) -> Result<Status> {
    let status = text.to_lowercase().parse();
    status.map_err(|error| Error::invalid("status", error))
}

pub(crate) async fn delete(
    Admin(caller): Admin,
    State(app): State<App>,
    Message(request): Message<ForRun>,
) -> JsonResult {
    catalog::runs::delete(&app.store, &caller, request.run_id()?).await?;
    Ok(empty_response())
}

pub(crate) async fn restore(
    Admin(caller): Admin,
    State(app): State<App>,
    Message(request): Message<ForRun>,
) -> JsonResult {
    catalog::runs::restore(&app.store, &caller, request.run_id()?).await?;
    Ok(empty_response())
}

#[derive(Deserialize)]
pub struct HistoryQuery {
    metric_key: String,
    max_results: Option<Int>,
    page_token: Option<String>,
}

pub(crate) async fn metric_history(
    _: Reader,
    State(app): State<App>,
    Message(request): Message<ForRun<HistoryQuery>>,
) -> Result<Response> {
    let id = request.run_id()?;
    let query = &request.fields;
    let limit = match query.max_results {
        Some(Int(requested)) => requested.min(MAX_HISTORY_POINTS),
        None => MAX_HISTORY_POINTS,
    };
    within("max_results", limit, 1..=MAX_HISTORY_POINTS)?;
    let cursor = non_empty(&query.page_token).map(str::to_owned);
    let paging = Paging::trusted(limit as u32, cursor);

    let page = metrics::history(&app.store.db, id, &query.metric_key, &paging).await?;
    if page.items.is_empty() {
        // A run without such points has an empty history, but a missing run is an error.
        runs::get(&app.store.db, id).await?;
    }

    let page = page.map(|point| MetricView::new(&query.metric_key, point));
    Ok(Listing::new("metrics", page).into_response())
}
