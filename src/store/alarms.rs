//! The alarms that live streams have raised.
//!
//! An alarm is identified by its dataset, part, layer, section and cause, so a layer that is sent
//! again does not raise it twice. Its `edition` counts how often its evidence has changed. An
//! acceptance applies to one edition only, while a rejection applies to all later ones too.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use sqlx::types::Json;
use utoipa::{IntoParams, ToSchema};

use super::datasets::Dataset;
use super::dispositions::Disposition;
use super::emission::layers::LayerId;
use super::parts::PartId;
use super::{AlarmId, DatasetId, Page, Paging, ServedBy, Tx, missing};
use crate::emission::alarms::{AlarmCause, AlarmKind, Excursion};
use crate::error::Result;
use crate::formats::part_name;

/// A report that a layer was too hot or too cold, or that the sensor failed.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Alarm {
    pub dataset: String,
    pub machine: Option<String>,
    /// The dataset's job, or the dataset's name if it has no job.
    pub job: String,
    pub part: String,
    pub layer: i32,
    pub kind: AlarmKind,
    pub cause: AlarmCause,
    /// The section at whose end the alarm was raised. If it was raised at the end of the layer,
    /// this is the first section that it concerns.
    pub section: usize,
    /// The section at whose end the alarm cleared. If it was still active when the layer ended,
    /// this is the layer's number of sections.
    pub cleared_section: Option<usize>,
    /// Where the alarm was raised. Null for readings without positions.
    pub x_mm: Option<f32>,
    pub y_mm: Option<f32>,
    /// The section that deviates most so far.
    pub peak_section: Option<usize>,
    /// The mean of the readings in `peak_section`.
    pub peak: Option<f32>,
    /// The peak minus the value that was expected there, or minus the limit if none was expected.
    pub height: Option<f32>,
    /// The most extreme value that the control chart has reached. For a sensor alarm it is the
    /// measured value, which for `few_readings` is a number of sections.
    pub ewma: f32,
    /// The control limit when the alarm was raised. For a sensor alarm it is the expected value, in
    /// the unit of `ewma`.
    pub limit: f32,
    pub simulated: bool,
}

impl Alarm {
    /// The alarm for an `excursion` that was detected in a layer of `dataset`.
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

/// A stored alarm, and the state of its review.
// Rows are read and written as JSON, so the fields must have the names of the table's columns.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RecordedAlarm {
    pub id: AlarmId,
    pub created_at: DateTime<Utc>,
    pub process: String,
    #[serde(flatten)]
    pub alarm: Alarm,
    pub model: Option<ServedBy>,
    /// The latest disposition. Null if there is none, or if it accepted the alarm and the alarm has
    /// grown or changed since.
    pub disposition: Option<Disposition>,
    /// Changes with each disposition, and with the alarm's peak and extent.
    pub revision: i64,
}

impl RecordedAlarm {
    /// The part in which the alarm was raised.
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
    /// If true, only the alarms with a disposition; if false, only those without.
    pub reviewed: Option<bool>,
}

/// Finds the stored alarm with the same identity as `alarm`. Either `alarm` continues it, or an
/// earlier stream of the layer raised it.
pub(crate) async fn find_matching(
    tx: &mut Tx,
    dataset: DatasetId,
    alarm: &Alarm,
) -> Result<Option<RecordedAlarm>> {
    let query = sqlx::query_scalar!(
        r#"select alarms.id as "id: AlarmId"
           from alarms
           join jsonb_populate_record(null::alarms, $2) given using (part, layer, section, cause)
           where alarms.dataset_id = $1"#,
        dataset.0,
        Json(alarm) as _
    );
    let Some(id) = query.fetch_optional(&mut **tx).await? else {
        return Ok(None);
    };
    let stored = get(&mut **tx, id).await?;
    Ok(Some(stored))
}

/// Stores a new alarm. `stream` is the id of the recording that raised it.
pub(crate) async fn insert(
    tx: &mut Tx,
    dataset: DatasetId,
    stream: i64,
    recorded: &RecordedAlarm,
) -> Result<()> {
    let query = sqlx::query!(
        "insert into alarms
         select *
         from jsonb_populate_record(
             null::alarms,
             $1 || jsonb_build_object('dataset_id', $2::bigint, 'stream', $3::bigint, 'edition', 0)
         )",
        Json(recorded) as _,
        dataset.0,
        stream
    );
    query.execute(&mut **tx).await?;
    Ok(())
}

