//! Explaining a recorded verdict, with the model version that gave it.

use std::sync::Arc;

use super::compute;
use super::verdicts::frame_not_kept;
use crate::error::{Code, Result};
use crate::porosity::Frame;
use crate::porosity::explanation::{Explainer, Explanation};
use crate::porosity::input::PreparedFrame;
use crate::serving::{LoadedModel, ModelCache};
use crate::store::ServedBy;
use crate::store::models::ModelReference;
use crate::store::{Store, VerdictId, verdicts};

/// About how many input values go to the model at once. The batches are small, so that live frames
/// do not wait long behind an explanation.
const VALUES_PER_BATCH: usize = 20_000;

/// Returns the explanation of a verdict, and its frame. The frame must have been kept.
pub(crate) async fn explain(
    store: &Store,
    models: &ModelCache,
    id: VerdictId,
) -> Result<(Explanation, Frame)> {
    let verdict = verdicts::get(&store.db, id).await?;
    let frame_record = verdict.frame().ok_or_else(frame_not_kept)?;
    let file = frame_record.read_file(&store.blobs).await?;
    let model = load_version(models, verdict.model).await?;

    let task_model = Arc::clone(&model);
    let (frame, prepared, inputs) = compute(move || {
        let frame = Frame::decode(&file, verdict.temperature_scale)?;
        let preprocessing = &task_model.recipe.porosity()?.preprocessing;
        let prepared = preprocessing.prepare(&frame, &verdict.position)?;
        let inputs = probe(&task_model, &frame, &prepared)?.inputs();
        Ok((frame, prepared, inputs))
    })
    .await?;

    let log_odds = infer_log_odds(&model, &inputs).await?;

    compute(move || {
        let explanation = probe(&model, &frame, &prepared)?.explain(&log_odds);
        Ok((explanation, frame))
    })
    .await
}

async fn load_version(models: &ModelCache, served_by: ServedBy) -> Result<Arc<LoadedModel>> {
    let reference = ModelReference::Version {
        model: served_by.name,
        version: served_by.version,
    };
    match models.get(&reference).await {
        Err(error) if error.code == Code::NoModel => {
            Err(Code::Conflict.because("the model version that gave this verdict was deleted"))
        }
        outcome => outcome,
    }
}

/// The log-odds of a pore for each of `inputs`. The calibration's intercept is left out, because an
/// explanation uses only their differences.
async fn infer_log_odds(model: &LoadedModel, inputs: &[Vec<f32>]) -> Result<Vec<f32>> {
    let slope = model.recipe.porosity()?.calibration.slope as f32;
    let batch_size = (VALUES_PER_BATCH / inputs[0].len()).max(1);

    let mut log_odds = Vec::with_capacity(inputs.len());
    for batch in inputs.chunks(batch_size) {
        for score in model.infer(batch.concat()).await? {
            let scaled = if score.is_finite() {
                slope * score
            } else {
                0.0
            };
            log_odds.push(scaled);
        }
    }
    Ok(log_odds)
}

fn probe<'a>(
    model: &'a LoadedModel,
    frame: &'a Frame,
    prepared: &'a PreparedFrame,
) -> Result<Explainer<'a>> {
    let recipe = model.recipe.porosity()?;
    Ok(Explainer {
        preprocessing: &recipe.preprocessing,
        normal: &recipe.normal,
        frame,
        prepared,
    })
}
