//! Movable names for versions.

use sqlx::PgExecutor;
use uuid::Uuid;

use super::{CHANNEL, ModelVersion};
use crate::error::Result;
use crate::store::{Tx, missing, notify};

/// The alias that requests use unless they name another.
pub const CHAMPION: &str = "champion";

/// One version of a model: `name/3`, `name@alias`, or `name` for its champion.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ModelReference {
    Alias(String, String),
    Version(String, i32),
    /// The champion, or else the newest version.
    Usual(String),
}

impl ModelReference {
    pub fn champion(model: String) -> Self {
        Self::Alias(model, CHAMPION.into())
    }

    pub fn parse(text: &str) -> Self {
        let version = || {
            text.rsplit_once('/').and_then(|(model, version)| {
                Some(Self::Version(model.into(), version.parse().ok()?))
            })
        };
        let alias = || {
            text.rsplit_once('@')
                .map(|(model, alias)| Self::Alias(model.into(), alias.into()))
        };
        version()
            .or_else(alias)
            .unwrap_or_else(|| Self::champion(text.into()))
    }
}

impl std::fmt::Display for ModelReference {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Alias(model, alias) => write!(f, "{model}@{alias}"),
            Self::Version(model, version) => write!(f, "{model}/{version}"),
            Self::Usual(model) => f.write_str(model),
        }
    }
}

/// The id of the version that `reference` means now.
pub(super) async fn resolve(
    db: impl PgExecutor<'_>,
    reference: &ModelReference,
) -> Result<Option<Uuid>> {
    let (model, alias, version) = match reference {
        ModelReference::Alias(model, alias) => (model, Some(alias), None),
        ModelReference::Version(model, version) => (model, None, Some(*version)),
        ModelReference::Usual(model) => (model, None, None),
    };
    let query = sqlx::query_scalar!(
        "select id from model_versions
         where model = $1 and ($2::text is null or version = (select version from aliases where model = $1 and alias = $2))
           and ($3::int is null or version = $3)
         order by version = (select version from aliases where model = $1 and alias = $4) desc, version desc limit 1",
        model,
        alias,
        version,
        CHAMPION
    );
    Ok(query.fetch_optional(db).await?)
}

/// The champions that answer processes' requests.
pub async fn champions(db: impl PgExecutor<'_>) -> Result<Vec<ModelReference>> {
    let query = sqlx::query_scalar!(
        "select model from aliases join registered_models on name = model where alias = $1 and kind is not null",
        CHAMPION
    );
    Ok(query
        .fetch_all(db)
        .await?
        .into_iter()
        .map(ModelReference::champion)
        .collect())
}

/// The version of a model's champion. No other becomes champion until the transaction ends.
pub async fn lock_champion(tx: &mut Tx, model: &str) -> Result<Option<i32>> {
    sqlx::query!(
        "select name from registered_models where name = $1 for no key update",
        model
    )
    .fetch_optional(&mut **tx)
    .await?;
    let query = sqlx::query_scalar!(
        "select version from aliases where model = $1 and alias = $2",
        model,
        CHAMPION
    );
    Ok(query.fetch_optional(&mut **tx).await?)
}

/// Points `alias` at `version`, and returns the number of the version that it pointed at before.
pub async fn set(tx: &mut Tx, version: &ModelVersion, alias: &str) -> Result<Option<i32>> {
    let query = sqlx::query!(
        "insert into aliases (model, alias, version) select model, $2, version from model_versions where id = $1 for key share
         on conflict (model, alias) do update set version = excluded.version
         returning (select version from aliases before where (before.model, before.alias) = (aliases.model, $2)) as before",
        version.id,
        alias
    );
    let row = query.fetch_optional(&mut **tx).await?;
    let row = row.ok_or_else(|| missing("model version", version.reference()))?;
    notify(&mut **tx, CHANNEL).await?;
    Ok(row.before)
}

pub async fn delete(tx: &mut Tx, model: &str, alias: &str) -> Result<()> {
    let query = sqlx::query!(
        "delete from aliases where model = $1 and alias = $2",
        model,
        alias
    );
    query.execute(&mut **tx).await?;
    notify(&mut **tx, CHANNEL).await
}
