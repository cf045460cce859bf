//! Models that MLflow's client has logged. Each is a folder of files, which a version can be made from.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use sqlx::types::Json;
use sqlx::{PgExecutor, PgPool};
use uuid::Uuid;

use super::runs::metrics::Point;
use super::search::{Searchable, Sql, TAGS_COLUMN, Terms};
use super::{
    ExperimentId, LoggedModelId, Page, Paging, RunId, TagChanges, Texts, Tx, artifacts, check_tags,
    check_text, missing,
};
use crate::error::Result;

const LOGGED_MODELS: Searchable = Searchable {
    table: "logged_models",
    id: "r.id",
    attributes: &[
        (&["name"], "r.name", "text"),
        (
            &["model_id"],
            "'m-' || replace(r.id::text, '-', '')",
            "text",
        ),
        (&["model_type"], "r.model_type", "text"),
        (&["status"], "lower(r.status)", "text"),
        (&["source_run_id"], "r.source_run_id", "uuid"),
        (
            &["creation_time", "creation_timestamp"],
            "r.created_at",
            "timestamptz",
        ),
        (
            &["last_updated_time", "last_updated_timestamp"],
            "r.updated_at",
            "timestamptz",
        ),
    ],
    keyed: [
        Some("select (value ->> 'value')::float8 from jsonb_each(r.metrics) where key = "),
        Some("select r.params ->> "),
        TAGS_COLUMN,
    ],
    ties: &[("r.id", "uuid", true)],
};

pub struct LoggedModel {
    pub id: LoggedModelId,
    pub experiment_id: ExperimentId,
    pub name: String,
    pub model_type: Option<String>,
    pub source_run_id: Option<RunId>,
    /// `PENDING`, `READY` or `UPLOAD_FAILED`.
    pub status: String,
    pub params: Json<Texts>,
    pub tags: Json<Texts>,
    /// The latest point of each.
    pub metrics: Json<BTreeMap<String, Point>>,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
}

#[derive(Default)]
pub struct Change<'a> {
    pub status: Option<&'a str>,
    pub params: TagChanges,
    pub tags: TagChanges,
}

pub async fn create(
    tx: &mut Tx,
    experiment: ExperimentId,
    name: &str,
    model_type: Option<&str>,
    run: Option<RunId>,
) -> Result<LoggedModelId> {
    check_text("name", name)?;
    let query = sqlx::query_scalar!(
        "insert into logged_models (id, experiment_id, name, model_type, source_run_id, params, tags)
         values ($1, $2, $3, $4, $5, '{}', '{}') returning id",
        Uuid::now_v7(),
        experiment.0,
        name,
        model_type,
        run as _
    );
    Ok(query.fetch_one(&mut **tx).await?.into())
}

async fn select(db: impl PgExecutor<'_>, ids: &[Uuid]) -> Result<Vec<LoggedModel>> {
    let query = sqlx::query_as!(
        LoggedModel,
        r#"select id, experiment_id, name, model_type, source_run_id as "source_run_id: _", status, params as "params: _",
                  tags as "tags: _", metrics as "metrics: _", created_at, updated_at
           from logged_models where id = any($1) order by array_position($1, id)"#,
        ids
    );
    Ok(query.fetch_all(db).await?)
}

pub async fn get(db: impl PgExecutor<'_>, id: LoggedModelId) -> Result<LoggedModel> {
    select(db, &[id.0])
        .await?
        .pop()
        .ok_or_else(|| missing("logged model", format!("m-{}", id.0.simple())))
}

pub async fn search(
    db: &PgPool,
    experiments: &[i64],
    terms: Terms<'_>,
    paging: &Paging,
) -> Result<Page<LoggedModel>> {
    let narrow = |sql: &mut Sql| {
        sql.push(" and r.experiment_id = any(")
            .push_bind(experiments)
            .push(")");
    };
    let page = LOGGED_MODELS.search(db, terms, narrow, paging).await?;
    Ok(Page {
        items: select(db, &page.items).await?,
        next_cursor: page.next_cursor,
    })
}

pub async fn change(tx: &mut Tx, id: LoggedModelId, change: Change<'_>) -> Result<LoggedModel> {
    check_tags(&change.params).and(check_tags(&change.tags))?;
    let query = sqlx::query!(
        "update logged_models set status = coalesce($2, status), params = $3 || params, tags = jsonb_strip_nulls(tags || $4), updated_at = now()
         where id = $1",
        id.0,
        change.status,
        Json(change.params) as _,
        Json(change.tags) as _
    );
    query.execute(&mut **tx).await?;
    get(&mut **tx, id).await
}

/// Keeps, of each metric, the point with the greatest step and time.
pub async fn note_metrics(tx: &mut Tx, id: LoggedModelId, points: &[(&str, Point)]) -> Result<()> {
    let query = sqlx::query!(
        "update logged_models set metrics = (
             select jsonb_object_agg(key, point order by point -> 'step', point -> 'timestamp_ms') from (
                 select * from jsonb_each(metrics) union all select pair ->> 0, pair -> 1 from jsonb_array_elements($2) as pair
             ) as known (key, point)
         ) where id = $1",
        id.0,
        Json(points) as _
    );
    query.execute(&mut **tx).await?;
    Ok(())
}

/// Versions that were made from it keep their files.
pub async fn delete(tx: &mut Tx, id: LoggedModelId) -> Result<()> {
    get(&mut **tx, id).await?;
    sqlx::query!("delete from logged_models where id = $1", id.0)
        .execute(&mut **tx)
        .await?;
    artifacts::delete(&mut **tx, id.0, "").await
}
