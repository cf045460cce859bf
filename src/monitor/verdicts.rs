//! From a frame's bytes to a committed verdict.

use std::sync::Arc;

use bytes::Bytes;
use uuid::Uuid;

use super::{compute, compute_if_large, quality};
use crate::error::{Code, Error, Result};
use crate::formats::picture::Picture;
use crate::learn::Kind;
use crate::metrics::METRICS;
use crate::porosity::{self, Frame, MeltPool, Outcome, Position, Reason, TemperatureScale};
use crate::serving::{Batcher, Loaded, Work};
use crate::store::verdicts::{self, Origin, Verdict};
use crate::store::{Hash, Store, Tx, datasets, frames, processes, workpieces};

pub struct Verdicts {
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
}

/// What is left of a frame once it has been read.
struct Reading {
    size: (u32, u32),
    melt_pool: Option<MeltPool>,
    doubt: Option<Reason>,
}

impl Verdicts {
    pub fn new(store: Store) -> Self {
        Self { commits: Batcher::spawn("verdicts", 4096, 256, [Commit(store.clone())]), store }
    }

    /// Judges a frame, and stores it if it is to be kept. The verdict has yet to be committed.
    pub async fn judge(&self, model: Arc<Loaded>, submission: Submission) -> Result<Verdict> {
        let Submission { file, scale, origin, position, simulated, keep } = submission;
        origin.check()?;
        let (recipe, process) =
            (model.recipe.porosity()?, model.version.process.as_deref().unwrap_or(processes::DEFAULT));
        let dataset = match &origin.dataset {
            Some(name) => Some(self.dataset(process, name, simulated).await?),
            None => None,
        };
        let mut scale = scale.or(dataset.as_ref().and_then(|dataset| dataset.settings.temperature_scale));
        if !Picture::is_in(&file) {
            scale = None;
        } else if scale.is_none() && recipe.needs_temperatures() {
            scale = processes::get(&self.store.db, process)
                .await?
                .settings
                .temperature_scale
                .or(recipe.temperature_scale);
        }

        let scoring = async {
            let (reader, file) = (model.clone(), file.clone());
            let (reading, inputs) =
                compute(move || read(reader.recipe.porosity()?, &file, scale, &position)).await?;
            Ok((reading, model.infer(inputs).await?.first().copied().unwrap_or(f32::NAN)))
        };
        // Hashing a frame takes as long as judging it, so an idle core does it meanwhile.
        let hashed = file.clone();
        let hashing = compute_if_large(file.len(), move || Ok(Hash::of(&hashed)));
        let ((reading, score), input_sha256) = tokio::try_join!(biased; scoring, hashing)?;
        let judgement = recipe.judge(score, reading.doubt);

        let blob = if keep || judgement.outcome != Outcome::Good || origin.part.is_some() || dataset.is_some()
        {
            Some(self.store.blobs.put(compute(move || frames::pack(&file)).await?).await?)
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
            ct_label: None,
            disposition: None,
        })
    }

    /// Commits `verdicts`, all or none, together with any others that are waiting.
    pub async fn commit(&self, verdicts: &[Verdict]) -> Result<()> {
        self.commits.submit(verdicts.to_vec()).await.map(|()| count(verdicts))
    }

    /// Writes `verdicts` in a transaction of the caller's.
    pub async fn write(&self, tx: &mut Tx, verdicts: &[Verdict]) -> Result<()> {
        write(tx, verdicts).await.map(|()| count(verdicts))
    }

    async fn dataset(&self, process: &str, name: &str, simulated: bool) -> Result<datasets::Dataset> {
        if let Some(dataset) = datasets::find(&self.store.db, process, name)
            .await?
            .filter(|dataset| dataset.simulated || !simulated)
        {
            return dataset.of_kind(Kind::Porosity);
        }
        let mut tx = self.store.begin().await?;
        let dataset = datasets::claim(&mut tx, process, name, Kind::Porosity, simulated).await?;
        tx.commit().await?;
        Ok(dataset)
    }
}

/// A frame that arrives after its part was closed may change the part's result.
async fn write(tx: &mut Tx, verdicts: &[Verdict]) -> Result<()> {
    let closed =
        workpieces::lock_closed(tx, &Vec::from_iter(verdicts.iter().filter_map(Verdict::part))).await?;
    verdicts::insert(&mut **tx, verdicts).await?;
    quality::retell(tx, &closed).await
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
    Code::Conflict
        .because("this verdict's frame is not kept; send a frame with keep, a part or a dataset to keep it")
}

/// Also gives the model's inputs.
fn read(
    recipe: &porosity::Recipe,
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
    type Output = ();

    async fn run(&mut self, items: Vec<Vec<Verdict>>) -> Result<Vec<()>> {
        let (done, verdicts) = (vec![(); items.len()], Vec::from_iter(items.into_iter().flatten()));
        // A lone statement saves the round trips of a transaction.
        if verdicts.iter().all(|verdict| verdict.part().is_none()) {
            return verdicts::insert(&self.0.db, &verdicts).await.map(|()| done);
        }
        let mut tx = self.0.begin().await?;
        write(&mut tx, &verdicts).await?;
        Ok(tx.commit().await.map(|()| done)?)
    }
}
