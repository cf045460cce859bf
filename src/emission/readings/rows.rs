//! The fast path for rows of readings: short, unquoted, and of plain numbers.

use fearless_simd::prelude::*;
use fearless_simd::{mask8x64, u8x64, u32x16};
use fearless_simd_macros::simd;

use super::Block;
use super::columns::Columns;
use crate::formats::number::Mark;
use crate::simd::vectorised;

pub struct PlainRows<'a> {
    pub columns: &'a Columns,
    pub separator: u8,
    pub mark: Mark,
    /// How the cells that name the owner must be spelled.
    pub owner_cells: &'a [String],
}

impl PlainRows<'_> {
    /// Appends the rows from `at` for as long as they are plain, and returns where it stopped.
    pub fn read(&self, text: &[u8], at: usize, block: &mut Block) -> usize {
        if self.columns.width > 32 { at } else { vectorised!(simd => self.read_with(simd, text, at, block)) }
    }

    #[simd]
    fn read_with<S: Simd>(&self, simd: S, text: &[u8], mut at: usize, block: &mut Block) -> usize {
        let Columns { width, numbers: [x, y, value], status, is_named, .. } = *self.columns;
        let places = [x.0, y.0, value.0, status.unwrap_or(value.0)];
        let wanted = u8x64::from_fn(simd, |lane| places[lane / 8 % 4] as u8);
        // Only where a register holds a whole row is gathering its cells quicker than taking them one by one.
        let mut are_whole = S::u8s::LEN == 64 && [x.1, y.1, value.1] == [1.0; 3];
        while let Some(bytes) = text.get(at..at + 64) {
            let bytes = u8x64::from_slice(simd, bytes);
            let length = bytes.simd_eq(b'\n').to_bitmask().trailing_zeros() as usize;
            if length == 0 || length == 64 {
                break;
            }
            let end = length - usize::from(text[at + length - 1] == b'\r');
            let row = (1 << end) - 1;
            let ends = bytes.simd_eq(self.separator).to_bitmask() & row | 1 << end;
            // In ASCII, the comma, the minus and the point come just before the digits.
            let numeric = (bytes - b',').simd_le(b'9' - b',').to_bitmask();
            if ends.count_ones() as usize != width
                || if is_named { !self.has_same_owner(text, at, ends) } else { row & !(numeric | ends) != 0 }
            {
                break;
            }
            let whole = if are_whole { whole_numbers(bytes, ends, wanted) } else { None };
            are_whole = whole.is_some();
            let Some([x, y, value, on]) = whole.or_else(|| self.any_numbers(text, at, ends, places)) else {
                break;
            };
            block.x.push(x);
            block.y.push(y);
            block.value.push(value);
            if status.is_some() {
                block.status.push(f32::from(on == 1.0));
            }
            at += length + 1;
        }
        at
    }

    fn any_numbers(
        &self,
        text: &[u8],
        at: usize,
        ends: u64,
        [x, y, value, status]: [usize; 4],
    ) -> Option<[f32; 4]> {
        let [x_factor, y_factor, value_factor] = self.columns.numbers.map(|number| number.1);
        let mut numbers = [0.0; 4];
        for (number, (place, factor)) in
            numbers.iter_mut().zip([(x, x_factor), (y, y_factor), (value, value_factor), (status, 1.0)])
        {
            let (start, end) = cell(ends, place);
            *number = (self.mark.parse_short(text, at + start, at + end)? * factor) as f32;
        }
        numbers.iter().all(|&number| super::is_plausible(number)).then_some(numbers)
    }

    fn has_same_owner(&self, text: &[u8], at: usize, ends: u64) -> bool {
        self.columns
            .owners()
            .map(|place| cell(ends, place))
            .zip(self.owner_cells)
            .all(|((start, end), known)| text[at + start..at + end] == *known.as_bytes())
    }
}

/// Where a row's cell starts and ends, given a bit for each cell's end.
#[inline(always)]
fn cell(ends: u64, place: usize) -> (usize, usize) {
    let nth =
        |bits: u64| (0..place).fold(bits, |bits, _| bits & bits.wrapping_sub(1)).trailing_zeros() as usize;
    (nth(ends << 1 | 1), nth(ends))
}

/// The four `wanted` cells, if all are whole numbers of at most eight characters. Each is gathered
/// into eight lanes, flush with its end.
#[inline(always)]
fn whole_numbers<S: Simd>(row: u8x64<S>, ends: u64, wanted: u8x64<S>) -> Option<[f32; 4]> {
    const LAST_LANES: u64 = 0x8080_8080_8080_8080;
    let simd = row.token();
    let lanes = u8x64::from_fn(simd, |lane| lane as u8);
    let end = lanes.compress(mask8x64::from_bitmask(simd, ends)).swizzle_dyn(wanted);
    let length = end - lanes.compress(mask8x64::from_bitmask(simd, ends << 1 | 1)).swizzle_dyn(wanted);
    let distance = u8x64::splat(simd, 8) - (lanes & 7);
    let characters = row.swizzle_dyn((end - distance) & 63);

    let inside = distance.simd_le(length);
    let is_digit = inside & (characters - b'0').simd_lt(10);
    let (digits, signs) =
        (is_digit.to_bitmask(), (distance.simd_eq(length) & characters.simd_eq(b'-')).to_bitmask());
    if (inside.to_bitmask() & !(digits | signs)) | (LAST_LANES & !digits) | length.simd_gt(8).to_bitmask()
        != 0
    {
        return None;
    }
    let digits: u32x16<S> = is_digit.select(characters - b'0', u8x64::splat(simd, 0)).bitcast();
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff;
    let fours = ((pairs & 0xff) * 100 + (pairs >> 16)).to_array();
    let mut numbers = [0.0; 4];
    for (cell, number) in numbers.iter_mut().enumerate() {
        let size = (fours[2 * cell] * 10_000 + fours[2 * cell + 1]).cast_signed();
        *number = if (signs >> (8 * cell)) as u8 == 0 { size } else { -size } as f32;
    }
    Some(numbers)
}
