//! What a run logs while it trains: metrics, params and tags.

use axum::extract::State;
use serde::Deserialize;

use super::point_writer::QueuedPoint;
use super::wire::{
    ForRun, Id, Int, JsonResult, Message, Pair, empty_response, non_empty, parse_run_id,
    removal_of, to_changes,
};
use crate::api::App;
use crate::api::access::Trainer;
use crate::error::{Code, Error, Result, require};
use crate::limits;
use crate::store::logged_models::{self, metrics::ModelPoint};
use crate::store::runs::metrics::{self, MetricPoint, Point};
use crate::store::runs::{self, external};
use crate::store::{MetricValue, RunId, TagChanges, TextMap, check_text};

/// One point of a metric, as a whole message or as an entry of a batch.
#[derive(Deserialize)]
pub struct Metric {
    /// Ignored in a batch, as is `run_uuid`.
    run_id: Option<Id>,
    run_uuid: Option<Id>,
    key: String,
    value: MetricValue,
    /// Milliseconds since the Unix epoch.
    timestamp: Int,
    step: Option<Int>,
    /// The logged model that the point describes, if any.
    model_id: Option<Id>,
    /// With `dataset_digest`, the dataset on which that model was measured.
    dataset_name: Option<String>,
    dataset_digest: Option<String>,
}

impl Metric {
    fn point(&self) -> Point {
        Point {
            step: self.step.unwrap_or_default().0,
            timestamp_ms: self.timestamp.0,
            value: self.value,
        }
    }
}

pub(crate) async fn log_metric(
    _: Trainer,
    State(app): State<App>,
    Message(metric): Message<Metric>,
) -> JsonResult {
    let run = parse_run_id(metric.run_id.as_ref(), metric.run_uuid.as_ref())?;
    if metric.model_id.is_some() {
        // The logged model must change in the same transaction, which group commit cannot do.
        let entries = Entries {
            metrics: &[metric],
            ..Entries::default()
        };
        return write_entries(&app, run, entries).await;
    }

    check_text("key", &metric.key)?;
    let queued = QueuedPoint {
        run,
        point: metric.point(),
        key: metric.key,
    };
    let is_accepted = app.metric_writer.submit(queued).await?;
    if !is_accepted {
        return Err(explain_refused_points(&app, run).await);
    }
    Ok(empty_response())
}

pub(crate) async fn log_param(
    _: Trainer,
    State(app): State<App>,
    Message(request): Message<ForRun<Pair>>,
) -> JsonResult {
    let run = request.run_id()?;
    let entries = Entries {
        params: vec![request.fields],
        ..Entries::default()
    };
    write_entries(&app, run, entries).await
}

pub(crate) async fn set_tag(
    _: Trainer,
    State(app): State<App>,
    Message(request): Message<ForRun<Pair>>,
) -> JsonResult {
    let run = request.run_id()?;
    let entries = Entries {
        tags: to_changes([request.fields]),
        ..Entries::default()
    };
    write_entries(&app, run, entries).await
}

pub(crate) async fn delete_tag(
    _: Trainer,
    State(app): State<App>,
    Message(request): Message<ForRun<Pair>>,
) -> JsonResult {
    let id = request.run_id()?;
    let key = request.fields.key;
    let run = runs::get(&app.store.db, id).await?;
    if !run.tags.contains_key(&key) {
        return Err(Code::NotFound.because(format!("the run has no tag {key}")));
    }

    let entries = Entries {
        tags: removal_of(key),
        ..Entries::default()
    };
    write_entries(&app, id, entries).await
}

#[derive(Deserialize)]
pub struct Batch {
    run_id: Id,
    #[serde(default)]
    metrics: Vec<Metric>,
    #[serde(default)]
    params: Vec<Pair>,
    #[serde(default)]
    tags: Vec<Pair>,
}

