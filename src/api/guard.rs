//! Keeping web pages away from a server that has no keys.
//!
//! Listening on loopback is not enough: any page in the user's browser can post to it, and can read
//! from it by pointing its own name at 127.0.0.1.

use std::net::IpAddr;

use axum::extract::Request;
use axum::http::header;
use axum::http::uri::Authority;

use crate::error::{Code, Result};

pub fn check(request: &Request) -> Result<()> {
    let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or("?"));
    let host = header(header::HOST).unwrap_or_default();
    if !host.parse().is_ok_and(|authority| is_loopback(&authority)) {
        return Err(Code::ForeignRequest.because("the Host header must name localhost or a loopback address"));
    }
    let foreign_origin =
        header(header::ORIGIN).is_some_and(|origin| origin.strip_prefix("http://") != Some(host));
    let foreign_site = header(header::HeaderName::from_static("sec-fetch-site"))
        .is_some_and(|site| !matches!(site, "same-origin" | "none"));
    if !request.method().is_safe() && (foreign_origin || foreign_site) {
        return Err(Code::ForeignRequest.because("another site's page may not write to this server"));
    }
    Ok(())
}

fn is_loopback(authority: &Authority) -> bool {
    let host = authority.host();
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}
