//! Integers, times and metric points in messages.

use std::fmt;
use std::ops::RangeInclusive;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::error::{Error, Result, within};
use crate::store::MetricValue;
use crate::store::runs::metrics::Point;

/// The years 1900 to 9999, in milliseconds since the Unix epoch.
const VALID_TIMES_MS: RangeInclusive<i64> = -2_208_988_800_000..=253_402_300_799_999;

/// A protobuf `int64`, which may come as a JSON number or as a string.
#[derive(Clone, Copy, Debug, Default)]
pub struct Int(pub i64);

impl Int {
    /// Reads the number as milliseconds since the Unix epoch. An error names `field`.
    pub fn to_time(self, field: &str) -> Result<DateTime<Utc>> {
        within(field, self.0, VALID_TIMES_MS)?;
        Ok(DateTime::from_timestamp_millis(self.0).unwrap_or_default())
    }

    /// Reads the number as that of a model version.
    pub fn to_version_number(self) -> Result<i32> {
        i32::try_from(self.0).map_err(|error| Error::invalid("version", error))
    }
}

impl<'de> Deserialize<'de> for Int {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(IntVisitor).map(Self)
    }
}

struct IntVisitor;

impl de::Visitor<'_> for IntVisitor {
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

/// One point of a metric in a response. The key's type is generic, so that all points of a long
/// history can borrow one string.
#[derive(Serialize)]
pub struct MetricView<Key> {
    key: Key,
    value: MetricValue,
    /// Milliseconds since the Unix epoch.
    timestamp: i64,
    step: i64,
}

impl<Key> MetricView<Key> {
    pub fn new(key: Key, point: Point) -> Self {
        Self {
            key,
            value: point.value,
            timestamp: point.timestamp_ms,
            step: point.step,
        }
    }

    /// Converts points that each come with their metric's key.
    pub fn list(points: impl IntoIterator<Item = (Key, Point)>) -> Vec<Self> {
        points
            .into_iter()
            .map(|(key, point)| Self::new(key, point))
            .collect()
    }
}
