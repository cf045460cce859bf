//! From gradients to new weights.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::simd::vectorised;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Optimiser {
    /// Plain gradient descent, without momentum.
    Sgd,
    Adam,
}

/// One update.
#[derive(Clone, Copy)]
pub struct Step {
    /// Counted from 1.
    pub number: u64,
    pub rate: f32,
    /// Decoupled from the gradient, as in AdamW.
    pub weight_decay: f32,
}

impl Optimiser {
    /// How many running averages it keeps for each weight.
    pub(super) fn moments(self) -> usize {
        match self {
            Self::Sgd => 0,
            Self::Adam => 2,
        }
    }

    pub(super) fn update(
        self,
        step: Step,
        weights: &mut [f32],
        gradient: &[f32],
        moments: &mut [f32],
    ) {
        const BETAS: [f32; 2] = [0.9, 0.999];
        let kept = 1.0 - step.rate * step.weight_decay;
        let pairs = weights.iter_mut().zip(gradient);
        match self {
            Self::Sgd => {
                pairs.for_each(|(weight, gradient)| *weight = *weight * kept - step.rate * gradient)
            }
            Self::Adam => {
                let [first_gain, second_gain] =
                    BETAS.map(|beta| (1.0 - beta.powf(step.number as f32)).recip());
                let (means, squares) = moments.split_at_mut(gradient.len());
                vectorised!(_simd => for ((weight, gradient), (mean, square)) in pairs.zip(means.iter_mut().zip(squares)) {
                    // The tiny terms keep a dead unit's averages from decaying into slow subnormal numbers.
                    *mean += (1.0 - BETAS[0]) * (gradient - *mean) + 1e-30;
                    *square += (1.0 - BETAS[1]) * (gradient * gradient - *square) + 1e-30;
                    *weight = *weight * kept - step.rate * first_gain * *mean / ((second_gain * *square).sqrt() + 1e-7);
                });
            }
        }
    }
}
