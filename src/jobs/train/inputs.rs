//! The data of a run or a study, which is fixed at the moment of the request.

use serde::{Deserialize, Serialize};

use crate::error::{Result, require, within};
use crate::learn::ModelKind;
use crate::store::{Hash, Store, datasets, processes};
use crate::{catalog, limits};

/// What a run trains on. Later changes to its datasets or its process do not affect it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RunInputs {
    /// One snapshot of each dataset.
    pub snapshots: Vec<Hash>,
    /// Whether any of the datasets is simulated.
    pub simulated: bool,
    /// The process's melting isotherm.
    pub isotherm_c: f32,
}

impl RunInputs {
    /// Takes a snapshot of each of the named datasets, which must all be of this `kind`.
    pub async fn snapshot(
        store: &Store,
        process: &str,
        kind: ModelKind,
        dataset_names: &[String],
    ) -> Result<Self> {
        within("datasets", dataset_names.len(), 1..=limits::RUN_DATASETS)?;
        for (index, name) in dataset_names.iter().enumerate() {
            let is_repeated = dataset_names[..index].contains(name);
            require(!is_repeated, "datasets", "names one twice")?;
        }

        let process_settings = processes::get(&store.db, process).await?.settings;
        let mut inputs = Self {
            snapshots: Vec::new(),
            simulated: false,
            isotherm_c: process_settings.melting_isotherm_c,
        };
        for name in dataset_names {
            let dataset = datasets::get(&store.db, process, name).await?;
            let dataset = dataset.require_kind(kind)?;
            let snapshot = catalog::snapshots::take(store, &dataset).await?;
            inputs.snapshots.push(snapshot);
            inputs.simulated |= dataset.simulated;
        }
        Ok(inputs)
    }
}
