use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use super::params::Scope;
use crate::api::access::Trainer;
use crate::api::extract::{JsonBody, Path, Query};
use crate::api::idempotency::Idempotency;
use crate::api::{App, Routes};
use crate::error::Result;
use crate::jobs::JobSpec;
use crate::jobs::solve::{Solve, SolverRequest};
use crate::learn::ModelKind;
use crate::store::jobs::Job;

pub fn routes() -> Routes {
    routes![solve]
}

/// Run the thermal solver for a dataset's frames.
///
/// Each frame with a layer and a time gets a simulated peak, length and width, in place of any
/// that it had. The job's result is a `SolverReport`.
#[utoipa::path(post, path = "/datasets/{dataset}/simulations", tag = "porosity", params(("dataset" = String, Path), Scope, Idempotency), request_body = SolverRequest,
    responses((status = ACCEPTED, description = "The job", body = Job)))]
async fn solve(
    _: Trainer,
    State(app): State<App>,
    once: Idempotency,
    Path(name): Path<String>,
    Query(scope): Query<Scope>,
    JsonBody(request): JsonBody<SolverRequest>,
) -> Result<(StatusCode, Json<Job>)> {
    request.wall.check()?;
    let once = once.of(&request)?;
    let spec = JobSpec::Solve(Solve {
        dataset: scope
            .dataset(&app, &name)
            .await?
            .of_kind(ModelKind::Porosity)?
            .name,
        request,
    });
    super::accept(&app, once, spec, scope.process()).await
}
