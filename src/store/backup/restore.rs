//! Restores a backup into an empty store.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, ensure};
use futures_util::TryStreamExt;
use sqlx::AssertSqlSafe;

use super::{
    BackupManifest, FORMAT_VERSION, MANIFEST_FILE, applied_migration, copy_blobs, list_tables,
    newest_migration, open_blobs, table_path, unfinished_jobs,
};
use crate::learn::Supervisor;
use crate::store::blobs::{BlobArea, Blobs};
use crate::store::events::retention;
use crate::store::queue::{self, QueuePosition};
use crate::store::{Hash, MIGRATOR, Store, Tx, upkeep};

/// The migrations insert one row into each of these: the default process and experiment.
const TABLES_WITH_DEFAULT_ROW: [&str; 2] = ["processes", "experiments"];
const COPY_BUFFER_BYTES: usize = 1 << 20;

/// Fills an empty store from the backup in `folder`. All tables are loaded in one transaction, so
/// they appear together or not at all.
pub(crate) async fn restore(
    store: &Store,
    folder: &Path,
    supervisor: &dyn Supervisor,
) -> anyhow::Result<BackupManifest> {
    let backup = read_manifest(folder)?;
    create_schema(store, backup.migration).await?;
    upkeep::mark_blob_store(store).await?;

    let mut tx = store.begin_without_idle_timeout("begin").await?;
    let tables = list_tables(&mut tx).await?;
    ensure!(
        tables == backup.tables,
        "the backup's list of tables is damaged"
    );
    lock_empty_tables(&mut tx, &tables).await?;

    let source = open_blobs(folder)?;
    restore_blobs(&source, &store.blobs, backup.blobs, supervisor).await?;
    load_tables(&mut tx, folder, &tables, supervisor).await?;
    set_sequences(&mut tx, &backup.sequences).await?;
    retention::skip_used_ids(&mut tx).await?;
    requeue_unfinished_jobs(store, &mut tx, &source).await?;
    tx.commit().await?;

    // The query planner has no statistics on the new rows yet.
    sqlx::raw_sql("analyze").execute(&store.db).await?;
    Ok(backup)
}

fn read_manifest(folder: &Path) -> anyhow::Result<BackupManifest> {
    let json = std::fs::read(folder.join(MANIFEST_FILE))
        .with_context(|| format!("{} holds no finished backup", folder.display()))?;
    let backup: BackupManifest =
        serde_json::from_slice(&json).context("the backup's manifest is damaged")?;
    ensure!(
        backup.format <= FORMAT_VERSION && backup.migration <= newest_migration(),
        "a newer Meltwatch wrote this backup; upgrade to restore it"
    );
    Ok(backup)
}

/// Migrates the database as far as the backup's `migration`. Any later migrations are applied when
/// the store is next opened.
async fn create_schema(store: &Store, migration: i64) -> anyhow::Result<()> {
    if let Some(applied) = applied_migration(store).await? {
        ensure!(applied == migration, "the database is not empty");
    }
    MIGRATOR.run_to(migration, &store.db).await?;
    queue::migrate(store).await
}

/// Locks `tables` until the transaction ends, and fails unless they are as the migrations left
/// them.
async fn lock_empty_tables(tx: &mut Tx, tables: &[String]) -> anyhow::Result<()> {
    execute(tx, format!("lock table {}", tables.join(", "))).await?;

    for table in tables {
        let has_default_row = TABLES_WITH_DEFAULT_ROW.contains(&table.as_str());
        let default_rows = u8::from(has_default_row);
        let statement = format!("select exists (select from {table} offset {default_rows})");
        let query = sqlx::query_scalar(AssertSqlSafe(statement));
        let has_other_rows: bool = query.fetch_one(&mut **tx).await?;
        ensure!(
            !has_other_rows,
            "the store is not empty; restore into a new data folder or database"
        );
    }
    Ok(())
}

