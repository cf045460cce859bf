//! The forecast of a whole layer, before it is scanned. Nothing is stored.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::watcher::{Watcher, history_below};
use crate::emission::alarms::{Band, Monitoring, PATTERN_LAYERS};
use crate::error::{Code, Result};
use crate::serving::LoadedModel;
use crate::store::datasets::Dataset;
use crate::store::emission::layers::LayerId;
use crate::store::verdicts::ServedBy;
use crate::store::{Store, emission};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Preview {
    pub part: String,
    pub layer: i32,
    /// The expected mean of each section, in the order of scanning.
    pub sections: Vec<Band>,
    /// The share of sections that `low` and `high` are to hold. Only a model calibrates it.
    pub coverage: f64,
    /// How many of the layers below it rests on. With fewer than the scan pattern's period, it is rough.
    pub layers_below: usize,
    /// How the layer would be monitored.
    pub monitoring: Monitoring,
    /// Null if no model fits the dataset.
    pub model: Option<ServedBy>,
    pub simulated: bool,
}

/// Uses only the ended layers below `layer`, so a layer that has been scanned gets the preview that it had.
pub async fn preview(
    store: &Store,
    dataset: &Dataset,
    model: Option<&LoadedModel>,
    part: &str,
    layer: i32,
) -> Result<Preview> {
    let mut tx = store.begin().await?;
    let plate = emission::plate(&mut *tx, dataset).await?;
    let watcher = Watcher::new(model, &plate.cutting);
    let rules = watcher.rules(plate.parameters(part)?);
    let history = history_below(
        &mut tx,
        LayerId {
            dataset: dataset.id,
            part,
            layer,
        },
        &rules,
    )
    .await?;
    let expectation = history.expect(layer, rules.parameters).filter(|expectation| !expectation.is_distant()).ok_or_else(|| {
        let detail = format!(
            "a preview needs an ended layer of part {part} at most {PATTERN_LAYERS} below layer {layer}, with the same power and speed"
        );
        Code::UnfitData.because(detail).in_field("layer")
    })?;
    Ok(Preview {
        part: part.into(),
        layer,
        sections: (0..expectation.sections())
            .map(|order| expectation.section(order).band(rules.band_factor))
            .collect(),
        coverage: watcher.calibration().band_coverage,
        layers_below: expectation.layers(),
        monitoring: watcher.monitoring(Some(&expectation), &rules),
        model: watcher.served_by(),
        simulated: dataset.simulated || watcher.is_simulated(),
    })
}
