//! Whether a model may judge a frame.
//!
//! Porous frames are the unusual ones, so there are two grades of doubt. A frame is *invalid* when
//! it cannot be a melt pool seen by the training sensor, and then no verdict stands. It is merely
//! *novel* when it is unlike the training frames, and then `bad` stands but `good` does not.

use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::input::View;
use super::measures::{CORE_C, RISE_C, measure};
use crate::learn::Scaling;
use crate::learn::metrics::quantile;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Blank,
    Saturated,
    OtherUnits,
    OtherSensor,
    Novel,
}

/// Why a frame is undecidable.
#[derive(Clone, Debug, PartialEq)]
pub struct Reason {
    pub cause: Cause,
    pub detail: String,
}

impl Cause {
    pub(super) fn because(self, detail: impl Into<String>) -> Option<Reason> {
        Some(Reason {
            cause: self,
            detail: detail.into(),
        })
    }
}

/// What the training frames looked like.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InputRange {
    core_c: [f32; 2],
    noise_c: [f32; 2],
    least_coverage: f32,
    widest_plateau_px: u32,
    scaling: Scaling,
    /// The lower triangle, row by row, of the matrix that decorrelates the standardised measures.
    whitening: Vec<f32>,
    novel_distance: f32,
    greatest_distance: f32,
}

impl InputRange {
    pub fn fit(views: &[&View]) -> Self {
        let span = |value: fn(&View) -> f32| {
            views
                .iter()
                .map(|view| value(view))
                .fold([f32::MAX, 0.0], |[low, high], x| [low.min(x), high.max(x)])
        };
        let scaling = Scaling::fit(views.iter().map(|view| &view.measures));
        let size = scaling.mean.len();
        // Shrinking toward independence keeps measures that nearly repeat each other from ruling the distance.
        let mut correlation = DMatrix::<f64>::identity(size, size) * 0.1;
        for view in views {
            let z = DVector::from_iterator(size, scaling.apply(&view.measures).map(f64::from));
            correlation.ger(0.9 / views.len() as f64, &z, &z, 1.0);
        }
        let inverse = correlation
            .cholesky()
            .and_then(|factor| factor.l().try_inverse())
            .unwrap_or_else(|| DMatrix::identity(size, size));
        let mut range = Self {
            core_c: span(|view| view.measures[CORE_C]),
            noise_c: span(|view| view.window.noise_c),
            least_coverage: span(|view| view.window.coverage)[0],
            widest_plateau_px: span(|view| view.window.plateau_px as f32)[1] as u32,
            scaling,
            whitening: (0..size)
                .flat_map(|row| (0..=row).map(move |column| (row, column)))
                .map(|at| inverse[at] as f32)
                .collect(),
            novel_distance: 0.0,
            greatest_distance: 0.0,
        };
        let mut distances: Vec<f32> = views
            .iter()
            .map(|view| range.distance(&view.measures))
            .collect();
        distances.sort_by(f32::total_cmp);
        // A frame lies nearer to a set that it helped to fit than a new frame does; this matters in small sets.
        let optimism = 1.0 + size as f64 / views.len() as f64;
        [range.novel_distance, range.greatest_distance] =
            [0.997, 1.0].map(|share| (quantile(&distances, share) * optimism) as f32);
        range
    }

    pub fn doubt(&self, view: &View, isotherm_c: f32) -> Option<Reason> {
        let (window, core) = (&view.window, view.measures[CORE_C]);
        if let Some(reason) = view.fault() {
            return Some(reason);
        }
        let [coolest, hottest] = self.core_c;
        if !(0.75 * coolest..=1.25 * hottest).contains(&core) {
            let cause = if view.measures[RISE_C] < 0.05 * core {
                Cause::Blank
            } else {
                Cause::OtherUnits
            };
            return cause.because(format!(
                "the hottest spot reads {core:.0}, but training frames read {coolest:.0} to {hottest:.0} °C"
            ));
        }
        if window.plateau_px >= 100.max(2 * self.widest_plateau_px) {
            return Cause::Saturated.because(format!(
                "{} pixels share the highest value",
                window.plateau_px
            ));
        }
        if window.coverage < 0.5_f32.min(self.least_coverage / 1.5) {
            return Cause::OtherSensor.because(format!(
                "only {:.0}% of the pixels around the pool are valid",
                100.0 * window.coverage
            ));
        }
        let [least, most] = self.noise_c;
        if !(least / 3.0..=most * 3.0).contains(&window.noise_c) {
            let noise = window.noise_c;
            return Cause::OtherSensor.because(format!(
                "the pixel noise is {noise:.1} °C, but that of training frames {least:.1} to {most:.1} °C"
            ));
        }
        self.unlikeness(view, isotherm_c)
    }

    fn unlikeness(&self, view: &View, isotherm_c: f32) -> Option<Reason> {
        let distance = self.distance(&view.measures);
        if distance <= self.novel_distance {
            return None;
        }
        // Kelvin overlaps the hottest real pools, so no range can tell it.
        let as_kelvin: Vec<f32> = view
            .window
            .cells
            .iter()
            .map(|cell| (cell - 273.15).max(0.0))
            .collect();
        if distance > 3.0 * self.distance(&measure(&as_kelvin, isotherm_c)) {
            return Cause::OtherUnits
                .because("the frame looks like a melt pool in kelvin, not in °C");
        }
        let cause = if distance > 2.0 * self.greatest_distance {
            Cause::OtherSensor
        } else {
            Cause::Novel
        };
        cause.because(format!(
            "the frame lies {:.1} times as far from the training frames as is usual at most",
            distance / self.novel_distance
        ))
    }

    /// The Mahalanobis distance from the training frames.
    fn distance(&self, measures: &[f32]) -> f32 {
        let (z, mut whitening) = (
            self.scaling.apply(measures).collect::<Vec<_>>(),
            self.whitening.iter(),
        );
        let row = |length: usize| {
            z[..length]
                .iter()
                .zip(&mut whitening)
                .map(|(z, weight)| z * weight)
                .sum::<f32>()
                .powi(2)
        };
        (1..=z.len()).map(row).sum::<f32>().sqrt()
    }
}
