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
    let verdict = std::process::Command::new("sh")
        .args(["-c", &curl])
        .env("no_proxy", "*")
        .output()
        .unwrap()
        .stdout;
    let verdict: Value = serde_json::from_slice(&verdict).unwrap();
    assert_eq!(
        (&verdict["process"], &verdict["simulated"]),
        (&json!("demo"), &json!(true))
    );
    lines.find(|line| line.starts_with("Replaying")).unwrap();

    for list in ["datasets/live-1/layers?", "events?kind=verdict&"] {
        let path = format!("{list}process=demo");
        let has_three = |answer: Value| answer.get("items").unwrap_or(&answer).get(2).map(drop);
        eventually(async || {
            has_three(serde_json::from_slice(&server.get(&path).await.bytes).ok()?)
        })
        .await;
    }
    let sound_part = eventually(async || {
        let part = server.get("parts/1?process=demo&job=live-1").await.ok();
        (part["counts"]["frames"] == part["expected_frames"]).then_some(part)
    })
    .await;
    assert_eq!(sound_part["counts"]["good"], sound_part["expected_frames"]);
    assert_eq!(sound_part["counts"]["alarms"], 0);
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
    server
        .post("porosity/predictions", "0")
        .await
        .problem(404, "no_model");

    let real = json!({ "name": "real", "kind": "porosity" });
    server
        .send(Method::POST, "datasets?process=demo", real)
        .await
        .problem(409, "conflict");
    for path in [
        "datasets/wall/frames?process=demo",
        "porosity/predictions?process=demo&part=1",
    ] {
        server.post(path, "1400").await.problem(409, "conflict");
    }
    server.run("remove-demo");
    (&mut server.output)
        .lines()
        .map(Result::unwrap)
        .find(|line| line.starts_with("The demo"))
        .unwrap();
    server
        .post("porosity/predictions?process=demo", "0")
        .await
        .problem(404, "no_model");
    for list in [
        "datasets",
        "runs",
        "porosity/predictions",
        "models",
        "jobs",
        "parts",
        "alarms",
        "events",
    ] {
        assert_eq!(server.items(list, 1000).await, [Value::Null; 0], "{list}");
    }
}
