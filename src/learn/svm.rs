//! A soft-margin support-vector machine for two classes, with a Gaussian (RBF) kernel.
//!
//! Given standardised rows `xᵢ` with labels `yᵢ = ±1`, the machine's decision function is
//!
//! ```text
//! f(x) = Σᵢ αᵢ·yᵢ·K(xᵢ, x)        K(a, b) = 1 + exp(−γ·‖a − b‖²)
//! ```
//!
//! The 1 in the kernel takes the place of a separate bias. The rows with `αᵢ > 0` are the support
//! vectors, and only they are kept.

use std::collections::HashMap;

use rand::seq::SliceRandom;

use super::Random;
use super::onnx::{Attribute, Graph, Value};
use crate::error::Result;

/// C: the cost of a row inside the margin, and so the upper bound of each α.
const PENALTY: f32 = 3.0;
/// γ is this divided by the number of columns. The squared distance between two standardised rows
/// averages twice that number, so the kernel's exponent averages −1.
const GAMMA_TIMES_COLUMNS: f32 = 0.5;
/// K(x, x), which is 1 + exp(0) for every x.
const KERNEL_DIAGONAL: f32 = 2.0;
/// The solver has converged when no α changes by this much in a whole pass over the rows.
const TOLERANCE: f32 = 1e-3;
/// The solver stops after this many passes, even if it has not converged.
const MAX_PASSES: usize = 500;
/// The size of the cache of kernel columns, in values: 128 MiB.
const MAX_CACHED_VALUES: usize = 1 << 25;

pub struct Svm {
    support_vectors: Vec<SupportVector>,
    gamma: f32,
}

struct SupportVector {
    row: Vec<f32>,
    /// α·y
    weight: f32,
}

impl Svm {
    /// Trains a machine on standardised `rows`. `check_cancelled` is called before each pass.
    ///
    /// This solves the dual problem
    ///
    /// ```text
    /// maximise  Σᵢ αᵢ − ½·Σᵢ Σⱼ αᵢ·αⱼ·yᵢ·yⱼ·K(xᵢ, xⱼ)    subject to  0 ≤ αᵢ ≤ C
    /// ```
    ///
    /// by dual coordinate descent (Hsieh et al., 2008), visiting the rows in random order. A
    /// separate bias would add the constraint `Σᵢ αᵢ·yᵢ = 0`, which is why sequential minimal
    /// optimisation (SMO) has to move two α at a time. Without it, each step can move a single α
    /// to its optimum:
    ///
    /// ```text
    /// αᵢ ← clamp(αᵢ + (1 − yᵢ·f(xᵢ)) / K(xᵢ, xᵢ), 0, C)
    /// ```
    pub fn fit(
        rows: &[Vec<f32>],
        positive: &[bool],
        random: &mut Random,
        check_cancelled: &dyn Fn() -> Result<()>,
    ) -> Result<Self> {
        let mut solver = DualSolver::new(rows, positive);
        let mut order: Vec<usize> = (0..rows.len()).collect();
        for _ in 0..MAX_PASSES {
            check_cancelled()?;
            order.shuffle(random);
            let mut largest_change = 0.0_f32;
            for &i in &order {
                let change = solver.optimise_coordinate(i);
                largest_change = largest_change.max(change.abs());
            }
            if largest_change < TOLERANCE {
                break;
            }
        }
        Ok(solver.into_svm())
    }

    /// The decision function. It is positive for the positive class, and ±1 on the margin.
    pub fn decide(&self, row: &[f32]) -> f32 {
        let terms = self
            .support_vectors
            .iter()
            .map(|vector| vector.weight * kernel(self.gamma, row, &vector.row));
        terms.map(f64::from).sum::<f64>() as f32
    }

