//! Registered models, their versions and aliases.
//!
//! A process has one model of each kind, which answers its requests. Any other model is only kept,
//! and served as plain tensors.

pub mod aliases;
pub mod versions;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::types::Json;
use sqlx::{PgExecutor, PgPool};
use utoipa::ToSchema;

pub use self::aliases::{CHAMPION, ModelReference};
pub use self::versions::ModelVersion;
use super::search::{Searchable, Sql, TAGS_COLUMN, Terms};
use super::{
    Page, Paging, TagChanges, Texts, Tx, check_name, check_tags, missing, notify, processes, taken,
};
use crate::error::{Result, require};
use crate::learn::ModelKind;

/// Notified whenever a reference may have come to mean another version.
pub const CHANNEL: &str = "aliases";

const MODELS: Searchable = Searchable {
    table: "registered_models",
    id: "r.name",
    attributes: &[
        (&["name"], "r.name", "text"),
        (&["creation_timestamp"], "r.created_at", "timestamptz"),
        (
            &["last_updated_timestamp", "timestamp"],
            "r.updated_at",
            "timestamptz",
        ),
    ],
    keyed: [None, None, TAGS_COLUMN],
    ties: &[("r.name", "text", false)],
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RegisteredModel {
    pub name: String,
    /// Null, like `kind`, for a model that answers no process's requests.
    pub process: Option<String>,
    pub kind: Option<ModelKind>,
    pub description: Option<String>,
    #[schema(value_type = BTreeMap<String, String>)]
    pub tags: Json<Texts>,
    pub last_version: i32,
    #[schema(value_type = BTreeMap<String, i32>)]
    pub aliases: Json<BTreeMap<String, i32>>,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
}

/// A change to what people say of a model or a version.
#[derive(Clone, Debug, Default)]
pub struct Remarks {
    pub description: Option<String>,
    pub tags: TagChanges,
}

impl Remarks {
    fn check(&self) -> Result<()> {
        require(
            self.description
                .as_ref()
                .is_none_or(|text| text.len() <= 65_535),
            "description",
            "may have at most 65,535 bytes",
        )?;
        check_tags(&self.tags)
    }
}

/// The model that a process's runs of one kind become versions of.
pub fn name_for(process: &str, kind: ModelKind) -> String {
    if process == processes::DEFAULT {
        kind.to_string()
    } else {
        format!("{process}-{kind}")
    }
}

/// The process and the kind that a model of this name has, or would get.
pub async fn role_of(db: &PgPool, name: &str) -> Result<Option<(String, ModelKind)>> {
    if let Some(model) = find(db, name).await? {
        return Ok(model.process.zip(model.kind));
    }
    let (process, kind) = name.rsplit_once('-').unwrap_or((processes::DEFAULT, name));
    let Some(kind) = kind
        .parse()
        .ok()
        .filter(|&kind| name_for(process, kind) == name)
    else {
        return Ok(None);
    };
    let query = sqlx::query_scalar!("select name from processes where name = $1", process);
    Ok(query
        .fetch_optional(db)
        .await?
        .map(|process| (process, kind)))
}

async fn select(db: impl PgExecutor<'_>, names: &[String]) -> Result<Vec<RegisteredModel>> {
    let query = sqlx::query_as!(
        RegisteredModel,
        r#"select name, process, kind as "kind: _", description, tags as "tags: _", last_version, created_at, updated_at,
                  (select coalesce(jsonb_object_agg(alias, version), '{}') from aliases where model = name) as "aliases!: _"
           from registered_models where name = any($1) order by array_position($1, name)"#,
        names
    );
    Ok(query.fetch_all(db).await?)
}

/// Unless the terms give an order, by name.
pub async fn search(
    db: &PgPool,
    process: Option<&str>,
    terms: Terms<'_>,
    paging: &Paging,
) -> Result<Page<RegisteredModel>> {
    let narrow = |sql: &mut Sql| {
        if let Some(process) = process {
            sql.push(" and r.process = ").push_bind(process);
        }
    };
    let page = MODELS.search(db, terms, narrow, paging).await?;
    Ok(Page {
        items: select(db, &page.items).await?,
        next_cursor: page.next_cursor,
    })
}

pub async fn find(db: impl PgExecutor<'_>, name: &str) -> Result<Option<RegisteredModel>> {
    Ok(select(db, &[name.into()]).await?.pop())
}

pub async fn get(db: impl PgExecutor<'_>, name: &str) -> Result<RegisteredModel> {
    find(db, name).await?.ok_or_else(|| missing("model", name))
}

pub async fn create(db: &PgPool, name: &str, remarks: &Remarks) -> Result<RegisteredModel> {
    check_name("name", name).and(remarks.check())?;
    let (process, kind) = role_of(db, name).await?.unzip();
    let query = sqlx::query!(
        "insert into registered_models (name, process, kind, description, tags) values ($1, $2, $3, $4, $5)",
        name,
        process,
        kind as _,
        remarks.description,
        Json(&remarks.tags) as _
    );
    query.execute(db).await.map_err(taken("a model", name))?;
    get(db, name).await
}

pub async fn remark(db: &PgPool, name: &str, remarks: &Remarks) -> Result<RegisteredModel> {
    remarks.check()?;
    let query = sqlx::query!(
        "update registered_models set description = coalesce($2, description), tags = jsonb_strip_nulls(tags || $3), updated_at = now()
         where name = $1",
        name,
        remarks.description,
        Json(&remarks.tags) as _
    );
    query.execute(db).await?;
    get(db, name).await
}

pub async fn rename(tx: &mut Tx, name: &str, new_name: &str) -> Result<RegisteredModel> {
    let query = sqlx::query!(
        "update registered_models set name = $2, updated_at = now() where name = $1",
        name,
        new_name
    );
    query
        .execute(&mut **tx)
        .await
        .map_err(taken("a model", new_name))?;
    notify(&mut **tx, CHANNEL).await?;
    get(&mut **tx, new_name).await
}

/// Deletes a model with its versions, their files and its aliases.
pub async fn delete(tx: &mut Tx, name: &str) -> Result<()> {
    let query = sqlx::query!(
        "with files as (delete from artifacts where owner in (select id from model_versions where model = $1))
         delete from aliases where model = $1",
        name
    );
    query.execute(&mut **tx).await?;
    sqlx::query!("delete from registered_models where name = $1", name)
        .execute(&mut **tx)
        .await?;
    notify(&mut **tx, CHANNEL).await
}
