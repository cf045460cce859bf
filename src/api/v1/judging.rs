//! The ways to send frames for their verdicts: raw, as base64 or as a form, singly or in batches.

use axum::Json;
use axum::extract::{DefaultBodyLimit, FromRequestParts};
use axum::http::request::Parts;
use base64::engine::{DecodePaddingMode, Engine, GeneralPurpose, GeneralPurposeConfig};
use bytes::Bytes;
use chrono::{DateTime, Utc};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Binary;
use super::params::{ModelChoice, Place, Provenance, TemperatureScaleQuery};
use crate::api::access::Writer;
use crate::api::extract::{JsonBody, LimitedBody, LimitedForm, Queries};
use crate::api::idempotency::Idempotency;
use crate::api::{App, Routes};
use crate::error::{Code, Error, Result, require};
use crate::learn::ModelKind;
use crate::limits::{BATCH_BYTES, BATCH_FRAMES, FRAME_BYTES};
use crate::monitor::verdicts::Submission;
use crate::porosity::Position;
use crate::porosity::labels::position_in_name;
use crate::store::Hash;
use crate::store::keys::{Caller, Permission};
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

/// One frame, and what it says of itself.
#[derive(Default)]
struct Arrival {
    file: Bytes,
    name: Option<String>,
    origin: Origin,
    position: Position,
}

impl EncodedFrame {
    fn decode(self) -> Result<Arrival> {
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
        Ok(Arrival {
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

fn arrivals(form: &mut LimitedForm<BATCH_BYTES>) -> Result<Vec<Arrival>> {
    let arrival = |(field, name, file): (String, _, _)| {
        require(
            field == "frame",
            &field,
            "is not a field of this form; send frame, and all else in the query",
        )?;
        Ok(Arrival {
            file,
            name,
            ..Arrival::default()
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
    async fn one(self, caller: &Caller, frames: Vec<Arrival>) -> Result<Json<Verdict>> {
        require(
            frames.len() == 1,
            "frame",
            "must be sent exactly once; /porosity/batches takes more",
        )?;
        Ok(Json(self.all(caller, frames).await?.swap_remove(0)))
    }

    /// The verdicts are committed together, or not at all.
    async fn all(self, caller: &Caller, frames: Vec<Arrival>) -> Result<Vec<Verdict>> {
        let (
            Self {
                app,
                once,
                choice,
                shared,
            },
            count,
        ) = (self, frames.len());
        require(count > 0, "frames", "needs at least one")?;
        if count > BATCH_FRAMES || frames.iter().any(|frame| frame.file.len() > FRAME_BYTES) {
            return Err(Code::TooLarge.because(format!(
                "a batch may have {BATCH_FRAMES} frames, of {FRAME_BYTES} bytes each"
            )));
        }
        let said = once.has_key().then(|| {
            Vec::from_iter(frames.iter().map(|frame| {
                (
                    Hash::of(&frame.file),
                    frame.name.clone(),
                    frame.origin.clone(),
                    frame.position,
                )
            }))
        });
        let judge = async {
            let model = choice.load(&app, ModelKind::Porosity).await?;
            let trial = shared.trial || !choice.is_champion(&app, &model);
            if !trial {
                caller.require_for("a verdict that is no trial", Permission::Ingest)?;
            }
            let verdicts = frames.into_iter().enumerate().map(
                |(
                    index,
                    Arrival {
                        file,
                        name,
                        origin,
                        position,
                    },
                )| {
                    let position = position
                        .or(shared.position)
                        .or(name.as_deref().map(position_in_name).unwrap_or_default());
                    let verdict = app.verdicts.judge(
                        model.clone(),
                        Submission {
                            file,
                            origin: origin.or(shared.origin.clone()),
                            position,
                            trial,
                            ..shared.clone()
                        },
                    );
                    let name = name.or_else(|| (count > 1).then(|| format!("frame {}", index + 1)));
                    async move {
                        verdict.await.map_err(|error| {
                            name.iter().fold(error, |error, name| error.in_file(name))
                        })
                    }
                },
            );
            stream::iter(Vec::from_iter(verdicts))
                .buffered(8)
                .try_collect::<Vec<_>>()
                .await
        };
        if said.is_none() {
            return app.verdicts.commit(judge.await?).await;
        }
        let create = async {
            let mut verdicts = judge.await?;
            let mut tx = app.store.begin().await?;
            app.verdicts.write(&mut tx, &mut verdicts).await?;
            Ok((tx, verdicts))
        };
        Ok(once.of(&said)?.create(create).await?.0)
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
            vec![Arrival {
                file: body.bytes.clone(),
                ..Arrival::default()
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
