//! `meltwatch serve`: starts everything, and stops it in the reverse order.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, ensure};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::worker::{self, Compute};
use crate::api::{self, Services};
use crate::provision::{Postgres, default_data_dir};
use crate::serving::Runtime;
use crate::store::Store;

/// How long requests in flight get to finish.
const DRAIN: Duration = Duration::from_secs(20);

#[derive(clap::Args)]
pub struct Options {
    /// A loopback address. Port 0 takes any free port.
    #[arg(long, env = "MELTWATCH_LISTEN", default_value = "127.0.0.1:8080")]
    listen: String,
    /// Holds the private Postgres and the blobs [default: ~/.local/share/meltwatch; for root, /var/lib/meltwatch].
    #[arg(long, env = "MELTWATCH_DATA_DIR")]
    data_dir: Option<PathBuf>,
    /// An outside Postgres, version 15 or later. DATABASE_URL is read too.
    #[arg(long, env = "MELTWATCH_DATABASE_URL", hide_env_values = true)]
    database_url: Option<String>,
    /// A folder, or an s3:// URL [default: blobs in the data folder].
    #[arg(long, env = "MELTWATCH_BLOBS")]
    blobs: Option<String>,
    #[command(flatten)]
    compute: Compute,
}

pub async fn run(options: Options) -> anyhow::Result<()> {
    let stop = worker::stop_on_signal()?;
    let listener = listen(&options.listen).await?;
    let data_dir = || options.data_dir.clone().map_or_else(default_data_dir, Ok);
    let blobs = match &options.blobs {
        Some(blobs) => blobs.clone(),
        None => std::path::absolute(data_dir()?)?
            .join("blobs")
            .to_str()
            .context("the data folder's path is not Unicode")?
            .to_owned(),
    };
    let device = options.compute.device;
    let runtime = tokio::task::spawn_blocking(move || Runtime::start(device));
    let (postgres, database_url) = match worker::database_url(options.database_url.clone()) {
        Some(url) => (None, url),
        None => {
            let postgres = Postgres::start(&data_dir()?).await?;
            let url = postgres.url().to_owned();
            (Some(postgres), url)
        }
    };

    let serving = async {
        let Some(runtime) = stop.run_until_cancelled(runtime).await else { return Ok(()) };
        serve(listener, runtime??, &database_url, &blobs, &options.compute, stop.clone()).await
    };
    let outcome = serving.await;
    if let Some(postgres) = postgres {
        postgres.stop().await;
    }
    outcome
}

async fn serve(
    listener: TcpListener,
    runtime: Runtime,
    database_url: &str,
    blobs: &str,
    compute: &Compute,
    stop: CancellationToken,
) -> anyhow::Result<()> {
    let (store, provider) = (Store::open(database_url, blobs, 16).await?, runtime.provider);
    let services = Services::start(store.clone(), runtime, stop.clone()).await;
    super::say(&format!("Meltwatch is listening on http://{}", listener.local_addr()?))?;
    tracing::info!("models run on {provider}; blobs are in {blobs}");

    let api = async {
        let overdue = async {
            stop.cancelled().await;
            tokio::time::sleep(DRAIN).await;
        };
        tokio::select! {
            served = api::serve(listener, services) => served.context("the listener failed"),
            () = overdue => Ok(()),
        }
    };
    let outcome = tokio::try_join!(api, worker::supervise(database_url, blobs, compute, &stop));
    let _ = tokio::time::timeout(Duration::from_secs(2), store.db.close()).await;
    outcome.map(drop)
}

async fn listen(address: &str) -> anyhow::Result<TcpListener> {
    let addresses: Vec<SocketAddr> = tokio::net::lookup_host(address)
        .await
        .with_context(|| format!("{address} is not a host and port"))?
        .collect();
    ensure!(
        addresses.iter().all(|address| address.ip().is_loopback()),
        "Meltwatch has no API keys, so it listens on loopback addresses only, and {address} is not one"
    );
    TcpListener::bind(&addresses[..]).await.with_context(|| format!("cannot listen on {address}"))
}
