//! The audit log, which records who changed what.
//!
//! An entry is written in the same transaction as its change, so neither exists without the other.

use std::fmt::Display;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlx::PgExecutor;
use sqlx::types::Json;
use utoipa::{IntoParams, ToSchema};

use super::keys::Caller;
use super::parts::PartId;
use super::{KeyId, Page, Paging, Tx};
use crate::error::Result;
use crate::formats::part_name;

text_enum! {
    /// The kind of change that an audit entry records.
    pub enum Action {
        Promote,
        Delete,
        Restore,
        Label,
        Dispose,
        Close,
        Create,
        Change,
        Revoke,
    }
}

/// One change, and who made it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AuditEntry {
    pub id: i64,
    pub created_at: DateTime<Utc>,
    pub actor: String,
    pub key_id: Option<KeyId>,
    pub action: Action,
    /// What was changed: its kind, followed by its name.
    #[schema(example = "alias porosity@champion")]
    pub subject: String,
    #[schema(value_type = HashMap<String, Value>)]
    pub detail: Value,
    /// The process that the change concerns, if any. `job` and `part` name the part, if any.
    pub process: Option<String>,
    pub job: Option<String>,
    pub part: Option<String>,
}

/// An [`AuditEntry`] that is not stored yet.
#[derive(Serialize)]
pub struct NewAuditEntry {
    pub action: Action,
    pub subject: String,
    /// A JSON object. If there is no `part`, its key `process` names the process, if any.
    pub detail: Value,
    #[serde(flatten)]
    pub part: Option<PartId>,
}

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AuditFilter {
    pub actor: Option<String>,
    pub action: Option<Action>,
    pub process: Option<String>,
    /// An empty value selects the parts without a job.
    pub job: Option<String>,
    pub part: Option<String>,
}

impl Caller {
    /// Adds an entry for a change that this caller makes in `tx`. The arguments are the fields of
    /// a [`NewAuditEntry`].
    pub async fn record(
        &self,
        tx: &mut Tx,
        action: Action,
        subject: impl Display,
        detail: Value,
    ) -> Result<()> {
        let entry = NewAuditEntry {
            action,
            subject: subject.to_string(),
            detail,
            part: None,
        };
        self.record_all(tx, &[entry]).await
    }

    /// Adds entries for changes that this caller makes in `tx`, in one statement.
    pub async fn record_all(&self, tx: &mut Tx, entries: &[NewAuditEntry]) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        let query = sqlx::query!(
            "insert into audit (actor, key_id, action, subject, detail, process, job, part)
             select $1, $2, action, subject, detail,
                    coalesce(process, detail ->> 'process'), nullif(job, ''), part
             from jsonb_populate_recordset(null::audit, $3)",
            self.name,
            self.key_id as _,
            Json(entries) as _
        );
        query.execute(&mut **tx).await?;
        Ok(())
    }

    /// Adds an entry as [`Caller::record`] does, and then commits `tx`.
    pub async fn record_and_commit(
        &self,
        mut tx: Tx,
        action: Action,
        subject: impl Display,
        detail: Value,
    ) -> Result<()> {
        self.record(&mut tx, action, subject, detail).await?;
        Ok(tx.commit().await?)
    }
}

/// Lists the entries that match `filter`, newest first.
pub(crate) async fn list(
    db: impl PgExecutor<'_>,
    filter: &AuditFilter,
    paging: &Paging,
) -> Result<Page<AuditEntry>> {
    let before_id = paging.after()?.unwrap_or(i64::MAX);
    let query = sqlx::query_scalar!(
        r#"select to_json(audit) as "entry!: Json<AuditEntry>"
           from audit
           where id < $1
             and ($2::text is null or actor = $2)
             and ($3::text is null or action = $3)
             and ($4::text is null or process = $4)
             and ($5::text is null or (part is not null and coalesce(job, '') = $5))
             and ($6::text is null or part = $6)
           order by id desc
           limit $7"#,
        before_id,
        filter.actor,
        filter.action as _,
        filter.process,
        filter.job,
        filter.part.as_deref().map(part_name),
        paging.query_limit()?
    );

    // A cached prepared statement may get a generic plan. That plan does not know which filters
    // are set, so it cannot use their indexes.
    let rows = query.persistent(false).fetch_all(db).await?;
    let entries = rows.into_iter().map(|Json(entry)| entry).collect();
    paging.page(entries, |entry| entry.id)
}
