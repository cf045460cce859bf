//! Labelled melt-pool frames from the thermal solver.
//!
//! The laser's power sags now and then. Where the pool shrinks enough it fails to fuse with the
//! layer below, and that frame is labelled porous. A pyrometer then looks at the solver's surface.

use std::fmt::Write;
use std::path::Path;

use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;
use serde::Serialize;

use crate::error::{Result, within};
use crate::formats::grid::Grid;
use crate::learn::metrics::sigmoid;
use crate::learn::{Random, Supervisor, random};
use crate::thermal::{Pool, Program, TopView, Wall};

const FRAME_S: f64 = 0.1524;
const PAUSE_S: f64 = 3.5;
const PIXEL_MM: f32 = 0.025;
const ISOTHERM_C: f32 = 1636.0;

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

#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    pub simulated: bool,
    pub settings: Settings,
    pub frames: usize,
    pub porous: usize,
}

/// Writes `frames/`, `labels.csv`, and as `simulation.csv` the pools of the same wall without sags.
pub fn write(settings: &Settings, folder: &Path, supervisor: &dyn Supervisor) -> Result<Summary> {
    within("layers", settings.layers, 1..=500)?;
    within("sag_rate", settings.sag_rate, 0.0..=1.0)?;
    let wall = Wall {
        length_mm: settings.length_mm,
        ..Wall::default()
    };
    wall.check()?;
    super::make_empty_folder(folder, "frames")?;

    let starts_s: Vec<f64> = (0..settings.layers)
        .map(|layer| layer as f64 * (wall.pass_s() + PAUSE_S))
        .collect();
    let pass = |(layer, &start): (usize, &f64)| {
        (1..=((wall.pass_s() / FRAME_S) as u32).max(1))
            .map(move |frame| (layer, start + f64::from(frame) * FRAME_S))
    };
    let (looks, mut chance): (Vec<(usize, f64)>, _) = (
        starts_s.iter().enumerate().flat_map(pass).collect(),
        random(settings.seed, &[]),
    );
    // The power over the interval that leads up to each frame.
    let sag = |_| {
        if chance.random_bool(settings.sag_rate) {
            chance.random_range(0.55..0.85)
        } else {
            chance.random_range(0.96..1.04)
        }
    };
    let powers: Vec<f64> = looks.iter().map(sag).collect();
    let print = |power: &(dyn Fn(f64) -> f64 + Sync)| {
        let mut views = Vec::new();
        wall.print(
            &Program {
                starts_s: &starts_s,
                looks: &looks,
                power,
            },
            supervisor,
            &mut |view| views.push(view),
        )
        .map(|_| views)
    };
    let (steady, real) = rayon::join(
        || print(&|_| 1.0),
        || {
            print(&|now| {
                powers
                    .get(looks.partition_point(|look| look.1 < now))
                    .copied()
                    .unwrap_or(1.0)
            })
        },
    );
    let (steady, real) = (steady?, real?);

    let (mut labels, mut simulation, mut porous) = (
        "frame,time_s,y_mm,z_mm,layer,label,simulated\n".to_owned(),
        "time_s,y_mm,layer,peak_c,length_mm,width_mm\n".to_owned(),
        0,
    );
    for (index, ((steady, real), &(layer, time))) in
        steady.iter().zip(&real).zip(&looks).enumerate()
    {
        let (
            Pool {
                peak_c,
                length_mm,
                width_mm,
            },
            y_mm,
        ) = (
            steady.pool(ISOTHERM_C),
            (time - starts_s[layer]) * wall.speed_mm_s,
        );
        let is_porous = chance.random_bool(sigmoid(
            (peak_c - real.pool(ISOTHERM_C).peak_c - 130.0) / 15.0,
        ));
        porous += usize::from(is_porous);
        let _ = writeln!(
            labels,
            "{},{time:.4},{y_mm:.3},{:.2},{},{},true",
            index + 1,
            layer as f64 * wall.layer_mm,
            layer + 1,
            u8::from(is_porous)
        );
        let _ = writeln!(
            simulation,
            "{time:.4},{y_mm:.3},{},{peak_c:.1},{length_mm:.3},{width_mm:.3}",
            layer + 1
        );
    }
    std::fs::write(folder.join("labels.csv"), labels)?;
    std::fs::write(folder.join("simulation.csv"), simulation)?;
    real.par_iter().enumerate().try_for_each(|(index, view)| {
        let frame = photograph(view, &mut random(settings.seed, &[index as u64]));
        std::fs::write(
            folder.join(format!("frames/Frame_{}", index + 1)),
            numbered(&frame),
        )
    })?;
    Ok(Summary {
        simulated: true,
        settings: settings.clone(),
        frames: real.len(),
        porous,
    })
}

/// What a pyrometer above the beam sees: the surface through a blur, nothing below its floor, and noise.
fn photograph(view: &TopView, random: &mut Random) -> Grid {
    let (grid, (length, width)) = (&view.grid, view.cell_mm);
    let mut normal = || random.sample::<f32, _>(StandardNormal);
    let (floor, shake) = (1130.0 + 15.0 * normal(), (2.0 * normal(), 2.0 * normal()));
    // A Gaussian over cell centres, which counts what lies beyond the metal as dark.
    let weights = |at_mm: f32, cell: f32| {
        let (nearest, reach) = ((at_mm / cell) as isize, 3);
        let raw = Vec::from_iter((nearest - reach..=nearest + reach).map(|index| {
            (
                index,
                (-2.0 * (index as f32 + 0.5 - at_mm / cell).powi(2)).exp(),
            )
        }));
        let total: f32 = raw.iter().map(|weight| weight.1).sum();
        Vec::from_iter(
            raw.into_iter()
                .map(|(index, weight)| (index, weight / total)),
        )
    };
    let along = |x: usize| {
        let weights = weights(
            view.beam_mm + (x as f32 - 112.0 + shake.0) * PIXEL_MM,
            length,
        );
        Vec::from_iter(grid.rows().map(|row| {
            weights
                .iter()
                .filter_map(|&(index, weight)| {
                    Some(weight * row.get(usize::try_from(index).ok()?)?)
                })
                .sum::<f32>()
        }))
    };
    let (columns, across) = (
        Vec::from_iter((0..201).map(along)),
        Vec::from_iter(
            (0..200_u8).map(|y| weights((f32::from(y) - 100.0 + shake.1).abs() * PIXEL_MM, width)),
        ),
    );
    Grid::from_fn(201, 200, |x, y| {
        let surface: f32 = across[y]
            .iter()
            .filter_map(|&(index, weight)| {
                Some(weight * columns[x].get(index.max(-1 - index) as usize)?)
            })
            .sum();
        let noise = normal();
        if noise > 3.3 {
            0.0
        } else {
            (floor + 60.0 * ((surface - floor) / 60.0).exp().ln_1p() + 10.0 * noise).round()
        }
    })
}

/// A frame as the public ones are saved: with a header row and row numbers.
pub fn numbered(frame: &Grid) -> String {
    let (mut text, mut digits) = (String::new(), itoa::Buffer::new());
    (0..frame.width).for_each(|x| text.extend([",", digits.format(x)]));
    for (y, row) in frame.rows().enumerate() {
        text.extend(["\n", digits.format(y)]);
        row.iter()
            .for_each(|&value| text.extend([",", digits.format(value as i32)]));
    }
    text + "\n"
}
