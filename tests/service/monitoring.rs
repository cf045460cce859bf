//! Readings without positions, previews, and the record of how each layer was monitored.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::support::builds::{SENSOR_FOLDER, SHORT_SECTIONS, layer_file_name};
use crate::support::series::{Alarm, READ_OPTIONS, layer_csv, readings, scaled};
use crate::support::{Server, ValueExt, assert_alike, pluck};

/// What monitored each layer of a dataset: `model`, `history` or `none`.
async fn monitored_by(server: &Server, dataset: &str) -> Vec<Value> {
    let layers = server.get(&format!("datasets/{dataset}/layers")).await.ok();
    pluck(layers.array(), "/monitoring/by")
}

/// Starts a server with the dataset `past` of 40 layers, and a champion that is trained on it.
async fn server_with_champion() -> Server {
    let server = Server::start().await;
    server.write_healthy_layers("past", 1..=40);
    server.import_layers("past", "past");
    server.run("train emission --dataset past --set fit.epochs=2 --set hidden_units=4 --promote");
    server
}

#[tokio::test]
async fn beam_on_readings_lose_only_their_dark_starts_or_are_refused() {
    let server = Server::start().await;
    server.write_healthy_layers("job", 1..=3);
    server.write("job/notes.csv", "shift,hours\n1,8\n");

    // The import says which option is missing or cannot apply.
    let import = "import emission build job --parameters parameters.csv";
    server.assert_fails(import, "name it with --column emission=HEADING");
    server.assert_fails(
        &format!("{import} --column emission=area_px"),
        "give --sample-rate-hz",
    );
    server.assert_fails(
        &format!("{import} {READ_OPTIONS} --keep 0,0,1,1"),
        "need readings with positions",
    );

    // Each layer loses the first reading of its ten tracks, which leaves 39 whole sections.
    let report = server.run(&format!("{import} {READ_OPTIONS}"))["report"].take();
    assert_eq!(report["section_readings"], 25);
    assert_eq!(report["tally"]["dark"], 3 * 10);
    assert_eq!(report["sections"], 3 * 39);

    let sections = server.sections("build").await;
    assert_eq!(sections[0]["x_mm"], Value::Null);
    assert_eq!(sections[0]["first_reading"], 1);
    let sample_path = "datasets/build/parts/1/layers/1/readings";
    let sample = server.get(sample_path).await.ok();
    assert_eq!(sample["x_mm"], json!([]));
    assert_eq!(sample["kept"][0], false);
    assert_eq!(sample["kept"][1], true);

    // The dataset remembers how its files are read.
    server.write_healthy_layers("more", 4..=4);
    assert_eq!(server.run("import emission build more")["layers"], 4);

    // At 2 kHz a track may have only 8 readings. Cleaning mistakes such tracks, which run back and
    // forth, for the jitter of a parked scanner, unless it is told the sample rate.
    let mut csv = "x_mm,y_mm,emission\n".to_owned();
    for index in 0..4000_i32 {
        let x_mm = f64::from((index % 16 - 8).abs()) * 0.4;
        let y_mm = f64::from(index / 8) * 0.01;
        let emission = 200 + index % 7;
        csv += &format!("{x_mm:.1},{y_mm:.2},{emission}\n");
    }
    server.write("xy.csv", csv);
    let import = "import emission xy xy.csv --parameters parameters.csv --section-readings 25";
    server.assert_fails(import, "give the real --sample-rate-hz");
    let imported = server.run(&format!("{import} --sample-rate-hz 2000"));
    assert_eq!(imported["report"]["tally"]["in_sections"], 4000);
}

#[tokio::test]
async fn alarms_need_no_model_and_each_layer_records_how_it_was_monitored() {
    let server = Server::start().await;
    let mut layers: BTreeMap<_, _> = (1..=16).map(|layer| (layer, readings(layer))).collect();
    layers.insert(10, scaled(&readings(10), 1.4));
    layers.insert(12, scaled(&readings(12), 0.4));
    layers.get_mut(&14).unwrap()[500..].fill(0.0);
    layers.insert(15, Vec::new());
    server.write_layers("job", layers);

    let printed = server.watch_until_idle("job", "live", READ_OPTIONS);
    assert!(printed.contains("layer 1: NOT MONITORED"), "{printed}");
    assert!(printed.contains("1 hot, 1 cold, 2 sensor"), "{printed}");

    let alarms = server.raised_alarms("live").await;
    let kinds: Vec<_> = alarms
        .iter()
        .map(|alarm| (alarm.layer, alarm.kind.as_str()))
        .collect();
    assert_eq!(
        kinds,
        [(10, "hot"), (12, "cold"), (14, "sensor"), (15, "sensor")]
    );

    // The recorded alarms, which are listed newest first, are the same as the dataset's.
    let mut recorded = server.items("alarms", 10).await;
    recorded.reverse();
    let of_dataset = server.items("datasets/live/alarms", 1).await;
    assert_alike(&recorded.into(), &of_dataset.into());

    // The layers below monitor each layer, except for the first and the empty one.
    let monitors = monitored_by(&server, "live").await;
    let expected: Vec<&str> = (1..=16)
        .map(|layer| match layer {
            1 | 15 => "none",
            _ => "history",
        })
        .collect();
    assert_eq!(monitors, expected);

    // Events and metrics tell of layers that no model monitored.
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
    let unmonitored = r#"meltwatch_layers_total{process="default",monitored_by="none"} 2"#;
    assert!(metrics.contains(unmonitored), "{metrics}");

    // A recut does not change the record.
    server.run("recut live --section-readings 50");
    assert_eq!(monitored_by(&server, "live").await, monitors);
}

