//! Training runs: their records, splits, settings, cancellation and search.

use chrono::DateTime;
use reqwest::Method;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::frames::porous_csv;
use crate::support::{Answer, Server, ValueExt, pluck, wait_for};

/// Requests a porosity run on the dataset `wall`.
async fn request_run(server: &Server, config: Value) -> Answer {
    let request = json!({ "kind": "porosity", "datasets": ["wall"], "config": config });
    server.post_json("runs", &request).await
}

fn run_path(run: &Value) -> String {
    format!("runs/{}", run["id"].string())
}

/// A run's metrics, without those that measure time.
fn scores(run: &Value) -> Vec<(&String, &Value)> {
    let metrics = run["metrics"].as_object().unwrap().iter();
    metrics
        .filter(|(key, _)| !key.ends_with("time_s"))
        .collect()
}

#[tokio::test]
async fn a_run_records_its_lineage_and_repeats_with_its_seed() {
    let server = Server::start().await;
    server.import_wall("--simulated");
    server.write("config.toml", "seed = 4\n[fit]\nbatch_size = 16\n");
    let run = server.train_on_wall("--config config.toml");

    assert_eq!(run["status"], "finished");
    assert_eq!(run["simulated"], true);
    assert_eq!(run["params"]["fit.batch_size"], "16");
    assert_eq!(run["tags"]["meltwatch.device"], "cpu");
    let code_version = run["tags"]["meltwatch.code_version"].string();
    assert!(code_version.starts_with(env!("CARGO_PKG_VERSION")));
    assert!(run["metrics"]["test/pr_auc"].number() > 0.95);
    assert!(run["metrics"]["export/parity"].number() <= 1e-4);
    let version = server.get("models/porosity/versions/1").await.ok();
    assert_eq!(version["simulated"], true);

    // The run has a loss for each epoch, and files that describe it.
    let path = run_path(&run);
    let losses_path = format!("{path}/metrics?key=train/loss");
    let losses = server.items(&losses_path, 2).await;
    assert_eq!(pluck(&losses, "/step"), [1, 2, 3]);
    let split = server.get(&format!("{path}/artifacts/split.json")).await;
    assert_eq!(
        split.ok()["held_out_folds"][1]["layers"],
        json!([["wall", 2], ["wall", 5], ["wall", 8]])
    );
    let report = server.get(&format!("{path}/artifacts/report.md")).await;
    assert!(report.text().contains("(simulated data)"));

    let same_seed = server.train_on_wall("--config config.toml");
    assert_eq!(scores(&same_seed), scores(&run));
    let other_seed = server.train_on_wall("--config config.toml --set seed=5");
    assert_ne!(scores(&other_seed), scores(&run));
}

#[tokio::test]
async fn each_kind_of_split_holds_out_the_right_layers() {
    let server = Server::start().await;
    server.import_wall("");
    let test_layers = async |options: &str| {
        let run = server.train_on_wall(options);
        let path = format!("{}/artifacts/split.json", run_path(&run));
        server.get(&path).await.ok()["test"]["layers"].take()
    };

    assert_eq!(
        test_layers("--set split.kind=forward --set with_position=true").await,
        json!([["wall", 9], ["wall", 10]])
    );
    assert_eq!(
        test_layers("--set split.kind=layers --set split.test_fold=2").await,
        json!([["wall", 3], ["wall", 6], ["wall", 9]])
    );

    let upload_path = "datasets/2024.10/frames?layer=1&label=bad";
    server.post(upload_path, porous_csv(500)).await.ok();
    assert_eq!(
        test_layers(
            "--dataset 2024.10 --set split.kind=by_dataset --set split.test_dataset=2024.10"
        )
        .await,
        json!([["2024.10", 1]])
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
        (
            json!({ "split.test_dataset": "walls" }),
            "split.test_dataset",
        ),
    ] {
        let answer = request_run(&server, config).await;
        assert_eq!(answer.problem(400, "invalid_request")["field"], field);
    }
    assert!(server.items("runs", 10).await.is_empty());
}

#[tokio::test]
async fn a_cancelled_run_frees_its_worker_and_registers_nothing() {
    // The only server has one worker, and a very long run occupies it.
    let mut first = Server::start().await;
    first.stop(Signal::TERM);
    let server = first.start_another(&["--workers", "1"]);
    server.import_wall("");
    let config = json!({ "fit.epochs": 10_000 });
    let path = run_path(&request_run(&server, config).await.ok());
    let running = wait_for(async || {
        let run = server.get(&path).await.ok();
        let has_begun = run["metrics"]["train/loss"].is_number();
        has_begun.then_some(run)
    })
    .await;
    assert_eq!(running["status"], "running");
    assert_eq!(running["progress"]["stage"], "training");
    server.delete(&path).await.problem(409, "conflict");

    // Two more runs wait. The one that is cancelled has worked for no time.
    let quick = || json!({ "fit.epochs": 1 });
    let next_path = run_path(&request_run(&server, quick()).await.ok());
    let unstarted_path = run_path(&request_run(&server, quick()).await.ok());
    let unstarted = server
        .post(&format!("{unstarted_path}/cancel"), "")
        .await
        .ok();
    assert_eq!(unstarted["start_time"], unstarted["end_time"]);

    let cancelled = server.post(&format!("{path}/cancel"), "").await.ok();
    assert_eq!(cancelled["status"], "killed");

    // The next run gets the worker, and the first version number. Its wait is not counted as work.
    let next = server.wait_until_ended(&next_path).await;
    assert_eq!(next["model_version"], 1);
    let time = |value: &Value| DateTime::parse_from_rfc3339(value.string()).unwrap();
    assert!(time(&next["queued_at"]) < time(&cancelled["end_time"]));
    assert!(time(&next["start_time"]) > time(&cancelled["end_time"]));
    assert_eq!(server.get(&path).await.ok()["status"], "killed");
}

