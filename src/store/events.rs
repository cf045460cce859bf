//! One log of what happened, in the order of commit.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::postgres::PgListener;
use sqlx::types::Json;
use sqlx::{PgExecutor, PgPool};
use tokio::sync::{Notify, watch};
use utoipa::{IntoParams, ToSchema};

use super::{EventId, Page, Paging};
use crate::error::Result;

words! {
    pub enum EventKind {
        Verdict,
        /// A job ended.
        Job,
        /// An alias was set or removed.
        Alias,
        /// A live stream completed one or more sections.
        Section,
        /// A live stream raised, cleared or withdrew an alarm.
        Alarm,
        /// A live layer is not monitored by a model, or not at all.
        Monitoring,
        /// A file, or some of its rows, could not be monitored.
        Problem,
        /// A verdict or an alarm got a disposition.
        Disposition,
        /// A part was closed, or a closed part got a frame, an alarm, a disposition or a CT result.
        Part,
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Event {
    pub id: EventId,
    pub created_at: DateTime<Utc>,
    pub process: String,
    pub kind: EventKind,
    #[schema(value_type = HashMap<String, Value>)]
    pub data: serde_json::Value,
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
pub async fn publish(
    db: impl PgExecutor<'_>,
    process: &str,
    events: &[(EventKind, serde_json::Value)],
) -> Result<()> {
    if !events.is_empty() {
        let query = sqlx::query!(
            "insert into events (process, kind, data) select $1, event ->> 0, event -> 1 from jsonb_array_elements($2) as event",
            process,
            Json(events) as _
        );
        query.execute(db).await?;
    }
    Ok(())
}

pub async fn list(db: impl PgExecutor<'_>, filter: &EventFilter, paging: &Paging) -> Result<Page<Event>> {
    let query = sqlx::query_as!(
        Event,
        r#"select id, created_at, process, kind as "kind: _", data from events
           where id > $1 and ($2::text is null or process = $2) and ($3::text is null or kind = $3) order by id limit $4"#,
        paging.after()?.or(filter.after).unwrap_or(0),
        filter.process,
        filter.kind as _,
        paging.rows()?
    );
    paging.page(query.fetch_all(db).await?, |event| event.id)
}

pub async fn latest(db: impl PgExecutor<'_>) -> Result<i64> {
    Ok(sqlx::query_scalar!("select max(id) from events").fetch_one(db).await?.unwrap_or(0))
}

/// The next events that pass `filter`. Moves its `after` past all that were looked at.
pub async fn next(db: &PgPool, filter: &mut EventFilter) -> Result<Vec<Event>> {
    let seen = latest(db).await?;
    let page = list(db, filter, &Paging::trusted(1000, None)).await?;
    let last = page.items.last().map(|event| event.id.0);
    filter.after = if page.next_cursor.is_some() { last } else { last.max(Some(seen)).max(filter.after) };
    Ok(page.items)
}

/// Tells subscribers when there may be new events. It holds a connection only while it has any.
pub struct Feed {
    changed: watch::Sender<()>,
    wanted: Arc<Notify>,
}

impl Feed {
    pub fn start(db: PgPool) -> Self {
        let feed = Self { changed: watch::Sender::new(()), wanted: Arc::default() };
        let (changed, wanted) = (feed.changed.clone(), feed.wanted.clone());
        tokio::spawn(async move {
            loop {
                wanted.notified().await;
                listen(db.clone(), "events", &changed).await;
            }
        });
        feed
    }

    pub fn subscribe(&self) -> watch::Receiver<()> {
        let receiver = self.changed.subscribe();
        self.wanted.notify_one();
        receiver
    }
}

/// Calls `refresh` after every notification on `channel`, until the pool closes.
pub async fn follow<F: Future<Output = ()>>(db: PgPool, channel: &'static str, refresh: impl Fn() -> F) {
    let (changed, mut changes) = watch::channel(());
    let refreshing = async {
        loop {
            // The timeout repeats a refresh that failed.
            let _ = tokio::time::timeout(std::time::Duration::from_secs(10), changes.changed()).await;
            refresh().await;
        }
    };
    tokio::select! {
        () = listen(db, channel, &changed) => {}
        () = refreshing => {}
    }
}

/// Marks `changed` at every notification on `channel`, and whenever one may have been lost. Ends
/// with the pool or with the last receiver.
async fn listen(db: PgPool, channel: &str, changed: &watch::Sender<()>) {
    let hear = async || -> sqlx::Result<()> {
        let mut listener = PgListener::connect_with(&db).await?;
        listener.listen(channel).await?;
        loop {
            changed.send_replace(());
            listener.try_recv().await?;
        }
    };
    while !db.is_closed() {
        tokio::select! {
            _ = hear() => tokio::time::sleep(std::time::Duration::from_millis(500)).await,
            () = changed.closed() => return,
        }
    }
}
