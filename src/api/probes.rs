//! The liveness and readiness probes for orchestrators, and the metrics for Prometheus.

use std::time::Duration;

use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;

use super::access::{Anybody, Reader};
use super::{App, Routes};
use crate::error::{Code, Result};
use crate::metrics::METRICS;

/// Just under the one second for which Kubernetes waits for a probe by default.
const PING_TIMEOUT: Duration = Duration::from_millis(900);

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub fn routes() -> Routes {
    routes![health, readiness, metrics]
}

/// Check that the server is alive.
#[utoipa::path(
    get,
    path = "/healthz",
    tag = "operations",
    responses((status = OK, description = "The server is alive", body = String)),
)]
async fn health(_: Anybody) -> &'static str {
    "ok\n"
}

/// Check that the server can take requests. It cannot while the database is down.
#[utoipa::path(
    get,
    path = "/readyz",
    tag = "operations",
    responses((status = OK, description = "The server is ready", body = String)),
)]
pub(crate) async fn readiness(_: Anybody, State(app): State<App>) -> Result<&'static str> {
    match tokio::time::timeout(PING_TIMEOUT, app.store.ping()).await {
        Ok(Ok(())) => Ok("ready\n"),
        Ok(Err(error)) => Err(error),
        Err(_timeout) => Err(Code::Unavailable.because("the database does not answer")),
    }
}

/// Read the counters and histograms for Prometheus.
#[utoipa::path(
    get,
    path = "/metrics",
    tag = "operations",
    responses((
        status = OK,
        description = "OpenMetrics text",
        body = String,
        content_type = "application/openmetrics-text",
    )),
)]
async fn metrics(_: Reader) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, OPEN_METRICS)], METRICS.render())
}
