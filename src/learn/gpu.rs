//! Forward and backward passes of convolutional networks through burn, for the GPU.
//!
//! Weights and the optimiser stay on the host, so fitting, checkpoints and export are the same on
//! every device, at the price of copying the weights and their gradient in each step.

use burn::backend::Autodiff;
use burn::tensor::backend::Backend;
use burn::tensor::ops::ConvOptions;
use burn::tensor::{Tensor, TensorData, activation, module};
use rand::RngExt;

use super::engine::Passes;
use super::{Activation, Architecture, Layer, Random, Shape, Stage};

type Values<B> = Tensor<Autodiff<B>, 4>;

pub struct BurnPasses<B: Backend> {
    architecture: Architecture,
    /// Weights before this place are frozen.
    frozen: usize,
    device: B::Device,
    /// Of the last training pass.
    learning: Vec<Tensor<Autodiff<B>, 1>>,
    output: Option<Values<B>>,
}

impl<B: Backend> BurnPasses<B> {
    /// `None` for a network with layers that only the CPU trains.
    pub fn new(architecture: &Architecture, frozen: usize) -> Option<Self> {
        let is_foreign = |layer: &Layer| {
            matches!(
                layer,
                Layer::Lstm { .. } | Layer::Activation(Activation::Selu | Activation::Prelu)
            )
        };
        let passes = || Self {
            architecture: architecture.clone(),
            frozen,
            device: Default::default(),
            learning: Vec::new(),
            output: None,
        };
        (!architecture.layers.iter().any(is_foreign)).then(passes)
    }

    fn upload(&self, values: Vec<f32>) -> Tensor<Autodiff<B>, 1> {
        let length = values.len();
        Tensor::from_data(TensorData::new(values, [length]), &self.device)
    }

    /// A layer's matrix and bias.
    fn parameters(
        &mut self,
        stage: &Stage,
        weights: &[f32],
        is_training: bool,
    ) -> [Tensor<Autodiff<B>, 1>; 2] {
        let (matrix, bias) =
            weights[stage.weights.clone()].split_at(stage.weights.len() - stage.output.channels);
        [matrix, bias].map(|values| {
            let learns = is_training && stage.weights.start >= self.frozen;
            let tensor = self.upload(values.to_vec()).set_require_grad(learns);
            self.learning.extend(learns.then(|| tensor.clone()));
            tensor
        })
    }
}

fn download<B: Backend, const D: usize>(tensor: Tensor<B, D>) -> Vec<f32> {
    tensor.into_data().iter().collect()
}

impl<B: Backend> Passes for BurnPasses<B> {
    fn forward(
        &mut self,
        weights: &[f32],
        examples: &[f32],
        mut random: Option<&mut Random>,
    ) -> Vec<f32> {
        let (rows, main) = (
            examples.chunks_exact(self.architecture.inputs()),
            self.architecture.input.size(),
        );
        let sizes = |shape: Shape| [rows.len(), shape.channels, shape.height, shape.width];
        let mut x: Values<B> = self
            .upload(rows.clone().flat_map(|row| &row[..main]).copied().collect())
            .reshape(sizes(self.architecture.input));
        self.learning.clear();
        for stage in self.architecture.stages() {
            let (input, output) = (stage.input, stage.output);
            x = match stage.layer {
                Layer::Conv {
                    filters,
                    kernel: [height, width],
                } => {
                    let [kernels, bias] = self.parameters(&stage, weights, random.is_some());
                    module::conv2d(
                        x,
                        kernels.reshape([filters, input.channels, height, width]),
                        Some(bias),
                        ConvOptions::new([1, 1], [height / 2, width / 2], [1, 1], 1),
                    )
                }
                Layer::Dense { units } => {
                    let [matrix, bias] = self.parameters(&stage, weights, random.is_some());
                    (x.reshape([rows.len(), input.size()])
                        .matmul(matrix.reshape([units, input.size()]).transpose())
                        + bias.reshape([1, units]))
                    .reshape(sizes(output))
                }
                Layer::MaxPool => module::max_pool2d(x, [2, 2], [2, 2], [0, 0], [1, 1], false),
                Layer::MeanPool => x.mean_dim(3).mean_dim(2),
                Layer::Join => {
                    let side = self
                        .upload(rows.clone().flat_map(|row| &row[main..]).copied().collect())
                        .reshape(sizes(Shape::flat(self.architecture.side)));
                    Tensor::cat(vec![x.reshape(sizes(Shape::flat(input.size()))), side], 1)
                }
                Layer::Dropout { rate } => match random.as_mut() {
                    // Drawn on the host, so that the seed decides it.
                    Some(random) => {
                        x * self
                            .upload(
                                (0..rows.len() * input.size())
                                    .map(|_| {
                                        f32::from(random.random::<f32>() >= rate) / (1.0 - rate)
                                    })
                                    .collect(),
                            )
                            .reshape(sizes(input))
                    }
                    None => x,
                },
                Layer::Activation(_) => activation::relu(x),
                Layer::Lstm { .. } => unreachable!("`new` refuses it"),
            };
        }
        self.output = random.map(|_| x.clone());
        download(x.inner())
    }

