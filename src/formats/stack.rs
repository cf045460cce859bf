//! Stacks: multi-page TIFFs and NumPy arrays with three axes, which hold several frames.
//!
//! A stack is never stored. It is split into files of one frame each, which are then handled like
//! any other frame. The same stack always gives the same bytes.

use super::picture::open_pages;
use crate::error::{Code, Error, Result};
use crate::limits::{STACK_FRAMES, STACK_GROWTH_BYTES};

/// The number of frames in `file`, which is 1 unless it is a stack. No pixels are decoded.
pub fn frame_count(file: &[u8]) -> Result<usize> {
    Ok(open_pages(file)?.map_or(1, |pages| pages.count()))
}

/// The frames of a stack, each as a file of its own, or `None` if `file` is not a stack.
pub fn split(file: &[u8]) -> Result<Option<Vec<Vec<u8>>>> {
    let Some(mut pages) = open_pages(file)? else {
        return Ok(None);
    };
    let count = pages.count();
    if count == 1 {
        return Ok(None);
    }

    let max_bytes = file.len() + STACK_GROWTH_BYTES;
    // A pixel takes at least one byte, so most oversized stacks are refused before any decoding.
    if count > STACK_FRAMES || count * pages.size().pixels() > max_bytes {
        return Err(too_large());
    }
    let mut frames = Vec::with_capacity(count);
    let mut total_bytes = 0;
    for index in 0..count {
        let pixels = pages.read(index).map_err(|error| Error {
            detail: format!("frame {} of the stack: {}", index + 1, error.detail),
            ..error
        })?;
        let mut frame = pages.write(&pixels)?;
        frame.shrink_to_fit();

        total_bytes += frame.len();
        if total_bytes > max_bytes {
            return Err(too_large());
        }
        frames.push(frame);
    }
    Ok(Some(frames))
}

/// The name of a stack's frame. `index` counts from 1, and ends the stem: `run.tif` gives
/// `run_1.tif`, `run_2.tif` and so on.
pub fn frame_name(stack_name: &str, index: usize) -> String {
    match stack_name.rsplit_once('.') {
        Some((stem, extension)) if !extension.contains('/') => {
            format!("{stem}_{index}.{extension}")
        }
        _ => format!("{stack_name}_{index}"),
    }
}

fn too_large() -> Error {
    Code::TooLarge.because(format!(
        "a stack may have {STACK_FRAMES} frames, and unpack to {STACK_GROWTH_BYTES} bytes more \
         than its file; save it in several parts"
    ))
}
