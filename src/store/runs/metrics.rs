//! The points of runs' metrics.

use std::collections::BTreeSet;

use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};
use sqlx::{PgExecutor, PgPool};
use utoipa::ToSchema;

use crate::error::Result;
use crate::store::{MetricValue, Page, Paging, RunId};

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct Point {
    pub step: i64,
    /// Since 1970.
    pub timestamp_ms: i64,
    pub value: MetricValue,
}

impl Point {
    pub fn now(step: i64, value: f64) -> Self {
        Self {
            step,
            timestamp_ms: chrono::Utc::now().timestamp_millis(),
            value: value.into(),
        }
    }
}

/// Logs the points of one run that Meltwatch trains.
pub async fn log(db: impl PgExecutor<'_>, run: RunId, points: &[(String, Point)]) -> Result<()> {
    insert(
        db,
        points
            .iter()
            .map(|(key, point)| (run, key.as_str(), *point))
            .collect(),
        true,
    )
    .await
    .map(drop)
}

/// Logs points of runs that are trained elsewhere. Returns the runs that could take theirs.
pub async fn log_outside(
    db: impl PgExecutor<'_>,
    points: Vec<(RunId, &str, Point)>,
) -> Result<Vec<RunId>> {
    insert(db, points, false).await
}

/// The same point twice is one point.
async fn insert(
    db: impl PgExecutor<'_>,
    mut points: Vec<(RunId, &str, Point)>,
    is_own: bool,
) -> Result<Vec<RunId>> {
    // In the index's order, inserts are quicker and two writers cannot deadlock. The greatest point
    // of each metric then comes last, where Postgres would otherwise have to sort for it.
    points.sort_unstable_by(|(run, key, a), (other_run, other_key, b)| {
        (run, key, a.step, a.timestamp_ms)
            .cmp(&(other_run, other_key, b.step, b.timestamp_ms))
            .then(a.value.0.total_cmp(&b.value.0))
    });
    let series = || points.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1));
    let (runs, keys, ends): (Vec<_>, Vec<_>, Vec<i32>) = series()
        .scan(0, |end, series| {
            *end += series.len() as i32;
            Some((series[0].0.0, series[0].1, *end))
        })
        .collect();
    let starts = Vec::from_iter(
        series()
            .zip(&ends)
            .map(|(series, end)| end - series.len() as i32 + 1),
    );
    let (steps, times, values): (Vec<_>, Vec<_>, Vec<_>) = points
        .iter()
        .map(|(_, _, point)| (point.step, point.timestamp_ms, point.value.0))
        .collect();
    let query = sqlx::query_scalar!(
        r#"with series as materialized (
               select given.* from unnest($1::uuid[], $2::text[], $3::int[], $4::int[]) as given (run_id, key, first, last)
               where $8 or (select kind is null and deleted_at is null from runs where id = run_id)
           ), history as (
               insert into metrics
               select run_id, key, unnest(($5::bigint[])[first:last]), unnest(($6::bigint[])[first:last]), unnest(($7::float8[])[first:last])
               from series on conflict do nothing
           ), latest as (
               insert into latest_metrics as old select run_id, key, $5[last], $6[last], $7[last] from series
               on conflict (run_id, key) do update set (step, timestamp_ms, value) = (excluded.step, excluded.timestamp_ms, excluded.value)
               where (excluded.step, excluded.timestamp_ms, excluded.value) > (old.step, old.timestamp_ms, old.value)
           )
           select distinct run_id as "run!: RunId" from series"#,
        &runs,
        &keys as _,
        &starts,
        &ends,
        &steps,
        &times,
        &values,
        is_own
    );
    Ok(query.fetch_all(db).await?)
}

