//! Labelled melt-pool frames from the thermal solver.
//!
//! The wall is printed twice: once with steady power, and once with power that sags now and then.
//! A pool that shrinks enough fails to fuse with the layer below. So the further a frame's peak
//! temperature falls below that of the steady wall, the likelier it is to be labelled porous.
//! `camera` turns the sagging wall's surface into frames.

mod camera;

use std::fmt::Write;
use std::fs;
use std::path::Path;

use rand::RngExt;
use rayon::prelude::*;
use serde::Serialize;

use super::{MELTING_ISOTHERM_C, create_output_folder};
use crate::error::{Result, within};
use crate::formats::grid::Grid;
use crate::learn::metrics::sigmoid;
use crate::learn::{Random, Supervisor, random};
use crate::thermal::{Pool, PrintSchedule, SampleTime, TopView, Wall};

/// The time from one frame to the next.
const FRAME_PERIOD_S: f64 = 0.1524;
/// The time from the end of one pass to the start of the next.
const PAUSE_S: f64 = 3.5;
/// A frame whose peak lies this far below the steady wall's is porous with a chance of one half.
const POROUS_DROP_C: f64 = 130.0;
/// The scale of the logistic curve by which that chance rises with the drop.
const POROUS_DROP_SCALE_C: f64 = 15.0;

#[derive(Clone, Debug, clap::Args, Serialize)]
#[group(id = "wall")]
pub struct Settings {
    #[arg(long, default_value_t = 20)]
    pub layers: usize,
    #[arg(long, default_value_t = 50.0)]
    pub length_mm: f64,
    /// The chance that the power sags around a frame.
    #[arg(long, default_value_t = 0.1)]
    pub sag_rate: f64,
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
}

/// What [`write()`] has written.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    pub simulated: bool,
    pub settings: Settings,
    pub frames: usize,
    pub porous: usize,
}

/// What is known of a frame, apart from its pixels.
struct FrameTruth {
    at: SampleTime,
    /// The beam's distance from the start of the wall.
    y_mm: f64,
    /// The pool at the same moment of the wall with steady power.
    steady_pool: Pool,
    is_porous: bool,
}

/// Simulates a wall, and writes `frames/`, `labels.csv` and `simulation.csv` into `folder`. The
/// last of these has the pools of the wall with steady power.
pub fn write(settings: &Settings, folder: &Path, supervisor: &dyn Supervisor) -> Result<Summary> {
    within("layers", settings.layers, 1..=500)?;
    within("sag_rate", settings.sag_rate, 0.0..=1.0)?;
    let wall = Wall {
        length_mm: settings.length_mm,
        ..Wall::default()
    };
    wall.check()?;
    create_output_folder(folder, "frames")?;

    let layer_starts_s: Vec<f64> = (0..settings.layers)
        .map(|layer| layer as f64 * (wall.pass_s() + PAUSE_S))
        .collect();
    let frame_times = frame_times(&wall, &layer_starts_s);

    // Each frame has its own power, for the interval that leads up to it.
    let mut random = random(settings.seed, &[]);
    let power_shares: Vec<f64> = (0..frame_times.len())
        .map(|_| draw_power_share(settings.sag_rate, &mut random))
        .collect();
    let sagging_power = |now_s: f64| {
        let next_frame = frame_times.partition_point(|frame| frame.time_s < now_s);
        power_shares.get(next_frame).copied().unwrap_or(1.0)
    };

    let steady = PrintSchedule {
        layer_starts_s: &layer_starts_s,
        samples: &frame_times,
        power_share: &|_| 1.0,
    };
    let sagging = PrintSchedule {
        power_share: &sagging_power,
        ..steady
    };
    let (steady_views, sagging_views) = rayon::join(
        || top_views(&wall, &steady, supervisor),
        || top_views(&wall, &sagging, supervisor),
    );
    let steady_views = steady_views?;
    let sagging_views = sagging_views?;

    let mut truths = Vec::new();
    for ((steady, sagging), &at) in steady_views.iter().zip(&sagging_views).zip(&frame_times) {
        let steady_pool = steady.pool(MELTING_ISOTHERM_C);
        let drop_c = steady_pool.peak_c - sagging.pool(MELTING_ISOTHERM_C).peak_c;
        let porous_chance = sigmoid((drop_c - POROUS_DROP_C) / POROUS_DROP_SCALE_C);
        truths.push(FrameTruth {
            at,
            y_mm: (at.time_s - layer_starts_s[at.layer]) * wall.speed_mm_s,
            steady_pool,
            is_porous: random.random_bool(porous_chance),
        });
    }

    fs::write(folder.join("labels.csv"), labels_csv(&truths, &wall))?;
    fs::write(folder.join("simulation.csv"), simulation_csv(&truths))?;
    write_frames(&sagging_views, settings.seed, folder)?;
    Ok(Summary {
        simulated: true,
        settings: settings.clone(),
        frames: sagging_views.len(),
        porous: truths.iter().filter(|truth| truth.is_porous).count(),
    })
}

