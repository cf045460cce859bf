//! From a frame's bytes to a committed verdict.

use std::sync::Arc;

use bytes::Bytes;
use uuid::Uuid;

use super::{compute, compute_if_large};
use crate::catalog;
use crate::error::{Code, Error, Result};
use crate::formats::picture::Picture;
use crate::learn::ModelKind;
use crate::metrics::METRICS;
use crate::porosity::{
    self, Frame, MeltPool, Position, Reason, ScaleSources, TemperatureScale, VerdictLabel,
};
use crate::quality::{self, Evidence};
use crate::serving::{Batcher, LoadedModel, Work};
use crate::store::dispositions::ReviewState;
use crate::store::verdicts::{Origin, Verdict};
use crate::store::{Hash, Store, Tx, datasets, frames, processes};

pub struct VerdictService {
    store: Store,
    commits: Batcher<Commit>,
}

#[derive(Clone)]
pub struct Submission {
    pub file: Bytes,
    pub scale: Option<TemperatureScale>,
    pub origin: Origin,
    pub position: Position,
    pub simulated: bool,
    /// Keep the frame even if nothing else asks for that.
    pub keep: bool,
    /// Whether the verdict is to count for no part.
    pub trial: bool,
}

/// What is left of a frame once it has been read.
struct Reading {
    size: (u32, u32),
    melt_pool: Option<MeltPool>,
    doubt: Option<Reason>,
}

impl VerdictService {
    pub fn new(store: Store) -> Self {
        Self {
            commits: Batcher::spawn("verdicts", 4096, 256, [Commit(store.clone())]),
            store,
        }
    }

