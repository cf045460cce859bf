//! Delivering events to webhooks, following the Standard Webhooks specification.
//!
//! Each delivery is signed. A webhook receives its events in order, and each at least once. A
//! server takes a lease on a webhook while it delivers to it, so that no other does at that time.

use std::str::FromStr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use reqwest::StatusCode;
use serde_json::json;
use url::Url;

use crate::error::{Error, Result, require};
use crate::limits;
use crate::store::Store;
use crate::store::events::Event;
use crate::store::webhooks::{self, DeliveryAttempt, LeasedWebhook, SECRET_PREFIX, Webhook};

/// How often a server looks for webhooks that have events to deliver.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// How long a receiver has to answer.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);
/// The wait before a retry starts at a second, and doubles up to this.
const MAX_RETRY_DELAY: Duration = Duration::from_secs(3600);
/// A webhook is disabled when one event has failed this often, which takes about three days.
const MAX_FAILURES: i32 = 84;

/// A host to which the operator allows webhooks. It is written as `host` or as `host:port`.
#[derive(Clone, Debug)]
pub struct AllowedHost {
    host: url::Host,
    /// `None` allows every port.
    port: Option<u16>,
}

impl FromStr for AllowedHost {
    type Err = url::ParseError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        // An IPv6 address has colons too, so what follows the last one need not be a port.
        let (host, port) = if let Some((host, suffix)) = text.rsplit_once(':')
            && let Ok(port) = suffix.parse()
        {
            (host, Some(port))
        } else {
            (text, None)
        };
        let host = url::Host::parse(host)?;
        Ok(Self { host, port })
    }
}

impl AllowedHost {
    fn allows(&self, url: &Url) -> bool {
        let host_matches = url.host().is_some_and(|host| host == self.host);
        let port_matches = self.port.is_none() || self.port == url.port_or_known_default();
        host_matches && port_matches
    }
}

/// Delivers events to the webhooks whose hosts the operator has allowed.
pub struct WebhookDispatcher {
    allowed_hosts: Vec<AllowedHost>,
}

impl WebhookDispatcher {
    pub fn new(allowed_hosts: Vec<AllowedHost>) -> Arc<Self> {
        Arc::new(Self { allowed_hosts })
    }

    /// Parses a webhook's URL, and refuses one that this server may not deliver to.
    pub fn check_url(&self, url: &str) -> Result<Url> {
        let is_short_enough = url.len() <= limits::WEBHOOK_URL_BYTES;
        require(is_short_enough, "url", "may have at most 2,000 bytes")?;
        let url = Url::parse(url).map_err(|error| Error::invalid("url", error))?;

        let is_http = matches!(url.scheme(), "http" | "https");
        require(is_http, "url", "must be http or https")?;

        let has_credentials = !url.username().is_empty() || url.password().is_some();
        let detail = "may hold no credentials; check the signature instead";
        require(!has_credentials, "url", detail)?;

        let is_allowed = self.allowed_hosts.iter().any(|host| host.allows(&url));
        let detail = "names a host that the server's --webhook-hosts does not allow";
        require(is_allowed, "url", detail)?;
        Ok(url)
    }

    /// Sets the webhook's `blocked` according to whether this server may deliver to it.
    pub fn mark_if_blocked(&self, webhook: Webhook) -> Webhook {
        Webhook {
            blocked: self.check_url(&webhook.url).is_err(),
            ..webhook
        }
    }

