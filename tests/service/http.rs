//! What all routes share: checks of a request's origin, errors, compression, idempotency keys,
//! probes, and the event stream.

use std::io::Read;

use flate2::read::GzDecoder;
use futures_util::future::join_all;
use reqwest::{Method, Response};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::frames::{BLANK_CSV, porous_csv};
use crate::support::{Answer, NO_WORKERS, Server, wait_until};

#[tokio::test]
async fn foreign_hosts_and_cross_site_writes_are_refused() {
    let server = Server::start().await;
    let write_with_header = async |name: &str, value: &str| {
        let request = server.request(Method::PUT, "processes/steel");
        Answer::to(request.header(name, value).body("{}")).await
    };

    for (name, value) in [
        ("host", "plant.example"),
        ("host", "localhost.example:80"),
        ("origin", "http://plant.example"),
        ("origin", "null"),
        ("sec-fetch-site", "same-site"),
    ] {
        let answer = write_with_header(name, value).await;
        answer.problem(403, "foreign_request");
    }
    server
        .get("processes/steel")
        .await
        .problem(404, "not_found");

    // The server's own origin is allowed, and so is localhost with any port.
    write_with_header("origin", &server.url).await.ok();
    write_with_header("host", "localhost:9").await.ok();

    // Pages that need no key check the host too.
    let page = server.request(Method::GET, "/docs/");
    let answer = Answer::to(page.header("host", "plant.example")).await;
    answer.problem(403, "foreign_request");
}

#[tokio::test]
async fn every_error_is_a_problem_document() {
    let server = Server::start().await;
    server.get("/nowhere").await.problem(404, "not_found");
    server
        .post("processes", "")
        .await
        .problem(405, "method_not_allowed");

    // Malformed paths and bodies.
    for path in ["runs/7", "datasets/%00"] {
        server.get(path).await.problem(400, "invalid_request");
    }
    for (path, body) in [
        ("runs", "{\"kind\":"),
        ("datasets/a/imports/frames", "no form"),
    ] {
        let answer = server.post(path, body).await;
        answer.problem(400, "invalid_request");
    }

    // A wrong value is named, whether it is in the query or deep in the body.
    let answer = server.get("runs?limit=0").await;
    assert_eq!(answer.problem(400, "invalid_request")["field"], "limit");
    let settings = json!({ "temperature_scale": { "min_c": "cold" } });
    let answer = server.put_json("processes/steel", &settings).await;
    let problem = answer.problem(400, "invalid_request");
    assert_eq!(problem["field"], "temperature_scale.min_c");

    // A body that is too long is refused before any of it is sent.
    let head = "POST /api/v1/porosity/predictions HTTP/1.1\r\n\
                Host: localhost\r\n\
                Content-Length: 70000000\r\n\
                \r\n";
    let mut socket = TcpStream::connect(server.address()).await.unwrap();
    socket.write_all(head.as_bytes()).await.unwrap();
    let mut status_line = [0; 12];
    socket.read_exact(&mut status_line).await.unwrap();
    assert_eq!(&status_line, b"HTTP/1.1 413");
}

#[tokio::test]
async fn the_dashboard_and_the_spec_are_gzipped_only_on_request() {
    let server = Server::start().await;
    // The dashboard's page is too small to be compressed, so this tests the script that it loads.
    let page = server.get("/").await.text();
    let script = page
        .split('"')
        .find(|attribute| attribute.starts_with("/assets/") && attribute.ends_with(".js"))
        .expect("the dashboard loads no script");

    for path in [script, "/openapi.json"] {
        let plain = server.get(path).await;
        assert_eq!(plain.status, 200, "{path}");
        assert_eq!(plain.headers.get("content-encoding"), None, "{path}");

        let request = server.request(Method::GET, path);
        let gzipped = Answer::to(request.header("accept-encoding", "gzip")).await;
        assert_eq!(gzipped.status, 200, "{path}");
        assert_eq!(gzipped.headers["content-encoding"], "gzip", "{path}");
        assert!(gzipped.bytes.len() < plain.bytes.len(), "{path}");

        let mut decompressed = Vec::new();
        let mut decoder = GzDecoder::new(gzipped.bytes.as_slice());
        decoder.read_to_end(&mut decompressed).unwrap();
        assert!(decompressed == plain.bytes, "{path}");
    }
}

