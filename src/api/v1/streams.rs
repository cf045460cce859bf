use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::IntoParams;

use super::Binary;
use super::params::{AtLayer, Provenance, Scope};
use crate::api::access::{Admin, Ingester, Reader, Writer};
use crate::api::extract::{JsonBody, LimitedBody, Path, Queries, Query};
use crate::api::{App, Routes};
use crate::catalog::plates::{PartMerge, PlateChange};
use crate::emission::parts::{self, Part, PartParameters, PartTable};
use crate::emission::readings::ColumnQuery;
use crate::emission::{CuttingOptions, Plate, layout};
use crate::error::{Result, require, within};
use crate::formats::part_name;
use crate::learn::ModelKind;
use crate::limits;
use crate::monitor::live::{Chunk, Live, Receipt};
use crate::monitor::sample::{self, ReadingSample};
use crate::monitor::setup::BuildSetup;
use crate::quality::{self};
use crate::serving::LoadedModel;
use crate::store::emission::problems::{self, NewStreamProblem, StreamProblem};
use crate::store::emission::recordings::{self, Recording};
use crate::store::keys::Caller;
use crate::store::models::{self, ModelReference};
use crate::store::{Page, Paging, emission};

pub fn routes() -> Routes {
    routes![
        get_plate,
        put_parts,
        put_part,
        list_recordings,
        list_problems,
        report_problem,
        sample_readings,
        send_readings,
        delete_readings
    ]
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ChunkPlace {
    /// How many bytes of the layer's file come before this chunk.
    offset: u64,
    /// Whether the layer ends with this chunk, which may be empty.
    #[serde(default)]
    end: bool,
    /// Start the layer anew, in place of whatever was streamed of it. `offset` must be 0.
    #[serde(default)]
    replace: bool,
    /// Leave out the rows that cannot be read, and report them, instead of refusing the chunk.
    #[serde(default)]
    skip_bad_rows: bool,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct SampleSize {
    /// The most readings to return; 10,000 unless given.
    count: Option<u64>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct BuildIds {
    /// Your own id of the machine, which later alarms carry.
    machine: Option<String>,
    /// Your own id of the job, which names its parts; the dataset's name unless given. It cannot change once a
    /// layer has been streamed.
    job: Option<String>,
}

/// The query of both requests that set parts.
type PlateQuery = (Scope, CuttingOptions, ColumnQuery, Provenance, BuildIds);

fn champion(app: &App, process: &str) -> Option<Arc<LoadedModel>> {
    app.models
        .current(&ModelReference::champion(models::name_for(
            process,
            ModelKind::Emission,
        )))
}

async fn revise(
    app: &App,
    caller: &Caller,
    name: &str,
    table: PartTable,
    merge: PartMerge,
    (scope, options, columns, provenance, ids): PlateQuery,
) -> Result<Json<Plate>> {
    let change = PlateChange {
        parts: table.parts,
        merge,
        options,
        columns: columns.names()?,
    };
    let setup = BuildSetup {
        process: scope.process(),
        dataset: name,
        simulated: table.simulated || provenance.simulated,
        machine: ids.machine,
        job: ids.job,
        change,
    };
    let champion = champion(app, scope.process());
    let plate = setup.apply(&app.store, caller, champion.as_deref()).await?;
    Ok(Json(plate))
}

/// Read a dataset's parts, and how its readings are cut.
#[utoipa::path(get, path = "/datasets/{dataset}/parts", tag = "emission", params(("dataset" = String, Path), Scope),
    responses((status = OK, description = "The plate", body = Plate)))]
async fn get_plate(
    _: Reader,
    State(app): State<App>,
    Path(name): Path<String>,
    Query(scope): Query<Scope>,
) -> Result<Json<Plate>> {
    emission::plate(
        &app.store.db,
        &scope
            .dataset(&app, &name)
            .await?
            .of_kind(ModelKind::Emission)?,
    )
    .await
    .map(Json)
}

/// Set parts' parameters from a table.
///
/// The body is a CSV or xlsx file. A part keeps the values on which the table is silent. The dataset is created
/// if need be, with the champion's sample rate and section size unless others are given.
#[utoipa::path(put, path = "/datasets/{dataset}/parts", tag = "emission", params(("dataset" = String, Path), Scope, CuttingOptions, ColumnQuery, Provenance, BuildIds),
    request_body(content = inline(Binary), content_type = "application/octet-stream"), responses((status = OK, description = "The plate", body = Plate)))]
async fn put_parts(
    Writer(caller): Writer,
    State(app): State<App>,
    Path(name): Path<String>,
    Queries(query): Queries<PlateQuery>,
    body: LimitedBody<{ limits::JSON_BYTES }>,
) -> Result<Json<Plate>> {
    let table = crate::monitor::compute(move || parts::read(&body.bytes)).await?;
    revise(&app, &caller, &name, table, PartMerge::Update, query).await
}

/// Set one part's parameters.
///
/// The dataset is created if need be.
#[utoipa::path(put, path = "/datasets/{dataset}/parts/{part}", tag = "emission", params(("dataset" = String, Path), ("part" = String, Path), Scope, CuttingOptions, ColumnQuery, Provenance, BuildIds),
    request_body = PartParameters, responses((status = OK, description = "The plate", body = Plate)))]
async fn put_part(
    Writer(caller): Writer,
    State(app): State<App>,
    Path((name, part)): Path<(String, String)>,
    Queries(query): Queries<PlateQuery>,
    JsonBody(parameters): JsonBody<PartParameters>,
) -> Result<Json<Plate>> {
    let table = PartTable {
        parts: vec![Part {
            part: part_name(&part),
            parameters,
        }],
        simulated: false,
    };
    revise(&app, &caller, &name, table, PartMerge::Replace, query).await
}

