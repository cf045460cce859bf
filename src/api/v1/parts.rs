use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use utoipa::IntoParams;

use super::params::Scope;
use crate::api::access::{Ingester, Reader};
use crate::api::extract::{JsonBody, Path, Queries};
use crate::api::{App, Routes};
use crate::error::Result;
use crate::quality::{self, Declaration, PartDeclaration};
use crate::store::parts::layers::{self, LayerChoice, PartLayer};
use crate::store::parts::{self, PartFilter, PartId, PartResult};
use crate::store::{Page, Paging, processes};

pub fn routes() -> Routes {
    routes![
        list_parts,
        get_part_result,
        list_part_layers,
        declare_part,
        close_part
    ]
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct OfJob {
    /// As the part's frames or its live dataset named it.
    #[param(example = "J-2041")]
    job: Option<String>,
}

type PartQuery = Queries<(Scope, OfJob)>;

fn part_id(name: &str, Queries((scope, of)): &PartQuery) -> PartId {
    PartId::new(scope.process(), of.job.as_deref(), name)
}

async fn declare(app: &App, declaration: Declaration<'_>) -> Result<Json<PartResult>> {
    let result = quality::declare(&app.store, declaration).await?;
    Ok(Json(result))
}

/// List parts with their results, the newest first.
#[utoipa::path(get, path = "/parts", tag = "quality", params(PartFilter, Paging), responses((status = OK, description = "A page", body = Page<PartResult>)))]
async fn list_parts(
    _: Reader,
    State(app): State<App>,
    Queries((filter, paging)): Queries<(PartFilter, Paging)>,
) -> Result<Json<Page<PartResult>>> {
    processes::check_filter(&app.store.db, filter.process.as_deref()).await?;
    quality::results(&app.store.db, &filter, &paging)
        .await
        .map(Json)
}

/// Read what a part's evidence adds up to.
#[utoipa::path(get, path = "/parts/{part}", tag = "quality", params(("part" = String, Path, example = "7"), Scope, OfJob),
    responses((status = OK, description = "The result", body = PartResult)))]
async fn get_part_result(
    _: Reader,
    State(app): State<App>,
    Path(name): Path<String>,
    query: PartQuery,
) -> Result<Json<PartResult>> {
    quality::result(&app.store, &part_id(&name, &query))
        .await
        .map(Json)
}

/// List a part's live layers from the bottom up, with how each was monitored.
#[utoipa::path(get, path = "/parts/{part}/layers", tag = "quality", params(("part" = String, Path, example = "7"), Scope, OfJob),
    responses((status = OK, description = "All of them", body = Vec<PartLayer>)))]
async fn list_part_layers(
    _: Reader,
    State(app): State<App>,
    Path(name): Path<String>,
    query: PartQuery,
) -> Result<Json<Vec<PartLayer>>> {
    let part = parts::get(&app.store.db, &part_id(&name, &query)).await?;
    layers::select(
        &app.store.db,
        LayerChoice {
            part: Some(part.id),
            ..LayerChoice::default()
        },
    )
    .await
    .map(Json)
}

/// Declare a part, and how many frames or layers it will have.
#[utoipa::path(put, path = "/parts/{part}", tag = "quality", params(("part" = String, Path, example = "7"), Scope, OfJob), request_body = PartDeclaration,
    responses((status = OK, description = "The result so far", body = PartResult)))]
async fn declare_part(
    Ingester(caller): Ingester,
    State(app): State<App>,
    Path(name): Path<String>,
    query: PartQuery,
    JsonBody(given): JsonBody<PartDeclaration>,
) -> Result<Json<PartResult>> {
    let part = part_id(&name, &query);
    declare(
        &app,
        Declaration {
            by: &caller,
            part: &part,
            spelling: &name,
            given: &given,
            closes: false,
        },
    )
    .await
}

/// Say that a part is printed.
///
/// Only a closed part can be OK. Closing it again changes nothing, and evidence that arrives late still counts.
#[utoipa::path(post, path = "/parts/{part}/close", tag = "quality", params(("part" = String, Path, example = "7"), Scope, OfJob), request_body = PartDeclaration,
    responses((status = OK, description = "The result", body = PartResult)))]
async fn close_part(
    Ingester(caller): Ingester,
    State(app): State<App>,
    Path(name): Path<String>,
    query: PartQuery,
    JsonBody(given): JsonBody<PartDeclaration>,
) -> Result<Json<PartResult>> {
    let part = part_id(&name, &query);
    declare(
        &app,
        Declaration {
            by: &caller,
            part: &part,
            spelling: &name,
            given: &given,
            closes: true,
        },
    )
    .await
}
