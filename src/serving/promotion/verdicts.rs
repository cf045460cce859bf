//! Comparing two porosity models by their PR-AUC on the same labelled frames.
//!
//! A frame that a model was trained on counts with the probability that its run gave it while it was held out.
//! Any other frame is judged now. A paired bootstrap says whether the difference is more than chance.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;
use serde::Deserialize;

use super::{Bench, Comparison, Entrant};
use crate::error::Result;
use crate::learn::metrics::{Scored, average_precision, bootstrap};
use crate::porosity::{Frame, Label, PorosityRecipe};
use crate::store::Hash;
use crate::store::frames::FrameRecord;
use crate::store::snapshots::Manifest;

/// A candidate is clearly worse if it loses more PR-AUC than this, and by more than chance.
const CLEAR_LOSS: f64 = 0.05;
/// Of more frames, every so-manyth is taken.
const MOST_FRAMES: usize = 4000;
const BATCH: usize = 32;

/// A run's `predictions.json`.
#[derive(Deserialize)]
struct Predictions {
    frames: Vec<Prediction>,
}

#[derive(Deserialize)]
struct Prediction {
    dataset: String,
    name: String,
    probability: Option<f64>,
}

#[derive(Clone, Copy)]
struct Case {
    candidate: f64,
    champion: f64,
    is_porous: bool,
}

pub(super) fn compare(
    bench: &Bench,
    [candidate, champion]: &[Entrant<'_>; 2],
    data: &[&Manifest],
) -> Result<Option<Comparison>> {
    let mut seen = HashSet::new();
    let labelled = data
        .iter()
        .flat_map(|manifest| &manifest.frames)
        .filter(|frame| frame.described.label.is_some());
    let distinct: Vec<&FrameRecord> = labelled
        .filter(|frame| seen.insert(&frame.input_sha256))
        .collect();
    let step = distinct.len().div_ceil(MOST_FRAMES).max(1);
    let frames: Vec<&FrameRecord> = distinct.into_iter().step_by(step).collect();

    let of_candidate = unbiased_probabilities(bench, candidate, &frames)?;
    let of_champion = unbiased_probabilities(bench, champion, &frames)?;
    let case = |index: usize| {
        let is_porous = frames[index].described.label == Some(Label::Bad);
        Some(Case {
            candidate: of_candidate[index]?,
            champion: of_champion[index]?,
            is_porous,
        })
    };
    let cases: Vec<Case> = (0..frames.len()).filter_map(case).collect();
    Ok(judge(&cases))
}

fn judge(cases: &[Case]) -> Option<Comparison> {
    let areas = |cases: &[Case]| {
        let area = |probability: fn(&Case) -> f64| {
            let scored: Vec<Scored> = cases
                .iter()
                .map(|case| (probability(case), case.is_porous))
                .collect();
            average_precision(&scored)
        };
        area(|case| case.candidate).zip(area(|case| case.champion))
    };
    let (candidate, champion) = areas(cases)?;
    let singly: Vec<Vec<Case>> = cases.iter().map(|case| vec![*case]).collect();
    let is_beyond_chance = || {
        let loss = |drawn: &[Case]| areas(drawn).map(|(candidate, champion)| champion - candidate);
        bootstrap(&singly, loss).is_some_and(|interval| interval.low > 0.0)
    };
    Some(Comparison {
        summary: format!(
            "a PR-AUC of {candidate:.3} against the champion's {champion:.3}, on {} frames",
            cases.len()
        ),
        is_clearly_worse: champion - candidate > CLEAR_LOSS && is_beyond_chance(),
    })
}

/// For each of `frames`. `None` where the model learned from it without ever holding it out, or cannot read it.
fn unbiased_probabilities(
    bench: &Bench,
    entrant: &Entrant<'_>,
    frames: &[&FrameRecord],
) -> Result<Vec<Option<f64>>> {
    let recipe = entrant.contender.recipe.porosity()?;
    let learned = held_out_probabilities(bench, entrant)?;
    let mut probabilities: Vec<Option<f64>> = frames
        .iter()
        .map(|frame| learned.get(&frame.input_sha256).copied().flatten())
        .collect();
    let unseen: Vec<usize> = (0..frames.len())
        .filter(|&index| !learned.contains_key(&frames[index].input_sha256))
        .collect();
    if unseen.is_empty() {
        return Ok(probabilities);
    }
    let mut session = bench.session(entrant)?;
    for batch in unseen.chunks(BATCH) {
        let read = |&index: &usize| {
            Ok(inputs(bench, recipe, frames[index])?.map(|inputs| (index, inputs)))
        };
        let readable: Vec<Option<(usize, Vec<f32>)>> =
            batch.par_iter().map(read).collect::<Result<_>>()?;
        let (indices, inputs): (Vec<usize>, Vec<Vec<f32>>) = readable.into_iter().flatten().unzip();
        if indices.is_empty() {
            continue;
        }
        for (index, score) in indices.into_iter().zip(session.run(&inputs.concat())?) {
            probabilities[index] =
                Some(recipe.calibration.probability(score.into())).filter(|p| p.is_finite());
        }
    }
    Ok(probabilities)
}

/// Has each frame that the entrant was trained on.
fn held_out_probabilities<'a>(
    bench: &Bench,
    entrant: &'a Entrant<'_>,
) -> Result<HashMap<&'a Hash, Option<f64>>> {
    let Some(Predictions {
        frames: predictions,
    }) = bench.run_file(entrant, "predictions.json")?
    else {
        return Ok(HashMap::new());
    };
    let by_name: HashMap<(&str, &str), Option<f64>> = predictions
        .iter()
        .map(|each| {
            (
                (each.dataset.as_str(), each.name.as_str()),
                each.probability,
            )
        })
        .collect();
    let mut learned = HashMap::new();
    for manifest in &entrant.data {
        for frame in manifest
            .frames
            .iter()
            .filter(|frame| frame.described.label.is_some())
        {
            let probability = by_name
                .get(&(manifest.dataset.as_str(), frame.name.as_str()))
                .copied()
                .flatten();
            let known: &mut Option<f64> = learned.entry(&frame.input_sha256).or_default();
            *known = known.or(probability);
        }
    }
    Ok(learned)
}

/// `None` for a frame that lacks what the model needs, such as a scale or a place.
fn inputs(
    bench: &Bench,
    recipe: &PorosityRecipe,
    record: &FrameRecord,
) -> Result<Option<Vec<f32>>> {
    let file = bench.handle.block_on(record.file(&bench.store.blobs))?;
    let frame = Frame::decode(&file, recipe.scale(record.temperature_scale))?;
    let prepared = recipe
        .preprocessing
        .prepare(&frame, &record.described.position)
        .ok();
    Ok(prepared.map(|prepared| recipe.preprocessing.inputs(&prepared)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The champion ranks perfectly. The candidate gives its first `missed` pores the lowest probability.
    fn is_refused(pores: usize, missed: usize) -> bool {
        let case = |index: usize| {
            let is_porous = index < pores;
            let candidate = if index < missed {
                -1.0
            } else {
                f64::from(is_porous)
            };
            Case {
                candidate,
                champion: f64::from(is_porous),
                is_porous,
            }
        };
        judge(&(0..400).map(case).collect::<Vec<_>>())
            .unwrap()
            .is_clearly_worse
    }

    #[test]
    fn only_a_loss_that_is_large_and_beyond_chance_is_clear() {
        assert!(is_refused(60, 20));
        assert!(!is_refused(60, 0));
        assert!(!is_refused(200, 8), "beyond chance, but small");
        assert!(!is_refused(3, 1), "large, but within chance");
    }
}
