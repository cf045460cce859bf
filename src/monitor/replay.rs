//! Reading an emission dataset's sections and alarms, page by page.
//!
//! A streamed layer shows the forecasts and alarms that were made at the time. An imported one shows what
//! it would have got, live, with the given model.

use std::ops::Range;

use super::watcher::Watcher;
use crate::emission::alarms::{Excursions, LayerMonitor};
use crate::emission::monitored::{CheckedSections, MonitoredSection};
use crate::emission::{Build, Plate, Series, layer_order};
use crate::error::Result;
use crate::serving::LoadedModel;
use crate::store::alarms::Alarm;
use crate::store::datasets::Dataset;
use crate::store::emission::layers::{self, LayerFilter, LayerId, LayerSummary};
use crate::store::emission::pieces::{self, StoredLayer};
use crate::store::{Page, Paging, Store, emission};

/// A page of alarms looks at no more layers than this, so it may be short and still have a successor.
const LAYERS_A_PAGE: usize = 400;

pub struct DatasetReplay<'a> {
    pub store: &'a Store,
    pub dataset: &'a Dataset,
    pub model: Option<&'a LoadedModel>,
    pub filter: &'a LayerFilter,
}

/// A part, a layer, and the place of a section or an alarm in that layer.
type Cursor = (String, i32, usize);

/// The first place in `layer` that lies after `cursor`.
fn first_after(cursor: Option<&Cursor>, part: &str, layer: i32) -> usize {
    match cursor {
        Some((last_part, last_layer, place))
            if (last_part.as_str(), *last_layer) == (part, layer) =>
        {
            place.saturating_add(1)
        }
        _ => 0,
    }
}

