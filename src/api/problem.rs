//! Errors as RFC 9457 problem documents.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa::openapi::{Content, OpenApi, Ref, ResponseBuilder};

use crate::error::{Code, Error};

const MEDIA_TYPE: &str = "application/problem+json";

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    /// `urn:meltwatch:problem:` followed by the code.
    #[serde(rename = "type")]
    pub kind: String,
    pub title: String,
    pub status: u16,
    #[serde(flatten)]
    pub error: Error,
}

impl IntoResponse for Error {
    fn into_response(mut self) -> Response {
        let code = self.code;
        if code.status() >= 500 {
            tracing::error!("{self}");
        }
        if code == Code::Internal {
            // The cause may name the server's files or SQL.
            self.detail = "the server's log has the cause, under this answer's X-Request-Id".into();
        }
        let problem = Problem {
            kind: format!("urn:meltwatch:problem:{code}"),
            title: code.title().into(),
            status: code.status(),
            error: self,
        };
        let status = StatusCode::from_u16(code.status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut response =
            (status, [(header::CONTENT_TYPE, MEDIA_TYPE)], axum::Json(problem)).into_response();
        if matches!(code, Code::Overloaded | Code::Unavailable) {
            response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
        }
        response
    }
}

/// Says of every operation that its errors are problem documents.
pub fn document(spec: &mut OpenApi) {
    let content = Content::new(Some(Ref::from_schema_name("Problem")));
    let response =
        ResponseBuilder::new().description("What went wrong, and where").content(MEDIA_TYPE, content).build();
    for path in spec.paths.paths.values_mut() {
        for operation in [&mut path.get, &mut path.post, &mut path.put, &mut path.patch, &mut path.delete]
            .into_iter()
            .flatten()
        {
            operation.responses.responses.insert("default".into(), response.clone().into());
        }
    }
}
