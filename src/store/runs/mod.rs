//! Runs, with their parameters, tags and inputs.
//!
//! A run that Meltwatch trains has a process and a kind. One that is trained elsewhere has neither,
//! and is written through [`external`].

pub mod external;
pub mod metrics;
mod scored_set;
mod search;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use sqlx::types::Json;
use utoipa::ToSchema;

use self::external::LoggedDataset;
use self::metrics::{MetricRange, Point};
use self::scored_set::ScoredSet;
pub(crate) use self::search::{RunSearch, groups, search};
use super::jobs::Progress;
pub use super::search::NAME_TAG;
use super::{
    ExperimentId, Hash, JobId, MetricValue, RunId, Status, TagChanges, TextMap, Tx, check_tags,
    check_text, experiments, missing,
};
use crate::error::{Code, Error, Result};
use crate::learn::{Metrics, ModelKind};

/// One training of a model.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Run {
    pub id: RunId,
    pub name: String,
    pub status: Status,
    pub experiment_id: ExperimentId,
    /// This and `kind` are null for a run that was trained outside Meltwatch.
    pub process: Option<String>,
    pub kind: Option<ModelKind>,
    pub user: Option<String>,
    pub simulated: bool,
    /// Whether the run is deleted. Searches then leave it out, but its id still finds it.
    pub deleted: bool,
    /// When Meltwatch queued the run, if that is known.
    pub queued_at: Option<DateTime<Utc>>,
    /// When the work began. Until then, it is when the run was queued.
    pub start_time: DateTime<Utc>,
    pub end_time: Option<DateTime<Utc>>,
    /// For a run that is trained elsewhere: when its client last wrote to it.
    pub last_heard_at: Option<DateTime<Utc>>,
    /// Whether such a run has not ended, and its client has written nothing for 10 minutes.
    pub silent: bool,
    /// The latest value of each metric.
    pub metrics: BTreeMap<String, MetricValue>,
    /// The range of each metric that has had another value than its latest.
    pub metric_ranges: BTreeMap<String, MetricRange>,
    /// The whole configuration, with dots between the parts of a nested name.
    #[schema(value_type = BTreeMap<String, String>)]
    pub params: TextMap,
    #[schema(value_type = BTreeMap<String, String>)]
    pub tags: TextMap,
    /// The snapshots that the run learned from.
    pub snapshots: Vec<String>,
    /// The name of each snapshot's dataset.
    pub datasets: Vec<String>,
    /// The datasets that MLflow's client logged as inputs.
    pub logged_datasets: Vec<LoggedDataset>,
    /// Identifies the data behind the test scores. Those of two runs compare only if it is equal.
    pub test_set: Option<String>,
    /// The same for the validation scores.
    pub validation_set: Option<String>,
    /// The model of the first version that was registered from this run.
    pub model: Option<String>,
    /// The number of that version.
    pub model_version: Option<i32>,
    pub study_id: Option<JobId>,
    pub job_id: Option<JobId>,
    pub progress: Option<Progress>,
    pub error: Option<Error>,
    /// The same as `metrics`, but with each value's step and time, which MLflow's API needs.
    #[serde(skip)]
    pub latest: Vec<(String, Point)>,
    #[serde(skip)]
    pub links: external::Links,
}

impl Run {
    /// The latest value of each metric, as a plain number.
    pub fn metric_values(&self) -> Metrics {
        self.metrics
            .iter()
            .map(|(key, value)| (key.clone(), value.0))
            .collect()
    }
}

/// A run that Meltwatch is about to train.
pub struct NewRun<'a> {
    pub id: RunId,
    pub name: &'a str,
    pub experiment: ExperimentId,
    pub process: &'a str,
    pub kind: ModelKind,
    pub simulated: bool,
    pub params: &'a TextMap,
    /// The snapshots that it learns from, in order.
    pub snapshots: &'a [Hash],
    pub study: Option<StudyMembership<'a>>,
}

/// The study that a run belongs to.
#[derive(Clone, Copy)]
pub struct StudyMembership<'a> {
    pub study_id: JobId,
    /// The hash of the run's settings, which identifies it within the study.
    pub key: &'a str,
}

