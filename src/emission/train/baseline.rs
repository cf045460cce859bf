//! What is fitted before the network: the scalings of inputs and targets, and the linear model.
//!
//! The linear model is a baseline in every run's scores. In a relative model, it is also the first
//! estimate, which the network corrects.

use super::linear::{Example, LinearModel, NormalEquations};
use super::split::{Partition, Set};
use super::{EmissionTask, MEAN, sample_evenly};
use crate::emission::alarms::ForecastChart;
use crate::emission::recipe::ForecastInterval;
use crate::emission::{EmissionRecipe, Encoding, FeatureRow, Outputs, Section, Series};
use crate::error::Result;
use crate::learn::Scaling;
use crate::learn::metrics::mean;

/// This ridge penalty does next to nothing on much data, and is enough to regularise a hundred
/// inputs on a few hundred windows.
const LIGHT_PENALTY: f64 = 10.0;
/// This one in effect removes an input.
const PROHIBITIVE_PENALTY: f64 = 1e12;
/// The penalties that are tried after the prohibitive one, in this order.
const LIGHTER_PENALTIES: [f64; 5] = [1e5, 1e4, 1e3, 1e2, LIGHT_PENALTY];
/// A lighter penalty is chosen only if it brings the mean square error below this share of the best
/// so far. A part changes as it grows, so a smaller gain may not last.
const MAX_ERROR_RATIO: f32 = 0.98;

/// Each step works on an even sample of at most this size.
const MAX_SCALING_ROWS: usize = 500_000;
const MAX_FITTING_WINDOWS: usize = 100_000;
const MAX_VALIDATION_WINDOWS: usize = 20_000;

impl EmissionTask<'_> {
    /// Fits the scalings and the linear model to the training windows. The recipe that is returned
    /// still has to be calibrated.
    pub(super) fn fit_baseline(
        &self,
        series: &Series<'_>,
        partition: &Partition,
    ) -> Result<(EmissionRecipe, LinearModel)> {
        let training = partition.ends_of(Set::Train);
        let mut recipe = self.fit_scalings(series, training);
        let encoding = &recipe.encoding;
        let example_at = |end: usize| example(&recipe, series, end);

        let input_count = encoding.channels() * encoding.window;
        let examples = sample_evenly(training, MAX_FITTING_WINDOWS).map(example_at);
        let equations = NormalEquations::new(input_count, encoding.window, examples);

        let validation_ends = validation_sample(series, partition);
        let validation: Vec<Example> = validation_ends.into_iter().map(example_at).collect();
        let linear = if let Some(offset_input) = encoding.offset_input()
            && !validation.is_empty()
        {
            select_by_validation(&equations, offset_input, &validation)?
        } else {
            equations.solve(|_| LIGHT_PENALTY)?
        };

        recipe.linear = linear.weights_of(MEAN).to_vec();
        recipe.linear.push(linear.intercepts[MEAN]);
        Ok((recipe, linear))
    }

    /// A recipe in which only the scalings of inputs and targets are fitted.
    fn fit_scalings(&self, series: &Series<'_>, training: &[usize]) -> EmissionRecipe {
        let unfitted = self.config.encoding();
        let ends = sample_evenly(training, MAX_SCALING_ROWS / unfitted.window);
        let mut encoding = unfitted.clone();
        encoding.fit(ends.map(|end| series.window_at(&unfitted, end)));

        let targets = training.iter().map(|&end| {
            unscaled_target(
                &encoding,
                &series.window_at(&encoding, end),
                series.section(end + 1),
            )
        });
        let target_scaling = Scaling::fit(targets);

        EmissionRecipe {
            section_readings: self.cutting.section_readings,
            sample_rate_hz: Some(self.cutting.sample_rate_hz),
            encoding,
            targets: target_scaling,
            linear: Vec::new(),
            interval: ForecastInterval::default(),
            chart: ForecastChart::default(),
            calibration: self.initial_calibration(),
        }
    }
}

/// Chooses the linear model of a guided run. It starts from a regression on the layer's offset
/// alone, and lightens the penalty on the other inputs as far as that helps on `validation`.
fn select_by_validation(
    equations: &NormalEquations,
    offset_input: usize,
    validation: &[Example],
) -> Result<LinearModel> {
    let solve = |penalty: f64| {
        equations.solve(|input| {
            if input == offset_input {
                LIGHT_PENALTY
            } else {
                penalty
            }
        })
    };

    let mut best = solve(PROHIBITIVE_PENALTY)?;
    let mut best_error = mean_square_error(&best, validation);
    for penalty in LIGHTER_PENALTIES {
        let candidate = solve(penalty)?;
        let error = mean_square_error(&candidate, validation);
        if error < MAX_ERROR_RATIO * best_error {
            best = candidate;
            best_error = error;
        }
    }
    Ok(best)
}

/// The error in the next section's mean. The other statistics do not count.
fn mean_square_error(linear: &LinearModel, examples: &[Example]) -> f32 {
    let squared_error = |example| linear.residuals(example)[MEAN].powi(2);
    mean(examples.iter().map(squared_error))
}

/// The ends of the validation windows on which models are compared. Those at a layer's start are
/// left out if there are others, as they are in the main scores.
pub fn validation_sample(series: &Series<'_>, partition: &Partition) -> Vec<usize> {
    let [within_layers, _] = series.split_off_layer_starts(partition.ends_of(Set::Validation));
    let within_layers: Vec<usize> = within_layers.collect();
    sample_evenly(&within_layers, MAX_VALIDATION_WINDOWS).collect()
}

/// The scaled inputs and targets of the window at `end`.
pub fn example(recipe: &EmissionRecipe, series: &Series<'_>, end: usize) -> Example {
    let window = series.window_at(&recipe.encoding, end);
    let target = unscaled_target(&recipe.encoding, &window, series.section(end + 1));
    let scaling = &recipe.targets;
    Example {
        inputs: recipe.encoding.inputs(&window),
        targets: std::array::from_fn(|i| (target[i] - scaling.mean[i]) * scaling.gain[i]),
    }
}

/// The statistics of the `next` section after `window`, as changes from the encoding's origin.
fn unscaled_target(encoding: &Encoding, window: &[FeatureRow], next: &Section) -> Outputs {
    let origin = encoding.output_origins(window);
    let actual = next.statistics.to_array();
    std::array::from_fn(|i| actual[i] - origin[i])
}
