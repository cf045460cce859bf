//! What all requests for verdicts share: their query, and judging and committing their frames.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use bytes::Bytes;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::api::App;
use crate::api::extract::Queries;
use crate::api::idempotency::Idempotency;
use crate::api::v1::params::{ModelChoice, PositionQuery, Provenance, TemperatureScaleQuery};
use crate::error::{Error, Result};
use crate::learn::ModelKind;
use crate::monitor::batch::{Batch, BatchFrame};
use crate::monitor::judging::Submission;
use crate::monitor::verdicts::count_in_metrics;
use crate::store::keys::Caller;
use crate::store::verdicts::{Origin, Verdict};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct VerdictOptions {
    /// Keep the frame even if it is good, so that it can be explained and labelled.
    #[serde(default)]
    keep: bool,
    /// Only try the model: the verdict counts for no part, and joins no review queue. The verdict
    /// of a model other than the champion is always a trial.
    #[serde(default)]
    trial: bool,
}

type VerdictQuery = (
    ModelChoice,
    Origin,
    PositionQuery,
    TemperatureScaleQuery,
    Provenance,
    VerdictOptions,
);

/// A request for verdicts, apart from its body.
pub struct VerdictRequest {
    app: App,
    idempotency: Idempotency,
    choice: ModelChoice,
    /// What the query says about all frames. Its file is empty.
    defaults: Submission,
}

impl FromRequestParts<App> for VerdictRequest {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let Queries(query) = Queries::<VerdictQuery>::from_request_parts(parts, app).await?;
        let (choice, origin, position, scale, provenance, options) = query;
        let defaults = Submission {
            file: Bytes::new(),
            scale: scale.to_scale()?,
            origin,
            position: position.to_position()?,
            name: position.name,
            simulated: provenance.simulated,
            keep: options.keep,
            trial: options.trial,
        };
        let idempotency = Idempotency::from_request_parts(parts, app).await?;
        Ok(Self {
            app: app.clone(),
            idempotency,
            choice,
            defaults,
        })
    }
}

impl VerdictRequest {
    /// Judges the only frame in `frames`, and refuses any other number of them.
    pub async fn judge_one(self, caller: &Caller, frames: Vec<BatchFrame>) -> Result<Verdict> {
        if frames.len() != 1 {
            let detail = "must be sent exactly once; /porosity/batches takes more";
            return Err(Error::invalid("frame", detail));
        }
        let batch = Batch::new(frames, self.defaults.clone())?;
        let mut verdicts = self.judge_and_commit(caller, batch).await?;
        Ok(verdicts.swap_remove(0))
    }

    /// Judges `files`, each of which is a frame or a stack of frames.
    pub async fn judge_all(self, caller: &Caller, files: Vec<BatchFrame>) -> Result<Vec<Verdict>> {
        let batch = Batch::with_stacks(files, self.defaults.clone()).await?;
        self.judge_and_commit(caller, batch).await
    }

    /// The verdicts are committed together, or not at all.
    async fn judge_and_commit(self, caller: &Caller, batch: Batch) -> Result<Vec<Verdict>> {
        let Self {
            app,
            idempotency,
            choice,
            ..
        } = self;

        if !idempotency.has_key() {
            // Without a key to store, the verdicts can share a commit with those of other requests.
            let verdicts = judge_batch(&app, &choice, caller, batch).await?;
            return app.verdicts.commit(verdicts).await;
        }

        let idempotency = idempotency.with_body(&batch.fingerprint())?;
        let create = async {
            let mut verdicts = judge_batch(&app, &choice, caller, batch).await?;
            let mut tx = app.store.begin().await?;
            app.verdicts.write(&mut tx, &mut verdicts).await?;
            Ok((tx, verdicts))
        };
        let outcome = idempotency.create_or_replay(create).await?;
        if outcome.took_effect {
            count_in_metrics(&outcome.response);
        }
        Ok(outcome.response)
    }
}

/// Judges `batch` with the chosen model. The verdicts are not committed yet.
async fn judge_batch(
    app: &App,
    choice: &ModelChoice,
    caller: &Caller,
    batch: Batch,
) -> Result<Vec<Verdict>> {
    let model = choice.load(app, ModelKind::Porosity).await?;
    let is_champion = choice.is_champion(app, &model);
    batch
        .judge(&app.verdicts, caller, &model, is_champion)
        .await
}
