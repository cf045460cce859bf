//! Direct convolutions and dense layers.
//!
//! A convolution applies a [`Stencil`] to a zero-padded copy of its input. A dense layer is a 1 × 1
//! convolution of a single pixel, which has a channel for each input.

use std::iter::repeat_n;

use super::lanes::Lanes;
use super::operator::{Backward, Forward, Operator};
use super::stencil::{Stencil, Tap, add_bias_gradient, fill_with_bias};
use crate::learn::Shape;

/// A layer whose weights are ordered by output channel, input channel, kernel row and kernel
/// column, and are followed by a bias for each output channel.
pub struct Linear {
    input: Shape,
    output: Shape,
    padding: Padding,
    /// From the padded input to the output.
    forward: Stencil,
    /// From the padded gradient of the output to the gradient of the input.
    backward: Stencil,
}

impl Linear {
    pub fn dense(input: Shape, output: Shape) -> Self {
        Self::convolution(Shape::flat(input.size()), output, [1, 1])
    }

    /// `kernel` is the kernel's height and width.
    pub fn convolution(input: Shape, output: Shape, kernel: [usize; 2]) -> Self {
        let [kernel_height, kernel_width] = kernel;
        let kernel_size = kernel_height * kernel_width;
        let filter_size = input.channels * kernel_size;

        let forward_weight = |channel, cell| channel * kernel_size + cell;
        let forward = convolution_stencil(input, output, kernel, filter_size, forward_weight);

        // The input's gradient is the convolution of the output's gradient with the same kernels,
        // rotated by 180° and with the roles of input and output channels swapped.
        let backward_weight = |channel, cell| channel * filter_size + (kernel_size - 1 - cell);
        let backward = convolution_stencil(output, input, kernel, kernel_size, backward_weight);

        let padding = Padding {
            rows: kernel_height / 2,
            columns: kernel_width / 2,
        };
        Self {
            input,
            output,
            padding,
            forward,
            backward,
        }
    }
}

impl Operator for Linear {
    fn forward(&self, pass: Forward<'_>) {
        let first_bias = pass.weights.len() - self.output.channels;
        let (kernels, bias) = pass.weights.split_at(first_bias);

        fill_with_bias(bias, pass.output);
        let input = self.padding.apply(pass.input, self.input, pass.scratch);
        self.forward.apply(kernels, input, pass.output);
    }

    fn backward(&self, pass: Backward<'_>) {
        let first_bias = pass.weights.len() - self.output.channels;
        let (kernel_gradient, bias_gradient) = pass.weight_gradient.split_at_mut(first_bias);
        let output_gradient = pass.output_gradient;

        add_bias_gradient(output_gradient, bias_gradient);
        let input = self.padding.apply(pass.input, self.input, pass.scratch);
        self.forward
            .add_weight_gradient(output_gradient, input, kernel_gradient);

        if let Some(input_gradient) = pass.input_gradient {
            input_gradient.fill(Lanes::ZERO);
            let padded = self
                .padding
                .apply(output_gradient, self.output, pass.scratch);
            self.backward.apply(pass.weights, padded, input_gradient);
        }
    }
}

/// The stencil that convolves a padded `source` into a `target` of the same height and width.
///
/// `weight_index` takes a source channel and a cell of the kernel, and gives their weight for the
/// first target channel. Each further target channel finds its weight `weight_stride` further on.
fn convolution_stencil(
    source: Shape,
    target: Shape,
    [kernel_height, kernel_width]: [usize; 2],
    weight_stride: usize,
    weight_index: impl Fn(usize, usize) -> usize,
) -> Stencil {
    let padded_height = source.height + kernel_height - 1;
    let padded_width = source.width + kernel_width - 1;
    let kernel_size = kernel_height * kernel_width;

    let mut taps = Vec::with_capacity(source.channels * kernel_size);
    for channel in 0..source.channels {
        for cell in 0..kernel_size {
            let row = cell / kernel_width;
            let column = cell % kernel_width;
            let input_index = (channel * padded_height + row) * padded_width + column;
            taps.push(Tap::new(input_index, weight_index(channel, cell)));
        }
    }
    Stencil {
        taps,
        channels: target.channels,
        rows: target.height,
        columns: target.width,
        weight_stride,
        output_stride: target.plane(),
        input_row_stride: padded_width,
    }
}

/// The border of zeros around each plane.
#[derive(Clone, Copy)]
struct Padding {
    /// Above the plane, and again below it.
    rows: usize,
    /// To the left of the plane, and again to its right.
    columns: usize,
}

impl Padding {
    /// Returns `values` with the border. If there is a border, they are copied into `scratch`.
    fn apply<'a>(
        self,
        values: &'a [Lanes],
        shape: Shape,
        scratch: &'a mut Vec<Lanes>,
    ) -> &'a [Lanes] {
        if self.rows == 0 && self.columns == 0 {
            return values;
        }
        let padded_width = shape.width + 2 * self.columns;
        let zeros = |count| repeat_n(Lanes::ZERO, count);

        scratch.clear();
        for plane in values.chunks_exact(shape.plane()) {
            scratch.extend(zeros(self.rows * padded_width));
            for row in plane.chunks_exact(shape.width) {
                scratch.extend(zeros(self.columns));
                scratch.extend_from_slice(row);
                scratch.extend(zeros(self.columns));
            }
            scratch.extend(zeros(self.rows * padded_width));
        }
        scratch
    }
}
