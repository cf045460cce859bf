use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Answer, Server, eventually};

async fn start(server: &Server, config: Value) -> String {
    let run = server
        .send(
            Method::POST,
            "runs",
            json!({ "kind": "porosity", "datasets": ["wall"], "config": config }),
        )
        .await
        .ok();
    format!("runs/{}", run["id"].as_str().unwrap())
}

fn scores(run: &Value) -> Vec<(&String, &Value)> {
    run["metrics"]
        .as_object()
        .unwrap()
        .iter()
        .filter(|(key, _)| !key.ends_with("time_s"))
        .collect()
}

#[tokio::test]
async fn a_run_records_its_lineage_and_repeats_with_its_seed() {
    let server = Server::start().await;
    server.import_wall("--simulated");
    server.write("config.toml", "seed = 4\n[fit]\nbatch_size = 16\n");
    let run = server.train_wall("--config config.toml");
    assert_eq!(
        (
            &run["status"],
            &run["simulated"],
            &run["params"]["fit.batch_size"]
        ),
        (&json!("finished"), &json!(true), &json!("16"))
    );
    assert_eq!(run["tags"]["meltwatch.device"], "cpu");
    assert!(
        run["tags"]["meltwatch.code_version"]
            .as_str()
            .unwrap()
            .starts_with(env!("CARGO_PKG_VERSION"))
    );
    assert!(
        run["metrics"]["test/pr_auc"].as_f64() > Some(0.95)
            && run["metrics"]["export/parity"].as_f64() <= Some(1e-4)
    );
    assert_eq!(
        server.get("models/porosity/versions/1").await.ok()["simulated"],
        true
    );

    let path = format!("runs/{}", run["id"].as_str().unwrap());
    let steps: Vec<Value> = server
        .items(&format!("{path}/metrics?key=train/loss"), 2)
        .await
        .into_iter()
        .map(|point| point["step"].clone())
        .collect();
    assert_eq!(steps, [1, 2, 3]);
    let split = server
        .get(&format!("{path}/artifacts/split.json"))
        .await
        .ok();
    assert_eq!(
        split["held_out_folds"][1]["layers"],
        json!([["wall", 2], ["wall", 5], ["wall", 8]])
    );
    assert!(
        server
            .get(&format!("{path}/artifacts/report.md"))
            .await
            .text()
            .contains("(simulated data)")
    );

    assert_eq!(
        scores(&server.train_wall("--config config.toml")),
        scores(&run)
    );
    assert_ne!(
        scores(&server.train_wall("--config config.toml --set seed=5")),
        scores(&run)
    );
}

#[tokio::test]
async fn each_split_holds_out_what_it_says() {
    let server = Server::start().await;
    server.import_wall("");
    let test_layers = async |options: &str| {
        let run = server.train_wall(options);
        server
            .get(&format!(
                "runs/{}/artifacts/split.json",
                run["id"].as_str().unwrap()
            ))
            .await
            .ok()["test"]["layers"]
            .take()
    };
    assert_eq!(
        test_layers("--set split.kind=forward --set with_position=true").await,
        json!([["wall", 9], ["wall", 10]])
    );
    assert_eq!(
        test_layers("--set split.kind=layers --set split.test_fold=2").await,
        json!([["wall", 3], ["wall", 6], ["wall", 9]])
    );
    let other = crate::support::frames::bare(&crate::support::frames::frame(true, 500));
    server
        .post("datasets/other/frames?layer=1&label=bad", other)
        .await
        .ok();
    assert_eq!(
        test_layers("--dataset other --set split.kind=by_dataset").await,
        json!([["other", 1]])
    );
}

