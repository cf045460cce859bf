//! Completing the recipe of a model that was trained elsewhere.

use serde::Deserialize;

use super::{EmissionConfig, EmissionTask};
use crate::emission::assessment::{self, Model};
use crate::emission::encoding::Encoding;
use crate::emission::{EmissionRecipe, Features};
use crate::error::Result;
use crate::formats::report::Report;
use crate::learn::{Metrics, Scaling};

/// What such a model says of itself. It takes unscaled features, and gives the six statistics unscaled.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EmissionDeclaration {
    pub window: usize,
    pub features: Features,
    /// The size of the sections that it knows; that of its first evaluation's dataset unless given.
    pub section_readings: Option<u32>,
}

impl EmissionDeclaration {
    pub fn config(&self) -> EmissionConfig {
        EmissionConfig {
            window: self.window,
            features: self.features,
            relative: false,
            ..EmissionConfig::default()
        }
    }

    pub fn encoding(&self) -> Encoding {
        self.config().encoding().unscaled()
    }
}

impl EmissionTask<'_> {
    /// Calibrates intervals and charts on the lower layers, and scores the top ones, as training does.
    pub fn adopt(&self, model: Model<'_>) -> Result<(EmissionRecipe, Metrics, Report)> {
        let (series, partition) = &self.split()?;
        let (recipe, _) = self.first_guess(series, partition)?;
        let mut recipe = unscaled(recipe);
        let outputs = assessment::outputs(series, &recipe, self.supervisor, model)?;
        self.calibrate(series, partition, &outputs, &mut recipe, model)?;
        let mut metrics = Metrics::new();
        let report = self.score(
            &self.assessment(series, &recipe, &outputs),
            partition,
            &mut metrics,
        );
        Ok((recipe, metrics, report))
    }
}

/// The same recipe for raw inputs and outputs, with its linear baseline rewritten to match.
fn unscaled(recipe: EmissionRecipe) -> EmissionRecipe {
    let (inputs, deviation) = (
        &recipe.encoding.scaling,
        f64::from(recipe.targets.deviation(0)),
    );
    let (weights, intercept) = recipe.linear.split_at(recipe.linear.len() - 1);
    let (mut linear, mut intercept) = (
        Vec::new(),
        f64::from(recipe.targets.mean[0]) + deviation * f64::from(intercept[0]),
    );
    for (channel, weights) in weights.chunks(recipe.encoding.window).enumerate() {
        for &weight in weights {
            let weight =
                *linear.push_mut((deviation * f64::from(weight * inputs.gain[channel])) as f32);
            intercept -= f64::from(weight) * f64::from(inputs.mean[channel]);
        }
    }
    linear.push(intercept as f32);
    EmissionRecipe {
        encoding: recipe.encoding.clone().unscaled(),
        targets: Scaling::identity(6),
        linear,
        ..recipe
    }
}
