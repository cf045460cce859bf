//! A network, its optimiser's state, and the processor that runs them.

use super::cpu::CpuPasses;
use super::optimiser::Step;
use super::{Architecture, Network, Optimiser, Random};

pub(super) trait Passes: Send {
    /// The outputs for `examples`, both example by example. With `random`, this is a training
    /// pass: dropout acts, and [`Self::backward`] may follow.
    fn forward(
        &mut self,
        weights: &[f32],
        examples: &[f32],
        random: Option<&mut Random>,
    ) -> Vec<f32>;

    /// Adds to `gradient`, which stands for the last `gradient.len()` weights. The layers before
    /// those are frozen, and the pass stops short of them.
    fn backward(&mut self, weights: &[f32], output_gradients: &[f32], gradient: &mut [f32]);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Processor {
    Cpu,
    #[cfg(feature = "cuda")]
    Cuda,
}

impl Processor {
    /// Where convolutional networks train, on a machine that does or does not have a working GPU.
    pub fn best(has_cuda: bool) -> Self {
        match has_cuda {
            #[cfg(feature = "cuda")]
            true => Self::Cuda,
            _ => Self::Cpu,
        }
    }

    #[cfg_attr(not(feature = "cuda"), expect(unused_variables))]
    fn passes(self, architecture: &Architecture, frozen: usize) -> Box<dyn Passes> {
        #[cfg(feature = "cuda")]
        if self == Self::Cuda
            && let Some(passes) =
                super::gpu::BurnPasses::<burn::backend::Cuda>::new(architecture, frozen)
        {
            return Box::new(passes);
        }
        Box::new(CpuPasses::new(architecture))
    }
}

pub struct Engine {
    pub network: Network,
    passes: Box<dyn Passes>,
    optimiser: Optimiser,
    gradient: Vec<f32>,
    pub(super) moments: Vec<f32>,
}

impl Engine {
    /// An engine on the CPU. The first `frozen` layers with weights keep them.
    pub fn new(network: Network, optimiser: Optimiser, frozen: usize) -> Self {
        let stages = network.architecture.stages();
        let learning: usize = stages
            .iter()
            .map(|stage| stage.weights.len())
            .filter(|&count| count > 0)
            .skip(frozen)
            .sum();
        Self {
            passes: Box::new(CpuPasses::new(&network.architecture)),
            network,
            optimiser,
            gradient: vec![0.0; learning],
            moments: vec![0.0; learning * optimiser.moments()],
        }
    }

    pub fn move_to(&mut self, processor: Processor) {
        self.passes = processor.passes(
            &self.network.architecture,
            self.network.weights.len() - self.gradient.len(),
        );
    }

    /// The outputs for `examples`, both example by example.
    pub fn predict(&mut self, examples: &[f32]) -> Vec<f32> {
        self.passes.forward(&self.network.weights, examples, None)
    }

    pub(super) fn forward(&mut self, examples: &[f32], random: &mut Random) -> Vec<f32> {
        self.passes
            .forward(&self.network.weights, examples, Some(random))
    }

    /// Learns from the gradient of the loss with respect to the last [`Self::forward`]'s outputs.
    pub(super) fn learn(&mut self, output_gradients: &[f32], step: Step) {
        let weights = &mut self.network.weights;
        self.gradient.fill(0.0);
        self.passes
            .backward(weights, output_gradients, &mut self.gradient);
        let frozen = weights.len() - self.gradient.len();
        self.optimiser.update(
            step,
            &mut weights[frozen..],
            &self.gradient,
            &mut self.moments,
        );
    }
}
