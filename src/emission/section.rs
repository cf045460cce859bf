//! A section: the summary of a fixed number of consecutive kept readings.

use std::ops::RangeInclusive;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::readings::Block;
use crate::simd::{sum, vectorised};

/// Quartiles are found with a histogram only if it has fewer than this many bins for each value.
const MAX_BINS_PER_VALUE: f32 = 4.0;
/// The scan direction is measured over steps of at most this many readings.
const MAX_DIRECTION_STRIDE: usize = 24;
/// In a short section, a step is this many times shorter than the section.
const MIN_DIRECTION_STRIDES: usize = 4;

/// The six statistics of a section's emission, in the sensor's unit.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema, Pod, Zeroable,
)]
#[repr(C)]
pub struct Statistics {
    pub mean: f32,
    /// The population standard deviation, which divides by the number of readings.
    pub std: f32,
    pub min: f32,
    pub max: f32,
    /// The lower quartile.
    pub q1: f32,
    /// The upper quartile.
    pub q3: f32,
}

/// What is kept of a section's readings.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Section {
    pub statistics: Statistics,
    /// `None` for readings without positions.
    pub place: Option<SectionPosition>,
    /// Readings are numbered in their layer's file, from 0. The dropped ones count too.
    pub first_reading: u32,
    pub last_reading: u32,
    /// The readings that were dropped as dark starts since the previous section, as a share of this
    /// section's own readings.
    pub dark: f32,
    /// The mean power of its readings, if their file gives it.
    pub power_w: Option<f32>,
}

/// Where a section was scanned, after rotation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SectionPosition {
    /// The mean position of its readings.
    pub x_mm: f32,
    pub y_mm: f32,
    /// The direction of the hatch lines, from 0 to 180, anticlockwise from the x axis.
    pub scan_angle_deg: f32,
}

/// What a layer's sections do not show of it. Both lengths are counted in sections.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LayerEnd {
    /// The readings after the last section.
    pub remainder: f32,
    /// The longest time, between two sections or after the last, for which the scanner moved with
    /// the beam off.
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
    pub const COUNT: usize = 6;
    /// The fields' names, in the order that they have in an array.
    pub const NAMES: [&str; Self::COUNT] = ["mean", "std", "min", "max", "q1", "q3"];

    /// Computes the statistics of `values`, which must not be empty.
    pub fn of(values: &[f32]) -> Self {
        vectorised!(_simd => compute_statistics(values))
    }

    pub fn to_array(self) -> [f32; Self::COUNT] {
        bytemuck::cast(self)
    }

    pub fn from_array(values: [f32; Self::COUNT]) -> Self {
        bytemuck::cast(values)
    }
}

/// The mean is summed as differences from the first value, and the variance in a second pass. Both
/// keep the rounding errors of `f32` small.
#[inline(always)]
fn compute_statistics(values: &[f32]) -> Statistics {
    let count = values.len() as f32;
    let first = values[0];
    let mean = first + sum(values, |value| value - first) / count;
    let variance = sum(values, |value| (value - mean).powi(2)) / count;

    let mut min = first;
    let mut max = first;
    for &value in values {
        min = min.min(value);
        max = max.max(value);
    }

    // The counts of an analogue-to-digital converter are integers in a narrow range. A histogram
    // ranks those several times faster than selection does.
    let is_narrow = max - min < MAX_BINS_PER_VALUE * count;
    let [q1, q3] = if values.len() > 2 && is_narrow && are_integers(values) {
        quartiles_by_histogram(values, min, max)
    } else {
        quartiles_by_selection(values)
    };

    Statistics {
        mean,
        std: variance.sqrt(),
        min,
        max,
        q1,
        q3,
    }
}

/// This has no early exit, so that the loop vectorises.
#[inline(always)]
fn are_integers(values: &[f32]) -> bool {
    let mut are_integers = true;
    for &value in values {
        are_integers &= value.trunc() == value;
    }
    are_integers
}

/// The quartiles of three or more integers between `min` and `max`, as in a counting sort.
#[inline(always)]
fn quartiles_by_histogram(values: &[f32], min: f32, max: f32) -> [f32; 2] {
    let mut histogram = vec![0_u32; (max - min) as usize + 1];
    for value in values {
        histogram[(value - min) as i32 as usize] += 1;
    }

    // For more than two values the ranks come in rising order, so one walk finds them all.
    let mut bin = 0;
    let mut values_below_bin = 0;
    interpolate_quartiles(values.len(), |rank| {
        while values_below_bin + histogram[bin] as usize <= rank {
            values_below_bin += histogram[bin] as usize;
            bin += 1;
        }
        min + bin as f32
    })
}

/// The quartiles of any values, by quickselect.
#[inline(always)]
fn quartiles_by_selection(values: &[f32]) -> [f32; 2] {
    let mut values = values.to_vec();
    interpolate_quartiles(values.len(), |rank| {
        let (_, value, _) = values.select_nth_unstable_by(rank, f32::total_cmp);
        *value
    })
}

