//! One value of sixteen examples, and the arithmetic that the SIMD library lacks.

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use fearless_simd::{f32x16, u32x16};

pub const LANES: usize = 16;

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Lanes(pub [f32; LANES]);

impl Lanes {
    pub const ZERO: Self = Self([0.0; LANES]);

    #[inline(always)]
    pub fn get<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn set<S: Simd>(&mut self, value: f32x16<S>) {
        value.store_array(&mut self.0);
    }

    #[inline(always)]
    pub fn add<S: Simd>(&mut self, value: f32x16<S>) {
        self.set(self.get(value.token()) + value);
    }
}

/// `e^x`, to a relative error of about 1e-6 where the activations use it.
#[inline(always)]
pub fn exp<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    // Adding this rounds to a whole number and leaves it, with the exponent's bias, in the low bits.
    const ROUNDER: f32 = 12_582_912.0 + 127.0;
    let x = x.clamp(-60.0, 60.0);
    let rounded = x.mul_add(std::f32::consts::LOG2_E, ROUNDER);
    let rest = (rounded - ROUNDER).mul_add(-std::f32::consts::LN_2, x);
    let mut series = rest.mul_add(1.0 / 720.0, 1.0 / 120.0);
    for term in [1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = series.mul_add(rest, term);
    }
    series * (rounded.bitcast::<u32x16<S>>() << 23).bitcast::<f32x16<S>>()
}

#[inline(always)]
pub fn sigmoid<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    1.0 / (exp(-x) + 1.0)
}

#[inline(always)]
pub fn tanh<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    sigmoid(x + x).mul_sub(2.0, 1.0)
}

/// Random bits that depend only on `seed` and `index`, so that they need not be stored.
#[inline(always)]
pub fn noise<S: Simd>(simd: S, seed: u32, index: usize) -> u32x16<S> {
    let mut bits =
        (u32x16::from_fn(simd, |lane| lane as u32) + (index * LANES) as u32) * 0x9e37_79b9 + seed;
    for multiplier in [0x85eb_ca6b, 0xc2b2_ae35] {
        bits = (bits ^ (bits >> 15)) * multiplier;
    }
    bits
}
