//! Comparing two emission models by their RMSE on the same sections.
//!
//! A section counts if each model either tested on it or never met it. A layer is known by its sections' means,
//! so one that was imported under another name is not taken for new. A paired bootstrap over runs of sections
//! says whether the difference is more than chance.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;

use super::{Bench, Comparison, Entrant};
use crate::emission::assessment::outputs_of_span;
use crate::emission::{Build, LayerSections, Series};
use crate::error::Result;
use crate::learn::metrics::bootstrap;
use crate::store::Hash;
use crate::store::snapshots::Manifest;

/// A candidate is clearly worse if its RMSE is more than so many times the champion's, and by more than chance.
const CLEAR_RATIO: f64 = 1.05;
/// Neighbouring errors are alike, so the bootstrap draws runs of this many.
const RUN_SECTIONS: usize = 25;
/// Further parts are left out once so many sections can be compared.
const ENOUGH_SECTIONS: usize = 50_000;

/// One layer of a run's `split.json`: runs of sections, each with its set.
#[derive(Deserialize)]
struct SplitLayer {
    part: String,
    layer: i32,
    sections: Vec<(String, usize)>,
}

/// For each layer that a model has met, whether each section was only tested on.
type Tested = HashMap<Hash, Vec<bool>>;

/// The sums of both models' squared errors.
#[derive(Clone, Copy, Default)]
struct Squares {
    candidate: f64,
    champion: f64,
}

fn fingerprint(layer: &LayerSections) -> Hash {
    let means: Vec<f32> = layer
        .sections
        .iter()
        .map(|section| section.statistics.mean)
        .collect();
    Hash::of(bytemuck::cast_slice(&means))
}

fn build(bench: &Bench, manifest: &Manifest) -> Result<Build> {
    let Some(state) = &manifest.emission else {
        return Ok(Build::default());
    };
    let layers = bench.handle.block_on(state.layers(&bench.store.blobs))?;
    Ok(Build {
        parts: state.plate.parts.clone(),
        layers,
        episodes: None,
    })
}

