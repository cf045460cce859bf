//! Collecting the blobs that nothing names, and dropping what has expired.
//!
//! A blob is written before its row, so an unnamed blob may be about to get a name. One sweep
//! therefore only sets it aside, where it can still be read. The next deletes it, or puts it back.

use std::collections::HashSet;
use std::time::Duration;

use chrono::{DateTime, Utc};
use futures_util::TryStreamExt;
use sqlx::PgExecutor;

use super::blobs::{Blobs, Shelf};
use super::events::retention;
use super::{Hash, Store, Tx, snapshots};
use crate::error::{Code, Error, Result};

/// The advisory lock that backups share, and that a sweep takes alone.
pub(super) const BLOBS_LOCK: i64 = 0x6d65_6c74;

/// Hashes, at a third of the memory of their text.
pub(super) type Names = HashSet<[u8; 32]>;

#[derive(Clone, Copy, Debug, Default)]
pub struct CollectedGarbage {
    pub set_aside: u64,
    pub deleted: u64,
    pub deleted_bytes: u64,
}

pub(super) struct Named {
    pub needed: Names,
    /// Those that the store would use if they were there.
    pub wanted: Names,
    /// Why `needed` is incomplete: a snapshot's list of blobs cannot be read.
    pub damage: Option<Error>,
}

pub(super) async fn named(tx: &mut Tx, blobs: &Blobs) -> Result<Named> {
    let (mut needed, mut wanted, mut manifests) = (Names::new(), Names::new(), Vec::new());
    let query = sqlx::query!(
        r#"select blob as "hash!", 'needed' as "role!" from (
               select blob from frames union all select blob from verdicts union all select blob from recordings where not discarded
               union all select blob from artifacts union all select blob from model_versions
           ) named where blob is not null
           union all select id, 'manifest' from snapshots
           union all select distinct value, 'wanted' from params where key = 'weights'
           union all select (regexp_matches(spec::text, '[0-9a-f]{64}', 'g'))[1], 'wanted' from jobs where ended_at is null"#
    );
    let mut rows = query.fetch(&mut **tx);
    while let Some(row) = rows.try_next().await? {
        let hash = Hash(row.hash);
        if row.role == "wanted" {
            &mut wanted
        } else {
            &mut needed
        }
        .extend(hash.bytes());
        manifests.extend((row.role == "manifest").then_some(hash));
    }
    let mut damage = None;
    for id in manifests {
        match snapshots::manifest(blobs, &id).await {
            Err(error) if error.code == Code::Damaged => damage = Some(error),
            manifest => needed.extend(manifest?.blobs().filter_map(Hash::bytes)),
        }
    }
    wanted.extend(Hash(crate::provision::imagenet::SHA256.into()).bytes());
    Ok(Named {
        needed,
        wanted,
        damage,
    })
}

/// Marks the blob store as used by this database. A sweep refuses one that has other marks.
pub async fn sign(store: &Store) -> Result<()> {
    let query = sqlx::query!(
        "select id, coalesce((select blob from frames limit 1), (select blob from recordings where blob is not null and not discarded limit 1),
                             (select blob from artifacts limit 1)) as sample from store"
    );
    let own = query.fetch_one(&store.db).await?;
    let marks = store.blobs.marks().await?;
    if marks.contains(&own.id.to_string()) {
        return Ok(());
    }
    // Unmarked blobs are ours only if we know one of them. Otherwise the database's URL may be a mistake.
    let knows_one = match own.sample {
        Some(hash) => store.blobs.contains(&hash.into()).await,
        None => false,
    };
    if marks.is_empty() && !knows_one && store.blobs.list(Shelf::Kept).try_next().await?.is_some() {
        store.blobs.mark("unknown").await?;
    }
    store.blobs.mark(&own.id.to_string()).await
}

pub async fn is_backing_up(db: impl PgExecutor<'_>) -> Result<bool> {
    let query = sqlx::query_scalar!(
        r#"select exists (
               select from pg_locks where locktype = 'advisory' and objid::bigint = $1 and mode = 'ShareLock'
                 and database = (select oid from pg_database where datname = current_database())
           ) as "any!""#,
        BLOBS_LOCK
    );
    Ok(query.fetch_one(db).await?)
}

