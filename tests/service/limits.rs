//! Input past a limit is refused, and the memory that it would need is never taken.

use std::io::Write;

use reqwest::Method;
use reqwest::multipart::{Form, Part};
use serde_json::json;

use crate::support::frames::{bare, frame, zip};
use crate::support::{Answer, Server};

/// Each input below would take a gigabyte or more if it were believed.
const MOST_MB: u64 = 600;

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// A PNG that claims to be `side` pixels square.
fn hollow_png(side: u32) -> Vec<u8> {
    let chunk = |body: Vec<u8>| {
        let mut crc = flate2::Crc::new();
        crc.update(&body);
        [
            &(body.len() as u32 - 4).to_be_bytes()[..],
            &body,
            &crc.sum().to_be_bytes(),
        ]
        .concat()
    };
    let header = [
        &b"IHDR"[..],
        &side.to_be_bytes(),
        &side.to_be_bytes(),
        &[8, 0, 0, 0, 0],
    ]
    .concat();
    [
        b"\x89PNG\r\n\x1a\n".to_vec(),
        chunk(header),
        chunk(b"IDAT\x78\x01".to_vec()),
        chunk(b"IEND".to_vec()),
    ]
    .concat()
}

#[tokio::test]
async fn oversized_input_is_refused_within_a_bound_on_memory() {
    let server = Server::with_champion().await;
    let import = async |file: Vec<u8>| {
        let form = Form::new().part("frames", Part::bytes(file).file_name("upload"));
        let job = Answer::to(
            server
                .request(Method::POST, "datasets/new/imports/frames")
                .multipart(form),
        )
        .await
        .ok();
        server
            .ended(&format!("jobs/{}", job["id"].as_str().unwrap()))
            .await
    };
    // Gzip members may follow each other, so this unpacks to 2 GiB.
    let bomb = gzip(&vec![b'1'; 16 << 20]).repeat(128);
    assert_eq!(import(bomb).await["error"]["code"], "too_large");
    assert_eq!(
        import(zip([("Frame_1.png", hollow_png(60_000))])).await["error"]["code"],
        "too_large"
    );
    server
        .post("porosity/predictions", hollow_png(60_000))
        .await
        .problem(413, "too_large");
    server
        .post("porosity/predictions", "1,".repeat(17 << 20))
        .await
        .problem(413, "too_large");
    server
        .send(
            Method::POST,
            "porosity/batches",
            json!({ "frames": vec![json!({ "data": "MA" }); 1001] }),
        )
        .await
        .problem(413, "too_large");

    let nested = format!(
        r#"{{"kind": "porosity", "datasets": ["wall"], "config": {}1{}}}"#,
        r#"{"a":"#.repeat(100_000),
        "}".repeat(100_000)
    );
    server
        .post("runs", nested)
        .await
        .problem(400, "invalid_request");
    server
        .get("runs?limit=10001")
        .await
        .problem(400, "invalid_request");
    let axis = Vec::from_iter(1..=1000);
    let sweep = json!({ "name": "sweep", "datasets": ["wall"], "grid": { "seed": axis, "fit.epochs": axis, "fit.batch_size": axis } });
    server
        .send(Method::POST, "studies", sweep)
        .await
        .problem(413, "too_large");
    assert!(server.fail("train porosity --dataset wall --set preset=paper --set split.folds=20 --set fit.batch_size=1024").contains("GiB"));
    let tensor = json!({ "inputs": [{ "name": "image", "datatype": "FP32", "shape": [1_u64 << 40, 1, 32, 32], "data": [] }] });
    assert_eq!(
        server
            .send(Method::POST, "/v2/models/porosity/infer", tensor)
            .await
            .status,
        400
    );

    // Names in archives and artifact paths are only ever names.
    let report = import(zip([
        ("../../escaped", bare(&frame(false, 1))),
        ("/absolute", bare(&frame(false, 2))),
    ]))
    .await;
    assert_eq!(report["result"]["added"], 2);
    let run = server
        .send(Method::POST, "/api/2.0/mlflow/runs/create", json!({}))
        .await
        .ok()["run"]["info"]["run_id"]
        .clone();
    let path = format!(
        "/api/2.0/mlflow-artifacts/artifacts/0/{}/artifacts/..%2F..%2Fescaped",
        run.as_str().unwrap()
    );
    assert_eq!(
        server.send(Method::PUT, &path, json!("text")).await.status,
        400
    );
    assert!(
        walkdir::WalkDir::new(server.path(""))
            .into_iter()
            .flatten()
            .all(|entry| entry.file_name() != "escaped")
    );

    for peak in server.peaks_mb() {
        assert!(peak < MOST_MB, "a process took {peak} MB");
    }
}
