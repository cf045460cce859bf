//! Responses whose body is a file instead of JSON.

use axum::http::header;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use utoipa::ToSchema;

/// Any bytes.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
#[expect(dead_code, reason = "it only describes bodies to the spec")]
pub struct Binary(Vec<u8>);

/// A stored file. Users wrote some of these files, so a browser must save it and never render it.
pub fn download(bytes: impl Into<Bytes>) -> Response {
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream"),
        (header::CONTENT_DISPOSITION, "attachment"),
    ];
    (headers, bytes.into()).into_response()
}

/// A PNG picture that the server drew.
pub fn png(bytes: Vec<u8>) -> Response {
    let headers = [(header::CONTENT_TYPE, "image/png")];
    (headers, bytes).into_response()
}
