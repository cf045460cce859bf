//! Changes to the parameters by which a part's layers are judged.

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

/// Stores a locked dataset's plate, and audits what that changes for its alarms. Whoever sends data may set or
/// lower a limit, but only a reviewer may raise or remove one, or change the area that it covers.
pub async fn set_plate(
    tx: &mut Tx,
    by: &Caller,
    dataset: &Dataset,
    plate: &mut Plate,
) -> Result<()> {
    let stored = datasets::get(&mut **tx, &dataset.process, &dataset.name).await?;
    let old_plate = emission::plate(&mut **tx, &stored).await?;
    let is_same_job = stored.job() == dataset.job();
    let known_parts = if is_same_job {
        old_plate.parts.as_slice()
    } else {
        &[]
    };
    inherit_limits(tx, by, dataset, known_parts, plate).await?;

    let Cutting { keep, exclude, .. } = &plate.cutting;
    let has_other_area = !is_same_area(&plate.cutting, &old_plate.cutting);
    let mut entries = Vec::new();
    for Part { part, parameters } in &plate.parts {
        let before = old_plate.parameters(part).ok();
        if let Some(old_limit) = before.and_then(|before| before.limit)
            && (has_other_area || parameters.limit.is_none_or(|limit| limit > old_limit))
        {
            require_reviewer(by, part, old_limit)?;
        }
        // Under another job it is another part, which has had no parameters so far.
        let has_changed = match before.filter(|_| is_same_job) {
            Some(before) => is_judged_otherwise(before, parameters),
            None => parameters.limit.is_some(),
        };
        if has_changed || has_other_area {
            entries.push(NewAuditEntry {
                action: Action::Change,
                subject: format!("parameters {}/{part}", dataset.name),
                detail: json!({ "before": before, "parameters": parameters, "keep": keep, "exclude": exclude }),
                part: Some(PartId::new(&dataset.process, Some(dataset.job()), part)),
            });
        }
    }
    by.record_all(tx, &entries).await?;
    emission::set_plate(tx, dataset, plate).await
}

/// Gives each part that is new to `dataset` the limit that it has in the job's previous dataset. A build that
/// resumes in a new dataset would otherwise lose its limits.
async fn inherit_limits(
    tx: &mut Tx,
    by: &Caller,
    dataset: &Dataset,
    known_parts: &[Part],
    plate: &mut Plate,
) -> Result<()> {
    // The newest dataset comes last, and so replaces the older ones in the map.
    let elsewhere = emission::limits_elsewhere(&mut **tx, dataset).await?;
    let mut limits: HashMap<_, _> = elsewhere
        .iter()
        .map(|found| (part_name(&found.part), found))
        .collect();
    for known in known_parts {
        limits.remove(&part_name(&known.part));
    }

    for Part { part, parameters } in &mut plate.parts {
        let Some(previous) = limits.get(&part_name(part)) else {
            continue;
        };
        let Some(previous_limit) = previous.limit else {
            continue;
        };
        let limit = *parameters.limit.get_or_insert(previous_limit);
        if limit > previous_limit || !is_same_area(&plate.cutting, &previous.cutting) {
            require_reviewer(by, part, previous_limit)?;
        }
    }
    Ok(())
}

fn require_reviewer(caller: &Caller, part: &str, limit: f64) -> Result<()> {
    caller.require_for(
        &format!("loosening the limit {limit} of part {part}"),
        Permission::Review,
    )
}

fn is_same_area(a: &Cutting, b: &Cutting) -> bool {
    a.keep == b.keep && a.exclude == b.exclude
}

/// A thickness that was measured for the first time is no change.
fn is_judged_otherwise(before: &PartParameters, after: &PartParameters) -> bool {
    PartParameters {
        thickness_mm: before.thickness_mm.or(after.thickness_mm),
        ..*before
    } != *after
}
