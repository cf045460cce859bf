//! Importing emission in each of its formats, cutting it into sections, and forecasting it.

use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;

use parquet::data_type::{ByteArrayType, DataType, DoubleType, Int32Type};
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::parser::parse_message_type;
use serde_json::{Value, json};

use crate::support::archives::zip;
use crate::support::builds::{SENSOR_FOLDER, SHORT_SECTIONS, layer_file_name};
use crate::support::{Server, ValueExt, assert_alike};

/// The lines before the first reading in a simulated layer's file.
const HEADER_LINES: usize = 8;

/// The mean of `field` over the sections of one part.
fn average(sections: &[Value], part: &str, field: &str) -> f64 {
    let values: Vec<f64> = sections
        .iter()
        .filter(|section| section["part"] == part)
        .map(|section| section[field].number())
        .collect();
    values.iter().sum::<f64>() / values.len() as f64
}

/// A row of a table that holds all layers of a build. Positions are in the scanner's bits.
struct Row {
    part: &'static str,
    layer: i32,
    x: f64,
    y: f64,
    emission: f64,
}

/// The readings in a simulated layer's file.
fn parse_rows(file: &str, part: &'static str, layer: u32) -> Vec<Row> {
    let parse = |line: &str| {
        let mut cells = line.split(' ').map(|cell| cell.parse().unwrap());
        Row {
            part,
            layer: layer.cast_signed(),
            x: cells.next().unwrap(),
            y: cells.next().unwrap(),
            emission: cells.next().unwrap(),
        }
    };
    file.lines().skip(HEADER_LINES).map(parse).collect()
}

/// The rows as a spreadsheet with decimal commas would save them.
fn to_csv(rows: &[Row]) -> String {
    let mut csv = "Layer;Part;X;Y;Emission (mV)\r\n".to_owned();
    for row in rows {
        csv += &format!(
            "{};{};{};{};{},0\r\n",
            row.layer, row.part, row.x, row.y, row.emission
        );
    }
    csv
}

fn write_parquet(path: &Path, rows: &[Row]) {
    let schema = "message m {
        required binary part (UTF8);
        required int32 layer;
        required double x;
        required double y;
        required double emission;
    }";
    let schema = Arc::new(parse_message_type(schema).unwrap());
    let file = File::create(path).unwrap();
    let mut writer = SerializedFileWriter::new(file, schema, Arc::default()).unwrap();

    let mut group = writer.next_row_group().unwrap();
    write_column::<ByteArrayType>(&mut group, rows, |row| row.part.into());
    write_column::<Int32Type>(&mut group, rows, |row| row.layer);
    write_column::<DoubleType>(&mut group, rows, |row| row.x);
    write_column::<DoubleType>(&mut group, rows, |row| row.y);
    write_column::<DoubleType>(&mut group, rows, |row| row.emission);
    group.close().unwrap();
    writer.close().unwrap();
}

fn write_column<D: DataType>(
    group: &mut SerializedRowGroupWriter<'_, File>,
    rows: &[Row],
    cell: impl Fn(&Row) -> D::T,
) {
    let cells: Vec<D::T> = rows.iter().map(cell).collect();
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<D>().write_batch(&cells, None, None).unwrap();
    column.close().unwrap();
}