/// List a dataset's layer files: what cleaning dropped from each, and where each stream stands.
#[utoipa::path(get, path = "/datasets/{dataset}/recordings", tag = "emission", params(("dataset" = String, Path), Scope),
    responses((status = OK, description = "All of them", body = Vec<Recording>)))]
async fn list_recordings(
    _: Reader,
    State(app): State<App>,
    Path(name): Path<String>,
    Query(scope): Query<Scope>,
) -> Result<Json<Vec<Recording>>> {
    recordings::all(&app.store.db, scope.dataset(&app, &name).await?.id)
        .await
        .map(Json)
}

/// List what kept files or rows of a dataset from being monitored, the newest first.
#[utoipa::path(get, path = "/datasets/{dataset}/problems", tag = "emission", params(("dataset" = String, Path), Scope, Paging),
    responses((status = OK, description = "A page", body = Page<StreamProblem>)))]
async fn list_problems(
    _: Reader,
    State(app): State<App>,
    Path(name): Path<String>,
    Queries((scope, paging)): Queries<(Scope, Paging)>,
) -> Result<Json<Page<StreamProblem>>> {
    let dataset = scope.dataset(&app, &name).await?;
    problems::list(&app.store.db, dataset.id, &paging)
        .await
        .map(Json)
}

/// Report a file or folder that cannot be streamed.
///
/// It becomes a `problem` event. The same report again keeps its place in the list, with the new time.
#[utoipa::path(post, path = "/datasets/{dataset}/problems", tag = "emission", params(("dataset" = String, Path), Scope),
    request_body = NewStreamProblem, responses((status = OK, description = "The problem", body = StreamProblem)))]
async fn report_problem(
    _: Ingester,
    State(app): State<App>,
    Path(name): Path<String>,
    Query(scope): Query<Scope>,
    JsonBody(problem): JsonBody<NewStreamProblem>,
) -> Result<Json<StreamProblem>> {
    let dataset = scope
        .dataset(&app, &name)
        .await?
        .of_kind(ModelKind::Emission)?;
    crate::monitor::problems::report(&app.store, &dataset, &problem)
        .await
        .map(Json)
}

/// Send the next bytes of a layer's file.
///
/// A chunk may end anywhere. Bytes that the stream has already change nothing. A chunk beyond its
/// end gets 409 with the `expected_offset`.
#[utoipa::path(post, path = "/datasets/{dataset}/parts/{part}/layers/{layer}/readings", tag = "emission", params(AtLayer, Scope, ChunkPlace),
    request_body(content = inline(Binary), content_type = "application/octet-stream"),
    responses((status = OK, description = "What the chunk completed", body = Receipt)))]
async fn send_readings(
    Ingester(caller): Ingester,
    State(app): State<App>,
    Path(at): Path<AtLayer>,
    Queries((scope, place)): Queries<(Scope, ChunkPlace)>,
    body: LimitedBody<{ limits::CHUNK_BYTES }>,
) -> Result<Json<Receipt>> {
    let dataset = scope
        .dataset(&app, &at.dataset)
        .await?
        .of_kind(ModelKind::Emission)?;
    require(
        !place.replace || place.offset == 0,
        "replace",
        "needs the offset 0",
    )?;
    layout::check_layer(at.layer)?;
    let model = champion(&app, &dataset.process);
    let chunk = Chunk {
        part: part_name(&at.part),
        layer: at.layer,
        offset: place.offset,
        bytes: body.bytes.clone(),
        ends_layer: place.end,
        replaces_layer: place.replace,
        skips_bad_rows: place.skip_bad_rows,
    };
    Live {
        store: &app.store,
        feed: &app.events,
        caller: &caller,
        dataset,
        model: model.as_deref(),
    }
    .receive(chunk)
    .await
    .map(Json)
}

/// Sample an ended layer's raw readings, with what cleaning made of them.
#[utoipa::path(get, path = "/datasets/{dataset}/parts/{part}/layers/{layer}/readings", tag = "emission", params(AtLayer, Scope, SampleSize),
    responses((status = OK, description = "Evenly spread readings", body = ReadingSample)))]
async fn sample_readings(
    _: Reader,
    State(app): State<App>,
    Path(at): Path<AtLayer>,
    Queries((scope, size)): Queries<(Scope, SampleSize)>,
) -> Result<Json<ReadingSample>> {
    let count = size.count.unwrap_or(10_000);
    within("count", count, 1..=1_000_000)?;
    sample::readings(
        &app.store,
        &scope.dataset(&app, &at.dataset).await?,
        &part_name(&at.part),
        at.layer,
        count,
    )
    .await
    .map(Json)
}

/// Delete a layer's file and its sections, so that it can be sent anew.
///
/// Its part lacks the layer until then, and keeps its alarms. Those that the new bytes raise too keep their ids and dispositions.
#[utoipa::path(delete, path = "/datasets/{dataset}/parts/{part}/layers/{layer}/readings", tag = "emission", params(AtLayer, Scope),
    responses((status = NO_CONTENT, description = "Deleted")))]
async fn delete_readings(
    Admin(caller): Admin,
    State(app): State<App>,
    Path(at): Path<AtLayer>,
    Query(scope): Query<Scope>,
) -> Result<StatusCode> {
    let dataset = scope.dataset(&app, &at.dataset).await?;
    let part = part_name(&at.part);
    quality::deletion::delete_layer_file(&app.store, &caller, &dataset, &part, at.layer).await?;
    Ok(StatusCode::NO_CONTENT)
}
