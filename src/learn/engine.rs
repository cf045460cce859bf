//! A network together with its optimiser's state and the processor that runs it.

use rayon::prelude::*;

use super::cpu::CpuPasses;
use super::optimiser::{Step, TASK_WEIGHTS};
use super::passes::Passes;
use super::{Network, Optimiser, Random};
#[cfg(feature = "cuda")]
use super::{
    agreement,
    gpu::{self, CudaPasses},
};
use crate::error::Result;

/// The hardware that computes a network's passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Processor {
    Cpu,
    #[cfg(feature = "cuda")]
    Cuda,
}

impl Processor {
    /// What this build trains on if the machine has a GPU.
    #[cfg(feature = "cuda")]
    const WITH_GPU: Self = Self::Cuda;
    /// What this build trains on if the machine has a GPU.
    #[cfg(not(feature = "cuda"))]
    const WITH_GPU: Self = Self::Cpu;

    /// The processor for convolutional networks, given whether the machine has a working GPU.
    pub fn best(has_cuda: bool) -> Self {
        if has_cuda { Self::WITH_GPU } else { Self::Cpu }
    }
}

/// Runs a network and updates its weights.
pub struct Engine {
    pub network: Network,
    passes: Box<dyn Passes>,
    optimiser: Optimiser,
    /// One value for each trainable weight. Those are the network's last weights.
    gradient: Vec<f32>,
    /// The optimiser's running averages for the trainable weights.
    pub(super) moments: Vec<f32>,
}

impl Engine {
    /// Creates an engine on the CPU. Training leaves the first `frozen_layers` layers unchanged,
    /// counting only layers that have weights.
    pub fn new(network: Network, optimiser: Optimiser, frozen_layers: usize) -> Self {
        let stages = network.architecture.stages();
        let trainable_weights: usize = stages
            .iter()
            .map(|stage| stage.weights.len())
            .filter(|&count| count > 0)
            .skip(frozen_layers)
            .sum();
        Self {
            passes: Box::new(CpuPasses::new(&network.architecture)),
            network,
            optimiser,
            gradient: vec![0.0; trainable_weights],
            moments: vec![0.0; trainable_weights * optimiser.moments_per_weight()],
        }
    }

    /// Runs all further passes on `processor`. A network with layers that the GPU trainer lacks
    /// stays on the CPU. Fails if the GPU does not compute what the CPU does.
    pub fn move_to(&mut self, processor: Processor) -> Result<()> {
        let architecture = &self.network.architecture;
        self.passes = match processor {
            #[cfg(feature = "cuda")]
            Processor::Cuda if gpu::can_train(architecture) => {
                let frozen_weights = self.frozen_weights();
                let on_gpu = |architecture: &_| -> Box<dyn Passes> {
                    Box::new(CudaPasses::new(architecture, frozen_weights))
                };
                agreement::check(&self.network, frozen_weights, on_gpu)?;
                on_gpu(architecture)
            }
            _ => Box::new(CpuPasses::new(architecture)),
        };
        Ok(())
    }

    /// Computes the outputs for `examples`. Both are laid out one example after another.
    pub fn predict(&mut self, examples: &[f32]) -> Vec<f32> {
        self.passes.forward(&self.network.weights, examples, None)
    }

    /// Like [`Self::predict`], but applies dropout and prepares for [`Self::update_weights`].
    pub(super) fn forward_training(&mut self, examples: &[f32], random: &mut Random) -> Vec<f32> {
        let weights = &self.network.weights;
        self.passes.forward(weights, examples, Some(random))
    }

    /// Takes one optimiser step, given the gradient of the loss with respect to the outputs of the
    /// last [`Self::forward_training`].
    pub(super) fn update_weights(&mut self, output_gradients: &[f32], step: Step) {
        let frozen_weights = self.frozen_weights();
        let weights = &mut self.network.weights;
        let gradient = &mut self.gradient;

        gradient
            .par_chunks_mut(TASK_WEIGHTS)
            .for_each(|part| part.fill(0.0));
        self.passes.backward(weights, output_gradients, gradient);

        let trainable = &mut weights[frozen_weights..];
        self.optimiser
            .update(step, trainable, gradient, &mut self.moments);
    }

    fn frozen_weights(&self) -> usize {
        self.network.weights.len() - self.gradient.len()
    }
}