#[tokio::test]
async fn every_dialect_and_layout_gives_the_same_parts() {
    let server = Server::start().await;
    server.simulate_build("header", "--layers 3 --episode-rate 0");
    let imported = server.import_build("header", "header");
    assert_eq!(imported["parts"], 2);
    assert_eq!(imported["layers"], 3);
    assert_eq!(imported["simulated"], true);
    assert_eq!(imported["report"]["scales"][0]["source"], "header");

    // The tally's other counts add up to its count of all readings.
    let tally = imported["report"]["tally"].as_object().unwrap();
    let sum: u64 = tally.values().map(|count| count.as_u64().unwrap()).sum();
    assert_eq!(sum, 2 * tally["readings"].as_u64().unwrap());

    let expected = server.sections("header").await;
    for (name, options, scale_source) in [
        ("bare", "--dialect bare", "measured"),
        ("status", "--dialect status", "header"),
        ("one", "--one-file", "header"),
    ] {
        server.simulate_build(name, &format!("--layers 3 --episode-rate 0 {options}"));
        let imported = server.import_build(name, name);
        assert_eq!(imported["report"]["scales"][0]["source"], scale_source);

        // A status column tells exactly when the beam is on. Without one, cleaning is nearly exact.
        let sections = server.sections(name).await;
        assert!(
            sections.len().abs_diff(expected.len()) <= expected.len() / 100,
            "{name}: {} sections, not {}",
            sections.len(),
            expected.len()
        );
        for (part, field, tolerance) in [
            ("1", "x_mm", 0.1),
            ("2", "y_mm", 0.1),
            ("2", "scan_angle_deg", 1.0),
            ("2", "mean", 10.0),
        ] {
            let difference = average(&sections, part, field) - average(&expected, part, field);
            assert!(difference.abs() < tolerance, "{name}: {field}");
        }
    }

    // Three parts cannot be matched to the two areas in a file of the whole plate.
    let three_parts = "part,power_w,speed_mm_s\n1,120,600\n2,150,800\n3,150,800";
    server.write("three.csv", three_parts);
    let message = server.run_failing("import emission three one --parameters three.csv");
    assert!(message.contains("give each one's centre"), "{message}");
    assert!(
        message.contains("shows 2 separate areas, at (-"),
        "{message}"
    );

    // Parts with centres are matched by position, not by the order in which they are scanned.
    let swapped_parts = "part,power_w,speed_mm_s,x_mm,y_mm\n2,120,600,-3,-6\n1,150,800,6,-3";
    server.write("swapped.csv", swapped_parts);
    server.run(&format!(
        "import emission swapped one --parameters swapped.csv {SHORT_SECTIONS}"
    ));
    let swapped = server.sections("swapped").await;
    assert!((average(&swapped, "2", "x_mm") - average(&expected, "1", "x_mm")).abs() < 0.1);
}

#[tokio::test]
async fn archives_tables_and_parquet_give_the_sections_of_the_folder() {
    let server = Server::start().await;
    server.simulate_build("job", "--layers 2");
    server.import_build("folder", "job");
    let expected = server.sections("folder").await;

    // The same build is saved in three other formats.
    let mut files = Vec::new();
    let mut rows = Vec::new();
    for (part, layer) in [("1", 1), ("1", 2), ("2", 1), ("2", 2)] {
        let path = format!("{SENSOR_FOLDER}/{part}/{}", layer_file_name(layer));
        let contents = server.read_text(&format!("job/{path}"));
        rows.extend(parse_rows(&contents, part, layer));
        files.push((path, contents));
    }
    let other_sensor = SENSOR_FOLDER.replace("pyrometer1", "pyrometer2");
    files.push((format!("{other_sensor}/1/0.03.pcd"), "other sensor".into()));
    files.push(("__MACOSX/._0.03.pcd".into(), "clutter".into()));
    server.write("job.zip", zip(files));
    server.write("job.csv", to_csv(&rows));
    write_parquet(&server.path("job.parquet"), &rows);

    for file in ["job.zip", "job.csv", "job.parquet"] {
        server.run(&format!(
            "import emission {file} {file} --parameters job/parameters.csv \
             --bits-per-mm 2621.435 {SHORT_SECTIONS}"
        ));
        assert!(server.sections(file).await == expected, "{file}");
    }

    // A second import of the folder adds nothing.
    let again = server.run("import emission folder job");
    assert_eq!(again["report"]["duplicates"]["count"], 4);
    assert_eq!(again["sections"], expected.len());
}

#[tokio::test]
async fn a_bad_line_is_named_and_leaves_no_dataset() {
    let server = Server::start().await;
    server.simulate_build("job", "--layers 2");
    let path = format!("job/{SENSOR_FOLDER}/2/0.06.pcd");
    let original = server.read_text(&path);
    let mut lines: Vec<&str> = original.lines().collect();
    lines[4320] = "12 x 800 800";
    let broken = lines.join("\n") + "\n";
    server.write(&path, &broken);
    server.write("job.zip", zip([(&path, &broken)]));

    for source in ["job", "job.zip", &path] {
        let message = server.run_failing(&format!(
            "import emission broken {source} --parameters job/parameters.csv"
        ));
        assert!(message.starts_with("error: "), "{message}");
        assert!(
            message.contains("2/0.06.pcd, line 4321: \"x\" in column 2"),
            "{message}"
        );
    }

    server.write("one.csv", "part,power_w,speed_mm_s\n2,150,800");
    server.assert_fails(
        &format!("import emission broken job/{SENSOR_FOLDER}/1 --parameters one.csv"),
        "part 1 has no parameters",
    );

    assert!(server.items("datasets", 10).await.is_empty());
}

