//! Checks on where a request comes from.
//!
//! Listening on loopback does not protect a server that has no keys. A reverse proxy can forward
//! remote requests to it. Any page in the user's browser can post to it (cross-site request
//! forgery), and can read from it by pointing its own domain at 127.0.0.1 (DNS rebinding).

use std::net::IpAddr;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, header};
use axum::response::{IntoResponse, Response};
use tower_http::csrf::{CsrfLayer, ProtectionError};

use crate::error::{Code, Result};

/// The defence against cross-site request forgery, with or without keys. It refuses writes from
/// another site's page, to which a browser would add the user's cookies.
pub fn csrf_layer() -> CsrfLayer<fn(ProtectionError) -> Response> {
    fn reject(_: ProtectionError) -> Response {
        let detail = "another site's page may not write to this server";
        Code::ForeignRequest.because(detail).into_response()
    }
    CsrfLayer::new().with_rejection_response(reject)
}

/// Refuses a request that names another host, or that has passed through a proxy.
pub fn check_is_local(headers: &HeaderMap) -> Result<()> {
    if !host(headers).is_some_and(|authority| is_loopback(&authority)) {
        let detail = "without API keys, the Host header must name localhost or a loopback address";
        return Err(Code::ForeignRequest.because(detail));
    }
    if headers.keys().any(is_proxy_header) {
        let detail = "without API keys, no forwarded request is answered; create a key first";
        return Err(Code::ForeignRequest.because(detail));
    }
    Ok(())
}

fn host(headers: &HeaderMap) -> Option<Authority> {
    let text = headers.get(header::HOST)?.to_str().ok()?;
    text.parse().ok()
}

fn is_loopback(authority: &Authority) -> bool {
    let host = authority.host();
    if host.eq_ignore_ascii_case("localhost") {
        return true;
    }
    // An IPv6 address stands in brackets.
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    address.is_ok_and(|address| address.is_loopback())
}

fn is_proxy_header(name: &HeaderName) -> bool {
    let name = name.as_str();
    name.starts_with("x-forwarded-") || matches!(name, "forwarded" | "via" | "x-real-ip")
}
