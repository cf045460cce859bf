//! Ridge regression from a window's inputs to the six targets: a baseline, and the default's first guess.
//!
//! The weights w minimise |Xw - y|² + Σ pᵢwᵢ², with a penalty pᵢ for each input. They solve
//! (XᵀX + diag(p)) w = Xᵀy, so the sums of products are gathered once and any number of penalties tried.

use nalgebra::DMatrix;

use crate::error::{Code, Result};

/// Older steps add little, and the work grows with the cube of their number.
const STEPS: usize = 20;
const BATCH: usize = 512;

pub struct Linear {
    /// For each target, a weight for each input.
    pub matrix: Vec<f32>,
    pub intercepts: [f32; 6],
}

/// The sums of products of the inputs in use, a 1, and the targets.
pub struct Products {
    inputs: usize,
    used: Vec<usize>,
    sums: DMatrix<f64>,
}

impl Products {
    /// `examples` gives inputs, channel by channel over `window` steps, and their targets.
    pub fn of(
        inputs: usize,
        window: usize,
        examples: impl Iterator<Item = (Vec<f32>, [f32; 6])>,
    ) -> Self {
        let used: Vec<usize> = (0..inputs)
            .filter(|input| input % window + STEPS >= window)
            .collect();
        let size = used.len() + 1 + 6;
        let mut sums = DMatrix::<f64>::zeros(size, size);
        let mut examples = examples.peekable();
        while examples.peek().is_some() {
            let column = |(inputs, targets): (Vec<f32>, [f32; 6])| {
                used.iter()
                    .map(move |&input| inputs[input])
                    .chain([1.0])
                    .chain(targets)
            };
            let values: Vec<f64> = examples
                .by_ref()
                .take(BATCH)
                .flat_map(column)
                .map(f64::from)
                .collect();
            let batch = DMatrix::from_vec(size, values.len() / size, values);
            sums.gemm(1.0, &batch, &batch.transpose(), 1.0);
        }
        Self { inputs, used, sums }
    }

    /// `penalty` gives that of each input. The intercept has none.
    pub fn solve(&self, penalty: impl Fn(usize) -> f64) -> Result<Linear> {
        let size = self.used.len() + 1;
        let mut penalised = self.sums.view((0, 0), (size, size)).into_owned();
        for (row, &input) in self.used.iter().enumerate() {
            penalised[(row, row)] += penalty(input);
        }
        let factor = penalised
            .cholesky()
            .ok_or_else(|| Code::UnfitData.because("the sections hold numbers too large to fit"))?;
        let solution = factor.solve(&self.sums.view((0, size), (size, 6)));
        let mut matrix = vec![0.0; 6 * self.inputs];
        for (target, weights) in matrix.chunks_exact_mut(self.inputs).enumerate() {
            for (row, &input) in self.used.iter().enumerate() {
                weights[input] = solution[(row, target)] as f32;
            }
        }
        Ok(Linear {
            matrix,
            intercepts: std::array::from_fn(|target| solution[(size - 1, target)] as f32),
        })
    }
}

impl Linear {
    pub fn predict(&self, inputs: &[f32]) -> [f32; 6] {
        let dot = |weights: &[f32]| crate::simd::dot(weights, inputs);
        std::array::from_fn(|target| {
            self.intercepts[target] + dot(&self.matrix[target * inputs.len()..][..inputs.len()])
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
        let example = |_| {
            let inputs: Vec<f32> = (0..4).map(|_| random.random_range(-2.0..2.0)).collect();
            (
                inputs.clone(),
                std::array::from_fn(|target| target as f32 + 2.0 * inputs[0] - inputs[3]),
            )
        };
        let linear = Products::of(4, 2, (0..5000).map(example))
            .solve(|_| 10.0)
            .unwrap();
        assert!((linear.predict(&[1.0, 5.0, 5.0, -1.0])[4] - 7.0).abs() < 0.02);
    }
}
