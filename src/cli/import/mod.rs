//! `meltwatch import` and `meltwatch recut`: each queues a job on a dataset, waits for it, and
//! prints its report. Only a pore list is imported within its request.
//!
//! | File | Job |
//! |---|---|
//! | `form` | The multipart form of an upload |
//! | `writer` | The bytes of one file or folder in that form |
//! | `report` | What is printed |
//! | `overview` | The part of that about columns |
//! | `pores` | All of `import pores` |

mod form;
mod overview;
mod pores;
mod report;
mod writer;

use std::path::PathBuf;

use reqwest::{Method, RequestBuilder};
use serde::Serialize;
use serde::de::DeserializeOwned;

use self::form::Field;
use self::report::ImportResult;
use self::writer::Content;
use super::client::Client;
use crate::emission::CuttingOptions;
use crate::emission::Plate;
use crate::emission::layout::Sensor;
use crate::formats::table::{ColumnArguments, ColumnNames};
use crate::jobs::import_overview::ImportOverview;
use crate::store::jobs::Job;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Import melt-pool frames and their CT labels.
    Frames(FramesOptions),
    /// Import a build's pyrometer readings, clean them and cut them into sections.
    Emission(EmissionOptions),
    /// Import a CT pore list, and match its pores to a dataset's frames or cells.
    Pores(pores::Options),
}

