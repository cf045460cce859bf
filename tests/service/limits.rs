//! Input past a limit is refused, and the memory that it would need is never allocated.

use flate2::Compression;
use reqwest::Method;
use reqwest::multipart::{Form, Part};
use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::support::archives::{gzip, zip};
use crate::support::frames::good_csv;
use crate::support::{Answer, Server, ValueExt};

/// Each oversized input below would take a gigabyte or more if the server accepted it.
const MAX_MEMORY_MB: u64 = 600;
const MIB: usize = 1 << 20;

/// A PNG whose header claims `side` × `side` pixels, and which has no pixel data.
fn empty_png(side: u32) -> Vec<u8> {
    const SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";
    /// 8 bits of grey, the standard compression and filters, and no interlacing.
    const FORMAT: &[u8] = &[8, 0, 0, 0, 0];
    const ZLIB_HEADER: &[u8] = b"\x78\x01";

    let side = side.to_be_bytes();
    let mut file = SIGNATURE.to_vec();
    file.extend(png_chunk(b"IHDR", &[&side, &side, FORMAT].concat()));
    file.extend(png_chunk(b"IDAT", ZLIB_HEADER));
    file.extend(png_chunk(b"IEND", &[]));
    file
}

fn png_chunk(kind: &[u8], data: &[u8]) -> Vec<u8> {
    let mut crc = flate2::Crc::new();
    crc.update(kind);
    crc.update(data);
    let length = data.len() as u32;
    [&length.to_be_bytes(), kind, data, &crc.sum().to_be_bytes()].concat()
}

/// Imports one file of frames, and returns the job once it has ended.
async fn import(server: &Server, file: Vec<u8>) -> Value {
    let form = Form::new().part("frames", Part::bytes(file).file_name("upload"));
    let request = server.request(Method::POST, "datasets/new/imports/frames");
    let job = Answer::to(request.multipart(form)).await.ok();
    let path = format!("jobs/{}", job["id"].string());
    server.wait_until_ended(&path).await
}

#[tokio::test]
async fn oversized_input_is_refused_within_a_bound_on_memory() {
    let server = Server::with_porosity_champion().await;

    // Files that unpack or decode to too much. Gzip members may follow each other, so the first
    // file unpacks to 2 GiB.
    let bomb = gzip(&vec![b'1'; 16 * MIB], Compression::best()).repeat(128);
    let huge_picture = empty_png(60_000);
    for file in [bomb, zip([("Frame_1.png", &huge_picture)])] {
        assert_eq!(import(&server, file).await["error"]["code"], "too_large");
    }

    // Frames with too many pixels, and a batch with too many frames.
    let huge_csv = "1,".repeat(17 * MIB);
    for frame in [huge_picture, huge_csv.into_bytes()] {
        let answer = server.post("porosity/predictions", frame).await;
        answer.problem(413, "too_large");
    }
    let batch = json!({ "frames": vec![json!({ "data": "MA" }); 1001] });
    server
        .post_json("porosity/batches", &batch)
        .await
        .problem(413, "too_large");

    // JSON that is nested too deeply, and a page that is too long.
    let depth = 100_000;
    let config = format!("{}1{}", r#"{"a":"#.repeat(depth), "}".repeat(depth));
    let run = format!(r#"{{"kind": "porosity", "datasets": ["wall"], "config": {config}}}"#);
    server
        .post("runs", run)
        .await
        .problem(400, "invalid_request");
    server
        .get("runs?limit=10001")
        .await
        .problem(400, "invalid_request");

    // Work that is too large: a billion runs, a huge network, and a huge tensor.
    let values: Vec<u32> = (1..=1000).collect();
    let sweep = json!({
        "name": "sweep",
        "datasets": ["wall"],
        "grid": { "seed": values, "fit.epochs": values, "fit.batch_size": values },
    });
    server
        .post_json("studies", &sweep)
        .await
        .problem(413, "too_large");
    server.assert_fails(
        "train porosity --dataset wall --set preset=paper --set split.folds=20 \
         --set fit.batch_size=1024",
        "GiB",
    );
    let shape = [1_u64 << 40, 1, 32, 32];
    let inference = json!({
        "inputs": [{ "name": "image", "datatype": "FP32", "shape": shape, "data": [] }],
    });
    let answer = server
        .post_json("/v2/models/porosity/infer", &inference)
        .await;
    assert_eq!(answer.status, 400);

    // A name in an archive, or an artifact's path, is never used as a path on the disk.
    let archive = zip([("../../escaped", good_csv(1)), ("/absolute", good_csv(2))]);
    assert_eq!(import(&server, archive).await["result"]["added"], 2);
    let created = server
        .post_json("/api/2.0/mlflow/runs/create", &json!({}))
        .await
        .ok();
    let run_id = created["run"]["info"]["run_id"].string();
    let path =
        format!("/api/2.0/mlflow-artifacts/artifacts/0/{run_id}/artifacts/..%2F..%2Fescaped");
    assert_eq!(server.put_json(&path, &json!("text")).await.status, 400);
    for entry in WalkDir::new(server.path("")).into_iter().flatten() {
        assert_ne!(entry.file_name(), "escaped");
    }

    for peak_mb in server.peak_memory_mb() {
        assert!(peak_mb < MAX_MEMORY_MB, "a process took {peak_mb} MB");
    }
}
