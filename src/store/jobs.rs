//! Background jobs, and the leases under which workers run them.
//!
//! The queue may hand a job to a second worker while the first is still running. So each claim
//! raises the job's attempt number, which serves as a fencing token: a worker can write only while
//! its number is the current one. A job therefore commits at most one result.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlx::PgExecutor;
use sqlx::types::Json;
use utoipa::{IntoParams, ToSchema};

use super::events::{self, EventData, JobEvent};
use super::queue::{self, Lane, QueuePosition, Ticket};
use super::{JobId, Page, Paging, RunId, Status, Store, Tx, missing, notify, studies};
use crate::error::{Code, Error, Result};

/// The Postgres channel that is notified of each new job.
pub const CHANNEL: &str = "jobs";

/// A background task, such as an import or the training of a run.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Job {
    pub id: JobId,
    pub process: String,
    pub kind: String,
    /// The name of the dataset that an import, a recut or the solver writes to.
    #[serde(default)]
    pub dataset: Option<String>,
    /// Whether it is an import that only reports what it would do.
    #[serde(default)]
    pub dry_run: bool,
    pub status: Status,
    /// How many times a worker has started it. A study is started again after each of its steps.
    pub attempt: i32,
    #[schema(value_type = Option<Progress>)]
    pub progress: Option<Json<Progress>>,
    /// Set once the job has finished. An import's result is its report.
    #[schema(value_type = Option<HashMap<String, Value>>)]
    pub result: Option<Value>,
    #[schema(value_type = Option<Error>)]
    pub error: Option<Json<Error>>,
    pub run_id: Option<RunId>,
    pub created_at: DateTime<Utc>,
    pub ended_at: Option<DateTime<Utc>>,
}

/// How far a job has come within its current stage.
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
    /// Whether dry runs are listed too.
    #[serde(default)]
    pub dry_runs: bool,
}

/// A job that is not stored yet.
pub struct NewJob<'a> {
    pub id: JobId,
    pub process: &'a str,
    pub lane: Lane,
    pub position: QueuePosition,
    /// The work to do, as a JSON object whose key `kind` names its type.
    pub spec: Value,
    /// The run that the job trains. Its status follows the job's.
    pub run: Option<RunId>,
}

/// A worker's right to write for a job. It lasts until the job ends, is released or is claimed
/// again.
#[derive(Clone, Copy, Debug)]
pub struct Lease {
    pub job: JobId,
    /// The fencing token.
    pub attempt: i32,
}

/// What a worker gets when it claims a job.
pub struct Claim {
    pub lease: Lease,
    pub process: String,
    pub spec: Value,
    pub run: Option<RunId>,
    /// The name of the scratch object from which to resume.
    pub checkpoint: Option<String>,
    /// How many earlier attempts stopped without ending or releasing the job.
    pub crashes: i32,
}

/// How a job ends.
pub enum Ending {
    /// It succeeded, with this result.
    Finished(Value),
    Failed(Error),
    Cancelled,
}

/// Stores `job` and queues it. Workers see it once `tx` commits.
pub(crate) async fn create(store: &Store, tx: &mut Tx, job: NewJob<'_>) -> Result<()> {
    let query = sqlx::query!(
        "insert into jobs (id, process, kind, spec, run_id, lane)
         values ($1, $2, $3::jsonb ->> 'kind', $3, $4, $5)",
        job.id.0,
        job.process,
        job.spec,
        job.run as _,
        job.lane as _
    );
    query.execute(&mut **tx).await?;
    notify(&mut **tx, CHANNEL).await?;
    queue::issue_ticket(store, tx, job.id, job.position).await
}

/// Whether any job is scheduled or running.
pub(crate) async fn any_unfinished(db: impl PgExecutor<'_>) -> Result<bool> {
    let query =
        sqlx::query_scalar!(r#"select exists (select from jobs where ended_at is null) as "any!""#);
    Ok(query.fetch_one(db).await?)
}

/// Reads the jobs that match `filter`, from `newest_id` backwards.
async fn select(
    db: impl PgExecutor<'_>,
    filter: &JobFilter,
    newest_id: JobId,
    limit: i64,
) -> Result<Vec<Job>> {
    let query = sqlx::query_as!(
        Job,
        r#"select id, process, kind, spec ->> 'dataset' as dataset,
                  spec @> '{"dry_run": true}' as "dry_run!", status as "status: _", attempt,
                  progress as "progress: _", result,
                  error as "error: _", run_id as "run_id: _", created_at, ended_at
           from jobs
           where id <= $1
             and ($2::text is null or process = $2)
             and ($3::text is null or status = $3)
             and ($4::text is null or kind = $4)
             and ($6 or not spec @> '{"dry_run": true}')
           order by id desc
           limit $5"#,
        newest_id.0,
        filter.process,
        filter.status as _,
        filter.kind,
        limit,
        filter.dry_runs
    );
    Ok(query.fetch_all(db).await?)
}

/// Lists the jobs that match `filter`, newest first.
pub(crate) async fn list(
    db: impl PgExecutor<'_>,
    filter: &JobFilter,
    paging: &Paging,
) -> Result<Page<Job>> {
    let newest_id = JobId(paging.newest_id()?);
    let jobs = select(db, filter, newest_id, paging.query_limit()?).await?;
    paging.page(jobs, |job| job.id)
}

pub(crate) async fn get(db: impl PgExecutor<'_>, id: JobId) -> Result<Job> {
    // `select` returns the newest job at or below `id`, so the id must be checked.
    let any_job = JobFilter {
        dry_runs: true,
        ..JobFilter::default()
    };
    let mut jobs = select(db, &any_job, id, 1).await?;
    let job = jobs.pop().filter(|job| job.id == id);
    job.ok_or_else(|| missing("job", id))
}

/// Starts a new attempt at the job, which ends the lease of any earlier one. Returns `None` if the
/// job has ended or the ticket has been used.
pub(crate) async fn claim(db: impl PgExecutor<'_>, ticket: Ticket) -> Result<Option<Claim>> {
    // If the job is still `running`, its last worker neither ended nor released it: a crash.
    // Only its run's first attempt moves the start time.
    let query = sqlx::query!(
        r#"with job as (
               update jobs
               set status = 'running',
                   attempt = attempt + 1,
                   crashes = crashes + (status = 'running')::int
               where id = $1 and attempt = $2 and ended_at is null
               returning *
           ), run as (
               update runs
               set status = 'running',
                   start_time = case
                       when start_time = queued_at then clock_timestamp()
                       else start_time
                   end
               from job
               where runs.id = job.run_id
           )
           select attempt, process, spec, run_id as "run: RunId", checkpoint, crashes
           from job"#,
        ticket.job.0,
        ticket.attempt
    );
    let Some(job) = query.fetch_optional(db).await? else {
        return Ok(None);
    };

    let lease = Lease {
        job: ticket.job,
        attempt: job.attempt,
    };
    Ok(Some(Claim {
        lease,
        process: job.process,
        spec: job.spec,
        run: job.run,
        checkpoint: job.checkpoint,
        crashes: job.crashes,
    }))
}

