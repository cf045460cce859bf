//! Processes and their settings. A process is one combination of machine, material and sensor.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::{Map, Value};
use utoipa::IntoParams;

use crate::api::access::{Admin, Reader};
use crate::api::extract::{JsonBody, Path, Query};
use crate::api::{App, Routes};
use crate::catalog;
use crate::error::Result;
use crate::monitor::pools;
use crate::store::processes::{self, Process, ProcessSettings};
use crate::store::{JobId, Page, Paging};

pub fn routes() -> Routes {
    routes![
        list_processes,
        get_process,
        put_process,
        update_process,
        delete_process,
        remove_demo,
    ]
}

/// List processes.
#[utoipa::path(
    get,
    path = "/processes",
    tag = "processes",
    params(Paging),
    responses((status = OK, description = "A page", body = Page<Process>)),
)]
async fn list_processes(
    _: Reader,
    State(app): State<App>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Process>>> {
    let page = processes::list(&app.store.db, &paging).await?;
    Ok(Json(page))
}

/// Read a process.
#[utoipa::path(
    get,
    path = "/processes/{name}",
    tag = "processes",
    params(("name" = String, Path)),
    responses((status = OK, description = "The process", body = Process)),
)]
async fn get_process(
    _: Reader,
    State(app): State<App>,
    Path(name): Path<String>,
) -> Result<Json<Process>> {
    let process = processes::get(&app.store.db, &name).await?;
    Ok(Json(process))
}

/// Create a process, or replace its settings.
///
/// A setting that is left out gets its default. Models keep the settings with which they were
/// trained.
#[utoipa::path(
    put,
    path = "/processes/{name}",
    tag = "processes",
    params(("name" = String, Path)),
    request_body = ProcessSettings,
    responses((status = OK, description = "The process", body = Process)),
)]
async fn put_process(
    Admin(caller): Admin,
    State(app): State<App>,
    Path(name): Path<String>,
    JsonBody(settings): JsonBody<ProcessSettings>,
) -> Result<Json<Process>> {
    let process = catalog::processes::put(&app.store, &caller, &name, &settings).await?;
    pools::update_process(&app.store, &name).await?;
    Ok(Json(process))
}

/// Change some of a process's settings.
///
/// Those that are left out stay as they are, and null removes one that is optional.
#[utoipa::path(
    patch,
    path = "/processes/{name}",
    tag = "processes",
    params(("name" = String, Path)),
    request_body = ProcessSettings,
    responses((status = OK, description = "The process", body = Process)),
)]
async fn update_process(
    Admin(caller): Admin,
    State(app): State<App>,
    Path(name): Path<String>,
    JsonBody(changes): JsonBody<Map<String, Value>>,
) -> Result<Json<Process>> {
    let process = catalog::processes::update(&app.store, &caller, &name, changes).await?;
    pools::update_process(&app.store, &name).await?;
    Ok(Json(process))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ForceQuery {
    /// Delete it even if it has real parts. Their results and evidence are deleted too.
    #[serde(default)]
    force: bool,
}

/// Delete a process and all that belongs to it.
///
/// Only the audit log keeps its entries. The process `default` cannot be deleted.
#[utoipa::path(
    delete,
    path = "/processes/{name}",
    tag = "processes",
    params(("name" = String, Path), ForceQuery),
    responses((status = NO_CONTENT, description = "Deleted")),
)]
async fn delete_process(
    Admin(caller): Admin,
    State(app): State<App>,
    Path(name): Path<String>,
    Query(ForceQuery { force }): Query<ForceQuery>,
) -> Result<StatusCode> {
    let jobs = catalog::processes::delete(&app.store, &caller, &name, force).await?;
    release_resources(&app, jobs).await;
    Ok(StatusCode::NO_CONTENT)
}

/// Remove the process `demo` and all that belongs to it.
///
/// It is refused if the process holds any real data.
#[utoipa::path(
    delete,
    path = "/demo",
    tag = "processes",
    responses((status = NO_CONTENT, description = "Removed")),
)]
async fn remove_demo(Admin(caller): Admin, State(app): State<App>) -> Result<StatusCode> {
    let jobs = catalog::processes::delete_demo(&app.store, &caller).await?;
    release_resources(&app, jobs).await;
    Ok(StatusCode::NO_CONTENT)
}

/// Unloads the models of a deleted process, and deletes the scratch objects of its `jobs`.
async fn release_resources(app: &App, jobs: Vec<JobId>) {
    app.models.refresh_all().await;
    for job in jobs {
        crate::jobs::clear_scratch(&app.store, job).await;
    }
}
