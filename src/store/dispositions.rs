//! What a reviewer decided about a verdict or an alarm. Corrections append, and the last one stands.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use utoipa::ToSchema;

use super::{AlarmId, Tx, VerdictId};
use crate::error::{Result, require};

words! {
    /// `accepted` clears the finding, and `rejected` makes its part NotOK.
    pub enum Decision { Accepted, Rejected }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Disposition {
    pub decision: Decision,
    pub note: Option<String>,
    pub actor: String,
    pub created_at: DateTime<Utc>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Ruling {
    pub decision: Decision,
    #[schema(example = "Inside the machining allowance")]
    pub note: Option<String>,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    Verdict(VerdictId),
    Alarm(AlarmId),
}

impl Finding {
    fn columns(self) -> (Option<uuid::Uuid>, Option<uuid::Uuid>) {
        match self {
            Self::Verdict(id) => (Some(id.0), None),
            Self::Alarm(id) => (None, Some(id.0)),
        }
    }
}

impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Verdict(id) => write!(f, "verdict {id}"),
            Self::Alarm(id) => write!(f, "alarm {id}"),
        }
    }
}

pub async fn add(tx: &mut Tx, finding: Finding, ruling: &Ruling, actor: &str) -> Result<Disposition> {
    require(
        ruling.note.as_ref().is_none_or(|note| note.chars().count() <= 8000),
        "note",
        "may have at most 8,000 characters",
    )?;
    let (verdict, alarm) = finding.columns();
    let query = sqlx::query_as!(
        Disposition,
        r#"insert into dispositions (verdict_id, alarm_id, decision, note, actor, ct_label)
           values ($1, $2, $3, $4, $5, (select label from ct_results where verdict_id = $1))
           returning decision as "decision: _", note, actor, created_at"#,
        verdict,
        alarm,
        ruling.decision as _,
        ruling.note,
        actor
    );
    Ok(query.fetch_one(&mut **tx).await?)
}

/// The oldest first.
pub async fn history(db: impl PgExecutor<'_>, finding: Finding) -> Result<Vec<Disposition>> {
    let (verdict, alarm) = finding.columns();
    let query = sqlx::query_as!(
        Disposition,
        r#"select decision as "decision: _", note, actor, created_at from dispositions where verdict_id = $1 or alarm_id = $2 order by id"#,
        verdict,
        alarm
    );
    Ok(query.fetch_all(db).await?)
}
