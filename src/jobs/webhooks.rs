//! Delivering events to webhooks, as Standard Webhooks has it: signed, in order, and at least once.

use std::str::FromStr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::json;
use url::Url;

use crate::error::{Error, Result, require};
use crate::store::Store;
use crate::store::events::Event;
use crate::store::webhooks::{self, Leased, Report, SECRET_PREFIX, Webhook};

const POLL: Duration = Duration::from_millis(100);
const PATIENCE: Duration = Duration::from_secs(15);
/// With waits that double up to an hour, these span about three days.
const MOST_FAILURES: i32 = 84;

/// A host that webhooks may go to: on any port, or as `host:port` on that one.
#[derive(Clone, Debug)]
pub struct AllowedHost(url::Host, Option<u16>);

impl FromStr for AllowedHost {
    type Err = url::ParseError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let with_port = text
            .trim()
            .rsplit_once(':')
            .and_then(|(host, port)| Some((host, Some(port.parse().ok()?))));
        let (host, port) = with_port.unwrap_or((text.trim(), None));
        Ok(Self(url::Host::parse(host)?, port))
    }
}

pub struct WebhookDispatcher {
    hosts: Vec<AllowedHost>,
}

impl WebhookDispatcher {
    pub fn new(hosts: Vec<AllowedHost>) -> Arc<Self> {
        Arc::new(Self { hosts })
    }

    /// Refuses a URL that the operator has not allowed.
    pub fn check(&self, url: &str) -> Result<Url> {
        require(url.len() <= 2000, "url", "may have at most 2,000 bytes")?;
        let url = Url::parse(url).map_err(|error| Error::invalid("url", error))?;
        require(
            matches!(url.scheme(), "http" | "https"),
            "url",
            "must be http or https",
        )?;
        require(
            url.username().is_empty() && url.password().is_none(),
            "url",
            "may hold no credentials; check the signature instead",
        )?;
        let is_allowed = self.hosts.iter().any(|AllowedHost(host, port)| {
            url.host().is_some_and(|given| given == *host)
                && port.is_none_or(|port| url.port_or_known_default() == Some(port))
        });
        require(
            is_allowed,
            "url",
            "names a host that the server's --webhook-hosts does not allow",
        )
        .map(|()| url)
    }

    pub fn mark_if_blocked(&self, webhook: Webhook) -> Webhook {
        Webhook {
            blocked: self.check(&webhook.url).is_err(),
            ..webhook
        }
    }

    /// Delivers until the store closes. A server that allows no host leaves that to the others.
    pub async fn run(self: Arc<Self>, store: Store) -> anyhow::Result<()> {
        if self.hosts.is_empty() {
            return Ok(());
        }
        crate::provision::install_tls();
        let http = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .no_proxy()
            .timeout(PATIENCE)
            .build()?;
        while !store.db.is_closed() {
            for webhook in webhooks::lease_due(&store.db).await.unwrap_or_default() {
                let (courier, store, http) = (self.clone(), store.clone(), http.clone());
                // After a failure of the store, the lease runs out and the webhook is taken again.
                tokio::spawn(async move { courier.catch_up(&store, &http, webhook).await });
            }
            tokio::time::sleep(POLL).await;
        }
        Ok(())
    }

    async fn catch_up(
        &self,
        store: &Store,
        http: &reqwest::Client,
        mut webhook: Leased,
    ) -> Result<()> {
        loop {
            let events = webhook.pending(&store.db).await?;
            if events.is_empty() {
                return webhook.release(&store.db).await;
            }
            for event in events {
                let started = Instant::now();
                let (status, error) = match self.post(http, &webhook, &event).await {
                    Ok(status) => (
                        Some(status.as_u16()),
                        (!status.is_success()).then(|| format!("the receiver answered {status}")),
                    ),
                    Err(error) => (None, Some(format!("{error:#}"))),
                };
                let retries =
                    error.is_some() && status != Some(410) && webhook.failures + 1 < MOST_FAILURES;
                let retry_in =
                    retries.then(|| Duration::from_secs((1 << webhook.failures.min(12)).min(3600)));
                if !webhook
                    .report(
                        &store.db,
                        &Report {
                            event: event.id,
                            status,
                            error,
                            took: started.elapsed(),
                            retry_in,
                        },
                    )
                    .await?
                {
                    return Ok(());
                }
                webhook.failures = 0;
            }
        }
    }

    async fn post(
        &self,
        http: &reqwest::Client,
        webhook: &Leased,
        event: &Event,
    ) -> anyhow::Result<reqwest::StatusCode> {
        let payload = json!({ "type": event.kind, "timestamp": event.created_at, "id": event.id, "process": event.process, "data": event.data }).to_string();
        let (id, timestamp) = (
            format!("msg_{}_{}", webhook.id.0.simple(), event.id),
            chrono::Utc::now().timestamp(),
        );
        let mut mac = Hmac::<sha2::Sha256>::new_from_slice(
            &BASE64_STANDARD.decode(webhook.secret.trim_start_matches(SECRET_PREFIX))?,
        )?;
        mac.update(format!("{id}.{timestamp}.{payload}").as_bytes());
        let request = http
            .post(self.check(&webhook.url)?)
            .header("webhook-id", id)
            .header("webhook-timestamp", timestamp)
            .header(
                "webhook-signature",
                format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes())),
            )
            .header("content-type", "application/json");
        Ok(request
            .body(payload)
            .send()
            .await
            .map_err(reqwest::Error::without_url)?
            .status())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_allowed_hosts_and_ports_pass() {
        let courier = WebhookDispatcher::new(
            ["MES.example", "127.0.0.1:9000", "[::1]"]
                .map(|host| host.parse().unwrap())
                .into(),
        );
        for url in [
            "https://mes.example/hook",
            "http://Mes.Example:81/",
            "http://127.0.0.1:9000/a",
            "http://[::1]:5/",
        ] {
            assert!(courier.check(url).is_ok(), "{url}");
        }
        for url in [
            "http://127.0.0.1/",
            "http://mes.example.other.example/",
            "http://mes.example@other.example/",
            "ftp://mes.example/",
            "mes.example",
        ] {
            assert!(courier.check(url).is_err(), "{url}");
        }
    }
}
