//! Layers that treat each value by itself: activations, dropout, and joining the side input.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::lanes::{Lanes, exp, random_bits, zeros};
use super::operator::{Backward, Forward, Operator};
use crate::simd::vectorised;

/// ReLU and PReLU: `y = x` for positive `x`, and otherwise `y = slope·x`.
///
/// A PReLU's weights are one slope for each channel. A ReLU has no weights, and its slope is 0.
pub struct Rectifier {
    pub plane_size: usize,
}

impl Rectifier {
    #[inline(always)]
    fn slope(weights: &[f32], channel: usize) -> f32 {
        weights.get(channel).copied().unwrap_or(0.0)
    }
}

impl Operator for Rectifier {
    fn forward(&self, pass: Forward<'_>) {
        let input_planes = pass.input.chunks_exact(self.plane_size);
        let output_planes = pass.output.chunks_exact_mut(self.plane_size);
        let planes = input_planes.zip(output_planes);
        vectorised!(simd => {
            for (channel, (inputs, outputs)) in planes.enumerate() {
                let slope = Self::slope(pass.weights, channel);
                for (input, output) in inputs.iter().zip(outputs) {
                    let x = input.load(simd);
                    output.store(x.simd_gt(0.0).select(x, x * slope));
                }
            }
        });
    }

    fn backward(&self, pass: Backward<'_>) {
        let input_planes = pass.input.chunks_exact(self.plane_size);
        let gradient_planes = pass.output_gradient.chunks_exact(self.plane_size);
        let planes = input_planes.zip(gradient_planes);
        // The slopes need their gradient even where the input needs none. This is then empty.
        let mut input_gradients = pass.input_gradient.unwrap_or_default().iter_mut();
        vectorised!(simd => {
            for (channel, (inputs, output_gradients)) in planes.enumerate() {
                let slope = Self::slope(pass.weights, channel);
                let mut d_slope = zeros(simd);
                for (input, output_gradient) in inputs.iter().zip(output_gradients) {
                    let x = input.load(simd);
                    let dy = output_gradient.load(simd);
                    d_slope += x.min(0.0) * dy;
                    if let Some(input_gradient) = input_gradients.next() {
                        input_gradient.store(x.simd_gt(0.0).select(dy, dy * slope));
                    }
                }
                if let Some(slope_gradient) = pass.weight_gradient.get_mut(channel) {
                    *slope_gradient += d_slope.reduce_sum();
                }
            }
        });
    }
}

/// The scaled exponential linear unit (Klambauer et al., 2017): `y = λ·x` for positive `x`, and
/// otherwise `y = λ·α·(eˣ − 1)`.
pub struct Selu;

const SELU_LAMBDA: f32 = 1.050_701;
const SELU_ALPHA: f32 = 1.673_263_2;
const SELU_LAMBDA_ALPHA: f32 = SELU_LAMBDA * SELU_ALPHA;

impl Operator for Selu {
    fn forward(&self, pass: Forward<'_>) {
        vectorised!(simd => {
            for (input, output) in pass.input.iter().zip(pass.output.iter_mut()) {
                let x = input.load(simd);
                let if_positive = x * SELU_LAMBDA;
                let if_negative = (exp(x) - 1.0) * SELU_LAMBDA_ALPHA;
                output.store(x.simd_gt(0.0).select(if_positive, if_negative));
            }
        });
    }

    fn backward(&self, pass: Backward<'_>) {
        let Some(input_gradient) = pass.input_gradient else {
            return;
        };
        let targets = input_gradient.iter_mut();
        let values = targets.zip(pass.output).zip(pass.output_gradient);
        vectorised!(simd => {
            for ((target, output), output_gradient) in values {
                let y = output.load(simd);
                let if_positive = f32x16::splat(simd, SELU_LAMBDA);
                // This equals λ·α·eˣ, and saves computing the exponential again.
                let if_negative = y + SELU_LAMBDA_ALPHA;
                let derivative = y.simd_gt(0.0).select(if_positive, if_negative);
                target.store(derivative * output_gradient.load(simd));
            }
        });
    }
}

/// Inverted dropout: while training, it sets each value to zero with the probability `rate`, and
/// scales up the others so that the mean stays the same.
pub struct Dropout {
    pub rate: f32,
}

impl Dropout {
    /// Copies `source` to `target` through the mask of `seed`, or unchanged if there is no seed.
    /// Both passes compute the same mask from the seed, so it is never stored.
    fn apply_mask(&self, seed: Option<u32>, source: &[Lanes], target: &mut [Lanes]) {
        let Some(seed) = seed else {
            target.copy_from_slice(source);
            return;
        };
        let threshold = (f64::from(self.rate) * f64::from(u32::MAX)) as u32;
        let scale = (1.0 - self.rate).recip();
        vectorised!(simd => {
            for (index, (source, target)) in source.iter().zip(target.iter_mut()).enumerate() {
                let is_kept = random_bits(simd, seed, index).simd_ge(threshold);
                target.store(is_kept.select(source.load(simd) * scale, zeros(simd)));
            }
        });
    }
}

impl Operator for Dropout {
    fn forward(&self, pass: Forward<'_>) {
        self.apply_mask(pass.seed, pass.input, pass.output);
    }

    fn backward(&self, pass: Backward<'_>) {
        if let Some(input_gradient) = pass.input_gradient {
            self.apply_mask(pass.seed, pass.output_gradient, input_gradient);
        }
    }
}

/// Appends the network's side input to the layer's input.
pub struct Join;

impl Operator for Join {
    fn forward(&self, pass: Forward<'_>) {
        let (main, side) = pass.output.split_at_mut(pass.input.len());
        main.copy_from_slice(pass.input);
        side.copy_from_slice(pass.side_input);
    }

    fn backward(&self, pass: Backward<'_>) {
        if let Some(input_gradient) = pass.input_gradient {
            input_gradient.copy_from_slice(&pass.output_gradient[..pass.input.len()]);
        }
    }
}
