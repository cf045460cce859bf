//! Porosity verdicts. What a model said never changes; only its review moves on, and its frame may be discarded.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use sqlx::types::Json;
use utoipa::{IntoParams, ToSchema};

use super::ct_results::RecordedCtResult;
use super::dispositions::{Disposition, ReviewState};
use super::events::NewEvent;
use super::frames::FrameRecord;
use super::parts::PartId;
use super::{Hash, Page, Paging, RunId, Tx, VerdictId, check_text, missing};
use crate::error::Result;
use crate::formats::part_name;
use crate::porosity::labels::FrameAnnotation;
use crate::porosity::{Cause, Label, MeltPool, Position, TemperatureScale, VerdictLabel};

/// The fields are named as the table's columns.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Verdict {
    pub id: VerdictId,
    pub label: VerdictLabel,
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
    /// Whether it was only tried, or came from another model than the champion. Its label counts for no part.
    #[serde(default)]
    #[schema(required)]
    pub trial: bool,
    /// The earlier verdict with the same label on the same frame of the same part. The two count once, and
    /// share their CT results and dispositions.
    pub repeat_of: Option<VerdictId>,
    #[serde(default)]
    #[schema(required)]
    pub review: ReviewState,
    /// What computed tomography found later: the last result, and its label.
    pub ct_result: Option<RecordedCtResult>,
    pub ct_label: Option<Label>,
    /// The last one.
    pub disposition: Option<Disposition>,
    /// Changes with each CT result and disposition.
    #[serde(default)]
    #[schema(required)]
    pub revision: i64,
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
        self.acquired_at.map_or(Ok(()), |time| {
            crate::error::within("acquired_at", time.year(), 1900..=9999)
        })?;
        self.part
            .as_deref()
            .map_or(Ok(()), |part| check_text("part", part.trim()))?;
        let texts = [
            ("machine", &self.machine),
            ("job", &self.job),
            ("part", &self.part),
            ("dataset", &self.dataset),
        ];
        texts.into_iter().try_for_each(|(field, text)| {
            text.as_ref().map_or(Ok(()), |text| check_text(field, text))
        })
    }
}

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct VerdictFilter {
    pub process: Option<String>,
    pub label: Option<VerdictLabel>,
    pub machine: Option<String>,
    /// Empty for the verdicts without a job.
    pub job: Option<String>,
    pub part: Option<String>,
    pub layer: Option<i32>,
    /// Only those that need or have a disposition, or only the others. `bad` and `undecidable` ones need one,
    /// unless they are trials or repeats, and so do those in which CT found a pore.
    pub flagged: Option<bool>,
    /// Only those with, or only those without, a disposition that stands.
    pub reviewed: Option<bool>,
}

impl Verdict {
    pub fn part_id(&self) -> Option<PartId> {
        Some(PartId::new(
            &self.process,
            self.origin.job.as_deref(),
            self.origin.part.as_deref()?,
        ))
    }

    /// The verdict that holds the CT results and dispositions of this one.
    pub fn original(&self) -> VerdictId {
        self.repeat_of.unwrap_or(self.id)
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
            described: FrameAnnotation {
                label: self.ct_label,
                pore_size_mm: self
                    .ct_result
                    .as_ref()
                    .and_then(|result| result.pore_size_mm),
                position: self.position,
            },
            verdict_id: Some(self.id),
        })
    }
}

/// Verdicts as JSON whose fields are the table's columns.
fn rows<'a>(verdicts: impl IntoIterator<Item = &'a Verdict>) -> Result<String> {
    #[derive(Serialize)]
    struct Row<'a> {
        #[serde(flatten)]
        verdict: &'a Verdict,
        part_key: Option<String>,
    }
    let row = |verdict: &'a Verdict| Row {
        verdict,
        part_key: verdict.origin.part.as_deref().map(part_name),
    };
    Ok(serde_json::to_string(
        &verdicts.into_iter().map(row).collect::<Vec<_>>(),
    )?)
}

/// Keeps the datasets that `verdicts` name from being deleted until the transaction ends.
pub async fn lock_datasets(tx: &mut Tx, verdicts: &[Verdict]) -> Result<()> {
    let named = verdicts
        .iter()
        .filter_map(|verdict| Some((verdict.process.as_str(), verdict.origin.dataset.as_deref()?)));
    let (processes, names): (Vec<&str>, Vec<&str>) = named.unzip();
    if names.is_empty() {
        return Ok(());
    }
    let query = sqlx::query!(
        "select id from datasets where (process, name) in (select * from unnest($1::text[], $2::text[])) order by id for key share",
        &processes as _,
        &names as _
    );
    query.fetch_all(&mut **tx).await?;
    Ok(())
}

/// Those that name a dataset join it, unless it has been deleted.
pub async fn insert(tx: &mut Tx, verdicts: &[Verdict]) -> Result<()> {
    let query = sqlx::query!(
        "with verdict as (
             insert into verdicts select * from json_populate_recordset(null::verdicts, $1::text::json) returning *
         )
         insert into frames (dataset_id, name, input_sha256, blob, width_px, height_px, temperature_scale, melt_pool,
                             layer, time_s, x_mm, y_mm, z_mm, verdict_id)
         select d.id, v.id::text, input_sha256, blob, width_px, height_px, temperature_scale, melt_pool,
                layer, time_s, x_mm, y_mm, z_mm, v.id
         from verdict v join datasets d on (d.process, d.name, d.kind) = (v.process, v.dataset, 'porosity')",
        rows(verdicts)?
    );
    query.execute(&mut **tx).await?;
    Ok(())
}

