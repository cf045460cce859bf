//! The porosity paper's method, on a simulated wall.

use serde_json::{Value, json};

use crate::support::Server;
use crate::support::frames::{bare, frame, picture};

async fn with_wall(tables: &str) -> (Server, Value) {
    let server = Server::start().await;
    server.run("simulate wall wall --layers 10 --length-mm 16 --sag-rate 0.3");
    let imported = server.run(&format!("import frames wall wall/frames {tables}"));
    (server, imported)
}

#[tokio::test]
async fn a_coupled_term_changes_training_and_a_published_one_does_not() {
    let (server, imported) =
        with_wall("--labels wall/labels.csv --simulation wall/simulation.csv").await;
    assert_eq!(
        (&imported["simulated"], &imported["with_simulation"]),
        (&json!(true), &imported["frames"])
    );
    let train = |options: &str| {
        server.train_wall(&format!(
            "--set blend.svm=0 --set blend.trees=0 --set physics.delta=0.02 {options}"
        ))["metrics"]
            .take()
    };
    let plain = train("");
    for method in ["all", "misclassified", "missed_pores"] {
        let [published, coupled] = ["published", "coupled"].map(|coupling| {
            train(&format!(
                "--set physics.loss=5 --set physics.method={method} --set physics.coupling={coupling}"
            ))
        });
        assert_eq!(
            published["test/calibration_error"], plain["test/calibration_error"],
            "{method}"
        );
        assert!(
            published["train/loss"].as_f64() > plain["train/loss"].as_f64(),
            "{method}"
        );
        assert_ne!(
            coupled["test/calibration_error"], plain["test/calibration_error"],
            "{method}"
        );
        assert!(coupled["physics/fires_on_porous"].as_f64() > Some(0.9));
    }

    server.write(
        "few.csv",
        "time_s,y_mm,peak_c\n0.15,1.9,1800\n0.30,3.9,1800\n900,0,1800\n",
    );
    let report = server.run("import frames wall --simulation few.csv")["report"].take();
    assert_eq!(
        report["simulations_without_frame"]["examples"],
        json!(["line 4"])
    );
    assert!(report["frames_without_simulation"]["count"].as_u64() > Some(70));
}

#[tokio::test]
async fn the_solver_feeds_a_picnn_that_answers() {
    let (server, _) = with_wall("--labels wall/labels.csv").await;
    assert!(
        server
            .fail("train porosity --dataset wall --set physics.loss=3")
            .contains("needs simulated melt pools")
    );
    assert!(
        server
            .fail("solve --dataset wall --set material.density=1")
            .contains("wall.material")
    );

    let report = server.run("solve --dataset wall --set length_mm=16");
    assert_eq!(report["calibration_layers"], json!([1, 3, 5, 7, 9]));
    assert!(
        report["held_out"]["bias_c"].as_f64().unwrap().abs() < 60.0
            && report["energy_imbalance"].as_f64().unwrap().abs() < 1e-3,
        "{report}"
    );
    server.train_wall("--set physics.loss=3 --promote --force");
    let verdict = server
        .post(
            "porosity/predictions",
            std::fs::read(server.path("wall/frames/Frame_30")).unwrap(),
        )
        .await
        .ok();
    assert!(
        verdict["simulated"] == true && verdict["probability"].is_number(),
        "{verdict}"
    );
}

#[tokio::test]
async fn the_porosity_studies_yield_their_tables() {
    let (server, _) = with_wall("--labels wall/labels.csv --simulation wall/simulation.csv").await;
    let study = server.run("study porosity-paper --dataset wall --seeds 1 --set fit.epochs=1");
    let rows = |table: usize| study["tables"][table]["rows"].as_array().unwrap();
    assert_eq!(
        [0, 1, 2, 3, 4].map(|table| rows(table).len()),
        [6, 11, 11, 13, 11]
    );
    assert_eq!(
        rows(4)[8]["cells"].as_array().unwrap()[7..],
        [4.0, 186.0, 63.0, 8.0]
    );
    assert!(
        rows(1)[9]["cells"].as_array().unwrap()[1..]
            .iter()
            .all(Value::is_number)
    );

    let study = server.run(
        "study porosity-cv --dataset wall --seeds 2 --set fit.epochs=1 --vary physics.loss=0,1",
    );
    let figures: Vec<f64> = study["tables"][0]["rows"][1]["cells"].as_array().unwrap()[1..8]
        .iter()
        .map(|cell| cell.as_f64().unwrap())
        .collect();
    assert!(
        figures[2] <= figures[0] && figures[0] <= figures[3] && figures[5] <= figures[6],
        "{figures:?}"
    );
}

