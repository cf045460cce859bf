use super::*;
use crate::error::Result;
use crate::formats::table::ColumnNames;
use crate::porosity::{Label, Position};

fn join_table(names: &[&str], table: &str) -> Result<Joined> {
    let table = read(table.as_bytes(), &ColumnNames::default()).unwrap();
    join(names, &UploadPaths::default(), &table.rows)
}

fn labels(joined: &Joined) -> Vec<Option<Label>> {
    joined
        .frames
        .iter()
        .map(|frame| frame.and_then(|frame| frame.label))
        .collect()
}

#[test]
fn names_give_time_and_place() {
    let position = |time, y, z, layer| Position {
        layer: Some(layer),
        time_s: Some(time),
        x_mm: Some(0.0),
        y_mm: Some(y),
        z_mm: Some(z),
    };
    assert_eq!(
        position_in_name("wall/t306p7_x0_y29p04_z19p89_layer40.csv"),
        position(306.7, 29.04, 19.89, 40)
    );
    assert_eq!(
        position_in_name("t0p0000_0_0p0000_0_layer1.csv"),
        position(0.0, 0.0, 0.0, 1)
    );
    assert_eq!(position_in_name("Layer_7_shot_3.PNG").layer, Some(7));
    assert_eq!(position_in_name("Frame_538"), Position::default());
}

#[test]
fn rows_find_their_frames_by_name_number_or_time() {
    let names = [
        "a/Frame_007",
        "b/Shot.PNG",
        "t12p3_x0_y1_z0_layer2.csv",
        "Frame_9",
    ];
    let table = "Frame;Label;Time (s)\n7,0;yes;\nshot;Good;\n55;1;12,31\n2;0;";
    let joined = join_table(&names, table).unwrap();

    assert_eq!(
        labels(&joined),
        [Some(Label::Bad), Some(Label::Good), Some(Label::Bad), None]
    );
    assert_eq!(joined.labels_without_frame.examples, ["line 5: 2"]);
}

#[test]
fn the_last_digits_of_an_id_are_no_frame_number() {
    let names = [
        "01a2d6fe-f350-774f-b5e3-cce032d93ac9",
        "01a2d6fe-f350-774f-b5e3-000000000007",
        "shot_d41d8cd98f00b204e9800998ecf842e8.png",
        "Frame_9",
    ];
    let joined = join_table(&names, "frame,label\n7,1\n8,1\n9,0").unwrap();

    assert_eq!(labels(&joined), [None, None, None, Some(Label::Good)]);
    assert_eq!(joined.labels_without_frame.count, 2);
}

#[test]
fn repeats_and_contradictions_are_reported() {
    let table = "frame,label,pore_size_mm\n1,0,0.3\n2,1,\n2,0,\n2,1,\n3,1,\n3,1,";
    let joined = join_table(&["f_1", "f_2", "f_3"], table).unwrap();

    assert_eq!(labels(&joined), [Some(Label::Good), None, Some(Label::Bad)]);
    assert_eq!(joined.contradictions.count, 2);
    assert_eq!(joined.duplicates.count, 2);
}

#[test]
fn a_row_that_fits_two_frames_is_an_error() {
    let error = join_table(&["a/f_1", "b/f_1"], "frame,label\n1,0").unwrap_err();
    assert!(error.detail.contains("fits both"), "{error}");
}

#[test]
fn folders_decide_between_namesakes() {
    let names = ["f_1.csv", "b/f_1.csv"];
    let labels_of =
        |rows: &str| labels(&join_table(&names, &format!("frame,label\n{rows}")).unwrap());
    let (bad, good) = (Some(Label::Bad), Some(Label::Good));

    assert_eq!(labels_of("top/a/f_1.csv,1\ntop/b/f_1,0"), [bad, good]);
    assert_eq!(labels_of("f_1.csv,1\nb/f_1.csv,0"), [bad, good]);
    assert_eq!(labels_of("./f_1.csv,1"), [bad, None]);
    assert!(join_table(&names, "frame,label\nf_1.csv,1").is_err());

    let joined = join_table(&["b/f_1"], "frame,label\na/f_1,1\nb/f_1,0").unwrap();
    assert_eq!(labels(&joined), [good]);
    assert_eq!(joined.labels_without_frame.count, 1);
}

