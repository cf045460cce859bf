//! Porosity verdicts. Once written, a verdict never changes.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use sqlx::types::Json;
use utoipa::{IntoParams, ToSchema};

use super::frames::FrameRecord;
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
    pub machine: Option<String>,
    pub job: Option<String>,
    /// Naming a part keeps the frame.
    pub part: Option<String>,
    /// Naming a dataset adds the frame to it.
    pub dataset: Option<String>,
    pub acquired_at: Option<DateTime<Utc>>,
}

impl Origin {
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
}

impl Verdict {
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

/// Writes verdicts, given as a JSON array, with their events. Those that name a dataset join it.
pub async fn insert(db: impl PgExecutor<'_>, verdicts: &str) -> Result<()> {
    let query = sqlx::query!(
        "with verdict as (
             insert into verdicts select * from json_populate_recordset(null::verdicts, $1::text::json) returning *
         ), frame as (
             insert into frames (dataset_id, name, input_sha256, blob, width_px, height_px, temperature_scale, melt_pool,
                                 layer, time_s, x_mm, y_mm, z_mm, verdict_id)
             select d.id, v.id::text, input_sha256, blob, width_px, height_px, temperature_scale, melt_pool,
                    layer, time_s, x_mm, y_mm, z_mm, v.id
             from verdict v join datasets d on (d.process, d.name) = (v.process, v.dataset)
         )
         insert into events (process, kind, data)
         select process, 'verdict', jsonb_build_object('id', id, 'label', label, 'probability', probability, 'machine', machine,
                                                       'job', job, 'part', part, 'layer', layer, 'simulated', simulated)
         from verdict",
        verdicts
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
    let query = sqlx::query!(
        r#"select to_json(v) as "verdict!: Json<Verdict>", (select label from frames where verdict_id = v.id) as "ct_label: Label"
           from verdicts v
           where id <= $1 and ($2::text is null or process = $2) and ($3::text is null or label = $3) and ($4::text is null or machine = $4)
             and ($5::text is null or job = $5) and ($6::text is null or part = $6) and ($7::int is null or layer = $7)
           order by id desc limit $8"#,
        from.0,
        filter.process,
        filter.label as _,
        filter.machine,
        filter.job,
        filter.part,
        filter.layer,
        rows
    );
    Ok(query
        .fetch_all(db)
        .await?
        .into_iter()
        .map(|row| Verdict { ct_label: row.ct_label, ..row.verdict.0 })
        .collect())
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
