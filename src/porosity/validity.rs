//! Out-of-distribution checks: whether a frame is enough like the training frames to be judged.
//!
//! Porous frames are the unusual ones, so there are two grades. A frame is *invalid* when it cannot
//! be a melt pool seen by the training sensor, and then it gets no verdict. It is only *novel* when
//! it is unlike the training frames, and then it can still be `bad`, but not `good`.

use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

use super::measures::{MeasuredWindow, measure};
use super::window::Window;
use super::{Reason, UndecidableCause};
use crate::learn::Scaling;
use crate::learn::metrics::quantile;

/// The share of the identity matrix in the estimated correlation matrix. This shrinkage keeps
/// measures that nearly repeat each other from dominating the distance.
const SHRINKAGE: f64 = 0.1;
/// A frame is novel if it lies farther out than this share of the training frames.
const NOVELTY_QUANTILE: f64 = 0.997;

/// A valid core is at least this many times as hot as the coolest training core.
const MIN_CORE_FACTOR: f32 = 0.75;
/// A valid core is at most this many times as hot as the hottest training core.
const MAX_CORE_FACTOR: f32 = 1.25;
/// A frame with an invalid core is called blank if its rise is below this share of the core.
const BLANK_RISE_SHARE: f32 = 0.05;
/// A saturated frame's plateau has at least this many pixels.
const MIN_SATURATED_PX: u32 = 100;
/// A saturated frame's plateau is at least this many times the widest training plateau.
const PLATEAU_FACTOR: u32 = 2;
/// A window with this share of valid pixels always has enough.
const SUFFICIENT_COVERAGE: f32 = 0.5;
/// A valid window's coverage may be this many times below the lowest training coverage.
const COVERAGE_FACTOR: f32 = 1.5;
/// A valid frame's noise may be this many times below or above that of the training frames.
const NOISE_FACTOR: f32 = 3.0;
/// A frame is in kelvin if converting it to °C brings it over this many times nearer.
const KELVIN_DISTANCE_FACTOR: f32 = 3.0;
/// A frame over this many times as far out as any training frame comes from another sensor.
const OTHER_SENSOR_DISTANCE_FACTOR: f32 = 2.0;
const ZERO_CELSIUS_K: f32 = 273.15;

/// What the training frames looked like. It is stored with the model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InputRange {
    /// The lowest and the highest core temperature.
    core_c: [f32; 2],
    /// The lowest and the highest pixel noise.
    noise_c: [f32; 2],
    least_coverage: f32,
    widest_plateau_px: u32,
    /// Standardises the measures.
    scaling: Scaling,
    /// The lower triangle, row by row, of the matrix that decorrelates the standardised measures.
    whitening: Vec<f32>,
    /// The Mahalanobis distance above which a frame is novel.
    novel_distance: f32,
    /// The Mahalanobis distance of the farthest training frame.
    greatest_distance: f32,
}

impl InputRange {
    /// Learns the range from the windows of the training frames.
    pub fn fit(training: &[&MeasuredWindow]) -> Self {
        let [least_coverage, _] = extremes(training, |frame| frame.window.coverage);
        let [_, widest_plateau_px] = extremes(training, |frame| frame.window.plateau_px as f32);

        let scaling = Scaling::fit(training.iter().map(|frame| &frame.measures));
        let whitening = fit_whitening(training, &scaling);
        let mut distances: Vec<f32> = training
            .iter()
            .map(|frame| mahalanobis_distance(&frame.measures, &scaling, &whitening))
            .collect();
        distances.sort_by(f32::total_cmp);
        // A frame lies nearer to a distribution that it helped to fit than a new frame would. This
        // factor corrects for that, which matters in small sets.
        let optimism = 1.0 + scaling.mean.len() as f64 / training.len() as f64;

        Self {
            core_c: extremes(training, MeasuredWindow::core_c),
            noise_c: extremes(training, |frame| frame.window.noise_c),
            least_coverage,
            widest_plateau_px: widest_plateau_px as u32,
            scaling,
            whitening,
            novel_distance: (quantile(&distances, NOVELTY_QUANTILE) * optimism) as f32,
            greatest_distance: (quantile(&distances, 1.0) * optimism) as f32,
        }
    }

    /// Returns the first reason, if any, why the frame is invalid or novel.
    pub fn check(&self, frame: &MeasuredWindow, isotherm_c: f32) -> Option<Reason> {
        frame
            .unusable_reason()
            .or_else(|| self.check_core(frame))
            .or_else(|| self.check_saturation(&frame.window))
            .or_else(|| self.check_coverage(&frame.window))
            .or_else(|| self.check_noise(&frame.window))
            .or_else(|| self.check_distance(frame, isotherm_c))
    }

    fn check_core(&self, frame: &MeasuredWindow) -> Option<Reason> {
        let core = frame.core_c();
        let [coolest, hottest] = self.core_c;
        if (MIN_CORE_FACTOR * coolest..=MAX_CORE_FACTOR * hottest).contains(&core) {
            return None;
        }
        let cause = if frame.rise_c() < BLANK_RISE_SHARE * core {
            UndecidableCause::Blank
        } else {
            UndecidableCause::OtherUnits
        };
        Some(cause.because(format!(
            "the hottest spot reads {core:.0}, but training frames read {coolest:.0} to \
             {hottest:.0} °C"
        )))
    }

