//! The command line. The client commands speak only HTTP.

mod backup;
mod client;
mod demo;
mod doctor;
mod import;
mod keys;
mod models;
mod predict;
mod preview;
mod processes;
mod serve;
mod simulate;
mod solve;
mod storage;
mod study;
mod train;
mod upload;
mod watch;
mod worker;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use tracing_subscriber::EnvFilter;

use self::client::Client;

/// Porosity verdicts and overheating forecasts from the pyrometers of metal 3D printers.
#[derive(Parser)]
#[command(name = "meltwatch", version = crate::jobs::train::CODE_VERSION)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    client: client::Options,
}

#[derive(Subcommand)]
enum Command {
    /// Run the service, with its own Postgres and workers unless told otherwise.
    Serve(serve::Options),
    /// Work on the jobs of a service's database.
    Worker(worker::Options),
    /// Check that models run here, and on which device.
    Doctor(doctor::Options),
    /// Import sensor files into a dataset.
    #[command(subcommand)]
    Import(import::Command),
    /// Train a model and register it.
    Train(train::Options),
    /// Cut an emission dataset's readings again.
    Recut(import::Recut),
    /// Simulate the melt pool of each frame of a dataset, for the physics losses.
    Solve(solve::Options),
    /// Run a set of experiments, and print its tables.
    Study(study::Options),
    /// Register an ONNX file that was trained elsewhere.
    Upload(models::Upload),
    /// Score a model version on a dataset.
    Evaluate(models::Evaluate),
    /// Point an alias at a version: promote it, or roll back to it.
    Promote(models::Promote),
    /// Write simulated sensor files.
    #[command(subcommand)]
    Simulate(simulate::Command),
    /// Stream a machine's job folder while its files grow, and print alarms.
    Watch(watch::Options),
    /// Forecast a whole layer before it is scanned.
    Preview(preview::Options),
    /// Judge frames.
    Predict(predict::Options),
    /// Create, list and delete processes.
    #[command(subcommand)]
    Processes(processes::Command),
    /// Create, list and revoke API keys.
    #[command(subcommand)]
    Keys(keys::Command),
    /// Copy a whole store to a new folder. The service may keep running.
    Backup(backup::Options),
    /// Fill a new data folder or an empty database from a backup.
    Restore(backup::Options),
    /// Remove all that `serve --demo` made.
    RemoveDemo,
    /// Print the OpenAPI spec.
    Openapi {
        /// In OpenAPI 3.0, for generators that cannot read 3.1.
        #[arg(long = "3.0")]
        as_3_0: bool,
    },
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let filter =
        EnvFilter::try_from_env("MELTWATCH_LOG").unwrap_or_else(|_| "warn,meltwatch=info".into());
    let colours = std::io::IsTerminal::is_terminal(&std::io::stderr());
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_target(false)
        .with_ansi(colours)
        .with_writer(std::io::stderr)
        .init();
    match run(cli) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error)
            if error
                .downcast_ref::<std::io::Error>()
                .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            // Some libraries quote an error's cause in its own message.
            let mut causes: Vec<String> = error.chain().map(ToString::to_string).collect();
            causes.dedup_by(|cause, outer| outer.ends_with(&*cause));
            eprintln!("error: {}", printable(&causes.join(": ")));
            ExitCode::FAILURE
        }
    }
}

fn run(Cli { command, client }: Cli) -> anyhow::Result<()> {
    if matches!(command, Command::Worker(_)) {
        worker::step_back();
    }
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(async {
        match command {
            Command::Serve(options) => serve::run(options).await,
            Command::Worker(options) => worker::run(options).await,
            Command::Doctor(options) => doctor::run(&options),
            Command::Import(command) => import::run(&Client::new(client)?, command).await,
            Command::Train(options) => train::run(&Client::new(client)?, options).await,
            Command::Predict(options) => predict::run(&Client::new(client)?, &options).await,
            Command::Recut(options) => import::recut(&Client::new(client)?, &options).await,
            Command::Solve(options) => solve::run(&Client::new(client)?, &options).await,
            Command::Study(options) => study::run(&Client::new(client)?, &options).await,
            Command::Evaluate(options) => models::evaluate(&Client::new(client)?, &options).await,
            Command::Simulate(command) => simulate::run(&Client::new(client)?, command),
            Command::Watch(options) => watch::run(&Client::new(client)?, &options).await,
            Command::Preview(options) => preview::run(&Client::new(client)?, &options).await,
            Command::Upload(options) => models::upload(&Client::new(client)?, &options).await,
            Command::Promote(options) => models::promote(&Client::new(client)?, &options).await,
            Command::Processes(command) => processes::run(&Client::new(client)?, command).await,
            Command::Keys(command) => keys::run(&Client::new(client)?, command).await,
            Command::Backup(options) => backup::write(&Client::new(client)?, &options).await,
            Command::Restore(options) => backup::restore(&Client::new(client)?, &options).await,
            Command::RemoveDemo => demo::remove(&Client::new(client)?).await,
            Command::Openapi { as_3_0: false } => say(&crate::api::spec().to_pretty_json()?),
            Command::Openapi { as_3_0: true } => {
                say(&format!("{:#}", crate::api::as_3_0(&crate::api::spec())))
            }
        }
    });
    // Work that is still blocking a thread has lost its lease, or its listener, by now.
    runtime.shutdown_background();
    outcome
}

/// Prints a line of results.
fn say(text: &str) -> anyhow::Result<()> {
    Ok(std::io::Write::write_all(
        &mut std::io::stdout(),
        format!("{}\n", printable(text)).as_bytes(),
    )?)
}

/// Users' text without the control characters that a terminal would obey.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}
