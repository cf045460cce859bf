//! Registered models, their versions and aliases.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::json;
use sqlx::PgExecutor;
use sqlx::types::Json;
use utoipa::ToSchema;

use super::events::{self, EventKind};
use super::{Hash, Page, Paging, RunId, Tx, check_name, missing, processes};
use crate::error::{Code, Result};
use crate::learn::Kind;

/// The alias that requests use unless they name another.
pub const CHAMPION: &str = "champion";
/// Notified whenever an alias changes.
pub const CHANNEL: &str = "aliases";

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RegisteredModel {
    pub name: String,
    pub process: Option<String>,
    pub kind: Option<Kind>,
    pub last_version: i32,
    #[schema(value_type = BTreeMap<String, i32>)]
    pub aliases: Json<BTreeMap<String, i32>>,
    pub created_at: DateTime<Utc>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ModelVersion {
    pub model: String,
    pub version: i32,
    pub process: Option<String>,
    pub run_id: Option<RunId>,
    /// Of the ONNX file.
    pub sha256: Hash,
    pub size_bytes: i64,
    pub simulated: bool,
    pub aliases: Vec<String>,
    pub created_at: DateTime<Utc>,
}

/// One version of a model: `name/3`, `name@alias`, or `name` for its champion.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Reference {
    Alias(String, String),
    Version(String, i32),
}

impl Reference {
    pub fn champion(model: String) -> Self {
        Self::Alias(model, CHAMPION.into())
    }

    pub fn parse(text: &str) -> Self {
        let version = || {
            text.rsplit_once('/')
                .and_then(|(model, version)| Some(Self::Version(model.into(), version.parse().ok()?)))
        };
        let alias = || text.rsplit_once('@').map(|(model, alias)| Self::Alias(model.into(), alias.into()));
        version().or_else(alias).unwrap_or_else(|| Self::champion(text.into()))
    }
}

impl std::fmt::Display for Reference {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Alias(model, alias) => write!(f, "{model}@{alias}"),
            Self::Version(model, version) => write!(f, "{model}/{version}"),
        }
    }
}

/// The model that a process's runs of one kind become versions of.
pub fn name_for(process: &str, kind: Kind) -> String {
    if process == processes::DEFAULT { kind.to_string() } else { format!("{process}-{kind}") }
}

async fn select(
    db: impl PgExecutor<'_>,
    process: Option<&str>,
    name: Option<&str>,
    after: &str,
    rows: i64,
) -> Result<Vec<RegisteredModel>> {
    let query = sqlx::query_as!(
        RegisteredModel,
        r#"select name, process, kind as "kind: _", last_version, created_at,
                  (select coalesce(jsonb_object_agg(alias, version), '{}') from aliases where model = name) as "aliases!: _"
           from registered_models
           where ($1::text is null or process = $1) and ($2::text is null or name = $2) and name > $3 order by name limit $4"#,
        process,
        name,
        after,
        rows
    );
    Ok(query.fetch_all(db).await?)
}

pub async fn list(
    db: impl PgExecutor<'_>,
    process: Option<&str>,
    paging: &Paging,
) -> Result<Page<RegisteredModel>> {
    paging.page(
        select(db, process, None, &paging.after::<String>()?.unwrap_or_default(), paging.rows()?).await?,
        |model| model.name.clone(),
    )
}

pub async fn get(db: impl PgExecutor<'_>, name: &str) -> Result<RegisteredModel> {
    select(db, None, Some(name), "", 1).await?.pop().ok_or_else(|| missing("model", name))
}

/// The models that have a champion and a recipe to serve it by.
pub async fn with_champions(db: impl PgExecutor<'_>) -> Result<Vec<String>> {
    let query = sqlx::query_scalar!(
        "select model from aliases join registered_models on name = model where alias = $1 and kind is not null",
        CHAMPION
    );
    Ok(query.fetch_all(db).await?)
}

async fn select_versions(
    db: impl PgExecutor<'_>,
    model: &str,
    alias: Option<&str>,
    from: i32,
    rows: i64,
) -> Result<Vec<ModelVersion>> {
    let query = sqlx::query_as!(
        ModelVersion,
        r#"select model, version, process, run_id as "run_id: _", blob as sha256, size_bytes, simulated, v.created_at,
                  array(select alias from aliases a where (a.model, a.version) = (v.model, v.version) order by 1) as "aliases!"
           from model_versions v join registered_models on name = model
           where model = $1 and version <= $3 and ($2::text is null or version = (select version from aliases where model = $1 and alias = $2))
           order by version desc limit $4"#,
        model,
        alias,
        from,
        rows
    );
    Ok(query.fetch_all(db).await?)
}

