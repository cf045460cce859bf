//! The command line. The client commands speak only HTTP.

mod client;
mod doctor;
mod import;
mod predict;
mod serve;
mod simulate;
mod solve;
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
    /// Score an emission model's forecasts and alarms on a dataset.
    Evaluate(study::Evaluate),
    /// Write simulated sensor files.
    #[command(subcommand)]
    Simulate(simulate::Command),
    /// Stream a machine's job folder while its files grow, and print alarms.
    Watch(watch::Options),
    /// Judge frames.
    Predict(predict::Options),
    /// Print the OpenAPI spec.
    Openapi,
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let filter = EnvFilter::try_from_env("MELTWATCH_LOG").unwrap_or_else(|_| "warn,meltwatch=info".into());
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
            Command::Evaluate(options) => study::evaluate(&Client::new(client)?, &options).await,
            Command::Simulate(command) => simulate::run(&Client::new(client)?, command),
            Command::Watch(options) => watch::run(&Client::new(client)?, &options).await,
            Command::Openapi => say(&crate::api::spec().to_pretty_json()?),
        }
    });
    // Work that is still blocking a thread has lost its lease, or its listener, by now.
    runtime.shutdown_background();
    outcome
}

/// Prints a line of results.
fn say(text: &str) -> anyhow::Result<()> {
    Ok(std::io::Write::write_all(&mut std::io::stdout(), format!("{}\n", printable(text)).as_bytes())?)
}

/// Users' text without the control characters that a terminal would obey.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}