/// Creates a scheduled run with its parameters and inputs.
pub(crate) async fn create(tx: &mut Tx, run: NewRun<'_>) -> Result<()> {
    check_text("name", run.name)?;

    // Unlike `now()`, `clock_timestamp()` keeps the order of runs that one transaction creates.
    let query = sqlx::query!(
        "with run as (
             insert into runs (
                 id, name, experiment_id, process, kind, simulated,
                 status, queued_at, start_time, study_id, study_key
             )
             select $1, $2, $3, $4, $5, $6, 'scheduled', moment, moment, $9, $10
             from clock_timestamp() as moment
         ), param as (
             insert into params (run_id, key, value)
             select $1, key, value
             from jsonb_each_text($7)
         )
         insert into run_inputs (run_id, snapshot, position)
         select $1, *
         from unnest($8::text[]) with ordinality",
        run.id.0,
        run.name,
        run.experiment.0,
        run.process,
        run.kind as _,
        run.simulated,
        Json(run.params) as _,
        run.snapshots as _,
        run.study.map(|membership| membership.study_id.0),
        run.study.map(|membership| membership.key)
    );
    query.execute(&mut **tx).await?;
    Ok(())
}

/// A row of `latest_metrics` as an SQL record: the key, the step, the time and the value.
type MetricRecord = (String, i64, i64, f64);

fn keyed_point((key, step, timestamp_ms, value): MetricRecord) -> (String, Point) {
    let point = Point {
        step,
        timestamp_ms,
        value: value.into(),
    };
    (key, point)
}

/// A metric's key, with its least and its greatest value.
type RangeRecord = (String, f64, f64);

fn keyed_range((key, min, max): RangeRecord) -> (String, MetricRange) {
    let range = MetricRange {
        min: min.into(),
        max: max.into(),
    };
    (key, range)
}

/// Reads the runs that exist among `ids`, in that order. Deleted runs are included.
pub(crate) async fn get_many(db: impl PgExecutor<'_>, ids: &[RunId]) -> Result<Vec<Run>> {
    // Arrays of records are sent in binary, which is several times cheaper than JSON.
    let query = sqlx::query!(
        r#"select r.id, r.name, r.status as "status: Status", experiment_id,
                  r.process, r.kind as "kind: ModelKind", user_name, r.simulated,
                  deleted_at, queued_at, start_time, end_time, heard_at,
                  is_silent(r.status, heard_at) as "silent!",
                  links as "links: Json<external::Links>",
                  array(
                      select (key, step, timestamp_ms, value)
                      from latest_metrics
                      where run_id = r.id
                  ) as "latest!: Vec<MetricRecord>",
                  array(
                      select (key, min, max)
                      from latest_metrics
                      where run_id = r.id and (min <> value or max <> value)
                  ) as "ranges!: Vec<RangeRecord>",
                  array(
                      select (key, value) from params where run_id = r.id
                  ) as "params!: Vec<(String, String)>",
                  array(
                      select (key, value) from tags where run_id = r.id
                  ) as "tags!: Vec<(String, String)>",
                  array(
                      select snapshot from run_inputs where run_id = r.id order by position
                  ) as "snapshots!",
                  array(
                      select dataset
                      from run_inputs
                      join snapshots s on s.id = snapshot
                      where run_id = r.id
                      order by position
                  ) as "datasets!",
                  v.model as "model?",
                  v.version as "model_version?",
                  study_id as "study_id: JobId",
                  j.id as "job_id?: JobId",
                  j.progress as "progress?: Json<Progress>",
                  j.error as "error?: Json<Error>"
           from unnest($1::uuid[]) with ordinality as wanted (id, place)
           join runs r using (id)
           left join jobs j on j.run_id = r.id
           left join lateral (
               select model, version
               from model_versions
               where run_id = r.id
               order by created_at
               limit 1
           ) v on true
           order by place"#,
        ids as _
    );
    let rows = query.fetch_all(db).await?;

    let runs = rows.into_iter().map(|row| {
        let latest: Vec<(String, Point)> = row.latest.into_iter().map(keyed_point).collect();
        let metrics = latest
            .iter()
            .map(|(key, point)| (key.clone(), point.value))
            .collect();

        let mut run = Run {
            id: row.id.into(),
            name: row.name,
            status: row.status,
            experiment_id: row.experiment_id.into(),
            process: row.process,
            kind: row.kind,
            user: row.user_name,
            simulated: row.simulated,
            deleted: row.deleted_at.is_some(),
            queued_at: row.queued_at,
            start_time: row.start_time,
            end_time: row.end_time,
            last_heard_at: row.heard_at,
            silent: row.silent,
            metrics,
            metric_ranges: row.ranges.into_iter().map(keyed_range).collect(),
            params: row.params.into_iter().collect(),
            tags: row.tags.into_iter().collect(),
            snapshots: row.snapshots,
            datasets: row.datasets,
            logged_datasets: external::logged_datasets(&row.links),
            test_set: None,
            validation_set: None,
            model: row.model,
            model_version: row.model_version,
            study_id: row.study_id,
            job_id: row.job_id,
            progress: row.progress.map(|Json(progress)| progress),
            error: row.error.map(|Json(error)| error),
            latest,
            links: row.links.0,
        };
        run.test_set = scored_set::fingerprint(&run, ScoredSet::Test);
        run.validation_set = scored_set::fingerprint(&run, ScoredSet::Validation);
        run
    });
    Ok(runs.collect())
}

