//! Scoring a registered version on a dataset, through ONNX Runtime.
//!
//! An uploaded version keeps these scores for the promotion gate. If its file only declares its
//! inputs, its first evaluation also calibrates it.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{Attempt, train_emission, train_porosity};
use crate::catalog;
use crate::emission::assessment;
use crate::error::require;
use crate::error::{Code, Result};
use crate::formats::report::Report;
use crate::learn::{Lineage, Metrics, Processor, Supervisor};
use crate::porosity::train::PorosityConfig;
use crate::serving::{ModelDeclaration, ModelRecipe, Session};
use crate::store::Store;
use crate::store::datasets::Dataset;
use crate::store::models::ModelReference;
use crate::store::models::versions;
use crate::store::snapshots::{self, Manifest};
use crate::store::{Hash, processes};
use crate::{emission, porosity};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Evaluate {
    pub version: Subject,
    pub snapshot: Hash,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Subject {
    pub model: String,
    pub version: i32,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = EvaluationResult)]
pub struct ModelEvaluation {
    pub model: String,
    pub version: i32,
    pub snapshot: Hash,
    #[schema(value_type = BTreeMap<String, f64>)]
    pub metrics: Metrics,
    #[serde(flatten)]
    pub report: Report,
}

/// The recipe, if one was made, and the scores.
type Outcome = (Option<Value>, Metrics, Report);

impl Evaluate {
    /// Plans to score the version that `reference` names on the present state of `dataset`.
    pub async fn plan(
        store: &Store,
        reference: &ModelReference,
        dataset: &Dataset,
    ) -> Result<Self> {
        let Some(version) = versions::resolve(&store.db, reference).await? else {
            return Err(Code::NoModel.because(format!("there is no model {reference}")));
        };

        let has_same_kind = version.kind == Some(dataset.kind);
        require(
            has_same_kind,
            "model",
            &format!("is no process's {} model", dataset.kind),
        )?;
        // An uploaded version keeps its scores for promotion, so they must be from its own process.
        let has_same_process = version.process.as_ref() == Some(&dataset.process);
        require(
            has_same_process || !version.uploaded,
            "model",
            "was uploaded for another process, whose datasets must score it",
        )?;

        Ok(Self {
            version: Subject {
                model: version.model,
                version: version.version,
            },
            snapshot: catalog::snapshots::take(store, dataset).await?,
        })
    }

    pub(super) async fn run(self, attempt: &Attempt) -> Result<()> {
        let store = &attempt.store;
        let version = versions::get(&store.db, &self.version.model, self.version.version).await?;
        let ((onnx, recipe), manifest) = (
            ModelRecipe::of(store, &version).await?,
            snapshots::manifest(&store.blobs, &self.snapshot).await?,
        );
        let isotherm_c = processes::get(&store.db, &attempt.process)
            .await?
            .settings
            .melting_isotherm_c;
        let (is_uploaded, data_is_simulated) = (version.uploaded, manifest.simulated);
        let work = move |attempt: &Attempt| {
            let mut scorer = Scorer {
                attempt,
                manifest,
                session: attempt.runtime.session(&onnx, 0)?.guarded(is_uploaded),
            };
            match &recipe {
                ModelRecipe::Porosity(recipe) => {
                    scorer.porosity(recipe.preprocessing, Some(recipe))
                }
                ModelRecipe::Declared(ModelDeclaration::Porosity(declared)) => {
                    scorer.porosity(declared.preprocessing(isotherm_c), None)
                }
                ModelRecipe::Emission(recipe) => scorer.emission(recipe),
                ModelRecipe::Declared(ModelDeclaration::Emission(declared)) => {
                    scorer.adopt_emission(declared)
                }
                ModelRecipe::Plain => {
                    Err(Code::InvalidModel.because("only a process's model can be evaluated"))
                }
            }
        };
        let (recipe, mut metrics, mut report) = attempt.compute(work).await?;
        metrics.retain(|_, value| value.is_finite());
        report.mark_simulated(data_is_simulated || version.simulated);

        let mut tx = attempt.begin().await?;
        versions::record_evaluation(&mut tx, &version, &metrics, recipe, data_is_simulated).await?;
        attempt
            .finish(
                tx,
                &ModelEvaluation {
                    model: version.model,
                    version: version.version,
                    snapshot: self.snapshot,
                    metrics,
                    report,
                },
            )
            .await
    }
}

struct Scorer<'a> {
    attempt: &'a Attempt,
    manifest: Manifest,
    session: Session,
}

impl Scorer<'_> {
    fn porosity(
        &mut self,
        preprocessing: porosity::input::Preprocessing,
        recipe: Option<&porosity::PorosityRecipe>,
    ) -> Result<Outcome> {
        let read = train_porosity::read(
            self.attempt,
            std::slice::from_ref(&self.manifest),
            &preprocessing,
        )?;
        let mut scores = Vec::new();
        for batch in read.samples.chunks(8) {
            self.attempt
                .progress("scoring", scores.len() as u64, read.samples.len() as u64)?;
            scores.extend(
                self.session.run(&Vec::from_iter(
                    batch
                        .iter()
                        .flat_map(|sample| preprocessing.inputs(&sample.prepared)),
                ))?,
            );
        }
        if scores.len() != read.samples.len() || !scores.iter().all(|score| score.is_finite()) {
            return Err(Code::InvalidModel
                .because("the model does not give one finite score for each frame"));
        }
        let task = porosity::train::PorosityTask {
            config: &PorosityConfig::default(),
            preprocessing,
            samples: &read.samples,
            temperature_scale: read.temperature_scale,
            first_weights: None,
            processor: Processor::Cpu,
            lineage: &Lineage::default(),
            supervisor: self.attempt,
        };
        let (recipe, metrics, report) = task.assess(&scores, recipe)?;
        Ok((
            recipe.map(serde_json::to_value).transpose()?,
            metrics,
            report,
        ))
    }

    fn emission(&mut self, recipe: &emission::EmissionRecipe) -> Result<Outcome> {
        let (build, cutting) =
            train_emission::build(self.attempt, &self.manifest, Some(recipe.section_readings))?;
        let (metrics, report) = assessment::of_build(
            &build,
            recipe,
            cutting.sample_rate_hz,
            self.attempt,
            &mut |inputs| self.session.run(inputs),
        )?;
        Ok((None, metrics, report))
    }

    fn adopt_emission(
        &mut self,
        declared: &emission::train::EmissionDeclaration,
    ) -> Result<Outcome> {
        let (build, cutting) =
            train_emission::build(self.attempt, &self.manifest, declared.section_readings)?;
        let task = emission::train::EmissionTask {
            config: &declared.config(),
            builds: &[build],
            cutting: &cutting,
            lineage: &Lineage::default(),
            supervisor: self.attempt,
        };
        let (recipe, metrics, report) = task.adopt(&mut |inputs| self.session.run(inputs))?;
        Ok((Some(serde_json::to_value(recipe)?), metrics, report))
    }
}
