//! Pooling.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::lanes::Lanes;
use super::{Backward, Forward, Operator};
use crate::learn::Shape;
use crate::simd::vectorised;

pub struct MaxPool {
    pub input: Shape,
}

impl MaxPool {
    /// For each row of the output, where its upper row of input starts.
    fn rows(&self) -> impl Iterator<Item = usize> {
        let Shape {
            channels,
            height,
            width,
        } = self.input;
        (0..channels * (height / 2))
            .map(move |row| (row / (height / 2) * height + row % (height / 2) * 2) * width)
    }
}

impl Operator for MaxPool {
    fn forward(&self, pass: Forward<'_>) {
        let width = self.input.width;
        vectorised!(simd => for (start, outputs) in self.rows().zip(pass.output.chunks_exact_mut(width / 2)) {
            let (upper, lower) = (pass.input[start..].as_chunks().0, pass.input[start + width..].as_chunks().0);
            for ((output, [a, b]), [c, d]) in outputs.iter_mut().zip(upper).zip(lower) {
                output.set(a.get(simd).max(b.get(simd)).max(c.get(simd).max(d.get(simd))));
            }
        });
    }

    fn backward(&self, pass: Backward<'_>) {
        let (Some(target), width) = (pass.input_gradient, self.input.width) else {
            return;
        };
        if width % 2 + self.input.height % 2 > 0 {
            target.fill(Lanes::ZERO);
        }
        let rows = pass
            .output
            .chunks_exact(width / 2)
            .zip(pass.output_gradient.chunks_exact(width / 2));
        vectorised!(simd => for (start, (outputs, gradients)) in self.rows().zip(rows) {
            for (column, (output, gradient)) in outputs.iter().zip(gradients).enumerate() {
                // The first of equal inputs takes the whole gradient.
                let mut left = gradient.get(simd);
                for offset in [0, 1, width, width + 1] {
                    let at = start + 2 * column + offset;
                    let taken = pass.input[at].get(simd).simd_eq(output.get(simd)).select(left, f32x16::splat(simd, 0.0));
                    target[at].set(taken);
                    left -= taken;
                }
            }
        });
    }
}

pub struct MeanPool {
    pub plane: usize,
}

impl Operator for MeanPool {
    fn forward(&self, pass: Forward<'_>) {
        vectorised!(simd => for (plane, output) in pass.input.chunks_exact(self.plane).zip(pass.output.iter_mut()) {
            let mut sum = f32x16::splat(simd, 0.0);
            for value in plane {
                sum += value.get(simd);
            }
            output.set(sum / self.plane as f32);
        });
    }

    fn backward(&self, pass: Backward<'_>) {
        for (plane, gradient) in pass
            .input_gradient
            .unwrap_or_default()
            .chunks_exact_mut(self.plane)
            .zip(pass.output_gradient)
        {
            plane.fill(Lanes(
                gradient.0.map(|gradient| gradient / self.plane as f32),
            ));
        }
    }
}
