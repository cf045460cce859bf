//! What a design asks for runs.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::error::{Code, Error};
use crate::formats::report::{Cell, ResultTable, number};
use crate::learn::config::{Settings, flatten};
use crate::learn::{Metrics, ModelKind};
use crate::limits;
use crate::porosity::Label;

/// Why a design stopped short of its tables.
#[derive(Debug)]
pub enum Halt {
    /// For the lab's `wanted` runs.
    Waiting,
    Failed(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// A run to make.
#[derive(Clone, Debug)]
pub struct Trial {
    /// The hash of its settings. Tables that need the same run share it.
    pub key: String,
    pub name: String,
    pub settings: Settings,
}

/// A run that has ended. One that failed has no test metrics.
#[derive(Clone, Debug, Default)]
pub struct EndedRun {
    pub run: String,
    pub metrics: Metrics,
    /// For `porosity-cv`.
    pub frames: Vec<TestFrame>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct TestFrame {
    pub dataset: String,
    pub layer: Option<i32>,
    pub label: Label,
    pub score: f64,
}

pub struct Lab<'a> {
    pub kind: ModelKind,
    /// The dataset's first part, which stands for the paper's block 1.
    pub first_part: Option<String>,
    /// The user's settings. They override a design's defaults, and not what it varies.
    config: Settings,
    defaults: Settings,
    ended: &'a HashMap<String, EndedRun>,
    pub wanted: Vec<Trial>,
}

/// The runs of one setting, over its seeds.
#[derive(Clone, Debug, Default)]
pub struct Group<'a>(pub Vec<&'a EndedRun>);

impl<'a> Lab<'a> {
    pub fn new(
        kind: ModelKind,
        first_part: Option<String>,
        config: &Settings,
        ended: &'a HashMap<String, EndedRun>,
    ) -> Self {
        Self {
            kind,
            first_part,
            config: flatten(config),
            defaults: Settings::new(),
            ended,
            wanted: Vec::new(),
        }
    }

    pub(super) fn set_defaults(&mut self, defaults: &Value) {
        self.defaults = defaults.as_object().cloned().unwrap_or_default();
    }

    /// Every setting of a run with these `changes`, each an object, applied in order.
    pub(super) fn settings(&self, changes: &[&Value]) -> Result<Settings, Error> {
        let layers = [&self.defaults, &self.config]
            .into_iter()
            .chain(changes.iter().filter_map(|changes| changes.as_object()));
        super::resolve(self.kind, &layers.flat_map(flatten).collect())
    }

    /// The runs with `changes`. Those that have not ended are missing, until after a [`Self::wait`].
    pub(super) fn runs(
        &mut self,
        name: &str,
        changes: &[&Value],
        seeds: u64,
    ) -> Result<Group<'a>, Halt> {
        let (mut settings, mut group) = (self.settings(changes)?, Group::default());
        let first = settings["seed"].as_u64().unwrap_or(0);
        for seed in (0..seeds).map(|offset| first.wrapping_add(offset)) {
            settings["seed"] = seed.into();
            let key = hex::encode(Sha256::digest(Value::Object(settings.clone()).to_string()));
            match self.ended.get(&key) {
                Some(outcome) => group.0.push(outcome),
                None if self.wanted.iter().any(|trial| trial.key == key) => {}
                None => self.wanted.push(Trial {
                    key,
                    name: format!(
                        "{}, seed {seed}",
                        name.chars().take(200).collect::<String>()
                    ),
                    settings: settings.clone(),
                }),
            }
        }
        if self.wanted.len() > limits::STUDY_RUNS {
            return Err(too_many().into());
        }
        Ok(group)
    }

    /// Goes on only if every run asked for has ended.
    pub(super) fn wait(&self) -> Result<(), Halt> {
        if self.wanted.is_empty() {
            Ok(())
        } else {
            Err(Halt::Waiting)
        }
    }
}

pub(super) fn too_many() -> Error {
    Code::TooLarge.because(format!(
        "a study may have at most {} runs",
        limits::STUDY_RUNS
    ))
}

impl Group<'_> {
    pub fn values(&self, metric: &str) -> Vec<f64> {
        self.0
            .iter()
            .filter_map(|outcome| outcome.metrics.get(metric).copied())
            .filter(|value| value.is_finite())
            .collect()
    }

    pub fn mean(&self, metric: &str) -> Option<f64> {
        let values = self.values(metric);
        (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
    }

    pub fn cell(&self, metric: &str) -> Option<Cell> {
        number(self.mean(metric))
    }

    /// The sample standard deviation over the seeds.
    pub fn deviation(&self, metric: &str) -> Option<Cell> {
        number(statrs::statistics::Statistics::std_dev(self.values(metric)))
    }

    /// Adds a row that links to these runs.
    pub fn row(&self, table: &mut ResultTable, cells: impl IntoIterator<Item = Option<Cell>>) {
        table.push(cells).runs = self.0.iter().map(|outcome| outcome.run.clone()).collect();
    }
}
