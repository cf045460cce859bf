//! Runs, with their parameters, tags and inputs.

pub mod metrics;
pub mod outside;
mod search;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use sqlx::types::Json;
use utoipa::ToSchema;

use self::metrics::Point;
pub use self::search::{RunSearch, groups, search};
use super::jobs::Progress;
use super::{
    ExperimentId, Hash, JobId, MetricValue, RunId, Status, TagChanges, Texts, Tx, check_tags,
    check_text, missing,
};
use crate::error::{Code, Error, Result};
use crate::learn::{Metrics, ModelKind};

/// To MLflow, a run's name is also this tag.
pub const NAME_TAG: &str = "mlflow.runName";

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Run {
    pub id: RunId,
    pub name: String,
    pub status: Status,
    pub experiment_id: ExperimentId,
    /// Null, like `kind`, for a run that was trained elsewhere.
    pub process: Option<String>,
    pub kind: Option<ModelKind>,
    pub user: Option<String>,
    pub simulated: bool,
    /// Whether searches leave it out.
    pub deleted: bool,
    pub start_time: DateTime<Utc>,
    pub end_time: Option<DateTime<Utc>>,
    /// The latest value of each metric.
    pub metrics: BTreeMap<String, MetricValue>,
    /// The whole configuration, by dotted names.
    #[schema(value_type = BTreeMap<String, String>)]
    pub params: Texts,
    #[schema(value_type = BTreeMap<String, String>)]
    pub tags: Texts,
    /// The snapshots that the run learned from.
    pub snapshots: Vec<String>,
    /// The names of their datasets.
    pub datasets: Vec<String>,
    /// The model version that it became.
    pub model: Option<String>,
    pub model_version: Option<i32>,
    pub study_id: Option<JobId>,
    pub job_id: Option<JobId>,
    pub progress: Option<Progress>,
    pub error: Option<Error>,
    /// The whole points behind `metrics`.
    #[serde(skip)]
    pub latest: Vec<(String, Point)>,
    #[serde(skip)]
    pub links: outside::Links,
}

impl Run {
    pub fn numbers(&self) -> Metrics {
        self.metrics
            .iter()
            .map(|(key, value)| (key.clone(), value.0))
            .collect()
    }
}

pub struct NewRun<'a> {
    pub id: RunId,
    pub name: &'a str,
    pub experiment: ExperimentId,
    pub process: &'a str,
    pub kind: ModelKind,
    pub simulated: bool,
    pub params: &'a Texts,
    pub snapshots: &'a [Hash],
    /// Its study, and its key there.
    pub study: Option<(JobId, &'a str)>,
}

pub async fn create(tx: &mut Tx, run: NewRun<'_>) -> Result<()> {
    check_text("name", run.name)?;
    let query = sqlx::query!(
        "with run as (
             insert into runs (id, name, experiment_id, process, kind, simulated, status, start_time, study_id, study_key)
             values ($1, $2, $3, $4, $5, $6, 'scheduled', clock_timestamp(), $9, $10)
         ), param as (
             insert into params (run_id, key, value) select $1, key, value from jsonb_each_text($7)
         )
         insert into run_inputs (run_id, snapshot, position) select $1, * from unnest($8::text[]) with ordinality",
        run.id.0,
        run.name,
        run.experiment.0,
        run.process,
        run.kind as _,
        run.simulated,
        Json(run.params) as _,
        run.snapshots as _,
        run.study.map(|study| study.0.0),
        run.study.map(|study| study.1)
    );
    query.execute(&mut **tx).await?;
    Ok(())
}

