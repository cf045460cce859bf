//! `meltwatch predict`.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use futures_util::{StreamExt, stream};
use reqwest::Method;

use super::client::Client;
use super::import::TemperatureScaleArguments;
use crate::error::{Code, Error};
use crate::formats::archive::natural_key;
use crate::store::verdicts::Verdict;

#[derive(clap::Args)]
pub struct Options {
    /// Frames, or folders of them. With --json, each verdict is one line.
    #[arg(value_name = "FILE", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    query: Query,
    #[command(flatten)]
    scale: TemperatureScaleArguments,
}

#[derive(clap::Args, serde::Serialize)]
struct Query {
    /// NAME@ALIAS or NAME/VERSION [default: the process's champion].
    #[arg(long)]
    model: Option<String>,
    /// Add the frames to this dataset.
    #[arg(long)]
    dataset: Option<String>,
    /// The part that the frames belong to. Naming one keeps them.
    #[arg(long)]
    part: Option<String>,
    #[arg(long)]
    job: Option<String>,
    #[arg(long)]
    machine: Option<String>,
    /// Mark the frames as simulated.
    #[arg(long)]
    simulated: bool,
    /// Only try the model: the verdicts count for no part, and join no review queue.
    #[arg(long)]
    trial: bool,
}

pub async fn run(client: &Client, options: &Options) -> anyhow::Result<()> {
    let mut files = Vec::new();
    for path in &options.paths {
        let mut found = if path.is_dir() {
            super::upload::members(path)?
                .into_iter()
                .map(|member| member.1)
                .collect()
        } else {
            vec![path.clone()]
        };
        found.sort_by_cached_key(|file| natural_key(&file.to_string_lossy()));
        files.extend(found);
    }
    let (bar, mut failures) = (client.bar("{wide_bar} {pos}/{len}"), 0);
    bar.set_length(files.len() as u64);
    let mut verdicts = stream::iter(&files)
        .map(async |file| (file, judge(client, options, file).await))
        .buffered(16);
    while let Some((file, verdict)) = verdicts.next().await {
        match verdict {
            Ok(verdict) => bar.suspend(|| client.print(&verdict, &describe(file, &verdict)))?,
            Err(error)
                if error.downcast_ref::<Error>().is_some_and(|error| {
                    matches!(
                        error.code,
                        Code::NoModel | Code::Unavailable | Code::Forbidden
                    )
                }) =>
            {
                return Err(error);
            }
            Err(error) => {
                bar.suspend(|| {
                    eprintln!(
                        "{}",
                        super::printable(&format!("{}: {error:#}", file.display()))
                    )
                });
                failures += 1;
            }
        }
        bar.inc(1);
    }
    ensure!(
        failures == 0,
        "{failures} of {} files got no verdict",
        files.len()
    );
    Ok(())
}

async fn judge(client: &Client, options: &Options, file: &Path) -> anyhow::Result<Verdict> {
    let name = file
        .file_name()
        .context("this is not a file")?
        .to_string_lossy();
    let request = client
        .scoped(Method::POST, &["porosity", "predictions"])
        .query(&options.query)
        .query(&options.scale)
        .query(&[("name", name)]);
    client
        .json(request.body(tokio::fs::read(file).await?))
        .await
}

fn describe(file: &Path, verdict: &Verdict) -> String {
    let detail = match (&verdict.reason, verdict.probability) {
        (Some(reason), _) => reason.clone(),
        (None, probability) => format!(
            "probability of a pore {:.3}",
            probability.unwrap_or(f64::NAN)
        ),
    };
    format!(
        "{}: {}, {detail}{}{}",
        file.display(),
        <&str>::from(verdict.label),
        if verdict.simulated {
            " (simulated)"
        } else {
            ""
        },
        if verdict.trial {
            " (a trial, which counts for no part)"
        } else {
            ""
        }
    )
}
