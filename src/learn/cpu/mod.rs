//! Forward and backward passes on the CPU.
//!
//! Sixteen examples travel together, one in each SIMD lane. Every layer is then plain scalar
//! arithmetic on vectors, and no lane idles however few units or channels it has.

mod lanes;
mod linear;
mod lstm;
mod pointwise;
mod pool;
mod stencil;
mod winograd;

use rand::Rng;

use self::lanes::{LANES, Lanes};
use super::engine::Passes;
use super::{Activation, Architecture, Layer, Random, Shape, Stage};

trait Operator: Send + Sync {
    /// How many values the forward pass leaves for the backward pass, beside input and output.
    fn memory(&self) -> usize {
        0
    }

    fn forward(&self, pass: Forward<'_>);

    /// Overwrites the input's gradient, and adds to the weights'.
    fn backward(&self, pass: Backward<'_>);
}

struct Forward<'a> {
    weights: &'a [f32],
    input: &'a [Lanes],
    side: &'a [Lanes],
    output: &'a mut [Lanes],
    memory: &'a mut [Lanes],
    scratch: &'a mut Vec<Lanes>,
    /// Set while training.
    seed: Option<u32>,
}

struct Backward<'a> {
    weights: &'a [f32],
    input: &'a [Lanes],
    output: &'a [Lanes],
    memory: &'a mut [Lanes],
    scratch: &'a mut Vec<Lanes>,
    seed: Option<u32>,
    output_gradient: &'a [Lanes],
    /// Absent where nothing before this layer learns.
    input_gradient: Option<&'a mut [Lanes]>,
    weight_gradient: &'a mut [f32],
}

fn operator(
    &Stage {
        layer,
        input,
        output,
        ..
    }: &Stage,
) -> Box<dyn Operator> {
    match layer {
        Layer::Conv {
            kernel: [3, 3],
            filters,
        } if filters.min(input.channels) >= winograd::LEAST_CHANNELS => {
            Box::new(winograd::Winograd { input, output })
        }
        Layer::Conv { kernel, .. } => Box::new(linear::Linear::new(input, output, kernel)),
        Layer::Dense { .. } => Box::new(linear::Linear::new(
            Shape::flat(input.size()),
            output,
            [1, 1],
        )),
        Layer::Lstm {
            units,
            bidirectional,
            sequence,
        } => Box::new(lstm::Lstm::new(input, units, bidirectional, sequence)),
        Layer::MaxPool => Box::new(pool::MaxPool { input }),
        Layer::MeanPool => Box::new(pool::MeanPool {
            plane: input.plane(),
        }),
        Layer::Join => Box::new(pointwise::Join),
        Layer::Activation(Activation::Selu) => Box::new(pointwise::Selu),
        Layer::Activation(_) => Box::new(pointwise::Rectifier {
            plane: input.plane(),
        }),
        Layer::Dropout { rate } => Box::new(pointwise::Dropout { rate }),
    }
}

/// What the forward pass of sixteen examples leaves for their backward pass.
struct Tape {
    example: Vec<Lanes>,
    records: Vec<Record>,
}

struct Record {
    output: Vec<Lanes>,
    memory: Vec<Lanes>,
    seed: Option<u32>,
}

pub struct CpuPasses {
    stages: Vec<(Stage, Box<dyn Operator>)>,
    main_inputs: usize,
    inputs: usize,
    outputs: usize,
    tapes: Vec<Tape>,
    scratch: Vec<Lanes>,
    gradients: [Vec<Lanes>; 2],
}

impl CpuPasses {
    pub fn new(architecture: &Architecture) -> Self {
        Self {
            stages: architecture
                .stages()
                .into_iter()
                .map(|stage| (stage.clone(), operator(&stage)))
                .collect(),
            main_inputs: architecture.input.size(),
            inputs: architecture.inputs(),
            outputs: architecture.outputs(),
            tapes: Vec::new(),
            scratch: Vec::new(),
            gradients: Default::default(),
        }
    }

