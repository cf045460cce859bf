//! `meltwatch watch`, through all that a night may bring.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use nix::sys::signal::{Signal, kill};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::builds::{CUTTING, SENSOR};
use crate::support::series::{PARAMETERS, READING, readings, scaled, text};
use crate::support::{Server, eventually};

/// A `watch` of the folder `job` into the dataset `live`, which runs until it is stopped.
struct Watch {
    process: Child,
    output: BufReader<ChildStdout>,
}

impl Watch {
    fn start(server: &Server) -> Self {
        let mut command = server.command(&format!(
            "watch job --dataset live --parameters parameters.csv {READING}"
        ));
        let mut process = command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        Self {
            output: BufReader::new(process.stdout.take().unwrap()),
            process,
        }
    }

    #[track_caller]
    fn prints(&mut self, wanted: &str) {
        let found = (&mut self.output)
            .lines()
            .any(|line| line.unwrap().contains(wanted));
        assert!(found, "watch ended without printing {wanted}");
    }

    fn stop(&mut self) -> bool {
        kill(
            nix::unistd::Pid::from_raw(self.process.id().cast_signed()),
            Signal::SIGINT,
        )
        .unwrap();
        self.process.wait().unwrap().success()
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn write_healthy(server: &Server, layers: std::ops::RangeInclusive<u32>) {
    server.write_layers("job", layers.map(|layer| (layer, readings(layer))));
}

fn append(server: &Server, name: &str, text: &str) {
    std::fs::File::options()
        .append(true)
        .open(server.path(name))
        .unwrap()
        .write_all(text.as_bytes())
        .unwrap();
}

/// Finishes the watch, and compares its dataset with an import of the folder as it is now.
async fn assert_equals_import(server: &Server) {
    server.replay("job", "live", READING);
    server.run(&format!(
        "import emission imported job --parameters parameters.csv {READING}"
    ));
    let means = async |dataset| -> Vec<Value> {
        server
            .sections(dataset)
            .await
            .iter()
            .map(|section| json!([section["layer"], section["mean"]]))
            .collect()
    };
    assert!(means("live").await == means("imported").await);
}

async fn problems(server: &Server) -> String {
    Value::from(server.items("datasets/live/problems", 2).await).to_string()
}

#[tokio::test]
async fn watch_follows_growing_files_through_its_own_restart() {
    let server = Server::start().await;
    // Neither the scale nor the parts' places are given, so the stream must measure both.
    server.simulate("job", "--layers 3 --dialect bare --one-file");
    server.import_build("imported", "job");
    let source =
        |name: &str| std::fs::read(server.path(&format!("job/{SENSOR}/{name}.pcd"))).unwrap();
    let line = format!("watch machine --dataset live --parameters job/parameters.csv {CUTTING}");
    let has = async |layer: usize, bytes: usize| {
        eventually(async || {
            (serde_json::from_slice::<Value>(&server.get("datasets/live/recordings").await.bytes)
                .ok()?[layer - 1]["received_bytes"]
                == bytes)
                .then_some(())
        })
        .await
    };

    server.write(
        &format!("machine/{SENSOR}/0.03.pcd"),
        &source("0.03")[..100_001],
    );
    let mut watch = server.command(&line).spawn().unwrap();
    has(1, 100_001).await;
    let mut growing = std::fs::File::options()
        .append(true)
        .open(server.path(&format!("machine/{SENSOR}/0.03.pcd")))
        .unwrap();
    growing.write_all(&source("0.03")[100_001..]).unwrap();
    server.write(
        &format!("machine/{SENSOR}/0.06.pcd"),
        &source("0.06")[..200_003],
    );
    has(2, 200_003).await;
    watch.kill().unwrap();
    watch.wait().unwrap();

    for name in ["0.06", "0.09"] {
        server.write(&format!("machine/{SENSOR}/{name}.pcd"), source(name));
    }
    assert!(
        server
            .command(&format!("{line} --until-idle-s 0.2"))
            .status()
            .unwrap()
            .success()
    );
    assert!(server.sections("live").await == server.sections("imported").await);
    server.run("recut live --section-readings 300");
}

#[tokio::test]
async fn a_layer_waits_for_its_last_bytes_and_one_that_grows_or_is_rewritten_is_sent_anew() {
    let server = Server::start().await;
    write_healthy(&server, 1..=12);
    let hot = text(&scaled(&readings(10), 1.4));
    let (early, late) = hot.split_at(1001);
    server.write("job/1/layer10.csv", early);
    let mut watch = Watch::start(&server);
    watch.prints("layer 9 has ended");
    append(&server, "job/1/layer10.csv", late);
    watch.prints("layer 11 has ended");
    let alarms = server.items("alarms", 10).await;
    assert_eq!(
        (alarms.len(), &alarms[0]["layer"], &alarms[0]["kind"]),
        (1, &json!(10), &json!("hot"))
    );

    append(&server, "job/1/layer10.csv", &"300\n320\n".repeat(15));
    watch.prints("has grown since its layer ended");
    watch.prints("layer 10 has ended");
    assert_eq!(server.items("alarms", 10).await[0]["id"], alarms[0]["id"]);

    // The same length and the same start, so that only the checksum can tell.
    server.write(
        "job/1/layer8.csv",
        text(&[&readings(8)[..900], &readings(7)[900..]].concat()),
    );
    watch.prints("layer8.csv: it was rewritten");
    watch.prints("layer 8 has ended");
    assert!(watch.stop());
    assert_equals_import(&server).await;
}

#[tokio::test]
async fn a_restart_picks_up_what_changed_meanwhile_and_keeps_a_limit() {
    let server = Server::start().await;
    write_healthy(&server, 1..=6);
    server.write("job/1/layer6.csv", text(&readings(6)[..300]));
    server.replay("job", "live", READING);
    assert_eq!(server.raised("live").await[0].2, "few_readings");
    let limited = json!({ "power_w": 195, "speed_mm_s": 800, "limit": 900 });
    server
        .send(Method::PUT, "datasets/live/parts/1", limited)
        .await
        .ok();

    write_healthy(&server, 6..=7);
    server.write("job/1/layer2.csv", text(&readings(22)));
    assert!(
        server
            .replay("job", "live", READING)
            .contains("Withdrawn, since the layer's new readings")
    );
    assert_equals_import(&server).await;
    assert_eq!(server.raised("live").await, []);
    assert_eq!(
        server.get("datasets/live/parts").await.ok()["parts"][0]["limit"],
        900.0
    );
    assert!(
        server
            .replay("job", "live", READING)
            .contains("Ended in this run: 0")
    );

    let before = server.sections("live").await;
    server.write_layers("job", (1..=7).map(|layer| (layer, readings(100 + layer))));
    let message =
        server.fail("watch job --dataset live --parameters parameters.csv --until-idle-s 0.1");
    assert!(
        message.contains("another build needs another dataset"),
        "{message}"
    );
    assert!(server.sections("live").await == before);
}

#[tokio::test]
async fn a_new_build_in_the_same_folder_overwrites_nothing() {
    let server = Server::start().await;
    write_healthy(&server, 1..=3);
    let mut watch = Watch::start(&server);
    watch.prints("layer 2 has ended");
    let before = server.items("datasets/live/sections?layer=1", 100).await;
    std::fs::remove_dir_all(server.path("job/1")).unwrap();
    server.write("job/1/layer1.csv", text(&readings(101)));
    assert!(!watch.process.wait().unwrap().success());

    write_healthy(&server, 2..=3);
    let message =
        server.fail("watch job --dataset live --parameters parameters.csv --until-idle-s 0.1");
    assert!(message.contains("seems to hold a new build"), "{message}");
    assert!(server.items("datasets/live/sections?layer=1", 100).await == before);
}

#[tokio::test]
async fn bad_rows_and_stray_files_are_reported_and_cost_only_themselves() {
    let server = Server::start().await;
    write_healthy(&server, 1..=4);
    let whole = text(&readings(2));
    let middle = whole[2000..].find('\n').unwrap() + 2001;
    server.write(
        "job/1/layer2.csv",
        format!("{}NaN\n12;7\n{}", &whole[..middle], &whole[middle..]),
    );
    for stray in [
        "1/layer1 - Copy.csv",
        "1/layer01.csv",
        "9/layer1.csv",
        "old/layer5.csv",
        "1/layer8.csv.gz",
        "1/layer9",
        "1/0.02.pcd",
    ] {
        server.write(&format!("job/{stray}"), text(&readings(50)));
    }
    std::os::unix::fs::symlink("nowhere", server.path("job/1/layer6.csv")).unwrap();

    for _ in 0..2 {
        assert!(
            server
                .replay("job", "live", READING)
                .contains("Layer files: 4.")
        );
    }
    let recordings = server.get("datasets/live/recordings").await.ok();
    assert!(
        recordings
            .as_array()
            .unwrap()
            .iter()
            .all(|file| file["tally"]["readings"] == 1000),
        "{recordings}"
    );
    assert_eq!(
        [&recordings[1]["skipped_rows"], &recordings[3]["layer"]],
        [2, 4]
    );
    let problems = problems(&server).await;
    for reported in [
        "NaN",
        "Copy.csv",
        "layer01.csv",
        "part 9 has no parameters",
        "job/old",
        "layer6.csv",
        ".gz files",
        "without an extension",
        "0.02.pcd",
    ] {
        assert_eq!(
            problems.matches(reported).count(),
            1,
            "{reported}: {problems}"
        );
    }
    assert!(!server.items("events?kind=problem", 100).await.is_empty());

    // A layer that is lost fails the command, once the others are in.
    server.write("job/1/layer5.csv", "colour\n7\n");
    write_healthy(&server, 7..=7);
    let message =
        server.fail("watch job --dataset live --parameters parameters.csv --until-idle-s 0.1");
    assert!(
        message.contains("1 of 6 layer files could not be sent"),
        "{message}"
    );
    assert_eq!(
        server
            .get("datasets/live/recordings")
            .await
            .ok()
            .as_array()
            .unwrap()
            .last()
            .unwrap()["layer"],
        7
    );
}

#[tokio::test]
async fn a_service_that_is_down_and_a_share_that_drops_are_waited_for() {
    let mut server = Server::start().await;
    write_healthy(&server, 1..=3);
    server.stop(Signal::SIGTERM);
    let mut watch = Watch::start(&server);
    watch.prints("Waiting for the service");
    let server = server.another(&["--listen", server.url.trim_start_matches("http://")]);
    watch.prints("layer 2 has ended");

    std::fs::rename(server.path("job"), server.path("away")).unwrap();
    eventually(async || {
        problems(&server)
            .await
            .contains("the folder cannot be read")
            .then_some(())
    })
    .await;
    server.write("away/1/layer4.csv", text(&readings(4)));
    std::fs::rename(server.path("away"), server.path("job")).unwrap();
    watch.prints("layer 3 has ended");
    assert!(watch.stop());
    assert_equals_import(&server).await;
}

#[tokio::test]
async fn watching_nothing_is_an_error() {
    let server = Server::start().await;
    write_healthy(&server, 1..=2);
    server.write("empty/notes.md", "");
    server.write(&format!("machine/{SENSOR}/1/0.03.pcd"), "1 2 3 3\n");
    for (arguments, message) in [
        ("empty --until-idle-s 0.1", "there was nothing to watch"),
        ("nowhere", "is not a folder"),
        ("job --process stel", "there is no process stel"),
        (
            "machine --pyrometer 2",
            "pyrometer 2 has no files, but pyrometer 1 has",
        ),
        ("job --pyrometer 2", "leave out --pyrometer"),
        ("job", "none of the files can be followed"),
    ] {
        let found = server.fail(&format!(
            "watch --dataset live --parameters parameters.csv {arguments}"
        ));
        assert!(found.contains(message), "{arguments}: {found}");
    }
    assert_eq!(server.items("processes", 10).await.len(), 1);
}

#[tokio::test]
async fn layers_that_nothing_could_check_are_unmonitored_and_fail_the_watch() {
    let server = Server::start().await;
    write_healthy(&server, 1..=2);
    server.simulate("fast", "--layers 2");
    for layer in 1..=2 {
        server.write(
            &format!("off/1/layer{layer}.csv"),
            format!("status,area_px\n{}", "0,230\n".repeat(500)),
        );
        server.write(&format!("blank/1/layer{layer}.csv"), "area_px\n");
        server.write(
            &format!("broken/1/layer{layer}.csv"),
            format!("area_px\n{}", "NaN\n".repeat(500)),
        );
    }
    for (folder, options, reason) in [
        (
            "off",
            format!("parameters.csv {READING}"),
            "the beam was off for 500",
        ),
        (
            "blank",
            format!("parameters.csv {READING}"),
            "it has no readings",
        ),
        (
            "broken",
            format!("parameters.csv {READING}"),
            "500 of its 500 rows could not be read",
        ),
        (
            "fast",
            "fast/parameters.csv --sample-rate-hz 2000".into(),
            "give the real --sample-rate-hz",
        ),
    ] {
        let message = server.fail(&format!(
            "watch {folder} --dataset {folder} --until-idle-s 0.1 --parameters {options}"
        ));
        assert!(
            message.contains("no layer was monitored"),
            "{folder}: {message}"
        );
        let monitoring =
            server.get(&format!("datasets/{folder}/layers")).await.ok()[1]["monitoring"].take();
        assert!(
            monitoring["by"] == "none" && monitoring["reason"].to_string().contains(reason),
            "{monitoring}"
        );
    }

    server.run(&format!(
        "import emission imported job --parameters parameters.csv {READING}"
    ));
    let message =
        server.fail("watch job --dataset imported --parameters parameters.csv --until-idle-s 0.1");
    assert!(message.contains("from an import"), "{message}");
}

#[tokio::test]
async fn missing_layers_are_reported_and_an_emptied_file_replaces_nothing() {
    let server = Server::start().await;
    write_healthy(&server, 1..=2);
    write_healthy(&server, 5..=6);
    let import = server.run(&format!(
        "import emission imported job --parameters parameters.csv {READING}"
    ));
    assert_eq!(
        import["report"]["missing_layers"]["examples"],
        json!(["layers 3 to 4 of part 1"])
    );

    server.write(
        "job/1/layer6.csv",
        text(&readings(6)).replacen('\n', &format!("\n{}", "NaN\n".repeat(250)), 1),
    );
    let printed = server.replay("job", "live", READING);
    assert!(
        printed.contains("no file for layers 3 to 4") && printed.contains("Rows skipped: 250"),
        "{printed}"
    );

    write_healthy(&server, 30..=30);
    server.write("parameters.csv", format!("{PARAMETERS}2,195,800\n"));
    let printed = server.replay("job", "live", READING);
    assert!(
        printed.contains("the 16 layers below it are missing"),
        "{printed}"
    );
    assert!(
        printed.contains("part 2: it is listed, but none of its layers has come"),
        "{printed}"
    );

    let before = server.sections("live").await;
    server.write("job/1/layer2.csv", "");
    assert!(
        server
            .replay("job", "live", READING)
            .contains("its layer stays as it was")
    );
    for no_readings in ["area_px\n", "foo\n1\n2\n", &"\0".repeat(5000)] {
        server.write("job/1/layer2.csv", no_readings);
        server.fail("watch job --dataset live --parameters parameters.csv --until-idle-s 0.1");
    }
    assert!(server.sections("live").await == before);
    let layers = server.get("datasets/live/layers?layer=6").await.ok();
    assert!(
        layers[0]["monitoring"]["reason"]
            .to_string()
            .contains("250 of its rows"),
        "{layers}"
    );
}

#[tokio::test]
async fn a_refused_file_is_taken_up_once_it_is_mended_and_a_deleted_open_one_fails_the_watch() {
    let server = Server::start().await;
    write_healthy(&server, 1..=3);
    let utf_16: Vec<u8> = "\u{feff}area_px\n230\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    server.write("job/1/layer2.csv", utf_16);
    let mut watch = Watch::start(&server);
    watch.prints("UTF-16 cannot be streamed");
    write_healthy(&server, 2..=2);
    watch.prints("layer2.csv is monitored again");
    watch.prints("layer 2 has ended");
    assert!(watch.stop());

    std::fs::remove_file(server.path("job/1/layer3.csv")).unwrap();
    let message =
        server.fail("watch job --dataset live --parameters parameters.csv --until-idle-s 0.1");
    assert!(
        message.contains("a layer's file went before the layer had ended"),
        "{message}"
    );
    assert!(problems(&server).await.contains("its file is gone"));

    let below_the_plate = server
        .post(
            "datasets/live/parts/1/layers/-1/readings?offset=0",
            "area_px\n",
        )
        .await;
    assert_eq!(below_the_plate.status, 400);
}
