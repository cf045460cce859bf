//! What an emission model needs besides its network: how windows become inputs, and how outputs
//! become a forecast with prediction intervals.

use serde::{Deserialize, Serialize};

use super::alarms::{AlarmCalibration, AlarmRules, ForecastChart};
use super::encoding::Encoding;
use super::parts::PartParameters;
use super::{FeatureRow, Forecast, Statistics};
use crate::error::{Result, require, within};
use crate::learn::Scaling;
use crate::limits;

/// A model has one output for each of a section's statistics.
const OUTPUT_COUNT: usize = Statistics::NAMES.len();
/// The index of the section's mean among the outputs.
const MEAN_OUTPUT: usize = 0;

/// A model's raw outputs for one window.
pub type Outputs = [f32; OUTPUT_COUNT];

/// The emission part of a model's card. The fields with defaults are missing from version 1 of the
/// metadata.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EmissionRecipe {
    /// The number of readings in each section that the model was trained on.
    pub section_readings: u32,
    #[serde(default)]
    pub sample_rate_hz: Option<f64>,
    pub encoding: Encoding,
    /// The scaling of the outputs, which are changes from the encoding's origin.
    pub targets: Scaling,
    /// The linear baseline for the mean: a weight for each input, followed by the intercept.
    pub linear: Vec<f32>,
    pub interval: ForecastInterval,
    pub chart: ForecastChart,
    #[serde(default)]
    pub calibration: AlarmCalibration,
}

/// The widths of the prediction intervals, which training sets by split conformal prediction:
///
/// ```text
/// half-width = factor of the statistic · widening · (floor + volatility of the window)
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ForecastInterval {
    /// The share of sections that an interval is meant to hold.
    pub coverage: f64,
    /// It is added to the volatility, so that a calm window does not get too narrow an interval.
    pub floor: f32,
    /// One factor for each statistic.
    pub factors: [f32; OUTPUT_COUNT],
    /// The intervals are this many times as wide at the start of a layer.
    #[serde(default)]
    pub start_widening: Option<f32>,
    /// A guided model's intervals are this many times as wide in a layer without an expectation.
    #[serde(default)]
    pub unguided_widening: Option<f32>,
}

impl ForecastInterval {
    /// A negative width would put an interval's low end above its high one.
    fn check(&self) -> Result<()> {
        within("coverage", self.coverage, 0.0..=1.0)?;
        let widenings = [self.start_widening, self.unguided_widening];
        let mut widths = widenings.into_iter().flatten().chain(self.factors);
        let is_valid = self.floor >= 0.0 && widths.all(|width| width >= 0.0);
        require(is_valid, "interval", "may have no negative number")
    }

    /// The total widening of a forecast from a window that ends with the row `last`.
    fn widening_after(&self, last: &FeatureRow) -> f32 {
        let mut widening = 1.0;
        if last.is_next_in_layer_start() {
            widening *= self.start_widening.unwrap_or(1.0);
        }
        if last.expected.is_none() {
            widening *= self.unguided_widening.unwrap_or(1.0);
        }
        widening
    }

    /// Moves each statistic of `centre` by its factor times `spread`. The standard deviation is
    /// kept from becoming negative.
    fn shift(&self, centre: [f32; OUTPUT_COUNT], spread: f32) -> Statistics {
        let values = std::array::from_fn(|i| centre[i] + spread * self.factors[i]);
        let mut statistics = Statistics::from_array(values);
        statistics.std = statistics.std.max(0.0);
        statistics
    }
}

impl EmissionRecipe {
    /// Validates a recipe from a model file, which Meltwatch may not have written.
    pub fn check(&self) -> Result<()> {
        within("window", self.encoding.window, limits::WINDOW_SECTIONS)?;
        within(
            "section_readings",
            self.section_readings,
            limits::SECTION_READINGS,
        )?;
        require(
            self.encoding.is_complete() && self.targets.has_columns(OUTPUT_COUNT),
            "encoding",
            "lacks a scale for some input or output",
        )?;
        within("smoothing", self.chart.smoothing, 0.0..=1.0)?;
        self.interval.check()?;
        self.calibration.check()
    }

    /// The alarm rules for a part that this model monitors.
    pub fn rules<'a>(&'a self, parameters: &'a PartParameters) -> AlarmRules<'a> {
        self.calibration.rules(parameters, Some(self.chart))
    }

    /// The window that ends at each of the last `count` of a part's `rows`. It is `None` where too
    /// few rows come before.
    pub fn last_windows<'a>(
        &self,
        rows: &'a [FeatureRow],
        count: usize,
    ) -> Vec<Option<&'a [FeatureRow]>> {
        let ends = rows.len() - count..rows.len();
        ends.map(|end| self.encoding.window_of(&rows[..=end]))
            .collect()
    }

    /// One batch of inputs for the model, with an example for each of `windows` that exists.
    pub fn inputs(&self, windows: &[Option<&[FeatureRow]>]) -> Vec<f32> {
        let existing = windows.iter().flatten();
        let example_length = self.encoding.channels() * self.encoding.window;

        let mut batch = vec![0.0; example_length * existing.clone().count()];
        for (window, example) in existing.zip(batch.chunks_exact_mut(example_length)) {
            self.encoding.write(window, example);
        }
        batch
    }

    /// Splits the model's `outputs` for a batch from [`Self::inputs`] into those of each of
    /// `windows`. A missing window gets NaNs.
    pub fn split_outputs(windows: &[Option<&[FeatureRow]>], outputs: &[f32]) -> Vec<Outputs> {
        const MISSING: Outputs = [f32::NAN; OUTPUT_COUNT];

        let (examples, _) = outputs.as_chunks::<OUTPUT_COUNT>();
        let mut examples = examples.iter().copied();
        windows
            .iter()
            .map(|window| match window {
                Some(_) => examples.next().unwrap_or(MISSING),
                None => MISSING,
            })
            .collect()
    }

    /// Turns the model's `outputs` for `window` into a forecast. `None` if its mean is not finite.
    pub fn forecast(&self, window: &[FeatureRow], outputs: &Outputs) -> Option<Forecast> {
        let last = window.last()?;
        let origin = self.encoding.output_origins(window);
        let centre = std::array::from_fn(|i| origin[i] + self.unscale_output(i, outputs[i]));

        let interval = &self.interval;
        let statistics = interval.shift(centre, 0.0);
        if !statistics.mean.is_finite() {
            return None;
        }

        let volatility = self.encoding.volatility(window);
        let spread = interval.widening_after(last) * (interval.floor + volatility);
        Some(Forecast {
            statistics,
            low: interval.shift(centre, -spread),
            high: interval.shift(centre, spread),
        })
    }

    /// The linear baseline's forecast of the next section's mean.
    pub fn linear_mean(&self, window: &[FeatureRow]) -> f32 {
        let inputs = self.encoding.inputs(window);
        let inputs_and_intercept = inputs.iter().chain(&[1.0]);
        let output = inputs_and_intercept
            .zip(&self.linear)
            .map(|(input, weight)| input * weight)
            .sum();

        let origin = self.encoding.output_origins(window);
        origin[MEAN_OUTPUT] + self.unscale_output(MEAN_OUTPUT, output)
    }

    /// Converts a standardised `output` to a change in the sensor's unit.
    fn unscale_output(&self, statistic: usize, output: f32) -> f32 {
        self.targets.mean[statistic] + self.targets.deviation(statistic) * output
    }
}
