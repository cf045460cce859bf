//! A porosity run's metrics, tables and artifacts.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::config::Balance;
use super::physics::{Coupling, Population};
use super::split::{Partition, SplitKind};
use super::{PorosityTask, Sample};
use crate::error::Result;
use crate::formats::report::Better::{Higher, Lower};
use crate::formats::report::{Report, ResultColumn, ResultTable, number, text};
use crate::learn::metrics::{
    ConfusionMatrix, Scored, average_precision, bootstrap, calibration_error, curve,
};
use crate::learn::onnx::Export;
use crate::learn::{Metrics, TrainedModel};
use crate::porosity::input::Input;
use crate::porosity::{Label, PorosityRecipe, VerdictLabel};

#[derive(Clone, Copy)]
pub struct Prediction {
    pub sample: usize,
    pub score: f64,
    pub probability: f64,
    pub outcome: VerdictLabel,
}

#[derive(Default)]
pub struct HeldOutPredictions {
    pub test: Vec<Prediction>,
    pub validation: Vec<Prediction>,
    /// The paper's training and validation sets, which hold copies.
    pub with_copies: Vec<(&'static str, ConfusionMatrix)>,
    /// Each sample's physics term.
    pub terms: Vec<f64>,
}

type Ranking = fn(&Sample) -> Option<f64>;

/// Rankings that need no model: the metric's name, the row's title, and the score.
const BASELINES: [(&str, &str, Ranking); 3] = [
    ("always_good", "Always good", |_| Some(0.0)),
    ("low_layer", "Lower layer is more porous", |sample| {
        Some(-f64::from(sample.layer?))
    }),
    (
        "low_deviation",
        "Lower deviation is more porous",
        |sample| Some(-sample.deviation),
    ),
];

impl HeldOutPredictions {
    fn scores(&self, samples: &[Sample]) -> Metrics {
        let mut metrics = Metrics::new();
        for (set, predictions) in [("test", &self.test), ("validation", &self.validation)] {
            let upper: Vec<Prediction> = predictions
                .iter()
                .copied()
                .filter(|prediction| samples[prediction.sample].layer > Some(2))
                .collect();
            score(&mut metrics, set, predictions, samples);
            score(
                &mut metrics,
                &format!("{set}/above_layer_2"),
                &upper,
                samples,
            );
        }
        metrics
    }

    /// For a model that was not trained just now.
    pub fn assessment(&self, samples: &[Sample], note: &str) -> (Metrics, Report) {
        let metrics = self.scores(samples);
        let report = Report {
            tables: vec![table(&metrics, vec![note.into()])],
        };
        (metrics, report)
    }

    pub fn into_trained(
        self,
        task: &PorosityTask<'_>,
        partition: &Partition,
        recipe: &PorosityRecipe,
        export: Export,
    ) -> Result<TrainedModel> {
        let samples = task.samples;
        let mut metrics = self.scores(samples);
        metrics.insert("threshold".into(), recipe.threshold);
        for (set, counts) in &self.with_copies {
            let (good, porous) = (
                counts.true_negatives + counts.false_positives,
                counts.true_positives + counts.false_negatives,
            );
            count(&mut metrics, set, *counts);
            count(
                &mut metrics,
                &format!("{set}/always_good"),
                ConfusionMatrix {
                    true_negatives: good,
                    false_negatives: porous,
                    ..ConfusionMatrix::default()
                },
            );
        }
        if task.config.physics.loss > 0 {
            for (class, porous) in [("good", false), ("porous", true)] {
                let terms = || {
                    self.terms
                        .iter()
                        .zip(samples)
                        .filter(|(_, sample)| sample.porous == porous)
                };
                let share = terms().filter(|(term, _)| **term > 0.0).count() as f64
                    / terms().count() as f64;
                metrics.insert(format!("physics/fires_on_{class}"), share);
            }
        }

        let mut report = Report {
            tables: vec![table(&metrics, notes(task, &metrics))],
        };
        report.mark_simulated(task.lineage.simulated);
        let artifacts = vec![
            ("split.json", split(partition, samples)?),
            ("predictions.json", self.predictions(samples)?),
        ];
        Ok(TrainedModel {
            export,
            metrics,
            report,
            artifacts,
        })
    }

