//! NumPy's `.npy` files: an array of rows and columns, or of frames, rows and columns.

use std::borrow::Cow;
use std::cell::RefCell;

use npyz::half::f16;
use npyz::{DType, Endianness, NpyHeader, TypeChar};

use super::raster::{Pages, PixelUnit, Pixels, Size, damaged};
use crate::error::{Error, Result};
use crate::formats::unreadable;

/// The bytes of the signature and the version, after which comes the header's length.
const PREAMBLE_BYTES: usize = 8;
/// NumPy writes a header of 128 bytes for an array of numbers, with two opening brackets.
const MAX_HEADER_BYTES: usize = 4096;
const MAX_HEADER_BRACKETS: usize = 6;
/// Numbers with this many digits in all have a product that fits 64 bits.
const MAX_HEADER_DIGITS: usize = 19;

/// The signature, and the version 1.0.
const PREAMBLE: &[u8; PREAMBLE_BYTES] = b"\x93NUMPY\x01\x00";
/// A header is padded so that the data starts at a multiple of this.
const DATA_ALIGNMENT: usize = 64;

/// An array whose header has been read.
pub struct Array<'a> {
    dtype: DType,
    count: usize,
    size: Size,
    strides: Strides,
    data: &'a [u8],
}

/// How many items lie between neighbours along each axis.
struct Strides {
    frame: usize,
    row: usize,
    column: usize,
}

/// The lengths of an array's axes.
struct Shape {
    count: u64,
    height: u64,
    width: u64,
}

impl Shape {
    fn of(axes: &[u64]) -> Result<Self> {
        match *axes {
            // A single frame may have an axis for its only colour channel.
            [height, width] | [height, width, 1] => Ok(Self {
                count: 1,
                height,
                width,
            }),
            [count, height, width] if width < count && 2 * width < height => {
                Err(unreadable(format!(
                    "this array of {count} × {height} × {width} seems to have colours or frames \
                     on its last axis; save it as frames × rows × columns. If it is that \
                     already, add a last axis of length 1"
                )))
            }
            [count, height, width] | [count, height, width, 1] if count > 0 => Ok(Self {
                count,
                height,
                width,
            }),
            _ => Err(unreadable(format!(
                "an array must be rows × columns, or frames × rows × columns, but this one \
                 has the shape {axes:?}"
            ))),
        }
    }
}

impl<'a> Array<'a> {
    pub fn open(file: &'a [u8]) -> Result<Self> {
        let (header, data) = split_header(file)?;

        let Shape {
            count,
            height,
            width,
        } = Shape::of(header.shape())?;
        let size = Size::checked(width, height)?;
        if header.len() > data.len() as u64 {
            return Err(ends_early());
        }
        let item_bytes = header.dtype().num_bytes().ok_or_else(not_numbers)?;
        if data.len() > item_bytes.saturating_mul(header.len() as usize) {
            return Err(unreadable(
                "more data follows this array; save several frames as one array of frames × rows \
                 × columns",
            ));
        }

        let has_frame_axis = matches!(header.shape(), [_, _, (2..)] | [_, _, _, _]);
        let row_axis = usize::from(has_frame_axis);
        let stride = |axis: usize| header.strides()[axis] as usize;
        Ok(Self {
            dtype: header.dtype(),
            count: count as usize,
            size,
            strides: Strides {
                frame: stride(0),
                row: stride(row_axis),
                column: stride(row_axis + 1),
            },
            data,
        })
    }

    /// The items of the frame at `index`, row by row. `decode` takes an item in little-endian order.
    fn items<const N: usize, T>(
        &self,
        index: usize,
        decode: impl Fn([u8; N]) -> T,
    ) -> Result<Vec<T>> {
        let mut items = self.raw_items::<N>(index).ok_or_else(ends_early)?;
        if matches!(&self.dtype, DType::Plain(item) if item.endianness() == Endianness::Big) {
            for item in items.to_mut() {
                item.reverse();
            }
        }
        Ok(items.iter().copied().map(decode).collect())
    }

