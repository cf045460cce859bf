//! The settings of an emission run, and their two presets.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::split::{Split, SplitKind};
use crate::emission::alarms::AlarmCalibration;
use crate::emission::encoding::{Encoding, Features};
use crate::error::{Result, require, within};
use crate::learn::config::Config;
use crate::learn::{Activation, Architecture, Layer, Optimiser, Plan, Schedule, Shape};
use crate::limits;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EmissionConfig {
    pub preset: String,
    pub seed: u64,
    /// Only these parts; all if empty.
    pub parts: Vec<String>,
    /// Cut the raw readings again at this size, for this run alone.
    pub section_readings: Option<u32>,
    /// How many sections a forecast sees: the paper's τ.
    pub window: usize,
    pub features: Features,
    /// Adds what the layer below read at the same place.
    pub previous_layer: bool,
    /// Predict the change from the last section, and let the network correct a linear model.
    pub relative: bool,
    /// Let the layer's preview guide a relative model.
    pub guided: bool,
    pub network: NetworkKind,
    /// The paper's design 1 is an `lstm` of 1 layer, and design 2 one of 3.
    pub layers: usize,
    pub hidden_units: usize,
    /// On each layer's output; none if null.
    pub activation: Option<Activation>,
    /// Between layers.
    pub dropout: f64,
    pub loss: Loss,
    /// How much the mean counts in the loss, against 1 for each other statistic.
    pub mean_weight: f64,
    pub split: Split,
    pub fit: Plan,
    /// The share of sections that a prediction interval is to hold.
    pub coverage: f64,
    pub chart: ChartSettings,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = EmissionNetwork)]
pub enum NetworkKind {
    Lstm,
    BiLstm,
    Mlp,
    /// Along the window.
    Cnn1d,
    /// Over the window as a picture of features by steps.
    Cnn2d,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Loss {
    Rmse,
    Mae,
    Mape,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ChartSettings {
    /// The EWMA's weight on the newest forecast.
    pub smoothing: f64,
    /// Of the chart of forecasts.
    pub false_alarms_per_1000: f64,
    /// The limit of the chart that finds hot stretches in measured values, in standard deviations.
    pub width: f64,
}

impl Default for EmissionConfig {
    fn default() -> Self {
        Self {
            preset: "default".into(),
            seed: 0,
            parts: Vec::new(),
            section_readings: None,
            window: 10,
            features: Features::All,
            previous_layer: false,
            relative: true,
            guided: true,
            network: NetworkKind::Lstm,
            layers: 1,
            hidden_units: 32,
            activation: None,
            dropout: 0.0,
            loss: Loss::Rmse,
            mean_weight: 5.0,
            split: Split {
                kind: SplitKind::Forward,
                test_share: 0.2,
                validation_share: 0.15,
                piece_windows: 5,
            },
            fit: Plan {
                epochs: 30,
                batch_size: 64,
                optimiser: Optimiser::Adam,
                learning_rate: 0.005,
                schedule: Schedule::Cosine,
                weight_decay: 0.1,
                patience: 30,
            },
            coverage: 0.9,
            chart: ChartSettings {
                smoothing: 0.4,
                false_alarms_per_1000: 0.05,
                width: AlarmCalibration::WIDTH,
            },
        }
    }
}

impl EmissionConfig {
    /// The setting that the paper recommends. It names no number of epochs.
    fn paper() -> Self {
        let default = Self::default();
        Self {
            preset: "paper".into(),
            relative: false,
            guided: false,
            layers: 3,
            hidden_units: 6,
            activation: Some(Activation::Prelu),
            dropout: 0.5,
            mean_weight: 1.0,
            split: Split {
                kind: SplitKind::ByLayer,
                validation_share: 0.0,
                ..default.split
            },
            fit: Plan {
                epochs: 20,
                batch_size: 32,
                learning_rate: 0.02,
                schedule: Schedule::Constant,
                weight_decay: 0.0,
                patience: 0,
                ..default.fit
            },
            chart: ChartSettings {
                false_alarms_per_1000: 0.2,
                ..default.chart
            },
            ..default
        }
    }

    pub(super) fn encoding(&self) -> Encoding {
        Encoding::new(
            self.window,
            self.features,
            self.relative,
            self.previous_layer,
            self.relative && self.guided,
        )
    }

    pub(super) fn architecture(&self) -> Architecture {
        let (units, channels) = (self.hidden_units, self.encoding().channels());
        let mut layers = Vec::new();
        for more in (0..self.layers).rev().map(|left| left > 0) {
            layers.push(match self.network {
                NetworkKind::Lstm | NetworkKind::BiLstm => Layer::Lstm {
                    units,
                    bidirectional: self.network == NetworkKind::BiLstm,
                    sequence: more,
                },
                NetworkKind::Mlp => Layer::Dense { units },
                NetworkKind::Cnn1d => Layer::Conv {
                    filters: units,
                    kernel: [1, 3],
                },
                NetworkKind::Cnn2d => Layer::Conv {
                    filters: units,
                    kernel: [3, 3],
                },
            });
            layers.extend(self.activation.map(Layer::Activation));
            layers.extend((more && self.dropout > 0.0).then_some(Layer::Dropout {
                rate: self.dropout as f32,
            }));
        }
        layers.push(Layer::Dense { units: 6 });
        let input = if self.network == NetworkKind::Cnn2d {
            Shape::new(1, channels, self.window)
        } else {
            Shape::new(channels, 1, self.window)
        };
        Architecture {
            input,
            side: 0,
            layers,
        }
    }
}

impl Config for EmissionConfig {
    fn preset(name: &str) -> Option<Self> {
        [Self::default(), Self::paper()]
            .into_iter()
            .find(|preset| preset.preset == name)
    }

    fn check(&self) -> Result<()> {
        self.fit.check()?;
        self.split.check()?;
        within(
            "section_readings",
            self.section_readings.unwrap_or(20),
            limits::SECTION_READINGS,
        )?;
        within("window", self.window, 1..=500)?;
        within("layers", self.layers, 1..=8)?;
        within("hidden_units", self.hidden_units, 1..=512)?;
        within("dropout", self.dropout, 0.0..=0.95)?;
        within("mean_weight", self.mean_weight, 0.0..=1000.0)?;
        within("coverage", self.coverage, 0.5..=0.999)?;
        within("chart.smoothing", self.chart.smoothing, 0.01..=1.0)?;
        within(
            "chart.false_alarms_per_1000",
            self.chart.false_alarms_per_1000,
            0.0..=100.0,
        )?;
        within("chart.width", self.chart.width, AlarmCalibration::WIDTHS)?;
        require(
            !self.relative || self.features != Features::Physical,
            "relative",
            "needs the statistics as inputs; set it to false for physical features alone",
        )?;
        self.architecture().check_memory(self.fit.batch_size, 1)
    }
}
