use axum::Json;
use axum::extract::State;

use crate::api::access::{Reader, Trainer};
use crate::api::extract::{Path, Queries};
use crate::api::{App, Routes};
use crate::error::Result;
use crate::store::jobs::{self, Job, JobFilter};
use crate::store::{JobId, Page, Paging};

pub fn routes() -> Routes {
    routes![list_jobs, get_job, cancel_job]
}

/// List jobs, the newest first.
#[utoipa::path(get, path = "/jobs", tag = "jobs", params(JobFilter, Paging), responses((status = OK, description = "A page", body = Page<Job>)))]
async fn list_jobs(
    _: Reader,
    State(app): State<App>,
    Queries((filter, paging)): Queries<(JobFilter, Paging)>,
) -> Result<Json<Page<Job>>> {
    jobs::list(&app.store.db, &filter, &paging).await.map(Json)
}

/// Read a job's progress, result or error.
#[utoipa::path(get, path = "/jobs/{id}", tag = "jobs", params(("id" = JobId, Path)), responses((status = OK, description = "The job", body = Job)))]
async fn get_job(_: Reader, State(app): State<App>, Path(id): Path<JobId>) -> Result<Json<Job>> {
    jobs::get(&app.store.db, id).await.map(Json)
}

/// Cancel a job.
#[utoipa::path(post, path = "/jobs/{id}/cancel", tag = "jobs", params(("id" = JobId, Path)), responses((status = OK, description = "The job", body = Job)))]
async fn cancel_job(
    _: Trainer,
    State(app): State<App>,
    Path(id): Path<JobId>,
) -> Result<Json<Job>> {
    crate::jobs::cancel(&app.store, id).await?;
    jobs::get(&app.store.db, id).await.map(Json)
}
