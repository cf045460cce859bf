use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::Binary;
use super::params::{Provenance, Scope};
use crate::api::extract::{Document, Param, Params, Raw, Segments};
use crate::api::{App, Routes};
use crate::emission::parts::{self, Parameters, Part, PartTable, part_name};
use crate::emission::{CuttingOptions, Plate};
use crate::error::{Result, within};
use crate::learn::Kind;
use crate::limits;
use crate::monitor::live::{Chunk, Live, Receipt};
use crate::monitor::review::{self, ReadingSample};
use crate::store::audit::Action;
use crate::store::emission::recordings::{self, Recording};
use crate::store::keys::Caller;
use crate::store::models::{self, Reference};
use crate::store::{datasets, emission};
use serde_json::json;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_plate, put_parts))
        .routes(routes!(put_part))
        .routes(routes!(list_recordings))
        .routes(routes!(sample_readings, send_readings, delete_readings))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct AtLayer {
    dataset: String,
    /// `*` for a file that holds all parts.
    part: String,
    layer: i32,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ChunkPlace {
    /// How many bytes of the layer's file come before this chunk.
    offset: u64,
    /// Whether the layer ends with this chunk, which may be empty.
    #[serde(default)]
    end: bool,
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

async fn revise(
    app: &App,
    scope: &Scope,
    name: &str,
    table: PartTable,
    (options, ids): (&CuttingOptions, BuildIds),
) -> Result<Json<Plate>> {
    let mut tx = app.store.begin().await?;
    let mut dataset =
        datasets::claim(&mut tx, scope.process(), name, Kind::Emission, table.simulated).await?;
    let settings = &mut dataset.settings;
    (settings.machine, settings.job) =
        (ids.machine.or(settings.machine.take()), ids.job.or(settings.job.take()));
    let plate =
        emission::revised_plate(&mut tx, scope.process(), Some(&dataset), table.parts, options).await?;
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
/// The body is a CSV or xlsx file. The dataset is created if need be.
#[utoipa::path(put, path = "/datasets/{dataset}/parts", tag = "emission", params(("dataset" = String, Path), Scope, CuttingOptions, Provenance, BuildIds),
    request_body(content = inline(Binary), content_type = "application/octet-stream"), responses((status = OK, description = "The plate", body = Plate)))]
async fn put_parts(
    State(app): State<App>,
    Segments(name): Segments<String>,
    Params((scope, options, provenance, ids)): Params<(Scope, CuttingOptions, Provenance, BuildIds)>,
    body: Raw<{ limits::JSON_BYTES }>,
) -> Result<Json<Plate>> {
    let table = crate::monitor::compute(move || parts::read(&body.bytes)).await?;
    revise(
        &app,
        &scope,
        &name,
        PartTable { simulated: table.simulated || provenance.simulated, ..table },
        (&options, ids),
    )
    .await
}

/// Set one part's parameters.
///
/// The dataset is created if need be.
#[utoipa::path(put, path = "/datasets/{dataset}/parts/{part}", tag = "emission", params(("dataset" = String, Path), ("part" = String, Path), Scope, CuttingOptions, Provenance, BuildIds),
    request_body = Parameters, responses((status = OK, description = "The plate", body = Plate)))]
async fn put_part(
    State(app): State<App>,
    Segments((name, part)): Segments<(String, String)>,
    Params((scope, options, provenance, ids)): Params<(Scope, CuttingOptions, Provenance, BuildIds)>,
    Document(parameters): Document<Parameters>,
) -> Result<Json<Plate>> {
    revise(
        &app,
        &scope,
        &name,
        PartTable {
            parts: vec![Part { part: part_name(&part), parameters }],
            simulated: provenance.simulated,
        },
        (&options, ids),
    )
    .await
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

/// Send the next bytes of a layer's file.
///
/// A chunk may end anywhere. Bytes that the stream has already change nothing. A chunk beyond its
/// end gets 409 with the `expected_offset`.
#[utoipa::path(post, path = "/datasets/{dataset}/parts/{part}/layers/{layer}/readings", tag = "emission", params(AtLayer, Scope, ChunkPlace),
    request_body(content = inline(Binary), content_type = "application/octet-stream"),
    responses((status = OK, description = "What the chunk completed", body = Receipt)))]
async fn send_readings(
    State(app): State<App>,
    Segments(at): Segments<AtLayer>,
    Params((scope, place)): Params<(Scope, ChunkPlace)>,
    body: Raw<{ limits::CHUNK_BYTES }>,
) -> Result<Json<Receipt>> {
    let dataset = scope.dataset(&app, &at.dataset).await?.of_kind(Kind::Emission)?;
    let model = app.models.current(&Reference::champion(models::name_for(&dataset.process, Kind::Emission)));
    let chunk = Chunk {
        part: part_name(&at.part),
        layer: at.layer,
        offset: place.offset,
        bytes: body.bytes.clone(),
        ends_layer: place.end,
    };
    Live { store: &app.store, dataset, model: model.as_deref() }.receive(chunk).await.map(Json)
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
    review::readings(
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
