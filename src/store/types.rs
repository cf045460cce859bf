//! Ids, and the small types that many tables share.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::error::{Result, require};
use crate::limits;

macro_rules! ids {
    ($($id:ident($inner:ty);)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, ToSchema, sqlx::Type)]
        #[sqlx(transparent)]
        pub struct $id(pub $inner);

        impl From<$inner> for $id {
            fn from(id: $inner) -> Self {
                Self(id)
            }
        }

        impl fmt::Display for $id {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

ids! {
    AlarmId(Uuid);
    DatasetId(i64);
    EventId(i64);
    ExperimentId(i64);
    FrameId(i64);
    JobId(Uuid);
    KeyId(Uuid);
    LoggedModelId(Uuid);
    PartLayerId(Uuid);
    RunId(Uuid);
    VerdictId(Uuid);
    WebhookId(Uuid);
}

/// A SHA-256, in hexadecimal.
#[derive(
    Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, ToSchema, sqlx::Type,
)]
#[sqlx(transparent)]
pub struct Hash(pub String);

impl Hash {
    pub fn of(bytes: &[u8]) -> Self {
        Self(hex::encode(Sha256::digest(bytes)))
    }

    pub(super) fn bytes(&self) -> Option<[u8; 32]> {
        hex::FromHex::from_hex(&self.0).ok()
    }
}

impl From<String> for Hash {
    fn from(hash: String) -> Self {
        Self(hash)
    }
}

text_enum! {
    /// The state of a run or a job, in MLflow's words.
    pub enum Status {
        Scheduled,
        Running,
        Finished,
        Failed,
        /// Cancelled.
        Killed,
    }
}

impl Status {
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Scheduled | Self::Running)
    }
}

/// Stores each enum as the text that strum gives it.
macro_rules! stored_as_text {
    ($($name:ty),*) => {$(
        impl sqlx::Type<sqlx::Postgres> for $name {
            fn type_info() -> sqlx::postgres::PgTypeInfo {
                <str as sqlx::Type<sqlx::Postgres>>::type_info()
            }
        }

        impl sqlx::postgres::PgHasArrayType for $name {
            fn array_type_info() -> sqlx::postgres::PgTypeInfo {
                <&str as sqlx::postgres::PgHasArrayType>::array_type_info()
            }
        }

        impl<'q> sqlx::Encode<'q, sqlx::Postgres> for $name {
            fn encode_by_ref(&self, buffer: &mut sqlx::postgres::PgArgumentBuffer) -> std::result::Result<sqlx::encode::IsNull, sqlx::error::BoxDynError> {
                <&str as sqlx::Encode<sqlx::Postgres>>::encode(self.into(), buffer)
            }
        }

        impl<'r> sqlx::Decode<'r, sqlx::Postgres> for $name {
            fn decode(value: sqlx::postgres::PgValueRef<'r>) -> std::result::Result<Self, sqlx::error::BoxDynError> {
                Ok(value.as_str()?.parse()?)
            }
        }
    )*};
}

pub(super) use stored_as_text;

stored_as_text!(
    crate::learn::ModelKind,
    crate::porosity::Label,
    crate::porosity::VerdictLabel
);

/// A number, or one of the strings `NaN`, `Infinity` and `-Infinity`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MetricValue(pub f64);

#[derive(Deserialize, ToSchema)]
#[serde(untagged)]
enum Spelled {
    Number(f64),
    Word(String),
}

impl From<f64> for MetricValue {
    fn from(value: f64) -> Self {
        Self(value)
    }
}

impl Serialize for MetricValue {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            f64::INFINITY => serializer.serialize_str("Infinity"),
            f64::NEG_INFINITY => serializer.serialize_str("-Infinity"),
            value if value.is_nan() => serializer.serialize_str("NaN"),
            value => serializer.serialize_f64(value),
        }
    }
}

impl<'de> Deserialize<'de> for MetricValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Spelled::deserialize(deserializer)? {
            Spelled::Number(value) => Ok(Self(value)),
            Spelled::Word(word) => word.parse().map(Self).map_err(serde::de::Error::custom),
        }
    }
}

impl utoipa::PartialSchema for MetricValue {
    fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
        Spelled::schema()
    }
}

impl ToSchema for MetricValue {}

/// Refuses text that is too long to index, or that holds control characters.
pub fn check_text(field: &str, text: &str) -> Result<()> {
    let fits = (1..=limits::NAME_CHARS).contains(&text.chars().count())
        && !text.contains(char::is_control);
    require(
        fits,
        field,
        "must have 1 to 250 characters, none of them a control character",
    )
}

/// Refuses a name that could not be one segment of a URL, or part of a reference to a model.
pub fn check_name(field: &str, name: &str) -> Result<()> {
    check_text(field, name)?;
    require(
        !name.contains(['/', '\\', '@']) && !matches!(name, "." | ".."),
        field,
        "may not contain /, \\ or @, or be only dots",
    )
}

pub type Texts = BTreeMap<String, String>;
/// Sets each tag, or removes it where its value is `None`.
pub type TagChanges = BTreeMap<String, Option<String>>;

pub(super) fn check_tags(tags: &TagChanges) -> Result<()> {
    tags.iter().try_for_each(|(key, value)| {
        check_text("tags", key)?;
        require(
            value
                .as_ref()
                .is_none_or(|value| value.chars().count() <= 8000),
            "tags",
            "a value may have at most 8,000 characters",
        )
    })
}
