//! The model registry: models, their versions and their aliases.
//!
//! A process has one model of each kind, which answers its requests. Any other model belongs to no
//! process. It is only stored, and served as plain tensors.

pub mod aliases;
mod reference;
pub mod versions;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::types::Json;
use sqlx::{PgExecutor, PgPool};
use utoipa::ToSchema;

pub use self::reference::{CHAMPION, ModelReference};
pub use self::versions::ModelVersion;
use super::search::{Attribute, KeyLookups, SearchTerms, Searchable, Sql, TieBreaker};
use super::{
    Page, Paging, TagChanges, TextMap, Tx, check_name, check_tags, missing, notify, processes,
    taken,
};
use crate::error::{Result, require};
use crate::learn::ModelKind;
use crate::limits;

/// The `NOTIFY` channel that tells servers when a [`ModelReference`] may resolve differently.
pub const CHANNEL: &str = "aliases";

const MODELS: Searchable = Searchable {
    table: "registered_models",
    id: "r.name",
    attributes: &[
        Attribute {
            names: &["name"],
            expression: "r.name",
            sql_type: "text",
        },
        Attribute {
            names: &["creation_timestamp"],
            expression: "r.created_at",
            sql_type: "timestamptz",
        },
        Attribute {
            names: &["last_updated_timestamp", "timestamp"],
            expression: "r.updated_at",
            sql_type: "timestamptz",
        },
    ],
    key_lookups: KeyLookups::JSON_TAGS_ONLY,
    tie_breakers: &[TieBreaker {
        expression: "r.name",
        sql_type: "text",
        descending: false,
    }],
};

/// A named series of model versions.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RegisteredModel {
    pub name: String,
    /// The process whose requests the model answers. If there is none, this and `kind` are null.
    pub process: Option<String>,
    pub kind: Option<ModelKind>,
    pub description: Option<String>,
    #[schema(value_type = BTreeMap<String, String>)]
    pub tags: Json<TextMap>,
    /// The highest version number that the model has had. Numbers are never used twice.
    pub last_version: i32,
    /// The version that each alias points at.
    #[schema(value_type = BTreeMap<String, i32>)]
    pub aliases: Json<BTreeMap<String, i32>>,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
}

/// Which requests a model answers. A model that belongs to no process has no purpose.
#[derive(Clone, Debug)]
pub struct ModelPurpose {
    pub process: String,
    pub kind: ModelKind,
}

impl ModelPurpose {
    /// Combines the two columns of a model or a run, which are either both set or both null.
    pub fn from_columns(process: Option<String>, kind: Option<ModelKind>) -> Option<Self> {
        Some(Self {
            process: process?,
            kind: kind?,
        })
    }
}

/// A change to the description and the tags of a model or a version.
#[derive(Clone, Debug, Default)]
pub struct Annotations {
    /// `None` leaves the description as it is.
    pub description: Option<String>,
    pub tags: TagChanges,
}

impl Annotations {
    fn check(&self) -> Result<()> {
        if let Some(description) = &self.description {
            require(
                description.len() <= limits::DESCRIPTION_BYTES,
                "description",
                "may have at most 65,535 bytes",
            )?;
        }
        check_tags(&self.tags)
    }
}

/// The name of a process's model of one kind: `<process>-<kind>`, or only `<kind>` in the default
/// process.
pub fn name_for(process: &str, kind: ModelKind) -> String {
    if process == processes::DEFAULT {
        kind.to_string()
    } else {
        format!("{process}-{kind}")
    }
}

/// The inverse of [`name_for`]. Returns `None` for a name that it never gives.
fn parse_name(name: &str) -> Option<(&str, ModelKind)> {
    let (process, kind) = name.rsplit_once('-').unwrap_or((processes::DEFAULT, name));
    let kind = kind.parse().ok()?;

    // This refuses other spellings, such as `default-porosity`.
    if name_for(process, kind) != name {
        return None;
    }
    Some((process, kind))
}

/// The purpose of the model `name`. If no such model exists, the one that it would get.
pub(crate) async fn purpose(db: &PgPool, name: &str) -> Result<Option<ModelPurpose>> {
    if let Some(model) = find(db, name).await? {
        return Ok(ModelPurpose::from_columns(model.process, model.kind));
    }
    let Some((process, kind)) = parse_name(name) else {
        return Ok(None);
    };

    let query = sqlx::query_scalar!("select name from processes where name = $1", process);
    let existing_process = query.fetch_optional(db).await?;
    Ok(existing_process.map(|process| ModelPurpose { process, kind }))
}