impl Lease {
    /// Starts a transaction, or fails with [`Code::Stopped`] if the lease is lost. The transaction
    /// locks the job's row, so the lease cannot be lost before the transaction ends.
    pub async fn begin(self, store: &Store) -> Result<Tx> {
        let mut tx = store.begin().await?;
        let lock_job = sqlx::query!(
            "select id
             from jobs
             where id = $1 and attempt = $2 and status = 'running'
             for no key update",
            self.job.0,
            self.attempt
        );
        match lock_job.fetch_optional(&mut *tx).await? {
            Some(_) => Ok(tx),
            None => Err(Code::Stopped.because("the job was cancelled or passed to another worker")),
        }
    }

    /// Records the job's progress, and its `checkpoint` if there is a new one. `tx` must come from
    /// [`Lease::begin`], which checks the lease.
    pub async fn report_progress(
        self,
        tx: &mut Tx,
        progress: &Progress,
        checkpoint: Option<&str>,
    ) -> Result<()> {
        let query = sqlx::query!(
            "update jobs
             set progress = $2, checkpoint = coalesce($3, checkpoint)
             where id = $1",
            self.job.0,
            Json(progress) as _,
            checkpoint
        );
        query.execute(&mut **tx).await?;
        Ok(())
    }

    /// Gives the job back unfinished, so that the next claim does not count this attempt as a
    /// crash. It does not queue the job again. Does nothing if the lease is lost.
    pub async fn release(self, db: impl PgExecutor<'_>) -> Result<()> {
        let query = sqlx::query!(
            "with job as (
                 update jobs
                 set status = 'scheduled'
                 where id = $1 and attempt = $2 and status = 'running'
                 returning run_id
             )
             update runs
             set status = 'scheduled'
             from job
             where runs.id = job.run_id",
            self.job.0,
            self.attempt
        );
        query.execute(db).await?;
        Ok(())
    }
}

/// Ends a job and its run, and publishes an event. Returns false if the job had already ended.
///
/// This does not check the lease, so a worker must pass a `tx` from [`Lease::begin`].
pub(crate) async fn end(store: &Store, tx: &mut Tx, id: JobId, ending: Ending) -> Result<bool> {
    let (status, result, error) = match ending {
        Ending::Finished(result) => (Status::Finished, Some(result), None),
        Ending::Failed(error) => (Status::Failed, None, Some(Json(error))),
        Ending::Cancelled => (Status::Killed, None, None),
    };
    let query = sqlx::query!(
        r#"with job as (
               update jobs
               set status = $2,
                   result = $3,
                   error = $4,
                   ended_at = clock_timestamp(),
                   checkpoint = null
               where id = $1 and ended_at is null
               returning *
           ), run as (
               update runs
               set status = $2,
                   -- A run that never left the queue has worked for no time.
                   start_time = case when start_time = queued_at then job.ended_at else start_time end,
                   end_time = job.ended_at
               from job
               where runs.id = job.run_id
           )
           select process, kind, run_id as "run_id: RunId",
                  spec @> '{"dry_run": true}' as "dry_run!"
           from job"#,
        id.0,
        status as _,
        result,
        error as _
    );
    let Some(job) = query.fetch_optional(&mut **tx).await? else {
        return Ok(false);
    };

    if let Some(run) = job.run_id {
        studies::wake_if_runs_ended(store, tx, run).await?;
    }

    if job.dry_run {
        return Ok(true);
    }
    let event = EventData::Job(JobEvent {
        id,
        kind: job.kind,
        status,
        run_id: job.run_id,
    });
    events::publish(&mut **tx, &[event.in_process(&job.process)]).await?;
    Ok(true)
}
