use axum::Json;
use axum::extract::State;
use utoipa_axum::routes;

use crate::api::extract::{Document, Param, Segments};
use crate::api::{App, Routes};
use crate::error::Result;
use crate::store::processes::{self, Process, ProcessSettings};
use crate::store::{Page, Paging};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_processes)).routes(routes!(get_process, put_process))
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
    Segments(name): Segments<String>,
    Document(settings): Document<ProcessSettings>,
) -> Result<Json<Process>> {
    processes::put(&app.store.db, &name, &settings).await.map(Json)
}
