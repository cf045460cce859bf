//! Setting up a dataset for a live build: its parts, its job, and how its readings are cut.

use crate::catalog;
use crate::catalog::plates::{PartMerge, PlateChange};
use crate::emission::Plate;
use crate::error::{Code, Result};
use crate::learn::ModelKind;
use crate::quality;
use crate::serving::LoadedModel;
use crate::store::datasets::{self, Dataset};
use crate::store::emission::recordings;
use crate::store::keys::Caller;
use crate::store::{Store, Tx};

/// A change to the setup of an emission dataset, which is created if need be.
pub struct BuildSetup<'a> {
    pub process: &'a str,
    pub dataset: &'a str,
    pub simulated: bool,
    /// The user's own id of the machine.
    pub machine: Option<String>,
    /// The user's own id of the job.
    pub job: Option<String>,
    pub change: PlateChange,
}

impl BuildSetup<'_> {
    /// Stores the change, and returns the resulting plate. Unless told otherwise, a new dataset is
    /// cut as the training data of the `champion` was.
    pub async fn apply(
        self,
        store: &Store,
        caller: &Caller,
        champion: Option<&LoadedModel>,
    ) -> Result<Plate> {
        let mut tx = store.begin().await?;
        let mut dataset = self.lock_dataset(&mut tx).await?;

        if let Some(job) = self.job {
            check_may_set_job(&mut tx, &dataset, &job).await?;
            dataset.settings.job = Some(job);
        }
        if self.machine.is_some() {
            dataset.settings.machine = self.machine;
        }

        let mut change = self.change;
        if let Some(champion) = champion
            && dataset.settings.cutting.is_none()
        {
            change.options = change.options.or_as_trained(champion.recipe.emission()?);
        }

        let mut plate =
            catalog::plates::apply(&mut tx, self.process, Some(&dataset), change).await?;
        quality::limits::set_plate(&mut tx, caller, &dataset, &mut plate).await?;
        tx.commit().await?;
        Ok(plate)
    }

    async fn lock_dataset(&self, tx: &mut Tx) -> Result<Dataset> {
        let kind = ModelKind::Emission;
        let existing = datasets::find(&mut **tx, self.process, self.dataset).await?;

        // One part's parameters are not sensor data, so they may go to a simulated dataset without
        // saying so.
        let is_single_part = self.change.merge == PartMerge::Replace;
        if existing.is_some() && is_single_part && !self.simulated {
            datasets::lock(tx, self.process, self.dataset, kind).await
        } else {
            catalog::datasets::claim(tx, self.process, self.dataset, kind, self.simulated).await
        }
    }
}

/// Refuses to change the job once a streamed layer has counted for one of its parts.
async fn check_may_set_job(tx: &mut Tx, dataset: &Dataset, job: &str) -> Result<()> {
    if job != dataset.job() && recordings::has_streams(&mut **tx, dataset.id).await? {
        let detail = format!(
            "the dataset's layers count for the job {}; another job needs another dataset",
            dataset.job()
        );
        return Err(Code::Conflict.because(detail).in_field("job"));
    }
    Ok(())
}
