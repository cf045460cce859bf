//! The two multiply-add kernels behind every layer with weights.
//!
//! Convolutions, dense layers and LSTM gates all compute the same thing: for each output channel
//! and position, a weighted sum of the inputs at fixed offsets from that position. A [`Stencil`]
//! lists those offsets, so no layer has to copy its input into a matrix (im2col) or to transpose
//! its weights.
//!
//! Both kernels use register tiling, as a matrix multiplication does. They compute a small tile of
//! sums at once, which stays in registers, so that each loaded value is used several times. A
//! tile's dimensions are const generics, so that its loops are unrolled. Each dimension is covered
//! with the largest tiles that fit, and then with smaller ones.

use std::array::from_fn;
use std::ops::Range;

use bytemuck::cast_slice;
use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::lanes::{LANES, Lanes, zeros};
use crate::simd::vectorised;

/// With fewer vector multiply-adds than this, threads cost more time than they save.
const MIN_PARALLEL_OPERATIONS: usize = 2_000_000;
/// The most output channels in one parallel task.
const MAX_TASK_CHANNELS: usize = 48;
/// The output channels in a full tile.
const TILE_CHANNELS: usize = 4;
/// With wide registers a tile can have this many, and then uses each loaded input more often.
const WIDE_TILE_CHANNELS: usize = 6;
/// The weights' gradient is summed over bands of rows with about this many positions. A band stays
/// in the cache while every tap passes over it.
const BAND_POSITIONS: usize = 256;

/// One term of a stencil's sum.
#[derive(Clone, Copy)]
pub struct Tap {
    /// The input's offset from the position that is being computed.
    input: u32,
    /// The weight's offset from the output channel's first weight.
    weight: u32,
}

impl Tap {
    pub fn new(input: usize, weight: usize) -> Self {
        Self {
            input: input as u32,
            weight: weight as u32,
        }
    }
}

/// A linear map from inputs to outputs. For each output channel `c`, row `y` and column `x`:
///
/// ```text
/// output[c·output_stride + y·columns + x] =
///     Σ over taps of  weights[c·weight_stride + tap.weight]
///                     · input[y·input_row_stride + x + tap.input]
/// ```
#[derive(Clone)]
pub struct Stencil {
    pub taps: Vec<Tap>,
    /// The number of output channels.
    pub channels: usize,
    /// The number of rows in an output channel.
    pub rows: usize,
    /// The number of columns in an output channel.
    pub columns: usize,
    /// The distance between the weights of neighbouring output channels.
    pub weight_stride: usize,
    /// The distance between the values of neighbouring output channels.
    pub output_stride: usize,
    /// The distance between neighbouring rows of the input.
    pub input_row_stride: usize,
}

impl Stencil {
    /// The product of a row-major `outputs` × `inputs` matrix with `columns` vectors.
    ///
    /// The vectors start at neighbouring indices, and the elements of each lie `stride` apart. The
    /// same holds for the results.
    pub fn matrix(outputs: usize, inputs: usize, stride: usize, columns: usize) -> Self {
        let tap = |input| Tap::new(input * stride, input);
        Self {
            taps: (0..inputs).map(tap).collect(),
            channels: outputs,
            rows: 1,
            columns,
            weight_stride: inputs,
            output_stride: stride,
            input_row_stride: 0,
        }
    }

    /// Like [`Self::matrix`] with the same arguments and weights, but multiplies by the transpose.
    pub fn transposed_matrix(outputs: usize, inputs: usize, stride: usize, columns: usize) -> Self {
        let tap = |output| Tap::new(output * stride, output * inputs);
        Self {
            taps: (0..outputs).map(tap).collect(),
            channels: inputs,
            rows: 1,
            columns,
            weight_stride: 1,
            output_stride: stride,
            input_row_stride: 0,
        }
    }

    /// Adds the weighted sums of `input` to `output`.
    pub fn apply(&self, weights: &[f32], input: &[Lanes], output: &mut [Lanes]) {
        self.split_into_tasks(output, self.output_stride, |channels, output| {
            let weights = &weights[channels.start * self.weight_stride..];
            let channels = channels.len();
            vectorised!(simd => self.apply_to_channels(simd, channels, weights, input, output));
        });
    }

    /// Adds the gradient of the weights to `gradient`, given `d_output`, the output's gradient.
    ///
    /// A weight's gradient is the cross-correlation of the two: the sum of `d_output · input` over
    /// all positions and all examples, with the input taken at the offset of the weight's tap.
    pub fn add_weight_gradient(&self, d_output: &[Lanes], input: &[Lanes], gradient: &mut [f32]) {
        self.split_into_tasks(gradient, self.weight_stride, |channels, gradient| {
            let d_output = &d_output[channels.start * self.output_stride..];
            let channels = channels.len();
            vectorised!(simd => self.correlate_channels(simd, channels, d_output, input, gradient));
        });
    }