#[test]
fn an_unknown_label_is_an_error() {
    let error = read(b"frame,label\n1,2", &ColumnNames::default()).unwrap_err();
    assert_eq!(error.place.line, Some(2));
}

#[test]
fn a_row_counter_is_never_taken_for_the_frame() {
    let frames = |table: &str| -> Result<Vec<String>> {
        let table = read(table.as_bytes(), &ColumnNames::default())?;
        Ok(table.rows.into_iter().map(|row| row.frame).collect())
    };

    assert_eq!(
        frames("id,image file,label\n1,f9.png,bad").unwrap(),
        ["f9.png"]
    );
    assert_eq!(frames("id,label\n1,bad\n2,good").unwrap(), ["1", "2"]);
    assert_eq!(frames("frame,label (0 = pore-free)\n1,0").unwrap(), ["1"]);
    assert_eq!(frames("Layer 1: pass 2\nframe,label\n1,0").unwrap(), ["1"]);
    for (table, reason) in [
        ("id,Bild,label\n1,f9.png,bad", "could name the frames"),
        ("id,Bild,label\n1,f9.dat,good", "could name the frames"),
        ("id,camera frame,label\n1,9,bad", "could name the frames"),
        ("id,label,Nummer\n1,good,9", "could name the frames"),
        ("Id,Volume,Class\n1,0.4,pore", "a list of pores"),
        ("frame;label (1 = good)\n1;1", "here 1 is a pore"),
        ("frame,label,Legend\n1,1,1 = good", "here 1 is a pore"),
        ("frame,label\n1,1\n# 0=pore", "here 1 is a pore"),
        (
            "frame,label,pore size\n1,1,2\nSizes in µm",
            "a title names µm",
        ),
        ("Part 1 = good\nframe;label\n1;1", "here 1 is a pore"),
        ("0: porous\nframe;label\n1;1", "here 1 is a pore"),
        ("frame,file,label\n1,f9.png,bad", "could be this column"),
        (
            "Id,x,y,z,Pore size,Class\n1,0,4,2,0.4,pore",
            "a list of pores",
        ),
    ] {
        let error = frames(table).unwrap_err();
        assert!(error.detail.contains(reason), "{error}");
    }
}

#[test]
fn a_spreadsheets_booleans_are_read_in_its_language() {
    let table = "frame;porous;simulated\n1;FALSCH;VRAI\n2;Verdadero;VRAI";
    let table = read(table.as_bytes(), &ColumnNames::default()).unwrap();

    let labels: Vec<_> = table.rows.iter().map(|row| row.label).collect();
    assert_eq!(labels, [Some(Label::Good), Some(Label::Bad)]);
    assert!(table.simulated);
}

#[test]
fn a_table_that_counts_from_another_number_than_the_frames_is_refused() {
    let from_one = ["run_1.tif", "run_2.tif", "run_3.tif"];
    let from_zero = ["f_0.png", "f_1.png", "f_2.png"];
    for (names, rows, is_refused) in [
        (from_one, "0,0\n1,1\n2,0", true),
        (from_zero, "1,0\n2,1\n3,0", true),
        (from_one, "0,0\n1,1\n2,0\n3,0", false),
        (from_zero, "1,0\n2,1", false),
    ] {
        let joined = join_table(&names, &format!("frame,label\n{rows}"));
        assert_eq!(joined.is_err(), is_refused, "{rows}");
    }
}

#[test]
fn a_table_is_about_the_frames_in_its_own_folder() {
    let names = ["a/f_1.csv", "b/f_1.csv", "a/f_2.csv"];
    let paths = UploadPaths {
        table: "all/b/labels.csv".into(),
        frames: (0..).zip(names.map(|name| format!("all/{name}"))).collect(),
    };
    let table = read(b"frame,label\n1,bad\n2,bad", &ColumnNames::default()).unwrap();
    let joined = join(&names, &paths, &table.rows).unwrap();
    assert_eq!(labels(&joined), [None, Some(Label::Bad), None]);

    let table = "frame,label\nlayer2/f_1.tif,bad\nC:\\old\\f_2.tif,bad\n3,bad";
    let names = ["layer1/f_1.tif", "layer1/f_2.tif", "f_3.ome.tif"];
    let joined = join_table(&names, table).unwrap();
    assert_eq!(labels(&joined), [None, Some(Label::Bad), Some(Label::Bad)]);
}
