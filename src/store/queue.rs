//! The job queue, which decides which worker tries a job next. It is graphile_worker's.
//!
//! The queue holds tickets. When a worker's heartbeats stop, the queue gives its ticket to another
//! worker. But the first worker may only have been paused, and deletes that ticket when it wakes
//! up. If the second worker then died, nothing would retry the job.
//!
//! So a ticket can claim its job only once. A worker that receives a used ticket exchanges it for
//! a new one, which no earlier worker knows.

use graphile_worker::{JobSpec, WorkerUtils};
use serde::{Deserialize, Serialize};

use super::{JobId, Store, Tx};
use crate::error::{Code, Result};

/// The Postgres schema of the queue's own tables.
pub const SCHEMA: &str = "graphile_worker";

text_enum! {
    /// Each lane has its own workers, so that training never delays an import.
    pub enum Lane {
        Short,
        Compute,
        /// Only workers that train on a GPU take these.
        Gpu,
    }
}

impl Lane {
    /// The queue's task name for each lane, in the order of the variants.
    pub const TASKS: [&str; 3] = ["short", "compute", "gpu"];
}

/// The right to try a job once.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Ticket {
    pub job: JobId,
    /// The job's attempt number when the ticket was issued. A claim raises that number, and so
    /// uses the ticket up.
    #[serde(default)]
    pub attempt: i32,
}

/// Where a ticket stands among those of its lane.
#[derive(Clone, Debug, Default)]
pub struct QueuePosition(JobSpec);

impl QueuePosition {
    /// Behind all ordinary tickets, even those that are issued later.
    pub fn low_priority() -> Self {
        Self(JobSpec {
            priority: Some(1),
            ..JobSpec::default()
        })
    }

    /// The position that `entry` has in the queue.
    pub fn of(entry: &graphile_worker::Job) -> Self {
        Self(JobSpec {
            priority: Some(*entry.priority()),
            run_at: Some(*entry.run_at()),
            ..JobSpec::default()
        })
    }
}

fn client(store: &Store) -> WorkerUtils {
    WorkerUtils::new(store.db.clone(), SCHEMA)
}

/// Creates or upgrades the queue's own tables.
pub(super) async fn migrate(store: &Store) -> anyhow::Result<()> {
    client(store).migrate().await?;
    Ok(())
}

/// Has a worker try the job once `tx` commits. Does nothing if the job has ended.
pub(crate) async fn issue_ticket(
    store: &Store,
    tx: &mut Tx,
    job: JobId,
    position: QueuePosition,
) -> Result<()> {
    let query = sqlx::query!(
        r#"select lane as "lane: Lane", attempt from jobs where id = $1 and ended_at is null"#,
        job.0
    );
    let Some(row) = query.fetch_optional(&mut **tx).await? else {
        return Ok(());
    };

    let task = Lane::TASKS[row.lane as usize];
    let ticket = Ticket {
        job,
        attempt: row.attempt,
    };
    let mut queue = client(store).with_executor(tx);
    let added = queue.add_raw_job(task, ticket, position.0).await;
    added.map_err(|error| Code::Unavailable.because(error))?;
    Ok(())
}