    /// Judges a frame, and stores it if it is to be kept. The verdict has yet to be committed.
    pub async fn judge(&self, model: Arc<LoadedModel>, submission: Submission) -> Result<Verdict> {
        let Submission {
            file,
            scale,
            origin,
            position,
            simulated,
            keep,
            trial,
        } = submission;
        origin.check()?;
        let (recipe, process) = (
            model.recipe.porosity()?,
            model
                .version
                .process
                .as_deref()
                .unwrap_or(processes::DEFAULT),
        );
        if origin.part.is_some() || origin.dataset.is_some() {
            catalog::processes::check_may_hold(process, simulated)?;
        }
        let dataset = match &origin.dataset {
            Some(name) => Some(self.dataset(process, name, simulated).await?),
            None => None,
        };
        let scale = if Picture::is_in(&file) {
            self.scale(recipe, process, dataset.as_ref(), scale).await?
        } else {
            None
        };

        let scoring = async {
            let (reader, file) = (model.clone(), file.clone());
            let (reading, inputs) =
                compute(move || read(reader.recipe.porosity()?, &file, scale, &position)).await?;
            Ok((
                reading,
                model
                    .infer(inputs)
                    .await?
                    .first()
                    .copied()
                    .unwrap_or(f32::NAN),
            ))
        };
        // Hashing a frame takes as long as judging it, so an idle core does it meanwhile.
        let hashed = file.clone();
        let hashing = compute_if_large(file.len(), move || Ok(Hash::of(&hashed)));
        let ((reading, score), input_sha256) = tokio::try_join!(biased; scoring, hashing)?;
        let judgement = recipe.judge(score, reading.doubt);

        let blob = if keep
            || judgement.outcome != VerdictLabel::Good
            || origin.part.is_some()
            || dataset.is_some()
        {
            Some(
                self.store
                    .blobs
                    .put(compute(move || frames::pack(&file)).await?)
                    .await?,
            )
        } else {
            None
        };
        Ok(Verdict {
            id: Uuid::now_v7().into(),
            label: judgement.outcome,
            probability: judgement.probability,
            threshold: recipe.threshold,
            reason_code: judgement.reason.as_ref().map(|reason| reason.cause),
            reason: judgement.reason.map(|reason| reason.detail),
            melt_pool: reading.melt_pool,
            model: model.served_by.clone(),
            simulated: simulated
                || model.version.simulated
                || dataset.is_some_and(|dataset| dataset.simulated),
            process: process.into(),
            created_at: chrono::SubsecRound::trunc_subsecs(chrono::Utc::now(), 6),
            input_sha256,
            width_px: reading.size.0,
            height_px: reading.size.1,
            temperature_scale: scale,
            blob,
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

    /// Commits `verdicts`, all or none, together with any others that are waiting.
    pub async fn commit(&self, verdicts: Vec<Verdict>) -> Result<Vec<Verdict>> {
        let verdicts = self.commits.submit(verdicts).await??;
        count(&verdicts);
        Ok(verdicts)
    }

    /// Writes `verdicts` in a transaction of the caller's.
    pub async fn write(&self, tx: &mut Tx, verdicts: &mut [Verdict]) -> Result<()> {
        quality::record(tx, vec![Evidence::Verdicts(verdicts)], Vec::new()).await?;
        count(verdicts);
        Ok(())
    }

    /// The temperature scale with which a model reads a picture.
    async fn scale(
        &self,
        recipe: &porosity::PorosityRecipe,
        process: &str,
        dataset: Option<&datasets::Dataset>,
        own: Option<TemperatureScale>,
    ) -> Result<Option<TemperatureScale>> {
        let dataset = dataset.and_then(|dataset| dataset.settings.temperature_scale);
        let mut sources = ScaleSources {
            own,
            dataset,
            process: None,
        };
        // The query is spared where it could not matter.
        if sources.resolve().is_none() && recipe.reads_temperatures() {
            sources.process = processes::get(&self.store.db, process)
                .await?
                .settings
                .temperature_scale;
        }
        Ok(recipe.scale(sources.resolve()))
    }

    async fn dataset(
        &self,
        process: &str,
        name: &str,
        simulated: bool,
    ) -> Result<datasets::Dataset> {
        if let Some(dataset) = datasets::find(&self.store.db, process, name)
            .await?
            .filter(|dataset| dataset.simulated || !simulated)
        {
            return dataset.of_kind(ModelKind::Porosity);
        }
        let mut tx = self.store.begin().await?;
        let dataset =
            catalog::datasets::claim(&mut tx, process, name, ModelKind::Porosity, simulated)
                .await?;
        tx.commit().await?;
        Ok(dataset)
    }
}

fn count(verdicts: &[Verdict]) {
    for verdict in verdicts {
        METRICS
            .verdicts
            .get_or_create(&[
                ("process", verdict.process.clone()),
                ("label", <&str>::from(verdict.label).into()),
            ])
            .inc();
    }
}

pub fn not_kept() -> Error {
    Code::Conflict.because(
        "this verdict's frame is not kept; send a frame with keep, a part or a dataset to keep it",
    )
}

/// Also gives the model's inputs.
fn read(
    recipe: &porosity::PorosityRecipe,
    file: &[u8],
    scale: Option<TemperatureScale>,
    position: &Position,
) -> Result<(Reading, Vec<f32>)> {
    let frame = Frame::decode(file, scale)?;
    let prepared = recipe.preprocessing.prepare(&frame, position)?;
    let reading = Reading {
        size: (frame.grid.width as u32, frame.grid.height as u32),
        melt_pool: frame.melt_pool(recipe.preprocessing.isotherm_c),
        doubt: recipe.doubt(&prepared),
    };
    Ok((reading, recipe.preprocessing.inputs(&prepared)))
}

/// Verdicts that gather while one commit is being flushed share the next.
struct Commit(Store);

impl Work for Commit {
    type Item = Vec<Verdict>;
    type Output = Result<Vec<Verdict>>;

    async fn run(&mut self, requests: Vec<Vec<Verdict>>) -> Result<Vec<Self::Output>> {
        let sizes: Vec<usize> = requests.iter().map(Vec::len).collect();
        let mut all: Vec<Verdict> = requests.into_iter().flatten().collect();
        let is_committed = match quality::commit_verdicts(&self.0, &mut all).await {
            Ok(()) => true,
            Err(error) if sizes.len() == 1 || error.code.status() >= 500 => return Err(error),
            // One request is at fault, as when its process has just been deleted. The others must not fail with it.
            Err(_) => false,
        };
        let mut all = all.into_iter();
        let mut outcomes = Vec::new();
        for size in sizes {
            let mut own: Vec<Verdict> = all.by_ref().take(size).collect();
            let outcome = if is_committed {
                Ok(())
            } else {
                quality::commit_verdicts(&self.0, &mut own).await
            };
            outcomes.push(outcome.map(|()| own));
        }
        Ok(outcomes)
    }
}
