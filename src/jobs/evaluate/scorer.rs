//! Running one model version on all data of a snapshot, through ONNX Runtime.

use serde_json::Value;

use crate::emission::train::{EmissionDeclaration, EmissionTask};
use crate::emission::{EmissionRecipe, assessment};
use crate::error::{Code, Result};
use crate::formats::report::Report;
use crate::jobs::Attempt;
use crate::jobs::train::emission::{LoadedBuild, load_build};
use crate::jobs::train::samples::{FrameChoice, load_samples};
use crate::learn::{Lineage, Metrics, Processor, Supervisor};
use crate::porosity::PorosityRecipe;
use crate::porosity::input::Preprocessing;
use crate::porosity::train::{PorosityConfig, PorosityTask, Sample};
use crate::serving::{ModelDeclaration, ModelRecipe, Session};
use crate::store::models::ModelVersion;
use crate::store::snapshots::{self, Manifest};
use crate::store::{Hash, processes};

/// How many frames the model scores in one call.
const FRAMES_PER_BATCH: usize = 8;
/// The number of threads with which ONNX Runtime uses all cores.
const ALL_CORES: usize = 0;

pub struct Scores {
    pub metrics: Metrics,
    pub report: Report,
    /// The recipe as JSON, if the model had none and has just been calibrated.
    pub new_recipe: Option<Value>,
}

pub(crate) async fn score(
    attempt: &Attempt,
    version: &ModelVersion,
    snapshot: &Hash,
) -> Result<Scores> {
    let store = &attempt.store;
    let (onnx, recipe) = ModelRecipe::fetch(store, version).await?;
    let manifest = snapshots::read_manifest(&store.blobs, snapshot).await?;
    let process = processes::get(&store.db, &attempt.process).await?;

    let isotherm_c = process.settings.melting_isotherm_c;
    let is_uploaded = version.uploaded;
    let is_simulated = manifest.simulated || version.simulated;
    let score = move |attempt: &Attempt| {
        let session = attempt
            .runtime
            .session_of_version(&onnx, ALL_CORES, is_uploaded)?;
        let mut scorer = Scorer {
            attempt,
            manifest,
            session,
        };
        scorer.score(&recipe, isotherm_c)
    };
    let mut scores = attempt.compute(score).await?;
    // JSON has no NaN or infinity.
    scores.metrics.retain(|_, value| value.is_finite());
    scores.report.set_simulated(is_simulated);
    Ok(scores)
}

/// Runs a model on the data of a snapshot. Its methods block.
struct Scorer<'a> {
    attempt: &'a Attempt,
    manifest: Manifest,
    session: Session,
}

impl Scorer<'_> {
    fn score(&mut self, recipe: &ModelRecipe, isotherm_c: f32) -> Result<Scores> {
        match recipe {
            ModelRecipe::Porosity(recipe) => {
                self.score_porosity(recipe.preprocessing, Some(recipe))
            }
            ModelRecipe::Declared(ModelDeclaration::Porosity(declaration)) => {
                self.score_porosity(declaration.preprocessing(isotherm_c), None)
            }
            ModelRecipe::Emission(recipe) => self.score_emission(recipe),
            ModelRecipe::Declared(ModelDeclaration::Emission(declaration)) => {
                self.calibrate_and_score_emission(declaration)
            }
            ModelRecipe::Plain => {
                Err(Code::InvalidModel.because("only a process's model can be evaluated"))
            }
        }
    }

    /// Scores a porosity model, and calibrates it first if it has no `recipe`.
    fn score_porosity(
        &mut self,
        preprocessing: Preprocessing,
        recipe: Option<&PorosityRecipe>,
    ) -> Result<Scores> {
        let manifests = std::slice::from_ref(&self.manifest);
        let choice = match recipe {
            Some(_) => FrameChoice::All,
            None => FrameChoice::Labelled,
        };
        let loaded = load_samples(self.attempt, manifests, &preprocessing, choice)?;
        let frame_scores = self.run_on_frames(&loaded.samples, &preprocessing)?;

        let task = PorosityTask {
            config: &PorosityConfig::default(),
            preprocessing,
            samples: &loaded.samples,
            temperature_scale: loaded.temperature_scale,
            first_weights: None,
            processor: Processor::Cpu,
            lineage: &Lineage::default(),
            supervisor: self.attempt,
        };
        let assessment = task.assess(&frame_scores, recipe)?;
        let new_recipe = assessment.new_recipe;
        Ok(Scores {
            metrics: assessment.metrics,
            report: assessment.report,
            new_recipe: new_recipe.map(serde_json::to_value).transpose()?,
        })
    }

    /// The model's output for each of `samples`.
    fn run_on_frames(
        &mut self,
        samples: &[Sample],
        preprocessing: &Preprocessing,
    ) -> Result<Vec<f32>> {
        let total = samples.len() as u64;
        let mut scores = Vec::new();
        for batch in samples.chunks(FRAMES_PER_BATCH) {
            self.attempt
                .progress("scoring", scores.len() as u64, total)?;
            let inputs: Vec<f32> = batch
                .iter()
                .flat_map(|sample| preprocessing.inputs(&sample.prepared))
                .collect();
            scores.extend(self.session.run(&inputs)?);
        }

        let all_are_finite = scores.iter().all(|score| score.is_finite());
        if scores.len() != samples.len() || !all_are_finite {
            let detail = "the model does not give one finite score for each frame";
            return Err(Code::InvalidModel.because(detail));
        }
        Ok(scores)
    }

    fn score_emission(&mut self, recipe: &EmissionRecipe) -> Result<Scores> {
        let LoadedBuild { build, cutting } =
            load_build(self.attempt, &self.manifest, Some(recipe.section_readings))?;
        let (metrics, report) = assessment::score_build(
            &build,
            recipe,
            cutting.sample_rate_hz,
            self.attempt,
            &mut |inputs| self.session.run(inputs),
        )?;
        Ok(Scores {
            metrics,
            report,
            new_recipe: None,
        })
    }

    fn calibrate_and_score_emission(
        &mut self,
        declaration: &EmissionDeclaration,
    ) -> Result<Scores> {
        let LoadedBuild { build, cutting } =
            load_build(self.attempt, &self.manifest, declaration.section_readings)?;
        let task = EmissionTask {
            config: &declaration.config(),
            builds: &[build],
            cutting: &cutting,
            lineage: &Lineage::default(),
            supervisor: self.attempt,
        };
        let calibrated = task.calibrate_uploaded(&mut |inputs| self.session.run(inputs))?;
        Ok(Scores {
            metrics: calibrated.metrics,
            report: calibrated.report,
            new_recipe: Some(serde_json::to_value(calibrated.recipe)?),
        })
    }
}
