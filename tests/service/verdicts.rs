use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::join_all;
use meltwatch::formats::grid::Grid;
use meltwatch::store::Hash;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::frames::{bare, frame, in_field, map, numbered, picture};
use crate::support::{Server, eventually};

const PREDICT: &str = "porosity/predictions";

#[tokio::test]
async fn a_verdict_is_recorded_and_the_same_in_any_spelling() {
    let server = Server::with_champion().await;
    for (porous, label) in [(false, "good"), (true, "bad")] {
        let grid = frame(porous, 1000);
        let verdict = server.post(PREDICT, numbered(&grid)).await.ok();
        assert_eq!(
            (
                &verdict["label"],
                &verdict["model"]["provider"],
                &verdict["simulated"]
            ),
            (&json!(label), &json!("cpu"), &json!(false))
        );
        assert_eq!(
            verdict["input_sha256"],
            Hash::of(numbered(&grid).as_bytes()).0
        );
        assert_eq!(verdict["blob"].is_string(), porous);
        assert_eq!(
            server
                .get(&format!("{PREDICT}/{}", verdict["id"].as_str().unwrap()))
                .await
                .ok(),
            verdict
        );

        for same in [
            bare(&grid).replace(',', ";"),
            bare(&in_field(&grid, (301, 117), |_, _| 0.0)),
            bare(&in_field(&grid, (0, 280), |_, _| 1100.0)),
        ] {
            assert_eq!(
                server.post(PREDICT, same).await.ok()["probability"],
                verdict["probability"]
            );
        }
        assert_eq!(
            server
                .post(&format!("{PREDICT}?max_c=2107"), picture(&grid, "jet.png"))
                .await
                .ok()["label"],
            label
        );
        server
            .post(PREDICT, picture(&grid, "grey.png"))
            .await
            .problem(422, "scale_required");
    }
    assert_eq!(
        server
            .post(PREDICT, "1200,1300\n1200,x")
            .await
            .problem(422, "invalid_file")["line"],
        2
    );
    server
        .post(&format!("{PREDICT}?process=steel"), "1")
        .await
        .problem(404, "no_model");
    server.write("frame.csv", bare(&frame(true, 1001)));
    assert_eq!(server.run("predict frame.csv --part A7")["part"], "A7");
}

#[tokio::test]
async fn frames_that_cannot_be_judged_are_undecidable() {
    let (server, good) = (Server::with_champion().await, frame(false, 1000));
    for (grid, code) in [
        (map(&good, |_| 0.0), "blank"),
        (map(&good, |_| 1500.0), "blank"),
        (map(&good, |value| value.min(1600.0)), "saturated"),
        (map(&good, |value| value * 1.8 + 32.0), "other_units"),
        (map(&good, |value| value + 273.15), "other_units"),
        (map(&good, |value| value * 1e30), "other_units"),
        (
            Grid::from_fn(201, 200, |x, y| {
                1000.0 + ((x * x * 7919 + y * y * y * 104_729 + x * y) % 1399) as f32
            }),
            "other_sensor",
        ),
        (
            Grid::from_fn(67, 66, |x, y| good.row(3 * y)[3 * x]),
            "other_sensor",
        ),
    ] {
        let verdict = server.post(PREDICT, bare(&grid)).await.ok();
        assert_eq!(
            (
                &verdict["label"],
                &verdict["reason_code"],
                &verdict["probability"]
            ),
            (&json!("undecidable"), &json!(code), &Value::Null),
            "{verdict}"
        );
    }
}

#[tokio::test]
async fn kept_frames_take_a_ct_label_later() {
    let (server, file) = (Server::with_champion().await, bare(&frame(false, 1000)));
    let judge = async |query: &str| {
        format!(
            "{PREDICT}/{}",
            server
                .post(&format!("{PREDICT}?{query}"), file.clone())
                .await
                .ok()["id"]
                .as_str()
                .unwrap()
        )
    };
    let label = async |path: &str| {
        server
            .send(
                Method::PUT,
                &format!("{path}/label"),
                json!({ "label": "bad", "pore_size_mm": 0.2 }),
            )
            .await
    };
    // A frame that was not kept gets its CT result, but cannot become training data.
    assert_eq!(label(&judge("").await).await.ok()["ct_label"], "bad");
    server
        .get("datasets/inspected")
        .await
        .problem(404, "not_found");

    for (query, dataset) in [
        ("part=P1&layer=4", "inspected"),
        ("dataset=live&name=layer4.csv", "live"),
    ] {
        let path = judge(query).await;
        assert_eq!(server.get(&format!("{path}/file")).await.text(), file);
        label(&path).await.ok();
        assert_eq!(server.get(&path).await.ok()["ct_label"], "bad");
        let frames = server
            .items(&format!("datasets/{dataset}/frames"), 10)
            .await;
        assert_eq!(
            (frames.len(), &frames[0]["label"], &frames[0]["layer"]),
            (1, &json!("bad"), &json!(4))
        );
    }
    assert_eq!(
        server.items(&format!("{PREDICT}?part=P1"), 1).await.len(),
        1
    );
    assert_eq!(
        server
            .post(&format!("{PREDICT}?prat=P1"), file.clone())
            .await
            .problem(400, "invalid_request")["field"],
        "prat"
    );
    server
        .post(&format!("{PREDICT}?part=%00"), file)
        .await
        .problem(400, "invalid_request");
}

