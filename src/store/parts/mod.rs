//! Printed parts, with running counts of their evidence.
//!
//! Their table is `workpieces`. (The table `parts` holds the parameters of an emission dataset's
//! parts.) Only [`crate::quality`] changes them, because it alone knows what evidence counts for.

mod id;
pub mod indications;
pub mod layers;
mod result;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use sqlx::types::Json;
use utoipa::IntoParams;

pub use self::id::PartId;
pub use self::result::{ModelLineage, PartCounts, PartEvaluation, PartResult};
use super::ServedBy;
use super::{Hash, Page, Paging, Tx, missing};
use crate::error::Result;
use crate::formats::part_name;

/// A row of `workpieces`. It is read and written as JSON, so its fields must be named as the
/// columns are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredPart {
    pub id: i64,
    #[serde(flatten)]
    pub key: PartId,
    /// How its frames or its declaration spelled its name, if that differs from the key.
    pub spelling: Option<String>,
    pub machine: Option<String>,
    pub expected_frames: Option<i32>,
    pub expected_layers: Option<i32>,
    /// The number of layers from its lowest to its highest, both included.
    pub layer_span: i32,
    /// Rises whenever one of its layers ends.
    pub layer_revision: i32,
    /// The `layer_revision` at which its regions were last checked. `None` while it is open, or if
    /// its process had no limit for regions when it was closed.
    pub regions_checked_revision: Option<i32>,
    pub counts: PartCounts,
    pub simulated: bool,
    pub models: Vec<ModelLineage>,
    pub created_at: DateTime<Utc>,
    pub closed_at: Option<DateTime<Utc>>,
    /// The evaluation in the part's last event before the store was upgraded. It is cleared once it
    /// has been compared with the present evaluation.
    pub evaluation_before_upgrade: Option<PartEvaluation>,
}

/// Which parts to list. Each field that is set narrows the selection.
#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PartFilter {
    pub process: Option<String>,
    /// An empty value selects the parts without a job.
    pub job: Option<String>,
    pub part: Option<String>,
    pub machine: Option<String>,
    /// Text that the job, the part or the machine must contain, in any letter case.
    pub search: Option<String>,
}

/// The evidence that a part must have to be listed.
#[derive(Clone, Copy, PartialEq)]
pub enum EvidenceFilter {
    /// Every part is listed.
    Anything,
    /// Alarms, indications or ended layers.
    Emission,
    /// Alarms, indications or unmonitored layers that have no disposition.
    OpenEmissionFindings,
}

/// Lists parts, the newest first.
pub(crate) async fn list(
    db: impl PgExecutor<'_>,
    filter: &PartFilter,
    having: EvidenceFilter,
    paging: &Paging,
) -> Result<Page<StoredPart>> {
    let before_id = paging.after()?.unwrap_or(i64::MAX);
    let (needs_emission, needs_open_findings) = match having {
        EvidenceFilter::Anything => (false, false),
        EvidenceFilter::Emission => (true, false),
        EvidenceFilter::OpenEmissionFindings => (false, true),
    };

    // The searched columns are joined by newlines, so that a word cannot match across two of them.
    let query = sqlx::query_scalar!(
        r#"select to_json(w) as "part!: Json<StoredPart>"
           from workpieces w
           where id < $1
             and ($2::text is null or process = $2)
             and ($3::text is null or job = $3)
             and ($4::text is null or part = $4)
             and ($5::text is null or machine = $5)
             and ($6::text is null
                  or strpos(lower(concat_ws(chr(10), job, part, spelling, machine)), lower($6)) > 0)
             and (not $7 or counts -> 'alarms' > '0' or counts -> 'layers' > '0'
                  or counts -> 'indications' > '0')
             and (not $8 or counts -> 'open_alarms' > '0' or counts -> 'open_unmonitored' > '0'
                  or counts -> 'open_regions' > '0' or counts -> 'open_unchecked' > '0'
                  or (counts -> 'open_pores' > '0' and counts -> 'indications' > '0'))
           order by id desc
           limit $9"#,
        before_id,
        filter.process,
        filter.job,
        filter.part.as_deref().map(part_name),
        filter.machine,
        filter.search,
        needs_emission,
        needs_open_findings,
        paging.query_limit()?
    );
    // A cached statement would get a generic plan, which cannot use an optional filter's index.
    let rows = query.persistent(false).fetch_all(db).await?;

    let parts = rows.into_iter().map(|Json(part)| part).collect();
    paging.page(parts, |part| part.id)
}

/// Reads a part that must exist.
pub(crate) async fn get(db: impl PgExecutor<'_>, id: &PartId) -> Result<StoredPart> {
    find(db, id).await?.ok_or_else(|| missing("part", id))
}

