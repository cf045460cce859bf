//! Making a model version of a finished run, and promoting it.

use serde::{Deserialize, Serialize};

use super::Training;
use crate::error::{Code, Error, Result, require};
use crate::jobs::Attempt;
use crate::learn::Metrics;
use crate::porosity::train::LABELS_USED_METRIC;
use crate::serving::{Approval, Contender, ModelRecipe, Provenance};
use crate::store::artifacts::{self, Artifact};
use crate::store::keys::Caller;
use crate::store::models::versions::{self, MODEL_FILE, NewVersion};
use crate::store::models::{self, ModelPurpose, ModelVersion};
use crate::store::{RunId, Tx, runs};

/// The result of a training job, which says what became of the promotion.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TrainingResult {
    pub promoted: bool,
    /// Why the promotion was refused, if one was asked for.
    pub refusal: Option<String>,
    /// How the promoted model compared with the previous champion.
    pub comparison: Option<String>,
}

/// Makes a version of `model` from a run's ONNX file. The file needs no further check, because it
/// passed the parity check before it was stored.
pub(crate) async fn register(tx: &mut Tx, model: &str, run: RunId) -> Result<ModelVersion> {
    let run = runs::get(&mut **tx, run).await?;
    let file = artifacts::get(&mut **tx, run.id.0, MODEL_FILE).await?;

    let purpose = ModelPurpose::from_columns(run.process, run.kind);
    let is_run_of_model = purpose
        .as_ref()
        .is_some_and(|purpose| models::name_for(&purpose.process, purpose.kind) == model);
    let detail = "is of another process or kind than this model";
    require(is_run_of_model, "run_id", detail)?;

    let labels_used = run.metrics.get(LABELS_USED_METRIC);
    let version = NewVersion {
        model: model.into(),
        purpose,
        run: Some(run.id),
        files: vec![file.clone()],
        onnx: Some(file),
        label_free: labels_used.is_some_and(|count| count.0 == 0.0),
        ..NewVersion::default()
    };
    versions::register(tx, &version).await
}

impl Training {
    /// Asks whether the trained model, which is among `files`, may become the champion of `model`.
    pub(super) async fn seek_approval(
        &self,
        attempt: &Attempt,
        model: &str,
        scores: &Metrics,
        files: &[Artifact],
    ) -> Result<Approval> {
        let Some(file) = files.iter().find(|file| file.path == MODEL_FILE) else {
            return Err(Error::internal("the training left no model"));
        };
        let onnx = attempt.store.blobs.get(&file.sha256).await?;
        let (recipe, simulated) = ModelRecipe::read(&onnx)?;

        let candidate = Contender {
            onnx,
            recipe,
            scores: scores.clone(),
            simulated,
            provenance: Provenance::Trained {
                snapshots: self.inputs.snapshots.clone(),
                files: files.to_vec(),
            },
        };
        Approval::seek(
            &attempt.store,
            &attempt.runtime,
            model,
            candidate,
            self.force,
        )
        .await
    }

    /// Promotes `version` if it was approved. A refusal does not fail the job, since the version is
    /// still of use, but becomes part of the result.
    pub(super) async fn promote_if_approved(
        &self,
        tx: &mut Tx,
        version: &ModelVersion,
        approval: Result<Approval>,
    ) -> Result<TrainingResult> {
        let approval = match approval {
            Ok(approval) => approval,
            Err(error) => return refusal_as_result(error),
        };

        let promoter = self.promoter.clone().unwrap_or_else(Caller::local);
        if let Err(error) = approval.promote(tx, &promoter, version).await {
            return refusal_as_result(error);
        }
        Ok(TrainingResult {
            promoted: true,
            refusal: None,
            comparison: approval.comparison().map(String::from),
        })
    }
}

/// Turns a refused promotion into the job's result, and passes any other error on.
fn refusal_as_result(error: Error) -> Result<TrainingResult> {
    if error.code != Code::PromotionRefused {
        return Err(error);
    }
    Ok(TrainingResult {
        promoted: false,
        refusal: Some(error.detail),
        comparison: None,
    })
}
