use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::Binary;
use super::params::{AtLayer, Provenance, Scope};
use crate::api::extract::{Document, Param, Params, Raw, Segments};
use crate::api::{App, Routes};
use crate::emission::parts::{self, Parameters, Part, PartTable, part_name};
use crate::emission::readings::ColumnQuery;
use crate::emission::{CuttingOptions, Plate, layout};
use crate::error::{Result, require, within};
use crate::learn::Kind;
use crate::limits;
use crate::monitor::live::{Chunk, Live, Receipt};
use crate::monitor::sample::{self, ReadingSample};
use crate::serving::Loaded;
use crate::store::audit::Action;
use crate::store::emission::Revision;
use crate::store::emission::problems::{self, NewStreamProblem, StreamProblem};
use crate::store::emission::recordings::{self, Recording};
use crate::store::keys::Caller;
use crate::store::models::{self, Reference};
use crate::store::{Page, Paging, datasets, emission};
use serde_json::json;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_plate, put_parts))
        .routes(routes!(put_part))
        .routes(routes!(list_recordings))
        .routes(routes!(list_problems, report_problem))
        .routes(routes!(sample_readings, send_readings, delete_readings))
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
    /// Your own id of the job, which later alarms carry; the dataset's name unless given.
    job: Option<String>,
}

/// The query of both requests that set parts.
type PlateQuery = (Scope, CuttingOptions, ColumnQuery, Provenance, BuildIds);

fn champion(app: &App, process: &str) -> Option<Arc<Loaded>> {
    app.models.current(&Reference::champion(models::name_for(process, Kind::Emission)))
}

async fn revise(
    app: &App,
    name: &str,
    table: PartTable,
    are_parts_complete: bool,
    (scope, mut options, columns, provenance, ids): PlateQuery,
) -> Result<Json<Plate>> {
    let simulated = table.simulated || provenance.simulated;
    let mut tx = app.store.begin().await?;
    let mut dataset = datasets::claim(&mut tx, scope.process(), name, Kind::Emission, simulated).await?;
    let settings = &mut dataset.settings;
    settings.machine = ids.machine.or(settings.machine.take());
    settings.job = ids.job.or(settings.job.take());
    if let Some(model) = champion(app, scope.process()).filter(|_| settings.cutting.is_none()) {
        options = options.or_as_trained(model.recipe.emission()?);
    }
    let revision = Revision { parts: table.parts, are_parts_complete, options, columns: columns.names()? };
    let plate = emission::revised_plate(&mut tx, scope.process(), Some(&dataset), revision).await?;
    emission::set_plate(&mut tx, &dataset, &plate).await?;
    tx.commit().await?;
    Ok(Json(plate))
}

/// Read a dataset's parts, and how its readings are cut.
#[utoipa::path(get, path = "/datasets/{dataset}/parts", tag = "emission", params(("dataset" = String, Path), Scope),
    responses((status = OK, description = "The plate", body = Plate)))]
async fn get_plate(
    State(app): State<App>,
    Segments(name): Segments<String>,
    Param(scope): Param<Scope>,
) -> Result<Json<Plate>> {
    emission::plate(&app.store.db, &scope.dataset(&app, &name).await?.of_kind(Kind::Emission)?)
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
    State(app): State<App>,
    Segments(name): Segments<String>,
    Params(query): Params<PlateQuery>,
    body: Raw<{ limits::JSON_BYTES }>,
) -> Result<Json<Plate>> {
    let table = crate::monitor::compute(move || parts::read(&body.bytes)).await?;
    revise(&app, &name, table, false, query).await
}

/// Set one part's parameters.
///
/// The dataset is created if need be.
#[utoipa::path(put, path = "/datasets/{dataset}/parts/{part}", tag = "emission", params(("dataset" = String, Path), ("part" = String, Path), Scope, CuttingOptions, ColumnQuery, Provenance, BuildIds),
    request_body = Parameters, responses((status = OK, description = "The plate", body = Plate)))]
async fn put_part(
    State(app): State<App>,
    Segments((name, part)): Segments<(String, String)>,
    Params(query): Params<PlateQuery>,
    Document(parameters): Document<Parameters>,
) -> Result<Json<Plate>> {
    let table = PartTable { parts: vec![Part { part: part_name(&part), parameters }], simulated: false };
    revise(&app, &name, table, true, query).await
}

/// List a dataset's layer files: what cleaning dropped from each, and where each stream stands.
#[utoipa::path(get, path = "/datasets/{dataset}/recordings", tag = "emission", params(("dataset" = String, Path), Scope),
    responses((status = OK, description = "All of them", body = Vec<Recording>)))]
