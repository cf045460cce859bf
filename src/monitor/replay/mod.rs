//! Listing an emission dataset's sections and alarms, with keyset pagination.
//!
//! A streamed layer shows the forecasts and alarms that were made at the time. An imported layer
//! shows those that it would have had if it had been streamed, with the given model.

mod checks;

use std::ops::Range;

use serde::{Deserialize, Serialize};

use self::checks::load_checked_layers;
use super::method::MonitoringMethod;
use crate::emission::alarms::Excursions;
use crate::emission::layer_order;
use crate::emission::monitored::{CheckedSections, MonitoredSection};
use crate::error::Result;
use crate::serving::LoadedModel;
use crate::store::alarms::Alarm;
use crate::store::datasets::Dataset;
use crate::store::emission::layers::{self, LayerFilter, LayerSummary};
use crate::store::emission::pieces::StoredLayer;
use crate::store::{Page, Paging, Store, emission};

/// A page of alarms examines at most this many layers. So even a short page may not be the last.
const MAX_LAYERS_PER_ALARM_PAGE: usize = 400;

/// The layers of a dataset that match a filter.
pub struct DatasetReplay<'a> {
    pub store: &'a Store,
    pub dataset: &'a Dataset,
    /// The model for imported layers.
    pub model: Option<&'a LoadedModel>,
    pub filter: &'a LayerFilter,
}

impl DatasetReplay<'_> {
    /// One page of sections. With `only_index`, each layer gives just its section with that index.
    pub async fn sections(
        &self,
        only_index: Option<usize>,
        paging: &Paging,
    ) -> Result<Page<MonitoredSection>> {
        let cursor = paging.after::<Cursor>()?;
        let max_items = paging.query_limit()? as usize;
        let plate = emission::plate(&self.store.db, self.dataset).await?;
        let method = MonitoringMethod::choose(self.model, &plate.cutting);

        // Loading and checking a layer is slow, so drop those that add nothing to this page.
        let mut summaries = self.layers_from(cursor.as_ref()).await?;
        let mut sections_so_far = 0;
        summaries.retain(|summary| {
            let page_has_room = sections_so_far < max_items;
            let wanted = wanted_sections(summary, cursor.as_ref(), only_index);
            sections_so_far += wanted.len();
            page_has_room && !wanted.is_empty()
        });

        let mut items = Vec::new();
        for part_summaries in summaries.chunk_by(is_same_part) {
            let layers = load_checked_layers(self, &plate, &method, part_summaries).await?;
            for summary in part_summaries {
                let Some(index) = find_layer(&layers, summary.layer) else {
                    continue;
                };
                let layer_below = layers[..index].last();
                let checked = CheckedSections {
                    part: &summary.part,
                    layer: summary.layer,
                    first: 0,
                    sections: &layers[index].sections.sections,
                    checks: &layers[index].checks,
                    check_below: layer_below.and_then(|below| below.checks.last()),
                    simulated: method.is_simulated_for(self.dataset),
                };

                let wanted = wanted_sections(summary, cursor.as_ref(), only_index);
                let sections = wanted.filter_map(|section| checked.get(section));
                let room = max_items - items.len();
                items.extend(sections.take(room));
            }
        }
        paging.page(items, |item| {
            Cursor::new(&item.part, item.layer, item.section)
        })
    }

    /// One page of alarms.
    pub async fn alarms(&self, paging: &Paging) -> Result<Page<Alarm>> {
        let cursor = paging.after::<Cursor>()?;
        let max_items = paging.query_limit()? as usize;
        let plate = emission::plate(&self.store.db, self.dataset).await?;
        let method = MonitoringMethod::choose(self.model, &plate.cutting);

        let mut summaries = self.layers_from(cursor.as_ref()).await?;
        let has_more_layers = summaries.len() > MAX_LAYERS_PER_ALARM_PAGE;
        summaries.truncate(MAX_LAYERS_PER_ALARM_PAGE);

        // Each alarm comes with its index in its layer, which the cursor needs.
        let mut items = Vec::new();
        for part_summaries in summaries.chunk_by(is_same_part) {
            let layers = load_checked_layers(self, &plate, &method, part_summaries).await?;
            for summary in part_summaries {
                let Some(index) = find_layer(&layers, summary.layer) else {
                    continue;
                };
                let alarms = self.alarms_of_layer(summary, &layers[index], &method);
                let already_listed = first_index_after(cursor.as_ref(), summary);
                items.extend(alarms.into_iter().enumerate().skip(already_listed));
            }
        }
        items.truncate(max_items);

        let indexed_page = paging.page(items, |(index, alarm)| {
            Cursor::new(&alarm.part, alarm.layer, *index)
        })?;
        let mut page = indexed_page.map(|(_, alarm)| alarm);

        // If the page is not full, the next one begins after the last layer that was examined.
        if page.next_cursor.is_none()
            && has_more_layers
            && let Some(last) = summaries.last()
        {
            let end_of_layer = Cursor::new(&last.part, last.layer, usize::MAX);
            page.next_cursor = Some(Paging::cursor(&end_of_layer)?);
        }
        Ok(page)
    }

    /// The alarms of a layer's sections, followed by the one that its end raised.
    fn alarms_of_layer(
        &self,
        summary: &LayerSummary,
        stored: &StoredLayer,
        method: &MonitoringMethod<'_>,
    ) -> Vec<Alarm> {
        let LayerSummary { part, layer, .. } = summary;
        let simulated = method.is_simulated_for(self.dataset);
        let has_ended = stored.sections.end.is_some();

        let excursions = Excursions::of_layer(&stored.sections.sections, &stored.checks, has_ended);
        excursions
            .iter()
            .chain(&stored.fault)
            .map(|excursion| Alarm::new(self.dataset, part, *layer, excursion, simulated))
            .collect()
    }

    /// The layers that match the filter, beginning with the layer of `cursor`.
    async fn layers_from(&self, cursor: Option<&Cursor>) -> Result<Vec<LayerSummary>> {
        let mut summaries = layers::list(&self.store.db, self.dataset.id, self.filter).await?;
        if let Some(cursor) = cursor {
            summaries.retain(|summary| {
                layer_order(&summary.part, summary.layer) >= layer_order(&cursor.part, cursor.layer)
            });
        }
        Ok(summaries)
    }
}

