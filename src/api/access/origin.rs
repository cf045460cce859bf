//! Keeping strangers away from a server without keys, and other sites' pages away from any.
//!
//! Listening on loopback is not enough: a proxy forwards the world to it, and any page in the
//! user's browser can post to it, and can read from it by pointing its own name at 127.0.0.1.

use std::net::IpAddr;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, Method};

use crate::error::{Code, Result};

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or("?"))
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

/// A browser sends its cookies and credentials along with whatever a page asks of it.
pub fn check_site(method: &Method, headers: &HeaderMap) -> Result<()> {
    let is_own = |origin: &str| {
        origin
            .split_once("://")
            .is_some_and(|(_, host)| Some(host) == text(headers, "host"))
    };
    // The browser's own word comes first, since a proxy may have changed the Host.
    let is_foreign = match text(headers, "sec-fetch-site") {
        Some(site) => !matches!(site, "same-origin" | "none"),
        None => text(headers, "origin").is_some_and(|origin| !is_own(origin)),
    };
    if is_foreign && !method.is_safe() {
        return Err(
            Code::ForeignRequest.because("another site's page may not write to this server")
        );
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
