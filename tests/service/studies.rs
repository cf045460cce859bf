//! Studies: their runs, their tables, and what a restart or a cancellation does to them.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Server, ValueExt, wait_until};

/// Starts a study, and returns its path.
async fn start_study(server: &Server, name: &str, dataset: &str, epochs: u32) -> String {
    let request = json!({
        "name": name,
        "datasets": [dataset],
        "config": { "fit.epochs": epochs },
    });
    let study = server.post_json("studies", &request).await.ok();
    format!("studies/{}", study["id"].string())
}

fn table<'a>(study: &'a Value, name: &str) -> &'a Value {
    let mut tables = study["tables"].array().iter();
    tables.find(|table| table["name"] == name).unwrap()
}

#[tokio::test]
async fn the_emission_paper_study_survives_a_restart_and_yields_its_tables() {
    let mut server = Server::start().await;
    server.run("simulate build job --parts 2 --size-mm 3 --layers 8");
    server.run("import emission build job --parameters job/parameters.csv --section-readings 500");

    // The server restarts when a few of the runs have ended.
    let path = start_study(&server, "emission-paper", "build", 1).await;
    wait_until(async || server.get(&path).await.ok()["ended_runs"].as_u64() > Some(5)).await;
    server.stop(Signal::INT);
    let server = server.start_another(&[]);
    let study = server.wait_until_ended(&path).await;
    assert_eq!(study["status"], "finished", "{}", study["error"]);

    for (name, row_count) in [
        ("4", 8),
        ("5", 8),
        ("6", 6),
        ("7", 4),
        ("8", 4),
        ("9", 6),
        ("10", 36),
        ("11", 7),
        ("t-test", 2),
        ("activations", 3),
        ("section-size", 2),
        ("factorial", 108),
    ] {
        let table = table(&study, name);
        let rows = table["rows"].array();
        assert_eq!(rows.len(), row_count, "{name}");
        assert_eq!(table["simulated"], true, "{name}");
        assert!(rows.iter().all(|row| row["runs"][0].is_string()), "{name}");
    }

    // A row leads to the run that gave its figures.
    let row = &table(&study, "10")["rows"][1];
    let run_path = format!("runs/{}", row["runs"][0].string());
    let run = server.get(&run_path).await.ok();
    assert_eq!(row["cells"][6], run["metrics"]["test/rmse"]);
    assert_eq!(run["params"]["fit.learning_rate"], "0.02");

    let p_value = table(&study, "t-test")["rows"][0]["cells"][5].number();
    assert!((0.0..=1.0).contains(&p_value));

    for (format, start) in [
        ("csv", "\u{feff}\"Split\",\"Activation\""),
        ("markdown", "### Table 10"),
        ("latex", "\\begin{table}"),
        ("json", "{\"name\":\"10\""),
    ] {
        let export_path = format!("{path}/tables/10?format={format}");
        let export = server.get(&export_path).await.text();
        assert!(export.starts_with(start), "{format}");
    }

    // A study's runs register no model, but one of them can be registered afterwards.
    assert!(server.items("models", 10).await.is_empty());
    let request = json!({ "run_id": run["id"] });
    let registered = server.post_json("models/emission/versions", &request).await;
    assert_eq!(registered.ok()["version"], 1);
}

#[tokio::test]
async fn sweeps_and_comparisons_make_tables_of_either_kind_of_run() {
    let server = Server::start().await;
    server.import_wall("");
    let sweep = r#"
        samples = 2
        [config]
        fit.epochs = 1
        split.folds = 2
        [random]
        "fit.learning_rate" = { min = 0.001, max = 0.1, log = true }
    "#;
    server.write("sweep.toml", sweep);

    // Two samples times two values make four rows, and each row has two seeds.
    let study = server.run(
        "study sweep --dataset wall --sweep sweep.toml --vary blend.trees=0,0.5 --seeds 2 \
         --output tables",
    );
    let rows = table(&study, "sweep")["rows"].array();
    assert_eq!(rows.len(), 4);
    assert_eq!(study["runs"], 8);
    assert!(server.path("tables/table-sweep.tex").exists());

    // A comparison has a column for the setting in which its runs differ.
    let first = rows[0]["runs"][0].string();
    let second = rows[0]["runs"][1].string();
    let comparison = server.run(&format!("study comparison --run {first} --run {second}"));
    let columns = &table(&comparison, "comparison")["columns"];
    assert_eq!(columns[1]["title"], "seed");

    // An unknown setting is refused, and so is a sweep with too many runs.
    server.assert_fails(
        "study sweep --dataset wall --vary fit.epoch=1,2",
        "fit.epoch: there is no such setting",
    );
    server.assert_fails(
        "study emission-paper --dataset wall --seeds 19",
        "seeds: must be between 1 and 18",
    );
    server.write("list.toml", "grid = [1, 2]");
    server.assert_fails(
        "study sweep --dataset wall --sweep list.toml",
        "grid must be a table",
    );
    let values: Vec<u32> = (1..100).collect();
    let huge = json!({
        "name": "sweep",
        "datasets": ["wall"],
        "grid": { "seed": values, "fit.epochs": values },
    });
    server
        .post_json("studies", &huge)
        .await
        .problem(413, "too_large");
}

#[tokio::test]
async fn cancelling_a_study_cancels_its_runs() {
    let server = Server::start().await;
    server.import_wall("");
    let path = start_study(&server, "porosity-cv", "wall", 10_000).await;
    wait_until(async || server.get(&path).await.ok()["runs"] == 3).await;

    let study = server.post(&format!("{path}/cancel"), "").await.ok();
    assert_eq!(study["status"], "killed");
    assert_eq!(study["ended_runs"], 3);
}
