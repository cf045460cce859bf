//! The result of training any kind of model, and the model card that travels with it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::onnx::Export;
use crate::formats::report::Report;

/// A run's scores, by names such as `test/pr_auc`.
pub type Metrics = BTreeMap<String, f64>;

/// Everything that a finished training hands over to be stored.
pub struct TrainedModel {
    pub export: Export,
    pub metrics: Metrics,
    pub report: Report,
    /// Further files of the run, each as its name and its contents.
    pub artifacts: Vec<(&'static str, Vec<u8>)>,
}

/// The two jobs that Meltwatch does, each with its own data and models.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    ToSchema,
    clap::ValueEnum,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[schema(as = Kind)]
pub enum ModelKind {
    Porosity,
    Emission,
}

/// Everything besides the graph that is needed to serve a model. It is stored in the ONNX file's
/// metadata.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelCard<R> {
    /// The version of the card's format. It is raised whenever the meaning of a recipe changes.
    pub format: u32,
    pub kind: ModelKind,
    pub lineage: Lineage,
    /// How data becomes the graph's inputs, and how its outputs become an answer.
    pub recipe: R,
}

impl ModelCard<()> {
    /// The format that this release writes.
    pub const FORMAT: u32 = 2;
}

impl<R> ModelCard<R> {
    pub fn new(kind: ModelKind, lineage: &Lineage, recipe: R) -> Self {
        Self {
            format: ModelCard::FORMAT,
            kind,
            lineage: lineage.clone(),
            recipe,
        }
    }
}

/// Where a model came from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Lineage {
    /// The id of the run that trained it.
    pub run: String,
    /// The snapshots that it was trained on.
    pub snapshots: Vec<String>,
    /// The version of Meltwatch that trained it.
    pub code_version: String,
    /// Whether any of its data was simulated.
    pub simulated: bool,
}
