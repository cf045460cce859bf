//! The data layout of the CPU trainer, and the vector functions that the SIMD library lacks.
//!
//! The trainer vectorises across examples instead of within one. Where a scalar implementation has
//! an `f32`, it has a [`Lanes`]: the same value of 16 examples, one in each SIMD lane. A layer then
//! reads like scalar code, and no lane is idle however few units or channels the layer has.

use std::f32::consts::{LN_2, LOG2_E};

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use fearless_simd::{f32x16, u32x16};
use rayon::prelude::*;

/// The number of examples in a group.
pub const LANES: usize = 16;

/// One value of each example in a group. It fills exactly one cache line.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Lanes(pub [f32; LANES]);

impl Lanes {
    pub const ZERO: Self = Self([0.0; LANES]);

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, value: f32x16<S>) {
        value.store_array(&mut self.0);
    }

    /// Adds `value` to what is stored.
    #[inline(always)]
    pub fn accumulate<S: Simd>(&mut self, value: f32x16<S>) {
        self.store(self.load(value.token()) + value);
    }
}

/// Returns the first `size` values of `buffer`, which is replaced if it is shorter. The values are
/// arbitrary.
pub fn grow_to(buffer: &mut Vec<Lanes>, size: usize) -> &mut [Lanes] {
    if buffer.len() < size {
        *buffer = zeroed(size);
    }
    &mut buffer[..size]
}

/// A new buffer. All threads write it, because in a large network the page faults of that first write
/// take as long as a whole batch.
pub fn zeroed(size: usize) -> Vec<Lanes> {
    /// One MiB.
    const MIN_TASK_VALUES: usize = 1 << 14;

    let zeros = rayon::iter::repeat_n(Lanes::ZERO, size);
    zeros.with_min_len(MIN_TASK_VALUES).collect()
}

/// Copies up to 16 `examples`, which lie one after another, each into its own lane. Lanes without
/// an example become zero, so that they add nothing to a gradient.
pub fn transpose_into_lanes(examples: &[f32], lanes: &mut [Lanes]) {
    /// A block of this many values (16 KiB) stays in the cache while all its lanes are filled.
    const BLOCK_SIZE: usize = 256;

    let example_size = lanes.len();
    if examples.len() < LANES * example_size {
        lanes.fill(Lanes::ZERO);
    }
    for (index, block) in lanes.chunks_mut(BLOCK_SIZE).enumerate() {
        let start = index * BLOCK_SIZE;
        for (lane, example) in examples.chunks_exact(example_size).take(LANES).enumerate() {
            for (Lanes(target), value) in block.iter_mut().zip(&example[start..]) {
                target[lane] = *value;
            }
        }
    }
}

#[inline(always)]
pub fn zeros<S: Simd>(simd: S) -> f32x16<S> {
    f32x16::splat(simd, 0.0)
}

/// `eˣ`, to a relative error of about 1e-6 in the range that the activations use.
///
/// The method is range reduction. With `n` the integer nearest to `x / ln 2`, and `r = x − n·ln 2`,
/// `eˣ = 2ⁿ·eʳ`. As `|r| ≤ ln 2 / 2`, a short Taylor series gives `eʳ`. The factor `2ⁿ` is made by
/// writing `n` into the exponent bits of a float.
#[inline(always)]
pub fn exp<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    /// Arguments are clamped to ± this, so that `n` always fits the exponent bits.
    const MAX_ARGUMENT: f32 = 60.0;
    const MANTISSA_BITS: u32 = 23;
    const EXPONENT_BIAS: f32 = 127.0;
    /// Floats near 1.5·2²³ are exactly 1 apart. So adding this rounds a number to the integer `n`,
    /// and leaves `n` plus the exponent's bias in the lowest bits of the sum.
    const ROUNDER: f32 = 12_582_912.0 + EXPONENT_BIAS;

    let x = x.clamp(-MAX_ARGUMENT, MAX_ARGUMENT);
    let rounded = x.mul_add(LOG2_E, ROUNDER);
    let n = rounded - ROUNDER;
    let r = n.mul_add(-LN_2, x);

    // Horner's rule, with the coefficients 1/k! from k = 6 down to 0.
    let mut series = r.mul_add(1.0 / 720.0, 1.0 / 120.0);
    for coefficient in [1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = series.mul_add(r, coefficient);
    }

    let power_of_two = rounded.bitcast::<u32x16<S>>() << MANTISSA_BITS;
    series * power_of_two.bitcast::<f32x16<S>>()
}

/// The logistic function `σ(x) = 1 / (1 + e⁻ˣ)`.
#[inline(always)]
pub fn sigmoid<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    1.0 / (exp(-x) + 1.0)
}

/// The hyperbolic tangent, as `2·σ(2x) − 1`.
#[inline(always)]
pub fn tanh<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    sigmoid(x + x).mul_sub(2.0, 1.0)
}

/// Random bits for each lane of the value at `index`.
///
/// This is a counter-based generator: it hashes the seed and the lane's position with rounds of
/// xor-shift and multiplication. The same bits can thus be computed again, and need not be stored.
#[inline(always)]
pub fn random_bits<S: Simd>(simd: S, seed: u32, index: usize) -> u32x16<S> {
    /// 2³² divided by the golden ratio, which spreads consecutive counters over all values.
    const GOLDEN_RATIO: u32 = 0x9e37_79b9;
    /// The multipliers of MurmurHash3's finaliser.
    const MULTIPLIERS: [u32; 2] = [0x85eb_ca6b, 0xc2b2_ae35];
    const XOR_SHIFT: u32 = 15;

    let lane_numbers = u32x16::from_fn(simd, |lane| lane as u32);
    let counters = lane_numbers + (index * LANES) as u32;
    let mut bits = counters * GOLDEN_RATIO + seed;
    for multiplier in MULTIPLIERS {
        bits = (bits ^ (bits >> XOR_SHIFT)) * multiplier;
    }
    bits
}
