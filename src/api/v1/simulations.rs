//! Starting the thermal solver, which simulates the melt pools of a dataset's frames.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use super::jobs::queue_job;
use super::params::ProcessScope;
use crate::api::access::Trainer;
use crate::api::extract::{JsonBody, Path, Query};
use crate::api::idempotency::Idempotency;
use crate::api::{App, Routes};
use crate::error::Result;
use crate::jobs::JobSpec;
use crate::jobs::solve::{SolverJob, SolverRequest};
use crate::learn::ModelKind;
use crate::store::jobs::Job;

pub fn routes() -> Routes {
    routes![solve]
}

/// Run the thermal solver for a dataset's frames.
///
/// Each frame with a layer and a time gets a simulated peak, length and width, in place of any
/// that it had. The job's result is a `SolverReport`.
#[utoipa::path(
    post,
    path = "/datasets/{dataset}/simulations",
    tag = "porosity",
    params(("dataset" = String, Path), ProcessScope, Idempotency),
    request_body = SolverRequest,
    responses((status = ACCEPTED, description = "The job", body = Job)),
)]
async fn solve(
    _: Trainer,
    State(app): State<App>,
    idempotency: Idempotency,
    Path(name): Path<String>,
    Query(scope): Query<ProcessScope>,
    JsonBody(request): JsonBody<SolverRequest>,
) -> Result<(StatusCode, Json<Job>)> {
    request.wall.check()?;
    let idempotency = idempotency.with_body(&request)?;
    let dataset = scope.dataset(&app, &name).await?;
    let dataset = dataset.require_kind(ModelKind::Porosity)?;

    let spec = JobSpec::Solve(SolverJob {
        dataset: dataset.name,
        request,
    });
    let job = queue_job(&app, idempotency, spec, scope.process()).await?;
    Ok((StatusCode::ACCEPTED, job))
}
