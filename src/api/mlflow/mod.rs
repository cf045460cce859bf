//! MLflow's tracking and registry protocol, under `/api/2.0`.
//!
//! Its client retries every 5xx for minutes, so whatever is the caller's fault must be a 4xx.

mod artifacts;
mod experiments;
mod logged_models;
mod logging;
mod registry;
mod runs;
mod versions;
mod wire;

use axum::http::Method;

pub use self::logging::LogPoints;
use super::Route;
use crate::error::Code;

pub fn routes() -> Vec<Route> {
    macro_rules! calls {
        ($($($method:ident)|+ $path:literal => $handler:path,)*) => {
            vec![$($(Route::new(Method::$method, concat!("/api/2.0/mlflow", $path), $handler),)+)*]
        };
    }
    calls! {
        POST "/experiments/create" => experiments::create,
        GET "/experiments/get" => experiments::get,
        GET "/experiments/get-by-name" => experiments::get_by_name,
        GET | POST "/experiments/search" => experiments::search,
        POST "/experiments/update" => experiments::update,
        POST "/experiments/set-experiment-tag" => experiments::set_tag,
        POST "/experiments/delete-experiment-tag" => experiments::delete_tag,
        POST "/experiments/delete" => experiments::set_deleted::<true>,
        POST "/experiments/restore" => experiments::set_deleted::<false>,

        POST "/runs/create" => runs::create,
        GET "/runs/get" => runs::get,
        POST "/runs/search" => runs::search,
        POST "/runs/update" => runs::update,
        POST "/runs/delete" => runs::set_deleted::<true>,
        POST "/runs/restore" => runs::set_deleted::<false>,
        GET "/metrics/get-history" => runs::history,

        POST "/runs/log-metric" => logging::metric,
        POST "/runs/log-parameter" => logging::param,
        POST "/runs/log-batch" => logging::batch,
        POST "/runs/set-tag" => logging::set_tag,
        POST "/runs/delete-tag" => logging::delete_tag,
        POST "/runs/log-inputs" => logging::inputs,
        POST "/runs/outputs" => logging::outputs,

        GET "/artifacts/list" => artifacts::list_of_run,
        GET "-artifacts/artifacts" => artifacts::list,
        GET "-artifacts/artifacts/{*path}" => artifacts::download,
        PUT "-artifacts/artifacts/{*path}" => artifacts::upload,
        DELETE "-artifacts/artifacts/{*path}" => artifacts::delete,

        POST "/logged-models" => logged_models::create,
        POST "/logged-models/search" => logged_models::search,
        GET "/logged-models/{id}" => logged_models::get,
        PATCH "/logged-models/{id}" => logged_models::change,
        DELETE "/logged-models/{id}" => logged_models::delete,
        POST "/logged-models/{id}/params" => logged_models::change,
        PATCH "/logged-models/{id}/tags" => logged_models::change,
        DELETE "/logged-models/{id}/tags/{key}" => logged_models::delete_tag,

        POST "/registered-models/create" => registry::create,
        GET "/registered-models/get" => registry::get,
        GET "/registered-models/search" => registry::search,
        GET | POST "/registered-models/get-latest-versions" => registry::latest_versions,
        PATCH "/registered-models/update" => registry::update,
        POST "/registered-models/rename" => registry::rename,
        DELETE "/registered-models/delete" => registry::delete,
        POST "/registered-models/set-tag" => registry::set_tag,
        DELETE "/registered-models/delete-tag" => registry::delete_tag,
        GET "/registered-models/alias" => registry::get_alias,
        POST "/registered-models/alias" => registry::set_alias,
        DELETE "/registered-models/alias" => registry::delete_alias,

        POST "/model-versions/create" => versions::create,
        GET "/model-versions/get" => versions::get,
        GET "/model-versions/search" => versions::search,
        GET "/model-versions/get-download-uri" => versions::download_uri,
        PATCH "/model-versions/update" => versions::update,
        DELETE "/model-versions/delete" => versions::delete,
        POST "/model-versions/set-tag" => versions::set_tag,
        DELETE "/model-versions/delete-tag" => versions::delete_tag,
    }
}

/// The status and the `error_code` that MLflow's server gives for such a failure.
pub fn error_code(code: Code) -> (u16, &'static str) {
    match code {
        Code::NotFound | Code::NoModel => (404, "RESOURCE_DOES_NOT_EXIST"),
        Code::Unsupported | Code::MethodNotAllowed => (404, "ENDPOINT_NOT_FOUND"),
        Code::NameTaken => (400, "RESOURCE_ALREADY_EXISTS"),
        Code::Unauthorized => (401, "UNAUTHENTICATED"),
        Code::Forbidden | Code::ForeignRequest => (403, "PERMISSION_DENIED"),
        Code::Overloaded => (429, "REQUEST_LIMIT_EXCEEDED"),
        Code::Unavailable => (503, "TEMPORARILY_UNAVAILABLE"),
        code if code.status() >= 500 => (code.status(), "INTERNAL_ERROR"),
        _ => (400, "INVALID_PARAMETER_VALUE"),
    }
}