pub(crate) async fn find(db: impl PgExecutor<'_>, id: &PartId) -> Result<Option<StoredPart>> {
    let query = sqlx::query_scalar!(
        r#"select to_json(w) as "part!: Json<StoredPart>"
           from workpieces w
           where (process, job, part) = ($1, $2, $3)"#,
        id.process,
        id.job,
        id.part
    );
    let row = query.fetch_optional(db).await?;
    Ok(row.map(|Json(part)| part))
}

/// The closed parts in which a layer has ended since their regions were checked.
pub(crate) async fn with_stale_regions(db: impl PgExecutor<'_>) -> Result<Vec<PartId>> {
    let query = sqlx::query_as!(
        PartId,
        "select process, job, part
         from workpieces
         where regions_checked_revision < layer_revision"
    );
    Ok(query.fetch_all(db).await?)
}

/// Locks parts until the transaction ends, and creates those that do not exist. `ids` must be
/// distinct.
pub(crate) async fn lock(tx: &mut Tx, ids: &[PartId]) -> Result<Vec<StoredPart>> {
    // All callers lock in the same order, so they cannot deadlock. The update changes nothing: it
    // is there to lock and return a row that exists already.
    let query = sqlx::query_scalar!(
        r#"insert into workpieces as w (process, job, part)
           select *
           from json_to_recordset($1::text::json) as given (process text, job text, part text)
           order by process, job, part
           on conflict (process, job, part) do update
           set machine = w.machine
           returning to_json(w) as "part!: Json<StoredPart>""#,
        serde_json::to_string(ids)?
    );
    let rows = query.fetch_all(&mut **tx).await?;
    Ok(rows.into_iter().map(|Json(part)| part).collect())
}

/// Writes back parts that the caller got from [`lock`].
pub(crate) async fn update(tx: &mut Tx, parts: &[&StoredPart]) -> Result<()> {
    let ids: Vec<i64> = parts.iter().map(|part| part.id).collect();

    // The planner cannot see into the JSON. The redundant `any($2)` tells it how few rows are
    // wanted, so that it uses the primary key.
    let query = sqlx::query!(
        "update workpieces w
         set spelling = new.spelling,
             machine = new.machine,
             expected_frames = new.expected_frames,
             expected_layers = new.expected_layers,
             layer_span = new.layer_span,
             layer_revision = new.layer_revision,
             regions_checked_revision = new.regions_checked_revision,
             counts = new.counts,
             simulated = new.simulated,
             models = new.models,
             closed_at = new.closed_at,
             evaluation_before_upgrade = new.evaluation_before_upgrade
         from json_populate_recordset(null::workpieces, $1::text::json) new
         where new.id = w.id and w.id = any($2)",
        serde_json::to_string(parts)?,
        &ids
    );
    query.execute(&mut **tx).await?;
    Ok(())
}

/// The next batch of parts that still have a [`StoredPart::evaluation_before_upgrade`].
pub(crate) async fn unchecked_since_upgrade(db: impl PgExecutor<'_>) -> Result<Vec<PartId>> {
    const BATCH_PARTS: i64 = 1000;

    let query = sqlx::query_as!(
        PartId,
        "select process, job, part
         from workpieces
         where evaluation_before_upgrade is not null
         order by id
         limit $1",
        BATCH_PARTS
    );
    Ok(query.fetch_all(db).await?)
}

/// Finds any one part whose result depends on this version of a model.
pub(crate) async fn find_judged_by(
    db: impl PgExecutor<'_>,
    model: &str,
    version: i32,
) -> Result<Option<PartId>> {
    let query = sqlx::query_as!(
        PartId,
        "select process, job, part
         from workpieces
         where models @> jsonb_build_array(jsonb_build_object('name', $1::text, 'version', $2::int))
         limit 1",
        model,
        version
    );
    Ok(query.fetch_optional(db).await?)
}

/// Traces a model version back to the snapshots that its run learned from.
pub(crate) async fn lineage(db: impl PgExecutor<'_>, model: &ServedBy) -> Result<ModelLineage> {
    let query = sqlx::query_scalar!(
        r#"select snapshot as "snapshot: Hash"
           from run_inputs
           where run_id = $1
           order by position"#,
        model.run_id as _
    );
    let snapshots = query.fetch_all(db).await?;

    Ok(ModelLineage {
        label_free: model.label_free,
        name: model.name.clone(),
        version: model.version,
        sha256: model.sha256.clone(),
        run_id: model.run_id,
        snapshots,
    })
}
