//! The two multiply-add kernels behind every layer with weights.
//!
//! Convolutions, dense layers and LSTM gates all compute, for each output channel and position, a
//! weighted sum of inputs at fixed offsets. A [`Stencil`] lists those offsets, so no layer copies
//! its input into a matrix or transposes its weights.

use std::array::from_fn;
use std::ops::Range;

use bytemuck::cast_slice;
use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::lanes::{LANES, Lanes};
use crate::simd::vectorised;

/// Below this many vector operations, threads cost more than they save.
const WORTH_THREADS: usize = 2_000_000;
/// Output channels in one thread's share.
const SHARE: usize = 16;

#[derive(Clone, Copy)]
pub struct Tap {
    pub input: u32,
    pub weight: u32,
}

#[derive(Clone)]
pub struct Stencil {
    pub taps: Vec<Tap>,
    pub channels: usize,
    pub rows: usize,
    pub columns: usize,
    /// The distances between neighbouring output channels' weights, between their planes of
    /// output, and between neighbouring rows of input.
    pub weight_step: usize,
    pub output_step: usize,
    pub row_step: usize,
}

impl Stencil {
    /// The product of a row-major matrix with `columns` vectors, whose elements lie `step` apart.
    pub fn matrix(outputs: usize, inputs: usize, step: usize, columns: usize) -> Self {
        let taps = (0..inputs)
            .map(|i| Tap {
                input: (i * step) as u32,
                weight: i as u32,
            })
            .collect();
        Self {
            taps,
            channels: outputs,
            rows: 1,
            columns,
            weight_step: inputs,
            output_step: step,
            row_step: 0,
        }
    }

    /// The product with the transpose of [`Self::matrix`]'s matrix, read from the same weights.
    pub fn transposed(outputs: usize, inputs: usize, step: usize, columns: usize) -> Self {
        let taps = (0..outputs)
            .map(|o| Tap {
                input: (o * step) as u32,
                weight: (o * inputs) as u32,
            })
            .collect();
        Self {
            taps,
            channels: inputs,
            rows: 1,
            columns,
            weight_step: 1,
            output_step: step,
            row_step: 0,
        }
    }

    /// Adds the weighted sums of `input` to `output`.
    pub fn project(&self, weights: &[f32], input: &[Lanes], output: &mut [Lanes]) {
        let share = |first: usize, channels: usize, output: &mut [Lanes]| {
            let weights = &weights[first * self.weight_step..];
            vectorised!(simd => self.project_channels(simd, channels, weights, input, output));
        };
        self.share_out(output, self.output_step, share);
    }

    /// Adds to `gradient` what each weight contributes, given the gradient of the output.
    pub fn correlate(&self, output: &[Lanes], input: &[Lanes], gradient: &mut [f32]) {
        let share = |first: usize, channels: usize, gradient: &mut [f32]| {
            let output = &output[first * self.output_step..];
            vectorised!(simd => self.correlate_channels(simd, channels, output, input, gradient));
        };
        self.share_out(gradient, self.weight_step, share);
    }

    /// Each value is summed by one thread in one order, so the thread count changes no result.
    fn share_out<T: Send>(
        &self,
        target: &mut [T],
        step: usize,
        share: impl Fn(usize, usize, &mut [T]) + Sync,
    ) {
        if self.channels * self.taps.len() * self.rows * self.columns < WORTH_THREADS {
            return share(0, self.channels, target);
        }
        let size = SHARE.min((self.channels / 2).next_multiple_of(4)).max(1);
        let shares = target
            .par_chunks_mut(size * step)
            .zip((0..self.channels).into_par_iter().step_by(size));
        shares.for_each(|(part, first)| share(first, size.min(self.channels - first), part));
    }

    #[simd]
    fn project_channels<S: Simd>(
        &self,
        simd: S,
        channels: usize,
        weights: &[f32],
        input: &[Lanes],
        output: &mut [Lanes],
    ) {
        for row in 0..self.rows {
            let mut column = 0;
            while column < self.columns {
                let input = &input[row * self.row_step + column..];
                let output = &mut output[row * self.columns + column..];
                column += match self.columns - column {
                    4.. if has_wide_registers::<S>() => {
                        self.project_columns::<S, 4>(simd, channels, weights, input, output)
                    }
                    2.. if has_wide_registers::<S>() => {
                        self.project_columns::<S, 2>(simd, channels, weights, input, output)
                    }
                    _ => self.project_columns::<S, 1>(simd, channels, weights, input, output),
                };
            }
        }
    }

    #[inline(always)]
    fn project_columns<S: Simd, const P: usize>(
        &self,
        simd: S,
        channels: usize,
        weights: &[f32],
        input: &[Lanes],
        output: &mut [Lanes],
    ) -> usize {
        let mut channel = 0;
        while channel < channels {
            let (weights, output) = (
                &weights[channel * self.weight_step..],
                &mut output[channel * self.output_step..],
            );
            channel += match channels - channel {
                4.. => self.project_tile::<S, P, 4>(simd, weights, input, output),
                2.. => self.project_tile::<S, P, 2>(simd, weights, input, output),
                _ => self.project_tile::<S, P, 1>(simd, weights, input, output),
            };
        }
        P
    }

