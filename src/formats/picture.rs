//! PNG, JPEG and TIFF pictures as grids.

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

pub enum Picture {
    /// Grey or jet levels, from 0 to 1.
    Levels(Grid),
    /// The numbers of a floating-point TIFF.
    Values(Grid),
}

impl Picture {
    /// Reads a picture, or returns `None` for bytes that do not start like one.
    pub fn decode(bytes: &[u8]) -> Result<Option<Self>> {
        format(bytes)
            .map(|format| {
                if format == ImageFormat::Tiff {
                    tiff(bytes)
                } else {
                    png_or_jpeg(bytes, format)
                }
            })
            .transpose()
    }

    pub fn is_in(bytes: &[u8]) -> bool {
        format(bytes).is_some()
    }
}

fn format(bytes: &[u8]) -> Option<ImageFormat> {
    image::guess_format(bytes).ok().filter(|format| {
        matches!(
            format,
            ImageFormat::Png | ImageFormat::Jpeg | ImageFormat::Tiff
        )
    })
}

fn png_or_jpeg(bytes: &[u8], format: ImageFormat) -> Result<Picture> {
    let decoder = ImageReader::with_format(Cursor::new(bytes), format)
        .into_decoder()
        .map_err(damaged)?;
    let size = checked(decoder.dimensions())?;
    match DynamicImage::from_decoder(decoder).map_err(damaged)? {
        DynamicImage::ImageLuma8(image) => Ok(grey(size, image.iter().copied(), u8::MAX)),
        DynamicImage::ImageLuma16(image) => Ok(grey(size, image.iter().copied(), u16::MAX)),
        image @ DynamicImage::ImageLumaA16(_) => {
            Ok(grey(size, image.into_luma16().iter().copied(), u16::MAX))
        }
        image => coloured(size, image.into_rgb8().as_chunks().0),
    }
}

fn tiff(bytes: &[u8]) -> Result<Picture> {
    let mut decoder = tiff::decoder::Decoder::new(Cursor::new(bytes)).map_err(damaged)?;
    let size = checked(decoder.dimensions().map_err(damaged)?)?;
    if decoder.more_images() {
        return Err(unreadable(
            "this TIFF holds several pages; save each frame as a file of its own",
        ));
    }
    match (
        decoder.colortype().map_err(damaged)?,
        decoder.read_image().map_err(damaged)?,
    ) {
        (ColorType::Gray(8), DecodingResult::U8(levels)) => {
            Ok(grey(size, levels.into_iter(), u8::MAX))
        }
        (ColorType::Gray(16), DecodingResult::U16(levels)) => {
            Ok(grey(size, levels.into_iter(), u16::MAX))
        }
        (ColorType::Gray(_), DecodingResult::F32(values)) => Ok(floats(size, values.into_iter())),
        (ColorType::Gray(_), DecodingResult::F64(values)) => {
            Ok(floats(size, values.into_iter().map(|v| v as f32)))
        }
        (ColorType::RGB(8), DecodingResult::U8(bytes)) => coloured(size, bytes.as_chunks().0),
        (ColorType::RGBA(8), DecodingResult::U8(bytes)) => coloured(
            size,
            &bytes
                .as_chunks()
                .0
                .iter()
                .map(|&[r, g, b, _]| [r, g, b])
                .collect::<Vec<_>>(),
        ),
        (kind, _) => Err(unreadable(format!(
            "a TIFF must be unsigned 8- or 16-bit grey, float or 8-bit RGB; this is {kind:?}"
        ))),
    }
}

fn checked((width, height): (u32, u32)) -> Result<(usize, usize)> {
    check_size(width as usize, height as usize).map(|()| (width as usize, height as usize))
}

fn grey<T: Into<f32>>(
    (width, height): (usize, usize),
    levels: impl Iterator<Item = T>,
    white: T,
) -> Picture {
    let step = white.into().recip();
    Picture::Levels(Grid {
        width,
        height,
        values: levels.map(|level| level.into() * step).collect(),
    })
}

fn floats((width, height): (usize, usize), values: impl Iterator<Item = f32>) -> Picture {
    let values = values
        .map(|value| if value.is_finite() { value } else { 0.0 })
        .collect();
    Picture::Values(Grid {
        width,
        height,
        values,
    })
}

fn coloured(size: (usize, usize), pixels: &[[u8; 3]]) -> Result<Picture> {
    if pixels.len() != size.0 * size.1 {
        return Err(unreadable(
            "the colours of this picture are stored in separate planes; save it interleaved",
        ));
    }
    if pixels.iter().all(|[r, g, b]| r == g && g == b) {
        return Ok(grey(size, pixels.iter().map(|pixel| pixel[0]), u8::MAX));
    }
    let levels = jet::levels(pixels)
        .ok_or_else(|| unreadable("this picture is neither grey nor jet-coloured"))?;
    Ok(grey(size, levels.into_iter(), u8::MAX))
}

fn damaged(error: impl std::fmt::Display) -> Error {
    unreadable(format!("the picture is damaged: {error}"))
}

pub fn encode_png(width: usize, pixels: &[[u8; 3]]) -> Result<Vec<u8>> {
    let mut png = Vec::new();
    PngEncoder::new_with_quality(&mut png, CompressionType::Fast, FilterType::Sub)
        .write_image(
            pixels.as_flattened(),
            width as u32,
            (pixels.len() / width) as u32,
            ExtendedColorType::Rgb8,
        )
        .map_err(Error::internal)?;
    Ok(png)
}
