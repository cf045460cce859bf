//! Stacks: files that hold several frames.

use crate::error::Result;

/// The frames of a stack, each as a file of its own, or `None` if `file` is not a stack.
pub fn split(_file: &[u8]) -> Result<Option<Vec<Vec<u8>>>> {
    Ok(None)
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
