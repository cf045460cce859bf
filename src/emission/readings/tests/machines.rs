//! Channels, power, lasers, Renishaw's packet files, Parquet, and how each is described.

use std::sync::Arc;

use ::parquet::data_type::DoubleType;
use ::parquet::file::writer::SerializedFileWriter;
use ::parquet::schema::parser::parse_message_type;
use bytes::Bytes;

use super::*;
use crate::formats::table::{ColumnNames, TableReport};

const CHANNELS: [&str; 6] = [
    "Demand laser power",
    "MeltVIEW plasma",
    "MeltVIEW melt pool",
    "LaserVIEW",
    "Laser back reflection",
    "Laser output power",
];

/// A packet file of 600 rows, 70 µs apart except for jumps. Counted over all suffixes, the channel
/// `n` reads `1000 + n`. Some rows end early, and some have a cell too many.
fn packet_file(suffixes: &[&str]) -> String {
    let mut text = "Start time\tDuration\tDemand X\tDemand Y\tDemand focus\t".to_owned();
    for suffix in suffixes {
        text.extend(CHANNELS.map(|channel| format!("{channel}{suffix}\t")));
    }
    text += "\r\n";

    for row in 0..600 {
        let time = 70 * row + 900 * (row / 50);
        text += &format!("{time}\t60\t{:.3}\t-12.500\t0\t", f64::from(row) * 0.06);
        let channels = CHANNELS.len() * suffixes.len() - usize::from(row % 7 == 3);
        text.extend((0..channels).map(|channel| format!("{}.000\t", 1000 + channel)));
        text += if row % 11 == 5 { "9\t9\t\r\n" } else { "\r\n" };
    }
    text
}

/// Each column that has a role, as `heading=role unit`.
fn roles(report: &TableReport) -> Vec<String> {
    let mut roles = Vec::new();
    for column in &report.columns {
        if let Some(role) = &column.role {
            let unit = column.unit.as_deref().unwrap_or("-");
            roles.push(format!("{}={role} {unit}", column.heading));
        }
    }
    roles
}

fn report_of(file: impl AsRef<[u8]>) -> TableReport {
    describe("file", file.as_ref(), &ColumnNames::default()).unwrap()
}

#[test]
fn a_packet_file_gives_millimetres_and_its_sample_rate() {
    let text = packet_file(&[" (mean)", " (median)"]);
    let found = read(&text).unwrap();
    let expected_header = Header {
        in_mm: true,
        beam_always_on: true,
        sample_rate_hz: Some(14_000.0),
        ..Header::default()
    };
    assert_eq!(found.header, expected_header);
    let block = &found.groups[0].block;
    assert_eq!(
        (block.len(), block.x[599], block.y[599]),
        (600, 35.94, -12.5)
    );
    assert!(block.power_w.is_empty());
    assert_eq!(read_in_chunks(&text, 1).as_ref(), Ok(&found));
    assert_eq!(read_stream(text.as_bytes(), 5000).as_ref(), Ok(&found));

    let cut_off = read(&format!("{text}1\t60\t1.5\t1.5\t0\t1000\t1001\t10")).unwrap();
    assert!(cut_off.header.cut_short);
    assert_eq!(cut_off.groups, found.groups);

    let report = report_of(&text);
    assert_eq!(
        roles(&report),
        [
            "Demand X=x mm",
            "Demand Y=y mm",
            "MeltVIEW melt pool (mean)=emission -"
        ]
    );
    assert_eq!(report.first_rows[1][2], "0.060");
    assert!(report.notes[0].contains("counts"), "{report:?}");
}

#[test]
fn any_channel_of_a_packet_file_can_be_chosen() {
    let median_first = [" (median)", " (mean)"];
    for (suffixes, column, expected) in [
        (&[""][..], "", 1002.0),
        (&[" (median)"], "", 1002.0),
        (&median_first, "", 1008.0),
        (&median_first, "emission=meltview plasma", 1007.0),
        (&median_first, "emission=MeltVIEW plasma (median)", 1001.0),
        (
            &median_first,
            "emission=MeltVIEW melt pool (median)",
            1002.0,
        ),
        (&[""], "emission=LaserVIEW (mean);x=Demand X", 1003.0),
    ] {
        let (_, block) = read_named(&packet_file(suffixes), column).unwrap();
        assert_eq!(block.value, [expected; 600], "{suffixes:?} {column}");
    }
    assert!(read_named(&packet_file(&[""]), "power_w=Demand laser power").is_err());
}

#[test]
fn any_channel_of_a_pcd_file_can_be_chosen() {
    let long = "0 1 2 3 800 801 802 803 1 0\n".repeat(30);
    let fields = "t x y z intensity sensor1 sensor2 sensor3 status controller";
    for (text, column, expected) in [
        ("1 2 801 802\n".repeat(30), "", 801.0),
        ("1 2 801 802\n".repeat(30), "emission=sensor2", 802.0),
        (format!("{fields}\n{long}"), "", 800.0),
        (
            format!("FIELDS {fields}\nSIZE{}\n{long}", " 4".repeat(10)),
            "emission=sensor3",
            803.0,
        ),
        (format!("t x y a b c emission d e f\n{long}"), "", 802.0),
        (long, "emission=sensor1", 801.0),
    ] {
        let (_, block) = read_named(&text, column).unwrap();
        assert_eq!(block.value, [expected; 30], "{text}");
    }
    assert_eq!(
        read(&format!("{fields}\n0 1 2 3 4 5 6 7 1 0\n"))
            .unwrap()
            .groups[0]
            .owner,
        PartAndLayer::default()
    );
}

