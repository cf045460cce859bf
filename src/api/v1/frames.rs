use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::params::{Place, Provenance, Scope, TemperatureScaleQuery};
use super::{Binary, download, png};
use crate::access::Permission;
use crate::api::access::{Admin, Labeller, Reader, Writer};
use crate::api::extract::{JsonBody, LimitedBody, Path, Queries, Query};
use crate::api::idempotency::Idempotency;
use crate::api::{App, Routes};
use crate::catalog;
use crate::error::Result;
use crate::learn::ModelKind;
use crate::limits;
use crate::monitor::compute;
use crate::monitor::upload::FrameUpload;
use crate::porosity::input::Input;
use crate::porosity::labels::FrameAnnotation;
use crate::porosity::train::PorosityDeclaration;
use crate::porosity::{Frame, Label, MeltPool};
use crate::quality::labels;
use crate::store::frames::{self, FrameFilter, FrameRecord, StoredFrame};
use crate::store::{FrameId, Hash, Page, Paging, check_text, datasets, processes};

pub fn routes() -> Routes {
    routes![
        list_frames,
        upload_frame,
        get_frame,
        relabel_frame,
        delete_frame,
        get_frame_pixels,
        get_frame_inputs,
        get_frame_picture,
        get_frame_file
    ]
}

/// What computed tomography found.
#[derive(Deserialize, ToSchema, IntoParams)]
#[into_params(parameter_in = Query)]
struct Labelling {
    label: Option<Label>,
    pore_size_mm: Option<f64>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({ "label": "bad", "pore_size_mm": 0.3 }))]
struct Relabelling {
    /// Null removes the label.
    #[serde(deserialize_with = "Option::deserialize")]
    #[schema(required)]
    label: Option<Label>,
    /// A frame that stays `bad` keeps its size unless one is given.
    pore_size_mm: Option<f64>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Pixels {
    /// Whether the values are °C. Otherwise they are a picture's levels, from 0 to 1.
    is_celsius: bool,
    melt_pool: Option<MeltPool>,
    /// From the top. 0 marks an invalid pixel.
    rows: Vec<Vec<f32>>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct At {
    dataset: String,
    frame: i64,
}

impl At {
    /// The frame, with the scale that applies to it, and its process's isotherm.
    async fn find(&self, app: &App, scope: &Scope) -> Result<(FrameRecord, f32)> {
        let dataset = scope.dataset(app, &self.dataset).await?;
        let process = processes::get(&app.store.db, scope.process()).await?;
        let mut record = frames::get(&app.store.db, dataset.id, FrameId(self.frame))
            .await?
            .record;
        record.temperature_scale = process.scale_of(Some(&dataset), record.temperature_scale);
        Ok((record, process.settings.melting_isotherm_c))
    }
}

pub(super) async fn with_frame<T: Send + 'static>(
    app: &App,
    record: &FrameRecord,
    work: impl FnOnce(Frame) -> Result<T> + Send + 'static,
) -> Result<T> {
    let (file, scale) = (
        record.file(&app.store.blobs).await?,
        record.temperature_scale,
    );
    compute(move || work(Frame::decode(&file, scale)?)).await
}

pub(super) async fn pixels(
    app: &App,
    record: &FrameRecord,
    isotherm_c: f32,
) -> Result<Json<Pixels>> {
    let pixels = move |frame: Frame| Pixels {
        is_celsius: frame.is_celsius,
        melt_pool: frame.melt_pool(isotherm_c),
        rows: frame.grid.rows().map(<[f32]>::to_vec).collect(),
    };
    with_frame(app, record, move |frame| Ok(Json(pixels(frame)))).await
}

/// List a dataset's frames.
#[utoipa::path(get, path = "/datasets/{dataset}/frames", tag = "frames", params(("dataset" = String, Path), Scope, FrameFilter, Paging),
    responses((status = OK, description = "A page", body = Page<StoredFrame>)))]
