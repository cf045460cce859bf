//! `meltwatch import`.

use std::fmt::Write;
use std::path::PathBuf;

use reqwest::Method;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::client::Client;
use super::upload;
use crate::jobs::import_frames::FrameImportReport;
use crate::porosity::labels::Findings;
use crate::store::datasets::DatasetSummary;
use crate::store::jobs::Job;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Import melt-pool frames and their CT labels.
    Frames(Frames),
}

#[derive(clap::Args)]
pub struct Frames {
    /// The dataset. It is created if need be.
    name: String,
    /// A folder, an archive or one frame. Without it, the tables apply to the frames that the dataset has.
    #[arg(required_unless_present = "labels")]
    path: Option<PathBuf>,
    /// A CSV or xlsx table with the columns frame and label.
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    #[command(flatten)]
    scale: Scale,
    /// Mark the data as coming from a simulator.
    #[arg(long)]
    simulated: bool,
}

#[derive(clap::Args, Serialize)]
pub struct Scale {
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
    }
}

async fn frames(client: &Client, options: &Frames) -> anyhow::Result<()> {
    let request = client
        .scoped(Method::POST, &["datasets", &options.name, "imports", "frames"])
        .query(&options.scale)
        .query(&[("simulated", options.simulated)]);
    let fields = [("labels", options.labels.as_ref()), ("frames", options.path.as_ref())];
    let imported: Imported<FrameImportReport> = import(client, &options.name, request, fields).await?;
    let (DatasetSummary { frames, layers, labelled, porous, .. }, report) =
        (&imported.summary, &imported.report);
    let mut text = format!(
        "Added {} frames. {} has {frames} in {layers} layers: {labelled} labelled, {porous} porous.\n",
        report.added, options.name
    );
    list(&mut text, "Unlabelled frames", &report.unlabelled);
    list(&mut text, "Labels without a frame", &report.labels_without_frame);
    list(&mut text, "Duplicates", &report.duplicates);
    list(&mut text, "Contradictions", &report.contradictions);
    list(&mut text, "Skipped files", &report.skipped);
    client.print(&imported, &text)
}

async fn import<R: DeserializeOwned>(
    client: &Client,
    dataset: &str,
    request: reqwest::RequestBuilder,
    fields: impl IntoIterator<Item = (&'static str, Option<&PathBuf>)>,
) -> anyhow::Result<Imported<R>> {
    crate::store::check_name("dataset", dataset)?;
    let bar = client.bar("uploading            {wide_bar} {bytes}/{total_bytes}");
    let job: Job = client.json(request.multipart(upload::form(fields, &bar)?)).await?;
    bar.finish_and_clear();
    let report = client.finish(job.id).await?;
    Ok(Imported { summary: client.json(client.scoped(Method::GET, &["datasets", dataset])).await?, report })
}

fn list(text: &mut String, title: &str, findings: &Findings) {
    if findings.count > 0 {
        let _ = writeln!(text, "{title}: {}", findings.count);
        text.extend(findings.examples.iter().take(5).map(|example| format!("  {example}\n")));
        *text += if findings.count > 5 { "  …\n" } else { "" };
    }
}
