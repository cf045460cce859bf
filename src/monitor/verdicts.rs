//! The service that frames go to for their verdicts, and that commits those.

use std::sync::Arc;

use super::group_commit::GroupCommit;
use super::inspection::Inspector;
use super::judging::{Judging, Submission};
use crate::error::{Code, Error, Result};
use crate::metrics::METRICS;
use crate::quality::{self, Evidence};
use crate::serving::{Batcher, LoadedModel};
use crate::store::verdicts::Verdict;
use crate::store::{Store, Tx};

/// Judges frames, and commits their verdicts.
pub struct VerdictService {
    store: Store,
    inspector: Inspector,
    commit_queue: Batcher<GroupCommit>,
}

impl VerdictService {
    /// Starts the background tasks that inspect frames and commit verdicts.
    pub fn new(store: Store) -> Self {
        Self {
            inspector: Inspector::spawn(),
            commit_queue: GroupCommit::spawn(store.clone()),
            store,
        }
    }

    /// Begins to judge a request's frames. `defaults` is what it says about all of them.
    pub async fn begin<'a>(
        &'a self,
        model: &'a Arc<LoadedModel>,
        defaults: &'a Submission,
        has_pictures: bool,
    ) -> Result<Judging<'a>> {
        Judging::begin(&self.store, &self.inspector, model, defaults, has_pictures).await
    }

    /// Commits all of `verdicts` or none, in one transaction with those of other waiting requests.
    pub async fn commit(&self, verdicts: Vec<Verdict>) -> Result<Vec<Verdict>> {
        // The outer result is that of the whole group, and the inner one that of this request.
        let committed = self.commit_queue.submit(verdicts).await??;
        count_in_metrics(&committed);
        Ok(committed)
    }

    /// Writes `verdicts` in the caller's transaction. Once that has committed, the caller passes
    /// them to [`count_in_metrics`].
    pub async fn write(&self, tx: &mut Tx, verdicts: &mut [Verdict]) -> Result<()> {
        quality::record(tx, vec![Evidence::Verdicts(verdicts)], Vec::new()).await?;
        Ok(())
    }
}

/// Adds committed verdicts to `meltwatch_verdicts_total`.
pub fn count_in_metrics(verdicts: &[Verdict]) {
    for verdict in verdicts {
        let label: &str = verdict.label.into();
        let metric_labels = [
            ("process", verdict.process.clone()),
            ("label", label.into()),
        ];
        METRICS.verdicts.get_or_create(&metric_labels).inc();
    }
}

/// The error for a request that needs the frame of a verdict whose frame was not kept.
pub fn frame_not_kept() -> Error {
    Code::Conflict.because(
        "this verdict's frame is not kept; send a frame with keep, a part or a dataset to keep it",
    )
}
