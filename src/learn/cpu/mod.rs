//! Forward and backward passes on the CPU.
//!
//! Examples are processed in groups of 16, one in each SIMD lane (see [`lanes`]). Each layer is an
//! [`Operator`]. The forward pass records every layer's output on a [`Tape`], and the backward pass
//! walks that tape in reverse (backpropagation).

mod lanes;
mod linear;
mod lstm;
mod operator;
mod pointwise;
mod pool;
mod stencil;
mod winograd;

use rand::Rng;

pub use self::lanes::LANES;
use self::lanes::{Lanes, grow_to, transpose_into_lanes};
use self::linear::Linear;
use self::lstm::Lstm;
pub use self::lstm::MEMORY_PLANES as LSTM_MEMORY_PLANES;
use self::operator::{Backward, Forward, Operator};
use self::pointwise::{Dropout, Join, Rectifier, Selu};
use self::pool::{MaxPool, MeanPool};
use self::winograd::Winograd;
use super::passes::Passes;
use super::{Activation, Architecture, Layer, Random, Stage};

pub struct CpuPasses {
    layers: Vec<CpuLayer>,
    /// The number of values in one example, including the side input.
    input_size: usize,
    /// How many of those belong to the main input.
    main_input_size: usize,
    /// The number of outputs for one example.
    output_size: usize,
    /// One for each group of a training batch. They are reused from batch to batch.
    tapes: Vec<Tape>,
    scratch: Vec<Lanes>,
    /// The gradients of a layer's output and of its input. They swap roles after each layer.
    gradient_buffers: [Vec<Lanes>; 2],
}

struct CpuLayer {
    stage: Stage,
    operator: Box<dyn Operator>,
}

/// What the forward pass of one group of examples keeps for its backward pass.
struct Tape {
    /// The main input, followed by the side input.
    input: Vec<Lanes>,
    /// One for each layer.
    records: Vec<LayerRecord>,
}

struct LayerRecord {
    output: Vec<Lanes>,
    memory: Vec<Lanes>,
    seed: Option<u32>,
}

impl CpuPasses {
    pub fn new(architecture: &Architecture) -> Self {
        let stages = architecture.stages();
        Self {
            layers: stages.into_iter().map(CpuLayer::new).collect(),
            input_size: architecture.inputs(),
            main_input_size: architecture.input.size(),
            output_size: architecture.outputs(),
            tapes: Vec::new(),
            scratch: Vec::new(),
            gradient_buffers: Default::default(),
        }
    }

    fn blank_tape(&self) -> Tape {
        let blank_record = |layer: &CpuLayer| LayerRecord {
            output: bytemuck::zeroed_vec(layer.stage.output.size()),
            memory: bytemuck::zeroed_vec(layer.operator.memory_size()),
            seed: None,
        };
        Tape {
            input: bytemuck::zeroed_vec(self.input_size),
            records: self.layers.iter().map(blank_record).collect(),
        }
    }

    /// Runs one group of examples through all layers, and returns the last layer's output.
    fn forward_group(
        &mut self,
        tape_index: usize,
        weights: &[f32],
        examples: &[f32],
        mut random: Option<&mut Random>,
    ) -> &[Lanes] {
        if tape_index == self.tapes.len() {
            self.tapes.push(self.blank_tape());
        }
        let tape = &mut self.tapes[tape_index];
        transpose_into_lanes(examples, &mut tape.input);

        let (mut input, side_input) = tape.input.split_at(self.main_input_size);
        for (layer, record) in self.layers.iter().zip(&mut tape.records) {
            record.seed = random.as_mut().map(Rng::next_u32);
            layer.operator.forward(Forward {
                weights: &weights[layer.stage.weights.clone()],
                input,
                side_input,
                output: &mut record.output,
                memory: &mut record.memory,
                scratch: &mut self.scratch,
                seed: record.seed,
            });
            input = &record.output;
        }
        input
    }

