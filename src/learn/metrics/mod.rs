//! Scores for predictions.

mod calibration;
mod classification;

use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::calibration::{
    ProbabilityCalibration, calibration_error, cheapest_threshold, sigmoid,
};
pub use self::classification::{ConfusionMatrix, CurvePoint, Scored, average_precision, curve};

/// The value below which `share` of the `sorted` values lie, interpolated as NumPy does.
pub fn quantile<T: Copy + Into<f64>>(sorted: &[T], share: f64) -> f64 {
    let Some(last) = sorted.len().checked_sub(1) else {
        return f64::NAN;
    };
    let place = share * last as f64;
    let (below, above) = (
        sorted[place as usize].into(),
        sorted[place.ceil() as usize].into(),
    );
    below + (above - below) * place.fract()
}

/// NaN for no values.
pub fn mean(values: impl IntoIterator<Item = f32>) -> f32 {
    let (sum, count) = values
        .into_iter()
        .fold((0.0, 0_u32), |(sum, count), value| {
            (sum + f64::from(value), count + 1)
        });
    (sum / f64::from(count)) as f32
}

/// NaN for no values.
pub fn median(values: impl IntoIterator<Item = f32>) -> f32 {
    let mut values: Vec<f32> = values.into_iter().collect();
    values.sort_unstable_by(f32::total_cmp);
    quantile(&values, 0.5) as f32
}

/// Of the values themselves, not of a sample.
pub fn variance(values: &[f32]) -> f32 {
    let centre = mean(values.iter().copied());
    mean(values.iter().map(|value| (value - centre).powi(2)))
}

/// A 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = Interval)]
pub struct ConfidenceInterval {
    pub low: f64,
    pub high: f64,
}

/// The interval of `statistic` over 1,000 resamples of whole `groups`. Resamples for which it is
/// undefined are left out.
pub fn bootstrap<T: Copy>(
    groups: &[Vec<T>],
    statistic: impl Fn(&[T]) -> Option<f64>,
) -> Option<ConfidenceInterval> {
    let mut random = super::random(0, &[]);
    let resample = |_| {
        let drawn: Vec<T> = groups
            .choose_iter(&mut random)?
            .take(groups.len())
            .flatten()
            .copied()
            .collect();
        statistic(&drawn)
    };
    let mut values: Vec<f64> = (0..1000).filter_map(resample).collect();
    values.sort_by(f64::total_cmp);
    (!values.is_empty()).then(|| ConfidenceInterval {
        low: quantile(&values, 0.025),
        high: quantile(&values, 0.975),
    })
}
