//! The layout of a machine's job folder: which files hold readings, and of which part and layer.
//!
//! A typical path is `…/pyrometer1/<part>/<height in mm>.pcd`.

mod names;
mod selection;

use std::cmp::Ordering;

pub use self::names::{laser_in_path, owner_in_path, pyrometer_in_path};
pub use self::selection::{FileSelection, Sensor, SkippedFile, select_reading_files};
use super::parts::DEFAULT_THICKNESS_MM;
use super::readings::PartAndLayer;
use crate::error::{Result, require};
use crate::formats::unreadable;

const UM_PER_MM: f64 = 1e3;
/// A greater step between heights is taken to span several layers of the default thickness, if it
/// is a multiple of that.
const MAX_SINGLE_LAYER_UM: u64 = 120;
const MAX_THICKNESS_UM: u64 = 5000;
/// Makes a height halfway between two layers round up, whatever the rounding error of a division.
const ROUNDING_MARGIN_LAYERS: f64 = 1e-6;

/// The layer thickness that `heights_mm` suggest: the greatest common divisor of their differences,
/// in whole micrometres.
pub fn infer_thickness_mm(heights_mm: &[f64]) -> f64 {
    let to_um = |height_mm: f64| (height_mm * UM_PER_MM).round() as u64;
    let first_um = heights_mm.first().copied().map_or(0, to_um);

    let mut step_um = 0;
    for &height_mm in heights_mm {
        step_um = greatest_common_divisor(step_um, to_um(height_mm).abs_diff(first_um));
    }
    if step_um == 0 {
        step_um = first_um;
    }

    // A lone height, or those of every tenth layer, show only a multiple of the thickness.
    let default_um = (DEFAULT_THICKNESS_MM * UM_PER_MM) as u64;
    let spans_layers = step_um > MAX_SINGLE_LAYER_UM && step_um.is_multiple_of(default_um);
    if step_um == 0 || spans_layers {
        DEFAULT_THICKNESS_MM
    } else {
        step_um.min(MAX_THICKNESS_UM) as f64 / UM_PER_MM
    }
}

/// Euclid's algorithm.
fn greatest_common_divisor(mut a: u64, mut b: u64) -> u64 {
    while b > 0 {
        (a, b) = (b, a % b);
    }
    a
}

/// Names the layers between two others, as in "layers 3 to 4". `None` if there are none.
pub fn layers_between(below: i32, above: i32) -> Option<String> {
    let first = below.checked_add(1)?;
    let last = above.checked_sub(1)?;
    match first.cmp(&last) {
        Ordering::Less => Some(format!("layers {first} to {last}")),
        Ordering::Equal => Some(format!("layer {first}")),
        Ordering::Greater => None,
    }
}

/// Refuses a layer below the build plate.
pub fn check_layer(layer: i32) -> Result<()> {
    let detail = format!("cannot be negative, as {layer} is");
    require(layer >= 0, "layer", &detail)
}

impl PartAndLayer {
    /// Whether a layer is given, by its number or by its height.
    pub fn names_layer(&self) -> bool {
        self.layer.is_some() || self.height_mm.is_some()
    }

    /// Fills in a missing part or layer from `fallback`. In this way a table's columns take
    /// precedence over its path.
    pub fn or(&self, fallback: &Self) -> Self {
        let layer_source = if self.names_layer() { self } else { fallback };
        Self {
            part: self.part.clone().or_else(|| fallback.part.clone()),
            layer: layer_source.layer,
            height_mm: layer_source.height_mm,
            laser: self.laser.or(fallback.laser),
        }
    }

    /// The layer's number: the one that is given, or else that of the height.
    pub fn layer(&self, thickness_mm: f64) -> Result<i32> {
        if let Some(layer) = self.layer {
            return Ok(layer);
        }
        let Some(height_mm) = self.height_mm else {
            return Err(unreadable(
                "the layer is unknown: name the file by its height in mm, as in 0.27.pcd, \
                 or add a layer column",
            ));
        };
        Ok((height_mm / thickness_mm + ROUNDING_MARGIN_LAYERS).round() as i32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_thickness_is_the_common_step() {
        for (heights, thickness) in [
            (&[0.3, 0.27, 0.36][..], 0.03),
            (&[0.05, 0.09], 0.04),
            (&[0.27], 0.03),
            (&[0.05], 0.05),
            (&[], 0.03),
        ] {
            assert_eq!(infer_thickness_mm(heights), thickness, "{heights:?}");
        }
    }
}
