//! One log of what happened, in the order of commit.

mod data;
mod feed;
pub mod retention;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::{PgExecutor, PgPool};
use utoipa::IntoParams;

pub use self::data::*;
pub use self::feed::{Broadcast, Feed, follow};
use super::{EventId, Page, Paging};
use crate::error::{Result, require};

/// A stored event. Its `data` was written as an [`EventData`], and is passed on unread.
#[derive(Clone, Debug, Serialize)]
pub struct Event {
    pub id: EventId,
    pub created_at: DateTime<Utc>,
    pub process: String,
    pub kind: EventKind,
    pub data: serde_json::Value,
}

#[derive(Clone, Debug, Serialize)]
pub struct NewEvent {
    pub process: String,
    #[serde(flatten)]
    pub data: EventData,
}

impl EventData {
    pub fn in_process(self, process: &str) -> NewEvent {
        NewEvent {
            process: process.into(),
            data: self,
        }
    }
}

impl EventKind {
    /// Refuses the kind that is only broadcast, since waiting for it elsewhere would look like a quiet machine.
    pub fn check_is_stored(self, field: &str) -> Result<()> {
        require(
            self != Self::Section,
            field,
            "sections are not stored as events; follow /events/stream for them",
        )
    }
}

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct EventFilter {
    pub process: Option<String>,
    pub kind: Option<EventKind>,
    /// Only events after the one with this id.
    pub after: Option<i64>,
}

/// Other writers of events wait from here until the commit, so call this last.
pub async fn publish(db: impl PgExecutor<'_>, events: &[NewEvent]) -> Result<()> {
    if !events.is_empty() {
        let query = sqlx::query!(
            "insert into events (process, kind, data)
             select * from json_to_recordset($1::text::json) as event (process text, kind text, data jsonb)",
            serde_json::to_string(events)?
        );
        query.execute(db).await?;
    }
    Ok(())
}

pub async fn list(
    db: impl PgExecutor<'_>,
    filter: &EventFilter,
    paging: &Paging,
) -> Result<Page<Event>> {
    let after = paging.after()?.or(filter.after).unwrap_or(0);
    let rows = paging.rows()?;
    // With `kind = $4`, Postgres would walk the index of ids and filter, which is slow once that kind has gone quiet.
    // With an array it cannot drop `kind` from the order, and takes the index of kinds.
    let events = match filter.kind {
        Some(kind) => {
            let query = sqlx::query_as!(
                Event,
                r#"select id, created_at, process, kind as "kind: _", data from events
                   where kind = any(array[$4]) and id > $1 and ($2::text is null or process = $2) order by kind, id limit $3"#,
                after,
                filter.process,
                rows,
                kind as _
            );
            query.fetch_all(db).await?
        }
        None => {
            let query = sqlx::query_as!(
                Event,
                r#"select id, created_at, process, kind as "kind: _", data from events
                   where id > $1 and ($2::text is null or process = $2) order by id limit $3"#,
                after,
                filter.process,
                rows
            );
            query.fetch_all(db).await?
        }
    };
    paging.page(events, |event| event.id)
}

pub async fn latest(db: impl PgExecutor<'_>) -> Result<i64> {
    Ok(sqlx::query_scalar!("select max(id) from events")
        .fetch_one(db)
        .await?
        .unwrap_or(0))
}

/// The next events that pass `filter`. Moves its `after` past all that were looked at.
pub async fn next(db: &PgPool, filter: &mut EventFilter) -> Result<Vec<Event>> {
    let seen = latest(db).await?;
    let page = list(db, filter, &Paging::trusted(1000, None)).await?;
    let last = page.items.last().map(|event| event.id.0);
    filter.after = if page.next_cursor.is_some() {
        last
    } else {
        last.max(Some(seen)).max(filter.after)
    };
    Ok(page.items)
}
