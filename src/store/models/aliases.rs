//! Aliases: movable names for the versions of a model.

use sqlx::PgExecutor;

use super::CHANNEL;
use super::reference::{CHAMPION, ModelReference};
use super::versions::ModelVersion;
use crate::error::Result;
use crate::store::{Tx, missing, notify};

/// The champions of all models that answer a process's requests.
pub(crate) async fn champions(db: impl PgExecutor<'_>) -> Result<Vec<ModelReference>> {
    let query = sqlx::query_scalar!(
        "select model
         from aliases
         join registered_models on name = model
         where alias = $1 and kind is not null",
        CHAMPION
    );
    let models = query.fetch_all(db).await?;
    Ok(models.into_iter().map(ModelReference::champion).collect())
}

/// Returns the version number of a model's champion, and keeps any other promotion of this model
/// waiting until the transaction ends.
pub(crate) async fn lock_champion(tx: &mut Tx, model: &str) -> Result<Option<i32>> {
    // The lock is on the model's row, because the alias may not have a row yet.
    let lock = sqlx::query!(
        "select name from registered_models where name = $1 for no key update",
        model
    );
    lock.fetch_optional(&mut **tx).await?;

    // A separate statement takes a new snapshot, so it sees a promotion that the lock waited for.
    let query = sqlx::query_scalar!(
        "select version from aliases where model = $1 and alias = $2",
        model,
        CHAMPION
    );
    Ok(query.fetch_optional(&mut **tx).await?)
}

/// Points `alias` at `version`. Returns the number of the version that it pointed at before.
pub(crate) async fn set(tx: &mut Tx, version: &ModelVersion, alias: &str) -> Result<Option<i32>> {
    // The subquery in `returning` sees the table as it was before this statement.
    let query = sqlx::query!(
        "insert into aliases (model, alias, version)
         select model, $2, version
         from model_versions
         where id = $1
         for key share
         on conflict (model, alias) do update
         set version = excluded.version
         returning (
             select version
             from aliases previous
             where (previous.model, previous.alias) = (aliases.model, $2)
         ) as previous_version",
        version.id,
        alias
    );
    let Some(row) = query.fetch_optional(&mut **tx).await? else {
        return Err(missing("model version", version.reference()));
    };

    if alias == CHAMPION {
        let query = sqlx::query!(
            "update model_versions set was_champion = true where id = $1",
            version.id
        );
        query.execute(&mut **tx).await?;
    }
    notify(&mut **tx, CHANNEL).await?;
    Ok(row.previous_version)
}

/// Removes an alias, if it exists.
pub(crate) async fn delete(tx: &mut Tx, model: &str, alias: &str) -> Result<()> {
    let query = sqlx::query!(
        "delete from aliases where model = $1 and alias = $2",
        model,
        alias
    );
    query.execute(&mut **tx).await?;
    notify(&mut **tx, CHANNEL).await
}
