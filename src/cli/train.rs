//! `meltwatch train`.

use std::path::PathBuf;

use anyhow::{Context, bail};
use reqwest::Method;

use super::client::Client;
use crate::api::ModelDetail;
use crate::jobs::train::{RunRequest, TrainingResult};
use crate::learn::ModelKind;
use crate::learn::config::{Settings, flatten};
use crate::store::runs::Run;

#[derive(clap::Args)]
pub struct Options {
    kind: ModelKind,
    /// May repeat.
    #[arg(long = "dataset", value_name = "NAME", required = true)]
    datasets: Vec<String>,
    #[command(flatten)]
    config: ConfigOptions,
    /// VGG16's first weights: imagenet, or a safetensors file.
    #[arg(long, value_name = "FILE")]
    weights: Option<PathBuf>,
    /// Make the result the champion, if it passes the rules of promotion.
    #[arg(long)]
    promote: bool,
    /// Promote it even if it does not.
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

#[derive(clap::Args)]
pub struct ConfigOptions {
    /// Settings in TOML, or in JSON if the file starts with a brace.
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// One setting, such as preset=paper or fit.epochs=20. May repeat, and wins over the file.
    #[arg(long = "set", value_name = "NAME=VALUE")]
    changes: Vec<String>,
}

impl ConfigOptions {
    pub fn read(&self) -> anyhow::Result<Settings> {
        let mut settings = flatten(
            &self
                .config
                .as_deref()
                .map(read_settings)
                .transpose()?
                .unwrap_or_default(),
        );
        for change in &self.changes {
            let (name, value) = change
                .split_once('=')
                .with_context(|| format!("--set {change} lacks =VALUE"))?;
            settings.insert(name.trim().into(), read_value(value));
        }
        Ok(settings)
    }
}

/// JSON, or else text.
pub fn read_value(text: &str) -> serde_json::Value {
    serde_json::from_str(text).unwrap_or_else(|_| text.trim().into())
}

pub fn read_settings(path: &std::path::Path) -> anyhow::Result<Settings> {
    let read = || {
        let bytes = std::fs::read(path)?;
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        anyhow::Ok(if text.trim_start().starts_with('{') {
            serde_json::from_str(&text)?
        } else {
            toml::from_str(&text)?
        })
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

pub async fn run(client: &Client, options: Options) -> anyhow::Result<()> {
    let Options {
        kind,
        datasets,
        config,
        weights,
        promote,
        force,
        gpu,
        name,
        experiment,
    } = options;
    let mut config = config.read()?;
    if let Some(path) = weights {
        config.insert(
            "weights".into(),
            if path.as_os_str() == "imagenet" {
                "imagenet".into()
            } else {
                upload_weights(client, &path).await?
            },
        );
    }
    let request = RunRequest {
        kind,
        datasets,
        config,
        promote,
        force,
        gpu,
        name,
        experiment,
    };
    let run: Run = client
        .json(client.scoped(Method::POST, &["runs"]).json(&request))
        .await?;
    let result: TrainingResult = client
        .finish(run.job_id.context("the run has no job")?)
        .await?;

    let id = run.id.to_string();
    let run: Run = client.get(&["runs", &id]).await?;
    let (model, version) = run
        .model
        .as_ref()
        .zip(run.model_version)
        .context("the run registered no model")?;
    let report = client
        .send(client.request(Method::GET, &["runs", &id, "artifacts", "report.md"]))
        .await?
        .text()
        .await?;
    let mut text = format!("{report}\nRun {id} is version {version} of {model}.");
    if result.promoted {
        let serving = client
            .get::<ModelDetail>(&["models", model])
            .await?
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
    client.print(&run, &text)?;
    if let Some(refusal) = result.refusal {
        bail!("not promoted: {refusal}");
    }
    Ok(())
}

/// Returns the file's hash.
async fn upload_weights(
    client: &Client,
    path: &std::path::Path,
) -> anyhow::Result<serde_json::Value> {
    let file = tokio::fs::read(path)
        .await
        .with_context(|| format!("cannot read {}", path.display()))?;
    Ok(client
        .json::<serde_json::Value>(client.request(Method::POST, &["weights"]).body(file))
        .await?["sha256"]
        .take())
}
