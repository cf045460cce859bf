//! `meltwatch simulate`. It needs no service.

use std::path::PathBuf;

use indicatif::ProgressBar;

use super::client::Client;
use crate::learn::Supervisor;
use crate::simulate::{build, wall};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a simulated powder-bed build as a machine's job folder, with its truth.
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

impl Supervisor for ProgressBar {
    fn progress(&self, stage: &'static str, done: u64, total: u64) -> crate::error::Result<()> {
        self.set_message(stage);
        self.set_length(total);
        self.set_position(done);
        Ok(())
    }
}

pub fn run(client: &Client, command: Command) -> anyhow::Result<()> {
    match command {
        Command::Build { folder, settings } => {
            let summary = build::write(&settings, &folder, &client.progress_bar())?;
            let (
                path,
                build::Summary {
                    readings,
                    episodes,
                    noise_floor_rmse,
                    ..
                },
            ) = (folder.display(), &summary);
            let text = format!(
                "Wrote {readings} simulated readings with {episodes} overheating episodes; the noise floor is an RMSE of {noise_floor_rmse:.2}.\n\
                 Import them with: meltwatch import emission NAME {path} --parameters {path}/parameters.csv"
            );
            client.print(&summary, &text)
        }
        Command::Wall { folder, settings } => {
            let summary = wall::write(&settings, &folder, &client.progress_bar())?;
            let (path, wall::Summary { frames, porous, .. }) = (folder.display(), &summary);
            let text = format!(
                "Wrote {frames} simulated frames, {porous} of them porous.\n\
                 Import them with: meltwatch import frames NAME {path}/frames --labels {path}/labels.csv --simulation {path}/simulation.csv"
            );
            client.print(&summary, &text)
        }
    }
}
