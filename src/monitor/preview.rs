//! Forecasting a whole layer before it is scanned. Nothing is stored.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::method::{MonitoringMethod, history_below};
use crate::emission::alarms::{Band, Monitoring, PATTERN_LAYERS};
use crate::error::{Code, Error, Result};
use crate::serving::LoadedModel;
use crate::store::ServedBy;
use crate::store::datasets::Dataset;
use crate::store::emission::layers::LayerId;
use crate::store::{Store, emission};

/// The forecast of a whole layer, made from the layers below.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Preview {
    pub part: String,
    pub layer: i32,
    /// The expected mean of each section, in the order of scanning.
    pub sections: Vec<Band>,
    /// The share of sections that should lie between `low` and `high`. It is calibrated only if
    /// there is a model.
    pub coverage: f64,
    /// How many layers below it is based on. With fewer than the scan pattern's period, the preview
    /// is rough.
    pub layers_below: usize,
    /// How the layer would be monitored.
    pub monitoring: Monitoring,
    /// Null if no model fits the dataset.
    pub model: Option<ServedBy>,
    pub simulated: bool,
}

/// Previews a part's `layer`. This uses only the ended layers below, so a layer has the same
/// preview before and after it is scanned.
pub(crate) async fn preview(
    store: &Store,
    dataset: &Dataset,
    model: Option<&LoadedModel>,
    part: &str,
    layer: i32,
) -> Result<Preview> {
    let mut tx = store.begin().await?;
    let plate = emission::plate(&mut *tx, dataset).await?;
    let method = MonitoringMethod::choose(model, &plate.cutting);
    let rules = method.rules(plate.parameters(part)?);

    let layer_id = LayerId {
        dataset: dataset.id,
        part,
        layer,
    };
    let history = history_below(&mut tx, layer_id, &rules).await?;
    let expectation = match history.expect(layer, rules.parameters) {
        Some(expectation) if !expectation.is_distant() => expectation,
        _ => return Err(no_layer_close_below(part, layer)),
    };

    let sections = (0..expectation.sections())
        .map(|index| expectation.section(index).band(rules.band_factor))
        .collect();
    Ok(Preview {
        part: part.into(),
        layer,
        sections,
        coverage: method.calibration().band_coverage,
        layers_below: expectation.layers(),
        monitoring: method.monitoring(Some(&expectation), &rules),
        model: method.served_by(),
        simulated: method.is_simulated_for(dataset),
    })
}

fn no_layer_close_below(part: &str, layer: i32) -> Error {
    let detail = format!(
        "a preview needs an ended layer of part {part} at most {PATTERN_LAYERS} below layer \
         {layer}, with the same power and speed"
    );
    Code::UnfitData.because(detail).in_field("layer")
}
