//! Deletes the rows and scratch objects that are no longer needed.

use chrono::Utc;
use sqlx::PgExecutor;

use crate::error::Result;
use crate::store::Store;

/// An upload gets its job only once it is complete. Until then it is kept for this many days.
const MAX_UPLOAD_DAYS: i64 = 1;

/// Deletes the scratch objects of ended jobs and of abandoned uploads.
pub(super) async fn delete_unused_scratch(store: &Store) -> Result<()> {
    for (job, written_at) in store.blobs.last_scratch_writes().await? {
        let query = sqlx::query_scalar!(
            r#"select ended_at is not null as "ended!" from jobs where id = $1"#,
            job.0
        );
        let is_unused = match query.fetch_optional(&store.db).await? {
            Some(has_ended) => has_ended,
            None => (Utc::now() - written_at).num_days() >= MAX_UPLOAD_DAYS,
        };
        if is_unused {
            store.blobs.delete_scratch(job).await?;
        }
    }
    Ok(())
}

/// Deletes expired sessions, old idempotent responses (the table `answers`) and old entries of the
/// webhooks' delivery log.
///
/// It also drops the references to raw live data that is older than its process's `keep_raw_days`,
/// so that those blobs become garbage. A verdict keeps its frame if a dataset holds that frame, or
/// while it waits for a review.
pub(super) async fn expire_rows(db: impl PgExecutor<'_>) -> Result<()> {
    // `before` is null for a process without `keep_raw_days`, and no comparison with null is true.
    let query = sqlx::query!(
        "with limited as (
             select name as process,
                    now() - make_interval(secs => 86400 * (settings ->> 'keep_raw_days')::float8)
                        as before
             from processes
         ), verdict as (
             update verdicts v
             set blob = null
             from limited l
             where v.process = l.process
               and created_at < before
               and blob is not null
               and not exists (select from frames where verdict_id = v.id)
               and review <> 'open'
         ), stream as (
             update recordings
             set discarded = true
             from datasets d
             join limited using (process)
             where d.id = dataset_id and ended_at < before and not discarded
         ), session as (
             delete from sessions
             where expires_at < now()
         ), idempotent_response as (
             delete from answers
             where created_at < now() - interval '7 days'
         )
         delete from deliveries
         where created_at < now() - interval '30 days'"
    );
    query.execute(db).await?;
    Ok(())
}
