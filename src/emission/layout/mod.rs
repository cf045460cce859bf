//! The layout of a machine's job folder: which files hold readings, and of which part and layer.
//!
//! A typical path is `…/pyrometer1/<part>/<height in mm>.pcd`.

mod heights;
mod names;
mod selection;

pub use self::heights::{Heights, infer_thickness_mm};
pub use self::names::{laser_in_path, owner_in_path, pyrometer_in_path};
pub use self::selection::{FileSelection, Sensor, SkippedFile, select_reading_files};
use super::readings::PartAndLayer;
use crate::error::{Result, require};
use crate::formats::unreadable;

/// Makes a height halfway between two layers round up, whatever the rounding error of a division.
const ROUNDING_MARGIN_LAYERS: f64 = 1e-6;

/// Names the layers between two others, as in "layers 3 to 4". `None` if there are none.
pub fn layers_between(below: i32, above: i32) -> Option<String> {
    let first = below.checked_add(1)?;
    let last = above.checked_sub(1)?;
    (first <= last).then(|| layer_range(first, last))
}

/// Names the layers from `first` to `last`, as in "layers 3 to 4" or "layer 3".
pub fn layer_range(first: i32, last: i32) -> String {
    if first == last {
        format!("layer {first}")
    } else {
        format!("layers {first} to {last}")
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
