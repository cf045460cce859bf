//! Porosity verdicts. Once written, a verdict never changes, though its frame may be discarded.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use sqlx::types::Json;
use utoipa::{IntoParams, ToSchema};

use super::dispositions::Disposition;
use super::frames::FrameRecord;
use super::workpieces::Identity;
use super::{Hash, Page, Paging, RunId, VerdictId, check_text, missing};
use crate::error::Result;
use crate::porosity::labels::Described;
use crate::porosity::{Cause, Label, MeltPool, Outcome, Position, TemperatureScale};

/// The fields are named as the table's columns.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Verdict {
    pub id: VerdictId,
    pub label: Outcome,
    /// Of a pore. Null for a frame that the model cannot read.
    pub probability: Option<f64>,
    /// From this probability on, the label is `bad`.
    pub threshold: f64,
    /// Why the frame is undecidable.
    pub reason: Option<String>,
    pub reason_code: Option<Cause>,
    /// Null for a picture without a temperature scale.
    pub melt_pool: Option<MeltPool>,
    pub model: ServedBy,
    /// Whether the frame, or the data that the model learned from, is simulated.
    pub simulated: bool,
    pub process: String,
    pub created_at: DateTime<Utc>,
    pub input_sha256: Hash,
    pub width_px: u32,
    pub height_px: u32,
    pub temperature_scale: Option<TemperatureScale>,
    /// The blob of the frame, if it was kept.
    pub blob: Option<Hash>,
    #[serde(flatten)]
    pub origin: Origin,
    #[serde(flatten)]
    pub position: Position,
    /// What computed tomography found later. It is the label of the frame in its dataset.
    pub ct_label: Option<Label>,
    /// The last one.
    pub disposition: Option<Disposition>,
}

/// The model version that gave an answer.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ServedBy {
    pub name: String,
    pub version: i32,
    pub sha256: Hash,
    pub run_id: Option<RunId>,
    /// ONNX Runtime's execution provider: `cpu` or `cuda`.
    pub provider: String,
}

/// The caller's own ids for a frame.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Origin {
    #[schema(example = "lens-1")]
    pub machine: Option<String>,
    #[schema(example = "J-2041")]
    pub job: Option<String>,
    /// Naming a part keeps the frame.
    #[schema(example = "7")]
    pub part: Option<String>,
    /// Naming a dataset adds the frame to it.
    pub dataset: Option<String>,
    pub acquired_at: Option<DateTime<Utc>>,
}

impl Origin {
    /// This origin, with its gaps filled from `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            machine: self.machine.or(other.machine),
            job: self.job.or(other.job),
            part: self.part.or(other.part),
            dataset: self.dataset.or(other.dataset),
            acquired_at: self.acquired_at.or(other.acquired_at),
        }
    }

    /// Verdicts commit in groups, so nothing that the database would refuse may get that far.
    pub fn check(&self) -> Result<()> {
        use chrono::Datelike;
        self.acquired_at
            .map_or(Ok(()), |time| crate::error::within("acquired_at", time.year(), 1900..=9999))?;
        let texts = [
            ("machine", &self.machine),
            ("job", &self.job),
            ("part", &self.part),
            ("dataset", &self.dataset),
        ];
        texts
            .into_iter()
            .try_for_each(|(field, text)| text.as_ref().map_or(Ok(()), |text| check_text(field, text)))
    }
}

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct VerdictFilter {
    pub process: Option<String>,
    pub label: Option<Outcome>,
    pub machine: Option<String>,
    pub job: Option<String>,
    pub part: Option<String>,
    pub layer: Option<i32>,
    /// Only those that are, or only those that are not, `bad` or `undecidable`.
    pub flagged: Option<bool>,
    /// Only those with, or only those without, a disposition.
    pub reviewed: Option<bool>,
}

impl Verdict {
    pub fn part(&self) -> Option<Identity<'_>> {
        Some(Identity {
            process: &self.process,
            job: self.origin.job.as_deref(),
            part: self.origin.part.as_deref()?,
        })
    }

    /// The kept frame, as a dataset holds it.
    pub fn frame(&self) -> Option<FrameRecord> {
        Some(FrameRecord {
            name: self.id.to_string(),
            input_sha256: self.input_sha256.clone(),
            blob: self.blob.clone()?,
            width_px: self.width_px,
            height_px: self.height_px,
            temperature_scale: self.temperature_scale,
            melt_pool: self.melt_pool,
            simulated_pool: None,
            described: Described { label: self.ct_label, pore_size_mm: None, position: self.position },
            verdict_id: Some(self.id),
        })
    }
}

