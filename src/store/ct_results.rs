//! What computed tomography found at a verdict's place. Corrections append, and the last one stands.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use utoipa::ToSchema;

use super::{Tx, VerdictId};
use crate::error::Result;
use crate::porosity::Label;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RecordedCtResult {
    pub id: i64,
    /// Null if the result before it was withdrawn.
    pub label: Option<Label>,
    pub pore_size_mm: Option<f64>,
    /// Both are null for a result that version 0.2.0 recorded.
    pub actor: Option<String>,
    pub created_at: Option<DateTime<Utc>>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct NewCtResult {
    pub verdict_id: VerdictId,
    pub label: Option<Label>,
    pub pore_size_mm: Option<f64>,
    /// The verdict's `revision` when it was read, if that is to be checked.
    #[serde(skip)]
    pub revision: Option<i64>,
}

pub async fn add(tx: &mut Tx, results: &[NewCtResult], actor: &str) -> Result<()> {
    let query = sqlx::query!(
        "insert into ct_results (verdict_id, label, pore_size_mm, actor)
         select verdict_id, label, pore_size_mm, $2 from json_populate_recordset(null::ct_results, $1::text::json)",
        serde_json::to_string(results)?,
        actor
    );
    query.execute(&mut **tx).await?;
    Ok(())
}

/// The oldest first.
pub async fn history(db: impl PgExecutor<'_>, verdict: VerdictId) -> Result<Vec<RecordedCtResult>> {
    let query = sqlx::query_as!(
        RecordedCtResult,
        r#"select id, label as "label: _", pore_size_mm, actor, created_at from ct_results where verdict_id = $1 order by id"#,
        verdict.0
    );
    Ok(query.fetch_all(db).await?)
}
