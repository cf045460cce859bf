//! What an import makes of an upload: roles of files and columns, dry runs, identity and changes.

use rustix::process::Signal;
use serde_json::{Value, json};
use sqlx::{Connection, PgConnection};

use crate::support::archives::zip;
use crate::support::frames::{Picture, good_csv, good_frame, in_field, to_csv};
use crate::support::series::{READ_OPTIONS, layer_csv, readings};
use crate::support::{Server, ValueExt, pluck, wait_until};

impl Server {
    /// Writes `Frame_1.csv`, `Frame_2.csv` and so on to `folder`, one for each seed.
    fn write_frames(&self, folder: &str, seeds: &[u64]) {
        for (index, &seed) in seeds.iter().enumerate() {
            self.write(&format!("{folder}/Frame_{}.csv", index + 1), good_csv(seed));
        }
    }

    /// The report of a dry run that must end with a refusal.
    fn refused_dry_run(&self, line: &str) -> Value {
        let output = self
            .command(line)
            .args(["--dry-run", "--json"])
            .output()
            .unwrap();
        assert_eq!(output.status.code(), Some(1));
        let mut result: Value = serde_json::from_slice(&output.stdout).unwrap();
        result["report"].take()
    }
}

fn changes(result: &Value) -> &[Value] {
    result["report"]["changes"]["examples"].array()
}

#[tokio::test]
async fn a_dry_run_shows_the_reading_and_stores_nothing() {
    let server = Server::start().await;
    server.write_frames("wall", &[1, 2]);
    server.write(
        "wall/ct.csv",
        "Bild;Label;Pore size (µm);Who\n1;bad;240;me\n2;good;;me\n",
    );
    let import = "import frames wall wall --labels wall/ct.csv";

    let refused = server.refused_dry_run(import);
    assert_eq!(refused["refusal"]["field"], "frame");
    assert_eq!(
        refused["tables"][0]["first_rows"][0],
        json!(["1", "bad", "240", "me"])
    );

    let import = format!("{import} --column frame=Bild");
    let printed = server.command(&import).arg("--dry-run").output().unwrap();
    let printed = String::from_utf8(printed.stdout).unwrap();
    for expected in [
        "would add 2 frames",
        "Pore size (µm) → pore_size_mm, read in µm",
        "ignored: Who",
        "1    | bad   | 240",
        "wall/ct.csv: it is a copy of ct.csv",
    ] {
        assert!(printed.contains(expected), "{printed}");
    }
    assert!(server.items("datasets", 10).await.is_empty());
    assert!(server.items("jobs", 10).await.is_empty());
    assert_eq!(server.items("jobs?dry_runs=true", 10).await.len(), 2);

    // The dataset remembers the heading, and a table alone reports what it changes.
    server.run(&import);
    server.write("later.csv", "Bild;Label\n2;bad\n");
    let later = server.run("import frames wall --labels later.csv");
    assert_eq!(changes(&later), ["Frame_2.csv: label from good to bad"]);
    assert_eq!(server.items("jobs", 10).await[0]["dataset"], "wall");
}

#[tokio::test]
async fn a_table_among_the_frames_is_used_if_it_is_the_only_one() {
    let server = Server::start().await;
    server.write_frames("wall", &[1, 2]);
    server.write("wall/labels.csv", "frame,label\n1,bad\n");
    server.write("wall/old.csv", "frame,label\n2,bad\n");
    server.write("wall/0.03.pcd", "1 2 800 800\n");
    server.write("wall/pixels.csv", "x,y,temperature\n0,0,1500\n0,1,1600\n");
    let mut workbook = rust_xlsxwriter::Workbook::new();
    workbook.add_worksheet().write(0, 0, "Costs").unwrap();
    server.write("wall/costs.xlsx", workbook.save_to_buffer().unwrap());
    server.assert_fails("import frames wall wall", "choose with --labels");

    std::fs::remove_file(server.path("wall/old.csv")).unwrap();
    let imported = server.run("import frames wall wall");
    assert_eq!(imported["frames"], 2);
    assert_eq!(imported["porous"], 1);
    let files = imported["report"]["file_roles"].array();
    assert_eq!(
        pluck(files, "/name"),
        [
            "wall/labels.csv",
            "wall/0.03.pcd",
            "wall/costs.xlsx",
            "wall/pixels.csv"
        ]
    );
    assert_eq!(
        json!(pluck(files, "/role")),
        json!(["labels", null, null, null])
    );
}

