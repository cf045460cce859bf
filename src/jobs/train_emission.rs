//! From snapshots of sections to the builds that emission training and evaluation take.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::train::Training;
use super::{Attempt, cut};
use crate::emission::assessment::Assessment;
use crate::emission::train::{EmissionConfig, Task};
use crate::emission::{Build, Cutting, Plate, Series};
use crate::error::{Code, Error, Result};
use crate::formats::report::Report;
use crate::learn::config::Config;
use crate::learn::{Lineage, Metrics, Supervisor, Trained};
use crate::serving::Recipe;
use crate::store::Hash;
use crate::store::models::ModelVersion;
use crate::store::snapshots::{self, Manifest};

/// The build of a snapshot, in sections of `size` if that is given.
fn build(attempt: &Attempt, manifest: &Manifest, size: Option<u32>) -> Result<(Build, Cutting)> {
    let state = manifest.emission.as_ref().ok_or_else(|| Error::internal("the snapshot has no sections"))?;
    let cutting = Cutting {
        section_readings: size.unwrap_or(state.plate.cutting.section_readings),
        ..state.plate.cutting.clone()
    };
    let layers = if cutting == state.plate.cutting {
        attempt.wait(state.layers(&attempt.store.blobs))?
    } else {
        cut::cut_all(
            attempt,
            &Plate { cutting: cutting.clone(), ..state.plate.clone() },
            &mut state.recordings.clone(),
        )?
    };
    Ok((Build { parts: state.plate.parts.clone(), layers, episodes: state.episodes.clone() }, cutting))
}

pub fn train(
    attempt: &Attempt,
    training: &Training,
    manifests: &[Manifest],
    lineage: &Lineage,
) -> Result<Trained> {
    let config = EmissionConfig::resolve(&training.settings)?;
    let (first, cutting) = build(attempt, &manifests[0], config.section_readings)?;
    let others =
        manifests[1..].iter().map(|manifest| Ok(build(attempt, manifest, Some(cutting.section_readings))?.0));
    let mut builds: Vec<Build> = [Ok(first)].into_iter().chain(others).collect::<Result<_>>()?;
    if let Some(part) = config
        .parts
        .iter()
        .find(|part| builds.iter().flat_map(|build| &build.layers).all(|layer| layer.part != **part))
    {
        return Err(Code::UnfitData.because(format!("part {part} has no sections")).in_field("parts"));
    }
    builds.iter_mut().for_each(|build| {
        build.layers.retain(|layer| config.parts.is_empty() || config.parts.contains(&layer.part))
    });
    Task { config: &config, builds: &builds, cutting: &cutting, lineage, supervisor: attempt }.train()
}

/// Scoring a registered model on a dataset, through ONNX Runtime.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Evaluate {
    pub version: ModelVersion,
    pub snapshot: Hash,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = EvaluationResult)]
pub struct Evaluation {
    pub model: String,
    pub version: i32,
    pub snapshot: Hash,
    #[schema(value_type = BTreeMap<String, f64>)]
    pub metrics: Metrics,
    #[serde(flatten)]
    pub report: Report,
}

impl Evaluate {
    pub(super) async fn run(self, attempt: &Attempt) -> Result<()> {
        let (onnx, manifest) = (
            attempt.store.blobs.get(&self.version.sha256).await?,
            snapshots::manifest(&attempt.store.blobs, &self.snapshot).await?,
        );
        let evaluation = attempt.compute(move |attempt| {
            let recipe = Recipe::read(&onnx)?;
            let recipe = recipe.emission()?;
            let (build, cutting) = build(attempt, &manifest, Some(recipe.section_readings))?;
            let (series, mut session) = (
                Series::new(std::slice::from_ref(&build), recipe.encoding.previous_layer),
                attempt.runtime.session(&onnx, 0)?,
            );
            let (mut outlooks, mut ends) = (Vec::new(), Vec::new());
            for (index, span) in series.spans.iter().enumerate() {
                attempt.progress("forecasting", index as u64, series.spans.len() as u64)?;
                let (inputs, mut layer) = (recipe.missing_inputs(&series, index, 0), Vec::new());
                recipe.extend(
                    &series,
                    index,
                    &if inputs.is_empty() { Vec::new() } else { session.run(&inputs.concat())? },
                    self.version.version,
                    &mut layer,
                );
                outlooks.extend(layer);
                let is_last =
                    series.spans.get(index + 1).is_none_or(|next| next.first_span != span.first_span);
                ends.extend(
                    span.window_ends(recipe.encoding.window)
                        .filter(|end| !is_last || end + 1 < span.rows.end),
                );
            }
            let (assessment, mut metrics) = (
                Assessment {
                    series: &series,
                    recipe,
                    outlooks: &outlooks,
                    sample_rate_hz: cutting.sample_rate_hz,
                },
                Metrics::new(),
            );
            assessment.forecasts("test", &ends, true, &mut metrics);
            assessment.alarms("test", &Vec::from_iter(0..series.spans.len()), &mut metrics);
            metrics.retain(|_, value| value.is_finite());
            let mut report = assessment.report("test", &metrics);
            report.mark_simulated(manifest.simulated || self.version.simulated);
            Ok(Evaluation {
                model: self.version.model,
                version: self.version.version,
                snapshot: self.snapshot,
                metrics,
                report,
            })
        });
        let evaluation = evaluation.await?;
        attempt.finish(attempt.begin().await?, &evaluation).await
    }
}
