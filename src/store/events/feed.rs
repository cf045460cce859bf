//! Hearing of changes through Postgres's `NOTIFY`: new events, and the sections that are only broadcast.

use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgPool;
use sqlx::postgres::{PgListener, PgNotification};
use tokio::sync::{Notify, broadcast, mpsc, watch};

use super::NewEvent;

const EVENTS: &str = "events";
const BROADCASTS: &str = "broadcasts";
/// So many broadcasts may wait to be sent, or to be read by one subscriber. Any more are dropped.
const BACKLOG: usize = 1024;
/// Broadcasts are gathered for so long, so that a plant's streams cost few statements.
const GATHERING: Duration = Duration::from_millis(25);
const RECONNECT: Duration = Duration::from_millis(500);
/// A refresh that failed is repeated after so long.
const REFRESH: Duration = Duration::from_secs(10);

/// An event that is not stored, and so has no id.
#[derive(Deserialize)]
pub struct Broadcast {
    pub process: String,
    /// The whole event.
    #[serde(skip)]
    pub json: String,
}

/// Tells subscribers when there may be new events, and passes broadcasts between servers. It holds a connection
/// only while it has subscribers.
pub struct Feed {
    changed: watch::Sender<()>,
    wanted: Arc<Notify>,
    incoming: broadcast::Sender<Arc<Broadcast>>,
    outgoing: mpsc::Sender<String>,
}

impl Feed {
    pub fn start(db: PgPool) -> Self {
        let (outgoing, unsent) = mpsc::channel(BACKLOG);
        tokio::spawn(send_broadcasts(db.clone(), unsent));
        let feed = Self {
            changed: watch::Sender::new(()),
            wanted: Arc::default(),
            incoming: broadcast::Sender::new(BACKLOG),
            outgoing,
        };
        let changed = feed.changed.clone();
        let wanted = feed.wanted.clone();
        let incoming = feed.incoming.clone();
        let pass_on = move |json: &str| {
            if let Ok(header) = serde_json::from_str(json) {
                let _ = incoming.send(Arc::new(Broadcast {
                    json: json.into(),
                    ..header
                }));
            }
        };
        tokio::spawn(async move {
            loop {
                wanted.notified().await;
                listen(db.clone(), &[EVENTS, BROADCASTS], &changed, &pass_on).await;
            }
        });
        feed
    }

    /// Broadcasts arrive for as long as the first of the two is kept.
    pub fn subscribe(&self) -> (watch::Receiver<()>, broadcast::Receiver<Arc<Broadcast>>) {
        let receivers = (self.changed.subscribe(), self.incoming.subscribe());
        self.wanted.notify_one();
        receivers
    }

    /// Sends `event` to the subscribers of all servers. It neither waits nor stores, and the event may be lost.
    pub fn broadcast(&self, event: &NewEvent) {
        #[derive(Serialize)]
        struct Dated<'a> {
            created_at: DateTime<Utc>,
            #[serde(flatten)]
            event: &'a NewEvent,
        }
        if let Ok(json) = serde_json::to_string(&Dated {
            created_at: Utc::now(),
            event,
        }) {
            let _ = self.outgoing.try_send(json);
        }
    }
}

async fn send_broadcasts(db: PgPool, mut unsent: mpsc::Receiver<String>) {
    let mut batch = Vec::new();
    while unsent.recv_many(&mut batch, BACKLOG).await > 0 {
        let query = sqlx::query!(
            "select pg_notify($1, json)::text from unnest($2::text[]) json",
            BROADCASTS,
            &batch
        );
        if let Err(error) = query.fetch_all(&db).await {
            tracing::debug!("cannot broadcast sections: {error}");
        }
        batch.clear();
        tokio::time::sleep(GATHERING).await;
    }
}

/// Calls `refresh` after every notification on `channel`, until the pool closes.
pub async fn follow<F: Future<Output = ()>>(
    db: PgPool,
    channel: &'static str,
    refresh: impl Fn() -> F,
) {
    let (changed, mut changes) = watch::channel(());
    let refreshing = async {
        loop {
            let _ = tokio::time::timeout(REFRESH, changes.changed()).await;
            refresh().await;
        }
    };
    let channels = [channel];
    tokio::select! {
        () = listen(db, &channels, &changed, &|_| {}) => {}
        () = refreshing => {}
    }
}

/// Gives each broadcast to `pass_on`. Marks `changed` at every other notification on `channels`, and whenever one
/// may have been lost. Ends with the pool or with the last receiver.
async fn listen(
    db: PgPool,
    channels: &[&str],
    changed: &watch::Sender<()>,
    pass_on: &(dyn Fn(&str) + Sync),
) {
    let is_broadcast = |notification: &PgNotification| notification.channel() == BROADCASTS;
    let hear = async || -> sqlx::Result<()> {
        let mut listener = PgListener::connect_with(&db).await?;
        for channel in channels {
            listener.listen(channel).await?;
        }
        changed.send_replace(());
        loop {
            match listener.try_recv().await?.filter(is_broadcast) {
                Some(broadcast) => pass_on(broadcast.payload()),
                None => changed.send_replace(()),
            }
        }
    };
    while !db.is_closed() {
        tokio::select! {
            _ = hear() => tokio::time::sleep(RECONNECT).await,
            () = changed.closed() => return,
        }
    }
}
