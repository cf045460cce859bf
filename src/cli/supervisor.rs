//! The worker process that `serve` runs while there are jobs.
//!
//! It has a low priority and is the first choice of the out-of-memory killer, so that no job can take
//! the server down. It ends when there has been no job for a while, which frees its memory.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::{Child, Command};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::storage::Storage;
use super::worker::ComputeOptions;
use crate::platform;
use crate::store::{Db, events, jobs};

const IDLE_TIMEOUT: Duration = Duration::from_secs(60);
const RESTART_DELAY: Duration = Duration::from_secs(1);

/// Runs a worker whenever one is needed, until `stop`.
pub(crate) async fn supervise(
    db: &Db,
    storage: &Storage,
    compute: &ComputeOptions,
    stop: &CancellationToken,
) -> anyhow::Result<()> {
    if compute.workers == 0 {
        return Ok(());
    }
    let mut demand = Demand::follow(db.clone());
    while stop.run_until_cancelled(demand.arises()).await.is_some() {
        let outcome = match spawn(storage, compute) {
            Ok(worker) => keep_while_needed(worker, &mut demand, stop).await,
            Err(error) => Err(error),
        };
        if let Err(error) = outcome {
            tracing::error!("the worker has failed ({error}); starting another");
            stop.run_until_cancelled(sleep(RESTART_DELAY)).await;
        }
    }
    Ok(())
}

/// Whether any job is unfinished. While Postgres is down, the last answer stands.
struct Demand(watch::Receiver<bool>);

impl Demand {
    fn follow(db: Db) -> Self {
        let (sender, receiver) = watch::channel(false);
        let query_db = db.clone();
        let refresh = move || {
            let db = query_db.clone();
            let sender = sender.clone();
            async move {
                if let Ok(has_jobs) = jobs::any_unfinished(&db).await {
                    sender.send_replace(has_jobs);
                }
            }
        };
        tokio::spawn(events::refresh_on_notification(db, jobs::CHANNEL, refresh));
        Self(receiver)
    }

    async fn arises(&mut self) {
        self.becomes(true).await;
    }

    /// Waits until there has been no job for [`IDLE_TIMEOUT`].
    async fn lapses(&mut self) {
        loop {
            self.becomes(false).await;
            if timeout(IDLE_TIMEOUT, self.arises()).await.is_err() {
                return;
            }
        }
    }

    async fn becomes(&mut self, wanted: bool) {
        let is_closed = self.0.wait_for(|&now| now == wanted).await.is_err();
        if is_closed {
            // The pool has closed, so the server is stopping.
            std::future::pending().await
        }
    }
}

fn spawn(storage: &Storage, compute: &ComputeOptions) -> io::Result<Child> {
    let mut command = platform::this_program()?;
    platform::shield_from_ctrl_c(&mut command);
    Command::from(command)
        .args(["worker", "--supervised"])
        .args(["--workers", &compute.workers.to_string()])
        .args(["--device", &compute.device.to_string()])
        // The URL may hold a password, and every user of the machine can see arguments.
        .env("MELTWATCH_DATABASE_URL", &storage.database_url)
        .env("MELTWATCH_BLOBS", &storage.blobs)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
}

/// Ends the worker once the demand has lapsed, or at `stop`. Fails if it ends by itself before.
async fn keep_while_needed(
    mut worker: Child,
    demand: &mut Demand,
    stop: &CancellationToken,
) -> io::Result<()> {
    // `wait` would close the pipe at once if it stayed in the `Child`.
    let stdin = worker.stdin.take();
    tokio::select! {
        status = worker.wait() => return Err(io::Error::other(status?.to_string())),
        _ = stop.run_until_cancelled(demand.lapses()) => {}
    }
    drop(stdin);
    worker.wait().await?;
    Ok(())
}
