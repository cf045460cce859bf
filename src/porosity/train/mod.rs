//! Training a porosity model: one member for each fold, cross-fitted decisions, and the export.

mod assess;
mod config;
mod member;
mod networks;
mod objective;
mod physics;
pub mod pretrained;
mod report;
mod split;

use rayon::prelude::*;

pub use self::assess::PorosityDeclaration;
use self::config::{Balance, Decision};
pub use self::config::{NetworkKind, PorosityConfig};
use self::member::Member;
use self::report::{HeldOutPredictions, Prediction};
use self::split::{Partition, SplitKind};
use super::explanation::Normal;
use super::input::{Prepared, Preprocessing};
use super::labels::FrameAnnotation;
use super::validity::InputRange;
use super::{Frame, Label, MeltPool, PorosityRecipe, SimulatedPool, TemperatureScale};
use crate::error::Result;
use crate::learn::metrics::{ConfusionMatrix, ProbabilityCalibration, Scored, cheapest_threshold};
use crate::learn::onnx::Export;
use crate::learn::{
    Lineage, ModelCard, ModelKind, Processor, Supervisor, TrainedModel, fit, random,
};

/// A labelled frame, reduced to what training needs.
pub struct Sample {
    pub dataset: String,
    pub name: String,
    pub layer: Option<i32>,
    pub porous: bool,
    pub prepared: Prepared,
    pub melt_pool: Option<MeltPool>,
    pub simulated_pool: Option<SimulatedPool>,
    deviation: f64,
}

impl Sample {
    pub fn new(
        dataset: &str,
        name: &str,
        frame: &Frame,
        described: &FrameAnnotation,
        preprocessing: &Preprocessing,
    ) -> Result<Self> {
        Ok(Self {
            dataset: dataset.into(),
            name: name.into(),
            layer: described.position.layer,
            porous: described.label == Some(Label::Bad),
            prepared: preprocessing
                .prepare(frame, &described.position)
                .map_err(|error| error.in_file(name))?,
            melt_pool: frame.melt_pool(preprocessing.isotherm_c),
            simulated_pool: None,
            deviation: frame.deviation(),
        })
    }

    /// The layer of its own build.
    fn group(&self) -> (&str, Option<i32>) {
        (&self.dataset, self.layer)
    }
}

pub struct PorosityTask<'a> {
    pub config: &'a PorosityConfig,
    pub preprocessing: Preprocessing,
    pub samples: &'a [Sample],
    pub temperature_scale: Option<TemperatureScale>,
    /// The leading weights of a pretrained network.
    pub first_weights: Option<&'a [f32]>,
    pub processor: Processor,
    pub lineage: &'a Lineage,
    pub supervisor: &'a dyn Supervisor,
}

