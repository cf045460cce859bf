use std::io::BufRead;

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Server, eventually};

#[tokio::test]
async fn the_demo_fills_its_own_process_and_leaves_in_one_step() {
    let first = Server::start().await;
    let mut server = first.another(&["--demo", "--workers", "0"]);
    let mut lines = (&mut server.output).lines().map(Result::unwrap);
    let curl = lines.find(|line| line.contains("curl")).unwrap();
    let verdict =
        std::process::Command::new("sh").args(["-c", &curl]).env("no_proxy", "*").output().unwrap().stdout;
    let verdict: Value = serde_json::from_slice(&verdict).unwrap();
    assert_eq!((&verdict["process"], &verdict["simulated"]), (&json!("demo"), &json!(true)));
    lines.find(|line| line.starts_with("Replaying")).unwrap();

    for kind in ["section", "verdict&after=0"] {
        eventually(async || {
            server.items(&format!("events?process=demo&kind={kind}"), 1000).await.get(2).cloned()
        })
        .await;
    }
    for list in [
        "datasets",
        "runs",
        "porosity/predictions",
        "models/demo-porosity/versions",
        "models/demo-emission/versions",
    ] {
        assert!(
            server
                .items(list, 1000)
                .await
                .iter()
                .all(|item| item["simulated"] == true && item["process"] == "demo"),
            "{list}"
        );
    }
    server.post("porosity/predictions", "0").await.problem(404, "no_model");

    server
        .send(Method::POST, "datasets?process=demo", json!({ "name": "real", "kind": "porosity" }))
        .await
        .ok();
    assert!(server.fail("remove-demo").contains("real data"));
    server.send(Method::DELETE, "datasets/real?process=demo", Value::Null).await.ok();
    server.run("remove-demo");
    (&mut server.output).lines().map(Result::unwrap).find(|line| line.starts_with("The demo")).unwrap();
    server.post("porosity/predictions?process=demo", "0").await.problem(404, "no_model");
    for list in ["datasets", "runs", "porosity/predictions", "models", "jobs", "parts", "alarms", "events"] {
        assert_eq!(server.items(list, 1000).await, [Value::Null; 0], "{list}");
    }
}
