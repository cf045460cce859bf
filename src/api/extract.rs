//! Reading requests. These stand in for axum's extractors, so that every refusal is a problem
//! document that names its field, and every body has a limit.

use std::time::Duration;

use axum::extract::multipart::MultipartError;
use axum::extract::{FromRequest, FromRequestParts, Multipart, Request};
use axum::http::header;
use axum::http::request::Parts;
use bytes::{Bytes, BytesMut};
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::error::{Code, Error, Result};
use crate::limits;

/// How long a client may send nothing in the middle of a body.
pub const STALL: Duration = Duration::from_secs(60);

/// The kibibytes of bodies that may be in memory at once.
static ROOM: Semaphore = Semaphore::const_new(1 << 20);

/// The parameters in the path.
pub struct Path<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0))
            .map_err(|rejection| Code::InvalidRequest.because(rejection.body_text()))
    }
}

/// The query, read into a tuple of structs. A name that none of them knows is refused, because a
/// misspelt `process` or `part` would otherwise be lost without a word.
pub struct Queries<T>(pub T);

fn read_query<T: DeserializeOwned>(query: &str, unknown: &mut Option<Vec<String>>) -> Result<T> {
    let mut ignored = Vec::new();
    let mut note = |path: serde_ignored::Path<'_>| ignored.push(path.to_string());
    let pairs = serde_urlencoded::Deserializer::new(url::form_urlencoded::parse(query.as_bytes()));
    let value =
        serde_path_to_error::deserialize(serde_ignored::Deserializer::new(pairs, &mut note))
            .map_err(misfit)?;
    ignored.retain(|name| unknown.as_ref().is_none_or(|so_far| so_far.contains(name)));
    *unknown = Some(ignored);
    Ok(value)
}

macro_rules! params {
    ($($part:ident),*) => {
        impl<S: Send + Sync, $($part: DeserializeOwned),*> FromRequestParts<S> for Queries<($($part),*)> {
            type Rejection = Error;

            async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
                let (query, mut unknown) = (parts.uri.query().unwrap_or_default(), None);
                let value = ($(read_query::<$part>(query, &mut unknown)?),*);
                refuse_unknown(unknown).map(|()| Self(value))
            }
        }
    };
}

params!(A, B);
params!(A, B, C);
params!(A, B, C, D);
params!(A, B, C, D, E);
params!(A, B, C, D, E, F);

/// The query, read into one struct.
pub struct Query<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let mut unknown = None;
        let value = read_query(parts.uri.query().unwrap_or_default(), &mut unknown)?;
        refuse_unknown(unknown).map(|()| Self(value))
    }
}

fn refuse_unknown(unknown: Option<Vec<String>>) -> Result<()> {
    unknown.iter().flatten().next().map_or(Ok(()), |name| {
        Err(Error::invalid(name, "is not a parameter of this request"))
    })
}

/// A whole body of at most `LIMIT` bytes, whatever its Content-Type says.
pub struct LimitedBody<const LIMIT: usize> {
    pub bytes: Bytes,
    _room: SemaphorePermit<'static>,
}

impl<S: Send + Sync, const LIMIT: usize> FromRequest<S> for LimitedBody<LIMIT> {
    type Rejection = Error;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        let too_large = || {
            Code::TooLarge.because(format!(
                "this request's body may have at most {LIMIT} bytes"
            ))
        };
        let reserve = |bytes: usize| {
            ROOM.try_acquire_many(bytes.div_ceil(1024) as u32)
                .map_err(|_| {
                    Code::Overloaded.because("too many bodies are in flight; try again shortly")
                })
        };
        let declared = request
            .headers()
            .get(header::CONTENT_LENGTH)
            .and_then(|length| length.to_str().ok()?.parse().ok());
        if declared > Some(LIMIT) {
            return Err(too_large());
        }
        let (mut room, mut bytes) = (reserve(0)?, BytesMut::new());
        let mut chunks = request.into_body().into_data_stream();
        while let Some(chunk) = tokio::time::timeout(STALL, chunks.next())
            .await
            .map_err(|_| stalled())?
        {
            let chunk = chunk.map_err(|error| {
                Code::InvalidRequest.because(format!("the body broke off: {error}"))
            })?;
            if bytes.len() + chunk.len() > LIMIT {
                return Err(too_large());
            }
            room.merge(reserve(chunk.len())?);
            if declared == Some(chunk.len()) {
                return Ok(Self {
                    bytes: chunk,
                    _room: room,
                });
            }
            bytes.reserve(declared.unwrap_or(0).saturating_sub(bytes.len()));
            bytes.extend_from_slice(&chunk);
        }
        Ok(Self {
            bytes: bytes.freeze(),
            _room: room,
        })
    }
}

/// A JSON body.
pub struct JsonBody<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for JsonBody<T> {
    type Rejection = Error;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        Self::read(
            &LimitedBody::<{ limits::JSON_BYTES }>::from_request(request, state)
                .await?
                .bytes,
        )
        .map(Self)
    }
}

impl<T: DeserializeOwned> JsonBody<T> {
    pub fn read(json: &[u8]) -> Result<T> {
        // Tracking the path slows every parse, so only a failed one is repeated with it.
        serde_json::from_slice(json).map_err(|error| {
            let tracked = serde_path_to_error::deserialize::<_, T>(
                &mut serde_json::Deserializer::from_slice(json),
            );
            tracked.map_or_else(misfit, |_| Code::InvalidRequest.because(error))
        })
    }
}

/// A form of at most `LIMIT` bytes, in memory. Its route must lift axum's own limit.
pub struct LimitedForm<const LIMIT: usize> {
    /// Each field's name, file name and bytes.
    pub fields: Vec<(String, Option<String>, Bytes)>,
    _room: SemaphorePermit<'static>,
}

impl<S: Send + Sync, const LIMIT: usize> FromRequest<S> for LimitedForm<LIMIT> {
    type Rejection = Error;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        let (parts, body) = request.into_parts();
        let LimitedBody { bytes, _room } =
            LimitedBody::<LIMIT>::from_request(Request::from_parts(parts.clone(), body), state)
                .await?;
        let form = Multipart::from_request(Request::from_parts(parts, bytes.into()), state).await;
        let (mut form, mut fields) = (
            form.map_err(|_| Code::InvalidRequest.because("send multipart/form-data"))?,
            Vec::new(),
        );
        while let Some(field) = form.next_field().await.map_err(broken)? {
            if fields.len() == limits::BATCH_FRAMES {
                return Err(Code::TooLarge.because(format!(
                    "this form may have at most {} fields",
                    limits::BATCH_FRAMES
                )));
            }
            fields.push((
                field.name().unwrap_or_default().into(),
                field.file_name().map(Into::into),
                field.bytes().await.map_err(broken)?,
            ));
        }
        Ok(Self { fields, _room })
    }
}

pub fn broken(error: MultipartError) -> Error {
    Code::InvalidRequest.because(format!("the form broke off: {}", error.body_text()))
}

fn misfit<E: std::fmt::Display>(error: serde_path_to_error::Error<E>) -> Error {
    let field = error.path().to_string();
    if field == "." {
        Code::InvalidRequest.because(error.inner())
    } else {
        Error::invalid(&field, error.inner())
    }
}

pub fn stalled() -> Error {
    Code::InvalidRequest.because(format!(
        "nothing of the body arrived for {} s",
        STALL.as_secs()
    ))
}