    /// Sums `P` neighbouring positions of `C` channels in registers.
    #[inline(always)]
    fn project_tile<S: Simd, const P: usize, const C: usize>(
        &self,
        simd: S,
        weights: &[f32],
        input: &[Lanes],
        output: &mut [Lanes],
    ) -> usize {
        let span = weights.len() - (C - 1) * self.weight_step;
        let weights: [&[f32]; C] = from_fn(|c| &weights[c * self.weight_step..][..span]);
        let mut sums = [[f32x16::splat(simd, 0.0); P]; C];
        for tap in &self.taps {
            let inputs = &input[tap.input as usize..tap.input as usize + P];
            for (sums, weights) in sums.iter_mut().zip(weights) {
                let weight = f32x16::splat(simd, weights[tap.weight as usize]);
                for (sum, input) in sums.iter_mut().zip(inputs) {
                    *sum = input.get(simd).mul_add(weight, *sum);
                }
            }
        }
        for (c, sums) in sums.into_iter().enumerate() {
            for (output, sum) in output[c * self.output_step..][..P].iter_mut().zip(sums) {
                output.add(sum);
            }
        }
        C
    }

    #[simd]
    fn correlate_channels<S: Simd>(
        &self,
        simd: S,
        channels: usize,
        output: &[Lanes],
        input: &[Lanes],
        gradient: &mut [f32],
    ) {
        // A band of rows stays in the cache while every tap passes over it.
        let band = (256 / self.columns.max(1)).max(1);
        for top in (0..self.rows).step_by(band) {
            let rows = top..self.rows.min(top + band);
            let mut tap = 0;
            while tap < self.taps.len() {
                let taps = &self.taps[tap..];
                tap += match taps.len() {
                    4.. if has_wide_registers::<S>() => self.correlate_taps::<S, 4>(
                        simd, channels, taps, &rows, output, input, gradient,
                    ),
                    3.. => self.correlate_taps::<S, 3>(
                        simd, channels, taps, &rows, output, input, gradient,
                    ),
                    _ => self.correlate_taps::<S, 1>(
                        simd, channels, taps, &rows, output, input, gradient,
                    ),
                };
            }
        }
    }

    #[inline(always)]
    #[expect(
        clippy::too_many_arguments,
        reason = "a struct would keep them from staying in registers"
    )]
    fn correlate_taps<S: Simd, const T: usize>(
        &self,
        simd: S,
        channels: usize,
        taps: &[Tap],
        rows: &Range<usize>,
        output: &[Lanes],
        input: &[Lanes],
        gradient: &mut [f32],
    ) -> usize {
        let taps: [Tap; T] = from_fn(|t| taps[t]);
        let mut channel = 0;
        while channel < channels {
            let (output, gradient) = (
                &output[channel * self.output_step..],
                &mut gradient[channel * self.weight_step..],
            );
            channel += match channels - channel {
                4.. => self.correlate_tile::<S, T, 4>(simd, taps, rows, output, input, gradient),
                _ => self.correlate_tile::<S, T, 1>(simd, taps, rows, output, input, gradient),
            };
        }
        T
    }

    /// Sums the products of `T` taps with `C` channels in registers.
    #[inline(always)]
    fn correlate_tile<S: Simd, const T: usize, const C: usize>(
        &self,
        simd: S,
        taps: [Tap; T],
        rows: &Range<usize>,
        output: &[Lanes],
        input: &[Lanes],
        gradient: &mut [f32],
    ) -> usize {
        // All lanes end up in one sum, so a row is read in the machine's own width, whatever that is.
        let mut sums = [[S::f32s::splat(simd, 0.0); T]; C];
        for row in rows.clone() {
            let outputs: [&[f32]; C] = from_fn(|c| {
                cast_slice(&output[c * self.output_step + row * self.columns..][..self.columns])
            });
            let inputs: [&[f32]; T] = from_fn(|t| {
                cast_slice(&input[taps[t].input as usize + row * self.row_step..][..self.columns])
            });
            for piece in 0..self.columns * LANES / S::f32s::LEN {
                let piece = piece * S::f32s::LEN..(piece + 1) * S::f32s::LEN;
                for (sums, output) in sums.iter_mut().zip(outputs) {
                    let output = S::f32s::from_slice(simd, &output[piece.clone()]);
                    for (sum, input) in sums.iter_mut().zip(inputs) {
                        *sum =
                            S::f32s::from_slice(simd, &input[piece.clone()]).mul_add(output, *sum);
                    }
                }
            }
        }
        for (c, sums) in sums.into_iter().enumerate() {
            for (tap, sum) in taps.into_iter().zip(sums) {
                gradient[c * self.weight_step + tap.weight as usize] += sum.reduce_sum();
            }
        }
        C
    }
}

/// Whether one register holds all lanes, which leaves room for sixteen sums.
#[inline(always)]
fn has_wide_registers<S: Simd>() -> bool {
    S::f32s::LEN >= LANES
}

/// Fills each plane of `output` with its channel's bias.
pub fn fill_bias(bias: &[f32], output: &mut [Lanes]) {
    let plane = output.len() / bias.len();
    vectorised!(simd => for (plane, &bias) in output.chunks_exact_mut(plane).zip(bias) {
        for value in plane {
            value.set(f32x16::splat(simd, bias));
        }
    });
}

/// Adds the sum of each plane of `output` to its channel's `gradient`.
pub fn sum_planes(output: &[Lanes], gradient: &mut [f32]) {
    let plane = output.len() / gradient.len();
    vectorised!(simd => for (plane, gradient) in output.chunks_exact(plane).zip(gradient.iter_mut()) {
        let mut sum = f32x16::splat(simd, 0.0);
        for value in plane {
            sum += value.get(simd);
        }
        *gradient += sum.reduce_sum();
    });
}
