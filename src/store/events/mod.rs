//! The event log, which records what happened in the order of commit.
//!
//! An event is written in the same transaction as the change that it reports (a transactional
//! outbox). A trigger draws the ids under a lock that lasts until the commit. So a reader who has
//! seen one event has seen all with lower ids, and can resume from that id.

mod data;
mod feed;
mod listener;
pub mod retention;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::{PgExecutor, PgPool};
use utoipa::IntoParams;

pub use self::data::*;
pub use self::feed::{Broadcast, Feed};
pub(crate) use self::listener::refresh_on_notification;
use super::{EventId, Page, Paging};
use crate::error::{Result, require};

/// The most events that one call of [`next_batch`] returns.
pub const EVENTS_PER_BATCH: u32 = 1000;

/// A stored event.
#[derive(Clone, Debug, Serialize)]
pub struct Event {
    pub id: EventId,
    pub created_at: DateTime<Utc>,
    pub process: String,
    pub kind: EventKind,
    /// Written from an [`EventData`], and passed on as plain JSON.
    pub data: serde_json::Value,
}

/// An event that is yet to be published or broadcast.
#[derive(Clone, Debug, Serialize)]
pub struct NewEvent {
    pub process: String,
    #[serde(flatten)]
    pub data: EventData,
}

impl EventData {
    /// Makes this an event of `process`.
    pub fn in_process(self, process: &str) -> NewEvent {
        NewEvent {
            process: process.into(),
            data: self,
        }
    }
}

impl EventKind {
    /// Refuses a request's `field` if it asks the log for a kind that is only broadcast.
    ///
    /// Such a request would never get an event, which would look like an idle machine.
    pub fn check_is_stored(self, field: &str) -> Result<()> {
        require(
            self.is_stored(),
            field,
            "sections are not stored as events; follow /events/stream for them",
        )
    }

    fn is_stored(self) -> bool {
        match self {
            Self::Section => false,
            Self::Verdict
            | Self::Job
            | Self::Alias
            | Self::Alarm
            | Self::Monitoring
            | Self::Problem
            | Self::Disposition
            | Self::Part
            | Self::Drift => true,
        }
    }
}

/// Which events to read. Each field that is set narrows the selection.
#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct EventFilter {
    pub process: Option<String>,
    pub kind: Option<EventKind>,
    /// Only events after the one with this id.
    pub after: Option<i64>,
}

impl EventFilter {
    /// Refuses to continue after `last_seen` if later events that pass this filter have expired.
    pub async fn check_none_expired(&self, db: impl PgExecutor<'_>, last_seen: i64) -> Result<()> {
        let process = self.process.as_deref();
        retention::check_not_expired(db, process, self.kind.as_slice(), last_seen).await
    }

    /// The id after which a page starts. A cursor takes precedence over `after`.
    fn last_seen(&self, paging: &Paging) -> Result<i64> {
        Ok(paging.after()?.or(self.after).unwrap_or(0))
    }
}

/// Appends events to the log.
///
/// This takes the log's lock, so all other writers of events wait until the transaction ends. Call
/// it last.
pub(crate) async fn publish(db: impl PgExecutor<'_>, events: &[NewEvent]) -> Result<()> {
    if events.is_empty() {
        return Ok(());
    }

    let query = sqlx::query!(
        "insert into events (process, kind, data)
         select *
         from json_to_recordset($1::text::json) as event (process text, kind text, data jsonb)",
        serde_json::to_string(events)?
    );
    query.execute(db).await?;
    Ok(())
}

/// Lists events, the oldest first. Fails if some that the reader has not seen have expired.
pub(crate) async fn list(
    db: &PgPool,
    filter: &EventFilter,
    paging: &Paging,
) -> Result<Page<Event>> {
    let page = read_page(db, filter, paging).await?;

    // This is checked after the page is read. Otherwise events could expire between the two steps,
    // and be missing from the page unnoticed.
    let last_seen = filter.last_seen(paging)?;
    filter.check_none_expired(db, last_seen).await?;
    Ok(page)
}

/// Reads one page of the events that are still kept.
async fn read_page(
    db: impl PgExecutor<'_>,
    filter: &EventFilter,
    paging: &Paging,
) -> Result<Page<Event>> {
    let after_id = filter.last_seen(paging)?;
    let row_limit = paging.query_limit()?;

    let events = match filter.kind {
        Some(kind) => {
            // Given `kind = $4`, Postgres would drop `kind` from the order, scan the primary key
            // and filter. That is slow when the kind is rare. With `any(array[$4])` it must keep
            // the order, and so uses the index on `(kind, id)`.
            let query = sqlx::query_as!(
                Event,
                r#"select id, created_at, process, kind as "kind: _", data
                   from events
                   where kind = any(array[$4])
                     and id > $1
                     and ($2::text is null or process = $2)
                   order by kind, id
                   limit $3"#,
                after_id,
                filter.process,
                row_limit,
                kind as _
            );
            query.fetch_all(db).await?
        }
        None => {
            let query = sqlx::query_as!(
                Event,
                r#"select id, created_at, process, kind as "kind: _", data
                   from events
                   where id > $1
                     and ($2::text is null or process = $2)
                   order by id
                   limit $3"#,
                after_id,
                filter.process,
                row_limit
            );
            query.fetch_all(db).await?
        }
    };
    paging.page(events, |event| event.id)
}

/// The id of the newest event, or 0 if the log is empty.
pub(crate) async fn latest_id(db: impl PgExecutor<'_>) -> Result<i64> {
    let query = sqlx::query_scalar!("select max(id) from events");
    Ok(query.fetch_one(db).await?.unwrap_or(0))
}

/// Reads the next batch of events that match `filter`, and advances `filter.after` past them.
pub(crate) async fn next_batch(db: &PgPool, filter: &mut EventFilter) -> Result<Vec<Event>> {
    // This is read first, so that the page below is sure to cover every event up to it.
    let end_of_log = latest_id(db).await?;
    let page = read_page(db, filter, &Paging::trusted(EVENTS_PER_BATCH, None)).await?;
    let last_returned = page.items.last().map(|event| event.id.0);

    if page.next_cursor.is_some() {
        filter.after = last_returned;
    } else {
        // Also skip the events that did not match, so that no later call scans them again.
        filter.after = filter.after.max(last_returned).max(Some(end_of_log));
    }
    Ok(page.items)
}
