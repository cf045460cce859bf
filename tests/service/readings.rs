//! Readings in unusual notations give the same sections as the plain file, imported or streamed.

use crate::support::series::{PARAMETERS, READ_OPTIONS, layer_csv, readings};
use crate::support::{Server, pluck};

#[tokio::test]
async fn grouped_thousands_missing_values_and_utf_16_change_no_section() {
    let server = Server::start().await;
    let values: Vec<f32> = readings(1).iter().map(|value| value * 4.0).collect();
    server.write("parameters.csv", PARAMETERS);
    server.write("plain/1/layer1.csv", layer_csv(&values));
    server.import_layers("plain", "plain");
    let expected = server.sections("plain").await;
    assert!(!expected.is_empty());

    // Only the column of times, which is not read, proves the decimal comma.
    let mut german = "\u{feff}time;area_px\r\n0;NaN\r\n".to_owned();
    for &value in &values {
        let cell = match value as u32 {
            small @ ..1000 => small.to_string(),
            large => format!("{}.{:03}", large / 1000, large % 1000),
        };
        german += &format!("0,5;{cell}\r\n");
    }
    let utf_16: Vec<u8> = german.encode_utf16().flat_map(u16::to_le_bytes).collect();
    server.write("german/1/layer1.csv", utf_16);

    let imported = server.import_layers("imported", "german");
    assert_eq!(imported["report"]["skipped_rows"]["count"], 1);
    assert!(server.sections("imported").await == expected);

    server.watch_until_idle("german", "streamed", READ_OPTIONS);
    let streamed = server.sections("streamed").await;
    assert_eq!(streamed.len(), expected.len());
    for (found, expected) in streamed.iter().zip(&expected) {
        assert!(expected["mean"].is_number(), "{expected}");
        assert_eq!(found["mean"], expected["mean"]);
    }
}

#[tokio::test]
async fn a_later_import_of_a_folder_reads_the_remembered_channel() {
    let server = Server::start().await;
    server.write("parameters.csv", PARAMETERS);
    let rows: String = (0..100)
        .map(|x| format!("{} 0 800 900\n", x * 20))
        .collect();
    server.write("first/1/0.03.pcd", &rows);
    server.write("second/1/0.06.pcd", &rows);

    server.run(
        "import emission build first --parameters parameters.csv --column emission=sensor2 \
         --bits-per-mm 2500 --clean false --section-readings 100",
    );
    server.run("import emission build second");

    let sections = server.sections("build").await;
    assert_eq!(pluck(&sections, "/mean"), [900.0, 900.0]);
}

#[tokio::test]
async fn imports_never_mix_two_pyrometers() {
    let server = Server::start().await;
    server.write_healthy_layers("first/pyrometer2", 1..=1);
    server.write_healthy_layers("second/pyrometer1", 2..=2);
    server.write_healthy_layers("second/pyrometer2", 2..=2);
    server.import_layers("build", "first");

    server.assert_fails("import emission build second", "give --pyrometer 2");
    let imported = server.run("import emission build second --pyrometer 2");
    assert_eq!(imported["layers"], 2);
}
