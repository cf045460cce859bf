//! The files of runs, logged models and versions, as `mlflow-artifacts:` URIs name them.

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::runs::Of;
use super::wire::{Answer, Call, Id, done, hex};
use crate::api::App;
use crate::api::access::{Admin, Reader, Trainer};
use crate::api::extract::{LimitedBody, Path};
use crate::api::v1::download as attachment;
use crate::error::{Code, Result};
use crate::jobs::train::OWN_FILES;
use crate::limits;
use crate::store::artifacts::{self, Artifact, Child};
use crate::store::audit::Action;
use crate::store::logged_models::{self, LoggedModel};
use crate::store::models::ModelVersion;
use crate::store::runs::{self, Run, outside};
use crate::store::{LoggedModelId, RunId};

pub const SCHEME: &str = "mlflow-artifacts:/";

pub fn uri_of_run(run: &Run) -> String {
    format!("{SCHEME}{}/{}/artifacts", run.experiment_id, hex(run.id.0))
}

pub fn uri_of_logged_model(model: &LoggedModel) -> String {
    format!(
        "{SCHEME}{}/models/m-{}/artifacts",
        model.experiment_id,
        hex(model.id.0)
    )
}

pub fn uri_of_version(version: &ModelVersion) -> String {
    format!("{SCHEME}versions/{}/artifacts", hex(version.id))
}

#[derive(Clone, Copy)]
pub enum Owner {
    Run(RunId),
    LoggedModel(LoggedModelId),
    Version(Uuid),
}

/// A file or a folder of some owner's.
pub struct Location {
    pub owner: Owner,
    pub path: String,
}

impl Location {
    /// Reads what follows [`SCHEME`].
    pub fn parse(text: &str) -> Result<Self> {
        let names: Vec<&str> = text
            .split('/')
            .filter(|name| !matches!(*name, "" | "."))
            .collect();
        let (owner, path) = match &names[..] {
            ["versions", id, "artifacts", path @ ..] => {
                (Owner::Version(id.parse().unwrap_or_default()), path)
            }
            [_, "models", id, "artifacts", path @ ..] => {
                (Owner::LoggedModel(Id((*id).into()).logged_model()?), path)
            }
            [_, id, "artifacts", path @ ..] => (Owner::Run(Id((*id).into()).run()?), path),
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

    pub fn owner_id(&self) -> Uuid {
        match self.owner {
            Owner::Run(RunId(id)) | Owner::LoggedModel(LoggedModelId(id)) | Owner::Version(id) => {
                id
            }
        }
    }

    async fn check_is_writable(&self, app: &App) -> Result<()> {
        let top = self.path.split('/').next().unwrap_or_default();
        match self.owner {
            Owner::Version(_) => Err(Code::Conflict.because("a version's files never change")),
            Owner::LoggedModel(id) => logged_models::get(&app.store.db, id).await.map(drop),
            Owner::Run(id)
                if outside::check_active(&app.store.db, id).await?
                    && (top.is_empty() || OWN_FILES.contains(&top)) =>
            {
                Err(Code::Conflict.because(
                    "Meltwatch trained this run, and the files that it wrote never change",
                ))
            }
            Owner::Run(_) => Ok(()),
        }
    }
}

#[derive(Deserialize)]
pub struct Folder {
    #[serde(default)]
    path: String,
}

/// Each child's name comes after `prefix`.
async fn children(app: &App, owner: Uuid, folder: &str, prefix: &str) -> Result<Value> {
    let describe = |Child { name, size_bytes }| match size_bytes {
        Some(size) => {
            json!({ "path": format!("{prefix}{name}"), "is_dir": false, "file_size": size })
        }
        None => json!({ "path": format!("{prefix}{name}"), "is_dir": true }),
    };
    Ok(artifacts::children(&app.store.db, owner, folder)
        .await?
        .into_iter()
        .map(describe)
        .collect())
}

pub async fn list(_: Reader, State(app): State<App>, Call(folder): Call<Folder>) -> Answer {
    let at = Location::parse(&folder.path)?;
    Ok(Json(
        json!({ "files": children(&app, at.owner_id(), &at.path, "").await? }),
    ))
}

pub async fn list_of_run(_: Reader, State(app): State<App>, Call(of): Call<Of<Folder>>) -> Answer {
    let (run, folder) = (
        runs::get(&app.store.db, of.id()?).await?,
        of.rest.path.trim_matches('/'),
    );
    let prefix = if folder.is_empty() {
        String::new()
    } else {
        format!("{folder}/")
    };
    Ok(Json(
        json!({ "root_uri": uri_of_run(&run), "files": children(&app, run.id.0, folder, &prefix).await? }),
    ))
}

pub async fn download(
    _: Reader,
    State(app): State<App>,
    Path(path): Path<String>,
) -> Result<Response> {
    let at = Location::parse(&path)?;
    app.store
        .blobs
        .get(
            &artifacts::get(&app.store.db, at.owner_id(), &at.path)
                .await?
                .sha256,
        )
        .await
        .map(attachment)
}

pub async fn upload(
    _: Trainer,
    State(app): State<App>,
    Path(path): Path<String>,
    body: LimitedBody<{ limits::FILE_BYTES }>,
) -> Answer {
    let at = Location::parse(&path)?;
    at.check_is_writable(&app).await?;
    let file = Artifact::store(&app.store.blobs, &at.path, body.bytes.clone()).await?;
    artifacts::check_is_free(&app.store.db, at.owner_id(), &at.path).await?;
    artifacts::put(&app.store.db, at.owner_id(), &[file])
        .await
        .map(done)
}

pub async fn delete(
    Admin(caller): Admin,
    State(app): State<App>,
    Path(path): Path<String>,
) -> Answer {
    let at = Location::parse(&path)?;
    at.check_is_writable(&app).await?;
    let mut tx = app.store.begin().await?;
    artifacts::delete(&mut *tx, at.owner_id(), &at.path).await?;
    caller
        .commit(tx, Action::Delete, format!("artifact {path}"), json!({}))
        .await
        .map(done)
}
