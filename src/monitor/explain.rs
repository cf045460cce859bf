//! Explaining a recorded verdict, by the model version that gave it.

use std::sync::Arc;

use super::compute;
use super::verdicts::not_kept;
use crate::error::{Code, Result};
use crate::porosity::Frame;
use crate::porosity::explanation::{Explanation, Probe};
use crate::porosity::input::Prepared;
use crate::serving::{LoadedModel, ModelCache};
use crate::store::models::ModelReference;
use crate::store::{Store, VerdictId, verdicts};

pub async fn explain(
    store: &Store,
    models: &ModelCache,
    id: VerdictId,
) -> Result<(Explanation, Frame)> {
    let verdict = verdicts::get(&store.db, id).await?;
    let file = verdict
        .frame()
        .ok_or_else(not_kept)?
        .file(&store.blobs)
        .await?;
    let gone = |error: crate::error::Error| {
        if error.code == Code::NoModel {
            Code::Conflict.because("the model version that gave this verdict was deleted")
        } else {
            error
        }
    };
    let model = models
        .get(&ModelReference::Version(
            verdict.model.name,
            verdict.model.version,
        ))
        .await
        .map_err(gone)?;

    let reader = Arc::clone(&model);
    let (frame, prepared, inputs) = compute(move || {
        let frame = Frame::decode(&file, verdict.temperature_scale)?;
        let prepared = reader
            .recipe
            .porosity()?
            .preprocessing
            .prepare(&frame, &verdict.position)?;
        let inputs = probe(&reader, &frame, &prepared)?.inputs();
        Ok((frame, prepared, inputs))
    })
    .await?;
    // One small batch after another, so that live frames get their turns in between.
    let (calibration, mut log_odds) = (model.recipe.porosity()?.calibration, Vec::new());
    for batch in inputs.chunks((20_000 / inputs[0].len()).max(1)) {
        let scores = model.infer(batch.concat()).await?;
        log_odds.extend(scores.into_iter().map(|score| {
            if score.is_finite() {
                calibration.slope as f32 * score
            } else {
                0.0
            }
        }));
    }
    compute(move || Ok((probe(&model, &frame, &prepared)?.explain(&log_odds), frame))).await
}

fn probe<'a>(
    model: &'a LoadedModel,
    frame: &'a Frame,
    prepared: &'a Prepared,
) -> Result<Probe<'a>> {
    let recipe = model.recipe.porosity()?;
    Ok(Probe {
        preprocessing: &recipe.preprocessing,
        normal: &recipe.normal,
        frame,
        prepared,
    })
}
