//! The ways to send frames for their verdicts: raw, as base64 or as a form, singly or in batches.

use axum::Json;
use axum::extract::{DefaultBodyLimit, FromRequestParts};
use axum::http::request::Parts;
use base64::engine::{DecodePaddingMode, Engine, GeneralPurpose, GeneralPurposeConfig};
use bytes::Bytes;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Binary;
use super::params::{ModelChoice, Place, Provenance, TemperatureScaleQuery};
use crate::api::access::Writer;
use crate::api::extract::{JsonBody, LimitedBody, LimitedForm, Queries};
use crate::api::idempotency::Idempotency;
use crate::api::{App, Routes};
use crate::error::{Error, Result, require};
use crate::learn::ModelKind;
use crate::limits::{BATCH_BYTES, FRAME_BYTES};
use crate::monitor::batch::{Batch, BatchFrame};
use crate::monitor::verdicts::Submission;
use crate::porosity::Position;
use crate::store::keys::Caller;
use crate::store::verdicts::{Origin, Verdict};

pub fn routes() -> Routes {
    routes![
        predict,
        predict_base64,
        predict_multipart,
        predict_batch,
        predict_batch_multipart
    ]
    .layer(DefaultBodyLimit::disable())
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Purpose {
    /// Keep the frame even if it is good, so that it can be explained and labelled.
    #[serde(default)]
    keep: bool,
    /// Only try the model: the verdict counts for no part, and joins no review queue. That is so anyway for a
    /// model other than the champion.
    #[serde(default)]
    trial: bool,
}

/// A frame inside JSON. What it leaves out is taken from the query.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct EncodedFrame {
    /// The file as the sensor saved it, in base64.
    #[schema(example = "MTQwMCwxNDAwCjE0MDAsMTgwMAo=")]
    data: String,
    /// The file's name, from which layer, time and position may be read.
    name: Option<String>,
    #[schema(example = "lens-1")]
    machine: Option<String>,
    #[schema(example = "J-2041")]
    job: Option<String>,
    #[schema(example = "7")]
    part: Option<String>,
    acquired_at: Option<DateTime<Utc>>,
    layer: Option<i32>,
    time_s: Option<f64>,
    x_mm: Option<f64>,
    y_mm: Option<f64>,
    z_mm: Option<f64>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct FrameBatch {
    frames: Vec<EncodedFrame>,
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes the form to the spec")]
struct FrameForm {
    /// The file as the sensor saved it. In a batch, the field repeats.
    #[schema(value_type = String, format = Binary)]
    frame: Binary,
}

#[derive(Serialize, Deserialize, ToSchema)]
struct VerdictBatch {
    /// In the order of the frames.
    verdicts: Vec<Verdict>,
}

impl EncodedFrame {
    fn decode(self) -> Result<BatchFrame> {
        const BASE64: GeneralPurpose = GeneralPurpose::new(
            &base64::alphabet::STANDARD,
            GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
        );
        let Self {
            data,
            name,
            machine,
            job,
            part,
            acquired_at,
            layer,
            time_s,
            x_mm,
            y_mm,
            z_mm,
        } = self;
        // Many encoders wrap their lines.
        let mut data = data.into_bytes();
        data.retain(|byte| !byte.is_ascii_whitespace());
        Ok(BatchFrame {
            file: BASE64
                .decode(data)
                .map_err(|error| Error::invalid("data", format!("is not base64: {error}")))?
                .into(),
            name,
            origin: Origin {
                machine,
                job,
                part,
                dataset: None,
                acquired_at,
            },
            position: Position {
                layer,
                time_s,
                x_mm,
                y_mm,
                z_mm,
            },
        })
    }
}

fn arrivals(form: &mut LimitedForm<BATCH_BYTES>) -> Result<Vec<BatchFrame>> {
    let arrival = |(field, name, file): (String, _, _)| {
        require(
            field == "frame",
            &field,
            "is not a field of this form; send frame, and all else in the query",
        )?;
        Ok(BatchFrame {
            file,
            name,
            ..BatchFrame::default()
        })
    };
    form.fields.drain(..).map(arrival).collect()
}

/// What a request says of all its frames.
struct Judge {
    app: App,
    once: Idempotency,
    choice: ModelChoice,
    shared: Submission,
}

impl FromRequestParts<App> for Judge {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let Queries((
            choice,
            origin,
            place,
            scale,
            Provenance { simulated },
            Purpose { keep, trial },
        )) = Queries::<(_, _, Place, TemperatureScaleQuery, _, _)>::from_request_parts(parts, app)
            .await?;
        let shared = Submission {
            file: Bytes::new(),
            scale: scale.get()?,
            origin,
            position: place.get()?,
            simulated,
            keep,
            trial,
        };
        Ok(Self {
            app: app.clone(),
            once: Idempotency::from_request_parts(parts, app).await?,
            choice,
            shared,
        })
    }
}

impl Judge {
    async fn one(self, caller: &Caller, frames: Vec<BatchFrame>) -> Result<Json<Verdict>> {
        require(
            frames.len() == 1,
            "frame",
            "must be sent exactly once; /porosity/batches takes more",
        )?;
        Ok(Json(self.all(caller, frames).await?.swap_remove(0)))
    }

    /// Judges `frames`. Their verdicts are committed together, or not at all.
    async fn all(self, caller: &Caller, frames: Vec<BatchFrame>) -> Result<Vec<Verdict>> {
        let Self {
            app,
            once,
            choice,
            shared,
        } = self;
        let batch = Batch::new(frames, shared)?;

        let judge = async |batch: Batch| {
            let model = choice.load(&app, ModelKind::Porosity).await?;
            let is_champion = choice.is_champion(&app, &model);
            batch
                .judge(&app.verdicts, caller, &model, is_champion)
                .await
        };
        if !once.has_key() {
            // Without a key to store, the verdicts can share a commit with those of other requests.
            let verdicts = judge(batch).await?;
            return app.verdicts.commit(verdicts).await;
        }

        let once = once.of(&batch.fingerprint())?;
        let create = async {
            let mut verdicts = judge(batch).await?;
            let mut tx = app.store.begin().await?;
            app.verdicts.write(&mut tx, &mut verdicts).await?;
            Ok((tx, verdicts))
        };
        let Json(verdicts) = once.create(create).await?;
        Ok(verdicts)
    }
}

/// Judge a frame.
///
/// The body is one frame as the sensor saved it, whatever its Content-Type says. The verdict is
/// committed before it is answered.
#[utoipa::path(post, path = "/porosity/predictions", tag = "porosity", params(ModelChoice, Origin, Place, TemperatureScaleQuery, Provenance, Purpose, Idempotency),
    request_body(content = inline(Binary), content_type = "application/octet-stream"),
    responses((status = OK, description = "The verdict", body = Verdict)))]