#[tokio::test]
async fn a_live_dataset_is_monitored_by_the_champion_or_says_why_not() {
    let server = server_with_champion().await;
    server.write_healthy_layers("job", 1..=4);

    // A new dataset takes its sample rate and its section length from the champion.
    let printed = server.watch_until_idle("job", "live", "--column emission=area_px");
    assert!(printed.contains("25 readings, at 2000 Hz"), "{printed}");
    assert!(printed.contains("model version 1"), "{printed}");
    assert_eq!(monitored_by(&server, "live").await, ["model"; 4]);
    assert!(server.items("events?kind=monitoring", 10).await.is_empty());

    // The champion cannot monitor sections of another length.
    let options = "--column emission=area_px --section-readings 50";
    server.watch_until_idle("job", "coarse", options);
    let layers = server.get("datasets/coarse/layers").await.ok();
    let monitoring = &layers[3]["monitoring"];
    assert_eq!(monitoring["by"], "history");
    let reason = monitoring["reason"].string();
    assert!(reason.contains("knows sections of 25 readings"), "{reason}");

    // It notices a build that is too hot from its first layer on.
    let hot_layers = (1..=4).map(|layer| (layer, scaled(&readings(layer), 1.25)));
    server.write_layers("hot", hot_layers);
    server.watch_until_idle("hot", "hot", READ_OPTIONS);
    let expected = Alarm {
        layer: 1,
        kind: "hot".into(),
        cause: "reference".into(),
    };
    assert_eq!(server.raised_alarms("hot").await[0], expected);

    // It does not monitor a part whose power is outside its training range.
    let parameters = json!({ "power_w": 400, "speed_mm_s": 800 });
    let path = "datasets/strong/parts/1?column=emission=area_px";
    server.put_json(path, &parameters).await.ok();
    let path = "datasets/strong/parts/1/layers/1/readings?offset=0";
    let receipt = server.post(path, layer_csv(&readings(1))).await.ok();
    assert_eq!(receipt["monitoring"]["by"], "none");
    let reason = receipt["monitoring"]["reason"].string();
    assert!(reason.contains("training range: power_w"), "{receipt}");
}

#[tokio::test]
async fn a_preview_has_the_bands_that_the_layer_gets_when_it_is_streamed() {
    let server = server_with_champion().await;

    // The preview of an even layer has the warm stretch of the even layers below it.
    let preview = server.run("preview --dataset past --part 1 --layer 42");
    let means = pluck(preview["sections"].array(), "/mean");
    let means: Vec<f64> = means.iter().map(Value::number).collect();
    assert_eq!(means.len(), 39);
    assert_eq!(preview["model"]["version"], 1);
    assert!(means[25] > 242.0 && means[10] < 238.0, "{means:?}");

    for (options, message) in [
        ("--part 1 --layer 1", "needs an ended layer"),
        ("--part 1 --layer 99", "needs an ended layer"),
        ("--part 2 --layer 41", "part 2 has no parameters"),
    ] {
        server.assert_fails(&format!("preview --dataset past {options}"), message);
    }

    // A stream continues the imported dataset, and its layer gets the previewed bands.
    let preview = server.run("preview --dataset past --part 1 --layer 41");
    server.write_healthy_layers("job", 41..=41);
    server.watch_until_idle("job", "past", "");
    let sections = server.items("datasets/past/sections?layer=41", 100).await;
    for (section, band) in sections.iter().zip(preview["sections"].array()) {
        let difference = section["expected"]["high"].number() - band["high"].number();
        assert!(difference.abs() < 1.0);
    }

    // Sections without positions can be sent for a forecast too.
    let request = json!({ "sections": sections[..20], "power_w": 195, "speed_mm_s": 800 });
    let forecast = server.post_json("emission/forecasts", &request).await.ok();
    assert_alike(&forecast, &sections[20]["forecast"]);
}

