use nix::sys::signal::Signal;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Server, eventually};

fn table<'a>(study: &'a Value, name: &str) -> &'a Value {
    study["tables"]
        .as_array()
        .unwrap()
        .iter()
        .find(|table| table["name"] == name)
        .unwrap()
}

#[tokio::test]
async fn the_emission_paper_study_survives_a_restart_and_yields_its_tables() {
    let mut server = Server::start().await;
    server.run("simulate build job --parts 2 --size-mm 3 --layers 8");
    server.run("import emission build job --parameters job/parameters.csv --section-readings 500");
    let request =
        json!({ "name": "emission-paper", "datasets": ["build"], "config": { "fit.epochs": 1 } });
    let path = format!(
        "studies/{}",
        server.send(Method::POST, "studies", request).await.ok()["id"]
            .as_str()
            .unwrap()
    );
    eventually(async || {
        (server.get(&path).await.ok()["ended_runs"].as_u64() > Some(5)).then_some(())
    })
    .await;
    server.stop(Signal::SIGINT);

    let server = server.another(&[]);
    let study = server.ended(&path).await;
    assert_eq!(study["status"], "finished", "{}", study["error"]);
    for (name, rows) in [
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
        assert_eq!(
            (table["rows"].as_array().unwrap().len(), &table["simulated"]),
            (rows, &json!(true)),
            "{name}"
        );
        assert!(
            table["rows"]
                .as_array()
                .unwrap()
                .iter()
                .all(|row| row["runs"][0].is_string())
        );
    }
    let row = &table(&study, "10")["rows"][1];
    let run = server
        .get(&format!("runs/{}", row["runs"][0].as_str().unwrap()))
        .await
        .ok();
    assert_eq!(
        (&row["cells"][6], &run["params"]["fit.learning_rate"]),
        (&run["metrics"]["test/rmse"], &json!("0.02"))
    );
    assert!(
        (0.0..=1.0).contains(
            &table(&study, "t-test")["rows"][0]["cells"][5]
                .as_f64()
                .unwrap()
        )
    );

    for (format, start) in [
        ("csv", "\u{feff}\"Split\",\"Activation\""),
        ("markdown", "### Table 10"),
        ("latex", "\\begin{table}"),
        ("json", "{\"name\":\"10\""),
    ] {
        assert!(
            server
                .get(&format!("{path}/tables/10?format={format}"))
                .await
                .text()
                .starts_with(start),
            "{format}"
        );
    }
    assert!(server.items("models", 10).await.is_empty());
    assert_eq!(
        server
            .send(
                Method::POST,
                "models/emission/versions",
                json!({ "run_id": run["id"] })
            )
            .await
            .ok()["version"],
        1
    );
}

#[tokio::test]
async fn sweeps_and_comparisons_make_tables_of_either_kind_of_run() {
    let server = Server::start().await;
    server.import_wall("");
    server.write("sweep.toml", "samples = 2\n[config]\nfit.epochs = 1\nsplit.folds = 2\n[random]\n\"fit.learning_rate\" = { min = 0.001, max = 0.1, log = true }\n");
    let study = server.run(
        "study sweep --dataset wall --sweep sweep.toml --vary blend.trees=0,0.5 --seeds 2 --output tables",
    );
    let rows = table(&study, "sweep")["rows"].as_array().unwrap();
    assert_eq!((&study["runs"], rows.len()), (&json!(8), 4));
    assert!(server.path("tables/table-sweep.tex").exists());

    let ids = rows[0]["runs"].as_array().unwrap();
    let compared = server.run(&format!(
        "study comparison --run {} --run {}",
        ids[0].as_str().unwrap(),
        ids[1].as_str().unwrap()
    ));
    assert_eq!(
        table(&compared, "comparison")["columns"][1]["title"],
        "seed"
    );

    assert!(
        server
            .fail("study sweep --dataset wall --vary fit.epoch=1,2")
            .contains("fit.epoch: there is no such setting")
    );
    let values: Vec<u32> = (1..100).collect();
    let huge = json!({ "name": "sweep", "datasets": ["wall"], "grid": { "seed": values, "fit.epochs": values } });
    server
        .send(Method::POST, "studies", huge)
        .await
        .problem(413, "too_large");
}

#[tokio::test]
async fn cancelling_a_study_cancels_its_runs() {
    let server = Server::start().await;
    server.import_wall("");
    let request =
        json!({ "name": "porosity-cv", "datasets": ["wall"], "config": { "fit.epochs": 10_000 } });
    let path = format!(
        "studies/{}",
        server.send(Method::POST, "studies", request).await.ok()["id"]
            .as_str()
            .unwrap()
    );
    eventually(async || (server.get(&path).await.ok()["runs"] == 3).then_some(())).await;
    let study = server.post(&format!("{path}/cancel"), "").await.ok();
    assert_eq!(
        (&study["status"], &study["ended_runs"]),
        (&json!("killed"), &json!(3))
    );
}