    /// Calls `task` for ranges of output channels, in parallel if there is enough work. Each call
    /// gets its own part of `target`, in which the channels lie `stride` apart.
    ///
    /// Each value is summed by one thread in a fixed order, so the thread count changes no result.
    fn split_into_tasks<T: Send>(
        &self,
        target: &mut [T],
        stride: usize,
        task: impl Fn(Range<usize>, &mut [T]) + Sync,
    ) {
        let operations = self.channels * self.taps.len() * self.rows * self.columns;
        if operations < MIN_PARALLEL_OPERATIONS {
            task(0..self.channels, target);
            return;
        }

        let half_of_channels = (self.channels / 2).next_multiple_of(TILE_CHANNELS);
        let task_channels = half_of_channels.clamp(1, MAX_TASK_CHANNELS);
        let first_channels = (0..self.channels).into_par_iter().step_by(task_channels);
        let parts = target.par_chunks_mut(task_channels * stride);
        parts.zip(first_channels).for_each(|(part, first)| {
            let end = self.channels.min(first + task_channels);
            task(first..end, part);
        });
    }
}

/// The kernel of [`Stencil::apply`]. Its tiles are `P` positions by `C` channels.
impl Stencil {
    #[simd]
    fn apply_to_channels<S: Simd>(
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
                let input = &input[row * self.input_row_stride + column..];
                let output = &mut output[row * self.columns + column..];
                let remaining = self.columns - column;
                column += if remaining >= 4 && has_wide_registers::<S>() {
                    self.apply_to_positions::<S, 4>(simd, channels, weights, input, output)
                } else if remaining >= 2 && has_wide_registers::<S>() {
                    self.apply_to_positions::<S, 2>(simd, channels, weights, input, output)
                } else {
                    self.apply_to_positions::<S, 1>(simd, channels, weights, input, output)
                };
            }
        }
    }

    /// Computes `P` neighbouring positions of all channels. Returns `P`.
    #[inline(always)]
    fn apply_to_positions<S: Simd, const P: usize>(
        &self,
        simd: S,
        channels: usize,
        weights: &[f32],
        input: &[Lanes],
        output: &mut [Lanes],
    ) -> usize {
        let mut channel = 0;
        while channel < channels {
            let weights = &weights[channel * self.weight_stride..];
            let output = &mut output[channel * self.output_stride..];
            let remaining = channels - channel;
            channel += if takes_wide_tile::<S>(remaining) {
                self.apply_to_tile::<S, P, WIDE_TILE_CHANNELS>(simd, weights, input, output)
            } else if remaining >= TILE_CHANNELS {
                self.apply_to_tile::<S, P, TILE_CHANNELS>(simd, weights, input, output)
            } else if remaining >= 2 {
                self.apply_to_tile::<S, P, 2>(simd, weights, input, output)
            } else {
                self.apply_to_tile::<S, P, 1>(simd, weights, input, output)
            };
        }
        P
    }

    /// Computes `P` neighbouring positions of `C` channels in registers. Returns `C`.
    #[inline(always)]
    fn apply_to_tile<S: Simd, const P: usize, const C: usize>(
        &self,
        simd: S,
        weights: &[f32],
        input: &[Lanes],
        output: &mut [Lanes],
    ) -> usize {
        // All channels get slices of one length, so that one bounds check for each tap covers them.
        let length = weights.len() - (C - 1) * self.weight_stride;
        let channel_weights: [&[f32]; C] =
            from_fn(|c| &weights[c * self.weight_stride..][..length]);

        let mut sums = [[zeros(simd); P]; C];
        for tap in &self.taps {
            let first_input = tap.input as usize;
            let inputs = &input[first_input..first_input + P];
            for (channel_sums, weights) in sums.iter_mut().zip(channel_weights) {
                let weight = f32x16::splat(simd, weights[tap.weight as usize]);
                for (sum, input) in channel_sums.iter_mut().zip(inputs) {
                    *sum = input.load(simd).mul_add(weight, *sum);
                }
            }
        }

        for (c, channel_sums) in sums.into_iter().enumerate() {
            let outputs = &mut output[c * self.output_stride..][..P];
            for (output, sum) in outputs.iter_mut().zip(channel_sums) {
                output.accumulate(sum);
            }
        }
        C
    }
}

/// The kernel of [`Stencil::add_weight_gradient`]. Its tiles are `T` taps by `C` channels.
impl Stencil {
    #[simd]
    fn correlate_channels<S: Simd>(
        &self,
        simd: S,
        channels: usize,
        d_output: &[Lanes],
        input: &[Lanes],
        gradient: &mut [f32],
    ) {
        let band_rows = (BAND_POSITIONS / self.columns.max(1)).max(1);
        for top in (0..self.rows).step_by(band_rows) {
            let rows = top..self.rows.min(top + band_rows);
            let mut tap = 0;
            while tap < self.taps.len() {
                let taps = &self.taps[tap..];
                tap += if taps.len() >= 4 && has_wide_registers::<S>() {
                    self.correlate_taps::<S, 4>(
                        simd, channels, taps, &rows, d_output, input, gradient,
                    )
                } else if taps.len() >= 3 {
                    self.correlate_taps::<S, 3>(
                        simd, channels, taps, &rows, d_output, input, gradient,
                    )
                } else {
                    self.correlate_taps::<S, 1>(
                        simd, channels, taps, &rows, d_output, input, gradient,
                    )
                };
            }
        }
    }

