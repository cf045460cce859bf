//! The scanner's scale, which turns a file's positions into millimetres.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::kept::{KeptReading, for_each_kept};
use crate::emission::readings::Header;
use crate::emission::{Cutting, Pipeline};
use crate::error::Result;
use crate::learn::metrics::quantile;

/// The scanner's speed is measured over strides of this many readings.
const STRIDE_READINGS: u64 = 40;
/// The scale is measured from this many strides, which take about a tenth of a second.
const STRIDES: usize = 250;
/// A measured scale counts only if it is above this.
const MIN_BITS_PER_MM: f64 = 1e-3;

/// How a file's positions become millimetres.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ScannerScale {
    pub bits_per_mm: f64,
    pub source: ScaleSource,
}

/// Where a scanner's scale comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ScaleSource {
    /// The positions are in millimetres already.
    Millimetres,
    /// The setting `bits_per_mm`.
    User,
    /// The file's header.
    Header,
    /// The scanner's steps, compared with the part's scan speed.
    Measured,
}

/// The scale of a file, from the first source that has one. `None` if it must be measured first.
pub fn choose_scale(
    header: &Header,
    cutting: &Cutting,
    measured_bits_per_mm: Option<f64>,
) -> Option<ScannerScale> {
    let (bits_per_mm, source) = if header.in_mm {
        (1.0, ScaleSource::Millimetres)
    } else if let Some(given) = cutting.bits_per_mm {
        (given, ScaleSource::User)
    } else if let Some(stated) = header.bits_per_mm {
        (stated, ScaleSource::Header)
    } else {
        (measured_bits_per_mm?, ScaleSource::Measured)
    };
    Some(ScannerScale {
        bits_per_mm,
        source,
    })
}

/// Measures the bits in a millimetre, given that the file's first lines were scanned at
/// `speed_mm_s`. It is the scanner's median speed with the beam on, in bits a second, divided by
/// that speed.
///
/// `None` until there are enough readings, or the file has `ended`. More readings then change
/// nothing, so a live stream and an import measure the same.
pub fn measure_scale(
    packed_blocks: &[u8],
    ended: bool,
    cutting: &Cutting,
    speed_mm_s: f64,
) -> Result<Option<f64>> {
    let mut lengths = stride_lengths(packed_blocks, ended, cutting)?;
    lengths.truncate(STRIDES);
    lengths.sort_by(f32::total_cmp);

    let bits_per_reading = quantile(&lengths, 0.5) / STRIDE_READINGS as f64;
    let bits_per_mm = bits_per_reading * cutting.sample_rate_hz / speed_mm_s;

    let is_final = ended || lengths.len() == STRIDES;
    if is_final && bits_per_mm > MIN_BITS_PER_MM {
        Ok(Some(bits_per_mm))
    } else {
        Ok(None)
    }
}

/// The lengths, in bits, of the successive strides that start and end on a kept reading.
fn stride_lengths(packed_blocks: &[u8], ended: bool, cutting: &Cutting) -> Result<Vec<f32>> {
    // The rectangles are in millimetres, so they cannot be applied before the scale is known.
    let without_regions = Cutting {
        keep: Vec::new(),
        exclude: Vec::new(),
        ..cutting.clone()
    };
    let pipeline = Pipeline::new(&without_regions, Some(1.0), Vec::new());

    let mut lengths = Vec::new();
    let mut stride_start: Option<KeptReading> = None;
    for_each_kept(packed_blocks, ended, pipeline, |reading| {
        if let Some(start) = stride_start {
            let stride_end = start.number + STRIDE_READINGS;
            if reading.number < stride_end {
                return;
            }
            if reading.number == stride_end {
                lengths.push((reading.x - start.x).hypot(reading.y - start.y));
            }
        }
        stride_start = Some(reading);
    })?;
    Ok(lengths)
}
