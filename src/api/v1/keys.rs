use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::keys as access_keys;
use crate::api::access::{self, Admin, Anybody, COOKIE, Pass};
use crate::api::extract::{JsonBody, Path, Queries, Query};
use crate::api::idempotency::Idempotency;
use crate::api::{App, Routes};
use crate::error::Result;
use crate::store::audit::{self, AuditEntry, AuditFilter};
use crate::store::keys::{self, Caller, Key, Role};
use crate::store::{KeyId, Page, Paging};

pub fn routes() -> Routes {
    routes![
        list_keys,
        create_key,
        revoke_key,
        get_session,
        sign_in,
        sign_out,
        list_audit
    ]
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewKey {
    /// The audit log and dispositions show it.
    #[schema(example = "mes")]
    name: String,
    role: Role,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct CreatedKey {
    #[serde(flatten)]
    pub key: Key,
    /// It is shown once, so a repeat under an `Idempotency-Key` has null.
    pub secret: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Session {
    /// Whether the server has no keys, so that anybody on its machine is an admin.
    open: bool,
    caller: Option<Caller>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({ "key": "your API key" }))]
struct SignIn {
    key: String,
}

/// List API keys, the newest first.
#[utoipa::path(get, path = "/keys", tag = "access", params(Paging), responses((status = OK, description = "A page", body = Page<Key>)))]
async fn list_keys(
    _: Admin,
    State(app): State<App>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Key>>> {
    keys::list(&app.store.db, &paging).await.map(Json)
}

/// Create an API key.
///
/// The first must be an admin's, and ends open access for good.
#[utoipa::path(post, path = "/keys", tag = "access", params(Idempotency), request_body = NewKey,
    responses((status = CREATED, description = "The key and its secret", body = CreatedKey)))]
async fn create_key(
    Admin(caller): Admin,
    State(app): State<App>,
    once: Idempotency,
    JsonBody(new): JsonBody<NewKey>,
) -> Result<(StatusCode, Json<CreatedKey>)> {
    let secret = access_keys::new_secret();
    let create = async {
        let mut tx = app.store.begin().await?;
        let key = access_keys::create(&mut tx, &caller, &new.name, new.role, &secret).await?;
        Ok((tx, key))
    };
    let (key, is_new) = once.of(&new)?.create_or_repeat(create).await?;
    // The secret must reach its owner now. If this fails, the server hears of the key like any other.
    let _ = app.keyring.reload().await;
    Ok((
        StatusCode::CREATED,
        Json(CreatedKey {
            key,
            secret: is_new.then_some(secret),
        }),
    ))
}

/// Revoke an API key, and the sessions that were opened with it.
///
/// The last admin's key is refused.
#[utoipa::path(delete, path = "/keys/{id}", tag = "access", params(("id" = KeyId, Path)), responses((status = NO_CONTENT, description = "Revoked")))]
async fn revoke_key(
    Admin(caller): Admin,
    State(app): State<App>,
    Path(id): Path<KeyId>,
) -> Result<StatusCode> {
    access_keys::revoke(&app.store, &caller, id).await?;
    app.keyring.reload().await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Ask who the server takes you for.
#[utoipa::path(get, path = "/session", tag = "access", responses((status = OK, description = "The caller, if any", body = Session)))]
async fn get_session(
    _: Anybody,
    State(app): State<App>,
    headers: HeaderMap,
) -> Result<Json<Session>> {
    let pass = Pass::in_headers(&headers);
    Ok(Json(Session {
        caller: app.keyring.identify(&pass).await?,
        open: app.keyring.is_open(),
    }))
}

/// Sign a browser in.
///
/// The answer sets a cookie that stands for the key for seven days.
#[utoipa::path(post, path = "/session", tag = "access", request_body = SignIn, responses((status = OK, description = "The caller", body = Session)))]
async fn sign_in(
    _: Anybody,
    State(app): State<App>,
    headers: HeaderMap,
    JsonBody(given): JsonBody<SignIn>,
) -> Result<impl IntoResponse> {
    // A session must not be able to prolong itself.
    let pass =
        Pass::of(Some(given.key.trim()).filter(|key| key.starts_with(access_keys::KEY_PREFIX)));
    let caller = app
        .keyring
        .identify(&pass)
        .await?
        .ok_or_else(access::unauthorized)?;
    let secret =
        access_keys::open_session(&app.store, caller.key_id.ok_or_else(access::unauthorized)?)
            .await?;
    Ok((
        cookie(
            &headers,
            &secret,
            access_keys::SESSION_LIFETIME.num_seconds(),
        ),
        Json(Session {
            open: false,
            caller: Some(caller),
        }),
    ))
}

/// Sign a browser out.
#[utoipa::path(delete, path = "/session", tag = "access", responses((status = NO_CONTENT, description = "Signed out")))]
async fn sign_out(
    _: Anybody,
    State(app): State<App>,
    headers: HeaderMap,
) -> Result<impl IntoResponse> {
    if let Some(secret) = access::session(&headers) {
        keys::close_session(&app.store.db, secret).await?;
        app.keyring.reload().await?;
    }
    Ok((StatusCode::NO_CONTENT, cookie(&headers, "", 0)))
}

fn cookie(request: &HeaderMap, secret: &str, seconds: i64) -> [(header::HeaderName, String); 1] {
    let is_secure = request
        .get(header::ORIGIN)
        .is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
    let secure = if is_secure { "; Secure" } else { "" };
    [(
        header::SET_COOKIE,
        format!("{COOKIE}={secret}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Strict{secure}"),
    )]
}

/// List promotions, deletions, label changes, dispositions and changes of access, the newest first.
#[utoipa::path(get, path = "/audit", tag = "access", params(AuditFilter, Paging), responses((status = OK, description = "A page", body = Page<AuditEntry>)))]
async fn list_audit(
    _: Admin,
    State(app): State<App>,
    Queries((filter, paging)): Queries<(AuditFilter, Paging)>,
) -> Result<Json<Page<AuditEntry>>> {
    audit::list(&app.store.db, &filter, &paging).await.map(Json)
}
