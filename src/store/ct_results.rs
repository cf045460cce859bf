//! What computed tomography (CT) found at the place of a verdict's frame.
//!
//! The table is append-only. A correction is a new row, and a verdict's latest row applies.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use utoipa::ToSchema;

use super::{Tx, VerdictId};
use crate::error::Result;
use crate::porosity::Label;

/// What computed tomography found at the place of a verdict's frame.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RecordedCtResult {
    pub id: i64,
    /// Null if this entry withdraws the previous result.
    pub label: Option<Label>,
    pub pore_size_mm: Option<f64>,
    /// Who recorded it. This and `created_at` are null for a result that version 0.2.0 recorded.
    pub actor: Option<String>,
    pub created_at: Option<DateTime<Utc>>,
}

/// A CT result that is not stored yet.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct NewCtResult {
    pub verdict_id: VerdictId,
    /// `None` withdraws the previous result.
    pub label: Option<Label>,
    pub pore_size_mm: Option<f64>,
    /// The verdict's `revision` when the client read it, for optimistic locking. It is not stored,
    /// and [`add`] does not check it.
    #[serde(skip)]
    pub revision: Option<i64>,
}

/// Appends `results`, as recorded by `actor`.
pub(crate) async fn add(tx: &mut Tx, results: &[NewCtResult], actor: &str) -> Result<()> {
    let query = sqlx::query!(
        "insert into ct_results (verdict_id, label, pore_size_mm, actor)
         select verdict_id, label, pore_size_mm, $2
         from json_populate_recordset(null::ct_results, $1::text::json)",
        serde_json::to_string(results)?,
        actor
    );
    query.execute(&mut **tx).await?;
    Ok(())
}

/// All results for `verdict`, oldest first.
pub(crate) async fn history(
    db: impl PgExecutor<'_>,
    verdict: VerdictId,
) -> Result<Vec<RecordedCtResult>> {
    let query = sqlx::query_as!(
        RecordedCtResult,
        r#"select id, label as "label: _", pore_size_mm, actor, created_at
           from ct_results
           where verdict_id = $1
           order by id"#,
        verdict.0
    );
    Ok(query.fetch_all(db).await?)
}