    /// The bytes of each item of the frame at `index`, row by row. `None` if the data ends early.
    fn raw_items<const N: usize>(&self, index: usize) -> Option<Cow<'a, [[u8; N]]>> {
        let Size { width, height } = self.size;
        let Strides { frame, row, column } = self.strides;
        let (items, _) = self.data.as_chunks::<N>();
        let items = items.get(index * frame..)?;

        let is_contiguous = column == 1 && row == width;
        if is_contiguous {
            return items.get(..width * height).map(Cow::Borrowed);
        }
        let offsets = (0..height).flat_map(|y| (0..width).map(move |x| y * row + x * column));
        offsets.map(|offset| items.get(offset).copied()).collect()
    }

    /// A file of one frame, whose `items` have the NumPy type `descr`. `npyz` could write it, but
    /// only an item at a time, which takes longer than judging the frame.
    fn write_frame<const N: usize>(
        &self,
        descr: &str,
        items: impl Iterator<Item = [u8; N]>,
    ) -> Vec<u8> {
        let Size { width, height } = self.size;
        let fields = format!(
            "{{'descr': '{descr}', 'fortran_order': False, 'shape': ({height}, {width}, ), }}"
        );
        let start = PREAMBLE_BYTES + size_of::<u16>();
        let length = (start + fields.len() + 1).next_multiple_of(DATA_ALIGNMENT) - start;
        let header = format!("{fields:<padded$}\n", padded = length - 1);

        let length = (length as u16).to_le_bytes();
        let header = [PREAMBLE, &length[..], header.as_bytes()].concat();

        // The header's length is a multiple of any item's.
        let (header, _) = header.as_chunks::<N>();
        let file: Vec<[u8; N]> = header.iter().copied().chain(items).collect();
        file.into_flattened()
    }
}

impl Pages for Array<'_> {
    fn count(&self) -> usize {
        self.count
    }

    fn size(&self) -> Size {
        self.size
    }

    fn unit(&self) -> PixelUnit {
        Ok(None)
    }

    fn read(&mut self, index: usize) -> Result<Pixels> {
        let DType::Plain(item) = &self.dtype else {
            return Err(not_numbers());
        };
        match (item.type_char(), item.size_field()) {
            (TypeChar::Uint, 1) => self.items(index, u8::from_le_bytes).map(Pixels::Levels8),
            (TypeChar::Uint, 2) => self.items(index, u16::from_le_bytes).map(Pixels::Levels16),
            (TypeChar::Uint, 4) => Pixels::from_integers(self.items(index, u32::from_le_bytes)?),
            (TypeChar::Uint, 8) => Pixels::from_integers(self.items(index, u64::from_le_bytes)?),
            (TypeChar::Int, 1) => self
                .items(index, i8::from_le_bytes)
                .map(Pixels::from_signed_bytes),
            (TypeChar::Int, 2) => Pixels::from_integers(self.items(index, i16::from_le_bytes)?),
            (TypeChar::Int, 4) => Pixels::from_integers(self.items(index, i32::from_le_bytes)?),
            (TypeChar::Int, 8) => Pixels::from_integers(self.items(index, i64::from_le_bytes)?),
            (TypeChar::Float, 2) => self
                .items(index, f16::from_le_bytes)
                .map(Pixels::from_floats),
            (TypeChar::Float, 4) => self
                .items(index, f32::from_le_bytes)
                .map(Pixels::from_floats),
            (TypeChar::Float, 8) => self
                .items(index, f64::from_le_bytes)
                .map(Pixels::from_floats),
            _ => Err(not_numbers()),
        }
    }

    fn write(&self, pixels: &Pixels) -> Result<Vec<u8>> {
        Ok(match pixels {
            Pixels::Levels8(levels) => self.write_frame("|u1", levels.iter().map(|level| [*level])),
            Pixels::Levels16(levels) => {
                self.write_frame("<u2", levels.iter().map(|level| level.to_le_bytes()))
            }
            Pixels::Values(values) => {
                self.write_frame("<f4", values.iter().map(|value| value.to_le_bytes()))
            }
        })
    }
}

