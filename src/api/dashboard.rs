//! The dashboard's static files. A release build embeds them, and a debug build reads them from
//! `web/dist`.

use axum::Router;
use axum::http::{Uri, header};
use axum::response::IntoResponse;
use axum::routing::get;

use super::App;
use crate::error::{Code, Result};

const CONTENT_SECURITY_POLICY: &str = "default-src 'self'; img-src 'self' data: blob:; \
    style-src 'self' 'unsafe-inline'; frame-ancestors 'none'";

#[derive(rust_embed::Embed)]
#[folder = "web/dist"]
struct Files;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/", get(serve_file))
        .route("/assets/{*path}", get(serve_file))
}

async fn serve_file(uri: Uri) -> Result<impl IntoResponse> {
    // An asset's name holds a hash of its contents, so browsers may cache it for a year.
    let (name, cache_control) = match uri.path() {
        "/" => ("index.html", "no-cache"),
        path => (&path[1..], "public, max-age=31536000, immutable"),
    };
    let Some(file) = Files::get(name) else {
        return Err(Code::NotFound.because("the dashboard has no such file; reload its page"));
    };

    let headers = [
        (header::CONTENT_TYPE, file.metadata.mimetype()),
        (header::CACHE_CONTROL, cache_control),
        (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
    ];
    let headers = headers.map(|(name, value)| (name, value.to_owned()));
    Ok((headers, file.data))
}