    fn check_saturation(&self, window: &Window) -> Option<Reason> {
        let saturated_px = MIN_SATURATED_PX.max(PLATEAU_FACTOR * self.widest_plateau_px);
        if window.plateau_px < saturated_px {
            return None;
        }
        let detail = format!("{} pixels share the highest value", window.plateau_px);
        Some(UndecidableCause::Saturated.because(detail))
    }

    fn check_coverage(&self, window: &Window) -> Option<Reason> {
        let min_coverage = SUFFICIENT_COVERAGE.min(self.least_coverage / COVERAGE_FACTOR);
        if window.coverage >= min_coverage {
            return None;
        }
        let percent = 100.0 * window.coverage;
        let detail = format!("only {percent:.0}% of the pixels around the pool are valid");
        Some(UndecidableCause::OtherSensor.because(detail))
    }

    fn check_noise(&self, window: &Window) -> Option<Reason> {
        let noise = window.noise_c;
        let [lowest, highest] = self.noise_c;
        if (lowest / NOISE_FACTOR..=highest * NOISE_FACTOR).contains(&noise) {
            return None;
        }
        Some(UndecidableCause::OtherSensor.because(format!(
            "the pixel noise is {noise:.1} °C, but that of training frames {lowest:.1} to \
             {highest:.1} °C"
        )))
    }

    fn check_distance(&self, frame: &MeasuredWindow, isotherm_c: f32) -> Option<Reason> {
        let distance = self.distance(&frame.measures);
        if distance <= self.novel_distance {
            return None;
        }

        // A pool in kelvin has the values of the hottest real pools, so no range can detect it.
        // Instead, convert the frame and see whether it then fits much better.
        let to_celsius = |kelvin: &f32| (kelvin - ZERO_CELSIUS_K).max(0.0);
        let converted: Vec<f32> = frame.window.cells.iter().map(to_celsius).collect();
        let converted_distance = self.distance(&measure(&converted, isotherm_c));
        if distance > KELVIN_DISTANCE_FACTOR * converted_distance {
            let detail = "the frame looks like a melt pool in kelvin, not in °C";
            return Some(UndecidableCause::OtherUnits.because(detail));
        }

        let cause = if distance > OTHER_SENSOR_DISTANCE_FACTOR * self.greatest_distance {
            UndecidableCause::OtherSensor
        } else {
            UndecidableCause::Novel
        };
        let ratio = distance / self.novel_distance;
        Some(cause.because(format!(
            "the frame lies {ratio:.1} times as far from the training frames as is usual at most"
        )))
    }

    fn distance(&self, measures: &[f32]) -> f32 {
        mahalanobis_distance(measures, &self.scaling, &self.whitening)
    }
}

/// Returns the lowest and the highest of a quantity that is never negative.
fn extremes(frames: &[&MeasuredWindow], quantity: fn(&MeasuredWindow) -> f32) -> [f32; 2] {
    let mut low = f32::MAX;
    let mut high = 0.0_f32;
    for frame in frames {
        let value = quantity(frame);
        low = low.min(value);
        high = high.max(value);
    }
    [low, high]
}

/// Returns the lower triangle, row by row, of the Cholesky whitening matrix L⁻¹.
///
/// L Lᵀ is the correlation matrix of the measures, shrunk toward the identity. For standardised
/// measures z, the entries of L⁻¹ z are then nearly uncorrelated.
fn fit_whitening(training: &[&MeasuredWindow], scaling: &Scaling) -> Vec<f32> {
    let size = scaling.mean.len();
    let frame_weight = (1.0 - SHRINKAGE) / training.len() as f64;

    let mut correlation = DMatrix::<f64>::identity(size, size) * SHRINKAGE;
    for frame in training {
        let z = DVector::from_iterator(size, scaling.apply(&frame.measures).map(f64::from));
        // The rank-one update of BLAS: correlation += frame_weight × z zᵀ.
        correlation.ger(frame_weight, &z, &z, 1.0);
    }
    let inverse = correlation
        .cholesky()
        .and_then(|factor| factor.l().try_inverse())
        .unwrap_or_else(|| DMatrix::identity(size, size));

    let mut triangle = Vec::new();
    for row in 0..size {
        for column in 0..=row {
            triangle.push(inverse[(row, column)] as f32);
        }
    }
    triangle
}

/// Returns the Mahalanobis distance from the training frames: the length of L⁻¹ z.
fn mahalanobis_distance(measures: &[f32], scaling: &Scaling, whitening: &[f32]) -> f32 {
    let z: Vec<f32> = scaling.apply(measures).collect();

    // Each row of the triangle is one longer than the last, and takes its weights from here.
    let mut weights = whitening.iter();
    let mut squared_distance = 0.0;
    for row_len in 1..=z.len() {
        let products = z[..row_len]
            .iter()
            .zip(&mut weights)
            .map(|(z, weight)| z * weight);
        squared_distance += products.sum::<f32>().powi(2);
    }
    squared_distance.sqrt()
}
