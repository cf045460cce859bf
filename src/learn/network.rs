//! An architecture with its weights, and the values that they start from.

use rand_distr::{Distribution, StandardNormal};

use super::architecture::{WeightTensor, lstm_gate};
use super::{Architecture, Layer, Random};

/// The value of the paper that introduced PReLU (He et al., 2015).
const INITIAL_PRELU_SLOPE: f32 = 0.25;
/// Opens an LSTM's forget gates, so that its cells start out remembering.
const INITIAL_FORGET_BIAS: f32 = 1.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Network {
    pub architecture: Architecture,
    /// The weights of all layers, one layer after another.
    pub weights: Vec<f32>,
}

impl Network {
    /// Creates an untrained network. Its matrices get He initialisation: normally distributed
    /// values with mean 0 and variance 2 / inputs.
    pub fn new(architecture: Architecture, random: &mut Random) -> Self {
        let mut weights = Vec::with_capacity(architecture.weights());
        for stage in architecture.stages() {
            for tensor in stage.layer.tensors(stage.input) {
                match tensor {
                    WeightTensor::Matrix { rows, columns } => {
                        let deviation = (2.0 / columns as f32).sqrt();
                        for _ in 0..rows * columns {
                            let normal: f32 = StandardNormal.sample(random);
                            weights.push(normal * deviation);
                        }
                    }
                    WeightTensor::Vector { length } => {
                        let values = (0..length).map(|i| initial_vector_value(stage.layer, i));
                        weights.extend(values);
                    }
                }
            }
        }
        Self {
            architecture,
            weights,
        }
    }

    /// The weights of the last layer that has any.
    pub fn head_mut(&mut self) -> &mut [f32] {
        let stages = self.architecture.stages();
        match stages.into_iter().rfind(|stage| !stage.weights.is_empty()) {
            Some(head) => &mut self.weights[head.weights],
            None => &mut [],
        }
    }
}

/// The starting value of one of a layer's biases or slopes.
fn initial_vector_value(layer: Layer, index: usize) -> f32 {
    match layer {
        Layer::Lstm { units, .. } if index / units == lstm_gate::FORGET => INITIAL_FORGET_BIAS,
        Layer::Activation(_) => INITIAL_PRELU_SLOPE,
        _ => 0.0,
    }
}
