//! Deletes old events, and tells a reader when it has missed some because of that.
//!
//! For each process and kind, the table `expired_events` holds the id of the last deleted event.

use std::time::Duration;

use sqlx::PgExecutor;

use super::EventKind;
use crate::error::{Code, Result};
use crate::store::Tx;

/// Deletes the events that are older than `max_age`.
///
/// An event stays while a webhook has yet to receive it. The newest event always stays, because its
/// id marks the end of the log.
pub(crate) async fn expire(db: impl PgExecutor<'_>, max_age: Duration) -> Result<()> {
    let query = sqlx::query!(
        "with expired as (
             delete from events e
             where created_at < now() - make_interval(secs => $1)
               and id < (select max(id) from events)
               and not exists (
                   select from webhooks w
                   where e.id > w.after
                     and e.kind = any(w.kinds)
                     and (w.process is null or w.process = e.process)
               )
             returning process, kind, id
         )
         insert into expired_events
         select process, kind, max(id)
         from expired
         group by process, kind
         on conflict (process, kind) do update
         set last_id = greatest(expired_events.last_id, excluded.last_id)",
        max_age.as_secs_f64()
    );
    query.execute(db).await?;
    Ok(())
}

/// Refuses to resume after the event `after_id` if a later event that the reader wants has expired.
///
/// Empty `kinds` means all kinds. An `after_id` of 0 asks for the oldest event that is kept, and is
/// never refused.
pub(crate) async fn check_not_expired(
    db: impl PgExecutor<'_>,
    process: Option<&str>,
    kinds: &[EventKind],
    after_id: i64,
) -> Result<()> {
    if after_id <= 0 {
        return Ok(());
    }

    let query = sqlx::query_scalar!(
        "select max(last_id)
         from expired_events
         where last_id > $1
           and ($2::text is null or process = $2)
           and (cardinality($3::text[]) = 0 or kind = any($3))",
        after_id,
        process,
        kinds as _
    );
    let Some(last_expired) = query.fetch_one(db).await? else {
        return Ok(());
    };

    let error = Code::EventsExpired.because(format!(
        "events up to {last_expired} have expired; read the lists anew, and continue after that id"
    ));
    Err(error.in_field("after").after_event(last_expired))
}

/// Advances the sequence of event ids to the number of microseconds since 1970.
///
/// A restored store must not reuse an id that the original issued after its backup, and no store
/// issues more than one id per microsecond. The ids stay below 2^53, so JSON holds them exactly.
pub(crate) async fn skip_used_ids(tx: &mut Tx) -> Result<()> {
    let query = sqlx::query!(
        "select setval('events_id_seq', greatest(
             nextval('events_id_seq'),
             (extract(epoch from clock_timestamp()) * 1e6)::bigint
         ))"
    );
    query.fetch_one(&mut **tx).await?;
    Ok(())
}
