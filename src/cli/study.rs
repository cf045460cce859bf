//! `meltwatch study`.

use std::path::PathBuf;

use anyhow::{Context, bail};
use reqwest::Method;
use serde_json::{Value, json};

use super::client::Client;
use super::train::{ConfigOptions, read_settings};
use crate::formats::report::{Format, Report};
use crate::store::Status;
use crate::store::datasets::DatasetSummary;
use crate::store::studies::Study;
use crate::studies::Design;

#[derive(clap::Args)]
pub struct Options {
    name: Design,
    /// May repeat.
    #[arg(long = "dataset", value_name = "NAME")]
    datasets: Vec<String>,
    #[command(flatten)]
    config: ConfigOptions,
    /// How many seeds each setting is run with.
    #[arg(long)]
    seeds: Option<u64>,
    /// One axis of a grid, such as hidden_units=8,16,32. May repeat.
    #[arg(long, value_name = "NAME=VALUES")]
    vary: Vec<String>,
    /// A TOML or JSON file with grid, random, samples and metrics.
    #[arg(long, value_name = "FILE")]
    sweep: Option<PathBuf>,
    /// For a comparison. May repeat.
    #[arg(long = "run", value_name = "ID")]
    runs: Vec<String>,
    /// Have the runs wait for workers that train on a GPU.
    #[arg(long)]
    gpu: bool,
    /// Also write each table to this folder, as CSV, Markdown and LaTeX.
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
}

impl Options {
    fn request(&self) -> anyhow::Result<Value> {
        let mut request = Value::Object(
            self.sweep
                .as_deref()
                .map(read_settings)
                .transpose()?
                .unwrap_or_default(),
        );
        // TOML reads a dotted name as nesting.
        let mut grid = crate::learn::config::flatten(
            &request["grid"].as_object().cloned().unwrap_or_default(),
        );
        for axis in &self.vary {
            let (name, values) = axis
                .split_once('=')
                .with_context(|| format!("--vary {axis} lacks =VALUES"))?;
            grid.insert(
                name.trim().into(),
                values.split(',').map(super::train::read_value).collect(),
            );
        }
        let mut config = crate::learn::config::flatten(
            &request["config"].as_object().cloned().unwrap_or_default(),
        );
        config.extend(self.config.read()?);
        let seeds = self
            .seeds
            .map_or_else(|| request["seeds"].take(), Value::from);
        let given = json!({ "name": self.name, "datasets": self.datasets, "config": config, "grid": grid, "runs": self.runs, "seeds": seeds, "gpu": self.gpu });
        given
            .as_object()
            .into_iter()
            .flatten()
            .for_each(|(name, value)| request[name] = value.clone());
        Ok(request)
    }
}

pub async fn run(client: &Client, options: &Options) -> anyhow::Result<()> {
    for name in options
        .datasets
        .iter()
        .filter(|_| options.name == Design::PorosityPaper)
    {
        let dataset: DatasetSummary = client
            .json(client.scoped(Method::GET, &["datasets", name]))
            .await?;
        if dataset.frames > 0 && dataset.with_simulation == 0 {
            tracing::info!(
                "{name} has no simulated melt pools, so the solver runs first, with its default wall"
            );
            super::solve::solve(client, name, &json!({})).await?;
        }
    }
    let study: Study = client
        .json(
            client
                .scoped(Method::POST, &["studies"])
                .json(&options.request()?),
        )
        .await?;
    let show = |study: &Study, bar: &indicatif::ProgressBar| {
        bar.set_message(format!("{} of {} runs", study.ended_runs, study.runs));
        bar.set_length(study.runs.max(1) as u64);
        bar.set_position(study.ended_runs as u64);
        study.status.has_ended()
    };
    let study = client
        .follow(&["studies", &study.id.to_string()], show)
        .await?;
    match (study.status, &study.error) {
        (Status::Finished, _) => {}
        (_, Some(error)) => return Err(error.0.clone().into()),
        _ => bail!("the study was cancelled"),
    }
    if let Some(folder) = &options.output {
        std::fs::create_dir_all(folder)?;
        for (table, (format, extension)) in study.tables.iter().flat_map(|table| {
            [
                (Format::Csv, "csv"),
                (Format::Markdown, "md"),
                (Format::Latex, "tex"),
            ]
            .map(|format| (table, format))
        }) {
            std::fs::write(
                folder.join(format!(
                    "table-{}.{extension}",
                    table.name.replace('/', "-")
                )),
                table.write(format)?,
            )?;
        }
    }
    client.print(
        &study,
        &format!(
            "{}\nStudy {}, with {} runs.",
            Report {
                tables: study.tables.0.clone()
            }
            .markdown(),
            study.id,
            study.runs
        ),
    )
}
