//! Adopting a model that was trained elsewhere: giving it the recipe that training would have.

use serde::Deserialize;

use super::{EmissionConfig, EmissionTask, MEAN};
use crate::emission::assessment::{self, RunModel};
use crate::emission::{EmissionRecipe, Encoding, Features, Statistics};
use crate::error::Result;
use crate::formats::report::Report;
use crate::learn::{Metrics, Scaling};

/// What an uploaded model declares about itself. It takes unscaled features, and outputs the six
/// statistics unscaled.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EmissionDeclaration {
    /// How many sections it reads for a forecast.
    pub window: usize,
    pub features: Features,
    /// The size of the sections that it was trained on. Unless given, it is that of the dataset on
    /// which the model is first evaluated.
    pub section_readings: Option<u32>,
}

impl EmissionDeclaration {
    /// The settings with which the model is calibrated and scored.
    pub fn config(&self) -> EmissionConfig {
        EmissionConfig {
            window: self.window,
            features: self.features,
            relative: false,
            ..EmissionConfig::default()
        }
    }

    /// How sections become the model's inputs.
    pub fn encoding(&self) -> Encoding {
        self.config().encoding().unscaled()
    }
}

/// An uploaded model's new recipe, and how well the model does with it.
pub struct CalibratedUpload {
    pub recipe: EmissionRecipe,
    pub metrics: Metrics,
    pub report: Report,
}

impl EmissionTask<'_> {
    /// Calibrates the intervals and charts of `model` on the lower layers, and scores it on the top
    /// ones, as training does.
    pub fn calibrate_uploaded(&self, model: RunModel<'_>) -> Result<CalibratedUpload> {
        let series = self.series();
        let partition = self.partition(&series)?;
        let (scaled_recipe, _) = self.fit_baseline(&series, &partition)?;
        let mut recipe = without_scaling(scaled_recipe);

        let outputs = assessment::outputs(&series, &recipe, self.supervisor, model)?;
        self.calibrate(&series, &partition, &outputs, &mut recipe, model)?;

        let mut metrics = Metrics::new();
        let assessment = self.assessment(&series, &recipe, &outputs);
        let report = self.score(&assessment, &partition, &mut metrics);
        Ok(CalibratedUpload {
            recipe,
            metrics,
            report,
        })
    }
}

/// The same recipe for unscaled inputs and outputs.
fn without_scaling(recipe: EmissionRecipe) -> EmissionRecipe {
    let linear = unscaled_baseline(&recipe);
    EmissionRecipe {
        encoding: recipe.encoding.unscaled(),
        targets: Scaling::identity(Statistics::COUNT),
        linear,
        ..recipe
    }
}

/// Folds the recipe's scalings into its linear baseline. Returns the weights, then the intercept.
///
/// With inputs x of mean m and gain g, and a target of mean μ and deviation σ, the baseline is
/// μ + σ (b + Σ w g (x − m)). So the new weights are w′ = σ w g, and the new intercept is
/// μ + σ b − Σ w′ m.
fn unscaled_baseline(recipe: &EmissionRecipe) -> Vec<f32> {
    let input_scaling = &recipe.encoding.scaling;
    let target_mean = f64::from(recipe.targets.mean[MEAN]);
    let target_deviation = f64::from(recipe.targets.deviation(MEAN));

    let input_count = recipe.linear.len() - 1;
    let scaled_weights = &recipe.linear[..input_count];
    let scaled_intercept = recipe.linear[input_count];

    let mut coefficients = Vec::new();
    let mut intercept = target_mean + target_deviation * f64::from(scaled_intercept);
    for (input, &scaled_weight) in scaled_weights.iter().enumerate() {
        let channel = input / recipe.encoding.window;
        let gain = input_scaling.gain[channel];
        let weight = (target_deviation * f64::from(scaled_weight * gain)) as f32;
        coefficients.push(weight);
        intercept -= f64::from(weight) * f64::from(input_scaling.mean[channel]);
    }
    coefficients.push(intercept as f32);
    coefficients
}
