//! Layers that treat each value by itself: activations, dropout, and joining the side input.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::lanes::{Lanes, exp, noise};
use super::{Backward, Forward, Operator};
use crate::simd::vectorised;

/// ReLU, or PReLU where the layer has a slope for each channel.
pub struct Rectifier {
    pub plane: usize,
}

impl Operator for Rectifier {
    fn forward(&self, pass: Forward<'_>) {
        let planes = pass
            .input
            .chunks_exact(self.plane)
            .zip(pass.output.chunks_exact_mut(self.plane));
        vectorised!(simd => for (channel, (inputs, outputs)) in planes.enumerate() {
            let slope = pass.weights.get(channel).copied().unwrap_or(0.0);
            for (input, output) in inputs.iter().zip(outputs) {
                let x = input.get(simd);
                output.set(x.simd_gt(0.0).select(x, x * slope));
            }
        });
    }

    fn backward(&self, pass: Backward<'_>) {
        let planes = pass
            .input
            .chunks_exact(self.plane)
            .zip(pass.output_gradient.chunks_exact(self.plane));
        let mut targets = pass.input_gradient.unwrap_or_default().iter_mut();
        vectorised!(simd => for (channel, (inputs, gradients)) in planes.enumerate() {
            let slope = pass.weights.get(channel).copied().unwrap_or(0.0);
            let mut d_slope = f32x16::splat(simd, 0.0);
            for (input, gradient) in inputs.iter().zip(gradients) {
                let (x, gradient) = (input.get(simd), gradient.get(simd));
                d_slope += x.min(0.0) * gradient;
                if let Some(target) = targets.next() {
                    target.set(x.simd_gt(0.0).select(gradient, gradient * slope));
                }
            }
            if let Some(gradient) = pass.weight_gradient.get_mut(channel) {
                *gradient += d_slope.reduce_sum();
            }
        });
    }
}

pub struct Selu;

const SELU_SCALE: f32 = 1.050_701;
const SELU_FLOOR: f32 = SELU_SCALE * 1.673_263_2;

impl Operator for Selu {
    fn forward(&self, pass: Forward<'_>) {
        vectorised!(simd => for (input, output) in pass.input.iter().zip(pass.output.iter_mut()) {
            let x = input.get(simd);
            output.set(x.simd_gt(0.0).select(x * SELU_SCALE, (exp(x) - 1.0) * SELU_FLOOR));
        });
    }

    fn backward(&self, pass: Backward<'_>) {
        let values = pass
            .input_gradient
            .unwrap_or_default()
            .iter_mut()
            .zip(pass.output)
            .zip(pass.output_gradient);
        vectorised!(simd => for ((target, output), gradient) in values {
            let y = output.get(simd);
            target.set(y.simd_gt(0.0).select(f32x16::splat(simd, SELU_SCALE), y + SELU_FLOOR) * gradient.get(simd));
        });
    }
}

pub struct Dropout {
    pub rate: f32,
}

impl Dropout {
    fn mask(&self, seed: Option<u32>, from: &[Lanes], to: &mut [Lanes]) {
        let Some(seed) = seed else {
            return to.copy_from_slice(from);
        };
        let (limit, gain) = (
            (f64::from(self.rate) * f64::from(u32::MAX)) as u32,
            (1.0 - self.rate).recip(),
        );
        vectorised!(simd => for (index, (from, to)) in from.iter().zip(to.iter_mut()).enumerate() {
            to.set(noise(simd, seed, index).simd_ge(limit).select(from.get(simd) * gain, f32x16::splat(simd, 0.0)));
        });
    }
}

impl Operator for Dropout {
    fn forward(&self, pass: Forward<'_>) {
        self.mask(pass.seed, pass.input, pass.output);
    }

    fn backward(&self, pass: Backward<'_>) {
        if let Some(target) = pass.input_gradient {
            self.mask(pass.seed, pass.output_gradient, target);
        }
    }
}

pub struct Join;

impl Operator for Join {
    fn forward(&self, pass: Forward<'_>) {
        let (main, side) = pass.output.split_at_mut(pass.input.len());
        main.copy_from_slice(pass.input);
        side.copy_from_slice(pass.side);
    }

    fn backward(&self, pass: Backward<'_>) {
        if let Some(target) = pass.input_gradient {
            target.copy_from_slice(&pass.output_gradient[..pass.input.len()]);
        }
    }
}
