//! `meltwatch study`: queues a study, waits for its runs, and prints its tables.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use indicatif::ProgressBar;
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::Client;
use super::settings::{self, ConfigOptions};
use super::solve::run_solver;
use crate::formats::counted;
use crate::formats::report::{Format, Report, ResultTable};
use crate::learn::config::{Settings, flatten};
use crate::store::Status;
use crate::store::studies::Study;
use crate::studies::StudyDesign;

/// The formats that `--output` writes, each with its file extension.
const OUTPUT_FORMATS: [(Format, &str); 3] = [
    (Format::Csv, "csv"),
    (Format::Markdown, "md"),
    (Format::Latex, "tex"),
];

#[derive(clap::Args)]
pub struct Options {
    name: StudyDesign,
    /// A dataset to train on. May be repeated.
    #[arg(long = "dataset", value_name = "NAME")]
    datasets: Vec<String>,
    #[command(flatten)]
    config: ConfigOptions,
    /// How many seeds each setting is run with.
    #[arg(long)]
    seeds: Option<u64>,
    /// One axis of a grid, such as hidden_units=8,16,32. May be repeated.
    #[arg(long, value_name = "NAME=VALUES")]
    vary: Vec<String>,
    /// A TOML or JSON file with the keys grid, random, samples and metrics.
    #[arg(long, value_name = "FILE")]
    sweep: Option<PathBuf>,
    /// A run to include in a comparison. May be repeated.
    #[arg(long = "run", value_name = "ID")]
    runs: Vec<String>,
    /// What to call this study.
    #[arg(long)]
    title: Option<String>,
    /// Make only this table, such as 10, and the runs that it needs. May be repeated.
    #[arg(long = "table", value_name = "NAME")]
    tables: Vec<String>,
    /// Have the runs wait for workers that train on a GPU.
    #[arg(long)]
    gpu: bool,
    /// Also write each table to this folder, as CSV, Markdown and LaTeX.
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
}

pub(crate) async fn run(client: &Client, options: &Options) -> anyhow::Result<()> {
    let body = request_body(options)?;

    solve_where_needed(client, &body).await?;

    let request = client
        .process_request(Method::POST, &["studies"])
        .json(&body);
    let queued: Study = client.fetch(request).await?;
    let study = wait_for_study(client, &queued).await?;

    if let Some(folder) = &options.output {
        write_tables(&study.tables, folder)?;
    }
    let report = Report {
        tables: study.tables.to_vec(),
    };
    let text = format!(
        "{}\nStudy {}, with {}.",
        report.markdown(),
        study.id,
        counted(study.runs, "run")
    );
    client.print(&study, &text)
}

/// Has the request checked, and then runs the thermal solver on the datasets that need it.
async fn solve_where_needed(client: &Client, body: &Value) -> anyhow::Result<()> {
    #[derive(Deserialize)]
    struct Plan {
        needs_solver: Vec<String>,
    }

    let request = client.process_request(Method::POST, &["studies", "plan"]);
    let plan: Plan = client.fetch(request.json(body)).await?;
    for name in plan.needs_solver {
        tracing::info!(
            "{name} has no simulated melt pools, so the solver runs first, with its default wall"
        );
        run_solver(client, &name, &json!({})).await?;
    }
    Ok(())
}

/// Starts from the `--sweep` file, and overrides it with the other flags.
fn request_body(options: &Options) -> anyhow::Result<Value> {
    let mut body = match &options.sweep {
        Some(path) => Value::Object(settings::read_file(path)?),
        None => json!({}),
    };

    let mut grid = dotted_settings(&body, "grid")?;
    let mut config = dotted_settings(&body, "config")?;
    config.extend(options.config.read()?);
    for name in options.config.set_names() {
        grid.shift_remove(name);
        remove_random(&mut body, name);
    }

    let mut varied = HashSet::new();
    for axis in &options.vary {
        let (name, values) = axis
            .split_once('=')
            .with_context(|| format!("--vary {axis} lacks =VALUES"))?;
        let name = name.trim();
        ensure!(
            varied.insert(name),
            "--vary {name} is given twice; list all its values in one"
        );
        let is_also_set = options.config.set_names().any(|set| set == name);
        ensure!(!is_also_set, "{name} has both --set and --vary");

        let values = values
            .split(',')
            .map(|value| settings::parse_value(name, value));
        grid.insert(name.into(), values.collect());
        remove_random(&mut body, name);
    }

    body["name"] = json!(options.name);
    body["datasets"] = json!(options.datasets);
    body["config"] = json!(config);
    body["grid"] = json!(grid);
    body["runs"] = json!(options.runs);
    body["seeds"] = match options.seeds {
        Some(seeds) => json!(seeds),
        None => body["seeds"].take(),
    };
    if let Some(title) = &options.title {
        body["title"] = json!(title);
    }
    if !options.tables.is_empty() {
        body["tables"] = json!(options.tables);
    }
    body["gpu"] = json!(options.gpu);
    Ok(body)
}

/// Keeps the file's random search from overriding a flag.
fn remove_random(sweep: &mut Value, setting: &str) {
    if let Some(Value::Object(random)) = sweep.get_mut("random") {
        random.shift_remove(setting);
    }
}

/// The settings under `key`. TOML reads a name such as `fit.epochs` as nested tables, but the
/// service expects it dotted.
fn dotted_settings(sweep: &Value, key: &str) -> anyhow::Result<Settings> {
    match &sweep[key] {
        Value::Null => Ok(Settings::default()),
        Value::Object(table) => Ok(flatten(table)),
        _ => bail!("--sweep: {key} must be a table of settings"),
    }
}

/// Returns the finished study, or the error with which it ended.
async fn wait_for_study(client: &Client, study: &Study) -> anyhow::Result<Study> {
    let id = study.id.to_string();
    let has_ended = |study: &Study| study.status.has_ended();
    let study = client
        .poll_until_ended(&["studies", &id], show_progress, has_ended)
        .await?;

    if study.status == Status::Finished {
        return Ok(study);
    }
    match study.error {
        Some(error) => Err(error.0.into()),
        None => bail!("the study was cancelled"),
    }
}

fn show_progress(study: &Study, bar: &ProgressBar) {
    bar.set_message(format!("{} of {} runs", study.ended_runs, study.runs));
    bar.set_length(study.runs.max(1) as u64);
    bar.set_position(study.ended_runs as u64);
}

fn write_tables(tables: &[ResultTable], folder: &Path) -> anyhow::Result<()> {
    std::fs::create_dir_all(folder)?;
    for table in tables {
        let name = table.name.replace('/', "-");
        for (format, extension) in OUTPUT_FORMATS {
            let path = folder.join(format!("table-{name}.{extension}"));
            std::fs::write(path, table.write(format)?)?;
        }
    }
    Ok(())
}
