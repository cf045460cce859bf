//! Readings packed without loss, to about a tenth of their text.
//!
//! A file is [`MAGIC`], then frames, each after its length as a little-endian u32. The first frame
//! is the [`Header`] as JSON, and each further one a block: Zstandard over the number of readings
//! (u32) and the columns x, y, value and status. A column is one byte for its [`Coding`], one for
//! its number of planes, the first reading as a u32, and the planes: the lowest byte of every later
//! difference, then the next byte, and so on.

use std::cell::RefCell;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Block, Header, is_plausible};
use crate::error::{Error, Result};
use crate::formats::unreadable;
use crate::simd::vectorised;

pub const MAGIC: &[u8] = b"\x89meltwatch readings 1\n";
const BLOCK: usize = 1 << 16;

/// What the zigzag-coded differences between neighbours are taken of.
#[derive(Clone, Copy, PartialEq)]
enum Coding {
    Absent = 0,
    WholeNumbers = 1,
    FloatBits = 2,
}

thread_local! {
    static DECOMPRESSOR: RefCell<zstd::bulk::Decompressor<'static>> = RefCell::default();
    static COMPRESSOR: RefCell<zstd::bulk::Compressor<'static>> = RefCell::new({
        // Noise has no repeats worth searching for; the gain is all in the entropy coding.
        let mut compressor = zstd::bulk::Compressor::new(1).expect("level 1 exists");
        for parameter in [zstd::zstd_safe::CParameter::MinMatch(7), zstd::zstd_safe::CParameter::HashLog(6)] {
            compressor.set_parameter(parameter).expect("both are within bounds");
        }
        compressor
    });
}

/// A whole file, from its header and the frames that [`append`] wrote.
pub fn file(header: &Header, frames: &[u8]) -> Result<Vec<u8>> {
    let header = serde_json::to_vec(header)?;
    Ok([MAGIC, &(header.len() as u32).to_le_bytes(), &header, frames].concat())
}

/// A file's header, and its frames for [`blocks`].
pub fn open(file: &[u8]) -> Result<(Header, &[u8])> {
    let mut rest = file.strip_prefix(MAGIC).ok_or_else(damaged)?;
    let header: Header = serde_json::from_slice(next_frame(&mut rest)?).map_err(|_| damaged())?;
    if header
        .bits_per_mm
        .is_some_and(|scale| !(1e-3..1e7).contains(&scale))
    {
        Err(damaged())
    } else {
        Ok((header, rest))
    }
}

pub fn append(block: &Block, frames: &mut Vec<u8>) -> Result<()> {
    for start in (0..block.len()).step_by(BLOCK) {
        let end = block.len().min(start + BLOCK);
        let mut planes = ((end - start) as u32).to_le_bytes().to_vec();
        block
            .columns()
            .iter()
            .for_each(|column| encode(column.get(start..end).unwrap_or_default(), &mut planes));
        let frame = COMPRESSOR.with_borrow_mut(|compressor| compressor.compress(&planes))?;
        frames.extend((frame.len() as u32).to_le_bytes());
        frames.extend(frame);
    }
    Ok(())
}

pub fn blocks(mut frames: &[u8]) -> impl Iterator<Item = Result<Block>> {
    std::iter::from_fn(move || {
        (!frames.is_empty())
            .then(|| next_frame(&mut frames).and_then(|frame| block(frame).ok_or_else(damaged)))
    })
}

fn next_frame<'a>(rest: &mut &'a [u8]) -> Result<&'a [u8]> {
    let (length, after) = std::mem::take(rest)
        .split_first_chunk()
        .ok_or_else(damaged)?;
    let frame;
    (frame, *rest) = after
        .split_at_checked(u32::from_le_bytes(*length) as usize)
        .ok_or_else(damaged)?;
    Ok(frame)
}

