//! Translating a network's layers into ONNX operators.

use super::graph::{Graph, Value};
use super::proto::Attribute;
use crate::learn::architecture::{lstm_directions, lstm_gate};
use crate::learn::{Activation, Layer, Network, Stage};

/// In the shape of a `Reshape`, this keeps the size that the axis has.
const SAME: i64 = 0;
/// In the shape of a `Reshape`, this stands for the size that the other axes leave.
const REST: i64 = -1;

/// The order of a tensor's axes. Operators expect different orders, so each layer converts its
/// input if it has to.
#[derive(Clone, Copy, PartialEq)]
enum Layout {
    /// Batch, channel, row, column (NCHW).
    Image,
    /// Time step, batch, channel.
    Sequence,
    /// Batch, and all other axes flattened into one.
    Flat,
}

/// The tensor between two layers.
struct Tensor {
    value: Value,
    layout: Layout,
}

impl Tensor {
    fn new(value: Value, layout: Layout) -> Self {
        Self { value, layout }
    }
}

impl Graph {
    /// Appends `network`, whose last layer must be dense, and returns its output.
    ///
    /// `input` has the axes batch, channel, row and column. `side` is needed if the network has a
    /// side input.
    pub fn network(&mut self, network: &Network, input: &Value, side: Option<&Value>) -> Value {
        let mut x = Tensor::new(input.clone(), Layout::Image);
        for stage in network.architecture.stages() {
            let weights = &network.weights[stage.weights.clone()];
            x = self.layer(&stage, weights, x, side);
        }
        x.value
    }

    fn layer(&mut self, stage: &Stage, weights: &[f32], x: Tensor, side: Option<&Value>) -> Tensor {
        let channels = stage.input.channels;
        match stage.layer {
            Layer::Conv { filters, kernel } => {
                let [height, width] = kernel;
                self.convolution(x, weights, [filters, channels, height, width])
            }
            Layer::MaxPool => {
                let window = Attribute::ints("kernel_shape", [2, 2]);
                let strides = Attribute::ints("strides", [2, 2]);
                let y = self.node("MaxPool", &[&x.value], [window, strides]);
                Tensor::new(y, Layout::Image)
            }
            Layer::MeanPool => {
                let y = self.node("GlobalAveragePool", &[&x.value], []);
                Tensor::new(y, Layout::Image)
            }
            Layer::Join => {
                let x = self.convert_layout(x, Layout::Flat);
                let mut inputs = vec![&x];
                inputs.extend(side);
                let y = self.node("Concat", &inputs, [Attribute::int("axis", 1)]);
                Tensor::new(y, Layout::Flat)
            }
            Layer::Dense { units } => {
                let x = self.convert_layout(x, Layout::Flat);
                let (matrix, bias) = weights.split_at(weights.len() - units);
                let y = self.affine(&x, matrix, bias);
                Tensor::new(y, Layout::Flat)
            }
            Layer::Lstm {
                units,
                bidirectional,
                sequence,
            } => {
                let y = self.lstm(x, weights, channels, units, bidirectional);
                if sequence {
                    self.lstm_sequence(y, units, bidirectional)
                } else {
                    self.lstm_final_state(y, units, bidirectional)
                }
            }
            Layer::Activation(activation) => self.activation(x, activation, weights),
            // Dropout acts only while training.
            Layer::Dropout { .. } => x,
        }
    }

    fn convolution(&mut self, x: Tensor, weights: &[f32], kernels_shape: [usize; 4]) -> Tensor {
        let [filters, _, height, width] = kernels_shape;
        let (kernels, bias) = weights.split_at(weights.len() - filters);
        let kernels = self.constant(&kernels_shape, kernels);
        let x = self.convert_layout(x, Layout::Image);
        let bias = self.constant(&[filters], bias);

        // The padding at the top, left, bottom and right.
        let pads = Attribute::ints("pads", [height / 2, width / 2, height / 2, width / 2]);
        let y = self.node("Conv", &[&x, &kernels, &bias], [pads]);
        Tensor::new(y, Layout::Image)
    }

