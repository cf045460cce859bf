//! How messages name experiments, runs and models.

use serde::Deserialize;
use uuid::Uuid;

use super::non_empty;
use crate::error::{Code, Error, Result};
use crate::formats::excerpt;
use crate::store::{ExperimentId, LoggedModelId, RunId};

const LOGGED_MODEL_PREFIX: &str = "m-";

/// An id as the client sent it. Clients treat ids as opaque, so a malformed one is reported as not
/// found, and not as invalid.
#[derive(Clone, Debug, Deserialize)]
pub struct Id(String);

impl From<&str> for Id {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl Id {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn to_experiment_id(&self) -> Result<ExperimentId> {
        let number = self.0.parse().map_err(|_| self.not_found("experiment"))?;
        Ok(ExperimentId(number))
    }

    pub fn to_run_id(&self) -> Result<RunId> {
        let uuid = self.0.parse().map_err(|_| self.not_found("run"))?;
        Ok(RunId(uuid))
    }

    pub fn to_logged_model_id(&self) -> Result<LoggedModelId> {
        let digits = self.0.strip_prefix(LOGGED_MODEL_PREFIX);
        let uuid = digits.and_then(|digits| digits.parse().ok());
        let uuid = uuid.ok_or_else(|| self.not_found("logged model"))?;
        Ok(LoggedModelId(uuid))
    }

    /// The UUID by which an artifact URI names a model version.
    pub fn to_version_id(&self) -> Result<Uuid> {
        self.0.parse().map_err(|_| self.not_found("model version"))
    }

    fn not_found(&self, resource: &str) -> Error {
        Code::NotFound.because(format!("there is no {resource} {}", excerpt(&self.0)))
    }
}

/// Writes a UUID as MLflow does: 32 hexadecimal digits without hyphens.
pub fn format_uuid(id: Uuid) -> String {
    id.simple().to_string()
}

/// The inverse of [`Id::to_logged_model_id`].
pub fn format_logged_model_id(id: LoggedModelId) -> String {
    format!("{LOGGED_MODEL_PREFIX}{}", id.0.simple())
}

/// The run that a message names. Current clients send both fields, and old ones only `run_uuid`.
pub fn parse_run_id(run_id: Option<&Id>, run_uuid: Option<&Id>) -> Result<RunId> {
    match run_id.or(run_uuid) {
        Some(id) => id.to_run_id(),
        None => Err(Error::invalid("run_id", "is missing")),
    }
}

/// The run that an optional field names, unless the field is missing or empty.
pub fn parse_optional_run_id(field: &Option<String>) -> Result<Option<RunId>> {
    match non_empty(field) {
        Some(text) => Id::from(text).to_run_id().map(Some),
        None => Ok(None),
    }
}

/// A message about one run.
#[derive(Deserialize)]
pub struct ForRun<T = ()> {
    run_id: Option<Id>,
    run_uuid: Option<Id>,
    /// The message's other fields.
    #[serde(flatten)]
    pub fields: T,
}

impl<T> ForRun<T> {
    pub fn run_id(&self) -> Result<RunId> {
        parse_run_id(self.run_id.as_ref(), self.run_uuid.as_ref())
    }
}

/// A message about one registered model.
#[derive(Deserialize)]
pub struct ForModel<T = ()> {
    /// The model's name.
    pub name: String,
    /// The message's other fields.
    #[serde(flatten)]
    pub fields: T,
}
