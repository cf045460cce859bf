//! `meltwatch solve`: has the service's thermal solver simulate the melt pool of each frame.

use anyhow::ensure;
use reqwest::Method;
use serde_json::{Value, json};

use super::client::Client;
use super::settings::ConfigOptions;
use crate::jobs::solve::{PeakError, SolverReport};
use crate::learn::config::Settings;
use crate::store::jobs::Job;

#[derive(clap::Args)]
pub struct Options {
    /// The dataset. Its frames need layers and times.
    #[arg(long, value_name = "NAME")]
    dataset: String,
    #[command(flatten)]
    wall: ConfigOptions,
    /// The layers whose peak temperatures calibrate the absorptivity [default: every second one].
    /// Give the flag without values to use none.
    #[arg(long, value_delimiter = ',', num_args = 0.., value_name = "LAYERS")]
    calibration_layers: Option<Vec<i32>>,
}

pub(crate) async fn run(client: &Client, options: &Options) -> anyhow::Result<()> {
    let wall = unflatten(options.wall.read()?)?;
    let body = json!({ "wall": wall, "calibration_layers": options.calibration_layers });
    let report = run_solver(client, &options.dataset, &body).await?;
    client.print(&report, &describe(&report))
}

/// Queues the solver's job with the request `body`, and waits for its report.
pub(crate) async fn run_solver(
    client: &Client,
    dataset: &str,
    body: &Value,
) -> anyhow::Result<SolverReport> {
    let request = client
        .process_request(Method::POST, &["datasets", dataset, "simulations"])
        .json(body);
    let job: Job = client.fetch(request).await?;
    client.wait_for_job(job.id).await
}

/// Replaces dotted names by nested objects: `{"a.b": 5}` becomes `{"a": {"b": 5}}`.
fn unflatten(settings: Settings) -> anyhow::Result<Value> {
    let mut nested = json!({});
    for (name, value) in settings {
        let mut target = &mut nested;
        for key in name.split('.') {
            // Indexing turns a null into an object, but would panic on any other value.
            ensure!(
                target.is_object() || target.is_null(),
                "{name} lies inside another setting"
            );
            target = &mut target[key];
        }
        *target = value;
    }
    Ok(nested)
}

fn describe(report: &SolverReport) -> String {
    let mut lines = vec![
        format!(
            "Simulated the pools of {} frames, with an absorptivity of {:.3}.",
            report.frames, report.wall.absorptivity
        ),
        format!(
            "The {:.0} s of printing took {:.1} s to solve; calibration solved them {} times.",
            report.printed_s, report.solved_s, report.builds
        ),
    ];
    if let Some(error) = &report.calibration {
        lines.push(describe_peak_error("calibration", error));
    }
    if let Some(error) = &report.held_out {
        lines.push(describe_peak_error("other", error));
    }
    if report.unplaced_frames > 0 {
        lines.push(format!(
            "{} frames have no layer or no time, and got no pool.",
            report.unplaced_frames
        ));
    }
    lines.join("\n")
}

fn describe_peak_error(layers: &str, error: &PeakError) -> String {
    let baseline = match error.constant_rmse_c {
        Some(rmse) => format!(" (a constant has {rmse:.0})"),
        None => String::new(),
    };
    format!(
        "Peaks on the {layers} layers: bias {:.0} °C, median error {:.0} °C, \
         RMSE {:.0} °C{baseline}.",
        error.bias_c, error.median_absolute_c, error.rmse_c
    )
}