#[tokio::test]
async fn searches_filter_sort_and_page() {
    let server = Server::start().await;
    server.import_wall("");

    // Runs 0 to 4 finish. Run 5 fails, and so has no metrics.
    let mut paths = Vec::new();
    for epochs in [2, 1, 3, 1, 2] {
        let config = json!({ "fit.epochs": epochs, "split.folds": 2 });
        paths.push(run_path(&request_run(&server, config).await.ok()));
    }
    let failing = json!({ "split.kind": "by_dataset" });
    paths.push(run_path(&request_run(&server, failing).await.ok()));
    for path in &paths {
        server.wait_until_ended(path).await;
    }
    let with_quotes = json!({ "name": "it's; --", "tags": { "a b": "x'y" } });
    server.patch_json(&paths[2], &with_quotes).await.ok();

    // Returns the numbers of the runs that match, fetched one to a page.
    let search = async |filter: &str, order: &str| -> Vec<usize> {
        let query = serde_urlencoded::to_string([("filter", filter), ("order_by", order)]).unwrap();
        let runs = server.items(&format!("runs?{query}"), 1).await;
        let number_of = |run| {
            paths
                .iter()
                .position(|path| *path == run_path(run))
                .unwrap()
        };
        runs.iter().map(number_of).collect()
    };
    assert_eq!(search("", "").await, [5, 4, 3, 2, 1, 0]);
    assert_eq!(search("", "metrics.train/loss").await, [2, 4, 0, 3, 1, 5]);
    let order = "metrics.`train/loss` DESC, start_time asc";
    assert_eq!(search("", order).await, [1, 3, 0, 4, 2, 5]);

    let filter = "params.fit.epochs in ('1', '3') and metrics.test/pr_auc > 0.1";
    assert_eq!(search(filter, "").await, [3, 2, 1]);
    let filter = "tags.`a b` = \"x'y\" and name ilike 'IT%'";
    assert_eq!(search(filter, "").await, [2]);
    assert_eq!(search("attributes.status = 'FAILED'", "").await, [5]);

    for invalid in [
        ("filter", "metrics.a > x"),
        ("filter", "nothing = 1"),
        ("order_by", "a b"),
        ("cursor", "WzFd"),
    ] {
        let request = server.request(Method::GET, "runs").query(&[invalid]);
        Answer::to(request).await.problem(400, "invalid_request");
    }

    // A deleted run is no longer found.
    server.delete(&paths[0]).await.ok();
    assert_eq!(search("", "").await, [5, 4, 3, 2, 1]);
    let deleted = server.items("runs?deleted=true", 10).await;
    assert_eq!(deleted.iter().map(run_path).collect::<Vec<_>>(), paths[..1]);
    server.post(&format!("{}/restore", paths[0]), "").await.ok();
    assert_eq!(search("", "").await, [5, 4, 3, 2, 1, 0]);
}

#[tokio::test]
async fn a_version_knows_what_it_learned_from_and_whether_it_has_served() {
    let server = Server::start().await;
    server.import_wall("");
    for options in ["--promote --force", "", "--promote --force"] {
        server.train_on_wall(options);
    }
    let versions = server.items("models/porosity/versions", 10).await;
    assert_eq!(pluck(&versions, "/was_champion"), [true, false, true]);
    assert_eq!(versions[0]["datasets"], json!(["wall"]));

    let on_seen = server.run("evaluate --dataset wall");
    assert_eq!(on_seen["learned_from"], true);
    let title = "Labelled frames, on data that the model learned from";
    assert_eq!(on_seen["tables"][0]["title"], title);

    let upload_path = "datasets/other/frames?layer=1&label=bad";
    server.post(upload_path, porous_csv(500)).await.ok();
    let on_unseen = server.run("evaluate --dataset other");
    assert_eq!(on_unseen["learned_from"], false);
    assert_eq!(on_unseen["tables"][0]["title"], "Labelled frames");

    // Another name hides nothing.
    let frames = server.items("datasets/wall/frames", 1000).await;
    let file_path = format!(
        "datasets/wall/frames/{}/file",
        frames[0]["id"].to_string().trim_matches('"')
    );
    let file = server.get(&file_path).await.text();
    server
        .post("datasets/copy/frames?layer=1&label=bad", file)
        .await
        .ok();
    assert_eq!(server.run("evaluate --dataset copy")["learned_from"], true);

    server.put_json("processes/lens-2", &json!({})).await.ok();
    let upload_path = "datasets/far/frames?process=lens-2&layer=1&label=bad";
    server.post(upload_path, porous_csv(501)).await.ok();
    let elsewhere = server.run("evaluate --process lens-2 --dataset far --model porosity");
    let notes = elsewhere["tables"][0]["notes"].to_string();
    assert!(notes.contains("belongs to the process default"), "{notes}");
}
