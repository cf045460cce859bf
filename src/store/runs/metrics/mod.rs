//! The metrics of runs.
//!
//! The table `metrics` holds every point. For searches, `latest_metrics` repeats the greatest point
//! of each metric, and has its range. Points are ordered as in MLflow: by step, then by time, then
//! by value.

mod downsampling;

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use utoipa::ToSchema;
use uuid::Uuid;

pub(crate) use self::downsampling::{Curve, curve};
use crate::error::Result;
use crate::store::{MetricValue, Page, Paging, RunId};

/// One logged value of a metric.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct Point {
    pub step: i64,
    /// Milliseconds since 1970.
    pub timestamp_ms: i64,
    pub value: MetricValue,
}

impl Point {
    /// The least possible point, after which a first page starts.
    const MIN: Self = Self {
        step: i64::MIN,
        timestamp_ms: i64::MIN,
        value: MetricValue(f64::NEG_INFINITY),
    };

    /// A point with the current time.
    pub fn now(step: i64, value: f64) -> Self {
        Self {
            step,
            timestamp_ms: chrono::Utc::now().timestamp_millis(),
            value: value.into(),
        }
    }

    fn total_cmp(&self, other: &Self) -> Ordering {
        self.step
            .cmp(&other.step)
            .then(self.timestamp_ms.cmp(&other.timestamp_ms))
            .then(self.value.0.total_cmp(&other.value.0))
    }
}

/// The least and the greatest value of a metric. NaN does not count.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct MetricRange {
    pub min: MetricValue,
    pub max: MetricValue,
}

/// A point of one metric of one run.
pub struct MetricPoint<'a> {
    pub run: RunId,
    /// The metric's key.
    pub key: &'a str,
    pub point: Point,
}

/// Who logs points.
#[derive(Clone, Copy, PartialEq)]
enum Writer {
    Meltwatch,
    /// A client may not write to a run that is deleted, or that Meltwatch trained.
    Client,
}

/// Logs points of a run that Meltwatch trains, each with its metric's key.
pub(crate) async fn log(
    db: impl PgExecutor<'_>,
    run: RunId,
    points: &[(String, Point)],
) -> Result<()> {
    let points = points
        .iter()
        .map(|(key, point)| MetricPoint {
            run,
            key,
            point: *point,
        })
        .collect();
    insert(db, points, Writer::Meltwatch).await?;
    Ok(())
}

/// Logs points of runs that are trained elsewhere, and returns the runs whose points were accepted.
///
/// The points of a run that is missing, deleted or trained by Meltwatch are skipped.
pub(crate) async fn log_external(
    db: impl PgExecutor<'_>,
    points: Vec<MetricPoint<'_>>,
) -> Result<Vec<RunId>> {
    insert(db, points, Writer::Client).await
}

/// Stores points in one statement, and ignores any that is stored already. Returns the runs that
/// `writer` was allowed to write to.
async fn insert(
    db: impl PgExecutor<'_>,
    points: Vec<MetricPoint<'_>>,
    writer: Writer,
) -> Result<Vec<RunId>> {
    let batch = PointBatch::new(points);

    // `series` has one row for each metric, whose points are the slice `[first:last]` of the arrays
    // `$5` to `$7`. `heard` writes at most once a second, and never waits for a run's lock, so it
    // cannot cause a deadlock.
    let query = sqlx::query_scalar!(
        r#"with series as materialized (
               select given.*
               from unnest($1::uuid[], $2::text[], $3::int[], $4::int[], $9::float8[], $10::float8[])
                   as given (run_id, key, first, last, min, max)
               where $8 or (select kind is null and deleted_at is null from runs where id = run_id)
           ), history as (
               insert into metrics
               select run_id,
                      key,
                      unnest(($5::bigint[])[first:last]),
                      unnest(($6::bigint[])[first:last]),
                      unnest(($7::float8[])[first:last])
               from series
               on conflict do nothing
           ), latest as (
               insert into latest_metrics as old
               select run_id, key, $5[last], $6[last], $7[last], min, max
               from series
               on conflict (run_id, key) do update
               set (step, timestamp_ms, value) = (
                       select *
                       from (
                           values (old.step, old.timestamp_ms, old.value),
                                  (excluded.step, excluded.timestamp_ms, excluded.value)
                       ) as both_points
                       order by 1 desc, 2 desc, 3 desc
                       limit 1
                   ),
                   min = least(old.min, excluded.min),
                   max = greatest(old.max, excluded.max)
           ), heard as (
               update runs
               set heard_at = now()
               where id in (
                   select id
                   from runs
                   where id in (select run_id from series)
                     and heard_at < now() - interval '1 second'
                   for no key update skip locked
               )
           )
           select distinct run_id as "run!: RunId"
           from series"#,
        &batch.runs,
        &batch.keys as _,
        &batch.first_positions,
        &batch.last_positions,
        &batch.steps,
        &batch.timestamps_ms,
        &batch.values,
        writer == Writer::Meltwatch,
        &batch.minima as _,
        &batch.maxima as _
    );
    Ok(query.fetch_all(db).await?)
}

