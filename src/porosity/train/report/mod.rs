//! The metrics, the table and the artifacts of a porosity run.

mod artifacts;
mod metrics;
mod table;

use super::PorosityTask;
use super::sample::Sample;
use super::split::Partition;
use crate::error::Result;
use crate::formats::report::Report;
use crate::learn::metrics::ConfusionMatrix;
use crate::learn::onnx::Export;
use crate::learn::{Metrics, TrainedModel};
use crate::porosity::{PorosityRecipe, VerdictLabel};

/// A model's answer for one sample.
#[derive(Clone, Copy)]
pub struct Prediction {
    /// The sample's index.
    pub sample: usize,
    pub score: f64,
    /// The calibrated probability of a pore.
    pub probability: f64,
    pub verdict: VerdictLabel,
}

/// A model's answers for the samples that it did not learn from, and what else a report needs.
#[derive(Default)]
pub struct HeldOutPredictions {
    pub test: Vec<Prediction>,
    pub validation: Vec<Prediction>,
    /// Present for a single network that was trained with the paper's augmentation.
    pub augmented: Option<AugmentedCounts>,
    /// Each sample's physics term.
    pub physics_terms: Vec<f64>,
}

/// The results on the paper's training and validation sets, which include augmented copies.
pub struct AugmentedCounts {
    pub training: ConfusionMatrix,
    pub validation: ConfusionMatrix,
}

impl HeldOutPredictions {
    /// Returns the metrics and the report of a model that was trained earlier, or elsewhere.
    pub fn assessment(&self, samples: &[Sample], note: &str) -> (Metrics, Report) {
        let metrics = self.metrics(samples);
        let table = table::test_table(&metrics, vec![note.into()]);
        (
            metrics,
            Report {
                tables: vec![table],
            },
        )
    }

    /// Assembles all results of a training run.
    pub fn into_trained(
        self,
        task: &PorosityTask<'_>,
        partition: &Partition,
        recipe: &PorosityRecipe,
        export: Export,
    ) -> Result<TrainedModel> {
        let samples = task.samples;
        let mut metrics = self.metrics(samples);
        metrics.insert("threshold".into(), recipe.threshold);
        if let Some(augmented) = &self.augmented {
            metrics::add_counts(&mut metrics, "train", augmented.training);
            metrics::add_counts(&mut metrics, "validation", augmented.validation);
        }
        if task.config.physics.is_enabled() {
            metrics::add_firing_rates(&mut metrics, &self.physics_terms, samples);
        }

        let notes = table::training_notes(task.config, &metrics);
        let mut report = Report {
            tables: vec![table::test_table(&metrics, notes)],
        };
        report.mark_simulated(task.lineage.simulated);

        let artifacts = vec![
            ("split.json", artifacts::split_json(partition, samples)?),
            (
                "predictions.json",
                artifacts::predictions_json(&self.test, samples)?,
            ),
        ];
        Ok(TrainedModel {
            export,
            metrics,
            report,
            artifacts,
        })
    }

    /// Scores each set as a whole, and again without its first two layers.
    fn metrics(&self, samples: &[Sample]) -> Metrics {
        let mut metrics = Metrics::new();
        for (set, predictions) in [("test", &self.test), ("validation", &self.validation)] {
            metrics::add_set(&mut metrics, set, predictions, samples);

            let upper_predictions: Vec<Prediction> = predictions
                .iter()
                .copied()
                .filter(|prediction| samples[prediction.sample].layer > Some(2))
                .collect();
            let upper_set = format!("{set}/above_layer_2");
            metrics::add_set(&mut metrics, &upper_set, &upper_predictions, samples);
        }
        metrics
    }
}