    fn backward(&mut self, _: &[f32], output_gradients: &[f32], gradient: &mut [f32]) {
        let Some(output) = self.output.take() else {
            return;
        };
        let gradients = (self
            .upload(output_gradients.to_vec())
            .reshape(output.dims())
            * output)
            .sum()
            .backward();
        let values = self.learning.drain(..).flat_map(|tensor| {
            tensor
                .grad(&gradients)
                .map_or_else(|| vec![0.0; tensor.dims()[0]], download)
        });
        gradient
            .iter_mut()
            .zip(values)
            .for_each(|(sum, value)| *sum += value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::cpu::CpuPasses;
    use crate::learn::{Network, random};

    /// This runs the same code as the GPU does, on burn's CPU backend.
    #[test]
    fn burn_and_our_layers_agree() {
        let (conv, relu) = (
            |filters| Layer::Conv {
                filters,
                kernel: [3, 3],
            },
            Layer::Activation(Activation::Relu),
        );
        for (pooling, side) in [
            (&[Layer::MeanPool, Layer::Join][..], 3),
            (&[Layer::Dropout { rate: 0.0 }], 0),
        ] {
            let layers = [
                &[conv(4), relu, conv(5), Layer::MaxPool, relu],
                pooling,
                &[Layer::Dense { units: 6 }, relu, Layer::Dense { units: 2 }],
            ]
            .concat();
            let (architecture, mut random) = (
                Architecture {
                    input: Shape::new(2, 6, 8),
                    side,
                    layers,
                },
                random(1, &[]),
            );
            let examples: Vec<f32> = (0..5 * architecture.inputs())
                .map(|_| random.random_range(-1.0..1.0))
                .collect();
            let (weights, frozen) = (
                Network::new(architecture.clone(), &mut random).weights,
                architecture.stages()[0].weights.end,
            );
            let both: [Box<dyn Passes>; 2] = [
                Box::new(CpuPasses::new(&architecture)),
                Box::new(BurnPasses::<burn::backend::Flex>::new(&architecture, frozen).unwrap()),
            ];
            let [ours, burns] = both.map(|mut passes| {
                let (outputs, mut gradient) = (
                    passes.forward(&weights, &examples, Some(&mut random)),
                    vec![0.0; weights.len() - frozen],
                );
                passes.backward(&weights, &outputs, &mut gradient);
                [passes.forward(&weights, &examples, None), outputs, gradient].concat()
            });
            assert!(ours.iter().filter(|value| value.abs() > 1e-3).count() > ours.len() / 3);
            assert!(
                ours.len() == burns.len()
                    && ours
                        .iter()
                        .zip(&burns)
                        .all(|(a, b)| (a - b).abs() < 1e-4 * (1.0 + a.abs())),
                "{ours:?}\n{burns:?}"
            );
        }
    }
}
