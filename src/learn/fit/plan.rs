//! The settings of a fit, and the learning rate that they give each step.

use std::f64::consts::PI;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::{Result, within};
use crate::learn::optimiser::{Optimiser, Step};

/// The slope of the cosine schedule's linear warm-up, which thus takes a twentieth of the steps.
const WARM_UP_SLOPE: f64 = 20.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Schedule {
    Constant,
    /// Rises over the first twentieth of the steps, then falls to zero along a cosine.
    Cosine,
}

impl Schedule {
    /// The factor on the learning rate when `progress`, from 0 to 1, of the steps are done.
    fn factor(self, progress: f64) -> f64 {
        match self {
            Self::Constant => 1.0,
            Self::Cosine => {
                let warm_up = WARM_UP_SLOPE * progress;
                let annealing = 0.5 + 0.5 * (PI * progress).cos();
                warm_up.min(annealing)
            }
        }
    }
}

/// How to fit a network.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Plan)]
pub struct TrainingPlan {
    pub epochs: u32,
    pub batch_size: usize,
    pub optimiser: Optimiser,
    pub learning_rate: f64,
    pub schedule: Schedule,
    pub weight_decay: f64,
    /// Keep the weights of the lowest validation loss, and stop after this many epochs without a
    /// lower one. With 0, the last epoch's weights are kept.
    pub patience: u32,
}

impl TrainingPlan {
    /// Refuses settings that are out of range.
    pub fn check(&self) -> Result<()> {
        within("fit.epochs", self.epochs, 1..=10_000)?;
        within("fit.batch_size", self.batch_size, 1..=4096)?;
        within("fit.learning_rate", self.learning_rate, 1e-9..=1.0)?;
        within("fit.weight_decay", self.weight_decay, 0.0..=1.0)
    }

    /// The optimiser's settings for the step with this `number`, counted from 1.
    pub(super) fn step(&self, number: u64, total_steps: u64) -> Step {
        // The progress stays below 1, so that the last step's learning rate is not zero.
        let progress = number as f64 / (total_steps + 1) as f64;
        let learning_rate = self.learning_rate * self.schedule.factor(progress);
        Step {
            number,
            learning_rate: learning_rate as f32,
            weight_decay: self.weight_decay as f32,
        }
    }
}
