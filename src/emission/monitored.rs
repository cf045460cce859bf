//! A section as users see it: what was measured, beside what was expected and forecast.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::emission::alarms::{AlarmKind, Band, Check};
use crate::emission::{Forecast, Section, Statistics};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = FollowedSection)]
pub struct MonitoredSection {
    pub part: String,
    pub layer: i32,
    /// Its place in its layer, from 0.
    pub section: usize,
    /// What was measured.
    #[serde(flatten)]
    pub statistics: Statistics,
    /// The mean position, after rotation. Null for readings without positions.
    pub x_mm: Option<f32>,
    pub y_mm: Option<f32>,
    /// The direction of the hatch lines, from 0 to 180, anticlockwise from x, after rotation.
    pub scan_angle_deg: Option<f32>,
    /// Numbers in the layer's file, counted from 0, with the dropped readings.
    pub first_reading: u32,
    pub last_reading: u32,
    /// What was expected of its mean before the layer was scanned. Null in a part's first layer.
    pub expected: Option<Band>,
    /// The same mean for the section after it.
    pub next_expected: Option<f32>,
    /// How far the layer lies from what was expected, by its sections up to this one.
    pub layer_offset: Option<f32>,
    /// What the model forecast for it, when the section before it ended.
    pub forecast: Option<Forecast>,
    /// The chart of the forecasts once this section had ended, with the forecast for the next in it. Without
    /// a model, the smoothed means and the part's fixed limit, if it has one.
    pub ewma: Option<f32>,
    pub limit: Option<f32>,
    /// How far out the charts of measured values are: above 1 is too hot, and below -1 too cold.
    pub score: Option<f32>,
    /// Whether an alarm stood after it, and of which kind.
    pub alarm: bool,
    pub alarm_kind: Option<AlarmKind>,
    /// The version of the model behind the forecasts.
    pub model_version: Option<i32>,
    pub simulated: bool,
}

/// Consecutive sections of one layer, with their checks.
pub struct CheckedSections<'a> {
    pub part: &'a str,
    pub layer: i32,
    /// The place of the first in its layer.
    pub first: usize,
    pub sections: &'a [Section],
    pub checks: &'a [Check],
    /// The last check of the layer below, whose forecast may be for this layer's first section.
    pub check_below: Option<&'a Check>,
    pub simulated: bool,
}

impl CheckedSections<'_> {
    /// The section at the place `order` of the layer, if it is among these.
    pub fn get(&self, order: usize) -> Option<MonitoredSection> {
        let index = order.checked_sub(self.first)?;
        let section = self.sections.get(index)?;
        let check = self.checks.get(index)?;
        let before = match order {
            0 => self.check_below.filter(|check| check.next_crosses_layers),
            _ => index.checked_sub(1).map(|before| &self.checks[before]),
        };
        Some(MonitoredSection {
            part: self.part.into(),
            layer: self.layer,
            section: order,
            statistics: section.statistics,
            x_mm: section.place.map(|place| place.x_mm),
            y_mm: section.place.map(|place| place.y_mm),
            scan_angle_deg: section.place.map(|place| place.scan_angle_deg),
            first_reading: section.first_reading,
            last_reading: section.last_reading,
            expected: check.expected,
            next_expected: check.next_expected,
            layer_offset: check.offset,
            forecast: before.and_then(|before| before.next),
            ewma: check.ewma,
            limit: check.limit,
            score: check.score,
            alarm: check.alarm.is_some(),
            alarm_kind: check.alarm.map(|alarm| alarm.kind),
            model_version: check.model_version,
            simulated: self.simulated,
        })
    }
}
