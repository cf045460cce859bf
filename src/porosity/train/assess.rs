//! Scoring a finished model on labelled frames, and completing the recipe of one that was trained elsewhere.

use serde::Deserialize;

use super::PorosityTask;
use super::report::HeldOutPredictions;
use crate::error::Result;
use crate::formats::report::Report;
use crate::learn::{Metrics, random};
use crate::porosity::PorosityRecipe;
use crate::porosity::input::{Input, JET_SIDE, Preprocessing};
use crate::porosity::window::SIDE;

/// What a model from elsewhere says of itself. Its one output is any score that rises with porosity.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PorosityDeclaration {
    pub input: Input,
    /// Whether a second input takes the window's measures.
    #[serde(default)]
    pub measures: bool,
}

impl PorosityDeclaration {
    pub fn preprocessing(&self, isotherm_c: f32) -> Preprocessing {
        let side = if self.input == Input::Jet {
            JET_SIDE
        } else {
            SIDE
        };
        Preprocessing {
            input: self.input,
            side,
            isotherm_c,
            with_position: false,
            without_measures: !self.measures,
        }
    }
}

impl PorosityTask<'_> {
    /// `scores` are the model's, one for each sample. Without a `recipe`, this also makes one.
    pub fn assess(
        &self,
        scores: &[f32],
        recipe: Option<&PorosityRecipe>,
    ) -> Result<(Option<PorosityRecipe>, Metrics, Report)> {
        let (made, test, note) = match recipe {
            Some(recipe) => (
                None,
                self.predictions(recipe, &Vec::from_iter(0..scores.len()), scores),
                "Frames that the model learned from, if any, are counted too.",
            ),
            None => {
                let partition = self
                    .config
                    .split
                    .apply(self.samples, &mut random(self.config.seed, &[0]))?;
                let held_out = Vec::from_iter(
                    partition
                        .folds
                        .iter()
                        .map(|fold| Vec::from_iter(fold.held_out.iter().map(|&i| scores[i]))),
                );
                let (recipe, test) = self.cross_fit(&partition, &held_out);
                (
                    Some(recipe),
                    test,
                    "Each frame was judged by a calibration and a threshold from the other layers. Frames that the model itself learned from, if any, are counted too.",
                )
            }
        };
        let (metrics, report) = HeldOutPredictions {
            test,
            ..HeldOutPredictions::default()
        }
        .assessment(self.samples, note);
        Ok((made, metrics, report))
    }
}
