//! What a stored frame shows: as numbers, as a model's inputs, as a picture and as its file.

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::api::access::Reader;
use crate::api::extract::{Path, Queries, Query};
use crate::api::v1::params::{FramePath, ProcessScope, TemperatureScaleQuery};
use crate::api::v1::responses::{Binary, download, png};
use crate::api::{App, Routes};
use crate::error::Result;
use crate::monitor::stored_frames::{self, ResolvedFrame, with_decoded_frame};
use crate::porosity::input::InputKind;
use crate::porosity::train::PorosityDeclaration;
use crate::porosity::{Frame, MeltPool};
use crate::store::frames::FrameRecord;

pub fn routes() -> Routes {
    routes![
        get_frame_pixels,
        get_frame_inputs,
        get_frame_picture,
        get_frame_file,
    ]
}

#[derive(Serialize, ToSchema)]
pub struct Pixels {
    /// Whether the values are °C. Otherwise they are a picture's levels, from 0 to 1.
    is_celsius: bool,
    melt_pool: Option<MeltPool>,
    /// The rows, from the top. 0 marks an invalid pixel.
    rows: Vec<Vec<f32>>,
}

/// Read a frame as numbers.
#[utoipa::path(
    get,
    path = "/datasets/{dataset}/frames/{frame}/pixels",
    tag = "frames",
    params(FramePath, ProcessScope),
    responses((status = OK, description = "The pixels", body = Pixels)),
)]
async fn get_frame_pixels(
    _: Reader,
    State(app): State<App>,
    Path(path): Path<FramePath>,
    Query(scope): Query<ProcessScope>,
) -> Result<Json<Pixels>> {
    let resolved = resolve_frame(&app, &scope, &path).await?;
    let pixels = read_pixels(&app, &resolved.record, resolved.isotherm_c).await?;
    Ok(Json(pixels))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct InputQuery {
    #[param(inline)]
    input: InputKind,
}

#[derive(Serialize, ToSchema)]
struct FrameInputs {
    /// Channel by channel, and row by row: 1 × 32 × 32 for a window, and 3 × 224 × 224 for a jet
    /// picture.
    image: Vec<f32>,
    /// The melt pool's measures: 15 for a window, and none for a jet picture.
    measures: Vec<f32>,
}

/// Read a frame as a model gets it, to train one elsewhere.
#[utoipa::path(
    get,
    path = "/datasets/{dataset}/frames/{frame}/inputs",
    tag = "frames",
    params(FramePath, ProcessScope, InputQuery),
    responses((status = OK, description = "The inputs", body = FrameInputs)),
)]
async fn get_frame_inputs(
    _: Reader,
    State(app): State<App>,
    Path(path): Path<FramePath>,
    Queries((scope, query)): Queries<(ProcessScope, InputQuery)>,
) -> Result<Json<FrameInputs>> {
    let resolved = resolve_frame(&app, &scope, &path).await?;
    let declaration = PorosityDeclaration {
        input: query.input,
        measures: true,
    };
    let preprocessing = declaration.preprocessing(resolved.isotherm_c);

    let preprocess = move |frame: Frame| {
        let prepared = preprocessing.prepare(&frame, &Default::default())?;
        // A model's input is the image, followed by the measures.
        let mut image = preprocessing.inputs(&prepared);
        let measures = image.split_off(preprocessing.image().size());
        Ok(FrameInputs { image, measures })
    };
    let inputs = with_decoded_frame(&app.store.blobs, &resolved.record, preprocess).await?;
    Ok(Json(inputs))
}

/// Draw a frame in jet colours.
///
/// The colours span `min_c` to `max_c`, or else the frame's own range.
#[utoipa::path(
    get,
    path = "/datasets/{dataset}/frames/{frame}/picture",
    tag = "frames",
    params(FramePath, ProcessScope, TemperatureScaleQuery),
    responses(
        (
            status = OK,
            description = "The picture",
            body = inline(Binary),
            content_type = "image/png",
        ),
    ),
)]
async fn get_frame_picture(
    _: Reader,
    State(app): State<App>,
    Path(path): Path<FramePath>,
    Queries((scope, scale)): Queries<(ProcessScope, TemperatureScaleQuery)>,
) -> Result<Response> {
    let colour_scale = scale.to_scale()?;
    let resolved = resolve_frame(&app, &scope, &path).await?;

    let draw = move |frame: Frame| {
        let range = match colour_scale {
            Some(scale) => (scale.min_c, scale.max_c),
            None => frame.range(),
        };
        frame.picture(range)
    };
    let picture = with_decoded_frame(&app.store.blobs, &resolved.record, draw).await?;
    Ok(png(picture))
}

/// Download a frame as the sensor saved it.
#[utoipa::path(
    get,
    path = "/datasets/{dataset}/frames/{frame}/file",
    tag = "frames",
    params(FramePath, ProcessScope),
    responses(
        (
            status = OK,
            description = "The file",
            body = inline(Binary),
            content_type = "application/octet-stream",
        ),
    ),
)]
async fn get_frame_file(
    _: Reader,
    State(app): State<App>,
    Path(path): Path<FramePath>,
    Query(scope): Query<ProcessScope>,
) -> Result<Response> {
    let resolved = resolve_frame(&app, &scope, &path).await?;
    let file = resolved.record.read_file(&app.store.blobs).await?;
    Ok(download(file))
}

/// Looks up the frame that a request names.
async fn resolve_frame(app: &App, scope: &ProcessScope, path: &FramePath) -> Result<ResolvedFrame> {
    stored_frames::resolve(&app.store, scope.process(), &path.dataset, path.frame_id()).await
}

/// Decodes a stored frame, and measures its melt pool at `isotherm_c`.
pub(crate) async fn read_pixels(
    app: &App,
    record: &FrameRecord,
    isotherm_c: f32,
) -> Result<Pixels> {
    let to_pixels = move |frame: Frame| {
        Ok(Pixels {
            is_celsius: frame.is_celsius,
            melt_pool: frame.melt_pool(isotherm_c),
            rows: frame.grid.rows().map(<[f32]>::to_vec).collect(),
        })
    };
    with_decoded_frame(&app.store.blobs, record, to_pixels).await
}
