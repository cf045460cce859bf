//! Named files. Their owner is a run, a logged model or a model version.
//!
//! A path is only a name in a table. It never reaches a file system.

use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use utoipa::ToSchema;
use uuid::Uuid;

use super::blobs::Blobs;
use super::{Hash, Page, Paging, missing};
use crate::error::{Error, Result, require};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Artifact {
    pub path: String,
    pub sha256: Hash,
    pub size_bytes: i64,
}

/// A file, or a folder if it has no size.
pub struct Child {
    pub name: String,
    pub size_bytes: Option<i64>,
}

impl Artifact {
    /// Stores the bytes. The row is the caller's to write.
    pub async fn store(blobs: &Blobs, path: &str, bytes: impl Into<bytes::Bytes>) -> Result<Self> {
        // Clients write these paths to their own disks.
        let is_plain = path.len() <= 1000
            && !path.contains(|c: char| c.is_control() || c == '\\')
            && path.split('/').all(|name| !matches!(name, "" | "." | ".."));
        require(
            is_plain,
            "path",
            "must be relative and at most 1,000 bytes long, without .., \\ or control characters",
        )?;
        let bytes = bytes.into();
        Ok(Self {
            path: path.into(),
            size_bytes: bytes.len() as i64,
            sha256: blobs.put(bytes).await?,
        })
    }
}

/// What the paths in `folder` start with.
fn prefix(folder: &str) -> String {
    if folder.is_empty() {
        String::new()
    } else {
        format!("{folder}/")
    }
}

pub async fn put(db: impl PgExecutor<'_>, owner: Uuid, files: &[Artifact]) -> Result<()> {
    let query = sqlx::query!(
        "insert into artifacts (owner, path, blob, size_bytes)
         select $1, * from json_to_recordset($2::text::json) as file (path text, sha256 text, size_bytes bigint)
         on conflict (owner, path) do update set blob = excluded.blob, size_bytes = excluded.size_bytes",
        owner,
        serde_json::to_string(files)?
    );
    query.execute(db).await?;
    Ok(())
}

/// Refuses a file whose name is a folder's, or that would lie inside a file. No client could download both.
pub async fn check_is_free(db: impl PgExecutor<'_>, owner: Uuid, path: &str) -> Result<()> {
    let folders = Vec::from_iter(path.match_indices('/').map(|(end, _)| &path[..end]));
    let query = sqlx::query_scalar!(
        "select path from artifacts where owner = $1 and (path = any($2) or path > $3 || '/' and path < $3 || '0') limit 1",
        owner,
        &folders as _,
        path
    );
    query.fetch_optional(db).await?.map_or(Ok(()), |other| {
        Err(Error::invalid(
            "path",
            format!("{other} is in the way: a name cannot be both a file and a folder"),
        ))
    })
}

pub async fn list(db: impl PgExecutor<'_>, owner: Uuid, paging: &Paging) -> Result<Page<Artifact>> {
    let query = sqlx::query_as!(
        Artifact,
        "select path, blob as sha256, size_bytes from artifacts where owner = $1 and path > $2 order by path limit $3",
        owner,
        paging.after::<String>()?.unwrap_or_default(),
        paging.rows()?
    );
    paging.page(query.fetch_all(db).await?, |artifact| artifact.path.clone())
}

pub async fn get(db: impl PgExecutor<'_>, owner: Uuid, path: &str) -> Result<Artifact> {
    let query = sqlx::query_as!(
        Artifact,
        "select path, blob as sha256, size_bytes from artifacts where owner = $1 and path = $2",
        owner,
        path
    );
    query
        .fetch_optional(db)
        .await?
        .ok_or_else(|| missing("artifact", path))
}

/// All files in the folder at `path`, named from there; or the one file at `path`, by its last name.
pub async fn under(db: impl PgExecutor<'_>, owner: Uuid, path: &str) -> Result<Vec<Artifact>> {
    let query = sqlx::query_as!(
        Artifact,
        r#"select case when path = $2 then split_part(path, '/', -1) else substr(path, length($3) + 1) end as "path!", blob as sha256, size_bytes
           from artifacts where owner = $1 and (path = $2 or starts_with(path, $3)) order by 1"#,
        owner,
        path,
        prefix(path)
    );
    Ok(query.fetch_all(db).await?)
}

/// What lies directly in `folder`.
pub async fn children(db: impl PgExecutor<'_>, owner: Uuid, folder: &str) -> Result<Vec<Child>> {
    let query = sqlx::query_as!(
        Child,
        r#"select distinct split_part(rest, '/', 1) as "name!", case when strpos(rest, '/') = 0 then size_bytes end as size_bytes
           from artifacts, substr(path, length($2) + 1) as rest where owner = $1 and starts_with(path, $2) order by 1"#,
        owner,
        prefix(folder)
    );
    Ok(query.fetch_all(db).await?)
}

/// Deletes a file, or a folder with all in it.
pub async fn delete(db: impl PgExecutor<'_>, owner: Uuid, path: &str) -> Result<()> {
    sqlx::query!(
        "delete from artifacts where owner = $1 and (path = $2 or starts_with(path, $3))",
        owner,
        path,
        prefix(path)
    )
    .execute(db)
    .await?;
    Ok(())
}
