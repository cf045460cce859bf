//! Reading an emission dataset's sections and alarms, page by page.
//!
//! A streamed layer shows the forecasts that were made at the time. An imported one shows what the
//! given model makes of it.

use std::collections::HashSet;

use serde::Serialize;
use utoipa::ToSchema;

use super::follow::{CONTEXT, Followed, FollowedSection};
use crate::emission::readings::{Block, packed};
use crate::emission::{ALL_PARTS, Plate, layer_order};
use crate::error::{Code, Result};
use crate::serving::Loaded;
use crate::store::alarms::Alarm;
use crate::store::datasets::Dataset;
use crate::store::emission::layers::{self, LayerFilter, LayerSummary};
use crate::store::emission::{self, recordings};
use crate::store::{Page, Paging, Store};

/// A page of alarms looks at no more layers than this, so it may be short and still have a successor.
const LAYERS_A_PAGE: usize = 400;

pub struct Review<'a> {
    pub store: &'a Store,
    pub dataset: &'a Dataset,
    pub model: Option<&'a Loaded>,
    pub filter: &'a LayerFilter,
}

/// A part, a layer and a section.
type Cursor = (String, i32, usize);

/// A sample of a layer's raw readings, column by column.
#[derive(Default, Serialize, ToSchema)]
pub struct ReadingSample {
    /// Numbers in the file, from 0.
    reading: Vec<u64>,
    /// Before rotation.
    x_mm: Vec<f32>,
    y_mm: Vec<f32>,
    emission: Vec<f32>,
    kept: Vec<bool>,
    /// The first and last reading of every stretch that was kept, whether sampled or not.
    kept_stretches: Vec<[u64; 2]>,
}

