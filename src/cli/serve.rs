//! `meltwatch serve`: starts everything, and stops it in the reverse order.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use anyhow::Context;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::demo::Demo;
use super::say;
use super::storage::{Private, Reached, Storage};
use super::worker::{self, Compute};
use crate::access;
use crate::api::{self, Keyring, Services};
use crate::jobs::webhooks::{AllowedHost, WebhookDispatcher};
use crate::serving::Runtime;
use crate::store::Store;
use crate::store::keys::{self, Caller, Role};

/// How long requests in flight get to finish.
const DRAIN: Duration = Duration::from_secs(20);

#[derive(clap::Args)]
pub struct Options {
    /// Any address but loopback needs API keys, and the first start prints one. Port 0 takes any free port.
    #[arg(long, env = "MELTWATCH_LISTEN", default_value = "127.0.0.1:8080")]
    listen: String,
    #[command(flatten)]
    storage: Storage,
    #[command(flatten)]
    compute: Compute,
    /// Fill the process `demo` with simulated data and models, and replay a live build.
    #[arg(long, env = "MELTWATCH_DEMO", value_parser = clap::builder::BoolishValueParser::new())]
    demo: bool,
    /// Create an admin's key and print it: for a proxy's first start, or when all others are lost.
    #[arg(long, env = "MELTWATCH_NEW_ADMIN_KEY", value_parser = clap::builder::BoolishValueParser::new())]
    new_admin_key: bool,
    /// The only hosts that webhooks may go to, each with or without a port [default: none].
    #[arg(
        long,
        env = "MELTWATCH_WEBHOOK_HOSTS",
        value_name = "HOSTS",
        value_delimiter = ','
    )]
    webhook_hosts: Vec<AllowedHost>,
    /// How often unnamed blobs are collected and expired data is dropped. A blob goes at the second sweep.
    #[arg(long, env = "MELTWATCH_SWEEP_EVERY_S", value_name = "SECONDS", default_value_t = 86_400, value_parser = clap::value_parser!(u32).range(1..))]
    sweep_every_s: u32,
    /// How long events are kept. Those that a webhook has yet to get are kept longer.
    #[arg(long, env = "MELTWATCH_KEEP_EVENTS_DAYS", value_name = "DAYS", default_value = "90", value_parser = days)]
    keep_events_days: Duration,
}

fn days(text: &str) -> anyhow::Result<Duration> {
    const DAY_S: f64 = 86_400.0;
    let days: f64 = text.parse()?;
    crate::error::within("days", days, 0.0..=100_000.0)?;
    Ok(Duration::from_secs_f64(days * DAY_S))
}

pub async fn run(options: Options) -> anyhow::Result<()> {
    // The usual 1,024 files would run out long before any queue is full.
    let files = getrlimit(Resource::Nofile);
    let _ = setrlimit(
        Resource::Nofile,
        Rlimit {
            current: files.maximum,
            ..files
        },
    );
    let stop = worker::stop_on_signal()?;
    let listener = TcpListener::bind(&options.listen)
        .await
        .with_context(|| format!("cannot listen on {}", options.listen))?;
    let device = options.compute.device;
    let runtime = tokio::task::spawn_blocking(move || Runtime::start(device));
    let reached = options.storage.reach(Private::Start).await;
    // Even a failed start waits, because exiting while ONNX Runtime loads can crash the process.
    let (runtime, reached) = (stop.run_until_cancelled(runtime).await, reached?);
    let serving = async {
        let Some(runtime) = runtime else {
            return Ok(());
        };
        serve(listener, runtime??, &reached, &options, stop.clone()).await
    };
    let outcome = serving.await;
    reached.leave().await;
    outcome
}

async fn serve(
    listener: TcpListener,
    runtime: Runtime,
    at: &Reached,
    options: &Options,
    stop: CancellationToken,
) -> anyhow::Result<()> {
    let (store, provider, address) = (
        Store::open(&at.database_url, &at.blobs, 20).await?,
        runtime.provider,
        listener.local_addr()?,
    );
    crate::quality::correct_old_events(&store)
        .await
        .context("cannot check the parts' last events")?;
    let own_secret = options.demo.then(access::keys::new_secret);
    let keyring = Keyring::start(
        store.clone(),
        address.ip().is_loopback(),
        own_secret.as_deref(),
    )
    .await?;
    let demo = match own_secret {
        Some(secret) => Demo::prepare(&store, own_url(address)?, secret).await?,
        None => None,
    };
    let courier = WebhookDispatcher::new(options.webhook_hosts.clone());
    let services = Services::start(
        store.clone(),
        runtime,
        keyring.clone(),
        courier.clone(),
        stop.clone(),
    )
    .await;
    let admin_key = admin_key(&store, options.new_admin_key, address).await?;
    keyring.reload().await?;
    say(&format!("Meltwatch is listening on http://{address}"))?;
    admin_key.map_or(Ok(()), |secret| {
        say(&format!("This admin key is shown only once: {secret}"))
    })?;
    tracing::info!("models run on {provider}; blobs are in {}", at.blobs);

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
    let chores = async {
        let demo = async {
            if let Some(demo) = demo
                && let Err(error) = demo.run(!keyring.is_open()).await
            {
                tracing::error!("the demo has stopped: {error:#}");
            }
        };
        let sweeps = crate::jobs::upkeep::run(
            store.clone(),
            Duration::from_secs(options.sweep_every_s.into()),
            options.keep_events_days,
        );
        let all = async {
            tokio::try_join!(courier.run(store.clone()), async {
                Ok(tokio::join!(demo, sweeps))
            })
            .map(drop)
        };
        stop.run_until_cancelled(all).await.unwrap_or(Ok(()))
    };
    let outcome = tokio::try_join!(
        api,
        chores,
        worker::supervise(&at.database_url, &at.blobs, &options.compute, &stop)
    );
    let _ = tokio::time::timeout(Duration::from_secs(2), store.db.close()).await;
    outcome.map(drop)
}

/// The secret of a new admin's key, if one is wanted, or needed because the server faces a network and has none.
async fn admin_key(
    store: &Store,
    is_wanted: bool,
    address: SocketAddr,
) -> anyhow::Result<Option<String>> {
    let mut tx = store.begin().await?;
    if !is_wanted && (address.ip().is_loopback() || keys::exist(&mut tx).await?) {
        return Ok(None);
    }
    let secret = access::keys::new_secret();
    let caller = Caller::trusted("serve");
    access::keys::create(&mut tx, &caller, "admin", Role::Admin, &secret).await?;
    tx.commit().await?;
    Ok(Some(secret))
}

/// Where this process reaches its own listener.
fn own_url(mut address: SocketAddr) -> anyhow::Result<url::Url> {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            Ipv6Addr::LOCALHOST.into()
        });
    }
    Ok(format!("http://{address}").parse()?)
}
