//! Long work, and the leases under which workers do it.
//!
//! The queue may hand a job to a second worker while the first still runs. Each takes a new attempt
//! number, and every write checks it, so a job commits at most one result.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlx::PgExecutor;
use sqlx::types::Json;
use utoipa::{IntoParams, ToSchema};

use super::events::{self, EventData, JobEvent};
use super::queue::{self, Lane, QueuePosition, Ticket};
use super::{JobId, Page, Paging, RunId, Status, Store, Tx, missing};
use crate::error::{Code, Error, Result};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Job {
    pub id: JobId,
    pub process: String,
    pub kind: String,
    pub status: Status,
    pub attempt: i32,
    #[schema(value_type = Option<Progress>)]
    pub progress: Option<Json<Progress>>,
    /// Once finished: for an import, its report.
    #[schema(value_type = Option<HashMap<String, Value>>)]
    pub result: Option<Value>,
    #[schema(value_type = Option<Error>)]
    pub error: Option<Json<Error>>,
    pub run_id: Option<RunId>,
    pub created_at: DateTime<Utc>,
    pub ended_at: Option<DateTime<Utc>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Progress {
    pub stage: String,
    pub done: u64,
    pub total: u64,
}

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct JobFilter {
    pub process: Option<String>,
    pub status: Option<Status>,
    pub kind: Option<String>,
}

pub struct NewJob<'a> {
    pub id: JobId,
    pub process: &'a str,
    pub lane: Lane,
    pub position: QueuePosition,
    /// An object whose `kind` names the work.
    pub spec: Value,
    pub run: Option<RunId>,
}

#[derive(Clone, Copy, Debug)]
pub struct Lease {
    pub job: JobId,
    pub attempt: i32,
}

pub struct Claim {
    pub lease: Lease,
    pub process: String,
    pub spec: Value,
    pub run: Option<RunId>,
    /// The scratch object from which to resume.
    pub checkpoint: Option<String>,
    /// How many attempts vanished without a word.
    pub crashes: i32,
}

pub enum Ending {
    Finished(Value),
    Failed(Error),
    Killed,
}

pub async fn create(store: &Store, tx: &mut Tx, job: NewJob<'_>) -> Result<()> {
    let query = sqlx::query!(
        "insert into jobs (id, process, kind, spec, run_id, lane) values ($1, $2, $3::jsonb ->> 'kind', $3, $4, $5)",
        job.id.0,
        job.process,
        job.spec,
        job.run as _,
        job.lane as _
    );
    query.execute(&mut **tx).await?;
    queue::issue_ticket(store, tx, job.id, job.position).await
}

async fn select(
    db: impl PgExecutor<'_>,
    filter: &JobFilter,
    from: JobId,
    rows: i64,
) -> Result<Vec<Job>> {
    let query = sqlx::query_as!(
        Job,
        r#"select id, process, kind, status as "status: _", attempt, progress as "progress: _", result, error as "error: _",
                  run_id as "run_id: _", created_at, ended_at
           from jobs
           where id <= $1 and ($2::text is null or process = $2) and ($3::text is null or status = $3) and ($4::text is null or kind = $4)
           order by id desc limit $5"#,
        from.0,
        filter.process,
        filter.status as _,
        filter.kind,
        rows
    );
    Ok(query.fetch_all(db).await?)
}

/// The newest first.
pub async fn list(
    db: impl PgExecutor<'_>,
    filter: &JobFilter,
    paging: &Paging,
) -> Result<Page<Job>> {
    paging.page(
        select(db, filter, paging.newest_id()?.into(), paging.rows()?).await?,
        |job| job.id,
    )
}

pub async fn get(db: impl PgExecutor<'_>, id: JobId) -> Result<Job> {
    select(db, &JobFilter::default(), id, 1)
        .await?
        .pop()
        .filter(|job| job.id == id)
        .ok_or_else(|| missing("job", id))
}

/// Takes the job from whoever had it. Returns `None` if the job has ended or the ticket is used.
pub async fn claim(db: impl PgExecutor<'_>, ticket: Ticket) -> Result<Option<Claim>> {
    let id = ticket.job;
    let query = sqlx::query!(
        r#"with job as (
               update jobs set status = 'running', attempt = attempt + 1, crashes = crashes + (status = 'running')::int
               where id = $1 and attempt = $2 and ended_at is null returning *
           ), run as (
               update runs set status = 'running' from job where runs.id = job.run_id
           )
           select attempt, process, spec, run_id as "run: RunId", checkpoint, crashes from job"#,
        id.0,
        ticket.attempt
    );
    Ok(query.fetch_optional(db).await?.map(|job| Claim {
        lease: Lease {
            job: id,
            attempt: job.attempt,
        },
        process: job.process,
        spec: job.spec,
        run: job.run,
        checkpoint: job.checkpoint,
        crashes: job.crashes,
    }))
}

impl Lease {
    /// A transaction that only the job's current attempt can open, and that keeps it current.
    pub async fn begin(self, store: &Store) -> Result<Tx> {
        let mut tx = store.begin().await?;
        let query = sqlx::query!(
            "select id from jobs where id = $1 and attempt = $2 and status = 'running' for no key update",
            self.job.0,
            self.attempt
        );
        match query.fetch_optional(&mut *tx).await? {
            Some(_) => Ok(tx),
            None => Err(Code::Stopped.because("the job was cancelled or passed to another worker")),
        }
    }

    pub async fn report(
        self,
        tx: &mut Tx,
        progress: &Progress,
        checkpoint: Option<&str>,
    ) -> Result<()> {
        let query = sqlx::query!(
            "update jobs set progress = $2, checkpoint = coalesce($3, checkpoint) where id = $1",
            self.job.0,
            Json(progress) as _,
            checkpoint
        );
        query.execute(&mut **tx).await?;
        Ok(())
    }

    /// Gives the job back unfinished, so that the next attempt does not count this one as a crash.
    pub async fn release(self, db: impl PgExecutor<'_>) -> Result<()> {
        let query = sqlx::query!(
            "with job as (update jobs set status = 'scheduled' where id = $1 and attempt = $2 and status = 'running' returning run_id)
             update runs set status = 'scheduled' from job where runs.id = job.run_id",
            self.job.0,
            self.attempt
        );
        query.execute(db).await?;
        Ok(())
    }
}

/// Ends a job, and its run. Returns false if it had ended already.
pub async fn end(store: &Store, tx: &mut Tx, id: JobId, ending: Ending) -> Result<bool> {
    let (status, result, error) = match ending {
        Ending::Finished(result) => (Status::Finished, Some(result), None),
        Ending::Failed(error) => (Status::Failed, None, Some(Json(error))),
        Ending::Killed => (Status::Killed, None, None),
    };
    let query = sqlx::query!(
        "with job as (
             update jobs set status = $2, result = $3, error = $4, ended_at = clock_timestamp(), checkpoint = null
             where id = $1 and ended_at is null returning *
         ), run as (
             update runs set status = $2, end_time = job.ended_at from job where runs.id = job.run_id
         )
         select process, kind, run_id from job",
        id.0,
        status as _,
        result,
        error as _
    );
    let Some(job) = query.fetch_optional(&mut **tx).await? else {
        return Ok(false);
    };
    if let Some(run) = job.run_id {
        super::studies::wake_for(store, tx, run.into()).await?;
    }
    let event = JobEvent {
        id,
        kind: job.kind,
        status,
        run_id: job.run_id.map(RunId),
    };
    events::publish(&mut **tx, &[EventData::Job(event).in_process(&job.process)]).await?;
    Ok(true)
}
