use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use axum::response::sse::{self, KeepAlive, Sse};
use futures_util::{StreamExt, stream};
use utoipa_axum::routes;

use crate::api::access::Pass;
use crate::api::extract::{Param, Params};
use crate::api::{App, Routes};
use crate::error::{Error, Result};
use crate::store::events::{self, Event, EventFilter};
use crate::store::{Page, Paging};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_events)).routes(routes!(stream_events))
}

/// List events in the order of their commits.
///
/// To follow the log, ask again with `after` set to the last id seen.
#[utoipa::path(get, path = "/events", tag = "events", params(EventFilter, Paging), responses((status = OK, description = "A page", body = Page<Event>)))]
async fn list_events(
    State(app): State<App>,
    Params((filter, paging)): Params<(EventFilter, Paging)>,
) -> Result<Json<Page<Event>>> {
    events::list(&app.store.db, &filter, &paging).await.map(Json)
}

/// Follow events as server-sent events.
///
/// The stream starts after `Last-Event-ID` or `after`, and otherwise now. Each event's data is an `Event`.
#[utoipa::path(get, path = "/events/stream", tag = "events", params(EventFilter, ("Last-Event-ID" = Option<i64>, Header)),
    responses((status = OK, description = "An endless stream", body = String, content_type = "text/event-stream")))]
async fn stream_events(
    State(app): State<App>,
    Param(mut filter): Param<EventFilter>,
    axum::Extension(pass): axum::Extension<Pass>,
    headers: HeaderMap,
) -> Result<impl IntoResponse> {
    let resumed = headers.get("last-event-id").map(|id| {
        id.to_str()
            .ok()
            .and_then(|id| id.parse().ok())
            .ok_or_else(|| Error::invalid("Last-Event-ID", "is no event's id"))
    });
    let start = match resumed.transpose()?.or(filter.after) {
        Some(id) => id,
        None => events::latest(&app.store.db).await?,
    };
    filter.after = Some(start);
    let stop = app.stop.clone().cancelled_owned();
    let keyring = app.keyring.clone();
    let is_still_allowed = move |_: &_| std::future::ready(keyring.holder(&pass).is_some());
    let pages = stream::unfold((app.events.subscribe(), app, filter), async |(mut news, app, mut filter)| {
        loop {
            // An error ends the stream, and the client resumes it.
            let page = events::next(&app.store.db, &mut filter).await.ok()?;
            if !page.is_empty() {
                return Some((stream::iter(page), (news, app, filter)));
            }
            news.changed().await.ok()?;
        }
    });
    let message = |event: Event| {
        sse::Event::default().id(event.id.to_string()).event(<&str>::from(event.kind)).json_data(&event)
    };
    // The first message has only an id, so that a client that loses the stream at once can resume it too.
    let opening = stream::iter([Ok(sse::Event::default().id(start.to_string()))]);
    let stream =
        Sse::new(opening.chain(pages.take_while(is_still_allowed).flatten().map(message)).take_until(stop))
            .keep_alive(KeepAlive::new().interval(Duration::from_secs(15)));
    Ok(([("x-accel-buffering", "no")], stream))
}
