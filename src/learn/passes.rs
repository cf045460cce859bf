//! The interface that the CPU and GPU trainers share.

use super::Random;

/// The forward and backward passes of one architecture. The weights belong to the caller.
///
/// Inputs, outputs and output gradients are laid out one example after another.
pub trait Passes: Send {
    /// Computes the outputs for `examples`. If `random` is given, this is a training pass: dropout
    /// is applied, and [`Self::backward`] may follow.
    fn forward(
        &mut self,
        weights: &[f32],
        examples: &[f32],
        random: Option<&mut Random>,
    ) -> Vec<f32>;

    /// Backpropagates through the last training pass, and adds the result to `gradient`.
    ///
    /// `gradient` covers the last `gradient.len()` weights. The layers before those are frozen, so
    /// the pass stops when it reaches them.
    fn backward(&mut self, weights: &[f32], output_gradients: &[f32], gradient: &mut [f32]);
}
