//! `meltwatch serve`: starts the database, the API and a worker, and stops them in reverse order.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use clap::builder::BoolishValueParser;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::demo::Demo;
use super::signals::stop_on_signal;
use super::storage::{PrivatePostgres, Storage, StorageOptions};
use super::supervisor::supervise;
use super::terminal::print_line;
use super::worker::ComputeOptions;
use crate::access;
use crate::api::{self, Keyring, Services};
use crate::jobs::upkeep;
use crate::jobs::webhooks::{AllowedHost, WebhookDispatcher};
use crate::monitor::whole_part::acceptance;
use crate::monitor::{drift, pools};
use crate::platform;
use crate::serving::Runtime;
use crate::store::Store;
use crate::store::keys::{self, Caller, Role};

const DATABASE_CONNECTIONS: u32 = 20;
/// How long requests in flight get to finish at shutdown.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(20);
/// How long the connection pool gets to close at shutdown.
const POOL_CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

const SECONDS_PER_DAY: u32 = 86_400;
const MAX_KEEP_EVENTS_DAYS: f64 = 100_000.0;

#[derive(clap::Args)]
pub struct Options {
    /// The address to listen on. Any address but loopback needs API keys, and the first start
    /// prints one. Port 0 takes any free port.
    #[arg(long, env = "MELTWATCH_LISTEN", default_value = "127.0.0.1:8080")]
    listen: String,
    #[command(flatten)]
    storage: StorageOptions,
    #[command(flatten)]
    compute: ComputeOptions,
    /// Fill the process `demo` with simulated data and models, and replay a live build.
    #[arg(long, env = "MELTWATCH_DEMO", value_parser = BoolishValueParser::new())]
    demo: bool,
    /// Create an admin key and print it. Use this for the first start behind a proxy, or when all
    /// other keys are lost.
    #[arg(long, env = "MELTWATCH_NEW_ADMIN_KEY", value_parser = BoolishValueParser::new())]
    new_admin_key: bool,
    /// The only hosts that webhooks may go to, each with or without a port [default: none].
    #[arg(
        long,
        env = "MELTWATCH_WEBHOOK_HOSTS",
        value_name = "HOSTS",
        value_delimiter = ','
    )]
    webhook_hosts: Vec<AllowedHost>,
    /// How often garbage collection deletes unreferenced blobs and expired data. A blob is deleted
    /// by the second collection that finds it unreferenced.
    #[arg(
        long,
        env = "MELTWATCH_SWEEP_EVERY_S",
        value_name = "SECONDS",
        default_value_t = SECONDS_PER_DAY,
        value_parser = clap::value_parser!(u32).range(1..)
    )]
    sweep_every_s: u32,
    /// How long events are kept. Those that a webhook has not received yet are kept longer.
    #[arg(
        long,
        env = "MELTWATCH_KEEP_EVENTS_DAYS",
        value_name = "DAYS",
        default_value = "90",
        value_parser = parse_days
    )]
    keep_events_days: Duration,
}

fn parse_days(text: &str) -> anyhow::Result<Duration> {
    let days: f64 = text.parse()?;
    crate::error::within("days", days, 0.0..=MAX_KEEP_EVENTS_DAYS)?;
    Ok(Duration::from_secs_f64(days * f64::from(SECONDS_PER_DAY)))
}

/// Serves until Ctrl-C or SIGTERM.
pub(crate) async fn run(options: Options) -> anyhow::Result<()> {
    platform::raise_open_file_limit();
    let stop = stop_on_signal()?;
    let listener = TcpListener::bind(&options.listen)
        .await
        .with_context(|| format!("cannot listen on {}", options.listen))?;

    // ONNX Runtime loads while Postgres starts.
    let device = options.compute.device;
    let loading = tokio::task::spawn_blocking(move || Runtime::start(device));
    let storage = options.storage.open(PrivatePostgres::CreateOrStart).await;
    // An error of the storage is returned only after this wait, because exiting while ONNX Runtime
    // loads can crash the process.
    let loaded = stop.run_until_cancelled(loading).await;
    let storage = storage?;

    let outcome = match loaded {
        Some(Ok(Ok(runtime))) => serve(listener, runtime, &storage, &options, &stop).await,
        Some(Ok(Err(load_error))) => Err(load_error),
        Some(Err(panic)) => Err(panic.into()),
        // A signal came during the start.
        None => Ok(()),
    };
    storage.close().await;
    outcome
}

