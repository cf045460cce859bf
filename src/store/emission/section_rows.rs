//! A dataset's sections as the rows of one flat table, for an export.

use serde::Serialize;
use sqlx::PgPool;

use super::layers::{self, LayerFilter, LayerId, LayerSummary};
use super::pieces;
use crate::emission::{LayerSections, SectionPosition, Statistics};
use crate::error::Result;
use crate::formats::part_name;
use crate::store::datasets::Dataset;
use crate::store::{DatasetId, Page, Paging, missing};

#[derive(Serialize)]
pub struct SectionRow {
    part: String,
    layer: i32,
    section: usize,
    #[serde(flatten)]
    statistics: Statistics,
    #[serde(flatten)]
    place: Option<SectionPosition>,
    power_w: Option<f32>,
    first_reading: u32,
    last_reading: u32,
}

/// The layers of all parts, or of one. Refuses a part that has none.
pub(crate) async fn layers_to_export(
    db: &PgPool,
    dataset: &Dataset,
    part: Option<&str>,
) -> Result<Vec<LayerSummary>> {
    let filter = LayerFilter {
        part: part.map(part_name),
        layer: None,
    };
    let found = layers::list(db, dataset.id, &filter).await?;
    match part {
        Some(part) if found.is_empty() => Err(missing("layer of part", part)),
        _ => Ok(found),
    }
}

/// The sections of the next whole `layers` of one part. The page may exceed its limit by one layer.
pub(crate) async fn page(
    db: &PgPool,
    dataset: DatasetId,
    layers: &[LayerSummary],
    paging: &Paging,
) -> Result<Page<SectionRow>> {
    let start: usize = paging.after()?.unwrap_or(0);
    let batch = first_batch(&layers[start..], paging.query_limit()?);

    let mut items = Vec::new();
    if let (Some(lowest), Some(highest)) = (batch.first(), batch.last()) {
        let top = LayerId {
            dataset,
            part: &highest.part,
            layer: highest.layer,
        };
        for stored in pieces::up_to(db, top, batch.len(), 0).await? {
            // If a layer was deleted meanwhile, one of the previous page has taken its place.
            if stored.sections.layer >= lowest.layer {
                items.extend(rows_of(&stored.sections));
            }
        }
    }

    let end = start + batch.len();
    let next_cursor = if end < layers.len() {
        Some(Paging::cursor(&end)?)
    } else {
        None
    };
    Ok(Page { items, next_cursor })
}

/// The first of `layers`, until they have `section_limit` sections or another part begins.
fn first_batch(layers: &[LayerSummary], section_limit: i64) -> &[LayerSummary] {
    let mut sections = 0;
    for (index, layer) in layers.iter().enumerate() {
        if sections >= section_limit || layer.part != layers[0].part {
            return &layers[..index];
        }
        sections += i64::from(layer.sections);
    }
    layers
}

fn rows_of(layer: &LayerSections) -> impl Iterator<Item = SectionRow> {
    layer
        .sections
        .iter()
        .enumerate()
        .map(|(index, section)| SectionRow {
            part: layer.part.clone(),
            layer: layer.layer,
            section: index,
            statistics: section.statistics,
            place: section.place,
            power_w: section.power_w,
            first_reading: section.first_reading,
            last_reading: section.last_reading,
        })
}
