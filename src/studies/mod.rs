//! Studies: which runs to make, and the tables of their results.
//!
//! A design is a plain function that asks a [`Lab`] for runs and halts where it needs results that
//! are missing. It is simply called again when they are there, so a study keeps no state but its
//! runs. Nothing here knows of jobs or SQL.

mod comparison;
mod emission_paper;
mod lab;
mod porosity_cv;
mod porosity_paper;
mod sweep;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

pub use self::comparison::compare;
pub use self::lab::{EndedRun, Halt, Lab, TestFrame, Trial};
use self::sweep::Distribution;
use crate::emission::train::EmissionConfig;
use crate::error::{Error, Result, require, within};
use crate::formats::report::Report;
use crate::learn::ModelKind;
use crate::learn::config::{Config, Settings};
use crate::porosity::train::PorosityConfig;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    clap::ValueEnum,
    strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Design {
    /// The emission paper's tables 4 to 11.
    EmissionPaper,
    /// The porosity paper's tables 1 to 5.
    PorosityPaper,
    /// Five-fold scores of a porosity configuration, and of variations of it.
    PorosityCv,
    /// Your own grid or random search.
    Sweep,
    /// A table of runs that exist.
    Comparison,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({ "name": "sweep", "datasets": ["build"], "grid": { "hidden_units": [8, 16] } }))]
pub struct StudyRequest {
    pub name: Design,
    #[serde(default)]
    pub datasets: Vec<String>,
    /// Settings for all of its runs.
    #[serde(default)]
    #[schema(value_type = HashMap<String, Value>)]
    pub config: Settings,
    /// How many seeds each setting is run with: 1 for `emission-paper` and `sweep`, and otherwise 3.
    pub seeds: Option<u64>,
    /// For `sweep` and `porosity-cv`: every combination of these values is run.
    #[serde(default)]
    #[schema(value_type = HashMap<String, Vec<Value>>)]
    pub grid: BTreeMap<String, Vec<Value>>,
    /// For `sweep`: each of `samples` draws is run with every combination of the grid.
    #[serde(default)]
    pub random: BTreeMap<String, Distribution>,
    pub samples: Option<usize>,
    /// For `comparison`: the runs' ids.
    #[serde(default)]
    pub runs: Vec<uuid::Uuid>,
    /// For `sweep` and `comparison`: the columns, if not the usual ones.
    #[serde(default)]
    pub metrics: Vec<String>,
    /// Have its runs wait for workers that train on a GPU.
    #[serde(default)]
    pub gpu: bool,
}

impl StudyRequest {
    /// The kind of model that the design fixes, if it does.
    pub fn kind(&self) -> Option<ModelKind> {
        match self.name {
            Design::EmissionPaper => Some(ModelKind::Emission),
            Design::PorosityPaper | Design::PorosityCv => Some(ModelKind::Porosity),
            Design::Sweep | Design::Comparison => None,
        }
    }

    pub fn check(&self) -> Result<()> {
        within("seeds", self.seed_count(), 1..=100)?;
        within("metrics", self.metrics.len(), 0..=100)?;
        within(
            "runs",
            self.runs.len(),
            if self.name == Design::Comparison {
                1..=crate::limits::STUDY_RUNS
            } else {
                0..=0
            },
        )?;
        require(
            self.grid.is_empty() || matches!(self.name, Design::Sweep | Design::PorosityCv),
            "grid",
            "is for sweep and porosity-cv",
        )?;
        require(
            self.random.is_empty() || self.name == Design::Sweep,
            "random",
            "is for sweep",
        )
    }

    /// The tables, or what must run first.
    pub fn conduct(&self, lab: &mut Lab<'_>) -> Result<Report, Halt> {
        let tables = match self.name {
            Design::EmissionPaper => emission_paper::conduct(lab, self.seed_count())?,
            Design::PorosityPaper => porosity_paper::conduct(lab, self.seed_count())?,
            Design::PorosityCv => porosity_cv::conduct(lab, self)?,
            Design::Sweep => sweep::conduct(lab, self)?,
            Design::Comparison => return Err(Error::internal("a comparison makes no runs").into()),
        };
        Ok(Report { tables })
    }

    fn seed_count(&self) -> u64 {
        self.seeds
            .unwrap_or(if self.kind() == Some(ModelKind::Porosity) {
                3
            } else {
                1
            })
    }
}

/// Every setting of a run of `kind`, checked.
pub fn resolve(kind: ModelKind, changes: &Settings) -> Result<Settings> {
    match kind {
        ModelKind::Porosity => Ok(PorosityConfig::resolve(changes)?.settings()),
        ModelKind::Emission => Ok(EmissionConfig::resolve(changes)?.settings()),
    }
}
