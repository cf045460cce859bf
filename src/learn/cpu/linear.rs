//! Convolutions and dense layers. A dense layer is a convolution of one pixel.

use super::lanes::Lanes;
use super::stencil::{Stencil, Tap, fill_bias, sum_planes};
use super::{Backward, Forward, Operator};
use crate::learn::Shape;

pub struct Linear {
    input: Shape,
    output: Shape,
    margin: [usize; 2],
    forward: Stencil,
    backward: Stencil,
}

impl Linear {
    pub fn new(input: Shape, output: Shape, [height, width]: [usize; 2]) -> Self {
        let area = height * width;
        let row_step = input.width + width - 1;
        let plane = (input.height + height - 1) * row_step;
        let stencil =
            |from: Shape, to: Shape, weight_step: usize, weight: &dyn Fn(usize, usize) -> usize| {
                let tap = |i: usize| {
                    let (channel, cell) = (i / area, i % area);
                    Tap {
                        input: (channel * plane + cell / width * row_step + cell % width) as u32,
                        weight: weight(channel, cell) as u32,
                    }
                };
                let taps = (0..from.channels * area).map(tap).collect();
                Stencil {
                    taps,
                    channels: to.channels,
                    rows: to.height,
                    columns: to.width,
                    weight_step,
                    output_step: to.plane(),
                    row_step,
                }
            };
        let filter = input.channels * area;
        Self {
            input,
            output,
            margin: [height / 2, width / 2],
            forward: stencil(input, output, filter, &|channel, cell| {
                channel * area + cell
            }),
            // Gradients flow back through the same kernel turned by half a circle.
            backward: stencil(output, input, area, &|channel, cell| {
                channel * filter + area - 1 - cell
            }),
        }
    }

    fn padded<'a>(
        &self,
        values: &'a [Lanes],
        shape: Shape,
        scratch: &'a mut Vec<Lanes>,
    ) -> &'a [Lanes] {
        let [above, beside] = self.margin;
        if above + beside == 0 {
            return values;
        }
        let zeros = |count| std::iter::repeat_n(Lanes::ZERO, count);
        scratch.clear();
        for plane in values.chunks_exact(shape.plane()) {
            scratch.extend(zeros(above * self.forward.row_step));
            for row in plane.chunks_exact(shape.width) {
                scratch.extend(zeros(beside));
                scratch.extend_from_slice(row);
                scratch.extend(zeros(beside));
            }
            scratch.extend(zeros(above * self.forward.row_step));
        }
        scratch
    }
}

impl Operator for Linear {
    fn forward(&self, pass: Forward<'_>) {
        let (weights, bias) = pass
            .weights
            .split_at(pass.weights.len() - self.output.channels);
        fill_bias(bias, pass.output);
        self.forward.project(
            weights,
            self.padded(pass.input, self.input, pass.scratch),
            pass.output,
        );
    }

    fn backward(&self, pass: Backward<'_>) {
        let (weights, bias) = pass
            .weight_gradient
            .split_at_mut(pass.weights.len() - self.output.channels);
        sum_planes(pass.output_gradient, bias);
        self.forward.correlate(
            pass.output_gradient,
            self.padded(pass.input, self.input, pass.scratch),
            weights,
        );
        if let Some(gradient) = pass.input_gradient {
            gradient.fill(Lanes::ZERO);
            self.backward.project(
                pass.weights,
                self.padded(pass.output_gradient, self.output, pass.scratch),
                gradient,
            );
        }
    }
}
