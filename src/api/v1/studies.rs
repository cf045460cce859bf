use axum::Json;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use utoipa::IntoParams;

use super::params::{ProcessFilter, Scope};
use crate::api::access::{Reader, Trainer};
use crate::api::extract::{JsonBody, Path, Queries, Query};
use crate::api::idempotency::Idempotency;
use crate::api::{App, Routes};
use crate::error::{Code, Result};
use crate::formats::report::{Format, ResultTable};
use crate::store::studies::{self, Study};
use crate::store::{JobId, Page, Paging};
use crate::studies::StudyRequest;

pub fn routes() -> Routes {
    routes![
        list_studies,
        start_study,
        get_study,
        cancel_study,
        get_table
    ]
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct FormatChoice {
    /// `json` unless given.
    #[param(inline)]
    format: Option<Format>,
}

/// List studies, the newest first, without their tables.
#[utoipa::path(get, path = "/studies", tag = "studies", params(ProcessFilter, Paging), responses((status = OK, description = "A page", body = Page<Study>)))]
async fn list_studies(
    _: Reader,
    State(app): State<App>,
    Queries((filter, paging)): Queries<(ProcessFilter, Paging)>,
) -> Result<Json<Page<Study>>> {
    studies::list(&app.store.db, filter.process.as_deref(), &paging)
        .await
        .map(Json)
}

/// Start a study, or make a table of runs that exist.
#[utoipa::path(post, path = "/studies", tag = "studies", params(Scope, Idempotency), request_body = StudyRequest,
    responses((status = ACCEPTED, description = "The scheduled study", body = Study)))]
async fn start_study(
    _: Trainer,
    State(app): State<App>,
    once: Idempotency,
    Query(scope): Query<Scope>,
    JsonBody(request): JsonBody<StudyRequest>,
) -> Result<(StatusCode, Json<Study>)> {
    Ok((
        StatusCode::ACCEPTED,
        once.of(&request)?
            .create(crate::jobs::study::submit(
                &app.store,
                scope.process(),
                request,
            ))
            .await?,
    ))
}

/// Read a study and its tables.
#[utoipa::path(get, path = "/studies/{id}", tag = "studies", params(("id" = JobId, Path)), responses((status = OK, description = "The study", body = Study)))]
async fn get_study(
    _: Reader,
    State(app): State<App>,
    Path(id): Path<JobId>,
) -> Result<Json<Study>> {
    studies::get(&app.store.db, id).await.map(Json)
}

/// Cancel a study and its runs.
#[utoipa::path(post, path = "/studies/{id}/cancel", tag = "studies", params(("id" = JobId, Path)), responses((status = OK, description = "The study", body = Study)))]
async fn cancel_study(
    _: Trainer,
    State(app): State<App>,
    Path(id): Path<JobId>,
) -> Result<Json<Study>> {
    crate::jobs::cancel(&app.store, studies::get(&app.store.db, id).await?.id).await?;
    studies::get(&app.store.db, id).await.map(Json)
}

/// Read one table as JSON, CSV, Markdown or LaTeX.
#[utoipa::path(get, path = "/studies/{id}/tables/{table}", tag = "studies", params(("id" = JobId, Path), ("table" = String, Path, example = "10"), FormatChoice),
    responses((status = OK, description = "The table", content(
        (ResultTable = "application/json"), (String = "text/csv"), (String = "text/markdown"), (String = "application/x-latex")))))]
async fn get_table(
    _: Reader,
    State(app): State<App>,
    Path((id, name)): Path<(JobId, String)>,
    Query(choice): Query<FormatChoice>,
) -> Result<Response> {
    let tables = studies::get(&app.store.db, id).await?.tables.0;
    let table = tables
        .iter()
        .find(|table| table.name == name)
        .ok_or_else(|| Code::NotFound.because(format!("the study has no table {name}")))?;
    let format = choice.format.unwrap_or(Format::Json);
    Ok((
        [(header::CONTENT_TYPE, format.media_type())],
        table.write(format)?,
    )
        .into_response())
}
