//! Generators of simulated sensor data, for trying the product and for tests.
//!
//! The same seed always gives the same bytes, so the order of random draws is part of each
//! generator's behaviour. Nothing here knows of HTTP, SQL or tokio.

pub mod build;
pub mod sketch;
pub mod specimens;
pub mod wall;

use std::path::Path;

use rand::RngExt;
use rand_distr::StandardNormal;

use crate::error::{Code, Result};
use crate::learn::Random;

/// The temperature above which a simulated frame counts as molten.
const MELTING_ISOTHERM_C: f32 = 1636.0;
/// The size of a simulated frame, in pixels.
const FRAME_WIDTH: usize = 201;
const FRAME_HEIGHT: usize = 200;

/// Creates `folder` with `subfolder` in it. Refuses a folder that is not empty.
fn create_output_folder(folder: &Path, subfolder: &str) -> Result<()> {
    if let Ok(mut entries) = folder.read_dir()
        && entries.next().is_some()
    {
        return Err(Code::Conflict.because(format!("{} is not empty", folder.display())));
    }
    std::fs::create_dir_all(folder.join(subfolder))?;
    Ok(())
}

/// One draw from the normal distribution with mean 0 and standard deviation 1.
#[inline]
fn standard_normal(random: &mut Random) -> f32 {
    random.sample(StandardNormal)
}