    fn predictions(&self, samples: &[Sample]) -> Result<Vec<u8>> {
        let frame = |prediction: &Prediction| {
            let Sample {
                dataset,
                name,
                layer,
                porous,
                ..
            } = &samples[prediction.sample];
            let label = if *porous { Label::Bad } else { Label::Good };
            json!({ "dataset": dataset, "name": name, "layer": layer, "label": label,
                    "score": prediction.score, "probability": prediction.probability, "verdict": prediction.outcome })
        };
        let scores: Vec<Scored> = self
            .test
            .iter()
            .map(|prediction| (prediction.score, samples[prediction.sample].porous))
            .collect();
        Ok(serde_json::to_vec(
            &json!({ "frames": self.test.iter().map(frame).collect::<Vec<_>>(), "curve": curve(&scores) }),
        )?)
    }
}

fn count(metrics: &mut Metrics, set: &str, counts: ConfusionMatrix) {
    let values = [
        ("pores_found", counts.true_positives.into()),
        ("pores_missed", counts.false_negatives.into()),
        ("false_alarms", counts.false_positives.into()),
        ("true_negatives", counts.true_negatives.into()),
        ("accuracy", counts.accuracy()),
        ("weighted_precision", counts.weighted_precision()),
        ("weighted_recall", counts.weighted_recall()),
        ("mcc", counts.mcc()),
    ];
    metrics.extend(values.map(|(name, value)| (format!("{set}/{name}"), value)));
}

fn score(metrics: &mut Metrics, set: &str, predictions: &[Prediction], samples: &[Sample]) {
    if predictions.is_empty() {
        return;
    }
    let scored = |predictions: &[Prediction],
                  score: &dyn Fn(&Prediction) -> Option<f64>|
     -> Option<Vec<Scored>> {
        predictions
            .iter()
            .map(|prediction| Some((score(prediction)?, samples[prediction.sample].porous)))
            .collect()
    };
    let pr_auc = |predictions: &[Prediction]| {
        average_precision(&scored(predictions, &|prediction| Some(prediction.score))?)
    };
    let counts = |predictions: &[Prediction]| {
        ConfusionMatrix::of(
            predictions
                .iter()
                .map(|p| (p.outcome == VerdictLabel::Bad, samples[p.sample].porous)),
        )
    };
    count(metrics, set, counts(predictions));
    count(
        metrics,
        &format!("{set}/always_good"),
        ConfusionMatrix::of(
            predictions
                .iter()
                .map(|p| (false, samples[p.sample].porous)),
        ),
    );

    let mut put = |name: &str, value: Option<f64>| {
        metrics.extend(value.map(|value| (format!("{set}/{name}"), value)))
    };
    put("frames", Some(predictions.len() as f64));
    put(
        "undecidable",
        Some(
            predictions
                .iter()
                .filter(|prediction| prediction.outcome == VerdictLabel::Undecidable)
                .count() as f64,
        ),
    );
    put("pr_auc", pr_auc(predictions));
    put("recall", counts(predictions).recall());
    put(
        "calibration_error",
        scored(predictions, &|prediction| Some(prediction.probability))
            .map(|scored| calibration_error(&scored)),
    );
    for (name, _, ranking) in BASELINES {
        put(
            &format!("{name}/pr_auc"),
            scored(predictions, &|p| ranking(&samples[p.sample]))
                .and_then(|scored| average_precision(&scored)),
        );
    }

    let mut layers: BTreeMap<_, Vec<Prediction>> = BTreeMap::new();
    for prediction in predictions {
        let sample = &samples[prediction.sample];
        // A frame without a layer is resampled alone.
        layers
            .entry((
                sample.group(),
                sample.layer.is_none().then_some(prediction.sample),
            ))
            .or_default()
            .push(*prediction);
    }
    let layers: Vec<_> = layers.into_values().collect();
    let (recall, mcc) = (
        bootstrap(&layers, |drawn| counts(drawn).recall()),
        bootstrap(&layers, |drawn| Some(counts(drawn).mcc())),
    );
    for (name, interval) in [
        ("pr_auc", bootstrap(&layers, pr_auc)),
        ("recall", recall),
        ("mcc", mcc),
    ] {
        put(
            &format!("{name}_low"),
            interval.map(|interval| interval.low),
        );
        put(
            &format!("{name}_high"),
            interval.map(|interval| interval.high),
        );
    }
}

fn table(metrics: &Metrics, notes: Vec<String>) -> ResultTable {
    let figures = [
        ("pores_found", "Pores found", 0, Some(Higher)),
        ("pores_missed", "Missed", 0, Some(Lower)),
        ("false_alarms", "False alarms", 0, Some(Lower)),
        ("undecidable", "Undecidable", 0, None),
        ("pr_auc", "PR-AUC", 3, Some(Higher)),
        ("mcc", "MCC", 3, Some(Higher)),
        ("accuracy", "Accuracy", 4, Some(Higher)),
        ("weighted_precision", "Precision", 3, Some(Higher)),
        ("weighted_recall", "Recall", 3, Some(Higher)),
    ];
    let columns =
        figures.map(|(_, title, decimals, better)| ResultColumn::figure(title, decimals, better));
    let mut table = ResultTable::new(
        "test",
        "Test frames",
        [ResultColumn::label("Model")].into_iter().chain(columns),
    );
    let model = [
        ("test".to_owned(), "This model"),
        ("test/above_layer_2".to_owned(), "This model, above layer 2"),
    ];
    for (set, title) in model
        .into_iter()
        .chain(BASELINES.map(|(name, title, _)| (format!("test/{name}"), title)))
    {
        table.push([text(title)].into_iter().chain(
            figures.map(|(name, ..)| number(metrics.get(&format!("{set}/{name}")).copied())),
        ));
    }
    ResultTable { notes, ..table }
}

fn notes(task: &PorosityTask<'_>, metrics: &Metrics) -> Vec<String> {
    let (config, physics) = (task.config, task.config.physics);
    let get = |name: &str| metrics.get(name).copied();
    let interval = get("test/pr_auc_low").zip(get("test/pr_auc_high"));
    let fires = get("physics/fires_on_good").zip(get("physics/fires_on_porous"));
    let measured = [
        interval.map(|(low, high)| {
            format!("Resampling whole layers puts the PR-AUC between {low:.3} and {high:.3} (95%).")
        }),
        get("test/calibration_error")
            .zip(get("threshold"))
            .map(|(error, at)| {
                format!("The threshold is {at:.3}, and the expected calibration error {error:.3}.")
            }),
        fires.map(|(good, porous)| {
            format!(
                "The physics term fires on {:.0}% of good and {:.0}% of porous frames.",
                100.0 * good,
                100.0 * porous
            )
        }),
    ];
    let caveats = [
        (
            true,
            "Precision and recall are weighted over both classes, so they hide missed pores. An undecidable pore counts as missed.",
        ),
        (
            config.split.kind == SplitKind::CrossValidation,
            "Each frame was judged by the fold that never saw its layer. The served model is the mean of the folds.",
        ),
        (
            config.split.kind == SplitKind::Random,
            "Flaw: a random split puts neighbouring frames in both training and test.",
        ),
        (
            config.balance == Balance::Copies,
            "Flaw: validation is taken after copying, so it holds copies of training frames; and brightness is temperature.",
        ),
        (
            config.input == Input::Jet,
            "Flaw: scaling each frame by its own range discards its absolute temperatures.",
        ),
        (
            physics.loss > 0 && physics.coupling == Coupling::Published,
            "Flaw: as published, the physics term has no gradient and cannot change a training step.",
        ),
        (
            physics.loss > 2 && physics.statistics == Population::All,
            "Flaw: the physics term's deviations are taken over all frames, test frames included.",
        ),
    ];
    measured
        .into_iter()
        .flatten()
        .chain(
            caveats
                .into_iter()
                .filter(|caveat| caveat.0)
                .map(|caveat| caveat.1.into()),
        )
        .collect()
}

/// The layers and frames of each fold and of the test set.
fn split(partition: &Partition, samples: &[Sample]) -> Result<Vec<u8>> {
    let describe = |set: &[usize]| {
        let layers: BTreeSet<_> = set.iter().map(|&i| samples[i].group()).collect();
        json!({ "layers": layers, "frames": set.iter().map(|&i| (&samples[i].dataset, &samples[i].name)).collect::<Vec<_>>() })
    };
    let folds: Vec<_> = partition
        .folds
        .iter()
        .map(|fold| describe(&fold.held_out))
        .collect();
    Ok(serde_json::to_vec(
        &json!({ "held_out_folds": folds, "test": describe(&partition.test) }),
    )?)
}
