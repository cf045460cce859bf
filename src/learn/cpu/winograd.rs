//! 3 × 3 convolutions by Winograd's F(2 × 2, 3 × 3).
//!
//! A tile of four outputs takes 16 multiplications in place of 36: its 4 × 4 patch of input and the
//! kernel are each turned into 16 points, which are multiplied point by point and turned back.
//! Over all channels, that is one product of matrices for each point.

use std::array::from_fn;
use std::ops::Range;

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use rayon::prelude::*;

use super::lanes::Lanes;
use super::stencil::{Stencil, fill_bias, sum_planes};
use super::{Backward, Forward, Operator, room};
use crate::learn::Shape;
use crate::simd::vectorised;

/// With fewer channels on either side, the turning costs more than it saves.
pub const LEAST_CHANNELS: usize = 32;
const POINTS: usize = 16;
/// So many tiles are in the cache at a time.
const TILES: usize = 49;
/// From one channel's points to the next one's. It is odd, which spreads them over the cache.
const STEP: usize = POINTS * TILES + 1;

pub struct Winograd {
    pub input: Shape,
    pub output: Shape,
}

impl Operator for Winograd {
    fn forward(&self, pass: Forward<'_>) {
        let (weights, bias) = pass
            .weights
            .split_at(pass.weights.len() - self.output.channels);
        let (kernels, inputs) = (weights.as_chunks().0, self.input.channels);
        fill_bias(bias, pass.output);
        self.convolve(
            |to, from| kernels[to * inputs + from],
            pass.input,
            pass.output,
            pass.scratch,
        );
    }

    fn backward(&self, pass: Backward<'_>) {
        let (inputs, outputs) = (self.input.channels, self.output.channels);
        let (weights, bias) = pass
            .weight_gradient
            .split_at_mut(pass.weights.len() - outputs);
        sum_planes(pass.output_gradient, bias);
        self.correlate(
            pass.output_gradient,
            pass.input,
            weights.as_chunks_mut().0,
            pass.scratch,
        );
        if let Some(gradient) = pass.input_gradient {
            gradient.fill(Lanes::ZERO);
            // Gradients flow back through the same kernel turned by half a circle.
            let kernels = pass.weights.as_chunks::<9>().0;
            let turned =
                |to: usize, from: usize| from_fn(|cell| kernels[from * inputs + to][8 - cell]);
            self.convolve(turned, pass.output_gradient, gradient, pass.scratch);
        }
    }
}

impl Winograd {
    /// Adds the convolution of `source` to `target`. `kernel` takes a channel of each, the target's first.
    fn convolve(
        &self,
        kernel: impl Fn(usize, usize) -> [f32; 9],
        source: &[Lanes],
        target: &mut [Lanes],
        scratch: &mut Vec<Lanes>,
    ) {
        let plane = self.input.plane();
        let (from, to) = (source.len() / plane, target.len() / plane);
        // The padding keeps the sixteen matrices out of each other's cache sets.
        let size = to * from + 16;
        let mut matrices = vec![0.0; POINTS * size];
        for pair in 0..to * from {
            let cells = kernel(pair / from, pair % from);
            let points = both_ways(
                from_fn(|row| from_fn(|column| cells[3 * row + column])),
                |[a, b, c]| [a, (a + c + b) / 2.0, (a + c - b) / 2.0, c],
            );
            for (point, value) in points.as_flattened().iter().enumerate() {
                matrices[point * size + pair] = *value;
            }
        }

        let span = to * TILES + 1;
        let (points, products) =
            room(scratch, from * STEP + POINTS * span).split_at_mut(from * STEP);
        for tiles in self.blocks() {
            self.cut::<false>(source, &tiles, points);
            let stencil = Stencil {
                output_step: TILES,
                ..Stencil::matrix(to, from, STEP, tiles.len())
            };
            products
                .par_chunks_mut(span)
                .enumerate()
                .for_each(|(point, products)| {
                    products.fill(Lanes::ZERO);
                    stencil.project(
                        &matrices[point * size..],
                        &points[point * TILES..],
                        products,
                    );
                });
            target
                .par_chunks_mut(plane)
                .enumerate()
                .for_each(|(channel, plane)| {
                    self.paste(&products[channel * TILES..], span, &tiles, plane);
                });
        }
    }

