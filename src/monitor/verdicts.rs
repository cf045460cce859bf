//! Judging one frame: from the bytes of its file to a committed verdict.

use std::sync::Arc;

use bytes::Bytes;
use chrono::{SubsecRound, Utc};
use uuid::Uuid;

use super::compute_if_large;
use super::group_commit::GroupCommit;
use super::inspection::{Inspection, Inspector, Specimen};
use crate::catalog;
use crate::error::{Code, Error, Result};
use crate::formats::picture::Picture;
use crate::learn::ModelKind;
use crate::metrics::METRICS;
use crate::porosity::{PorosityRecipe, Position, ScaleSources, TemperatureScale, VerdictLabel};
use crate::quality::{self, Evidence};
use crate::serving::{Batcher, LoadedModel};
use crate::store::datasets::{self, Dataset};
use crate::store::dispositions::ReviewState;
use crate::store::verdicts::{Origin, Verdict};
use crate::store::{Store, Tx, check_text, frames, processes};

/// Compressing a byte takes about this many times as long as parsing it.
const COMPRESSED_BYTE_COST: usize = 3;

/// Judges frames, and commits their verdicts.
pub struct VerdictService {
    store: Store,
    inspector: Inspector,
    commit_queue: Batcher<GroupCommit>,
}

/// A frame to be judged, with what its request says about it.
#[derive(Clone)]
pub struct Submission {
    /// The file as the sensor saved it.
    pub file: Bytes,
    /// The file's name.
    pub name: Option<String>,
    /// The temperature scale, if the request gives one.
    pub scale: Option<TemperatureScale>,
    pub origin: Origin,
    pub position: Position,
    pub simulated: bool,
    /// Whether to keep the frame even if it is good and belongs to no part or dataset.
    pub keep: bool,
    /// Whether the verdict is to count for no part.
    pub trial: bool,
}

impl Submission {
    fn has_part_or_dataset(&self) -> bool {
        self.origin.part.is_some() || self.origin.dataset.is_some()
    }

    /// Refuses what could not be stored in `process`.
    fn check(&self, process: &str) -> Result<()> {
        self.origin.check()?;
        self.position.check()?;
        if let Some(name) = &self.name {
            check_text("name", name)?;
        }
        if self.has_part_or_dataset() {
            catalog::processes::check_may_hold(process, self.simulated)?;
        }
        Ok(())
    }
}

/// What holds for all frames of one request.
pub struct Judging<'a> {
    service: &'a VerdictService,
    model: &'a Arc<LoadedModel>,
    /// The temperature scale of those that are pictures.
    picture_scale: Option<TemperatureScale>,
    is_dataset_simulated: bool,
}

impl Judging<'_> {
    /// Judges a frame, and stores its file if it is to be kept. The verdict is not committed yet.
    pub async fn judge(&self, submission: Submission) -> Result<Verdict> {
        let model = self.model;
        let process = process_of(model);
        submission.check(process)?;
        let must_keep = submission.keep || submission.has_part_or_dataset();
        let Submission {
            file,
            name,
            origin,
            position,
            simulated,
            trial,
            ..
        } = submission;

        let recipe = model.recipe.porosity()?;
        let scale = self.picture_scale.filter(|_| Picture::has_signature(&file));
        let specimen = Specimen {
            model: Arc::clone(model),
            file: file.clone(),
            scale,
            position,
        };
        let Inspection {
            input_sha256,
            decoded,
        } = self.service.inspector.inspect(specimen).await?;

        let scores = model.infer(decoded.model_inputs).await?;
        let score = scores.first().copied().unwrap_or(f32::NAN);
        let judgement = recipe.judge(score, decoded.doubt);

        let blob = if must_keep || judgement.outcome != VerdictLabel::Good {
            let packed = compute_if_large(COMPRESSED_BYTE_COST * file.len(), move || {
                frames::compress(&file)
            })
            .await?;
            Some(self.service.store.blobs.put(packed).await?)
        } else {
            None
        };

        Ok(Verdict {
            id: Uuid::now_v7().into(),
            label: judgement.outcome,
            name,
            score: judgement.score,
            probability: judgement.probability,
            threshold: recipe.threshold,
            reason_code: judgement.reason.as_ref().map(|reason| reason.cause),
            reason: judgement.reason.map(|reason| reason.detail),
            melt_pool: decoded.melt_pool,
            model: model.served_by.clone(),
            simulated: simulated || model.version.simulated || self.is_dataset_simulated,
            process: process.into(),
            // Postgres keeps microseconds, and the answer must equal what is read back later.
            created_at: Utc::now().trunc_subsecs(6),
            input_sha256,
            width_px: decoded.width_px,
            height_px: decoded.height_px,
            temperature_scale: scale,
            blob,
            frame_name: None,
            drift_scores: decoded.drift_scores.filter(|_| !trial),
            origin,
            position,
            trial,
            repeat_of: None,
            review: ReviewState::None,
            ct_result: None,
            ct_label: None,
            disposition: None,
            revision: 0,
        })
    }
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

    /// Looks up what the frames of a request share. `defaults` is what it says about all of them.
    pub async fn begin<'a>(
        &'a self,
        model: &'a Arc<LoadedModel>,
        defaults: &Submission,
        has_pictures: bool,
    ) -> Result<Judging<'a>> {
        let recipe = model.recipe.porosity()?;
        let process = process_of(model);
        let dataset = match &defaults.origin.dataset {
            Some(name) => {
                defaults.check(process)?;
                Some(
                    self.find_or_claim_dataset(process, name, defaults.simulated)
                        .await?,
                )
            }
            None => None,
        };
        let picture_scale = if has_pictures {
            self.picture_scale(recipe, process, dataset.as_ref(), defaults.scale)
                .await?
        } else {
            None
        };
        Ok(Judging {
            service: self,
            model,
            picture_scale,
            is_dataset_simulated: dataset.is_some_and(|dataset| dataset.simulated),
        })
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

    /// The temperature scale with which a model reads a picture.
    async fn picture_scale(
        &self,
        recipe: &PorosityRecipe,
        process: &str,
        dataset: Option<&Dataset>,
        requested: Option<TemperatureScale>,
    ) -> Result<Option<TemperatureScale>> {
        let mut sources = ScaleSources {
            own: requested,
            dataset: dataset.and_then(|dataset| dataset.settings.temperature_scale),
            process: None,
        };
        // The process's scale costs a query, so it is read only if it would be used.
        if sources.resolve().is_none() && recipe.reads_temperatures() {
            let process = processes::get(&self.store.db, process).await?;
            sources.process = process.settings.temperature_scale;
        }
        Ok(recipe.scale(sources.resolve()))
    }

    /// The dataset that a frame is sent to, which is created if need be.
    async fn find_or_claim_dataset(
        &self,
        process: &str,
        name: &str,
        simulated: bool,
    ) -> Result<Dataset> {
        let kind = ModelKind::Porosity;

        // Usually the dataset exists and may hold the frame, and then no transaction is needed.
        if let Some(dataset) = datasets::find(&self.store.db, process, name).await?
            && (dataset.simulated || !simulated)
        {
            return dataset.require_kind(kind);
        }

        let mut tx = self.store.begin().await?;
        let dataset = catalog::datasets::claim(&mut tx, process, name, kind, simulated).await?;
        tx.commit().await?;
        Ok(dataset)
    }
}

fn process_of(model: &LoadedModel) -> &str {
    let process = model.version.process.as_deref();
    process.unwrap_or(processes::DEFAULT)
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
