//! The job that gives each frame of a dataset the melt pool that the thermal solver computes for
//! it.

mod report;

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::report::PeakPair;
pub use self::report::{PeakError, SolverReport};
use super::Attempt;
use crate::error::Result;
use crate::learn::ModelKind;
use crate::porosity::SimulatedPool;
use crate::store::frames::{self, FrameRecord};
use crate::store::{datasets, processes};
use crate::thermal::{self, Observation, Pool, Solution, Wall};

/// What to simulate, and how to calibrate it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[schema(example = json!({
    "wall": { "power_w": 290, "speed_mm_s": 12.7 },
    "calibration_layers": [2, 4]
}))]
pub struct SolverRequest {
    pub wall: Wall,
    /// The layers to whose measured peak temperatures the absorptivity is fitted. The default is
    /// every second layer, and an empty list turns calibration off. Labels are not used.
    pub calibration_layers: Option<BTreeSet<i32>>,
}

/// A job that runs the thermal solver for a dataset of frames.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SolverJob {
    pub dataset: String,
    pub request: SolverRequest,
}

/// A frame that has a layer and a time, so that the solver can find its moment in the build.
struct PlacedFrame<'a> {
    name: &'a str,
    layer: i32,
    time_s: f64,
    measured_peak_c: Option<f64>,
}

impl SolverJob {
    pub(super) async fn run(self, attempt: &Attempt) -> Result<()> {
        let db = &attempt.store.db;
        let process = processes::get(db, &attempt.process).await?;
        let dataset = datasets::get(db, &attempt.process, &self.dataset).await?;
        let all_frames = frames::all(db, dataset.id).await?;

        let frames: Vec<PlacedFrame<'_>> = all_frames.iter().filter_map(PlacedFrame::new).collect();
        let calibration_layers = match self.request.calibration_layers {
            Some(layers) => layers,
            None => every_second_layer(&frames),
        };
        let observations = observations(&frames, &calibration_layers);
        let mean_peak_c = mean_peak_c(&observations);

        let wall = self.request.wall.clone();
        let isotherm_c = process.settings.melting_isotherm_c;
        let solve =
            move |attempt: &Attempt| thermal::solve(&wall, &observations, isotherm_c, attempt);
        let solution: Solution = attempt.compute(solve).await?;

        let peaks = peak_pairs(&frames, &solution.pools);
        let (calibration_peaks, held_out_peaks): (Vec<_>, Vec<_>) =
            peaks.partition(|pair| calibration_layers.contains(&pair.layer));
        let report = SolverReport {
            frames: frames.len(),
            unplaced_frames: all_frames.len() - frames.len(),
            wall: Wall {
                absorptivity: solution.absorptivity,
                ..self.request.wall
            },
            calibration_layers,
            calibration: PeakError::measure(&calibration_peaks, mean_peak_c),
            held_out: PeakError::measure(&held_out_peaks, mean_peak_c),
            builds: solution.builds,
            solved_s: solution.solved_s,
            printed_s: solution.printed_s,
            energy_imbalance: solution.energy_imbalance,
        };

        let mut tx = attempt.begin().await?;
        let dataset = datasets::lock(
            &mut tx,
            &attempt.process,
            &self.dataset,
            ModelKind::Porosity,
        )
        .await?;
        let pools = pools_by_frame_name(&frames, &solution.pools);
        frames::set_simulated_pools(&mut *tx, dataset.id, &pools).await?;
        attempt.finish(tx, &report).await
    }
}

impl<'a> PlacedFrame<'a> {
    /// Returns `None` if the frame lacks a layer or a time.
    fn new(frame: &'a FrameRecord) -> Option<Self> {
        let position = &frame.annotation.position;
        let peak_c = frame.melt_pool.map(|pool| f64::from(pool.peak_c));
        Some(Self {
            name: &frame.name,
            layer: position.layer?,
            time_s: position.time_s?,
            // A pixel of 0 or less is invalid, so such a peak was not measured.
            measured_peak_c: peak_c.filter(|&peak_c| peak_c > 0.0),
        })
    }
}

/// Every second one of the layers that have frames, starting with the lowest.
fn every_second_layer(frames: &[PlacedFrame<'_>]) -> BTreeSet<i32> {
    let layers: BTreeSet<i32> = frames.iter().map(|frame| frame.layer).collect();
    layers.into_iter().step_by(2).collect()
}

/// The solver's input. It shows only the peaks of the calibration layers, so that those of the
/// other layers remain a fair test.
fn observations(
    frames: &[PlacedFrame<'_>],
    calibration_layers: &BTreeSet<i32>,
) -> Vec<Observation> {
    let observe = |frame: &PlacedFrame<'_>| {
        let is_for_calibration = calibration_layers.contains(&frame.layer);
        Observation {
            layer: frame.layer,
            time_s: frame.time_s,
            peak_c: if is_for_calibration {
                frame.measured_peak_c
            } else {
                None
            },
        }
    };
    frames.iter().map(observe).collect()
}

/// The mean of the peaks that calibration uses, if there are any.
fn mean_peak_c(observations: &[Observation]) -> Option<f64> {
    let peaks_c: Vec<f64> = observations
        .iter()
        .filter_map(|observation| observation.peak_c)
        .collect();
    if peaks_c.is_empty() {
        return None;
    }
    Some(peaks_c.iter().sum::<f64>() / peaks_c.len() as f64)
}

/// Pairs each measured peak with the simulated one. `pools` has one pool for each frame.
fn peak_pairs(frames: &[PlacedFrame<'_>], pools: &[Pool]) -> impl Iterator<Item = PeakPair> {
    frames.iter().zip(pools).filter_map(|(frame, pool)| {
        Some(PeakPair {
            layer: frame.layer,
            simulated_c: pool.peak_c,
            measured_c: frame.measured_peak_c?,
        })
    })
}

fn pools_by_frame_name<'a>(
    frames: &[PlacedFrame<'a>],
    pools: &[Pool],
) -> HashMap<&'a str, SimulatedPool> {
    let mut pools_by_name = HashMap::with_capacity(frames.len());
    for (frame, pool) in frames.iter().zip(pools) {
        let simulated_pool = SimulatedPool {
            peak_c: pool.peak_c,
            length_mm: Some(pool.length_mm),
            width_mm: Some(pool.width_mm),
        };
        pools_by_name.insert(frame.name, simulated_pool);
    }
    pools_by_name
}