/// Copies all blobs of `source`, and fails if fewer than `expected_count` are intact.
async fn restore_blobs(
    source: &Blobs,
    target: &Blobs,
    expected_count: u64,
    supervisor: &dyn Supervisor,
) -> anyhow::Result<()> {
    let listing = source.list(BlobArea::Main);
    let hashes: Vec<Hash> = listing.map_ok(|blob| blob.hash).try_collect().await?;
    let lost = copy_blobs(source, target, &hashes, supervisor).await?;

    let copied_count = (hashes.len() - lost.len()) as u64;
    let missing_count = expected_count.saturating_sub(copied_count);
    ensure!(
        missing_count == 0,
        "{missing_count} of the backup's blobs are missing or corrupt"
    );
    Ok(())
}

/// Replaces the rows of `tables` with those in the backup.
///
/// Runs and jobs refer to each other, so no order of loading would satisfy the foreign keys. They
/// are therefore dropped first, and Postgres checks them when they are added again. Triggers are
/// disabled meanwhile.
async fn load_tables(
    tx: &mut Tx,
    folder: &Path,
    tables: &[String],
    supervisor: &dyn Supervisor,
) -> anyhow::Result<()> {
    let query = sqlx::query!(
        r#"select format('alter table %s drop constraint %I;',
                         conrelid::regclass, conname) as "drop!",
                  format('alter table %s add constraint %I %s;',
                         conrelid::regclass, conname, pg_get_constraintdef(oid)) as "add!"
           from pg_constraint
           where contype = 'f' and conrelid::regclass::text = any($1)"#,
        tables
    );
    let foreign_keys = query.fetch_all(&mut **tx).await?;

    let mut before_load = String::new();
    let mut after_load = String::new();
    for foreign_key in foreign_keys {
        before_load += &foreign_key.drop;
        after_load += &foreign_key.add;
    }
    for table in tables {
        before_load += &format!("delete from {table}; alter table {table} disable trigger user;");
        after_load += &format!("alter table {table} enable trigger user;");
    }

    execute(tx, before_load).await?;
    let mut buffer = vec![0; COPY_BUFFER_BYTES];
    for (done, table) in tables.iter().enumerate() {
        supervisor.progress("loading tables", done as u64, tables.len() as u64)?;
        load_table(tx, folder, table, &mut buffer).await?;
    }
    execute(tx, after_load).await
}

async fn load_table(
    tx: &mut Tx,
    folder: &Path,
    table: &str,
    buffer: &mut [u8],
) -> anyhow::Result<()> {
    let unreadable = || format!("cannot read the backup's table {table}");
    let file = File::open(table_path(folder, table)).with_context(unreadable)?;
    let mut decoder = zstd::Decoder::new(file)?;

    let mut copy = tx.copy_in_raw(&format!("copy {table} from stdin")).await?;
    loop {
        let length = decoder.read(buffer).with_context(unreadable)?;
        if length == 0 {
            break;
        }
        copy.send(&buffer[..length]).await?;
    }
    copy.finish().await.with_context(unreadable)?;
    Ok(())
}

async fn set_sequences(tx: &mut Tx, sequences: &[(String, i64)]) -> anyhow::Result<()> {
    for (name, last_value) in sequences {
        let query = sqlx::query!("select setval($1::text::regclass, $2)", name, last_value);
        query.fetch_one(&mut **tx).await?;
    }
    Ok(())
}

/// Queues the jobs that had not ended at the time of the backup, with their uploads from `source`.
async fn requeue_unfinished_jobs(store: &Store, tx: &mut Tx, source: &Blobs) -> anyhow::Result<()> {
    // A checkpoint may be newer than the metrics in the backup, so training starts afresh.
    let query = sqlx::query!(
        "update jobs
         set status = 'scheduled', checkpoint = null
         where ended_at is null"
    );
    query.execute(&mut **tx).await?;

    for job in unfinished_jobs(tx).await? {
        source.copy_scratch(job, &store.blobs).await?;
        queue::issue_ticket(store, tx, job, QueuePosition::default()).await?;
    }
    Ok(())
}

/// Runs SQL that was put together from names in Postgres's own catalog.
async fn execute(tx: &mut Tx, statements: String) -> anyhow::Result<()> {
    let query = sqlx::raw_sql(AssertSqlSafe(statements));
    query.execute(&mut **tx).await?;
    Ok(())
}
