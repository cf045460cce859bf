//! A Postgres `LISTEN` connection that reconnects by itself.
//!
//! Notifications are lost while the connection is down. So a listener only learns that something
//! may have changed, and must then read the tables to find out what.

use std::time::Duration;

use sqlx::PgPool;
use sqlx::postgres::PgListener;
use tokio::sync::watch;

/// The one channel whose notifications carry a payload: a whole event, as JSON.
pub(super) const BROADCAST_CHANNEL: &str = "broadcasts";
/// The pause before a failed connection is tried again.
const RECONNECT_DELAY: Duration = Duration::from_millis(500);
/// The longest time between two refreshes. This is how a failed refresh is retried.
const REFRESH_INTERVAL: Duration = Duration::from_secs(10);

/// Calls `refresh` after every notification on `channel`, and at intervals while there is none.
/// Returns when the pool closes.
pub(crate) async fn refresh_on_notification<F: Future<Output = ()>>(
    db: PgPool,
    channel: &'static str,
    refresh: impl Fn() -> F,
) {
    let (changed, mut changes) = watch::channel(());
    let refresh_forever = async {
        loop {
            let _ = tokio::time::timeout(REFRESH_INTERVAL, changes.changed()).await;
            refresh().await;
        }
    };

    let channels = [channel];
    let ignore_broadcast = |_: &str| {};
    tokio::select! {
        () = listen(&db, &channels, &changed, &ignore_broadcast) => {}
        () = refresh_forever => {}
    }
}

/// Listens on `channels` until the pool closes or `changed` loses its last receiver.
///
/// The payload of a broadcast goes to `on_broadcast`. Any other notification signals `changed`, and
/// so does every moment at which one may have been lost.
pub(super) async fn listen(
    db: &PgPool,
    channels: &[&str],
    changed: &watch::Sender<()>,
    on_broadcast: &(dyn Fn(&str) + Sync),
) {
    while !db.is_closed() {
        tokio::select! {
            _ = listen_until_error(db, channels, changed, on_broadcast) => {
                tokio::time::sleep(RECONNECT_DELAY).await;
            }
            () = changed.closed() => return,
        }
    }
}

async fn listen_until_error(
    db: &PgPool,
    channels: &[&str],
    changed: &watch::Sender<()>,
    on_broadcast: &(dyn Fn(&str) + Sync),
) -> sqlx::Result<()> {
    let mut listener = PgListener::connect_with(db).await?;
    for channel in channels {
        listener.listen(channel).await?;
    }
    // Anything may have changed before the listening began.
    changed.send_replace(());

    loop {
        match listener.try_recv().await? {
            Some(notification) if notification.channel() == BROADCAST_CHANNEL => {
                on_broadcast(notification.payload());
            }
            // `None` means that the connection was lost, and notifications with it.
            Some(_) | None => changed.send_replace(()),
        }
    }
}
