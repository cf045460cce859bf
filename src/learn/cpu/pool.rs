//! Pooling layers, which shrink each plane.

use fearless_simd::prelude::*;

use super::lanes::{Lanes, zeros};
use super::operator::{Backward, Forward, Operator};
use crate::learn::Shape;
use crate::simd::vectorised;

/// The maximum of each window of 2 × 2 values. An odd last row or column is left out.
pub struct MaxPool {
    pub input: Shape,
}

impl MaxPool {
    /// For each row of the output, the index at which the upper of its two input rows starts.
    fn upper_row_starts(&self) -> impl Iterator<Item = usize> {
        let input = self.input;
        let output_height = input.height / 2;
        (0..input.channels * output_height).map(move |index| {
            let channel = index / output_height;
            let input_row = index % output_height * 2;
            (channel * input.height + input_row) * input.width
        })
    }
}

impl Operator for MaxPool {
    fn forward(&self, pass: Forward<'_>) {
        let width = self.input.width;
        vectorised!(simd => {
            let output_rows = pass.output.chunks_exact_mut(width / 2);
            for (start, outputs) in self.upper_row_starts().zip(output_rows) {
                let (upper_pairs, _) = pass.input[start..].as_chunks();
                let (lower_pairs, _) = pass.input[start + width..].as_chunks();
                let windows = outputs.iter_mut().zip(upper_pairs).zip(lower_pairs);
                for ((output, [a, b]), [c, d]) in windows {
                    let upper = a.load(simd).max(b.load(simd));
                    let lower = c.load(simd).max(d.load(simd));
                    output.store(upper.max(lower));
                }
            }
        });
    }

    /// Each output's gradient goes to the input that was the maximum. If several inputs are equal
    /// to it, the first of them takes all.
    fn backward(&self, pass: Backward<'_>) {
        let Some(input_gradient) = pass.input_gradient else {
            return;
        };
        let Shape { height, width, .. } = self.input;
        let windows_cover_input = height.is_multiple_of(2) && width.is_multiple_of(2);
        if !windows_cover_input {
            input_gradient.fill(Lanes::ZERO);
        }

        let output_rows = pass.output.chunks_exact(width / 2);
        let gradient_rows = pass.output_gradient.chunks_exact(width / 2);
        let rows = output_rows.zip(gradient_rows);
        vectorised!(simd => {
            for (start, (outputs, gradients)) in self.upper_row_starts().zip(rows) {
                for (column, (output, gradient)) in outputs.iter().zip(gradients).enumerate() {
                    let mut remaining = gradient.load(simd);
                    for offset in [0, 1, width, width + 1] {
                        let at = start + 2 * column + offset;
                        let is_maximum = pass.input[at].load(simd).simd_eq(output.load(simd));
                        let taken = is_maximum.select(remaining, zeros(simd));
                        input_gradient[at].store(taken);
                        remaining -= taken;
                    }
                }
            }
        });
    }
}

/// The mean of each plane (global average pooling).
pub struct MeanPool {
    pub plane_size: usize,
}

impl Operator for MeanPool {
    fn forward(&self, pass: Forward<'_>) {
        vectorised!(simd => {
            let planes = pass.input.chunks_exact(self.plane_size);
            for (plane, output) in planes.zip(pass.output.iter_mut()) {
                let mut sum = zeros(simd);
                for value in plane {
                    sum += value.load(simd);
                }
                output.store(sum / self.plane_size as f32);
            }
        });
    }

    /// Each output's gradient is shared equally between the values of its plane.
    fn backward(&self, pass: Backward<'_>) {
        let Some(input_gradient) = pass.input_gradient else {
            return;
        };
        let planes = input_gradient.chunks_exact_mut(self.plane_size);
        for (plane, Lanes(gradients)) in planes.zip(pass.output_gradient) {
            let shares = gradients.map(|gradient| gradient / self.plane_size as f32);
            plane.fill(Lanes(shares));
        }
    }
}
