//! What a layer should read, known before it is scanned. Users see it as the layer's preview.
//!
//! The expected means are a weighted mean of the layers below ([`blend`]). Their standard
//! deviations come from how far those layers lay from their own expectations ([`deviations`]).

mod blend;
mod deviations;

use serde::{Deserialize, Serialize};

use self::blend::{Blend, WeightedLayers, bilateral_filter};
use super::band::Estimate;
use super::baseline::RecentLevel;
use super::history::{LEVEL_LAYERS, LayerHistory, PATTERN_LAYERS};
use super::profile::{Cusum, ExpectationErrors};
use super::timeline::{Timeline, interpolate};
use crate::emission::parts::PartParameters;
use crate::learn::metrics::{mean, median};

/// The expected length is corrected by the median growth of this many layers.
const GROWTH_LAYERS: usize = 4;
/// The layer's length is uncertain, so this many sections past its expected end have an estimate
/// of their own.
const SPARE_SECTIONS: usize = 2;

/// The expected section means of one layer, and all that its control charts need to know of the
/// layers below. Lengths are counted in sections.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Expectation {
    /// One mean for each expected section, followed by those of the spare sections.
    pub(super) means: Vec<f32>,
    /// The standard deviation of each section, not counting that of the whole layer's level.
    pub(super) deviations: Vec<f32>,
    pub(super) timeline: Timeline,
    /// The length of the beam's path, including dark starts.
    pub(super) length: f32,
    /// The part of `length` that is extrapolated from the growth of the layers below.
    pub(super) growth: f32,
    /// The number of layers that the expectation is made from.
    pub(super) layers: usize,
    /// How many of those were themselves compared with an expectation.
    pub(super) compared_layers: usize,
    /// Whether even the nearest of them is too far below to show the scan pattern.
    #[serde(default)]
    is_distant: bool,
    /// The standard deviation of a typical section within its layer.
    pub(super) section_deviation: f32,
    /// The standard deviation of the local chart, which plots standardised residuals.
    pub(super) chart_deviation: f32,
    /// The standard deviation of the layer's level.
    pub(super) level_deviation: f32,
    /// The mean level of the latest layers.
    pub(super) recent_level: f32,
    /// The state of the drift chart after the layer below.
    pub(super) drift: Cusum,
    pub(super) baseline: RecentLevel,
}

impl Expectation {
    /// The number of sections that the layer is expected to have.
    pub fn sections(&self) -> usize {
        self.means.len() - SPARE_SECTIONS
    }

    /// The number of layers that the expectation is made from.
    pub fn layers(&self) -> usize {
        self.layers
    }

    /// Whether the nearest layer below is more than [`PATTERN_LAYERS`] lower, which makes the
    /// expectation rough.
    pub fn is_distant(&self) -> bool {
        self.is_distant
    }

    /// The estimate for the section at `index`. Sections far past the expected end get the last
    /// estimate.
    pub fn section(&self, index: usize) -> Estimate {
        self.at_index(index as f32)
    }

    /// The estimate for a section whose centre lies at `distance` along the beam's path.
    pub(super) fn at_distance(&self, distance: f32) -> Estimate {
        self.at_index(self.timeline.index_at(distance))
    }

    fn at_index(&self, index: f32) -> Estimate {
        Estimate {
            mean: interpolate(&self.means, index),
            deviation: interpolate(&self.deviations, index),
            level_deviation: self.level_deviation,
        }
    }

    /// The weight of the prior belief that the layer's offset is 0, as a number of sections.
    ///
    /// For the mean of normal values with a normal prior, this is the ratio of the two variances.
    pub(super) fn prior_sections(&self) -> f32 {
        (self.section_deviation / self.level_deviation).powi(2)
    }
}

impl LayerHistory {
    /// Makes the expectation of `layer`. `None` if no layer below was scanned with the power and
    /// speed of `parameters`.
    pub fn expect(&self, layer: i32, parameters: &PartParameters) -> Option<Expectation> {
        let all_below = self.scanned_with(parameters);
        let nearest = all_below.last()?;
        let profiles = self.comparable(parameters);
        let weighted = WeightedLayers::new(layer, &profiles);
        let errors: Vec<ExpectationErrors> = profiles
            .iter()
            .filter_map(|profile| profile.errors)
            .collect();

        let growth = recent_growth(&errors);
        let length = (weighted.mean_of(|profile| profile.length) + growth).max(1.0);
        let Blend {
            timeline,
            mut means,
            disagreement,
        } = weighted.blend(length);

        let levels: Vec<f32> = profiles.iter().map(|profile| profile.level()).collect();
        let recent_level = mean(levels.iter().rev().take(LEVEL_LAYERS).copied());
        let section_deviation = deviations::of_section(&weighted, recent_level);
        let level_deviation = deviations::of_level(all_below, &profiles, &levels, recent_level);

        // The filter must know the noise, which only layers with errors can show.
        if !errors.is_empty() {
            means = bilateral_filter(&means, section_deviation);
        }

        let nearest_lag = i64::from(layer) - i64::from(nearest.layer);
        Some(Expectation {
            means,
            deviations: deviations::by_section(section_deviation, &disagreement),
            timeline,
            length,
            growth,
            layers: profiles.len(),
            compared_layers: errors.len(),
            is_distant: nearest_lag > PATTERN_LAYERS as i64,
            section_deviation,
            chart_deviation: deviations::of_local_chart(&errors),
            level_deviation,
            recent_level,
            drift: nearest.drift,
            baseline: RecentLevel::from_profiles(&profiles),
        })
    }
}

/// By how many sections the latest layers were longer than those below them.
fn recent_growth(errors: &[ExpectationErrors]) -> f32 {
    if errors.is_empty() {
        return 0.0;
    }
    let latest = errors.iter().rev().take(GROWTH_LAYERS);
    median(latest.map(|errors| errors.growth))
}
