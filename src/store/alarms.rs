//! The alarms that live streams have raised.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use sqlx::types::Json;
use utoipa::{IntoParams, ToSchema};

use super::datasets::Dataset;
use super::dispositions::Disposition;
use super::emission::layers::LayerId;
use super::parts::PartId;
use super::verdicts::ServedBy;
use super::{AlarmId, DatasetId, Page, Paging, Tx, missing};
use crate::emission::alarms::{AlarmCause, AlarmKind, Excursion};
use crate::error::Result;
use crate::formats::part_name;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Alarm {
    pub dataset: String,
    pub machine: Option<String>,
    /// The dataset's job, or else its name.
    pub job: String,
    pub part: String,
    pub layer: i32,
    pub kind: AlarmKind,
    pub cause: AlarmCause,
    /// The section at whose end it was raised. An alarm that a layer's end raises has the first section
    /// that it concerns.
    pub section: usize,
    /// The section at whose end it cleared. An alarm that still stands when its layer ends clears
    /// at the layer's number of sections.
    pub cleared_section: Option<usize>,
    /// Where it was raised. Null for readings without positions.
    pub x_mm: Option<f32>,
    pub y_mm: Option<f32>,
    /// The section that lies furthest out so far, and its mean.
    pub peak_section: Option<usize>,
    pub peak: Option<f32>,
    /// The peak less what was expected there, or less the limit if nothing was.
    pub height: Option<f32>,
    /// The furthest that the charted value has gone, and its limit when the alarm was raised. For a sensor
    /// alarm: what was measured and what was expected, which for `few_readings` are numbers of sections.
    pub ewma: f32,
    pub limit: f32,
    pub simulated: bool,
}

impl Alarm {
    pub fn new(
        dataset: &Dataset,
        part: &str,
        layer: i32,
        excursion: &Excursion,
        simulated: bool,
    ) -> Self {
        let Excursion {
            signal,
            section,
            cleared_section,
            place,
            peak,
        } = *excursion;
        Self {
            dataset: dataset.name.clone(),
            machine: dataset.settings.machine.clone(),
            job: dataset.job().into(),
            part: part.into(),
            layer,
            kind: signal.kind,
            cause: signal.cause,
            section,
            cleared_section,
            x_mm: place.map(|place| place.x_mm),
            y_mm: place.map(|place| place.y_mm),
            peak_section: peak.map(|peak| peak.section),
            peak: peak.map(|peak| peak.mean),
            height: peak.map(|peak| peak.height),
            ewma: signal.value,
            limit: signal.limit,
            simulated,
        }
    }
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
    /// The last one, unless that accepted the alarm before it grew or changed.
    pub disposition: Option<Disposition>,
    /// Changes with each disposition, and with the alarm's peak and extent.
    pub revision: i64,
}

impl RecordedAlarm {
    pub fn part_id(&self) -> PartId {
        PartId::new(&self.process, Some(&self.alarm.job), &self.alarm.part)
    }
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

/// The stored alarm that `alarm` continues, or that an earlier stream of its layer raised at the same place.
pub async fn same_as(
    tx: &mut Tx,
    dataset: DatasetId,
    alarm: &Alarm,
) -> Result<Option<RecordedAlarm>> {
    let query = sqlx::query_scalar!(
        r#"select alarms.id as "id: AlarmId"
           from alarms join jsonb_populate_record(null::alarms, $2) given using (part, layer, section, cause)
           where alarms.dataset_id = $1"#,
        dataset.0,
        Json(alarm) as _
    );
    match query.fetch_optional(&mut **tx).await? {
        Some(id) => get(&mut **tx, id).await.map(Some),
        None => Ok(None),
    }
}

pub async fn insert(
    tx: &mut Tx,
    dataset: DatasetId,
    stream: i64,
    recorded: &RecordedAlarm,
) -> Result<()> {
    let query = sqlx::query!(
        "insert into alarms select * from jsonb_populate_record(
             null::alarms, $1 || jsonb_build_object('dataset_id', $2::bigint, 'stream', $3::bigint, 'edition', 0))",
        Json(recorded) as _,
        dataset.0,
        stream
    );
    query.execute(&mut **tx).await?;
    Ok(())
}

