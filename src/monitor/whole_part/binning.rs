//! Making cells from stored readings, for layers that have none of the dataset's size.

use futures_util::future::try_join_all;
use serde_json::json;

use super::BuildReader;
use crate::access::Permission;
use crate::emission::cells::LayerCells;
use crate::error::{Code, Result};
use crate::learn::ModelKind;
use crate::monitor::compute;
use crate::store::audit::Action;
use crate::store::datasets::{self, Dataset};
use crate::store::emission::cells::{self, LayerSelection};
use crate::store::emission::recordings::{self, Recording};
use crate::store::keys::Caller;
use crate::store::{Store, emission, processes};

/// This many recordings are binned at once, and committed together. A request that is given up keeps
/// the earlier batches.
const BATCH_RECORDINGS: usize = 8;

impl BuildReader<'_> {
    pub(super) async fn bin_missing_layers(&self, selection: LayerSelection<'_>) -> Result<()> {
        let size_mm = self.dataset.cell_mm(&self.plate);
        let missing = cells::recordings_to_bin(&self.store.db, selection, size_mm).await?;
        for batch in missing.chunks(BATCH_RECORDINGS) {
            let binned =
                try_join_all(batch.iter().map(|recording| self.bin(recording, size_mm))).await?;
            self.store_cells(batch, &binned).await?;
        }
        Ok(())
    }

    async fn bin(&self, recording: &Recording, size_mm: f32) -> Result<Vec<LayerCells>> {
        let file = recording.packed_readings(&self.store.blobs).await?;
        let plate = self.plate.clone();
        let part = recording.part.clone();
        let layer = recording.layer;
        compute(move || plate.bin(&part, layer, &file, size_mm)).await
    }

    /// Stores the cells of each of `recordings`, unless it has been replaced meanwhile.
    async fn store_cells(
        &self,
        recordings: &[Recording],
        binned: &[Vec<LayerCells>],
    ) -> Result<()> {
        let Dataset {
            process, name, id, ..
        } = &self.dataset;
        let mut tx = self.store.begin().await?;
        let current = datasets::lock(&mut tx, process, name, ModelKind::Emission).await?;
        if current.settings.cutting != self.dataset.settings.cutting {
            return Err(Code::Conflict.because("the dataset was cut again meanwhile; ask again"));
        }
        for (recording, layers) in recordings.iter().zip(binned) {
            if cells::lock_recording(&mut tx, *id, recording).await? {
                cells::put_all(&mut tx, *id, layers).await?;
            }
        }
        Ok(tx.commit().await?)
    }
}

/// Sets the size of a dataset's cells, or with `None` lets it be chosen. Returns the size that is now
/// in use. The cells themselves are made when they are next needed.
pub(crate) async fn set_cell_size(
    store: &Store,
    caller: &Caller,
    process: &str,
    name: &str,
    size_mm: Option<f32>,
) -> Result<f32> {
    let settings = processes::get(&store.db, process).await?.settings;
    if settings.max_region_mm3.is_some() {
        caller.require_for(
            "changing the cells by which parts are accepted",
            Permission::Review,
        )?;
    }

    let mut tx = store.begin().await?;
    let mut dataset = datasets::lock(&mut tx, process, name, ModelKind::Emission).await?;
    let plate = emission::plate(&mut *tx, &dataset).await?;
    let old_size_mm = dataset.cell_mm(&plate);
    dataset.settings.cell_mm = size_mm;
    datasets::set_settings(&mut *tx, dataset.id, &dataset.settings).await?;

    let new_size_mm = dataset.cell_mm(&plate);
    let all_recordings = recordings::all(&mut *tx, dataset.id).await?;
    if new_size_mm != old_size_mm && all_recordings.iter().any(|recording| recording.discarded) {
        let detail = "the size cannot change, because keep_raw_days has discarded some readings";
        return Err(Code::Conflict.because(detail).in_field("cell_mm"));
    }

    let detail = json!({ "process": process, "before": old_size_mm, "cell_mm": new_size_mm });
    caller
        .record_and_commit(tx, Action::Change, format!("dataset {name}"), detail)
        .await?;
    Ok(new_size_mm)
}
