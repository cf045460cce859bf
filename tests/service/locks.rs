//! Requests that have to wait for a dataset's lock. The tests hold that lock themselves, so each
//! race happens every time.

use sqlx::{Connection, PgConnection};

use crate::support::builds::{SENSOR_FOLDER, layer_file_name};
use crate::support::series::READ_OPTIONS;
use crate::support::{Server, wait_until};

/// An open transaction that has locked all of a server's datasets.
struct DatasetLock {
    connection: PgConnection,
}

impl DatasetLock {
    async fn take(server: &Server) -> Self {
        let url = &server.database.as_ref().unwrap().url;
        let mut lock = Self {
            connection: PgConnection::connect(url).await.unwrap(),
        };
        lock.execute("begin; select from datasets for no key update")
            .await;
        lock
    }

    async fn execute(&mut self, sql: &'static str) {
        let statements = sqlx::raw_sql(sql);
        statements.execute(&mut self.connection).await.unwrap();
    }

    async fn wait_until_it_blocks_the_server(&mut self) {
        let sql = "select exists (
                       select from pg_locks
                       where not granted and pg_backend_pid() = any (pg_blocking_pids(pid))
                   )";
        wait_until(async || {
            let query = sqlx::query_scalar(sql);
            query.fetch_one(&mut self.connection).await.unwrap()
        })
        .await;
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

    let mut lock = DatasetLock::take(&server).await;
    let second = format!("{stream}?offset=100&end=true");
    let lock_the_stream_too = async {
        lock.wait_until_it_blocks_the_server().await;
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

    let mut lock = DatasetLock::take(&server).await;
    let line = format!("import emission build second --parameters parameters.csv {READ_OPTIONS}");
    let mut import = server.command(&line).spawn().unwrap();
    lock.wait_until_it_blocks_the_server().await;
    lock.execute(r#"update parts set parameters = parameters || '{"limit": 300}'; commit"#)
        .await;
    assert!(import.wait().unwrap().success());

    let plate = server.get("datasets/build/parts").await.ok();
    assert_eq!(plate["parts"][0]["limit"], 300.0);
}
