//! Changes to the parameters by which a part's layers are judged.

use serde_json::json;

use crate::emission::parts::{Parameters, Part};
use crate::emission::{Cutting, Plate};
use crate::error::Result;
use crate::store::audit::{Action, NewAuditEntry};
use crate::store::datasets::{self, Dataset};
use crate::store::keys::{Caller, Permission};
use crate::store::parts::PartId;
use crate::store::{Tx, emission};

/// Stores a locked dataset's plate, and audits what that changes for its alarms. Whoever sends data may set or
/// lower a limit, but only a reviewer may raise or remove one, or change the area that it covers.
pub async fn set_plate(tx: &mut Tx, by: &Caller, dataset: &Dataset, plate: &Plate) -> Result<()> {
    let stored = datasets::get(&mut **tx, &dataset.process, &dataset.name).await?;
    let old_plate = emission::plate(&mut **tx, &stored).await?;
    let Cutting { keep, exclude, .. } = &plate.cutting;
    let has_other_area = *keep != old_plate.cutting.keep || *exclude != old_plate.cutting.exclude;

    let mut entries = Vec::new();
    for Part { part, parameters } in &plate.parts {
        let before = old_plate.parameters(part).ok();
        if let Some(old_limit) = before.and_then(|before| before.limit)
            && (has_other_area || parameters.limit.is_none_or(|limit| limit > old_limit))
        {
            by.require_for(&format!("loosening the limit {old_limit} of part {part}"), Permission::Review)?;
        }
        // Under another job it is another part, which has had no parameters so far.
        let has_changed = match before.filter(|_| stored.job() == dataset.job()) {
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

/// A thickness that was measured for the first time is no change.
fn is_judged_otherwise(before: &Parameters, after: &Parameters) -> bool {
    Parameters { thickness_mm: before.thickness_mm.or(after.thickness_mm), ..*before } != *after
}
