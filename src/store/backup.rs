//! A whole store as a folder: each table as Postgres's `COPY` text, and the blobs that those name.
//!
//! The tables are read in one snapshot, so the service may keep running. No Postgres program is
//! needed, and any version of Postgres can take the result.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use sqlx::AssertSqlSafe;

use super::blobs::{Blobs, Shelf};
use super::events::retention;
use super::queue::{self, QueuePosition};
use super::upkeep::{self, BLOBS_LOCK, Named};
use super::{Hash, JobId, MIGRATOR, Store, Tx};
use crate::learn::Supervisor;

/// Written last, so a folder without it is no backup.
const MANIFEST: &str = "backup.json";
const FORMAT: u32 = 1;
const PARALLEL: usize = 16;

#[derive(Debug, Serialize, Deserialize)]
pub struct Backup {
    format: u32,
    migration: i64,
    pub created_at: chrono::DateTime<chrono::Utc>,
    tables: Vec<String>,
    sequences: Vec<(String, i64)>,
    pub blobs: u64,
    /// Blobs that the store named and could not give.
    pub lost: Vec<Hash>,
}

fn newest_migration() -> i64 {
    MIGRATOR
        .iter()
        .map(|migration| migration.version)
        .max()
        .unwrap_or(0)
}

async fn applied_migration(store: &Store) -> anyhow::Result<Option<i64>> {
    if sqlx::query_scalar("select to_regclass('_sqlx_migrations') is null")
        .fetch_one(&store.db)
        .await?
    {
        return Ok(None);
    }
    Ok(
        sqlx::query_scalar("select max(version) from _sqlx_migrations")
            .fetch_one(&store.db)
            .await?,
    )
}

/// The names need no quotes. A restored store gets an identity of its own, so `store` is left out.
async fn tables(tx: &mut Tx) -> anyhow::Result<Vec<String>> {
    let query = sqlx::query_scalar!(
        r#"select tablename::text as "name!" from pg_tables
           where schemaname = current_schema() and tablename ~ '^[a-z][a-z_]*$' and tablename <> 'store' order by 1"#
    );
    // The schema may hold tables of other programs.
    let is_ours = |table: &String| {
        MIGRATOR.iter().any(|migration| {
            migration
                .sql
                .as_str()
                .contains(&format!("create table {table} ("))
        })
    };
    Ok(query
        .fetch_all(&mut **tx)
        .await?
        .into_iter()
        .filter(is_ours)
        .collect())
}

async fn unfinished_jobs(tx: &mut Tx) -> anyhow::Result<Vec<JobId>> {
    let query = sqlx::query_scalar!(
        r#"select id as "id: JobId" from jobs where ended_at is null order by id"#
    );
    Ok(query.fetch_all(&mut **tx).await?)
}

fn blobs_in(folder: &Path) -> anyhow::Result<Blobs> {
    Blobs::open(
        std::path::absolute(folder)?
            .join("blobs")
            .to_str()
            .context("the folder's path is not Unicode")?,
    )
}

