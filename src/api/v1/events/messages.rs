//! The messages of a stream of server-sent events.
//!
//! They have two sources. Stored events are read from the log and carry an id, so a client can
//! resume after any of them. Sections are only broadcast, and have no id.

use std::future::ready;
use std::sync::Arc;

use axum::response::sse;
use futures_util::{Stream, StreamExt, stream};
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{broadcast, watch};

use crate::api::App;
use crate::store::events::{self, Broadcast, Event, EventFilter, EventKind};

type Message = Result<sse::Event, axum::Error>;

/// The first message. It has only an id, so that a client can resume the stream even if it loses
/// the connection before the first event.
pub fn opening(start_after: i64) -> impl Stream<Item = Message> {
    let message = sse::Event::default().id(start_after.to_string());
    stream::iter([Ok(message)])
}

/// The stored events after the id `start_after`, interleaved with sections as they happen.
pub fn follow(app: App, filter: EventFilter, start_after: i64) -> impl Stream<Item = Message> {
    let (log_changes, broadcasts) = app.events.subscribe();
    let sections = sections(broadcasts, filter.clone());
    let stored_filter = EventFilter {
        after: Some(start_after),
        ..filter
    };
    let stored = stored_events(app, log_changes, stored_filter);

    // The stored events end on an error. The whole stream must end then, so that the client resumes
    // it. Since `select` goes on until both of its streams end, a `None` item marks that end.
    let stored = stored.map(Some).chain(stream::iter([None]));
    stream::select(stored, sections.map(Some))
        .take_while(|message| ready(message.is_some()))
        .filter_map(ready)
}

/// Reads the log page by page. At the end of the log, it waits for `log_changes`.
fn stored_events(
    app: App,
    log_changes: watch::Receiver<()>,
    filter: EventFilter,
) -> impl Stream<Item = Message> {
    let state = (app, log_changes, filter);
    let pages = stream::unfold(state, async |(app, mut log_changes, mut filter)| {
        loop {
            let page = events::next_batch(&app.store.db, &mut filter).await.ok()?;
            if !page.is_empty() {
                return Some((stream::iter(page), (app, log_changes, filter)));
            }
            log_changes.changed().await.ok()?;
        }
    });
    pages.flatten().map(event_message)
}

/// The broadcast sections that pass `filter`. A client that reads too slowly misses some.
fn sections(
    broadcasts: broadcast::Receiver<Arc<Broadcast>>,
    filter: EventFilter,
) -> impl Stream<Item = Message> {
    stream::unfold((broadcasts, filter), async |(mut broadcasts, filter)| {
        loop {
            let section = match broadcasts.recv().await {
                Ok(section) => section,
                Err(RecvError::Lagged(_)) => continue,
                Err(RecvError::Closed) => return None,
            };
            if passes_filter(&section, &filter) {
                return Some((section_message(&section), (broadcasts, filter)));
            }
        }
    })
}

fn passes_filter(section: &Broadcast, filter: &EventFilter) -> bool {
    let wanted_process = filter.process.as_ref();
    let matches_kind = filter.kind.is_none_or(|kind| kind == EventKind::Section);
    let matches_process = wanted_process.is_none_or(|process| *process == section.process);
    matches_kind && matches_process
}

fn event_message(event: Event) -> Message {
    let kind: &str = event.kind.into();
    sse::Event::default()
        .id(event.id.to_string())
        .event(kind)
        .json_data(&event)
}

fn section_message(section: &Broadcast) -> Message {
    let kind: &str = EventKind::Section.into();
    Ok(sse::Event::default().event(kind).data(&section.json))
}
