//! From a model's score to a verdict, by the recipe that is stored with the model.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::explanation::NormalProfile;
use super::input::{InputKind, JET_SIDE, PreparedFrame, Preprocessing};
use super::validity::InputRange;
use super::window::SIDE_CELLS;
use super::{Reason, TemperatureScale, UndecidableCause};
use crate::error::{Result, require, within};
use crate::learn::metrics::ProbabilityCalibration;

/// All that is needed, beside the network, to judge a frame. It is stored in the model's card.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PorosityRecipe {
    pub preprocessing: Preprocessing,
    /// The scale of the pictures that the model was trained on, if they all had the same.
    pub temperature_scale: Option<TemperatureScale>,
    /// What the training frames looked like. It is absent if they had no temperatures.
    pub range: Option<InputRange>,
    /// What the good training frames looked like, for explanations.
    pub normal: NormalProfile,
    pub calibration: ProbabilityCalibration,
    /// A frame is bad if its probability of a pore is at least this.
    pub threshold: f64,
}

/// A model's answer for one frame.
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

/// A verdict, with the probability and the reason behind it.
#[derive(Clone, Debug, PartialEq)]
pub struct Judgement {
    pub outcome: VerdictLabel,
    /// The probability of a pore. It is absent for an invalid frame, whose score means nothing.
    pub probability: Option<f64>,
    /// Present exactly when the frame is undecidable.
    pub reason: Option<Reason>,
}

impl Judgement {
    fn decided(outcome: VerdictLabel, probability: f64) -> Self {
        Self {
            outcome,
            probability: Some(probability),
            reason: None,
        }
    }

    fn undecidable(reason: Reason, probability: Option<f64>) -> Self {
        Self {
            outcome: VerdictLabel::Undecidable,
            probability,
            reason: Some(reason),
        }
    }
}

impl PorosityRecipe {
    /// Validates a recipe that Meltwatch may not have written, such as one in an uploaded model.
    pub fn check(&self) -> Result<()> {
        let preprocessing = &self.preprocessing;
        let is_full_size_jet =
            preprocessing.input == InputKind::Jet && preprocessing.side == JET_SIDE;
        require(
            preprocessing.side == SIDE_CELLS || is_full_size_jet,
            "side",
            "must be 32, or 224 for a jet picture",
        )?;
        require(
            self.normal.mean_thumbnail.len() == preprocessing.thumbnail_len(),
            "normal",
            "does not fit the input",
        )?;
        within("isotherm_c", preprocessing.isotherm_c, 100.0..=5000.0)?;
        within("threshold", self.threshold, 0.0..=1.0)?;
        if let Some(scale) = self.temperature_scale {
            scale.check()?;
        }
        Ok(())
    }

    /// Whether the model learned from temperatures, and not from the raw levels of pictures.
    pub fn reads_temperatures(&self) -> bool {
        self.preprocessing.input == InputKind::Window
            || self.range.is_some()
            || self.temperature_scale.is_some()
    }

    /// Returns the scale with which to decode a picture for this model.
    ///
    /// The model must see a picture as it saw its training pictures. So a model that learned from
    /// raw levels ignores the `given` scale, and the others fall back on their training scale.
    pub fn scale(&self, given: Option<TemperatureScale>) -> Option<TemperatureScale> {
        if !self.reads_temperatures() {
            return None;
        }
        given.or(self.temperature_scale)
    }

    /// Returns the reason, if any, why the model's score for this frame cannot be trusted.
    pub fn undecidable_reason(&self, prepared: &PreparedFrame) -> Option<Reason> {
        match (&self.range, &prepared.measured) {
            (Some(range), Some(measured)) => range.check(measured, self.preprocessing.isotherm_c),
            _ => prepared.unusable_reason(),
        }
    }

    /// Turns a score into a verdict. `doubt` is the reason to distrust the score, if there is one.
    ///
    /// An invalid frame is always undecidable. A novel frame can be bad, but never good.
    pub fn judge(&self, score: f32, doubt: Option<Reason>) -> Judgement {
        let novelty = match doubt {
            Some(reason) if reason.cause != UndecidableCause::Novel => {
                return Judgement::undecidable(reason, None);
            }
            novelty => novelty,
        };

        let probability = self.calibration.probability(f64::from(score));
        if probability.is_nan() {
            let reason = UndecidableCause::Novel.because("the model gives no score for this frame");
            return Judgement::undecidable(reason, None);
        }
        if probability >= self.threshold {
            return Judgement::decided(VerdictLabel::Bad, probability);
        }
        match novelty {
            Some(reason) => Judgement::undecidable(reason, Some(probability)),
            None => Judgement::decided(VerdictLabel::Good, probability),
        }
    }
}