impl PorosityTask<'_> {
    pub fn train(&self) -> Result<TrainedModel> {
        let partition = self
            .config
            .split
            .apply(self.samples, &mut random(self.config.seed, &[0]))?;
        let folds = || partition.folds.par_iter().enumerate();
        let mut learners: Vec<_> = folds()
            .map(|(index, fold)| member::learner(self, index, fold))
            .collect::<Result<_>>()?;
        let started = std::time::Instant::now();
        if self.config.blend.network > 0.0 {
            fit(&mut learners, &self.config.fit, self.supervisor)?;
        }
        let fit_seconds = started.elapsed().as_secs_f64();
        self.supervisor.progress("scoring", 0, 1)?;
        let mut members: Vec<Member<'_>> = folds()
            .zip(learners)
            .map(|((index, fold), learner)| Member::new(self, index, fold, learner))
            .collect::<Result<_>>()?;

        let (recipe, evaluation) = self.evaluate(&partition, &mut members)?;
        let probes: Vec<usize> = (0..self.samples.len())
            .step_by(self.samples.len().div_ceil(16))
            .collect();
        // A GPU may multiply in reduced precision, which is no fault of the export.
        members
            .iter_mut()
            .for_each(|member| member.learner.engine.move_to(Processor::Cpu));
        let outputs = mean_scores(&mut members, &probes)?;
        let (graph, score) = member::export(self, &members);
        drop(members);
        let export = Export {
            onnx: graph.finish(
                &score,
                "score",
                1,
                &ModelCard::new(ModelKind::Porosity, self.lineage, &recipe),
            )?,
            examples: probes
                .iter()
                .flat_map(|&i| self.preprocessing.inputs(&self.samples[i].prepared))
                .collect(),
            outputs,
        };
        let mut trained = evaluation.into_trained(self, &partition, &recipe, export)?;
        trained.metrics.insert("fit_time_s".into(), fit_seconds);
        Ok(trained)
    }

    /// Judges every frame by models, a calibration, a threshold and an input range that never saw it.
    fn evaluate(
        &self,
        partition: &Partition,
        members: &mut [Member<'_>],
    ) -> Result<(PorosityRecipe, HeldOutPredictions)> {
        let folds = &partition.folds;
        let held_out: Vec<Vec<f32>> = members
            .par_iter_mut()
            .zip(folds)
            .map(|(member, fold)| member.scores(&fold.held_out))
            .collect::<Result<_>>()?;
        let ((recipe, predictions), mut evaluation) = (
            self.cross_fit(partition, &held_out),
            HeldOutPredictions::default(),
        );
        match self.config.split.kind {
            SplitKind::CrossValidation => evaluation.test = predictions,
            _ => evaluation.validation = predictions,
        }
        evaluation.test.extend(self.predictions(
            &recipe,
            &partition.test,
            &mean_scores(members, &partition.test)?,
        ));
        if let (Balance::Copies, [member]) = (self.config.balance, &mut *members) {
            let objective = &member.learner.objective;
            for (set, examples) in [
                ("train", objective.training.clone()),
                ("validation", objective.validation.clone()),
            ] {
                let called = member
                    .scores(&examples)?
                    .into_iter()
                    .map(|score| score > 0.0);
                let counts = ConfusionMatrix::of(
                    called.zip(
                        examples
                            .iter()
                            .map(|&example| member.learner.objective.is_porous(example)),
                    ),
                );
                evaluation.with_copies.push((set, counts));
            }
        }
        evaluation.terms = members[0].learner.objective.terms.clone();
        Ok((recipe, evaluation))
    }

    /// The recipe from all folds' `held_out` scores, and each fold judged by a recipe from the others.
    fn cross_fit(
        &self,
        Partition { folds, .. }: &Partition,
        held_out: &[Vec<f32>],
    ) -> (PorosityRecipe, Vec<Prediction>) {
        let scored_outside = |skipped: Option<usize>| -> Vec<Scored> {
            let others = folds
                .iter()
                .zip(held_out)
                .enumerate()
                .filter(|(index, _)| Some(*index) != skipped);
            others
                .flat_map(|(_, (fold, scores))| fold.held_out.iter().zip(scores))
                .map(|(&i, &score)| (f64::from(score), self.samples[i].porous))
                .collect()
        };
        let judged = folds
            .iter()
            .zip(held_out)
            .enumerate()
            .flat_map(|(index, (fold, scores))| {
                self.predictions(
                    &self.recipe(&fold.training, &scored_outside(Some(index))),
                    &fold.held_out,
                    scores,
                )
            });
        (
            self.recipe(
                &[&folds[0].training[..], &folds[0].held_out].concat(),
                &scored_outside(None),
            ),
            judged.collect(),
        )
    }

    /// The decision that fits `scored`, and the input range of the `training` frames.
    fn recipe(&self, training: &[usize], scored: &[Scored]) -> PorosityRecipe {
        let (calibration, threshold) = match self.config.decision {
            Decision::LargerProbability => (ProbabilityCalibration::NONE, 0.5),
            Decision::LeastCost => {
                let calibration = ProbabilityCalibration::fit(scored);
                let probabilities: Vec<Scored> = scored
                    .iter()
                    .map(|&(score, porous)| (calibration.probability(score), porous))
                    .collect();
                (
                    calibration,
                    cheapest_threshold(&probabilities, self.config.missed_pore_cost),
                )
            }
        };
        let views: Option<Vec<_>> = training
            .iter()
            .map(|&i| self.samples[i].prepared.view.as_ref())
            .collect();
        let range = views.map(|views| InputRange::fit(&views));
        let good = training
            .iter()
            .map(|&i| &self.samples[i])
            .filter(|sample| !sample.porous)
            .map(|sample| (&sample.prepared, sample.melt_pool));
        let normal = Normal::of(&self.preprocessing, &Vec::from_iter(good));
        PorosityRecipe {
            normal,
            preprocessing: self.preprocessing,
            temperature_scale: self.temperature_scale,
            range,
            calibration,
            threshold,
        }
    }

    fn predictions(
        &self,
        recipe: &PorosityRecipe,
        samples: &[usize],
        scores: &[f32],
    ) -> Vec<Prediction> {
        let predict = |(&sample, &score): (&usize, &f32)| Prediction {
            sample,
            score: f64::from(score),
            probability: recipe.calibration.probability(f64::from(score)),
            outcome: recipe
                .judge(score, recipe.doubt(&self.samples[sample].prepared))
                .outcome,
        };
        samples.iter().zip(scores).map(predict).collect()
    }
}

fn mean_scores(members: &mut [Member<'_>], samples: &[usize]) -> Result<Vec<f32>> {
    let all: Vec<Vec<f32>> = members
        .par_iter_mut()
        .map(|member| member.scores(samples))
        .collect::<Result<_>>()?;
    Ok((0..samples.len())
        .map(|i| all.iter().map(|scores| scores[i]).sum::<f32>() / all.len() as f32)
        .collect())
}
