//! Reduces a long metric to the few points that a chart needs, without losing a spike or a gap.
//!
//! This is M4 aggregation: consecutive points form buckets, and each bucket keeps its first, last,
//! lowest and highest point. Here it also keeps its first point that is not finite.

use std::collections::BTreeSet;

use futures_util::TryStreamExt;
use futures_util::stream::TryChunksError;
use serde::Serialize;
use sqlx::PgPool;
use utoipa::ToSchema;

use super::Point;
use crate::error::Result;
use crate::store::RunId;

/// The most points that one bucket keeps.
const KEPT_PER_BUCKET: usize = 5;

/// A metric, reduced to the points that a chart needs.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Curve {
    /// The points that were kept, in order of step.
    pub points: Vec<Point>,
    /// How many points the whole metric has.
    pub total: i64,
}

/// Reads a metric, and reduces it to at most `max_points`. One bucket is in memory at a time.
pub(crate) async fn curve(db: &PgPool, run: RunId, key: &str, max_points: usize) -> Result<Curve> {
    let count = sqlx::query_scalar!(
        r#"select count(*) as "count!" from metrics where run_id = $1 and key = $2"#,
        run.0,
        key
    );
    let total = count.fetch_one(db).await?;

    // Without the limit, points that are logged after the count could add buckets.
    let query = sqlx::query_as!(
        Point,
        "select step, timestamp_ms, value
         from metrics
         where run_id = $1 and key = $2
         order by step, timestamp_ms, value
         limit $3",
        run.0,
        key,
        total
    );
    let mut buckets = query
        .fetch(db)
        .try_chunks(bucket_size(total as usize, max_points))
        .map_err(|TryChunksError(_, error)| error);

    let mut points = Vec::new();
    while let Some(bucket) = buckets.try_next().await? {
        points.extend(kept_points(&bucket));
    }
    Ok(Curve { points, total })
}

/// How many points a bucket must hold, so that at most `max_points` of `total` are kept.
fn bucket_size(total: usize, max_points: usize) -> usize {
    if total <= max_points {
        return 1;
    }
    let bucket_count = (max_points / KEPT_PER_BUCKET).max(1);
    total.div_ceil(bucket_count)
}

/// The points that stand for one bucket, in their original order and each only once.
fn kept_points(bucket: &[Point]) -> impl Iterator<Item = Point> {
    let indices = || 0..bucket.len();
    let is_finite = |&index: &usize| bucket[index].value.0.is_finite();
    let by_value =
        |&left: &usize, &right: &usize| bucket[left].value.0.total_cmp(&bucket[right].value.0);

    let first = indices().next();
    let last = indices().next_back();
    let lowest = indices().filter(is_finite).min_by(by_value);
    let highest = indices().filter(is_finite).max_by(by_value);
    let first_gap = indices().find(|index| !is_finite(index));

    let candidates: [_; KEPT_PER_BUCKET] = [first, last, lowest, highest, first_gap];
    let kept: BTreeSet<usize> = candidates.into_iter().flatten().collect();
    kept.into_iter().map(|index| bucket[index])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// What downsampling must preserve.
    #[derive(Debug, PartialEq)]
    struct Outline {
        lowest: Option<f64>,
        highest: Option<f64>,
        has_gap: bool,
        last_step: Option<i64>,
    }

    fn outline(points: &[Point]) -> Outline {
        let values = points.iter().map(|point| point.value.0);
        let finite: Vec<f64> = values.filter(|value| value.is_finite()).collect();
        Outline {
            lowest: finite.iter().copied().reduce(f64::min),
            highest: finite.iter().copied().reduce(f64::max),
            has_gap: finite.len() < points.len(),
            last_step: points.last().map(|point| point.step),
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(200))]

        #[test]
        fn thinning_keeps_the_extremes_and_the_gaps(
            values in prop::collection::vec(prop::num::f64::ANY, 1..500),
            max_points in 5..100_usize,
        ) {
            let points: Vec<Point> = (0..)
                .zip(values)
                .map(|(step, value)| Point::now(step, value))
                .collect();

            let buckets = points.chunks(bucket_size(points.len(), max_points));
            let kept: Vec<Point> = buckets.flat_map(kept_points).collect();

            prop_assert!(kept.len() <= max_points);
            prop_assert!(kept.is_sorted_by_key(|point| point.step));
            prop_assert_eq!(outline(&kept), outline(&points));
        }
    }
}
