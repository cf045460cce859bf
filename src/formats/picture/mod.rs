//! Decoding pictures and NumPy arrays into grids, and encoding PNG.
//!
//! Whole numbers are always levels, whatever the format, because nothing in such a file tells a
//! sensor's counts from degrees. Only floating-point numbers can be temperatures.

mod npy;
mod raster;
mod tiff_entries;
mod tiff_pages;
mod tiff_samples;

use std::io::Cursor;

use image::codecs::png::{CompressionType, FilterType, PngDecoder, PngEncoder};
use image::{
    DynamicImage, ExtendedColorType, ImageDecoder, ImageEncoder, ImageError, ImageFormat,
    ImageReader,
};

use self::npy::Array;
pub(super) use self::raster::Pages;
use self::raster::{PixelUnit, Pixels, Size, damaged, unsupported};
use self::tiff_pages::Tiff;
use super::grid::Grid;
use super::unreadable;
use crate::error::{Error, Result};
use crate::simd::vectorised;

/// The end of one picture and the start of the next, in a recording that joins them.
const JOINED_PNGS: &[u8] = b"IEND\xae\x42\x60\x82\x89PNG";
const JOINED_JPEGS: &[u8] = b"\xff\xd9\xff\xd8\xff";

/// A decoded picture, with one number for each pixel.
pub enum Picture {
    /// Grey levels, or the levels behind a colour map, from 0 to 1.
    Levels(Grid),
    /// The numbers of a floating-point TIFF or array, and the unit that the file states for them.
    Values(Grid, PixelUnit),
}

/// The formats that are read here.
#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Png,
    Jpeg,
    Bmp,
    Tiff,
    Npy,
}

impl Format {
    /// The format with whose signature `bytes` start.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        match bytes {
            [0x89, b'P', b'N', b'G', b'\r', b'\n', 0x1a, b'\n', ..] => Some(Self::Png),
            [0xff, 0xd8, 0xff, ..] => Some(Self::Jpeg),
            // The title of a text grid may start with these letters too, but has no zero bytes.
            [b'B', b'M', ..] if bytes.get(16..18) == Some(&[0, 0]) => Some(Self::Bmp),
            // 42 stands for TIFF, and 43 for BigTIFF.
            [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => Some(Self::Tiff),
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Some(Self::Npy),
            _ => None,
        }
    }
}

impl Picture {
    /// Decodes a picture, or returns `None` for bytes that do not start like one.
    pub fn decode(bytes: &[u8]) -> Result<Option<Self>> {
        let picture = match Format::of(bytes) {
            Some(Format::Png) => decode_image(bytes, ImageFormat::Png)?,
            Some(Format::Jpeg) => decode_image(bytes, ImageFormat::Jpeg)?,
            Some(Format::Bmp) => decode_image(bytes, ImageFormat::Bmp)?,
            Some(Format::Tiff) => decode_only_page(Tiff::open(bytes)?)?,
            Some(Format::Npy) => decode_only_page(Array::open(bytes)?)?,
            None => return Ok(None),
        };
        Ok(Some(picture))
    }

    /// Whether `bytes` start like a file of any [`Format`].
    pub fn has_signature(bytes: &[u8]) -> bool {
        Format::of(bytes).is_some()
    }

    /// Refuses a picture that has further frames after the one that [`Self::decode`] reads.
    pub fn check_is_single(bytes: &[u8]) -> Result<()> {
        let contains = |joint: &[u8]| memchr::memmem::find(bytes, joint).is_some();
        let has_more_frames = match Format::of(bytes) {
            Some(Format::Png) => {
                let decoder = PngDecoder::new(Cursor::new(bytes)).map_err(explain)?;
                decoder.is_apng().map_err(explain)? || contains(JOINED_PNGS)
            }
            Some(Format::Jpeg) => contains(JOINED_JPEGS),
            Some(Format::Tiff) => Tiff::open(bytes)?.is_truncated_stack(),
            Some(Format::Bmp | Format::Npy) | None => false,
        };
        if has_more_frames {
            return Err(unreadable(
                "this file has several frames, but only its first can be read; save them as a \
                 multi-page TIFF, or each as a file of its own",
            ));
        }
        Ok(())
    }

    fn new(size: Size, pixels: Pixels, unit: PixelUnit) -> Self {
        match pixels {
            Pixels::Levels8(levels) => Self::Levels(size.grid(shares_of(u8::MAX, &levels))),
            Pixels::Levels16(levels) => Self::Levels(size.grid(shares_of(u16::MAX, &levels))),
            Pixels::Values(values) => Self::Values(size.grid(values), unit),
        }
    }
}

/// Opens a file whose format can hold several frames, or returns `None` for any other file.
pub(super) fn open_pages(bytes: &[u8]) -> Result<Option<Box<dyn Pages + '_>>> {
    match Format::of(bytes) {
        Some(Format::Tiff) => Ok(Some(Box::new(Tiff::open(bytes)?))),
        Some(Format::Npy) => Ok(Some(Box::new(Array::open(bytes)?))),
        _ => Ok(None),
    }
}

/// Encodes RGB `pixels`, given row by row, as a PNG. It favours speed over size.
pub fn encode_png(width: usize, pixels: &[[u8; 3]]) -> Result<Vec<u8>> {
    let height = pixels.len() / width;
    let mut png = Vec::new();
    PngEncoder::new_with_quality(&mut png, CompressionType::Fast, FilterType::Sub)
        .write_image(
            pixels.as_flattened(),
            width as u32,
            height as u32,
            ExtendedColorType::Rgb8,
        )
        .map_err(Error::internal)?;
    Ok(png)
}

fn decode_image(bytes: &[u8], format: ImageFormat) -> Result<Picture> {
    let reader = ImageReader::with_format(Cursor::new(bytes), format);
    let decoder = reader.into_decoder().map_err(explain)?;
    let (width, height) = decoder.dimensions();
    let size = Size::checked(width.into(), height.into())?;

    let pixels = match DynamicImage::from_decoder(decoder).map_err(explain)? {
        DynamicImage::ImageLuma8(image) => Pixels::Levels8(image.into_raw()),
        image @ (DynamicImage::ImageLuma16(_) | DynamicImage::ImageLumaA16(_)) => {
            Pixels::Levels16(image.into_luma16().into_raw())
        }
        image => Pixels::from_colours(image.into_rgb8().as_chunks().0)?,
    };
    Ok(Picture::new(size, pixels, Ok(None)))
}

fn decode_only_page(mut pages: impl Pages) -> Result<Picture> {
    let count = pages.count();
    if count > 1 {
        return Err(unreadable(format!(
            "this file is a stack of {count} frames; send it to /porosity/batches for verdicts, \
             or import it to add its frames to a dataset"
        )));
    }
    let pixels = pages.read(0)?;
    Ok(Picture::new(pages.size(), pixels, pages.unit()))
}

/// Scales `levels` so that `white` becomes 1.
fn shares_of<T: Copy + Into<f32>>(white: T, levels: &[T]) -> Vec<f32> {
    let scale = white.into().recip();
    let mut shares = vec![0.0; levels.len()];
    vectorised!(_simd => for (share, &level) in shares.iter_mut().zip(levels) {
        *share = level.into() * scale;
    });
    shares
}

fn explain(error: ImageError) -> Error {
    match error {
        ImageError::Unsupported(reason) => unsupported(reason),
        error => damaged(error),
    }
}

#[cfg(test)]
mod tests;
