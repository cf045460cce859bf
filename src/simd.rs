//! Choosing vector instructions at run time.

/// Runs a block, compiled for the best instruction set of this machine, with `simd` bound to it.
macro_rules! vectorised {
    ($simd:ident => $body:expr) => {
        fearless_simd::dispatch!(fearless_simd::Level::new(), $simd => $body)
    };
}
pub(crate) use vectorised;
