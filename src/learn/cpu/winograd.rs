//! 3 × 3 convolutions by Winograd's minimal filtering algorithm F(2 × 2, 3 × 3), as described by
//! Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks" (2016).
//!
//! The output is divided into tiles of 2 × 2 values. A tile `Y` depends on a 4 × 4 patch `d` of the
//! input and on the kernel `g`:
//!
//! ```text
//! Y = Aᵀ·[(G·g·Gᵀ) ⊙ (Bᵀ·d·B)]·A
//! ```
//!
//! The kernel and the patch are each transformed into 16 points, those are multiplied point by
//! point (⊙), and the products are transformed back. That takes 16 multiplications instead of 36.
//! The sum over the input channels is taken before transforming back, which makes it one matrix
//! product for each point. The functions at the end of this file multiply by `A`, `B` and `G`.

use std::array::from_fn;
use std::ops::Range;

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use rayon::prelude::*;

use super::lanes::{Lanes, grow_to, zeros};
use super::operator::{Backward, Forward, Operator};
use super::stencil::{Stencil, add_bias_gradient, fill_with_bias};
use crate::learn::Shape;
use crate::simd::vectorised;

/// With fewer input or output channels, the transforms cost more time than they save.
const MIN_CHANNELS: usize = 32;

const TILE_SIDE: usize = 2;
const KERNEL_SIDE: usize = 3;
const KERNEL_SIZE: usize = KERNEL_SIDE * KERNEL_SIDE;
const PATCH_SIDE: usize = 4;
const POINTS: usize = PATCH_SIDE * PATCH_SIDE;

/// Tiles are processed in blocks of this many, so that a block's points stay in the cache.
const BLOCK_TILES: usize = 49;
/// A block's transformed patches are ordered by channel, point and tile, and this is the distance
/// between channels. It is odd, which spreads the channels over different cache sets.
const CHANNEL_STRIDE: usize = POINTS * BLOCK_TILES + 1;
/// Unused floats after a matrix or a row, which keep those in different cache sets.
const MATRIX_PADDING: usize = 16;

/// The weights between one input channel and one output channel, row by row.
type Kernel = [f32; KERNEL_SIZE];

/// A convolution with the same weights as [`Linear`](super::linear::Linear), and up to rounding the
/// same results.
pub struct Winograd {
    pub input: Shape,
    pub output: Shape,
}

/// The position of a tile's top left value in its plane.
struct Corner {
    top: usize,
    left: usize,
}

impl Operator for Winograd {
    fn forward(&self, pass: Forward<'_>) {
        let first_bias = pass.weights.len() - self.output.channels;
        let (weights, bias) = pass.weights.split_at(first_bias);
        let (kernels, _) = weights.as_chunks::<KERNEL_SIZE>();

        fill_with_bias(bias, pass.output);
        let kernel = |output: usize, input: usize| kernels[output * self.input.channels + input];
        self.convolve(kernel, pass.input, pass.output, pass.scratch);
    }

    fn backward(&self, pass: Backward<'_>) {
        let first_bias = pass.weights.len() - self.output.channels;
        let (weight_gradient, bias_gradient) = pass.weight_gradient.split_at_mut(first_bias);
        let (kernel_gradients, _) = weight_gradient.as_chunks_mut();
        let d_output = pass.output_gradient;

        add_bias_gradient(d_output, bias_gradient);
        self.add_kernel_gradients(d_output, pass.input, kernel_gradients, pass.scratch);

        if let Some(input_gradient) = pass.input_gradient {
            // The input's gradient is the convolution of the output's gradient with the same
            // kernels, rotated by 180° and with the roles of input and output channels swapped.
            let (kernels, _) = pass.weights.as_chunks::<KERNEL_SIZE>();
            let rotated_kernel = |input: usize, output: usize| {
                let kernel = &kernels[output * self.input.channels + input];
                from_fn(|cell| kernel[KERNEL_SIZE - 1 - cell])
            };
            input_gradient.fill(Lanes::ZERO);
            self.convolve(rotated_kernel, d_output, input_gradient, pass.scratch);
        }
    }
}

