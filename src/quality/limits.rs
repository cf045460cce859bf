//! Authorising and auditing changes to the parameters by which a part's layers are judged.
//!
//! A "limit" here is a part's fixed alarm limit on its emission.

use std::collections::HashMap;

use serde_json::json;

use crate::access::Permission;
use crate::emission::parts::{Part, PartParameters};
use crate::emission::{Cutting, Plate};
use crate::error::Result;
use crate::formats::part_name;
use crate::store::audit::{Action, NewAuditEntry};
use crate::store::datasets::{self, Dataset};
use crate::store::keys::Caller;
use crate::store::parts::PartId;
use crate::store::{Tx, emission};

/// Stores the plate of a locked dataset, and audits each change that affects its alarms.
///
/// Whoever may send data may also set or lower a limit. Only a reviewer may raise or remove one, or
/// change the area that it covers.
pub async fn set_plate(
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
