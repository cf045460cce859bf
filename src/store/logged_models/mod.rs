//! Models that MLflow's client has logged.
//!
//! A logged model is a folder of artifacts with parameters, tags and metrics. It is not in the
//! registry, but a model version can be made from it.

pub mod metrics;

use chrono::{DateTime, Utc};
use sqlx::types::Json;
use sqlx::{PgExecutor, PgPool};
use uuid::Uuid;

use self::metrics::ModelPoint;
use super::search::{Attribute, KeyLookups, SearchTerms, Searchable, Sql, TieBreaker};
use super::{
    ExperimentId, LoggedModelId, Page, Paging, RunId, TagChanges, TextMap, Tx, artifacts,
    check_tags, check_text, missing,
};
use crate::error::Result;

const LOGGED_MODELS: Searchable = Searchable {
    table: "logged_models",
    id: "r.id",
    attributes: &[
        Attribute {
            names: &["name"],
            expression: "r.name",
            sql_type: "text",
        },
        Attribute {
            names: &["model_id"],
            expression: "'m-' || replace(r.id::text, '-', '')",
            sql_type: "text",
        },
        Attribute {
            names: &["model_type"],
            expression: "r.model_type",
            sql_type: "text",
        },
        Attribute {
            names: &["status"],
            expression: "lower(r.status)",
            sql_type: "text",
        },
        Attribute {
            names: &["source_run_id"],
            expression: "r.source_run_id",
            sql_type: "uuid",
        },
        Attribute {
            names: &["creation_time", "creation_timestamp"],
            expression: "r.created_at",
            sql_type: "timestamptz",
        },
        Attribute {
            names: &["last_updated_time", "last_updated_timestamp"],
            expression: "r.updated_at",
            sql_type: "timestamptz",
        },
    ],
    key_lookups: KeyLookups {
        metric: Some(metrics::push_lookup),
        param: Some("select r.params ->> "),
        ..KeyLookups::JSON_TAGS_ONLY
    },
    tie_breakers: &[TieBreaker {
        expression: "r.id",
        sql_type: "uuid",
        descending: true,
    }],
};

/// A row of the table `logged_models`.
pub struct LoggedModel {
    pub id: LoggedModelId,
    pub experiment_id: ExperimentId,
    pub name: String,
    pub model_type: Option<String>,
    pub source_run_id: Option<RunId>,
    /// `PENDING`, `READY` or `UPLOAD_FAILED`.
    pub status: String,
    pub params: Json<TextMap>,
    pub tags: Json<TextMap>,
    /// The latest point of each metric on each dataset.
    pub metrics: Json<Vec<ModelPoint>>,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
}

/// Changes to a logged model. The default changes nothing.
#[derive(Default)]
pub struct LoggedModelChange<'a> {
    pub status: Option<&'a str>,
    /// Parameters to add. One that is already set keeps its value.
    pub params: TagChanges,
    pub tags: TagChanges,
}

/// Creates a logged model with the status `PENDING`, and without files.
pub(crate) async fn create(
    tx: &mut Tx,
    experiment: ExperimentId,
    name: &str,
    model_type: Option<&str>,
    source_run: Option<RunId>,
) -> Result<LoggedModelId> {
    check_text("name", name)?;
    let query = sqlx::query_scalar!(
        "insert into logged_models (
             id, experiment_id, name, model_type, source_run_id, params, tags
         )
         values ($1, $2, $3, $4, $5, '{}', '{}')
         returning id",
        Uuid::now_v7(),
        experiment.0,
        name,
        model_type,
        source_run as _
    );
    let id = query.fetch_one(&mut **tx).await?;
    Ok(LoggedModelId(id))
}

/// Reads the logged models with these `ids`, in that order.
async fn select(db: impl PgExecutor<'_>, ids: &[Uuid]) -> Result<Vec<LoggedModel>> {
    let query = sqlx::query_as!(
        LoggedModel,
        r#"select id, experiment_id, name, model_type, source_run_id as "source_run_id: _", status,
                  params as "params: _", tags as "tags: _", created_at, updated_at,
                  (
                      select coalesce(json_agg(m order by key, dataset_name, dataset_digest), '[]')
                      from logged_model_metrics m
                      where model_id = id
                  ) as "metrics!: _"
           from logged_models
           where id = any($1)
           order by array_position($1, id)"#,
        ids
    );
    Ok(query.fetch_all(db).await?)
}

pub(crate) async fn get(db: impl PgExecutor<'_>, id: LoggedModelId) -> Result<LoggedModel> {
    let model = select(db, &[id.0]).await?.pop();
    // The error shows the id in the form that MLflow's client uses.
    model.ok_or_else(|| missing("logged model", format!("m-{}", id.0.simple())))
}

/// Searches the logged models of `experiments`. The newest come first, unless `terms` gives an
/// order.
pub(crate) async fn search(
    db: &PgPool,
    experiments: &[i64],
    terms: SearchTerms<'_>,
    paging: &Paging,
) -> Result<Page<LoggedModel>> {
    let push_scope = |sql: &mut Sql| {
        sql.push(" and r.experiment_id = any(")
            .push_bind(experiments)
            .push(")");
        metrics::push_has_any_on(sql, terms.datasets);
    };
    let ids = LOGGED_MODELS.search(db, terms, push_scope, paging).await?;
    Ok(Page {
        items: select(db, &ids.items).await?,
        next_cursor: ids.next_cursor,
    })
}

/// Applies `change`, and returns the changed model.
pub(crate) async fn update(
    tx: &mut Tx,
    id: LoggedModelId,
    change: LoggedModelChange<'_>,
) -> Result<LoggedModel> {
    check_tags(&change.params)?;
    check_tags(&change.tags)?;

    // For a key on both sides of `||`, the right side wins: the old parameter, but the new tag.
    let query = sqlx::query!(
        "update logged_models
         set status = coalesce($2, status),
             params = $3 || params,
             tags = jsonb_strip_nulls(tags || $4),
             updated_at = now()
         where id = $1",
        id.0,
        change.status,
        Json(change.params) as _,
        Json(change.tags) as _
    );
    query.execute(&mut **tx).await?;
    get(&mut **tx, id).await
}

/// Deletes a logged model and its files, or fails if it does not exist. Versions that were made
/// from it keep their files.
pub(crate) async fn delete(tx: &mut Tx, id: LoggedModelId) -> Result<()> {
    get(&mut **tx, id).await?;
    let query = sqlx::query!("delete from logged_models where id = $1", id.0);
    query.execute(&mut **tx).await?;
    artifacts::delete(&mut **tx, id.0, "").await
}
