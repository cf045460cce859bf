//! Simulated frames, in the formats that sensors save.

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::{ImageBuffer, ImageFormat, Luma, Rgb};
use meltwatch::formats::grid::Grid;
use meltwatch::formats::jet;
use meltwatch::learn::random;
use meltwatch::simulate::sketch;
pub use meltwatch::simulate::wall::numbered;
use serde_json::Value;
use tiff::encoder::TiffEncoder;
use tiff::encoder::colortype::{Gray16, Gray32Float};

use super::Server;
use super::archives::zip;

/// The temperature of a picture's highest level. Its lowest level is 0 °C.
pub const MAX_C: f32 = 2107.0;
/// A frame of one cold pixel, whose verdict is `undecidable`.
pub const BLANK_CSV: &str = "0";

/// The size of the camera's whole image, from which frames are cropped.
const FIELD_WIDTH: usize = 752;
const FIELD_HEIGHT: usize = 480;
const JPEG_QUALITY: u8 = 95;

const WALL_LAYERS: u64 = 10;
const FRAMES_PER_LAYER: u64 = 12;

pub fn frame(is_porous: bool, seed: u64) -> Grid {
    sketch::frame(is_porous, &mut random(seed, &[]))
}

pub fn good_frame(seed: u64) -> Grid {
    frame(false, seed)
}

pub fn porous_frame(seed: u64) -> Grid {
    frame(true, seed)
}

pub fn good_csv(seed: u64) -> String {
    to_csv(&good_frame(seed))
}

pub fn porous_csv(seed: u64) -> String {
    to_csv(&porous_frame(seed))
}

/// Applies `change` to each pixel's temperature.
pub fn map_pixels(grid: &Grid, change: impl Fn(f32) -> f32) -> Grid {
    Grid {
        values: grid.values.iter().map(|&value| change(value)).collect(),
        ..grid.clone()
    }
}

/// The camera's whole image, with `crop` at `left` and `top`, and `background(x, y)` around it.
pub fn in_field(
    crop: &Grid,
    left: usize,
    top: usize,
    background: impl Fn(usize, usize) -> f32,
) -> Grid {
    let columns = left..left + crop.width;
    let rows = top..top + crop.height;
    Grid::from_fn(FIELD_WIDTH, FIELD_HEIGHT, |x, y| {
        if columns.contains(&x) && rows.contains(&y) {
            crop.row(y - top)[x - left]
        } else {
            background(x, y)
        }
    })
}

/// The temperatures as CSV, with no header and no row numbers.
pub fn to_csv(grid: &Grid) -> String {
    let mut csv = String::new();
    for row in grid.rows() {
        let cells: Vec<String> = row.iter().map(f32::to_string).collect();
        csv += &cells.join(",");
        csv.push('\n');
    }
    csv
}

/// The ways to save a frame as a picture. Jet is a colour map from blue to red.
#[derive(Clone, Copy)]
pub enum Picture {
    GreyPng,
    Grey16Png,
    JetPng,
    GreyJpeg,
    JetJpeg,
    Grey16Tiff,
    /// The only one that holds temperatures, and so needs no scale.
    FloatTiff,
}

impl Picture {
    /// The contents of a file that shows `grid`.
    pub fn encode(self, grid: &Grid) -> Vec<u8> {
        let width = grid.width as u32;
        let height = grid.height as u32;
        let share = |x: u32, y: u32| grid.row(y as usize)[x as usize] / MAX_C;
        let level_8 = |x, y| (share(x, y) * f32::from(u8::MAX)).round() as u8;
        let level_16 = |x, y| (share(x, y) * f32::from(u16::MAX)).round() as u16;

        let grey = ImageBuffer::from_fn(width, height, |x, y| Luma([level_8(x, y)]));
        let grey_16 = ImageBuffer::from_fn(width, height, |x, y| Luma([level_16(x, y)]));
        let coloured = ImageBuffer::from_fn(width, height, |x, y| Rgb(jet::colour(level_8(x, y))));

        let mut file = Cursor::new(Vec::new());
        match self {
            Self::GreyPng => grey.write_to(&mut file, ImageFormat::Png).unwrap(),
            Self::Grey16Png => grey_16.write_to(&mut file, ImageFormat::Png).unwrap(),
            Self::JetPng => coloured.write_to(&mut file, ImageFormat::Png).unwrap(),
            Self::GreyJpeg => {
                let encoder = JpegEncoder::new_with_quality(&mut file, JPEG_QUALITY);
                grey.write_with_encoder(encoder).unwrap();
            }
            Self::JetJpeg => {
                let encoder = JpegEncoder::new_with_quality(&mut file, JPEG_QUALITY);
                coloured.write_with_encoder(encoder).unwrap();
            }
            Self::Grey16Tiff => TiffEncoder::new(&mut file)
                .unwrap()
                .write_image::<Gray16>(width, height, &grey_16)
                .unwrap(),
            Self::FloatTiff => TiffEncoder::new(&mut file)
                .unwrap()
                .write_image::<Gray32Float>(width, height, &grid.values)
                .unwrap(),
        }
        file.into_inner()
    }
}

/// Whether the frame with this index in the dataset `wall` is porous. Two in each layer are.
pub fn is_porous_in_wall(index: u64) -> bool {
    index % 6 == 1
}

/// The layer of the frame with this index in the dataset `wall`.
pub fn layer_in_wall(index: u64) -> u64 {
    index / FRAMES_PER_LAYER + 1
}

impl Server {
    /// Starts a server with the dataset `wall`, and a porosity champion that is trained on it.
    pub async fn with_porosity_champion() -> Self {
        let server = Self::start().await;
        server.import_wall("");
        server.train_on_wall("--promote");
        server
    }

    /// Writes 120 frames to `wall.zip` and their labels to `wall.csv`, and imports them as `wall`.
    pub fn import_wall(&self, options: &str) -> Value {
        let mut files = Vec::new();
        let mut labels = "Frame,Layer,Y (mm),Porosity Label\n".to_owned();
        for index in 0..WALL_LAYERS * FRAMES_PER_LAYER {
            let is_porous = is_porous_in_wall(index);
            let contents = numbered(&frame(is_porous, index));
            files.push((format!("pyrometer/Frame_{index}"), contents));

            let layer = layer_in_wall(index);
            let y_mm = index % FRAMES_PER_LAYER * 2;
            labels += &format!("{index},{layer},{y_mm},{}\n", u8::from(is_porous));
        }
        self.write("wall.zip", zip(files));
        self.write("wall.csv", labels);

        self.run(&format!(
            "import frames wall wall.zip --labels wall.csv {options}"
        ))
    }

    /// Trains a porosity model briefly on the dataset `wall`, and returns the run.
    pub fn train_on_wall(&self, options: &str) -> Value {
        self.run(&format!(
            "train porosity --dataset wall --set fit.epochs=3 --set split.folds=3 {options}"
        ))
    }
}
