//! Errors as RFC 9457 problem documents, or in the shapes that other protocols' clients expect.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use crate::error::{Code, Error};

pub const MEDIA_TYPE: &str = "application/problem+json";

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
            error: self.clone(),
        };
        let status =
            StatusCode::from_u16(code.status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut response = (
            status,
            [(header::CONTENT_TYPE, MEDIA_TYPE)],
            axum::Json(problem),
        )
            .into_response();
        if matches!(code, Code::Overloaded | Code::Unavailable) {
            response
                .headers_mut()
                .insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
        }
        if code == Code::Unauthorized {
            // A challenge for Basic would make browsers ask in a dialog of their own.
            response
                .headers_mut()
                .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response.extensions_mut().insert(self);
        response
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Own,
    Mlflow,
    Oip,
}

impl Dialect {
    pub fn of(path: &str) -> Self {
        let mut segments = path.split('/').skip(1);
        match (segments.next(), segments.next()) {
            (Some("api" | "ajax-api"), Some("2.0" | "3.0")) => Self::Mlflow,
            (Some("v2"), _) => Self::Oip,
            _ => Self::Own,
        }
    }

    /// Rewrites a problem document, and leaves any other answer as it is.
    pub fn translate(self, response: &mut Response) {
        let Some(error) = response
            .extensions_mut()
            .remove::<Error>()
            .filter(|_| self != Self::Own)
        else {
            return;
        };
        let (status, body) = match (self, super::mlflow::error_code(error.code)) {
            (Self::Mlflow, (status, name)) => (
                status,
                json!({ "error_code": name, "message": error.to_string() }),
            ),
            _ => (error.code.status(), json!({ "error": error.to_string() })),
        };
        *response.status_mut() =
            StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        *response.body_mut() = body.to_string().into();
        response.headers_mut().remove(header::CONTENT_LENGTH);
        response.headers_mut().insert(
            header::CONTENT_TYPE,
            HeaderValue::from_static("application/json"),
        );
    }
}
