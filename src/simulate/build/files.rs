//! Writing a simulated build as a job folder.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;
use serde::Serialize;

use super::{Dialect, Point, Recording, Settings, THICKNESS_MM};
use crate::emission::parts::Part;
use crate::emission::readings::Block;
use crate::error::Result;
use crate::learn::Supervisor;

const SENSOR: &str = "sensors/2Pyrometer/pyrometer1";

#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    pub simulated: bool,
    pub settings: Settings,
    pub readings: u64,
    pub episodes: usize,
    /// The RMSE of the section mean that would remain if all but the fast noise were known.
    pub noise_floor_rmse: f64,
}

/// What is kept of a file once it is written.
struct Truth {
    readings: u64,
    beam: String,
    episodes: String,
    section_noise: Vec<f32>,
}

pub fn write(settings: &Settings, folder: &Path, supervisor: &dyn Supervisor) -> Result<Summary> {
    settings.check()?;
    crate::simulate::make_empty_folder(folder, "truth")?;
    fs::write(folder.join("parameters.csv"), parameters(settings))?;

    let groups: Vec<_> = if settings.one_file {
        std::iter::once(0..settings.parts).collect()
    } else {
        (0..settings.parts).map(|part| part..part + 1).collect()
    };
    let files: Vec<_> = (1..=settings.layers)
        .flat_map(|layer| groups.iter().map(move |parts| (parts.clone(), layer)))
        .collect();
    let done = AtomicU64::new(0);
    let truths = files.par_iter().map(|(parts, layer)| {
        supervisor.progress(
            "simulating",
            done.fetch_add(1, Ordering::Relaxed),
            files.len() as u64,
        )?;
        let (recording, part) = (
            settings.record(parts.clone(), *layer),
            if settings.one_file {
                String::new()
            } else {
                parts.end.to_string()
            },
        );
        let folder = folder.join(SENSOR).join(&part);
        fs::create_dir_all(&folder)?;
        let height = (f64::from(*layer) * THICKNESS_MM * 1e3).round() / 1e3;
        fs::write(
            folder.join(format!("{height}.pcd")),
            settings.dialect.text(&recording.readings, height),
        )?;
        Ok(truth(recording, &part, *layer))
    });
    let truths: Vec<Truth> = truths.collect::<Result<_>>()?;

    let table = |header: &str, rows: fn(&Truth) -> &str| {
        truths
            .iter()
            .map(rows)
            .fold(header.to_owned(), |table, rows| table + rows)
    };
    fs::write(
        folder.join("truth/beam.csv"),
        table("part,layer,first_reading,last_reading\n", |truth| {
            &truth.beam
        }),
    )?;
    fs::write(
        folder.join("truth/episodes.csv"),
        table(
            "part,layer,first_reading,peak_reading,last_reading\n",
            |truth| &truth.episodes,
        ),
    )?;
    let noise = || {
        truths
            .iter()
            .flat_map(|truth| &truth.section_noise)
            .map(|&noise| f64::from(noise).powi(2))
    };
    let summary = Summary {
        simulated: true,
        settings: settings.clone(),
        readings: truths.iter().map(|truth| truth.readings).sum(),
        episodes: truths
            .iter()
            .map(|truth| truth.episodes.lines().count())
            .sum(),
        noise_floor_rmse: (noise().sum::<f64>() / noise().count().max(1) as f64).sqrt(),
    };
    fs::write(
        folder.join("truth/summary.json"),
        serde_json::to_vec_pretty(&summary)?,
    )?;
    Ok(summary)
}

fn parameters(settings: &Settings) -> String {
    let mut table =
        "part,power_w,speed_mm_s,hatch_mm,thickness_mm,x_mm,y_mm,simulated\n".to_owned();
    for index in 0..settings.parts {
        let Part {
            part: name,
            parameters: given,
        } = settings.part(index);
        let corners = settings.outline(index);
        let centre = corners.iter().sum::<Point>() / corners.len() as f32;
        let _ = writeln!(
            table,
            "{name},{},{},{},{THICKNESS_MM},{:.2},{:.2},true",
            given.power_w,
            given.speed_mm_s,
            given.hatch_mm.unwrap_or_default(),
            centre.x,
            centre.y
        );
    }
    table
}

fn truth(
    Recording {
        readings,
        episodes,
        section_noise,
    }: Recording,
    part: &str,
    layer: u32,
) -> Truth {
    let (mut truth, mut start) = (
        Truth {
            readings: readings.len() as u64,
            beam: String::new(),
            episodes: String::new(),
            section_noise,
        },
        0,
    );
    for run in readings.status.chunk_by(|a, b| a == b) {
        if run[0] == 1.0 {
            let _ = writeln!(
                truth.beam,
                "{part},{layer},{start},{}",
                start + run.len() - 1
            );
        }
        start += run.len();
    }
    for episode in episodes {
        let _ = writeln!(
            truth.episodes,
            "{},{layer},{},{},{}",
            episode.part, episode.first_reading, episode.peak_reading, episode.last_reading
        );
    }
    truth
}

impl Dialect {
    /// The `.pcd` file of `readings`.
    pub fn text(self, readings: &Block, height_mm: f64) -> Vec<u8> {
        let settings = [
            ("id", "simulated"),
            ("SL2-100", "true"),
            ("x_field_size", "400.000000 mm"),
            ("y_field_size", "400.000000 mm"),
            ("x_offset", "0.000000 mm"),
            ("y_offset", "0.000000 mm"),
            ("rotation", "0.000000 deg"),
            ("field_correction_file", "none"),
        ];
        let header: String = settings
            .iter()
            .map(|(key, value)| format!("# scanner.{key} = {value}\n"))
            .collect();
        let mut text = match self {
            Self::Header => header,
            Self::Bare => String::new(),
            Self::Status => {
                header
                    + &"# simulated\n".repeat(17)
                    + "# t x y z intensity sensor1 sensor2 sensor3 status controller\n"
            }
        }
        .into_bytes();
        let mut digits = itoa::Buffer::new();
        for i in 0..readings.len() {
            let [x, y, value, status] = [
                readings.x[i],
                readings.y[i],
                readings.value[i],
                readings.status[i],
            ]
            .map(|number| number as i32);
            let row: &[i32] = match self {
                Self::Header => &[x, y, value, value],
                Self::Bare => &[(x + 8) >> 4, (y + 8) >> 4, value, value],
                Self::Status => &[
                    10 * i as i32,
                    x,
                    y,
                    (height_mm * 1e3) as i32,
                    value,
                    0,
                    0,
                    0,
                    status,
                    0,
                ],
            };
            for number in row {
                text.extend_from_slice(digits.format(*number).as_bytes());
                text.push(b' ');
            }
            text.pop();
            text.push(b'\n');
        }
        text
    }
}
