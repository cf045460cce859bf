//! From a model's outputs to a forecast with its interval.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::alarms::{AlarmCalibration, ForecastChart, Rules};
use super::encoding::Encoding;
use super::parts::PartParameters;
use super::{Row, Statistics};
use crate::error::{Result, require, within};
use crate::learn::Scaling;
use crate::limits;

/// The emission part of a model's card. The fields that have defaults are missing from metadata 1.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EmissionRecipe {
    pub section_readings: u32,
    #[serde(default)]
    pub sample_rate_hz: Option<f64>,
    pub encoding: Encoding,
    /// Of the outputs, as changes from the encoding's origin.
    pub targets: Scaling,
    /// The linear baseline for the first output: a weight for each input, then the intercept.
    pub linear: Vec<f32>,
    pub interval: ForecastInterval,
    pub chart: ForecastChart,
    #[serde(default)]
    pub calibration: AlarmCalibration,
}

/// A statistic's half-width is its factor times the sum of `floor` and the window's unrest.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ForecastInterval {
    pub coverage: f64,
    pub floor: f32,
    pub factors: [f32; 6],
    /// A guided model's intervals are so many times as wide at the start of a layer.
    #[serde(default)]
    pub start_widening: Option<f32>,
    /// The same where it has no expectation to guide it.
    #[serde(default)]
    pub unguided_widening: Option<f32>,
}

/// A section's expected statistics, and the bounds of their prediction intervals.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema, Pod, Zeroable)]
#[repr(C)]
pub struct Forecast {
    #[serde(flatten)]
    pub statistics: Statistics,
    pub low: Statistics,
    pub high: Statistics,
}

/// A model's outputs for one window.
pub type Outputs = [f32; 6];

impl EmissionRecipe {
    /// For a recipe that Meltwatch may not have written.
    pub fn check(&self) -> Result<()> {
        within("window", self.encoding.window, 1..=500)?;
        within(
            "section_readings",
            self.section_readings,
            limits::SECTION_READINGS,
        )?;
        require(
            self.encoding.is_whole() && self.targets.has_columns(6),
            "encoding",
            "lacks a scale for some input or output",
        )?;
        self.calibration.check()
    }

    pub fn rules<'a>(&'a self, parameters: &'a PartParameters) -> Rules<'a> {
        self.calibration.rules(parameters, Some(self.chart))
    }

    /// `None` if the model's outputs are not finite.
    pub fn forecast(&self, window: &[Row], outputs: &Outputs) -> Option<Forecast> {
        let last = window.last()?;
        let origin = self.encoding.origin(window);
        let centre: [f32; 6] = std::array::from_fn(|i| origin[i] + self.unscaled(i, outputs[i]));
        let start_widening = self
            .interval
            .start_widening
            .filter(|_| last.precedes_start());
        let unguided_widening = self
            .interval
            .unguided_widening
            .filter(|_| last.expected.is_none());
        let widening = start_widening.unwrap_or(1.0) * unguided_widening.unwrap_or(1.0);
        let spread = widening * (self.interval.floor + self.encoding.unrest(window));
        let [statistics, low, high] = [0.0, -spread, spread].map(|reach| {
            let shifted = Statistics::from_array(std::array::from_fn(|i| {
                centre[i] + reach * self.interval.factors[i]
            }));
            Statistics {
                std: shifted.std.max(0.0),
                ..shifted
            }
        });
        statistics.mean.is_finite().then_some(Forecast {
            statistics,
            low,
            high,
        })
    }

    /// The linear baseline's mean for the next section.
    pub fn linear_mean(&self, window: &[Row]) -> f32 {
        let inputs = self.encoding.inputs(window);
        let output = inputs
            .iter()
            .chain(&[1.0])
            .zip(&self.linear)
            .map(|(input, weight)| input * weight)
            .sum();
        self.encoding.origin(window)[0] + self.unscaled(0, output)
    }

    /// For each of the last `count` of a part's `rows`, the window that it ends.
    pub fn last_windows<'a>(&self, rows: &'a [Row], count: usize) -> Vec<Option<&'a [Row]>> {
        (rows.len() - count..rows.len())
            .map(|last| self.encoding.window_of(&rows[..=last]))
            .collect()
    }

    /// The model's inputs for those of `windows` that exist, one after another.
    pub fn inputs(&self, windows: &[Option<&[Row]>]) -> Vec<f32> {
        let length = self.encoding.channels() * self.encoding.window;
        let mut inputs = vec![0.0; length * windows.iter().flatten().count()];
        for (window, inputs) in windows
            .iter()
            .flatten()
            .zip(inputs.chunks_exact_mut(length))
        {
            self.encoding.write(window, inputs);
        }
        inputs
    }

    /// Deals the model's `outputs` for [`Self::inputs`] back to `windows`. A missing window gets NaN.
    pub fn deal(windows: &[Option<&[Row]>], outputs: &[f32]) -> Vec<Outputs> {
        let mut outputs = outputs.as_chunks::<6>().0.iter().copied();
        windows
            .iter()
            .map(|window| window.and_then(|_| outputs.next()).unwrap_or([f32::NAN; 6]))
            .collect()
    }

    fn unscaled(&self, statistic: usize, output: f32) -> f32 {
        self.targets.mean[statistic] + self.targets.deviation(statistic) * output
    }
}
