//! Artifact URIs, by which MLflow's client names the files of runs, logged models and versions.
//!
//! | Owner | URI after `mlflow-artifacts:/` |
//! |---|---|
//! | A run | `<experiment>/<run>/artifacts` |
//! | A logged model | `<experiment>/models/<logged model>/artifacts` |
//! | A model version | `versions/<version's UUID>/artifacts` |

use uuid::Uuid;

use super::wire::{Id, format_logged_model_id, format_uuid};
use crate::error::{Code, Result};
use crate::store::logged_models::LoggedModel;
use crate::store::models::ModelVersion;
use crate::store::runs::Run;
use crate::store::{LoggedModelId, RunId};

/// The scheme that makes MLflow's client send artifacts through the tracking server.
pub const SCHEME: &str = "mlflow-artifacts:/";

pub fn run_uri(run: &Run) -> String {
    let id = format_uuid(run.id.0);
    format!("{SCHEME}{}/{id}/artifacts", run.experiment_id)
}

pub fn logged_model_uri(model: &LoggedModel) -> String {
    let id = format_logged_model_id(model.id);
    format!("{SCHEME}{}/models/{id}/artifacts", model.experiment_id)
}

pub fn version_uri(version: &ModelVersion) -> String {
    let id = format_uuid(version.id);
    format!("{SCHEME}versions/{id}/artifacts")
}

/// What an artifact belongs to.
#[derive(Clone, Copy)]
pub enum Owner {
    Run(RunId),
    LoggedModel(LoggedModelId),
    Version(Uuid),
}

/// A file or a folder among an owner's artifacts.
pub struct Location {
    pub owner: Owner,
    /// Relative to the owner's root folder, for which it is empty.
    pub path: String,
}

impl Location {
    /// The folder that holds all of `owner`'s artifacts.
    pub fn root(owner: Owner) -> Self {
        Self {
            owner,
            path: String::new(),
        }
    }

    /// Parses what follows [`SCHEME`] in a URI. The experiment is ignored, since the owner's id is
    /// unique without it.
    pub fn parse(text: &str) -> Result<Self> {
        let segments: Vec<&str> = text
            .split('/')
            .filter(|segment| !matches!(*segment, "" | "."))
            .collect();

        let (owner, path) = match &segments[..] {
            ["versions", id, "artifacts", path @ ..] => {
                let id = Id::from(*id).to_version_id()?;
                (Owner::Version(id), path)
            }
            [_experiment, "models", id, "artifacts", path @ ..] => {
                let id = Id::from(*id).to_logged_model_id()?;
                (Owner::LoggedModel(id), path)
            }
            [_experiment, id, "artifacts", path @ ..] => {
                let id = Id::from(*id).to_run_id()?;
                (Owner::Run(id), path)
            }
            _ => {
                return Err(Code::NotFound.because(
                    "artifacts lie under a run's, a logged model's or a version's artifact URI",
                ));
            }
        };
        Ok(Self {
            owner,
            path: path.join("/"),
        })
    }

    /// The id under which the store keeps the owner's artifacts.
    pub fn owner_id(&self) -> Uuid {
        match self.owner {
            Owner::Run(id) => id.0,
            Owner::LoggedModel(id) => id.0,
            Owner::Version(id) => id,
        }
    }
}