    fn activation(&mut self, x: Tensor, activation: Activation, weights: &[f32]) -> Tensor {
        let y = match activation {
            Activation::Relu => self.node("Relu", &[&x.value], []),
            Activation::Selu => self.node("Selu", &[&x.value], []),
            Activation::Prelu => {
                // There is a slope for each channel. Broadcasting aligns the last axes.
                let channels = weights.len();
                let slopes = match x.layout {
                    Layout::Image => self.constant(&[channels, 1, 1], weights),
                    Layout::Sequence | Layout::Flat => self.constant(&[channels], weights),
                };
                self.node("PRelu", &[&x.value, &slopes], [])
            }
        };
        Tensor::new(y, x.layout)
    }

    /// Appends an `LSTM` node. [`Self::lstm_sequence`] or [`Self::lstm_final_state`] must follow.
    fn lstm(
        &mut self,
        x: Tensor,
        weights: &[f32],
        channels: usize,
        units: usize,
        bidirectional: bool,
    ) -> Value {
        let x = self.convert_layout(x, Layout::Sequence);
        let directions = lstm_directions(bidirectional);
        let rows = lstm_gate::COUNT * units;

        // We store the weights direction by direction, and ONNX takes them kind by kind.
        let mut input_weights = Vec::new();
        let mut recurrent_weights = Vec::new();
        let mut biases = Vec::new();
        for weights in weights.chunks_exact(weights.len() / directions) {
            let (input, rest) = weights.split_at(rows * channels);
            let (recurrent, bias) = rest.split_at(rows * units);
            input_weights.extend_from_slice(input);
            recurrent_weights.extend_from_slice(recurrent);
            biases.extend_from_slice(bias);
            // ONNX has a second bias for each gate, which is only added to the first.
            biases.extend(std::iter::repeat_n(0.0, rows));
        }
        let input_weights = self.constant(&[directions, rows, channels], &input_weights);
        let recurrent_weights = self.constant(&[directions, rows, units], &recurrent_weights);
        let biases = self.constant(&[directions, 2 * rows], &biases);

        let direction = if bidirectional {
            "bidirectional"
        } else {
            "forward"
        };
        let attributes = [
            Attribute::int("hidden_size", units as i64),
            Attribute::string("direction", direction),
        ];
        let inputs = [&x, &input_weights, &recurrent_weights, &biases];
        self.node("LSTM", &inputs, attributes)
    }

    /// Takes the states of all steps from the `LSTM` node that was just added.
    fn lstm_sequence(&mut self, mut y: Value, units: usize, bidirectional: bool) -> Tensor {
        if bidirectional {
            // From (step, direction, batch, unit) to (step, batch, direction, unit).
            y = self.transpose(&y, &[0, 2, 1, 3]);
        }
        let channels = (lstm_directions(bidirectional) * units) as i64;
        let y = self.reshape(&y, &[SAME, REST, channels]);
        Tensor::new(y, Layout::Sequence)
    }

    /// Takes only the final state from the `LSTM` node that was just added.
    fn lstm_final_state(&mut self, mut y: Value, units: usize, bidirectional: bool) -> Tensor {
        // The final state is the operator's second output. An empty name skips the first.
        self.last_node().output.insert(0, String::new());
        if bidirectional {
            // From (direction, batch, unit) to (batch, direction, unit).
            y = self.transpose(&y, &[1, 0, 2]);
        }
        let channels = (lstm_directions(bidirectional) * units) as i64;
        let y = self.reshape(&y, &[REST, channels]);
        Tensor::new(y, Layout::Flat)
    }

    fn convert_layout(&mut self, x: Tensor, wanted: Layout) -> Value {
        match (x.layout, wanted) {
            (Layout::Image, Layout::Flat) => self.node("Flatten", &[&x.value], []),
            (Layout::Image, Layout::Sequence) => {
                // A sequence has only one row. Dropping that axis leaves (batch, channel, step).
                let without_rows = self.reshape(&x.value, &[SAME, SAME, REST]);
                self.transpose(&without_rows, &[2, 0, 1])
            }
            _ => {
                let is_converted = x.layout == wanted;
                assert!(is_converted, "no architecture has its layers in this order");
                x.value
            }
        }
    }

    fn transpose(&mut self, x: &Value, axes: &[usize]) -> Value {
        let permutation = Attribute::ints("perm", axes.iter().copied());
        self.node("Transpose", &[x], [permutation])
    }
}
