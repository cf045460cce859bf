//! Error responses: RFC 9457 problem documents, or the shapes that third-party clients expect.
//!
//! Every error first becomes a problem document. On the paths of a third-party protocol, the
//! middleware in `observe` then has it translated.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::mlflow;
use crate::error::{Code, Error};

/// The Content-Type of a problem document.
pub const MEDIA_TYPE: &str = "application/problem+json";

/// The body of an error response, as RFC 9457 defines it.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    /// `urn:meltwatch:problem:` followed by the code.
    #[serde(rename = "type")]
    pub kind: String,
    /// A sentence that fits every error with this code.
    pub title: String,
    /// The HTTP status.
    pub status: u16,
    #[serde(flatten)]
    pub error: Error,
}

impl IntoResponse for Error {
    fn into_response(mut self) -> Response {
        let code = self.code;
        let status = status_code(code.status());
        if status.is_server_error() {
            tracing::error!("{self}");
        }
        if code == Code::Internal {
            // The cause may reveal the server's file names or SQL.
            self.detail = "the server's log has the cause, under this answer's X-Request-Id".into();
        }

        let problem = Problem {
            kind: format!("urn:meltwatch:problem:{code}"),
            title: code.title().into(),
            status: code.status(),
            error: self.clone(),
        };
        let content_type = [(header::CONTENT_TYPE, MEDIA_TYPE)];
        let mut response = (status, content_type, Json(problem)).into_response();

        let headers = response.headers_mut();
        if matches!(code, Code::Overloaded | Code::Unavailable) {
            headers.insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
        }
        if code == Code::Unauthorized {
            // A challenge for Basic would make browsers open their own login dialog.
            headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }

        // `Protocol::translate_error` takes the error from here.
        response.extensions_mut().insert(self);
        response
    }
}

/// The protocol of a request, which decides the shape of its errors.
#[derive(Clone, Copy)]
pub enum Protocol {
    /// Meltwatch's own API and pages.
    Native,
    Mlflow,
    OpenInference,
}

impl Protocol {
    /// The protocol to which a path belongs, even if no route has that path.
    pub fn from_path(path: &str) -> Self {
        let mut segments = path.split('/').skip(1);
        match (segments.next(), segments.next()) {
            (Some("api" | "ajax-api"), Some("2.0" | "3.0")) => Self::Mlflow,
            (Some("v2"), _) => Self::OpenInference,
            _ => Self::Native,
        }
    }

    /// Rewrites a problem document in this protocol's shape. Other responses stay as they are.
    pub fn translate_error(self, response: &mut Response) {
        let Some(error) = response.extensions_mut().remove::<Error>() else {
            return;
        };
        let body = match self {
            Self::Native => return,
            Self::Mlflow => {
                let code = mlflow::ErrorCode::from(error.code);
                *response.status_mut() = status_code(code.status);
                json!({ "error_code": code.name, "message": error.to_string() })
            }
            Self::OpenInference => {
                *response.status_mut() = status_code(error.code.status());
                json!({ "error": error.to_string() })
            }
        };
        *response.body_mut() = body.to_string().into();

        let headers = response.headers_mut();
        let content_type = HeaderValue::from_static("application/json");
        headers.remove(header::CONTENT_LENGTH);
        headers.insert(header::CONTENT_TYPE, content_type);
    }
}

fn status_code(status: u16) -> StatusCode {
    StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
}
