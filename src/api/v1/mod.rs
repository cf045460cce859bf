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

use axum::http::header;
use axum::response::{IntoResponse, Response};
use utoipa::ToSchema;

use super::Routes;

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
