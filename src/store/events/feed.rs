//! Delivers events to this server's live subscribers, through Postgres's `NOTIFY`.
//!
//! For a stored event, subscribers are only woken, and read it from the table. Section events are
//! too frequent to store, so they are broadcast: the notification itself carries the event.

use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgPool;
use tokio::sync::{Notify, broadcast, mpsc, watch};

use super::NewEvent;
use super::listener::{BROADCAST_CHANNEL, listen};

/// A trigger on the table `events` notifies this channel of every insert.
const EVENTS_CHANNEL: &str = "events";
/// How many broadcasts may wait to be sent, or to be read by one subscriber. Beyond that, some are
/// dropped.
const MAX_BACKLOG: usize = 1024;
/// The pause between two batches of broadcasts, which lets many streams share one statement.
const BATCH_INTERVAL: Duration = Duration::from_millis(25);

/// A received event that is not stored, and so has no id.
#[derive(Deserialize)]
pub struct Broadcast {
    /// The only field that is parsed, because subscribers filter by it.
    pub process: String,
    /// The whole event.
    #[serde(skip)]
    pub json: String,
}

/// A broadcast as it is sent.
#[derive(Serialize)]
struct OutgoingBroadcast<'a> {
    created_at: DateTime<Utc>,
    #[serde(flatten)]
    event: &'a NewEvent,
}

/// Wakes subscribers when there may be new events, and relays broadcasts between servers.
///
/// It holds a database connection only while it has subscribers.
pub struct Feed {
    /// Signalled when there may be new stored events. Each subscriber holds a receiver.
    changed: watch::Sender<()>,
    /// Wakes the listening task, which sleeps while there are no subscribers.
    subscribed: Arc<Notify>,
    /// The broadcasts of all servers, on their way to this server's subscribers.
    incoming: broadcast::Sender<Arc<Broadcast>>,
    /// This server's broadcasts, as JSON, on their way to Postgres.
    outgoing: mpsc::Sender<String>,
}

impl Feed {
    /// Spawns the two tasks that send and receive notifications.
    pub fn start(db: PgPool) -> Self {
        let (outgoing, unsent) = mpsc::channel(MAX_BACKLOG);
        let feed = Self {
            changed: watch::Sender::new(()),
            subscribed: Arc::default(),
            incoming: broadcast::Sender::new(MAX_BACKLOG),
            outgoing,
        };

        tokio::spawn(send_broadcasts(db.clone(), unsent));
        tokio::spawn(listen_while_subscribed(
            db,
            feed.subscribed.clone(),
            feed.changed.clone(),
            feed.incoming.clone(),
        ));
        feed
    }

    /// Returns a signal that there may be new stored events, and a receiver of broadcasts.
    ///
    /// The signal is what keeps the connection open, so keep it for as long as broadcasts are
    /// wanted.
    pub fn subscribe(&self) -> (watch::Receiver<()>, broadcast::Receiver<Arc<Broadcast>>) {
        let changes = self.changed.subscribe();
        let broadcasts = self.incoming.subscribe();
        self.subscribed.notify_one();
        (changes, broadcasts)
    }

    /// Sends `event` to the subscribers of all servers, without waiting. The event is not stored,
    /// and may be lost.
    pub fn broadcast(&self, event: &NewEvent) {
        let broadcast = OutgoingBroadcast {
            created_at: Utc::now(),
            event,
        };
        if let Ok(json) = serde_json::to_string(&broadcast) {
            let _ = self.outgoing.try_send(json);
        }
    }
}

/// Waits for a subscriber, listens until the last one has left, and starts again.
async fn listen_while_subscribed(
    db: PgPool,
    subscribed: Arc<Notify>,
    changed: watch::Sender<()>,
    incoming: broadcast::Sender<Arc<Broadcast>>,
) {
    let relay = |json: &str| {
        if let Ok(mut broadcast) = serde_json::from_str::<Broadcast>(json) {
            broadcast.json = json.to_owned();
            // This fails only if nobody is subscribed.
            let _ = incoming.send(Arc::new(broadcast));
        }
    };

    loop {
        subscribed.notified().await;
        listen(&db, &[EVENTS_CHANNEL, BROADCAST_CHANNEL], &changed, &relay).await;
    }
}

/// Sends broadcasts in batches until the [`Feed`] is dropped. A batch that fails is not retried.
async fn send_broadcasts(db: PgPool, mut unsent: mpsc::Receiver<String>) {
    let mut batch = Vec::new();
    while unsent.recv_many(&mut batch, MAX_BACKLOG).await > 0 {
        let query = sqlx::query!(
            "select pg_notify($1, json)::text from unnest($2::text[]) json",
            BROADCAST_CHANNEL,
            &batch
        );
        if let Err(error) = query.fetch_all(&db).await {
            tracing::debug!("cannot broadcast sections: {error}");
        }

        batch.clear();
        tokio::time::sleep(BATCH_INTERVAL).await;
    }
}
