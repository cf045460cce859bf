//! Webhooks, and the log of their deliveries.
//!
//! The event log serves as a transactional outbox, and each webhook has a cursor in it: the column
//! `after`. A server leases a webhook before it delivers to it, so that one server delivers at a
//! time. The column `lease` is the fencing token. The column `due_at` is when the lease expires, or
//! when the next retry is due.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use utoipa::ToSchema;
use uuid::Uuid;

use super::events::{Event, EventKind};
use super::{EventId, Page, Paging, Tx, WebhookId, missing};
use crate::error::Result;

/// A secret is this prefix followed by Base64, as in the Standard Webhooks specification.
pub const SECRET_PREFIX: &str = "whsec_";
const SECRET_BYTES: usize = 32;
/// How long a lease lasts after it was taken or renewed. Then another server may take the webhook.
const LEASE_DURATION: Duration = Duration::from_secs(30);

/// A URL to which events are posted.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Webhook {
    pub id: WebhookId,
    pub url: String,
    pub kinds: Vec<EventKind>,
    pub process: Option<String>,
    pub enabled: bool,
    /// All events up to this one have been delivered or skipped.
    pub after: EventId,
    /// How many attempts to deliver the next event have failed.
    pub failures: i32,
    pub created_at: DateTime<Utc>,
    /// Whether the `--webhook-hosts` of the server that answers forbids the URL. That server then
    /// delivers nothing to it.
    #[serde(default)]
    #[schema(required)]
    pub blocked: bool,
    /// The key with which deliveries are signed. It is returned only when the webhook is created.
    pub secret: Option<String>,
}

/// One attempt to deliver an event.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Delivery {
    pub id: i64,
    pub event_id: EventId,
    /// Counted from 1 for each event.
    pub attempt: i32,
    /// The HTTP status of the receiver's response. Null if there was no response.
    pub status: Option<i32>,
    /// Null for a success.
    pub error: Option<String>,
    pub duration_ms: i32,
    pub created_at: DateTime<Utc>,
}

/// Creates a webhook whose cursor is at the end of the event log. Returns it with its secret.
pub(crate) async fn create(
    tx: &mut Tx,
    url: &str,
    kinds: &[EventKind],
    process: Option<&str>,
) -> Result<Webhook> {
    let id = WebhookId(Uuid::now_v7());
    let secret = generate_secret();
    let query = sqlx::query!(
        "insert into webhooks (id, url, secret, kinds, process, after)
         select $1, $2, $3, $4, $5, coalesce(max(id), 0)
         from events",
        id.0,
        url,
        secret,
        kinds as _,
        process
    );
    query.execute(&mut **tx).await?;

    let mut webhook = get(&mut **tx, id).await?;
    webhook.secret = Some(secret);
    Ok(webhook)
}

fn generate_secret() -> String {
    let bytes: [u8; SECRET_BYTES] = rand::random();
    format!("{SECRET_PREFIX}{}", BASE64_STANDARD.encode(bytes))
}

/// Reads webhooks without their secrets, from `newest_id` backwards. `blocked` depends on the
/// server's settings, so it is left for the caller to set.
async fn select(db: impl PgExecutor<'_>, newest_id: WebhookId, limit: i64) -> Result<Vec<Webhook>> {
    let query = sqlx::query_as!(
        Webhook,
        r#"select id, url, kinds as "kinds: _", process, enabled, after, failures, created_at,
                  false as "blocked!", null::text as secret
           from webhooks
           where id <= $1
           order by id desc
           limit $2"#,
        newest_id.0,
        limit
    );
    Ok(query.fetch_all(db).await?)
}

/// Lists the webhooks, newest first.
pub(crate) async fn list(db: impl PgExecutor<'_>, paging: &Paging) -> Result<Page<Webhook>> {
    let newest_id = WebhookId(paging.newest_id()?);
    let webhooks = select(db, newest_id, paging.query_limit()?).await?;
    paging.page(webhooks, |webhook| webhook.id)
}

pub(crate) async fn get(db: impl PgExecutor<'_>, id: WebhookId) -> Result<Webhook> {
    // If the webhook does not exist, this reads an older one.
    let mut webhooks = select(db, id, 1).await?;
    let webhook = webhooks.pop().filter(|webhook| webhook.id == id);
    webhook.ok_or_else(|| missing("webhook", id))
}

/// Enables or disables a webhook, and moves its cursor to `after`, but not past the end of the log.
/// Any change also ends its lease and any wait for a retry.
pub(crate) async fn update(
    tx: &mut Tx,
    id: WebhookId,
    enabled: Option<bool>,
    after: Option<i64>,
) -> Result<Webhook> {
    let query = sqlx::query!(
        "update webhooks
         set enabled = coalesce($2, enabled),
             after = least(coalesce($3, after), (select coalesce(max(id), 0) from events)),
             failures = 0,
             due_at = now(),
             lease = null
         where id = $1",
        id.0,
        enabled,
        after
    );
    query.execute(&mut **tx).await?;
    get(&mut **tx, id).await
}

