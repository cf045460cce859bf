//! Webhooks, their places in the event log, and the log of their deliveries.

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

pub const SECRET_PREFIX: &str = "whsec_";
/// How long a server may stay silent about a webhook before another takes it over.
const LEASE_S: f64 = 30.0;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Webhook {
    pub id: WebhookId,
    pub url: String,
    pub kinds: Vec<EventKind>,
    pub process: Option<String>,
    pub enabled: bool,
    /// All events up to this one are done with.
    pub after: EventId,
    /// How often the next event has failed.
    pub failures: i32,
    pub created_at: DateTime<Utc>,
    /// Whether the answering server's `--webhook-hosts` rules out its URL, so that this server delivers nothing.
    #[serde(default)]
    #[schema(required)]
    pub blocked: bool,
    /// What deliveries are signed with. Only the answer to the creation has it.
    pub secret: Option<String>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Delivery {
    pub id: i64,
    pub event_id: EventId,
    /// Counted from 1 for each event.
    pub attempt: i32,
    /// The receiver's status; null if it gave none.
    pub status: Option<i32>,
    /// Null for a success.
    pub error: Option<String>,
    pub duration_ms: i32,
    pub created_at: DateTime<Utc>,
}

/// Starts at the end of the log.
pub async fn create(
    tx: &mut Tx,
    url: &str,
    kinds: &[EventKind],
    process: Option<&str>,
) -> Result<Webhook> {
    let (id, secret) = (
        Uuid::now_v7(),
        format!(
            "{SECRET_PREFIX}{}",
            BASE64_STANDARD.encode(rand::random::<[u8; 32]>())
        ),
    );
    let query = sqlx::query!(
        "insert into webhooks (id, url, secret, kinds, process, after) select $1, $2, $3, $4, $5, coalesce(max(id), 0) from events",
        id,
        url,
        secret,
        kinds as _,
        process
    );
    query.execute(&mut **tx).await?;
    Ok(Webhook {
        secret: Some(secret),
        ..get(&mut **tx, id.into()).await?
    })
}

async fn select(db: impl PgExecutor<'_>, from: WebhookId, rows: i64) -> Result<Vec<Webhook>> {
    let query = sqlx::query_as!(
        Webhook,
        r#"select id, url, kinds as "kinds: _", process, enabled, after, failures, created_at, false as "blocked!", null::text as secret
           from webhooks where id <= $1 order by id desc limit $2"#,
        from.0,
        rows
    );
    Ok(query.fetch_all(db).await?)
}

/// The newest first.
pub async fn list(db: impl PgExecutor<'_>, paging: &Paging) -> Result<Page<Webhook>> {
    paging.page(
        select(db, paging.newest_id()?.into(), paging.rows()?).await?,
        |webhook| webhook.id,
    )
}

pub async fn get(db: impl PgExecutor<'_>, id: WebhookId) -> Result<Webhook> {
    select(db, id, 1)
        .await?
        .pop()
        .filter(|webhook| webhook.id == id)
        .ok_or_else(|| missing("webhook", id))
}

/// Also ends any wait for a retry.
pub async fn change(
    tx: &mut Tx,
    id: WebhookId,
    enabled: Option<bool>,
    after: Option<i64>,
) -> Result<Webhook> {
    let query = sqlx::query!(
        "update webhooks set enabled = coalesce($2, enabled), after = least(coalesce($3, after), (select coalesce(max(id), 0) from events)),
                             failures = 0, due_at = now(), lease = null
         where id = $1",
        id.0,
        enabled,
        after
    );
    query.execute(&mut **tx).await?;
    get(&mut **tx, id).await
}

/// Returns its URL.
pub async fn delete(tx: &mut Tx, id: WebhookId) -> Result<String> {
    let query = sqlx::query_scalar!("delete from webhooks where id = $1 returning url", id.0);
    query
        .fetch_optional(&mut **tx)
        .await?
        .ok_or_else(|| missing("webhook", id))
}

/// The newest first.
pub async fn deliveries(
    db: impl PgExecutor<'_>,
    id: WebhookId,
    paging: &Paging,
) -> Result<Page<Delivery>> {
    let query = sqlx::query_as!(
        Delivery,
        "select id, event_id, attempt, status, error, duration_ms, created_at from deliveries
         where webhook_id = $1 and id < $2 order by id desc limit $3",
        id.0,
        paging.after()?.unwrap_or(i64::MAX),
        paging.rows()?
    );
    paging.page(query.fetch_all(db).await?, |delivery| delivery.id)
}

/// A webhook that one server delivers to, for as long as it keeps reporting.
pub struct Leased {
    pub id: WebhookId,
    pub url: String,
    pub secret: String,
    pub failures: i32,
    lease: Uuid,
    /// The end of the log when the lease was taken.
    horizon: i64,
}

/// How one try at an event went.
pub struct Report {
    pub event: EventId,
    pub status: Option<u16>,
    pub error: Option<String>,
    pub took: Duration,
    /// After an error: when to try again, or `None` to disable the webhook.
    pub retry_in: Option<Duration>,
}

/// Takes each webhook that is due and lags behind the log.
pub async fn lease_due(db: impl PgExecutor<'_>) -> Result<Vec<Leased>> {
    let query = sqlx::query_as!(
        Leased,
        r#"update webhooks set due_at = now() + make_interval(secs => $1), lease = gen_random_uuid()
           from (select max(id) as horizon from events) log
           where enabled and due_at <= now() and after < horizon
           returning id, url, secret, failures, lease as "lease!", horizon as "horizon!""#,
        LEASE_S
    );
    Ok(query.fetch_all(db).await?)
}

impl Leased {
    /// The next events to deliver. There are none once the lease is lost.
    pub async fn pending(&self, db: impl PgExecutor<'_>) -> Result<Vec<Event>> {
        let query = sqlx::query_as!(
            Event,
            r#"select e.id, e.created_at, e.process, e.kind as "kind: _", e.data from webhooks w, lateral (
                   select * from events
                   where id > w.after and id <= $3 and kind = any(w.kinds) and (w.process is null or process = w.process)
                   order by id limit 100
               ) e where w.id = $1 and w.lease = $2 order by e.id"#,
            self.id.0,
            self.lease,
            self.horizon
        );
        Ok(query.fetch_all(db).await?)
    }

    /// Logs a try. Returns whether to go on: it succeeded, and the lease still holds.
    pub async fn report(&self, db: impl PgExecutor<'_>, report: &Report) -> Result<bool> {
        let query = sqlx::query!(
            "with logged as (
                 insert into deliveries (webhook_id, event_id, attempt, status, error, duration_ms)
                 select id, $3, failures + 1, $4, $5, $6 from webhooks where id = $1
             )
             update webhooks set after = case when $5::text is null then $3 else after end,
                                 failures = case when $5 is null then 0 else failures + 1 end,
                                 enabled = $5 is null or $7::float8 is not null,
                                 due_at = now() + make_interval(secs => coalesce($7, $8))
             where id = $1 and lease = $2",
            self.id.0,
            self.lease,
            report.event.0,
            report.status.map(i32::from),
            report.error,
            report.took.as_millis() as i32,
            report.retry_in.map(|wait| wait.as_secs_f64()),
            LEASE_S
        );
        Ok(query.execute(db).await?.rows_affected() == 1 && report.error.is_none())
    }

    /// Gives the webhook back, with nothing pending.
    pub async fn release(self, db: impl PgExecutor<'_>) -> Result<()> {
        let query = sqlx::query!(
            "update webhooks set after = $3, due_at = now(), lease = null where id = $1 and lease = $2",
            self.id.0,
            self.lease,
            self.horizon
        );
        query.execute(db).await?;
        Ok(())
    }
}