/// Reads a run that must exist. It may be deleted.
pub(crate) async fn get(db: impl PgExecutor<'_>, id: RunId) -> Result<Run> {
    let mut runs = get_many(db, &[id]).await?;
    runs.pop().ok_or_else(|| missing("run", id))
}

/// Changes a run's name.
pub(crate) async fn rename(db: impl PgExecutor<'_>, id: RunId, name: &str) -> Result<()> {
    check_text("name", name)?;

    let query = sqlx::query!("update runs set name = $2 where id = $1", id.0, name);
    query.execute(db).await?;
    Ok(())
}

/// Sets and removes tags. [`NAME_TAG`] is not stored as a tag: setting it renames the run.
pub(crate) async fn set_tags(db: impl PgExecutor<'_>, id: RunId, tags: &TagChanges) -> Result<()> {
    check_tags(tags)?;
    if let Some(Some(new_name)) = tags.get(NAME_TAG) {
        check_text("name", new_name)?;
    }

    let query = sqlx::query!(
        "with given as (
             select * from jsonb_each_text($2::jsonb - $3::text)
         ), renamed as (
             update runs
             set name = $2 ->> $3
             where id = $1 and $2 ->> $3 is not null
         ), removed as (
             delete from tags
             where run_id = $1 and key in (select key from given where value is null)
         )
         insert into tags (run_id, key, value)
         select $1, key, value
         from given
         where value is not null
         on conflict (run_id, key) do update
         set value = excluded.value",
        id.0,
        Json(tags) as _,
        NAME_TAG
    );
    query.execute(db).await?;
    Ok(())
}

/// Soft-deletes a run. Refuses a run that Meltwatch is still training.
///
/// A deleted run is only hidden from searches, because versions and verdicts refer to it.
pub(crate) async fn delete(tx: &mut Tx, id: RunId) -> Result<()> {
    set_deleted(tx, id, true).await
}

/// Undoes [`delete`].
pub(crate) async fn restore(tx: &mut Tx, id: RunId) -> Result<()> {
    let run = get(&mut **tx, id).await?;
    experiments::get(&mut **tx, run.experiment_id)
        .await?
        .require_active()?;
    set_deleted(tx, id, false).await
}

async fn set_deleted(tx: &mut Tx, id: RunId, deleted: bool) -> Result<()> {
    let run = get(&mut **tx, id).await?;
    if run.job_id.is_some() && !run.status.has_ended() {
        return Err(Code::Conflict.because("the run has not ended; cancel it first"));
    }

    let query = sqlx::query!(
        "update runs
         set deleted_at = case when $2 then coalesce(deleted_at, now()) end
         where id = $1",
        id.0,
        deleted
    );
    query.execute(&mut **tx).await?;
    Ok(())
}