#[derive(clap::Args)]
pub struct FramesOptions {
    /// The dataset. It is created if it does not exist.
    name: String,
    /// A folder, an archive or one frame. Without it, the tables apply to the frames that the
    /// dataset already has.
    #[arg(required_unless_present_any = ["labels", "simulation"])]
    path: Option<PathBuf>,
    /// A CSV or xlsx table with the columns frame and label [default: the one among the frames].
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// A table of simulated melt pools, with the column peak_c and either times or positions.
    #[arg(long, value_name = "FILE")]
    simulation: Option<PathBuf>,
    #[command(flatten)]
    scale: TemperatureScaleArguments,
    #[command(flatten)]
    columns: ColumnArguments,
    /// Mark the data as coming from a simulator.
    #[arg(long)]
    simulated: bool,
    /// Only show how the files would be read and what would change. It fails if the import would.
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
pub struct EmissionOptions {
    /// The dataset. It is created if it does not exist.
    name: String,
    /// A job folder, an archive of one, or a .pcd, CSV or Parquet file. Without it, the tables
    /// change what the dataset already has.
    #[arg(required_unless_present_any = ["parameters", "episodes"])]
    path: Option<PathBuf>,
    /// A CSV or xlsx table with the columns part, power_w and speed_mm_s. It is required unless the
    /// dataset already has the parts, or the job folder holds such a table.
    #[arg(long, value_name = "FILE")]
    parameters: Option<PathBuf>,
    /// A table of known overheating, to score alarms against.
    #[arg(long, value_name = "FILE")]
    episodes: Option<PathBuf>,
    /// Which pyrometer's folder to read [default: the first].
    #[arg(long)]
    pyrometer: Option<u32>,
    #[command(flatten)]
    columns: ColumnArguments,
    #[command(flatten)]
    cutting: CuttingOptions,
    /// Mark the data as coming from a simulator.
    #[arg(long)]
    simulated: bool,
    /// Only show how the files would be read and what would change. It fails if the import would.
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
pub struct RecutOptions {
    /// The dataset.
    name: String,
    #[command(flatten)]
    cutting: CuttingOptions,
}

/// The flags that map a picture's levels to temperatures. They are passed on as query parameters.
#[derive(clap::Args, Serialize)]
pub struct TemperatureScaleArguments {
    /// The temperature of a picture's lowest level [default: 0].
    #[arg(long, requires = "max_c", allow_negative_numbers = true)]
    min_c: Option<f32>,
    /// The temperature of a picture's highest level.
    #[arg(long)]
    max_c: Option<f32>,
}

impl TemperatureScaleArguments {
    pub fn is_given(&self) -> bool {
        self.max_c.is_some()
    }
}

pub(crate) async fn run(client: &Client, command: Command) -> anyhow::Result<()> {
    match command {
        Command::Frames(options) => import_frames(client, &options).await,
        Command::Emission(options) => import_emission(client, &options).await,
        Command::Pores(options) => pores::run(client, &options).await,
    }
}

async fn import_frames(client: &Client, options: &FramesOptions) -> anyhow::Result<()> {
    let dataset = &options.name;
    let request = client
        .process_request(Method::POST, &["datasets", dataset, "imports", "frames"])
        .query(&options.scale)
        .query(&options.columns.query())
        .query(&[
            ("simulated", options.simulated),
            ("dry_run", options.dry_run),
        ]);
    let fields = [
        Field::plain("labels", options.labels.as_deref()),
        Field::plain("simulation", options.simulation.as_deref()),
        Field::plain("frames", options.path.as_deref()),
    ];

    let job = upload(client, dataset, request, &fields).await?;
    let result = wait_for_result(client, dataset, &job).await?;
    client.print(&result, &report::describe_frames(&result))?;
    fail_if_refused(result.report.overview)
}

async fn import_emission(client: &Client, options: &EmissionOptions) -> anyhow::Result<()> {
    let dataset = &options.name;
    let columns = options.columns.query();
    let request = client
        .process_request(Method::POST, &["datasets", dataset, "imports", "emission"])
        .query(&options.cutting)
        .query(&columns)
        .query(&[("pyrometer", options.pyrometer)])
        .query(&[
            ("simulated", options.simulated),
            ("dry_run", options.dry_run),
        ]);
    let fields = [
        Field::plain("parameters", options.parameters.as_deref()),
        Field::plain("episodes", options.episodes.as_deref()),
        Field {
            name: "readings",
            path: options.path.as_deref(),
            content: Content::Readings {
                sensor: Sensor {
                    pyrometer: options.pyrometer,
                    laser: options.cutting.laser,
                },
                // Packing parses the files here, and only the service can apply named columns.
                pack: columns.column.is_none() && !remembers_columns(client, dataset).await,
            },
        },
    ];

    let job = upload(client, dataset, request, &fields).await?;
    let result = wait_for_result(client, dataset, &job).await?;
    client.print(&result, &report::describe_emission(&result))?;
    fail_if_refused(result.report.overview)
}

/// Whether an earlier import has named columns. If the dataset cannot be read, the import itself will
/// say why, or will create it.
async fn remembers_columns(client: &Client, dataset: &str) -> bool {
    let request = client.process_request(Method::GET, &["datasets", dataset, "parts"]);
    let plate: anyhow::Result<Plate> = client.fetch(request).await;
    plate.is_ok_and(|plate| plate.columns != ColumnNames::default())
}

/// Cuts the stored readings of an emission dataset into sections again.
pub(crate) async fn recut(client: &Client, options: &RecutOptions) -> anyhow::Result<()> {
    let dataset = &options.name;
    let request = client
        .process_request(Method::POST, &["datasets", dataset, "recut"])
        .query(&options.cutting);

    let job = client.fetch(request).await?;
    let result = wait_for_result(client, dataset, &job).await?;
    client.print(&result, &report::describe_emission(&result))
}

/// Sends `request` with the files of `fields`, and returns the job that will import them.
async fn upload(
    client: &Client,
    dataset: &str,
    request: RequestBuilder,
    fields: &[Field<'_>],
) -> anyhow::Result<Job> {
    crate::store::check_name("dataset", dataset)?;
    let bar = client.custom_bar("uploading            {wide_bar} {bytes}/{total_bytes}");
    let form = form::build(fields, &bar)?;
    let job = client.fetch(request.multipart(form)).await?;
    bar.finish_and_clear();
    Ok(job)
}

async fn wait_for_result<R: DeserializeOwned>(
    client: &Client,
    dataset: &str,
    job: &Job,
) -> anyhow::Result<ImportResult<R>> {
    let report = client.wait_for_job(job.id).await?;
    if job.dry_run {
        return Ok(ImportResult {
            summary: None,
            report,
        });
    }
    let request = client.process_request(Method::GET, &["datasets", dataset]);
    let summary = Some(client.fetch(request).await?);
    Ok(ImportResult { summary, report })
}

/// Ends a dry run with the error that the real import would have.
fn fail_if_refused(overview: ImportOverview) -> anyhow::Result<()> {
    match overview.refusal {
        Some(error) => Err(error.into()),
        None => Ok(()),
    }
}