    /// Adds to each kernel's `gradient` what it contributes, given the gradient of the output.
    fn correlate(
        &self,
        output: &[Lanes],
        input: &[Lanes],
        gradient: &mut [[f32; 9]],
        scratch: &mut Vec<Lanes>,
    ) {
        let (from, to) = (self.input.channels, self.output.channels);
        let (inputs, outputs) = room(scratch, (from + to) * STEP).split_at_mut(from * STEP);
        let size = to * from + 16;
        let mut sums = vec![0.0; POINTS * size];
        for tiles in self.blocks() {
            self.cut::<false>(input, &tiles, inputs);
            self.cut::<true>(output, &tiles, outputs);
            let stencil = Stencil::matrix(to, from, STEP, tiles.len());
            sums.par_chunks_mut(size)
                .enumerate()
                .for_each(|(point, sums)| {
                    stencil.correlate(&outputs[point * TILES..], &inputs[point * TILES..], sums);
                });
        }
        for (pair, gradient) in gradient.iter_mut().enumerate() {
            let points = from_fn(|row| from_fn(|column| sums[(4 * row + column) * size + pair]));
            let cells = both_ways(points, |[a, b, c, d]| {
                [a + (b + c) / 2.0, (b - c) / 2.0, (b + c) / 2.0 + d]
            });
            gradient
                .iter_mut()
                .zip(cells.as_flattened())
                .for_each(|(gradient, cell)| *gradient += cell);
        }
    }

    fn blocks(&self) -> impl Iterator<Item = Range<usize>> {
        let tiles = self.input.height.div_ceil(2) * self.input.width.div_ceil(2);
        (0..tiles)
            .step_by(TILES)
            .map(move |first| first..tiles.min(first + TILES))
    }

    /// The row and column of each tile's top left.
    fn corners(&self, tiles: &Range<usize>) -> impl Iterator<Item = (usize, usize)> {
        let across = self.input.width.div_ceil(2);
        tiles
            .clone()
            .map(move |tile| (tile / across * 2, tile % across * 2))
    }

    /// Turns the patches of `tiles` into points: as inputs, or as the gradients of outputs.
    fn cut<const ARE_GRADIENTS: bool>(
        &self,
        values: &[Lanes],
        tiles: &Range<usize>,
        points: &mut [Lanes],
    ) {
        let Shape { height, width, .. } = self.input;
        values.par_chunks(height * width).zip(points.par_chunks_mut(STEP)).for_each(|(plane, points)| {
            vectorised!(simd => for (tile, (top, left)) in self.corners(tiles).enumerate() {
                let mut patch = [[f32x16::splat(simd, 0.0); 4]; 4];
                for (down, row) in patch.iter_mut().enumerate() {
                    for (across, cell) in row.iter_mut().enumerate() {
                        let (y, x) = ((top + down).wrapping_sub(1), (left + across).wrapping_sub(1));
                        if y < height && x < width {
                            *cell = plane[y * width + x].get(simd);
                        }
                    }
                }
                let turned = if ARE_GRADIENTS { both_ways(patch, of_gradients) } else { both_ways(patch, of_inputs) };
                for (point, value) in turned.as_flattened().iter().enumerate() {
                    points[point * TILES + tile].set(*value);
                }
            });
        });
    }

    /// Turns one channel's `products`, whose points lie `span` apart, into tiles, and adds those to its `plane`.
    fn paste(&self, products: &[Lanes], span: usize, tiles: &Range<usize>, plane: &mut [Lanes]) {
        let Shape { height, width, .. } = self.input;
        vectorised!(simd => for (tile, (top, left)) in self.corners(tiles).enumerate() {
            let mut points = [[f32x16::splat(simd, 0.0); 4]; 4];
            for (point, value) in points.as_flattened_mut().iter_mut().enumerate() {
                *value = products[point * span + tile].get(simd);
            }
            for (cell, value) in both_ways(points, into_outputs).as_flattened().iter().enumerate() {
                let (y, x) = (top + cell / 2, left + cell % 2);
                if y < height && x < width {
                    plane[y * width + x].add(*value);
                }
            }
        });
    }
}

/// Applies `turn` to the rows and then to the columns. The result is transposed, which turning back undoes.
#[inline(always)]
fn both_ways<T: Copy, const A: usize, const B: usize>(
    square: [[T; A]; A],
    turn: impl Fn([T; A]) -> [T; B],
) -> [[T; B]; B] {
    let (mut columns, mut turned) = ([[square[0][0]; A]; B], [[square[0][0]; B]; B]);
    for (place, row) in square.iter().enumerate() {
        for (column, value) in columns.iter_mut().zip(&turn(*row)) {
            column[place] = *value;
        }
    }
    for (turned, column) in turned.iter_mut().zip(&columns) {
        *turned = turn(*column);
    }
    turned
}

#[inline(always)]
fn of_inputs<S: Simd>([a, b, c, d]: [f32x16<S>; 4]) -> [f32x16<S>; 4] {
    [a - c, b + c, c - b, b - d]
}

#[inline(always)]
fn into_outputs<S: Simd>([a, b, c, d]: [f32x16<S>; 4]) -> [f32x16<S>; 2] {
    [a + b + c, b - c - d]
}

/// The transpose of [`into_outputs`], for the tile in the middle of a patch.
#[inline(always)]
fn of_gradients<S: Simd>([_, a, b, _]: [f32x16<S>; 4]) -> [f32x16<S>; 4] {
    [a, a + b, a - b, -b]
}