pub async fn write(
    store: &Store,
    folder: &Path,
    supervisor: &dyn Supervisor,
) -> anyhow::Result<Backup> {
    let migration = applied_migration(store)
        .await?
        .context("this database holds no Meltwatch store")?;
    ensure!(
        migration == newest_migration(),
        "the store belongs to another release of Meltwatch; back it up with the one that serves it"
    );
    ensure!(
        !folder
            .read_dir()
            .is_ok_and(|mut entries| entries.next().is_some()),
        "{} is not empty",
        folder.display()
    );
    // The tables hold the secrets of webhooks.
    std::os::unix::fs::DirBuilderExt::mode(std::fs::DirBuilder::new().recursive(true), 0o700)
        .create(folder.join("tables"))?;
    let target = blobs_in(folder)?;

    // Taken before the snapshot: from here on, nothing that the snapshot may name is deleted.
    let mut lock = store.begin_patient("").await?;
    sqlx::query!("select pg_advisory_xact_lock_shared($1)::text", BLOBS_LOCK)
        .fetch_one(&mut *lock)
        .await?;
    let mut tx = store
        .begin_patient("isolation level repeatable read, read only")
        .await?;
    let (created_at, tables) = (chrono::Utc::now(), tables(&mut tx).await?);
    for (done, table) in tables.iter().enumerate() {
        supervisor.progress("copying tables", done as u64, tables.len() as u64)?;
        let mut file =
            zstd::Encoder::new(File::create(folder.join(format!("tables/{table}.zst")))?, 1)?;
        file.include_checksum(true)?;
        let mut rows = tx.copy_out_raw(&format!("copy {table} to stdout")).await?;
        while let Some(bytes) = rows.try_next().await? {
            file.write_all(&bytes)?;
        }
        file.finish()?.sync_all()?;
    }
    let sequences = sqlx::query!(
        r#"select sequencename::text as "name!", last_value as "value!" from pg_sequences
           where schemaname = current_schema() and last_value is not null and regexp_replace(sequencename, '_id_seq$', '') = any($1)"#,
        &tables
    );
    let sequences = sequences
        .fetch_all(&mut *tx)
        .await?
        .into_iter()
        .map(|row| (row.name, row.value))
        .collect();
    let (jobs, Named { needed, wanted, .. }) = (
        unfinished_jobs(&mut tx).await?,
        upkeep::named(&mut tx, &store.blobs).await?,
    );
    drop(tx);

    let mut hashes = Vec::from_iter(needed.iter().map(|bytes| Hash(hex::encode(bytes))));
    for hash in wanted
        .difference(&needed)
        .map(|bytes| Hash(hex::encode(bytes)))
    {
        hashes.extend(store.blobs.contains(&hash).await.then_some(hash));
    }
    let lost = copy_blobs(&store.blobs, &target, &hashes, supervisor).await?;
    for job in jobs {
        store.blobs.copy_scratch(job, &target).await?;
    }
    // This fails if the lock was lost with its connection.
    lock.commit().await?;

    let backup = Backup {
        format: FORMAT,
        migration,
        created_at,
        tables,
        sequences,
        blobs: (hashes.len() - lost.len()) as u64,
        lost,
    };
    File::open(folder.join("tables"))?.sync_all()?;
    let mut manifest = File::create(folder.join(MANIFEST))?;
    manifest.write_all(&serde_json::to_vec_pretty(&backup)?)?;
    manifest.sync_all()?;
    File::open(folder)?.sync_all()?;
    Ok(backup)
}

/// Returns those that are missing or corrupt. One bad blob must not cost a backup of all the others.
async fn copy_blobs(
    from: &Blobs,
    to: &Blobs,
    hashes: &[Hash],
    supervisor: &dyn Supervisor,
) -> anyhow::Result<Vec<Hash>> {
    let copy = async |hash: &Hash| match from.find(hash).await? {
        Some(bytes) => to.put(bytes).await.map(|_| None),
        None => Ok(Some(hash.clone())),
    };
    let (mut copies, mut lost) = (
        stream::iter(hashes)
            .map(copy)
            .buffer_unordered(PARALLEL)
            .enumerate(),
        Vec::new(),
    );
    while let Some((done, outcome)) = copies.next().await {
        supervisor.progress("copying blobs", done as u64, hashes.len() as u64)?;
        lost.extend(outcome?);
    }
    Ok(lost)
}

