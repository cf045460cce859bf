//! The report of a solver job, which compares the simulated peak temperatures with the measured
//! ones.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::learn::metrics::quantile;
use crate::thermal::Wall;

/// The result of running the thermal solver for a dataset.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SolverReport {
    /// How many frames were given a simulated melt pool.
    pub frames: usize,
    /// How many frames were left out because they have no layer or no time.
    pub unplaced_frames: usize,
    /// The wall as it was solved, with the calibrated absorptivity.
    pub wall: Wall,
    pub calibration_layers: BTreeSet<i32>,
    /// The error of the simulated peaks on the calibration layers.
    pub calibration: Option<PeakError>,
    /// The error of the simulated peaks on all other layers.
    pub held_out: Option<PeakError>,
    /// How many times the wall was solved.
    pub builds: usize,
    /// How long the last of those solutions took.
    pub solved_s: f64,
    /// How long the wall takes to print.
    pub printed_s: f64,
    /// The share of the absorbed energy that is neither held in the wall nor lost from it.
    pub energy_imbalance: f64,
}

/// How far simulated peak temperatures lie from the measured ones.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct PeakError {
    pub frames: usize,
    /// The mean of the simulated peak minus the measured one.
    pub bias_c: f64,
    pub rmse_c: f64,
    pub median_absolute_c: f64,
    /// The RMSE of a baseline that always answers with the mean peak of the calibration layers.
    pub constant_rmse_c: Option<f64>,
}

/// The simulated and the measured peak temperature of one frame.
pub(super) struct PeakPair {
    pub layer: i32,
    pub simulated_c: f64,
    pub measured_c: f64,
}

impl PeakPair {
    fn error_c(&self) -> f64 {
        self.simulated_c - self.measured_c
    }
}

impl PeakError {
    /// Returns `None` if there are no `pairs`. `baseline_c` is the constant baseline's answer.
    pub(super) fn measure(pairs: &[PeakPair], baseline_c: Option<f64>) -> Option<Self> {
        if pairs.is_empty() {
            return None;
        }

        let mut absolute_errors: Vec<f64> = pairs.iter().map(|pair| pair.error_c().abs()).collect();
        absolute_errors.sort_by(f64::total_cmp);
        let constant_rmse_c = baseline_c
            .map(|baseline_c| root_mean_square(pairs, |pair| baseline_c - pair.measured_c));

        Some(Self {
            frames: pairs.len(),
            bias_c: mean(pairs, PeakPair::error_c),
            rmse_c: root_mean_square(pairs, PeakPair::error_c),
            median_absolute_c: quantile(&absolute_errors, 0.5),
            constant_rmse_c,
        })
    }
}

fn mean(pairs: &[PeakPair], value: impl Fn(&PeakPair) -> f64) -> f64 {
    pairs.iter().map(value).sum::<f64>() / pairs.len() as f64
}

fn root_mean_square(pairs: &[PeakPair], value: impl Fn(&PeakPair) -> f64) -> f64 {
    mean(pairs, |pair| value(pair).powi(2)).sqrt()
}
