//! Judging the frames of one request: from the bytes of each file to its verdict.

use std::sync::Arc;

use bytes::Bytes;
use chrono::{SubsecRound, Utc};
use uuid::Uuid;

use super::compute_if_large;
use super::inspection::{Inspection, Inspector, Specimen};
use crate::catalog;
use crate::error::Result;
use crate::formats::picture::Picture;
use crate::learn::ModelKind;
use crate::porosity::{Position, ScaleSources, TemperatureScale, VerdictLabel};
use crate::serving::LoadedModel;
use crate::store::datasets::{self, Dataset};
use crate::store::dispositions::ReviewState;
use crate::store::verdicts::{Origin, Verdict};
use crate::store::{Store, check_text, frames, processes};

/// Compressing a byte takes about this many times as long as parsing it.
const COMPRESSED_BYTE_COST: usize = 3;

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
    store: &'a Store,
    inspector: &'a Inspector,
    model: &'a Arc<LoadedModel>,
    /// What the request says about all of its frames.
    defaults: &'a Submission,
    /// The dataset that the request names, if it exists already.
    dataset: Option<Dataset>,
    /// The temperature scale of the frames that are pictures.
    picture_scale: Option<TemperatureScale>,
}

impl<'a> Judging<'a> {
    /// Looks up what the frames share, and stores nothing.
    pub(super) async fn begin(
        store: &'a Store,
        inspector: &'a Inspector,
        model: &'a Arc<LoadedModel>,
        defaults: &'a Submission,
        has_pictures: bool,
    ) -> Result<Self> {
        let mut judging = Self {
            store,
            inspector,
            model,
            defaults,
            dataset: None,
            picture_scale: None,
        };
        if let Some(name) = &defaults.origin.dataset {
            check_text("dataset", name)?;
            let found = datasets::find(&store.db, judging.process(), name).await?;
            let of_frames = found.map(|dataset| dataset.require_kind(ModelKind::Porosity));
            judging.dataset = of_frames.transpose()?;
        }
        if has_pictures {
            judging.picture_scale = judging.find_picture_scale().await?;
        }
        Ok(judging)
    }

    /// Judges a frame, and stores its file if it is to be kept. The verdict is not committed yet.
    pub async fn judge(&self, submission: Submission) -> Result<Verdict> {
        let model = self.model;
        let process = self.process();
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
        } = self.inspector.inspect(specimen).await?;

        let scores = model.infer(decoded.model_inputs).await?;
        let score = scores.first().copied().unwrap_or(f32::NAN);
        let judgement = recipe.judge(score, decoded.doubt);

        let blob = if must_keep || judgement.outcome != VerdictLabel::Good {
            let cost = COMPRESSED_BYTE_COST * file.len();
            let packed = compute_if_large(cost, move || frames::compress(&file)).await?;
            Some(self.store.blobs.put(packed).await?)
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
            simulated: simulated || model.version.simulated,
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

    /// Creates the request's dataset if need be, now that all its frames have their `verdicts`. So a
    /// request that is refused leaves none behind.
    pub async fn finish(self, mut verdicts: Vec<Verdict>) -> Result<Vec<Verdict>> {
        let Some(name) = &self.defaults.origin.dataset else {
            return Ok(verdicts);
        };
        let simulated = self.defaults.simulated;

        // Usually the dataset exists and may hold the frames, and then no transaction is needed.
        let is_dataset_simulated = match &self.dataset {
            Some(dataset) if dataset.simulated || !simulated => dataset.simulated,
            _ => {
                let mut tx = self.store.begin().await?;
                let kind = ModelKind::Porosity;
                let dataset =
                    catalog::datasets::claim(&mut tx, self.process(), name, kind, simulated)
                        .await?;
                tx.commit().await?;
                dataset.simulated
            }
        };
        for verdict in &mut verdicts {
            verdict.simulated |= is_dataset_simulated;
        }
        Ok(verdicts)
    }

    fn process(&self) -> &'a str {
        let process = self.model.version.process.as_deref();
        process.unwrap_or(processes::DEFAULT)
    }

    /// The temperature scale with which the model reads a picture.
    async fn find_picture_scale(&self) -> Result<Option<TemperatureScale>> {
        let recipe = self.model.recipe.porosity()?;
        let dataset = self.dataset.as_ref();
        let mut sources = ScaleSources {
            own: self.defaults.scale,
            dataset: dataset.and_then(|dataset| dataset.settings.temperature_scale),
            process: None,
        };
        // The process's scale costs a query, so it is read only if it would be used.
        if sources.resolve().is_none() && recipe.reads_temperatures() {
            let process = processes::get(&self.store.db, self.process()).await?;
            sources.process = process.settings.temperature_scale;
        }
        Ok(recipe.scale(sources.resolve()))
    }
}
