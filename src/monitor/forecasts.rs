//! A forecast from sections that the caller sends. Nothing is stored.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::emission::parts::PartParameters;
use crate::emission::{EmissionRecipe, ExpectedMeans, Features, Forecast, Row, Statistics};
use crate::error::{Error, Result};
use crate::serving::LoadedModel;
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
    /// These three are as a dataset lists them. Unless all sections of the window have them, the default model
    /// forecasts without the layers below, and less well.
    expected: Option<ExpectedSection>,
    next_expected: Option<f32>,
    layer_offset: Option<f32>,
}

#[derive(Clone, Copy, Debug, Deserialize, ToSchema)]
struct ExpectedSection {
    mean: f32,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct ForecastAnswer {
    #[serde(flatten)]
    pub forecast: Forecast,
    /// The share of sections that `low` and `high` are calibrated to hold.
    pub coverage: f64,
    /// The size of the sections that the model knows.
    pub section_readings: u32,
    /// The settings that lie outside what the model was trained on. The forecast and its interval are then
    /// not to be trusted.
    #[schema(example = json!(["power_w"]))]
    pub outside_training: Vec<&'static str>,
    pub model: ServedBy,
    pub simulated: bool,
}

pub async fn forecast(model: &LoadedModel, request: &ForecastRequest) -> Result<ForecastAnswer> {
    let recipe = model.recipe.emission()?;
    let length = recipe.encoding.window;
    let is_physical = recipe.encoding.features != Features::Statistical;
    let needs_places = is_physical && !recipe.encoding.lacks_positions;
    let first =
        request.sections.len().checked_sub(length).ok_or_else(|| {
            Error::invalid("sections", format!("the model needs the last {length}"))
        })?;
    let setting = |field, value: Option<f64>| {
        value
            .or((!is_physical).then_some(1.0))
            .ok_or_else(|| Error::invalid(field, "is needed by this model"))
    };
    let part = PartParameters {
        power_w: setting("power_w", request.power_w)?,
        speed_mm_s: setting("speed_mm_s", request.speed_mm_s)?,
        hatch_mm: request.hatch_mm,
        thickness_mm: request.thickness_mm,
        energy_density_j_mm3: request.energy_density_j_mm3,
        ..PartParameters::default()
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
        let expected = match (
            section.expected,
            section.next_expected,
            section.layer_offset,
        ) {
            (Some(expected), Some(next), Some(offset)) => Some(ExpectedMeans {
                own: given("expected.mean", Some(expected.mean), true)?,
                next: given("next_expected", Some(next), true)?,
                offset: given("layer_offset", Some(offset), true)?,
            }),
            _ => None,
        };
        // Sections that do not say where they lie are taken to be well inside one layer.
        let order = section
            .section
            .map(|order| order as f32)
            .or((!is_physical).then_some((length + index) as f32));
        Ok(Row {
            statistics,
            expected,
            layer: given(
                "layer",
                section.layer.map(|layer| layer as f32),
                is_physical,
            )?,
            order: given("section", order, is_physical)?,
            x_mm: given("x_mm", section.x_mm, needs_places)?,
            y_mm: given("y_mm", section.y_mm, needs_places)?,
            scan_angle_deg: given("scan_angle_deg", section.scan_angle_deg, needs_places)?,
            below: given(
                "previous_layer_mean",
                section.previous_layer_mean,
                recipe.encoding.previous_layer,
            )?,
            ..Row::of_part(&part)
        })
    };
    let mut rows: Vec<Row> = request
        .sections
        .iter()
        .enumerate()
        .skip(first)
        .map(row)
        .collect::<Result<_>>()?;
    let in_window = recipe
        .encoding
        .window_of(&rows)
        .map_or(length, <[Row]>::len);
    let window = &mut rows[length - in_window..];
    if window.iter().any(|row| row.expected.is_none()) {
        window.iter_mut().for_each(|row| row.expected = None);
    }
    let outputs = EmissionRecipe::deal(
        &[Some(window)],
        &model.infer(recipe.encoding.inputs(window)).await?,
    );
    let forecast = recipe.forecast(window, &outputs[0]).ok_or_else(|| {
        Error::invalid("sections", "the model gives no finite forecast for these")
    })?;
    Ok(ForecastAnswer {
        forecast,
        coverage: recipe.interval.coverage,
        section_readings: recipe.section_readings,
        outside_training: if is_physical {
            recipe.encoding.untrained_settings(&window[0])
        } else {
            Vec::new()
        },
        model: model.served_by.clone(),
        simulated: model.version.simulated,
    })
}
