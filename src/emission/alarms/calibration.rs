//! What a model brings to the alarms, and the rules that follow for one part.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::expectation::{Expectation, LEVEL_LAYERS};
use super::forecast_chart::ForecastChart;
use crate::emission::parts::PartParameters;
use crate::error::{Result, require, within};
use crate::learn::metrics::{mean, median, variance};

/// Settings within this share of each other are the same.
const SETTING_TOLERANCE: f64 = 0.01;
/// A normal distribution's central 90% lie within so many standard deviations.
const NORMAL_BAND_FACTOR: f32 = 1.645;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AlarmCalibration {
    /// The local chart's upper limit, in its standard deviations.
    pub width: f32,
    /// The expected band's reach, in standard deviations, and the share of sections that it is to hold.
    pub band_factor: f32,
    pub band_coverage: f64,
    pub references: Vec<Reference>,
}

/// What holds without a model.
impl Default for AlarmCalibration {
    fn default() -> Self {
        Self {
            width: Self::WIDTH as f32,
            band_factor: NORMAL_BAND_FACTOR,
            band_coverage: 0.9,
            references: Vec::new(),
        }
    }
}

impl AlarmCalibration {
    pub const WIDTH: f64 = 3.45;
    pub const WIDTHS: RangeInclusive<f64> = 1.0..=20.0;

    /// For a calibration that Meltwatch may not have written.
    pub fn check(&self) -> Result<()> {
        within("width", self.width.into(), Self::WIDTHS)?;
        within("band_factor", self.band_factor, 0.0..=1e6)?;
        require(
            self.references
                .iter()
                .all(|reference| !reference.levels.is_empty()),
            "references",
            "need levels",
        )
    }

    pub fn rules<'a>(
        &'a self,
        parameters: &'a PartParameters,
        forecast_chart: Option<ForecastChart>,
    ) -> Rules<'a> {
        Rules {
            parameters,
            width: self.width,
            band_factor: self.band_factor,
            reference: self
                .references
                .iter()
                .find(|reference| reference.is_for(parameters)),
            forecast_chart,
        }
    }
}

/// All that a part's layers are judged by, beside their expectations.
#[derive(Clone, Copy, Debug)]
pub struct Rules<'a> {
    pub parameters: &'a PartParameters,
    pub width: f32,
    pub band_factor: f32,
    pub reference: Option<&'a Reference>,
    /// `None` without a model.
    pub forecast_chart: Option<ForecastChart>,
}

/// What the training builds read with one set of parameters.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reference {
    /// Power, speed and energy density.
    settings: [f64; 3],
    /// From the bottom up, since a part's level changes with its height.
    levels: Vec<Level>,
    /// How much single layers vary about those levels, with their scan patterns.
    pub(super) layer_deviation: f32,
    /// How much they vary about their expectations.
    pub(super) level_deviation: f32,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Level {
    from_layer: i32,
    level: f32,
}

/// One healthy layer of a training build.
pub struct ReferenceLayer<'a> {
    pub layer: i32,
    pub level: f32,
    pub expectation: Option<&'a Expectation>,
}

impl Reference {
    /// `None` if `layers` are too few to show how much they vary.
    pub fn of(parameters: &PartParameters, mut layers: Vec<ReferenceLayer<'_>>) -> Option<Self> {
        layers.sort_by_key(|layer| layer.layer);
        let groups = layers.len() / LEVEL_LAYERS;
        let group = |index: usize| {
            &layers[index * layers.len() / groups..(index + 1) * layers.len() / groups]
        };
        let mut levels = Vec::new();
        let mut variances = Vec::new();
        for group in (0..groups).map(group) {
            let values: Vec<f32> = group.iter().map(|layer| layer.level).collect();
            levels.push(Level {
                from_layer: group[0].layer,
                level: mean(values.iter().copied()),
            });
            variances.push(variance(&values));
        }
        let expectations = layers.iter().filter_map(|layer| layer.expectation);
        let level_deviation = median(expectations.map(|expectation| expectation.level_deviation));
        (groups > 0 && level_deviation.is_finite()).then(|| Self {
            settings: settings(parameters),
            levels,
            layer_deviation: mean(variances).sqrt(),
            level_deviation,
        })
    }

    fn is_for(&self, parameters: &PartParameters) -> bool {
        are_alike(self.settings, settings(parameters))
    }

    /// Whether one reference serves parts with these two sets of parameters.
    pub fn is_shared(a: &PartParameters, b: &PartParameters) -> bool {
        are_alike(settings(a), settings(b))
    }

    /// The mean of the level at `layer` and its neighbours, which evens out their noise.
    pub(super) fn level_at(&self, layer: i32) -> f32 {
        let index = self
            .levels
            .partition_point(|level| level.from_layer <= layer)
            .saturating_sub(1);
        let around = self
            .levels
            .iter()
            .take(index + 2)
            .skip(index.saturating_sub(1));
        mean(around.map(|level| level.level))
    }
}

fn are_alike(a: [f64; 3], b: [f64; 3]) -> bool {
    a.into_iter()
        .zip(b)
        .all(|(a, b)| (a - b).abs() <= SETTING_TOLERANCE * a)
}

fn settings(parameters: &PartParameters) -> [f64; 3] {
    [
        parameters.power_w,
        parameters.speed_mm_s,
        parameters.energy_density(),
    ]
}