/// The lower and upper quartile of `count` values. Each is interpolated linearly between the two
/// nearest ranks, as NumPy does by default.
#[inline(always)]
fn interpolate_quartiles(count: usize, mut value_at_rank: impl FnMut(usize) -> f32) -> [f32; 2] {
    let mut quantile = |share: f32| {
        let rank = share * (count - 1) as f32;
        let below = value_at_rank(rank as usize);
        let above = value_at_rank(rank.ceil() as usize);
        below + (above - below) * rank.fract()
    };
    [quantile(0.25), quantile(0.75)]
}

impl Section {
    /// Summarises `readings`, which span these `numbers` in their file. The rotation is clockwise.
    pub(super) fn summarise(
        readings: &Block,
        numbers: RangeInclusive<u64>,
        bits_per_mm: f64,
        rotation_deg: f64,
    ) -> Self {
        let position = if readings.x.is_empty() {
            None
        } else {
            Some(SectionPosition::measure(
                readings,
                bits_per_mm,
                rotation_deg,
            ))
        };
        let has_power = !readings.power_w.is_empty();
        Self {
            statistics: Statistics::of(&readings.value),
            place: position,
            first_reading: *numbers.start() as u32,
            last_reading: *numbers.end() as u32,
            dark: 0.0,
            power_w: has_power.then(|| precise_mean(&readings.power_w) as f32),
        }
    }
}

impl SectionPosition {
    fn measure(readings: &Block, bits_per_mm: f64, rotation_deg: f64) -> Self {
        let x = precise_mean(&readings.x) / bits_per_mm;
        let y = precise_mean(&readings.y) / bits_per_mm;
        let (sin, cos) = rotation_deg.to_radians().sin_cos();
        let scan_angle_deg = scan_direction_deg(readings) - rotation_deg;
        Self {
            x_mm: (x * cos + y * sin) as f32,
            y_mm: (y * cos - x * sin) as f32,
            scan_angle_deg: scan_angle_deg.rem_euclid(180.0) as f32,
        }
    }
}

/// Sums differences from the first value, to keep the rounding error small.
fn precise_mean(values: &[f32]) -> f64 {
    let first = values[0];
    let total_offset = sum(values, |value| value - first);
    f64::from(first) + f64::from(total_offset) / values.len() as f64
}

/// The direction of the hatch lines, as the circular mean of axial data.
///
/// Lines run back and forth, so opposite steps must not cancel. They agree at twice their angle θ.
/// So this sums cos 2θ = (dx² − dy²) / r² and sin 2θ = 2 dx dy / r² over the steps, and halves the
/// angle of the result.
fn scan_direction_deg(readings: &Block) -> f64 {
    let stride = (readings.len() / MIN_DIRECTION_STRIDES).clamp(1, MAX_DIRECTION_STRIDE);

    let mut cos_sum = 0.0_f32;
    let mut sin_sum = 0.0_f32;
    for end in (stride..readings.len()).step_by(stride) {
        let dx = readings.x[end] - readings.x[end - stride];
        let dy = readings.y[end] - readings.y[end - stride];
        let inverse_square = (dx * dx + dy * dy).max(f32::MIN_POSITIVE).recip();
        cos_sum += (dx * dx - dy * dy) * inverse_square;
        sin_sum += 2.0 * dx * dy * inverse_square;
    }

    let doubled_angle = f64::from(sin_sum).atan2(f64::from(cos_sum));
    doubled_angle.to_degrees() / 2.0
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::learn::metrics::quantile;

    #[test]
    fn rotation_is_clockwise() {
        let readings = Block {
            x: vec![0.0; 101],
            y: (0..101_u8).map(|i| f32::from(i) * 2.0).collect(),
            value: vec![900.0; 101],
            ..Block::default()
        };

        let position = SectionPosition::measure(&readings, 10.0, 30.0);
        assert!((position.x_mm - 5.0).abs() < 1e-5);
        assert!((position.y_mm - 8.660_254).abs() < 1e-5);
        assert!((position.scan_angle_deg - 60.0).abs() < 1e-4);
    }

    fn statistics_by_definition(mut values: Vec<f32>) -> [f64; Statistics::COUNT] {
        values.sort_by(f32::total_cmp);
        let count = values.len() as f64;
        let as_f64 = || values.iter().copied().map(f64::from);
        let mean = as_f64().sum::<f64>() / count;
        let variance = as_f64().map(|value| (value - mean).powi(2)).sum::<f64>() / count;
        [
            mean,
            variance.sqrt(),
            quantile(&values, 0.0),
            quantile(&values, 1.0),
            quantile(&values, 0.25),
            quantile(&values, 0.75),
        ]
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(200))]

        #[test]
        fn statistics_are_those_of_their_definitions(
            counts in prop::collection::vec(700_u16..1100, 1..300),
            divisor in prop_oneof![Just(1.0), Just(7.0)],
        ) {
            let values: Vec<f32> = counts.iter().map(|&count| f32::from(count) / divisor).collect();

            let found = Statistics::of(&values).to_array();
            let expected = statistics_by_definition(values);
            for i in 0..Statistics::COUNT {
                prop_assert!((expected[i] - f64::from(found[i])).abs() < 1e-3, "{found:?}");
            }
        }
    }

    #[test]
    fn the_quartiles_of_two_integers_lie_between_them() {
        let statistics = Statistics::of(&[10.0, 14.0]);
        assert_eq!([statistics.q1, statistics.q3], [11.0, 13.0]);
    }
}
