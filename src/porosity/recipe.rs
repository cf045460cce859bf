//! From a model's score to a verdict.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::explanation::Normal;
use super::input::{Input, JET_SIDE, Prepared, Preprocessing};
use super::validity::InputRange;
use super::window::SIDE;
use super::{Cause, Reason, TemperatureScale};
use crate::error::{Result, require, within};
use crate::learn::metrics::ProbabilityCalibration;

/// The porosity part of a model's card.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PorosityRecipe {
    pub preprocessing: Preprocessing,
    /// The scale of the pictures that the model was trained on, if they all had the same.
    pub temperature_scale: Option<TemperatureScale>,
    /// Absent if the training frames had no temperatures.
    pub range: Option<InputRange>,
    pub normal: Normal,
    pub calibration: ProbabilityCalibration,
    pub threshold: f64,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    ToSchema,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[schema(as = Outcome)]
pub enum VerdictLabel {
    Good,
    Bad,
    Undecidable,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Judgement {
    pub outcome: VerdictLabel,
    /// Of a pore. Absent for an invalid frame, where the model's score means nothing.
    pub probability: Option<f64>,
    pub reason: Option<Reason>,
}

impl PorosityRecipe {
    /// For a recipe that Meltwatch may not have written.
    pub fn check(&self) -> Result<()> {
        let Preprocessing {
            input,
            side,
            isotherm_c,
            ..
        } = self.preprocessing;
        require(
            side == SIDE || (input, side) == (Input::Jet, JET_SIDE),
            "side",
            "must be 32, or 224 for a jet picture",
        )?;
        require(
            self.normal.typical.len() == self.preprocessing.image().channels * SIDE * SIDE,
            "normal",
            "does not fit the input",
        )?;
        within("isotherm_c", isotherm_c, 100.0..=5000.0).and(within(
            "threshold",
            self.threshold,
            0.0..=1.0,
        ))?;
        self.temperature_scale
            .map(TemperatureScale::check)
            .transpose()
            .map(drop)
    }

    /// Otherwise the model learned from pictures' bare levels.
    pub fn reads_temperatures(&self) -> bool {
        self.preprocessing.input == Input::Window
            || self.range.is_some()
            || self.temperature_scale.is_some()
    }

    /// The scale with which the model reads a picture that was `given` one, or none. It sees each picture as it
    /// saw those that it learned from.
    pub fn scale(&self, given: Option<TemperatureScale>) -> Option<TemperatureScale> {
        given
            .or(self.temperature_scale)
            .filter(|_| self.reads_temperatures())
    }

    pub fn doubt(&self, prepared: &Prepared) -> Option<Reason> {
        match (&self.range, &prepared.view) {
            (Some(range), Some(view)) => range.doubt(view, self.preprocessing.isotherm_c),
            _ => prepared.fault(),
        }
    }

    pub fn judge(&self, score: f32, doubt: Option<Reason>) -> Judgement {
        let probability = self.calibration.probability(f64::from(score));
        let (outcome, probability, reason) = match doubt {
            Some(reason) if reason.cause != Cause::Novel => {
                (VerdictLabel::Undecidable, None, Some(reason))
            }
            _ if probability.is_nan() => (
                VerdictLabel::Undecidable,
                None,
                Cause::Novel.because("the model gives no score for this frame"),
            ),
            _ if probability >= self.threshold => (VerdictLabel::Bad, Some(probability), None),
            Some(reason) => (VerdictLabel::Undecidable, Some(probability), Some(reason)),
            None => (VerdictLabel::Good, Some(probability), None),
        };
        Judgement {
            outcome,
            probability,
            reason,
        }
    }
}