async fn list_frames(
    _: Reader,
    State(app): State<App>,
    Path(name): Path<String>,
    Queries((scope, filter, paging)): Queries<(Scope, FrameFilter, Paging)>,
) -> Result<Json<Page<StoredFrame>>> {
    frames::list(
        &app.store.db,
        scope.dataset(&app, &name).await?.id,
        &filter,
        &paging,
    )
    .await
    .map(Json)
}

/// Add one frame.
///
/// The body is the file as the sensor saved it. Sending the same file under the same name again adds nothing.
#[utoipa::path(post, path = "/datasets/{dataset}/frames", tag = "frames", params(("dataset" = String, Path), Scope, Place, Labelling, TemperatureScaleQuery, Provenance, Idempotency),
    request_body(content = inline(Binary), content_type = "application/octet-stream"),
    responses((status = CREATED, description = "The frame", body = StoredFrame)))]
async fn upload_frame(
    Writer(caller): Writer,
    State(app): State<App>,
    once: Idempotency,
    Path(dataset): Path<String>,
    Queries((scope, place, labelling, scale, provenance)): Queries<(
        Scope,
        Place,
        Labelling,
        TemperatureScaleQuery,
        Provenance,
    )>,
    body: LimitedBody<{ limits::FRAME_BYTES }>,
) -> Result<(StatusCode, Json<StoredFrame>)> {
    if labelling.label.is_some() {
        caller.require_for("a label", Permission::Label)?;
    }
    let unlabelled = FrameAnnotation {
        position: place.get()?,
        ..FrameAnnotation::default()
    };
    let described = unlabelled.relabelled(labelling.label, labelling.pore_size_mm)?;
    let hash = Hash::of(&body.bytes);
    let name = place.name.unwrap_or_else(|| hash.0.clone());
    check_text("name", &name)?;

    let upload = FrameUpload {
        process: scope.process(),
        dataset: &dataset,
        name,
        file: body.bytes.clone(),
        scale: scale.get()?,
        annotation: described,
        simulated: provenance.simulated,
    };
    let create = async {
        let mut tx = app.store.begin().await?;
        let frame = upload.add(&app.store, &mut tx, &caller).await?;
        Ok((tx, frame))
    };
    Ok((StatusCode::CREATED, once.of(&hash)?.create(create).await?))
}

/// Read a frame's label, place and measures.
#[utoipa::path(get, path = "/datasets/{dataset}/frames/{frame}", tag = "frames", params(At, Scope),
    responses((status = OK, description = "The frame", body = StoredFrame)))]
async fn get_frame(
    _: Reader,
    State(app): State<App>,
    Path(at): Path<At>,
    Query(scope): Query<Scope>,
) -> Result<Json<StoredFrame>> {
    frames::get(
        &app.store.db,
        scope.dataset(&app, &at.dataset).await?.id,
        FrameId(at.frame),
    )
    .await
    .map(Json)
}

/// Change a frame's label.
///
/// Snapshots keep the labels that they were taken with. If the frame came with a verdict, this is its CT result,
/// and needs the role of a reviewer.
#[utoipa::path(patch, path = "/datasets/{dataset}/frames/{frame}", tag = "frames", params(At, Scope), request_body = Relabelling,
    responses((status = OK, description = "The frame", body = StoredFrame)))]
async fn relabel_frame(
    Labeller(caller): Labeller,
    State(app): State<App>,
    Path(at): Path<At>,
    Query(scope): Query<Scope>,
    JsonBody(change): JsonBody<Relabelling>,
) -> Result<Json<StoredFrame>> {
    let mut tx = app.store.begin().await?;
    let dataset =
        datasets::lock(&mut tx, scope.process(), &at.dataset, ModelKind::Porosity).await?;
    let frame = labels::set_label(
        &mut tx,
        &caller,
        &dataset,
        FrameId(at.frame),
        change.label,
        change.pore_size_mm,
    )
    .await?;
    tx.commit().await?;
    Ok(Json(frame))
}

