//! The forecast and the state of the alarms after each section of a live stream, as little-endian records.

use bytemuck::{Pod, Zeroable};

use super::{number, records, stored, unknown_format};
use crate::emission::alarms::{AlarmCause, AlarmKind, Band, Check, Signal};
use crate::emission::{Forecast, Statistics};
use crate::error::Result;

pub const FORMAT: i16 = 2;

/// Kinds and causes are stored as their places here, counted from 1. Only ever append.
const KINDS: [AlarmKind; 3] = [AlarmKind::Hot, AlarmKind::Cold, AlarmKind::Sensor];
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

/// The six statistics, then their lower bounds, then their upper ones.
type StoredForecast = [[f32; 6]; 3];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Format1 {
    next: StoredForecast,
    ewma: f32,
    limit: f32,
    /// 1 while the chart of forecasts is in alarm.
    alarm: u32,
    /// 0 without a model.
    model_version: i32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Format2 {
    next: StoredForecast,
    /// Mean, low and high.
    expected: [f32; 3],
    next_expected: f32,
    offset: f32,
    ewma: f32,
    limit: f32,
    score: f32,
    alarm_value: f32,
    alarm_limit: f32,
    /// 0 without a model.
    model_version: i32,
    /// Both 0 without an alarm.
    alarm_kind: u8,
    alarm_cause: u8,
    next_crosses_layers: u16,
}

pub fn write(checks: &[Check]) -> Vec<u8> {
    bytemuck::cast_slice(&checks.iter().map(Format2::of).collect::<Vec<_>>()).to_vec()
}

pub fn read(format: i16, bytes: &[u8]) -> Result<Vec<Check>> {
    match format {
        1 => Ok(records("forecasts", bytes)?.map(Format1::check).collect()),
        2 => Ok(records("forecasts", bytes)?.map(Format2::check).collect()),
        _ => Err(unknown_format("forecasts", format)),
    }
}

fn forecast(stored: StoredForecast) -> Option<Forecast> {
    let [statistics, low, high] = stored.map(Statistics::from_array);
    statistics.mean.is_finite().then_some(Forecast {
        statistics,
        low,
        high,
    })
}

fn code<T: PartialEq>(all: &[T], wanted: Option<T>) -> u8 {
    let place = all.iter().position(|each| Some(each) == wanted.as_ref());
    place.map_or(0, |place| place as u8 + 1)
}

fn decode<T: Copy>(all: &[T], code: u8) -> Option<T> {
    all.get(usize::from(code).checked_sub(1)?).copied()
}

impl Format1 {
    fn check(self) -> Check {
        let signal = Signal {
            kind: AlarmKind::Hot,
            cause: AlarmCause::Forecast,
            value: self.ewma,
            limit: self.limit,
        };
        Check {
            next: forecast(self.next),
            next_crosses_layers: true,
            model_version: (self.model_version > 0).then_some(self.model_version),
            ewma: number(self.ewma),
            limit: number(self.limit),
            alarm: (self.alarm == 1).then_some(signal),
            ..Check::default()
        }
    }
}

impl Format2 {
    fn of(check: &Check) -> Self {
        let next = check
            .next
            .map(|next| [next.statistics, next.low, next.high].map(Statistics::array));
        Self {
            next: next.unwrap_or([[stored(None); 6]; 3]),
            expected: check
                .expected
                .map_or([stored(None); 3], |band| [band.mean, band.low, band.high]),
            next_expected: stored(check.next_expected),
            offset: stored(check.offset),
            ewma: stored(check.ewma),
            limit: stored(check.limit),
            score: stored(check.score),
            alarm_value: stored(check.alarm.map(|alarm| alarm.value)),
            alarm_limit: stored(check.alarm.map(|alarm| alarm.limit)),
            model_version: check.model_version.unwrap_or(0),
            alarm_kind: code(&KINDS, check.alarm.map(|alarm| alarm.kind)),
            alarm_cause: code(&CAUSES, check.alarm.map(|alarm| alarm.cause)),
            next_crosses_layers: check.next_crosses_layers.into(),
        }
    }

    fn check(self) -> Check {
        let [mean, low, high] = self.expected;
        let alarm = decode(&KINDS, self.alarm_kind).zip(decode(&CAUSES, self.alarm_cause));
        Check {
            expected: number(mean).map(|mean| Band { mean, low, high }),
            next_expected: number(self.next_expected),
            offset: number(self.offset),
            next: forecast(self.next),
            next_crosses_layers: self.next_crosses_layers == 1,
            model_version: (self.model_version > 0).then_some(self.model_version),
            ewma: number(self.ewma),
            limit: number(self.limit),
            score: number(self.score),
            alarm: alarm.map(|(kind, cause)| Signal {
                kind,
                cause,
                value: self.alarm_value,
                limit: self.alarm_limit,
            }),
        }
    }
}
