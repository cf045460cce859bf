//! The middleware around every request.
//!
//! It gives the request an id and a tracing span, checks its origin, translates its error for
//! third-party protocols, and records its duration.

use std::time::Instant;

use axum::body::HttpBody;
use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderName, HeaderValue, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tracing::Instrument;

use super::App;
use super::problem::Protocol;
use crate::metrics::METRICS;

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const MAX_REQUEST_ID_BYTES: usize = 128;

/// The metrics label of all unknown paths and methods. If each had its own, a client could create
/// any number of time series.
const OTHER_LABEL: &str = "other";

/// Passes `request` on to `next`, unless its origin is refused.
pub(crate) async fn observe(State(app): State<App>, request: Request, next: Next) -> Response {
    let started = Instant::now();
    let id = match client_request_id(&request) {
        Some(id) => id.to_owned(),
        None => format!("{:016x}", rand::random::<u64>()),
    };
    let route = route_label(&request).to_owned();
    let method = method_label(&request);
    let has_body = !request.body().is_end_stream();
    let protocol = Protocol::from_path(request.uri().path());

    let span = tracing::info_span!("request", id, method, route);
    let mut response = match app.keyring.check_origin(&request) {
        Ok(()) => next.run(request).instrument(span.clone()).await,
        Err(error) => error.into_response(),
    };
    protocol.translate_error(&mut response);

    let status = response.status();
    let elapsed = started.elapsed();
    tracing::debug!(parent: &span, status = status.as_u16(), ?elapsed, "answered");
    let labels = [
        ("method", method.into()),
        ("route", route),
        ("status", status.as_str().into()),
    ];
    let seconds = elapsed.as_secs_f64();
    METRICS.requests.get_or_create(&labels).observe(seconds);

    let headers = response.headers_mut();
    if let Ok(id) = HeaderValue::try_from(id) {
        headers.insert(REQUEST_ID, id);
    }
    let no_sniffing = HeaderValue::from_static("nosniff");
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, no_sniffing);
    // A refused request's body may be left unread, and the server then closes the connection. The
    // header tells the client not to reuse it.
    if has_body && !status.is_success() {
        headers.insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

/// The request id that the client sent, if it is safe to log and to send back.
fn client_request_id(request: &Request) -> Option<&str> {
    let id = request.headers().get(REQUEST_ID)?.to_str().ok()?;
    let has_valid_length = (1..=MAX_REQUEST_ID_BYTES).contains(&id.len());
    if has_valid_length && id.bytes().all(|byte| byte.is_ascii_graphic()) {
        Some(id)
    } else {
        None
    }
}

fn route_label(request: &Request) -> &str {
    let matched_path = request.extensions().get::<MatchedPath>();
    matched_path.map_or(OTHER_LABEL, MatchedPath::as_str)
}

fn method_label(request: &Request) -> &'static str {
    ["GET", "POST", "PUT", "PATCH", "DELETE"]
        .into_iter()
        .find(|method| request.method() == *method)
        .unwrap_or(OTHER_LABEL)
}
