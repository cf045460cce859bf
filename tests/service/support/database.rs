//! A database for each test, on the server of `DATABASE_URL` or on one private server for all.

use std::process::{Command, Stdio};
use std::sync::LazyLock;

use meltwatch::provision::Postgres;
use sqlx::{AssertSqlSafe, Connection, PgConnection};

static SERVER: LazyLock<String> =
    LazyLock::new(|| std::env::var("DATABASE_URL").unwrap_or_else(|_| private_server()));

/// The server stops, and its folder goes, when this process ends and closes their pipes.
fn private_server() -> String {
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        let folder = tempfile::tempdir().unwrap().keep();
        let script =
            r#"cat; while [ -e "$0/postgres/data/postmaster.pid" ]; do sleep 1; done; rm -rf "$0""#;
        let mut sweeper = Command::new("sh")
            .args(["-c", script])
            .arg(&folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let postgres = Postgres::start(&folder).await.unwrap();
            sender.send(postgres.url().to_owned()).unwrap();
            std::future::pending::<()>().await;
        });
        sweeper.wait().unwrap();
    });
    receiver.recv().expect("Postgres did not start")
}

pub struct Database {
    pub url: String,
    name: String,
}

async fn execute(statement: String) {
    let mut connection = PgConnection::connect(&SERVER).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(statement))
        .execute(&mut connection)
        .await
        .unwrap();
}

impl Database {
    pub async fn create() -> Self {
        let name = format!("test_{}", uuid::Uuid::now_v7().simple());
        execute(format!("create database {name}")).await;
        let mut url = url::Url::parse(&SERVER).unwrap();
        url.set_path(&name);
        Self {
            url: url.into(),
            name,
        }
    }

    /// Cuts every connection and refuses new ones, or allows them again.
    pub async fn set_reachable(&self, reachable: bool) {
        execute(format!(
            "alter database {} allow_connections {reachable}",
            self.name
        ))
        .await;
        if !reachable {
            execute(format!(
                "select pg_terminate_backend(pid, 5000) from pg_stat_activity where datname = '{}'",
                self.name
            ))
            .await;
        }
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        let statement = format!("drop database {} with (force)", self.name);
        let _ = std::thread::spawn(|| {
            tokio::runtime::Runtime::new()
                .unwrap()
                .block_on(execute(statement))
        })
        .join();
    }
}
