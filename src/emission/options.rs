//! Changes to a [`Cutting`], as they are given on the command line or in a query string.

use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

use super::{Cutting, EmissionRecipe, Rectangle, lasers};
use crate::error::{Error, Result};

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams, clap::Args)]
#[into_params(parameter_in = Query)]
pub struct CuttingOptions {
    /// Readings in a section; those of 12.5 ms unless given.
    #[arg(long)]
    pub section_readings: Option<u32>,
    /// Turn the coordinates clockwise by this much.
    #[arg(long, allow_negative_numbers = true)]
    pub rotation_deg: Option<f64>,
    /// The scanner's scale; otherwise from the files' headers, or measured.
    #[arg(long)]
    pub bits_per_mm: Option<f64>,
    /// Readings a second; otherwise from the times in a Renishaw file, or 100,000.
    #[arg(long)]
    pub sample_rate_hz: Option<f64>,
    /// False keeps the readings taken with the beam off.
    #[arg(long)]
    pub clean: Option<bool>,
    /// Keep only readings in these rectangles: `left,bottom,right,top` in mm, with `;` between
    /// several.
    #[arg(long, allow_hyphen_values = true)]
    pub keep: Option<String>,
    /// Drop the readings in these rectangles.
    #[arg(long, allow_hyphen_values = true)]
    pub exclude: Option<String>,
    /// Refuse readings of which a greater share would be dropped; 0.5 unless given.
    #[arg(long)]
    pub max_dropped_share: Option<f64>,
    /// Which laser's readings to take, if the data has several. The dataset remembers it.
    #[arg(long)]
    pub laser: Option<u32>,
}

impl CuttingOptions {
    /// Fills in a missing sample rate and section size with those that a model was trained on.
    ///
    /// The model's section size is not taken if these options give another sample rate.
    pub fn or_as_trained(mut self, recipe: &EmissionRecipe) -> Self {
        let has_other_rate = match (self.sample_rate_hz, recipe.sample_rate_hz) {
            (Some(given), Some(trained)) => given != trained,
            _ => false,
        };
        if self.section_readings.is_none() && !has_other_rate {
            self.section_readings = Some(recipe.section_readings);
        }
        self.sample_rate_hz = self.sample_rate_hz.or(recipe.sample_rate_hz);
        self
    }

    /// Whether neither these options nor `base` set a sample rate, so that a file may give it.
    pub fn leave_rate_open(&self, base: &Cutting) -> bool {
        self.sample_rate_hz.is_none() && base.sample_rate_hz == Cutting::default().sample_rate_hz
    }

    /// These options with the sample rate that a file gives. A section size that was set in `base`
    /// is kept.
    pub fn with_rate_of_file(&self, base: &Cutting, rate_hz: f64) -> Self {
        let default_size = Cutting::default().section_readings;
        let own_size = Some(base.section_readings).filter(|&size| size != default_size);
        Self {
            sample_rate_hz: Some(rate_hz),
            section_readings: self.section_readings.or(own_size),
            ..self.clone()
        }
    }

    /// Returns `base` with these changes, or refuses them if the result is not valid.
    ///
    /// A new sample rate also resets the section size to the default for that rate, unless a size
    /// is given.
    pub fn apply(&self, base: &Cutting) -> Result<Cutting> {
        let default_section_readings = match self.sample_rate_hz {
            Some(rate_hz) if rate_hz != base.sample_rate_hz => {
                Cutting::default_section_readings(rate_hz)
            }
            _ => base.section_readings,
        };
        let keep = match &self.keep {
            Some(text) => parse_rectangles("keep", text)?,
            None => base.keep.clone(),
        };
        let exclude = match &self.exclude {
            Some(text) => parse_rectangles("exclude", text)?,
            None => base.exclude.clone(),
        };

        let cutting = Cutting {
            section_readings: self.section_readings.unwrap_or(default_section_readings),
            rotation_deg: self.rotation_deg.unwrap_or(base.rotation_deg),
            bits_per_mm: self.bits_per_mm.or(base.bits_per_mm),
            sample_rate_hz: self.sample_rate_hz.unwrap_or(base.sample_rate_hz),
            clean: self.clean.unwrap_or(base.clean),
            keep,
            exclude,
            max_dropped_share: self.max_dropped_share.unwrap_or(base.max_dropped_share),
            laser: lasers::merge(base.laser, self.laser)?,
        };
        cutting.check()?;
        Ok(cutting)
    }
}

/// Parses rectangles with `;` between them. An error names `field`.
fn parse_rectangles(field: &str, text: &str) -> Result<Vec<Rectangle>> {
    let malformed = || Error::invalid(field, "a rectangle is four numbers: left,bottom,right,top");
    text.split(';')
        .filter(|item| !item.trim().is_empty())
        .map(|item| parse_rectangle(item).ok_or_else(malformed))
        .collect()
}

/// Parses `left,bottom,right,top`.
fn parse_rectangle(text: &str) -> Option<Rectangle> {
    let numbers: Vec<f32> = text.split(',').map(parse_finite).collect::<Option<_>>()?;
    let [left_mm, bottom_mm, right_mm, top_mm] = numbers.try_into().ok()?;
    Some(Rectangle {
        left_mm,
        bottom_mm,
        right_mm,
        top_mm,
    })
}

fn parse_finite(text: &str) -> Option<f32> {
    let number = text.trim().parse::<f32>().ok();
    number.filter(|number| number.is_finite())
}
