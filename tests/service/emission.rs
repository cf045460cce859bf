use std::sync::Arc;

use parquet::data_type::{ByteArrayType, DoubleType, Int32Type};
use parquet::file::writer::SerializedFileWriter;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::Server;
use crate::support::builds::{CUTTING, SENSOR, assert_alike};
use crate::support::frames::zip;

fn column(sections: &[Value], name: &str) -> Vec<f64> {
    sections
        .iter()
        .map(|section| section[name].as_f64().unwrap())
        .collect()
}

fn average(sections: &[Value], part: &str, name: &str) -> f64 {
    let values = column(
        &Vec::from_iter(
            sections
                .iter()
                .filter(|section| section["part"] == part)
                .cloned(),
        ),
        name,
    );
    values.iter().sum::<f64>() / values.len() as f64
}

#[tokio::test]
async fn every_dialect_and_layout_gives_the_same_parts() {
    let server = Server::start().await;
    server.simulate("header", "--layers 3 --episode-rate 0");
    let imported = server.import_build("header", "header");
    assert_eq!([&imported["parts"], &imported["layers"]], [2, 3]);
    assert_eq!(
        (
            &imported["simulated"],
            &imported["report"]["scales"][0]["source"]
        ),
        (&json!(true), &json!("header"))
    );
    let tally = imported["report"]["tally"].as_object().unwrap();
    assert_eq!(
        tally
            .values()
            .map(|count| count.as_u64().unwrap())
            .sum::<u64>(),
        2 * tally["readings"].as_u64().unwrap()
    );
    let expected = server.sections("header").await;

    for (name, options, source) in [
        ("bare", "--dialect bare", "measured"),
        ("status", "--dialect status", "header"),
        ("one", "--one-file", "header"),
    ] {
        server.simulate(name, &format!("--layers 3 --episode-rate 0 {options}"));
        assert_eq!(
            server.import_build(name, name)["report"]["scales"][0]["source"],
            source
        );
        let found = server.sections(name).await;
        assert!(
            // The status column is exact, and the cleaner nearly so.
            found.len().abs_diff(expected.len()) <= expected.len() / 100,
            "{name}: {} sections, not {}",
            found.len(),
            expected.len()
        );
        for (part, measure, tolerance) in [
            ("1", "x_mm", 0.1),
            ("2", "y_mm", 0.1),
            ("2", "scan_angle_deg", 1.0),
            ("2", "mean", 10.0),
        ] {
            assert!(
                (average(&found, part, measure) - average(&expected, part, measure)).abs()
                    < tolerance,
                "{name}: {measure}"
            );
        }
    }
    server.write(
        "three.csv",
        "part,power_w,speed_mm_s\n1,120,600\n2,150,800\n3,150,800",
    );
    let message = server.fail("import emission three one --parameters three.csv");
    assert!(
        message.contains("give each one's centre")
            && message.contains("shows 2 separate areas, at (-"),
        "{message}"
    );

    // The parts are named by their places, not by the order in which they are scanned.
    server.write(
        "swapped.csv",
        "part,power_w,speed_mm_s,x_mm,y_mm\n2,120,600,-3,-6\n1,150,800,6,-3",
    );
    server.run(&format!(
        "import emission swapped one --parameters swapped.csv {CUTTING}"
    ));
    let swapped = server.sections("swapped").await;
    assert!((average(&swapped, "2", "x_mm") - average(&expected, "1", "x_mm")).abs() < 0.1);
}

