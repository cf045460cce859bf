//! All SQL, and the blob store.
//!
//! A function that takes `impl PgExecutor` is one statement. One that takes a [`Tx`] is part of its
//! caller's transaction. A blob is durable before the row that names it is written.

/// An enum whose variants are words: in JSON, in the spec and in a text column.
macro_rules! text_enum {
    ($(#[$attribute:meta])* pub enum $name:ident { $($(#[$doc:meta])* $variant:ident),* $(,)? }) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
        #[derive(strum::Display, strum::EnumString, strum::IntoStaticStr)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        pub enum $name { $($(#[$doc])* $variant),* }

        $crate::store::types::stored_as_text!($name);
    };
}

pub mod alarms;
pub mod artifacts;
pub mod audit;
pub mod backup;
pub mod blobs;
pub mod ct_results;
pub mod datasets;
pub mod dispositions;
pub mod emission;
pub mod events;
pub mod experiments;
pub mod frames;
pub mod idempotency;
pub mod jobs;
pub mod keys;
pub mod logged_models;
pub mod models;
mod page;
pub mod parts;
pub mod processes;
pub mod queue;
pub mod runs;
pub mod search;
pub mod snapshots;
pub mod studies;
mod types;
pub mod upkeep;
pub mod verdicts;
pub mod webhooks;

use std::time::Duration;

use anyhow::Context;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{ConnectOptions, PgExecutor, PgPool};

use self::blobs::Blobs;
pub use self::page::{Page, Paging};
pub use self::types::*;
use crate::error::{Code, Error, Result};

pub type Db = PgPool;
pub type Tx = sqlx::Transaction<'static, sqlx::Postgres>;

static MIGRATOR: sqlx::migrate::Migrator = sqlx::migrate!();

#[derive(Clone, Debug)]
pub struct Store {
    pub db: PgPool,
    pub blobs: Blobs,
}

impl Store {
    /// Connects, and changes nothing.
    pub async fn connect(
        database_url: &str,
        blobs: &str,
        connections: u32,
    ) -> anyhow::Result<Self> {
        let options = database_url
            .parse::<PgConnectOptions>()
            .context("the database URL is malformed")?
            .disable_statement_logging()
            // A process that is paused or has lost power would otherwise keep its locks for hours.
            .options([("idle_in_transaction_session_timeout", "20s")]);
        let pool = PgPoolOptions::new()
            .max_connections(connections)
            .acquire_timeout(Duration::from_secs(5));
        // A round trip before every use would cost more than the rare 503 after a restart.
        let pool = pool
            .test_before_acquire(false)
            .before_acquire(|connection, idle| {
                Box::pin(async move {
                    Ok(idle.idle_for < Duration::from_secs(1)
                        || sqlx::Connection::ping(connection).await.is_ok())
                })
            });
        let db = pool
            .connect_with(options)
            .await
            .context("cannot connect to Postgres")?;
        Ok(Self {
            db,
            blobs: Blobs::open(blobs)?,
        })
    }

    /// Connects, and applies the migrations that are missing.
    pub async fn open(database_url: &str, blobs: &str, connections: u32) -> anyhow::Result<Self> {
        let store = Self::connect(database_url, blobs, connections).await?;
        MIGRATOR.run(&store.db).await.map_err(|error| match error {
            sqlx::migrate::MigrateError::VersionMissing(_) => {
                anyhow::anyhow!("this store was written by a newer Meltwatch; upgrade to open it")
            }
            error => anyhow::Error::new(error).context("cannot migrate the database"),
        })?;
        queue::migrate(&store)
            .await
            .context("cannot migrate the job queue")?;
        upkeep::sign(&store)
            .await
            .context("cannot use the blob store")?;
        Ok(store)
    }

    pub async fn begin(&self) -> Result<Tx> {
        Ok(self.db.begin().await?)
    }

    /// A transaction that may wait for other work for as long as that takes.
    async fn begin_patient(&self, modes: &str) -> Result<Tx> {
        let statement = format!("begin {modes}; set local idle_in_transaction_session_timeout = 0");
        Ok(self.db.begin_with(sqlx::AssertSqlSafe(statement)).await?)
    }

    pub async fn ping(&self) -> Result<()> {
        sqlx::query!("select 1 as one").fetch_one(&self.db).await?;
        Ok(())
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        let state = error
            .as_database_error()
            .and_then(|error| error.code())
            .unwrap_or_default();
        let is_down = matches!(
            error,
            sqlx::Error::Io(_)
                | sqlx::Error::PoolTimedOut
                | sqlx::Error::PoolClosed
                | sqlx::Error::Protocol(_)
        );
        match state.get(..2) {
            // A value that no column can hold, such as text with a NUL.
            Some("22") => Code::InvalidRequest.because(
                error
                    .as_database_error()
                    .map_or("", |error| error.message()),
            ),
            // A value that is too large to index, or too deeply nested.
            Some("54") => Code::TooLarge.because(
                error
                    .as_database_error()
                    .map_or("", |error| error.message()),
            ),
            _ if state == "53100" => Code::StorageFull.because("the database has no space left"),
            // What the request refers to was deleted while it ran.
            _ if state == "23503" => {
                Code::Conflict.because("something that this refers to no longer exists")
            }
            Some("08" | "40" | "53" | "55" | "57") => Code::Unavailable.because(error),
            _ if is_down || state == "25P03" => Code::Unavailable.because(error),
            _ => Self::internal(error),
        }
    }
}

fn missing(what: &str, name: impl std::fmt::Display) -> Error {
    Code::NotFound.because(format!("there is no {what} {name}"))
}

/// Words a unique constraint's complaint about `name`.
fn taken(what: &str, name: &str) -> impl FnOnce(sqlx::Error) -> Error {
    move |error| match error
        .as_database_error()
        .is_some_and(|error| error.is_unique_violation())
    {
        true => Code::NameTaken.because(format!("there is {what} named {name} already")),
        false => error.into(),
    }
}

/// Wakes those who listen on `channel`, once the transaction commits.
async fn notify(db: impl PgExecutor<'_>, channel: &str) -> Result<()> {
    sqlx::query!("select pg_notify($1, '')", channel)
        .execute(db)
        .await?;
    Ok(())
}
