//! Choosing vector instructions at run time, and sums that vectorise.

/// Runs a block, compiled for the best instruction set of this machine, with `simd` bound to it.
macro_rules! vectorised {
    ($simd:ident => $body:expr) => {
        fearless_simd::dispatch!(fearless_simd::Level::new(), $simd => $body)
    };
}
pub(crate) use vectorised;

/// Sums in sixteen strands, which vectorises and gives the same result on every machine.
#[inline(always)]
pub fn sum(values: &[f32], term: impl Fn(f32) -> f32) -> f32 {
    let (blocks, rest) = values.as_chunks::<16>();
    let strands = blocks.iter().fold([0.0; 16], |sums: [f32; 16], block| {
        std::array::from_fn(|i| sums[i] + term(block[i]))
    });
    strands
        .into_iter()
        .chain(rest.iter().map(|&value| term(value)))
        .sum()
}

#[inline(always)]
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a_blocks, a_rest), (b_blocks, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let add = |sums: [f32; 16], (a, b): (&[f32; 16], &[f32; 16])| {
        std::array::from_fn(|i| sums[i] + a[i] * b[i])
    };
    let strands = a_blocks.iter().zip(b_blocks).fold([0.0; 16], add);
    strands
        .into_iter()
        .chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b))
        .sum()
}
