//! Working out what a change does to a dataset's plate: its parts, and how its readings are cut.

use crate::emission::lasers::is_other_laser;
use crate::emission::parts::Part;
use crate::emission::{ALL_PARTS, CuttingOptions, Plate};
use crate::error::{Code, Result, require};
use crate::formats::part_order;
use crate::formats::table::ColumnNames;
use crate::limits;
use crate::store::datasets::Dataset;
use crate::store::emission::{self, recordings};
use crate::store::{Tx, check_name, processes};

/// Changes to a plate.
#[derive(Clone)]
pub struct PlateChange {
    /// The parts to add or to change.
    pub parts: Vec<Part>,
    pub merge: PartMerge,
    pub options: CuttingOptions,
    pub columns: ColumnNames,
}

/// What becomes of a known part's parameters that a change leaves out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PartMerge {
    /// They are removed, except for those that were measured from the readings.
    Replace,
    /// They are kept. This suits a table, which may lack columns.
    Update,
}

/// The plate that `dataset` would have after `change`. Nothing is stored.
///
/// Once a dataset has readings, its cutting can change only by cutting them again.
pub(crate) async fn apply(
    tx: &mut Tx,
    process: &str,
    dataset: Option<&Dataset>,
    change: PlateChange,
) -> Result<Plate> {
    let process = processes::get(&mut **tx, process).await?;
    let mut plate = match dataset {
        Some(dataset) if dataset.settings.cutting.is_some() => {
            let mut plate = emission::plate(&mut **tx, dataset).await?;
            // Until there are readings, a wrong laser can be corrected.
            if is_other_laser(plate.cutting.laser, change.options.laser)
                && recordings::all(&mut **tx, dataset.id).await?.is_empty()
            {
                plate.cutting.laser = None;
            }
            let new_cutting = change.options.apply(&plate.cutting)?;
            if !plate.cutting.is_kept_by(&new_cutting) {
                check_has_no_readings(tx, dataset).await?;
            }
            plate
        }
        _ => Plate {
            cutting: process.settings.cutting(),
            ..Plate::default()
        },
    };

    plate.cutting = change.options.apply(&plate.cutting)?;
    plate.columns = change.columns.or(&plate.columns);
    merge_parts(&mut plate.parts, change.parts, change.merge)?;
    Ok(plate)
}

/// Brings a plate that an import has `used` up to date with the `latest` one, which may have been
/// changed while the import ran. The cutting, and what the import measured, are kept.
pub fn merge_latest(used: &mut Plate, latest: Plate) -> Result<()> {
    used.columns = latest.columns;
    used.measured_bits_per_mm = latest.measured_bits_per_mm.or(used.measured_bits_per_mm);
    merge_parts(&mut used.parts, latest.parts, PartMerge::Replace)
}

async fn check_has_no_readings(tx: &mut Tx, dataset: &Dataset) -> Result<()> {
    let recordings = recordings::all(&mut **tx, dataset.id).await?;
    if recordings.is_empty() {
        return Ok(());
    }
    Err(Code::Conflict.because(
        "the dataset's readings were cut with other settings; \
         to change them, cut it again with `meltwatch recut`",
    ))
}

fn merge_parts(parts: &mut Vec<Part>, new_parts: Vec<Part>, merge: PartMerge) -> Result<()> {
    for part in new_parts {
        merge_part(parts, part, merge)?;
    }
    let detail = "a dataset may have at most 10,000 parts";
    require(parts.len() <= limits::PARTS, "part", detail)?;
    parts.sort_by(|a, b| part_order(&a.part).cmp(&part_order(&b.part)));
    Ok(())
}

fn merge_part(parts: &mut Vec<Part>, new: Part, merge: PartMerge) -> Result<()> {
    check_name("part", &new.part)?;
    require(new.part != ALL_PARTS, "part", "* stands for all parts")?;
    new.parameters.check()?;

    let Some(known) = parts.iter_mut().find(|known| known.part == new.part) else {
        parts.push(new);
        return Ok(());
    };
    known.parameters = match merge {
        PartMerge::Replace => new.parameters.or_measured(&known.parameters),
        PartMerge::Update => new.parameters.or(&known.parameters),
    };
    Ok(())
}
