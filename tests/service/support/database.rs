//! A database for each test. All are on the Postgres of `DATABASE_URL`, or else on one private
//! Postgres that the first test starts.

use std::process::{Command, Stdio};
use std::sync::{LazyLock, mpsc};
use std::thread;

use meltwatch::provision::Postgres;
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tokio::runtime::Runtime;

static POSTGRES_URL: LazyLock<String> =
    LazyLock::new(|| std::env::var("DATABASE_URL").unwrap_or_else(|_| start_private_postgres()));

/// Waits until its input is closed and Postgres has stopped, and then deletes the folder `$0`.
const CLEANUP_SCRIPT: &str = r#"
    cat
    while [ -e "$0/postgres/data/postmaster.pid" ]; do sleep 1; done
    rm -rf "$0"
"#;

/// Starts a Postgres that runs as long as this process does, and returns its URL.
///
/// The test harness has no hook that runs after the last test. So both Postgres and the cleanup
/// script watch a pipe from this process, which closes when the process exits.
fn start_private_postgres() -> String {
    let (url_sender, url_receiver) = mpsc::channel();
    // Each test's runtime ends with that test, so Postgres needs a thread and runtime of its own.
    thread::spawn(move || {
        let folder = tempfile::tempdir().unwrap().keep();
        let mut cleanup = Command::new("sh")
            .args(["-c", CLEANUP_SCRIPT])
            .arg(&folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();

        Runtime::new().unwrap().block_on(async {
            let postgres = Postgres::start(&folder).await.unwrap();
            url_sender.send(postgres.url().to_owned()).unwrap();
            std::future::pending::<()>().await;
        });
        cleanup.wait().unwrap();
    });
    url_receiver.recv().expect("Postgres did not start")
}

/// Runs a statement on a new connection, outside any test's database.
async fn execute(statement: String) {
    let mut connection = PgConnection::connect(&POSTGRES_URL).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(statement))
        .execute(&mut connection)
        .await
        .unwrap();
}

/// One test's database, which is dropped with this value.
pub struct Database {
    pub url: String,
    name: String,
}

impl Database {
    pub async fn create() -> Self {
        let name = format!("test_{}", uuid::Uuid::now_v7().simple());
        execute(format!("create database {name}")).await;

        let mut url = url::Url::parse(&POSTGRES_URL).unwrap();
        url.set_path(&name);
        Self {
            url: url.into(),
            name,
        }
    }

    /// Simulates an outage: refuses new connections, and ends the open ones.
    pub async fn refuse_connections(&self) {
        let name = &self.name;
        execute(format!("alter database {name} allow_connections false")).await;
        execute(format!(
            "select pg_terminate_backend(pid, 5000)
             from pg_stat_activity
             where datname = '{name}'"
        ))
        .await;
    }

    /// Ends the outage that [`Self::refuse_connections`] began.
    pub async fn allow_connections(&self) {
        let name = &self.name;
        execute(format!("alter database {name} allow_connections true")).await;
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        let statement = format!("drop database {} with (force)", self.name);
        // This runs inside the test's runtime, where `block_on` would panic.
        let dropping = thread::spawn(|| Runtime::new().unwrap().block_on(execute(statement)));
        // A database that is left behind is no reason to fail the test.
        let _ = dropping.join();
    }
}
