//! `meltwatch import`.

use std::fmt::Write;
use std::path::PathBuf;

use reqwest::Method;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::client::Client;
use super::upload::{self, Packing};
use crate::emission::readings::ColumnArguments;
use crate::emission::{CuttingOptions, Tally};
use crate::formats::warnings::ImportWarnings;
use crate::jobs::import_emission::EmissionImportReport;
use crate::jobs::import_frames::FrameImportReport;
use crate::store::datasets::DatasetSummary;
use crate::store::jobs::Job;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Import melt-pool frames and their CT labels.
    Frames(Frames),
    /// Import a build's pyrometer readings, clean them and cut them into sections.
    Emission(Emission),
}

#[derive(clap::Args)]
pub struct Frames {
    /// The dataset. It is created if need be.
    name: String,
    /// A folder, an archive or one frame. Without it, the tables apply to the frames that the dataset has.
    #[arg(required_unless_present_any = ["labels", "simulation"])]
    path: Option<PathBuf>,
    /// A CSV or xlsx table with the columns frame and label.
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// A table of simulated melt pools, with the column peak_c and times or places.
    #[arg(long, value_name = "FILE")]
    simulation: Option<PathBuf>,
    #[command(flatten)]
    scale: TemperatureScaleArguments,
    /// Mark the data as coming from a simulator.
    #[arg(long)]
    simulated: bool,
}

#[derive(clap::Args)]
pub struct Emission {
    /// The dataset. It is created if need be.
    name: String,
    /// A job folder, an archive of one, or a .pcd, CSV or Parquet file.
    path: PathBuf,
    /// A CSV or xlsx table with the columns part, power_w and speed_mm_s. Needed unless the dataset knows the parts.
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
}

#[derive(clap::Args)]
pub struct Recut {
    /// The dataset.
    name: String,
    #[command(flatten)]
    cutting: CuttingOptions,
}

#[derive(clap::Args, Serialize)]
pub struct TemperatureScaleArguments {
    /// The temperature of a picture's lowest level [default: 0].
    #[arg(long, requires = "max_c", allow_negative_numbers = true)]
    min_c: Option<f32>,
    /// The temperature of a picture's highest level.
    #[arg(long)]
    max_c: Option<f32>,
}

/// What `--json` prints.
#[derive(Serialize)]
struct Imported<R> {
    #[serde(flatten)]
    summary: DatasetSummary,
    report: R,
}

pub async fn run(client: &Client, command: Command) -> anyhow::Result<()> {
    match command {
        Command::Frames(options) => frames(client, &options).await,
        Command::Emission(options) => emission(client, &options).await,
    }
}

async fn frames(client: &Client, options: &Frames) -> anyhow::Result<()> {
    let request = client
        .scoped(
            Method::POST,
            &["datasets", &options.name, "imports", "frames"],
        )
        .query(&options.scale)
        .query(&[("simulated", options.simulated)]);
    let fields = [
        ("labels", options.labels.as_ref(), Packing::AsIs),
        ("simulation", options.simulation.as_ref(), Packing::AsIs),
        ("frames", options.path.as_ref(), Packing::AsIs),
    ];
    let imported: Imported<FrameImportReport> =
        import(client, &options.name, request, fields).await?;
    let (
        DatasetSummary {
            frames,
            layers,
            labelled,
            porous,
            ..
        },
        report,
    ) = (&imported.summary, &imported.report);
    let mut text = format!(
        "Added {} frames. {} has {frames} in {layers} layers: {labelled} labelled, {porous} porous.\n",
        report.added, options.name
    );
    list(&mut text, "Unlabelled frames", &report.unlabelled);
    list(
        &mut text,
        "Labels without a frame",
        &report.labels_without_frame,
    );
    list(&mut text, "Duplicates", &report.duplicates);
    list(
        &mut text,
        "Frames without a simulated pool",
        &report.frames_without_simulation,
    );
    list(
        &mut text,
        "Simulated pools without a frame",
        &report.simulations_without_frame,
    );
    list(&mut text, "Contradictions", &report.contradictions);
    list(&mut text, "Skipped files", &report.skipped);
    client.print(&imported, &text)
}