fn is_same_part(first: &LayerSummary, second: &LayerSummary) -> bool {
    first.part == second.part
}

/// The index of the layer `number` in `layers`. `None` if it was deleted after it was listed.
fn find_layer(layers: &[StoredLayer], number: i32) -> Option<usize> {
    let search = layers.binary_search_by_key(&number, |layer| layer.sections.layer);
    search.ok()
}

/// The indices of a layer's sections that lie after `cursor` and match `only_index`.
fn wanted_sections(
    layer: &LayerSummary,
    cursor: Option<&Cursor>,
    only_index: Option<usize>,
) -> Range<usize> {
    let start = first_index_after(cursor, layer);
    let end = layer.sections as usize;
    match only_index {
        Some(index) => start.max(index)..end.min(index.saturating_add(1)),
        None => start..end,
    }
}

/// The index of the first item of `layer` that lies after `cursor`.
fn first_index_after(cursor: Option<&Cursor>, layer: &LayerSummary) -> usize {
    match cursor {
        Some(cursor) if cursor.part == layer.part && cursor.layer == layer.layer => {
            cursor.index.saturating_add(1)
        }
        _ => 0,
    }
}

/// The last item of a page.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "EncodedCursor", into = "EncodedCursor")]
struct Cursor {
    part: String,
    layer: i32,
    /// The index of the section or the alarm in its layer.
    index: usize,
}

/// A [`Cursor`] as clients hold it.
type EncodedCursor = (String, i32, usize);

impl Cursor {
    fn new(part: &str, layer: i32, index: usize) -> Self {
        Self {
            part: part.into(),
            layer,
            index,
        }
    }
}

impl From<EncodedCursor> for Cursor {
    fn from((part, layer, index): EncodedCursor) -> Self {
        Self { part, layer, index }
    }
}

impl From<Cursor> for EncodedCursor {
    fn from(cursor: Cursor) -> Self {
        (cursor.part, cursor.layer, cursor.index)
    }
}