/// The runs among `ids`, in that order, deleted or not.
pub async fn get_many(db: impl PgExecutor<'_>, ids: &[RunId]) -> Result<Vec<Run>> {
    // Arrays of records travel in binary, which is several times cheaper than JSON.
    let query = sqlx::query!(
        r#"select r.id, r.name, r.status as "status: Status", experiment_id, r.process, r.kind as "kind: ModelKind", user_name, r.simulated,
                  deleted_at, start_time, end_time, links as "links: Json<outside::Links>",
                  array(select (key, step, timestamp_ms, value) from latest_metrics where run_id = r.id) as "latest!: Vec<(String, i64, i64, f64)>",
                  array(select (key, value) from params where run_id = r.id) as "params!: Vec<(String, String)>",
                  array(select (key, value) from tags where run_id = r.id) as "tags!: Vec<(String, String)>",
                  array(select snapshot from run_inputs where run_id = r.id order by position) as "snapshots!",
                  array(select dataset from run_inputs join snapshots s on s.id = snapshot where run_id = r.id order by position) as "datasets!",
                  v.model as "model?", v.version as "model_version?", study_id as "study_id: JobId", j.id as "job_id?: JobId",
                  j.progress as "progress?: Json<Progress>", j.error as "error?: Json<Error>"
           from unnest($1::uuid[]) with ordinality as wanted (id, place)
           join runs r using (id)
           left join jobs j on j.run_id = r.id
           left join lateral (select model, version from model_versions where run_id = r.id order by created_at limit 1) v on true
           order by place"#,
        ids as _
    );
    let runs =
        query.fetch_all(db).await?.into_iter().map(|row| Run {
            id: row.id.into(),
            name: row.name,
            status: row.status,
            experiment_id: row.experiment_id.into(),
            process: row.process,
            kind: row.kind,
            user: row.user_name,
            simulated: row.simulated,
            deleted: row.deleted_at.is_some(),
            start_time: row.start_time,
            end_time: row.end_time,
            metrics: row
                .latest
                .iter()
                .map(|(key, .., value)| (key.clone(), MetricValue(*value)))
                .collect(),
            params: row.params.into_iter().collect(),
            tags: row.tags.into_iter().collect(),
            snapshots: row.snapshots,
            datasets: row.datasets,
            model: row.model,
            model_version: row.model_version,
            study_id: row.study_id,
            job_id: row.job_id,
            progress: row.progress.map(|progress| progress.0),
            error: row.error.map(|error| error.0),
            latest: Vec::from_iter(row.latest.into_iter().map(
                |(key, step, timestamp_ms, value)| {
                    (
                        key,
                        Point {
                            step,
                            timestamp_ms,
                            value: value.into(),
                        },
                    )
                },
            )),
            links: row.links.0,
        });
    Ok(runs.collect())
}

pub async fn get(db: impl PgExecutor<'_>, id: RunId) -> Result<Run> {
    get_many(db, &[id])
        .await?
        .pop()
        .ok_or_else(|| missing("run", id))
}

pub async fn rename(db: impl PgExecutor<'_>, id: RunId, name: &str) -> Result<()> {
    check_text("name", name)?;
    sqlx::query!("update runs set name = $2 where id = $1", id.0, name)
        .execute(db)
        .await?;
    Ok(())
}

pub async fn set_tags(db: impl PgExecutor<'_>, id: RunId, tags: &TagChanges) -> Result<()> {
    check_tags(tags)?;
    tags.get(NAME_TAG)
        .into_iter()
        .flatten()
        .try_for_each(|name| check_text("name", name))?;
    let query = sqlx::query!(
        "with given as (select * from jsonb_each_text($2::jsonb - $3::text)),
         renamed as (update runs set name = $2 ->> $3 where id = $1 and $2 ->> $3 is not null),
         removed as (delete from tags where run_id = $1 and key in (select key from given where value is null))
         insert into tags (run_id, key, value) select $1, key, value from given where value is not null
         on conflict (run_id, key) do update set value = excluded.value",
        id.0,
        Json(tags) as _,
        NAME_TAG
    );
    query.execute(db).await?;
    Ok(())
}

/// Hides the run from searches, or shows it again. Its id always finds it, because versions and
/// verdicts lead back to it.
pub async fn set_deleted(tx: &mut Tx, id: RunId, deleted: bool) -> Result<()> {
    let run = get(&mut **tx, id).await?;
    if run.job_id.is_some() && !run.status.has_ended() {
        return Err(Code::Conflict.because("the run has not ended; cancel it first"));
    }
    sqlx::query!(
        "update runs set deleted_at = case when $2 then coalesce(deleted_at, now()) end where id = $1",
        id.0,
        deleted
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}
