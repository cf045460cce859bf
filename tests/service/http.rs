use reqwest::Method;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::{Answer, Server, eventually};

#[tokio::test]
async fn foreign_hosts_and_cross_site_writes_are_refused() {
    let server = Server::start().await;
    let write = async |name: &str, value: &str| {
        Answer::to(
            server
                .request(Method::PUT, "processes/steel")
                .header(name, value)
                .body("{}"),
        )
        .await
    };
    for (name, value) in [
        ("host", "plant.example"),
        ("host", "localhost.example:80"),
        ("origin", "http://plant.example"),
        ("origin", "null"),
        ("sec-fetch-site", "same-site"),
    ] {
        write(name, value).await.problem(403, "foreign_request");
    }
    server
        .get("processes/steel")
        .await
        .problem(404, "not_found");
    write("origin", &server.url).await.ok();
    write("host", "localhost:9").await.ok();
    Answer::to(
        server
            .request(Method::GET, "/docs/")
            .header("host", "plant.example"),
    )
    .await
    .problem(403, "foreign_request");
}

#[tokio::test]
async fn every_error_is_a_problem_document() {
    let server = Server::start().await;
    server.get("/nowhere").await.problem(404, "not_found");
    server
        .post("processes", "")
        .await
        .problem(405, "method_not_allowed");
    server.get("runs/7").await.problem(400, "invalid_request");
    server
        .get("datasets/%00")
        .await
        .problem(400, "invalid_request");
    server
        .post("runs", "{\"kind\":")
        .await
        .problem(400, "invalid_request");
    server
        .post("datasets/a/imports/frames", "no form")
        .await
        .problem(400, "invalid_request");
    assert_eq!(
        server
            .get("runs?limit=0")
            .await
            .problem(400, "invalid_request")["field"],
        "limit"
    );
    let wrong = server
        .send(
            Method::PUT,
            "processes/steel",
            json!({ "temperature_scale": { "min_c": "cold" } }),
        )
        .await;
    assert_eq!(
        wrong.problem(400, "invalid_request")["field"],
        "temperature_scale.min_c"
    );

    // The refusal comes before any of the body.
    let mut socket = tokio::net::TcpStream::connect(server.url.trim_start_matches("http://"))
        .await
        .unwrap();
    socket.write_all(b"POST /api/v1/porosity/predictions HTTP/1.1\r\nHost: localhost\r\nContent-Length: 70000000\r\n\r\n").await.unwrap();
    let mut status = [0; 12];
    socket.read_exact(&mut status).await.unwrap();
    assert_eq!(&status, b"HTTP/1.1 413");
}

#[tokio::test]
async fn probes_metrics_and_docs_answer() {
    let server = Server::start().await;
    assert_eq!(
        Answer::to(
            server
                .request(Method::GET, "/healthz")
                .header("x-request-id", "mes-17")
        )
        .await
        .headers["x-request-id"],
        "mes-17"
    );
    assert!(server.get("/metrics").await.text().contains(
        r#"meltwatch_http_request_seconds_count{method="GET",route="/healthz",status="200"} 1"#
    ));
    assert!(server.get("/docs").await.text().contains("swagger-ui"));
    assert_eq!(
        server.get("/openapi.json").await.ok()["info"]["title"],
        "Meltwatch"
    );

    let database = server.database.as_ref().unwrap();
    database.set_reachable(false).await;
    let down = server.get("/readyz").await;
    assert_eq!(down.headers["retry-after"], "1");
    down.problem(503, "unavailable");
    server.get("/healthz").await.ok();
    database.set_reachable(true).await;
    eventually(async || (server.get("/readyz").await.status == 200).then_some(())).await;
    assert_eq!(server.import_wall("")["frames"], 120);
}

#[tokio::test]
async fn the_event_stream_is_live_and_resumes() {
    let server = Server::with_champion().await;
    let read_until = async |mut response: reqwest::Response, wanted: &str| {
        let mut text = String::new();
        while !text.contains(wanted) {
            text += &String::from_utf8_lossy(&response.chunk().await.unwrap().unwrap());
        }
        text
    };
    let live = server
        .request(Method::GET, "events/stream")
        .send()
        .await
        .unwrap();
    assert_eq!(live.headers()["x-accel-buffering"], "no");
    server.post("porosity/predictions", "0").await.ok();
    assert!(
        !read_until(live, "event: verdict")
            .await
            .contains("event: alias")
    );

    let first = server.items("events", 100).await[0]["id"].to_string();
    let resumed = server
        .request(Method::GET, "events/stream")
        .header("last-event-id", first)
        .send()
        .await
        .unwrap();
    let text = read_until(resumed, "event: verdict").await;
    assert!(
        text.contains("event: alias") && !text.contains("import_frames"),
        "{text}"
    );
}
