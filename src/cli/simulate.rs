//! `meltwatch simulate`: writes simulated sensor files to a folder. It needs no service.

use std::path::{Path, PathBuf};

use super::client::Client;
use crate::simulate::{build, wall};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a simulated powder-bed build as a machine's job folder, with its ground truth.
    Build {
        /// A new or empty folder.
        folder: PathBuf,
        #[command(flatten)]
        settings: build::Settings,
    },
    /// Write the melt-pool frames of a simulated thin wall, with their labels.
    Wall {
        /// A new or empty folder.
        folder: PathBuf,
        #[command(flatten)]
        settings: wall::Settings,
    },
}

pub fn run(client: &Client, command: Command) -> anyhow::Result<()> {
    match command {
        Command::Build { folder, settings } => write_build(client, &folder, &settings),
        Command::Wall { folder, settings } => write_wall(client, &folder, &settings),
    }
}

fn write_build(client: &Client, folder: &Path, settings: &build::Settings) -> anyhow::Result<()> {
    let summary = build::write(settings, folder, &client.progress_bar())?;

    let path = folder.display();
    let text = format!(
        "Wrote {} simulated readings with {} overheating episodes; \
         the noise floor is an RMSE of {:.2}.\n\
         Import them with: meltwatch import emission NAME {path} \
         --parameters {path}/parameters.csv",
        summary.readings, summary.episodes, summary.noise_floor_rmse
    );
    client.print(&summary, &text)
}

fn write_wall(client: &Client, folder: &Path, settings: &wall::Settings) -> anyhow::Result<()> {
    let summary = wall::write(settings, folder, &client.progress_bar())?;

    let path = folder.display();
    let text = format!(
        "Wrote {} simulated frames, {} of them porous.\n\
         Import them with: meltwatch import frames NAME {path}/frames \
         --labels {path}/labels.csv --simulation {path}/simulation.csv",
        summary.frames, summary.porous
    );
    client.print(&summary, &text)
}
