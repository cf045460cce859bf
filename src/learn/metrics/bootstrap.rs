//! Confidence intervals by resampling.

use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::summary::quantile;
use crate::learn::random;

const RESAMPLES: usize = 1000;
/// The seed is fixed, so the same data always gives the same interval.
const SEED: u64 = 0;
/// The quantiles that enclose the middle 95%.
const LOW_QUANTILE: f64 = 0.025;
const HIGH_QUANTILE: f64 = 0.975;

/// A 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = Interval)]
pub struct ConfidenceInterval {
    pub low: f64,
    pub high: f64,
}

/// The 95% confidence interval of `statistic`, by the percentile method of the cluster bootstrap.
///
/// Each resample draws as many groups as there are, with replacement, and computes the statistic of
/// all their items. The interval holds the middle 95% of the results. Whole groups are drawn
/// because the items within one need not be independent.
///
/// Resamples for which `statistic` returns `None` are left out. There is no interval if none
/// remains, or if there are fewer than two groups, since all resamples would then be the same.
pub fn bootstrap<T: Copy>(
    groups: &[Vec<T>],
    statistic: impl Fn(&[T]) -> Option<f64>,
) -> Option<ConfidenceInterval> {
    if groups.len() < 2 {
        return None;
    }

    let mut generator = random(SEED, &[]);
    let mut estimates = Vec::with_capacity(RESAMPLES);
    for _ in 0..RESAMPLES {
        let drawn_groups = groups.choose_iter(&mut generator)?.take(groups.len());
        let resample: Vec<T> = drawn_groups.flatten().copied().collect();
        if let Some(estimate) = statistic(&resample) {
            estimates.push(estimate);
        }
    }
    if estimates.is_empty() {
        return None;
    }

    estimates.sort_by(f64::total_cmp);
    Some(ConfidenceInterval {
        low: quantile(&estimates, LOW_QUANTILE),
        high: quantile(&estimates, HIGH_QUANTILE),
    })
}
