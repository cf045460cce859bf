//! The frames of a porosity dataset: listing, adding, labelling and deleting them.

mod contents;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

pub(super) use self::contents::{Pixels, read_pixels};
use super::params::{FramePath, PositionQuery, ProcessScope, Provenance, TemperatureScaleQuery};
use super::responses::Binary;
use crate::api::access::{Admin, Labeller, Reader, Writer};
use crate::api::extract::{JsonBody, LimitedBody, Path, Queries, Query};
use crate::api::idempotency::Idempotency;
use crate::api::{App, Routes};
use crate::catalog;
use crate::error::Result;
use crate::limits::FRAME_BYTES;
use crate::monitor::pools;
use crate::monitor::upload::FrameUpload;
use crate::porosity::Label;
use crate::porosity::labels::{FrameAnnotation, PoreSizeChange};
use crate::quality::labels;
use crate::store::frames::{self, FrameFilter, StoredFrame};
use crate::store::{Hash, Page, Paging, processes};

pub fn routes() -> Routes {
    let frames = routes![
        list_frames,
        upload_frame,
        get_frame,
        relabel_frame,
        delete_frame,
    ];
    frames.merge(contents::routes())
}

/// List a dataset's frames.
#[utoipa::path(
    get,
    path = "/datasets/{dataset}/frames",
    tag = "frames",
    params(("dataset" = String, Path), ProcessScope, FrameFilter, Paging),
    responses((status = OK, description = "A page", body = Page<StoredFrame>)),
)]
async fn list_frames(
    _: Reader,
    State(app): State<App>,
    Path(name): Path<String>,
    Queries((scope, filter, paging)): Queries<(ProcessScope, FrameFilter, Paging)>,
) -> Result<Json<Page<StoredFrame>>> {
    let dataset = scope.dataset(&app, &name).await?;
    let page = frames::list(&app.store.db, dataset.id, &filter, &paging).await?;
    Ok(Json(page))
}

/// What computed tomography found at a frame's position.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct LabelQuery {
    label: Option<Label>,
    pore_size_mm: Option<f64>,
}

type UploadQuery = (
    ProcessScope,
    PositionQuery,
    LabelQuery,
    TemperatureScaleQuery,
    Provenance,
);

/// Add one frame.
///
/// The body is the file as the sensor saved it. Sending the same file under the same name again
/// adds nothing.
#[utoipa::path(
    post,
    path = "/datasets/{dataset}/frames",
    tag = "frames",
    params(
        ("dataset" = String, Path),
        ProcessScope,
        PositionQuery,
        LabelQuery,
        TemperatureScaleQuery,
        Provenance,
        Idempotency,
    ),
    request_body(content = inline(Binary), content_type = "application/octet-stream"),
    responses((status = CREATED, description = "The frame", body = StoredFrame)),
)]
async fn upload_frame(
    Writer(caller): Writer,
    State(app): State<App>,
    idempotency: Idempotency,
    Path(dataset): Path<String>,
    Queries((scope, position, ct_result, scale, provenance)): Queries<UploadQuery>,
    body: LimitedBody<FRAME_BYTES>,
) -> Result<(StatusCode, Json<StoredFrame>)> {
    FrameUpload::authorise_label(&caller, ct_result.label)?;
    let unlabelled = FrameAnnotation {
        position: position.to_position()?,
        ..FrameAnnotation::default()
    };
    let annotation = unlabelled.relabelled(ct_result.label, ct_result.pore_size_mm.into())?;

    let hash = Hash::of(&body.bytes);
    let upload = FrameUpload {
        process: scope.process(),
        dataset: &dataset,
        name: FrameUpload::choose_name(position.name, &hash)?,
        file: body.bytes.clone(),
        scale: scale.to_scale()?,
        annotation,
        simulated: provenance.simulated,
    };
    let create = async {
        let mut tx = app.store.begin().await?;
        let frame = upload.add(&app.store, &mut tx, &caller).await?;
        Ok((tx, frame))
    };
    let frame = idempotency.with_body(&hash)?.create(create).await?;
    Ok((StatusCode::CREATED, frame))
}

/// Read a frame's label, position and measures.
#[utoipa::path(
    get,
    path = "/datasets/{dataset}/frames/{frame}",
    tag = "frames",
    params(FramePath, ProcessScope),
    responses((status = OK, description = "The frame", body = StoredFrame)),
)]
async fn get_frame(
    _: Reader,
    State(app): State<App>,
    Path(path): Path<FramePath>,
    Query(scope): Query<ProcessScope>,
) -> Result<Json<StoredFrame>> {
    let dataset = scope.dataset(&app, &path.dataset).await?;
    let process = processes::get(&app.store.db, scope.process()).await?;
    let mut frame = frames::get(&app.store.db, dataset.id, path.frame_id()).await?;
    // A frame that came with a verdict was measured at its model's isotherm.
    pools::measure(
        &app.store.blobs,
        &process,
        &dataset,
        &mut [&mut frame.record],
    )
    .await?;
    Ok(Json(frame))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({ "label": "bad", "pore_size_mm": 0.3 }))]
struct Relabelling {
    /// Null removes the label.
    // With `deserialize_with`, serde refuses a missing field instead of reading it as null.
    #[serde(deserialize_with = "Option::deserialize")]
    #[schema(required)]
    label: Option<Label>,
    /// Null removes the size. If it is left out, a frame that stays `bad` keeps its size.
    #[serde(default)]
    #[schema(value_type = Option<f64>)]
    pore_size_mm: PoreSizeChange,
}

/// Change a frame's label.
///
/// Snapshots keep the labels that they were taken with. If the frame came with a verdict, this is
/// its CT result, and needs the role of a reviewer.
#[utoipa::path(
    patch,
    path = "/datasets/{dataset}/frames/{frame}",
    tag = "frames",
    params(FramePath, ProcessScope),
    request_body = Relabelling,
    responses((status = OK, description = "The frame", body = StoredFrame)),
)]
async fn relabel_frame(
    Labeller(caller): Labeller,
    State(app): State<App>,
    Path(path): Path<FramePath>,
    Query(scope): Query<ProcessScope>,
    JsonBody(change): JsonBody<Relabelling>,
) -> Result<Json<StoredFrame>> {
    let frame = labels::set_label(
        &app.store,
        &caller,
        scope.process(),
        &path.dataset,
        path.frame_id(),
        change.label,
        change.pore_size_mm,
    )
    .await?;
    Ok(Json(frame))
}

/// Delete a frame.
#[utoipa::path(
    delete,
    path = "/datasets/{dataset}/frames/{frame}",
    tag = "frames",
    params(FramePath, ProcessScope),
    responses((status = NO_CONTENT, description = "Deleted")),
)]
async fn delete_frame(
    Admin(caller): Admin,
    State(app): State<App>,
    Path(path): Path<FramePath>,
    Query(scope): Query<ProcessScope>,
) -> Result<StatusCode> {
    let dataset = scope.dataset(&app, &path.dataset).await?;
    catalog::frames::delete(&app.store, &caller, &dataset, path.frame_id()).await?;
    Ok(StatusCode::NO_CONTENT)
}
