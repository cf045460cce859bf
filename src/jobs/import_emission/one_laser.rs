//! Keeping only one laser's layers of an upload. This module does no I/O.

use std::collections::BTreeSet;

use super::pack::PackedLayer;
use crate::emission::Cutting;
use crate::emission::lasers::LaserChoice;
use crate::error::Result;
use crate::formats::warnings::ImportWarnings;

/// Removes the `layers` that are not of the laser of `cutting`, and warns of them. If `cutting` has
/// no laser, it gets the only one that the layers name.
pub fn keep_one_laser(
    layers: &mut Vec<PackedLayer>,
    cutting: &mut Cutting,
    skipped: &mut ImportWarnings,
) -> Result<()> {
    let mut lasers = LaserChoice::new(cutting.laser);
    for layer in layers.iter() {
        lasers.admit(layer.owner.laser);
    }
    lasers.require_chosen()?;
    cutting.laser = lasers.resolve()?;
    cutting.check()?;
    if !lasers.has_seen_any() {
        return Ok(());
    }

    let mut warnings = BTreeSet::new();
    for layer in layers.extract_if(.., |layer| layer.owner.laser != cutting.laser) {
        let rows = match layer.owner.laser {
            Some(laser) => format!("the rows of laser {laser}"),
            None => "the rows that name no laser, and so could be of any".into(),
        };
        warnings.insert(format!("{}: {rows}", layer.file_name));
    }
    for warning in warnings {
        skipped.warn(warning);
    }
    Ok(())
}
