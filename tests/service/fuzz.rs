//! Our parsers, fed seeded mutations of good files. Each must give a result or an error that is
//! the file's fault. `MELTWATCH_FUZZ_CASES` sets how many each gets.

use std::io::Write;

use meltwatch::emission::parts::{self, PartTable};
use meltwatch::emission::readings::{ColumnNames, packed, read_text};
use meltwatch::emission::{Cutting, Plate};
use meltwatch::error::{Code, Result};
use meltwatch::formats::archive::{Entry, Slice, unpack};
use meltwatch::formats::grid::Grid;
use meltwatch::learn::onnx::{Graph, seal};
use meltwatch::learn::{Random, random};
use meltwatch::porosity::input::Input;
use meltwatch::porosity::train::PorosityDeclaration;
use meltwatch::porosity::{Frame, Position, TemperatureScale};
use meltwatch::serving::Datatype;
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::files::{KINDS, spellings};
use crate::support::frames::{bare, numbered, picture, zip};

const TOKENS: [&[u8]; 20] = [
    b"\n",
    b"\r",
    b",",
    b";",
    b"\t",
    b" ",
    b"\"",
    b".",
    b"-",
    b"e",
    b"1e38",
    b"1e999",
    b"NaN",
    b"99999999999999999999",
    b"0",
    b"\xff\xfe",
    b"\xff\xff\xff\xff",
    b"\0\0\0\0",
    b"\xc3\xa9",
    b"../",
];

fn mutate(seeds: &[Vec<u8>], random: &mut Random) -> Vec<u8> {
    let mut file = seeds.choose(random).unwrap().clone();
    for _ in 0..1 << random.random_range(0..4) {
        let start = random.random_range(0..=file.len());
        let longest = 1 << random.random_range(1..7);
        let end = file.len().min(start + random.random_range(0..longest));
        match random.random_range(0..6) {
            0 => drop(file.drain(start..end)),
            1 => drop(file.splice(start..start, TOKENS.choose(random).unwrap().iter().copied())),
            2 => file[start..]
                .iter_mut()
                .zip(*TOKENS.choose(random).unwrap())
                .for_each(|(byte, new)| *byte = *new),
            3 => file[start..]
                .iter_mut()
                .take(1)
                .for_each(|byte| *byte = random.random()),
            4 => drop(file.splice(
                start..start,
                file[start..end].repeat(random.random_range(1..9)),
            )),
            _ => file.truncate(start.max(file.len() / 2)),
        }
    }
    file
}

fn fuzz<T>(seeds: &[Vec<u8>], read: impl Fn(&[u8]) -> Result<T>) {
    assert!(
        seeds.iter().all(|seed| read(seed).is_ok()),
        "the seeds must be good files"
    );
    for case in
        0..std::env::var("MELTWATCH_FUZZ_CASES").map_or(1500, |count| count.parse().unwrap())
    {
        let file = mutate(seeds, &mut random(1, &[case]));
        let code = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            read(&file).err().map(|error| error.code)
        }));
        assert!(
            code.is_ok_and(|code| code != Some(Code::Internal)),
            "case {case}: b\"{}\"",
            file.escape_ascii()
        );
    }
}

#[test]
fn tables_and_text() {
    KINDS
        .into_iter()
        .for_each(|(clean, read)| fuzz(&spellings(clean), read));
}

#[test]
fn frames_up_to_a_models_inputs() {
    let grid = Grid::from_fn(21, 12, |x, y| {
        1900.0 - 9.0 * (x.abs_diff(9).pow(2) + y.abs_diff(5)) as f32 / 2.0
    });
    let pictures = [
        "grey.png",
        "deep.png",
        "jet.png",
        "grey.jpg",
        "deep.tif",
        "float.tif",
    ]
    .map(|kind| picture(&grid, kind));
    fuzz(
        &[&pictures[..], &[bare(&grid).into(), numbered(&grid).into()]].concat(),
        |file| {
            let frame = Frame::decode(
                file,
                Some(TemperatureScale {
                    min_c: 0.0,
                    max_c: 2107.0,
                }),
            )?;
            let input = if file.len() % 8 == 0 {
                Input::Jet
            } else {
                Input::Window
            };
            let preprocessing = PorosityDeclaration {
                input,
                measures: true,
            }
            .preprocessing(1636.0);
            Ok((
                frame.melt_pool(1636.0),
                preprocessing.prepare(&frame, &Position::default())?.fault(),
            ))
        },
    );
}