/// Fills an empty store. Its tables appear all at once or not at all.
pub async fn restore(
    store: &Store,
    folder: &Path,
    supervisor: &dyn Supervisor,
) -> anyhow::Result<Backup> {
    let manifest = std::fs::read(folder.join(MANIFEST))
        .with_context(|| format!("{} holds no finished backup", folder.display()))?;
    let backup: Backup =
        serde_json::from_slice(&manifest).context("the backup's manifest is damaged")?;
    ensure!(
        backup.format <= FORMAT && backup.migration <= newest_migration(),
        "a newer Meltwatch wrote this backup; upgrade to restore it"
    );
    ensure!(
        applied_migration(store)
            .await?
            .is_none_or(|applied| applied == backup.migration),
        "the database is not empty"
    );
    MIGRATOR.run_to(backup.migration, &store.db).await?;
    queue::migrate(store).await?;

    upkeep::sign(store).await?;

    let mut tx = store.begin_patient("").await?;
    let tables = tables(&mut tx).await?;
    ensure!(
        tables == backup.tables,
        "the backup's list of tables is damaged"
    );
    sqlx::raw_sql(AssertSqlSafe(format!("lock table {}", tables.join(", "))))
        .execute(&mut *tx)
        .await?;
    for table in &tables {
        // Migrations leave one process and one experiment.
        let own = u8::from(["processes", "experiments"].contains(&table.as_str()));
        let more = sqlx::query_scalar(AssertSqlSafe(format!(
            "select exists (select from {table} offset {own})"
        )));
        let has_rows: bool = more.fetch_one(&mut *tx).await?;
        ensure!(
            !has_rows,
            "the store is not empty; restore into a new data folder or database"
        );
    }

    let source = blobs_in(folder)?;
    let hashes: Vec<Hash> = source
        .list(Shelf::Kept)
        .map_ok(|blob| blob.hash)
        .try_collect()
        .await?;
    let lost = copy_blobs(&source, &store.blobs, &hashes, supervisor).await?;
    let missing = backup
        .blobs
        .saturating_sub((hashes.len() - lost.len()) as u64);
    ensure!(
        missing == 0,
        "{missing} of the backup's blobs are missing or corrupt"
    );

    load_tables(&mut tx, folder, &backup, supervisor).await?;
    retention::skip_used_ids(&mut tx).await?;
    // A checkpoint may be newer than the metrics in the snapshot, so training starts again.
    sqlx::query!("update jobs set status = 'scheduled', checkpoint = null where ended_at is null")
        .execute(&mut *tx)
        .await?;
    for job in unfinished_jobs(&mut tx).await? {
        source.copy_scratch(job, &store.blobs).await?;
        queue::issue_ticket(store, &mut tx, job, QueuePosition::default()).await?;
    }
    tx.commit().await?;
    sqlx::raw_sql("analyze").execute(&store.db).await?;
    Ok(backup)
}

async fn load_tables(
    tx: &mut Tx,
    folder: &Path,
    backup: &Backup,
    supervisor: &dyn Supervisor,
) -> anyhow::Result<()> {
    // Runs and jobs refer to each other, so no order of tables would do. The keys are checked when they return.
    let keys = sqlx::query!(
        r#"select format('alter table %s drop constraint %I;', conrelid::regclass, conname) as "drop!",
                  format('alter table %s add constraint %I %s;', conrelid::regclass, conname, pg_get_constraintdef(oid)) as "add!"
           from pg_constraint where contype = 'f' and conrelid::regclass::text = any($1)"#,
        &backup.tables
    );
    let (mut before, mut after): (String, String) = keys
        .fetch_all(&mut **tx)
        .await?
        .into_iter()
        .map(|key| (key.drop, key.add))
        .unzip();
    for table in &backup.tables {
        before += &format!("delete from {table}; alter table {table} disable trigger user;");
        after += &format!("alter table {table} enable trigger user;");
    }
    sqlx::raw_sql(AssertSqlSafe(before))
        .execute(&mut **tx)
        .await?;
    let mut buffer = vec![0; 1 << 20];
    for (done, table) in backup.tables.iter().enumerate() {
        supervisor.progress("loading tables", done as u64, backup.tables.len() as u64)?;
        let damaged = || format!("cannot read the backup's table {table}");
        let mut file = zstd::Decoder::new(
            File::open(folder.join(format!("tables/{table}.zst"))).with_context(damaged)?,
        )?;
        let mut copy = tx.copy_in_raw(&format!("copy {table} from stdin")).await?;
        while let length @ 1.. = file.read(&mut buffer).with_context(damaged)? {
            copy.send(&buffer[..length]).await?;
        }
        copy.finish().await.with_context(damaged)?;
    }
    sqlx::raw_sql(AssertSqlSafe(after))
        .execute(&mut **tx)
        .await?;
    for (name, value) in &backup.sequences {
        sqlx::query!("select setval($1::text::regclass, $2)", name, value)
            .fetch_one(&mut **tx)
            .await?;
    }
    Ok(())
}
