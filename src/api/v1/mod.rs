//! Meltwatch's own API, under `/api/v1`.

mod datasets;
mod emission;
mod events;
mod exports;
mod findings;
mod frames;
mod imports;
mod jobs;
mod judging;
pub mod keys;
pub mod models;
mod params;
mod parts;
mod physics;
mod predictions;
mod processes;
mod runs;
mod streams;
mod studies;
mod webhooks;

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use utoipa::ToSchema;

use super::idempotency::Idempotency;
use super::{App, Routes};
use crate::error::Result;
use crate::jobs::JobSpec;
use crate::store::jobs::Job;

pub fn routes() -> Routes {
    let parts = [
        processes::routes,
        datasets::routes,
        frames::routes,
        imports::routes,
        jobs::routes,
        runs::routes,
        models::routes,
        judging::routes,
        predictions::routes,
        physics::routes,
        emission::routes,
        streams::routes,
        studies::routes,
        parts::routes,
        findings::routes,
        exports::routes,
        events::routes,
        webhooks::routes,
        keys::routes,
    ];
    parts
        .into_iter()
        .fold(Routes::new(), |all, part| all.merge(part()))
}

/// Queues a job that has no upload.
async fn accept(
    app: &App,
    once: Idempotency,
    spec: JobSpec,
    process: &str,
) -> Result<(StatusCode, Json<Job>)> {
    let queue = async {
        let mut tx = app.store.begin().await?;
        spec.submit(&app.store, &mut tx, uuid::Uuid::now_v7().into(), process)
            .await
            .map(|job| (tx, job))
    };
    Ok((StatusCode::ACCEPTED, once.create(queue).await?))
}

/// Any bytes.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
#[expect(dead_code, reason = "it only describes bodies to the spec")]
struct Binary(Vec<u8>);

/// A stored file. Users wrote some of them, so a browser must save it and never show it.
pub(super) fn download(bytes: impl Into<bytes::Bytes>) -> Response {
    (
        [
            (header::CONTENT_TYPE, "application/octet-stream"),
            (header::CONTENT_DISPOSITION, "attachment"),
        ],
        bytes.into(),
    )
        .into_response()
}

fn png(bytes: Vec<u8>) -> Response {
    ([(header::CONTENT_TYPE, "image/png")], bytes).into_response()
}
