//! Webhooks, which post events to a user's URL, and the log of their deliveries.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use crate::api::access::Admin;
use crate::api::extract::{JsonBody, Path, Query};
use crate::api::idempotency::Idempotency;
use crate::api::{App, Routes};
use crate::catalog;
use crate::catalog::webhooks::{NewWebhook, WebhookChange};
use crate::error::Result;
use crate::store::webhooks::{self, Delivery, Webhook};
use crate::store::{Page, Paging, WebhookId};

pub fn routes() -> Routes {
    routes![
        list_webhooks,
        create_webhook,
        get_webhook,
        update_webhook,
        delete_webhook,
        list_deliveries,
    ]
}

/// List webhooks, the newest first.
#[utoipa::path(
    get,
    path = "/webhooks",
    tag = "events",
    params(Paging),
    responses((status = OK, description = "A page", body = Page<Webhook>)),
)]
async fn list_webhooks(
    _: Admin,
    State(app): State<App>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Webhook>>> {
    let page = webhooks::list(&app.store.db, &paging).await?;
    let page = page.map(|webhook| app.webhooks.mark_if_blocked(webhook));
    Ok(Json(page))
}

/// Create a webhook.
///
/// Future events are posted to its URL, signed as the Standard Webhooks specification says.
#[utoipa::path(
    post,
    path = "/webhooks",
    tag = "events",
    params(Idempotency),
    request_body = NewWebhook,
    responses((status = CREATED, description = "The webhook and its secret", body = Webhook)),
)]
async fn create_webhook(
    Admin(caller): Admin,
    State(app): State<App>,
    idempotency: Idempotency,
    JsonBody(request): JsonBody<NewWebhook>,
) -> Result<(StatusCode, Json<Webhook>)> {
    let url = app.webhooks.check_url(&request.url)?;
    let create = async {
        let mut tx = app.store.begin().await?;
        let webhook = catalog::webhooks::create(&mut tx, &caller, &request, &url).await?;
        Ok((tx, webhook))
    };
    let webhook = idempotency.with_body(&request)?.create(create).await?;
    Ok((StatusCode::CREATED, webhook))
}

/// Read a webhook.
#[utoipa::path(
    get,
    path = "/webhooks/{id}",
    tag = "events",
    params(("id" = WebhookId, Path)),
    responses((status = OK, description = "The webhook", body = Webhook)),
)]
async fn get_webhook(
    _: Admin,
    State(app): State<App>,
    Path(id): Path<WebhookId>,
) -> Result<Json<Webhook>> {
    let webhook = webhooks::get(&app.store.db, id).await?;
    let webhook = app.webhooks.mark_if_blocked(webhook);
    Ok(Json(webhook))
}

/// Pause or resume a webhook, or set the event after which it continues.
///
/// This also resets its count of failures, so an event that waits for a retry is tried at once.
#[utoipa::path(
    patch,
    path = "/webhooks/{id}",
    tag = "events",
    params(("id" = WebhookId, Path)),
    request_body = WebhookChange,
    responses((status = OK, description = "The webhook", body = Webhook)),
)]
async fn update_webhook(
    Admin(caller): Admin,
    State(app): State<App>,
    Path(id): Path<WebhookId>,
    JsonBody(change): JsonBody<WebhookChange>,
) -> Result<Json<Webhook>> {
    let webhook = catalog::webhooks::update(&app.store, &caller, id, &change).await?;
    let webhook = app.webhooks.mark_if_blocked(webhook);
    Ok(Json(webhook))
}

/// Delete a webhook and its delivery log.
#[utoipa::path(
    delete,
    path = "/webhooks/{id}",
    tag = "events",
    params(("id" = WebhookId, Path)),
    responses((status = NO_CONTENT, description = "Deleted")),
)]
async fn delete_webhook(
    Admin(caller): Admin,
    State(app): State<App>,
    Path(id): Path<WebhookId>,
) -> Result<StatusCode> {
    catalog::webhooks::delete(&app.store, &caller, id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List a webhook's delivery attempts of the last 30 days, the newest first.
#[utoipa::path(
    get,
    path = "/webhooks/{id}/deliveries",
    tag = "events",
    params(("id" = WebhookId, Path), Paging),
    responses((status = OK, description = "A page", body = Page<Delivery>)),
)]
async fn list_deliveries(
    _: Admin,
    State(app): State<App>,
    Path(id): Path<WebhookId>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Delivery>>> {
    // An unknown webhook is an error, and not an empty page.
    let webhook = webhooks::get(&app.store.db, id).await?;
    let page = webhooks::deliveries(&app.store.db, webhook.id, &paging).await?;
    Ok(Json(page))
}