async fn predict(
    Writer(caller): Writer,
    judge: Judge,
    body: LimitedBody<FRAME_BYTES>,
) -> Result<Json<Verdict>> {
    judge
        .one(
            &caller,
            vec![BatchFrame {
                file: body.bytes.clone(),
                ..BatchFrame::default()
            }],
        )
        .await
}

/// Judge a frame that is sent inside JSON.
#[utoipa::path(post, path = "/porosity/predictions/base64", tag = "porosity", params(ModelChoice, Origin, Place, TemperatureScaleQuery, Provenance, Purpose, Idempotency),
    request_body = EncodedFrame, responses((status = OK, description = "The verdict", body = Verdict)))]
async fn predict_base64(
    Writer(caller): Writer,
    judge: Judge,
    body: LimitedBody<BATCH_BYTES>,
) -> Result<Json<Verdict>> {
    judge
        .one(
            &caller,
            vec![JsonBody::<EncodedFrame>::read(&body.bytes)?.decode()?],
        )
        .await
}

/// Judge a frame that is sent as a form.
#[utoipa::path(post, path = "/porosity/predictions/multipart", tag = "porosity", params(ModelChoice, Origin, Place, TemperatureScaleQuery, Provenance, Purpose, Idempotency),
    request_body(content = FrameForm, content_type = "multipart/form-data"), responses((status = OK, description = "The verdict", body = Verdict)))]
async fn predict_multipart(
    Writer(caller): Writer,
    judge: Judge,
    mut form: LimitedForm<BATCH_BYTES>,
) -> Result<Json<Verdict>> {
    judge.one(&caller, arrivals(&mut form)?).await
}

/// Judge up to 1,000 frames that are sent inside JSON.
///
/// If one cannot be read, none gets a verdict.
#[utoipa::path(post, path = "/porosity/batches", tag = "porosity", params(ModelChoice, Origin, Place, TemperatureScaleQuery, Provenance, Purpose, Idempotency),
    request_body = FrameBatch, responses((status = OK, description = "The verdicts", body = VerdictBatch)))]
async fn predict_batch(
    Writer(caller): Writer,
    judge: Judge,
    body: LimitedBody<BATCH_BYTES>,
) -> Result<Json<VerdictBatch>> {
    let decode = |(index, frame): (usize, EncodedFrame)| {
        frame
            .decode()
            .map_err(|error| error.in_field(&format!("frames[{index}].data")))
    };
    let frames = tokio::task::block_in_place(|| {
        JsonBody::<FrameBatch>::read(&body.bytes)?
            .frames
            .into_iter()
            .enumerate()
            .map(decode)
            .collect::<Result<_>>()
    })?;
    Ok(Json(VerdictBatch {
        verdicts: judge.all(&caller, frames).await?,
    }))
}

/// Judge up to 1,000 frames that are sent as a form.
///
/// If one cannot be read, none gets a verdict.
#[utoipa::path(post, path = "/porosity/batches/multipart", tag = "porosity", params(ModelChoice, Origin, Place, TemperatureScaleQuery, Provenance, Purpose, Idempotency),
    request_body(content = FrameForm, content_type = "multipart/form-data"), responses((status = OK, description = "The verdicts", body = VerdictBatch)))]
async fn predict_batch_multipart(
    Writer(caller): Writer,
    judge: Judge,
    mut form: LimitedForm<BATCH_BYTES>,
) -> Result<Json<VerdictBatch>> {
    Ok(Json(VerdictBatch {
        verdicts: judge.all(&caller, arrivals(&mut form)?).await?,
    }))
}