/// Forgets the points from `step` on, which a resumed run is about to log again.
pub async fn rewind(db: impl PgExecutor<'_>, run: RunId, step: i64) -> Result<()> {
    let query = sqlx::query!(
        "with latest as (delete from latest_metrics where run_id = $1 and step >= $2) delete from metrics where run_id = $1 and step >= $2",
        run.0,
        step
    );
    query.execute(db).await?;
    Ok(())
}

/// In order of step, then time.
pub async fn history(
    db: impl PgExecutor<'_>,
    run: RunId,
    key: &str,
    paging: &Paging,
) -> Result<Page<Point>> {
    let after = paging.after()?.unwrap_or(Point {
        step: i64::MIN,
        timestamp_ms: i64::MIN,
        value: f64::NEG_INFINITY.into(),
    });
    let query = sqlx::query_as!(
        Point,
        "select step, timestamp_ms, value from metrics
         where run_id = $1 and key = $2 and (step, timestamp_ms, value) > ($3, $4, $5)
         order by step, timestamp_ms, value limit $6",
        run.0,
        key,
        after.step,
        after.timestamp_ms,
        after.value.0,
        paging.rows()?
    );
    paging.page(query.fetch_all(db).await?, |point| *point)
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Curve {
    /// In order of step.
    pub points: Vec<Point>,
    /// How many the metric has.
    pub total: i64,
}

/// At most `most` of a metric's points.
pub async fn curve(db: &PgPool, run: RunId, key: &str, most: usize) -> Result<Curve> {
    let count = sqlx::query_scalar!(
        r#"select count(*) as "count!" from metrics where run_id = $1 and key = $2"#,
        run.0,
        key
    );
    let total = count.fetch_one(db).await?;
    let query = sqlx::query_as!(
        Point,
        "select step, timestamp_ms, value from metrics where run_id = $1 and key = $2 order by step, timestamp_ms, value limit $3",
        run.0,
        key,
        total
    );
    let (mut stretches, mut points) = (
        query.fetch(db).try_chunks(stretch(total as usize, most)),
        Vec::new(),
    );
    while let Some(stretch) = stretches.try_next().await.map_err(|error| error.1)? {
        points.extend(outline(&stretch));
    }
    Ok(Curve { points, total })
}

/// How many points [`outline`] must take at a time, for `total` of them to become at most `most`.
fn stretch(total: usize, most: usize) -> usize {
    if total <= most {
        1
    } else {
        total.div_ceil((most / 5).max(1))
    }
}

/// The first, last, lowest and highest points, and the first that is not finite. No spike is lost.
fn outline(points: &[Point]) -> impl Iterator<Item = Point> {
    let (value, all) = (|index: &usize| points[*index].value.0, 0..points.len());
    let (finite, order) = (
        all.clone().filter(|index| value(index).is_finite()),
        |a: &usize, b: &usize| value(a).total_cmp(&value(b)),
    );
    let chosen = [
        all.clone().next(),
        all.clone().next_back(),
        finite.clone().min_by(order),
        finite.max_by(order),
        all.clone().find(|index| !value(index).is_finite()),
    ];
    BTreeSet::from_iter(chosen.into_iter().flatten())
        .into_iter()
        .map(|index| points[index])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(200))]

        #[test]
        fn thinning_keeps_the_extremes_and_the_gaps(values in prop::collection::vec(prop::num::f64::ANY, 1..500), most in 5..100_usize) {
            let points = Vec::from_iter(values.iter().zip(0..).map(|(&value, step)| Point::now(step, value)));
            let kept = Vec::from_iter(points.chunks(stretch(points.len(), most)).flat_map(outline));
            prop_assert!(kept.len() <= most && kept.is_sorted_by_key(|point| point.step));
            let summary = |points: &[Point]| {
                let finite = || points.iter().map(|point| point.value.0).filter(|value| value.is_finite());
                (finite().reduce(f64::min), finite().reduce(f64::max), finite().count() < points.len(), points.last().map(|point| point.step))
            };
            prop_assert_eq!(summary(&kept), summary(&points));
        }
    }
}