/// Copies the measurements of `alarm` to a stored alarm, and assigns that to `stream`. A change of
/// its kind, peak or extent starts a new edition.
pub(crate) async fn update(tx: &mut Tx, id: AlarmId, stream: i64, alarm: &Alarm) -> Result<()> {
    let query = sqlx::query!(
        "update alarms old
         set stream = $2,
             kind = new.kind,
             ewma = new.ewma,
             peak_section = new.peak_section,
             peak = new.peak,
             height = new.height,
             cleared_section = new.cleared_section,
             edition = old.edition + (
                 (old.kind, old.peak, old.cleared_section)
                 is distinct from (new.kind, new.peak, new.cleared_section)
             )::int
         from jsonb_populate_record(null::alarms, $3) new
         where old.id = $1",
        id.0,
        stream,
        Json(alarm) as _
    );
    query.execute(&mut **tx).await?;
    Ok(())
}

/// Deletes and returns the alarms of `job` that earlier streams of `layer` raised, but `stream` did
/// not. An alarm with a disposition is kept.
pub(crate) async fn delete_superseded(
    tx: &mut Tx,
    layer: LayerId<'_>,
    job: &str,
    stream: i64,
) -> Result<Vec<RecordedAlarm>> {
    let query = sqlx::query_scalar!(
        r#"delete from alarms a
           where (dataset_id, part, layer) = ($1, $2, $3)
             and job = $4
             and stream <> $5
             and not exists (select from dispositions where alarm_id = a.id)
           returning to_jsonb(a) || '{"revision": 0}' as "alarm!: Json<RecordedAlarm>""#,
        layer.dataset.0,
        layer.part,
        layer.layer,
        job,
        stream
    );
    let rows = query.fetch_all(&mut **tx).await?;
    Ok(rows.into_iter().map(|Json(alarm)| alarm).collect())
}

/// Lists the alarms that match `filter`, newest first.
pub(crate) async fn list(
    db: impl PgExecutor<'_>,
    filter: &AlarmFilter,
    paging: &Paging,
) -> Result<Page<RecordedAlarm>> {
    let alarms = select(db, None, filter, paging).await?;
    paging.page(alarms, |alarm| alarm.id)
}

/// The alarms with these ids, newest first. Unknown ids are skipped.
pub(crate) async fn find_all(
    db: impl PgExecutor<'_>,
    ids: &[AlarmId],
) -> Result<Vec<RecordedAlarm>> {
    select(db, Some(ids), &AlarmFilter::default(), &Paging::ALL).await
}

pub(crate) async fn get(db: impl PgExecutor<'_>, id: AlarmId) -> Result<RecordedAlarm> {
    let alarm = find_all(db, &[id]).await?.pop();
    alarm.ok_or_else(|| missing("alarm", id))
}

/// Reads alarms, each with its latest disposition if that still applies.
async fn select(
    db: impl PgExecutor<'_>,
    ids: Option<&[AlarmId]>,
    filter: &AlarmFilter,
    paging: &Paging,
) -> Result<Vec<RecordedAlarm>> {
    // The SQL function `standing_disposition` returns null for an acceptance of another edition.
    let query = sqlx::query_scalar!(
        r#"select to_json(found) as "alarm!: Json<RecordedAlarm>"
           from (
               select a.*,
                      standing_disposition(d, a.edition) as disposition,
                      coalesce(d.id, 0) + a.edition as revision
               from alarms a
               left join dispositions d
                   on d.id = (select max(id) from dispositions where alarm_id = a.id)
               where ($1::uuid[] is null or a.id = any($1))
                 and a.id <= $2
                 and ($3::text is null or process = $3)
                 and ($4::text is null or dataset = $4)
                 and ($5::text is null or machine = $5)
                 and ($6::text is null or job = $6)
                 and ($7::text is null or part = $7)
                 and ($8::bool is null or (standing_disposition(d, a.edition) is not null) = $8)
               order by a.id desc
               limit $9
           ) found"#,
        ids as _,
        paging.newest_id()?,
        filter.process,
        filter.dataset,
        filter.machine,
        filter.job,
        filter.part.as_deref().map(part_name),
        filter.reviewed,
        paging.query_limit()?
    );

    // A cached prepared statement may get a generic plan. That plan does not know which filters
    // are set, so it cannot use their indexes.
    let rows = query.persistent(false).fetch_all(db).await?;
    Ok(rows.into_iter().map(|Json(alarm)| alarm).collect())
}
