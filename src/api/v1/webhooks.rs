use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use crate::api::access::Admin;
use crate::api::extract::{JsonBody, Path, Query};
use crate::api::idempotency::Idempotency;
use crate::api::{App, Routes};
use crate::error::{Result, require};
use crate::store::audit::Action;
use crate::store::events::{EventKind, retention};
use crate::store::webhooks::{self, Delivery, Webhook};
use crate::store::{Page, Paging, WebhookId, processes};

pub fn routes() -> Routes {
    routes![
        list_webhooks,
        create_webhook,
        get_webhook,
        update_webhook,
        delete_webhook,
        list_deliveries
    ]
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewWebhook {
    /// Its host must be among the server's `--webhook-hosts`.
    #[schema(example = "https://mes.example/meltwatch")]
    url: String,
    /// All unless given. Sections are not stored, so no webhook gets them.
    #[schema(example = json!(["part", "alarm"]))]
    kinds: Option<Vec<EventKind>>,
    /// Only this process's events.
    process: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({ "enabled": true }))]
struct WebhookChange {
    enabled: Option<bool>,
    /// Continue after this event: to skip some, or to get them again.
    after: Option<i64>,
}

/// List webhooks, the newest first.
#[utoipa::path(get, path = "/webhooks", tag = "events", params(Paging), responses((status = OK, description = "A page", body = Page<Webhook>)))]
async fn list_webhooks(
    _: Admin,
    State(app): State<App>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Webhook>>> {
    let page = webhooks::list(&app.store.db, &paging).await?;
    Ok(Json(
        page.map(|webhook| app.courier.mark_if_blocked(webhook)),
    ))
}

/// Have events from now on posted to a URL, as Standard Webhooks.
#[utoipa::path(post, path = "/webhooks", tag = "events", params(Idempotency), request_body = NewWebhook,
    responses((status = CREATED, description = "The webhook and its secret", body = Webhook)))]
async fn create_webhook(
    Admin(caller): Admin,
    State(app): State<App>,
    once: Idempotency,
    JsonBody(new): JsonBody<NewWebhook>,
) -> Result<(StatusCode, Json<Webhook>)> {
    use EventKind::{Alarm, Alias, Disposition, Job, Monitoring, Part, Problem, Verdict};
    let url = app.courier.check(&new.url)?;
    let kinds = new.kinds.as_deref().unwrap_or(&[
        Verdict,
        Alarm,
        Monitoring,
        Problem,
        Disposition,
        Part,
        Job,
        Alias,
    ]);
    require(!kinds.is_empty(), "kinds", "needs at least one")?;
    kinds
        .iter()
        .try_for_each(|kind| kind.check_is_stored("kinds"))?;
    processes::check_filter(&app.store.db, new.process.as_deref()).await?;
    let create = async {
        let mut tx = app.store.begin().await?;
        let webhook =
            webhooks::create(&mut tx, url.as_str(), kinds, new.process.as_deref()).await?;
        caller
            .record(
                &mut tx,
                Action::Create,
                format!("webhook {}", webhook.id),
                json!(new),
            )
            .await?;
        Ok((tx, webhook))
    };
    Ok((StatusCode::CREATED, once.of(&new)?.create(create).await?))
}

/// Read a webhook.
#[utoipa::path(get, path = "/webhooks/{id}", tag = "events", params(("id" = WebhookId, Path)), responses((status = OK, description = "The webhook", body = Webhook)))]
async fn get_webhook(
    _: Admin,
    State(app): State<App>,
    Path(id): Path<WebhookId>,
) -> Result<Json<Webhook>> {
    let webhook = webhooks::get(&app.store.db, id).await?;
    Ok(Json(app.courier.mark_if_blocked(webhook)))
}

/// Pause or resume a webhook, or move it in the event log.
///
/// An event that waits for a retry is tried at once.
#[utoipa::path(patch, path = "/webhooks/{id}", tag = "events", params(("id" = WebhookId, Path)), request_body = WebhookChange,
    responses((status = OK, description = "The webhook", body = Webhook)))]
async fn update_webhook(
    Admin(caller): Admin,
    State(app): State<App>,
    Path(id): Path<WebhookId>,
    JsonBody(change): JsonBody<WebhookChange>,
) -> Result<Json<Webhook>> {
    let mut tx = app.store.begin().await?;
    let webhook = webhooks::change(&mut tx, id, change.enabled, change.after).await?;
    if let Some(after) = change.after {
        retention::check(&mut *tx, webhook.process.as_deref(), &webhook.kinds, after).await?;
    }
    caller
        .commit(tx, Action::Change, format!("webhook {id}"), json!(change))
        .await?;
    Ok(Json(app.courier.mark_if_blocked(webhook)))
}

/// Delete a webhook and its delivery log.
#[utoipa::path(delete, path = "/webhooks/{id}", tag = "events", params(("id" = WebhookId, Path)), responses((status = NO_CONTENT, description = "Deleted")))]
async fn delete_webhook(
    Admin(caller): Admin,
    State(app): State<App>,
    Path(id): Path<WebhookId>,
) -> Result<StatusCode> {
    let mut tx = app.store.begin().await?;
    let url = webhooks::delete(&mut tx, id).await?;
    caller
        .commit(
            tx,
            Action::Delete,
            format!("webhook {id}"),
            json!({ "url": url }),
        )
        .await
        .map(|()| StatusCode::NO_CONTENT)
}

/// List a webhook's tries of the last 30 days, the newest first.
#[utoipa::path(get, path = "/webhooks/{id}/deliveries", tag = "events", params(("id" = WebhookId, Path), Paging),
    responses((status = OK, description = "A page", body = Page<Delivery>)))]
async fn list_deliveries(
    _: Admin,
    State(app): State<App>,
    Path(id): Path<WebhookId>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Delivery>>> {
    webhooks::deliveries(
        &app.store.db,
        webhooks::get(&app.store.db, id).await?.id,
        &paging,
    )
    .await
    .map(Json)
}
