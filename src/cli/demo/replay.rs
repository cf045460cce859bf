//! The demo's live build: two simulated parts, sent as if they were being printed now.
//!
//! Part 1 is sound. Part 2 overheats, and has power sags that make pores. The working folder holds:
//!
//! | Folder | Contents |
//! |---|---|
//! | `next` | The finished job folder, with the readings of both parts |
//! | `sound` | The same build without overheating, from which part 1 is taken |
//! | `machine` | The copy of `next` that grows while `meltwatch watch` follows it |
//! | `1`, `2` | Each part's frames and labels |

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use reqwest::Method;
use serde_json::json;

use super::runner::CommandRunner;
use crate::cli::client::Client;
use crate::cli::files;
use crate::formats::archive::natural_key;
use crate::formats::table::ColumnNames;
use crate::limits;
use crate::porosity::labels;
use crate::store::Page;
use crate::store::datasets::DatasetSummary;

const MACHINE: &str = "simulator";
/// A replay's job and its dataset are both named by this prefix and a number.
const JOB_PREFIX: &str = "live-";
const PARTS: [&str; 2] = ["1", "2"];
const LAYERS: usize = 10;

/// One write of this size in each interval is about the rate of a pyrometer at 100 kHz.
const WRITE_BYTES: usize = 64 << 10;
const WRITE_INTERVAL: Duration = Duration::from_millis(40);
const FRAME_INTERVAL: Duration = Duration::from_millis(150);
const UM_PER_MM: f64 = 1000.0;

/// Simulates a new build, sends its readings and frames in real time, and closes its parts.
pub(crate) async fn run(client: &Client, runner: &CommandRunner) -> anyhow::Result<()> {
    let number = next_job_number(client).await?;
    let job = format!("{JOB_PREFIX}{number}");
    simulate_readings(runner, number).await?;
    simulate_frames(runner, number).await?;

    let finished_folder = runner.path("next");
    let growing_folder = runner.path("machine");
    fs::create_dir(&growing_folder)?;
    let watch = format!(
        "watch machine --dataset {job} --machine {MACHINE} --parameters next/parameters.csv \
         --until-idle-s 3"
    );
    let send_all_frames = async {
        for part in PARTS {
            send_frames(client, &runner.path(part), &job, part).await?;
        }
        Ok(())
    };
    tokio::try_join!(
        runner.announce_and_run("Replaying it live", &watch),
        copy_layers_slowly(&finished_folder, &growing_folder),
        send_all_frames
    )?;

    for part in PARTS {
        let request = client
            .process_request(Method::POST, &["parts", part, "close"])
            .query(&[("job", &job)])
            .json(&json!({ "expected_layers": LAYERS }));
        client.send(request).await?;
    }
    Ok(())
}

/// Every start of the demo replays a new build, so the numbers continue after the earlier ones.
async fn next_job_number(client: &Client) -> anyhow::Result<u32> {
    let request = client
        .process_request(Method::GET, &["datasets"])
        .query(&[("limit", limits::PAGE_ITEMS)]);
    let datasets: Page<DatasetSummary> = client.fetch(request).await?;

    let numbers = datasets.items.iter().filter_map(|summary| {
        let number = summary.dataset.name.strip_prefix(JOB_PREFIX)?;
        number.parse::<u32>().ok()
    });
    Ok(numbers.max().unwrap_or(0) + 1)
}

/// Writes the job folder `next`. The simulator has one rate of overheating for all parts, so the
/// build is simulated twice, and part 1's files are replaced by those without overheating.
async fn simulate_readings(runner: &CommandRunner, seed: u32) -> anyhow::Result<()> {
    let flags = format!("--parts 2 --layers {LAYERS} --size-mm 8 --seed {seed}");
    let overheating = format!("simulate build next {flags} --episode-rate 0.3");
    let sound = format!("simulate build sound {flags} --episode-rate 0");
    runner
        .announce_and_run("Simulating the next build", &overheating)
        .await?;
    runner.run(&sound).await?;

    let sound_folder = runner.path("sound");
    let next_folder = runner.path("next");
    for file in files::list_paths(&sound_folder)? {
        let is_of_part_1 = file.parent().is_some_and(|folder| folder.ends_with("1"));
        if is_of_part_1 {
            let relative_path = file.strip_prefix(&sound_folder)?;
            fs::rename(&file, next_folder.join(relative_path))?;
        }
    }
    Ok(())
}

/// Writes a wall for each part. Every part of every job has its own seed.
async fn simulate_frames(runner: &CommandRunner, job_number: u32) -> anyhow::Result<()> {
    let seed = 2 * job_number;
    let sound = format!("simulate wall 1 --layers 6 --sag-rate 0 --seed {seed}");
    let porous = format!("simulate wall 2 --layers 6 --seed {}", seed + 1);
    runner.run(&sound).await?;
    runner.run(&porous).await
}

/// Copies a job folder's layer files in the order and at the speed of a machine that writes them.
async fn copy_layers_slowly(from: &Path, to: &Path) -> anyhow::Result<()> {
    let mut layers = files::list_paths(from)?;
    layers.retain(|file| file.extension().is_some_and(|extension| extension == "pcd"));
    layers.sort_by_cached_key(|file| (height_um(file), natural_key(&file.to_string_lossy())));

    let mut interval = tokio::time::interval(WRITE_INTERVAL);
    for layer in layers {
        let target = to.join(layer.strip_prefix(from)?);
        let target_folder = target.parent().context("a file has a folder")?;
        fs::create_dir_all(target_folder)?;

        let mut copy = File::create(target)?;
        for bytes in fs::read(layer)?.chunks(WRITE_BYTES) {
            interval.tick().await;
            copy.write_all(bytes)?;
        }
    }
    Ok(())
}

/// A layer file is named by its height in millimetres.
fn height_um(layer_file: &Path) -> Option<u64> {
    let stem = layer_file.file_stem()?.to_str()?;
    let height_mm: f64 = stem.parse().ok()?;
    Some((height_mm * UM_PER_MM) as u64)
}

/// Declares a part, and then requests a verdict on each frame of the wall in `folder`.
async fn send_frames(client: &Client, folder: &Path, job: &str, part: &str) -> anyhow::Result<()> {
    let table = fs::read(folder.join("labels.csv"))?;
    let rows = labels::read(&table, &ColumnNames::default())?.rows;
    let mut interval = tokio::time::interval(FRAME_INTERVAL);

    let declaration = client
        .process_request(Method::PUT, &["parts", part])
        .query(&[("job", job)])
        .json(&json!({ "expected_frames": rows.len(), "machine": MACHINE }));
    client.send(declaration).await?;

    for row in rows {
        interval.tick().await;
        let frame = fs::read(folder.join(format!("frames/Frame_{}", row.frame)))?;
        let request = client
            .process_request(Method::POST, &["porosity", "predictions"])
            .query(&row.position)
            .query(&[("machine", MACHINE), ("job", job), ("part", part)])
            .query(&[("simulated", true)])
            .body(frame);
        client.send(request).await?;
    }
    Ok(())
}
