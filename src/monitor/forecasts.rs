//! Forecasting the next section from sections that the caller sends. Nothing is stored.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::emission::parts::PartParameters;
use crate::emission::{
    EmissionRecipe, Encoding, ExpectedMeans, FeatureRow, Features, Forecast, Statistics,
};
use crate::error::{Error, Result};
use crate::limits::READING_MAGNITUDE;
use crate::serving::LoadedModel;
use crate::store::ServedBy;

/// A valid power or speed, which stands in for a missing one that the model does not read.
const PLACEHOLDER_SETTING: f64 = 1.0;

/// A part's latest sections, and the settings with which it is printed.
#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({ "power_w": 120, "speed_mm_s": 600, "sections": example_sections() }))]
pub struct ForecastRequest {
    /// The part's latest sections, the oldest first. There must be at least as many as the model's
    /// window holds. Sections that a dataset lists can be sent unchanged.
    pub sections: Vec<RecentSection>,
    /// The power, the speed and the sections' positions are needed, unless the model has
    /// statistical features only.
    pub power_w: Option<f64>,
    pub speed_mm_s: Option<f64>,
    pub hatch_mm: Option<f64>,
    pub thickness_mm: Option<f64>,
    pub energy_density_j_mm3: Option<f64>,
}

fn example_sections() -> Vec<serde_json::Value> {
    let section = |index: u32| {
        serde_json::json!({
            "mean": 905, "std": 31, "min": 812, "max": 1004, "q1": 884, "q3": 926,
            "layer": 5, "section": index, "x_mm": 10, "y_mm": 12, "scan_angle_deg": 45,
        })
    };
    (0..10).map(section).collect()
}

/// The statistics of one section's readings, and where the section lies.
#[derive(Clone, Copy, Debug, Deserialize, ToSchema)]
pub struct RecentSection {
    mean: f32,
    std: f32,
    min: f32,
    max: f32,
    q1: f32,
    q3: f32,
    layer: Option<i32>,
    /// Its index in its layer, from 0.
    section: Option<u32>,
    x_mm: Option<f32>,
    y_mm: Option<f32>,
    scan_angle_deg: Option<f32>,
    /// The mean power of its readings, which the model reads in place of the part's.
    power_w: Option<f32>,
    /// For a model that was trained with `previous_layer`: the mean of the nearest section below.
    previous_layer_mean: Option<f32>,
    /// Send `expected`, `next_expected` and `layer_offset` as a dataset lists them. Unless every
    /// section of the window has all three, the default model forecasts without the layers below,
    /// which is less accurate.
    expected: Option<ExpectedSection>,
    next_expected: Option<f32>,
    layer_offset: Option<f32>,
}

/// What was expected of a section before its layer was scanned.
#[derive(Clone, Copy, Debug, Deserialize, ToSchema)]
struct ExpectedSection {
    mean: f32,
}

/// The forecast of the next section, and the model that made it.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct ForecastAnswer {
    #[serde(flatten)]
    pub forecast: Forecast,
    /// The share of sections that the interval from `low` to `high` is calibrated to hold.
    pub coverage: f64,
    /// The number of readings in each section that the model was trained on.
    pub section_readings: u32,
    /// The settings that lie outside the model's training range. If there are any, do not trust the
    /// forecast or its interval.
    #[schema(example = json!(["power_w"]))]
    pub outside_training: Vec<&'static str>,
    pub model: ServedBy,
    pub simulated: bool,
}

/// Forecasts the section that follows those of `request`.
pub(crate) async fn forecast(
    model: &LoadedModel,
    request: &ForecastRequest,
) -> Result<ForecastAnswer> {
    let recipe = model.recipe.emission()?;
    let encoding = &recipe.encoding;
    let window = request.window(encoding)?;

    let raw_outputs = model.infer(encoding.inputs(&window)).await?;
    let outputs = EmissionRecipe::split_outputs(&[Some(window.as_slice())], &raw_outputs);
    let Some(forecast) = recipe.forecast(&window, &outputs[0]) else {
        let detail = "the model gives no finite forecast for these";
        return Err(Error::invalid("sections", detail));
    };

    let outside_training = if has_physical_features(encoding) {
        encoding.untrained_settings(&window[0])
    } else {
        Vec::new()
    };
    Ok(ForecastAnswer {
        forecast,
        coverage: recipe.interval.coverage,
        section_readings: recipe.section_readings,
        outside_training,
        model: model.served_by.clone(),
        simulated: model.version.simulated,
    })
}

