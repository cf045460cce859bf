use reqwest::Method;
use reqwest::multipart::{Form, Part};
use serde_json::{Value, json};

use crate::support::frames::{bare, frame, numbered, picture, zip};
use crate::support::{Answer, Server};

#[tokio::test]
async fn an_import_reports_what_does_not_add_up() {
    let server = Server::start().await;
    for (name, seed) in [
        ("Frame_1", 1),
        ("Frame_2", 2),
        ("Frame_3", 2),
        ("Frame_10", 4),
        ("t1p5_x0_y2p5_z0p51_layer2.csv", 5),
    ] {
        server.write(&format!("frames/{name}"), numbered(&frame(false, seed)));
    }
    server.write("frames/.DS_Store", "clutter");
    server.write("frames/README.md", "notes");
    server.write(
        "frames/labels.csv",
        "Wall 3\n\nFRAME;Layer;Label;Pore size (µm)\n1;1;good;240,5\n2;1;bad;\n3;1;bad;\n7;1;bad;\n",
    );
    let imported = server.run("import frames wall frames --labels frames/labels.csv");

    assert_eq!(
        (
            &imported["frames"],
            &imported["labelled"],
            &imported["porous"]
        ),
        (&json!(5), &json!(3), &json!(2))
    );
    let examples = |kind: &str| &imported["report"][kind]["examples"];
    assert_eq!(
        examples("unlabelled"),
        &json!(["Frame_10", "t1p5_x0_y2p5_z0p51_layer2.csv"])
    );
    assert_eq!(examples("labels_without_frame"), &json!(["line 7: 7"]));
    assert_eq!(
        examples("duplicates"),
        &json!(["Frame_3 is a copy of Frame_2; training uses one"])
    );
    assert_eq!(
        examples("contradictions"),
        &json!(["Frame_1 is labelled good but has a pore of 0.24 mm on line 4; the label is kept"])
    );
    assert_eq!(imported["report"]["skipped"]["count"], 2);
    let named = &server.items("datasets/wall/frames?layer=2", 10).await[0];
    assert_eq!(
        (&named["time_s"], &named["y_mm"]),
        (&json!(1.5), &json!(2.5))
    );

    server.write("later.csv", "frame,label\n10,1\n");
    let again = server.run("import frames wall frames --labels later.csv");
    assert_eq!(
        (
            &again["report"]["added"],
            &again["frames"],
            &again["porous"]
        ),
        (&json!(0), &json!(5), &json!(3))
    );
}

#[tokio::test]
async fn a_bad_file_leaves_nothing_behind() {
    let server = Server::start().await;
    let good = bare(&frame(false, 1));
    server.write(
        "bad.zip",
        zip([
            ("a.csv", good.clone()),
            ("b.csv", good.replacen('\n', "\nx", 1)),
        ]),
    );
    let message = server.fail("import frames wall bad.zip");
    assert!(message.contains("b.csv, line 2"), "{message}");

    server.write("good.zip", zip([("a.csv", &good)]));
    server.write("labels.csv", "frame,label\na,maybe\n");
    assert!(
        server
            .fail("import frames wall good.zip --labels labels.csv")
            .contains("labels.csv, line 2, label")
    );
    server.write("cut.zip", &zip([("a.csv", &good)])[..2000]);
    assert!(
        server
            .fail("import frames wall cut.zip")
            .contains("cut.zip: the archive cannot be read")
    );
    assert_eq!(server.items("datasets", 10).await, Vec::<Value>::new());
}

#[tokio::test]
async fn every_kind_of_file_gives_the_same_temperatures() {
    let (server, grid) = (Server::start().await, frame(false, 1));
    let kinds = [
        ("grey.png", 5.0),
        ("deep.png", 0.1),
        ("jet.png", 5.0),
        ("grey.jpg", 50.0),
        ("jet.jpg", 70.0),
        ("deep.tif", 0.1),
        ("float.tif", 0.0),
    ];
    let form = kinds.iter().fold(Form::new(), |form, (kind, _)| {
        form.part("frames", Part::bytes(picture(&grid, kind)).file_name(*kind))
    });
    let job = Answer::to(
        server
            .request(Method::POST, "datasets/pictures/imports/frames?max_c=2107")
            .multipart(form),
    )
    .await
    .ok();
    assert_eq!(
        server
            .ended(&format!("jobs/{}", job["id"].as_str().unwrap()))
            .await["result"]["added"],
        kinds.len()
    );

    for (kind, tolerance) in kinds {
        let path = format!(
            "datasets/pictures/frames/{}",
            server
                .items(&format!("datasets/pictures/frames?name={kind}"), 1)
                .await[0]["id"]
        );
        let rows: Vec<Vec<f32>> =
            serde_json::from_value(server.get(&format!("{path}/pixels")).await.ok()["rows"].take())
                .unwrap();
        let worst = rows
            .concat()
            .iter()
            .zip(&grid.values)
            .map(|(found, expected)| (found - expected).abs())
            .fold(0.0, f32::max);
        assert!(worst <= tolerance, "{kind} is off by {worst}");
        assert_eq!(
            server.get(&format!("{path}/file")).await.bytes,
            picture(&grid, kind)
        );
        assert_eq!(
            image::load_from_memory(&server.get(&format!("{path}/picture")).await.bytes)
                .unwrap()
                .width(),
            201
        );
    }
}

