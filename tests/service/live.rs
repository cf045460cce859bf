use nix::sys::signal::Signal;
use rand::RngExt;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::builds::{SENSOR, assert_alike};
use crate::support::{Answer, Server};

async fn open(server: &Server, dataset: &str, folder: &str) {
    let table = std::fs::read(server.path(&format!("{folder}/parameters.csv"))).unwrap();
    Answer::to(
        server
            .request(
                Method::PUT,
                &format!("datasets/{dataset}/parts?section_readings=250"),
            )
            .body(table),
    )
    .await
    .ok();
}

async fn send(server: &Server, stream: &str, offset: usize, bytes: &[u8], end: bool) -> Answer {
    server
        .post(
            &format!("datasets/{stream}/readings?offset={offset}&end={end}"),
            bytes,
        )
        .await
}

#[tokio::test]
async fn chunks_of_any_size_on_any_server_give_what_an_import_does() {
    let mut first = Server::with_forecaster().await;
    let second = first.another(&["--workers", "0"]);
    first.simulate("job", "--layers 10 --seed 3 --episode-rate 0.3");
    first.import_build("imported", "job");
    open(&first, "live", "job").await;

    let (mut random, mut received) = (meltwatch::learn::random(1, &[]), Vec::new());
    for layer in 1..=10 {
        let file = std::fs::read(first.path(&format!(
            "job/{SENSOR}/1/{}.pcd",
            f64::from(3 * layer) / 100.0
        )))
        .unwrap();
        let (stream, mut offset) = (format!("live/parts/1/layers/{layer}"), 0);
        while offset < file.len() {
            let most = [3, 2000, 300_000][random.random_range(0..3)];
            let (server, end) = (
                [&first, &second][random.random_range(0..2)],
                file.len().min(offset + random.random_range(1..most)),
            );
            // Some chunks overlap what was sent, and each is sent twice.
            let start = offset.saturating_sub(random.random_range(0..2) * 50);
            let receipt = send(server, &stream, start, &file[start..end], end == file.len())
                .await
                .ok();
            let repeat = send(
                &second,
                &stream,
                start,
                &file[start..end],
                end == file.len(),
            )
            .await
            .ok();
            assert_eq!(
                (&receipt["offset"], &repeat["offset"], &repeat["sections"]),
                (&json!(end), &json!(end), &json!([]))
            );
            received.extend(receipt["sections"].as_array().unwrap().clone());
            if layer == 2 && (offset..end).contains(&(file.len() / 2)) {
                first.stop(Signal::SIGKILL);
                first = first.another(&[]);
            }
            offset = end;
        }
    }

    let imported = Value::from(first.items("datasets/imported/sections?part=1", 500).await);
    assert_alike(&received.into(), &imported);
    assert_alike(&first.sections("live").await.into(), &imported);
    let alarms = first.items("datasets/live/alarms", 1).await;
    let mut expected = first.items("datasets/imported/alarms?part=1", 100).await;
    expected
        .iter_mut()
        .for_each(|alarm| (alarm["dataset"], alarm["job"]) = ("live".into(), "live".into()));
    assert!(!alarms.is_empty());
    assert_alike(&alarms.clone().into(), &expected.into());

    let events = first.items("events?kind=alarm", 100).await;
    let states: Vec<&Value> = events.iter().map(|event| &event["data"]["state"]).collect();
    assert_eq!(states, ["raised", "cleared"].repeat(alarms.len()));
    assert_alike(&events[1]["data"], &alarms[0]);
}

#[tokio::test]
async fn a_stream_refuses_gaps_bad_lines_and_other_files_and_loses_nothing() {
    let server = Server::start().await;
    server
        .send(
            Method::PUT,
            "datasets/live/parts/7?bits_per_mm=100",
            json!({ "power_w": 150, "speed_mm_s": 800 }),
        )
        .await
        .ok();
    let (stream, row) = ("live/parts/7/layers/1", b"10 20 800 800\n");
    assert_eq!(
        send(&server, stream, 5, row, false)
            .await
            .problem(409, "offset_gap")["expected_offset"],
        0
    );
    send(&server, "live/parts/8/layers/1", 0, row, false)
        .await
        .problem(422, "unfit_data");
    assert_eq!(server.get("datasets/live/recordings").await.ok(), json!([]));

    send(&server, stream, 0, row, false).await.ok();
    assert_eq!(
        send(&server, stream, 14, b"10 20 800 800\n1 2 3\n", false)
            .await
            .problem(422, "invalid_file")["line"],
        3
    );
    assert_eq!(
        send(&server, stream, 28, row, false)
            .await
            .problem(409, "offset_gap")["expected_offset"],
        14
    );
    send(&server, stream, 0, b"99 20 800 800\n", false)
        .await
        .problem(409, "conflict");
    assert!(server.fail("recut live").contains("still open"));
    assert_eq!(
        send(&server, stream, 14, b"", true).await.ok()["ended"],
        true
    );
    send(&server, stream, 14, row, false)
        .await
        .problem(409, "conflict");
    assert_eq!(
        server.get("datasets/live/recordings").await.ok()[0]["tally"]["readings"],
        1
    );

    server
        .send(
            Method::DELETE,
            &format!("datasets/{stream}/readings"),
            Value::Null,
        )
        .await
        .ok();
    send(&server, stream, 0, b"99 20 800 800\n", false)
        .await
        .ok();
}