/// Starts the services, and runs them until `stop` or until one fails.
async fn serve(
    listener: TcpListener,
    runtime: Runtime,
    storage: &Storage,
    options: &Options,
    stop: &CancellationToken,
) -> anyhow::Result<()> {
    let store = Store::open(&storage.database_url, &storage.blobs, DATABASE_CONNECTIONS).await?;
    let provider = runtime.provider;
    let address = listener.local_addr()?;
    crate::quality::correct_old_events(&store)
        .await
        .context("cannot check the parts' last events")?;

    // The demo calls the API with a key that is never stored.
    let demo_secret = options.demo.then(access::keys::new_secret);
    let is_on_loopback = address.ip().is_loopback();
    let keyring = Keyring::start(store.clone(), is_on_loopback, demo_secret.as_deref()).await?;
    let demo = match demo_secret {
        Some(secret) => Demo::prepare(&store, local_url(address)?, secret).await?,
        None => None,
    };

    let dispatcher = WebhookDispatcher::new(options.webhook_hosts.clone());
    let services = Services::start(
        store.clone(),
        runtime,
        keyring.clone(),
        dispatcher.clone(),
        stop.clone(),
    )
    .await;
    let admin_secret = create_admin_key_if_needed(&store, options, address).await?;
    keyring.reload().await?;

    print_line(&format!("Meltwatch is listening on http://{address}"))?;
    if let Some(secret) = admin_secret {
        print_line(&format!("This admin key is shown only once: {secret}"))?;
    }
    tracing::info!("models run on {provider}; blobs are in {}", storage.blobs);

    let background_tasks = run_background_tasks(&store, dispatcher, demo, &keyring, options);
    let outcome = tokio::try_join!(
        serve_api(listener, services, stop),
        async {
            let outcome = stop.run_until_cancelled(background_tasks).await;
            outcome.unwrap_or(Ok(()))
        },
        supervise(&store.db, storage, &options.compute, stop)
    );
    let _ = tokio::time::timeout(POOL_CLOSE_TIMEOUT, store.db.close()).await;
    outcome?;
    Ok(())
}

/// Answers requests until `stop`, and then gives those in flight [`DRAIN_TIMEOUT`] to finish.
async fn serve_api(
    listener: TcpListener,
    services: Services,
    stop: &CancellationToken,
) -> anyhow::Result<()> {
    let drain_deadline = async {
        stop.cancelled().await;
        tokio::time::sleep(DRAIN_TIMEOUT).await;
    };
    tokio::select! {
        outcome = api::serve(listener, services) => outcome.context("the listener failed"),
        () = drain_deadline => Ok(()),
    }
}

/// Runs the tasks that no request waits for. Only the delivery of webhooks can fail the server.
async fn run_background_tasks(
    store: &Store,
    dispatcher: Arc<WebhookDispatcher>,
    demo: Option<Demo>,
    keyring: &Keyring,
    options: &Options,
) -> anyhow::Result<()> {
    let demo = async {
        let Some(demo) = demo else { return };
        let needs_key = !keyring.is_open();
        if let Err(error) = demo.run(needs_key).await {
            tracing::error!("the demo has stopped: {error:#}");
        }
    };
    let interval = Duration::from_secs(options.sweep_every_s.into());
    let garbage_collection = upkeep::run(store.clone(), interval, options.keep_events_days);
    let infallible_tasks = async {
        tokio::join!(
            demo,
            garbage_collection,
            pools::resume(store),
            drift::run(store.clone()),
            acceptance::run(store.clone())
        );
        Ok(())
    };

    tokio::try_join!(dispatcher.run(store.clone()), infallible_tasks)?;
    Ok(())
}

/// Creates an admin key if `--new-admin-key` asks for one, or if the server can be reached from a
/// network and has no keys. Returns the new key's secret.
async fn create_admin_key_if_needed(
    store: &Store,
    options: &Options,
    address: SocketAddr,
) -> anyhow::Result<Option<String>> {
    let mut tx = store.begin().await?;
    let is_on_network = !address.ip().is_loopback();
    let is_needed = options.new_admin_key
        || (is_on_network && !keys::lock_and_check_any_exist(&mut tx).await?);
    if !is_needed {
        return Ok(None);
    }

    let secret = access::keys::new_secret();
    let caller = Caller::trusted("serve");
    access::keys::create(&mut tx, &caller, "admin", Role::Admin, &secret).await?;
    tx.commit().await?;
    Ok(Some(secret))
}

/// The URL at which this process reaches its own listener.
fn local_url(mut address: SocketAddr) -> anyhow::Result<Url> {
    if address.ip().is_unspecified() {
        let loopback = match address.ip() {
            IpAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(_) => Ipv6Addr::LOCALHOST.into(),
        };
        address.set_ip(loopback);
    }
    Ok(format!("http://{address}").parse()?)
}
