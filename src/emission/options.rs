//! Changes to a [`Cutting`], as the command line and a query spell them.

use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

use super::{Cutting, EmissionRecipe, Rectangle};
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
    /// Readings a second; 100,000 unless given.
    #[arg(long)]
    pub sample_rate_hz: Option<f64>,
    /// False keeps the readings taken with the beam off.
    #[arg(long)]
    pub clean: Option<bool>,
    /// Keep only readings in these rectangles: `left,bottom,right,top` in mm, with `;` between several.
    #[arg(long, allow_hyphen_values = true)]
    pub keep: Option<String>,
    /// Drop the readings in these rectangles.
    #[arg(long, allow_hyphen_values = true)]
    pub exclude: Option<String>,
    /// Refuse readings of which a greater share would be dropped; 0.5 unless given.
    #[arg(long)]
    pub max_dropped_share: Option<f64>,
}

impl CuttingOptions {
    /// These options, with the sample rate and the section size of a model where they are silent.
    pub fn or_as_trained(self, recipe: &EmissionRecipe) -> Self {
        let has_other_rate = self
            .sample_rate_hz
            .zip(recipe.sample_rate_hz)
            .is_some_and(|(given, trained)| given != trained);
        Self {
            section_readings: self
                .section_readings
                .or((!has_other_rate).then_some(recipe.section_readings)),
            sample_rate_hz: self.sample_rate_hz.or(recipe.sample_rate_hz),
            ..self
        }
    }

    pub fn apply(&self, base: &Cutting) -> Result<Cutting> {
        let new_rate_hz = self
            .sample_rate_hz
            .filter(|&rate| rate != base.sample_rate_hz);
        let section_readings = self
            .section_readings
            .or(new_rate_hz.map(Cutting::usual_section_readings));
        let cutting = Cutting {
            section_readings: section_readings.unwrap_or(base.section_readings),
            max_dropped_share: self.max_dropped_share.unwrap_or(base.max_dropped_share),
            rotation_deg: self.rotation_deg.unwrap_or(base.rotation_deg),
            bits_per_mm: self.bits_per_mm.or(base.bits_per_mm),
            sample_rate_hz: self.sample_rate_hz.unwrap_or(base.sample_rate_hz),
            clean: self.clean.unwrap_or(base.clean),
            keep: self
                .keep
                .as_deref()
                .map_or_else(|| Ok(base.keep.clone()), |text| rectangles("keep", text))?,
            exclude: self.exclude.as_deref().map_or_else(
                || Ok(base.exclude.clone()),
                |text| rectangles("exclude", text),
            )?,
        };
        cutting.check()?;
        Ok(cutting)
    }
}

fn rectangles(field: &str, text: &str) -> Result<Vec<Rectangle>> {
    let rectangle = |text: &str| {
        let numbers: Vec<f32> = text
            .split(',')
            .map(|number| {
                number
                    .trim()
                    .parse()
                    .ok()
                    .filter(|number: &f32| number.is_finite())
            })
            .collect::<Option<_>>()?;
        let [left_mm, bottom_mm, right_mm, top_mm] = numbers.try_into().ok()?;
        Some(Rectangle {
            left_mm,
            bottom_mm,
            right_mm,
            top_mm,
        })
    };
    let all = text.split(';').filter(|text| !text.trim().is_empty());
    all.map(|text| {
        rectangle(text).ok_or_else(|| {
            Error::invalid(field, "a rectangle is four numbers: left,bottom,right,top")
        })
    })
    .collect()
}
