//! Creating, changing and deleting webhooks. `jobs::webhooks` delivers to them.

use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;
use utoipa::ToSchema;

use crate::error::{Result, require};
use crate::store::audit::Action;
use crate::store::events::{EventKind, retention};
use crate::store::keys::Caller;
use crate::store::webhooks::{self, Webhook};
use crate::store::{Store, Tx, WebhookId, processes};

/// What a webhook gets unless it names its kinds: every event that is stored.
const DEFAULT_KINDS: &[EventKind] = &[
    EventKind::Verdict,
    EventKind::Alarm,
    EventKind::Monitoring,
    EventKind::Problem,
    EventKind::Disposition,
    EventKind::Part,
    EventKind::Job,
    EventKind::Alias,
    EventKind::Drift,
];

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewWebhook {
    /// Its host must be among the server's `--webhook-hosts`.
    #[schema(example = "https://mes.example/meltwatch")]
    pub url: String,
    /// All unless given. Sections are not stored, so no webhook gets them.
    #[schema(example = json!(["part", "alarm"]))]
    kinds: Option<Vec<EventKind>>,
    /// Only this process's events.
    process: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({ "enabled": true }))]
pub struct WebhookChange {
    enabled: Option<bool>,
    /// Continue after this event: to skip some, or to get them again.
    after: Option<i64>,
}

/// Creates a webhook for the events from now on. `allowed_url` is its URL, once the dispatcher has
/// checked that.
pub(crate) async fn create(
    tx: &mut Tx,
    caller: &Caller,
    new: &NewWebhook,
    allowed_url: &Url,
) -> Result<Webhook> {
    let kinds = new.kinds.as_deref().unwrap_or(DEFAULT_KINDS);
    require(!kinds.is_empty(), "kinds", "needs at least one")?;
    for kind in kinds {
        kind.check_is_stored("kinds")?;
    }
    let process = new.process.as_deref();
    processes::check_filter(&mut **tx, process).await?;

    let webhook = webhooks::create(tx, allowed_url.as_str(), kinds, process).await?;
    let subject = format!("webhook {}", webhook.id);
    caller
        .record(tx, Action::Create, subject, json!(new))
        .await?;
    Ok(webhook)
}

/// Pauses or resumes a webhook, or moves it to a place in the event log that has not expired.
pub(crate) async fn update(
    store: &Store,
    caller: &Caller,
    id: WebhookId,
    change: &WebhookChange,
) -> Result<Webhook> {
    let mut tx = store.begin().await?;
    let webhook = webhooks::update(&mut tx, id, change.enabled, change.after).await?;
    if let Some(after) = change.after {
        retention::check_not_expired(&mut *tx, webhook.process.as_deref(), &webhook.kinds, after)
            .await?;
    }

    caller
        .record_and_commit(tx, Action::Change, format!("webhook {id}"), json!(change))
        .await?;
    Ok(webhook)
}

/// Deletes a webhook and its delivery log.
pub(crate) async fn delete(store: &Store, caller: &Caller, id: WebhookId) -> Result<()> {
    let mut tx = store.begin().await?;
    let url = webhooks::delete(&mut tx, id).await?;

    let detail = json!({ "url": url });
    caller
        .record_and_commit(tx, Action::Delete, format!("webhook {id}"), detail)
        .await
}
