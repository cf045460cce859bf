//! Sampling an ended layer's raw readings, to show which of them cleaning has kept.

use std::ops::Range;

use serde::Serialize;
use utoipa::ToSchema;

use super::compute;
use crate::emission::readings::{Block, packed};
use crate::emission::{ALL_PARTS, Plate};
use crate::error::{Code, Result};
use crate::store::Store;
use crate::store::datasets::Dataset;
use crate::store::emission;
use crate::store::emission::recordings::{self, Recording};

/// A sample of a layer's raw readings, column by column.
#[derive(Default, Serialize, ToSchema)]
pub struct ReadingSample {
    /// The index of each sampled reading in the file, from 0.
    reading: Vec<u64>,
    /// The position before rotation. `x_mm` and `y_mm` are empty for readings without positions.
    x_mm: Vec<f32>,
    y_mm: Vec<f32>,
    emission: Vec<f32>,
    /// Whether cleaning kept the reading.
    kept: Vec<bool>,
    /// The first and last reading of every stretch that was kept, whether sampled or not.
    kept_stretches: Vec<[u64; 2]>,
}

/// Samples about `count` evenly spread readings of an ended layer's file.
pub(crate) async fn readings(
    store: &Store,
    dataset: &Dataset,
    part: &str,
    layer: i32,
    count: u64,
) -> Result<ReadingSample> {
    let is_wanted = |recording: &Recording| {
        let holds_part = recording.part == part || recording.part == ALL_PARTS;
        let has_ended = recording.blob.is_some();
        recording.layer == layer && holds_part && has_ended
    };
    let all_recordings = recordings::all(&store.db, dataset.id).await?;
    let Some(recording) = all_recordings.into_iter().find(is_wanted) else {
        return Err(Code::NotFound.because(format!("part {part} has no ended layer {layer}")));
    };

    let plate = emission::plate(&store.db, dataset).await?;
    let file = recording.packed_readings(&store.blobs).await?;
    compute(move || sample_file(&file, &recording, &plate, count)).await
}

/// Cleans the whole file again, because the store does not record which readings were kept.
fn sample_file(
    file: &[u8],
    recording: &Recording,
    plate: &Plate,
    count: u64,
) -> Result<ReadingSample> {
    let mut sample = ReadingSample::default();
    let (header, packed_blocks) = packed::split_file(file)?;
    let Some(mut route) = plate.route(&recording.part, &header)? else {
        return Ok(sample);
    };
    let stride = recording.tally.readings.div_ceil(count).max(1);
    let units_per_mm = route.scale.map_or(1.0, |scale| scale.bits_per_mm as f32);

    let mut kept = KeptStretches::default();
    let mut on_kept = |_: &Block, range: Range<usize>, block_start: u64, _| {
        kept.add(block_start + range.start as u64..block_start + range.end as u64);
    };

    let mut block_start = 0;
    for block in packed::decode_blocks(packed_blocks) {
        let block = block?;
        route
            .pipeline
            .push_with_observer(&block, false, &mut on_kept);
        sample.add_from_block(&block, block_start, stride, units_per_mm);
        block_start += block.len() as u64;
    }
    // Ending the file flushes the readings that the pipeline has held back.
    let no_readings = Block::default();
    route
        .pipeline
        .push_with_observer(&no_readings, true, &mut on_kept);

    for &reading in &sample.reading {
        sample.kept.push(kept.contains(reading));
    }
    sample.kept_stretches = kept.stretches;
    Ok(sample)
}

impl ReadingSample {
    /// Adds each reading of `block` whose index in the file is a multiple of `stride`.
    /// `block_start` is the index of the block's first reading.
    fn add_from_block(&mut self, block: &Block, block_start: u64, stride: u64, units_per_mm: f32) {
        let first = block_start.next_multiple_of(stride);
        let block_end = block_start + block.len() as u64;
        for reading in (first..block_end).step_by(stride as usize) {
            let index = (reading - block_start) as usize;
            self.reading.push(reading);
            self.emission.push(block.value[index]);
            if let Some(x) = block.x.get(index) {
                self.x_mm.push(x / units_per_mm);
            }
            if let Some(y) = block.y.get(index) {
                self.y_mm.push(y / units_per_mm);
            }
        }
    }
}

/// The readings that cleaning has kept.
#[derive(Default)]
struct KeptStretches {
    /// The first and last reading of each stretch, in ascending order.
    stretches: Vec<[u64; 2]>,
}

impl KeptStretches {
    /// Adds the next kept `readings`, and merges them with the last stretch if they continue it.
    fn add(&mut self, readings: Range<u64>) {
        match self.stretches.last_mut() {
            Some([_, last]) if *last + 1 == readings.start => *last = readings.end - 1,
            _ => self.stretches.push([readings.start, readings.end - 1]),
        }
    }

    fn contains(&self, reading: u64) -> bool {
        let index = self.stretches.partition_point(|&[_, last]| last < reading);
        let candidate = self.stretches.get(index);
        candidate.is_some_and(|&[first, _]| first <= reading)
    }
}