/// Delete a frame.
#[utoipa::path(delete, path = "/datasets/{dataset}/frames/{frame}", tag = "frames", params(At, Scope),
    responses((status = NO_CONTENT, description = "Deleted")))]
async fn delete_frame(
    Admin(caller): Admin,
    State(app): State<App>,
    Path(at): Path<At>,
    Query(scope): Query<Scope>,
) -> Result<StatusCode> {
    let dataset = scope.dataset(&app, &at.dataset).await?;
    catalog::frames::delete(&app.store, &caller, &dataset, FrameId(at.frame)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Read a frame as numbers.
#[utoipa::path(get, path = "/datasets/{dataset}/frames/{frame}/pixels", tag = "frames", params(At, Scope),
    responses((status = OK, description = "The pixels", body = Pixels)))]
async fn get_frame_pixels(
    _: Reader,
    State(app): State<App>,
    Path(at): Path<At>,
    Query(scope): Query<Scope>,
) -> Result<Json<Pixels>> {
    let (record, isotherm_c) = at.find(&app, &scope).await?;
    pixels(&app, &record, isotherm_c).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct InputChoice {
    #[param(inline)]
    input: Input,
}

#[derive(Serialize, ToSchema)]
struct FrameInputs {
    /// Channel by channel, and row by row: 1 × 32 × 32 for a window, and 3 × 224 × 224 for a jet picture.
    image: Vec<f32>,
    /// 15 for a window, and none for a jet picture.
    measures: Vec<f32>,
}

/// Read a frame as a model gets it, to train one elsewhere.
#[utoipa::path(get, path = "/datasets/{dataset}/frames/{frame}/inputs", tag = "frames", params(At, Scope, InputChoice),
    responses((status = OK, description = "The inputs", body = FrameInputs)))]
async fn get_frame_inputs(
    _: Reader,
    State(app): State<App>,
    Path(at): Path<At>,
    Queries((scope, choice)): Queries<(Scope, InputChoice)>,
) -> Result<Json<FrameInputs>> {
    let (record, isotherm_c) = at.find(&app, &scope).await?;
    let preprocessing = PorosityDeclaration {
        input: choice.input,
        measures: true,
    }
    .preprocessing(isotherm_c);
    let prepare = move |frame: Frame| {
        let mut image = preprocessing.inputs(&preprocessing.prepare(&frame, &Default::default())?);
        Ok(Json(FrameInputs {
            measures: image.split_off(preprocessing.image().size()),
            image,
        }))
    };
    with_frame(&app, &record, prepare).await
}

/// Draw a frame in jet colours.
///
/// The colours span `min_c` to `max_c`, or else the frame's own range.
#[utoipa::path(get, path = "/datasets/{dataset}/frames/{frame}/picture", tag = "frames", params(At, Scope, TemperatureScaleQuery),
    responses((status = OK, description = "The picture", body = inline(Binary), content_type = "image/png")))]
async fn get_frame_picture(
    _: Reader,
    State(app): State<App>,
    Path(at): Path<At>,
    Queries((scope, scale)): Queries<(Scope, TemperatureScaleQuery)>,
) -> Result<Response> {
    let range = scale.get()?.map(|scale| (scale.min_c, scale.max_c));
    with_frame(&app, &at.find(&app, &scope).await?.0, move |frame| {
        frame.picture(range.unwrap_or_else(|| frame.range()))
    })
    .await
    .map(png)
}

/// Download a frame as the sensor saved it.
#[utoipa::path(get, path = "/datasets/{dataset}/frames/{frame}/file", tag = "frames", params(At, Scope),
    responses((status = OK, description = "The file", body = inline(Binary), content_type = "application/octet-stream")))]
async fn get_frame_file(
    _: Reader,
    State(app): State<App>,
    Path(at): Path<At>,
    Query(scope): Query<Scope>,
) -> Result<Response> {
    at.find(&app, &scope)
        .await?
        .0
        .file(&app.store.blobs)
        .await
        .map(download)
}
