//! A look at an ended layer's raw readings, and at what cleaning made of them.

use serde::Serialize;
use utoipa::ToSchema;

use crate::emission::ALL_PARTS;
use crate::emission::readings::{Block, packed};
use crate::error::{Code, Result};
use crate::store::Store;
use crate::store::datasets::Dataset;
use crate::store::emission::{self, recordings};

/// A sample of a layer's raw readings, column by column.
#[derive(Default, Serialize, ToSchema)]
pub struct ReadingSample {
    /// Numbers in the file, from 0.
    reading: Vec<u64>,
    /// Before rotation. Both are empty for readings without positions.
    x_mm: Vec<f32>,
    y_mm: Vec<f32>,
    emission: Vec<f32>,
    kept: Vec<bool>,
    /// The first and last reading of every stretch that was kept, whether sampled or not.
    kept_stretches: Vec<[u64; 2]>,
}

/// About `count` evenly spread readings of an ended layer's file, and what cleaning made of them.
pub async fn readings(
    store: &Store,
    dataset: &Dataset,
    part: &str,
    layer: i32,
    count: u64,
) -> Result<ReadingSample> {
    let files = recordings::all(&store.db, dataset.id).await?;
    let recording = files.into_iter().find(|file| {
        file.layer == layer
            && [part, ALL_PARTS].contains(&file.part.as_str())
            && file.blob.is_some()
    });
    let recording = recording
        .ok_or_else(|| Code::NotFound.because(format!("part {part} has no ended layer {layer}")))?;
    let plate = emission::plate(&store.db, dataset).await?;
    let file = recording.file(&store.blobs).await?;
    super::compute(move || {
        let (header, frames) = packed::open(&file)?;
        let mut sample = ReadingSample::default();
        let Some(mut route) = plate.route(&recording.part, &header)? else {
            return Ok(sample);
        };
        let stride = recording.tally.readings.div_ceil(count).max(1);
        let scale = route.scale.map_or(1.0, |scale| scale.bits_per_mm as f32);
        let mut first = 0_u64;
        let mut watch = |_: &Block, range: std::ops::Range<usize>, first: u64, _| match sample
            .kept_stretches
            .last_mut()
        {
            Some([_, last]) if *last + 1 == first + range.start as u64 => {
                *last += range.len() as u64
            }
            _ => sample
                .kept_stretches
                .push([first + range.start as u64, first + range.end as u64 - 1]),
        };
        for block in packed::blocks(frames) {
            let block = block?;
            route.pipeline.push_watched(&block, false, &mut watch);
            for reading in (first.next_multiple_of(stride)..first + block.len() as u64)
                .step_by(stride as usize)
            {
                let i = (reading - first) as usize;
                sample.reading.push(reading);
                sample.x_mm.extend(block.x.get(i).map(|x| x / scale));
                sample.y_mm.extend(block.y.get(i).map(|y| y / scale));
                sample.emission.push(block.value[i]);
            }
            first += block.len() as u64;
        }
        route
            .pipeline
            .push_watched(&Block::default(), true, &mut watch);
        let stretches = &sample.kept_stretches;
        sample.kept = sample
            .reading
            .iter()
            .map(|reading| {
                stretches
                    .get(stretches.partition_point(|[_, last]| last < reading))
                    .is_some_and(|[first, _]| first <= reading)
            })
            .collect();
        Ok(sample)
    })
    .await
}