#[tokio::test]
async fn the_papers_picture_needs_no_scale_and_scores_like_its_frame() {
    let server = Server::start().await;
    server.import_wall("");
    server.run("train porosity --dataset wall --set preset=paper --set network=compact --set fit.epochs=2 --promote --force");
    // A field of 224 × 224 from 0 to the scale's top, hottest in its middle, is its own paper picture.
    let crop = frame(false, 1000);
    let grid = meltwatch::formats::grid::Grid::from_fn(224, 224, |x, y| match (x, y) {
        (112, 112) => crate::support::frames::MAX_C,
        (12..213, 12..212) => crop.row(y - 12)[x - 12],
        _ => 0.0,
    });
    let as_picture = server
        .post("porosity/predictions?part=1", picture(&grid, "jet.png"))
        .await
        .ok();
    let as_numbers = server.post("porosity/predictions", bare(&grid)).await.ok();
    assert!(
        (as_picture["probability"].as_f64().unwrap() - as_numbers["probability"].as_f64().unwrap())
            .abs()
            < 1e-5,
        "{as_picture}\n{as_numbers}"
    );
    assert_eq!(
        server
            .get(&format!(
                "porosity/predictions/{}/explanation",
                as_picture["id"].as_str().unwrap()
            ))
            .await
            .ok()["view"]["side_px"],
        224
    );
    assert_eq!(
        server
            .post(
                "porosity/predictions",
                picture(&crate::support::frames::map(&grid, |_| 900.0), "jet.png")
            )
            .await
            .ok()["reason_code"],
        "blank"
    );

    server.write("weights.bin", "not tensors");
    assert!(
        server
            .fail("train porosity --dataset wall --set preset=paper --weights weights.bin")
            .contains("not a safetensors file")
    );
}

#[tokio::test]
async fn an_explanation_points_at_what_is_abnormal() {
    let server = Server::with_champion().await;
    let explain = async |porous, query: &str| {
        let verdict = server
            .post(
                &format!("porosity/predictions{query}"),
                bare(&frame(porous, 1000)),
            )
            .await
            .ok();
        format!(
            "porosity/predictions/{}/explanation",
            verdict["id"].as_str().unwrap()
        )
    };
    server
        .get(&explain(false, "").await)
        .await
        .problem(409, "conflict");
    let abnormal = |explanation: &Value| {
        explanation["measures"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|measure| measure["is_normal"] == false)
            .count()
    };
    let good = server.get(&explain(false, "?part=1").await).await.ok();
    assert!(abnormal(&good) < 8 && good["outline"].as_array().unwrap().len() > 30);

    let path = explain(true, "").await;
    let bad = server.get(&path).await.ok();
    // The porous sketch lacks the plume, which lies up and to the right.
    let influence: Vec<Vec<f64>> = serde_json::from_value(bad["influence"].clone()).unwrap();
    let quarter = |rows: std::ops::Range<usize>, columns: std::ops::Range<usize>| {
        influence[rows]
            .iter()
            .flat_map(|row| &row[columns.clone()])
            .sum::<f64>()
    };
    assert!(
        abnormal(&bad) > 15 && quarter(0..6, 6..12) > quarter(6..12, 0..6).max(0.0),
        "{influence:?}"
    );
    assert_eq!(
        image::load_from_memory(&server.get(&format!("{path}/picture")).await.bytes)
            .unwrap()
            .height(),
        480
    );
}
