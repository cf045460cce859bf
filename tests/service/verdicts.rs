//! Verdicts for single frames, and the champion that gives them.

use std::cell::Cell;

use futures_util::future::join_all;
use meltwatch::formats::grid::Grid;
use meltwatch::store::Hash;
use serde_json::{Value, json};

use crate::support::frames::{
    Picture, good_csv, good_frame, in_field, map_pixels, numbered, porous_csv, porous_frame, to_csv,
};
use crate::support::reviews::verdict_path;
use crate::support::{Answer, NO_WORKERS, Server, ValueExt, wait_until};

const PREDICTIONS: &str = "porosity/predictions";
const CHAMPION_ALIAS: &str = "models/porosity/aliases/champion";

async fn predict(server: &Server, query: &str, frame: impl Into<Vec<u8>>) -> Answer {
    server.post(&format!("{PREDICTIONS}?{query}"), frame).await
}

#[tokio::test]
async fn a_verdict_is_recorded_and_the_same_in_any_file_format() {
    let server = Server::with_porosity_champion().await;
    for (grid, label) in [(good_frame(1000), "good"), (porous_frame(1000), "bad")] {
        let file = numbered(&grid);
        let verdict = server.post(PREDICTIONS, file.clone()).await.ok();
        assert_eq!(verdict["label"], label);
        assert_eq!(verdict["model"]["provider"], "cpu");
        assert_eq!(verdict["simulated"], false);
        assert_eq!(verdict["input_sha256"], Hash::of(file.as_bytes()).0);

        // Every verdict is recorded, but only the bad one keeps its frame.
        assert_eq!(verdict["blob"].is_string(), label == "bad");
        assert_eq!(server.get(&verdict_path(&verdict)).await.ok(), verdict);

        // Neither the separator nor the surroundings of the melt pool change the probability.
        for same_pool in [
            to_csv(&grid).replace(',', ";"),
            to_csv(&in_field(&grid, 301, 117, |_, _| 0.0)),
            to_csv(&in_field(&grid, 0, 280, |_, _| 1100.0)),
        ] {
            let other = server.post(PREDICTIONS, same_pool).await.ok();
            assert_eq!(other["probability"], verdict["probability"]);
        }

        // A picture gets the same label, if it comes with a scale.
        let with_scale = predict(&server, "max_c=2107", Picture::JetPng.encode(&grid)).await;
        assert_eq!(with_scale.ok()["label"], label);
        let without_scale = server
            .post(PREDICTIONS, Picture::GreyPng.encode(&grid))
            .await;
        without_scale.problem(422, "scale_required");
    }

    let malformed = server.post(PREDICTIONS, "1200,1300\n1200,x").await;
    assert_eq!(malformed.problem(422, "invalid_file")["line"], 2);
    let other_process = predict(&server, "process=steel", "1").await;
    other_process.problem(404, "no_model");

    server.write("frame.csv", porous_csv(1001));
    assert_eq!(server.run("predict frame.csv --part A7")["part"], "A7");
}

#[tokio::test]
async fn frames_that_cannot_be_judged_are_undecidable() {
    let server = Server::with_porosity_champion().await;
    let good = good_frame(1000);
    let noise = Grid::from_fn(201, 200, |x, y| {
        1000.0 + ((x * x * 7919 + y * y * y * 104_729 + x * y) % 1399) as f32
    });
    let low_resolution = Grid::from_fn(67, 66, |x, y| good.row(3 * y)[3 * x]);
    let in_fahrenheit = map_pixels(&good, |celsius| celsius * 1.8 + 32.0);
    let in_kelvin = map_pixels(&good, |celsius| celsius + 273.15);

    for (grid, reason_code) in [
        (map_pixels(&good, |_| 0.0), "blank"),
        (map_pixels(&good, |_| 1500.0), "blank"),
        (map_pixels(&good, |value| value.min(1600.0)), "saturated"),
        (in_fahrenheit, "other_units"),
        (in_kelvin, "other_units"),
        (map_pixels(&good, |value| value * 1e30), "other_units"),
        (noise, "other_sensor"),
        (low_resolution, "other_sensor"),
    ] {
        let verdict = server.post(PREDICTIONS, to_csv(&grid)).await.ok();
        assert_eq!(verdict["label"], "undecidable", "{verdict}");
        assert_eq!(verdict["reason_code"], reason_code, "{verdict}");
        assert_eq!(verdict["probability"], Value::Null, "{verdict}");
    }
}

#[tokio::test]
async fn kept_frames_take_a_ct_label_later() {
    let server = Server::with_porosity_champion().await;
    let file = good_csv(1000);
    let report_pore = async |verdict: &Value| {
        let path = format!("{}/label", verdict_path(verdict));
        let ct_result = json!({ "label": "bad", "pore_size_mm": 0.2 });
        server.put_json(&path, &ct_result).await.ok()
    };

    // A frame that was not kept gets its CT result, but cannot become training data.
    let not_kept = predict(&server, "", file.clone()).await.ok();
    assert_eq!(report_pore(&not_kept).await["ct_label"], "bad");
    server
        .get("datasets/inspected")
        .await
        .problem(404, "not_found");

    // A frame is kept if it has a part or a dataset, and then its label reaches a dataset.
    for (query, dataset) in [
        ("part=P1&layer=4", "inspected"),
        ("dataset=live&name=layer4.csv", "live"),
    ] {
        let verdict = predict(&server, query, file.clone()).await.ok();
        let path = verdict_path(&verdict);
        assert_eq!(server.get(&format!("{path}/file")).await.text(), file);
        report_pore(&verdict).await;
        assert_eq!(server.get(&path).await.ok()["ct_label"], "bad");

        let frames_path = format!("datasets/{dataset}/frames");
        let frames = server.items(&frames_path, 10).await;
        assert_eq!(frames.len(), 1);
        assert_eq!(frames[0]["label"], "bad");
        assert_eq!(frames[0]["layer"], 4);
    }
    let of_part = server.items(&format!("{PREDICTIONS}?part=P1"), 1).await;
    assert_eq!(of_part.len(), 1);

    // A misspelt parameter and an invalid name are refused.
    let misspelt = predict(&server, "prat=P1", file.clone()).await;
    assert_eq!(misspelt.problem(400, "invalid_request")["field"], "prat");
    let invalid_name = predict(&server, "part=%00", file).await;
    invalid_name.problem(400, "invalid_request");
}

