//! The times in which a machine's data lay far from what a model learned from.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use sqlx::types::Json;
use utoipa::ToSchema;

use crate::error::Result;

/// The most drifts that a model's health lists.
const MAX_LISTED: i64 = 100;

/// A time in which one machine's data lay far from what a version of a model learned from.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Drift {
    pub model: String,
    pub version: i32,
    pub machine: Option<String>,
    pub simulated: bool,
    /// The median scores of the latest frames or layers, when it began.
    pub shifts: Vec<InputShift>,
    pub began_at: DateTime<Utc>,
    /// Null while it lasts. It also ends when another version takes over the machine's data.
    pub ended_at: Option<DateTime<Utc>>,
}

/// How far one measure of a model's inputs has moved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct InputShift {
    #[schema(example = "p97_c")]
    pub measure: String,
    /// 0 is what the model learned from. Above 1 or below -1, the measure has drifted.
    pub score: f32,
}

/// Stores a `drift` that has just begun. Returns `false` if one lasts already.
pub(crate) async fn begin(db: impl PgExecutor<'_>, process: &str, drift: &Drift) -> Result<bool> {
    let query = sqlx::query!(
        "insert into drifts (process, model, version, machine, simulated, shifts, began_at)
         values ($1, $2, $3, $4, $5, $6, $7)
         on conflict do nothing",
        process,
        drift.model,
        drift.version,
        drift.machine,
        drift.simulated,
        Json(&drift.shifts) as _,
        drift.began_at
    );
    Ok(query.execute(db).await?.rows_affected() > 0)
}

/// Ends and returns a machine's lasting drifts, except that of `kept_version`.
pub(crate) async fn end(
    db: impl PgExecutor<'_>,
    model: &str,
    machine: Option<&str>,
    kept_version: Option<i32>,
) -> Result<Vec<Drift>> {
    let query = sqlx::query_scalar!(
        r#"update drifts
           set ended_at = now()
           where model = $1 and machine is not distinct from $2 and version is distinct from $3
             and ended_at is null
           returning to_json(drifts) as "drift!: Json<Drift>""#,
        model,
        machine,
        kept_version
    );
    let rows = query.fetch_all(db).await?;
    Ok(rows.into_iter().map(|Json(drift)| drift).collect())
}

/// The latest drifts of `model` that lasted until `since` or longer. Those that still last come
/// first, and then the newest.
pub(crate) async fn list(
    db: impl PgExecutor<'_>,
    model: &str,
    since: DateTime<Utc>,
) -> Result<Vec<Drift>> {
    let query = sqlx::query_scalar!(
        r#"select to_json(drifts) as "drift!: Json<Drift>"
           from drifts
           where model = $1 and (ended_at is null or ended_at >= $2)
           order by ended_at is null desc, id desc
           limit $3"#,
        model,
        since,
        MAX_LISTED
    );
    let rows = query.fetch_all(db).await?;
    Ok(rows.into_iter().map(|Json(drift)| drift).collect())
}
