//! Giving each frame of a dataset the melt pool that the thermal solver computes for it.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Attempt;
use crate::error::Result;
use crate::learn::ModelKind;
use crate::porosity::SimulatedPool;
use crate::store::frames::{self, FrameRecord};
use crate::store::{datasets, processes};
use crate::thermal::{self, Observation, Solution, Wall};

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[schema(example = json!({ "wall": { "power_w": 290, "speed_mm_s": 12.7 }, "calibration_layers": [2, 4] }))]
pub struct SolverRequest {
    pub wall: Wall,
    /// The layers whose measured peaks set the absorptivity: every second one unless given, and
    /// none if empty. Labels play no part.
    pub calibration_layers: Option<BTreeSet<i32>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Solve {
    pub dataset: String,
    pub request: SolverRequest,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SolverReport {
    pub frames: usize,
    /// Frames without a layer or a time.
    pub unplaced_frames: usize,
    /// As solved, with the calibrated absorptivity.
    pub wall: Wall,
    pub calibration_layers: BTreeSet<i32>,
    /// Simulated against measured peaks, on the calibration layers and on the others.
    pub calibration: Option<PeakError>,
    pub held_out: Option<PeakError>,
    /// How often the wall was solved, and the seconds that the last time took.
    pub builds: usize,
    pub solved_s: f64,
    pub printed_s: f64,
    /// Absorbed less held and lost energy, as a share of the first.
    pub energy_imbalance: f64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct PeakError {
    pub frames: usize,
    pub bias_c: f64,
    pub rmse_c: f64,
    pub median_absolute_c: f64,
    /// The RMSE of always answering the calibration layers' mean peak.
    pub constant_rmse_c: Option<f64>,
}

fn peak(frame: &FrameRecord) -> Option<f64> {
    frame
        .melt_pool
        .map(|pool| pool.peak_c.into())
        .filter(|&peak| peak > 0.0)
}

impl Solve {
    pub(super) async fn run(self, attempt: &Attempt) -> Result<()> {
        let (
            db,
            SolverRequest {
                wall,
                calibration_layers,
            },
        ) = (&attempt.store.db, self.request);
        let isotherm_c = processes::get(db, &attempt.process)
            .await?
            .settings
            .melting_isotherm_c;
        let all = frames::all(
            db,
            datasets::get(db, &attempt.process, &self.dataset).await?.id,
        )
        .await?;
        let placed: Vec<_> = all
            .iter()
            .filter_map(|frame| {
                Some((
                    frame,
                    frame.described.position.layer?,
                    frame.described.position.time_s?,
                ))
            })
            .collect();
        let every_second = || {
            BTreeSet::from_iter(placed.iter().map(|frame| frame.1))
                .into_iter()
                .step_by(2)
                .collect()
        };
        let calibration_layers: BTreeSet<i32> = calibration_layers.unwrap_or_else(every_second);
        let observe = |&(frame, layer, time_s): &(&FrameRecord, i32, f64)| Observation {
            layer,
            time_s,
            peak_c: peak(frame).filter(|_| calibration_layers.contains(&layer)),
        };
        let observations: Vec<Observation> = placed.iter().map(observe).collect();
        let known: Vec<f64> = observations.iter().filter_map(|seen| seen.peak_c).collect();

        let given = wall.clone();
        let Solution {
            pools,
            absorptivity,
            builds,
            printed_s,
            solved_s,
            energy_imbalance,
        } = attempt
            .compute(move |attempt| thermal::solve(&given, &observations, isotherm_c, attempt))
            .await?;
        let constant = (!known.is_empty()).then(|| known.iter().sum::<f64>() / known.len() as f64);
        let [calibration, held_out] = [true, false].map(|is_calibrated| {
            let chosen = placed
                .iter()
                .zip(&pools)
                .filter(|((_, layer, _), _)| calibration_layers.contains(layer) == is_calibrated);
            PeakError::of(
                &Vec::from_iter(
                    chosen.filter_map(|((frame, ..), pool)| Some((pool.peak_c, peak(frame)?))),
                ),
                constant,
            )
        });

        let mut tx = attempt.begin().await?;
        let dataset = datasets::lock(
            &mut tx,
            &attempt.process,
            &self.dataset,
            ModelKind::Porosity,
        )
        .await?;
        let simulated = |pool: &thermal::Pool| SimulatedPool {
            peak_c: pool.peak_c,
            length_mm: Some(pool.length_mm),
            width_mm: Some(pool.width_mm),
        };
        let by_name: HashMap<&str, SimulatedPool> = placed
            .iter()
            .zip(&pools)
            .map(|((frame, ..), pool)| (frame.name.as_str(), simulated(pool)))
            .collect();
        frames::set_simulated(&mut *tx, dataset.id, &by_name).await?;
        let (frames, unplaced_frames, wall) = (
            placed.len(),
            all.len() - placed.len(),
            Wall {
                absorptivity,
                ..wall
            },
        );
        attempt
            .finish(
                tx,
                &SolverReport {
                    frames,
                    unplaced_frames,
                    wall,
                    calibration_layers,
                    calibration,
                    held_out,
                    builds,
                    solved_s,
                    printed_s,
                    energy_imbalance,
                },
            )
            .await
    }
}

impl PeakError {
    /// `peaks` are pairs of simulated and measured.
    fn of(peaks: &[(f64, f64)], constant: Option<f64>) -> Option<Self> {
        let mean = |term: &dyn Fn(&(f64, f64)) -> f64| {
            peaks.iter().map(term).sum::<f64>() / peaks.len() as f64
        };
        let mut misses: Vec<f64> = peaks
            .iter()
            .map(|(simulated, measured)| (simulated - measured).abs())
            .collect();
        misses.sort_by(f64::total_cmp);
        (!peaks.is_empty()).then(|| Self {
            frames: peaks.len(),
            bias_c: mean(&|(simulated, measured)| simulated - measured),
            rmse_c: mean(&|(simulated, measured)| (simulated - measured).powi(2)).sqrt(),
            median_absolute_c: crate::learn::metrics::quantile(&misses, 0.5),
            constant_rmse_c: constant
                .map(|constant| mean(&|(_, measured)| (constant - measured).powi(2)).sqrt()),
        })
    }
}