/// Sweeps, unless any server has done so within `period`, or a backup is running. Events expire at `event_age`.
pub async fn sweep(
    store: &Store,
    period: Duration,
    event_age: Duration,
) -> Result<Option<CollectedGarbage>> {
    let mut tx = store.begin_patient("").await?;
    let locked = sqlx::query_scalar!("select pg_try_advisory_xact_lock($1)", BLOBS_LOCK);
    if locked.fetch_one(&mut *tx).await? != Some(true) {
        return Ok(None);
    }
    // A running job names its blobs only when it ends.
    let due = sqlx::query!(
        r#"select id, swept_at, least(now() - make_interval(secs => $1), (select min(created_at) from jobs where status = 'running')) as "cutoff!"
           from store where swept_at <= now() - make_interval(secs => $1)"#,
        period.as_secs_f64()
    );
    let Some(due) = due.fetch_optional(&mut *tx).await? else {
        return Ok(None);
    };
    // Noted before and after, so that the next sweep waits its period even if this one dies.
    note_sweep(store).await?;
    expire(&store.db).await?;
    retention::expire(&store.db, event_age).await?;
    if store.blobs.marks().await? != [due.id.to_string()] {
        tracing::warn!(
            "no blobs are collected, because the marks under stores/ show that another database uses them too"
        );
        return Ok(None);
    }
    sweep_scratch(store).await?;
    let Named {
        needed: mut names,
        wanted,
        damage,
    } = named(&mut tx, &store.blobs).await?;
    damage.map_or(Ok(()), Err)?;
    names.extend(wanted);
    let swept = sweep_blobs(&store.blobs, &names, due.cutoff, due.swept_at <= due.cutoff).await?;
    note_sweep(store).await.map(|()| Some(swept))
}

async fn note_sweep(store: &Store) -> Result<()> {
    sqlx::query!("update store set swept_at = now()")
        .execute(&store.db)
        .await?;
    Ok(())
}

async fn sweep_blobs(
    blobs: &Blobs,
    names: &Names,
    cutoff: DateTime<Utc>,
    may_delete: bool,
) -> Result<CollectedGarbage> {
    let (is_named, mut swept) = (
        |hash: &Hash| hash.bytes().is_none_or(|bytes| names.contains(&bytes)),
        CollectedGarbage::default(),
    );
    let mut aside = blobs.list(Shelf::Aside);
    while let Some(blob) = aside.try_next().await? {
        if is_named(&blob.hash) {
            blobs.shift(&blob.hash, Shelf::Aside, Shelf::Kept).await?;
        } else if may_delete {
            blobs.delete_aside(&blob.hash).await?;
            (swept.deleted, swept.deleted_bytes) =
                (swept.deleted + 1, swept.deleted_bytes + blob.size);
        }
    }
    let mut kept = blobs.list(Shelf::Kept);
    while let Some(blob) = kept.try_next().await? {
        if !is_named(&blob.hash) && blob.written_at < cutoff {
            blobs.shift(&blob.hash, Shelf::Kept, Shelf::Aside).await?;
            swept.set_aside += 1;
        }
    }
    Ok(swept)
}

/// Deletes what ended jobs left. An upload has no job until it is whole, so it gets a day.
async fn sweep_scratch(store: &Store) -> Result<()> {
    for (job, written_at) in store.blobs.scratches().await? {
        let ended = sqlx::query_scalar!(
            r#"select ended_at is not null as "ended!" from jobs where id = $1"#,
            job.0
        );
        if ended
            .fetch_optional(&store.db)
            .await?
            .unwrap_or_else(|| (Utc::now() - written_at).num_days() >= 1)
        {
            store.blobs.delete_scratch(job).await?;
        }
    }
    Ok(())
}

/// Forgets what has outlived its use, and the raw live data of processes that limit how long it is kept.
async fn expire(db: impl PgExecutor<'_>) -> Result<()> {
    let query = sqlx::query!(
        "with limited as (
             select name as process, now() - make_interval(secs => 86400 * (settings ->> 'keep_raw_days')::float8) as before from processes
         ), verdict as (
             update verdicts v set blob = null from limited l
             where v.process = l.process and created_at < before and blob is not null
               and not exists (select from frames where verdict_id = v.id)
               and review <> 'open'
         ), stream as (
             update recordings set discarded = true from datasets d join limited using (process)
             where d.id = dataset_id and ended_at < before and not discarded
         ), session as (
             delete from sessions where expires_at < now()
         ), answer as (
             delete from answers where created_at < now() - interval '7 days'
         )
         delete from deliveries where created_at < now() - interval '30 days'"
    );
    query.execute(db).await?;
    Ok(())
}
