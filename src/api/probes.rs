//! What orchestrators and Prometheus ask.

use std::time::Duration;

use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;

use super::{App, Routes};
use crate::api::access::{Anybody, Reader};
use crate::error::{Code, Result};
use crate::metrics::METRICS;

pub fn routes() -> Routes {
    routes![health, readiness, metrics]
}

/// Whether the process is alive.
#[utoipa::path(get, path = "/healthz", tag = "operations", responses((status = OK, description = "It is", body = String)))]
async fn health(_: Anybody) -> &'static str {
    "ok\n"
}

/// Whether the server can take requests: not while the database is down.
#[utoipa::path(get, path = "/readyz", tag = "operations", responses((status = OK, description = "It can", body = String)))]
pub async fn readiness(_: Anybody, State(app): State<App>) -> Result<&'static str> {
    let ping = tokio::time::timeout(Duration::from_millis(900), app.store.ping()).await;
    ping.map_err(|_| Code::Unavailable.because("the database does not answer"))?
        .map(|()| "ready\n")
}

/// Counters and histograms for Prometheus.
#[utoipa::path(get, path = "/metrics", tag = "operations",
    responses((status = OK, description = "OpenMetrics text", body = String, content_type = "application/openmetrics-text")))]
async fn metrics(_: Reader) -> impl IntoResponse {
    (
        [(
            header::CONTENT_TYPE,
            "application/openmetrics-text; version=1.0.0; charset=utf-8",
        )],
        METRICS.render(),
    )
}
