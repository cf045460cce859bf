//! The ways to send frames for their verdicts: raw, as base64 or as a form, singly or in batches.
//!
//! The handlers differ only in how they read frames from the body. They share their query
//! parameters and all later steps through [`VerdictRequest`].

mod bodies;
mod request;

use axum::Json;
use axum::extract::DefaultBodyLimit;
use serde::{Deserialize, Serialize};
use tokio::task::block_in_place;
use utoipa::ToSchema;

use self::bodies::{EncodedFrame, FrameBatch, FrameForm, take_form_frames};
use self::request::{VerdictOptions, VerdictRequest};
use super::params::{ModelChoice, PositionQuery, Provenance, TemperatureScaleQuery};
use super::responses::Binary;
use crate::api::Routes;
use crate::api::access::Writer;
use crate::api::extract::{LimitedBody, LimitedForm};
use crate::api::idempotency::Idempotency;
use crate::error::Result;
use crate::formats::json;
use crate::limits::{BATCH_BYTES, FRAME_BYTES};
use crate::monitor::batch::BatchFrame;
use crate::store::verdicts::{Origin, Verdict};

pub fn routes() -> Routes {
    let routes = routes![
        predict,
        predict_base64,
        predict_multipart,
        predict_batch,
        predict_batch_multipart,
    ];
    // `LimitedBody` and `LimitedForm` limit the size of a body, in place of axum.
    routes.layer(DefaultBodyLimit::disable())
}

/// Judge a frame.
///
/// The body is one frame as the sensor saved it, whatever its Content-Type says. The verdict is
/// committed before it is returned. A stack of frames goes to `/porosity/batches`.
#[utoipa::path(
    post,
    path = "/porosity/predictions",
    tag = "porosity",
    params(
        ModelChoice,
        Origin,
        PositionQuery,
        TemperatureScaleQuery,
        Provenance,
        VerdictOptions,
        Idempotency,
    ),
    request_body(content = inline(Binary), content_type = "application/octet-stream"),
    responses((status = OK, description = "The verdict", body = Verdict)),
)]
async fn predict(
    Writer(caller): Writer,
    request: VerdictRequest,
    body: LimitedBody<FRAME_BYTES>,
) -> Result<Json<Verdict>> {
    let frame = BatchFrame {
        file: body.bytes.clone(),
        ..BatchFrame::default()
    };
    let verdict = request.judge_one(&caller, vec![frame]).await?;
    Ok(Json(verdict))
}

/// Judge a frame that is sent inside JSON.
#[utoipa::path(
    post,
    path = "/porosity/predictions/base64",
    tag = "porosity",
    params(
        ModelChoice,
        Origin,
        PositionQuery,
        TemperatureScaleQuery,
        Provenance,
        VerdictOptions,
        Idempotency,
    ),
    request_body = EncodedFrame,
    responses((status = OK, description = "The verdict", body = Verdict)),
)]
async fn predict_base64(
    Writer(caller): Writer,
    request: VerdictRequest,
    body: LimitedBody<BATCH_BYTES>,
) -> Result<Json<Verdict>> {
    let encoded: EncodedFrame = json::parse(&body.bytes)?;
    let frame = encoded.decode()?;
    let verdict = request.judge_one(&caller, vec![frame]).await?;
    Ok(Json(verdict))
}

/// Judge a frame that is sent as a form.
#[utoipa::path(
    post,
    path = "/porosity/predictions/multipart",
    tag = "porosity",
    params(
        ModelChoice,
        Origin,
        PositionQuery,
        TemperatureScaleQuery,
        Provenance,
        VerdictOptions,
        Idempotency,
    ),
    request_body(content = FrameForm, content_type = "multipart/form-data"),
    responses((status = OK, description = "The verdict", body = Verdict)),
)]
async fn predict_multipart(
    Writer(caller): Writer,
    request: VerdictRequest,
    mut form: LimitedForm<BATCH_BYTES>,
) -> Result<Json<Verdict>> {
    let frames = take_form_frames(&mut form)?;
    let verdict = request.judge_one(&caller, frames).await?;
    Ok(Json(verdict))
}

#[derive(Serialize, Deserialize, ToSchema)]
struct VerdictBatch {
    /// In the order of the frames.
    verdicts: Vec<Verdict>,
}

/// Judge up to 1,000 frames that are sent inside JSON.
///
/// A multi-page TIFF or a NumPy array with three axes counts as its frames, in their order. If one
/// frame cannot be read, none gets a verdict.
#[utoipa::path(
    post,
    path = "/porosity/batches",
    tag = "porosity",
    params(
        ModelChoice,
        Origin,
        PositionQuery,
        TemperatureScaleQuery,
        Provenance,
        VerdictOptions,
        Idempotency,
    ),
    request_body = FrameBatch,
    responses((status = OK, description = "The verdicts", body = VerdictBatch)),
)]
async fn predict_batch(
    Writer(caller): Writer,
    request: VerdictRequest,
    body: LimitedBody<BATCH_BYTES>,
) -> Result<Json<VerdictBatch>> {
    // Decoding a large body takes long, so this thread's other tasks move to another thread.
    let frames = block_in_place(|| {
        let batch: FrameBatch = json::parse(&body.bytes)?;
        batch.decode()
    })?;
    let verdicts = request.judge_all(&caller, frames).await?;
    Ok(Json(VerdictBatch { verdicts }))
}

/// Judge up to 1,000 frames that are sent as a form.
///
/// A multi-page TIFF or a NumPy array with three axes counts as its frames, in their order. If one
/// frame cannot be read, none gets a verdict.
#[utoipa::path(
    post,
    path = "/porosity/batches/multipart",
    tag = "porosity",
    params(
        ModelChoice,
        Origin,
        PositionQuery,
        TemperatureScaleQuery,
        Provenance,
        VerdictOptions,
        Idempotency,
    ),
    request_body(content = FrameForm, content_type = "multipart/form-data"),
    responses((status = OK, description = "The verdicts", body = VerdictBatch)),
)]
async fn predict_batch_multipart(
    Writer(caller): Writer,
    request: VerdictRequest,
    mut form: LimitedForm<BATCH_BYTES>,
) -> Result<Json<VerdictBatch>> {
    let frames = take_form_frames(&mut form)?;
    let verdicts = request.judge_all(&caller, frames).await?;
    Ok(Json(VerdictBatch { verdicts }))
}
