//! Who changed what. An entry is written in the transaction of its change.

use std::fmt::Display;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlx::PgExecutor;
use utoipa::{IntoParams, ToSchema};

use super::keys::Caller;
use super::{KeyId, Page, Paging, Tx};
use crate::error::Result;

words! {
    pub enum Action { Promote, Delete, Restore, Label, Dispose, Close, Create, Change, Revoke }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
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
}

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AuditFilter {
    pub actor: Option<String>,
    pub action: Option<Action>,
}

impl Caller {
    /// Notes what this caller does in `tx`. `detail` is an object.
    pub async fn record(
        &self,
        tx: &mut Tx,
        action: Action,
        subject: impl Display,
        detail: Value,
    ) -> Result<()> {
        let query = sqlx::query!(
            "insert into audit (actor, key_id, action, subject, detail) values ($1, $2, $3, $4, $5)",
            self.name,
            self.key_id as _,
            action as _,
            subject.to_string(),
            detail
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
    let query = sqlx::query_as!(
        AuditEntry,
        r#"select id, created_at, actor, key_id as "key_id: _", action as "action: _", subject, detail from audit
           where id < $1 and ($2::text is null or actor = $2) and ($3::text is null or action = $3) order by id desc limit $4"#,
        paging.after()?.unwrap_or(i64::MAX),
        filter.actor,
        filter.action as _,
        paging.rows()?
    );
    paging.page(query.fetch_all(db).await?, |entry| entry.id)
}