pub(super) fn compare(
    bench: &Bench,
    entrants: &[Entrant<'_>; 2],
    data: &[&Manifest],
) -> Result<Option<Comparison>> {
    let [candidate, champion] = entrants;
    // Errors on sections of different sizes are different things.
    let size = candidate.contender.recipe.emission()?.section_readings;
    let has_size = |manifest: &Manifest| {
        manifest
            .emission
            .as_ref()
            .is_some_and(|state| state.plate.cutting.section_readings == size)
    };
    let is_cut_alike = entrants
        .iter()
        .flat_map(|entrant| &entrant.data)
        .all(has_size);
    if champion.contender.recipe.emission()?.section_readings != size || !is_cut_alike {
        return Ok(None);
    }
    let tested = [
        tested_sections(bench, candidate)?,
        tested_sections(bench, champion)?,
    ];
    let (builds, wanted) = fair_sections(bench, data, &tested)?;
    let of_candidate = squared_errors(bench, candidate, &builds, &wanted)?;
    let of_champion = squared_errors(bench, champion, &builds, &wanted)?;
    let pair = |(candidate, champion): (Option<f64>, Option<f64>)| {
        Some(Squares {
            candidate: candidate?,
            champion: champion?,
        })
    };
    let pairs: Vec<Squares> = of_candidate
        .into_iter()
        .zip(of_champion)
        .filter_map(pair)
        .collect();
    Ok(judge(&pairs))
}

fn judge(pairs: &[Squares]) -> Option<Comparison> {
    let sum = |squares: &[Squares]| Squares {
        candidate: squares.iter().map(|each| each.candidate).sum(),
        champion: squares.iter().map(|each| each.champion).sum(),
    };
    let ratio = |squares: &[Squares]| {
        let total = sum(squares);
        Some((total.candidate / total.champion).sqrt()).filter(|ratio| !ratio.is_nan())
    };
    let runs: Vec<Vec<Squares>> = pairs
        .chunks(RUN_SECTIONS)
        .map(|run| vec![sum(run)])
        .collect();
    let is_clearly_worse = ratio(pairs)? > CLEAR_RATIO
        && bootstrap(&runs, ratio).is_some_and(|interval| interval.low > 1.0);
    let total = sum(pairs);
    let [candidate, champion] =
        [total.candidate, total.champion].map(|squares| (squares / pairs.len() as f64).sqrt());
    let summary = format!(
        "an RMSE of {candidate:.3} against the champion's {champion:.3}, on {} sections",
        pairs.len()
    );
    Some(Comparison {
        summary,
        is_clearly_worse,
    })
}

fn tested_sections(bench: &Bench, entrant: &Entrant<'_>) -> Result<Tested> {
    let Some(split) = bench.run_file::<Vec<SplitLayer>>(entrant, "split.json")? else {
        return Ok(Tested::new());
    };
    // The file does not name datasets, so a section counts as tested only if it was in all that have its layer.
    let mut by_place: HashMap<(String, i32), Vec<bool>> = HashMap::new();
    for SplitLayer {
        part,
        layer,
        sections,
    } in split
    {
        let own = sections
            .iter()
            .flat_map(|(set, count)| std::iter::repeat_n(set == "test", *count));
        let known = by_place.entry((part, layer)).or_default();
        for (order, is_tested) in own.enumerate() {
            match known.get_mut(order) {
                Some(known) => *known &= is_tested,
                None => known.push(is_tested),
            }
        }
    }
    let mut tested = Tested::new();
    for manifest in &entrant.data {
        for layer in build(bench, manifest)?.layers {
            if let Some(sections) = by_place.get(&(layer.part.clone(), layer.layer)) {
                tested.insert(fingerprint(&layer), sections.clone());
            }
        }
    }
    Ok(tested)
}

/// Parts that have sections which neither model learned from, and for each of their sections whether it is one.
fn fair_sections(
    bench: &Bench,
    data: &[&Manifest],
    tested: &[Tested; 2],
) -> Result<(Vec<Build>, Vec<bool>)> {
    let mut builds = Vec::new();
    let mut wanted = Vec::new();
    let mut seen = HashSet::new();
    let mut count = 0;
    for manifest in data {
        let Build { parts, layers, .. } = build(bench, manifest)?;
        let mut kept = Vec::new();
        for part in layers.chunk_by(|a, b| a.part == b.part) {
            let mut of_part = Vec::new();
            for layer in part {
                let id = fingerprint(layer);
                let is_new = seen.insert(id.clone());
                let is_held_out = |model: &Tested, order: usize| {
                    model
                        .get(&id)
                        .is_none_or(|tested| tested.get(order) == Some(&true))
                };
                of_part.extend(
                    (0..layer.sections.len()).map(|order| {
                        is_new && tested.iter().all(|model| is_held_out(model, order))
                    }),
                );
            }
            if count < ENOUGH_SECTIONS && of_part.contains(&true) {
                count += of_part.iter().filter(|is_fair| **is_fair).count();
                wanted.extend(of_part);
                kept.extend_from_slice(part);
            }
        }
        builds.push(Build {
            parts,
            layers: kept,
            episodes: None,
        });
    }
    Ok((builds, wanted))
}

/// For each section of `builds` that is `wanted`, and that the model forecasts from within its layer.
fn squared_errors(
    bench: &Bench,
    entrant: &Entrant<'_>,
    builds: &[Build],
    wanted: &[bool],
) -> Result<Vec<Option<f64>>> {
    let recipe = entrant.contender.recipe.emission()?;
    let series = Series::new(builds, recipe.encoding.previous_layer, &recipe.calibration);
    let mut session = bench.session(entrant)?;
    let mut errors = vec![None; series.rows.len()];
    for span in series
        .spans
        .iter()
        .filter(|span| wanted[span.rows.clone()].contains(&true))
    {
        let outputs = outputs_of_span(&series, span, recipe, &mut |inputs| session.run(inputs))?;
        for (target, outputs) in span
            .rows
            .clone()
            .skip(1)
            .zip(&outputs)
            .filter(|(target, _)| wanted[*target])
        {
            let window = recipe
                .encoding
                .window_of(&series.rows[span.first_row..target]);
            let forecast = window.and_then(|window| recipe.forecast(window, outputs));
            let actual = series.rows[target].statistics.mean;
            errors[target] =
                forecast.map(|forecast| f64::from(forecast.statistics.mean - actual).powi(2));
        }
    }
    Ok(errors)
}
