//! The summaries of the live layers that a model monitored.

use sqlx::PgExecutor;
use uuid::Uuid;

use crate::emission::health::LayerHealth;
use crate::error::Result;
use crate::store::datasets::Dataset;

pub struct NewLayerHealth<'a> {
    pub dataset: &'a Dataset,
    pub part: &'a str,
    pub layer: i32,
    /// The version of the process's emission model.
    pub version: i32,
    pub simulated: bool,
    pub has_alarm: bool,
    pub health: LayerHealth,
}

/// Stores a layer's summary, in place of that of an earlier sending.
pub(crate) async fn put(db: impl PgExecutor<'_>, layer: &NewLayerHealth<'_>) -> Result<()> {
    let query = sqlx::query!(
        "insert into layer_health (
             id, process, version, machine, simulated, dataset_id, part, layer, has_alarm,
             forecasts, squared_error, drift_scores
         )
         values ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)
         on conflict (dataset_id, part, layer) do update
         set (id, created_at, version, machine, simulated, has_alarm, forecasts, squared_error,
              drift_scores) = ($1, now(), $3, $4, $5, $9, $10, $11, $12)",
        Uuid::now_v7(),
        layer.dataset.process,
        layer.version,
        layer.dataset.settings.machine,
        layer.simulated,
        layer.dataset.id.0,
        layer.part,
        layer.layer,
        layer.has_alarm,
        layer.health.forecasts as i32,
        layer.health.squared_error,
        &layer.health.drift_scores[..] as _
    );
    query.execute(db).await?;
    Ok(())
}