impl Winograd {
    /// Whether this method applies to a convolution, and is faster than the direct one.
    pub fn suits(input: Shape, output: Shape, kernel: [usize; 2]) -> bool {
        kernel == [KERNEL_SIDE, KERNEL_SIDE] && input.channels.min(output.channels) >= MIN_CHANNELS
    }

    /// Adds the convolution of `source` to `target`. `kernel` takes a target channel and a source
    /// channel, in that order.
    fn convolve(
        &self,
        kernel: impl Fn(usize, usize) -> Kernel + Sync,
        source: &[Lanes],
        target: &mut [Lanes],
        scratch: &mut Vec<Lanes>,
    ) {
        let plane_size = self.input.plane();
        let source_channels = source.len() / plane_size;
        let target_channels = target.len() / plane_size;

        // Each point gets a matrix of target channels × source channels. Their rows are interleaved,
        // so that each target channel is one task.
        let row_stride = POINTS * source_channels + MATRIX_PADDING;
        let mut matrices = vec![0.0; target_channels * row_stride];
        let rows = matrices.par_chunks_mut(row_stride).enumerate();
        rows.for_each(|(target_channel, rows)| {
            for source_channel in 0..source_channels {
                let cells = kernel(target_channel, source_channel);
                let square = from_fn(|row| from_fn(|column| cells[KERNEL_SIDE * row + column]));
                let points = transform_2d(square, kernel_transform);
                for (point, value) in points.as_flattened().iter().enumerate() {
                    rows[point * source_channels + source_channel] = *value;
                }
            }
        });

        // The products are ordered by point, channel and tile, so that each point is one task.
        let point_stride = target_channels * BLOCK_TILES + 1;
        let patches_size = source_channels * CHANNEL_STRIDE;
        let scratch = grow_to(scratch, patches_size + POINTS * point_stride);
        let (patches, products) = scratch.split_at_mut(patches_size);

        for tiles in self.blocks() {
            self.transform_inputs(source, &tiles, patches);

            let stencil = Stencil {
                weight_stride: row_stride,
                output_stride: BLOCK_TILES,
                ..Stencil::matrix(
                    target_channels,
                    source_channels,
                    CHANNEL_STRIDE,
                    tiles.len(),
                )
            };
            let points = products.par_chunks_mut(point_stride).enumerate();
            points.for_each(|(point, products)| {
                let matrix = &matrices[point * source_channels..];
                products.fill(Lanes::ZERO);
                stencil.apply(matrix, &patches[point * BLOCK_TILES..], products);
            });

            let planes = target.par_chunks_mut(plane_size).enumerate();
            planes.for_each(|(channel, plane)| {
                let products = &products[channel * BLOCK_TILES..];
                self.add_output_tiles(products, point_stride, &tiles, plane);
            });
        }
    }

