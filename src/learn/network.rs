//! A network as a list of layers and one flat list of weights.

use std::ops::Range;

use rand_distr::{Distribution, StandardNormal};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Random;
use crate::error::{Code, Result};
use crate::limits;

/// The values of one example, channel by channel and then row by row. A sequence is one row, with
/// a step in each column.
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

    pub const fn flat(size: usize) -> Self {
        Self::new(size, 1, 1)
    }

    pub const fn plane(self) -> usize {
        self.height * self.width
    }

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

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layer {
    /// Stride 1, padded to keep the size. The kernel's height and width are odd.
    Conv {
        filters: usize,
        kernel: [usize; 2],
    },
    /// Over squares of two by two.
    MaxPool,
    /// The mean of each channel.
    MeanPool,
    /// Flattens, and appends the side input.
    Join,
    /// Flattens, and connects fully.
    Dense {
        units: usize,
    },
    /// Yields every step if `sequence`, and otherwise the final state.
    Lstm {
        units: usize,
        bidirectional: bool,
        sequence: bool,
    },
    Activation(Activation),
    Dropout {
        rate: f32,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Architecture {
    pub input: Shape,
    /// The length of a second input, which enters at [`Layer::Join`].
    pub side: usize,
    pub layers: Vec<Layer>,
}

/// A layer in its place.
#[derive(Clone, Debug)]
pub struct Stage {
    pub layer: Layer,
    pub input: Shape,
    pub output: Shape,
    /// Its part of [`Network::weights`].
    pub weights: Range<usize>,
}

impl Stage {
    /// The rows and columns of each weight matrix, in the order stored. A bias is a matrix with no
    /// columns of inputs: one value for each row. The layouts are those of ONNX.
    pub fn matrices(&self) -> Vec<(usize, Option<usize>)> {
        let channels = self.input.channels;
        match self.layer {
            Layer::Conv {
                filters,
                kernel: [height, width],
            } => {
                vec![(filters, Some(channels * height * width)), (filters, None)]
            }
            Layer::Dense { units } => vec![(units, Some(self.input.size())), (units, None)],
            Layer::Lstm {
                units,
                bidirectional,
                ..
            } => {
                let gates = 4 * units;
                [(gates, Some(channels)), (gates, Some(units)), (gates, None)]
                    .repeat(1 + usize::from(bidirectional))
            }
            Layer::Activation(Activation::Prelu) => vec![(channels, None)],
            _ => Vec::new(),
        }
    }
}

impl Architecture {
    pub fn stages(&self) -> Vec<Stage> {
        let (mut input, mut start) = (self.input, 0);
        let stage = |&layer: &Layer| {
            let output = match layer {
                Layer::Conv { filters, .. } => Shape {
                    channels: filters,
                    ..input
                },
                Layer::MaxPool => Shape::new(input.channels, input.height / 2, input.width / 2),
                Layer::MeanPool => Shape::flat(input.channels),
                Layer::Join => Shape::flat(input.size() + self.side),
                Layer::Dense { units } => Shape::flat(units),
                Layer::Lstm {
                    units,
                    bidirectional,
                    sequence,
                } => Shape::new(
                    units * (1 + usize::from(bidirectional)),
                    1,
                    if sequence { input.width } else { 1 },
                ),
                Layer::Activation(_) | Layer::Dropout { .. } => input,
            };
            let mut stage = Stage {
                layer,
                input,
                output,
                weights: start..start,
            };
            stage.weights.end += stage
                .matrices()
                .iter()
                .map(|(rows, columns)| rows * columns.unwrap_or(1))
                .sum::<usize>();
            (input, start) = (output, stage.weights.end);
            stage
        };
        self.layers.iter().map(stage).collect()
    }

    /// The length of one example: the main input, then the side input.
    pub fn inputs(&self) -> usize {
        self.input.size() + self.side
    }

    pub fn outputs(&self) -> usize {
        self.stages()
            .last()
            .map_or(self.input, |stage| stage.output)
            .size()
    }

    pub fn weights(&self) -> usize {
        self.stages().last().map_or(0, |stage| stage.weights.end)
    }

    /// Refuses to train `networks` of this architecture at once if that would pass the memory limit.
    pub fn check_memory(&self, batch_size: usize, networks: usize) -> Result<()> {
        let copies = |stage: &Stage| {
            if matches!(stage.layer, Layer::Lstm { .. }) {
                7 * stage.input.width / stage.output.width
            } else {
                1
            }
        };
        let values: usize = self
            .stages()
            .iter()
            .map(|stage| stage.output.size() * copies(stage))
            .sum();
        let bytes = (4
            * networks
            * (5 * self.weights() + (values + 2 * self.inputs()) * batch_size.next_multiple_of(16)))
            as u64;
        if bytes > limits::TRAINING_BYTES {
            let (needed, limit) = (bytes.div_ceil(1 << 30), limits::TRAINING_BYTES >> 30);
            return Err(Code::TooLarge.because(format!("this run needs {needed} GiB, and the limit is {limit}; use a smaller network or batch, or fewer folds")));
        }
        Ok(())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Network {
    pub architecture: Architecture,
    pub weights: Vec<f32>,
}

impl Network {
    /// He initialisation, with forget gates open and PReLU slopes at a quarter.
    pub fn new(architecture: Architecture, random: &mut Random) -> Self {
        let mut weights = Vec::with_capacity(architecture.weights());
        for stage in architecture.stages() {
            for (rows, columns) in stage.matrices() {
                match (columns, stage.layer) {
                    (Some(columns), _) => {
                        let spread = (2.0 / columns as f32).sqrt();
                        let normal = Distribution::<f32>::sample_iter(StandardNormal, &mut *random);
                        weights.extend(normal.take(rows * columns).map(|weight| weight * spread));
                    }
                    (None, Layer::Lstm { units, .. }) => {
                        weights.extend((0..rows).map(|gate| f32::from(gate / units == 2)))
                    }
                    (None, Layer::Activation(_)) => weights.extend(std::iter::repeat_n(0.25, rows)),
                    (None, _) => weights.extend(std::iter::repeat_n(0.0, rows)),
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
        let head = self
            .architecture
            .stages()
            .into_iter()
            .map(|stage| stage.weights)
            .rfind(|weights| !weights.is_empty());
        &mut self.weights[head.unwrap_or_default()]
    }
}
