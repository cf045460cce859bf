//! Extractors that read a request's path, query and body.
//!
//! Handlers use these in place of axum's own, so that every rejection is a problem document that
//! names its field, and every body has a size limit.

mod body;
mod query;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use serde::de::DeserializeOwned;

pub use self::body::{JsonBody, LimitedBody, LimitedForm, multipart_error, stall_error};
pub use self::query::{Queries, Query};
use crate::error::{Code, Error, Result};

/// The parameters in the path.
pub struct Path<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        match axum::extract::Path::from_request_parts(parts, state).await {
            Ok(axum::extract::Path(parameters)) => Ok(Self(parameters)),
            Err(rejection) => Err(Code::InvalidRequest.because(rejection.body_text())),
        }
    }
}
