//! Decoding PNG, JPEG and TIFF pictures into grids, and encoding PNG.

use std::fmt::Display;
use std::io::Cursor;

use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{
    DynamicImage, ExtendedColorType, ImageDecoder, ImageEncoder, ImageFormat, ImageReader,
};
use tiff::ColorType;
use tiff::decoder::DecodingResult;

use super::grid::{Grid, check_size};
use super::{jet, unreadable};
use crate::error::{Error, Result};

/// A decoded picture, with one number for each pixel.
pub enum Picture {
    /// Grey levels, or the levels behind jet colours, from 0 to 1.
    Levels(Grid),
    /// The numbers of a floating-point TIFF.
    Values(Grid),
}

impl Picture {
    /// Decodes a picture, or returns `None` for bytes that do not start like one.
    pub fn decode(bytes: &[u8]) -> Result<Option<Self>> {
        let picture = match supported_format(bytes) {
            Some(ImageFormat::Tiff) => decode_tiff(bytes)?,
            Some(format) => decode_png_or_jpeg(bytes, format)?,
            None => return Ok(None),
        };
        Ok(Some(picture))
    }

    /// Whether `bytes` start like a PNG, JPEG or TIFF file.
    pub fn has_signature(bytes: &[u8]) -> bool {
        supported_format(bytes).is_some()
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

fn supported_format(bytes: &[u8]) -> Option<ImageFormat> {
    match image::guess_format(bytes) {
        Ok(format @ (ImageFormat::Png | ImageFormat::Jpeg | ImageFormat::Tiff)) => Some(format),
        _ => None,
    }
}

fn decode_png_or_jpeg(bytes: &[u8], format: ImageFormat) -> Result<Picture> {
    let reader = ImageReader::with_format(Cursor::new(bytes), format);
    let decoder = reader.into_decoder().map_err(damaged)?;
    let size = Size::checked(decoder.dimensions())?;

    match DynamicImage::from_decoder(decoder).map_err(damaged)? {
        DynamicImage::ImageLuma8(image) => Ok(from_grey(size, image.iter().copied(), u8::MAX)),
        DynamicImage::ImageLuma16(image) => Ok(from_grey(size, image.iter().copied(), u16::MAX)),
        image @ DynamicImage::ImageLumaA16(_) => {
            let image = image.into_luma16();
            Ok(from_grey(size, image.iter().copied(), u16::MAX))
        }
        image => from_rgb(size, &image.into_rgb8()),
    }
}

fn decode_tiff(bytes: &[u8]) -> Result<Picture> {
    let mut decoder = tiff::decoder::Decoder::new(Cursor::new(bytes)).map_err(damaged)?;
    let size = Size::checked(decoder.dimensions().map_err(damaged)?)?;
    if decoder.more_images() {
        return Err(unreadable(
            "this TIFF holds several pages; save each frame as a file of its own",
        ));
    }

    let colour_type = decoder.colortype().map_err(damaged)?;
    let samples = decoder.read_image().map_err(damaged)?;
    match (colour_type, samples) {
        (ColorType::Gray(8), DecodingResult::U8(levels)) => {
            Ok(from_grey(size, levels.into_iter(), u8::MAX))
        }
        (ColorType::Gray(16), DecodingResult::U16(levels)) => {
            Ok(from_grey(size, levels.into_iter(), u16::MAX))
        }
        (ColorType::Gray(_), DecodingResult::F32(values)) => {
            Ok(from_floats(size, values.into_iter()))
        }
        (ColorType::Gray(_), DecodingResult::F64(values)) => {
            let values = values.into_iter().map(|value| value as f32);
            Ok(from_floats(size, values))
        }
        (ColorType::RGB(8), DecodingResult::U8(rgb)) => from_rgb(size, &rgb),
        (ColorType::RGBA(8), DecodingResult::U8(rgba)) => {
            from_rgb(size, without_alpha(&rgba).as_flattened())
        }
        _ => Err(unreadable(format!(
            "a TIFF must be unsigned 8- or 16-bit grey, float or 8-bit RGB; this is {colour_type:?}"
        ))),
    }
}

/// A picture's size in pixels.
#[derive(Clone, Copy)]
struct Size {
    width: usize,
    height: usize,
}

impl Size {
    /// Refuses a picture that is too large, before memory is allocated for its pixels.
    fn checked((width, height): (u32, u32)) -> Result<Self> {
        let width = width as usize;
        let height = height as usize;
        check_size(width, height)?;
        Ok(Self { width, height })
    }

    fn grid(self, values: Vec<f32>) -> Grid {
        Grid {
            width: self.width,
            height: self.height,
            values,
        }
    }
}

/// Scales `levels` so that `white` becomes 1.
fn from_grey<T: Into<f32>>(size: Size, levels: impl Iterator<Item = T>, white: T) -> Picture {
    let scale = white.into().recip();
    let values = levels.map(|level| level.into() * scale).collect();
    Picture::Levels(size.grid(values))
}

/// Keeps `values` as they are, except that NaN and infinities become 0.
fn from_floats(size: Size, values: impl Iterator<Item = f32>) -> Picture {
    let values = values
        .map(|value| if value.is_finite() { value } else { 0.0 })
        .collect();
    Picture::Values(size.grid(values))
}

/// Recovers the levels of an RGB picture that is either grey or jet-coloured.
fn from_rgb(size: Size, rgb: &[u8]) -> Result<Picture> {
    let (pixels, _) = rgb.as_chunks::<3>();
    if pixels.len() != size.width * size.height {
        return Err(unreadable(
            "the colours of this picture are stored in separate planes; save it interleaved",
        ));
    }

    let is_grey = pixels
        .iter()
        .all(|[red, green, blue]| red == green && green == blue);
    if is_grey {
        let levels = pixels.iter().map(|&[red, _, _]| red);
        return Ok(from_grey(size, levels, u8::MAX));
    }

    let Some(levels) = jet::levels(pixels) else {
        return Err(unreadable("this picture is neither grey nor jet-coloured"));
    };
    Ok(from_grey(size, levels.into_iter(), u8::MAX))
}

fn without_alpha(rgba: &[u8]) -> Vec<[u8; 3]> {
    let (pixels, _) = rgba.as_chunks::<4>();
    pixels
        .iter()
        .map(|&[red, green, blue, _]| [red, green, blue])
        .collect()
}

fn damaged(error: impl Display) -> Error {
    unreadable(format!("the picture is damaged: {error}"))
}