    /// Adds the gradient of each kernel to `gradients`, given `d_output`, the output's gradient.
    ///
    /// The module's formula is linear in `g`, so with `dY` the gradient of a tile,
    /// `dg = Gᵀ·[Σ over tiles (A·dY·Aᵀ) ⊙ (Bᵀ·d·B)]·G`.
    fn add_kernel_gradients(
        &self,
        d_output: &[Lanes],
        input: &[Lanes],
        gradients: &mut [Kernel],
        scratch: &mut Vec<Lanes>,
    ) {
        let input_channels = self.input.channels;
        let output_channels = self.output.channels;
        let scratch = grow_to(scratch, (input_channels + output_channels) * CHANNEL_STRIDE);
        let (input_points, output_points) = scratch.split_at_mut(input_channels * CHANNEL_STRIDE);

        // The sum over the tiles is a matrix of output channels × input channels for each point.
        let matrix_stride = output_channels * input_channels + MATRIX_PADDING;
        let mut matrices = vec![0.0; POINTS * matrix_stride];
        for tiles in self.blocks() {
            self.transform_inputs(input, &tiles, input_points);
            self.transform_output_gradients(d_output, &tiles, output_points);

            let stencil =
                Stencil::matrix(output_channels, input_channels, CHANNEL_STRIDE, tiles.len());
            let points = matrices.par_chunks_mut(matrix_stride).enumerate();
            points.for_each(|(point, matrix)| {
                let start = point * BLOCK_TILES;
                let d_output = &output_points[start..];
                stencil.add_weight_gradient(d_output, &input_points[start..], matrix);
            });
        }

        let pairs = gradients.par_iter_mut().enumerate();
        pairs.for_each(|(pair, gradient)| {
            let sum_at = |point: usize| matrices[point * matrix_stride + pair];
            let points = from_fn(|row| from_fn(|column| sum_at(PATCH_SIDE * row + column)));
            let cells = transform_2d(points, kernel_gradient_transform);
            for (gradient, cell) in gradient.iter_mut().zip(cells.as_flattened()) {
                *gradient += cell;
            }
        });
    }

    /// Divides the tiles of a plane, which are numbered row by row, into blocks.
    fn blocks(&self) -> impl Iterator<Item = Range<usize>> {
        let tiles = self.input.height.div_ceil(TILE_SIDE) * self.input.width.div_ceil(TILE_SIDE);
        let first_tiles = (0..tiles).step_by(BLOCK_TILES);
        first_tiles.map(move |first| first..tiles.min(first + BLOCK_TILES))
    }

    fn corners(&self, tiles: &Range<usize>) -> impl Iterator<Item = Corner> {
        let tiles_per_row = self.input.width.div_ceil(TILE_SIDE);
        tiles.clone().map(move |tile| Corner {
            top: tile / tiles_per_row * TILE_SIDE,
            left: tile % tiles_per_row * TILE_SIDE,
        })
    }

    /// Writes `Bᵀ·d·B` to `points`, for all channels of a block of `tiles`.
    fn transform_inputs(&self, input: &[Lanes], tiles: &Range<usize>, points: &mut [Lanes]) {
        self.transform_patches::<false>(input, tiles, points);
    }

    /// Writes `A·dY·Aᵀ` to `points`, for all channels of a block of `tiles`.
    fn transform_output_gradients(
        &self,
        d_output: &[Lanes],
        tiles: &Range<usize>,
        points: &mut [Lanes],
    ) {
        self.transform_patches::<true>(d_output, tiles, points);
    }

    fn transform_patches<const ARE_GRADIENTS: bool>(
        &self,
        values: &[Lanes],
        tiles: &Range<usize>,
        points: &mut [Lanes],
    ) {
        let Shape { height, width, .. } = self.input;
        let planes = values.par_chunks(height * width);
        let channels = planes.zip(points.par_chunks_mut(CHANNEL_STRIDE));
        channels.for_each(|(plane, points)| {
            vectorised!(simd => {
                for (tile, corner) in self.corners(tiles).enumerate() {
                    let patch = load_patch(simd, plane, height, width, corner);
                    let transformed = if ARE_GRADIENTS {
                        transform_2d(patch, output_gradient_transform)
                    } else {
                        transform_2d(patch, input_transform)
                    };
                    for (point, value) in transformed.as_flattened().iter().enumerate() {
                        points[point * BLOCK_TILES + tile].store(*value);
                    }
                }
            });
        });
    }

