//! Adds a version to the registry, and decides whether it counts as trained by Meltwatch.

use sqlx::types::Json;
use uuid::Uuid;

use super::{ModelVersion, get_by_id};
use crate::error::{Code, Error, Result};
use crate::store::artifacts::{self, Artifact};
use crate::store::models::{Annotations, CHANNEL, ModelPurpose};
use crate::store::{RunId, Tx, check_name, notify};

/// The path of the ONNX file among the artifacts of a run that Meltwatch trained.
pub const MODEL_FILE: &str = "model.onnx";

/// A version that is yet to be registered.
#[derive(Clone, Debug, Default)]
pub struct NewVersion {
    pub model: String,
    /// `None` if the model belongs to no process.
    pub purpose: Option<ModelPurpose>,
    /// The run that the version is said to come from. It is ignored if no such run exists.
    pub run: Option<RunId>,
    pub files: Vec<Artifact>,
    /// The file that is served. It must not depend on any other file.
    pub onnx: Option<Artifact>,
    /// The version is also marked as simulated if its run is.
    pub simulated: bool,
    /// Whether it is a porosity model that has seen no CT result.
    pub label_free: bool,
    pub annotations: Annotations,
    pub source: Option<String>,
    pub run_link: Option<String>,
}

impl NewVersion {
    fn size_bytes(&self) -> i64 {
        match &self.onnx {
            Some(onnx) => onnx.size_bytes,
            None => self.files.iter().map(|file| file.size_bytes).sum(),
        }
    }
}

/// Adds a model's next version, and creates the model if it does not exist.
///
/// Scores decide promotions. So the version takes its run's metrics as scores only if Meltwatch
/// trained this exact file in that run, for the same process and kind. Otherwise it counts as
/// uploaded, and has no scores until it is evaluated.
pub(crate) async fn register(tx: &mut Tx, new: &NewVersion) -> Result<ModelVersion> {
    check_name("model", &new.model)?;
    new.annotations.check()?;

    let Some(id) = insert(tx, new).await? else {
        return Err(name_taken_error(&new.model));
    };
    artifacts::put(&mut **tx, id, &new.files).await?;
    notify(&mut **tx, CHANNEL).await?;

    get_by_id(&mut **tx, id).await
}

/// Returns the new version's id, or `None` if the model exists and does not belong to the process
/// that `new` names.
async fn insert(tx: &mut Tx, new: &NewVersion) -> Result<Option<Uuid>> {
    let process = new.purpose.as_ref().map(|purpose| &purpose.process);
    let kind = new.purpose.as_ref().map(|purpose| purpose.kind);
    let onnx_hash = new.onnx.as_ref().map(|file| &file.sha256.0);

    // `model` draws the next version number. `training_run` has a row only if Meltwatch trained
    // this file in the given run.
    let query = sqlx::query_scalar!(
        "with model as (
             insert into registered_models as old (name, process, kind, last_version)
             values ($1, $2, $3, 1)
             on conflict (name) do update
             set last_version = old.last_version + 1, updated_at = now()
             where old.process is not distinct from $2
             returning last_version
         ), training_run as (
             select id
             from runs
             join artifacts on owner = id
             where id = $4 and (process, kind, path, blob) = ($2, $3, $12, $5)
         )
         insert into model_versions (
             model, version, run_id, blob, size_bytes,
             simulated,
             description, tags, source, run_link, label_free,
             uploaded,
             scores
         )
         select $1, last_version, (select id from runs where id = $4), $5, $6,
                $7 or exists (select from runs where id = $4 and simulated),
                $8, $9, $10, $11, $13,
                not exists (select from training_run),
                (
                    select jsonb_object_agg(key, value)
                    from latest_metrics
                    join training_run on id = run_id
                )
         from model
         returning id",
        new.model,
        process,
        kind as _,
        new.run as _,
        onnx_hash,
        new.size_bytes(),
        new.simulated,
        new.annotations.description,
        Json(&new.annotations.tags) as _,
        new.source,
        new.run_link,
        MODEL_FILE,
        new.label_free
    );
    Ok(query.fetch_optional(&mut **tx).await?)
}

/// The error for a process whose model cannot be created, because another model has its name.
pub fn name_taken_error(model: &str) -> Error {
    Code::NameTaken.because(format!(
        "the process needs the name {model} for its model, and another model has it; \
         rename that one"
    ))
}
