//! Datasets of frames: imports, single uploads, labels and snapshots.

use reqwest::Method;
use reqwest::multipart::{Form, Part};
use serde_json::{Value, json};

use crate::support::archives::zip;
use crate::support::frames::{
    Picture, frame, good_csv, good_frame, numbered, porous_csv, porous_frame,
};
use crate::support::{Answer, Server, ValueExt};

#[tokio::test]
async fn an_import_reports_inconsistent_frames_and_labels() {
    let server = Server::start().await;
    for (name, seed) in [
        ("Frame_1", 1),
        ("Frame_2", 2),
        ("Frame_3", 2),
        ("Frame_10", 4),
        ("t1p5_x0_y2p5_z0p51_layer2.csv", 5),
    ] {
        server.write(&format!("frames/{name}"), numbered(&good_frame(seed)));
    }
    server.write("frames/.DS_Store", "clutter");
    server.write("frames/README.md", "notes");
    let labels = "Wall 3\n\
                  \n\
                  FRAME;Layer;Label;Pore size (µm)\n\
                  1;1;good;240,5\n\
                  2;1;bad;\n\
                  3;1;bad;\n\
                  7;1;bad;\n";
    server.write("frames/labels.csv", labels);

    let imported = server.run("import frames wall frames --labels frames/labels.csv");
    assert_eq!(imported["frames"], 5);
    assert_eq!(imported["labelled"], 3);
    assert_eq!(imported["porous"], 2);

    let examples = |kind: &str| imported["report"][kind]["examples"].array();
    assert_eq!(
        examples("unlabelled"),
        ["Frame_10", "t1p5_x0_y2p5_z0p51_layer2.csv"]
    );
    assert_eq!(examples("labels_without_frame"), ["line 7: 7"]);
    assert_eq!(
        examples("duplicates"),
        ["Frame_3 is a copy of Frame_2; training uses one"]
    );
    assert_eq!(
        examples("contradictions"),
        ["Frame_1 is labelled good but has a pore of 0.24 mm on line 4; the label is kept"]
    );
    assert_eq!(imported["report"]["skipped"]["count"], 2);

    // One frame has its time and position in its name.
    let in_layer_2 = server.items("datasets/wall/frames?layer=2", 10).await;
    assert_eq!(in_layer_2[0]["time_s"], 1.5);
    assert_eq!(in_layer_2[0]["y_mm"], 2.5);

    // A second import of the same frames adds only its labels.
    server.write("later.csv", "frame,label\n10,1\n");
    let again = server.run("import frames wall frames --labels later.csv");
    assert_eq!(again["report"]["added"], 0);
    assert_eq!(again["frames"], 5);
    assert_eq!(again["porous"], 3);
}

#[tokio::test]
async fn a_bad_file_leaves_nothing_behind() {
    let server = Server::start().await;
    let good = good_csv(1);

    let bad = good.replacen('\n', "\nx", 1);
    server.write("bad.zip", zip([("a.csv", &good), ("b.csv", &bad)]));
    server.assert_fails("import frames wall bad.zip", "b.csv, line 2");

    let archive = zip([("a.csv", &good)]);
    server.write("good.zip", &archive);
    server.write("labels.csv", "frame,label\na,maybe\n");
    server.assert_fails(
        "import frames wall good.zip --labels labels.csv",
        "labels.csv, line 2, label",
    );

    server.write("cut.zip", &archive[..2000]);
    server.assert_fails(
        "import frames wall cut.zip",
        "cut.zip: the archive cannot be read",
    );

    assert_eq!(server.items("datasets", 10).await, Vec::<Value>::new());
}

#[tokio::test]
async fn every_kind_of_file_gives_the_same_temperatures() {
    let server = Server::start().await;
    let grid = good_frame(1);
    // The number is the error in °C that the format's rounding or compression may cause.
    let files = [
        ("grey.png", Picture::GreyPng, 5.0),
        ("deep.png", Picture::Grey16Png, 0.1),
        ("jet.png", Picture::JetPng, 5.0),
        ("grey.jpg", Picture::GreyJpeg, 50.0),
        ("jet.jpg", Picture::JetJpeg, 70.0),
        ("deep.tif", Picture::Grey16Tiff, 0.1),
        ("float.tif", Picture::FloatTiff, 0.0),
    ];

    let mut form = Form::new();
    for (name, picture, _) in files {
        form = form.part("frames", Part::bytes(picture.encode(&grid)).file_name(name));
    }
    let request = server.request(Method::POST, "datasets/pictures/imports/frames?max_c=2107");
    let job = Answer::to(request.multipart(form)).await.ok();
    let job_path = format!("jobs/{}", job["id"].string());
    let job = server.wait_until_ended(&job_path).await;
    assert_eq!(job["result"]["added"], files.len());

    for (name, picture, tolerance_c) in files {
        let search = format!("datasets/pictures/frames?name={name}");
        let frames = server.items(&search, 1).await;
        let path = format!("datasets/pictures/frames/{}", frames[0]["id"]);

        let mut pixels = server.get(&format!("{path}/pixels")).await.ok();
        let rows: Vec<Vec<f32>> = serde_json::from_value(pixels["rows"].take()).unwrap();
        let worst_error_c = rows
            .iter()
            .flatten()
            .zip(&grid.values)
            .map(|(actual, expected)| (actual - expected).abs())
            .fold(0.0, f32::max);
        assert!(
            worst_error_c <= tolerance_c,
            "{name} is off by {worst_error_c}"
        );

        let original = server.get(&format!("{path}/file")).await;
        assert_eq!(original.bytes, picture.encode(&grid));

        let rendered = server.get(&format!("{path}/picture")).await;
        let rendered = image::load_from_memory(&rendered.bytes).unwrap();
        assert_eq!(rendered.width(), 201);
    }
}

