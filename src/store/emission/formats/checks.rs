//! Checks, as fixed-size little-endian records.
//!
//! A check holds the forecast and the state of the alarms after one section of a live stream.

use bytemuck::{Pod, Zeroable};

use super::{
    MISSING, decode_optional, encode_optional, read_records, unknown_format, write_records,
};
use crate::emission::alarms::{AlarmCause, AlarmKind, Band, SectionCheck, Signal};
use crate::emission::{Forecast, Statistics};
use crate::error::Result;

/// The format in which checks are written.
pub const FORMAT: i16 = 2;
/// What error messages call these records.
const NAME: &str = "forecasts";

/// The stored model version of a check that no model took part in.
const NO_MODEL: i32 = 0;
/// The stored kind and cause of a check without an alarm.
const NO_ALARM: u8 = 0;

/// An alarm's kind is stored as its position here, counted from 1. Only ever append to this list.
const KINDS: [AlarmKind; 3] = [AlarmKind::Hot, AlarmKind::Cold, AlarmKind::Sensor];
/// An alarm's cause is stored as its position here, counted from 1. Only ever append to this list.
const CAUSES: [AlarmCause; 11] = [
    AlarmCause::Forecast,
    AlarmCause::Local,
    AlarmCause::Level,
    AlarmCause::Drift,
    AlarmCause::Reference,
    AlarmCause::Limit,
    AlarmCause::Dead,
    AlarmCause::Stuck,
    AlarmCause::Saturated,
    AlarmCause::Weakened,
    AlarmCause::FewReadings,
];

/// Encodes checks in the current [`FORMAT`].
pub fn write(checks: &[SectionCheck]) -> Vec<u8> {
    write_records(checks, Format2::encode)
}

/// Decodes checks that were written in `format`.
pub fn read(format: i16, bytes: &[u8]) -> Result<Vec<SectionCheck>> {
    match format {
        1 => read_records(NAME, bytes, Format1::decode),
        2 => read_records(NAME, bytes, Format2::decode),
        _ => Err(unknown_format(NAME, format)),
    }
}

/// A record of 88 bytes. Its only alarm is that of the EWMA chart of forecasts.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Format1 {
    next: StoredForecast,
    ewma: f32,
    limit: f32,
    /// 1 while the chart is in alarm.
    alarm: u32,
    model_version: i32,
}

impl Format1 {
    fn decode(self) -> SectionCheck {
        let alarm = if self.alarm == 1 {
            Some(Signal {
                kind: AlarmKind::Hot,
                cause: AlarmCause::Forecast,
                value: self.ewma,
                limit: self.limit,
            })
        } else {
            None
        };

        SectionCheck {
            next: self.next.decode(),
            next_crosses_layers: true,
            model_version: decode_model_version(self.model_version),
            ewma: decode_optional(self.ewma),
            limit: decode_optional(self.limit),
            alarm,
            ..SectionCheck::default()
        }
    }
}

/// A record of 120 bytes. The fields are those of [`SectionCheck`].
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Format2 {
    next: StoredForecast,
    /// The mean of the expected band, then its lower and its upper bound.
    expected: [f32; 3],
    next_expected: f32,
    offset: f32,
    ewma: f32,
    limit: f32,
    score: f32,
    alarm_value: f32,
    alarm_limit: f32,
    model_version: i32,
    /// A position in [`KINDS`], or [`NO_ALARM`].
    alarm_kind: u8,
    /// A position in [`CAUSES`], or [`NO_ALARM`].
    alarm_cause: u8,
    /// 0 or 1. It has two bytes, so that the record needs no padding.
    next_crosses_layers: u16,
}

impl Format2 {
    fn encode(check: &SectionCheck) -> Self {
        let alarm = check.alarm;
        let expected = match check.expected {
            Some(band) => [band.mean, band.low, band.high],
            None => [MISSING; 3],
        };

        Self {
            next: StoredForecast::encode(check.next),
            expected,
            next_expected: encode_optional(check.next_expected),
            offset: encode_optional(check.offset),
            ewma: encode_optional(check.ewma),
            limit: encode_optional(check.limit),
            score: encode_optional(check.score),
            alarm_value: encode_optional(alarm.map(|alarm| alarm.value)),
            alarm_limit: encode_optional(alarm.map(|alarm| alarm.limit)),
            model_version: check.model_version.unwrap_or(NO_MODEL),
            alarm_kind: encode_variant(&KINDS, alarm.map(|alarm| alarm.kind)),
            alarm_cause: encode_variant(&CAUSES, alarm.map(|alarm| alarm.cause)),
            next_crosses_layers: check.next_crosses_layers.into(),
        }
    }

    fn decode(self) -> SectionCheck {
        let [mean, low, high] = self.expected;
        SectionCheck {
            expected: decode_optional(mean).map(|mean| Band { mean, low, high }),
            next_expected: decode_optional(self.next_expected),
            offset: decode_optional(self.offset),
            next: self.next.decode(),
            next_crosses_layers: self.next_crosses_layers == 1,
            model_version: decode_model_version(self.model_version),
            ewma: decode_optional(self.ewma),
            limit: decode_optional(self.limit),
            score: decode_optional(self.score),
            alarm: self.decode_alarm(),
        }
    }

    fn decode_alarm(&self) -> Option<Signal> {
        Some(Signal {
            kind: decode_variant(&KINDS, self.alarm_kind)?,
            cause: decode_variant(&CAUSES, self.alarm_cause)?,
            value: self.alarm_value,
            limit: self.alarm_limit,
        })
    }
}

/// The six forecast statistics of the next section, and their bounds. All are NaN if there is no
/// forecast.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct StoredForecast {
    statistics: [f32; 6],
    low: [f32; 6],
    high: [f32; 6],
}

impl StoredForecast {
    const NONE: Self = Self {
        statistics: [MISSING; 6],
        low: [MISSING; 6],
        high: [MISSING; 6],
    };

    fn encode(forecast: Option<Forecast>) -> Self {
        let Some(forecast) = forecast else {
            return Self::NONE;
        };
        Self {
            statistics: forecast.statistics.to_array(),
            low: forecast.low.to_array(),
            high: forecast.high.to_array(),
        }
    }

    fn decode(self) -> Option<Forecast> {
        let statistics = Statistics::from_array(self.statistics);
        if !statistics.mean.is_finite() {
            return None;
        }
        Some(Forecast {
            statistics,
            low: Statistics::from_array(self.low),
            high: Statistics::from_array(self.high),
        })
    }
}

fn decode_model_version(stored: i32) -> Option<i32> {
    if stored > NO_MODEL {
        Some(stored)
    } else {
        None
    }
}

/// The position of `variant` in `variants`, counted from 1, or [`NO_ALARM`].
fn encode_variant<T: PartialEq>(variants: &[T], variant: Option<T>) -> u8 {
    let Some(variant) = variant else {
        return NO_ALARM;
    };
    let index = variants.iter().position(|listed| *listed == variant);
    index.map_or(NO_ALARM, |index| index as u8 + 1)
}

fn decode_variant<T: Copy>(variants: &[T], position: u8) -> Option<T> {
    let index = usize::from(position).checked_sub(1)?;
    variants.get(index).copied()
}
