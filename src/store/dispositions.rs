//! Dispositions: what a reviewer decided about a finding.
//!
//! The table is append-only. A correction is a new row, and a finding's latest row applies.

use std::fmt;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use utoipa::ToSchema;

use super::{AlarmId, IndicationId, PartLayerId, Tx, VerdictId};
use crate::error::Result;

text_enum! {
    /// `accepted` clears the finding, and `rejected` makes its part NotOK.
    pub enum Decision {
        Accepted,
        Rejected,
    }
}

text_enum! {
    /// Whether a finding waits for a disposition (`open`), has one that still applies (`decided`),
    /// or needs `none`.
    #[derive(Default)]
    #[schema(as = Review)]
    pub enum ReviewState {
        #[default]
        None,
        Open,
        Decided,
    }
}

/// A person's decision on a finding.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Disposition {
    pub decision: Decision,
    pub note: Option<String>,
    pub actor: String,
    pub created_at: DateTime<Utc>,
    /// The latest CT result at the time of the decision.
    pub ct_result_id: Option<i64>,
}

/// What a disposition is about: a verdict, an alarm, a layer that was not monitored, or an
/// indication.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    Verdict(VerdictId),
    Alarm(AlarmId),
    Layer(PartLayerId),
    Indication(IndicationId),
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Verdict(id) => write!(f, "verdict {id}"),
            Self::Alarm(id) => write!(f, "alarm {id}"),
            Self::Layer(id) => write!(f, "layer {id}"),
            Self::Indication(id) => write!(f, "indication {id}"),
        }
    }
}

/// Gives all `findings` the same disposition.
pub(crate) async fn add(
    tx: &mut Tx,
    findings: &[Finding],
    decision: Decision,
    note: Option<&str>,
    actor: &str,
) -> Result<()> {
    // In JSON, a finding is an object with one key, so all but one of its columns are null. The CT
    // result and the edition record which evidence the decision was based on.
    let query = sqlx::query!(
        "insert into dispositions (
             verdict_id, alarm_id, layer_id, indication_id, decision, note, actor, ct_result_id,
             edition
         )
         select verdict, alarm, finding.layer, indication, $2, $3, $4,
                (select max(id) from ct_results where verdict_id = verdict),
                coalesce(a.edition, l.edition, i.edition, 0)
         from json_to_recordset($1::text::json)
              as finding (verdict uuid, alarm uuid, layer uuid, indication uuid)
         left join alarms a on a.id = alarm
         left join part_layers l on l.id = finding.layer
         left join indications i on i.id = indication",
        serde_json::to_string(findings)?,
        decision as _,
        note,
        actor
    );
    query.execute(&mut **tx).await?;
    Ok(())
}

/// All dispositions of `finding`, oldest first.
pub(crate) async fn history(db: impl PgExecutor<'_>, finding: Finding) -> Result<Vec<Disposition>> {
    let query = sqlx::query_as!(
        Disposition,
        r#"select decision as "decision: _", note, actor, created_at, ct_result_id
           from json_to_record($1::text::json)
                as finding (verdict uuid, alarm uuid, layer uuid, indication uuid)
           join dispositions
             on verdict_id = verdict or alarm_id = alarm or layer_id = layer
                or indication_id = indication
           order by id"#,
        serde_json::to_string(&finding)?
    );
    Ok(query.fetch_all(db).await?)
}
