//! Simulated frames, in the formats that sensors save.

use std::io::{Cursor, Write};

use image::{ImageBuffer, ImageFormat, Luma, Rgb};
use meltwatch::formats::grid::Grid;
use meltwatch::formats::jet;
use meltwatch::learn::random;
use meltwatch::simulate::sketch;
pub use meltwatch::simulate::wall::numbered;
use serde_json::Value;

use super::Server;

/// The temperature of a picture's highest level.
pub const MAX_C: f32 = 2107.0;

pub fn frame(porous: bool, seed: u64) -> Grid {
    sketch::frame(porous, &mut random(seed, &[]))
}

pub fn map(grid: &Grid, change: impl Fn(f32) -> f32) -> Grid {
    Grid {
        values: grid.values.iter().map(|&value| change(value)).collect(),
        ..grid.clone()
    }
}

/// `grid` set into a field of 752 × 480.
pub fn in_field(
    grid: &Grid,
    (left, top): (usize, usize),
    background: impl Fn(usize, usize) -> f32,
) -> Grid {
    let inside = |x: usize, y: usize| {
        (left..left + grid.width).contains(&x) && (top..top + grid.height).contains(&y)
    };
    Grid::from_fn(752, 480, |x, y| {
        if inside(x, y) {
            grid.row(y - top)[x - left]
        } else {
            background(x, y)
        }
    })
}

pub fn bare(grid: &Grid) -> String {
    grid.rows()
        .map(|row| row.iter().map(f32::to_string).collect::<Vec<_>>().join(",") + "\n")
        .collect()
}

pub fn picture(grid: &Grid, kind: &str) -> Vec<u8> {
    let (width, height, mut file) = (
        grid.width as u32,
        grid.height as u32,
        Cursor::new(Vec::new()),
    );
    let level =
        |x: u32, y: u32, white: f32| (grid.row(y as usize)[x as usize] / MAX_C * white).round();
    let grey = ImageBuffer::from_fn(width, height, |x, y| Luma([level(x, y, 255.0) as u8]));
    let deep = ImageBuffer::from_fn(width, height, |x, y| Luma([level(x, y, 65535.0) as u16]));
    let coloured = ImageBuffer::from_fn(width, height, |x, y| {
        Rgb(jet::colour(level(x, y, 255.0) as u8))
    });
    match kind {
        "grey.png" => grey.write_to(&mut file, ImageFormat::Png).unwrap(),
        "deep.png" => deep.write_to(&mut file, ImageFormat::Png).unwrap(),
        "jet.png" => coloured.write_to(&mut file, ImageFormat::Png).unwrap(),
        "grey.jpg" => grey
            .write_with_encoder(image::codecs::jpeg::JpegEncoder::new_with_quality(
                &mut file, 95,
            ))
            .unwrap(),
        "jet.jpg" => coloured
            .write_with_encoder(image::codecs::jpeg::JpegEncoder::new_with_quality(
                &mut file, 95,
            ))
            .unwrap(),
        "deep.tif" => tiff::encoder::TiffEncoder::new(&mut file)
            .unwrap()
            .write_image::<tiff::encoder::colortype::Gray16>(width, height, &deep)
            .unwrap(),
        "float.tif" => tiff::encoder::TiffEncoder::new(&mut file)
            .unwrap()
            .write_image::<tiff::encoder::colortype::Gray32Float>(width, height, &grid.values)
            .unwrap(),
        _ => panic!("no such kind of picture"),
    }
    file.into_inner()
}

pub fn zip<N: AsRef<str>, B: AsRef<[u8]>>(files: impl IntoIterator<Item = (N, B)>) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        zip.start_file(
            name.as_ref(),
            zip::write::SimpleFileOptions::default().compression_level(Some(1)),
        )
        .unwrap();
        zip.write_all(bytes.as_ref()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

impl Server {
    /// Imports the dataset `wall`: ten layers of twelve frames, two of them porous.
    pub fn import_wall(&self, options: &str) -> Value {
        let porous = |i: u64| i % 6 == 1;
        self.write(
            "wall.zip",
            zip((0..120).map(|i| {
                (
                    format!("pyrometer/Frame_{i}"),
                    numbered(&frame(porous(i), i)),
                )
            })),
        );
        let rows = (0..120).map(|i| {
            format!(
                "{i},{},{},{}\n",
                i / 12 + 1,
                i % 12 * 2,
                u8::from(porous(i))
            )
        });
        self.write(
            "wall.csv",
            "Frame,Layer,Y (mm),Porosity Label\n".to_owned() + &rows.collect::<String>(),
        );
        self.run(format!("import frames wall wall.zip --labels wall.csv {options}").trim())
    }

    pub fn train_wall(&self, options: &str) -> Value {
        self.run(
            format!(
                "train porosity --dataset wall --set fit.epochs=3 --set split.folds=3 {options}"
            )
            .trim(),
        )
    }

    pub async fn with_champion() -> Self {
        let server = Self::start().await;
        server.import_wall("");
        server.train_wall("--promote");
        server
    }
}
