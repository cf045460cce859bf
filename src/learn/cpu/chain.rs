//! A network's layers, and the passes of one group of examples through them.
//!
//! Each layer is an [`Operator`]. The forward pass records every layer's output on a [`Tape`], and the
//! backward pass walks that tape in reverse (backpropagation).

use rand::Rng;

use super::lanes::{Lanes, grow_to, transpose_into_lanes, zeroed};
use super::linear::Linear;
use super::lstm::Lstm;
use super::operator::{Backward, Forward, Operator};
use super::pointwise::{Dropout, Join, Rectifier, Selu};
use super::pool::{MaxPool, MeanPool};
use super::winograd::Winograd;
use crate::learn::{Activation, Architecture, Layer, Random, Stage};

pub struct Chain {
    layers: Vec<CpuLayer>,
    /// The number of values in one example, including the side input.
    pub input_size: usize,
    /// How many of those belong to the main input.
    main_input_size: usize,
    /// The number of outputs for one example.
    pub output_size: usize,
}

struct CpuLayer {
    stage: Stage,
    operator: Box<dyn Operator>,
}

/// What the forward pass of one group of examples keeps for its backward pass.
pub struct Tape {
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

/// The buffers that a pass needs only while it runs.
#[derive(Default)]
pub struct Workspace {
    scratch: Vec<Lanes>,
    /// The gradients of a layer's output and of its input. They swap roles after each layer.
    gradient_buffers: [Vec<Lanes>; 2],
}

impl Tape {
    /// Draws the dropout masks of the next pass. Without `random`, that has no dropout.
    pub fn draw_seeds(&mut self, mut random: Option<&mut Random>) {
        for record in &mut self.records {
            record.seed = random.as_mut().map(Rng::next_u32);
        }
    }
}

impl Chain {
    pub fn new(architecture: &Architecture) -> Self {
        let stages = architecture.stages();
        Self {
            layers: stages.into_iter().map(CpuLayer::new).collect(),
            input_size: architecture.inputs(),
            main_input_size: architecture.input.size(),
            output_size: architecture.outputs(),
        }
    }

    pub fn blank_tape(&self) -> Tape {
        let blank_record = |layer: &CpuLayer| LayerRecord {
            output: zeroed(layer.stage.output.size()),
            memory: zeroed(layer.operator.memory_size()),
            seed: None,
        };
        Tape {
            input: zeroed(self.input_size),
            records: self.layers.iter().map(blank_record).collect(),
        }
    }

    /// Runs one group of `examples` through all layers. `outputs` gets the last layer's, one example
    /// after another.
    pub fn forward(
        &self,
        weights: &[f32],
        examples: &[f32],
        tape: &mut Tape,
        workspace: &mut Workspace,
        outputs: &mut [f32],
    ) {
        transpose_into_lanes(examples, &mut tape.input);

        let (mut input, side_input) = tape.input.split_at(self.main_input_size);
        for (layer, record) in self.layers.iter().zip(&mut tape.records) {
            layer.operator.forward(Forward {
                weights: &weights[layer.stage.weights.clone()],
                input,
                side_input,
                output: &mut record.output,
                memory: &mut record.memory,
                scratch: &mut workspace.scratch,
                seed: record.seed,
            });
            input = &record.output;
        }

        for (lane, example_outputs) in outputs.chunks_exact_mut(self.output_size).enumerate() {
            for (output, Lanes(values)) in example_outputs.iter_mut().zip(input) {
                *output = values[lane];
            }
        }
    }

    /// Backpropagates one group of examples, from the last layer down to the first trainable one.
    pub fn backward(
        &self,
        weights: &[f32],
        output_gradients: &[f32],
        tape: &mut Tape,
        workspace: &mut Workspace,
        gradient: &mut [f32],
    ) {
        let frozen_weights = weights.len() - gradient.len();
        let is_frozen = |layer: &CpuLayer| layer.stage.weights.end <= frozen_weights;
        let first_trainable = self.layers.partition_point(is_frozen);

        let [mut output_buffer, mut input_buffer] = workspace.gradient_buffers.each_mut();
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
                scratch: &mut workspace.scratch,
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