#[tokio::test]
async fn promotions_under_traffic_fail_no_request() {
    const SENDERS: usize = 6;

    let server = Server::with_porosity_champion().await;
    server.train_on_wall("--set seed=1");
    let other = server.start_another(NO_WORKERS);
    let file = porous_csv(1000);

    // A verdict's probability shows which of the two versions really gave it.
    let mut probabilities = Vec::new();
    for query in ["model=porosity/1", "model=porosity/2"] {
        let verdict = predict(&other, query, file.clone()).await.ok();
        probabilities.push(verdict["probability"].number());
    }
    assert!((probabilities[0] - probabilities[1]).abs() > 1e-5);

    let is_done = Cell::new(false);
    let send_frames = async || {
        let mut count = 0;
        while !is_done.get() {
            let verdict = server.post(PREDICTIONS, file.clone()).await.ok();
            let version = verdict["model"]["version"].as_u64().unwrap() as usize;
            let error = verdict["probability"].number() - probabilities[version - 1];
            assert!(error.abs() < 1e-6);
            count += 1;
        }
        count
    };
    let traffic = join_all((0..SENDERS).map(|_| send_frames()));
    let promotions = async {
        for (promoter, version) in [
            (&server, 2),
            (&other, 1),
            (&other, 2),
            (&server, 1),
            (&other, 2),
        ] {
            let request = json!({ "version": version });
            promoter.put_json(CHAMPION_ALIAS, &request).await.ok();
            wait_until(async || {
                let verdict = predict(&server, "job=probe", file.clone()).await.ok();
                verdict["model"]["version"] == version
            })
            .await;
        }
        is_done.set(true);
    };
    let (counts, ()) = tokio::join!(traffic, promotions);

    // Each request has exactly one verdict and one event. Only the probes have a job.
    let sent = probabilities.len() + counts.iter().sum::<usize>();
    let recorded = server.items(PREDICTIONS, 1000).await;
    let without_job = recorded.iter().filter(|verdict| verdict["job"].is_null());
    assert_eq!(without_job.count(), sent);
    let events = server.items("events?kind=verdict", 1000).await;
    assert_eq!(events.len(), recorded.len());
}

#[tokio::test]
async fn a_model_that_cannot_load_leaves_the_champion_serving() {
    let server = Server::with_porosity_champion().await;
    server.train_on_wall("--set seed=1");
    let version_2 = server.get("models/porosity/versions/2").await.ok();
    let hash = version_2["sha256"].string();
    server.write(&format!("blobs/sha256/{}/{hash}", &hash[..2]), "damaged");

    let request = json!({ "version": 2 });
    let answer = server.put_json(CHAMPION_ALIAS, &request).await;
    answer.problem(500, "damaged");
    let model = server.get("models/porosity").await.ok();
    assert_eq!(model["serving"]["version"], 1);

    // The champion cannot be deleted. Removing its alias takes it out of service.
    server
        .delete("models/porosity/versions/1")
        .await
        .problem(409, "conflict");
    server.delete(CHAMPION_ALIAS).await.ok();
    server.post(PREDICTIONS, "1").await.problem(404, "no_model");
}

#[tokio::test]
async fn a_model_no_better_than_trivial_needs_force() {
    let server = Server::start().await;
    server.import_wall("");
    // These labels call the three lowest layers porous, which the frames do not show.
    let mut labels = "frame,label\n".to_owned();
    for index in 0..120 {
        labels += &format!("{index},{}\n", u8::from(index < 36));
    }
    server.write("low.csv", labels);
    server.run("import frames wall --labels low.csv");

    server.assert_fails(
        "train porosity --dataset wall --set fit.epochs=1 --promote",
        "does not beat",
    );
    let unforced = json!({ "version": 1, "force": false });
    let answer = server.put_json(CHAMPION_ALIAS, &unforced).await;
    answer.problem(409, "promotion_refused");

    let forced = json!({ "version": 1, "force": true });
    let version = server.put_json(CHAMPION_ALIAS, &forced).await.ok();
    assert_eq!(version["aliases"], json!(["champion"]));
}

#[tokio::test]
async fn a_refused_frame_creates_no_dataset() {
    let server = Server::with_porosity_champion().await;
    let path = "porosity/predictions?dataset=new&simulated=true";
    server.post(path, "x").await.problem(422, "invalid_file");
    server.get("datasets/new").await.problem(404, "not_found");

    server.post(path, good_csv(1)).await.ok();
    assert_eq!(server.get("datasets/new").await.ok()["frames"], 1);
}