    /// Backpropagates one group of examples, from the last layer down to the first trainable one.
    fn backward_group(
        &mut self,
        tape_index: usize,
        weights: &[f32],
        output_gradients: &[f32],
        gradient: &mut [f32],
    ) {
        let frozen_weights = weights.len() - gradient.len();
        let is_frozen = |layer: &CpuLayer| layer.stage.weights.end <= frozen_weights;
        let first_trainable = self.layers.partition_point(is_frozen);

        let tape = &mut self.tapes[tape_index];
        let [mut output_buffer, mut input_buffer] = self.gradient_buffers.each_mut();
        transpose_into_lanes(output_gradients, grow_to(output_buffer, self.output_size));

        for index in (first_trainable..self.layers.len()).rev() {
            let CpuLayer { stage, operator } = &self.layers[index];
            let (earlier_records, later_records) = tape.records.split_at_mut(index);
            let record = &mut later_records[0];
            let input = match earlier_records.last() {
                Some(previous) => &previous.output[..],
                None => &tape.input[..self.main_input_size],
            };
            let input_gradient = if index > first_trainable {
                Some(grow_to(input_buffer, stage.input.size()))
            } else {
                None
            };
            let first_gradient = stage.weights.start - frozen_weights;

            operator.backward(Backward {
                weights: &weights[stage.weights.clone()],
                input,
                output: &record.output,
                memory: &mut record.memory,
                scratch: &mut self.scratch,
                seed: record.seed,
                output_gradient: &output_buffer[..stage.output.size()],
                input_gradient,
                weight_gradient: &mut gradient[first_gradient..][..stage.weights.len()],
            });
            // This layer's input is the output of the layer before it.
            std::mem::swap(&mut output_buffer, &mut input_buffer);
        }
    }
}

impl Passes for CpuPasses {
    fn forward(
        &mut self,
        weights: &[f32],
        examples: &[f32],
        mut random: Option<&mut Random>,
    ) -> Vec<f32> {
        let is_training = random.is_some();
        let mut outputs = Vec::with_capacity(examples.len() / self.input_size * self.output_size);
        for (index, group) in examples.chunks(LANES * self.input_size).enumerate() {
            // Where no backward pass follows, all groups can overwrite the same tape.
            let tape_index = if is_training { index } else { 0 };
            let used_lanes = group.len() / self.input_size;
            let output = self.forward_group(tape_index, weights, group, random.as_deref_mut());
            for lane in 0..used_lanes {
                outputs.extend(output.iter().map(|Lanes(values)| values[lane]));
            }
        }
        outputs
    }

    fn backward(&mut self, weights: &[f32], output_gradients: &[f32], gradient: &mut [f32]) {
        let groups = output_gradients.chunks(LANES * self.output_size);
        for (tape_index, group) in (0..self.tapes.len()).zip(groups) {
            self.backward_group(tape_index, weights, group, gradient);
        }
    }
}

impl CpuLayer {
    /// Chooses the operator that computes a stage.
    fn new(stage: Stage) -> Self {
        let Stage { input, output, .. } = stage;
        let plane_size = input.plane();
        let operator: Box<dyn Operator> = match stage.layer {
            Layer::Conv { kernel, .. } if Winograd::suits(input, output, kernel) => {
                Box::new(Winograd { input, output })
            }
            Layer::Conv { kernel, .. } => Box::new(Linear::convolution(input, output, kernel)),
            Layer::Dense { .. } => Box::new(Linear::dense(input, output)),
            Layer::Lstm {
                units,
                bidirectional,
                sequence,
            } => Box::new(Lstm::new(input, units, bidirectional, sequence)),
            Layer::MaxPool => Box::new(MaxPool { input }),
            Layer::MeanPool => Box::new(MeanPool { plane_size }),
            Layer::Join => Box::new(Join),
            Layer::Activation(Activation::Selu) => Box::new(Selu),
            Layer::Activation(Activation::Relu | Activation::Prelu) => {
                Box::new(Rectifier { plane_size })
            }
            Layer::Dropout { rate } => Box::new(Dropout { rate }),
        };
        Self { stage, operator }
    }
}

#[cfg(test)]
mod tests;