    /// Appends the nodes that compute [`Self::decide`] for each row of `x`.
    ///
    /// For a support vector `v`, the kernel's exponent expands to `2γ·v·x − γ·‖x‖² − γ·‖v‖²`. With
    /// `‖x‖²` appended to `x`, all exponents are therefore one matrix product plus a bias.
    pub fn export(&self, graph: &mut Graph, x: &Value) -> Value {
        let mut matrix = Vec::new();
        let mut bias = Vec::new();
        let mut weights = Vec::new();
        for SupportVector { row, weight } in &self.support_vectors {
            matrix.extend(row.iter().map(|value| 2.0 * self.gamma * value));
            matrix.push(-self.gamma);
            let squared_norm: f32 = row.iter().map(|value| value * value).sum();
            bias.push(-self.gamma * squared_norm);
            weights.push(*weight);
        }

        let squared_norm = graph.node("ReduceSumSquare", &[x], [Attribute::ints("axes", [1])]);
        let extended = graph.node("Concat", &[x, &squared_norm], [Attribute::int("axis", 1)]);
        let exponents = graph.affine(&extended, &matrix, &bias);
        let gaussians = graph.node("Exp", &[&exponents], []);
        // The 1 in each kernel contributes the sum of the weights.
        graph.affine(&gaussians, &weights, &[weights.iter().sum()])
    }
}

/// The state of the coordinate descent in [`Svm::fit`].
struct DualSolver<'a> {
    rows: &'a [Vec<f32>],
    positive: &'a [bool],
    gamma: f32,
    /// α·y for each row.
    weights: Vec<f32>,
    /// f(x) for each row, kept up to date with the weights.
    decisions: Vec<f32>,
    /// Columns of the kernel matrix, by the index of their support vector.
    cached_columns: HashMap<usize, Vec<f32>>,
}

impl<'a> DualSolver<'a> {
    fn new(rows: &'a [Vec<f32>], positive: &'a [bool]) -> Self {
        Self {
            rows,
            positive,
            gamma: GAMMA_TIMES_COLUMNS / rows[0].len() as f32,
            weights: vec![0.0; rows.len()],
            decisions: vec![0.0; rows.len()],
            cached_columns: HashMap::new(),
        }
    }

    /// Moves αᵢ to its optimum while all other α stay fixed. Returns the change of its weight.
    fn optimise_coordinate(&mut self, i: usize) -> f32 {
        let label = if self.positive[i] { 1.0 } else { -1.0 };
        let alpha = label * self.weights[i];
        let gradient = 1.0 - label * self.decisions[i];
        let new_alpha = (alpha + gradient / KERNEL_DIAGONAL).clamp(0.0, PENALTY);

        let new_weight = label * new_alpha;
        let change = new_weight - self.weights[i];
        self.weights[i] = new_weight;
        if change != 0.0 {
            self.update_decisions(i, change);
        }
        change
    }

    /// Updates every row's decision after the weight of row `i` has moved by `change`.
    fn update_decisions(&mut self, i: usize, change: f32) {
        let cached = self.cached_columns.remove(&i);
        let column = cached.unwrap_or_else(|| self.kernel_column(i));
        for (decision, similarity) in self.decisions.iter_mut().zip(&column) {
            *decision += change * similarity;
        }

        let is_support_vector = self.weights[i] != 0.0;
        let cached_values = self.cached_columns.len() * self.rows.len();
        if is_support_vector && cached_values < MAX_CACHED_VALUES {
            self.cached_columns.insert(i, column);
        }
    }

    fn kernel_column(&self, i: usize) -> Vec<f32> {
        let similarity = |row: &Vec<f32>| kernel(self.gamma, row, &self.rows[i]);
        self.rows.iter().map(similarity).collect()
    }

    fn into_svm(self) -> Svm {
        let mut support_vectors = Vec::new();
        for (row, weight) in self.rows.iter().zip(self.weights) {
            if weight != 0.0 {
                let row = row.clone();
                support_vectors.push(SupportVector { row, weight });
            }
        }
        Svm {
            support_vectors,
            gamma: self.gamma,
        }
    }
}

fn kernel(gamma: f32, a: &[f32], b: &[f32]) -> f32 {
    let squared_distance: f32 = a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum();
    1.0 + (-gamma * squared_distance).exp()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::random;

    #[test]
    fn a_ring_is_separated_from_its_centre() {
        let mut rows = Vec::new();
        let mut positive = Vec::new();
        for i in 0..80_u8 {
            let is_on_ring = i.is_multiple_of(2);
            let radius = if is_on_ring { 3.0 } else { 0.5 };
            let angle = f32::from(i);
            rows.push(vec![angle.cos() * radius, angle.sin() * radius]);
            positive.push(is_on_ring);
        }

        let svm = Svm::fit(&rows, &positive, &mut random(1, &[]), &|| Ok(())).unwrap();

        assert!((svm.decide(&[0.0, -3.0]) - 1.0).abs() < 0.05);
        assert!(svm.decide(&[0.1, 0.0]) < -1.0);
    }
}
