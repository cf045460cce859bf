//! What keeps a watched part from being OK.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::Server;
use crate::support::series::{READING_QUERY, readings, scaled, text};

const LASER: &str = r#"{"power_w": 195, "speed_mm_s": 800}"#;

impl Server {
    /// Streams healthy layers of part 1 of the job J.
    async fn print_layers(&self, dataset: &str, layers: &[u32]) {
        let path = format!("datasets/{dataset}/parts/1?job=J&{READING_QUERY}");
        self.send(Method::PUT, &path, LASER.parse().unwrap())
            .await
            .ok();
        for &layer in layers {
            self.send_layer(dataset, "1", layer, &readings(layer), true)
                .await
                .ok();
        }
    }

    async fn reasons_on_closing(&self, expected_layers: u32) -> Value {
        let declaration = json!({ "expected_layers": expected_layers });
        self.send(Method::POST, "parts/1/close?job=J", declaration)
            .await
            .ok()["reasons"]
            .take()
    }
}

#[tokio::test]
async fn an_alarm_that_grows_loses_its_acceptance() {
    let server = Server::start().await;
    let limited = json!({ "power_w": 195, "speed_mm_s": 800, "limit": 300 });
    server
        .send(
            Method::PUT,
            &format!("datasets/live/parts/1?job=J&{READING_QUERY}"),
            limited,
        )
        .await
        .ok();
    let hot = scaled(&readings(1)[..500], 1.5);
    let whole = [hot.clone(), scaled(&readings(1)[500..], 3.0)].concat();
    server.send_layer("live", "1", 1, &hot, false).await.ok();
    let alarm = server.items("alarms", 10).await.remove(0);
    let dispositions = format!("alarms/{}/dispositions", alarm["id"].as_str().unwrap());
    server
        .send(
            Method::POST,
            &dispositions,
            json!({ "decision": "accepted" }),
        )
        .await
        .ok();
    let seen = server.items("alarms?reviewed=true", 10).await.remove(0);

    server
        .post(
            "datasets/live/parts/1/layers/1/readings?offset=0&end=true",
            text(&whole),
        )
        .await
        .ok();
    assert_eq!(
        server.reasons_on_closing(1).await,
        json!(["alarms without a disposition: 1"])
    );
    let accept = |seen: &Value| json!({ "decision": "accepted", "revision": seen["revision"] });
    server
        .send(Method::POST, &dispositions, accept(&seen))
        .await
        .problem(409, "stale");
    let grown = server.items("alarms?reviewed=false", 10).await.remove(0);
    server
        .send(Method::POST, &dispositions, accept(&grown))
        .await
        .ok();

    // The same readings again, in two chunks, are no new evidence.
    server.send_layer("live", "1", 1, &hot, false).await.ok();
    server
        .post(
            "datasets/live/parts/1/layers/1/readings?offset=0&end=true",
            text(&whole),
        )
        .await
        .ok();
    assert_eq!(server.reasons_on_closing(1).await, json!([]));
}

#[tokio::test]
async fn a_build_that_resumes_in_another_dataset_has_no_second_first_layer() {
    let server = Server::start().await;
    server.print_layers("before", &[1, 2, 3]).await;
    server.print_layers("after", &[4, 5]).await;
    assert_eq!(
        server.reasons_on_closing(5).await,
        json!(["unmonitored layers without a disposition: 1"])
    );

    let layers = server.get("parts/1/layers?job=J").await.ok();
    let dispositions = format!("layers/{}/dispositions", layers[3]["id"].as_str().unwrap());
    server
        .send(
            Method::POST,
            &dispositions,
            json!({ "decision": "accepted" }),
        )
        .await
        .ok();
    assert_eq!(server.reasons_on_closing(5).await, json!([]));
}

#[tokio::test]
async fn a_layer_that_never_came_and_one_with_many_unreadable_rows_are_not_covered() {
    let server = Server::start().await;
    server.print_layers("live", &[1, 2, 4]).await;
    let torn = text(&readings(5)[..900]) + &"NaN\n".repeat(100);
    server
        .post(
            "datasets/live/parts/1/layers/5/readings?offset=0&end=true&skip_bad_rows=true",
            torn,
        )
        .await
        .ok();
    assert_eq!(
        server.reasons_on_closing(4).await,
        json!([
            "missing layers: 1",
            "unmonitored layers without a disposition: 1"
        ])
    );
}

#[tokio::test]
async fn only_a_reviewer_takes_an_area_out_of_a_limit() {
    let server = Server::start().await;
    let [admin, ingest, review] = server.keys(["admin", "ingest", "review"]).await;
    let limited = json!({ "power_w": 195, "speed_mm_s": 800, "limit": 300 });
    server
        .with(
            &review,
            Method::PUT,
            "datasets/live/parts/1",
            limited.clone(),
        )
        .await
        .ok();
    server
        .with(
            &ingest,
            Method::PUT,
            "datasets/live/parts/1?job=J",
            limited.clone(),
        )
        .await
        .ok();

    let narrowed = "datasets/live/parts/1?exclude=0,0,5,5";
    server
        .with(&ingest, Method::PUT, narrowed, limited.clone())
        .await
        .problem(403, "forbidden");
    server
        .with(&review, Method::PUT, narrowed, limited)
        .await
        .ok();
    let audit = server
        .with(&admin, Method::GET, "audit?job=J&part=1", Value::Null)
        .await
        .ok();
    assert_eq!(audit["items"][0]["detail"]["exclude"][0]["right_mm"], 5.0);
    assert_eq!(audit["items"][1]["detail"]["parameters"]["limit"], 300.0);
}

#[tokio::test]
async fn a_part_keeps_its_limit_when_its_job_goes_on_in_another_dataset() {
    let server = Server::start().await;
    let [_admin, ingest, review] = server.keys(["admin", "ingest", "review"]).await;
    let put = async |key, path: &str, limit: Option<f64>| {
        let parameters = json!({ "power_w": 195, "speed_mm_s": 800, "limit": limit });
        server
            .with(key, Method::PUT, &format!("datasets/{path}"), parameters)
            .await
    };
    put(&review, "first/parts/1?job=J", Some(300.0)).await.ok();

    put(&ingest, "second/parts/1?job=J", Some(400.0))
        .await
        .problem(403, "forbidden");
    put(&ingest, "second/parts/1?job=J&exclude=0,0,5,5", None)
        .await
        .problem(403, "forbidden");
    let resumed = put(&ingest, "second/parts/01?job=J", None).await.ok();
    assert_eq!(resumed["parts"][0]["limit"], 300.0);

    let other_job = put(&ingest, "third/parts/1?job=K", None).await.ok();
    assert_eq!(other_job["parts"][0]["limit"], Value::Null);
    let moved = put(&ingest, "third/parts/1?job=J", None).await.ok();
    assert_eq!(moved["parts"][0]["limit"], 300.0);

    put(&review, "third/parts/1", Some(400.0)).await.ok();
    let raised = put(&ingest, "fourth/parts/1?job=J", None).await.ok();
    assert_eq!(raised["parts"][0]["limit"], 400.0);
}