    /// Delivers events until the store closes. A server that allows no host returns at once, and
    /// leaves all deliveries to the other servers.
    pub async fn run(self: Arc<Self>, store: Store) -> anyhow::Result<()> {
        if self.allowed_hosts.is_empty() {
            return Ok(());
        }

        crate::provision::install_tls();
        // A redirect or a proxy would take the request to a host that was not allowed.
        let http = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .no_proxy()
            .timeout(REQUEST_TIMEOUT)
            .build()?;

        // Errors of the store need no handling here. A lease that is not given back expires, and a
        // later poll takes the webhook again.
        while !store.db.is_closed() {
            let due_webhooks = webhooks::lease_due(&store.db).await.unwrap_or_default();
            for webhook in due_webhooks {
                let dispatcher = self.clone();
                let store = store.clone();
                let http = http.clone();
                tokio::spawn(
                    async move { dispatcher.deliver_pending(&store, &http, webhook).await },
                );
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
        Ok(())
    }

    /// Delivers events in order until none is left, a delivery fails or the lease is lost.
    async fn deliver_pending(
        &self,
        store: &Store,
        http: &reqwest::Client,
        mut webhook: LeasedWebhook,
    ) -> Result<()> {
        loop {
            let events = webhook.pending_events(&store.db).await?;
            if events.is_empty() {
                return webhook.release(&store.db).await;
            }
            for event in events {
                let report = self.deliver(http, &webhook, &event).await;
                let may_continue = webhook.record_attempt(&store.db, &report).await?;
                if !may_continue {
                    return Ok(());
                }
                webhook.failures = 0;
            }
        }
    }

    /// Tries once to deliver `event`, and decides whether and when to try again.
    async fn deliver(
        &self,
        http: &reqwest::Client,
        webhook: &LeasedWebhook,
        event: &Event,
    ) -> DeliveryAttempt {
        let started = Instant::now();
        let (status, error) = match self.post(http, webhook, event).await {
            Ok(status) if status.is_success() => (Some(status), None),
            Ok(status) => (
                Some(status),
                Some(format!("the receiver answered {status}")),
            ),
            Err(error) => (None, Some(format!("{error:#}"))),
        };

        // With 410 Gone, a receiver asks for its webhook to be disabled.
        let is_gone = status == Some(StatusCode::GONE);
        let has_tries_left = webhook.failures + 1 < MAX_FAILURES;
        let retry_in = if error.is_some() && !is_gone && has_tries_left {
            Some(retry_delay(webhook.failures))
        } else {
            None
        };

        DeliveryAttempt {
            event: event.id,
            status: status.map(|status| status.as_u16()),
            error,
            duration: started.elapsed(),
            retry_in,
        }
    }

    /// Sends `event` as a signed request, and returns the receiver's status.
    async fn post(
        &self,
        http: &reqwest::Client,
        webhook: &LeasedWebhook,
        event: &Event,
    ) -> anyhow::Result<StatusCode> {
        let payload = json!({
            "type": event.kind,
            "timestamp": event.created_at,
            "id": event.id,
            "process": event.process,
            "data": event.data,
        })
        .to_string();
        // Every retry has the same id, so that the receiver can detect duplicates.
        let message_id = format!("msg_{}_{}", webhook.id.0.simple(), event.id);
        let timestamp = chrono::Utc::now().timestamp();
        let signature = sign(&webhook.secret, &message_id, timestamp, &payload)?;

        // The allowed hosts may have changed since the webhook was created.
        let url = self.check_url(&webhook.url)?;
        let request = http
            .post(url)
            .header("webhook-id", message_id)
            .header("webhook-timestamp", timestamp)
            .header("webhook-signature", signature)
            .header("content-type", "application/json")
            .body(payload);
        let response = request.send().await.map_err(reqwest::Error::without_url)?;
        Ok(response.status())
    }
}

/// The value of the `webhook-signature` header, which is an HMAC-SHA256.
fn sign(secret: &str, message_id: &str, timestamp: i64, payload: &str) -> anyhow::Result<String> {
    let key = BASE64_STANDARD.decode(secret.trim_start_matches(SECRET_PREFIX))?;
    let mut mac = Hmac::<sha2::Sha256>::new_from_slice(&key)?;
    mac.update(format!("{message_id}.{timestamp}.{payload}").as_bytes());
    let signature = BASE64_STANDARD.encode(mac.finalize().into_bytes());
    Ok(format!("v1,{signature}"))
}

/// The exponential backoff for an event that had failed `earlier_failures` times before this one.
fn retry_delay(earlier_failures: i32) -> Duration {
    let seconds = 2_u64.saturating_pow(earlier_failures as u32);
    Duration::from_secs(seconds).min(MAX_RETRY_DELAY)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_allowed_hosts_and_ports_pass() {
        let hosts = ["MES.example", "127.0.0.1:9000", "[::1]"].map(|host| host.parse().unwrap());
        let dispatcher = WebhookDispatcher::new(hosts.into());

        for url in [
            "https://mes.example/hook",
            "http://Mes.Example:81/",
            "http://127.0.0.1:9000/a",
            "http://[::1]:5/",
        ] {
            assert!(dispatcher.check_url(url).is_ok(), "{url}");
        }
        for url in [
            "http://127.0.0.1/",
            "http://mes.example.other.example/",
            "http://mes.example@other.example/",
            "ftp://mes.example/",
            "mes.example",
        ] {
            assert!(dispatcher.check_url(url).is_err(), "{url}");
        }
    }
}