/// Deletes a webhook and its deliveries, and returns its URL.
pub(crate) async fn delete(tx: &mut Tx, id: WebhookId) -> Result<String> {
    let query = sqlx::query_scalar!("delete from webhooks where id = $1 returning url", id.0);
    let url = query.fetch_optional(&mut **tx).await?;
    url.ok_or_else(|| missing("webhook", id))
}

/// Lists a webhook's deliveries, newest first.
pub(crate) async fn deliveries(
    db: impl PgExecutor<'_>,
    id: WebhookId,
    paging: &Paging,
) -> Result<Page<Delivery>> {
    let before_id = paging.after()?.unwrap_or(i64::MAX);
    let query = sqlx::query_as!(
        Delivery,
        "select id, event_id, attempt, status, error, duration_ms, created_at
         from deliveries
         where webhook_id = $1 and id < $2
         order by id desc
         limit $3",
        id.0,
        before_id,
        paging.query_limit()?
    );
    let deliveries = query.fetch_all(db).await?;
    paging.page(deliveries, |delivery| delivery.id)
}

/// A webhook on which this server holds the lease. Each successful delivery renews the lease.
pub struct LeasedWebhook {
    pub id: WebhookId,
    pub url: String,
    pub secret: String,
    /// How many attempts to deliver the next event have failed.
    pub failures: i32,
    /// The fencing token.
    lease: Uuid,
    /// The end of the event log when the lease was taken. Later events wait for the next lease.
    last_event_id: i64,
}

/// The outcome of one attempt to deliver an event.
pub struct DeliveryAttempt {
    pub event: EventId,
    /// The HTTP status of the response, if there was one.
    pub status: Option<u16>,
    /// `None` if the event was delivered.
    pub error: Option<String>,
    pub duration: Duration,
    /// How long to wait after an error. An error without a retry disables the webhook.
    pub retry_in: Option<Duration>,
}

/// Leases every enabled webhook that is due, and whose cursor is behind the end of the event log.
pub(crate) async fn lease_due(db: impl PgExecutor<'_>) -> Result<Vec<LeasedWebhook>> {
    let query = sqlx::query_as!(
        LeasedWebhook,
        r#"update webhooks
           set due_at = now() + make_interval(secs => $1), lease = gen_random_uuid()
           from (select max(id) as last_event_id from events) log
           where enabled and due_at <= now() and after < last_event_id
           returning id, url, secret, failures,
                     lease as "lease!", last_event_id as "last_event_id!""#,
        LEASE_DURATION.as_secs_f64()
    );
    Ok(query.fetch_all(db).await?)
}

impl LeasedWebhook {
    /// The next batch of events to deliver, in order. It is empty if the lease is lost.
    pub async fn pending_events(&self, db: impl PgExecutor<'_>) -> Result<Vec<Event>> {
        let query = sqlx::query_as!(
            Event,
            r#"select e.id, e.created_at, e.process, e.kind as "kind: _", e.data
               from webhooks w, lateral (
                   select *
                   from events
                   where id > w.after
                     and id <= $3
                     and kind = any(w.kinds)
                     and (w.process is null or process = w.process)
                   order by id
                   limit 100
               ) e
               where w.id = $1 and w.lease = $2
               order by e.id"#,
            self.id.0,
            self.lease,
            self.last_event_id
        );
        Ok(query.fetch_all(db).await?)
    }

    /// Logs an attempt. A success moves the cursor and renews the lease. A failure schedules the
    /// retry, or disables the webhook. If the lease is lost, the attempt is only logged.
    ///
    /// Returns whether to go on with the next event: the attempt succeeded, and the lease holds.
    pub async fn record_attempt(
        &self,
        db: impl PgExecutor<'_>,
        report: &DeliveryAttempt,
    ) -> Result<bool> {
        // `$5` is the error, and `$7` is the wait before the retry.
        let query = sqlx::query!(
            "with logged as (
                 insert into deliveries (webhook_id, event_id, attempt, status, error, duration_ms)
                 select id, $3, failures + 1, $4, $5, $6
                 from webhooks
                 where id = $1
             )
             update webhooks
             set after = case when $5::text is null then $3 else after end,
                 failures = case when $5 is null then 0 else failures + 1 end,
                 enabled = $5 is null or $7::float8 is not null,
                 due_at = now() + make_interval(secs => coalesce($7, $8))
             where id = $1 and lease = $2",
            self.id.0,
            self.lease,
            report.event.0,
            report.status.map(i32::from),
            report.error,
            report.duration.as_millis() as i32,
            report.retry_in.map(|wait| wait.as_secs_f64()),
            LEASE_DURATION.as_secs_f64()
        );
        let updated = query.execute(db).await?;
        let holds_lease = updated.rows_affected() == 1;
        Ok(holds_lease && report.error.is_none())
    }

    /// Ends the lease. Call this only when nothing is pending, because it also moves the cursor
    /// past the remaining events, which the webhook does not subscribe to.
    pub async fn release(self, db: impl PgExecutor<'_>) -> Result<()> {
        let query = sqlx::query!(
            "update webhooks
             set after = $3, due_at = now(), lease = null
             where id = $1 and lease = $2",
            self.id.0,
            self.lease,
            self.last_event_id
        );
        query.execute(db).await?;
        Ok(())
    }
}
