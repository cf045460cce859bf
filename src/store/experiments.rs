//! Experiments, which group runs as they do in MLflow.
//!
//! Deleting an experiment is a soft delete: it only sets `deleted_at`, and can be undone.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::types::Json;
use sqlx::{PgExecutor, PgPool};
use utoipa::ToSchema;

use super::search::{Attribute, KeyLookups, SearchTerms, Searchable, Sql, TieBreaker, View};
use super::{
    ExperimentId, Page, Paging, TagChanges, TextMap, Tx, check_tags, check_text, missing, taken,
};
use crate::error::{Code, Result, require};

/// The experiment that the migrations create. MLflow's client uses it when none is named.
const DEFAULT_EXPERIMENT: ExperimentId = ExperimentId(0);

const EXPERIMENTS: Searchable = Searchable {
    table: "experiments",
    id: "r.id",
    attributes: &[
        Attribute {
            names: &["name"],
            expression: "r.name",
            sql_type: "text",
        },
        Attribute {
            names: &["experiment_id"],
            expression: "r.id",
            sql_type: "bigint",
        },
        Attribute {
            names: &["creation_time"],
            expression: "r.created_at",
            sql_type: "timestamptz",
        },
        Attribute {
            names: &["last_update_time"],
            expression: "r.updated_at",
            sql_type: "timestamptz",
        },
    ],
    key_lookups: KeyLookups::JSON_TAGS_ONLY,
    tie_breakers: &[TieBreaker {
        expression: "r.id",
        sql_type: "bigint",
        descending: true,
    }],
};

/// A named group of runs.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Experiment {
    pub id: ExperimentId,
    pub name: String,
    #[schema(value_type = BTreeMap<String, String>)]
    pub tags: Json<TextMap>,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
    pub deleted_at: Option<DateTime<Utc>>,
}

impl Experiment {
    /// Returns the experiment, or fails if it is deleted.
    pub fn require_active(self) -> Result<Self> {
        if self.deleted_at.is_some() {
            let detail = format!("the experiment {} is deleted; restore it first", self.name);
            return Err(Code::Conflict.because(detail));
        }
        Ok(self)
    }
}

/// Reads the experiments with these `ids`, in that order, and the one that is called `name`.
async fn select(
    db: impl PgExecutor<'_>,
    ids: &[i64],
    name: Option<&str>,
) -> Result<Vec<Experiment>> {
    let query = sqlx::query_as!(
        Experiment,
        r#"select id, name, tags as "tags: _", created_at, updated_at, deleted_at
           from experiments
           where id = any($1) or name = $2
           order by array_position($1, id)"#,
        ids,
        name
    );
    Ok(query.fetch_all(db).await?)
}

/// The experiment with this id, even if it is deleted.
pub(crate) async fn get(db: impl PgExecutor<'_>, id: ExperimentId) -> Result<Experiment> {
    let experiment = select(db, &[id.0], None).await?.pop();
    experiment.ok_or_else(|| missing("experiment", id))
}

/// The experiment with this name, even if it is deleted.
pub(crate) async fn get_by_name(db: impl PgExecutor<'_>, name: &str) -> Result<Experiment> {
    let experiment = select(db, &[], Some(name)).await?.pop();
    experiment.ok_or_else(|| missing("experiment", name))
}

/// Searches the experiments. The newest come first, unless `terms` gives an order.
pub(crate) async fn search(
    db: &PgPool,
    terms: SearchTerms<'_>,
    view: View,
    paging: &Paging,
) -> Result<Page<Experiment>> {
    let restrict_to_view = |sql: &mut Sql| {
        sql.push(view.condition("r.deleted_at is not null"));
    };
    let ids = EXPERIMENTS
        .search(db, terms, restrict_to_view, paging)
        .await?;
    Ok(Page {
        items: select(db, &ids.items, None).await?,
        next_cursor: ids.next_cursor,
    })
}

/// Creates an experiment. Fails if its name is taken, even by a deleted one.
pub(crate) async fn create(
    db: impl PgExecutor<'_>,
    name: &str,
    tags: &TagChanges,
) -> Result<ExperimentId> {
    check_text("name", name)?;
    check_tags(tags)?;

    let query = sqlx::query_scalar!(
        "insert into experiments (name, tags) values ($1, $2) returning id",
        name,
        Json(tags) as _
    );
    let inserted = query.fetch_one(db).await;
    let id = inserted.map_err(taken("an experiment", name))?;
    Ok(ExperimentId(id))
}

/// The id of the experiment called `name`, which is created or undeleted if necessary. Its deleted
/// runs stay deleted.
pub(crate) async fn ensure(db: impl PgExecutor<'_>, name: &str) -> Result<ExperimentId> {
    check_text("experiment", name)?;
    let query = sqlx::query_scalar!(
        "insert into experiments (name)
         values ($1)
         on conflict (name) do update
         set deleted_at = null
         returning id",
        name
    );
    let id = query.fetch_one(db).await?;
    Ok(ExperimentId(id))
}

/// Renames an experiment if `new_name` is given, and changes its tags. Fails if it is deleted.
pub(crate) async fn update(
    db: &PgPool,
    id: ExperimentId,
    new_name: Option<&str>,
    tags: &TagChanges,
) -> Result<()> {
    let experiment = get(db, id).await?.require_active()?;
    let name = new_name.unwrap_or(&experiment.name);
    check_text("new_name", name)?;
    check_tags(tags)?;

    let query = sqlx::query!(
        "update experiments
         set name = $2, tags = jsonb_strip_nulls(tags || $3), updated_at = now()
         where id = $1",
        id.0,
        name,
        Json(tags) as _
    );
    let updated = query.execute(db).await;
    updated.map_err(taken("an experiment", name))?;
    Ok(())
}

/// Soft-deletes an experiment together with its runs, and returns its name.
pub(crate) async fn delete(tx: &mut Tx, id: ExperimentId) -> Result<String> {
    require(
        id != DEFAULT_EXPERIMENT,
        "experiment_id",
        "the default experiment cannot be deleted",
    )?;
    set_deleted(tx, id, true).await
}

/// Undoes [`delete`], and returns the experiment's name.
pub(crate) async fn restore(tx: &mut Tx, id: ExperimentId) -> Result<String> {
    set_deleted(tx, id, false).await
}

/// Only the runs whose `deleted_at` equals the experiment's are changed. So a run that was deleted
/// on its own stays deleted when the experiment is restored.
async fn set_deleted(tx: &mut Tx, id: ExperimentId, deleted: bool) -> Result<String> {
    let before = get(&mut **tx, id).await?;
    let query = sqlx::query!(
        "with experiment as (
             update experiments
             set deleted_at = case when $2 then coalesce(deleted_at, now()) end,
                 updated_at = now()
             where id = $1
             returning deleted_at
         )
         update runs
         set deleted_at = experiment.deleted_at
         from experiment
         where experiment_id = $1 and runs.deleted_at is not distinct from $3",
        id.0,
        deleted,
        before.deleted_at
    );
    query.execute(&mut **tx).await?;
    Ok(before.name)
}
