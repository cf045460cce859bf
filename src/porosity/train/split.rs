//! Which frames train, validate and test.

use std::collections::BTreeSet;

use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Sample;
use crate::error::{Code, Result, require, within};
use crate::learn::Random;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = PorositySplit)]
pub struct Split {
    pub kind: SplitKind,
    /// One model is trained for each fold, without it. The served model is their mean.
    pub folds: usize,
    /// For `layers`.
    pub test_fold: usize,
    /// For `forward` and `random`.
    pub test_share: f64,
    /// For `by_dataset`; the last of the run's datasets unless given.
    pub test_dataset: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = PorositySplitKind)]
pub enum SplitKind {
    /// The i-th layer goes to fold i mod `folds`. Every frame is tested, by the model that never saw it.
    CrossValidation,
    /// One of those folds is the test set, and the others validate each other.
    Layers,
    /// The highest layers are the test set.
    Forward,
    ByDataset,
    /// Stratified by label, frame by frame. Neighbouring frames then lie on both sides.
    Random,
}

/// Sample numbers.
#[derive(Debug, Default)]
pub struct Partition {
    pub folds: Vec<Fold>,
    /// Empty under cross-validation.
    pub test: Vec<usize>,
}

#[derive(Debug)]
pub struct Fold {
    pub training: Vec<usize>,
    pub held_out: Vec<usize>,
}

impl Split {
    pub(super) fn check(&self) -> Result<()> {
        let least = match self.kind {
            SplitKind::CrossValidation => 2,
            SplitKind::Layers => 3,
            _ => 1,
        };
        within("split.folds", self.folds, least..=20)?;
        within("split.test_share", self.test_share, 0.01..=0.9)?;
        require(
            self.test_fold < self.folds,
            "split.test_fold",
            "must be below split.folds",
        )
    }

    pub(super) fn apply(&self, samples: &[Sample], random: &mut Random) -> Result<Partition> {
        // Each sample's fold; `None` for the test set.
        let places = if self.kind == SplitKind::Random {
            self.stratified(samples, random)
        } else {
            self.by_layer(samples)?
        };
        let those = |wanted: &dyn Fn(Option<usize>) -> bool| {
            (0..samples.len())
                .filter(|&i| wanted(places[i]))
                .collect::<Vec<_>>()
        };
        let fold = |fold| match self.folds {
            1 => Fold {
                training: those(&|place| place.is_some()),
                held_out: Vec::new(),
            },
            _ => Fold {
                training: those(&|place| place.is_some_and(|other| other != fold)),
                held_out: those(&|place| place == Some(fold)),
            },
        };
        let used: BTreeSet<usize> = places.iter().flatten().copied().collect();
        let partition = Partition {
            folds: used.into_iter().map(fold).collect(),
            test: those(&|place| place.is_none()),
        };

        let has_both = |fold: &Fold| {
            [false, true]
                .iter()
                .all(|&porous| fold.training.iter().any(|&i| samples[i].porous == porous))
        };
        if partition.folds.is_empty() || !partition.folds.iter().all(has_both) {
            let detail = "every fold must leave both good and porous frames to train on; label more layers, or choose another split";
            return Err(Code::UnfitData.because(detail).in_field("split"));
        }
        if partition.test.is_empty() && self.kind != SplitKind::CrossValidation {
            return Err(Code::UnfitData
                .because("this split leaves no frame to test on")
                .in_field("split"));
        }
        Ok(partition)
    }

    fn stratified(&self, samples: &[Sample], random: &mut Random) -> Vec<Option<usize>> {
        let mut places = vec![None; samples.len()];
        for porous in [false, true] {
            let mut class: Vec<usize> = (0..samples.len())
                .filter(|&i| samples[i].porous == porous)
                .collect();
            class.shuffle(random);
            let tested = (class.len() as f64 * self.test_share).round() as usize;
            class[tested..]
                .iter()
                .enumerate()
                .for_each(|(rank, &i)| places[i] = Some(rank % self.folds));
        }
        places
    }

    fn by_layer(&self, samples: &[Sample]) -> Result<Vec<Option<usize>>> {
        if let Some(sample) = samples.iter().find(|sample| sample.layer.is_none()) {
            let detail = "has no layer, which this split needs; add a Layer column to the label table, or set split.kind to \"random\"";
            return Err(Code::UnfitData.because(detail).in_file(&sample.name));
        }
        let test_dataset = self
            .test_dataset
            .as_deref()
            .or(samples.last().map(|sample| sample.dataset.as_str()));
        let top = |dataset: &str| {
            let layers: BTreeSet<_> = samples
                .iter()
                .filter(|sample| sample.dataset == dataset)
                .map(|sample| sample.layer)
                .collect();
            layers.iter().copied().nth_back(
                ((layers.len() as f64 * self.test_share).round() as usize).saturating_sub(1),
            )
        };
        let datasets: BTreeSet<&str> = samples
            .iter()
            .map(|sample| sample.dataset.as_str())
            .collect();
        let tops: std::collections::HashMap<_, _> = datasets
            .into_iter()
            .map(|dataset| (dataset, top(dataset)))
            .collect();
        let is_tested = |sample: &Sample| match self.kind {
            SplitKind::Forward => Some(sample.layer) >= tops[sample.dataset.as_str()],
            SplitKind::ByDataset => Some(sample.dataset.as_str()) == test_dataset,
            _ => false,
        };
        let layers: BTreeSet<_> = samples
            .iter()
            .filter(|sample| !is_tested(sample))
            .map(Sample::group)
            .collect();
        let layers = Vec::from_iter(layers);
        let fold = |sample: &Sample| Some(layers.binary_search(&sample.group()).ok()? % self.folds);
        Ok(samples
            .iter()
            .map(|sample| {
                fold(sample)
                    .filter(|&fold| self.kind != SplitKind::Layers || fold != self.test_fold)
            })
            .collect())
    }
}
