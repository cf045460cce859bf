//! Training a porosity model.
//!
//! The labelled frames are split into folds, and one *member* is trained without each fold. The
//! members' scores on the frames that they never saw give the calibration and the threshold. The
//! exported model is an ensemble: the mean of all members.

mod assess;
mod baseline;
mod config;
mod decision;
mod member;
mod networks;
mod objective;
mod physics;
pub mod pretrained;
mod report;
mod sample;
mod split;

use std::time::Instant;

use rayon::prelude::*;

pub use self::assess::{PorosityAssessment, PorosityDeclaration};
pub use self::baseline::Baseline;
use self::config::Balance;
pub use self::config::PorosityConfig;
use self::member::Member;
pub use self::networks::NetworkKind;
use self::report::{AugmentedCounts, HeldOutPredictions};
pub use self::sample::Sample;
use self::split::{Fold, Partition, SplitKind};
use super::input::Preprocessing;
use super::{PorosityRecipe, TemperatureScale};
use crate::error::Result;
use crate::learn::onnx::Export;
use crate::learn::{
    Lineage, ModelCard, ModelKind, Processor, Supervisor, TrainedModel, fit, random,
};

/// Each use of randomness draws from its own stream of the run's seed, so none affects another.
const SPLIT_STREAM: u64 = 0;
const NETWORK_STREAM: u64 = 1;
const MEASURE_LEARNERS_STREAM: u64 = 2;

/// The exported file is checked against the trainer on at most this many frames.
const MAX_EXPORT_EXAMPLES: usize = 16;

/// Everything that training or assessing one porosity model needs.
pub struct PorosityTask<'a> {
    pub config: &'a PorosityConfig,
    pub preprocessing: Preprocessing,
    pub samples: &'a [Sample],
    /// The scale of the training pictures, if they all have the same.
    pub temperature_scale: Option<TemperatureScale>,
    /// Pretrained weights for the network's leading layers.
    pub first_weights: Option<&'a [f32]>,
    pub processor: Processor,
    pub lineage: &'a Lineage,
    pub supervisor: &'a dyn Supervisor,
}

impl PorosityTask<'_> {
    /// Trains the members, evaluates them on held-out frames, and exports their mean.
    pub fn train(&self) -> Result<TrainedModel> {
        let partition = self.partition()?;
        let folds = || partition.folds.par_iter().enumerate();

        let mut learners: Vec<_> = folds()
            .map(|(index, fold)| member::untrained_network(self, index, fold))
            .collect::<Result<_>>()?;
        let started = Instant::now();
        if self.config.blend.network > 0.0 {
            fit(&mut learners, &self.config.fit, self.supervisor)?;
        }
        let fit_seconds = started.elapsed().as_secs_f64();

        self.supervisor.progress("scoring", 0, 1)?;
        let mut members: Vec<Member<'_>> = folds()
            .zip(learners)
            .map(|((index, fold), learner)| Member::fit(self, index, fold, learner))
            .collect::<Result<_>>()?;
        let (recipe, predictions) = self.evaluate(&partition, &mut members)?;
        let export = self.export(members, &recipe)?;

        let mut trained = predictions.into_trained(self, &partition, &recipe, export)?;
        trained.metrics.insert("fit_time_s".into(), fit_seconds);
        Ok(trained)
    }

    fn partition(&self) -> Result<Partition> {
        let mut random = random(self.config.seed, &[SPLIT_STREAM]);
        self.config.split.apply(self.samples, &mut random)
    }

    /// Makes the model's recipe. Also judges every held-out frame, by networks, a calibration, a
    /// threshold and an input range that never saw it.
    fn evaluate(
        &self,
        partition: &Partition,
        members: &mut [Member<'_>],
    ) -> Result<(PorosityRecipe, HeldOutPredictions)> {
        let held_out_scores: Vec<Vec<f32>> = members
            .par_iter_mut()
            .zip(&partition.folds)
            .map(|(member, Fold { held_out, .. })| member.scores(held_out))
            .collect::<Result<_>>()?;
        let (recipe, out_of_fold) = self.cross_fit(&partition.folds, &held_out_scores);

        let mut predictions = HeldOutPredictions::default();
        if self.config.split.kind == SplitKind::CrossValidation {
            predictions.test = out_of_fold;
        } else {
            predictions.validation = out_of_fold;
        }
        let test_scores = mean_scores(members, &partition.test)?;
        predictions
            .test
            .extend(self.predict(&recipe, &partition.test, &test_scores));

        if self.config.balance == Balance::Copies
            && let [member] = members
        {
            let training = member.learner.objective.training.clone();
            let validation = member.learner.objective.validation.clone();
            predictions.augmented = Some(AugmentedCounts {
                training: member.confusion_matrix(&training)?,
                validation: member.confusion_matrix(&validation)?,
            });
        }
        predictions.physics_terms = members[0].learner.objective.physics_terms.clone();
        Ok((recipe, predictions))
    }

    /// Writes the ensemble as ONNX, with some example inputs and the outputs that they must give.
    fn export(&self, mut members: Vec<Member<'_>>, recipe: &PorosityRecipe) -> Result<Export> {
        let step = self.samples.len().div_ceil(MAX_EXPORT_EXAMPLES);
        let example_samples: Vec<usize> = (0..self.samples.len()).step_by(step).collect();
        // A GPU may multiply in reduced precision, which would look like a fault in the export.
        for member in &mut members {
            member.learner.engine.move_to(Processor::Cpu);
        }
        let outputs = mean_scores(&mut members, &example_samples)?;

        let (graph, score) = member::export_ensemble(self, &members);
        // The graph has its own copy of the weights, so free the members before it is encoded.
        drop(members);
        let card = ModelCard::new(ModelKind::Porosity, self.lineage, recipe);
        let onnx = graph.finish(&score, "score", 1, &card)?;

        let examples = example_samples
            .iter()
            .flat_map(|&sample| self.preprocessing.inputs(&self.samples[sample].prepared))
            .collect();
        Ok(Export {
            onnx,
            examples,
            outputs,
        })
    }
}

/// Returns the ensemble's score for each of `samples`.
fn mean_scores(members: &mut [Member<'_>], samples: &[usize]) -> Result<Vec<f32>> {
    let by_member: Vec<Vec<f32>> = members
        .par_iter_mut()
        .map(|member| member.scores(samples))
        .collect::<Result<_>>()?;
    let mean = |i: usize| {
        let total: f32 = by_member.iter().map(|scores| scores[i]).sum();
        total / by_member.len() as f32
    };
    Ok((0..samples.len()).map(mean).collect())
}
