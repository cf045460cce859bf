//! Readings without positions, previews, and the record of how each layer was monitored.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::Server;
use crate::support::builds::{SENSOR, assert_alike};
use crate::support::series::{READING, readings, scaled, text};

fn healthy(layers: std::ops::RangeInclusive<u32>) -> impl Iterator<Item = (u32, Vec<f32>)> {
    layers.map(|layer| (layer, readings(layer)))
}

fn alarm(layer: u32, kind: &str, cause: &str) -> (u32, String, String) {
    (layer, kind.into(), cause.into())
}

async fn monitored_by(server: &Server, dataset: &str) -> Vec<Value> {
    let layers = server.get(&format!("datasets/{dataset}/layers")).await.ok();
    layers
        .as_array()
        .unwrap()
        .iter()
        .map(|layer| layer["monitoring"]["by"].clone())
        .collect()
}

/// With the dataset `past` of 40 layers, and a champion trained on it.
async fn with_champion() -> Server {
    let server = Server::start().await;
    server.write_layers("past", healthy(1..=40));
    server.run(&format!(
        "import emission past past --parameters parameters.csv {READING}"
    ));
    server.run("train emission --dataset past --set fit.epochs=2 --set hidden_units=4 --promote");
    server
}

#[tokio::test]
async fn beam_on_readings_lose_only_their_dark_starts_or_are_refused() {
    let server = Server::start().await;
    server.write_layers("job", healthy(1..=3));
    server.write("job/notes.csv", "shift,hours\n1,8\n");
    let import = "import emission build job --parameters parameters.csv";
    assert!(
        server
            .fail(import)
            .contains("name it with --column emission=HEADING")
    );
    assert!(
        server
            .fail(&format!("{import} --column emission=area_px"))
            .contains("give --sample-rate-hz")
    );
    assert!(
        server
            .fail(&format!("{import} {READING} --keep 0,0,1,1"))
            .contains("need readings with positions")
    );

    let report = server.run(&format!("{import} {READING}"))["report"].take();
    assert_eq!(
        [
            &report["section_readings"],
            &report["tally"]["dark"],
            &report["sections"]
        ],
        [25, 30, 3 * 39]
    );
    let section = &server.sections("build").await[0];
    assert_eq!(
        [&section["x_mm"], &section["first_reading"]],
        [&Value::Null, &json!(1)]
    );
    let sample = server
        .get("datasets/build/parts/1/layers/1/readings")
        .await
        .ok();
    assert_eq!(
        [&sample["x_mm"], &sample["kept"][0], &sample["kept"][1]],
        [&json!([]), &json!(false), &json!(true)]
    );

    // The dataset remembers how its files are read.
    server.write_layers("more", healthy(4..=4));
    assert_eq!(server.run("import emission build more")["layers"], 4);

    // At 2 kHz, lines of 8 readings that run back and forth look like jitter around a parked scanner.
    let row = |i: i32| {
        format!(
            "{:.1},{:.2},{}\n",
            f64::from((i % 16 - 8).abs()) * 0.4,
            f64::from(i / 8) * 0.01,
            200 + i % 7
        )
    };
    server.write(
        "xy.csv",
        format!(
            "x_mm,y_mm,emission\n{}",
            (0..4000).map(row).collect::<String>()
        ),
    );
    let import = "import emission xy xy.csv --parameters parameters.csv --section-readings 25";
    assert!(server.fail(import).contains("give --clean false"));
    assert_eq!(
        server.run(&format!("{import} --sample-rate-hz 2000"))["report"]["tally"]["in_sections"],
        4000
    );
}

