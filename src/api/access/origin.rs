//! Keeping strangers away from a server without keys, and other sites' pages away from any.
//!
//! Listening on loopback is not enough: a proxy forwards the world to it, and any page in the
//! user's browser can post to it, and can read from it by pointing its own name at 127.0.0.1.

use std::net::IpAddr;

use axum::http::HeaderMap;
use axum::http::uri::Authority;
use axum::response::{IntoResponse, Response};
use tower_http::csrf::{CsrfLayer, ProtectionError};

use crate::error::{Code, Result};

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or("?"))
}

/// Refuses writes from another site's page, to which a browser would add the user's cookies: the
/// defence against cross-site request forgery.
pub fn csrf_layer() -> CsrfLayer<fn(ProtectionError) -> Response> {
    fn reject(_: ProtectionError) -> Response {
        let error =
            Code::ForeignRequest.because("another site's page may not write to this server");
        error.into_response()
    }
    CsrfLayer::new().with_rejection_response(reject)
}

pub fn check_is_local(headers: &HeaderMap) -> Result<()> {
    if !text(headers, "host")
        .and_then(|host| host.parse().ok())
        .is_some_and(|authority| is_loopback(&authority))
    {
        return Err(Code::ForeignRequest.because(
            "without API keys, the Host header must name localhost or a loopback address",
        ));
    }
    let is_of_proxy = |name: &str| {
        name.starts_with("x-forwarded-") || ["forwarded", "via", "x-real-ip"].contains(&name)
    };
    if headers.keys().any(|name| is_of_proxy(name.as_str())) {
        return Err(Code::ForeignRequest
            .because("without API keys, no forwarded request is answered; create a key first"));
    }
    Ok(())
}

fn is_loopback(authority: &Authority) -> bool {
    let host = authority.host();
    host.eq_ignore_ascii_case("localhost")
        || host
            .trim_matches(['[', ']'])
            .parse::<IpAddr>()
            .is_ok_and(|address| address.is_loopback())
}