#[tokio::test]
async fn promotions_under_traffic_fail_no_request() {
    let (server, file) = (Server::with_champion().await, bare(&frame(true, 1000)));
    server.train_wall("--set seed=1");
    let other = server.another(&["--workers", "0"]);
    let mut expected = Vec::new();
    for version in [1, 2] {
        expected.push(
            other
                .post(&format!("{PREDICT}?model=porosity/{version}"), file.clone())
                .await
                .ok()["probability"]
                .as_f64()
                .unwrap(),
        );
    }
    assert!((expected[0] - expected[1]).abs() > 1e-5);

    let done = AtomicBool::new(false);
    let traffic = join_all((0..6).map(async |_| {
        let mut count = 0;
        while !done.load(Ordering::Relaxed) {
            let verdict = server.post(PREDICT, file.clone()).await.ok();
            let version = verdict["model"]["version"].as_u64().unwrap() as usize;
            assert!(
                (verdict["probability"].as_f64().unwrap() - expected[version - 1]).abs() < 1e-6
            );
            count += 1;
        }
        count
    }));
    let promotions = async {
        for (promoter, version) in [
            (&server, 2),
            (&other, 1),
            (&other, 2),
            (&server, 1),
            (&other, 2),
        ] {
            promoter
                .send(
                    Method::PUT,
                    "models/porosity/aliases/champion",
                    json!({ "version": version }),
                )
                .await
                .ok();
            eventually(async || {
                (server
                    .post(&format!("{PREDICT}?job=probe"), file.clone())
                    .await
                    .ok()["model"]["version"]
                    == version)
                    .then_some(())
            })
            .await;
        }
        done.store(true, Ordering::Relaxed);
    };
    let answered: usize = tokio::join!(traffic, promotions).0.iter().sum();
    let recorded = server.items(PREDICT, 1000).await;
    assert_eq!(
        recorded
            .iter()
            .filter(|verdict| verdict["job"].is_null())
            .count(),
        answered + 2
    );
    assert_eq!(
        server.items("events?kind=verdict", 1000).await.len(),
        recorded.len()
    );
}

#[tokio::test]
async fn a_model_that_cannot_load_leaves_the_champion_serving() {
    let server = Server::with_champion().await;
    server.train_wall("--set seed=1");
    let hash = server.get("models/porosity/versions/2").await.ok()["sha256"]
        .as_str()
        .unwrap()
        .to_owned();
    server.write(&format!("blobs/sha256/{}/{hash}", &hash[..2]), "damaged");
    server
        .send(
            Method::PUT,
            "models/porosity/aliases/champion",
            json!({ "version": 2 }),
        )
        .await
        .problem(500, "damaged");
    assert_eq!(
        server.get("models/porosity").await.ok()["serving"]["version"],
        1
    );

    server
        .send(Method::DELETE, "models/porosity/versions/1", Value::Null)
        .await
        .problem(409, "conflict");
    server
        .send(
            Method::DELETE,
            "models/porosity/aliases/champion",
            Value::Null,
        )
        .await
        .ok();
    server.post(PREDICT, "1").await.problem(404, "no_model");
}

#[tokio::test]
async fn a_model_no_better_than_trivial_needs_force() {
    let server = Server::start().await;
    server.import_wall("");
    // The pores are said to be wherever the layer is low, which the frames do not show.
    server.write(
        "low.csv",
        (0..120).fold("frame,label\n".to_owned(), |table, i| {
            table + &format!("{i},{}\n", u8::from(i < 36))
        }),
    );
    server.run("import frames wall --labels low.csv");
    assert!(
        server
            .fail("train porosity --dataset wall --set fit.epochs=1 --promote")
            .contains("does not beat")
    );
    let promote = async |force| {
        server
            .send(
                Method::PUT,
                "models/porosity/aliases/champion",
                json!({ "version": 1, "force": force }),
            )
            .await
    };
    promote(false).await.problem(409, "promotion_refused");
    assert_eq!(promote(true).await.ok()["aliases"], json!(["champion"]));
}
