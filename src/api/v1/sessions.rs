//! Browser sessions: a cookie that stands for an API key.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::keys::{KEY_PREFIX, SESSION_LIFETIME, open_session};
use crate::api::access::{self, Anybody, PresentedSecret, SESSION_COOKIE};
use crate::api::extract::JsonBody;
use crate::api::{App, Routes};
use crate::error::Result;
use crate::store::keys::{self, Caller};

pub fn routes() -> Routes {
    routes![get_session, sign_in, sign_out]
}

#[derive(Serialize, ToSchema)]
struct Session {
    /// Whether the server has no keys, so that anybody on its machine is an admin.
    open: bool,
    caller: Option<Caller>,
}

/// Ask the server who you are signed in as.
#[utoipa::path(
    get,
    path = "/session",
    tag = "access",
    responses((status = OK, description = "The caller, if any", body = Session)),
)]
async fn get_session(
    _: Anybody,
    State(app): State<App>,
    headers: HeaderMap,
) -> Result<Json<Session>> {
    let credential = PresentedSecret::from_headers(&headers);
    let caller = app.keyring.identify(&credential).await?;
    let open = app.keyring.is_open();
    Ok(Json(Session { open, caller }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({ "key": "your API key" }))]
struct SignIn {
    key: String,
}

/// Sign a browser in.
///
/// The answer sets a cookie that stands for the key for seven days.
#[utoipa::path(
    post,
    path = "/session",
    tag = "access",
    request_body = SignIn,
    responses((status = OK, description = "The caller", body = Session)),
)]
async fn sign_in(
    _: Anybody,
    State(app): State<App>,
    headers: HeaderMap,
    JsonBody(request): JsonBody<SignIn>,
) -> Result<impl IntoResponse> {
    // Only an API key counts here. With a session's secret, a session could prolong itself.
    let key = request.key.trim();
    let credential = if key.starts_with(KEY_PREFIX) {
        PresentedSecret::from_secret(Some(key))
    } else {
        PresentedSecret::from_secret(None)
    };
    let caller = app.keyring.identify(&credential).await?;
    let caller = caller.ok_or_else(access::unauthorized)?;
    let key_id = caller.key_id.ok_or_else(access::unauthorized)?;

    let secret = open_session(&app.store, key_id).await?;
    let cookie = session_cookie(&headers, &secret, SESSION_LIFETIME.num_seconds());
    let session = Session {
        open: false,
        caller: Some(caller),
    };
    Ok(([(header::SET_COOKIE, cookie)], Json(session)))
}

/// Sign a browser out.
#[utoipa::path(
    delete,
    path = "/session",
    tag = "access",
    responses((status = NO_CONTENT, description = "Signed out")),
)]
async fn sign_out(
    _: Anybody,
    State(app): State<App>,
    headers: HeaderMap,
) -> Result<impl IntoResponse> {
    if let Some(secret) = access::session_secret(&headers) {
        keys::close_session(&app.store.db, secret).await?;
        app.keyring.reload().await?;
    }
    // A browser deletes a cookie whose `Max-Age` is 0.
    let expired = session_cookie(&headers, "", 0);
    Ok((StatusCode::NO_CONTENT, [(header::SET_COOKIE, expired)]))
}

/// The value of a `Set-Cookie` header. The cookie is `Secure` if the request came from a page that
/// was loaded over HTTPS.
fn session_cookie(request_headers: &HeaderMap, secret: &str, max_age_s: i64) -> String {
    let origin = request_headers.get(header::ORIGIN);
    let is_https = origin.is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
    let secure = if is_https { "; Secure" } else { "" };
    format!(
        "{SESSION_COOKIE}={secret}; Path=/; Max-Age={max_age_s}; HttpOnly; SameSite=Strict{secure}"
    )
}