/// Writes verdicts that belong to no part or dataset, and their `events`, in one statement.
pub async fn insert_with_events(
    db: impl PgExecutor<'_>,
    verdicts: &[Verdict],
    events: &[NewEvent],
) -> Result<()> {
    let query = sqlx::query!(
        "with verdict as (
             insert into verdicts select * from json_populate_recordset(null::verdicts, $1::text::json) returning id
         )
         insert into events (process, kind, data)
         select * from json_to_recordset($2::text::json) as event (process text, kind text, data jsonb)",
        rows(verdicts)?,
        serde_json::to_string(events)?
    );
    query.execute(db).await?;
    Ok(())
}

/// One frame of a part, and the verdicts on it that count.
pub struct KnownFrame {
    /// The same for all sendings of that frame.
    pub key: uuid::Uuid,
    pub verdicts: Json<Vec<(VerdictId, VerdictLabel)>>,
}

/// The frame of each of `verdicts`, which are of parts and not stored yet.
pub async fn known_frames(tx: &mut Tx, verdicts: &[&Verdict]) -> Result<Vec<KnownFrame>> {
    let query = sqlx::query_as!(
        KnownFrame,
        r#"select md5(new.part_key || new_key)::uuid as "key!", (
               select coalesce(json_agg(json_build_array(id, label) order by id), '[]') from verdicts
               where part_key = new.part_key and repeat_of is null and not trial
                 and frame_key(process, job, input_sha256, layer, time_s, x_mm, y_mm, z_mm, acquired_at) = new_key
           ) as "verdicts!: _"
           from json_populate_recordset(null::verdicts, $1::text::json) with ordinality new,
                frame_key(process, job, input_sha256, layer, time_s, x_mm, y_mm, z_mm, acquired_at) new_key
           order by ordinality"#,
        rows(verdicts.iter().copied())?
    );
    Ok(query.fetch_all(&mut **tx).await?)
}

pub async fn lock(tx: &mut Tx, ids: &[VerdictId]) -> Result<()> {
    let query = sqlx::query!(
        "select id from verdicts where id = any($1) order by id for no key update",
        ids as _
    );
    query.fetch_all(&mut **tx).await?;
    Ok(())
}

pub async fn set_reviews(tx: &mut Tx, reviews: Vec<(VerdictId, ReviewState)>) -> Result<()> {
    let (ids, reviews): (Vec<VerdictId>, Vec<ReviewState>) = reviews.into_iter().unzip();
    let query = sqlx::query!(
        "update verdicts v set review = new.review from unnest($1::uuid[], $2::text[]) as new (id, review) where new.id = v.id",
        &ids as _,
        &reviews as _
    );
    query.execute(&mut **tx).await?;
    Ok(())
}

async fn select(
    db: impl PgExecutor<'_>,
    ids: Option<&[VerdictId]>,
    filter: &VerdictFilter,
    paging: &Paging,
) -> Result<Vec<Verdict>> {
    let query = sqlx::query_scalar!(
        r#"select to_json(found) as "verdict!: Json<Verdict>" from (
               select v.*, to_json(ct) as ct_result, ct.label as ct_label, to_json(d) as disposition,
                      coalesce(ct.id, 0) + coalesce(d.id, 0) as revision
               from (
                   select * from verdicts
                   where ($1::uuid[] is null or id = any($1)) and id <= $2
                     and ($3::text is null or process = $3) and ($4::text is null or label = $4) and ($5::text is null or machine = $5)
                     and ($6::text is null or job = $6 or ($6 = '' and job is null))
                     and ($7::text is null or part_key = $7) and ($8::int is null or layer = $8)
                     and ($9::bool is null or (review <> 'none') = $9) and ($10::bool is null or (review = 'decided') = $10)
                     and (($9 and not $10) is not true or review = 'open') and ($10 is not true or review <> 'none')
                   order by id desc limit $11
               ) v
               left join lateral (select * from ct_results where verdict_id = coalesce(repeat_of, v.id) order by id desc limit 1) ct on true
               left join lateral (select * from dispositions where verdict_id = coalesce(repeat_of, v.id) order by id desc limit 1) d on true
               order by v.id desc
           ) found"#,
        ids as _,
        paging.newest_id()?,
        filter.process,
        filter.label as _,
        filter.machine,
        filter.job,
        filter.part.as_deref().map(part_name),
        filter.layer,
        filter.flagged,
        filter.reviewed,
        paging.rows()?
    );
    // Not prepared, since Postgres's generic plan for all filters could use the index of none. The last two
    // conditions follow from the others, and only name the partial indexes.
    Ok(query
        .persistent(false)
        .fetch_all(db)
        .await?
        .into_iter()
        .map(|verdict| verdict.0)
        .collect())
}

/// The newest first.
pub async fn list(
    db: impl PgExecutor<'_>,
    filter: &VerdictFilter,
    paging: &Paging,
) -> Result<Page<Verdict>> {
    paging.page(select(db, None, filter, paging).await?, |verdict| {
        verdict.id
    })
}

/// Those of `ids` that exist.
pub async fn find_all(db: impl PgExecutor<'_>, ids: &[VerdictId]) -> Result<Vec<Verdict>> {
    select(db, Some(ids), &VerdictFilter::default(), &Paging::ALL).await
}

pub async fn get(db: impl PgExecutor<'_>, id: VerdictId) -> Result<Verdict> {
    find_all(db, &[id])
        .await?
        .pop()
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