#[tokio::test]
async fn a_frame_must_be_like_the_others() {
    let server = Server::start().await;
    server.write_frames("sizes", &[1, 2]);
    let whole_field = in_field(&good_frame(3), 0, 0, |_, _| 1000.0);
    server.write("sizes/Frame_0.csv", to_csv(&whole_field));
    server.assert_fails("import frames wall sizes", "Frame_0.csv: it has 752 × 480");

    server.write_frames("kinds", &[1, 2]);
    server.write("kinds/plot.png", Picture::GreyPng.encode(&good_frame(3)));
    server.assert_fails(
        "import frames wall kinds",
        "plot.png: it has 201 × 200 levels",
    );

    server.write_frames("tables", &[1, 2]);
    server.write("tables/ct.csv", "Bild,Befund\n1,0\n2,1\n3,0\n");
    server.assert_fails("import frames wall tables", "tables/ct.csv");
}

#[tokio::test]
async fn a_frame_is_the_same_whichever_folder_is_dropped() {
    let server = Server::start().await;
    server.write_frames("top/a", &[1, 2]);
    server.write_frames("top/b", &[3, 4]);
    server.write("a.csv", "frame,label\nFrame_1.csv,good\n2,good\n");
    server.write("b.csv", "frame,label\nFrame_1.csv,bad\n2,bad\n");
    server.run("import frames wall top/a --labels a.csv");
    server.run("import frames wall top/b --labels b.csv");

    server.write("b.zip", zip([("copy/Frame_2.csv", good_csv(4))]));
    for path in ["top", "top/a", "top/b", "top/b/Frame_1.csv", "b.zip"] {
        let again = server.run(&format!("import frames wall {path}"));
        assert_eq!(again["report"]["added"], 0, "{path}");
    }

    let frames = server.items("datasets/wall/frames", 10).await;
    assert_eq!(
        pluck(&frames, "/name"),
        [
            "Frame_1.csv",
            "Frame_2.csv",
            "b/Frame_1.csv",
            "b/Frame_2.csv"
        ]
    );
    assert_eq!(pluck(&frames, "/label"), ["good", "good", "bad", "bad"]);
    server.assert_fails("import frames wall --labels b.csv", "fits both");
}

#[tokio::test]
async fn a_parameter_table_is_found_and_may_come_alone() {
    let server = Server::start().await;
    server.write("parameters.csv", "part,Leistung,speed_mm_s\n1,120,600\n");
    let job = [
        ("job/1/layer1.csv", layer_csv(&readings(1))),
        ("job/1/layer2.csv", layer_csv(&readings(2))),
        ("job/table.csv", server.read_text("parameters.csv")),
    ];
    server.write("job.zip", zip(job));
    let import = format!("import emission build job.zip {READ_OPTIONS}");

    let refused = server.refused_dry_run(&format!("{import} --parameters parameters.csv"));
    assert_eq!(
        pluck(refused["tables"].array(), "/kind"),
        ["parameters", "readings"]
    );

    let imported = server.run(&format!("{import} --column parameters.power=Leistung"));
    assert_eq!(imported["report"]["file_roles"][0]["role"], "parameters");
    assert!(changes(&imported).is_empty());

    server.write("parameters.csv", "part,Leistung,speed_mm_s\n1,150.5,600\n");
    let alone = server.run("import emission build --parameters parameters.csv");
    assert_eq!(changes(&alone), ["part 1: power_w from 120 to 150.5"]);
    assert_eq!(alone["sections"], imported["sections"]);

    let table = "part,Leistung,speed_mm_s\n1,90,600\n";
    let plate = server.put("datasets/build/parts", table).await.ok();
    assert_eq!(plate["parts"][0]["power_w"], 90.0);
}

