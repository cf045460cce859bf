//! The interface of a layer on the CPU.

use super::lanes::Lanes;

/// The forward and backward computation of one layer, for one group of examples.
///
/// An operator knows only its shapes. Weights and buffers are lent to it for each call.
pub trait Operator: Send + Sync {
    /// How many values the forward pass keeps for the backward pass, besides input and output.
    fn memory_size(&self) -> usize {
        0
    }

    /// Overwrites the output.
    fn forward(&self, pass: Forward<'_>);

    /// Overwrites the input's gradient, and adds to the weights' gradient.
    fn backward(&self, pass: Backward<'_>);
}

/// The arguments of [`Operator::forward`].
pub struct Forward<'a> {
    /// This layer's weights.
    pub weights: &'a [f32],
    pub input: &'a [Lanes],
    /// The network's side input, which only the join layer reads.
    pub side_input: &'a [Lanes],
    pub output: &'a mut [Lanes],
    /// [`Operator::memory_size`] values, which the backward pass gets back unchanged.
    pub memory: &'a mut [Lanes],
    /// A buffer that all layers share. Its length and contents are arbitrary.
    pub scratch: &'a mut Vec<Lanes>,
    /// The seed of the dropout mask. It is set only while training.
    pub seed: Option<u32>,
}

/// The arguments of [`Operator::backward`]. All gradients are those of the loss, and the other
/// fields are as the [`Forward`] pass left them.
pub struct Backward<'a> {
    pub weights: &'a [f32],
    pub input: &'a [Lanes],
    pub output: &'a [Lanes],
    pub memory: &'a mut [Lanes],
    pub scratch: &'a mut Vec<Lanes>,
    pub seed: Option<u32>,
    pub output_gradient: &'a [Lanes],
    /// `None` if no earlier layer is trained, so that nothing would read it.
    pub input_gradient: Option<&'a mut [Lanes]>,
    pub weight_gradient: &'a mut [f32],
}
