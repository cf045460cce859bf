//! Simulated sensor data. Nothing here knows of HTTP, SQL or tokio.

pub mod build;
pub mod sketch;
pub mod specimens;
pub mod wall;

use std::path::Path;

use crate::error::{Code, Result};

/// Makes `folder` with `inner` in it, and refuses to write among files that are there already.
fn make_empty_folder(folder: &Path, inner: &str) -> Result<()> {
    if folder
        .read_dir()
        .is_ok_and(|mut entries| entries.next().is_some())
    {
        return Err(Code::Conflict.because(format!("{} is not empty", folder.display())));
    }
    Ok(std::fs::create_dir_all(folder.join(inner))?)
}