async fn list_recordings(
    State(app): State<App>,
    Segments(name): Segments<String>,
    Param(scope): Param<Scope>,
) -> Result<Json<Vec<Recording>>> {
    recordings::all(&app.store.db, scope.dataset(&app, &name).await?.id).await.map(Json)
}

/// List what kept files or rows of a dataset from being monitored, the newest first.
#[utoipa::path(get, path = "/datasets/{dataset}/problems", tag = "emission", params(("dataset" = String, Path), Scope, Paging),
    responses((status = OK, description = "A page", body = Page<StreamProblem>)))]
async fn list_problems(
    State(app): State<App>,
    Segments(name): Segments<String>,
    Params((scope, paging)): Params<(Scope, Paging)>,
) -> Result<Json<Page<StreamProblem>>> {
    let dataset = scope.dataset(&app, &name).await?;
    problems::list(&app.store.db, dataset.id, &paging).await.map(Json)
}

/// Report a file or folder that cannot be streamed.
///
/// It becomes a `problem` event. The same report again keeps its place in the list, with the new time.
#[utoipa::path(post, path = "/datasets/{dataset}/problems", tag = "emission", params(("dataset" = String, Path), Scope),
    request_body = NewStreamProblem, responses((status = OK, description = "The problem", body = StreamProblem)))]
async fn report_problem(
    State(app): State<App>,
    Segments(name): Segments<String>,
    Param(scope): Param<Scope>,
    Document(problem): Document<NewStreamProblem>,
) -> Result<Json<StreamProblem>> {
    let dataset = scope.dataset(&app, &name).await?.of_kind(Kind::Emission)?;
    crate::monitor::problems::report(&app.store, &dataset, &problem).await.map(Json)
}

/// Send the next bytes of a layer's file.
///
/// A chunk may end anywhere. Bytes that the stream has already change nothing. A chunk beyond its
/// end gets 409 with the `expected_offset`.
#[utoipa::path(post, path = "/datasets/{dataset}/parts/{part}/layers/{layer}/readings", tag = "emission", params(AtLayer, Scope, ChunkPlace),
    request_body(content = inline(Binary), content_type = "application/octet-stream"),
    responses((status = OK, description = "What the chunk completed", body = Receipt)))]
async fn send_readings(
    State(app): State<App>,
    caller: Caller,
    Segments(at): Segments<AtLayer>,
    Params((scope, place)): Params<(Scope, ChunkPlace)>,
    body: Raw<{ limits::CHUNK_BYTES }>,
) -> Result<Json<Receipt>> {
    let dataset = scope.dataset(&app, &at.dataset).await?.of_kind(Kind::Emission)?;
    require(!place.replace || place.offset == 0, "replace", "needs the offset 0")?;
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
    Live { store: &app.store, caller: &caller, dataset, model: model.as_deref() }
        .receive(chunk)
        .await
        .map(Json)
}

/// Sample an ended layer's raw readings, with what cleaning made of them.
#[utoipa::path(get, path = "/datasets/{dataset}/parts/{part}/layers/{layer}/readings", tag = "emission", params(AtLayer, Scope, SampleSize),
    responses((status = OK, description = "Evenly spread readings", body = ReadingSample)))]
async fn sample_readings(
    State(app): State<App>,
    Segments(at): Segments<AtLayer>,
    Params((scope, size)): Params<(Scope, SampleSize)>,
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
/// Its alarms stay until then. Those that the new bytes raise too keep their ids and dispositions.
#[utoipa::path(delete, path = "/datasets/{dataset}/parts/{part}/layers/{layer}/readings", tag = "emission", params(AtLayer, Scope),
    responses((status = NO_CONTENT, description = "Deleted")))]
async fn delete_readings(
    State(app): State<App>,
    caller: Caller,
    Segments(at): Segments<AtLayer>,
    Param(scope): Param<Scope>,
) -> Result<StatusCode> {
    let (dataset, mut tx) = (scope.dataset(&app, &at.dataset).await?, app.store.begin().await?);
    recordings::delete(&mut *tx, dataset.id, &part_name(&at.part), at.layer).await?;
    let subject = format!("layer {}/{}/{}", at.dataset, at.part, at.layer);
    caller
        .commit(tx, Action::Delete, subject, json!({ "process": dataset.process }))
        .await
        .map(|()| StatusCode::NO_CONTENT)
}
