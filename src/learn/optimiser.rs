//! The rules that turn a gradient into new weights.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::simd::vectorised;

/// A pass over more weights than this is shared among threads.
pub(super) const TASK_WEIGHTS: usize = 1 << 20;

/// Adam's β₁: how much of the gradient's running mean is kept in each step.
const MEAN_DECAY: f32 = 0.9;
/// Adam's β₂: the same for the running mean of the squared gradient.
const SQUARE_DECAY: f32 = 0.999;
/// Adam's ε, which prevents a division by zero.
const EPSILON: f32 = 1e-7;
/// Added to both running means in each step. Where a gradient stays zero, they would otherwise
/// decay into subnormal numbers, on which arithmetic is slow.
const SUBNORMAL_GUARD: f32 = 1e-30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Optimiser {
    /// Plain gradient descent, without momentum.
    Sgd,
    Adam,
}

/// The settings of one update.
#[derive(Clone, Copy)]
pub struct Step {
    /// Counted from 1, across all epochs.
    pub number: u64,
    pub learning_rate: f32,
    /// Shrinks the weights directly instead of adding to the gradient, as in AdamW.
    pub weight_decay: f32,
}

impl Step {
    /// The factor by which weight decay shrinks every weight in this step.
    fn shrinkage(self) -> f32 {
        1.0 - self.learning_rate * self.weight_decay
    }

    /// Adam's bias correction 1 / (1 − βᵗ), which makes up for running means that start at zero.
    fn bias_correction(self, decay: f32) -> f32 {
        (1.0 - decay.powf(self.number as f32)).recip()
    }
}

impl Optimiser {
    /// How many running means the optimiser keeps for each weight.
    pub(super) fn moments_per_weight(self) -> usize {
        match self {
            Self::Sgd => 0,
            Self::Adam => 2,
        }
    }

    /// Moves `weights` one step against `gradient`, and updates the running means in `moments`. For
    /// Adam, that holds `m` for all weights, and then `v` for all weights.
    pub(super) fn update(
        self,
        step: Step,
        weights: &mut [f32],
        gradient: &[f32],
        moments: &mut [f32],
    ) {
        let (means, squares) = moments.split_at_mut(moments.len() / 2);
        let weights = weights.par_chunks_mut(TASK_WEIGHTS);
        let tasks = weights.zip(gradient.par_chunks(TASK_WEIGHTS));
        match self {
            Self::Sgd => {
                tasks.for_each(|(weights, gradient)| gradient_descent(step, weights, gradient));
            }
            Self::Adam => {
                let means = means.par_chunks_mut(TASK_WEIGHTS);
                let averages = means.zip(squares.par_chunks_mut(TASK_WEIGHTS));
                tasks
                    .zip(averages)
                    .for_each(|((weights, gradient), (means, squares))| {
                        adam(step, weights, gradient, means, squares);
                    });
            }
        }
    }
}

/// Stochastic gradient descent: `w ← (1 − ηλ)·w − η·g`, for a learning rate η and weight decay λ.
fn gradient_descent(step: Step, weights: &mut [f32], gradient: &[f32]) {
    let shrinkage = step.shrinkage();
    for (weight, gradient) in weights.iter_mut().zip(gradient) {
        *weight = *weight * shrinkage - step.learning_rate * gradient;
    }
}

/// Adam (Kingma and Ba, 2015) with decoupled weight decay (AdamW; Loshchilov and Hutter, 2019).
///
/// Each weight `w` with gradient `g` moves by the running mean of `g`, divided by its running root
/// mean square. In step `t`, with a learning rate η and weight decay λ:
///
/// ```text
/// m ← m + (1 − β₁)·(g − m)        m' = m / (1 − β₁ᵗ)
/// v ← v + (1 − β₂)·(g² − v)       v' = v / (1 − β₂ᵗ)
/// w ← (1 − ηλ)·w − η·m' / (√v' + ε)
/// ```
fn adam(step: Step, weights: &mut [f32], gradient: &[f32], means: &mut [f32], squares: &mut [f32]) {
    let shrinkage = step.shrinkage();
    let corrected_rate = step.learning_rate * step.bias_correction(MEAN_DECAY);
    let square_correction = step.bias_correction(SQUARE_DECAY);

    let parameters = weights.iter_mut().zip(gradient);
    let averages = means.iter_mut().zip(squares);
    vectorised!(_simd => {
        for ((weight, gradient), (mean, square)) in parameters.zip(averages) {
            *mean += (1.0 - MEAN_DECAY) * (gradient - *mean) + SUBNORMAL_GUARD;
            *square += (1.0 - SQUARE_DECAY) * (gradient * gradient - *square) + SUBNORMAL_GUARD;
            let root_mean_square = (square_correction * *square).sqrt();
            *weight = *weight * shrinkage - corrected_rate * *mean / (root_mean_square + EPSILON);
        }
    });
}
