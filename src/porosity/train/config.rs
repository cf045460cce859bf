//! The settings of a porosity run, and their two presets.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::physics::{Coupling, Mask, Method, Physics, Population, Ratio};
use super::split::{Split, SplitKind};
use crate::error::{Result, require, within};
use crate::learn::config::Config;
use crate::learn::{Optimiser, Plan, Schedule};
use crate::porosity::input::{Input, JET_SIDE, Preprocessing};
use crate::porosity::window::SIDE;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PorosityConfig {
    pub preset: String,
    pub seed: u64,
    pub input: Input,
    /// Adds layer, x and y to the inputs. What they teach does not carry over to another part.
    pub with_position: bool,
    pub network: NetworkKind,
    /// VGG16's first weights: `imagenet`, or the hash of an uploaded safetensors file.
    pub weights: Option<String>,
    /// How many leading layers with weights keep them.
    pub frozen_layers: usize,
    pub blend: Blend,
    pub split: Split,
    pub balance: Balance,
    pub fit: Plan,
    pub physics: Physics,
    pub decision: Decision,
    /// How many false alarms one missed pore is worth.
    pub missed_pore_cost: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum NetworkKind {
    Compact,
    Vgg16,
}

/// The score is the sum of these three learners' scores, each times its weight. The last two read
/// the measures alone.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Blend {
    pub network: f64,
    pub svm: f64,
    pub trees: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Balance {
    /// Porous frames are drawn again until they are a fifth of each epoch.
    Sampling,
    /// The paper's: flipped and brightened copies until the classes are equal, and then 15% of
    /// all for validation.
    Copies,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = PorosityDecision)]
pub enum Decision {
    /// A calibrated probability, and the threshold of least cost.
    LeastCost,
    LargerProbability,
}

impl Default for PorosityConfig {
    fn default() -> Self {
        Self {
            preset: "default".into(),
            seed: 0,
            input: Input::Window,
            with_position: false,
            network: NetworkKind::Compact,
            weights: None,
            frozen_layers: 0,
            blend: Blend {
                network: 0.2,
                svm: 0.8,
                trees: 0.8,
            },
            split: Split {
                kind: SplitKind::CrossValidation,
                folds: 5,
                test_fold: 0,
                test_share: 0.2,
                test_dataset: None,
            },
            balance: Balance::Sampling,
            fit: Plan {
                epochs: 30,
                batch_size: 32,
                optimiser: Optimiser::Adam,
                learning_rate: 0.003,
                schedule: Schedule::Cosine,
                weight_decay: 0.05,
                patience: 0,
            },
            physics: Physics {
                loss: 0,
                coupling: Coupling::Coupled,
                method: Method::All,
                mask: Mask::Current,
                lambda_t: 1.0,
                lambda_r: 1.0,
                delta: 0.1,
                ratio: Ratio::Simulated,
                statistics: Population::Training,
            },
            decision: Decision::LeastCost,
            missed_pore_cost: 5.0,
        }
    }
}

impl PorosityConfig {
    fn paper() -> Self {
        let default = Self::default();
        Self {
            preset: "paper".into(),
            input: Input::Jet,
            network: NetworkKind::Vgg16,
            blend: Blend {
                network: 1.0,
                svm: 0.0,
                trees: 0.0,
            },
            split: Split {
                kind: SplitKind::Random,
                folds: 1,
                test_share: 1.0 / 6.0,
                ..default.split.clone()
            },
            balance: Balance::Copies,
            fit: Plan {
                epochs: 100,
                batch_size: 16,
                optimiser: Optimiser::Sgd,
                learning_rate: 0.001,
                schedule: Schedule::Constant,
                weight_decay: 0.0,
                patience: 50,
            },
            physics: Physics {
                coupling: Coupling::Published,
                mask: Mask::Fixed,
                ratio: Ratio::One,
                statistics: Population::All,
                ..default.physics
            },
            decision: Decision::LargerProbability,
            ..default
        }
    }

    pub fn preprocessing(&self, isotherm_c: f32) -> Preprocessing {
        let side = if (self.input, self.network) == (Input::Jet, NetworkKind::Vgg16) {
            JET_SIDE
        } else {
            SIDE
        };
        Preprocessing {
            input: self.input,
            side,
            isotherm_c,
            with_position: self.with_position,
            without_measures: false,
        }
    }
}

impl Config for PorosityConfig {
    fn preset(name: &str) -> Option<Self> {
        [Self::default(), Self::paper()]
            .into_iter()
            .find(|preset| preset.preset == name)
    }

    fn check(&self) -> Result<()> {
        self.fit.check()?;
        self.split.check()?;
        self.physics.check()?;
        within("missed_pore_cost", self.missed_pore_cost, 0.001..=10_000.0)?;
        within("blend.network", self.blend.network, 0.0..=100.0)?;
        within("blend.svm", self.blend.svm, 0.0..=100.0)?;
        within("blend.trees", self.blend.trees, 0.0..=100.0)?;
        let on_measures = self.blend.svm + self.blend.trees;
        require(
            self.blend.network + on_measures > 0.0,
            "blend",
            "needs a weight above 0",
        )?;
        require(
            self.input == Input::Window || on_measures == 0.0,
            "blend",
            "jet pictures have no measures: set blend.svm and blend.trees to 0",
        )?;
        within(
            "frozen_layers",
            self.frozen_layers,
            0..=if self.network == NetworkKind::Vgg16 {
                15
            } else {
                4
            },
        )?;
        require(
            self.weights.is_none()
                || (self.preprocessing(1.0).side == JET_SIDE && !self.with_position),
            "weights",
            "fit only the network vgg16 with the input jet and no position",
        )?;
        require(
            self.split.folds > 1 || self.decision == Decision::LargerProbability,
            "split.folds",
            "a least-cost threshold needs at least 2",
        )?;
        super::networks::architecture(self.network, &self.preprocessing(1.0))
            .check_memory(self.fit.batch_size, self.split.folds)?;
        let stops_on_test = self.fit.patience > 0
            && self.balance == Balance::Sampling
            && self.split.kind == SplitKind::CrossValidation;
        require(
            !stops_on_test,
            "fit.patience",
            "would choose the epoch on the test fold; set it to 0, or use another split.kind",
        )
    }
}
