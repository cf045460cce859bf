//! Ridge regression from a window's inputs to the six targets: a baseline, and the default's first guess.

use nalgebra::DMatrix;

use crate::error::{Code, Result};

/// Older steps add little, and the work grows with the cube of their number.
const STEPS: usize = 20;

pub struct Linear {
    /// For each target, a weight for each input.
    pub matrix: Vec<f32>,
    pub intercepts: [f32; 6],
}

impl Linear {
    /// `examples` gives inputs, channel by channel over `window` steps, and their targets.
    pub fn fit(
        inputs: usize,
        window: usize,
        examples: impl Iterator<Item = (Vec<f32>, [f32; 6])>,
    ) -> Result<Self> {
        let used: Vec<usize> = (0..inputs).filter(|input| input % window + STEPS >= window).collect();
        // Each column of a batch is one example: the inputs in use, a 1, and the targets.
        let (size, mut examples) = (used.len() + 1, examples.peekable());
        let mut products = DMatrix::<f64>::zeros(size + 6, size + 6);
        while examples.peek().is_some() {
            let column = |(inputs, targets): (Vec<f32>, [f32; 6])| {
                used.iter().map(move |&input| inputs[input]).chain([1.0]).chain(targets)
            };
            let values: Vec<f64> = examples.by_ref().take(512).flat_map(column).map(f64::from).collect();
            let batch = DMatrix::from_vec(size + 6, values.len() / (size + 6), values);
            products.gemm(1.0, &batch, &batch.transpose(), 1.0);
        }
        // Next to nothing for much data, and enough to tame a hundred inputs on a few hundred windows.
        let ridge = DMatrix::from_fn(
            size,
            size,
            |row, column| if row == column && row < used.len() { 10.0 } else { 0.0 },
        );
        let factor = (products.view((0, 0), (size, size)) + ridge)
            .cholesky()
            .ok_or_else(|| Code::UnfitData.because("the sections hold numbers too large to fit"))?;
        let solution = factor.solve(&products.view((0, size), (size, 6)));
        let mut matrix = vec![0.0; 6 * inputs];
        for (target, weights) in matrix.chunks_exact_mut(inputs).enumerate() {
            used.iter().enumerate().for_each(|(row, &input)| weights[input] = solution[(row, target)] as f32);
        }
        Ok(Self { matrix, intercepts: std::array::from_fn(|target| solution[(size - 1, target)] as f32) })
    }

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
            (inputs.clone(), std::array::from_fn(|target| target as f32 + 2.0 * inputs[0] - inputs[3]))
        };
        let linear = Linear::fit(4, 2, (0..5000).map(example)).unwrap();
        assert!((linear.predict(&[1.0, 5.0, 5.0, -1.0])[4] - 7.0).abs() < 0.02);
    }
}
