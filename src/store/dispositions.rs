//! What a reviewer decided about a finding. Corrections append, and the last one stands.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use utoipa::ToSchema;

use super::{AlarmId, PartLayerId, Tx, VerdictId};
use crate::error::Result;

text_enum! {
    /// `accepted` clears the finding, and `rejected` makes its part NotOK.
    pub enum Decision { Accepted, Rejected }
}

text_enum! {
    /// Whether a finding waits for a disposition (`open`), has one that stands (`decided`), or needs `none`.
    #[derive(Default)]
    pub enum ReviewState {
        #[default]
        None,
        Open,
        Decided,
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Disposition {
    pub decision: Decision,
    pub note: Option<String>,
    pub actor: String,
    pub created_at: DateTime<Utc>,
    /// The CT result that stood when it was made.
    pub ct_result_id: Option<i64>,
}

/// What a disposition is about: a verdict, an alarm, or a layer that was not monitored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    Verdict(VerdictId),
    Alarm(AlarmId),
    Layer(PartLayerId),
}

impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Verdict(id) => write!(f, "verdict {id}"),
            Self::Alarm(id) => write!(f, "alarm {id}"),
            Self::Layer(id) => write!(f, "layer {id}"),
        }
    }
}

/// Gives all `findings` the same disposition.
pub async fn add(
    tx: &mut Tx,
    findings: &[Finding],
    decision: Decision,
    note: Option<&str>,
    actor: &str,
) -> Result<()> {
    let query = sqlx::query!(
        "insert into dispositions (verdict_id, alarm_id, layer_id, decision, note, actor, ct_result_id, edition)
         select verdict, alarm, finding.layer, $2, $3, $4, (select max(id) from ct_results where verdict_id = verdict),
                coalesce(a.edition, l.edition, 0)
         from json_to_recordset($1::text::json) as finding (verdict uuid, alarm uuid, layer uuid)
         left join alarms a on a.id = alarm left join part_layers l on l.id = finding.layer",
        serde_json::to_string(findings)?,
        decision as _,
        note,
        actor
    );
    query.execute(&mut **tx).await?;
    Ok(())
}

/// The oldest first.
pub async fn history(db: impl PgExecutor<'_>, finding: Finding) -> Result<Vec<Disposition>> {
    let query = sqlx::query_as!(
        Disposition,
        r#"select decision as "decision: _", note, actor, created_at, ct_result_id
           from json_to_record($1::text::json) as finding (verdict uuid, alarm uuid, layer uuid)
           join dispositions on verdict_id = verdict or alarm_id = alarm or layer_id = layer order by id"#,
        serde_json::to_string(&finding)?
    );
    Ok(query.fetch_all(db).await?)
}
