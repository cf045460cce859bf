//! Garbage collection: deletes unreferenced blobs, leftover scratch objects and expired rows.
//!
//! A blob is written before the row that refers to it, so an unreferenced blob may be about to get
//! a reference. Blobs are therefore collected in two phases. One collection only sets such a blob
//! aside, where it can still be read. The next one deletes it, or puts it back if it has a
//! reference by then.

mod expiry;
mod marks;
mod references;

use std::collections::HashSet;
use std::time::Duration;

use chrono::{DateTime, Utc};
use futures_util::TryStreamExt;
use sqlx::PgExecutor;
use uuid::Uuid;

pub(super) use self::marks::mark_blob_store;
pub(super) use self::references::BlobReferences;
use super::blobs::{BlobArea, Blobs};
use super::events::retention;
use super::hash::HashBytes;
use super::{Hash, Store, Tx};
use crate::error::Result;

/// The key of a Postgres advisory lock, "melt" in ASCII. Backups hold the lock in shared mode, and
/// garbage collection holds it exclusively.
const BLOBS_LOCK: i64 = 0x6d65_6c74;

/// What one garbage collection did.
#[derive(Clone, Copy, Debug, Default)]
pub struct CollectedGarbage {
    /// How many unreferenced blobs it set aside for the next collection.
    pub set_aside: u64,
    /// How many blobs it deleted.
    pub deleted: u64,
    pub deleted_bytes: u64,
}

/// A garbage collection whose time has come.
struct DueCollection {
    store_id: Uuid,
    /// When the previous collection ran.
    previous_at: DateTime<Utc>,
    /// A blob that was written since this time may still get its reference.
    cutoff: DateTime<Utc>,
}

/// Waits for a running garbage collection, and prevents others until the returned transaction ends.
pub(super) async fn block_garbage_collection(store: &Store) -> Result<Tx> {
    let mut tx = store.begin_without_idle_timeout("begin").await?;
    let query = sqlx::query!("select pg_advisory_xact_lock_shared($1)::text", BLOBS_LOCK);
    query.fetch_one(&mut *tx).await?;
    Ok(tx)
}

/// Whether a backup of this database is running, which its shared advisory lock shows.
pub(crate) async fn is_backing_up(db: impl PgExecutor<'_>) -> Result<bool> {
    let query = sqlx::query_scalar!(
        r#"select exists (
               select from pg_locks
               where locktype = 'advisory'
                 and objid::bigint = $1
                 and mode = 'ShareLock'
                 and database = (select oid from pg_database where datname = current_database())
           ) as "any!""#,
        BLOBS_LOCK
    );
    Ok(query.fetch_one(db).await?)
}

/// Collects garbage, including the events that are older than `max_event_age`.
///
/// Returns `None` if no blobs were looked at: because some server has collected within `period`, a
/// backup or another collection is running, or another database uses the same blob store.
pub(crate) async fn collect_garbage(
    store: &Store,
    period: Duration,
    max_event_age: Duration,
) -> Result<Option<CollectedGarbage>> {
    let mut tx = store.begin_without_idle_timeout("begin").await?;
    let try_lock = sqlx::query_scalar!("select pg_try_advisory_xact_lock($1)", BLOBS_LOCK);
    let is_locked = try_lock.fetch_one(&mut *tx).await? == Some(true);
    if !is_locked {
        return Ok(None);
    }
    let Some(due) = due_collection(&mut tx, period).await? else {
        return Ok(None);
    };

    // The time is recorded at the start as well as at the end, so that the next collection waits
    // for a whole period even if this one crashes.
    record_collection_time(store).await?;
    expiry::expire_rows(&store.db).await?;
    retention::expire(&store.db, max_event_age).await?;

    if store.blobs.database_markers().await? != [due.store_id.to_string()] {
        tracing::warn!(
            "no blobs are collected, because the marks under stores/ show that another database \
             uses them too"
        );
        return Ok(None);
    }

    expiry::delete_unused_scratch(store).await?;
    let references = BlobReferences::read(&mut tx, &store.blobs).await?;
    let collected = collect_blobs(&store.blobs, &references.into_all()?, &due).await?;
    record_collection_time(store).await?;
    Ok(Some(collected))
}

/// Returns `None` if the last collection was less than `period` ago.
async fn due_collection(tx: &mut Tx, period: Duration) -> Result<Option<DueCollection>> {
    // A job writes the references to its blobs only when it ends, so the cutoff lies no later than
    // the creation of the oldest running job.
    let query = sqlx::query_as!(
        DueCollection,
        r#"select id as store_id,
                  swept_at as previous_at,
                  least(
                      now() - make_interval(secs => $1),
                      (select min(created_at) from jobs where status = 'running')
                  ) as "cutoff!"
           from store
           where swept_at <= now() - make_interval(secs => $1)"#,
        period.as_secs_f64()
    );
    Ok(query.fetch_optional(&mut **tx).await?)
}

async fn record_collection_time(store: &Store) -> Result<()> {
    let query = sqlx::query!("update store set swept_at = now()");
    query.execute(&store.db).await?;
    Ok(())
}

/// Deletes or puts back the blobs that were set aside earlier, and then sets aside those that are
/// unreferenced now.
async fn collect_blobs(
    blobs: &Blobs,
    referenced: &HashSet<HashBytes>,
    due: &DueCollection,
) -> Result<CollectedGarbage> {
    // A file whose name is not a hash is never collected.
    let must_keep = |hash: &Hash| {
        hash.to_bytes()
            .is_none_or(|hash| referenced.contains(&hash))
    };
    // A job that is older than the previous collection may yet refer to a blob that was set aside.
    let may_delete = due.previous_at <= due.cutoff;
    let mut collected = CollectedGarbage::default();

    let mut aside = blobs.list(BlobArea::Trash);
    while let Some(blob) = aside.try_next().await? {
        if must_keep(&blob.hash) {
            blobs
                .move_blob(&blob.hash, BlobArea::Trash, BlobArea::Main)
                .await?;
        } else if may_delete {
            blobs.delete_from_trash(&blob.hash).await?;
            collected.deleted += 1;
            collected.deleted_bytes += blob.size;
        }
    }

    let mut kept = blobs.list(BlobArea::Main);
    while let Some(blob) = kept.try_next().await? {
        if !must_keep(&blob.hash) && blob.written_at < due.cutoff {
            blobs
                .move_blob(&blob.hash, BlobArea::Main, BlobArea::Trash)
                .await?;
            collected.set_aside += 1;
        }
    }
    Ok(collected)
}
