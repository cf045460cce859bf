//! What MLflow's calls have in common: protobuf's JSON, with its ids, times and pairs.

use std::collections::BTreeMap;
use std::fmt;

use axum::Json;
use axum::extract::{FromRequest, Request};
use chrono::{DateTime, Utc};
use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::api::extract::{JsonBody, LimitedBody};
use crate::error::{Code, Error, Result, within};
use crate::limits;
use crate::store::runs::metrics::Point;
use crate::store::search::{Terms, View};
use crate::store::{ExperimentId, LoggedModelId, MetricValue, Paging, RunId, TagChanges, Texts};

pub type Answer = Result<Json<Value>>;

pub fn done<T>(_: T) -> Json<Value> {
    Json(json!({}))
}

/// A call's message: the query of a GET, and otherwise the body.
pub struct Call<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Call<T> {
    type Rejection = Error;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        let Some(query) = request
            .uri()
            .query()
            .or(request.method().is_safe().then_some(""))
        else {
            // A full batch of params and tags, in the worst escapes.
            let body =
                LimitedBody::<{ 4 * limits::JSON_BYTES }>::from_request(request, state).await?;
            return JsonBody::read(&body.bytes).map(Self);
        };
        let mut message = json!({ "order_by": [], "stages": [] });
        for (name, value) in url::form_urlencoded::parse(query.as_bytes()) {
            match &mut message[&*name] {
                Value::Array(values) => values.push(value.into()),
                single => *single = value.into(),
            }
        }
        JsonBody::read(message.to_string().as_bytes()).map(Self)
    }
}

/// A whole number, which may come as a string.
#[derive(Clone, Copy, Debug, Default)]
pub struct Int(pub i64);

impl<'de> Deserialize<'de> for Int {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Whole;
        impl de::Visitor<'_> for Whole {
            type Value = i64;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a whole number")
            }

            fn visit_i64<E>(self, number: i64) -> Result<i64, E> {
                Ok(number)
            }

            fn visit_u64<E: de::Error>(self, number: u64) -> Result<i64, E> {
                number.try_into().map_err(E::custom)
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<i64, E> {
                text.parse().map_err(E::custom)
            }
        }
        deserializer.deserialize_any(Whole).map(Self)
    }
}

impl Int {
    pub fn time(self, field: &str) -> Result<DateTime<Utc>> {
        // The years 1900 to 9999.
        within(field, self.0, -2_208_988_800_000..=253_402_300_799_999)?;
        Ok(DateTime::from_timestamp_millis(self.0).unwrap_or_default())
    }

    pub fn version(self) -> Result<i32> {
        self.0
            .try_into()
            .map_err(|error| Error::invalid("version", error))
    }
}

/// An id as the client sent it. One that is malformed names nothing.
#[derive(Clone, Debug, Deserialize)]
pub struct Id(pub String);

impl Id {
    fn missing(&self, what: &str) -> Error {
        Code::NotFound.because(format!(
            "there is no {what} {}",
            crate::formats::excerpt(&self.0)
        ))
    }

    pub fn experiment(&self) -> Result<ExperimentId> {
        self.0
            .parse()
            .map(ExperimentId)
            .map_err(|_| self.missing("experiment"))
    }

    pub fn run(&self) -> Result<RunId> {
        self.0.parse().map(RunId).map_err(|_| self.missing("run"))
    }

    pub fn logged_model(&self) -> Result<LoggedModelId> {
        self.0
            .strip_prefix("m-")
            .and_then(|id| id.parse().ok())
            .map(LoggedModelId)
            .ok_or_else(|| self.missing("logged model"))
    }
}

/// Clients send both names, and old ones only the second.
pub fn run_of(run_id: Option<&Id>, run_uuid: Option<&Id>) -> Result<RunId> {
    run_id
        .or(run_uuid)
        .ok_or_else(|| Error::invalid("run_id", "is missing"))?
        .run()
}

pub fn hex(id: Uuid) -> String {
    id.simple().to_string()
}

/// The client leaves out what is unset, or sends it empty.
pub fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

pub fn lifecycle_stage(is_deleted: bool) -> &'static str {
    if is_deleted { "deleted" } else { "active" }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pair {
    pub key: String,
    #[serde(default)]
    pub value: String,
}

pub fn pairs(texts: Texts) -> Vec<Pair> {
    texts
        .into_iter()
        .map(|(key, value)| Pair { key, value })
        .collect()
}

pub fn setting(tags: impl IntoIterator<Item = Pair>) -> TagChanges {
    tags.into_iter()
        .map(|tag| (tag.key, Some(tag.value)))
        .collect()
}

pub fn removing(key: String) -> TagChanges {
    BTreeMap::from([(key, None)])
}

#[derive(Serialize)]
pub struct Metric<K> {
    key: K,
    value: MetricValue,
    timestamp: i64,
    step: i64,
}

impl<K> Metric<K> {
    pub fn new(
        (
            key,
            Point {
                step,
                timestamp_ms,
                value,
            },
        ): (K, Point),
    ) -> Self {
        Self {
            key,
            value,
            timestamp: timestamp_ms,
            step,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum ViewType {
    #[default]
    ActiveOnly,
    DeletedOnly,
    All,
}

/// The message of every search.
#[derive(Deserialize)]
pub struct Search<Order = String> {
    #[serde(default)]
    experiment_ids: Vec<Id>,
    pub filter: Option<String>,
    #[serde(default = "Vec::new")]
    pub order_by: Vec<Order>,
    #[serde(default, alias = "run_view_type")]
    view_type: ViewType,
    max_results: Option<Int>,
    page_token: Option<String>,
    #[serde(default)]
    pub datasets: Vec<de::IgnoredAny>,
}

impl<Order> Search<Order> {
    /// A page is cut to our limit, and the client follows its token.
    pub fn paging(&self) -> Result<Paging> {
        let limit = self.max_results.map_or(1000, |most| most.0);
        within("max_results", limit, 1..=i64::MAX)?;
        Ok(Paging::trusted(
            limit.min(limits::PAGE_ITEMS.into()) as u32,
            given(&self.page_token).map(Into::into),
        ))
    }

    pub fn experiments(&self) -> Vec<i64> {
        self.experiment_ids
            .iter()
            .filter_map(|id| Some(id.experiment().ok()?.0))
            .collect()
    }

    pub fn view(&self) -> View {
        match self.view_type {
            ViewType::ActiveOnly => View::Active,
            ViewType::DeletedOnly => View::Deleted,
            ViewType::All => View::All,
        }
    }

    pub fn terms<'a>(&'a self, order_by: &'a str) -> Terms<'a> {
        Terms {
            filter: self.filter.as_deref(),
            order_by: Some(order_by),
        }
    }
}

/// `{"<name>": [...], "next_page_token": ...}`, without the token on the last page.
pub struct Listing<T>(pub &'static str, pub crate::store::Page<T>);

impl<T: Serialize> Serialize for Listing<T> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeMap;
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry(self.0, &self.1.items)?;
        self.1
            .next_cursor
            .iter()
            .try_for_each(|token| map.serialize_entry("next_page_token", token))?;
        map.end()
    }
}

impl<T: Serialize> axum::response::IntoResponse for Listing<T> {
    fn into_response(self) -> axum::response::Response {
        Json(self).into_response()
    }
}