/// Gives a stored alarm the measures of `alarm`, and to `stream`. Another peak or extent makes a new edition.
pub async fn update(tx: &mut Tx, id: AlarmId, stream: i64, alarm: &Alarm) -> Result<()> {
    let query = sqlx::query!(
        "update alarms old
         set (stream, kind, ewma, peak_section, peak, height, cleared_section)
           = ($2, new.kind, new.ewma, new.peak_section, new.peak, new.height, new.cleared_section),
             edition = old.edition + ((old.kind, old.peak, old.cleared_section) is distinct from (new.kind, new.peak, new.cleared_section))::int
         from jsonb_populate_record(null::alarms, $3) new where old.id = $1",
        id.0,
        stream,
        Json(alarm) as _
    );
    query.execute(&mut **tx).await?;
    Ok(())
}

/// Deletes the alarms of `job` that only earlier streams of a layer raised, unless someone has decided on them.
pub async fn withdraw_others(
    tx: &mut Tx,
    layer: LayerId<'_>,
    job: &str,
    stream: i64,
) -> Result<Vec<RecordedAlarm>> {
    let query = sqlx::query_scalar!(
        r#"delete from alarms a
           where (dataset_id, part, layer) = ($1, $2, $3) and job = $4 and stream <> $5
             and not exists (select from dispositions where alarm_id = a.id)
           returning to_jsonb(a) || '{"revision": 0}' as "alarm!: Json<RecordedAlarm>""#,
        layer.dataset.0,
        layer.part,
        layer.layer,
        job,
        stream
    );
    Ok(query
        .fetch_all(&mut **tx)
        .await?
        .into_iter()
        .map(|alarm| alarm.0)
        .collect())
}

async fn select(
    db: impl PgExecutor<'_>,
    ids: Option<&[AlarmId]>,
    filter: &AlarmFilter,
    paging: &Paging,
) -> Result<Vec<RecordedAlarm>> {
    let query = sqlx::query_scalar!(
        r#"select to_json(found) as "alarm!: Json<RecordedAlarm>" from (
               select a.*, standing_disposition(d, a.edition) as disposition, coalesce(d.id, 0) + a.edition as revision
               from alarms a left join dispositions d on d.id = (select max(id) from dispositions where alarm_id = a.id)
               where ($1::uuid[] is null or a.id = any($1)) and a.id <= $2
                 and ($3::text is null or process = $3) and ($4::text is null or dataset = $4) and ($5::text is null or machine = $5)
                 and ($6::text is null or job = $6) and ($7::text is null or part = $7) 
                 and ($8::bool is null or (standing_disposition(d, a.edition) is not null) = $8)
               order by a.id desc limit $9
           ) found"#,
        ids as _,
        paging.newest_id()?,
        filter.process,
        filter.dataset,
        filter.machine,
        filter.job,
        filter.part.as_deref().map(part_name),
        filter.reviewed,
        paging.rows()?
    );
    // Not prepared, since Postgres's generic plan for all filters could use the index of none.
    Ok(query
        .persistent(false)
        .fetch_all(db)
        .await?
        .into_iter()
        .map(|alarm| alarm.0)
        .collect())
}

/// The newest first.
pub async fn list(
    db: impl PgExecutor<'_>,
    filter: &AlarmFilter,
    paging: &Paging,
) -> Result<Page<RecordedAlarm>> {
    paging.page(select(db, None, filter, paging).await?, |alarm| alarm.id)
}

/// Those of `ids` that exist.
pub async fn find_all(db: impl PgExecutor<'_>, ids: &[AlarmId]) -> Result<Vec<RecordedAlarm>> {
    select(db, Some(ids), &AlarmFilter::default(), &Paging::ALL).await
}

pub async fn get(db: impl PgExecutor<'_>, id: AlarmId) -> Result<RecordedAlarm> {
    find_all(db, &[id])
        .await?
        .pop()
        .ok_or_else(|| missing("alarm", id))
}
