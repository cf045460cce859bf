//! What a promotion needs to know of a model.

use bytes::Bytes;

use crate::error::Result;
use crate::learn::Metrics;
use crate::serving::ModelRecipe;
use crate::store::artifacts::{self, Artifact};
use crate::store::models::{ModelVersion, versions};
use crate::store::{Hash, Paging, Store, runs};

/// The champion, or a candidate to replace it. A run's model can be one before it is a version.
pub struct Contender {
    pub onnx: Bytes,
    pub recipe: ModelRecipe,
    pub scores: Metrics,
    pub simulated: bool,
    pub provenance: Provenance,
}

/// Which data a model has seen.
pub enum Provenance {
    /// Meltwatch trained it on these snapshots. The run's files say what was held out.
    Trained {
        snapshots: Vec<Hash>,
        files: Vec<Artifact>,
    },
    /// It was trained elsewhere, and is assumed to have learned from nothing that is stored here.
    Uploaded {
        /// The snapshot of its latest evaluation.
        evaluated_on: Option<Hash>,
    },
}

impl Contender {
    /// Fetches a registered version.
    pub async fn fetch(store: &Store, version: &ModelVersion) -> Result<Self> {
        let (onnx, recipe) = ModelRecipe::fetch(store, version).await?;
        Ok(Self {
            onnx,
            recipe,
            scores: version.score_values(),
            simulated: version.simulated,
            provenance: Provenance::fetch(store, version).await?,
        })
    }
}

impl Provenance {
    async fn fetch(store: &Store, version: &ModelVersion) -> Result<Self> {
        if !version.uploaded
            && let Some(run_id) = version.run_id
        {
            let run = runs::get(&store.db, run_id).await?;
            let files = artifacts::list(&store.db, run_id.0, &Paging::ALL).await?;
            return Ok(Self::Trained {
                snapshots: run.snapshots.into_iter().map(Hash).collect(),
                files: files.items,
            });
        }
        let evaluated_on = versions::last_evaluated_on(&store.db, version).await?;
        Ok(Self::Uploaded { evaluated_on })
    }

    /// The snapshots that the model was trained or evaluated on.
    pub(super) fn snapshots(&self) -> &[Hash] {
        match self {
            Self::Trained { snapshots, .. } => snapshots,
            Self::Uploaded { evaluated_on } => evaluated_on.as_slice(),
        }
    }
}
