//! A section: a fixed number of consecutive readings, summed up.

use std::ops::RangeInclusive;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::readings::Block;
use crate::simd::{sum, vectorised};

/// Of a section's emission, in the sensor's unit.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema, Pod, Zeroable,
)]
#[repr(C)]
pub struct Statistics {
    pub mean: f32,
    /// Of the section's readings themselves, not of a sample.
    pub std: f32,
    pub min: f32,
    pub max: f32,
    pub q1: f32,
    pub q3: f32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Section {
    pub statistics: Statistics,
    /// `None` for readings without positions.
    pub place: Option<SectionPosition>,
    /// Numbers in the layer's file, counted from 0, with the dropped readings.
    pub first_reading: u32,
    pub last_reading: u32,
    /// The readings that were dropped as dark starts since the section before, as a share of its own.
    pub dark: f32,
}

/// Where a section was scanned, after rotation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SectionPosition {
    /// The mean position.
    pub x_mm: f32,
    pub y_mm: f32,
    /// The direction of the hatch lines, from 0 to 180, anticlockwise from x.
    pub scan_angle_deg: f32,
}

/// What a layer's sections do not show of it. Both lengths are counted in sections.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LayerEnd {
    /// The readings after the last section.
    pub remainder: f32,
    /// The longest stretch between two sections, or after the last, in which the scanner moved and nothing shone.
    pub longest_unlit: f32,
}

impl LayerEnd {
    /// The best guess for a layer whose end was not recorded.
    pub const UNKNOWN: Self = Self {
        remainder: 0.5,
        longest_unlit: 0.0,
    };
}

impl Statistics {
    pub const NAMES: [&str; 6] = ["mean", "std", "min", "max", "q1", "q3"];

    pub fn of(values: &[f32]) -> Self {
        let (count, origin) = (values.len() as f32, values[0]);
        vectorised!(_simd => {
            let mean = origin + sum(values, |value| value - origin) / count;
            let (min, max) = values.iter().fold((origin, origin), |(min, max), &value| (min.min(value), max.max(value)));
            let [q1, q3] = quartiles(values, min, max);
            Self { mean, std: (sum(values, |value| (value - mean).powi(2)) / count).sqrt(), min, max, q1, q3 }
        })
    }

    pub fn array(self) -> [f32; 6] {
        bytemuck::cast(self)
    }

    pub fn from_array(values: [f32; 6]) -> Self {
        bytemuck::cast(values)
    }
}

/// Interpolated between the two nearest readings, as NumPy does.
#[inline(always)]
fn quartiles(values: &[f32], min: f32, max: f32) -> [f32; 2] {
    let places = [0.25, 0.75].map(|share| share * (values.len() - 1) as f32);
    let between = |place: f32, ranked: &mut dyn FnMut(usize) -> f32| {
        let below = ranked(place as usize);
        below + (ranked(place.ceil() as usize) - below) * place.fract()
    };
    let is_whole = values
        .iter()
        .fold(true, |all, value| all & (value.trunc() == *value));
    if is_whole && max - min < 4.0 * values.len() as f32 {
        // A converter's counts are ranked several times faster by counting them.
        let mut counts = vec![0_u32; (max - min) as usize + 1];
        values
            .iter()
            .for_each(|value| counts[(value - min) as i32 as usize] += 1);
        let (mut level, mut passed) = (0, 0);
        let mut ranked = |rank: usize| {
            while passed + counts[level] as usize <= rank {
                (passed, level) = (passed + counts[level] as usize, level + 1);
            }
            min + level as f32
        };
        return places.map(|place| between(place, &mut ranked));
    }
    let mut values = values.to_vec();
    places.map(|place| {
        between(place, &mut |rank| {
            *values.select_nth_unstable_by(rank, f32::total_cmp).1
        })
    })
}

impl Section {
    /// Sums up `readings`, which have these `numbers` in their file. The rotation is clockwise.
    pub(super) fn of(
        readings: &Block,
        numbers: RangeInclusive<u64>,
        bits_per_mm: f64,
        rotation_deg: f64,
    ) -> Self {
        Self {
            statistics: Statistics::of(&readings.value),
            place: (!readings.x.is_empty())
                .then(|| SectionPosition::of(readings, bits_per_mm, rotation_deg)),
            first_reading: *numbers.start() as u32,
            last_reading: *numbers.end() as u32,
            dark: 0.0,
        }
    }
}

impl SectionPosition {
    fn of(readings: &Block, bits_per_mm: f64, rotation_deg: f64) -> Self {
        let centre = |values: &[f32]| {
            (f64::from(values[0])
                + f64::from(sum(values, |value| value - values[0])) / values.len() as f64)
                / bits_per_mm
        };
        let [x, y] = [&readings.x, &readings.y].map(|axis| centre(axis));
        let (sin, cos) = rotation_deg.to_radians().sin_cos();
        Self {
            x_mm: (x * cos + y * sin) as f32,
            y_mm: (y * cos - x * sin) as f32,
            scan_angle_deg: (direction_deg(readings) - rotation_deg).rem_euclid(180.0) as f32,
        }
    }
}

/// Lines run back and forth, so directions are averaged at twice their angle, where opposite ones agree.
fn direction_deg(readings: &Block) -> f64 {
    let stride = (readings.len() / 4).clamp(1, 24);
    let (mut cos, mut sin) = (0.0, 0.0);
    for end in (stride..readings.len()).step_by(stride) {
        let (dx, dy) = (
            readings.x[end] - readings.x[end - stride],
            readings.y[end] - readings.y[end - stride],
        );
        let weight = (dx * dx + dy * dy).max(f32::MIN_POSITIVE).recip();
        (cos, sin) = (
            cos + (dx * dx - dy * dy) * weight,
            sin + 2.0 * dx * dy * weight,
        );
    }
    f64::from(sin).atan2(f64::from(cos)).to_degrees() / 2.0
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::learn::metrics::quantile;

    #[test]
    fn rotation_is_clockwise() {
        let along: Vec<f32> = (0..101_u8).map(|i| f32::from(i) * 2.0).collect();
        let readings = Block {
            x: vec![0.0; 101],
            y: along,
            value: vec![900.0; 101],
            status: Vec::new(),
        };
        let section = SectionPosition::of(&readings, 10.0, 30.0);
        assert!(
            (section.x_mm - 5.0).abs() < 1e-5
                && (section.y_mm - 8.660_254).abs() < 1e-5
                && (section.scan_angle_deg - 60.0).abs() < 1e-4
        );
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(200))]

        #[test]
        fn statistics_are_those_of_their_definitions(counts in prop::collection::vec(700_u16..1100, 1..300), divisor in prop_oneof![Just(1.0), Just(7.0)]) {
            let mut values: Vec<f32> = counts.into_iter().map(|count| f32::from(count) / divisor).collect();
            let found = Statistics::of(&values).array();
            values.sort_by(f32::total_cmp);
            let all = || values.iter().map(|&value| f64::from(value));
            let mean = all().sum::<f64>() / values.len() as f64;
            let std = (all().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64).sqrt();
            let expected = [mean, std].into_iter().chain([0.0, 1.0, 0.25, 0.75].map(|share| quantile(&values, share)));
            prop_assert!(expected.zip(found).all(|(expected, found)| (expected - f64::from(found)).abs() < 1e-3), "{found:?}");
        }
    }
}
