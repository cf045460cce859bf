//! Printed parts, with the running counts of their evidence. Only `quality` changes them.

pub mod layers;
mod result;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use sqlx::types::Json;
use utoipa::IntoParams;

pub use self::result::{ModelLineage, PartCounts, PartEvaluation, PartResult};
use super::verdicts::ServedBy;
use super::{Hash, Page, Paging, Tx, check_text, missing};
use crate::error::Result;
use crate::formats::part_name;

/// What tells one part from all others.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PartId {
    pub process: String,
    /// Empty for a part without a job.
    job: String,
    /// In its one spelling.
    pub part: String,
}

impl PartId {
    pub fn new(process: &str, job: Option<&str>, part: &str) -> Self {
        Self {
            process: process.into(),
            job: job.unwrap_or_default().into(),
            part: part_name(part),
        }
    }

    pub fn job(&self) -> Option<&str> {
        Some(self.job.as_str()).filter(|job| !job.is_empty())
    }

    pub fn check(&self) -> Result<()> {
        self.job().map_or(Ok(()), |job| check_text("job", job))?;
        check_text("part", &self.part)
    }
}

impl std::fmt::Display for PartId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let job = self
            .job()
            .map_or_else(|| "without a job".into(), |job| format!("of job {job}"));
        write!(f, "{} {job} in the process {}", self.part, self.process)
    }
}

/// The fields are named as the table's columns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredPart {
    pub id: i64,
    #[serde(flatten)]
    pub key: PartId,
    /// How its frames or its declaration spelled its name, if otherwise than the key.
    pub spelling: Option<String>,
    pub machine: Option<String>,
    pub expected_frames: Option<i32>,
    pub expected_layers: Option<i32>,
    /// How many layers lie between its lowest and its highest, both included.
    pub layer_span: i32,
    pub counts: PartCounts,
    pub simulated: bool,
    pub models: Vec<ModelLineage>,
    pub created_at: DateTime<Utc>,
    pub closed_at: Option<DateTime<Utc>>,
    /// What its last event said when the store was upgraded, until that has been checked.
    pub evaluation_before_upgrade: Option<PartEvaluation>,
}

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PartFilter {
    pub process: Option<String>,
    /// Empty for the parts without a job.
    pub job: Option<String>,
    pub part: Option<String>,
    pub machine: Option<String>,
    /// Text that the job, the part or the machine must contain, in any letter case.
    pub search: Option<String>,
}

/// Narrows a list by the parts' counts.
#[derive(Clone, Copy, PartialEq)]
pub enum Having {
    Anything,
    /// Alarms or ended layers.
    Emission,
    /// Alarms or unmonitored layers that have no disposition.
    OpenEmissionFindings,
}

/// The newest first.
pub async fn list(
    db: impl PgExecutor<'_>,
    filter: &PartFilter,
    having: Having,
    paging: &Paging,
) -> Result<Page<StoredPart>> {
    let query = sqlx::query_scalar!(
        r#"select to_json(w) as "part!: Json<StoredPart>" from workpieces w
           where id < $1 and ($2::text is null or process = $2) and ($3::text is null or job = $3)
             and ($4::text is null or part = $4) and ($5::text is null or machine = $5)
             and ($6::text is null or strpos(lower(concat_ws(chr(10), job, part, spelling, machine)), lower($6)) > 0)
             and (not $7 or counts -> 'alarms' > '0' or counts -> 'layers' > '0')
             and (not $8 or counts -> 'open_alarms' > '0' or counts -> 'open_unmonitored' > '0')
           order by id desc limit $9"#,
        paging.after()?.unwrap_or(i64::MAX),
        filter.process,
        filter.job,
        filter.part.as_deref().map(part_name),
        filter.machine,
        filter.search,
        having == Having::Emission,
        having == Having::OpenEmissionFindings,
        paging.rows()?
    );
    // Not prepared, since Postgres's generic plan for all filters could use the index of none.
    let parts = query.persistent(false).fetch_all(db).await?;
    paging.page(parts.into_iter().map(|part| part.0).collect(), |part| {
        part.id
    })
}

pub async fn get(db: impl PgExecutor<'_>, id: &PartId) -> Result<StoredPart> {
    let query = sqlx::query_scalar!(
        r#"select to_json(w) as "part!: Json<StoredPart>" from workpieces w where (process, job, part) = ($1, $2, $3)"#,
        id.process,
        id.job,
        id.part
    );
    let part = query
        .fetch_optional(db)
        .await?
        .ok_or_else(|| missing("part", id))?;
    Ok(part.0)
}

/// Creates the parts that do not exist, and locks all of them in one order. `ids` must be distinct.
pub async fn lock(tx: &mut Tx, ids: &[PartId]) -> Result<Vec<StoredPart>> {
    let query = sqlx::query_scalar!(
        r#"insert into workpieces as w (process, job, part)
           select * from json_to_recordset($1::text::json) as given (process text, job text, part text) order by 1, 2, 3
           on conflict (process, job, part) do update set machine = w.machine
           returning to_json(w) as "part!: Json<StoredPart>""#,
        serde_json::to_string(ids)?
    );
    Ok(query
        .fetch_all(&mut **tx)
        .await?
        .into_iter()
        .map(|part| part.0)
        .collect())
}

/// The caller has locked `parts`.
pub async fn update(tx: &mut Tx, parts: &[&StoredPart]) -> Result<()> {
    let query = sqlx::query!(
        "update workpieces w
         set (spelling, machine, expected_frames, expected_layers, layer_span, counts, simulated, models, closed_at, evaluation_before_upgrade)
           = (new.spelling, new.machine, new.expected_frames, new.expected_layers, new.layer_span, new.counts, new.simulated,
              new.models, new.closed_at, new.evaluation_before_upgrade)
         from json_populate_recordset(null::workpieces, $1::text::json) new where new.id = w.id and w.id = any($2)",
        serde_json::to_string(parts)?,
        &parts.iter().map(|part| part.id).collect::<Vec<_>>()
    );
    query.execute(&mut **tx).await?;
    Ok(())
}

/// Some of the parts whose last event has not been checked since an upgrade.
pub async fn unchecked_since_upgrade(db: impl PgExecutor<'_>) -> Result<Vec<PartId>> {
    let query = sqlx::query_as!(
        PartId,
        "select process, job, part from workpieces where evaluation_before_upgrade is not null order by id limit 1000"
    );
    Ok(query.fetch_all(db).await?)
}

/// A part whose result rests on this version of a model, if there is one.
pub async fn one_judged_by(
    db: impl PgExecutor<'_>,
    model: &str,
    version: i32,
) -> Result<Option<PartId>> {
    let query = sqlx::query_as!(
        PartId,
        "select process, job, part from workpieces
         where models @> jsonb_build_array(jsonb_build_object('name', $1::text, 'version', $2::int)) limit 1",
        model,
        version
    );
    Ok(query.fetch_optional(db).await?)
}

pub async fn lineage(db: impl PgExecutor<'_>, model: &ServedBy) -> Result<ModelLineage> {
    let query = sqlx::query_scalar!(
        r#"select snapshot as "snapshot: Hash" from run_inputs where run_id = $1 order by position"#,
        model.run_id as _
    );
    Ok(ModelLineage {
        name: model.name.clone(),
        version: model.version,
        sha256: model.sha256.clone(),
        run_id: model.run_id,
        snapshots: query.fetch_all(db).await?,
    })
}
