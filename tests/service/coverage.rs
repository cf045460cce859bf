//! What keeps a part from being OK when its emission is monitored.

use serde_json::{Value, json};

use crate::support::series::{READ_QUERY, layer_csv, readings, scaled};
use crate::support::{Client, Server, ValueExt};

/// Streams healthy layers of part 1 of the job J.
async fn stream_layers(server: &Server, dataset: &str, layers: &[u32]) {
    let path = format!("datasets/{dataset}/parts/1?job=J&{READ_QUERY}");
    let parameters = json!({ "power_w": 195, "speed_mm_s": 800 });
    server.put_json(&path, &parameters).await.ok();
    for &layer in layers {
        server
            .send_layer(dataset, "1", layer, &readings(layer))
            .await
            .ok();
    }
}

/// Closes part 1 of the job J, and returns the reasons why it is not OK.
async fn close(server: &Server, expected_layers: u32) -> Value {
    let expected = json!({ "expected_layers": expected_layers });
    let answer = server.post_json("parts/1/close?job=J", &expected).await;
    answer.ok()["reasons"].take()
}

#[tokio::test]
async fn an_alarm_that_grows_loses_its_acceptance() {
    let server = Server::start().await;
    let part_path = format!("datasets/live/parts/1?job=J&{READ_QUERY}");
    let parameters = json!({ "power_w": 195, "speed_mm_s": 800, "limit": 300 });
    server.put_json(&part_path, &parameters).await.ok();
    let hot_half = scaled(&readings(1)[..500], 1.5);
    let hotter_half = scaled(&readings(1)[500..], 3.0);
    let whole_layer = layer_csv(&[&hot_half[..], &hotter_half].concat());
    let end_layer = "datasets/live/parts/1/layers/1/readings?offset=0&end=true";

    // The first half of the layer raises an alarm, which is accepted.
    server.send_open_layer("live", "1", 1, &hot_half).await.ok();
    let alarm = server.items("alarms", 10).await.remove(0);
    let alarm_path = format!("alarms/{}", alarm["id"].string());
    server.decide(&alarm_path, "accepted").await;
    let accepted = server.items("alarms?reviewed=true", 10).await.remove(0);

    // The second half makes the alarm worse, so its new revision needs a new disposition.
    server.post(end_layer, whole_layer.clone()).await.ok();
    let reasons = close(&server, 1).await;
    assert_eq!(reasons, json!(["alarms without a disposition: 1"]));
    server
        .accept_revision(&alarm_path, &accepted)
        .await
        .problem(409, "stale");
    let grown = server.items("alarms?reviewed=false", 10).await.remove(0);
    server.accept_revision(&alarm_path, &grown).await.ok();

    // The same readings again, in two chunks, are no new evidence.
    server.send_open_layer("live", "1", 1, &hot_half).await.ok();
    server.post(end_layer, whole_layer).await.ok();
    assert_eq!(close(&server, 1).await, json!([]));
}

#[tokio::test]
async fn a_build_that_resumes_in_another_dataset_has_no_second_first_layer() {
    let server = Server::start().await;
    stream_layers(&server, "before", &[1, 2, 3]).await;
    stream_layers(&server, "after", &[4, 5]).await;

    // Layer 4 has nothing below it in its dataset, and is not the part's first.
    assert_eq!(
        close(&server, 5).await,
        json!(["unmonitored layers without a disposition: 1"])
    );

    let layers = server.get("parts/1/layers?job=J").await.ok();
    let layer_4 = format!("layers/{}", layers[3]["id"].string());
    server.decide(&layer_4, "accepted").await;
    assert_eq!(close(&server, 5).await, json!([]));
}

#[tokio::test]
async fn a_missing_layer_and_one_with_many_unreadable_rows_are_not_covered() {
    let server = Server::start().await;
    stream_layers(&server, "live", &[1, 2, 4]).await;
    let damaged = layer_csv(&readings(5)[..900]) + &"NaN\n".repeat(100);
    let path = "datasets/live/parts/1/layers/5/readings?offset=0&end=true&skip_bad_rows=true";
    server.post(path, damaged).await.ok();

    assert_eq!(
        close(&server, 4).await,
        json!([
            "missing layers: 1",
            "unmonitored layers without a disposition: 1"
        ])
    );
}

#[tokio::test]
async fn only_a_reviewer_may_exclude_an_area_from_a_limit() {
    let server = Server::start().await;
    let [admin, printer, reviewer] = server.create_keys(["admin", "ingest", "review"]).await;
    let parameters = json!({ "power_w": 195, "speed_mm_s": 800, "limit": 300 });
    let part = "datasets/live/parts/1";
    reviewer.put_json(part, &parameters).await.ok();
    let in_job = format!("{part}?job=J");
    printer.put_json(&in_job, &parameters).await.ok();

    let with_exclusion = format!("{part}?exclude=0,0,5,5");
    printer
        .put_json(&with_exclusion, &parameters)
        .await
        .problem(403, "forbidden");
    reviewer.put_json(&with_exclusion, &parameters).await.ok();

    let audit = admin.get("audit?job=J&part=1").await.ok();
    assert_eq!(audit["items"][0]["detail"]["exclude"][0]["right_mm"], 5.0);
    assert_eq!(audit["items"][1]["detail"]["parameters"]["limit"], 300.0);
}

#[tokio::test]
async fn a_part_keeps_its_limit_when_its_job_continues_in_another_dataset() {
    let server = Server::start().await;
    let [_admin, printer, reviewer] = server.create_keys(["admin", "ingest", "review"]).await;
    let put = async |client: &Client, path: &str, limit: Option<f64>| {
        let parameters = json!({ "power_w": 195, "speed_mm_s": 800, "limit": limit });
        client
            .put_json(&format!("datasets/{path}"), &parameters)
            .await
    };
    put(&reviewer, "first/parts/1?job=J", Some(300.0))
        .await
        .ok();

    // In a new dataset the printer inherits the limit, and can neither raise it nor narrow it.
    put(&printer, "second/parts/1?job=J", Some(400.0))
        .await
        .problem(403, "forbidden");
    put(&printer, "second/parts/1?job=J&exclude=0,0,5,5", None)
        .await
        .problem(403, "forbidden");
    let resumed = put(&printer, "second/parts/01?job=J", None).await.ok();
    assert_eq!(resumed["parts"][0]["limit"], 300.0);

    // A dataset of another job inherits the limit only when it moves to this job.
    let other_job = put(&printer, "third/parts/1?job=K", None).await.ok();
    assert_eq!(other_job["parts"][0]["limit"], Value::Null);
    let moved = put(&printer, "third/parts/1?job=J", None).await.ok();
    assert_eq!(moved["parts"][0]["limit"], 300.0);

    // A limit that a reviewer has raised is inherited too.
    put(&reviewer, "third/parts/1", Some(400.0)).await.ok();
    let raised = put(&printer, "fourth/parts/1?job=J", None).await.ok();
    assert_eq!(raised["parts"][0]["limit"], 400.0);
}
