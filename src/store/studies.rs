//! A study is a job that queues runs, sleeps until they have ended, and leaves tables as its result.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use sqlx::types::Json;
use utoipa::ToSchema;

use super::queue::{self, QueuePosition};
use super::{JobId, Page, Paging, RunId, Status, Store, Tx, missing};
use crate::error::{Error, Result};
use crate::formats::report::ResultTable;
use crate::studies::StudyRequest;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Study {
    /// Also the id of its job.
    pub id: JobId,
    pub process: String,
    pub status: Status,
    pub simulated: bool,
    #[schema(value_type = StudyRequest)]
    pub request: Json<StudyRequest>,
    /// So far: later steps may queue more.
    pub runs: i64,
    pub ended_runs: i64,
    /// Empty until it has finished, and in lists.
    #[schema(value_type = Vec<ResultTable>)]
    pub tables: Json<Vec<ResultTable>>,
    #[schema(value_type = Option<Error>)]
    pub error: Option<Json<Error>>,
    pub created_at: DateTime<Utc>,
    pub ended_at: Option<DateTime<Utc>>,
}

async fn select(
    db: impl PgExecutor<'_>,
    process: Option<&str>,
    from: JobId,
    rows: i64,
) -> Result<Vec<Study>> {
    let query = sqlx::query_as!(
        Study,
        r#"select id, process, case when status = 'scheduled' and runs > 0 then 'running' else status end as "status!: _",
                  (spec -> 'inputs' -> 'simulated')::bool as "simulated!", spec -> 'request' as "request!: _",
                  runs as "runs!", ended_runs as "ended_runs!",
                  coalesce(case when $3::bigint = 1 then result -> 'tables' end, '[]') as "tables!: _", error as "error: _", created_at, ended_at
           from jobs, lateral (select count(*) as runs, count(end_time) as ended_runs from runs where study_id = jobs.id) as counts
           where kind = 'study' and id <= $1 and ($2::text is null or process = $2) order by id desc limit $3"#,
        from.0,
        process,
        rows
    );
    Ok(query.fetch_all(db).await?)
}

/// The newest first.
pub async fn list(
    db: impl PgExecutor<'_>,
    process: Option<&str>,
    paging: &Paging,
) -> Result<Page<Study>> {
    paging.page(
        select(db, process, paging.newest_id()?.into(), paging.rows()?).await?,
        |study| study.id,
    )
}

pub async fn get(db: impl PgExecutor<'_>, id: JobId) -> Result<Study> {
    select(db, None, id, 1)
        .await?
        .pop()
        .filter(|study| study.id == id)
        .ok_or_else(|| missing("study", id))
}

/// The study's runs, each with the hash of its settings.
pub async fn runs(db: impl PgExecutor<'_>, study: JobId) -> Result<Vec<(String, RunId)>> {
    let query = sqlx::query!(
        r#"select study_key as "key!", id from runs where study_id = $1 order by id"#,
        study.0
    );
    Ok(query
        .fetch_all(db)
        .await?
        .into_iter()
        .map(|run| (run.key, run.id.into()))
        .collect())
}

/// Queues the study of a run that has just ended, if that was the last that it waited for.
pub(super) async fn wake_for(store: &Store, tx: &mut Tx, run: RunId) -> Result<()> {
    // The lock makes one of two runs that end together see the other's end.
    let waiting = sqlx::query_scalar!(
        "select id from jobs where id = (select study_id from runs where id = $1) and ended_at is null for no key update",
        run.0
    );
    let Some(study) = waiting.fetch_optional(&mut **tx).await? else {
        return Ok(());
    };
    let open = sqlx::query_scalar!(
        r#"select exists (select from runs where study_id = $1 and end_time is null) as "open!""#,
        study
    );
    if !open.fetch_one(&mut **tx).await? {
        queue::issue_ticket(store, tx, study.into(), QueuePosition::default()).await?;
    }
    Ok(())
}