pub(crate) async fn log_batch(
    _: Trainer,
    State(app): State<App>,
    Message(batch): Message<Batch>,
) -> JsonResult {
    let is_within_limits = batch.metrics.len() <= limits::MLFLOW_BATCH_METRICS
        && batch.params.len() <= limits::MLFLOW_BATCH_PAIRS
        && batch.tags.len() <= limits::MLFLOW_BATCH_PAIRS;
    // The message spells the limits out, so the build fails if they change without it.
    const { assert!(limits::MLFLOW_BATCH_METRICS == 1000 && limits::MLFLOW_BATCH_PAIRS == 100) };
    let detail = "may have at most 1,000 metrics, 100 params and 100 tags";
    require(is_within_limits, "batch", detail)?;

    let run = batch.run_id.to_run_id()?;
    let entries = Entries {
        metrics: &batch.metrics,
        params: batch.params,
        tags: to_changes(batch.tags),
    };
    write_entries(&app, run, entries).await
}

/// What one request logs.
#[derive(Default)]
struct Entries<'a> {
    metrics: &'a [Metric],
    params: Vec<Pair>,
    tags: TagChanges,
}

/// Writes all of `entries` to the run, or none.
async fn write_entries(app: &App, run: RunId, entries: Entries<'_>) -> JsonResult {
    let params = unique_params(entries.params)?;
    let model_points = check_and_find_model_points(run, entries.metrics)?;
    let points: Vec<_> = entries
        .metrics
        .iter()
        .map(|metric| MetricPoint {
            run,
            key: &metric.key,
            point: metric.point(),
        })
        .collect();
    let tags = entries.tags;

    // Points alone take one statement, which saves the round trips of a transaction.
    if !points.is_empty() && params.is_empty() && tags.is_empty() && model_points.is_empty() {
        let accepting_runs = metrics::log_external(&app.store.db, points).await?;
        if accepting_runs.is_empty() {
            return Err(explain_refused_points(app, run).await);
        }
        return Ok(empty_response());
    }

    let mut tx = app.store.begin().await?;
    if points.is_empty() && params.is_empty() {
        // Tags may change even on a run that Meltwatch trained.
        external::check_active(&mut *tx, run).await?;
    } else {
        external::check_writable(&mut *tx, run).await?;
        external::mark_heard(&mut *tx, run).await?;
        external::log_params(&mut tx, run, &params).await?;
        metrics::log_external(&mut *tx, points).await?;
    }
    runs::set_tags(&mut *tx, run, &tags).await?;
    if !model_points.is_empty() {
        logged_models::metrics::merge(&mut tx, &model_points).await?;
    }
    tx.commit().await?;
    Ok(empty_response())
}

/// Collects params into a map. A key may be repeated only with the same value.
fn unique_params(pairs: Vec<Pair>) -> Result<TextMap> {
    let mut params = TextMap::new();
    for Pair { key, value } in pairs {
        if params.get(&key).is_some_and(|earlier| *earlier != value) {
            return Err(Error::invalid(&key, "has two values in this batch"));
        }
        params.insert(key, value);
    }
    Ok(params)
}

/// Checks every metric's key, and returns the points that describe a logged model.
fn check_and_find_model_points(run: RunId, metrics: &[Metric]) -> Result<Vec<ModelPoint>> {
    let mut model_points = Vec::new();
    for metric in metrics {
        check_text("key", &metric.key)?;
        if let Some(id) = &metric.model_id {
            model_points.push(ModelPoint {
                model_id: id.to_logged_model_id()?,
                run_id: Some(run),
                key: metric.key.clone(),
                dataset_name: checked_text("dataset_name", &metric.dataset_name)?,
                dataset_digest: checked_text("dataset_digest", &metric.dataset_digest)?,
                point: metric.point(),
            });
        }
    }
    Ok(model_points)
}

/// The text of an optional field, or else the empty string.
fn checked_text(field: &str, text: &Option<String>) -> Result<String> {
    let Some(text) = non_empty(text) else {
        return Ok(String::new());
    };
    check_text(field, text)?;
    Ok(text.to_owned())
}

/// Finds out why a run did not accept its points.
async fn explain_refused_points(app: &App, run: RunId) -> Error {
    match external::check_writable(&app.store.db, run).await {
        Err(error) => error,
        // The run has been restored since it refused them.
        Ok(()) => Code::Conflict.because("the run was deleted"),
    }
}