fn block(frame: &[u8]) -> Option<Block> {
    let size = zstd::zstd_safe::get_frame_content_size(frame)
        .ok()?
        .filter(|&size| size <= 17 * BLOCK as u64)?;
    let planes = DECOMPRESSOR
        .with_borrow_mut(|decompressor| decompressor.decompress(frame, size as usize))
        .ok()?;
    let (count, mut rest) = planes.split_first_chunk()?;
    let (count, mut block) = (u32::from_le_bytes(*count) as usize, Block::default());
    for column in block.columns_mut() {
        *column = decode(&mut rest, count)?;
    }
    (block.len() == count && block.x.len() == block.y.len()).then_some(block)
}

fn encode(values: &[f32], planes: &mut Vec<u8>) {
    /// Added to a whole number below 2²², this leaves it in the low bits.
    const SHIFT: f32 = 12_582_912.0;
    let Some(&first) = values.first() else {
        return planes.extend([Coding::Absent as u8, 0]);
    };
    vectorised!(_simd => {
        let is_whole = values.iter().fold(true, |all, &value| all & (value.abs() < 4e6) & (value + SHIFT - SHIFT == value));
        let code = |value: f32| if is_whole { (value + SHIFT).to_bits().wrapping_sub(SHIFT.to_bits()) } else { value.to_bits() };
        let zigzag = |change: u32| change << 1 ^ (change.cast_signed() >> 31).cast_unsigned();
        let mut changes = vec![0; values.len() - 1];
        for (change, [before, value]) in changes.iter_mut().zip(values.array_windows()) {
            *change = zigzag(code(*value).wrapping_sub(code(*before)));
        }
        let width = 4 - changes.iter().fold(0, |all, change| all | change).leading_zeros() / 8;
        planes.extend([if is_whole { Coding::WholeNumbers } else { Coding::FloatBits } as u8, width as u8]);
        planes.extend(code(first).to_le_bytes());
        for plane in 0..width {
            let start = planes.len();
            planes.resize(start + changes.len(), 0);
            for (byte, change) in planes[start..].iter_mut().zip(&changes) {
                *byte = (change >> (8 * plane)) as u8;
            }
        }
    });
}

fn decode(rest: &mut &[u8], count: usize) -> Option<Vec<f32>> {
    let &[coding, width] = rest.split_off(..2)? else {
        return None;
    };
    if coding == Coding::Absent as u8 {
        return Some(Vec::new());
    }
    let first = u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?);
    let mut codes =
        vec![0_u32; Some(count).filter(|count| (1..=BLOCK).contains(count) && width <= 4)?];
    vectorised!(_simd => {
        for plane in 0..width {
            for (code, &byte) in codes[1..].iter_mut().zip(rest.split_off(..count - 1)?) {
                *code |= u32::from(byte) << (8 * plane);
            }
        }
        codes.iter_mut().for_each(|code| *code = *code >> 1 ^ (*code & 1).wrapping_neg());
        let mut sum = first;
        for code in &mut codes {
            sum = sum.wrapping_add(*code);
            *code = sum;
        }
        if coding == Coding::WholeNumbers as u8 {
            codes.iter_mut().for_each(|code| *code = (code.cast_signed() as f32).to_bits());
        }
        let values: Vec<f32> = bytemuck::cast_vec(std::mem::take(&mut codes));
        values.iter().fold(true, |all, &value| all & is_plausible(value)).then_some(values)
    })
}

pub(in crate::emission) fn damaged() -> Error {
    unreadable("these packed readings are damaged")
}

/// A stream's carried state holds blocks, which travel packed.
impl Serialize for Block {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut frames = Vec::new();
        append(self, &mut frames).map_err(serde::ser::Error::custom)?;
        serializer.serialize_str(&BASE64_STANDARD.encode(frames))
    }
}

impl<'de> Deserialize<'de> for Block {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let frames = BASE64_STANDARD
            .decode(String::deserialize(deserializer)?)
            .map_err(serde::de::Error::custom)?;
        let mut whole = Self::default();
        for block in blocks(&frames) {
            let block = block.map_err(serde::de::Error::custom)?;
            whole.extend(&block, 0..block.len());
        }
        Ok(whole)
    }
}