impl DatasetReplay<'_> {
    pub async fn sections(
        &self,
        only: Option<usize>,
        paging: &Paging,
    ) -> Result<Page<MonitoredSection>> {
        let after = paging.after::<Cursor>()?;
        let rows = paging.rows()? as usize;
        let plate = emission::plate(&self.store.db, self.dataset).await?;
        let watcher = Watcher::new(self.model, &plate.cutting);
        let wanted = |layer: &LayerSummary| -> Range<usize> {
            let start =
                first_after(after.as_ref(), &layer.part, layer.layer).max(only.unwrap_or(0));
            let end = only
                .map_or(usize::MAX, |only| only.saturating_add(1))
                .min(layer.sections as usize);
            start..end
        };
        let mut summaries = self.layers_from(after.as_ref()).await?;
        let mut count = 0;
        summaries.retain(|layer| {
            let before = count;
            count += wanted(layer).len();
            before < count.min(rows)
        });

        let mut items = Vec::new();
        for summaries in summaries.chunk_by(|a, b| a.part == b.part) {
            let layers = self.checked_layers(&plate, &watcher, summaries).await?;
            for (summary, index) in indexed(summaries, &layers) {
                let checked = CheckedSections {
                    part: &summary.part,
                    layer: summary.layer,
                    first: 0,
                    sections: &layers[index].sections.sections,
                    checks: &layers[index].checks,
                    check_below: layers[..index].last().and_then(|below| below.checks.last()),
                    simulated: self.dataset.simulated || watcher.is_simulated(),
                };
                items.extend(
                    wanted(summary)
                        .filter_map(|order| checked.get(order))
                        .take(rows - items.len()),
                );
            }
        }
        paging.page(items, |item| (item.part.clone(), item.layer, item.section))
    }

    pub async fn alarms(&self, paging: &Paging) -> Result<Page<Alarm>> {
        let after = paging.after::<Cursor>()?;
        let rows = paging.rows()? as usize;
        let plate = emission::plate(&self.store.db, self.dataset).await?;
        let watcher = Watcher::new(self.model, &plate.cutting);
        let simulated = self.dataset.simulated || watcher.is_simulated();
        let all = self.layers_from(after.as_ref()).await?;
        let looked_at = &all[..all.len().min(LAYERS_A_PAGE)];

        let mut items = Vec::new();
        for summaries in looked_at.chunk_by(|a, b| a.part == b.part) {
            let layers = self.checked_layers(&plate, &watcher, summaries).await?;
            for (LayerSummary { part, layer, .. }, index) in indexed(summaries, &layers) {
                let StoredLayer {
                    sections,
                    checks,
                    fault,
                } = &layers[index];
                let excursions =
                    Excursions::of_layer(&sections.sections, checks, sections.end.is_some());
                let alarms = excursions
                    .iter()
                    .chain(fault)
                    .map(|each| Alarm::new(self.dataset, part, *layer, each, simulated));
                items.extend(
                    alarms
                        .enumerate()
                        .skip(first_after(after.as_ref(), part, *layer)),
                );
            }
        }
        items.truncate(rows);
        let page = paging.page(items, |(place, alarm)| {
            (alarm.part.clone(), alarm.layer, *place)
        })?;
        let mut page = page.map(|(_, alarm)| alarm);
        if let (None, Some(last), true) = (
            &page.next_cursor,
            looked_at.last(),
            all.len() > looked_at.len(),
        ) {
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

    /// The layers of `summaries`, which are of one part, with a check for each section. The layer below them
    /// comes too, for its last forecast.
    async fn checked_layers(
        &self,
        plate: &Plate,
        watcher: &Watcher<'_>,
        summaries: &[LayerSummary],
    ) -> Result<Vec<StoredLayer>> {
        let bottom = summaries[0].layer;
        let highest = &summaries[summaries.len() - 1];
        let top = LayerId {
            dataset: self.dataset.id,
            part: &highest.part,
            layer: highest.layer,
        };
        let count = top.layer.abs_diff(bottom) as usize + 2;
        let mut layers = pieces::up_to(&self.store.db, top, count, count).await?;
        layers.drain(
            ..layers
                .partition_point(|layer| layer.sections.layer < bottom)
                .saturating_sub(1),
        );
        let is_unchecked = |layer: &StoredLayer| layer.checks.is_empty() && layer.fault.is_none();
        let Some(lowest) = layers.first().filter(|_| layers.iter().any(is_unchecked)) else {
            return Ok(layers);
        };

        let mut all = pieces::below(
            &self.store.db,
            LayerId {
                layer: lowest.sections.layer,
                ..top
            },
            usize::MAX,
        )
        .await?;
        let first = all.len();
        all.extend(layers.iter().map(|layer| layer.sections.clone()));
        let build = [Build {
            parts: plate.parts.clone(),
            layers: all,
            episodes: None,
        }];
        let with_below = watcher
            .recipe()
            .is_some_and(|recipe| recipe.encoding.previous_layer);
        let series =
            tokio::task::block_in_place(|| Series::new(&build, with_below, watcher.calibration()));
        for (layer, span) in layers.iter_mut().zip(series.spans.iter().skip(first)) {
            if !is_unchecked(layer) {
                continue;
            }
            let rules = watcher.rules(span.parameters);
            let forecasts = watcher
                .forecasts(series.rows_up_to(span), span.rows.len())
                .await?;
            let mut monitor = LayerMonitor::default();
            for (section, next) in span.layer.sections.iter().zip(forecasts) {
                let check = monitor.step(section, next, span.expectation.as_ref(), &rules);
                layer.checks.push(watcher.sign(check));
            }
            layer.fault = span.fault;
        }
        Ok(layers)
    }
}

/// Each of `summaries` with its place among `layers`. One that was deleted meanwhile is left out.
fn indexed<'a>(
    summaries: &'a [LayerSummary],
    layers: &[StoredLayer],
) -> impl Iterator<Item = (&'a LayerSummary, usize)> {
    summaries.iter().filter_map(|summary| {
        let index = layers
            .binary_search_by_key(&summary.layer, |layer| layer.sections.layer)
            .ok()?;
        Some((summary, index))
    })
}
