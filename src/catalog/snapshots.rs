//! Freezing a dataset, so that a run or an evaluation can be repeated on the same data.

use crate::error::{Code, Result};
use crate::learn::ModelKind;
use crate::store::datasets::Dataset;
use crate::store::snapshots::{self, EmissionState, Manifest};
use crate::store::{Hash, Store, frames, processes};

/// Takes a snapshot of `dataset`, and returns its id. A dataset with nothing to learn from is
/// refused.
pub(crate) async fn take(store: &Store, dataset: &Dataset) -> Result<Hash> {
    // Each frame gets the scale that applies now, so that a later change of settings cannot alter
    // the snapshot.
    let process = processes::get(&store.db, &dataset.process).await?;
    let mut frames = frames::all(&store.db, dataset.id).await?;
    for frame in &mut frames {
        frame.temperature_scale = process.scale_of(Some(dataset), frame.temperature_scale);
    }
    let emission = match dataset.kind {
        ModelKind::Porosity => None,
        ModelKind::Emission => Some(EmissionState::capture(store, dataset).await?),
    };

    let layers = emission.iter().flat_map(|state| &state.layers);
    let section_count: i64 = layers.map(|layer| i64::from(layer.sections)).sum();
    if section_count == 0 && frames.is_empty() {
        return Err(Code::UnfitData.because(format!(
            "the dataset {} has no frames or sections to learn from",
            dataset.name
        )));
    }

    let item_count = section_count + frames.len() as i64;
    let manifest = Manifest {
        process: dataset.process.clone(),
        dataset: dataset.name.clone(),
        simulated: dataset.simulated,
        frames,
        emission,
    };
    snapshots::put(store, dataset, &manifest, item_count).await
}