/// The header of `file`, and the data after it.
fn split_header(file: &[u8]) -> Result<(NpyHeader, &[u8])> {
    thread_local! {
        /// All frames of a camera have the same header, and parsing it takes as long as hashing them.
        static LAST: RefCell<Option<(Vec<u8>, NpyHeader)>> = const { RefCell::new(None) };
    }
    LAST.with_borrow_mut(|last| {
        if let Some((bytes, header)) = last
            && let Some(data) = file.strip_prefix(bytes.as_slice())
        {
            return Ok((header.clone(), data));
        }
        check_header_is_plain(file)?;
        let mut data = file;
        let header = NpyHeader::from_reader(&mut data).map_err(damaged)?;
        let bytes = &file[..file.len() - data.len()];
        *last = Some((bytes.to_vec(), header.clone()));
        Ok((header, data))
    })
}

/// Refuses a header that `npyz` cannot safely be given. It allocates whatever length the file
/// claims, takes exponential time for nested brackets, and multiplies the shape without a check.
fn check_header_is_plain(file: &[u8]) -> Result<()> {
    // The preamble ends in the major and the minor version. Version 1 gives the length in two bytes,
    // and later ones in four.
    let (length, rest) = match file.split_at_checked(PREAMBLE_BYTES) {
        Some(([.., 1, _], [a, b, rest @ ..])) => (u32::from_le_bytes([*a, *b, 0, 0]), rest),
        Some((_, [a, b, c, d, rest @ ..])) => (u32::from_le_bytes([*a, *b, *c, *d]), rest),
        _ => return Err(ends_early()),
    };
    let header = rest.get(..length as usize).ok_or_else(ends_early)?;

    let count = |bytes: &[u8]| header.iter().filter(|byte| bytes.contains(byte)).count();
    // Python also has hexadecimal numbers, whose digits would escape the count.
    let is_plain = header.len() <= MAX_HEADER_BYTES
        && count(b"([{") <= MAX_HEADER_BRACKETS
        && count(b"0123456789") <= MAX_HEADER_DIGITS
        && count(b"xX") == 0;
    if !is_plain {
        return Err(not_numbers());
    }
    Ok(())
}

fn ends_early() -> Error {
    unreadable("the array is damaged: the file ends early")
}

fn not_numbers() -> Error {
    unreadable("this is not a plain array of integers or floats of up to 64 bits")
}

#[cfg(test)]
mod tests {
    use npyz::{AutoSerialize, WriteOptions, WriterBuilder};

    use crate::formats::stack;

    fn written_by_npyz<T: AutoSerialize + Copy>(shape: &[u64], item: T) -> Vec<u8> {
        let mut file = Vec::new();
        let options = WriteOptions::<T>::new().default_dtype().shape(shape);
        let mut writer = options.writer(&mut file).begin_nd().unwrap();
        let count: u64 = shape.iter().product();
        writer.extend((0..count).map(|_| item)).unwrap();
        writer.finish().unwrap();
        file
    }

    /// A frame is known by its hash, so the same stack must give the same files in every release.
    #[test]
    fn a_stacks_frames_have_the_bytes_that_npyz_writes() {
        fn check<T: AutoSerialize + Copy>(item: T) {
            for [height, width] in [[3, 4], [120, 1000]] {
                let stack = written_by_npyz(&[2, height, width], item);
                let frames = stack::split(&stack).unwrap().unwrap();
                assert!(frames[1] == written_by_npyz(&[height, width], item));
            }
        }
        check(7_u8);
        check(1650_u16);
        check(1650.5_f32);
    }
}