    fn blank_tape(&self) -> Tape {
        let record = |(stage, operator): &(Stage, Box<dyn Operator>)| Record {
            output: bytemuck::zeroed_vec(stage.output.size()),
            memory: bytemuck::zeroed_vec(operator.memory()),
            seed: None,
        };
        Tape {
            example: bytemuck::zeroed_vec(self.inputs),
            records: self.stages.iter().map(record).collect(),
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
        let mut outputs = Vec::with_capacity(examples.len() / self.inputs * self.outputs);
        for (group, examples) in examples.chunks(LANES * self.inputs).enumerate() {
            let group = if random.is_some() { group } else { 0 };
            if group == self.tapes.len() {
                self.tapes.push(self.blank_tape());
            }
            let Tape { example, records } = &mut self.tapes[group];
            into_lanes(examples, example);
            let (mut input, side) = example.split_at(self.main_inputs);
            for (
                (stage, operator),
                Record {
                    output,
                    memory,
                    seed,
                },
            ) in self.stages.iter().zip(records)
            {
                *seed = random.as_mut().map(Rng::next_u32);
                let weights = &weights[stage.weights.clone()];
                operator.forward(Forward {
                    weights,
                    input,
                    side,
                    output,
                    memory,
                    scratch: &mut self.scratch,
                    seed: *seed,
                });
                input = output;
            }
            for lane in 0..examples.len() / self.inputs {
                outputs.extend(input.iter().map(|value| value.0[lane]));
            }
        }
        outputs
    }

    fn backward(&mut self, weights: &[f32], output_gradients: &[f32], gradient: &mut [f32]) {
        let frozen = weights.len() - gradient.len();
        let first = self
            .stages
            .iter()
            .take_while(|(stage, _)| stage.weights.end <= frozen)
            .count();
        for (tape, output_gradients) in self
            .tapes
            .iter_mut()
            .zip(output_gradients.chunks(LANES * self.outputs))
        {
            let [mut after, mut before] = self.gradients.each_mut();
            into_lanes(output_gradients, room(after, self.outputs));
            for (index, (stage, operator)) in self.stages.iter().enumerate().skip(first).rev() {
                let (earlier, later) = tape.records.split_at_mut(index);
                let Record {
                    output,
                    memory,
                    seed,
                } = &mut later[0];
                operator.backward(Backward {
                    weights: &weights[stage.weights.clone()],
                    input: earlier
                        .last()
                        .map_or(&tape.example[..self.main_inputs], |record| &record.output),
                    output,
                    memory,
                    scratch: &mut self.scratch,
                    seed: *seed,
                    output_gradient: &after[..stage.output.size()],
                    input_gradient: (index > first).then(|| room(before, stage.input.size())),
                    weight_gradient: &mut gradient
                        [stage.weights.start - frozen..stage.weights.end - frozen],
                });
                std::mem::swap(&mut after, &mut before);
            }
        }
    }
}

fn room(buffer: &mut Vec<Lanes>, size: usize) -> &mut [Lanes] {
    buffer.resize(size.max(buffer.len()), Lanes::ZERO);
    &mut buffer[..size]
}

/// Transposes up to sixteen rows. Lanes without a row become zero, and so add no gradient.
fn into_lanes(rows: &[f32], lanes: &mut [Lanes]) {
    if rows.len() < LANES * lanes.len() {
        lanes.fill(Lanes::ZERO);
    }
    let length = lanes.len();
    for (block, lanes) in lanes.chunks_mut(256).enumerate() {
        for (lane, row) in rows.chunks_exact(length).take(LANES).enumerate() {
            for (target, value) in lanes.iter_mut().zip(&row[block * 256..]) {
                target.0[lane] = *value;
            }
        }
    }
}

#[cfg(test)]
mod tests;
