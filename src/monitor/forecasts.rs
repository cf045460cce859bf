//! A forecast from sections that the caller sends. Nothing is stored.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::emission::parts::Parameters;
use crate::emission::{Features, Forecast, Row, Statistics};
use crate::error::{Error, Result, require};
use crate::serving::Loaded;
use crate::store::verdicts::ServedBy;

#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({ "power_w": 120, "speed_mm_s": 600, "sections": Vec::from_iter((0..10).map(|section| serde_json::json!({
    "mean": 905, "std": 31, "min": 812, "max": 1004, "q1": 884, "q3": 926,
    "layer": 5, "section": section, "x_mm": 10, "y_mm": 12, "scan_angle_deg": 45,
}))) }))]
pub struct ForecastRequest {
    /// The part's latest sections, the oldest first: at least as many as the model's window. Those
    /// that a dataset lists can be sent as they are.
    pub sections: Vec<RecentSection>,
    /// Like the sections' places, this is needed unless the model has statistical features only.
    pub power_w: Option<f64>,
    pub speed_mm_s: Option<f64>,
    pub hatch_mm: Option<f64>,
    pub thickness_mm: Option<f64>,
    pub energy_density_j_mm3: Option<f64>,
}

#[derive(Clone, Copy, Debug, Deserialize, ToSchema)]
pub struct RecentSection {
    mean: f32,
    std: f32,
    min: f32,
    max: f32,
    q1: f32,
    q3: f32,
    layer: Option<i32>,
    /// Its place in its layer, from 0.
    section: Option<u32>,
    x_mm: Option<f32>,
    y_mm: Option<f32>,
    scan_angle_deg: Option<f32>,
    /// For a model that was trained with `previous_layer`: the mean of the nearest section below.
    previous_layer_mean: Option<f32>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct ForecastAnswer {
    #[serde(flatten)]
    pub forecast: Forecast,
    /// The share of sections that `low` and `high` are calibrated to hold.
    pub coverage: f64,
    /// The size of the sections that the model knows.
    pub section_readings: u32,
    pub model: ServedBy,
    pub simulated: bool,
}

pub async fn forecast(model: &Loaded, request: &ForecastRequest) -> Result<ForecastAnswer> {
    let recipe = model.recipe.emission()?;
    let (length, is_physical) = (recipe.encoding.window, recipe.encoding.features != Features::Statistical);
    let first = request
        .sections
        .len()
        .checked_sub(length)
        .ok_or_else(|| Error::invalid("sections", format!("the model needs the last {length}")))?;
    let setting = |field, value: Option<f64>| {
        value
            .or((!is_physical).then_some(1.0))
            .ok_or_else(|| Error::invalid(field, "is needed by this model"))
    };
    let part = Parameters {
        power_w: setting("power_w", request.power_w)?,
        speed_mm_s: setting("speed_mm_s", request.speed_mm_s)?,
        hatch_mm: request.hatch_mm,
        thickness_mm: request.thickness_mm,
        energy_density_j_mm3: request.energy_density_j_mm3,
        ..Parameters::default()
    };
    part.check()?;

    let row = |(index, section): (usize, &RecentSection)| {
        let given = |field: &str, value: Option<f32>, is_needed: bool| match value {
            Some(value) if value.abs() < 1e9 => Ok(value),
            None if !is_needed => Ok(0.0),
            _ => Err(Error::invalid(
                &format!("sections[{index}].{field}"),
                "this model needs a number here, below a billion",
            )),
        };
        let statistics = Statistics {
            mean: section.mean,
            std: section.std,
            min: section.min,
            max: section.max,
            q1: section.q1,
            q3: section.q3,
        };
        Statistics::NAMES
            .into_iter()
            .zip(statistics.array())
            .try_for_each(|(name, value)| given(name, Some(value), true).map(drop))?;
        Ok(Row {
            statistics,
            layer: given("layer", section.layer.map(|layer| layer as f32), is_physical)?,
            order: given("section", section.section.map(|order| order as f32), is_physical)?,
            x_mm: given("x_mm", section.x_mm, is_physical)?,
            y_mm: given("y_mm", section.y_mm, is_physical)?,
            scan_angle_deg: given("scan_angle_deg", section.scan_angle_deg, is_physical)?,
            below: given("previous_layer_mean", section.previous_layer_mean, recipe.encoding.previous_layer)?,
            ..Row::of_part(&part)
        })
    };
    let window: Vec<Row> = request.sections.iter().enumerate().skip(first).map(row).collect::<Result<_>>()?;
    let forecast = recipe.forecast(&window, &model.infer(recipe.encoding.inputs(&window)).await?);
    require(
        forecast.statistics.mean.is_finite(),
        "sections",
        "the model gives no finite forecast for these",
    )?;
    let (coverage, section_readings) = (recipe.interval.coverage, recipe.section_readings);
    Ok(ForecastAnswer {
        forecast,
        coverage,
        section_readings,
        model: model.served_by.clone(),
        simulated: model.version.simulated,
    })
}
