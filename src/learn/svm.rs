//! A support-vector machine with a Gaussian kernel, for standardised inputs.

use std::collections::HashMap;

use rand::seq::SliceRandom;

use super::Random;
use super::onnx::{Attribute, Graph, Value};
use crate::error::Result;

/// The price of an example inside the margin.
const PENALTY: f32 = 3.0;
const CACHED_KERNELS: usize = 1 << 25;

pub struct Svm {
    /// The support vectors, each with its signed weight.
    vectors: Vec<(Vec<f32>, f32)>,
    gamma: f32,
}

impl Svm {
    /// Coordinate descent on the dual problem. Adding 1 to the kernel stands in for a bias, which
    /// frees each coordinate from the others.
    pub fn fit(
        rows: &[Vec<f32>],
        positive: &[bool],
        random: &mut Random,
        keep_going: &dyn Fn() -> Result<()>,
    ) -> Result<Self> {
        let gamma = 0.5 / rows[0].len() as f32;
        let (mut weights, mut decisions) = (vec![0.0_f32; rows.len()], vec![0.0_f32; rows.len()]);
        let (mut order, mut cache): (Vec<usize>, _) = ((0..rows.len()).collect(), HashMap::new());
        for _ in 0..500 {
            keep_going()?;
            order.shuffle(random);
            let mut largest = 0.0_f32;
            for &i in &order {
                let sign = if positive[i] { 1.0 } else { -1.0 };
                let weight = sign
                    * (sign * weights[i] + (1.0 - sign * decisions[i]) / 2.0).clamp(0.0, PENALTY);
                let change = weight - std::mem::replace(&mut weights[i], weight);
                if change != 0.0 {
                    let column: Vec<f32> = cache.remove(&i).unwrap_or_else(|| {
                        rows.iter()
                            .map(|row| kernel(gamma, row, &rows[i]))
                            .collect()
                    });
                    decisions
                        .iter_mut()
                        .zip(&column)
                        .for_each(|(decision, kernel)| *decision += change * kernel);
                    if weight != 0.0 && cache.len() * rows.len() < CACHED_KERNELS {
                        cache.insert(i, column);
                    }
                    largest = largest.max(change.abs());
                }
            }
            if largest < 1e-3 {
                break;
            }
        }
        let vectors = rows
            .iter()
            .zip(weights)
            .filter(|vector| vector.1 != 0.0)
            .map(|(row, weight)| (row.clone(), weight));
        Ok(Self {
            vectors: vectors.collect(),
            gamma,
        })
    }

    /// Positive for the positive class, and ±1 on the margin.
    pub fn decide(&self, row: &[f32]) -> f32 {
        self.vectors
            .iter()
            .map(|(vector, weight)| f64::from(weight * kernel(self.gamma, row, vector)))
            .sum::<f64>() as f32
    }

    /// Appends [`Self::decide`], with the squared distance expanded into matrix products.
    pub fn export(&self, graph: &mut Graph, x: &Value) -> Value {
        let (vectors, weights): (Vec<&Vec<f32>>, Vec<f32>) = self
            .vectors
            .iter()
            .map(|(vector, weight)| (vector, *weight))
            .unzip();
        // Each row meets `x` and then the squared length of `x`.
        let row = |vector: &&Vec<f32>| {
            vector
                .iter()
                .map(|value| 2.0 * self.gamma * value)
                .chain([-self.gamma])
                .collect::<Vec<_>>()
        };
        let matrix: Vec<f32> = vectors.iter().flat_map(row).collect();
        let bias: Vec<f32> = vectors
            .iter()
            .map(|vector| -self.gamma * vector.iter().map(|value| value * value).sum::<f32>())
            .collect();
        let length = graph.node("ReduceSumSquare", &[x], [Attribute::ints("axes", [1])]);
        let extended = graph.node("Concat", &[x, &length], [Attribute::int("axis", 1)]);
        let exponents = graph.affine(&extended, &matrix, &bias);
        let kernels = graph.node("Exp", &[&exponents], []);
        graph.affine(&kernels, &weights, &[weights.iter().sum()])
    }
}

fn kernel(gamma: f32, a: &[f32], b: &[f32]) -> f32 {
    1.0 + (-gamma * a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f32>()).exp()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ring_is_told_from_its_centre() {
        let point = |i: u8| {
            [f32::from(i).cos(), f32::from(i).sin()]
                .map(|x| x * if i.is_multiple_of(2) { 3.0 } else { 0.5 })
                .to_vec()
        };
        let (rows, positive): (Vec<_>, Vec<_>) = (0..80).map(|i| (point(i), i % 2 == 0)).unzip();
        let svm = Svm::fit(&rows, &positive, &mut crate::learn::random(1, &[]), &|| {
            Ok(())
        })
        .unwrap();
        assert!((svm.decide(&[0.0, -3.0]) - 1.0).abs() < 0.05 && svm.decide(&[0.1, 0.0]) < -1.0);
    }
}
