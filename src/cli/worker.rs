//! `meltwatch worker`, and the one that `serve` keeps running.
//!
//! Jobs run in a process of their own, at low priority and first in line for the out-of-memory
//! killer, so that nothing they do can take serving down.

use std::process::Stdio;
use std::time::Duration;

use anyhow::Context;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::serving::{Device, Runtime};
use crate::store::Store;

#[derive(clap::Args)]
pub struct Options {
    /// The service's Postgres. DATABASE_URL is read too.
    #[arg(long, env = "MELTWATCH_DATABASE_URL", hide_env_values = true)]
    database_url: Option<String>,
    /// The service's blobs: a folder, or an s3:// URL.
    #[arg(long, env = "MELTWATCH_BLOBS")]
    blobs: String,
    #[command(flatten)]
    compute: Compute,
    /// Stop when standard input closes.
    #[arg(long, hide = true)]
    supervised: bool,
}

#[derive(clap::Args)]
pub struct Compute {
    /// How many runs train at once, and how many imports. With 0, `serve` leaves jobs to other workers.
    #[arg(long, env = "MELTWATCH_WORKERS", default_value_t = rayon::current_num_threads().min(8))]
    workers: usize,
    /// Where models run.
    #[arg(long, env = "MELTWATCH_DEVICE", default_value = "auto")]
    pub device: Device,
}

pub fn database_url(flag: Option<String>) -> Option<String> {
    flag.or_else(|| std::env::var("DATABASE_URL").ok())
        .filter(|url| !url.is_empty())
}

/// Gives way to serving. Threads inherit this, so call it before starting any.
pub fn step_back() {
    let _ = rustix::process::nice(15);
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
}

pub async fn run(options: Options) -> anyhow::Result<()> {
    let stop = stop_on_signal()?;
    if options.supervised {
        let stop = stop.clone();
        std::thread::spawn(move || {
            let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
            stop.cancel();
            // With a killed service its database goes too, and nothing can be given back to it.
            std::thread::sleep(Duration::from_secs(3));
            std::process::exit(1);
        });
    }
    let url = database_url(options.database_url).context("a worker needs --database-url")?;
    let Compute { workers, device } = options.compute;
    anyhow::ensure!(workers > 0, "a worker needs --workers of at least 1");
    let runtime = Runtime::start(device)?;
    let store = Store::open(&url, &options.blobs, 8 + 2 * workers as u32).await?;
    crate::jobs::work(store, runtime, workers, stop).await;
    Ok(())
}

/// Keeps a worker process running until `stop`.
pub async fn supervise(
    database_url: &str,
    blobs: &str,
    compute: &Compute,
    stop: &CancellationToken,
) -> anyhow::Result<()> {
    let program = std::env::current_exe()?;
    while compute.workers > 0 && !stop.is_cancelled() {
        let mut command = tokio::process::Command::new(&program);
        command.args([
            "worker",
            "--supervised",
            "--workers",
            &compute.workers.to_string(),
            "--device",
            &compute.device.to_string(),
        ]);
        // The URL may hold a password, which arguments would show to every user.
        command
            .env("MELTWATCH_DATABASE_URL", database_url)
            .env("MELTWATCH_BLOBS", blobs);
        match command
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .process_group(0)
            .spawn()
        {
            Ok(mut worker) => {
                let lifeline = worker.stdin.take();
                if let Some(status) = stop.run_until_cancelled(worker.wait()).await {
                    tracing::error!("the worker ended ({}); starting another", status?);
                }
                drop(lifeline);
                worker.wait().await?;
            }
            Err(error) => tracing::error!("cannot start a worker: {error}"),
        }
        stop.run_until_cancelled(tokio::time::sleep(Duration::from_secs(1)))
            .await;
    }
    Ok(())
}

/// A token that Ctrl-C or SIGTERM cancels. A second signal ends the process at once.
pub fn stop_on_signal() -> anyhow::Result<CancellationToken> {
    let (mut interrupt, mut terminate) = (
        signal(SignalKind::interrupt())?,
        signal(SignalKind::terminate())?,
    );
    let stop = CancellationToken::new();
    let token = stop.clone();
    tokio::spawn(async move {
        loop {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
            if token.is_cancelled() {
                std::process::exit(130);
            }
            token.cancel();
        }
    });
    Ok(stop)
}