/// Sorted points, with one array for each column, so that one statement can write them all.
#[derive(Default)]
struct PointBatch<'a> {
    // One element for each metric. Positions count from 1, as those of SQL arrays do.
    runs: Vec<Uuid>,
    keys: Vec<&'a str>,
    first_positions: Vec<i32>,
    last_positions: Vec<i32>,
    minima: Vec<Option<f64>>,
    maxima: Vec<Option<f64>>,

    // One element for each point.
    steps: Vec<i64>,
    timestamps_ms: Vec<i64>,
    values: Vec<f64>,
}

impl<'a> PointBatch<'a> {
    fn new(mut points: Vec<MetricPoint<'a>>) -> Self {
        // In the order of the primary key, inserts are faster and two writers cannot deadlock. It
        // also puts each metric's greatest point last, so Postgres need not search for it.
        let metric_of = |entry: &MetricPoint<'a>| (entry.run, entry.key);
        points.sort_unstable_by(|left, right| {
            let by_metric = metric_of(left).cmp(&metric_of(right));
            by_metric.then(left.point.total_cmp(&right.point))
        });

        let each_point = || points.iter().map(|entry| &entry.point);
        let mut batch = Self {
            steps: each_point().map(|point| point.step).collect(),
            timestamps_ms: each_point().map(|point| point.timestamp_ms).collect(),
            values: each_point().map(|point| point.value.0).collect(),
            ..Self::default()
        };

        let mut position = 0;
        for series in points.chunk_by(|left, right| metric_of(left) == metric_of(right)) {
            let (run, key) = metric_of(&series[0]);
            batch.runs.push(run.0);
            batch.keys.push(key);
            batch.first_positions.push(position + 1);
            position += series.len() as i32;
            batch.last_positions.push(position);

            let values = series.iter().map(|entry| entry.point.value.0);
            let numbers = values.filter(|value| !value.is_nan());
            batch.minima.push(numbers.clone().reduce(f64::min));
            batch.maxima.push(numbers.reduce(f64::max));
        }
        batch
    }
}

/// Deletes a run's points from `step` on, because the resumed run is about to log them again.
pub(crate) async fn rewind(db: impl PgExecutor<'_>, run: RunId, step: i64) -> Result<()> {
    // `kept` has the latest point and the range of each metric, as of the step before.
    let query = sqlx::query!(
        r#"with history as (
               delete from metrics
               where run_id = $1 and step >= $2
           ), kept as (
               select distinct on (key)
                      key collate "default" as key, step, timestamp_ms, value,
                      min(nullif(value, 'NaN')) over (partition by key) as min,
                      max(nullif(value, 'NaN')) over (partition by key) as max
               from metrics
               where run_id = $1 and step < $2
               order by key, step desc, timestamp_ms desc, value desc
           ), emptied as (
               delete from latest_metrics
               where run_id = $1 and key not in (select key from kept)
           )
           update latest_metrics latest
           set (step, timestamp_ms, value, min, max)
             = (kept.step, kept.timestamp_ms, kept.value, kept.min, kept.max)
           from kept
           where run_id = $1 and latest.key = kept.key"#,
        run.0,
        step
    );
    query.execute(db).await?;
    Ok(())
}

/// Lists the points of one metric, by step and then by time.
pub(crate) async fn history(
    db: impl PgExecutor<'_>,
    run: RunId,
    key: &str,
    paging: &Paging,
) -> Result<Page<Point>> {
    let after = paging.after()?.unwrap_or(Point::MIN);
    let query = sqlx::query_as!(
        Point,
        "select step, timestamp_ms, value
         from metrics
         where run_id = $1
           and key = $2
           and (step, timestamp_ms, value) > ($3, $4, $5)
         order by step, timestamp_ms, value
         limit $6",
        run.0,
        key,
        after.step,
        after.timestamp_ms,
        after.value.0,
        paging.query_limit()?
    );
    let points = query.fetch_all(db).await?;
    paging.page(points, |point| *point)
}
