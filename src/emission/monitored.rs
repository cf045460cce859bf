//! A section as users see it: what was measured, beside what was expected and forecast.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::emission::alarms::{AlarmKind, Band, SectionCheck};
use crate::emission::{Forecast, Section, Statistics};

/// A section with its expectation, its forecast and the state of the control charts.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = FollowedSection)]
pub struct MonitoredSection {
    pub part: String,
    pub layer: i32,
    /// Its index in its layer, from 0.
    pub section: usize,
    /// What was measured.
    #[serde(flatten)]
    pub statistics: Statistics,
    /// The mean position, after rotation. Null for readings without positions.
    pub x_mm: Option<f32>,
    pub y_mm: Option<f32>,
    /// The direction of the hatch lines, from 0 to 180, anticlockwise from x, after rotation.
    pub scan_angle_deg: Option<f32>,
    /// The mean power of its readings. Null unless their file gives the power.
    pub power_w: Option<f32>,
    /// The index of its first reading in the layer's file, from 0. Dropped readings are counted.
    pub first_reading: u32,
    /// The index of its last reading, counted in the same way.
    pub last_reading: u32,
    /// What was expected of its mean before the layer was scanned. Null in a part's first layer.
    pub expected: Option<Band>,
    /// The expected mean of the next section.
    pub next_expected: Option<f32>,
    /// How far the layer lies from its expectation, judged by its sections up to this one.
    pub layer_offset: Option<f32>,
    /// What the model forecast for it when the previous section ended.
    pub forecast: Option<Forecast>,
    /// The exponentially weighted moving average of the forecasts, up to the one for the next
    /// section. For a part with a fixed limit but no model, it averages the measured means.
    pub ewma: Option<f32>,
    /// The upper control limit of `ewma`.
    pub limit: Option<f32>,
    /// The position of the control charts of measured values: above 1 is too hot, and below -1 too
    /// cold.
    pub score: Option<f32>,
    /// Whether an alarm stood after this section.
    pub alarm: bool,
    pub alarm_kind: Option<AlarmKind>,
    /// The version of the model that made the forecasts.
    pub model_version: Option<i32>,
    pub simulated: bool,
}

/// Consecutive sections of one layer, with their checks.
pub struct CheckedSections<'a> {
    pub part: &'a str,
    pub layer: i32,
    /// The index of the first of `sections` in its layer.
    pub first: usize,
    pub sections: &'a [Section],
    /// One check for each of `sections`.
    pub checks: &'a [SectionCheck],
    /// The last check of the layer below, whose forecast may be for this layer's first section.
    pub check_below: Option<&'a SectionCheck>,
    pub simulated: bool,
}

impl CheckedSections<'_> {
    /// The section at `index` in the layer. `None` if it is not among these sections.
    pub fn get(&self, index: usize) -> Option<MonitoredSection> {
        let slice_index = index.checked_sub(self.first)?;
        let section = self.sections.get(slice_index)?;
        let check = self.checks.get(slice_index)?;

        Some(MonitoredSection {
            part: self.part.into(),
            layer: self.layer,
            section: index,
            statistics: section.statistics,
            x_mm: section.place.map(|place| place.x_mm),
            y_mm: section.place.map(|place| place.y_mm),
            scan_angle_deg: section.place.map(|place| place.scan_angle_deg),
            power_w: section.power_w,
            first_reading: section.first_reading,
            last_reading: section.last_reading,
            expected: check.expected,
            next_expected: check.next_expected,
            layer_offset: check.offset,
            forecast: self.forecast_for(index),
            ewma: check.ewma,
            limit: check.limit,
            score: check.score,
            alarm: check.alarm.is_some(),
            alarm_kind: check.alarm.map(|alarm| alarm.kind),
            model_version: check.model_version,
            simulated: self.simulated,
        })
    }

    /// The forecast for the section at `index` in the layer. It is part of the previous section's
    /// check.
    fn forecast_for(&self, index: usize) -> Option<Forecast> {
        let previous_check = if index == 0 {
            self.check_below.filter(|check| check.next_crosses_layers)?
        } else {
            let slice_index = (index - 1).checked_sub(self.first)?;
            &self.checks[slice_index]
        };
        previous_check.next
    }
}
