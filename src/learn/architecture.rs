//! The description of a network: its layers, the shapes between them, and the layout of their
//! weights.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The order of an LSTM's gates in its weights, which is that of ONNX.
pub mod lstm_gate {
    pub const INPUT: usize = 0;
    pub const OUTPUT: usize = 1;
    pub const FORGET: usize = 2;
    /// The candidate for the new cell value, which ONNX calls the cell gate.
    pub const CANDIDATE: usize = 3;
    pub const COUNT: usize = 4;
}

/// In how many directions an LSTM reads its sequence.
pub fn lstm_directions(bidirectional: bool) -> usize {
    if bidirectional { 2 } else { 1 }
}

/// The dimensions of one example's values, which are stored channel by channel and then row by row.
/// A sequence has one row, with a column for each time step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub channels: usize,
    pub height: usize,
    pub width: usize,
}

impl Shape {
    pub const fn new(channels: usize, height: usize, width: usize) -> Self {
        Self {
            channels,
            height,
            width,
        }
    }

    /// The shape of a plain vector: one value in each channel.
    pub const fn flat(size: usize) -> Self {
        Self::new(size, 1, 1)
    }

    /// The number of values in one channel. Those values are called a plane.
    pub const fn plane(self) -> usize {
        self.height * self.width
    }

    /// The number of values in all channels.
    pub const fn size(self) -> usize {
        self.channels * self.plane()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Activation {
    Relu,
    Selu,
    /// With one learned slope for each channel.
    Prelu,
}

/// One layer of a network, independent of the shape of its input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layer {
    /// A convolution with stride 1, padded with zeros so that it keeps the height and width.
    Conv {
        filters: usize,
        /// The kernel's height and width. Both are odd.
        kernel: [usize; 2],
    },
    /// The maximum of each square of 2 × 2 values.
    MaxPool,
    /// The mean of each channel (global average pooling).
    MeanPool,
    /// Flattens the input, and appends the side input to it.
    Join,
    /// A fully connected layer over the flattened input.
    Dense {
        units: usize,
    },
    /// A long short-term memory that reads the input's columns as time steps.
    Lstm {
        units: usize,
        bidirectional: bool,
        /// Whether the output holds the state of every step, or only the final state.
        sequence: bool,
    },
    Activation(Activation),
    /// Sets a random share `rate` of the values to zero while training.
    Dropout {
        rate: f32,
    },
}

impl Layer {
    fn output_shape(self, input: Shape, side_inputs: usize) -> Shape {
        match self {
            Self::Conv { filters, .. } => Shape::new(filters, input.height, input.width),
            Self::MaxPool => Shape::new(input.channels, input.height / 2, input.width / 2),
            Self::MeanPool => Shape::flat(input.channels),
            Self::Join => Shape::flat(input.size() + side_inputs),
            Self::Dense { units } => Shape::flat(units),
            Self::Lstm {
                units,
                bidirectional,
                sequence,
            } => {
                let steps = if sequence { input.width } else { 1 };
                Shape::new(units * lstm_directions(bidirectional), 1, steps)
            }
            Self::Activation(_) | Self::Dropout { .. } => input,
        }
    }

    /// The layer's weight tensors, in the order in which they are stored. Their layouts are those
    /// of ONNX.
    pub(super) fn tensors(self, input: Shape) -> Vec<WeightTensor> {
        let matrix = |rows, columns| WeightTensor::Matrix { rows, columns };
        let vector = |length| WeightTensor::Vector { length };
        match self {
            Self::Conv { filters, kernel } => {
                let [height, width] = kernel;
                let filter_size = input.channels * height * width;
                vec![matrix(filters, filter_size), vector(filters)]
            }
            Self::Dense { units } => vec![matrix(units, input.size()), vector(units)],
            Self::Lstm {
                units,
                bidirectional,
                ..
            } => {
                let rows = lstm_gate::COUNT * units;
                let from_input = matrix(rows, input.channels);
                let from_state = matrix(rows, units);
                [from_input, from_state, vector(rows)].repeat(lstm_directions(bidirectional))
            }
            Self::Activation(Activation::Prelu) => vec![vector(input.channels)],
            Self::Activation(Activation::Relu | Activation::Selu)
            | Self::MaxPool
            | Self::MeanPool
            | Self::Join
            | Self::Dropout { .. } => Vec::new(),
        }
    }
}

/// The dimensions of one part of a layer's weights.
#[derive(Clone, Copy)]
pub enum WeightTensor {
    /// A row-major matrix, with a row for each output and a column for each input.
    Matrix { rows: usize, columns: usize },
    /// Biases, or the slopes of a PReLU.
    Vector { length: usize },
}

impl WeightTensor {
    fn size(self) -> usize {
        match self {
            Self::Matrix { rows, columns } => rows * columns,
            Self::Vector { length } => length,
        }
    }
}

/// A layer within an architecture, where its shapes and the position of its weights are known.
#[derive(Clone, Debug)]
pub struct Stage {
    pub layer: Layer,
    pub input: Shape,
    pub output: Shape,
    /// The layer's range in the network's flat list of weights.
    pub weights: Range<usize>,
}

impl Stage {
    /// The rows and columns of each weight tensor, in the order in which they are stored. A vector,
    /// such as a bias, has `None` for its columns.
    pub fn matrices(&self) -> Vec<(usize, Option<usize>)> {
        let dimensions = |tensor| match tensor {
            WeightTensor::Matrix { rows, columns } => (rows, Some(columns)),
            WeightTensor::Vector { length } => (length, None),
        };
        let tensors = self.layer.tensors(self.input);
        tensors.into_iter().map(dimensions).collect()
    }
}

/// A network without its weights.
#[derive(Clone, Debug, PartialEq)]
pub struct Architecture {
    /// The shape of the main input, which enters at the first layer.
    pub input: Shape,
    /// The length of the side input, a plain vector that enters at [`Layer::Join`].
    pub side: usize,
    pub layers: Vec<Layer>,
}

impl Architecture {
    /// Works out each layer's shapes and its range of weights.
    pub fn stages(&self) -> Vec<Stage> {
        let mut stages = Vec::with_capacity(self.layers.len());
        let mut input = self.input;
        let mut first_weight = 0;
        for &layer in &self.layers {
            let output = layer.output_shape(input, self.side);
            let tensors = layer.tensors(input);
            let weight_count: usize = tensors.into_iter().map(WeightTensor::size).sum();
            stages.push(Stage {
                layer,
                input,
                output,
                weights: first_weight..first_weight + weight_count,
            });
            input = output;
            first_weight += weight_count;
        }
        stages
    }

    /// The number of values in one example: the main input, followed by the side input.
    pub fn inputs(&self) -> usize {
        self.input.size() + self.side
    }

    /// The number of outputs for one example.
    pub fn outputs(&self) -> usize {
        match self.stages().last() {
            Some(stage) => stage.output.size(),
            None => self.input.size(),
        }
    }

    /// The number of weights in all layers.
    pub fn weights(&self) -> usize {
        self.stages().last().map_or(0, |stage| stage.weights.end)
    }
}
