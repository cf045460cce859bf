//! The bytes in which emission data is stored. No other module knows them.
//!
//! Every format has a number, which is stored with the bytes. To change one, give the new layout the next
//! number, and keep the reader of the old: what was stored by a release must open in every later one.

pub mod checks;
pub mod documents;
pub mod sections;

use bytemuck::Pod;

use crate::error::{Code, Error, Result};

fn unknown_format(what: &str, format: i16) -> Error {
    Code::Damaged.because(format!(
        "stored {what} have format {format}, which this Meltwatch does not know"
    ))
}

/// The fixed-size records in `bytes`, which need not be aligned.
fn records<R: Pod>(what: &str, bytes: &[u8]) -> Result<impl Iterator<Item = R>> {
    if !bytes.len().is_multiple_of(size_of::<R>()) {
        return Err(Code::Damaged.because(format!("stored {what} are cut short")));
    }
    Ok(bytes
        .chunks_exact(size_of::<R>())
        .map(bytemuck::pod_read_unaligned))
}

/// In a record, NaN stands for a missing number.
fn number(stored: f32) -> Option<f32> {
    (!stored.is_nan()).then_some(stored)
}

fn stored(number: Option<f32>) -> f32 {
    number.unwrap_or(f32::NAN)
}

#[cfg(test)]
mod tests;