    /// Sums over `rows` for the first `T` of `taps` and all channels. Returns `T`.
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
        d_output: &[Lanes],
        input: &[Lanes],
        gradient: &mut [f32],
    ) -> usize {
        let taps: [Tap; T] = from_fn(|t| taps[t]);
        let mut channel = 0;
        while channel < channels {
            let d_output = &d_output[channel * self.output_stride..];
            let gradient = &mut gradient[channel * self.weight_stride..];
            let remaining = channels - channel;
            channel += if takes_wide_tile::<S>(remaining) {
                self.correlate_tile::<S, T, WIDE_TILE_CHANNELS>(
                    simd, taps, rows, d_output, input, gradient,
                )
            } else if remaining >= TILE_CHANNELS {
                self.correlate_tile::<S, T, TILE_CHANNELS>(
                    simd, taps, rows, d_output, input, gradient,
                )
            } else {
                self.correlate_tile::<S, T, 1>(simd, taps, rows, d_output, input, gradient)
            };
        }
        T
    }

    /// Sums over `rows` for `T` taps and `C` channels in registers. Returns `C`.
    ///
    /// All examples end up in the same sum, so it does not matter which lane a value is in. A row
    /// is therefore read as plain floats, in vectors of the machine's own width.
    #[inline(always)]
    fn correlate_tile<S: Simd, const T: usize, const C: usize>(
        &self,
        simd: S,
        taps: [Tap; T],
        rows: &Range<usize>,
        d_output: &[Lanes],
        input: &[Lanes],
        gradient: &mut [f32],
    ) -> usize {
        let mut sums = [[S::f32s::splat(simd, 0.0); T]; C];
        for row in rows.clone() {
            let output_rows: [&[f32]; C] = from_fn(|c| {
                let start = c * self.output_stride + row * self.columns;
                cast_slice(&d_output[start..][..self.columns])
            });
            let input_rows: [&[f32]; T] = from_fn(|t| {
                let start = taps[t].input as usize + row * self.input_row_stride;
                cast_slice(&input[start..][..self.columns])
            });
            for vector in 0..self.columns * LANES / S::f32s::LEN {
                let floats = vector * S::f32s::LEN..(vector + 1) * S::f32s::LEN;
                for (channel_sums, output_row) in sums.iter_mut().zip(output_rows) {
                    let dy = S::f32s::from_slice(simd, &output_row[floats.clone()]);
                    for (sum, input_row) in channel_sums.iter_mut().zip(input_rows) {
                        let x = S::f32s::from_slice(simd, &input_row[floats.clone()]);
                        *sum = x.mul_add(dy, *sum);
                    }
                }
            }
        }

        for (c, channel_sums) in sums.into_iter().enumerate() {
            for (tap, sum) in taps.into_iter().zip(channel_sums) {
                gradient[c * self.weight_stride + tap.weight as usize] += sum.reduce_sum();
            }
        }
        C
    }
}

/// Whether one register holds all lanes, as with AVX-512. Only then is there room for a tile of
/// 4 × 4 sums.
#[inline(always)]
fn has_wide_registers<S: Simd>() -> bool {
    S::f32s::LEN >= LANES
}

/// Whether the next tile of the `remaining` channels is a wide one. It must leave none, or a full tile.
#[inline(always)]
fn takes_wide_tile<S: Simd>(remaining: usize) -> bool {
    let fits = remaining == WIDE_TILE_CHANNELS || remaining >= WIDE_TILE_CHANNELS + TILE_CHANNELS;
    fits && has_wide_registers::<S>()
}

/// Fills each plane of `output` with its channel's bias.
pub fn fill_with_bias(biases: &[f32], output: &mut [Lanes]) {
    let plane_size = output.len() / biases.len();
    vectorised!(simd => {
        for (plane, &bias) in output.chunks_exact_mut(plane_size).zip(biases) {
            for value in plane {
                value.store(f32x16::splat(simd, bias));
            }
        }
    });
}

/// Adds the gradient of each channel's bias to `gradient`. It is the sum of that channel's plane in
/// `d_output`, the output's gradient.
pub fn add_bias_gradient(d_output: &[Lanes], gradient: &mut [f32]) {
    let plane_size = d_output.len() / gradient.len();
    vectorised!(simd => {
        for (plane, d_bias) in d_output.chunks_exact(plane_size).zip(gradient.iter_mut()) {
            let mut sum = zeros(simd);
            for value in plane {
                sum += value.load(simd);
            }
            *d_bias += sum.reduce_sum();
        }
    });
}