/// The newest first.
pub async fn versions(db: impl PgExecutor<'_>, model: &str, paging: &Paging) -> Result<Page<ModelVersion>> {
    let from = paging.after::<i32>()?.map_or(i32::MAX, |version| version.saturating_sub(1));
    paging.page(select_versions(db, model, None, from, paging.rows()?).await?, |version| version.version)
}

pub async fn resolve(db: impl PgExecutor<'_>, reference: &Reference) -> Result<Option<ModelVersion>> {
    Ok(match reference {
        Reference::Alias(model, alias) => select_versions(db, model, Some(alias), i32::MAX, 1).await?.pop(),
        Reference::Version(model, number) => {
            select_versions(db, model, None, *number, 1).await?.pop().filter(|found| found.version == *number)
        }
    })
}

pub async fn version(db: impl PgExecutor<'_>, model: &str, version: i32) -> Result<ModelVersion> {
    let reference = Reference::Version(model.into(), version);
    resolve(db, &reference).await?.ok_or_else(|| missing("model version", reference))
}

/// Registers a run's ONNX artifact as the next version of its process's model.
pub async fn register(
    tx: &mut Tx,
    process: &str,
    kind: Kind,
    run: RunId,
    artifact: &str,
) -> Result<ModelVersion> {
    let model = name_for(process, kind);
    let query = sqlx::query_scalar!(
        "with model as (
             insert into registered_models (name, process, kind, last_version) values ($1, $2, $3, 1)
             on conflict (name) do update set last_version = registered_models.last_version + 1, updated_at = now()
             returning last_version
         )
         insert into model_versions (model, version, run_id, blob, size_bytes, simulated)
         select $1, last_version, run_id, blob, size_bytes, simulated
         from model, artifacts join runs on runs.id = run_id where run_id = $4 and path = $5
         returning version",
        model,
        process,
        kind as _,
        run.0,
        artifact
    );
    let number = query.fetch_one(&mut **tx).await?;
    version(&mut **tx, &model, number).await
}

pub async fn set_alias(tx: &mut Tx, version: &ModelVersion, alias: &str) -> Result<()> {
    check_name("alias", alias)?;
    let query = sqlx::query!(
        "insert into aliases (model, alias, version) values ($1, $2, $3) on conflict (model, alias) do update set version = $3",
        version.model,
        alias,
        version.version
    );
    query.execute(&mut **tx).await?;
    announce(tx, version, alias, Some(version.version)).await
}

pub async fn delete_alias(tx: &mut Tx, model: &str, alias: &str) -> Result<()> {
    let reference = Reference::Alias(model.into(), alias.into());
    let version = resolve(&mut **tx, &reference).await?.ok_or_else(|| missing("alias", reference))?;
    sqlx::query!("delete from aliases where model = $1 and alias = $2", model, alias)
        .execute(&mut **tx)
        .await?;
    announce(tx, &version, alias, None).await
}

pub async fn delete_version(tx: &mut Tx, model: &str, number: i32) -> Result<()> {
    if let Some(alias) = version(&mut **tx, model, number).await?.aliases.first() {
        return Err(Code::Conflict
            .because(format!("the alias {alias} points at this version; move or delete it first")));
    }
    sqlx::query!("delete from model_versions where model = $1 and version = $2", model, number)
        .execute(&mut **tx)
        .await?;
    notify(tx).await
}

async fn announce(tx: &mut Tx, of: &ModelVersion, alias: &str, version: Option<i32>) -> Result<()> {
    notify(tx).await?;
    let data = json!({ "model": of.model, "alias": alias, "version": version });
    events::publish(
        &mut **tx,
        of.process.as_deref().unwrap_or(processes::DEFAULT),
        &[(EventKind::Alias, data)],
    )
    .await
}

async fn notify(tx: &mut Tx) -> Result<()> {
    sqlx::query!("select pg_notify($1, '')", CHANNEL).execute(&mut **tx).await?;
    Ok(())
}
