//! Choosing vector instructions at run time, and sums that the compiler can vectorise.
//!
//! Floating-point addition is not associative, so the compiler may not vectorise a plain sum. The
//! sums here keep several independent partial sums, and add those up at the end. The order of the
//! additions is fixed in the source, so every machine gives the same result.

use std::array::from_fn;

/// As many as the widest vector registers (AVX-512) hold.
const PARTIAL_SUMS: usize = 16;

/// Compiles `body` once for each instruction set, and runs the best version that this machine
/// supports. Inside the body, `simd` is the `fearless_simd` token of that instruction set.
///
/// A function that the body calls gets the same instructions only if it is `#[inline(always)]` or
/// `#[simd]`.
macro_rules! vectorised {
    ($simd:ident => $body:expr) => {
        fearless_simd::dispatch!(fearless_simd::Level::new(), $simd => $body)
    };
}
pub(crate) use vectorised;

/// The sum of `term(value)` over all values.
#[inline(always)]
pub fn sum(values: &[f32], term: impl Fn(f32) -> f32) -> f32 {
    let (blocks, rest) = values.as_chunks::<PARTIAL_SUMS>();
    let partial_sums = blocks.iter().fold([0.0_f32; PARTIAL_SUMS], |sums, block| {
        from_fn(|i| sums[i] + term(block[i]))
    });
    let remaining_terms = rest.iter().map(|&value| term(value));
    partial_sums.into_iter().chain(remaining_terms).sum()
}

/// The dot product of two slices of equal length.
#[inline(always)]
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    let (a_blocks, a_rest) = a.as_chunks::<PARTIAL_SUMS>();
    let (b_blocks, b_rest) = b.as_chunks::<PARTIAL_SUMS>();
    let block_pairs = a_blocks.iter().zip(b_blocks);
    let partial_sums = block_pairs.fold([0.0_f32; PARTIAL_SUMS], |sums, (a, b)| {
        from_fn(|i| sums[i] + a[i] * b[i])
    });
    let remaining_terms = a_rest.iter().zip(b_rest).map(|(a, b)| a * b);
    partial_sums.into_iter().chain(remaining_terms).sum()
}
