//! `meltwatch upload`, `evaluate` and `promote`: the commands that work on a model's versions.

use std::path::PathBuf;

use reqwest::Method;
use serde_json::json;

use super::client::Client;
use super::files;
use crate::jobs::evaluate::ModelEvaluation;
use crate::store::jobs::Job;
use crate::store::models::{CHAMPION, ModelVersion};

#[derive(clap::Args)]
pub struct UploadOptions {
    /// The name of a process's model, such as porosity, or any other name. The model is created if
    /// it does not exist.
    model: String,
    /// An ONNX file that holds its own weights.
    file: PathBuf,
}

/// Registers an ONNX file as a version of a model.
pub(crate) async fn upload(client: &Client, options: &UploadOptions) -> anyhow::Result<()> {
    let request = client.request(Method::POST, &["models", &options.model, "files"]);
    let request = files::attach(request, &options.file).await?;
    let version: ModelVersion = client.fetch(request).await?;

    let text = format!("The file is now {}.", version.reference());
    client.print(&version, &text)
}

#[derive(clap::Args)]
pub struct EvaluateOptions {
    #[arg(long, value_name = "NAME")]
    dataset: String,
    /// The version to score, as NAME@ALIAS or NAME/VERSION [default: the process's champion].
    #[arg(long)]
    model: Option<String>,
    /// Score the champion too, and compare the two.
    #[arg(long, requires = "model")]
    against_champion: bool,
}

/// Scores a version on a dataset, and prints the report.
pub(crate) async fn evaluate(client: &Client, options: &EvaluateOptions) -> anyhow::Result<()> {
    let request = client
        .process_request(Method::POST, &["datasets", &options.dataset, "evaluations"])
        .query(&[("model", &options.model)])
        .query(&[("against_champion", options.against_champion)]);
    let job: Job = client.fetch(request).await?;
    let evaluation: ModelEvaluation = client.wait_for_job(job.id).await?;

    let text = format!(
        "{}\nVersion {} of {} on {}.",
        evaluation.report.markdown(),
        evaluation.version,
        evaluation.model,
        options.dataset
    );
    client.print(&evaluation, &text)
}

#[derive(clap::Args)]
pub struct PromoteOptions {
    model: String,
    version: i32,
    #[arg(long, default_value = CHAMPION)]
    alias: String,
    /// Make it the champion even if it fails the rules of promotion.
    #[arg(long)]
    force: bool,
}

/// Points an alias at a version.
pub(crate) async fn promote(client: &Client, options: &PromoteOptions) -> anyhow::Result<()> {
    let PromoteOptions { model, alias, .. } = options;
    let request = client
        .request(Method::PUT, &["models", model, "aliases", alias])
        .json(&json!({ "version": options.version, "force": options.force }));
    let promoted: ModelVersion = client.fetch(request).await?;

    let text = format!("{model}@{alias} is now version {}.", promoted.version);
    client.print(&promoted, &text)
}
