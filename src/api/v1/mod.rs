//! Meltwatch's own API, under `/api/v1`.

mod datasets;
mod emission;
mod events;
mod frames;
mod imports;
mod jobs;
pub mod models;
mod params;
mod physics;
mod predictions;
mod processes;
mod runs;
mod streams;
mod studies;

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use utoipa::ToSchema;

use super::{App, Routes};
use crate::error::Result;
use crate::jobs::Spec;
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
        predictions::routes,
        physics::routes,
        emission::routes,
        streams::routes,
        studies::routes,
        events::routes,
    ];
    parts.into_iter().fold(Routes::new(), |all, part| all.merge(part()))
}

/// Queues a job that has no upload.
async fn accept(app: &App, spec: Spec, process: &str) -> Result<(StatusCode, Json<Job>)> {
    Ok((StatusCode::ACCEPTED, Json(spec.submit(&app.store, uuid::Uuid::now_v7().into(), process).await?)))
}

/// Any bytes.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
#[expect(dead_code, reason = "it only describes bodies to the spec")]
struct Binary(Vec<u8>);

/// A stored file. Users wrote some of them, so a browser must save it and never show it.
fn download(bytes: impl Into<bytes::Bytes>) -> Response {
    (
        [(header::CONTENT_TYPE, "application/octet-stream"), (header::CONTENT_DISPOSITION, "attachment")],
        bytes.into(),
    )
        .into_response()
}

fn png(bytes: Vec<u8>) -> Response {
    ([(header::CONTENT_TYPE, "image/png")], bytes).into_response()
}