/// Whether the model reads the part's settings and where each section lies.
fn has_physical_features(encoding: &Encoding) -> bool {
    encoding.features != Features::Statistical
}

impl ForecastRequest {
    /// Validates the last sections, and turns them into the rows that the model reads.
    fn window(&self, encoding: &Encoding) -> Result<Vec<FeatureRow>> {
        let full_length = encoding.window;
        let Some(first) = self.sections.len().checked_sub(full_length) else {
            let detail = format!("the model needs the last {full_length}");
            return Err(Error::invalid("sections", detail));
        };
        let parameters = self.part_parameters(encoding)?;

        let mut rows = Vec::with_capacity(full_length);
        for (index, section) in self.sections.iter().enumerate().skip(first) {
            rows.push(section.to_row(index, encoding, &parameters)?);
        }

        // At the start of a layer, a guided model's window is shorter.
        let length = encoding
            .window_of(&rows)
            .map_or(full_length, <[FeatureRow]>::len);
        rows.drain(..full_length - length);

        // The model is given expected means for all rows of a window, or for none.
        if rows.iter().any(|row| row.expected.is_none()) {
            for row in &mut rows {
                row.expected = None;
            }
        }
        Ok(rows)
    }

    fn part_parameters(&self, encoding: &Encoding) -> Result<PartParameters> {
        let setting = |field: &str, value: Option<f64>| match value {
            Some(value) => Ok(value),
            None if !has_physical_features(encoding) => Ok(PLACEHOLDER_SETTING),
            None => Err(Error::invalid(field, "is needed by this model")),
        };
        let parameters = PartParameters {
            power_w: setting("power_w", self.power_w)?,
            speed_mm_s: setting("speed_mm_s", self.speed_mm_s)?,
            hatch_mm: self.hatch_mm,
            thickness_mm: self.thickness_mm,
            energy_density_j_mm3: self.energy_density_j_mm3,
            ..PartParameters::default()
        };
        parameters.check()?;
        Ok(parameters)
    }
}

impl RecentSection {
    /// Validates the section at `index` in the request, and turns it into a row.
    fn to_row(
        self,
        index: usize,
        encoding: &Encoding,
        parameters: &PartParameters,
    ) -> Result<FeatureRow> {
        let is_physical = has_physical_features(encoding);
        let needs_position = is_physical && !encoding.lacks_positions;

        // A number that the model does not read may be left out. One that is given must be valid.
        let number = |field: &str, value: Option<f32>, is_needed: bool| match value {
            Some(value) if value.abs() < READING_MAGNITUDE => Ok(value),
            None if !is_needed => Ok(0.0),
            _ => Err(Error::invalid(
                &format!("sections[{index}].{field}"),
                "this model needs a number here, below a billion",
            )),
        };
        let required = |field: &str, value: f32| number(field, Some(value), true);

        let statistics = Statistics {
            mean: required("mean", self.mean)?,
            std: required("std", self.std)?,
            min: required("min", self.min)?,
            max: required("max", self.max)?,
            q1: required("q1", self.q1)?,
            q3: required("q3", self.q3)?,
        };
        let expected = match (self.expected, self.next_expected, self.layer_offset) {
            (Some(expected), Some(next), Some(offset)) => Some(ExpectedMeans {
                own: required("expected.mean", expected.mean)?,
                next: required("next_expected", next)?,
                offset: required("layer_offset", offset)?,
            }),
            _ => None,
        };

        let layer = self.layer.map(|layer| layer as f32);
        let index_in_layer = match self.section {
            Some(index_in_layer) => Some(index_in_layer as f32),
            None if is_physical => None,
            // Assume that the section lies far enough into its layer for a full window.
            None => Some((encoding.window + index) as f32),
        };
        let power_w = self.power_w.map(|power_w| required("power_w", power_w));
        let mean_below = self.previous_layer_mean;

        Ok(FeatureRow {
            statistics,
            expected,
            section_power_w: power_w.transpose()?,
            layer: number("layer", layer, is_physical)?,
            order: number("section", index_in_layer, is_physical)?,
            x_mm: number("x_mm", self.x_mm, needs_position)?,
            y_mm: number("y_mm", self.y_mm, needs_position)?,
            scan_angle_deg: number("scan_angle_deg", self.scan_angle_deg, needs_position)?,
            below: number("previous_layer_mean", mean_below, encoding.previous_layer)?,
            ..FeatureRow::of_part(parameters)
        })
    }
}
