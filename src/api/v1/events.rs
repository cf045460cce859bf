use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use axum::response::sse::{self, KeepAlive, Sse};
use futures_util::{Stream, StreamExt, stream};
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{broadcast, watch};
use utoipa::openapi::schema::{Object, Schema};
use utoipa::openapi::{KnownFormat, ObjectBuilder, RefOr, SchemaFormat, Type};
use utoipa::{PartialSchema, ToSchema};

use crate::api::access::{Pass, Reader};
use crate::api::extract::{Queries, Query};
use crate::api::{App, Routes};
use crate::error::{Error, Result};
use crate::store::events::{self, Broadcast, Event, EventData, EventFilter, EventKind, retention};
use crate::store::{Page, Paging, processes};

const KEEP_ALIVE: Duration = Duration::from_secs(15);

type Message = Result<sse::Event, axum::Error>;

pub fn routes() -> Routes {
    routes![list_events, stream_events]
}

/// To the spec, an event is one of the variants of [`EventData`], each with the fields that all have.
impl PartialSchema for Event {
    fn schema() -> RefOr<Schema> {
        let mut schema = EventData::schema();
        if let RefOr::T(Schema::OneOf(variants)) = &mut schema {
            for variant in &mut variants.items {
                if let RefOr::T(Schema::Object(variant)) = variant {
                    add_common_fields(variant);
                }
            }
        }
        schema
    }
}

fn add_common_fields(variant: &mut Object) {
    let field = |kind: Type, format: KnownFormat| {
        ObjectBuilder::new()
            .schema_type(kind)
            .format(Some(SchemaFormat::KnownFormat(format)))
            .into()
    };
    variant
        .properties
        .insert("id".into(), field(Type::Integer, KnownFormat::Int64));
    variant.properties.insert(
        "created_at".into(),
        field(Type::String, KnownFormat::DateTime),
    );
    variant
        .properties
        .insert("process".into(), String::schema());
    variant
        .required
        .extend(["created_at".into(), "process".into()]);
    let is_stored = serde_json::json!(variant.properties.get("kind"))["enum"][0]
        != EventKind::Section.to_string();
    variant.required.extend(is_stored.then(|| "id".into()));
}

impl ToSchema for Event {
    fn schemas(schemas: &mut Vec<(String, RefOr<Schema>)>) {
        EventData::schemas(schemas);
    }
}

/// List events in the order of their commits.
///
/// To follow the log, ask again with `after` set to the last id seen. If events that you have not seen have expired
/// by then, the answer is 410.
#[utoipa::path(get, path = "/events", tag = "events", params(EventFilter, Paging), responses((status = OK, description = "A page", body = Page<Event>)))]
async fn list_events(
    _: Reader,
    State(app): State<App>,
    Queries((filter, paging)): Queries<(EventFilter, Paging)>,
) -> Result<Json<Page<Event>>> {
    filter
        .kind
        .map_or(Ok(()), |kind| kind.check_is_stored("kind"))?;
    processes::check_filter(&app.store.db, filter.process.as_deref()).await?;
    let page = events::list(&app.store.db, &filter, &paging).await?;
    // Checked afterwards, so that no sweep can come between the check and the reading.
    let after = paging.after()?.or(filter.after).unwrap_or(0);
    retention::check(
        &app.store.db,
        filter.process.as_deref(),
        filter.kind.as_slice(),
        after,
    )
    .await?;
    Ok(Json(page))
}

/// Follow events as server-sent events.
///
/// The stream starts after `Last-Event-ID` or `after`, and otherwise now. Each event's data is an `Event`. Sections
/// come only as they happen, without an id.
#[utoipa::path(get, path = "/events/stream", tag = "events", params(EventFilter, ("Last-Event-ID" = Option<i64>, Header)),
    responses((status = OK, description = "An endless stream", body = String, content_type = "text/event-stream")))]
async fn stream_events(
    _: Reader,
    State(app): State<App>,
    Query(filter): Query<EventFilter>,
    headers: HeaderMap,
) -> Result<impl IntoResponse> {
    processes::check_filter(&app.store.db, filter.process.as_deref()).await?;
    let start = match last_event_id(&headers)?.or(filter.after) {
        Some(id) => {
            retention::check(
                &app.store.db,
                filter.process.as_deref(),
                filter.kind.as_slice(),
                id,
            )
            .await?;
            id
        }
        None => events::latest(&app.store.db).await?,
    };
    let (news, broadcasts) = app.events.subscribe();
    let sections = sections(broadcasts, filter.clone()).map(Some);
    let stored = stored(
        app.clone(),
        news,
        EventFilter {
            after: Some(start),
            ..filter
        },
    )
    .map(Some);
    // The stored events end on an error. The whole stream must end then, so that the client resumes it.
    let messages = stream::select(stored.chain(stream::iter([None])), sections);
    let pass = Pass::in_headers(&headers);
    let stop = app.stop.clone().cancelled_owned();
    let goes_on = move |message: &Option<Message>| {
        std::future::ready(message.is_some() && app.keyring.holder(&pass).is_some())
    };
    let messages = messages.take_while(goes_on).filter_map(std::future::ready);

    // The first message has only an id, so that a client that loses the stream at once can resume it too.
    let opening = stream::iter([Ok(sse::Event::default().id(start.to_string()))]);
    let stream = Sse::new(opening.chain(messages).take_until(stop))
        .keep_alive(KeepAlive::new().interval(KEEP_ALIVE));
    Ok(([("x-accel-buffering", "no")], stream))
}

fn last_event_id(headers: &HeaderMap) -> Result<Option<i64>> {
    let Some(header) = headers.get("last-event-id") else {
        return Ok(None);
    };
    let id = header.to_str().ok().and_then(|id| id.parse().ok());
    id.map(Some)
        .ok_or_else(|| Error::invalid("Last-Event-ID", "is no event's id"))
}

fn stored(app: App, news: watch::Receiver<()>, filter: EventFilter) -> impl Stream<Item = Message> {
    let pages = stream::unfold((app, news, filter), async |(app, mut news, mut filter)| {
        loop {
            let page = events::next(&app.store.db, &mut filter).await.ok()?;
            if !page.is_empty() {
                return Some((stream::iter(page), (app, news, filter)));
            }
            news.changed().await.ok()?;
        }
    });
    pages.flatten().map(|event: Event| {
        sse::Event::default()
            .id(event.id.to_string())
            .event(<&str>::from(event.kind))
            .json_data(&event)
    })
}

/// A client that reads too slowly misses some.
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
            let is_wanted = filter.kind.is_none_or(|kind| kind == EventKind::Section)
                && filter
                    .process
                    .as_ref()
                    .is_none_or(|process| *process == section.process);
            if is_wanted {
                let message = sse::Event::default()
                    .event(<&str>::from(EventKind::Section))
                    .data(&section.json);
                return Some((Ok(message), (broadcasts, filter)));
            }
        }
    })
}
