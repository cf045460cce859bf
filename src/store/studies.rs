//! Studies, which are stored as jobs of the kind `study`.
//!
//! A study's job queues some runs and gives up its worker. It is queued again when the last of them
//! ends, and then either queues more runs or finishes with tables as its result.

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

/// A set of runs, with tables of their results.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Study {
    /// This is also the id of the study's job.
    pub id: JobId,
    pub process: String,
    pub status: Status,
    pub simulated: bool,
    #[schema(value_type = StudyRequest)]
    pub request: Json<StudyRequest>,
    /// How many runs it has queued so far. Later steps may queue more.
    pub runs: i64,
    pub ended_runs: i64,
    /// Empty until the study has finished, and always empty in a list of studies.
    #[schema(value_type = Vec<ResultTable>)]
    pub tables: Json<Vec<ResultTable>>,
    #[schema(value_type = Option<Error>)]
    pub error: Option<Json<Error>>,
    pub created_at: DateTime<Utc>,
    pub ended_at: Option<DateTime<Utc>>,
}

/// Reads studies, from `newest_id` backwards.
///
/// Their tables are read only if `limit` is 1. That is so for [`get`], but never for [`list`],
/// which asks for an extra row.
async fn select(
    db: impl PgExecutor<'_>,
    process: Option<&str>,
    newest_id: JobId,
    limit: i64,
) -> Result<Vec<Study>> {
    // While a study waits for its runs, its job is `scheduled`, but users see it as running.
    let query = sqlx::query_as!(
        Study,
        r#"select id,
                  process,
                  case
                      when status = 'scheduled' and runs > 0 then 'running'
                      else status
                  end as "status!: _",
                  (spec -> 'inputs' -> 'simulated')::bool as "simulated!",
                  spec -> 'request' as "request!: _",
                  runs as "runs!",
                  ended_runs as "ended_runs!",
                  coalesce(case when $3::bigint = 1 then result -> 'tables' end, '[]')
                      as "tables!: _",
                  error as "error: _",
                  created_at,
                  ended_at
           from jobs, lateral (
               select count(*) as runs, count(end_time) as ended_runs
               from runs
               where study_id = jobs.id
           ) as counts
           where kind = 'study' and id <= $1 and ($2::text is null or process = $2)
           order by id desc
           limit $3"#,
        newest_id.0,
        process,
        limit
    );
    Ok(query.fetch_all(db).await?)
}

/// Lists the studies of `process`, or of all processes, newest first and without their tables.
pub(crate) async fn list(
    db: impl PgExecutor<'_>,
    process: Option<&str>,
    paging: &Paging,
) -> Result<Page<Study>> {
    let newest_id = JobId(paging.newest_id()?);
    let studies = select(db, process, newest_id, paging.query_limit()?).await?;
    paging.page(studies, |study| study.id)
}

pub(crate) async fn get(db: impl PgExecutor<'_>, id: JobId) -> Result<Study> {
    // If the study does not exist, this reads an older one.
    let mut studies = select(db, None, id, 1).await?;
    let study = studies.pop().filter(|study| study.id == id);
    study.ok_or_else(|| missing("study", id))
}

/// One run of a study.
pub struct StudyRun {
    pub id: RunId,
    /// The hash of the run's settings, which identifies it within the study.
    pub key: String,
}

/// The study's runs, oldest first.
pub(crate) async fn runs(db: impl PgExecutor<'_>, study: JobId) -> Result<Vec<StudyRun>> {
    let query = sqlx::query_as!(
        StudyRun,
        r#"select id as "id: RunId", study_key as "key!"
           from runs
           where study_id = $1
           order by id"#,
        study.0
    );
    Ok(query.fetch_all(db).await?)
}

/// Queues the study that `ended_run` belongs to, if any, once none of its runs is unfinished.
pub(super) async fn wake_if_runs_ended(store: &Store, tx: &mut Tx, ended_run: RunId) -> Result<()> {
    // Without this lock, the last two runs could end at the same time and each see the other as
    // unfinished. Then neither would queue the study.
    let lock_study = sqlx::query_scalar!(
        r#"select id as "id: JobId"
           from jobs
           where id = (select study_id from runs where id = $1) and ended_at is null
           for no key update"#,
        ended_run.0
    );
    let Some(study) = lock_study.fetch_optional(&mut **tx).await? else {
        return Ok(());
    };

    let query = sqlx::query_scalar!(
        r#"select exists (select from runs where study_id = $1 and end_time is null) as "any!""#,
        study.0
    );
    let has_unfinished_runs = query.fetch_one(&mut **tx).await?;
    if !has_unfinished_runs {
        queue::issue_ticket(store, tx, study, QueuePosition::default()).await?;
    }
    Ok(())
}
