//! The settings by which readings become sections.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::{Result, require, within};
use crate::limits;

/// The paper's 1,250 readings at 100 kHz.
const SECTION_S: f64 = 0.0125;

/// How a dataset's readings become sections.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Cutting {
    /// A layer's last readings, too few for a section, are dropped and counted.
    pub section_readings: u32,
    /// Clockwise.
    pub rotation_deg: f64,
    /// Overrides the files' headers.
    pub bits_per_mm: Option<f64>,
    pub sample_rate_hz: f64,
    /// Whether to drop the readings taken with the beam off.
    pub clean: bool,
    /// If any are given, readings outside all of them are dropped.
    pub keep: Vec<Rectangle>,
    pub exclude: Vec<Rectangle>,
    /// Readings are refused if cleaning and the ends of layers would drop a greater share of them.
    pub max_dropped_share: f64,
}

impl Default for Cutting {
    fn default() -> Self {
        Self {
            section_readings: 1250,
            rotation_deg: 0.0,
            bits_per_mm: None,
            sample_rate_hz: 1e5,
            clean: true,
            keep: Vec::new(),
            exclude: Vec::new(),
            max_dropped_share: 0.5,
        }
    }
}

/// On the plate, before rotation.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rectangle {
    pub left_mm: f32,
    pub bottom_mm: f32,
    pub right_mm: f32,
    pub top_mm: f32,
}

impl Rectangle {
    pub fn point(x: f32, y: f32) -> Self {
        Self {
            left_mm: x,
            bottom_mm: y,
            right_mm: x,
            top_mm: y,
        }
    }

    /// 0 inside.
    pub fn distance(&self, x: f32, y: f32) -> f32 {
        let outside = |low: f32, at: f32, high: f32| (low - at).max(at - high).max(0.0);
        (outside(self.left_mm, x, self.right_mm).powi(2)
            + outside(self.bottom_mm, y, self.top_mm).powi(2))
        .sqrt()
    }
}

impl Cutting {
    /// The size of a section of the usual duration.
    pub fn usual_section_readings(sample_rate_hz: f64) -> u32 {
        let readings = (SECTION_S * sample_rate_hz).round() as u32;
        readings.clamp(
            *limits::SECTION_READINGS.start(),
            *limits::SECTION_READINGS.end(),
        )
    }

    pub fn check(&self) -> Result<()> {
        within(
            "section_readings",
            self.section_readings,
            limits::SECTION_READINGS,
        )?;
        within("rotation_deg", self.rotation_deg, -360.0..=360.0)?;
        within("bits_per_mm", self.bits_per_mm.unwrap_or(1.0), 1e-3..=1e7)?;
        within("sample_rate_hz", self.sample_rate_hz, 1.0..=1e8)?;
        within("max_dropped_share", self.max_dropped_share, 0.0..=1.0)?;
        [("keep", &self.keep), ("exclude", &self.exclude)]
            .into_iter()
            .try_for_each(|(field, all)| {
                let are_proper = all
                    .iter()
                    .all(|area| area.left_mm < area.right_mm && area.bottom_mm < area.top_mm);
                require(
                    are_proper && all.len() <= 100,
                    field,
                    "takes at most 100 rectangles, each with left below right and bottom below top",
                )
            })
    }

    pub(super) fn allows(&self, x: f32, y: f32) -> bool {
        let within = |areas: &[Rectangle]| areas.iter().any(|area| area.distance(x, y) == 0.0);
        (self.keep.is_empty() || within(&self.keep)) && !within(&self.exclude)
    }
}