#[tokio::test]
async fn single_uploads_are_idempotent_and_stay_in_their_process() {
    let server = Server::start().await;
    server.run("processes create steel");
    let dataset = "datasets/live%20%3Cb%3E";
    let upload = |query: &str| format!("{dataset}/frames?process=steel&{query}");

    // The same file under the same name is the same frame.
    let labelled = upload("name=a.csv&layer=3&label=bad");
    let first = server.post(&labelled, porous_csv(1)).await.ok();
    let repeat = server.post(&upload("name=a.csv"), porous_csv(1)).await;
    assert_eq!(repeat.ok(), first);

    // Another file cannot take that name, and a simulated frame cannot join real ones.
    for query in ["name=a.csv", "name=a.csv2&simulated=true"] {
        let answer = server.post(&upload(query), porous_csv(2)).await;
        answer.problem(409, "conflict");
    }

    // The default process does not see the dataset.
    server.get(dataset).await.problem(404, "not_found");
    let datasets = server.items("datasets?process=steel", 1).await;
    assert_eq!(datasets[0]["name"], "live <b>");
}

#[tokio::test]
async fn a_snapshot_outlives_relabelling_and_deletion() {
    let server = Server::start().await;
    server.import_wall("");
    let snapshot_id = server.train_on_wall("")["snapshots"][0].take();
    let snapshot_path = format!("snapshots/{}", snapshot_id.string());
    let snapshot = server.get(&snapshot_path).await.ok();

    // After a label has changed, a run gets a new snapshot.
    let frames = server.items("datasets/wall/frames", 7).await;
    assert_eq!(frames.len(), 120);
    let frame_path = format!("datasets/wall/frames/{}", frames[0]["id"]);
    let no_change = server.patch_json(&frame_path, &json!({})).await;
    no_change.problem(400, "invalid_request");
    let label = json!({ "label": "bad" });
    let relabelled = server.patch_json(&frame_path, &label).await.ok();
    assert_eq!(relabelled["label"], "bad");
    assert_ne!(server.train_on_wall("")["snapshots"][0], snapshot_id);

    server.delete(&frame_path).await.ok();
    server.delete("datasets/wall").await.ok();
    server.get("datasets/wall").await.problem(404, "not_found");

    // The first snapshot still has the old label, and the frame's file.
    assert_eq!(server.get(&snapshot_path).await.ok(), snapshot);
    assert_eq!(snapshot["frames"][0]["label"], "good");
    let hash = snapshot["frames"][0]["blob"].string();
    let blob = server.path(&format!("blobs/sha256/{}/{hash}", &hash[..2]));
    assert!(blob.exists());
}

#[tokio::test]
async fn pictures_need_a_scale_only_to_train() {
    let server = Server::start().await;
    let mut files = Vec::new();
    let mut labels = "frame,label\n".to_owned();
    for index in 0..24 {
        let is_porous = index % 4 == 0;
        let name = format!("layer{}_{index}.png", index / 4);
        files.push((name, Picture::GreyPng.encode(&frame(is_porous, index))));
        labels += &format!("{index},{}\n", u8::from(is_porous));
    }
    server.write("pictures.zip", zip(files));
    server.write("labels.csv", labels);

    server.run("import frames wall pictures.zip --labels labels.csv");
    server.assert_fails("train porosity --dataset wall", "has no temperature scale");

    // Once the dataset has a scale, the model learns with it and applies it to new pictures.
    let scale = json!({ "temperature_scale": { "min_c": 0, "max_c": 2107 } });
    server.patch_json("datasets/wall", &scale).await.ok();
    server.train_on_wall("--promote");
    let picture = Picture::GreyPng.encode(&porous_frame(99));
    let verdict = server.post("porosity/predictions", picture).await.ok();
    assert_eq!(verdict["label"], "bad");
    assert_eq!(verdict["temperature_scale"]["max_c"], 2107.0);
}
