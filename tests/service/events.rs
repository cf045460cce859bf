//! The event log: its types, the sections that it does not store, and its retention.

use meltwatch::store::events::EventData;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::series::{PARAMETERS, READING_QUERY, readings, scaled};
use crate::support::{Answer, Server, eventually};

async fn close(server: &Server, part: u32) {
    server
        .send(
            Method::POST,
            &format!("parts/{part}/close"),
            json!({ "expected_frames": 1 }),
        )
        .await
        .ok();
}

#[tokio::test]
async fn sections_reach_every_servers_stream_and_only_the_other_kinds_are_stored() {
    let server = Server::with_champion().await;
    let other = server.another(&["--workers", "0"]);
    Answer::to(
        server
            .request(Method::PUT, &format!("datasets/live/parts?{READING_QUERY}"))
            .body(PARAMETERS),
    )
    .await
    .ok();
    let mut stream = other
        .request(Method::GET, "events/stream?kind=section")
        .send()
        .await
        .unwrap();
    let hear = async {
        let mut heard = String::new();
        while !heard
            .split_once("event: section")
            .is_some_and(|(_, message)| message.contains("\n\n"))
        {
            heard += &String::from_utf8_lossy(&stream.chunk().await.unwrap().unwrap());
        }
        heard
    };
    // Sections are not replayed, so they are sent until the other server listens.
    let send = async {
        loop {
            server
                .send_layer("live", "1", 1, &readings(1), true)
                .await
                .ok();
        }
    };
    let heard = tokio::select! { heard = hear => heard, () = send => unreachable!() };
    let section: Value = serde_json::from_str(
        heard
            .split("data: ")
            .nth(1)
            .unwrap()
            .lines()
            .next()
            .unwrap(),
    )
    .unwrap();
    assert_eq!(
        (
            &section["id"],
            &section["data"]["dataset"],
            &section["data"]["count"]
        ),
        (&Value::Null, &json!("live"), &json!(39))
    );
    server
        .get("events?kind=section")
        .await
        .problem(400, "invalid_request");

    server
        .send_layer("live", "1", 2, &readings(2), true)
        .await
        .ok();
    server
        .send_layer("live", "1", 3, &scaled(&readings(3), 0.0), true)
        .await
        .ok();
    server
        .send(
            Method::POST,
            "datasets/live/problems",
            json!({ "file": "a", "detail": "b" }),
        )
        .await
        .ok();
    let verdict = server.post("porosity/predictions?part=1", "0").await.ok();
    let ruling = json!({ "decision": "accepted", "findings": [{ "finding": { "verdict": verdict["id"] } }] });
    server.send(Method::POST, "dispositions", ruling).await.ok();
    close(&server, 1).await;

    let log = server.items("events", 1000).await;
    for event in log.iter().chain([&section]) {
        assert!(
            serde_json::from_value::<EventData>(event.clone()).is_ok(),
            "{event}"
        );
    }
    let kinds: std::collections::BTreeSet<&str> = log
        .iter()
        .map(|event| event["kind"].as_str().unwrap())
        .collect();
    assert_eq!(
        kinds,
        [
            "alarm",
            "alias",
            "disposition",
            "job",
            "monitoring",
            "part",
            "problem",
            "verdict"
        ]
        .into()
    );
}

#[tokio::test]
async fn events_expire_unless_a_webhook_has_yet_to_get_them_and_a_late_reader_is_told() {
    let server = Server::start().await;
    // Its listener is never asked, since the webhook is paused before any event.
    let receiver = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let host = receiver.local_addr().unwrap().to_string();
    let allowing = server.another(&["--workers", "0", "--webhook-hosts", &host]);
    close(&server, 1).await;
    let webhook = allowing
        .send(
            Method::POST,
            "webhooks",
            json!({ "url": format!("http://{host}/"), "kinds": ["part"] }),
        )
        .await
        .ok();
    let path = format!("webhooks/{}", webhook["id"].as_str().unwrap());
    assert_eq!(
        allowing
            .send(Method::PATCH, &path, json!({ "enabled": false }))
            .await
            .ok()["blocked"],
        false
    );
    assert_eq!(server.get(&path).await.ok()["blocked"], true);
    for part in 2..=4 {
        close(&server, part).await;
    }
    let ids: Vec<Value> = server
        .items("events", 10)
        .await
        .iter()
        .map(|event| event["id"].clone())
        .collect();

    let _sweeping = server.another(&[
        "--workers",
        "0",
        "--keep-events-days",
        "0",
        "--sweep-every-s",
        "1",
    ]);
    let is_left = async |count: usize| {
        eventually(async || (server.items("events", 10).await.len() == count).then_some(())).await
    };
    is_left(3).await;
    server.get(&format!("events?after={}", ids[0])).await.ok();

    server
        .send(Method::PATCH, &path, json!({ "after": ids[3] }))
        .await
        .ok();
    is_left(1).await;
    server
        .get(&format!("events?kind=part&after={}", ids[0]))
        .await
        .problem(410, "events_expired");
    server
        .get(&format!("events/stream?after={}", ids[0]))
        .await
        .problem(410, "events_expired");
    server
        .send(Method::PATCH, &path, json!({ "after": ids[0] }))
        .await
        .problem(410, "events_expired");
    server
        .get(&format!("events?kind=alarm&after={}", ids[0]))
        .await
        .ok();
    server.get(&format!("events?after={}", ids[2])).await.ok();
}
