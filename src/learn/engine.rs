//! A network, its optimiser's state, and the device that runs them.

use super::cpu::Passes;
use super::optimiser::Step;
use super::{Network, Optimiser, Random};

pub struct Engine {
    pub network: Network,
    passes: Passes,
    optimiser: Optimiser,
    gradient: Vec<f32>,
    pub(super) moments: Vec<f32>,
}

impl Engine {
    /// The first `frozen` layers with weights keep them.
    pub fn new(network: Network, optimiser: Optimiser, frozen: usize) -> Self {
        let stages = network.architecture.stages();
        let learning: usize =
            stages.iter().map(|stage| stage.weights.len()).filter(|&count| count > 0).skip(frozen).sum();
        Self {
            passes: Passes::new(&network.architecture),
            network,
            optimiser,
            gradient: vec![0.0; learning],
            moments: vec![0.0; learning * optimiser.moments()],
        }
    }

    /// The outputs for `examples`, both example by example.
    pub fn predict(&mut self, examples: &[f32]) -> Vec<f32> {
        self.passes.forward(&self.network.weights, examples, None)
    }

    pub(super) fn forward(&mut self, examples: &[f32], random: &mut Random) -> Vec<f32> {
        self.passes.forward(&self.network.weights, examples, Some(random))
    }

    /// Learns from the gradient of the loss with respect to the last [`Self::forward`]'s outputs.
    pub(super) fn learn(&mut self, output_gradients: &[f32], step: Step) {
        let weights = &mut self.network.weights;
        self.gradient.fill(0.0);
        self.passes.backward(weights, output_gradients, &mut self.gradient);
        let frozen = weights.len() - self.gradient.len();
        self.optimiser.update(step, &mut weights[frozen..], &self.gradient, &mut self.moments);
    }
}