#[tokio::test]
async fn an_inference_request_in_an_unknown_encoding_is_refused() {
    let server = Server::start().await;
    // The encoding is checked before the model is looked up, so the server needs no model.
    let request = server
        .request(Method::POST, "/v2/models/porosity/infer")
        .header("content-encoding", "br")
        .json(&json!({ "inputs": [] }));
    let answer = Answer::to(request).await;

    // Open Inference has its own format for errors.
    assert_eq!(answer.status, 400, "{}", answer.text());
    assert_eq!(
        answer.json(),
        json!({ "error": "Content-Encoding: must be gzip or deflate" })
    );
}

#[tokio::test]
async fn concurrent_requests_with_one_idempotency_key_create_once() {
    let server = Server::with_porosity_champion().await;
    let other = server.start_another(NO_WORKERS);
    let frame = porous_csv(1);
    let dataset = json!({ "name": "new", "kind": "emission" }).to_string();
    let run = json!({ "kind": "porosity", "datasets": ["wall"], "gpu": true }).to_string();

    // The counts include the champion's dataset and run.
    for (list, query, body, other_body, expected_count) in [
        (
            "porosity/predictions",
            "?part=1",
            &frame,
            frame.replacen('1', "2", 1),
            1,
        ),
        ("datasets", "", &dataset, dataset.replace("new", "old"), 2),
        ("runs", "", &run, run.replace("true", "false"), 2),
    ] {
        let send = |target: &Server, body: &str| {
            let request = target
                .request(Method::POST, &format!("{list}{query}"))
                .header("idempotency-key", list)
                .body(body.to_owned());
            Answer::to(request)
        };

        let targets = [&server, &other].repeat(4);
        let answers = join_all(targets.into_iter().map(|target| send(target, body))).await;
        let answers: Vec<Value> = answers.into_iter().map(Answer::ok).collect();
        assert!(answers.iter().all(|answer| *answer == answers[0]), "{list}");
        assert_eq!(
            server.items(list, 100).await.len(),
            expected_count,
            "{list}"
        );

        send(&other, &other_body).await.problem(422, "key_reused");
    }
}

#[tokio::test]
async fn probes_metrics_and_docs_answer() {
    let server = Server::start().await;
    let request = server.request(Method::GET, "/healthz");
    let health = Answer::to(request.header("x-request-id", "mes-17")).await;
    assert_eq!(health.headers["x-request-id"], "mes-17");

    let metrics = server.get("/metrics").await.text();
    assert!(metrics.contains(
        r#"meltwatch_http_request_seconds_count{method="GET",route="/healthz",status="200"} 1"#
    ));
    assert!(server.get("/docs").await.text().contains("swagger-ui"));
    let spec = server.get("/openapi.json").await.ok();
    assert_eq!(spec["info"]["title"], "Meltwatch");

    // Without its database, the server is alive but not ready.
    let database = server.database.as_ref().unwrap();
    database.refuse_connections().await;
    let readiness = server.get("/readyz").await;
    assert_eq!(readiness.headers["retry-after"], "1");
    readiness.problem(503, "unavailable");
    server.get("/healthz").await.ok();

    // It recovers, and so do its workers.
    database.allow_connections().await;
    wait_until(async || server.get("/readyz").await.status == 200).await;
    assert_eq!(server.import_wall("")["frames"], 120);
}

/// Reads an event stream up to its first verdict, and returns all that it sent.
async fn read_until_verdict(mut stream: Response) -> String {
    let mut text = String::new();
    while !text.contains("event: verdict") {
        let chunk = stream.chunk().await.unwrap().unwrap();
        text += &String::from_utf8_lossy(&chunk);
    }
    text
}

#[tokio::test]
async fn the_event_stream_is_live_and_resumes() {
    let server = Server::with_porosity_champion().await;

    // A new stream starts now, so it lacks the champion's promotion.
    let request = server.request(Method::GET, "events/stream");
    let live = request.send().await.unwrap();
    assert_eq!(live.headers()["x-accel-buffering"], "no");
    server.post("porosity/predictions", BLANK_CSV).await.ok();
    assert!(!read_until_verdict(live).await.contains("event: alias"));

    // A stream that resumes after the first event, which is the import's, has all later ones.
    let first_id = server.items("events", 100).await[0]["id"].to_string();
    let resumed = server
        .request(Method::GET, "events/stream")
        .header("last-event-id", first_id)
        .send()
        .await
        .unwrap();
    let text = read_until_verdict(resumed).await;
    assert!(text.contains("event: alias"), "{text}");
    assert!(!text.contains("import_frames"), "{text}");
}
