//! All SQL, and the blob store.
//!
//! A function that takes `impl PgExecutor` runs one statement, on the pool or in a transaction. One
//! that takes a [`Tx`] is part of its caller's transaction. A blob is always durable before a row
//! that refers to it is written.

#[macro_use]
mod text_enum;

pub mod alarms;
pub mod artifacts;
pub mod audit;
pub mod backup;
pub mod blobs;
pub mod ct_results;
pub mod datasets;
pub mod dispositions;
pub mod emission;
mod errors;
pub mod events;
pub mod experiments;
pub mod frames;
mod hash;
pub mod health;
pub mod idempotency;
mod ids;
pub mod jobs;
pub mod keys;
pub mod logged_models;
mod metric_value;
pub mod models;
mod page;
pub mod parts;
pub mod pore_lists;
pub mod processes;
pub mod queue;
pub mod runs;
pub mod search;
mod served_by;
pub mod snapshots;
pub mod stale_pools;
mod status;
pub mod studies;
mod text;
pub mod upkeep;
pub mod verdicts;
pub mod webhooks;

use std::time::Duration;

use anyhow::{Context, anyhow};
use sqlx::migrate::{MigrateError, Migrator};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, PgExecutor, PgPool};

use self::blobs::Blobs;
use self::errors::{missing, taken};
pub use self::hash::Hash;
pub use self::ids::*;
pub use self::metric_value::MetricValue;
pub use self::page::{Page, Paging};
pub use self::served_by::ServedBy;
pub use self::status::Status;
use self::text::check_tags;
pub use self::text::{TagChanges, TextMap, check_name, check_text};
use crate::error::Result;

/// The pool of connections to Postgres.
pub type Db = PgPool;
/// A transaction. It rolls back if it is dropped without a commit.
pub type Tx = sqlx::Transaction<'static, sqlx::Postgres>;

static MIGRATOR: Migrator = sqlx::migrate!();

/// Postgres ends a transaction that is idle for 20 s. Otherwise a process that is paused, or
/// has lost power, would keep its locks for hours. Floats in JSON need all their digits.
const SESSION_SETTINGS: &str =
    "set idle_in_transaction_session_timeout = '20s'; set extra_float_digits = 2";
/// How long a query waits for a free connection before it fails.
const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(5);
/// A connection is tested before use only if it has been idle for this long. A round trip before
/// every use would cost more than the rare 503 after a restart of Postgres.
const PING_AFTER_IDLE: Duration = Duration::from_secs(1);

/// Starts a transaction whose statements all see the database as it was at one moment.
const BEGIN_CONSISTENT_READ: &str = "begin isolation level repeatable read, read only";

/// The database and the blob store. Clones share their connections.
#[derive(Clone, Debug)]
pub struct Store {
    pub db: PgPool,
    pub blobs: Blobs,
}

impl Store {
    /// Connects without migrating the database or marking the blob store.
    pub async fn connect(
        database_url: &str,
        blobs_location: &str,
        max_connections: u32,
    ) -> anyhow::Result<Self> {
        let db = connect_pool(database_url, max_connections).await?;
        let blobs = Blobs::open(blobs_location)?;
        Ok(Self { db, blobs })
    }

    /// Connects, applies any missing migrations, and marks the blob store as this database's.
    pub async fn open(
        database_url: &str,
        blobs_location: &str,
        max_connections: u32,
    ) -> anyhow::Result<Self> {
        let store = Self::connect(database_url, blobs_location, max_connections).await?;
        migrate(&store.db).await?;
        queue::migrate(&store)
            .await
            .context("cannot migrate the job queue")?;
        upkeep::mark_blob_store(&store)
            .await
            .context("cannot use the blob store")?;
        Ok(store)
    }

    pub async fn begin(&self) -> Result<Tx> {
        Ok(self.db.begin().await?)
    }

    /// Starts a transaction with the statement `begin`, and exempts it from
    /// the timeout in [`SESSION_SETTINGS`], so that it can stay open during slow work on files or blobs.
    async fn begin_without_idle_timeout(&self, begin: &'static str) -> Result<Tx> {
        let statements = format!("{begin}; set local idle_in_transaction_session_timeout = 0");
        Ok(self.db.begin_with(AssertSqlSafe(statements)).await?)
    }

    /// Fails unless Postgres answers.
    pub async fn ping(&self) -> Result<()> {
        sqlx::query!("select 1 as one").fetch_one(&self.db).await?;
        Ok(())
    }
}

async fn connect_pool(database_url: &str, max_connections: u32) -> anyhow::Result<PgPool> {
    // A pooler such as PgBouncer refuses all but a few start-up parameters. So the settings are made
    // by a statement.
    let options = database_url
        .parse::<PgConnectOptions>()
        .context("the database URL is malformed")?
        .disable_statement_logging()
        .extra_float_digits(None);

    PgPoolOptions::new()
        .max_connections(max_connections)
        .acquire_timeout(ACQUIRE_TIMEOUT)
        .after_connect(|connection, _| {
            Box::pin(async move {
                sqlx::raw_sql(SESSION_SETTINGS).execute(connection).await?;
                Ok(())
            })
        })
        .test_before_acquire(false)
        .before_acquire(|connection, metadata| {
            Box::pin(async move {
                let was_just_used = metadata.idle_for < PING_AFTER_IDLE;
                Ok(was_just_used || connection.ping().await.is_ok())
            })
        })
        .connect_with(options)
        .await
        .context("cannot connect to Postgres")
}

async fn migrate(db: &PgPool) -> anyhow::Result<()> {
    MIGRATOR.run(db).await.map_err(|error| match error {
        MigrateError::VersionMissing(_) => {
            anyhow!("this store was written by a newer Meltwatch; upgrade to open it")
        }
        error => anyhow::Error::new(error).context("cannot migrate the database"),
    })
}

/// Sends a Postgres `NOTIFY`. The listeners on `channel` receive it when the transaction commits.
async fn notify(db: impl PgExecutor<'_>, channel: &str) -> Result<()> {
    let query = sqlx::query!("select pg_notify($1, '')", channel);
    query.execute(db).await?;
    Ok(())
}