#[test]
fn readings_up_to_their_sections() {
    let rows = |row: fn(i32, i32) -> String| {
        (0..300)
            .map(|i| row(32 * (i % 100), 800 + i % 7 + 60 * i32::from(i % 100 > 9)))
            .collect::<String>()
    };
    let texts = [
        "x_field_size 400\n".to_owned() + &rows(|x, value| format!("{x} -7 {value} 0\n")),
        "# machine\nx_field_size 400\n".to_owned()
            + &rows(|x, value| format!("1 {x} 5 0 {value} 0 0 0 1 0\r\n")),
        "layer;emission\n".to_owned()
            + &rows(|x, value| format!("1;{}\n", value * i32::from(x > 0))),
    ];
    let pack = |mut text: &[u8]| {
        let mut frames = Vec::new();
        packed::file(
            &read_text(&mut text, &ColumnNames::default(), &mut |_, _, block| {
                packed::append(block, &mut frames)
            })?,
            &frames,
        )
    };
    let PartTable { parts, .. } = parts::read(KINDS[2].0.as_bytes()).unwrap();
    let cut = |file: &[u8]| {
        let mut plate = Plate {
            cutting: Cutting {
                section_readings: 20,
                ..Cutting::default()
            },
            parts: parts.clone(),
            ..Plate::default()
        };
        let (header, frames) = packed::open(file)?;
        if plate.lacks_scale(&header) {
            plate.measure_scale("1", frames, true)?;
        }
        plate.cut("1", 1, file)
    };
    fuzz(&texts.clone().map(String::into_bytes), |text| {
        cut(&pack(text)?)
    });
    fuzz(&texts.map(|text| pack(text.as_bytes()).unwrap()), cut);
}

#[test]
fn archives_and_their_names() {
    let files = [
        ("job/1/0.03.pcd", "1 2 3 4\n"),
        ("__MACOSX/._a", "clutter"),
        ("../../frames/Frame_2", "5,6\n"),
    ];
    let mut tar = tar::Builder::new(Vec::new());
    for (name, text) in &files[..2] {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        tar.append_data(&mut header, name, text.as_bytes()).unwrap();
    }
    let (tar, mut gzip) = (
        tar.into_inner().unwrap(),
        flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()),
    );
    gzip.write_all(&tar).unwrap();
    fuzz(&[zip(files), tar, gzip.finish().unwrap()], |bytes| {
        let mut file = tempfile::tempfile()?;
        file.write_all(bytes)?;
        unpack(vec![Entry::plain("upload", Slice::whole(file)?)])?
            .iter()
            .try_for_each(|entry| entry.read(1 << 20).map(drop))
    });
}

#[test]
fn models_and_tensors() {
    let mut graph = Graph::default();
    let x = graph.input("x", &[2]);
    let y = graph.affine(&x, &[1.0, 2.0], &[0.5]);
    fuzz(&[graph.finish(&y, "y", 1, &()).unwrap()], |onnx| {
        let sealed = seal(onnx, &Default::default())?;
        assert_eq!(seal(&sealed, &Default::default()).as_ref(), Ok(&sealed));
        Ok(())
    });
    fuzz(
        &[
            b"[[1, 2.5], [\"NaN\", -3e2]]".into(),
            b"\x01\0\0\0a\0\0\0\0".into(),
        ],
        |bytes| {
            let read = |datatype: Datatype| {
                (
                    datatype.read_bytes(bytes),
                    serde_json::from_slice(bytes)
                        .and_then(|json| datatype.read_json(json))
                        .ok(),
                )
            };
            Ok([Datatype::Fp32, Datatype::Uint8, Datatype::Bytes].map(read))
        },
    );
}
