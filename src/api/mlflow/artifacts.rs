//! Listing, downloading, uploading and deleting the files of runs, logged models and versions.

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::locations::{self, Location, Owner};
use super::wire::{ForRun, JsonResult, Message, empty_response};
use crate::api::access::{Admin, Reader, Trainer};
use crate::api::extract::{FileBody, Path};
use crate::api::{App, v1};
use crate::error::{Code, Result};
use crate::jobs::train::RESERVED_ARTIFACTS;
use crate::store::artifacts::{self, Artifact};
use crate::store::audit::Action;
use crate::store::logged_models;
use crate::store::models::versions;
use crate::store::runs::external::{self, TrainedBy};
use crate::store::{Paging, runs};

#[derive(Deserialize)]
pub struct Folder {
    #[serde(default)]
    path: String,
}

/// Lists the folder at an artifact URI. The paths in the response are relative to that folder.
pub(crate) async fn list(
    _: Reader,
    State(app): State<App>,
    Message(folder): Message<Folder>,
) -> JsonResult {
    let location = Location::parse(&folder.path)?;
    // This refuses a run or a version that does not exist.
    match location.owner {
        Owner::Run(id) => {
            runs::get(&app.store.db, id).await?;
        }
        Owner::Version(id) => {
            versions::get_by_id(&app.store.db, id).await?;
        }
        Owner::LoggedModel(_) => {}
    }

    let files = list_folder(&app, location.owner_id(), &location.path, "").await?;
    Ok(Json(json!({ "files": files })))
}

/// Lists a folder of a run. The paths in the response are relative to the run's root folder.
pub(crate) async fn list_for_run(
    _: Reader,
    State(app): State<App>,
    Message(request): Message<ForRun<Folder>>,
) -> JsonResult {
    let run = runs::get(&app.store.db, request.run_id()?).await?;
    let folder = request.fields.path.trim_matches('/');
    let prefix = if folder.is_empty() {
        String::new()
    } else {
        format!("{folder}/")
    };

    let root_uri = locations::run_uri(&run);
    let files = list_folder(&app, run.id.0, folder, &prefix).await?;
    Ok(Json(json!({ "root_uri": root_uri, "files": files })))
}

/// Describes each file and folder directly inside `folder`, with `prefix` before its name.
async fn list_folder(app: &App, owner: Uuid, folder: &str, prefix: &str) -> Result<Value> {
    let page = artifacts::list_folder(&app.store.db, owner, folder, &Paging::ALL).await?;
    // The client refuses a whole listing for one such name, which an earlier release may have stored.
    let mut children = page.items;
    children.retain(|child| artifacts::is_safe_path(&child.name));

    let entries = children.into_iter().map(|child| {
        let path = format!("{prefix}{}", child.name);
        match child.size_bytes {
            Some(size) => json!({ "path": path, "is_dir": false, "file_size": size }),
            None => json!({ "path": path, "is_dir": true }),
        }
    });
    Ok(entries.collect())
}

pub(crate) async fn download(
    _: Reader,
    State(app): State<App>,
    Path(path): Path<String>,
) -> Result<Response> {
    let location = Location::parse(&path)?;
    let file =
        artifacts::get_as_decoded(&app.store.db, location.owner_id(), &location.path).await?;
    let blob = app.store.blobs.read(&file.sha256).await?;
    Ok(v1::download_blob(blob))
}

pub(crate) async fn upload(
    _: Trainer,
    State(app): State<App>,
    Path(path): Path<String>,
    body: FileBody,
) -> JsonResult {
    let location = Location::parse(&path)?;
    check_is_writable(&app, &location).await?;
    artifacts::check_path(&location.path)?;

    let file = Artifact::of_blob(&location.path, body.store(&app.store.blobs).await?);
    let mut tx = app.store.begin().await?;
    artifacts::put_unless_conflicting(&mut tx, location.owner_id(), file).await?;
    if let Owner::Run(run) = location.owner {
        external::mark_heard(&mut *tx, run).await?;
    }
    tx.commit().await?;
    Ok(empty_response())
}

pub(crate) async fn delete(
    Admin(caller): Admin,
    State(app): State<App>,
    Path(path): Path<String>,
) -> JsonResult {
    let location = Location::parse(&path)?;
    check_is_writable(&app, &location).await?;

    let mut tx = app.store.begin().await?;
    artifacts::delete(&mut *tx, location.owner_id(), &location.path).await?;
    let subject = format!("artifact {path}");
    caller
        .record_and_commit(tx, Action::Delete, subject, json!({}))
        .await?;
    Ok(empty_response())
}

/// Refuses a location that is immutable, or whose owner is missing or deleted.
async fn check_is_writable(app: &App, location: &Location) -> Result<()> {
    match location.owner {
        Owner::Version(_) => Err(Code::Conflict.because("a version's files never change")),
        Owner::LoggedModel(id) => {
            logged_models::get(&app.store.db, id).await?;
            Ok(())
        }
        Owner::Run(id) => {
            let trained_by = external::check_active(&app.store.db, id).await?;
            if trained_by == TrainedBy::Meltwatch && covers_training_files(&location.path) {
                let detail = "Meltwatch trained this run, and the files that it wrote never change";
                return Err(Code::Conflict.because(detail));
            }
            Ok(())
        }
    }
}

/// Whether `path` is a run's root folder, or lies in what Meltwatch's own training writes.
fn covers_training_files(path: &str) -> bool {
    let first_segment = path.split('/').next().unwrap_or_default();
    first_segment.is_empty() || RESERVED_ARTIFACTS.contains(&first_segment)
}
