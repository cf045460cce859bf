//! CT results and training labels, which follow each other.
//!
//! A verdict's CT result becomes the label of its frame in a dataset, and a new label for such a frame is a CT
//! result of its verdict.

use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use super::{Evidence, record};
use crate::catalog;
use crate::error::{Code, Result};
use crate::learn::ModelKind;
use crate::porosity::Label;
use crate::porosity::labels::FrameAnnotation;
use crate::store::FrameId;
use crate::store::audit::Action;
use crate::store::ct_results::NewCtResult;
use crate::store::datasets::{self, Dataset};
use crate::store::frames::{self, FrameRecord, StoredFrame};
use crate::store::keys::Caller;
use crate::store::verdicts::{self, Verdict};
use crate::store::{Tx, VerdictId};

/// The dataset for frames that get a CT result and are in no other.
const INSPECTED: &str = "inspected";

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({ "label": "bad", "pore_size_mm": 0.3 }))]
pub struct CtResult {
    /// Null withdraws the result.
    #[serde(deserialize_with = "Option::deserialize")]
    #[schema(required)]
    label: Option<Label>,
    /// A frame that stays `bad` keeps its size unless one is given.
    pore_size_mm: Option<f64>,
    /// The dataset for a frame that is in none yet; `inspected` unless given.
    dataset: Option<String>,
    /// The verdict's `revision` when it was read. If it has another now, the answer is 409 `stale`.
    revision: Option<i64>,
}

/// Records a verdict's CT result. Its frame, if that is still kept, gets the label in a dataset.
pub async fn inspect(tx: &mut Tx, by: &Caller, id: VerdictId, result: CtResult) -> Result<()> {
    let verdict = verdicts::get(&mut **tx, id).await?;
    let pore_size_mm = verdict
        .ct_result
        .as_ref()
        .and_then(|known| known.pore_size_mm);
    let before = FrameAnnotation {
        label: verdict.ct_label,
        pore_size_mm,
        position: verdict.position,
    };
    let described = before.relabelled(result.label, result.pore_size_mm)?;
    if let Some(frame) = verdict.frame() {
        let dataset = home(tx, &verdict, result.dataset).await?;
        match frames::named(&mut **tx, dataset.id, &frame.name).await? {
            Some(stored) => frames::relabel(&mut **tx, stored.id, &described).await?,
            None => {
                frames::put(&mut **tx, dataset.id, &[FrameRecord { described, ..frame }]).await?
            }
        }
    }
    let new = NewCtResult {
        revision: result.revision,
        ..ct_result(id, &described)
    };
    record_ct_results(tx, by, vec![new]).await
}

/// The dataset that holds a verdict's frame, or else the `wanted` one.
async fn home(tx: &mut Tx, verdict: &Verdict, wanted: Option<String>) -> Result<Dataset> {
    let Some(name) = verdicts::dataset_of(&mut **tx, verdict.id).await? else {
        let usual = || {
            if verdict.simulated {
                format!("{INSPECTED}-simulated")
            } else {
                INSPECTED.into()
            }
        };
        let name = wanted.unwrap_or_else(usual);
        return catalog::datasets::claim(
            tx,
            &verdict.process,
            &name,
            ModelKind::Porosity,
            verdict.simulated,
        )
        .await;
    };
    if wanted.is_some_and(|wanted| wanted != name) {
        return Err(Code::Conflict
            .because(format!("the frame is in the dataset {name}"))
            .in_field("dataset"));
    }
    datasets::lock(tx, &verdict.process, &name, ModelKind::Porosity).await
}

/// Sets or removes the label of one frame, and returns the frame. The caller has locked its dataset.
pub async fn set_label(
    tx: &mut Tx,
    by: &Caller,
    dataset: &Dataset,
    id: FrameId,
    label: Option<Label>,
    pore_size_mm: Option<f64>,
) -> Result<StoredFrame> {
    let mut frame = frames::get(&mut **tx, dataset.id, id).await?;
    let annotation = frame.record.described.relabelled(label, pore_size_mm)?;
    relabel(tx, by, dataset, &frame, &annotation).await?;
    frame.record.described = annotation;
    Ok(frame)
}

/// Gives a frame the label and the size that are `described`. The caller has locked its dataset.
pub async fn relabel(
    tx: &mut Tx,
    by: &Caller,
    dataset: &Dataset,
    frame: &StoredFrame,
    described: &FrameAnnotation,
) -> Result<()> {
    frames::relabel(&mut **tx, frame.id, described).await?;
    let FrameRecord {
        name,
        described: before,
        verdict_id,
        ..
    } = &frame.record;
    if let Some(id) = verdict_id {
        return record_ct_results(tx, by, vec![ct_result(*id, described)]).await;
    }
    let detail = json!({ "process": dataset.process, "before": before.label, "label": described.label, "pore_size_mm": described.pore_size_mm });
    by.record(
        tx,
        Action::Label,
        format!("frame {}/{name}", dataset.name),
        detail,
    )
    .await
}

/// Records the labels of `frames` as the CT results of their verdicts, where they have any.
pub async fn follow_labels(tx: &mut Tx, by: &Caller, frames: &[&FrameRecord]) -> Result<()> {
    let results = frames
        .iter()
        .filter_map(|frame| Some(ct_result(frame.verdict_id?, &frame.described)))
        .collect();
    record_ct_results(tx, by, results).await
}

fn ct_result(verdict_id: VerdictId, described: &FrameAnnotation) -> NewCtResult {
    NewCtResult {
        verdict_id,
        label: described.label,
        pore_size_mm: described.pore_size_mm,
        revision: None,
    }
}

async fn record_ct_results(tx: &mut Tx, by: &Caller, results: Vec<NewCtResult>) -> Result<()> {
    if !results.is_empty() {
        record(tx, vec![Evidence::CtResults { by, results }], Vec::new()).await?;
    }
    Ok(())
}
