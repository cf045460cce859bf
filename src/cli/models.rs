//! `meltwatch upload`, `evaluate` and `promote`.

use std::path::PathBuf;

use anyhow::Context;
use reqwest::Method;
use serde_json::json;

use super::client::Client;
use crate::jobs::evaluate::ModelEvaluation;
use crate::store::jobs::Job;
use crate::store::models::{CHAMPION, ModelVersion};

#[derive(clap::Args)]
pub struct Upload {
    /// A process's model, such as porosity, or any other name. It is created if need be.
    model: String,
    /// An ONNX file that holds its own weights.
    file: PathBuf,
}

#[derive(clap::Args)]
pub struct Promote {
    model: String,
    version: i32,
    #[arg(long, default_value = CHAMPION)]
    alias: String,
    /// Make it champion even if it fails the rules of promotion.
    #[arg(long)]
    force: bool,
}

pub async fn upload(client: &Client, options: &Upload) -> anyhow::Result<()> {
    let file = tokio::fs::read(&options.file)
        .await
        .with_context(|| format!("cannot read {}", options.file.display()))?;
    let version: ModelVersion = client
        .json(
            client
                .request(Method::POST, &["models", &options.model, "files"])
                .body(file),
        )
        .await?;
    client.print(
        &version,
        &format!("The file is now {}.", version.reference()),
    )
}

pub async fn promote(
    client: &Client,
    Promote {
        model,
        version,
        alias,
        force,
    }: &Promote,
) -> anyhow::Result<()> {
    let request = client
        .request(Method::PUT, &["models", model, "aliases", alias])
        .json(&json!({ "version": version, "force": force }));
    let version: ModelVersion = client.json(request).await?;
    client.print(
        &version,
        &format!("{model}@{alias} is now version {}.", version.version),
    )
}

#[derive(clap::Args)]
pub struct Evaluate {
    #[arg(long, value_name = "NAME")]
    dataset: String,
    /// NAME@ALIAS or NAME/VERSION [default: the process's champion].
    #[arg(long)]
    model: Option<String>,
}

pub async fn evaluate(client: &Client, options: &Evaluate) -> anyhow::Result<()> {
    let job: Job = client
        .json(
            client
                .scoped(Method::POST, &["datasets", &options.dataset, "evaluations"])
                .query(&[("model", &options.model)]),
        )
        .await?;
    let evaluation: ModelEvaluation = client.finish(job.id).await?;
    client.print(
        &evaluation,
        &format!(
            "{}\nVersion {} of {} on {}.",
            evaluation.report.markdown(),
            evaluation.version,
            evaluation.model,
            options.dataset
        ),
    )
}
