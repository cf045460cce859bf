//! Requests that have to wait for a lock. The tests hold that lock themselves, so each race happens
//! every time.

use reqwest::Method;
use serde_json::json;
use std::process::Stdio;

use sqlx::{Connection, PgConnection};

use crate::support::builds::{SENSOR_FOLDER, layer_file_name};
use crate::support::frames::porous_csv;
use crate::support::series::READ_OPTIONS;
use crate::support::{Answer, Server, ValueExt, wait_until};

const LOCK_DATASETS: &str = "select from datasets for no key update";

/// An open transaction that holds a lock in a server's database.
struct HeldLock {
    connection: PgConnection,
}

impl HeldLock {
    async fn take(server: &Server, locking_sql: &'static str) -> Self {
        let url = &server.database.as_ref().unwrap().url;
        let mut lock = Self {
            connection: PgConnection::connect(url).await.unwrap(),
        };
        lock.execute("begin").await;
        lock.execute(locking_sql).await;
        lock
    }

    async fn execute(&mut self, sql: &'static str) {
        let statements = sqlx::raw_sql(sql);
        statements.execute(&mut self.connection).await.unwrap();
    }

    /// Waits until `count` transactions wait for this one, directly or behind each other.
    async fn wait_until_it_blocks(&mut self, count: i64) {
        let sql = "with recursive chain (pid) as (
                       select pg_backend_pid()
                       union
                       select waiter.pid
                       from pg_locks waiter
                       join chain on chain.pid = any (pg_blocking_pids(waiter.pid))
                       where not waiter.granted
                   )
                   select count(*) >= $1 from chain where pid <> pg_backend_pid()";
        wait_until(async || {
            let query = sqlx::query_scalar(sql).bind(count);
            query.fetch_one(&mut self.connection).await.unwrap()
        })
        .await;
    }

    async fn release_once_it_blocks(mut self, count: i64) {
        self.wait_until_it_blocks(count).await;
        self.execute("commit").await;
    }
}

#[tokio::test]
async fn a_chunk_that_measures_the_scale_locks_its_dataset_before_its_stream() {
    let server = Server::start().await;
    server.simulate_build("job", "--layers 1 --dialect bare");
    let parameters = server.read("job/parameters.csv");
    server.put("datasets/live/parts", parameters).await.ok();

    // The first chunk is too short to measure the scanner's scale.
    let file = server.read(&format!("job/{SENSOR_FOLDER}/1/{}", layer_file_name(1)));
    let (head, rest) = file.split_at(100);
    let stream = "datasets/live/parts/1/layers/1/readings";
    let first = format!("{stream}?offset=0&end=false");
    server.post(&first, head).await.ok();

    let mut lock = HeldLock::take(&server, LOCK_DATASETS).await;
    let second = format!("{stream}?offset=100&end=true");
    let lock_the_stream_too = async {
        lock.wait_until_it_blocks(1).await;
        lock.execute("select from recordings for no key update nowait; commit")
            .await;
    };
    let (answer, ()) = tokio::join!(server.post(&second, rest), lock_the_stream_too);

    assert_eq!(answer.ok()["offset"], file.len());
}

#[tokio::test]
async fn an_import_keeps_a_limit_that_was_set_while_it_ran() {
    let server = Server::start().await;
    server.write_healthy_layers("first", 1..=1);
    server.write_healthy_layers("second", 2..=2);
    server.import_layers("build", "first");

    let mut lock = HeldLock::take(&server, LOCK_DATASETS).await;
    let line = format!("import emission build second --parameters parameters.csv {READ_OPTIONS}");
    let mut command = server.command(&line);
    let mut import = command.stdout(Stdio::null()).spawn().unwrap();
    lock.wait_until_it_blocks(1).await;
    lock.execute(r#"update parts set parameters = parameters || '{"limit": 300}'; commit"#)
        .await;
    assert!(import.wait().unwrap().success());

    let plate = server.get("datasets/build/parts").await.ok();
    assert_eq!(plate["parts"][0]["limit"], 300.0);
}

#[tokio::test]
async fn a_verdict_that_loses_an_idempotency_race_is_not_counted() {
    let server = Server::with_porosity_champion().await;
    let send = || {
        let request = server.request(Method::POST, "porosity/predictions");
        Answer::to(request.header("idempotency-key", "k").body(porous_csv(1)))
    };

    // Both requests find no stored response, and then wait to write their verdicts.
    let lock = HeldLock::take(&server, "lock table verdicts in exclusive mode").await;
    let (first, second, ()) = tokio::join!(send(), send(), lock.release_once_it_blocks(2));
    let verdict = first.ok();
    assert_eq!(second.ok(), verdict);
    assert_eq!(send().await.ok(), verdict);

    let metrics = server.get("/metrics").await.text();
    let counts: Vec<&str> = metrics
        .lines()
        .filter(|line| line.starts_with("meltwatch_verdicts_total{"))
        .filter_map(|line| line.rsplit(' ').next())
        .collect();
    assert_eq!(counts, ["1"]);
}

#[tokio::test]
async fn concurrent_uploads_cannot_make_a_name_both_a_file_and_a_folder() {
    let server = Server::start().await;
    let created = server
        .post_json("/api/2.0/mlflow/runs/create", &json!({}))
        .await
        .ok();
    let run_id = created["run"]["info"]["run_id"].string();
    let file = format!("/api/2.0/mlflow-artifacts/artifacts/0/{run_id}/artifacts/a");
    let file_in_folder = format!("{file}/b");

    // This lock lets an upload look for conflicts, but not insert its file.
    let lock = HeldLock::take(&server, "lock table artifacts in exclusive mode").await;
    let (first, second, ()) = tokio::join!(
        server.put(&file, "text"),
        server.put(&file_in_folder, "text"),
        lock.release_once_it_blocks(2),
    );

    let mut statuses = [first.status, second.status];
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 400]);
}
