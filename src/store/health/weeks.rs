//! Counts of a process's verdicts and live layers, for each week, machine and version of its model.
//!
//! Weeks start on Monday, in UTC. Rows come newest first. The queries are planned anew each time,
//! because the best plan depends on how far back they reach.

use chrono::{DateTime, NaiveDate, Utc};
use serde::Deserialize;
use sqlx::PgExecutor;
use sqlx::types::Json;

use super::first_id_at;
use crate::error::Result;

#[derive(Deserialize)]
pub struct VerdictWeek {
    pub week: NaiveDate,
    pub machine: Option<String>,
    pub version: i32,
    pub simulated: bool,
    pub frames: i64,
    pub bad: i64,
    pub novel: i64,
    pub undecidable: i64,
    /// The pores that CT found in frames that were not called good.
    pub hits: i64,
    /// Those that it found in frames that were.
    pub misses: i64,
    /// The frames that were not called good, and in which CT found no pore.
    pub false_alarms: i64,
    /// The frames that were called good, and in which CT found no pore.
    pub confirmed_good: i64,
    /// The mean of each drift score.
    pub drift_scores: Vec<Option<f32>>,
}

#[derive(Deserialize)]
pub struct LayerWeek {
    pub week: NaiveDate,
    pub machine: Option<String>,
    pub version: i32,
    pub simulated: bool,
    pub layers: i64,
    pub with_alarm: i64,
    pub forecast_rmse: Option<f64>,
    /// The mean of each drift score.
    pub drift_scores: Vec<Option<f32>>,
}

/// Counts the verdicts since `since`, without trials and repeats.
pub(crate) async fn of_verdicts(
    db: impl PgExecutor<'_>,
    process: &str,
    since: DateTime<Utc>,
) -> Result<Vec<VerdictWeek>> {
    // A left join would do, but before the tables are analysed it may be planned as a nested loop,
    // which takes quadratic time. A full join never is.
    let query = sqlx::query_scalar!(
        r#"select to_json(weeks) as "week!: Json<VerdictWeek>"
           from (
               select date_trunc('week', v.created_at at time zone 'UTC')::date as week,
                      machine,
                      (model ->> 'version')::int as version,
                      simulated,
                      count(*) as frames,
                      count(*) filter (where v.label = 'bad') as bad,
                      count(*) filter (where reason_code = 'novel') as novel,
                      count(*) filter (where v.label = 'undecidable') as undecidable,
                      count(*) filter (where ct.label = 'bad' and v.label <> 'good') as hits,
                      count(*) filter (where ct.label = 'bad' and v.label = 'good') as misses,
                      count(*) filter (where ct.label = 'good' and v.label <> 'good') as false_alarms,
                      count(*) filter (where ct.label = 'good' and v.label = 'good') as confirmed_good,
                      array[avg(drift_scores[1]), avg(drift_scores[2]), avg(drift_scores[3]),
                            avg(drift_scores[4])]::real[] as drift_scores
               from (
                   select *
                   from verdicts
                   where process = $1 and id >= $2 and repeat_of is null and not trial
               ) v
               full join (
                   select distinct on (verdict_id) verdict_id, label
                   from ct_results
                   where verdict_id >= $2
                   order by verdict_id, id desc
               ) ct on verdict_id = v.id
               group by 1, 2, 3, 4
               having count(v.id) > 0
           ) weeks
           order by week desc, machine, version desc, simulated"#,
        process,
        first_id_at(since)
    );
    let rows = query.persistent(false).fetch_all(db).await?;
    Ok(rows.into_iter().map(|Json(row)| row).collect())
}

/// Counts the live layers that a model has monitored since `since`.
pub(crate) async fn of_layers(
    db: impl PgExecutor<'_>,
    process: &str,
    since: DateTime<Utc>,
) -> Result<Vec<LayerWeek>> {
    let query = sqlx::query_scalar!(
        r#"select to_json(weeks) as "week!: Json<LayerWeek>"
           from (
               select date_trunc('week', created_at at time zone 'UTC')::date as week,
                      machine,
                      version,
                      simulated,
                      count(*) as layers,
                      count(*) filter (where has_alarm) as with_alarm,
                      sqrt(sum(squared_error) / nullif(sum(forecasts), 0)) as forecast_rmse,
                      array[avg(drift_scores[1]), avg(drift_scores[2])]::real[] as drift_scores
               from layer_health
               where process = $1 and id >= $2
               group by 1, 2, 3, 4
           ) weeks
           order by week desc, machine, version desc, simulated"#,
        process,
        first_id_at(since)
    );
    let rows = query.persistent(false).fetch_all(db).await?;
    Ok(rows.into_iter().map(|Json(row)| row).collect())
}
