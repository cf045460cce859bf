//! Who changed what. An entry is written in the transaction of its change.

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
    pub enum Action { Promote, Delete, Restore, Label, Dispose, Close, Create, Change, Revoke }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AuditEntry {
    pub id: i64,
    pub created_at: DateTime<Utc>,
    pub actor: String,
    pub key_id: Option<KeyId>,
    pub action: Action,
    /// A kind of thing and its name.
    #[schema(example = "alias porosity@champion")]
    pub subject: String,
    #[schema(value_type = HashMap<String, Value>)]
    pub detail: Value,
    /// The process and the part that it concerns, if any.
    pub process: Option<String>,
    pub job: Option<String>,
    pub part: Option<String>,
}

#[derive(Serialize)]
pub struct NewAuditEntry {
    pub action: Action,
    pub subject: String,
    /// An object.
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
    /// Empty for the parts without a job.
    pub job: Option<String>,
    pub part: Option<String>,
}

impl Caller {
    /// Notes what this caller does in `tx`. `detail` is an object, which names the `process` if there is one.
    pub async fn record(
        &self,
        tx: &mut Tx,
        action: Action,
        subject: impl Display,
        detail: Value,
    ) -> Result<()> {
        self.record_all(
            tx,
            &[NewAuditEntry {
                action,
                subject: subject.to_string(),
                detail,
                part: None,
            }],
        )
        .await
    }

    pub async fn record_all(&self, tx: &mut Tx, entries: &[NewAuditEntry]) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        let query = sqlx::query!(
            "insert into audit (actor, key_id, action, subject, detail, process, job, part)
             select $1, $2, action, subject, detail, coalesce(process, detail ->> 'process'), nullif(job, ''), part
             from jsonb_populate_recordset(null::audit, $3)",
            self.name,
            self.key_id as _,
            Json(entries) as _
        );
        query.execute(&mut **tx).await?;
        Ok(())
    }

    /// Notes what this caller did in `tx`, and commits it.
    pub async fn commit(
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

/// The newest first.
pub async fn list(
    db: impl PgExecutor<'_>,
    filter: &AuditFilter,
    paging: &Paging,
) -> Result<Page<AuditEntry>> {
    let query = sqlx::query_scalar!(
        r#"select to_json(audit) as "entry!: Json<AuditEntry>" from audit
           where id < $1 and ($2::text is null or actor = $2) and ($3::text is null or action = $3)
             and ($4::text is null or process = $4) and ($5::text is null or (part is not null and coalesce(job, '') = $5))
             and ($6::text is null or part = $6)
           order by id desc limit $7"#,
        paging.after()?.unwrap_or(i64::MAX),
        filter.actor,
        filter.action as _,
        filter.process,
        filter.job,
        filter.part.as_deref().map(part_name),
        paging.rows()?
    );
    // Not prepared, since Postgres's generic plan for all filters could use the index of none.
    let entries = query.persistent(false).fetch_all(db).await?;
    paging.page(
        entries.into_iter().map(|entry| entry.0).collect(),
        |entry| entry.id,
    )
}
