//! Runs, with their parameters, tags and inputs.

pub mod artifacts;
pub mod filter;
pub mod metrics;
mod search;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use sqlx::types::Json;
use utoipa::ToSchema;

pub use self::search::{RunSearch, search};
use super::jobs::Progress;
use super::{ExperimentId, Hash, JobId, MetricValue, RunId, Status, Tx, check_text, missing};
use crate::error::{Code, Error, Result, require};
use crate::learn::{Kind, Metrics};

pub type Texts = BTreeMap<String, String>;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Run {
    pub id: RunId,
    pub name: String,
    pub status: Status,
    pub experiment_id: ExperimentId,
    pub process: Option<String>,
    pub kind: Option<Kind>,
    pub simulated: bool,
    pub start_time: DateTime<Utc>,
    pub end_time: Option<DateTime<Utc>>,
    /// The latest value of each metric.
    #[schema(value_type = BTreeMap<String, MetricValue>)]
    pub metrics: Json<BTreeMap<String, MetricValue>>,
    /// The whole configuration, by dotted names.
    #[schema(value_type = BTreeMap<String, String>)]
    pub params: Json<Texts>,
    #[schema(value_type = BTreeMap<String, String>)]
    pub tags: Json<Texts>,
    /// The snapshots that the run learned from.
    pub snapshots: Vec<String>,
    /// The model version that it became.
    pub model: Option<String>,
    pub model_version: Option<i32>,
    pub study_id: Option<JobId>,
    pub job_id: Option<JobId>,
    #[schema(value_type = Option<Progress>)]
    pub progress: Option<Json<Progress>>,
    #[schema(value_type = Option<Error>)]
    pub error: Option<Json<Error>>,
}

impl Run {
    pub fn numbers(&self) -> Metrics {
        self.metrics.iter().map(|(key, value)| (key.clone(), value.0)).collect()
    }
}

pub struct NewRun<'a> {
    pub id: RunId,
    pub name: &'a str,
    pub experiment: ExperimentId,
    pub process: &'a str,
    pub kind: Kind,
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
    let query = sqlx::query_as!(
        Run,
        r#"select r.id, r.name, r.status as "status: _", experiment_id, r.process, r.kind as "kind: _", r.simulated, start_time, end_time,
                  (select coalesce(json_object_agg(key, value), '{}') from latest_metrics where run_id = r.id) as "metrics!: _",
                  (select coalesce(json_object_agg(key, value), '{}') from params where run_id = r.id) as "params!: _",
                  (select coalesce(json_object_agg(key, value), '{}') from tags where run_id = r.id) as "tags!: _",
                  array(select snapshot from run_inputs where run_id = r.id order by position) as "snapshots!",
                  v.model as "model?", v.version as "model_version?",
                  study_id as "study_id: _", j.id as "job_id?: _", j.progress as "progress?: _", j.error as "error?: _"
           from unnest($1::uuid[]) with ordinality as wanted (id, place)
           join runs r using (id)
           left join jobs j on j.run_id = r.id
           left join lateral (select model, version from model_versions where run_id = r.id order by created_at limit 1) v on true
           order by place"#,
        ids as _
    );
    Ok(query.fetch_all(db).await?)
}

pub async fn get(db: impl PgExecutor<'_>, id: RunId) -> Result<Run> {
    get_many(db, &[id]).await?.pop().ok_or_else(|| missing("run", id))
}

pub async fn rename(db: impl PgExecutor<'_>, id: RunId, name: &str) -> Result<()> {
    check_text("name", name)?;
    sqlx::query!("update runs set name = $2 where id = $1", id.0, name).execute(db).await?;
    Ok(())
}

/// Sets each tag, or removes it where its value is `None`.
pub async fn set_tags(
    db: impl PgExecutor<'_>,
    id: RunId,
    tags: &BTreeMap<String, Option<String>>,
) -> Result<()> {
    for (key, value) in tags {
        check_text("tags", key)?;
        require(
            value.as_ref().is_none_or(|value| value.chars().count() <= 8000),
            "tags",
            "a value may have at most 8,000 characters",
        )?;
    }
    let query = sqlx::query!(
        "with given as (select * from jsonb_each_text($2)),
         removed as (delete from tags where run_id = $1 and key in (select key from given where value is null))
         insert into tags (run_id, key, value) select $1, key, value from given where value is not null
         on conflict (run_id, key) do update set value = excluded.value",
        id.0,
        Json(tags) as _
    );
    query.execute(db).await?;
    Ok(())
}

/// Hides the run from searches. Its id still finds it, because versions and verdicts lead back to it.
pub async fn delete(db: impl PgExecutor<'_>, run: &Run) -> Result<()> {
    if run.job_id.is_some() && !run.status.has_ended() {
        return Err(Code::Conflict.because("the run has not ended; cancel it first"));
    }
    sqlx::query!("update runs set deleted_at = coalesce(deleted_at, now()) where id = $1", run.id.0)
        .execute(db)
        .await?;
    Ok(())
}
