use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use utoipa::IntoParams;

use crate::api::access::{Admin, Reader};
use crate::api::extract::{JsonBody, Path, Query};
use crate::api::{App, Routes};
use crate::error::{Code, Error, Result};
use crate::store::audit::Action;
use crate::store::keys::Caller;
use crate::store::processes::{self, Process, ProcessSettings};
use crate::store::{Page, Paging, Tx};

pub fn routes() -> Routes {
    routes![
        list_processes,
        get_process,
        put_process,
        update_process,
        delete_process,
        remove_demo
    ]
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Insistence {
    /// Delete it even if it has real parts, whose results and evidence go with it.
    #[serde(default)]
    force: bool,
}

/// List processes.
#[utoipa::path(get, path = "/processes", tag = "processes", params(Paging), responses((status = OK, description = "A page", body = Page<Process>)))]
async fn list_processes(
    _: Reader,
    State(app): State<App>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Process>>> {
    processes::list(&app.store.db, &paging).await.map(Json)
}

/// Read a process.
#[utoipa::path(get, path = "/processes/{name}", tag = "processes", params(("name" = String, Path)),
    responses((status = OK, description = "The process", body = Process)))]
async fn get_process(
    _: Reader,
    State(app): State<App>,
    Path(name): Path<String>,
) -> Result<Json<Process>> {
    processes::get(&app.store.db, &name).await.map(Json)
}

/// Create a process, or replace its settings.
///
/// A setting that is left out gets its default. Models keep the settings with which they were trained.
#[utoipa::path(put, path = "/processes/{name}", tag = "processes", params(("name" = String, Path)), request_body = ProcessSettings,
    responses((status = OK, description = "The process", body = Process)))]
async fn put_process(
    Admin(caller): Admin,
    State(app): State<App>,
    Path(name): Path<String>,
    JsonBody(settings): JsonBody<ProcessSettings>,
) -> Result<Json<Process>> {
    set(app.store.begin().await?, &caller, &name, &settings).await
}

/// Change some of a process's settings.
///
/// Those that are left out stay as they are, and null removes one that is optional.
#[utoipa::path(patch, path = "/processes/{name}", tag = "processes", params(("name" = String, Path)), request_body = ProcessSettings,
    responses((status = OK, description = "The process", body = Process)))]
async fn update_process(
    Admin(caller): Admin,
    State(app): State<App>,
    Path(name): Path<String>,
    JsonBody(changes): JsonBody<Map<String, Value>>,
) -> Result<Json<Process>> {
    let mut tx = app.store.begin().await?;
    let mut settings = json!(processes::lock(&mut tx, &name).await?.settings);
    for (setting, value) in changes {
        settings[setting] = value;
    }
    let settings = JsonBody::<ProcessSettings>::read(&serde_json::to_vec(&settings)?)?;
    set(tx, &caller, &name, &settings).await
}

async fn set(
    mut tx: Tx,
    caller: &Caller,
    name: &str,
    settings: &ProcessSettings,
) -> Result<Json<Process>> {
    let process = processes::put(&mut *tx, name, settings).await?;
    let mut detail = json!(settings);
    detail["process"] = name.into();
    caller
        .commit(tx, Action::Change, format!("process {name}"), detail)
        .await?;
    Ok(Json(process))
}

/// Delete a process and all that belongs to it.
///
/// Only the audit log keeps its entries. The process `default` cannot be deleted.
#[utoipa::path(delete, path = "/processes/{name}", tag = "processes", params(("name" = String, Path), Insistence),
    responses((status = NO_CONTENT, description = "Deleted")))]
async fn delete_process(
    Admin(caller): Admin,
    State(app): State<App>,
    Path(name): Path<String>,
    Query(Insistence { force }): Query<Insistence>,
) -> Result<StatusCode> {
    if name == processes::DEFAULT {
        return Err(Error::invalid(
            "name",
            "the process default cannot be deleted",
        ));
    }
    let mut tx = app.store.begin().await?;
    processes::lock_for_deletion(&mut tx, &name).await?;
    if !force && processes::has_real_parts(&mut *tx, &name).await? {
        let detail = format!(
            "the process {name} has the results of real parts; force the deletion to lose them"
        );
        return Err(Code::Conflict.because(detail).in_field("force"));
    }
    delete(&app, tx, &caller, &name).await
}

/// Remove the process `demo` and all that belongs to it.
///
/// It is refused if the process holds any real data.
#[utoipa::path(delete, path = "/demo", tag = "processes", responses((status = NO_CONTENT, description = "Removed")))]
async fn remove_demo(Admin(caller): Admin, State(app): State<App>) -> Result<StatusCode> {
    let mut tx = app.store.begin().await?;
    processes::lock_for_deletion(&mut tx, processes::DEMO).await?;
    processes::check_is_simulated(&mut *tx, processes::DEMO).await?;
    delete(&app, tx, &caller, processes::DEMO).await
}

/// `tx` has locked the process.
async fn delete(app: &App, mut tx: Tx, caller: &Caller, name: &str) -> Result<StatusCode> {
    let jobs = processes::delete(&mut tx, name).await?;
    caller
        .commit(
            tx,
            Action::Delete,
            format!("process {name}"),
            json!({ "process": name }),
        )
        .await?;
    app.models.refresh_all().await;
    for job in jobs {
        crate::jobs::clear_scratch(&app.store, job).await;
    }
    Ok(StatusCode::NO_CONTENT)
}
