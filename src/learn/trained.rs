//! What every kind of training yields.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::onnx::Export;
use crate::formats::report::Report;

pub type Metrics = BTreeMap<String, f64>;

pub struct TrainedModel {
    pub export: Export,
    pub metrics: Metrics,
    pub report: Report,
    /// Further files of the run, by name.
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

/// All that serving a model needs beside its graph. It travels in the ONNX file's metadata.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelCard<R> {
    /// Changes whenever a recipe comes to mean something else.
    pub format: u32,
    pub kind: ModelKind,
    pub lineage: Lineage,
    pub recipe: R,
}

impl ModelCard<()> {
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

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Lineage {
    pub run: String,
    pub snapshots: Vec<String>,
    pub code_version: String,
    pub simulated: bool,
}
