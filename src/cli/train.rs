//! `meltwatch train`: queues a run, waits for it, and prints its report.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use reqwest::Method;
use serde_json::Value;

use super::client::Client;
use super::files;
use super::settings::ConfigOptions;
use crate::api::ModelDetail;
use crate::jobs::train::{RunRequest, TrainingResult};
use crate::learn::ModelKind;
use crate::store::runs::Run;

/// The value of `--weights` that names no file, but weights that the service provides.
const IMAGENET: &str = "imagenet";

#[derive(clap::Args)]
pub struct Options {
    kind: ModelKind,
    /// A dataset to train on. May be repeated.
    #[arg(long = "dataset", value_name = "NAME", required = true)]
    datasets: Vec<String>,
    #[command(flatten)]
    config: ConfigOptions,
    /// VGG16's initial weights: imagenet, or a safetensors file.
    #[arg(long, value_name = "FILE")]
    weights: Option<PathBuf>,
    /// Make the result the champion, if it passes the rules of promotion.
    #[arg(long)]
    promote: bool,
    /// Promote the result even if it fails the rules of promotion.
    #[arg(long, requires = "promote")]
    force: bool,
    /// Wait for a worker that trains on a GPU.
    #[arg(long)]
    gpu: bool,
    /// The run's name.
    #[arg(long)]
    name: Option<String>,
    #[arg(long, value_name = "NAME")]
    experiment: Option<String>,
}

/// Trains a model. If its promotion is refused, the report is still printed, but the command fails.
pub(crate) async fn run(client: &Client, options: Options) -> anyhow::Result<()> {
    let queued = queue_run(client, options).await?;
    let job_id = queued.job_id.context("the run has no job")?;
    let result: TrainingResult = client.wait_for_job(job_id).await?;

    let run: Run = client.get(&["runs", &queued.id.to_string()]).await?;
    let text = describe(client, &run, &result).await?;
    client.print(&run, &text)?;
    if let Some(refusal) = result.refusal {
        bail!("not promoted: {refusal}");
    }
    Ok(())
}

async fn queue_run(client: &Client, options: Options) -> anyhow::Result<Run> {
    let mut config = options.config.read()?;
    if let Some(path) = &options.weights {
        let weights = if path.as_os_str() == IMAGENET {
            IMAGENET.into()
        } else {
            upload_weights(client, path).await?
        };
        config.insert("weights".into(), weights);
    }

    let body = RunRequest {
        kind: options.kind,
        datasets: options.datasets,
        config,
        promote: options.promote,
        force: options.force,
        gpu: options.gpu,
        name: options.name,
        experiment: options.experiment,
    };
    let request = client.process_request(Method::POST, &["runs"]).json(&body);
    client.fetch(request).await
}

/// Returns the file's hash, by which a run's settings refer to it.
async fn upload_weights(client: &Client, path: &Path) -> anyhow::Result<Value> {
    let request = files::attach(client.request(Method::POST, &["weights"]), path).await?;
    let mut answer: Value = client.fetch(request).await?;
    Ok(answer["sha256"].take())
}

/// Fetches a finished run's report, and adds what became of its model.
async fn describe(client: &Client, run: &Run, result: &TrainingResult) -> anyhow::Result<String> {
    let (Some(model), Some(version)) = (&run.model, run.model_version) else {
        bail!("the run registered no model");
    };
    let id = run.id.to_string();
    let request = client.request(Method::GET, &["runs", &id, "artifacts", "report.md"]);
    let report = client.send(request).await?.text().await?;
    let mut text = format!("{report}\nRun {id} is version {version} of {model}.");

    if result.promoted {
        let detail: ModelDetail = client.get(&["models", model]).await?;
        let serving = detail
            .serving
            .context("the service could not load the new champion; see its log")?;
        text += &format!(
            " The champion is version {}, served on {}.",
            serving.version, serving.provider
        );
        if let Some(comparison) = &result.comparison {
            text += &format!("\nCompared with the champion before it: {comparison}.");
        }
    }
    Ok(text)
}
