//! The plate of an emission dataset: its parts, their parameters, and how its readings are cut.

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use utoipa::IntoParams;

use super::params::{ProcessScope, Provenance};
use super::responses::Binary;
use crate::api::access::{Reader, Writer};
use crate::api::extract::{JsonBody, LimitedBody, Path, Queries, Query};
use crate::api::{App, Routes};
use crate::catalog::datasets::column_names;
use crate::catalog::plates::{PartMerge, PlateChange};
use crate::emission::parts::{self, Part, PartParameters, PartTable};
use crate::emission::{CuttingOptions, Plate, TABLES};
use crate::error::Result;
use crate::formats::part_name;
use crate::formats::table::ColumnQuery;
use crate::limits::JSON_BYTES;
use crate::monitor::compute;
use crate::monitor::setup::BuildSetup;
use crate::store::keys::Caller;
use crate::store::{datasets, emission};

pub fn routes() -> Routes {
    routes![get_plate, put_parts, put_part]
}

/// Read a dataset's parts, and how its readings are cut.
#[utoipa::path(
    get,
    path = "/datasets/{dataset}/parts",
    tag = "emission",
    params(("dataset" = String, Path), ProcessScope),
    responses((status = OK, description = "The plate", body = Plate)),
)]
async fn get_plate(
    _: Reader,
    State(app): State<App>,
    Path(name): Path<String>,
    Query(scope): Query<ProcessScope>,
) -> Result<Json<Plate>> {
    let dataset = scope.emission_dataset(&app, &name).await?;
    let plate = emission::plate(&app.store.db, &dataset).await?;
    Ok(Json(plate))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct BuildIds {
    /// Your own id of the machine, which later alarms carry.
    machine: Option<String>,
    /// Your own id of the job, which names its parts; the dataset's name unless given. It cannot
    /// change once a layer has been streamed.
    job: Option<String>,
}

/// The query of both requests that set parts.
type PlateQuery = (
    ProcessScope,
    CuttingOptions,
    ColumnQuery,
    Provenance,
    BuildIds,
);

/// Set parts' parameters from a table.
///
/// The body is a CSV or xlsx file. A part keeps the values that the table leaves out. If the
/// dataset does not exist, it is created, with the champion's sample rate and section size unless
/// others are given.
#[utoipa::path(
    put,
    path = "/datasets/{dataset}/parts",
    tag = "emission",
    params(
        ("dataset" = String, Path),
        ProcessScope,
        CuttingOptions,
        ColumnQuery,
        Provenance,
        BuildIds,
    ),
    request_body(content = inline(Binary), content_type = "application/octet-stream"),
    responses((status = OK, description = "The plate", body = Plate)),
)]
async fn put_parts(
    Writer(caller): Writer,
    State(app): State<App>,
    Path(dataset): Path<String>,
    Queries(query): Queries<PlateQuery>,
    body: LimitedBody<JSON_BYTES>,
) -> Result<Json<Plate>> {
    let (scope, _, columns, ..) = &query;
    let existing = datasets::find(&app.store.db, scope.process(), &dataset).await?;
    let names = column_names(columns.names(TABLES)?, existing.as_ref());
    let table = compute(move || parts::read(&body.bytes, &names)).await?;
    let plate = set_parts(&app, &caller, &dataset, table, PartMerge::Update, query).await?;
    Ok(Json(plate))
}

/// Set one part's parameters.
///
/// The dataset is created if it does not exist.
#[utoipa::path(
    put,
    path = "/datasets/{dataset}/parts/{part}",
    tag = "emission",
    params(
        ("dataset" = String, Path),
        ("part" = String, Path),
        ProcessScope,
        CuttingOptions,
        ColumnQuery,
        Provenance,
        BuildIds,
    ),
    request_body = PartParameters,
    responses((status = OK, description = "The plate", body = Plate)),
)]
async fn put_part(
    Writer(caller): Writer,
    State(app): State<App>,
    Path((dataset, part)): Path<(String, String)>,
    Queries(query): Queries<PlateQuery>,
    JsonBody(parameters): JsonBody<PartParameters>,
) -> Result<Json<Plate>> {
    let part = part_name(&part);
    let table = PartTable {
        parts: vec![Part { part, parameters }],
        simulated: false,
    };
    let plate = set_parts(&app, &caller, &dataset, table, PartMerge::Replace, query).await?;
    Ok(Json(plate))
}

/// Applies the parts in `table` and the settings in `query` to a dataset's plate.
async fn set_parts(
    app: &App,
    caller: &Caller,
    dataset: &str,
    table: PartTable,
    merge: PartMerge,
    query: PlateQuery,
) -> Result<Plate> {
    let (scope, options, columns, provenance, ids) = query;
    let change = PlateChange {
        parts: table.parts,
        merge,
        options,
        columns: columns.names(TABLES)?,
    };
    let setup = BuildSetup {
        process: scope.process(),
        dataset,
        simulated: table.simulated || provenance.simulated,
        machine: ids.machine,
        job: ids.job,
        change,
    };
    let champion = scope.emission_champion(app);
    setup.apply(&app.store, caller, champion.as_deref()).await
}
