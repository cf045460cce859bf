//! The files of runs, logged models and model versions. A file's `owner` is the id of one of those.
//!
//! A path is only a name in a table, and never reaches the server's file system. Folders are not
//! stored: a folder exists as long as some path starts with its name.

use bytes::Bytes;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use sqlx::{PgExecutor, PgPool};
use utoipa::ToSchema;
use uuid::Uuid;

use super::blobs::{Blobs, StoredBlob};
use super::{Hash, Page, Paging, Tx, missing};
use crate::error::{Code, Error, Result, require};
use crate::limits;

/// The first of the two keys of the advisory lock on an owner's paths, "path" in ASCII.
const PATHS_LOCK: i32 = 0x7061_7468;

/// MLflow gives up on a path that is percent-encoded this many times over.
const MAX_ENCODING_LEVELS: usize = 9;

/// A file of a run or a model.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Artifact {
    pub path: String,
    pub sha256: Hash,
    pub size_bytes: i64,
}

/// An entry in the listing of a folder.
#[derive(Serialize, ToSchema)]
pub struct FolderEntry {
    pub name: String,
    /// Null if the entry is a folder.
    pub size_bytes: Option<i64>,
}

impl Artifact {
    /// Checks `path`, and writes `content` to the blob store. The file has no owner until the
    /// caller passes it to [`put`].
    pub async fn store(blobs: &Blobs, path: &str, content: impl Into<Bytes>) -> Result<Self> {
        check_path(path)?;
        let content = content.into();
        let size_bytes = content.len() as i64;
        let sha256 = blobs.put(content).await?;
        Ok(Self {
            path: path.into(),
            sha256,
            size_bytes,
        })
    }

    /// Gives a blob a `path`, which must have passed [`check_path`].
    pub fn of_blob(path: &str, blob: StoredBlob) -> Self {
        Self {
            path: path.into(),
            sha256: blob.sha256,
            size_bytes: blob.size_bytes as i64,
        }
    }
}

/// Refuses a path that could lead out of its folder, or that MLflow's client could not list.
/// Clients use these paths on their own disks when they download files.
pub fn check_path(path: &str) -> Result<()> {
    require(
        path.len() <= limits::ARTIFACT_PATH_BYTES && is_safe_path(path),
        "path",
        "must be relative and at most 1,000 bytes long, without .., #, \\ or control characters, \
         even if they are percent-encoded",
    )
}

/// Whether `path` passes MLflow's rules, which apply after all percent-encoding is undone.
pub fn is_safe_path(path: &str) -> bool {
    let Some(decoded) = fully_decoded(path) else {
        return false;
    };
    let has_bad_character = path.contains(char::is_control) || decoded.contains(['#', '\\']);
    let has_bad_segment = decoded
        .split('/')
        .any(|name| matches!(name, "" | "." | ".."));
    let starts_with_drive = decoded.get(1..3) == Some(":/");
    !has_bad_character && !has_bad_segment && !starts_with_drive
}

/// Undoes percent-encoding until none is left, unless there are too many levels of it.
fn fully_decoded(path: &str) -> Option<String> {
    let mut decoded = path.to_owned();
    for _ in 0..MAX_ENCODING_LEVELS {
        let again = percent_decode_str(&decoded)
            .decode_utf8_lossy()
            .into_owned();
        if again == decoded {
            return Some(decoded);
        }
        decoded = again;
    }
    None
}

/// The prefix of all paths in `folder`. The root folder is the empty string.
fn folder_prefix(folder: &str) -> String {
    if folder.is_empty() {
        String::new()
    } else {
        format!("{folder}/")
    }
}

/// Adds `files` to those of `owner`, and replaces any with the same paths.
pub(crate) async fn put(db: impl PgExecutor<'_>, owner: Uuid, files: &[Artifact]) -> Result<()> {
    let query = sqlx::query!(
        "insert into artifacts (owner, path, blob, size_bytes)
         select $1, *
         from json_to_recordset($2::text::json) as file (path text, sha256 text, size_bytes bigint)
         on conflict (owner, path) do update
         set blob = excluded.blob, size_bytes = excluded.size_bytes",
        owner,
        serde_json::to_string(files)?
    );
    query.execute(db).await?;
    Ok(())
}

/// Like [`put`] for a file whose path a client has chosen, which may conflict with another's.
pub(crate) async fn put_unless_conflicting(tx: &mut Tx, owner: Uuid, file: Artifact) -> Result<()> {
    lock_paths(tx, owner).await?;
    check_no_path_conflict(&mut **tx, owner, &file.path).await?;
    put(&mut **tx, owner, &[file]).await
}

/// Makes other uploads to `owner` wait until `tx` ends. Otherwise uploads of `a` and `a/b` could
/// both pass the check for conflicts before either is inserted.
///
/// Owners are rows of several tables, so this is an advisory lock and not a row lock.
async fn lock_paths(tx: &mut Tx, owner: Uuid) -> Result<()> {
    // The last 32 bits of an id are random. Two owners that share them only wait for each other.
    let owner_key = owner.as_u128() as i32;
    let query = sqlx::query!(
        "select pg_advisory_xact_lock($1, $2)::text",
        PATHS_LOCK,
        owner_key
    );
    query.fetch_one(&mut **tx).await?;
    Ok(())
}

