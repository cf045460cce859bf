//! Studies: their runs, their tables, and what a restart or a cancellation does to them.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Server, ValueExt, pluck, wait_until};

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

/// The titles of the columns in which the dashboard marks a best value.
fn marked_columns(table: &Value) -> Vec<&str> {
    let columns = table["columns"].array().iter();
    let marked = columns.filter(|column| !column["better"].is_null());
    marked.map(|column| column["title"].string()).collect()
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

    // One table alone has the same figures, from its own runs only.
    let alone = server.run("study emission-paper --dataset build --set fit.epochs=1 --table 7");
    assert_eq!(pluck(alone["tables"].array(), "/name"), ["7"]);
    assert!(alone["runs"].number() <= 10.0);
    let first_figure = |study: &Value| table(study, "7")["rows"][0]["cells"][1].number();
    assert_eq!(first_figure(&alone), first_figure(&study));

    // Other splits make other validation sets, so a sweep of them is judged against persistence.
    let sweep = server
        .run("study sweep --dataset build --set fit.epochs=1 --vary split.kind=forward,fixed");
    assert_eq!(
        marked_columns(table(&sweep, "sweep")),
        ["RMSE over persistence's, validation"]
    );
    let sweep =
        server.run("study sweep --dataset build --set fit.epochs=1 --vary hidden_units=4,8");
    assert_eq!(marked_columns(table(&sweep, "sweep")), ["validation/rmse"]);
    server.assert_fails(
        "study sweep --dataset build --set parts=[1,9]",
        "no part \"9\"",
    );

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
        split.folds = 3
        [random]
        "fit.learning_rate" = { min = 0.001, max = 0.1, log = true }
    "#;
    server.write("sweep.toml", sweep);

    // Two samples times two values make four rows, and each row has two seeds.
    let study = server.run(
        "study sweep --dataset wall --sweep sweep.toml --vary blend.trees=0,0.5 --seeds 2 \
         --output tables --title trees",
    );
    let rows = table(&study, "sweep")["rows"].array();
    assert_eq!(rows.len(), 4);
    assert_eq!(study["runs"], 8);
    assert!(server.path("tables/table-sweep.tex").exists());
    assert_eq!(table(&study, "sweep")["title"], "trees: Sweep");
    assert_eq!(
        marked_columns(table(&study, "sweep")),
        ["validation/pr_auc", "validation/mcc"]
    );

    // A comparison has a column for the setting in which its runs differ.
    let first = rows[0]["runs"][0].string();
    let second = rows[0]["runs"][1].string();
    let comparison = server.run(&format!("study comparison --run {first} --run {second}"));
    let titles = pluck(
        table(&comparison, "comparison")["columns"].array(),
        "/title",
    );
    assert_eq!(
        titles[..4],
        ["Run", "Datasets", "Snapshots", "validation/pr_auc"]
    );
    assert_eq!(titles.last().unwrap(), "seed");

    // Scores on other frames are told apart, and none of them is the best.
    let other_fold = server.train_on_wall("--set split.kind=layers --set split.test_fold=1");
    let other = other_fold["id"].string();
    let comparison = server.run(&format!("study comparison --run {first} --run {other}"));
    let unfair = table(&comparison, "comparison");
    assert!(pluck(unfair["columns"].array(), "/title").contains(&json!("Test set")));
    assert!(marked_columns(unfair).is_empty());

    // An unknown setting is refused, and so is a sweep with too many runs.
    server.assert_fails(
        "study sweep --dataset wall --vary fit.epoch=1,2",
        "fit.epoch: there is no such setting",
    );
    server.assert_fails(
        "study emission-paper --dataset wall --seeds 19",
        "seeds: must be between 1 and 18",
    );
    server.assert_fails(
        "study sweep --dataset wall --vary seed=1 --vary seed=2",
        "given twice",
    );
    server.assert_fails(
        "study sweep --dataset wall --vary seed=1,5,2,5",
        "has 5 twice",
    );
    for (field, value) in [("samples", json!(3)), ("metrics", json!(["test/pr_auc"]))] {
        let ignored = json!({ "name": "porosity-cv", "datasets": ["wall"], field: value });
        let answer = server.post_json("studies", &ignored).await;
        assert!(answer.text().contains("is for sweep"), "{}", answer.text());
    }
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

#[tokio::test]
async fn a_plan_has_the_designs_own_settings_and_queues_nothing() {
    let server = Server::start().await;
    server.import_wall("");
    let request = json!({ "name": "porosity-paper", "datasets": ["wall"] });
    let plan = server.post_json("studies/plan", &request).await.ok();
    assert_eq!(plan["settings"]["network"], "compact");
    assert_eq!(plan["fixed"], json!(["physics.loss", "physics.method"]));
    assert_eq!(plan["needs_solver"], json!(["wall"]));

    // The command has its settings checked before it starts the solver.
    server.assert_fails(
        "study porosity-paper --dataset wall --set fit.epoch=1",
        "no such setting",
    );
    let plan = server.post_json("studies/plan", &request).await.ok();
    assert_eq!(plan["needs_solver"], json!(["wall"]));
    assert!(server.items("studies", 10).await.is_empty());
}