#[tokio::test]
async fn a_dataset_is_cut_again_from_its_stored_readings() {
    let server = Server::start().await;
    server.simulate_build("job", "--layers 2");
    server.import_build("build", "job");
    let options = "--section-readings 500 --rotation-deg 20 --exclude -100,-100,-5,100";
    server.run(&format!(
        "import emission direct job --parameters job/parameters.csv {options}"
    ));

    // An import cannot change how a dataset is cut.
    server.assert_fails(
        &format!("import emission build job {options}"),
        "cut it again",
    );

    // A recut can, and does not need the original files.
    fs::remove_dir_all(server.path("job")).unwrap();
    let recut = server.run(&format!("recut build {options}"));
    assert!(recut["report"]["tally"]["excluded"].as_u64() > Some(0));
    assert!(server.sections("build").await == server.sections("direct").await);

    let sample_path = "datasets/build/parts/2/layers/1/readings?count=500";
    let sample = server.get(sample_path).await.ok();
    let kept = sample["kept"].array();
    assert!(kept.len() <= 500);
    assert_eq!(kept[0], false);
    assert!(kept.iter().filter(|is_kept| **is_kept == true).count() > 300);
}

#[tokio::test]
async fn forecasts_beat_persistence_and_agree_across_endpoints() {
    let server = Server::with_emission_champion().await;
    let forecast = async |request: &Value| server.post_json("emission/forecasts", request).await;

    let metrics = server.items("runs", 1).await[0]["metrics"].take();
    let metric = |name: &str| metrics[name].number();
    assert!(
        metric("test/rmse") < metric("test/persistence_rmse"),
        "{metrics}"
    );
    assert!((metric("test/coverage") - 0.9).abs() < 0.05, "{metrics}");

    // A section is the same whether it is listed alone or with its layer.
    let layer = "datasets/build/sections?part=2&layer=18";
    let sections = server.items(layer, 100).await;
    let alone = server.items(&format!("{layer}&section=0"), 1).await;
    assert_alike(&alone[0], &sections[0]);

    // A request with the preceding sections gives the forecast that the list has.
    let mut request = json!({
        "sections": sections[3..30],
        "power_w": 150,
        "speed_mm_s": 800,
        "hatch_mm": 0.044,
    });
    let answer = forecast(&request).await.ok();
    assert_alike(&answer, &sections[30]["forecast"]);
    assert_eq!(answer["simulated"], true);
    assert!(answer["low"]["mean"].as_f64() < answer["mean"].as_f64());
    assert_eq!(answer["outside_training"], json!([]));

    // Parameters outside the training range are named, and the forecast stays plausible.
    let mut unusual = request.clone();
    unusual["power_w"] = 400.into();
    for section in unusual["sections"].as_array_mut().unwrap() {
        section["expected"] = Value::Null;
    }
    let answer = forecast(&unusual).await.ok();
    assert_eq!(
        answer["outside_training"],
        json!(["power_w", "energy_density_j_mm3"])
    );
    let change = answer["mean"].number() - sections[29]["mean"].number();
    assert!(change.abs() < 20.0, "{answer}");

    // A missing position, too few sections and a frame are refused.
    request["sections"][26]["x_mm"] = Value::Null;
    let problem = forecast(&request).await.problem(400, "invalid_request");
    assert_eq!(problem["field"], "sections[26].x_mm");
    let too_few = json!({ "sections": sections[..9] });
    forecast(&too_few).await.problem(400, "invalid_request");
    server
        .post("porosity/predictions?model=emission", "1")
        .await
        .problem(400, "invalid_request");

    // The model also beats persistence on a build of another shape.
    server.simulate_build(
        "other",
        "--layers 8 --seed 5 --shape disc --episode-rate 0.4",
    );
    server.run("import emission other other --parameters other/parameters.csv");
    let metrics = server.run("evaluate --dataset other")["metrics"].take();
    let metric = |name: &str| metrics[name].number();
    assert!(
        metric("test/rmse") < metric("test/persistence_rmse"),
        "{metrics}"
    );
    assert!(metric("test/alarms/all/caught") > 0.3, "{metrics}");
}
