//! What must be measured from the readings when nobody says it: the scanner's scale, and which
//! areas were melted.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::readings::{Block, Header, packed};
use super::{Cutting, Pipeline, Rectangle};
use crate::error::Result;
use crate::learn::metrics::quantile;

/// The scale is measured over this many strides of so many readings: about a tenth of a second.
const STRIDES: usize = 250;
const STRIDE: usize = 40;
/// Parts are apart if a square of this side fits between them.
const CELL_MM: f32 = 0.5;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = ScannerScale)]
pub struct ScannerScale {
    pub bits_per_mm: f64,
    pub source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[schema(as = ScaleSource)]
pub enum Source {
    /// The positions are lengths already.
    Millimetres,
    User,
    Header,
    /// From the scanner's steps and the part's speed.
    Measured,
}

/// The scale of a file, unless it has yet to be `measured`.
pub fn scale(header: &Header, cutting: &Cutting, measured: Option<f64>) -> Option<ScannerScale> {
    let choices = [
        (header.in_mm.then_some(1.0), Source::Millimetres),
        (cutting.bits_per_mm, Source::User),
        (header.bits_per_mm, Source::Header),
        (measured, Source::Measured),
    ];
    choices.into_iter().find_map(|(bits_per_mm, source)| {
        Some(ScannerScale {
            bits_per_mm: bits_per_mm?,
            source,
        })
    })
}

/// Runs `frames` through cleaning, and shows each kept reading's number and place to `see`.
fn kept(
    frames: &[u8],
    ended: bool,
    mut pipeline: Pipeline,
    mut see: impl FnMut(u64, f32, f32),
) -> Result<()> {
    let mut watch = |block: &Block, range: std::ops::Range<usize>, first: u64, _| {
        range.for_each(|i| see(first + i as u64, block.x[i], block.y[i]))
    };
    for block in packed::blocks(frames) {
        let block = block?;
        if block.x.is_empty() {
            return Err(packed::damaged());
        }
        pipeline.push_watched(&block, false, &mut watch);
    }
    pipeline.push_watched(&Block::default(), ended, &mut watch);
    Ok(())
}

/// Bits a millimetre, if the file's first lines were scanned at `speed_mm_s`. `None` until there
/// are enough of them; more readings then change nothing.
pub fn measure_scale(
    frames: &[u8],
    ended: bool,
    cutting: &Cutting,
    speed_mm_s: f64,
) -> Result<Option<f64>> {
    let (mut strides, mut from) = (Vec::new(), None::<(u64, f32, f32)>);
    let everywhere = Cutting {
        keep: Vec::new(),
        exclude: Vec::new(),
        ..cutting.clone()
    };
    let pipeline = Pipeline::new(&everywhere, Some(1.0), Vec::new());
    kept(frames, ended, pipeline, |number, x, y| match from {
        Some(start) if number < start.0 + STRIDE as u64 => {}
        _ => strides.extend(
            from.replace((number, x, y))
                .filter(|start| number == start.0 + STRIDE as u64)
                .map(|start| (x - start.1).hypot(y - start.2)),
        ),
    })?;
    strides.truncate(STRIDES);
    strides.sort_by(f32::total_cmp);
    let bits_per_mm = quantile(&strides, 0.5) / STRIDE as f64 * cutting.sample_rate_hz / speed_mm_s;
    Ok(((ended || strides.len() == STRIDES) && bits_per_mm > 1e-3).then_some(bits_per_mm))
}

/// The separate areas that the beam melts in one whole file, in the order in which it first visits them.
pub fn islands(frames: &[u8], cutting: &Cutting, bits_per_mm: f64) -> Result<Vec<Rectangle>> {
    // For each cell, its first reading and how many it has.
    let mut cells: HashMap<(i32, i32), (u64, u32)> = HashMap::new();
    let cell = |bits: f32| {
        (bits / bits_per_mm as f32 / CELL_MM)
            .floor()
            .clamp(-1e6, 1e6) as i32
    };
    kept(
        frames,
        true,
        Pipeline::new(cutting, Some(bits_per_mm), Vec::new()),
        |number, x, y| {
            if number % 4 == 0 {
                cells.entry((cell(x), cell(y))).or_insert((number, 0)).1 += 1;
            }
        },
    )?;
    // A few readings kept by mistake during a jump must not bridge two parts.
    let mut counts: Vec<u32> = cells.values().map(|cell| cell.1).collect();
    counts.sort_unstable();
    let least = quantile(&counts, 0.5) / 4.0;
    cells.retain(|_, cell| f64::from(cell.1) >= least);

    let mut order: Vec<_> = cells.iter().map(|(&at, cell)| (cell.0, at)).collect();
    order.sort_unstable();
    let mut islands = Vec::new();
    for (_, start) in order {
        let (mut frontier, mut island) = (vec![start], Vec::new());
        while let Some((x, y)) = frontier.pop() {
            if cells.remove(&(x, y)).is_some() {
                island.push((x, y));
                frontier.extend((0..9).map(|i| (x + i % 3 - 1, y + i / 3 - 1)));
            }
        }
        let span = |axis: fn(&(i32, i32)) -> i32| {
            Some((
                island.iter().map(axis).min()? as f32 * CELL_MM,
                (island.iter().map(axis).max()? + 1) as f32 * CELL_MM,
            ))
        };
        let bounds = span(|cell| cell.0)
            .zip(span(|cell| cell.1))
            .filter(|_| island.len() >= 3);
        islands.extend(
            bounds.map(|((left_mm, right_mm), (bottom_mm, top_mm))| Rectangle {
                left_mm,
                bottom_mm,
                right_mm,
                top_mm,
            }),
        );
    }
    Ok(islands)
}
