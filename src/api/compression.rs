//! gzip and deflate, for the dashboard, the API's documentation and Open Inference's `infer`.
//!
//! Other routes have neither. Most clients ask for compression by default, and on a plant's network
//! it would cost a verdict or a metric more time than it saves.

use axum::extract::Request;
use axum::http::header;
use axum::middleware::map_request;
use axum::routing::MethodRouter;
use tower_http::CompressionLevel;
use tower_http::compression::CompressionLayer;
use tower_http::compression::predicate::SizeAbove;
use tower_http::decompression::RequestDecompressionLayer;

use super::App;
use crate::error::{Error, Result};

/// A smaller response takes only a few packets, and is sent as it is.
const MIN_COMPRESSED_BYTES: u64 = 16 * 1024;

/// Compresses responses for the clients that accept that.
pub fn compress_responses() -> CompressionLayer<SizeAbove> {
    CompressionLayer::new()
        .quality(CompressionLevel::Fastest)
        .compress_when(SizeAbove::new(MIN_COMPRESSED_BYTES))
}

/// Lets `route` take compressed requests and give compressed responses. The limit on its body
/// applies to the decompressed bytes.
pub fn in_both_directions(route: MethodRouter<App>) -> MethodRouter<App> {
    // An unknown encoding passes through, so that it is refused in our own error format.
    let decompress_requests = RequestDecompressionLayer::new().pass_through_unaccepted(true);
    let route: MethodRouter<App> = route.layer(map_request(refuse_unknown_encoding));
    route.layer((compress_responses(), decompress_requests))
}

/// Decompression removes the header of each encoding that it knows, so any that is left is unknown.
async fn refuse_unknown_encoding(request: Request) -> Result<Request> {
    match request.headers().get(header::CONTENT_ENCODING) {
        Some(encoding) if encoding != "identity" => Err(Error::invalid(
            "Content-Encoding",
            "must be gzip or deflate",
        )),
        _ => Ok(request),
    }
}
