//! The points of runs' metrics.

use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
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
        Self { step, timestamp_ms: chrono::Utc::now().timestamp_millis(), value: value.into() }
    }
}

/// The same point twice is one point.
pub async fn log(db: impl PgExecutor<'_>, run: RunId, points: &[(String, Point)]) -> Result<()> {
    let (keys, steps, times, values): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = points
        .iter()
        .map(|(key, point)| (key.as_str(), point.step, point.timestamp_ms, point.value.0))
        .collect();
    let query = sqlx::query!(
        "with point as (
             select * from unnest($2::text[], $3::bigint[], $4::bigint[], $5::float8[]) as point (key, step, timestamp_ms, value)
         ), history as (
             insert into metrics select $1, * from point on conflict do nothing
         )
         insert into latest_metrics as old
         select distinct on (key) $1, * from point order by key, step desc, timestamp_ms desc, value desc
         on conflict (run_id, key) do update set (step, timestamp_ms, value) = (excluded.step, excluded.timestamp_ms, excluded.value)
         where (excluded.step, excluded.timestamp_ms, excluded.value) > (old.step, old.timestamp_ms, old.value)",
        run.0,
        &keys as _,
        &steps,
        &times,
        &values
    );
    query.execute(db).await?;
    Ok(())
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
pub async fn history(db: impl PgExecutor<'_>, run: RunId, key: &str, paging: &Paging) -> Result<Page<Point>> {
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
