//! `meltwatch worker`, which runs jobs.

use std::io;
use std::time::Duration;

use anyhow::{Context, ensure};
use tokio_util::sync::CancellationToken;

use super::signals::stop_on_signal;
use super::storage::external_database_url;
use crate::serving::{Device, Runtime};
use crate::store::Store;

/// By default there is one worker for each CPU, up to this many.
const MAX_DEFAULT_WORKERS: usize = 8;
const BASE_CONNECTIONS: u32 = 8;
/// Each worker can run a training and an import at once.
const CONNECTIONS_PER_WORKER: u32 = 2;

/// How long a supervised worker gets to return its jobs to the queue.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub struct Options {
    /// The service's Postgres. DATABASE_URL is read too.
    #[arg(long, env = "MELTWATCH_DATABASE_URL", hide_env_values = true)]
    database_url: Option<String>,
    /// The service's blobs: a folder, or an s3:// URL.
    #[arg(long, env = "MELTWATCH_BLOBS")]
    blobs: String,
    #[command(flatten)]
    compute: ComputeOptions,
    /// Stop when standard input closes.
    #[arg(long, hide = true)]
    supervised: bool,
}

#[derive(clap::Args)]
pub struct ComputeOptions {
    /// How many runs train at once, and also how many imports run at once. With 0, `serve` leaves
    /// all jobs to other workers.
    #[arg(long, env = "MELTWATCH_WORKERS", default_value_t = default_workers())]
    pub workers: usize,
    /// Where models run.
    #[arg(long, env = "MELTWATCH_DEVICE", default_value = "auto")]
    pub device: Device,
}

fn default_workers() -> usize {
    rayon::current_num_threads().min(MAX_DEFAULT_WORKERS)
}

/// Works on jobs until it is stopped.
pub(crate) async fn run(options: Options) -> anyhow::Result<()> {
    let stop = stop_on_signal()?;
    if options.supervised {
        exit_when_stdin_closes(stop.clone());
    }

    let database_url =
        external_database_url(options.database_url).context("a worker needs --database-url")?;
    let ComputeOptions { workers, device } = options.compute;
    ensure!(workers > 0, "a worker needs --workers of at least 1");

    let runtime = Runtime::start(device)?;
    let connections = BASE_CONNECTIONS + CONNECTIONS_PER_WORKER * workers as u32;
    let store = Store::open(&database_url, &options.blobs, connections).await?;
    crate::jobs::work(store, runtime, workers, stop).await;
    Ok(())
}

/// The server holds the other end of standard input. The pipe closes even if the server is killed,
/// so the worker is never left running as an orphan.
fn exit_when_stdin_closes(stop: CancellationToken) {
    std::thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        stop.cancel();
        // A killed server takes its private Postgres with it. A graceful shutdown would then wait
        // in vain to return the jobs.
        std::thread::sleep(SHUTDOWN_TIMEOUT);
        std::process::exit(1);
    });
}
