//! The command line of `meltwatch watch`.

use std::path::PathBuf;
use std::time::Duration;

use crate::emission::CuttingOptions;
use crate::formats::table::ColumnArguments;

#[derive(clap::Args)]
pub struct Options {
    /// The machine's job folder.
    #[arg(value_name = "DIR")]
    pub(super) folder: PathBuf,
    /// The dataset that gets the readings. It is created if it does not exist.
    #[arg(long, value_name = "NAME")]
    pub(super) dataset: String,
    /// A CSV or xlsx table with the columns part, power_w and speed_mm_s.
    #[arg(long, value_name = "FILE")]
    pub(super) parameters: PathBuf,
    /// Your own id of the machine, which alarms carry.
    #[arg(long)]
    pub(super) machine: Option<String>,
    /// Your own id of the job, which alarms carry [default: the dataset's name].
    #[arg(long)]
    pub(super) job: Option<String>,
    /// Which pyrometer's folder to follow [default: the first].
    #[arg(long)]
    pub(super) pyrometer: Option<u32>,
    /// End the open layers and exit once no file has grown for this long. Otherwise, watch until
    /// Ctrl-C.
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    pub(super) until_idle_s: Option<Duration>,
    #[command(flatten)]
    pub(super) columns: ColumnArguments,
    #[command(flatten)]
    pub(super) cutting: CuttingOptions,
    /// Mark the data as coming from a simulator.
    #[arg(long)]
    pub(super) simulated: bool,
}

fn parse_seconds(text: &str) -> anyhow::Result<Duration> {
    let seconds = text.parse()?;
    Ok(Duration::try_from_secs_f64(seconds)?)
}