/// Writes verdicts with their events. Those that name a dataset join it.
pub async fn insert(db: impl PgExecutor<'_>, verdicts: &[Verdict]) -> Result<()> {
    let query = sqlx::query!(
        "with verdict as (
             insert into verdicts select * from json_populate_recordset(null::verdicts, $1::text::json) returning *
         ), frame as (
             insert into frames (dataset_id, name, input_sha256, blob, width_px, height_px, temperature_scale, melt_pool,
                                 layer, time_s, x_mm, y_mm, z_mm, verdict_id)
             select d.id, v.id::text, input_sha256, blob, width_px, height_px, temperature_scale, melt_pool,
                    layer, time_s, x_mm, y_mm, z_mm, v.id
             from verdict v join datasets d on (d.process, d.name) = (v.process, v.dataset)
         ), workpiece as (
             insert into workpieces (process, job, part, machine)
             select process, coalesce(job, ''), part, min(machine) from verdict v
             where part is not null and not exists (
                 select from workpieces w where (w.process, w.job, w.part) = (v.process, coalesce(v.job, ''), v.part))
             group by 1, 2, 3 order by 1, 2, 3 on conflict do nothing
         )
         insert into events (process, kind, data)
         select process, 'verdict', jsonb_build_object('id', id, 'label', label, 'probability', probability, 'machine', machine,
                                                       'job', job, 'part', part, 'layer', layer, 'simulated', simulated)
         from verdict",
        serde_json::to_string(verdicts)?
    );
    query.execute(db).await?;
    Ok(())
}

async fn select(
    db: impl PgExecutor<'_>,
    filter: &VerdictFilter,
    from: VerdictId,
    rows: i64,
) -> Result<Vec<Verdict>> {
    let query = sqlx::query_scalar!(
        r#"select to_json(found) as "verdict!: Json<Verdict>" from (
               select v.*, (select label from ct_results where verdict_id = v.id) as ct_label,
                      (select to_json(d) from dispositions d where verdict_id = v.id order by id desc limit 1) as disposition
               from verdicts v
               where id <= $1 and ($2::text is null or process = $2) and ($3::text is null or label = $3) and ($4::text is null or machine = $4)
                 and ($5::text is null or job = $5) and ($6::text is null or part = $6) and ($7::int is null or layer = $7)
                 and ($8::bool is null or (label <> 'good') = $8)
                 and ($9::bool is null or exists (select from dispositions where verdict_id = v.id) = $9)
               order by id desc limit $10
           ) found"#,
        from.0,
        filter.process,
        filter.label as _,
        filter.machine,
        filter.job,
        filter.part,
        filter.layer,
        filter.flagged,
        filter.reviewed,
        rows
    );
    // A plan that is kept for all filters could use the index of none.
    Ok(query.persistent(false).fetch_all(db).await?.into_iter().map(|verdict| verdict.0).collect())
}

/// The newest first.
pub async fn list(db: impl PgExecutor<'_>, filter: &VerdictFilter, paging: &Paging) -> Result<Page<Verdict>> {
    paging.page(select(db, filter, paging.newest_id()?.into(), paging.rows()?).await?, |verdict| verdict.id)
}

pub async fn get(db: impl PgExecutor<'_>, id: VerdictId) -> Result<Verdict> {
    select(db, &VerdictFilter::default(), id, 1)
        .await?
        .pop()
        .filter(|verdict| verdict.id == id)
        .ok_or_else(|| missing("verdict", id))
}

/// The dataset that holds the verdict's frame.
pub async fn dataset_of(db: impl PgExecutor<'_>, id: VerdictId) -> Result<Option<String>> {
    let query = sqlx::query_scalar!(
        "select d.name from frames join datasets d on d.id = dataset_id where verdict_id = $1",
        id.0
    );
    Ok(query.fetch_optional(db).await?)
}
