//! Deleting datasets and layer files, which may hold evidence of parts.

use serde_json::json;

use super::{Evidence, LayerRemoval, record};
use crate::error::Result;
use crate::store::Store;
use crate::store::audit::Action;
use crate::store::datasets::{self, Dataset};
use crate::store::emission::recordings;
use crate::store::keys::Caller;

/// Deletes a dataset. Its alarms and ended layers still count for their parts.
pub(crate) async fn delete_dataset(
    store: &Store,
    caller: &Caller,
    dataset: &Dataset,
) -> Result<()> {
    let mut tx = store.begin().await?;
    datasets::delete(&mut *tx, dataset.id).await?;

    let subject = format!("dataset {}", dataset.name);
    let detail = json!({ "process": dataset.process });
    caller
        .record(&mut tx, Action::Delete, subject, detail)
        .await?;

    let removal = LayerRemoval::Dataset { caller, dataset };
    record(&mut tx, vec![Evidence::LayerRemoval(removal)], Vec::new()).await?;
    tx.commit().await?;
    Ok(())
}

/// Deletes one layer's file and its sections. The part then lacks the layer, but keeps its alarms.
pub(crate) async fn delete_layer_file(
    store: &Store,
    caller: &Caller,
    dataset: &Dataset,
    part: &str,
    layer: i32,
) -> Result<()> {
    let mut tx = store.begin().await?;
    recordings::lock(&mut tx, dataset.id, part, layer).await?;
    recordings::delete(&mut *tx, dataset.id, part, layer).await?;

    let removal = LayerRemoval::File {
        caller,
        action: Action::Delete,
        dataset,
        part,
        layer,
    };
    record(&mut tx, vec![Evidence::LayerRemoval(removal)], Vec::new()).await?;
    tx.commit().await?;
    Ok(())
}
