//! Backs up a whole store into a folder, and restores it from there.
//!
//! | Path                | Holds                                                            |
//! |---------------------|------------------------------------------------------------------|
//! | `tables/<name>.zst` | A table in the text format of Postgres's `COPY`, zstd-compressed |
//! | `blobs/`            | A blob store with the blobs that those tables refer to           |
//! | `backup.json`       | The manifest, [`Backup`]                                         |
//!
//! All tables are read in one repeatable-read transaction, so the service may keep running. No
//! program such as `pg_dump` is needed, and any version of Postgres can load the result.
//!
//! This format is released: later versions must be able to restore it.

mod restore;
mod write;

use std::path::{Path, PathBuf};

use anyhow::Context;
use chrono::{DateTime, Utc};
use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};

pub(crate) use self::restore::restore;
pub(crate) use self::write::write;
use super::blobs::Blobs;
use super::{Hash, JobId, MIGRATOR, Store, Tx};
use crate::error::{Code, Result};
use crate::learn::Supervisor;

/// This file is written last, so a folder without it is not a finished backup.
const MANIFEST_FILE: &str = "backup.json";
const TABLES_FOLDER: &str = "tables";
const BLOBS_FOLDER: &str = "blobs";
const FORMAT_VERSION: u32 = 1;
const CONCURRENT_BLOB_COPIES: usize = 16;

/// A backup's manifest.
#[derive(Debug, Serialize, Deserialize)]
pub struct BackupManifest {
    /// The [`FORMAT_VERSION`] of the program that wrote the backup.
    format: u32,
    /// The last migration that had been applied to the tables.
    migration: i64,
    pub created_at: DateTime<Utc>,
    tables: Vec<String>,
    /// The name and the last value of each Postgres sequence.
    sequences: Vec<(String, i64)>,
    /// How many blobs the backup holds.
    pub blobs: u64,
    /// The blobs that the store referred to, but that were missing or corrupt.
    pub lost: Vec<Hash>,
}

fn table_path(folder: &Path, table: &str) -> PathBuf {
    folder.join(TABLES_FOLDER).join(format!("{table}.zst"))
}

/// Opens the blob store inside the backup's `folder`.
fn open_blobs(folder: &Path) -> anyhow::Result<Blobs> {
    let path = std::path::absolute(folder)?.join(BLOBS_FOLDER);
    let location = path.to_str().context("the folder's path is not Unicode")?;
    Blobs::open(location)
}

/// The last migration that this program knows.
fn newest_migration() -> i64 {
    let versions = MIGRATOR.iter().map(|migration| migration.version);
    versions.max().unwrap_or(0)
}

/// The last migration that was applied to the database, or `None` if it has had none.
async fn applied_migration(store: &Store) -> anyhow::Result<Option<i64>> {
    let query = sqlx::query_scalar("select to_regclass('_sqlx_migrations') is null");
    let is_unmigrated: bool = query.fetch_one(&store.db).await?;
    if is_unmigrated {
        return Ok(None);
    }

    let query = sqlx::query_scalar("select max(version) from _sqlx_migrations");
    Ok(query.fetch_one(&store.db).await?)
}

/// The tables that a backup holds, in alphabetical order. Their names are safe in SQL without
/// quotes.
///
/// The table `store` is left out, because a restored store gets an id of its own.
async fn list_tables(tx: &mut Tx) -> anyhow::Result<Vec<String>> {
    let query = sqlx::query_scalar!(
        r#"select tablename::text as "name!"
           from pg_tables
           where schemaname = current_schema()
             and tablename ~ '^[a-z][a-z_]*$'
             and tablename <> 'store'
           order by 1"#
    );
    let mut tables = query.fetch_all(&mut **tx).await?;

    // The schema may also hold tables of other programs.
    tables.retain(|table| is_created_by_migration(table));
    Ok(tables)
}

fn is_created_by_migration(table: &str) -> bool {
    let statement = format!("create table {table} (");
    MIGRATOR
        .iter()
        .any(|migration| migration.sql.as_str().contains(&statement))
}

async fn unfinished_jobs(tx: &mut Tx) -> anyhow::Result<Vec<JobId>> {
    let query = sqlx::query_scalar!(
        r#"select id as "id: JobId"
           from jobs
           where ended_at is null
           order by id"#
    );
    Ok(query.fetch_all(&mut **tx).await?)
}

/// Copies blobs, and returns the hashes of those that are missing or corrupt. They are not an
/// error here, because one bad blob must not prevent a backup of all the others.
async fn copy_blobs(
    source: &Blobs,
    target: &Blobs,
    hashes: &[Hash],
    supervisor: &dyn Supervisor,
) -> anyhow::Result<Vec<Hash>> {
    let mut copies = stream::iter(hashes)
        .map(async |hash| (hash, copy_blob(source, target, hash).await))
        .buffer_unordered(CONCURRENT_BLOB_COPIES)
        .enumerate();

    let mut lost = Vec::new();
    while let Some((done, (hash, was_copied))) = copies.next().await {
        supervisor.progress("copying blobs", done as u64, hashes.len() as u64)?;
        if !was_copied? {
            lost.push(hash.clone());
        }
    }
    Ok(lost)
}

/// Returns false if the blob is missing or corrupt.
async fn copy_blob(source: &Blobs, target: &Blobs, hash: &Hash) -> Result<bool> {
    match source.copy_to(target, hash).await {
        Ok(()) => Ok(true),
        Err(error) if error.code == Code::Damaged => Ok(false),
        Err(error) => Err(error),
    }
}
