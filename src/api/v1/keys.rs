//! API keys: listing, creating and revoking them.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access;
use crate::api::access::Admin;
use crate::api::extract::{JsonBody, Path, Query};
use crate::api::idempotency::Idempotency;
use crate::api::{App, Routes};
use crate::error::Result;
use crate::store::keys::{self, Key, Role};
use crate::store::{KeyId, Page, Paging};

pub fn routes() -> Routes {
    routes![list_keys, create_key, revoke_key]
}

/// List API keys, the newest first.
#[utoipa::path(
    get,
    path = "/keys",
    tag = "access",
    params(Paging),
    responses((status = OK, description = "A page", body = Page<Key>)),
)]
async fn list_keys(
    _: Admin,
    State(app): State<App>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Key>>> {
    let page = keys::list(&app.store.db, &paging).await?;
    Ok(Json(page))
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewKey {
    /// The name under which the key appears in the audit log and in dispositions.
    #[schema(example = "mes")]
    name: String,
    role: Role,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct CreatedKey {
    #[serde(flatten)]
    pub key: Key,
    /// It is shown only once, so it is null when a request is repeated under an `Idempotency-Key`.
    pub secret: Option<String>,
}

/// Create an API key.
///
/// The first key must be an admin's. It ends open access permanently.
#[utoipa::path(
    post,
    path = "/keys",
    tag = "access",
    params(Idempotency),
    request_body = NewKey,
    responses((status = CREATED, description = "The key and its secret", body = CreatedKey)),
)]
async fn create_key(
    Admin(caller): Admin,
    State(app): State<App>,
    idempotency: Idempotency,
    JsonBody(request): JsonBody<NewKey>,
) -> Result<(StatusCode, Json<CreatedKey>)> {
    let secret = access::keys::new_secret();
    let NewKey { name, role } = &request;
    let create = async {
        let mut tx = app.store.begin().await?;
        let key = access::keys::create(&mut tx, &caller, name, *role, &secret).await?;
        Ok((tx, key))
    };
    let outcome = idempotency
        .with_body(&request)?
        .create_or_replay(create)
        .await?;

    // A failed reload must not fail the request, since this is the only chance to send the secret.
    // This server then learns of the key in the same way as other servers do.
    let _ = app.keyring.reload().await;

    // A repeated request got the first request's key, to which this secret does not belong.
    let secret = if outcome.took_effect {
        Some(secret)
    } else {
        None
    };
    let key = outcome.response;
    Ok((StatusCode::CREATED, Json(CreatedKey { key, secret })))
}

/// Revoke an API key, and the sessions that were opened with it.
///
/// The last admin's key cannot be revoked.
#[utoipa::path(
    delete,
    path = "/keys/{id}",
    tag = "access",
    params(("id" = KeyId, Path)),
    responses((status = NO_CONTENT, description = "Revoked")),
)]
async fn revoke_key(
    Admin(caller): Admin,
    State(app): State<App>,
    Path(id): Path<KeyId>,
) -> Result<StatusCode> {
    access::keys::revoke(&app.store, &caller, id).await?;
    app.keyring.reload().await?;
    Ok(StatusCode::NO_CONTENT)
}