#[tokio::test]
async fn archives_tables_and_parquet_give_the_sections_of_the_folder() {
    let server = Server::start().await;
    server.simulate("job", "--layers 2");
    server.import_build("folder", "job");
    let expected = server.sections("folder").await;
    let files = [("1", 1), ("1", 2), ("2", 1), ("2", 2)].map(|(part, layer)| {
        let path = format!("{SENSOR}/{part}/0.0{}.pcd", 3 * layer);
        (
            part,
            layer,
            std::fs::read_to_string(server.path(&format!("job/{path}"))).unwrap(),
            path,
        )
    });

    let second = (
        SENSOR.replace("pyrometer1", "pyrometer2") + "/1/0.03.pcd",
        "other sensor",
    );
    server.write(
        "job.zip",
        zip(files
            .iter()
            .map(|file| (file.3.clone(), file.2.as_str()))
            .chain([second, ("__MACOSX/._0.03.pcd".into(), "clutter")])),
    );
    let rows = || {
        files.iter().flat_map(|(part, layer, text, _)| {
            text.lines()
                .skip(8)
                .map(move |row| (*part, *layer, Vec::from_iter(row.split(' '))))
        })
    };
    server.write(
        "job.csv",
        rows().fold(
            "Layer;Part;X;Y;Emission (mV)\r\n".to_owned(),
            |text, (part, layer, row)| {
                text + &format!("{layer};{part};{};{};{},0\r\n", row[0], row[1], row[2])
            },
        ),
    );
    let schema = "message m { required binary part (UTF8); required int32 layer; required double x; required double y; required double emission; }";
    let schema = Arc::new(parquet::schema::parser::parse_message_type(schema).unwrap());
    let mut writer = SerializedFileWriter::new(
        std::fs::File::create(server.path("job.parquet")).unwrap(),
        schema,
        Arc::default(),
    )
    .unwrap();
    let mut group = writer.next_row_group().unwrap();
    for place in 0..5 {
        let mut column = group.next_column().unwrap().unwrap();
        match place {
            0 => column.typed::<ByteArrayType>().write_batch(
                &Vec::from_iter(rows().map(|row| row.0.into())),
                None,
                None,
            ),
            1 => column.typed::<Int32Type>().write_batch(
                &Vec::from_iter(rows().map(|row| row.1)),
                None,
                None,
            ),
            _ => column.typed::<DoubleType>().write_batch(
                &Vec::from_iter(rows().map(|row| row.2[place - 2].parse().unwrap())),
                None,
                None,
            ),
        }
        .unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    writer.close().unwrap();

    for file in ["job.zip", "job.csv", "job.parquet"] {
        server.run(&format!(
            "import emission {file} {file} --parameters job/parameters.csv --bits-per-mm 2621.435 {CUTTING}"
        ));
        assert!(server.sections(file).await == expected, "{file}");
    }
    let again = server.run("import emission folder job");
    assert_eq!(
        [&again["report"]["duplicates"]["count"], &again["sections"]],
        [4, expected.len()]
    );
}

#[tokio::test]
async fn a_bad_line_is_named_and_leaves_no_dataset() {
    let server = Server::start().await;
    server.simulate("job", "--layers 2");
    let path = format!("job/{SENSOR}/2/0.06.pcd");
    let mut lines: Vec<String> = std::fs::read_to_string(server.path(&path))
        .unwrap()
        .lines()
        .map(|line| format!("{line}\n"))
        .collect();
    lines[4320] = "12 x 800 800\n".into();
    server.write(&path, lines.concat());
    server.write("job.zip", zip([(&path, lines.concat())]));
    for source in ["job", "job.zip", &path] {
        let message = server.fail(&format!(
            "import emission broken {source} --parameters job/parameters.csv"
        ));
        assert!(
            message.starts_with("error: ")
                && message.contains("2/0.06.pcd, line 4321: \"x\" in column 2"),
            "{message}"
        );
    }
    server.write("one.csv", "part,power_w,speed_mm_s\n2,150,800");
    assert!(
        server
            .fail(&format!(
                "import emission broken job/{SENSOR}/1 --parameters one.csv"
            ))
            .contains("part 1 has no parameters")
    );
    assert!(server.items("datasets", 10).await.is_empty());
}

#[tokio::test]
async fn a_dataset_is_cut_again_from_its_stored_readings() {
    let server = Server::start().await;
    server.simulate("job", "--layers 2");
    server.import_build("build", "job");
    let options = "--section-readings 500 --rotation-deg 20 --exclude -100,-100,-5,100";
    server.run(&format!(
        "import emission direct job --parameters job/parameters.csv {options}"
    ));
    assert!(
        server
            .fail(&format!("import emission build job {options}"))
            .contains("cut it again")
    );
    std::fs::remove_dir_all(server.path("job")).unwrap();

    assert!(
        server.run(&format!("recut build {options}"))["report"]["tally"]["excluded"].as_u64()
            > Some(0)
    );
    assert!(server.sections("build").await == server.sections("direct").await);
    let sample = server
        .get("datasets/build/parts/2/layers/1/readings?count=500")
        .await
        .ok();
    let kept = sample["kept"].as_array().unwrap();
    assert!(
        kept.len() <= 500
            && kept[0] == false
            && kept.iter().filter(|kept| **kept == true).count() > 300
    );
}

#[tokio::test]
async fn forecasts_beat_persistence_and_agree_through_every_door() {
    let server = Server::with_forecaster().await;
    let run = &server.items("runs", 1).await[0];
    let metric = |name: &str| run["metrics"][name].as_f64().unwrap();
    assert!(
        metric("test/rmse") < metric("test/persistence_rmse")
            && (metric("test/coverage") - 0.9).abs() < 0.05,
        "{}",
        run["metrics"]
    );

    let sections = server
        .items("datasets/build/sections?part=2&layer=18", 100)
        .await;
    assert_alike(
        &server
            .items("datasets/build/sections?part=2&layer=18&section=0", 1)
            .await[0],
        &sections[0],
    );
    let mut request = json!({ "sections": sections[3..30], "power_w": 150, "speed_mm_s": 800, "hatch_mm": 0.044 });
    let answer = server
        .send(Method::POST, "emission/forecasts", request.clone())
        .await
        .ok();
    assert_alike(&answer, &sections[30]["forecast"]);
    assert!(
        answer["simulated"] == true && answer["low"]["mean"].as_f64() < answer["mean"].as_f64()
    );

    assert_eq!(answer["outside_training"], json!([]));

    let mut unusual = request.clone();
    unusual["power_w"] = 400.into();
    for section in unusual["sections"].as_array_mut().unwrap() {
        section["expected"].take();
    }
    let answer = server
        .send(Method::POST, "emission/forecasts", unusual)
        .await
        .ok();
    assert_eq!(
        answer["outside_training"],
        json!(["power_w", "energy_density_j_mm3"])
    );
    assert!(
        (answer["mean"].as_f64().unwrap() - sections[29]["mean"].as_f64().unwrap()).abs() < 20.0,
        "{answer}"
    );

    request["sections"][26]["x_mm"].take();
    assert_eq!(
        server
            .send(Method::POST, "emission/forecasts", request)
            .await
            .problem(400, "invalid_request")["field"],
        "sections[26].x_mm"
    );
    server
        .send(
            Method::POST,
            "emission/forecasts",
            json!({ "sections": sections[..9] }),
        )
        .await
        .problem(400, "invalid_request");
    server
        .post("porosity/predictions?model=emission", "1")
        .await
        .problem(400, "invalid_request");

    server.simulate(
        "other",
        "--layers 8 --seed 5 --shape disc --episode-rate 0.4",
    );
    server.run("import emission other other --parameters other/parameters.csv");
    let metrics = server.run("evaluate --dataset other")["metrics"].take();
    assert!(
        metrics["test/rmse"].as_f64() < metrics["test/persistence_rmse"].as_f64()
            && metrics["test/alarms/all/caught"].as_f64() > Some(0.3),
        "{metrics}"
    );
}
