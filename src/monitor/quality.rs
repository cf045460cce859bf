//! What people add to verdicts and alarms: dispositions, CT results, and the closing of parts.
//!
//! Each takes its caller's transaction, and leaves in it the change, its audit entry and its events.

use serde_json::json;

use super::verdicts::not_kept;
use crate::error::{Code, Result};
use crate::learn::Kind;
use crate::porosity::Label;
use crate::store::audit::Action;
use crate::store::dispositions::{self, Disposition, Finding, Ruling};
use crate::store::events::{self, EventKind};
use crate::store::keys::Caller;
use crate::store::verdicts::{self, Verdict};
use crate::store::workpieces::{self, Identity, PartResult};
use crate::store::{Tx, VerdictId, alarms, datasets, frames};

/// The dataset for frames that get a CT label and are in no other.
const INSPECTED: &str = "inspected";

pub async fn dispose(tx: &mut Tx, caller: &Caller, finding: Finding, ruling: &Ruling) -> Result<Disposition> {
    let (process, job, part) = match finding {
        Finding::Verdict(id) => verdicts::get(&mut **tx, id)
            .await
            .map(|found| (found.process, found.origin.job, found.origin.part))?,
        Finding::Alarm(id) => alarms::get(&mut **tx, id)
            .await
            .map(|found| (found.process, Some(found.alarm.job), Some(found.alarm.part)))?,
    };
    let identity = part.as_deref().map(|part| Identity { process: &process, job: job.as_deref(), part });
    let disposition = dispositions::add(tx, finding, ruling, &caller.name).await?;
    caller.record(tx, Action::Dispose, finding, json!(ruling)).await?;
    let data = json!({ "finding": finding, "job": job, "part": part, "decision": ruling.decision, "actor": caller.name });
    let closed = workpieces::lock_closed(tx, identity.as_slice()).await?;
    events::publish(&mut **tx, &process, &[(EventKind::Disposition, data)]).await?;
    retell(tx, &closed).await.map(|()| disposition)
}

/// Gives a kept frame its CT label, in the dataset that it is in, or else in `dataset`.
pub async fn label(
    tx: &mut Tx,
    caller: &Caller,
    id: VerdictId,
    (label, pore_size_mm): (Option<Label>, Option<f64>),
    dataset: Option<String>,
) -> Result<Verdict> {
    let verdict = verdicts::get(&mut **tx, id).await?;
    let mut frame = verdict.frame().ok_or_else(not_kept)?;
    let home = verdicts::dataset_of(&mut **tx, id).await?;
    if let Some(home) = home.as_ref().filter(|home| dataset.as_ref().is_some_and(|dataset| dataset != *home))
    {
        return Err(Code::Conflict
            .because(format!("the frame is in the dataset {home}"))
            .in_field("dataset"));
    }
    let is_new = home.is_none();
    let name = home.or(dataset).unwrap_or_else(|| {
        if verdict.simulated { format!("{INSPECTED}-simulated") } else { INSPECTED.into() }
    });
    let dataset =
        datasets::claim(tx, &verdict.process, &name, Kind::Porosity, verdict.simulated && is_new).await?;
    // The frame joins under the label that it had, so that the change is a change of this row.
    let stored = match frames::named(&mut **tx, dataset.id, &frame.name).await? {
        Some(stored) => stored,
        None => {
            frame.described.pore_size_mm = pore_size_mm;
            frames::put_one(tx, dataset.id, frame).await?
        }
    };
    relabel(tx, caller, &dataset, stored, (label, pore_size_mm)).await?;
    Ok(Verdict { ct_label: label, ..verdict })
}

/// A frame that stays porous keeps its pore's size unless one is given.
pub async fn relabel(
    tx: &mut Tx,
    caller: &Caller,
    dataset: &datasets::Dataset,
    frame: frames::StoredFrame,
    (label, pore_size_mm): (Option<Label>, Option<f64>),
) -> Result<()> {
    frames::relabel(&mut **tx, dataset.id, frame.id, label, pore_size_mm).await?;
    let frames::FrameRecord { name, described, verdict_id, .. } = frame.record;
    let detail = json!({ "process": dataset.process, "before": described.label, "label": label, "pore_size_mm": pore_size_mm });
    caller.record(tx, Action::Label, format!("frame {}/{name}", dataset.name), detail).await?;
    let Some(id) = verdict_id else { return Ok(()) };
    let verdict = verdicts::get(&mut **tx, id).await?;
    let closed = workpieces::lock_closed(tx, verdict.part().as_slice()).await?;
    retell(tx, &closed).await
}

/// Declares how many frames a part has, and perhaps closes it. The part must exist.
pub async fn declare(
    tx: &mut Tx,
    caller: &Caller,
    part: Identity<'_>,
    expected_frames: Option<i32>,
    closes: bool,
) -> Result<PartResult> {
    let has_closed = part.declare(tx, expected_frames, closes).await?;
    let result = part.get(&mut **tx).await?;
    if has_closed {
        let detail = json!({ "expected_frames": result.expected_frames, "evaluation": result.evaluation });
        caller.record(tx, Action::Close, format!("part {part}"), detail).await?;
        events::publish(&mut **tx, part.process, &[(EventKind::Part, json!(result))]).await?;
    }
    Ok(result)
}

/// Tells the new results of `closed` parts. Their locks order these events: the last to commit has
/// seen all changes before it.
pub(super) async fn retell(tx: &mut Tx, closed: &[Identity<'_>]) -> Result<()> {
    for part in closed {
        let result = part.get(&mut **tx).await?;
        events::publish(&mut **tx, part.process, &[(EventKind::Part, json!(result))]).await?;
    }
    Ok(())
}