#[tokio::test]
async fn without_a_model_alarms_still_come_and_each_layer_says_how_it_was_monitored() {
    let server = Server::start().await;
    let mut layers: Vec<_> = healthy(1..=16).collect();
    layers[9].1 = scaled(&layers[9].1, 1.4);
    layers[11].1 = scaled(&layers[11].1, 0.4);
    layers[13].1[500..].fill(0.0);
    layers[14].1.clear();
    server.write_layers("job", layers);
    let printed = server.replay("job", "live", READING);
    assert!(
        printed.contains("layer 1: NOT MONITORED") && printed.contains("1 hot, 1 cold, 2 sensor"),
        "{printed}"
    );

    let kinds: Vec<_> = server
        .raised("live")
        .await
        .into_iter()
        .map(|(layer, kind, _)| format!("{layer} {kind}"))
        .collect();
    assert_eq!(kinds, ["10 hot", "12 cold", "14 sensor", "15 sensor"]);
    let mut recorded = server.items("alarms", 10).await;
    recorded.reverse();
    assert_alike(
        &recorded.into(),
        &server.items("datasets/live/alarms", 1).await.into(),
    );

    let by = monitored_by(&server, "live").await;
    let expected = (1..=16).map(|layer| {
        if [1, 15].contains(&layer) {
            "none"
        } else {
            "history"
        }
    });
    assert_eq!(by, Vec::from_iter(expected));
    let events = server.items("events?kind=monitoring", 100).await;
    assert_eq!(
        events.len(),
        17,
        "the empty layer has a second one, at its end"
    );
    assert_eq!(
        events[1]["data"]["monitoring"]["reason"],
        "the process has no emission champion"
    );
    let metrics = server.get("/metrics").await.text();
    assert!(
        metrics.contains(r#"meltwatch_layers_total{process="default",monitored_by="none"} 2"#),
        "{metrics}"
    );

    server.run("recut live --section-readings 50");
    assert_eq!(monitored_by(&server, "live").await, by);
}

#[tokio::test]
async fn a_live_dataset_follows_its_champion_or_says_why_not() {
    let server = with_champion().await;
    server.write_layers("job", healthy(1..=4));
    let printed = server.replay("job", "live", "--column emission=area_px");
    assert!(
        printed.contains("25 readings, at 2000 Hz") && printed.contains("model version 1"),
        "{printed}"
    );
    assert_eq!(monitored_by(&server, "live").await, ["model"; 4]);
    assert!(server.items("events?kind=monitoring", 10).await.is_empty());

    server.replay(
        "job",
        "coarse",
        "--column emission=area_px --section-readings 50",
    );
    let layer = &server.get("datasets/coarse/layers").await.ok()[3];
    assert_eq!(layer["monitoring"]["by"], "history");
    assert!(
        layer["monitoring"]["reason"]
            .as_str()
            .unwrap()
            .contains("knows sections of 25 readings"),
        "{layer}"
    );

    server.write_layers(
        "hot",
        healthy(1..=4).map(|(layer, readings)| (layer, scaled(&readings, 1.25))),
    );
    server.replay("hot", "hot", READING);
    assert_eq!(server.raised("hot").await[0], alarm(1, "hot", "reference"));

    server
        .send(
            Method::PUT,
            "datasets/strong/parts/1?column=emission=area_px",
            json!({ "power_w": 400, "speed_mm_s": 800 }),
        )
        .await
        .ok();
    let receipt = server
        .post(
            "datasets/strong/parts/1/layers/1/readings?offset=0",
            text(&readings(1)),
        )
        .await
        .ok();
    assert_eq!(receipt["monitoring"]["by"], "none");
    assert!(
        receipt["monitoring"]["reason"]
            .as_str()
            .unwrap()
            .contains("training range: power_w"),
        "{receipt}"
    );
}

#[tokio::test]
async fn a_preview_is_the_band_that_the_layer_then_gets() {
    let server = with_champion().await;
    let preview = server.run("preview --dataset past --part 1 --layer 42");
    let means: Vec<f64> = preview["sections"]
        .as_array()
        .unwrap()
        .iter()
        .map(|band| band["mean"].as_f64().unwrap())
        .collect();
    assert_eq!((means.len(), &preview["model"]["version"]), (39, &json!(1)));
    assert!(means[25] > 242.0 && means[10] < 238.0, "{means:?}");
    assert!(
        server
            .fail("preview --dataset past --part 1 --layer 1")
            .contains("needs an ended layer")
    );
    assert!(
        server
            .fail("preview --dataset past --part 1 --layer 99")
            .contains("needs an ended layer")
    );
    assert!(
        server
            .fail("preview --dataset past --part 2 --layer 41")
            .contains("part 2 has no parameters")
    );

    // A stream takes up where the import left off.
    let preview = server.run("preview --dataset past --part 1 --layer 41");
    server.write_layers("job", healthy(41..=41));
    server.replay("job", "past", "");
    let sections = server.items("datasets/past/sections?layer=41", 100).await;
    for (section, band) in sections.iter().zip(preview["sections"].as_array().unwrap()) {
        assert!(
            (section["expected"]["high"].as_f64().unwrap() - band["high"].as_f64().unwrap()).abs()
                < 1.0
        );
    }

    let request = json!({ "sections": sections[..20], "power_w": 195, "speed_mm_s": 800 });
    assert_alike(
        &server
            .send(Method::POST, "emission/forecasts", request)
            .await
            .ok(),
        &sections[20]["forecast"],
    );
}

#[tokio::test]
async fn a_layer_that_is_sent_again_has_its_alarms_once() {
    let server = Server::start().await;
    server.write_layers("job", healthy(1..=9));
    server.replay("job", "live", READING);
    let path = "datasets/live/parts/1/layers/10/readings";
    let send = async |factor: f32, options: &str| {
        server
            .post(
                &format!("{path}?offset=0&end=true{options}"),
                text(&scaled(&readings(10), factor)),
            )
            .await
            .ok()
    };
    let states = async || -> Vec<Value> {
        server
            .items("events?kind=alarm", 10)
            .await
            .iter()
            .map(|event| event["data"]["state"].clone())
            .collect()
    };
    send(1.4, "").await;
    let first = server.items("alarms", 10).await;
    server.send(Method::DELETE, path, Value::Null).await.ok();
    send(1.4, "").await;
    assert_eq!(
        (server.items("alarms", 10).await, first.len()),
        (first.clone(), 1)
    );
    assert_eq!(states().await, ["raised", "cleared"]);

    send(1.0, "&replace=true").await;
    assert_eq!(states().await, ["raised", "cleared", "withdrawn"]);
    assert_eq!(server.raised("live").await, []);

    // What someone has decided on is never withdrawn.
    send(1.4, "&replace=true").await;
    let id = server.items("alarms", 10).await[0]["id"].take();
    let dispositions = format!("alarms/{}/dispositions", id.as_str().unwrap());
    server
        .send(
            Method::POST,
            &dispositions,
            json!({ "decision": "rejected" }),
        )
        .await
        .ok();
    send(1.0, "&replace=true").await;
    assert_eq!(
        server.get("parts/1?job=live").await.ok()["evaluation"],
        "NotOK"
    );
    server
        .post(&format!("{path}?offset=5&replace=true"), "1\n")
        .await
        .problem(400, "invalid_request");
}

#[tokio::test]
async fn a_pyrometer_that_fails_in_the_middle_of_a_layer_is_called_a_sensor_fault() {
    let server = Server::start().await;
    server.simulate("job", "--layers 12 --episode-rate 0");
    std::fs::copy(
        server.path("job/parameters.csv"),
        server.path("parameters.csv"),
    )
    .unwrap();
    type Fault = fn(usize, i32) -> i32;
    let faults: [(u32, Fault); 5] = [
        (7, |_, _| 0),
        (8, |row, _| 755 + (row * 7919 % 61) as i32),
        (9, |_, _| 870),
        (10, |_, value| value / 2),
        (11, |_, _| 4095),
    ];
    for (layer, fault) in faults {
        let path = format!("job/{SENSOR}/1/{}.pcd", f64::from(3 * layer) / 100.0);
        let file = std::fs::read_to_string(server.path(&path)).unwrap();
        let rows: Vec<&str> = file.lines().collect();
        let mut changed = rows[..rows.len() / 2].join("\n") + "\n";
        for (row, text) in rows.iter().enumerate().skip(rows.len() / 2) {
            let cells: Vec<&str> = text.split(' ').collect();
            let value = fault(row, cells[2].parse().unwrap());
            changed += &format!("{} {} {value} {value}\n", cells[0], cells[1]);
        }
        server.write(&path, changed);
    }
    server.replay("job", "live", "--section-readings 250");
    let raised = server.raised("live").await;
    let sensor_layers = raised
        .iter()
        .filter(|(_, kind, _)| kind == "sensor")
        .map(|(layer, ..)| *layer);
    assert_eq!(
        sensor_layers.collect::<std::collections::BTreeSet<_>>(),
        (7..=11).collect(),
        "{raised:?}"
    );
    assert!(
        raised
            .iter()
            .all(|(layer, kind, _)| *layer != 11 || kind != "hot"),
        "{raised:?}"
    );
}
