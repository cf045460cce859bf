//! Finds a request's secret, which is an API key or a session token, in its headers.

use axum::http::{HeaderMap, header};
use base64::prelude::{BASE64_STANDARD, Engine};

use crate::store::Hash;

/// The name of the cookie that holds the dashboard's session token.
pub const SESSION_COOKIE: &str = "meltwatch_session";

/// The hash of the secret that a request came with, if it had one. It may be invalid.
#[derive(Clone)]
pub struct PresentedSecret(Option<Hash>);

impl PresentedSecret {
    /// Takes the secret from the Authorization header. Only a request without that header is
    /// identified by its session cookie.
    pub fn from_headers(headers: &HeaderMap) -> Self {
        let Some(authorization) = headers.get(header::AUTHORIZATION) else {
            return Self::from_secret(session_secret(headers));
        };
        let secret = authorization.to_str().ok().and_then(authorization_secret);
        Self::from_secret(secret.as_deref())
    }

    /// Hashes `secret`, without any whitespace around it.
    pub fn from_secret(secret: Option<&str>) -> Self {
        Self(secret.map(|secret| Hash::of(secret.trim().as_bytes())))
    }

    pub(super) fn hash(&self) -> Option<&Hash> {
        self.0.as_ref()
    }
}

/// The secret in the value of an Authorization header.
fn authorization_secret(authorization: &str) -> Option<String> {
    let (scheme, credentials) = authorization.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") {
        Some(credentials.to_owned())
    } else if scheme.eq_ignore_ascii_case("basic") {
        basic_secret(credentials)
    } else {
        None
    }
}

/// The password of Basic credentials, or the user name if the password is empty.
fn basic_secret(credentials: &str) -> Option<String> {
    let bytes = BASE64_STANDARD.decode(credentials.trim()).ok()?;
    let text = String::from_utf8(bytes).ok()?;
    let (user, password) = text.split_once(':')?;
    let secret = if password.is_empty() { user } else { password };
    Some(secret.to_owned())
}

/// The session token in the request's cookies.
pub fn session_secret(headers: &HeaderMap) -> Option<&str> {
    headers
        .get_all(header::COOKIE)
        .iter()
        .filter_map(|line| line.to_str().ok())
        .flat_map(|line| line.split(';'))
        .find_map(|cookie| {
            cookie
                .trim()
                .strip_prefix(SESSION_COOKIE)?
                .strip_prefix('=')
        })
}