#[tokio::test]
async fn single_uploads_are_idempotent_and_keep_to_their_process() {
    let (server, file) = (Server::start().await, bare(&frame(true, 1)));
    server.run("processes create steel");
    let path = "datasets/live%20%3Cb%3E/frames?process=steel&name=a.csv";
    let first = server
        .post(&format!("{path}&layer=3&label=bad"), file.clone())
        .await
        .ok();
    assert_eq!(server.post(path, file).await.ok(), first);
    server
        .post(path, bare(&frame(true, 2)))
        .await
        .problem(409, "conflict");
    server
        .post(&format!("{path}2&simulated=true"), bare(&frame(true, 2)))
        .await
        .problem(409, "conflict");
    server
        .get("datasets/live%20%3Cb%3E")
        .await
        .problem(404, "not_found");
    assert_eq!(
        server.items("datasets?process=steel", 1).await[0]["name"],
        "live <b>"
    );
}

#[tokio::test]
async fn a_snapshot_outlives_relabelling_and_deletion() {
    let server = Server::start().await;
    server.import_wall("");
    let snapshot = format!(
        "snapshots/{}",
        server.train_wall("")["snapshots"][0].as_str().unwrap()
    );
    let before = server.get(&snapshot).await.ok();

    let frames = server.items("datasets/wall/frames", 7).await;
    assert_eq!(frames.len(), 120);
    let path = format!("datasets/wall/frames/{}", frames[0]["id"]);
    server
        .send(Method::PATCH, &path, json!({}))
        .await
        .problem(400, "invalid_request");
    assert_eq!(
        server
            .send(Method::PATCH, &path, json!({ "label": "bad" }))
            .await
            .ok()["label"],
        "bad"
    );
    assert_ne!(
        server.train_wall("")["snapshots"][0],
        snapshot.strip_prefix("snapshots/").unwrap()
    );
    server.send(Method::DELETE, &path, Value::Null).await.ok();
    server
        .send(Method::DELETE, "datasets/wall", Value::Null)
        .await
        .ok();

    server.get("datasets/wall").await.problem(404, "not_found");
    assert_eq!(server.get(&snapshot).await.ok(), before);
    assert_eq!(before["frames"][0]["label"], "good");
    let blob = before["frames"][0]["blob"].as_str().unwrap();
    assert!(
        server
            .path(&format!("blobs/sha256/{}/{blob}", &blob[..2]))
            .exists()
    );
}

#[tokio::test]
async fn pictures_need_a_scale_only_to_train() {
    let server = Server::start().await;
    server.write(
        "pictures.zip",
        zip((0..24).map(|i| {
            (
                format!("layer{}_{i}.png", i / 4),
                picture(&frame(i % 4 == 0, i), "grey.png"),
            )
        })),
    );
    server.write(
        "labels.csv",
        (0..24).fold("frame,label\n".to_owned(), |table, i| {
            table + &format!("{i},{}\n", u8::from(i % 4 == 0))
        }),
    );
    server.run("import frames wall pictures.zip --labels labels.csv");
    assert!(
        server
            .fail("train porosity --dataset wall")
            .contains("has no temperature scale")
    );

    server
        .send(
            Method::PATCH,
            "datasets/wall",
            json!({ "temperature_scale": { "min_c": 0, "max_c": 2107 } }),
        )
        .await
        .ok();
    server.train_wall("--promote");
    let verdict = server
        .post(
            "porosity/predictions",
            picture(&frame(true, 99), "grey.png"),
        )
        .await
        .ok();
    assert_eq!(
        (&verdict["label"], &verdict["temperature_scale"]["max_c"]),
        (&json!("bad"), &json!(2107.0))
    );
}
