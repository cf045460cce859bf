use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::params::Scope;
use crate::api::extract::{Document, Params, Segments};
use crate::api::{App, Routes};
use crate::error::Result;
use crate::monitor::quality;
use crate::store::keys::Caller;
use crate::store::workpieces::{self, Identity, PartFilter, PartResult};
use crate::store::{Page, Paging, processes};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_parts))
        .routes(routes!(get_part_result, declare_part))
        .routes(routes!(close_part))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct OfJob {
    /// As the part's frames named it.
    #[param(example = "J-2041")]
    job: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct PartDeclaration {
    /// How many frames the part has in all. Closing needs it, unless it was declared before.
    #[schema(example = 1256, minimum = 1)]
    expected_frames: Option<i32>,
    /// For a part that has no frame yet.
    machine: Option<String>,
}

type Where = Params<(Scope, OfJob)>;

fn identity<'a>(part: &'a str, Params((scope, of)): &'a Where) -> Identity<'a> {
    Identity { process: scope.process(), job: of.job.as_deref(), part }
}

async fn declare(
    app: &App,
    caller: &Caller,
    part: Identity<'_>,
    given: PartDeclaration,
    closes: bool,
) -> Result<Json<PartResult>> {
    processes::get(&app.store.db, part.process).await?;
    part.ensure(&app.store.db, given.machine.as_deref()).await?;
    let mut tx = app.store.begin().await?;
    let result = quality::declare(&mut tx, caller, part, given.expected_frames, closes).await?;
    Ok(tx.commit().await.map(|()| Json(result))?)
}

/// List parts with their results, the newest first.
#[utoipa::path(get, path = "/parts", tag = "quality", params(PartFilter, Paging), responses((status = OK, description = "A page", body = Page<PartResult>)))]
async fn list_parts(
    State(app): State<App>,
    Params((filter, paging)): Params<(PartFilter, Paging)>,
) -> Result<Json<Page<PartResult>>> {
    workpieces::list(&app.store.db, &filter, &paging).await.map(Json)
}

/// Read what a part's verdicts, alarms and dispositions add up to.
#[utoipa::path(get, path = "/parts/{part}", tag = "quality", params(("part" = String, Path, example = "7"), Scope, OfJob),
    responses((status = OK, description = "The result", body = PartResult)))]
async fn get_part_result(
    State(app): State<App>,
    Segments(part): Segments<String>,
    at: Where,
) -> Result<Json<PartResult>> {
    identity(&part, &at).get(&app.store.db).await.map(Json)
}

/// Declare a part, and how many frames it will have.
#[utoipa::path(put, path = "/parts/{part}", tag = "quality", params(("part" = String, Path, example = "7"), Scope, OfJob), request_body = PartDeclaration,
    responses((status = OK, description = "The result so far", body = PartResult)))]
async fn declare_part(
    State(app): State<App>,
    caller: Caller,
    Segments(part): Segments<String>,
    at: Where,
    Document(given): Document<PartDeclaration>,
) -> Result<Json<PartResult>> {
    declare(&app, &caller, identity(&part, &at), given, false).await
}

/// Say that a part is printed.
///
/// Only a closed part can be OK. Closing it again changes nothing, and frames that arrive late still count.
#[utoipa::path(post, path = "/parts/{part}/close", tag = "quality", params(("part" = String, Path, example = "7"), Scope, OfJob), request_body = PartDeclaration,
    responses((status = OK, description = "The result", body = PartResult)))]
async fn close_part(
    State(app): State<App>,
    caller: Caller,
    Segments(part): Segments<String>,
    at: Where,
    Document(given): Document<PartDeclaration>,
) -> Result<Json<PartResult>> {
    declare(&app, &caller, identity(&part, &at), given, true).await
}
