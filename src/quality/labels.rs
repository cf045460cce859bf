//! Keeping CT results and training labels in step.
//!
//! A verdict's CT result becomes the label of its frame in a dataset. In turn, a new label for such
//! a frame becomes a CT result of its verdict.

use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use super::{Evidence, record};
use crate::catalog;
use crate::error::{Code, Result};
use crate::learn::ModelKind;
use crate::porosity::Label;
use crate::porosity::labels::{FrameAnnotation, PoreSizeChange};
use crate::store::audit::Action;
use crate::store::ct_results::NewCtResult;
use crate::store::datasets::{self, Dataset};
use crate::store::frames::{self, FrameRecord, StoredFrame};
use crate::store::keys::Caller;
use crate::store::verdicts::{self, Verdict};
use crate::store::{FrameId, Store, Tx, VerdictId};

/// The dataset for a frame that gets a CT result and is not in any dataset yet.
const DEFAULT_DATASET: &str = "inspected";
/// The same for a simulated frame, which a dataset of real data would refuse.
const DEFAULT_SIMULATED_DATASET: &str = "inspected-simulated";

/// What a CT scan found at the place of a verdict's frame.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({ "label": "bad", "pore_size_mm": 0.3 }))]
pub struct CtResult {
    /// Null withdraws the result.
    #[serde(deserialize_with = "Option::deserialize")]
    #[schema(required)]
    label: Option<Label>,
    /// Null removes the size. If it is left out, a frame that stays `bad` keeps its size.
    #[serde(default)]
    #[schema(value_type = Option<f64>)]
    pore_size_mm: PoreSizeChange,
    /// The dataset for a frame that is not in one yet. The default is `inspected`.
    dataset: Option<String>,
    /// The verdict's `revision` when it was read. If it has changed, the answer is 409 `stale`.
    revision: Option<i64>,
}

/// Records a verdict's CT result. If the verdict's frame is still kept, it gets the same label in a
/// dataset.
pub(crate) async fn record_ct_result(
    store: &Store,
    caller: &Caller,
    id: VerdictId,
    result: CtResult,
) -> Result<()> {
    let mut tx = store.begin().await?;
    let verdict = verdicts::get(&mut *tx, id).await?;
    let previous_result = verdict.ct_result.as_ref();
    let before = FrameAnnotation {
        label: verdict.ct_label,
        pore_size_mm: previous_result.and_then(|previous| previous.pore_size_mm),
        position: verdict.position,
    };
    let annotation = before.relabelled(result.label, result.pore_size_mm)?;

    if verdict.frame().is_some() {
        let dataset = lock_dataset_for_frame(&mut tx, &verdict, result.dataset).await?;
        let names = verdicts::add_frames(&mut tx, dataset.id, &[&verdict]).await?;
        if let Some(frame) = frames::find_by_name(&mut *tx, dataset.id, &names[&id]).await? {
            frames::relabel(&mut *tx, frame.id, &annotation).await?;
        }
    }

    let new_result = NewCtResult {
        revision: result.revision,
        ..to_ct_result(id, &annotation)
    };
    record_ct_results(&mut tx, caller, vec![new_result]).await?;
    tx.commit().await?;
    Ok(())
}

/// Locks the dataset that holds a verdict's frame. If there is none, this locks the `requested`
/// dataset or the default one, which is created if need be.
async fn lock_dataset_for_frame(
    tx: &mut Tx,
    verdict: &Verdict,
    requested: Option<String>,
) -> Result<Dataset> {
    let process = &verdict.process;
    let kind = ModelKind::Porosity;

    if let Some(name) = verdicts::dataset_of(&mut **tx, verdict.id).await? {
        if requested.is_some_and(|requested| requested != name) {
            let detail = format!("the frame is in the dataset {name}");
            return Err(Code::Conflict.because(detail).in_field("dataset"));
        }
        return datasets::lock(tx, process, &name, kind).await;
    }

    let name = match requested.as_deref() {
        Some(name) => name,
        None if verdict.simulated => DEFAULT_SIMULATED_DATASET,
        None => DEFAULT_DATASET,
    };
    catalog::datasets::claim(tx, process, name, kind, verdict.simulated).await
}

/// Sets or removes the label of one frame, and returns the frame.
pub(crate) async fn set_label(
    store: &Store,
    caller: &Caller,
    process: &str,
    dataset_name: &str,
    id: FrameId,
    label: Option<Label>,
    pore_size: PoreSizeChange,
) -> Result<StoredFrame> {
    let mut tx = store.begin().await?;
    let dataset = datasets::lock(&mut tx, process, dataset_name, ModelKind::Porosity).await?;
    let mut frame = frames::get(&mut *tx, dataset.id, id).await?;

    let annotation = frame.record.annotation.relabelled(label, pore_size)?;
    relabel(&mut tx, caller, &dataset, &frame, &annotation).await?;
    tx.commit().await?;

    frame.record.annotation = annotation;
    Ok(frame)
}

/// Gives a frame the label and the pore size of `annotation`, and audits the change. The dataset
/// must be locked.
pub(crate) async fn relabel(
    tx: &mut Tx,
    caller: &Caller,
    dataset: &Dataset,
    frame: &StoredFrame,
    annotation: &FrameAnnotation,
) -> Result<()> {
    frames::relabel(&mut **tx, frame.id, annotation).await?;

    // The label of a verdict's frame is audited as that verdict's CT result.
    let judged = verdicts::of_frames(&mut **tx, dataset, &[&frame.record]).await?;
    if !judged.is_empty() {
        let results = judged.iter().map(|&(_, id)| to_ct_result(id, annotation));
        return record_ct_results(tx, caller, results.collect()).await;
    }

    let subject = format!("frame {}/{}", dataset.name, frame.record.name);
    let detail = json!({
        "process": dataset.process,
        "before": frame.record.annotation.label,
        "label": annotation.label,
        "pore_size_mm": annotation.pore_size_mm,
    });
    caller.record(tx, Action::Label, subject, detail).await
}

/// Records the label of each of `frames` as the CT result of its verdicts, if it has any.
pub(crate) async fn record_labels_as_ct_results(
    tx: &mut Tx,
    caller: &Caller,
    dataset: &Dataset,
    frames: &[&FrameRecord],
) -> Result<()> {
    let results = labels_as_ct_results(tx, dataset, frames).await?;
    record_ct_results(tx, caller, results).await
}

/// The CT results that the labels of `frames` give their verdicts.
pub(crate) async fn labels_as_ct_results(
    tx: &mut Tx,
    dataset: &Dataset,
    frames: &[&FrameRecord],
) -> Result<Vec<NewCtResult>> {
    let judged = verdicts::of_frames(&mut **tx, dataset, frames).await?;
    let results = judged
        .iter()
        .map(|&(frame, id)| to_ct_result(id, &frame.annotation));
    Ok(results.collect())
}

fn to_ct_result(verdict_id: VerdictId, annotation: &FrameAnnotation) -> NewCtResult {
    NewCtResult {
        verdict_id,
        label: annotation.label,
        pore_size_mm: annotation.pore_size_mm,
        revision: None,
    }
}

async fn record_ct_results(tx: &mut Tx, caller: &Caller, results: Vec<NewCtResult>) -> Result<()> {
    if !results.is_empty() {
        let evidence = vec![Evidence::CtResults { caller, results }];
        record(tx, evidence, Vec::new()).await?;
    }
    Ok(())
}
