//! Streams of readings that arrive in chunks.

use rand::RngExt;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::builds::{SENSOR_FOLDER, layer_file_name};
use crate::support::{Answer, NO_WORKERS, Server, ValueExt, assert_alike, pluck};

/// A layer's stream in the dataset `live`.
struct Stream {
    path: String,
}

impl Stream {
    fn new(part: u32, layer: u32) -> Self {
        Self {
            path: format!("datasets/live/parts/{part}/layers/{layer}/readings"),
        }
    }

    /// Sends a chunk that starts at `offset`, and leaves the stream open.
    async fn send(&self, server: &Server, offset: usize, chunk: &[u8]) -> Answer {
        let path = format!("{}?offset={offset}&end=false", self.path);
        server.post(&path, chunk).await
    }

    /// Sends a chunk that starts at `offset`, and ends the stream.
    async fn end(&self, server: &Server, offset: usize, chunk: &[u8]) -> Answer {
        let path = format!("{}?offset={offset}&end=true", self.path);
        server.post(&path, chunk).await
    }
}

#[tokio::test]
async fn chunks_of_any_size_on_any_server_give_what_an_import_does() {
    const OVERLAP_BYTES: usize = 50;

    let mut first = Server::with_emission_champion().await;
    let second = first.start_another(NO_WORKERS);
    first.simulate_build("job", "--layers 10 --seed 3 --episode-rate 0.3");
    first.import_build("imported", "job");
    let parameters = first.read("job/parameters.csv");
    let parts_path = "datasets/live/parts?section_readings=250";
    first.put(parts_path, parameters).await.ok();

    let mut random = meltwatch::learn::random(1, &[]);
    let mut received_sections = Vec::new();
    for layer in 1..=10 {
        let file = first.read(&format!("job/{SENSOR_FOLDER}/1/{}", layer_file_name(layer)));
        let stream = Stream::new(1, layer);
        let mut offset = 0;
        while offset < file.len() {
            // Chunks may be tiny or huge, go to either server, and overlap what was sent before.
            let max_length = [3, 2000, 300_000][random.random_range(0..3)];
            let server = [&first, &second][random.random_range(0..2)];
            let end = file.len().min(offset + random.random_range(1..max_length));
            let start = offset.saturating_sub(random.random_range(0..2) * OVERLAP_BYTES);
            let send_to = async |server: &Server| {
                if end == file.len() {
                    stream.end(server, start, &file[start..end]).await.ok()
                } else {
                    stream.send(server, start, &file[start..end]).await.ok()
                }
            };

            // Each chunk is sent twice, and the repeat changes nothing.
            let receipt = send_to(server).await;
            let repeat = send_to(&second).await;
            assert_eq!(receipt["offset"], end);
            assert_eq!(repeat["offset"], end);
            assert_eq!(repeat["sections"], json!([]));
            received_sections.extend_from_slice(receipt["sections"].array());

            // One server crashes in the middle of layer 2.
            if layer == 2 && (offset..end).contains(&(file.len() / 2)) {
                first.stop(Signal::KILL);
                first = first.start_another(&[]);
            }
            offset = end;
        }
    }

    // The receipts and the dataset both have the sections of the import.
    let imported = Value::from(first.items("datasets/imported/sections?part=1", 500).await);
    assert_alike(&received_sections.into(), &imported);
    assert_alike(&first.sections("live").await.into(), &imported);

    // The alarms are those of the import too.
    let alarms = first.items("datasets/live/alarms", 1).await;
    let mut expected = first.items("datasets/imported/alarms?part=1", 100).await;
    for alarm in &mut expected {
        alarm["dataset"] = "live".into();
        alarm["job"] = "live".into();
    }
    assert!(!alarms.is_empty());
    assert_alike(&alarms.clone().into(), &expected.into());

    // Each alarm has exactly two events.
    let events = first.items("events?kind=alarm", 100).await;
    let states = pluck(&events, "/data/state");
    assert_eq!(states, ["raised", "cleared"].repeat(alarms.len()));
    assert_alike(&events[1]["data"], &alarms[0]);
}

#[tokio::test]
async fn a_stream_refuses_gaps_bad_lines_and_other_files_and_loses_nothing() {
    let server = Server::start().await;
    let parameters = json!({ "power_w": 150, "speed_mm_s": 800 });
    let part_path = "datasets/live/parts/7?bits_per_mm=100";
    server.put_json(part_path, &parameters).await.ok();
    let stream = Stream::new(7, 1);
    let row = b"10 20 800 800\n";
    let other_row = b"99 20 800 800\n";

    // A stream must start at offset 0, and its part must have parameters.
    let gap = stream.send(&server, 5, row).await;
    assert_eq!(gap.problem(409, "offset_gap")["expected_offset"], 0);
    let unknown_part = Stream::new(8, 1).send(&server, 0, row).await;
    unknown_part.problem(422, "unfit_data");
    assert_eq!(server.get("datasets/live/recordings").await.ok(), json!([]));

    // A chunk with a bad line is refused as a whole, so the stream stays where it was.
    stream.send(&server, 0, row).await.ok();
    let bad_line = stream
        .send(&server, row.len(), b"10 20 800 800\n1 2 3\n")
        .await;
    assert_eq!(bad_line.problem(422, "invalid_file")["line"], 3);
    let gap = stream.send(&server, 2 * row.len(), row).await;
    assert_eq!(gap.problem(409, "offset_gap")["expected_offset"], row.len());

    // An open stream can be neither overwritten nor cut again.
    let overwrite = stream.send(&server, 0, other_row).await;
    overwrite.problem(409, "conflict");
    server.assert_fails("recut live", "still open");

    // A stream that has ended cannot grow.
    let receipt = stream.end(&server, row.len(), b"").await.ok();
    assert_eq!(receipt["ended"], true);
    let after_end = stream.send(&server, row.len(), row).await;
    after_end.problem(409, "conflict");
    let recordings = server.get("datasets/live/recordings").await.ok();
    assert_eq!(recordings[0]["tally"]["readings"], 1);

    // Once it is deleted, the layer can start again with other readings.
    server.delete(&stream.path).await.ok();
    stream.send(&server, 0, other_row).await.ok();
}
