//! What surrounds every request: its id, its span, the check of its origin, and its timing.

use std::time::Instant;

use axum::body::HttpBody;
use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderName, HeaderValue, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tracing::Instrument;

use super::App;
use super::problem::Dialect;
use crate::metrics::METRICS;

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

pub async fn observe(State(app): State<App>, request: Request, next: Next) -> Response {
    let started = Instant::now();
    let is_plain =
        |id: &&str| (1..=128).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_graphic());
    let given = request
        .headers()
        .get(REQUEST_ID)
        .and_then(|id| id.to_str().ok())
        .filter(is_plain);
    let id = given.map_or_else(|| format!("{:016x}", rand::random::<u64>()), str::to_owned);
    // Unknown paths and methods share a label, so that a client cannot grow the metrics.
    let route = request
        .extensions()
        .get::<MatchedPath>()
        .map_or("other", MatchedPath::as_str)
        .to_owned();
    let method = ["GET", "POST", "PUT", "PATCH", "DELETE"]
        .into_iter()
        .find(|known| request.method() == *known)
        .unwrap_or("other");

    let (has_body, dialect) = (
        !request.body().is_end_stream(),
        Dialect::of(request.uri().path()),
    );

    let span = tracing::info_span!("request", id, method, route);
    let mut response = match app.keyring.check_origin(&request) {
        Ok(()) => next.run(request).instrument(span.clone()).await,
        Err(error) => error.into_response(),
    };
    dialect.translate(&mut response);
    let (status, elapsed) = (response.status(), started.elapsed());
    tracing::debug!(parent: &span, status = status.as_u16(), ?elapsed, "answered");
    METRICS
        .requests
        .get_or_create(&[
            ("method", method.into()),
            ("route", route),
            ("status", status.as_str().into()),
        ])
        .observe(elapsed.as_secs_f64());

    let headers = response.headers_mut();
    headers.extend(HeaderValue::try_from(id).map(|id| (REQUEST_ID, id)));
    headers.insert(
        header::X_CONTENT_TYPE_OPTIONS,
        HeaderValue::from_static("nosniff"),
    );
    // A refusal may leave the body unread, which ends the connection. A client must know not to reuse it.
    if has_body && !status.is_success() {
        headers.insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    response
}