#[test]
fn power_is_kept_only_in_watts_and_lasers_are_apart() {
    let rows = rows(60, |i| format!("{},0.25,900\n", 1 + i / 30));
    let found = read(&format!("laser,Laser power (kW),emission\n{rows}")).unwrap();
    for (group, laser) in found.groups.iter().zip(1..) {
        assert_eq!(group.owner.laser, Some(laser));
        assert_eq!(group.block.power_w, [250.0; 30]);
    }

    for heading in ["power", "Power (%)", "power_setpoint"] {
        let text = format!("laser,{heading},emission\n{rows}");
        assert!(read(&text).unwrap().groups[0].block.power_w.is_empty());
        assert!(report_of(&text).notes[0].contains("is ignored"));
    }
}

#[test]
fn text_and_packed_files_are_described_even_if_refused() {
    let pcd = report_of(format!("# machine\n{GOOD_ROW}"));
    assert_eq!(roles(&pcd), ["x=x bits", "y=y bits", "sensor1=emission -"]);
    assert_eq!(pcd.first_rows, [["145002", "50355", "853", "853"]]);

    let unknown = report_of("Build 7\nlayer;glow\n1;5\n");
    assert_eq!(roles(&unknown), ["layer=layer -"]);
    assert_eq!(unknown.first_rows, [["1", "5"]]);

    let one_axis = report_of("x_um,emission\n1,5\n");
    assert_eq!(roles(&one_axis), ["x_um=x µm", "emission=emission -"]);
    assert_eq!(one_axis.first_rows, [["1", "5"]]);

    let Parsed { header, groups } = read(GOOD_ROW).unwrap();
    let mut blocks = Vec::new();
    packed::append_blocks(&groups[0].block, &mut blocks).unwrap();
    let packed = report_of(packed::make_file(&header, &blocks).unwrap());
    assert_eq!(packed.first_rows, [["145002", "50355", "853"]]);
}

/// A Parquet file of optional doubles, in which NaN stands for a null.
fn parquet_file(columns: &[(&str, [f64; 3])]) -> Bytes {
    let fields: Vec<String> = columns
        .iter()
        .map(|(name, _)| format!("optional double {name};"))
        .collect();
    let schema = parse_message_type(&format!("message m {{ {} }}", fields.concat())).unwrap();
    let mut writer =
        SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::default()).unwrap();

    let mut group = writer.next_row_group().unwrap();
    for (_, cells) in columns {
        let levels = cells.map(|cell| i16::from(!cell.is_nan()));
        let values: Vec<f64> = cells
            .iter()
            .copied()
            .filter(|cell| !cell.is_nan())
            .collect();
        let mut column = group.next_column().unwrap().unwrap();
        column
            .typed::<DoubleType>()
            .write_batch(&values, Some(&levels), None)
            .unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    writer.into_inner().unwrap().into()
}

#[test]
fn parquet_has_power_and_lasers_and_its_nulls_are_skipped() {
    let read = |file: Bytes| -> Result<Parsed> {
        let mut groups = Vec::new();
        let header = parquet::read(file, &ColumnNames::default(), &mut |_, owner, block| {
            add_block(&mut groups, owner, block);
            Ok(())
        })?;
        Ok(Parsed { header, groups })
    };
    let emission = ("emission", [f64::NAN, 801.0, 802.0]);

    let file = parquet_file(&[
        emission,
        ("power_kw", [0.1, 0.2, 0.3]),
        ("laser", [1.0, 1.0, 2.0]),
    ]);
    let Parsed { header, groups } = read(file.clone()).unwrap();
    assert_eq!(header.skipped_rows, 1);
    assert_eq!(groups[0].block.value, [801.0]);
    assert_eq!(groups[1].block.power_w, [300.0]);
    assert_eq!(groups[1].owner.laser, Some(2));
    assert_eq!(
        report_of(file).first_rows[..2],
        [["", "0.1", "1"], ["801", "0.2", "1"]]
    );

    for (columns, message) in [
        (vec![emission, ("layer", [f64::NAN; 3])], "3 of its 3 rows"),
        (vec![emission, ("layer", [1.5; 3])], "whole layer"),
        (
            vec![emission, ("x_mm", [9e4; 3]), ("y_mm", [0.0; 3])],
            "2000 mm",
        ),
    ] {
        let error = read(parquet_file(&columns)).unwrap_err();
        assert!(error.detail.contains(message), "{error}");
    }
}

#[test]
fn the_only_heading_may_have_a_space() {
    for (text, column) in [
        ("Signal (V)\n1.5\n2\n", "ignore=t"),
        ("Melt pool\n1500\n2000\n", "emission=melt pool"),
    ] {
        let (_, readings) = read_named(text, column).unwrap();
        assert_eq!(readings.value, [1500.0, 2000.0], "{text}");
    }
}