/// When the frames are taken. Every pass has at least one.
fn frame_times(wall: &Wall, layer_starts_s: &[f64]) -> Vec<SampleTime> {
    let frames_per_pass = ((wall.pass_s() / FRAME_PERIOD_S) as u32).max(1);
    let mut times = Vec::new();
    for (layer, start_s) in layer_starts_s.iter().enumerate() {
        for frame in 1..=frames_per_pass {
            let time_s = start_s + f64::from(frame) * FRAME_PERIOD_S;
            times.push(SampleTime { layer, time_s });
        }
    }
    times
}

/// The share of its nominal power that the laser gives before one frame.
fn draw_power_share(sag_rate: f64, random: &mut Random) -> f64 {
    if random.random_bool(sag_rate) {
        random.random_range(0.55..0.85)
    } else {
        random.random_range(0.96..1.04)
    }
}

/// Prints the wall, and returns its top surface at each of the schedule's samples.
fn top_views(
    wall: &Wall,
    schedule: &PrintSchedule<'_>,
    supervisor: &dyn Supervisor,
) -> Result<Vec<TopView>> {
    let mut views = Vec::new();
    wall.print(schedule, supervisor, &mut |view| views.push(view))?;
    Ok(views)
}

fn labels_csv(truths: &[FrameTruth], wall: &Wall) -> String {
    let mut csv = String::from("frame,time_s,y_mm,z_mm,layer,label,simulated\n");
    for (index, truth) in truths.iter().enumerate() {
        let frame = index + 1;
        let time_s = truth.at.time_s;
        let y_mm = truth.y_mm;
        let z_mm = truth.at.layer as f64 * wall.layer_mm;
        let layer = truth.at.layer + 1;
        let label = u8::from(truth.is_porous);
        let _ = writeln!(
            csv,
            "{frame},{time_s:.4},{y_mm:.3},{z_mm:.2},{layer},{label},true"
        );
    }
    csv
}

fn simulation_csv(truths: &[FrameTruth]) -> String {
    let mut csv = String::from("time_s,y_mm,layer,peak_c,length_mm,width_mm\n");
    for truth in truths {
        let time_s = truth.at.time_s;
        let y_mm = truth.y_mm;
        let layer = truth.at.layer + 1;
        let Pool {
            peak_c,
            length_mm,
            width_mm,
        } = truth.steady_pool;
        let _ = writeln!(
            csv,
            "{time_s:.4},{y_mm:.3},{layer},{peak_c:.1},{length_mm:.3},{width_mm:.3}"
        );
    }
    csv
}

/// Each frame has its own random stream, so the frames can be made in parallel.
fn write_frames(views: &[TopView], seed: u64, folder: &Path) -> std::io::Result<()> {
    views.par_iter().enumerate().try_for_each(|(index, view)| {
        let frame = camera::photograph(view, &mut random(seed, &[index as u64]));
        let path = folder.join(format!("frames/Frame_{}", index + 1));
        fs::write(path, numbered(&frame))
    })
}

/// A frame as CSV in the layout of the public ones: a header row numbers the columns, and each row
/// starts with its own number.
pub fn numbered(frame: &Grid) -> String {
    let mut csv = String::new();
    let mut digits = itoa::Buffer::new();
    for x in 0..frame.width {
        csv.push(',');
        csv.push_str(digits.format(x));
    }
    csv.push('\n');

    for (y, row) in frame.rows().enumerate() {
        csv.push_str(digits.format(y));
        for &value in row {
            csv.push(',');
            csv.push_str(digits.format(value as i32));
        }
        csv.push('\n');
    }
    csv
}