#[tokio::test]
async fn a_layer_that_is_sent_again_has_its_alarms_once() {
    let server = Server::start().await;
    server.write_healthy_layers("job", 1..=9);
    server.watch_until_idle("job", "live", READ_OPTIONS);
    let healthy = readings(10);
    let hot = scaled(&healthy, 1.4);
    let path = "datasets/live/parts/1/layers/10/readings";
    let whole_layer = format!("{path}?offset=0&end=true");
    let event_states = async || {
        let events = server.items("events?kind=alarm", 10).await;
        pluck(&events, "/data/state")
    };

    // The same hot readings, sent again after a deletion, raise no second alarm.
    server.post(&whole_layer, layer_csv(&hot)).await.ok();
    let alarms = server.items("alarms", 10).await;
    assert_eq!(alarms.len(), 1);
    server.delete(path).await.ok();
    server.post(&whole_layer, layer_csv(&hot)).await.ok();
    assert_eq!(server.items("alarms", 10).await, alarms);
    assert_eq!(event_states().await, ["raised", "cleared"]);

    // Healthy readings in their place withdraw the alarm.
    server.send_layer("live", "1", 10, &healthy).await.ok();
    assert_eq!(event_states().await, ["raised", "cleared", "withdrawn"]);
    assert_eq!(server.raised_alarms("live").await, []);

    // An alarm with a disposition is never withdrawn.
    server.send_layer("live", "1", 10, &hot).await.ok();
    let alarm = server.items("alarms", 10).await.remove(0);
    let alarm_path = format!("alarms/{}", alarm["id"].string());
    server.decide(&alarm_path, "rejected").await;
    server.send_layer("live", "1", 10, &healthy).await.ok();
    let part = server.get("parts/1?job=live").await.ok();
    assert_eq!(part["evaluation"], "NotOK");

    // A replacement must start at offset 0.
    let from_middle = format!("{path}?offset=5&replace=true");
    let answer = server.post(&from_middle, "1\n").await;
    answer.problem(400, "invalid_request");
}

#[tokio::test]
async fn a_closed_part_keeps_the_alarm_of_a_layer_that_is_sent_again() {
    let server = Server::start().await;
    server.write_healthy_layers("job", 1..=9);
    server.watch_until_idle("job", "live", READ_OPTIONS);
    let hot = scaled(&readings(10), 1.4);
    server.send_layer("live", "1", 10, &hot).await.ok();
    let counts = json!({ "expected_layers": 10 });
    server
        .post_json("parts/1/close?job=live", &counts)
        .await
        .ok();

    server.send_layer("live", "1", 10, &readings(10)).await.ok();

    let part = server.get("parts/1?job=live").await.ok();
    assert_eq!(part["evaluation"], "NotDecidable");
    assert_eq!(part["counts"]["alarms"], 1);
}

/// Gives what a faulty pyrometer reads, from the line's index and the true value.
type Fault = fn(usize, i32) -> i32;

/// A simulated layer's file with `fault` applied to its second half.
fn with_fault(file: &str, fault: Fault) -> String {
    let lines: Vec<&str> = file.lines().collect();
    let middle = lines.len() / 2;
    let mut changed = lines[..middle].join("\n") + "\n";
    for (index, line) in lines.iter().enumerate().skip(middle) {
        let cells: Vec<&str> = line.split(' ').collect();
        let value = fault(index, cells[2].parse().unwrap());
        changed += &format!("{} {} {value} {value}\n", cells[0], cells[1]);
    }
    changed
}

#[tokio::test]
async fn a_pyrometer_that_fails_in_the_middle_of_a_layer_raises_a_sensor_alarm() {
    let server = Server::start().await;
    server.simulate_build("job", "--layers 12 --episode-rate 0");
    server.write("parameters.csv", server.read("job/parameters.csv"));

    let dead: Fault = |_, _| 0;
    let only_noise: Fault = |index, _| 755 + (index * 7919 % 61) as i32;
    let stuck: Fault = |_, _| 870;
    let weakened: Fault = |_, value| value / 2;
    let saturated: Fault = |_, _| 4095;
    for (layer, fault) in [
        (7, dead),
        (8, only_noise),
        (9, stuck),
        (10, weakened),
        (11, saturated),
    ] {
        let path = format!("job/{SENSOR_FOLDER}/1/{}", layer_file_name(layer));
        server.write(&path, with_fault(&server.read_text(&path), fault));
    }

    server.watch_until_idle("job", "live", SHORT_SECTIONS);
    let alarms = server.raised_alarms("live").await;
    let layers_with = |kind: &str| -> BTreeSet<u32> {
        let of_kind = alarms.iter().filter(|alarm| alarm.kind == kind);
        of_kind.map(|alarm| alarm.layer).collect()
    };
    assert_eq!(layers_with("sensor"), (7..=11).collect(), "{alarms:?}");
    // A saturated sensor is not mistaken for overheating.
    assert!(!layers_with("hot").contains(&11), "{alarms:?}");
}