impl Review<'_> {
    pub async fn sections(&self, only: Option<usize>, paging: &Paging) -> Result<Page<FollowedSection>> {
        let (after, rows, plate) = (
            paging.after::<Cursor>()?,
            paging.rows()? as usize,
            emission::plate(&self.store.db, self.dataset).await?,
        );
        let range = |layer: &LayerSummary| {
            let start = after
                .as_ref()
                .filter(|after| (&after.0, after.1) == (&layer.part, layer.layer))
                .map_or(0, |after| after.2.saturating_add(1));
            start.max(only.unwrap_or(0))
                ..only.map_or(usize::MAX, |only| only.saturating_add(1)).min(layer.sections as usize)
        };
        let (mut layers, mut count) = (self.layers_from(after.as_ref()).await?, 0);
        layers.retain(|layer| {
            let before = count;
            count += range(layer).len();
            before < count.min(rows)
        });
        let mut items = Vec::new();
        for layers in layers.chunk_by(|a, b| a.part == b.part) {
            let followed = self.follow(&plate, layers).await?;
            for (layer, index) in
                layers.iter().filter_map(|layer| Some((layer, followed.index_of(layer.layer)?)))
            {
                items.extend(followed.sections(index, range(layer)).take(rows - items.len()));
            }
        }
        paging.page(items, |item| (item.part.clone(), item.layer, item.section))
    }

    pub async fn alarms(&self, paging: &Paging) -> Result<Page<Alarm>> {
        let (after, rows, plate) = (
            paging.after::<Cursor>()?,
            paging.rows()? as usize,
            emission::plate(&self.store.db, self.dataset).await?,
        );
        let files = recordings::all(&self.store.db, self.dataset.id).await?;
        let open: HashSet<(&str, i32)> = files
            .iter()
            .filter(|file| file.blob.is_none())
            .map(|file| (file.part.as_str(), file.layer))
            .collect();
        let all = self.layers_from(after.as_ref()).await?;
        let (looked_at, mut items) = (&all[..all.len().min(LAYERS_A_PAGE)], Vec::new());
        for layers in looked_at.chunk_by(|a, b| a.part == b.part) {
            let followed = self.follow(&plate, layers).await?;
            for (layer, index) in
                layers.iter().filter_map(|layer| Some((layer, followed.index_of(layer.layer)?)))
            {
                let has_ended =
                    [layer.part.as_str(), ALL_PARTS].iter().all(|part| !open.contains(&(part, layer.layer)));
                let is_new = |alarm: &Alarm| {
                    after.as_ref().is_none_or(|after| {
                        (&after.0, after.1) != (&alarm.part, alarm.layer) || alarm.section > after.2
                    })
                };
                items.extend(followed.alarms(self.dataset, index, has_ended).into_iter().filter(is_new));
            }
        }
        items.truncate(rows);
        let mut page = paging.page(items, |alarm| (alarm.part.clone(), alarm.layer, alarm.section))?;
        if let (None, Some(last), true) = (&page.next_cursor, looked_at.last(), all.len() > looked_at.len()) {
            page.next_cursor = Some(Paging::cursor(&(&last.part, last.layer, usize::MAX))?);
        }
        Ok(page)
    }

    async fn layers_from(&self, cursor: Option<&Cursor>) -> Result<Vec<LayerSummary>> {
        let mut layers = layers::list(&self.store.db, self.dataset.id, self.filter).await?;
        layers.retain(|layer| {
            cursor.is_none_or(|(part, number, _)| {
                layer_order(&layer.part, layer.layer) >= layer_order(part, *number)
            })
        });
        Ok(layers)
    }

    /// `layers` are of one part. The one below them is followed too, for its last forecast.
    async fn follow(&self, plate: &Plate, layers: &[LayerSummary]) -> Result<Followed> {
        let (bottom, top) = (layers[0].layer, &layers[layers.len() - 1]);
        let span = (i64::from(top.layer) - i64::from(bottom)) as usize + 1;
        let stored = layers::up_to(
            &self.store.db,
            self.dataset.id,
            &top.part,
            top.layer,
            span + CONTEXT + 1,
            span + 1,
        )
        .await?;
        let mut followed = Followed { layers: stored, simulated: self.dataset.simulated };
        let first = followed.layers.partition_point(|layer| layer.sections.layer < bottom).saturating_sub(1);
        followed.complete(plate, self.model, first..followed.layers.len()).await?;
        Ok(followed)
    }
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
        file.layer == layer && [part, ALL_PARTS].contains(&file.part.as_str()) && file.blob.is_some()
    });
    let recording =
        recording.ok_or_else(|| Code::NotFound.because(format!("part {part} has no ended layer {layer}")))?;
    let (plate, file) = (emission::plate(&store.db, dataset).await?, recording.file(&store.blobs).await?);
    super::compute(move || {
        let ((header, frames), mut sample) = (packed::open(&file)?, ReadingSample::default());
        let Some(mut route) = plate.route(&recording.part, &header)? else { return Ok(sample) };
        let (stride, scale, mut first) =
            (recording.tally.readings.div_ceil(count).max(1), route.scale.bits_per_mm as f32, 0_u64);
        let mut watch = |_: &Block, range: std::ops::Range<usize>, first: u64, _| match sample
            .kept_stretches
            .last_mut()
        {
            Some([_, last]) if *last + 1 == first + range.start as u64 => *last += range.len() as u64,
            _ => sample.kept_stretches.push([first + range.start as u64, first + range.end as u64 - 1]),
        };
        for block in packed::blocks(frames) {
            let block = block?;
            route.pipeline.push_watched(&block, false, &mut watch);
            for reading in
                (first.next_multiple_of(stride)..first + block.len() as u64).step_by(stride as usize)
            {
                let i = (reading - first) as usize;
                sample.reading.push(reading);
                sample.x_mm.push(block.x[i] / scale);
                sample.y_mm.push(block.y[i] / scale);
                sample.emission.push(block.value[i]);
            }
            first += block.len() as u64;
        }
        route.pipeline.push_watched(&Block::default(), true, &mut watch);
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