/// Reads the models that exist among `names`, in that order.
async fn get_many(db: impl PgExecutor<'_>, names: &[String]) -> Result<Vec<RegisteredModel>> {
    let query = sqlx::query_as!(
        RegisteredModel,
        r#"select name, process, kind as "kind: _", description, tags as "tags: _",
                  last_version, created_at, updated_at,
                  (
                      select coalesce(jsonb_object_agg(alias, version), '{}')
                      from aliases
                      where model = name
                  ) as "aliases!: _"
           from registered_models
           where name = any($1)
           order by array_position($1, name)"#,
        names
    );
    Ok(query.fetch_all(db).await?)
}

/// Searches the models of one process, or all models. The default order is by name.
pub(crate) async fn search(
    db: &PgPool,
    process: Option<&str>,
    terms: SearchTerms<'_>,
    paging: &Paging,
) -> Result<Page<RegisteredModel>> {
    let push_scope = |sql: &mut Sql| {
        if let Some(process) = process {
            sql.push(" and r.process = ").push_bind(process);
        }
    };
    let names = MODELS.search(db, terms, push_scope, paging).await?;
    Ok(Page {
        items: get_many(db, &names.items).await?,
        next_cursor: names.next_cursor,
    })
}

/// Reads a model, if it exists.
pub(crate) async fn find(db: impl PgExecutor<'_>, name: &str) -> Result<Option<RegisteredModel>> {
    let mut models = get_many(db, &[name.into()]).await?;
    Ok(models.pop())
}

/// Reads a model that must exist.
pub(crate) async fn get(db: impl PgExecutor<'_>, name: &str) -> Result<RegisteredModel> {
    find(db, name).await?.ok_or_else(|| missing("model", name))
}

/// Creates a model without versions. Its name decides whether it belongs to a process.
pub(crate) async fn create(
    db: &PgPool,
    name: &str,
    remarks: &Annotations,
) -> Result<RegisteredModel> {
    check_name("name", name)?;
    remarks.check()?;
    let purpose = purpose(db, name).await?;
    let process = purpose.as_ref().map(|purpose| &purpose.process);
    let kind = purpose.as_ref().map(|purpose| purpose.kind);

    let query = sqlx::query!(
        "insert into registered_models (name, process, kind, description, tags)
         values ($1, $2, $3, $4, $5)",
        name,
        process,
        kind as _,
        remarks.description,
        Json(&remarks.tags) as _
    );
    query.execute(db).await.map_err(taken("a model", name))?;
    get(db, name).await
}

/// Changes a model's description and tags.
pub(crate) async fn annotate(
    db: &PgPool,
    name: &str,
    remarks: &Annotations,
) -> Result<RegisteredModel> {
    remarks.check()?;

    let query = sqlx::query!(
        "update registered_models
         set description = coalesce($2, description),
             tags = jsonb_strip_nulls(tags || $3),
             updated_at = now()
         where name = $1",
        name,
        remarks.description,
        Json(&remarks.tags) as _
    );
    query.execute(db).await?;
    get(db, name).await
}

/// Renames a model. Its versions and aliases follow, through `on update cascade`.
pub(crate) async fn rename(tx: &mut Tx, name: &str, new_name: &str) -> Result<RegisteredModel> {
    let query = sqlx::query!(
        "update registered_models set name = $2, updated_at = now() where name = $1",
        name,
        new_name
    );
    let renamed = query.execute(&mut **tx).await;
    renamed.map_err(taken("a model", new_name))?;

    notify(&mut **tx, CHANNEL).await?;
    get(&mut **tx, new_name).await
}

/// Deletes a model with its versions, their files and its aliases.
pub(crate) async fn delete(tx: &mut Tx, name: &str) -> Result<()> {
    // Deleting the model cascades only to its versions, so the files and the aliases go first.
    let delete_dependents = sqlx::query!(
        "with files as (
             delete from artifacts
             where owner in (select id from model_versions where model = $1)
         )
         delete from aliases
         where model = $1",
        name
    );
    delete_dependents.execute(&mut **tx).await?;

    let delete_model = sqlx::query!("delete from registered_models where name = $1", name);
    delete_model.execute(&mut **tx).await?;
    notify(&mut **tx, CHANNEL).await
}
