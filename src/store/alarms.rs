//! The overheating alarms that live streams have raised.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use sqlx::types::Json;
use utoipa::{IntoParams, ToSchema};

use super::dispositions::Disposition;
use super::verdicts::ServedBy;
use super::{AlarmId, Page, Paging, Tx, missing};
use crate::error::Result;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Alarm {
    pub dataset: String,
    pub machine: Option<String>,
    /// The dataset's job, or else its name.
    pub job: String,
    pub part: String,
    pub layer: i32,
    /// The section at whose end it was raised.
    pub section: usize,
    /// The section at whose end it cleared. An alarm that still stands when its layer ends clears
    /// at the layer's number of sections.
    pub cleared_section: Option<usize>,
    pub x_mm: f32,
    pub y_mm: f32,
    /// The highest so far.
    pub ewma: f32,
    pub limit: f32,
    pub simulated: bool,
}

/// The fields are named as the table's columns.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RecordedAlarm {
    pub id: AlarmId,
    pub created_at: DateTime<Utc>,
    pub process: String,
    #[serde(flatten)]
    pub alarm: Alarm,
    pub model: Option<ServedBy>,
    pub disposition: Option<Disposition>,
}

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AlarmFilter {
    pub process: Option<String>,
    pub dataset: Option<String>,
    pub machine: Option<String>,
    pub job: Option<String>,
    pub part: Option<String>,
    /// Only those with, or only those without, a disposition.
    pub reviewed: Option<bool>,
}

/// Stores an alarm of `stream`, or that it has cleared. Returns the id that it got when it was raised.
pub async fn put(tx: &mut Tx, stream: i64, alarm: &RecordedAlarm) -> Result<AlarmId> {
    let query = sqlx::query_scalar!(
        "insert into alarms select * from jsonb_populate_record(null::alarms, $1 || jsonb_build_object('stream', $2::bigint))
         on conflict (stream, part, section) do update set cleared_section = excluded.cleared_section, ewma = excluded.ewma
         returning id",
        Json(alarm) as _,
        stream
    );
    Ok(query.fetch_one(&mut **tx).await?.into())
}

async fn select(
    db: impl PgExecutor<'_>,
    filter: &AlarmFilter,
    from: AlarmId,
    rows: i64,
) -> Result<Vec<RecordedAlarm>> {
    let query = sqlx::query_scalar!(
        r#"select to_json(found) as "alarm!: Json<RecordedAlarm>" from (
               select a.*, (select to_json(d) from dispositions d where alarm_id = a.id order by id desc limit 1) as disposition
               from alarms a
               where id <= $1 and ($2::text is null or process = $2) and ($3::text is null or dataset = $3)
                 and ($4::text is null or machine = $4) and ($5::text is null or job = $5) and ($6::text is null or part = $6)
                 and ($7::bool is null or exists (select from dispositions where alarm_id = a.id) = $7)
               order by id desc limit $8
           ) found"#,
        from.0,
        filter.process,
        filter.dataset,
        filter.machine,
        filter.job,
        filter.part,
        filter.reviewed,
        rows
    );
    Ok(query.fetch_all(db).await?.into_iter().map(|alarm| alarm.0).collect())
}

/// The newest first.
pub async fn list(
    db: impl PgExecutor<'_>,
    filter: &AlarmFilter,
    paging: &Paging,
) -> Result<Page<RecordedAlarm>> {
    paging.page(select(db, filter, paging.newest_id()?.into(), paging.rows()?).await?, |alarm| alarm.id)
}

pub async fn get(db: impl PgExecutor<'_>, id: AlarmId) -> Result<RecordedAlarm> {
    let next = select(db, &AlarmFilter::default(), id, 1).await?.pop();
    next.filter(|alarm| alarm.id == id).ok_or_else(|| missing("alarm", id))
}
