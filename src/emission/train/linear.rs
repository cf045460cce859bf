//! Ridge regression from a window's inputs to the six targets.
//!
//! The weights w minimise |Xw − y|² + Σ pᵢwᵢ², with a penalty pᵢ for each input. They solve the
//! normal equations (XᵀX + diag(p)) w = Xᵀy, here by Cholesky decomposition. XᵀX and Xᵀy are
//! computed once, and then any number of penalties can be tried.

use nalgebra::DMatrix;

use crate::emission::{Outputs, Statistics};
use crate::error::{Code, Result};
use crate::simd::dot;

/// Only this many of a window's latest steps are used. Older ones add little, and the work grows
/// with the cube of their number.
const MAX_STEPS: usize = 20;
/// This many examples are added to the sums with one matrix product.
const BATCH_EXAMPLES: usize = 512;
const TARGETS: usize = Statistics::COUNT;

/// One window's inputs, and what should be predicted from them.
pub struct Example {
    /// Channel after channel, each with all steps of the window.
    pub inputs: Vec<f32>,
    pub targets: Outputs,
}

pub struct LinearModel {
    /// A row-major matrix with a row for each target and a column for each input.
    pub weights: Vec<f32>,
    pub intercepts: Outputs,
}

impl LinearModel {
    /// One target's weight for each input.
    pub fn weights_of(&self, target: usize) -> &[f32] {
        let input_count = self.weights.len() / TARGETS;
        &self.weights[target * input_count..][..input_count]
    }

    pub fn predict(&self, inputs: &[f32]) -> Outputs {
        std::array::from_fn(|target| self.intercepts[target] + dot(self.weights_of(target), inputs))
    }

    /// The example's targets less the model's predictions.
    pub fn residuals(&self, example: &Example) -> Outputs {
        let predictions = self.predict(&example.inputs);
        std::array::from_fn(|target| example.targets[target] - predictions[target])
    }
}

/// All that the regression needs to know of its examples.
pub struct NormalEquations {
    input_count: usize,
    /// The indices of the inputs that belong to the latest [`MAX_STEPS`] steps.
    used_inputs: Vec<usize>,
    /// The Gram matrix Σ z zᵀ over the examples. Each z holds the used inputs, a 1 for the
    /// intercept, and the targets. So XᵀX is its upper left block, and Xᵀy its upper right block.
    gram: DMatrix<f64>,
}

impl NormalEquations {
    /// Each of the `examples` has `input_count` inputs, over `window` steps.
    pub fn new(
        input_count: usize,
        window: usize,
        mut examples: impl Iterator<Item = Example>,
    ) -> Self {
        let is_recent = |input: &usize| input % window + MAX_STEPS >= window;
        let used_inputs: Vec<usize> = (0..input_count).filter(is_recent).collect();

        let size = used_inputs.len() + 1 + TARGETS;
        let mut gram = DMatrix::<f64>::zeros(size, size);
        loop {
            // The batch is a column-major matrix with one z in each column.
            let mut values = Vec::with_capacity(size * BATCH_EXAMPLES);
            for example in examples.by_ref().take(BATCH_EXAMPLES) {
                values.extend(used_inputs.iter().map(|&i| f64::from(example.inputs[i])));
                values.push(1.0);
                values.extend(example.targets.map(f64::from));
            }
            if values.is_empty() {
                break;
            }
            let batch = DMatrix::from_vec(size, values.len() / size, values);
            gram.gemm(1.0, &batch, &batch.transpose(), 1.0);
        }

        Self {
            input_count,
            used_inputs,
            gram,
        }
    }

    /// Solves for the weights, given each input's penalty. The intercept has no penalty, and an
    /// unused input gets the weight 0.
    pub fn solve(&self, penalty_of: impl Fn(usize) -> f64) -> Result<LinearModel> {
        let intercept_row = self.used_inputs.len();
        let unknowns = intercept_row + 1;

        let mut left_side = self.gram.view((0, 0), (unknowns, unknowns)).into_owned();
        for (row, &input) in self.used_inputs.iter().enumerate() {
            left_side[(row, row)] += penalty_of(input);
        }
        let right_side = self.gram.view((0, unknowns), (unknowns, TARGETS));

        let Some(cholesky) = left_side.cholesky() else {
            return Err(Code::UnfitData.because("the sections hold numbers too large to fit"));
        };
        let solution = cholesky.solve(&right_side);

        let mut weights = vec![0.0; TARGETS * self.input_count];
        for (target, target_weights) in weights.chunks_exact_mut(self.input_count).enumerate() {
            for (row, &input) in self.used_inputs.iter().enumerate() {
                target_weights[input] = solution[(row, target)] as f32;
            }
        }
        Ok(LinearModel {
            weights,
            intercepts: std::array::from_fn(|target| solution[(intercept_row, target)] as f32),
        })
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn a_linear_law_is_recovered() {
        let mut random = crate::learn::random(1, &[]);
        let examples = (0..5000).map(|_| {
            let inputs: Vec<f32> = (0..4).map(|_| random.random_range(-2.0..2.0)).collect();
            let targets = std::array::from_fn(|i| i as f32 + 2.0 * inputs[0] - inputs[3]);
            Example { inputs, targets }
        });

        let equations = NormalEquations::new(4, 2, examples);
        let linear = equations.solve(|_| 10.0).unwrap();

        let predictions = linear.predict(&[1.0, 5.0, 5.0, -1.0]);
        assert!((predictions[4] - 7.0).abs() < 0.02);
    }
}
