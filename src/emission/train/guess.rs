//! The first guess, and how far a network may correct it. Validation decides both.

use super::linear::{Linear, Products};
use super::split::{Partition, Set};
use super::{EmissionTask, sample};
use crate::emission::alarms::{AlarmCalibration, ForecastChart};
use crate::emission::recipe::ForecastInterval;
use crate::emission::{EmissionRecipe, Outputs, Series};
use crate::error::Result;
use crate::learn::Scaling;
use crate::learn::metrics::{mean, variance};

/// Next to nothing for much data, and enough to tame a hundred inputs on a few hundred windows.
const LIGHT_PENALTY: f64 = 10.0;
/// The penalties tried for a guided model's inputs other than the layer's offset. The first leaves only that.
const PENALTIES: [f64; 6] = [1e12, 1e5, 1e4, 1e3, 1e2, LIGHT_PENALTY];
/// A part changes as it grows, so a freer model must cut the mean square error to this share to be chosen.
const WORTHWHILE: f32 = 0.98;
const SCALING_ROWS: usize = 500_000;
const FITTING_WINDOWS: usize = 100_000;
const VALIDATING_WINDOWS: usize = 20_000;
/// The network counts only for as much as it helps by this many standard errors.
const SIGNIFICANCE: f32 = 3.0;

impl EmissionTask<'_> {
    /// The scalings and the linear model, from the training windows.
    pub(super) fn first_guess(
        &self,
        series: &Series<'_>,
        partition: &Partition,
    ) -> Result<(EmissionRecipe, Linear)> {
        let training = partition.ends_of(Set::Train);
        let mut recipe = self.uncalibrated_recipe(series, training);
        let encoding = &recipe.encoding;
        let example = |end: usize| {
            (
                encoding.inputs(encoding.window_at(&series.rows, end)),
                target(&recipe, series, end),
            )
        };
        let inputs = encoding.channels() * encoding.window;
        let products = Products::of(
            inputs,
            encoding.window,
            sample(training, FITTING_WINDOWS).map(example),
        );

        let validation: Vec<_> = validating_ends(series, partition).map(example).collect();
        let linear = match encoding.offset_input().filter(|_| !validation.is_empty()) {
            Some(input) => simplest_guess(&products, input, &validation)?,
            None => products.solve(|_| LIGHT_PENALTY)?,
        };
        recipe.linear = [&linear.matrix[..inputs], &linear.intercepts[..1]].concat();
        Ok((recipe, linear))
    }

    fn uncalibrated_recipe(&self, series: &Series<'_>, training: &[usize]) -> EmissionRecipe {
        let unfitted = self.config.encoding();
        let mut encoding = unfitted.clone();
        encoding.fit(
            sample(training, SCALING_ROWS / unfitted.window)
                .map(|end| unfitted.window_at(&series.rows, end)),
        );
        let change = |&end: &usize| {
            let origin = encoding.origin(encoding.window_at(&series.rows, end));
            let actual = series.rows[end + 1].statistics.array();
            std::array::from_fn::<f32, 6, _>(|i| actual[i] - origin[i])
        };
        EmissionRecipe {
            section_readings: self.cutting.section_readings,
            sample_rate_hz: Some(self.cutting.sample_rate_hz),
            targets: Scaling::fit(training.iter().map(change)),
            encoding,
            linear: Vec::new(),
            interval: ForecastInterval::default(),
            chart: ForecastChart::default(),
            calibration: self.first_calibration(),
        }
    }

    /// What is known of the alarms' calibration before training.
    pub(super) fn first_calibration(&self) -> AlarmCalibration {
        AlarmCalibration {
            width: self.config.chart.width as f32,
            ..AlarmCalibration::default()
        }
    }
}

/// Starts from a regression on the layer's offset alone, and frees the other inputs as far as `validation` rewards it.
fn simplest_guess(
    products: &Products,
    offset_input: usize,
    validation: &[(Vec<f32>, Outputs)],
) -> Result<Linear> {
    let solve = |penalty: f64| {
        products.solve(|input| {
            if input == offset_input {
                LIGHT_PENALTY
            } else {
                penalty
            }
        })
    };
    let error = |linear: &Linear| {
        mean(
            validation
                .iter()
                .map(|(inputs, target)| (linear.predict(inputs)[0] - target[0]).powi(2)),
        )
    };
    let [heaviest, lighter @ ..] = PENALTIES;
    let mut best = solve(heaviest)?;
    for penalty in lighter {
        let freer = solve(penalty)?;
        if error(&freer) < WORTHWHILE * error(&best) {
            best = freer;
        }
    }
    Ok(best)
}

/// Some of the validation windows: those within layers, if there are any, since those are the ones scored.
pub fn validating_ends(series: &Series<'_>, partition: &Partition) -> impl Iterator<Item = usize> {
    let (within, _) = series.within_and_starts(partition.ends_of(Set::Validation));
    sample(&within, VALIDATING_WINDOWS)
        .collect::<Vec<_>>()
        .into_iter()
}

/// The scaled statistics of the section after `end`.
pub fn target(recipe: &EmissionRecipe, series: &Series<'_>, end: usize) -> Outputs {
    let origin = recipe
        .encoding
        .origin(recipe.encoding.window_at(&series.rows, end));
    let actual = series.rows[end + 1].statistics.array();
    std::array::from_fn(|i| {
        (actual[i] - origin[i] - recipe.targets.mean[i]) * recipe.targets.gain[i]
    })
}

/// The share of the network's `corrections` to keep, given the `misses` of the first guess on the same
/// validation windows.
///
/// It is the least-squares factor, less [`SIGNIFICANCE`] times its standard error. So a network that found
/// little beyond chance counts for nothing, and cannot make the guess worse.
pub fn network_share(corrections: &[f32], misses: &[f32]) -> f32 {
    let power = mean(corrections.iter().map(|correction| correction * correction));
    let products: Vec<f32> = corrections
        .iter()
        .zip(misses)
        .map(|(correction, miss)| correction * miss)
        .collect();
    let factor = mean(products.iter().copied()) / power;
    let standard_error = (variance(&products) / products.len() as f32).sqrt() / power;
    let share = factor - SIGNIFICANCE * standard_error;
    if share.is_finite() {
        share.clamp(0.0, 1.0)
    } else {
        0.0
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn a_network_counts_only_if_it_helps() {
        let mut random = crate::learn::random(1, &[]);
        let mut noise = || {
            (0..5000)
                .map(|_| random.random_range(-1.0..1.0))
                .collect::<Vec<f32>>()
        };
        let [found, rest, unrelated] = [noise(), noise(), noise()];
        let misses: Vec<f32> = found
            .iter()
            .zip(&rest)
            .map(|(found, rest)| found + rest)
            .collect();
        assert!(network_share(&found, &misses) > 0.9);
        assert_eq!(network_share(&unrelated, &misses), 0.0);
        assert_eq!(network_share(&[0.0; 5000], &misses), 0.0);
    }
}
