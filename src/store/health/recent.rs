//! The latest drift scores of each machine.

use chrono::{DateTime, Utc};
use serde::Deserialize;
use sqlx::PgExecutor;
use sqlx::types::Json;

use super::first_id_at;
use crate::error::Result;
use crate::learn::ModelKind;

/// One sensor of one machine.
#[derive(Deserialize)]
pub struct Source {
    pub process: String,
    pub kind: ModelKind,
    pub machine: Option<String>,
}

/// The drift scores of one frame or layer.
#[derive(Deserialize)]
pub struct Observation {
    /// The version of the model that scored it.
    pub version: i32,
    pub simulated: bool,
    pub drift_scores: Vec<Option<f32>>,
}

/// The sources that have sent anything with drift scores since `since`.
pub(crate) async fn active_sources(
    db: impl PgExecutor<'_>,
    since: DateTime<Utc>,
) -> Result<Vec<Source>> {
    let query = sqlx::query_scalar!(
        r#"select to_json(sources) as "source!: Json<Source>"
           from (
               select process, 'porosity' as kind, machine
               from verdicts
               where id >= $1 and drift_scores is not null
               union
               select process, 'emission', machine
               from layer_health
               where id >= $1
           ) sources"#,
        first_id_at(since)
    );
    // A generic plan would not know that the range of ids is small.
    let rows = query.persistent(false).fetch_all(db).await?;
    Ok(rows.into_iter().map(|Json(row)| row).collect())
}

/// The latest `count` observations of `source` since `since`, newest first.
pub(crate) async fn latest(
    db: impl PgExecutor<'_>,
    source: &Source,
    since: DateTime<Utc>,
    count: usize,
) -> Result<Vec<Observation>> {
    let query = sqlx::query_scalar!(
        r#"select json_build_object(
                      'version', version, 'simulated', simulated, 'drift_scores', drift_scores
                  ) as "observation!: Json<Observation>"
           from (
               select id, process, machine, (model ->> 'version')::int as version, simulated,
                      drift_scores
               from verdicts
               where $1 = 'porosity' and drift_scores is not null and repeat_of is null
               union all
               select id, process, machine, version, simulated, drift_scores
               from layer_health
               where $1 = 'emission'
           ) observations
           where id >= $2
             and process = $3
             and (machine = $4 or ($4 is null and machine is null))
           order by id desc
           limit $5"#,
        source.kind as _,
        first_id_at(since),
        source.process,
        source.machine,
        count as i64
    );
    // A generic plan would not know the kind and the machine, so it could not use their index.
    let rows = query.persistent(false).fetch_all(db).await?;
    Ok(rows.into_iter().map(|Json(row)| row).collect())
}