#[tokio::test]
async fn bad_settings_are_refused_by_name() {
    let server = Server::start().await;
    server.import_wall("");
    for (config, field) in [
        (json!({ "fit": { "epoch": 3 } }), "fit.epoch"),
        (json!({ "fit.epochs": 0 }), "fit.epochs"),
        (json!({ "network": "resnet" }), "network"),
        (json!({ "preset": "mine" }), "preset"),
        (json!({ "fit.patience": 5 }), "fit.patience"),
    ] {
        let answer = server
            .send(
                Method::POST,
                "runs",
                json!({ "kind": "porosity", "datasets": ["wall"], "config": config }),
            )
            .await;
        assert_eq!(answer.problem(400, "invalid_request")["field"], field);
    }
    assert!(server.items("runs", 10).await.is_empty());
}

#[tokio::test]
async fn a_cancelled_run_frees_its_worker_and_registers_nothing() {
    let mut first = Server::start().await;
    first.stop(nix::sys::signal::Signal::SIGTERM);
    let server = first.another(&["--workers", "1"]);
    server.import_wall("");
    let path = start(&server, json!({ "fit.epochs": 10_000 })).await;
    let running = eventually(async || {
        Some(server.get(&path).await.ok()).filter(|run| run["metrics"]["train/loss"].is_number())
    })
    .await;
    assert_eq!(
        (&running["status"], &running["progress"]["stage"]),
        (&json!("running"), &json!("training"))
    );
    server
        .send(Method::DELETE, &path, Value::Null)
        .await
        .problem(409, "conflict");

    assert_eq!(
        server.post(&format!("{path}/cancel"), "").await.ok()["status"],
        "killed"
    );
    assert_eq!(server.train_wall("")["model_version"], 1);
    assert_eq!(server.get(&path).await.ok()["status"], "killed");
}

#[tokio::test]
async fn searches_filter_sort_and_page() {
    let server = Server::start().await;
    server.import_wall("");
    let mut paths = Vec::new();
    for epochs in [2, 1, 3, 1, 2] {
        paths.push(start(&server, json!({ "fit.epochs": epochs, "split.folds": 2 })).await);
    }
    // A run that fails has no metrics.
    paths.push(start(&server, json!({ "split.kind": "by_dataset" })).await);
    for path in &paths {
        server.ended(path).await;
    }
    server
        .send(
            Method::PATCH,
            &paths[2],
            json!({ "name": "it's; --", "tags": { "a b": "x'y" } }),
        )
        .await
        .ok();

    let found = async |filter: &str, order: &str| -> Vec<usize> {
        let query = serde_urlencoded::to_string([("filter", filter), ("order_by", order)]).unwrap();
        let place = |run: Value| {
            paths
                .iter()
                .position(|path| path.ends_with(run["id"].as_str().unwrap()))
                .unwrap()
        };
        server
            .items(&format!("runs?{query}"), 1)
            .await
            .into_iter()
            .map(place)
            .collect()
    };
    assert_eq!(found("", "").await, [5, 4, 3, 2, 1, 0]);
    assert_eq!(found("", "metrics.train/loss").await, [2, 4, 0, 3, 1, 5]);
    assert_eq!(
        found("", "metrics.`train/loss` DESC, start_time asc").await,
        [1, 3, 0, 4, 2, 5]
    );
    assert_eq!(
        found(
            "params.fit.epochs in ('1', '3') and metrics.test/pr_auc > 0.1",
            ""
        )
        .await,
        [3, 2, 1]
    );
    assert_eq!(
        found("tags.`a b` = \"x'y\" and name ilike 'IT%'", "").await,
        [2]
    );
    assert_eq!(found("attributes.status = 'FAILED'", "").await, [5]);
    for query in [
        [("filter", "metrics.a > x")],
        [("filter", "nothing = 1")],
        [("order_by", "a b")],
        [("cursor", "WzFd")],
    ] {
        Answer::to(server.request(Method::GET, "runs").query(&query))
            .await
            .problem(400, "invalid_request");
    }

    server
        .send(Method::DELETE, &paths[0], Value::Null)
        .await
        .ok();
    assert_eq!(found("", "").await, [5, 4, 3, 2, 1]);
}
