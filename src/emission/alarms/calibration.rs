//! The alarm settings that a model carries, and the rules that follow from them for one part.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::{ForecastChart, Reference};
use crate::emission::parts::PartParameters;
use crate::error::{Result, require, within};

/// The share of sections that the expected band is meant to hold if there is no model.
const DEFAULT_BAND_COVERAGE: f64 = 0.9;
/// That share of a normal distribution lies within this many standard deviations of its mean.
const DEFAULT_BAND_FACTOR: f32 = 1.645;
const BAND_FACTOR_RANGE: RangeInclusive<f32> = 0.0..=1e6;

/// The alarm settings of a model. The default applies where there is no model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AlarmCalibration {
    /// The local chart's upper control limit, in its standard deviations.
    pub width: f32,
    /// The half-width of the expected band, in standard deviations.
    pub band_factor: f32,
    /// The share of sections that the expected band is meant to hold.
    pub band_coverage: f64,
    /// One reference for each set of parameters in the training builds.
    pub references: Vec<Reference>,
}

/// Everything that a part's layers are judged by, apart from their expectations.
#[derive(Clone, Copy, Debug)]
pub struct AlarmRules<'a> {
    pub parameters: &'a PartParameters,
    /// The local chart's upper control limit, in its standard deviations.
    pub width: f32,
    /// The half-width of the expected band, in standard deviations.
    pub band_factor: f32,
    /// `None` if no training build had the part's parameters.
    pub reference: Option<&'a Reference>,
    /// `None` without a model.
    pub forecast_chart: Option<ForecastChart>,
}

impl Default for AlarmCalibration {
    fn default() -> Self {
        Self {
            width: Self::WIDTH as f32,
            band_factor: DEFAULT_BAND_FACTOR,
            band_coverage: DEFAULT_BAND_COVERAGE,
            references: Vec::new(),
        }
    }
}

impl AlarmCalibration {
    /// The default of the setting `chart.width`.
    pub const WIDTH: f64 = 3.45;
    /// The valid values of the setting `chart.width`.
    pub const WIDTHS: RangeInclusive<f64> = 1.0..=20.0;

    /// Validates a calibration from a model file, which Meltwatch may not have written.
    pub fn check(&self) -> Result<()> {
        within("width", self.width.into(), Self::WIDTHS)?;
        within("band_factor", self.band_factor, BAND_FACTOR_RANGE)?;
        let all_have_levels = self.references.iter().all(Reference::has_levels);
        require(all_have_levels, "references", "need levels")
    }

    /// The rules for a part with these `parameters`.
    pub fn rules<'a>(
        &'a self,
        parameters: &'a PartParameters,
        forecast_chart: Option<ForecastChart>,
    ) -> AlarmRules<'a> {
        let reference = self
            .references
            .iter()
            .find(|reference| reference.applies_to(parameters));
        AlarmRules {
            parameters,
            width: self.width,
            band_factor: self.band_factor,
            reference,
            forecast_chart,
        }
    }
}
