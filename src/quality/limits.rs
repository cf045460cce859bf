//! Authorising and auditing changes to the parameters by which a part's layers are judged.
//!
//! A "limit" here is a part's fixed alarm limit on its emission, unless it is that for regions.

use std::collections::HashMap;

use serde_json::json;

use crate::access::Permission;
use crate::emission::parts::{DEFAULT_THICKNESS_MM, Part, PartParameters};
use crate::emission::{Cutting, Plate};
use crate::error::Result;
use crate::formats::part_name;
use crate::store::audit::{Action, NewAuditEntry};
use crate::store::datasets::{self, Dataset};
use crate::store::emission::{self, recordings};
use crate::store::keys::Caller;
use crate::store::parts::PartId;
use crate::store::{Tx, processes};

/// Stores the plate of a locked dataset, and audits each change that affects its alarms.
///
/// Whoever may send data may also set or lower a limit. Only a reviewer may raise or remove one, or
/// change the area that it covers.
pub(crate) async fn set_plate(
    tx: &mut Tx,
    caller: &Caller,
    dataset: &Dataset,
    plate: &mut Plate,
) -> Result<()> {
    let old_dataset = datasets::get(&mut **tx, &dataset.process, &dataset.name).await?;
    let old_plate = emission::plate(&mut **tx, &old_dataset).await?;

    // Under another job the same name means another part, which has had no parameters so far.
    let is_same_job = old_dataset.job() == dataset.job();
    let known_parts = if is_same_job {
        old_plate.parts.as_slice()
    } else {
        &[]
    };
    inherit_limits(tx, caller, dataset, known_parts, plate).await?;

    protect_regions(tx, caller, &old_dataset, &old_plate, plate).await?;

    let changes_area = !is_same_area(&plate.cutting, &old_plate.cutting);
    let mut entries = Vec::new();
    for Part { part, parameters } in &plate.parts {
        let before = old_plate.parameters(part).ok();

        if let Some(old_limit) = before.and_then(|before| before.limit) {
            let is_raised_or_removed = parameters.limit.is_none_or(|limit| limit > old_limit);
            if changes_area || is_raised_or_removed {
                require_reviewer(caller, part, old_limit)?;
            }
        }

        let changes_parameters = match before {
            Some(before) if is_same_job => parameters_differ(before, parameters),
            _ => parameters.limit.is_some(),
        };
        if changes_parameters || changes_area {
            entries.push(NewAuditEntry {
                action: Action::Change,
                subject: format!("parameters {}/{part}", dataset.name),
                detail: json!({
                    "before": before,
                    "parameters": parameters,
                    "keep": plate.cutting.keep,
                    "exclude": plate.cutting.exclude,
                }),
                part: Some(PartId::new(&dataset.process, Some(dataset.job()), part)),
            });
        }
    }

    caller.record_all(tx, &entries).await?;
    emission::set_plate(tx, dataset, plate).await
}

/// Under a limit for regions, only a reviewer may leave out an area or turn the coordinates in which
/// zones are given. Once layers have been streamed, the same holds for all that scales a region.
async fn protect_regions(
    tx: &mut Tx,
    caller: &Caller,
    dataset: &Dataset,
    old: &Plate,
    new: &Plate,
) -> Result<()> {
    let settings = processes::get(&mut **tx, &dataset.process).await?.settings;
    if settings.max_region_mm3.is_none() {
        return Ok(());
    }

    let before = dataset
        .settings
        .cutting
        .clone()
        .unwrap_or_else(|| settings.cutting());
    let after = &new.cutting;
    let moves_regions = !is_same_area(&before, after) || before.rotation_deg != after.rotation_deg;

    let thickness_mm =
        |parameters: &PartParameters| parameters.thickness_mm.unwrap_or(DEFAULT_THICKNESS_MM);
    let is_thinner = |part: &Part| {
        let known = old.parameters(&part.part);
        known.is_ok_and(|known| thickness_mm(&part.parameters) < thickness_mm(known))
    };
    let scales_regions = before.bits_per_mm != after.bits_per_mm
        || before.clean != after.clean
        || dataset.cell_mm(new) > dataset.cell_mm(old)
        || new.parts.iter().any(is_thinner);

    if moves_regions || (scales_regions && recordings::has_streams(&mut **tx, dataset.id).await?) {
        let purpose = "changing the area, the rotation or the scale in which regions are limited";
        caller.require_for(purpose, Permission::Review)?;
    }
    Ok(())
}

/// Gives each part that is new to `dataset` the limit that it has in the job's previous dataset.
/// Otherwise a build that resumes in a new dataset would lose its limits.
async fn inherit_limits(
    tx: &mut Tx,
    caller: &Caller,
    dataset: &Dataset,
    known_parts: &[Part],
    plate: &mut Plate,
) -> Result<()> {
    // The newest dataset comes last, so its limits replace the older ones in the map.
    let mut previous_by_part = HashMap::new();
    let limits_elsewhere = emission::limits_in_other_datasets(&mut **tx, dataset).await?;
    for previous in &limits_elsewhere {
        previous_by_part.insert(part_name(&previous.part), previous);
    }
    for known in known_parts {
        previous_by_part.remove(&part_name(&known.part));
    }

    for Part { part, parameters } in &mut plate.parts {
        let Some(previous) = previous_by_part.get(&part_name(part)) else {
            continue;
        };
        let Some(previous_limit) = previous.limit else {
            continue;
        };

        let limit = *parameters.limit.get_or_insert(previous_limit);
        if limit > previous_limit || !is_same_area(&plate.cutting, &previous.cutting) {
            require_reviewer(caller, part, previous_limit)?;
        }
    }
    Ok(())
}

/// Refuses to loosen a part's `limit` unless the caller is a reviewer.
fn require_reviewer(caller: &Caller, part: &str, limit: f64) -> Result<()> {
    let purpose = format!("loosening the limit {limit} of part {part}");
    caller.require_for(&purpose, Permission::Review)
}

/// Whether two cuttings keep the readings of the same area.
fn is_same_area(first: &Cutting, second: &Cutting) -> bool {
    first.keep == second.keep && first.exclude == second.exclude
}

/// Whether a part's parameters have changed. A thickness that is known for the first time does not
/// count as a change.
fn parameters_differ(before: &PartParameters, after: &PartParameters) -> bool {
    let before_with_thickness = PartParameters {
        thickness_mm: before.thickness_mm.or(after.thickness_mm),
        ..*before
    };
    before_with_thickness != *after
}