#[tokio::test]
async fn a_simulated_job_folder_brings_its_tables() {
    let server = Server::start().await;
    server.simulate_build("job", "--layers 2");

    let imported = server.run("import emission build job");
    let tables = &imported["report"]["tables"].array()[..2];
    assert_eq!(
        pluck(tables, "/file"),
        ["job/parameters.csv", "job/truth/episodes.csv"]
    );
    assert_eq!(imported["simulated"], true);
}

#[tokio::test]
async fn pool_figures_follow_the_scale_and_the_isotherm() {
    let server = Server::start().await;
    let picture = Picture::Grey16Png.encode(&good_frame(1));
    let frame = server.post("datasets/wall/frames", picture).await.ok();
    let path = format!("datasets/wall/frames/{}", frame["id"]);

    // Another frame has lost its file, which keeps no other from being measured.
    let lost = server.post("datasets/wall/frames", good_csv(2)).await.ok();
    let blob = lost["blob"].string();
    std::fs::remove_file(server.path(&format!("blobs/sha256/{}/{blob}", &blob[..2]))).unwrap();

    let mut areas = Vec::new();
    for (resource, change) in [
        (
            "datasets/wall",
            json!({ "temperature_scale": { "min_c": 0, "max_c": 2107 } }),
        ),
        ("processes/default", json!({ "melting_isotherm_c": 1400 })),
    ] {
        server.patch_json(resource, &change).await.ok();
        let outlined = server.get(&format!("{path}/pixels")).await.ok();
        let listed = server.items("datasets/wall/frames", 10).await;
        assert_eq!(listed[0]["melt_pool"], outlined["melt_pool"]);
        areas.push(outlined["melt_pool"]["area_px"].number());
    }
    assert!(areas[0] < areas[1], "{areas:?}");
}

#[tokio::test]
async fn a_restart_finishes_measuring_the_pools() {
    let mut server = Server::start().await;
    let frame = server.post("datasets/wall/frames", good_csv(1)).await.ok();
    let old_area = frame["melt_pool"]["area_px"].number();

    // The dataset's lock lets the setting commit, and holds up the measuring.
    let url = server.database.as_ref().unwrap().url.clone();
    let mut blocker = PgConnection::connect(&url).await.unwrap();
    let lock = sqlx::raw_sql("begin; select from datasets for no key update");
    lock.execute(&mut blocker).await.unwrap();
    let change = json!({ "melting_isotherm_c": 1400 });
    let is_set = async || {
        let process = server.get("processes/default").await.ok();
        process["settings"]["melting_isotherm_c"].number() == 1400.0
    };
    tokio::select! {
        _ = server.patch_json("processes/default", &change) => panic!("it did not wait"),
        () = wait_until(is_set) => {}
    }
    server.stop(Signal::KILL);
    blocker.close().await.unwrap();

    let server = server.start_another(&[]);
    wait_until(async || {
        let frames = server.items("datasets/wall/frames", 10).await;
        frames[0]["melt_pool"]["area_px"].number() > old_area
    })
    .await;
}

#[tokio::test]
async fn a_pore_size_is_kept_cleared_and_bounded() {
    let server = Server::start().await;
    let upload = "datasets/wall/frames?label=bad&pore_size_mm=0.3";
    let frame = server.post(upload, good_csv(1)).await.ok();
    let path = format!("datasets/wall/frames/{}", frame["id"]);

    let kept = server.patch_json(&path, &json!({ "label": "bad" })).await;
    assert_eq!(kept.ok()["pore_size_mm"], 0.3);
    let huge = json!({ "label": "bad", "pore_size_mm": 99999 });
    server
        .patch_json(&path, &huge)
        .await
        .problem(400, "invalid_request");
    let cleared = json!({ "label": "bad", "pore_size_mm": null });
    assert!(server.patch_json(&path, &cleared).await.ok()["pore_size_mm"].is_null());
}

#[tokio::test]
async fn a_new_name_may_not_end_with_a_space() {
    let server = Server::start().await;
    let answer = server.post("datasets/wall%20/frames", good_csv(1)).await;
    assert_eq!(answer.problem(400, "invalid_request")["field"], "dataset");
}
