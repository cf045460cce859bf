//! The files of runs.

use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use utoipa::ToSchema;

use crate::error::Result;
use crate::store::{Hash, Page, Paging, RunId, missing};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Artifact {
    pub path: String,
    pub sha256: Hash,
    pub size_bytes: i64,
}

pub async fn put(db: impl PgExecutor<'_>, run: RunId, artifact: &Artifact) -> Result<()> {
    let query = sqlx::query!(
        "insert into artifacts (run_id, path, blob, size_bytes) values ($1, $2, $3, $4)
         on conflict (run_id, path) do update set blob = $3, size_bytes = $4",
        run.0,
        artifact.path,
        artifact.sha256.0,
        artifact.size_bytes
    );
    query.execute(db).await?;
    Ok(())
}

pub async fn list(db: impl PgExecutor<'_>, run: RunId, paging: &Paging) -> Result<Page<Artifact>> {
    let query = sqlx::query_as!(
        Artifact,
        "select path, blob as sha256, size_bytes from artifacts where run_id = $1 and path > $2 order by path limit $3",
        run.0,
        paging.after::<String>()?.unwrap_or_default(),
        paging.rows()?
    );
    paging.page(query.fetch_all(db).await?, |artifact| artifact.path.clone())
}

pub async fn get(db: impl PgExecutor<'_>, run: RunId, path: &str) -> Result<Artifact> {
    let query = sqlx::query_as!(
        Artifact,
        "select path, blob as sha256, size_bytes from artifacts where run_id = $1 and path = $2",
        run.0,
        path
    );
    query.fetch_optional(db).await?.ok_or_else(|| missing("artifact", path))
}
