//! The wire format that MLflow's endpoints share, which is protobuf's JSON mapping.

mod ids;
mod numbers;
mod pairs;
mod search;

use axum::Json;
use axum::extract::{FromRequest, Request};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use self::ids::{
    ForModel, ForRun, Id, format_logged_model_id, format_uuid, parse_optional_run_id, parse_run_id,
};
pub use self::numbers::{Int, MetricView};
pub use self::pairs::{Pair, mark_simulated, removal_of, to_changes, to_pairs};
pub use self::search::{Listing, Search};
use crate::api::extract::LimitedBody;
use crate::error::{Error, Result};
use crate::store::models::Annotations;
use crate::{formats, limits};

/// Room for a full batch of params and tags, even if every character is escaped.
const MESSAGE_BYTES: usize = 4 * limits::JSON_BYTES;

/// What most handlers return.
pub type JsonResult = Result<Json<Value>>;

/// The response of an endpoint that has nothing to return.
pub fn empty_response() -> Json<Value> {
    Json(json!({}))
}

/// The extractor for a request's message. That of a GET is its query string. That of any other
/// request is its JSON body, or its query string if the body is empty.
pub struct Message<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Message<T> {
    type Rejection = Error;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        let uri = request.uri().clone();
        if request.method().is_safe() {
            return parse_query(uri.query().unwrap_or_default()).map(Self);
        }

        let body = LimitedBody::<MESSAGE_BYTES>::from_request(request, state).await?;
        match uri.query() {
            Some(query) if body.bytes.is_empty() => parse_query(query).map(Self),
            _ => formats::json::parse(&body.bytes).map(Self),
        }
    }
}

fn parse_query<T: DeserializeOwned>(query: &str) -> Result<T> {
    let json = query_to_json(query).to_string();
    formats::json::parse(json.as_bytes())
}

/// Converts a query string to the JSON that the same message would have as a body.
fn query_to_json(query: &str) -> Value {
    // These are protobuf's repeated fields, which collect all their values. Any other field keeps
    // its last.
    let mut message = json!({ "order_by": [], "stages": [] });
    for (name, value) in url::form_urlencoded::parse(query.as_bytes()) {
        match &mut message[&*name] {
            Value::Array(values) => values.push(value.into()),
            field => *field = value.into(),
        }
    }
    message
}

/// The text of an optional field. Clients either omit an unset field, or send it empty.
pub fn non_empty(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

/// MLflow's word for whether a run or an experiment is deleted.
pub fn lifecycle_stage(is_deleted: bool) -> &'static str {
    if is_deleted { "deleted" } else { "active" }
}

/// The description and tags in a message that creates or updates a model or a version.
#[derive(Deserialize)]
pub struct RemarkFields {
    description: Option<String>,
    #[serde(default)]
    tags: Vec<Pair>,
}

impl From<RemarkFields> for Annotations {
    fn from(fields: RemarkFields) -> Self {
        Self {
            description: fields.description,
            tags: to_changes(fields.tags),
        }
    }
}
