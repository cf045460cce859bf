//! Background jobs: following and cancelling them, and queueing one for another handler.

use axum::Json;
use axum::extract::State;
use uuid::Uuid;

use crate::api::access::{Reader, Trainer};
use crate::api::extract::{Path, Queries};
use crate::api::idempotency::Idempotency;
use crate::api::{App, Routes};
use crate::error::Result;
use crate::jobs::JobSpec;
use crate::store::jobs::{self, Job, JobFilter};
use crate::store::{JobId, Page, Paging};

pub fn routes() -> Routes {
    routes![list_jobs, get_job, cancel_job]
}

/// List jobs, the newest first.
#[utoipa::path(
    get,
    path = "/jobs",
    tag = "jobs",
    params(JobFilter, Paging),
    responses((status = OK, description = "A page", body = Page<Job>)),
)]
async fn list_jobs(
    _: Reader,
    State(app): State<App>,
    Queries((filter, paging)): Queries<(JobFilter, Paging)>,
) -> Result<Json<Page<Job>>> {
    let page = jobs::list(&app.store.db, &filter, &paging).await?;
    Ok(Json(page))
}

/// Read a job's progress, result or error.
#[utoipa::path(
    get,
    path = "/jobs/{id}",
    tag = "jobs",
    params(("id" = JobId, Path)),
    responses((status = OK, description = "The job", body = Job)),
)]
async fn get_job(_: Reader, State(app): State<App>, Path(id): Path<JobId>) -> Result<Json<Job>> {
    let job = jobs::get(&app.store.db, id).await?;
    Ok(Json(job))
}

/// Cancel a job.
///
/// A job that has finished or failed gives a `conflict`. Cancelling twice does no harm.
#[utoipa::path(
    post,
    path = "/jobs/{id}/cancel",
    tag = "jobs",
    params(("id" = JobId, Path)),
    responses((status = OK, description = "The job", body = Job)),
)]
async fn cancel_job(
    _: Trainer,
    State(app): State<App>,
    Path(id): Path<JobId>,
) -> Result<Json<Job>> {
    crate::jobs::cancel(&app.store, id).await?;
    let job = jobs::get(&app.store.db, id).await?;
    Ok(Json(job))
}

/// Queues a job that needs no uploaded file. A repeated request gets the job of the first one.
pub(super) async fn queue_job(
    app: &App,
    idempotency: Idempotency,
    spec: JobSpec,
    process: &str,
) -> Result<Json<Job>> {
    let queue = async {
        let mut tx = app.store.begin().await?;
        let id = JobId(Uuid::now_v7());
        let job = spec.submit(&app.store, &mut tx, id, process).await?;
        Ok((tx, job))
    };
    idempotency.create(queue).await
}
