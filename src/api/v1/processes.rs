use axum::Json;
use axum::extract::State;
use utoipa_axum::routes;

use crate::api::extract::{Document, Param, Segments};
use crate::api::{App, Routes};
use crate::error::Result;
use crate::store::audit::Action;
use crate::store::keys::Caller;
use crate::store::processes::{self, Process, ProcessSettings};
use crate::store::{Page, Paging};
use axum::http::StatusCode;
use serde_json::json;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_processes))
        .routes(routes!(get_process, put_process))
        .routes(routes!(remove_demo))
}

/// List processes.
#[utoipa::path(get, path = "/processes", tag = "processes", params(Paging), responses((status = OK, description = "A page", body = Page<Process>)))]
async fn list_processes(State(app): State<App>, Param(paging): Param<Paging>) -> Result<Json<Page<Process>>> {
    processes::list(&app.store.db, &paging).await.map(Json)
}

/// Read a process.
#[utoipa::path(get, path = "/processes/{name}", tag = "processes", params(("name" = String, Path)),
    responses((status = OK, description = "The process", body = Process)))]
async fn get_process(State(app): State<App>, Segments(name): Segments<String>) -> Result<Json<Process>> {
    processes::get(&app.store.db, &name).await.map(Json)
}

/// Create a process, or replace its settings.
///
/// Models keep the settings with which they were trained.
#[utoipa::path(put, path = "/processes/{name}", tag = "processes", params(("name" = String, Path)), request_body = ProcessSettings,
    responses((status = OK, description = "The process", body = Process)))]
async fn put_process(
    State(app): State<App>,
    caller: Caller,
    Segments(name): Segments<String>,
    Document(settings): Document<ProcessSettings>,
) -> Result<Json<Process>> {
    let mut tx = app.store.begin().await?;
    let process = processes::put(&mut *tx, &name, &settings).await?;
    caller
        .commit(tx, Action::Change, format!("process {name}"), json!(settings))
        .await
        .map(|()| Json(process))
}

/// Remove the process `demo` and all that belongs to it.
///
/// It is refused if the process holds any real data.
#[utoipa::path(delete, path = "/demo", tag = "processes", responses((status = NO_CONTENT, description = "Removed")))]
async fn remove_demo(State(app): State<App>, caller: Caller) -> Result<StatusCode> {
    let mut tx = app.store.begin().await?;
    let jobs = processes::delete_simulated(&mut tx, processes::DEMO).await?;
    caller.commit(tx, Action::Delete, format!("process {}", processes::DEMO), json!({})).await?;
    app.models.refresh_all().await;
    for job in jobs {
        crate::jobs::clear_scratch(&app.store, job).await;
    }
    Ok(StatusCode::NO_CONTENT)
}