    /// Transforms one channel's `products` back into `tiles`, and adds those to its `plane`.
    fn add_output_tiles(
        &self,
        products: &[Lanes],
        point_stride: usize,
        tiles: &Range<usize>,
        plane: &mut [Lanes],
    ) {
        let Shape { height, width, .. } = self.input;
        vectorised!(simd => {
            for (tile, corner) in self.corners(tiles).enumerate() {
                let mut points = [[zeros(simd); PATCH_SIDE]; PATCH_SIDE];
                for (point, value) in points.as_flattened_mut().iter_mut().enumerate() {
                    *value = products[point * point_stride + tile].load(simd);
                }

                let outputs = transform_2d(points, output_transform);
                for (cell, value) in outputs.as_flattened().iter().enumerate() {
                    let y = corner.top + cell / TILE_SIDE;
                    let x = corner.left + cell % TILE_SIDE;
                    // Where a side of the plane is odd, the last tiles reach beyond it.
                    if y < height && x < width {
                        plane[y * width + x].accumulate(*value);
                    }
                }
            }
        });
    }
}

/// Loads the tile at `corner` with a border of one value around it. Outside the plane it is zero.
#[inline(always)]
fn load_patch<S: Simd>(
    simd: S,
    plane: &[Lanes],
    height: usize,
    width: usize,
    corner: Corner,
) -> [[f32x16<S>; PATCH_SIDE]; PATCH_SIDE] {
    let mut patch = [[zeros(simd); PATCH_SIDE]; PATCH_SIDE];
    for (row, cells) in patch.iter_mut().enumerate() {
        for (column, cell) in cells.iter_mut().enumerate() {
            // The index −1 wraps around to `usize::MAX`, so one comparison covers both edges.
            let y = (corner.top + row).wrapping_sub(1);
            let x = (corner.left + column).wrapping_sub(1);
            if y < height && x < width {
                *cell = plane[y * width + x].load(simd);
            }
        }
    }
    patch
}

/// Applies a one-dimensional `transform` to the rows of `square`, and then to the columns.
///
/// The result is transposed. Every value passes through here twice, into points and back, so the
/// two transpositions cancel.
#[inline(always)]
fn transform_2d<T: Copy, const FROM: usize, const TO: usize>(
    square: [[T; FROM]; FROM],
    transform: impl Fn([T; FROM]) -> [T; TO],
) -> [[T; TO]; TO] {
    let placeholder = square[0][0];
    let mut columns = [[placeholder; FROM]; TO];
    let mut result = [[placeholder; TO]; TO];
    for (index, row) in square.iter().enumerate() {
        for (column, value) in columns.iter_mut().zip(&transform(*row)) {
            column[index] = *value;
        }
    }
    for (result_row, column) in result.iter_mut().zip(&columns) {
        *result_row = transform(*column);
    }
    result
}

/// Multiplies by `G`.
#[inline(always)]
fn kernel_transform([a, b, c]: [f32; KERNEL_SIDE]) -> [f32; PATCH_SIDE] {
    [a, (a + c + b) / 2.0, (a + c - b) / 2.0, c]
}

/// Multiplies by `Gᵀ`.
#[inline(always)]
fn kernel_gradient_transform([a, b, c, d]: [f32; PATCH_SIDE]) -> [f32; KERNEL_SIDE] {
    [a + (b + c) / 2.0, (b - c) / 2.0, (b + c) / 2.0 + d]
}

/// Multiplies by `Bᵀ`.
#[inline(always)]
fn input_transform<S: Simd>([a, b, c, d]: [f32x16<S>; PATCH_SIDE]) -> [f32x16<S>; PATCH_SIDE] {
    [a - c, b + c, c - b, b - d]
}

/// Multiplies by `Aᵀ`.
#[inline(always)]
fn output_transform<S: Simd>([a, b, c, d]: [f32x16<S>; PATCH_SIDE]) -> [f32x16<S>; TILE_SIDE] {
    [a + b + c, b - c - d]
}

/// Multiplies the tile in the middle of a patch by `A`, and ignores the border.
#[inline(always)]
fn output_gradient_transform<S: Simd>(
    [_, a, b, _]: [f32x16<S>; PATCH_SIDE],
) -> [f32x16<S>; PATCH_SIDE] {
    [a, a + b, a - b, -b]
}
