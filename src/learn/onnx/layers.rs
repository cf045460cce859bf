//! Each layer as ONNX operators.

use super::{Attribute, Graph, Value};
use crate::learn::{Activation, Layer, Network, Stage};

/// How a value's axes are arranged. Operators differ in what they want, so each converts on demand.
#[derive(Clone, Copy, PartialEq)]
enum Axes {
    /// Batch, channel, row, column.
    Planes,
    /// Step, batch, channel.
    Steps,
    /// Batch, everything else.
    Flat,
}

impl Graph {
    /// Appends `network`, whose last layer is dense. `input` has the axes batch, channel, row and
    /// column; `side` is needed if the network has a side input.
    pub fn network(&mut self, network: &Network, input: &Value, side: Option<&Value>) -> Value {
        let start = (input.clone(), Axes::Planes);
        let stages = network.architecture.stages();
        stages
            .iter()
            .fold(start, |x, stage| {
                self.stage(stage, &network.weights[stage.weights.clone()], x, side)
            })
            .0
    }

    fn stage(
        &mut self,
        stage: &Stage,
        weights: &[f32],
        x: (Value, Axes),
        side: Option<&Value>,
    ) -> (Value, Axes) {
        let channels = stage.input.channels;
        match stage.layer {
            Layer::Conv {
                filters,
                kernel: [height, width],
            } => {
                let (kernels, bias) = weights.split_at(weights.len() - filters);
                let kernels = self.constant(&[filters, channels, height, width], kernels);
                let (x, bias) = (
                    self.arrange(x, Axes::Planes),
                    self.constant(&[filters], bias),
                );
                let pads = Attribute::ints("pads", [height / 2, width / 2].repeat(2));
                (
                    self.node("Conv", &[&x, &kernels, &bias], [pads]),
                    Axes::Planes,
                )
            }
            Layer::MaxPool => {
                let attributes =
                    ["kernel_shape", "strides"].map(|name| Attribute::ints(name, [2, 2]));
                (self.node("MaxPool", &[&x.0], attributes), Axes::Planes)
            }
            Layer::MeanPool => (self.node("GlobalAveragePool", &[&x.0], []), Axes::Planes),
            Layer::Join => {
                let x = self.arrange(x, Axes::Flat);
                let inputs: Vec<&Value> = [&x].into_iter().chain(side).collect();
                (
                    self.node("Concat", &inputs, [Attribute::int("axis", 1)]),
                    Axes::Flat,
                )
            }
            Layer::Dense { units } => {
                let (x, (matrix, bias)) = (
                    self.arrange(x, Axes::Flat),
                    weights.split_at(weights.len() - units),
                );
                (self.affine(&x, matrix, bias), Axes::Flat)
            }
            Layer::Lstm {
                units,
                bidirectional,
                sequence,
            } => {
                let x = self.arrange(x, Axes::Steps);
                self.lstm(&x, weights, [channels, units], bidirectional, sequence)
            }
            Layer::Activation(Activation::Relu) => (self.node("Relu", &[&x.0], []), x.1),
            Layer::Activation(Activation::Selu) => (self.node("Selu", &[&x.0], []), x.1),
            Layer::Activation(Activation::Prelu) => {
                let slopes = self.constant(
                    &[channels, 1, 1][..if x.1 == Axes::Planes { 3 } else { 1 }],
                    weights,
                );
                (self.node("PRelu", &[&x.0, &slopes], []), x.1)
            }
            Layer::Dropout { .. } => x,
        }
    }

    fn lstm(
        &mut self,
        x: &Value,
        weights: &[f32],
        [inputs, units]: [usize; 2],
        bidirectional: bool,
        sequence: bool,
    ) -> (Value, Axes) {
        let (directions, gates) = (1 + usize::from(bidirectional), 4 * units);
        let (mut forward, mut recurrent, mut bias) = (Vec::new(), Vec::new(), Vec::new());
        for weights in weights.chunks_exact(weights.len() / directions) {
            forward.extend(&weights[..gates * inputs]);
            recurrent.extend(&weights[gates * inputs..][..gates * units]);
            // ONNX has a second bias, which only adds to the first.
            bias.extend(
                weights[gates * (inputs + units)..]
                    .iter()
                    .copied()
                    .chain(vec![0.0; gates]),
            );
        }
        let forward = self.constant(&[directions, gates, inputs], &forward);
        let recurrent = self.constant(&[directions, gates, units], &recurrent);
        let bias = self.constant(&[directions, 2 * gates], &bias);
        let direction = Attribute::text(
            "direction",
            if bidirectional {
                "bidirectional"
            } else {
                "forward"
            },
        );
        let mut y = self.node(
            "LSTM",
            &[x, &forward, &recurrent, &bias],
            [Attribute::int("hidden_size", units as i64), direction],
        );
        if !sequence {
            // The final state is the operator's second output.
            self.last_node().output.insert(0, String::new());
        }
        if bidirectional {
            let order = if sequence {
                vec![0, 2, 1, 3]
            } else {
                vec![1, 0, 2]
            };
            y = self.node("Transpose", &[&y], [Attribute::ints("perm", order)]);
        }
        let width = (directions * units) as i64;
        if sequence {
            (self.reshape(&y, &[0, -1, width]), Axes::Steps)
        } else {
            (self.reshape(&y, &[-1, width]), Axes::Flat)
        }
    }

    fn arrange(&mut self, (x, from): (Value, Axes), to: Axes) -> Value {
        match (from, to) {
            (Axes::Planes, Axes::Flat) => self.node("Flatten", &[&x], []),
            (Axes::Planes, Axes::Steps) => {
                let x = self.reshape(&x, &[0, 0, -1]);
                self.node("Transpose", &[&x], [Attribute::ints("perm", [2, 0, 1])])
            }
            _ => {
                assert!(from == to, "no architecture has its layers in this order");
                x
            }
        }
    }
}
