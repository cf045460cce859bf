//! How long events are kept, and telling a reader who comes too late.

use std::time::Duration;

use sqlx::PgExecutor;

use super::EventKind;
use crate::error::{Code, Result};
use crate::store::Tx;

/// Deletes the events that are older than `age`, except those that a webhook has yet to get. The newest one
/// stays too, since it marks the end of the log.
pub async fn expire(db: impl PgExecutor<'_>, age: Duration) -> Result<()> {
    let query = sqlx::query!(
        "with expired as (
             delete from events e
             where created_at < now() - make_interval(secs => $1) and id < (select max(id) from events)
               and not exists (
                   select from webhooks w where e.id > w.after and e.kind = any(w.kinds) and (w.process is null or w.process = e.process))
             returning process, kind, id
         )
         insert into expired_events select process, kind, max(id) from expired group by 1, 2
         on conflict (process, kind) do update set last_id = greatest(expired_events.last_id, excluded.last_id)",
        age.as_secs_f64()
    );
    query.execute(db).await?;
    Ok(())
}

/// Refuses to continue `after` an event if later ones of these `kinds` have expired. No kinds stand for all, and
/// 0 for the oldest event that is kept.
pub async fn check(
    db: impl PgExecutor<'_>,
    process: Option<&str>,
    kinds: &[EventKind],
    after: i64,
) -> Result<()> {
    if after <= 0 {
        return Ok(());
    }
    let query = sqlx::query_scalar!(
        "select max(last_id) from expired_events
         where last_id > $1 and ($2::text is null or process = $2) and (cardinality($3::text[]) = 0 or kind = any($3))",
        after,
        process,
        kinds as _
    );
    match query.fetch_one(db).await? {
        Some(last) => {
            let detail = format!(
                "events up to {last} have expired; read the lists anew, and continue after that id"
            );
            Err(Code::EventsExpired
                .because(detail)
                .in_field("after")
                .after_event(last))
        }
        None => Ok(()),
    }
}

/// Lets ids continue from the microseconds since 1970. No store draws ids that fast, so a restored one never
/// gives an id that the original gave after its backup. They stay below 2^53, which JSON holds exactly.
pub async fn skip_used_ids(tx: &mut Tx) -> Result<()> {
    let query = sqlx::query!(
        "select setval('events_id_seq', greatest(nextval('events_id_seq'), (extract(epoch from clock_timestamp()) * 1e6)::bigint))"
    );
    query.fetch_one(&mut **tx).await?;
    Ok(())
}
