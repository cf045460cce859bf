//! `meltwatch solve`.

use std::fmt::Write;

use reqwest::Method;
use serde_json::{Value, json};

use super::client::Client;
use super::train::ConfigOptions;
use crate::jobs::solve::{PeakError, SolverReport};
use crate::store::jobs::Job;

#[derive(clap::Args)]
pub struct Options {
    /// Its frames need layers and times.
    #[arg(long, value_name = "NAME")]
    dataset: String,
    #[command(flatten)]
    wall: ConfigOptions,
    /// The layers whose peaks set the absorptivity [default: every second one]. Without values, none.
    #[arg(long, value_delimiter = ',', num_args = 0.., value_name = "LAYERS")]
    calibration_layers: Option<Vec<i32>>,
}

pub async fn run(client: &Client, options: &Options) -> anyhow::Result<()> {
    let mut wall = json!({});
    for (name, value) in options.wall.read()? {
        let mut place = &mut wall;
        for part in name.split('.') {
            anyhow::ensure!(
                place.is_object() || place.is_null(),
                "{name} lies inside another setting"
            );
            place = &mut place[part];
        }
        *place = value;
    }
    let report = solve(
        client,
        &options.dataset,
        &json!({ "wall": wall, "calibration_layers": options.calibration_layers }),
    )
    .await?;
    let SolverReport {
        frames,
        builds,
        solved_s,
        printed_s,
        ..
    } = report;
    let mut text = format!(
        "Simulated the pools of {frames} frames, with an absorptivity of {:.3}.\n",
        report.wall.absorptivity
    );
    let _ = writeln!(
        text,
        "The {printed_s:.0} s of printing took {solved_s:.1} s to solve; calibration solved them {builds} times."
    );
    for (layers, error) in [
        ("calibration", report.calibration),
        ("other", report.held_out),
    ] {
        let Some(PeakError {
            bias_c,
            rmse_c,
            median_absolute_c,
            constant_rmse_c,
            ..
        }) = error
        else {
            continue;
        };
        let constant = constant_rmse_c
            .map(|rmse| format!(" (a constant has {rmse:.0})"))
            .unwrap_or_default();
        let _ = writeln!(
            text,
            "Peaks on the {layers} layers: bias {bias_c:.0} °C, median error {median_absolute_c:.0} °C, RMSE {rmse_c:.0} °C{constant}."
        );
    }
    if report.unplaced_frames > 0 {
        let _ = writeln!(
            text,
            "{} frames have no layer or no time, and got no pool.",
            report.unplaced_frames
        );
    }
    client.print(&report, &text)
}

pub async fn solve(
    client: &Client,
    dataset: &str,
    request: &Value,
) -> anyhow::Result<SolverReport> {
    let job: Job = client
        .json(
            client
                .scoped(Method::POST, &["datasets", dataset, "simulations"])
                .json(request),
        )
        .await?;
    client.finish(job.id).await
}