async fn emission(client: &Client, options: &Emission) -> anyhow::Result<()> {
    let request = client
        .scoped(
            Method::POST,
            &["datasets", &options.name, "imports", "emission"],
        )
        .query(&options.cutting)
        .query(&options.columns.query());
    let request = request
        .query(&[("pyrometer", options.pyrometer)])
        .query(&[("simulated", options.simulated)]);
    let fields = [
        ("parameters", options.parameters.as_ref(), Packing::AsIs),
        ("episodes", options.episodes.as_ref(), Packing::AsIs),
        (
            "readings",
            Some(&options.path),
            Packing::Readings {
                pyrometer: options.pyrometer,
                packs: options.columns.query().column.is_none(),
            },
        ),
    ];
    print_sections(
        client,
        &import(client, &options.name, request, fields).await?,
    )
}

pub async fn recut(client: &Client, options: &Recut) -> anyhow::Result<()> {
    let job = client
        .json(
            client
                .scoped(Method::POST, &["datasets", &options.name, "recut"])
                .query(&options.cutting),
        )
        .await?;
    print_sections(client, &finish(client, &options.name, &job).await?)
}

fn print_sections(
    client: &Client,
    imported: &Imported<EmissionImportReport>,
) -> anyhow::Result<()> {
    let (
        DatasetSummary {
            dataset,
            parts,
            layers,
            sections,
            ..
        },
        report,
    ) = (&imported.summary, &imported.report);
    let Tally {
        readings,
        parked,
        turning,
        travelling,
        dark,
        flagged,
        excluded,
        remainder,
        ..
    } = report.tally;
    let kind = if dataset.simulated { "simulated " } else { "" };
    let mut text = format!(
        "Cut {readings} readings into {} sections. {} has {sections} {kind}sections (parts: {parts}, layers: {layers}).\n",
        report.sections, dataset.name
    );
    let _ = writeln!(
        text,
        "A section has {} readings, at {} Hz.",
        report.section_readings, report.sample_rate_hz
    );
    let dropped = [
        (parked, "parked"),
        (turning, "turning"),
        (travelling, "travelling with the beam off"),
        (dark, "dark starts of tracks"),
        (flagged, "marked off by the machine"),
        (excluded, "outside the manual regions"),
        (remainder, "left over at the ends of layers"),
    ];
    for (count, reason) in dropped.into_iter().filter(|dropped| dropped.0 > 0) {
        let _ = writeln!(
            text,
            "  dropped {count} ({:.1}%) {reason}",
            100.0 * count as f64 / readings as f64
        );
    }
    text.extend(
        report
            .scales
            .iter()
            .map(|scale| format!("Scale: {:.2} a mm ({})\n", scale.bits_per_mm, scale.source)),
    );
    if report.scales.is_empty() && report.files > 0 {
        text += "The readings have no positions.\n";
    }
    list(
        &mut text,
        "Layers that lost most of their readings",
        &report.mostly_dropped,
    );
    list(&mut text, "Gaps between layers", &report.missing_layers);
    list(
        &mut text,
        "Parts without readings",
        &report.parts_without_readings,
    );
    list(
        &mut text,
        "Files that end in an unfinished row",
        &report.cut_short,
    );
    list(&mut text, "Duplicates", &report.duplicates);
    list(&mut text, "Skipped files", &report.skipped);
    client.print(imported, &text)
}

async fn import<R: DeserializeOwned>(
    client: &Client,
    dataset: &str,
    request: reqwest::RequestBuilder,
    fields: impl IntoIterator<Item = (&'static str, Option<&PathBuf>, Packing)>,
) -> anyhow::Result<Imported<R>> {
    crate::store::check_name("dataset", dataset)?;
    let bar = client.bar("uploading            {wide_bar} {bytes}/{total_bytes}");
    let job: Job = client
        .json(request.multipart(upload::form(fields, &bar)?))
        .await?;
    bar.finish_and_clear();
    finish(client, dataset, &job).await
}

async fn finish<R: DeserializeOwned>(
    client: &Client,
    dataset: &str,
    job: &Job,
) -> anyhow::Result<Imported<R>> {
    let report = client.finish(job.id).await?;
    Ok(Imported {
        summary: client
            .json(client.scoped(Method::GET, &["datasets", dataset]))
            .await?,
        report,
    })
}

fn list(text: &mut String, title: &str, findings: &ImportWarnings) {
    if findings.count > 0 {
        let _ = writeln!(text, "{title}: {}", findings.count);
        text.extend(
            findings
                .examples
                .iter()
                .take(5)
                .map(|example| format!("  {example}\n")),
        );
        *text += if findings.count > 5 { "  …\n" } else { "" };
    }
}
