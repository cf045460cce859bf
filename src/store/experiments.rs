//! An experiment is a folder of runs.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::types::Json;
use sqlx::{PgExecutor, PgPool};
use utoipa::ToSchema;

use super::search::{Searchable, Sql, TAGS_COLUMN, Terms, View};
use super::{
    ExperimentId, Page, Paging, TagChanges, Texts, Tx, check_tags, check_text, missing, taken,
};
use crate::error::{Code, Result, require};

const EXPERIMENTS: Searchable = Searchable {
    table: "experiments",
    id: "r.id",
    attributes: &[
        (&["name"], "r.name", "text"),
        (&["experiment_id"], "r.id", "bigint"),
        (&["creation_time"], "r.created_at", "timestamptz"),
        (&["last_update_time"], "r.updated_at", "timestamptz"),
    ],
    keyed: [None, None, TAGS_COLUMN],
    ties: &[("r.id", "bigint", true)],
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Experiment {
    pub id: ExperimentId,
    pub name: String,
    #[schema(value_type = BTreeMap<String, String>)]
    pub tags: Json<Texts>,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
    pub deleted_at: Option<DateTime<Utc>>,
}

impl Experiment {
    pub fn active(self) -> Result<Self> {
        match self.deleted_at {
            Some(_) => Err(Code::Conflict.because(format!(
                "the experiment {} is deleted; restore it first",
                self.name
            ))),
            None => Ok(self),
        }
    }
}

/// Those among `ids`, in that order, and the one named `name`.
async fn select(
    db: impl PgExecutor<'_>,
    ids: &[i64],
    name: Option<&str>,
) -> Result<Vec<Experiment>> {
    let query = sqlx::query_as!(
        Experiment,
        r#"select id, name, tags as "tags: _", created_at, updated_at, deleted_at from experiments
           where id = any($1) or name = $2 order by array_position($1, id)"#,
        ids,
        name
    );
    Ok(query.fetch_all(db).await?)
}

pub async fn get(db: impl PgExecutor<'_>, id: ExperimentId) -> Result<Experiment> {
    select(db, &[id.0], None)
        .await?
        .pop()
        .ok_or_else(|| missing("experiment", id))
}

pub async fn named(db: impl PgExecutor<'_>, name: &str) -> Result<Experiment> {
    select(db, &[], Some(name))
        .await?
        .pop()
        .ok_or_else(|| missing("experiment", name))
}

/// Unless the terms give an order, the newest first.
pub async fn search(
    db: &PgPool,
    terms: Terms<'_>,
    view: View,
    paging: &Paging,
) -> Result<Page<Experiment>> {
    let narrow = |sql: &mut Sql| {
        sql.push(view.condition("r.deleted_at is not null"));
    };
    let page = EXPERIMENTS.search(db, terms, narrow, paging).await?;
    Ok(Page {
        items: select(db, &page.items, None).await?,
        next_cursor: page.next_cursor,
    })
}

pub async fn create(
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
    Ok(query
        .fetch_one(db)
        .await
        .map_err(taken("an experiment", name))?
        .into())
}

pub async fn ensure(db: impl PgExecutor<'_>, name: &str) -> Result<ExperimentId> {
    check_text("experiment", name)?;
    let query = sqlx::query_scalar!(
        "insert into experiments (name) values ($1) on conflict (name) do update set deleted_at = null returning id",
        name
    );
    Ok(query.fetch_one(db).await?.into())
}

pub async fn change(
    db: &PgPool,
    id: ExperimentId,
    name: Option<&str>,
    tags: &TagChanges,
) -> Result<()> {
    let before = get(db, id).await?.active()?.name;
    let name = name.unwrap_or(&before);
    check_text("new_name", name)?;
    check_tags(tags)?;
    let query = sqlx::query!(
        "update experiments set name = $2, tags = jsonb_strip_nulls(tags || $3), updated_at = now() where id = $1",
        id.0,
        name,
        Json(tags) as _
    );
    query
        .execute(db)
        .await
        .map(drop)
        .map_err(taken("an experiment", name))
}

/// Hides an experiment and its runs, or shows again those that were hidden with it. Returns its name.
pub async fn set_deleted(tx: &mut Tx, id: ExperimentId, deleted: bool) -> Result<String> {
    require(
        id.0 != 0 || !deleted,
        "experiment_id",
        "the default experiment cannot be deleted",
    )?;
    let before = get(&mut **tx, id).await?;
    let query = sqlx::query!(
        "with experiment as (
             update experiments set deleted_at = case when $2 then coalesce(deleted_at, now()) end, updated_at = now()
             where id = $1 returning deleted_at
         )
         update runs set deleted_at = experiment.deleted_at from experiment
         where experiment_id = $1 and runs.deleted_at is not distinct from $3",
        id.0,
        deleted,
        before.deleted_at
    );
    query.execute(&mut **tx).await?;
    Ok(before.name)
}
