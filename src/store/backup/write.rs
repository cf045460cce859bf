//! Writes a backup while the service keeps running.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, ensure};
use chrono::Utc;
use futures_util::TryStreamExt;

use super::{
    BackupManifest, FORMAT_VERSION, MANIFEST_FILE, TABLES_FOLDER, applied_migration, copy_blobs,
    list_tables, newest_migration, open_blobs, table_path, unfinished_jobs,
};
use crate::learn::Supervisor;
use crate::platform;
use crate::store::blobs::Blobs;
use crate::store::upkeep::{self, BlobReferences};
use crate::store::{BEGIN_CONSISTENT_READ, Hash, Store, Tx};

const ZSTD_LEVEL: i32 = 1;

/// Backs up `store` into `folder`, which must be empty or not exist yet.
pub(crate) async fn write(
    store: &Store,
    folder: &Path,
    supervisor: &dyn Supervisor,
) -> anyhow::Result<BackupManifest> {
    let migration = applied_migration(store)
        .await?
        .context("this database holds no Meltwatch store")?;
    ensure!(
        migration == newest_migration(),
        "the store belongs to another release of Meltwatch; back it up with the one that serves it"
    );
    create_folder(folder)?;
    let target = open_blobs(folder)?;

    // The lock comes first, so that no blob that the tables refer to is deleted from here on.
    let lock = upkeep::block_garbage_collection(store).await?;

    let mut tx = store
        .begin_without_idle_timeout(BEGIN_CONSISTENT_READ)
        .await?;
    let created_at = Utc::now();
    let tables = list_tables(&mut tx).await?;
    for (done, table) in tables.iter().enumerate() {
        supervisor.progress("copying tables", done as u64, tables.len() as u64)?;
        write_table(&mut tx, folder, table).await?;
    }
    let sequences = read_sequences(&mut tx, &tables).await?;
    let jobs = unfinished_jobs(&mut tx).await?;
    let references = BlobReferences::read(&mut tx, &store.blobs).await?;
    drop(tx);

    let hashes = blobs_to_copy(&store.blobs, &references).await?;
    let lost = copy_blobs(&store.blobs, &target, &hashes, supervisor).await?;
    for job in jobs {
        store.blobs.copy_scratch(job, &target).await?;
    }

    // This fails if the lock was lost together with its connection.
    lock.commit().await?;

    let backup = BackupManifest {
        format: FORMAT_VERSION,
        migration,
        created_at,
        tables,
        sequences,
        blobs: (hashes.len() - lost.len()) as u64,
        lost,
    };
    write_manifest(folder, &backup)?;
    Ok(backup)
}

fn create_folder(folder: &Path) -> anyhow::Result<()> {
    let has_entries = folder
        .read_dir()
        .is_ok_and(|mut entries| entries.next().is_some());
    ensure!(!has_entries, "{} is not empty", folder.display());

    // The tables hold the secrets of webhooks.
    platform::create_private_folder(&folder.join(TABLES_FOLDER))?;
    Ok(())
}

async fn write_table(tx: &mut Tx, folder: &Path, table: &str) -> anyhow::Result<()> {
    let file = File::create(table_path(folder, table))?;
    let mut encoder = zstd::Encoder::new(file, ZSTD_LEVEL)?;
    encoder.include_checksum(true)?;

    let mut rows = tx.copy_out_raw(&format!("copy {table} to stdout")).await?;
    while let Some(bytes) = rows.try_next().await? {
        encoder.write_all(&bytes)?;
    }

    let file = encoder.finish()?;
    file.sync_all()?;
    Ok(())
}

/// The name and the last value of each sequence that has given ids to one of `tables`.
async fn read_sequences(tx: &mut Tx, tables: &[String]) -> anyhow::Result<Vec<(String, i64)>> {
    let query = sqlx::query!(
        r#"select sequencename::text as "name!", last_value as "value!"
           from pg_sequences
           where schemaname = current_schema()
             and last_value is not null
             and regexp_replace(sequencename, '_id_seq$', '') = any($1)"#,
        tables
    );
    let rows = query.fetch_all(&mut **tx).await?;
    Ok(rows.into_iter().map(|row| (row.name, row.value)).collect())
}

/// All required blobs, and the optional ones that exist.
async fn blobs_to_copy(blobs: &Blobs, references: &BlobReferences) -> anyhow::Result<Vec<Hash>> {
    let mut hashes: Vec<Hash> = references.required.iter().map(Hash::from_bytes).collect();
    for bytes in references.optional.difference(&references.required) {
        let hash = Hash::from_bytes(bytes);
        if blobs.contains(&hash).await? {
            hashes.push(hash);
        }
    }
    Ok(hashes)
}

/// Finishes the backup. A new file survives a power loss only once its folder has been synced, so
/// the folder of the tables is synced before the manifest appears.
fn write_manifest(folder: &Path, backup: &BackupManifest) -> anyhow::Result<()> {
    platform::sync_folder(&folder.join(TABLES_FOLDER))?;

    let mut manifest = File::create(folder.join(MANIFEST_FILE))?;
    manifest.write_all(&serde_json::to_vec_pretty(backup)?)?;
    manifest.sync_all()?;

    platform::sync_folder(folder)?;
    Ok(())
}