/// Refuses a `path` that is the name of a folder, or that would lie inside a file. No client could
/// download both a file and a folder of the same name.
async fn check_no_path_conflict(db: impl PgExecutor<'_>, owner: Uuid, path: &str) -> Result<()> {
    let ancestors: Vec<&str> = path
        .match_indices('/')
        .map(|(slash, _)| &path[..slash])
        .collect();

    // `0` follows `/` in ASCII, so the range holds the paths that start with `path` and a slash.
    // Written as a range, the condition can use the primary key's index.
    let query = sqlx::query_scalar!(
        "select path
         from artifacts
         where owner = $1 and (path = any($2) or path > $3 || '/' and path < $3 || '0')
         limit 1",
        owner,
        &ancestors as _,
        path
    );
    if let Some(conflict) = query.fetch_optional(db).await? {
        let detail = format!("{conflict} is in the way: a name cannot be both a file and a folder");
        return Err(Error::invalid("path", detail));
    }
    Ok(())
}

/// Lists the files of `owner`, ordered by path.
pub(crate) async fn list(
    db: impl PgExecutor<'_>,
    owner: Uuid,
    paging: &Paging,
) -> Result<Page<Artifact>> {
    let after_path: String = paging.after()?.unwrap_or_default();
    let query = sqlx::query_as!(
        Artifact,
        "select path, blob as sha256, size_bytes
         from artifacts
         where owner = $1 and path > $2
         order by path
         limit $3",
        owner,
        after_path,
        paging.query_limit()?
    );
    let artifacts = query.fetch_all(db).await?;
    paging.page(artifacts, |artifact| artifact.path.clone())
}

pub(crate) async fn get(db: impl PgExecutor<'_>, owner: Uuid, path: &str) -> Result<Artifact> {
    let query = sqlx::query_as!(
        Artifact,
        "select path, blob as sha256, size_bytes
         from artifacts
         where owner = $1 and path = $2",
        owner,
        path
    );
    let artifact = query.fetch_optional(db).await?;
    artifact.ok_or_else(|| missing("artifact", path))
}

/// Like [`get`], but also finds `a%20b` as `a b`. MLflow's client decodes the names in a listing
/// before it downloads them.
pub(crate) async fn get_as_decoded(db: &PgPool, owner: Uuid, path: &str) -> Result<Artifact> {
    let not_found = match get(db, owner, path).await {
        Err(error) if error.code == Code::NotFound => error,
        result => return result,
    };
    let query = sqlx::query_as!(
        Artifact,
        "select path, blob as sha256, size_bytes
         from artifacts
         where owner = $1 and strpos(path, '%') > 0",
        owner
    );
    let wanted = fully_decoded(path);
    let mut encoded = query.fetch_all(db).await?.into_iter();
    encoded
        .find(|file| fully_decoded(&file.path) == wanted)
        .ok_or(not_found)
}

/// If `path` is a folder, returns the files at any depth in it, with paths relative to it. If it is
/// a file, returns that file, with only its name as its path.
pub(crate) async fn files_under(
    db: impl PgExecutor<'_>,
    owner: Uuid,
    path: &str,
) -> Result<Vec<Artifact>> {
    let query = sqlx::query_as!(
        Artifact,
        r#"select case
                      when path = $2 then split_part(path, '/', -1)
                      else substr(path, length($3) + 1)
                  end as "path!",
                  blob as sha256,
                  size_bytes
           from artifacts
           where owner = $1 and (path = $2 or starts_with(path, $3))
           order by 1"#,
        owner,
        path,
        folder_prefix(path)
    );
    Ok(query.fetch_all(db).await?)
}

/// The files and folders that lie directly in `folder`, ordered by name.
pub(crate) async fn list_folder(
    db: impl PgExecutor<'_>,
    owner: Uuid,
    folder: &str,
    paging: &Paging,
) -> Result<Page<FolderEntry>> {
    let after_name: String = paging.after()?.unwrap_or_default();
    let query = sqlx::query_as!(
        FolderEntry,
        r#"select distinct
                  name as "name!",
                  case when name = relative_path then size_bytes end as size_bytes
           from artifacts,
                substr(path, length($2) + 1) as relative_path,
                split_part(relative_path, '/', 1) as name
           where owner = $1 and starts_with(path, $2) and name > $3
           order by 1
           limit $4"#,
        owner,
        folder_prefix(folder),
        after_name,
        paging.query_limit()?
    );
    let entries = query.fetch_all(db).await?;
    paging.page(entries, |entry| entry.name.clone())
}

/// Deletes a file, or a folder with everything in it. An empty `path` deletes all files of `owner`.
pub(crate) async fn delete(db: impl PgExecutor<'_>, owner: Uuid, path: &str) -> Result<()> {
    let query = sqlx::query!(
        "delete from artifacts
         where owner = $1 and (path = $2 or starts_with(path, $3))",
        owner,
        path,
        folder_prefix(path)
    );
    query.execute(db).await?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_follow_mlflows_rules() {
        for path in [
            "a/b c.txt",
            "100%.csv",
            "loss%step%1%timestamp%17.png",
            "12:30/log",
        ] {
            assert!(is_safe_path(path), "{path}");
        }
        for path in [
            "sample #3.txt",
            "a%23",
            "a%2523",
            "%2e%2e/a",
            "c:/a",
            "a%5Cb",
            "/a",
        ] {
            assert!(!is_safe_path(path), "{path}");
        }
    }
}
