//! The event log: its kinds, its order, the sections that it does not store, and its retention.

use std::collections::BTreeSet;
use std::net::TcpListener;

use futures_util::future::join_all;
use meltwatch::store::events::EventData;
use reqwest::{Method, Response};
use serde_json::{Value, json};

use crate::support::frames::BLANK_CSV;
use crate::support::series::{PARAMETERS, READ_QUERY, readings, scaled};
use crate::support::{NO_WORKERS, Server, ValueExt, pluck, wait_until};

/// Closes a part, which adds one `part` event.
async fn close(server: &Server, part: &str) {
    let path = format!("parts/{part}/close");
    let expected = json!({ "expected_frames": 1 });
    server.post_json(&path, &expected).await.ok();
}

/// Reads a stream of server-sent events until it has a whole `section` event, and returns that.
async fn read_section_event(stream: &mut Response) -> Value {
    let mut received = String::new();
    loop {
        let chunk = stream.chunk().await.unwrap().unwrap();
        received += &String::from_utf8_lossy(&chunk);

        // An empty line ends an event.
        if let Some((_, rest)) = received.split_once("event: section")
            && rest.contains("\n\n")
        {
            let (_, data) = received.split_once("data: ").unwrap();
            return serde_json::from_str(data.lines().next().unwrap()).unwrap();
        }
    }
}

#[tokio::test]
async fn sections_reach_every_servers_stream_and_only_the_other_kinds_are_stored() {
    let server = Server::with_porosity_champion().await;
    let other = server.start_another(NO_WORKERS);
    let parts_path = format!("datasets/live/parts?{READ_QUERY}");
    server.put(&parts_path, PARAMETERS).await.ok();

    // Sections are not replayed, so the layer is sent again and again until the other server
    // has begun to listen.
    let request = other.request(Method::GET, "events/stream?kind=section");
    let mut stream = request.send().await.unwrap();
    let send_forever = async {
        loop {
            server.send_layer("live", "1", 1, &readings(1)).await.ok();
        }
    };
    let section = tokio::select! {
        section = read_section_event(&mut stream) => section,
        () = send_forever => unreachable!(),
    };
    assert_eq!(section["id"], Value::Null);
    assert_eq!(section["data"]["dataset"], "live");
    assert_eq!(section["data"]["count"], 39);
    server
        .get("events?kind=section")
        .await
        .problem(400, "invalid_request");

    // Cause an event of every other kind.
    server.send_layer("live", "1", 2, &readings(2)).await.ok();
    let dark = scaled(&readings(3), 0.0);
    server.send_layer("live", "1", 3, &dark).await.ok();
    let problem = json!({ "file": "a", "detail": "b" });
    server
        .post_json("datasets/live/problems", &problem)
        .await
        .ok();
    let verdict = server
        .post("porosity/predictions?part=1", BLANK_CSV)
        .await
        .ok();
    let disposition = json!({
        "decision": "accepted",
        "findings": [{ "finding": { "verdict": verdict["id"] } }],
    });
    server.post_json("dispositions", &disposition).await.ok();
    close(&server, "1").await;

    // Each event has the documented type, and the log has all kinds but `section`.
    let log = server.items("events", 1000).await;
    for event in log.iter().chain([&section]) {
        let parsed = serde_json::from_value::<EventData>(event.clone());
        assert!(parsed.is_ok(), "{event}");
    }
    let kinds: BTreeSet<&str> = log.iter().map(|event| event["kind"].string()).collect();
    let stored_kinds = [
        "alarm",
        "alias",
        "disposition",
        "job",
        "monitoring",
        "part",
        "problem",
        "verdict",
    ];
    assert_eq!(kinds, stored_kinds.into());
}

#[tokio::test]
async fn events_expire_unless_a_webhook_still_needs_them_and_a_late_reader_gets_an_error() {
    let server = Server::start().await;
    // This listener gets no request, since the webhook is paused before its first event.
    let receiver = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = receiver.local_addr().unwrap().to_string();
    let allowing = server.start_another(&["--workers", "0", "--webhook-hosts", &host]);

    // One event comes before the webhook. Only a server that allows its host could deliver to it.
    close(&server, "1").await;
    let request = json!({ "url": format!("http://{host}/"), "kinds": ["part"] });
    let webhook = allowing.post_json("webhooks", &request).await.ok();
    let webhook_path = format!("webhooks/{}", webhook["id"].string());
    let pause = json!({ "enabled": false });
    let paused = allowing.patch_json(&webhook_path, &pause).await.ok();
    assert_eq!(paused["blocked"], false);
    assert_eq!(server.get(&webhook_path).await.ok()["blocked"], true);

    // Three events wait for the webhook.
    for part in ["2", "3", "4"] {
        close(&server, part).await;
    }
    let ids = pluck(&server.items("events", 10).await, "/id");

    // Garbage collection deletes only the first event, so a reader who has that one misses nothing.
    let _collector = server.start_another(&[
        "--workers",
        "0",
        "--keep-events-days",
        "0",
        "--sweep-every-s",
        "1",
    ]);
    wait_until(async || server.items("events", 10).await.len() == 3).await;
    server.get(&format!("events?after={}", ids[0])).await.ok();

    // Once the webhook skips its events, all but the last expire.
    let skip = json!({ "after": ids[3] });
    server.patch_json(&webhook_path, &skip).await.ok();
    wait_until(async || server.items("events", 10).await.len() == 1).await;

    // Whoever asks for the expired events gets an error.
    for list in ["events?kind=part&", "events/stream?"] {
        let path = format!("{list}after={}", ids[0]);
        server.get(&path).await.problem(410, "events_expired");
    }
    let rewind = json!({ "after": ids[0] });
    server
        .patch_json(&webhook_path, &rewind)
        .await
        .problem(410, "events_expired");

    // A reader of another kind has missed nothing, and neither has one who is up to date.
    let alarms_path = format!("events?kind=alarm&after={}", ids[0]);
    server.get(&alarms_path).await.ok();
    server.get(&format!("events?after={}", ids[2])).await.ok();
}

#[tokio::test]
async fn the_feed_has_no_gaps_under_concurrent_writers() {
    const WRITERS: usize = 8;
    const PARTS_PER_WRITER: usize = 25;
    /// A verdict, and the closing of its part.
    const EVENTS_PER_PART: usize = 2;

    let server = Server::with_porosity_champion().await;
    let other = server.start_another(NO_WORKERS);
    let start = server.items("events", 100).await.pop().unwrap()["id"].take();

    let write = async |writer: usize| {
        let target = [&server, &other][writer % 2];
        for round in 0..PARTS_PER_WRITER {
            let part = format!("{writer}-{round}");
            let path = format!("porosity/predictions?part={part}");
            target.post(&path, BLANK_CSV).await.ok();
            close(target, &part).await;
        }
    };
    let mut polled: Vec<Value> = Vec::new();
    let mut poll = async || {
        let after = polled.last().map_or(&start, |event| &event["id"]);
        let path = format!("events?after={after}");
        polled.extend(other.items(&path, 1000).await);
    };

    // The reader polls for as long as the writers run, and once more afterwards.
    tokio::select! {
        _ = join_all((0..WRITERS).map(&write)) => {}
        () = async { loop { poll().await } } => {}
    }
    poll().await;

    let stored = server.items(&format!("events?after={start}"), 1000).await;
    assert_eq!(polled.len(), WRITERS * PARTS_PER_WRITER * EVENTS_PER_PART);
    assert_eq!(polled, stored);
}
