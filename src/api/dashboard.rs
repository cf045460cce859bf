//! The built dashboard. A release holds its files; a debug build reads them from `web/dist`.

use axum::Router;
use axum::http::{Uri, header};
use axum::response::IntoResponse;
use axum::routing::get;

use super::App;
use crate::error::{Code, Result};

const POLICY: &str = "default-src 'self'; img-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'";

#[derive(rust_embed::Embed)]
#[folder = "web/dist"]
struct Files;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/", get(file))
        .route("/assets/{*path}", get(file))
}

async fn file(uri: Uri) -> Result<impl IntoResponse> {
    // An asset's name changes with its contents.
    let (name, caching) = match uri.path() {
        "/" => ("index.html", "no-cache"),
        path => (&path[1..], "public, max-age=31536000, immutable"),
    };
    let file = Files::get(name)
        .ok_or_else(|| Code::NotFound.because("the dashboard has no such file; reload its page"))?;
    let headers = [
        (header::CONTENT_TYPE, file.metadata.mimetype()),
        (header::CACHE_CONTROL, caching),
        (header::CONTENT_SECURITY_POLICY, POLICY),
    ];
    Ok((
        headers.map(|(name, value)| (name, value.to_owned())),
        file.data,
    ))
}
