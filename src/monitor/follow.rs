//! A part's layers with their forecasts and alarms, whether those were made live or are made now.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::emission::chart::{HISTORY_LAYERS, alarms};
use crate::emission::{Build, Forecast, Outlook, Plate, Section, Series};
use crate::error::Result;
use crate::serving::Loaded;
use crate::store::alarms::Alarm;
use crate::store::datasets::Dataset;
use crate::store::emission::layers::StoredLayer;

/// How many layers below must be loaded to follow one.
pub const CONTEXT: usize = HISTORY_LAYERS;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct FollowedSection {
    pub part: String,
    pub layer: i32,
    /// Its place in its layer, from 0.
    pub section: usize,
    /// What was measured.
    #[serde(flatten)]
    pub actual: Section,
    /// What was expected of it, when the section before it ended.
    pub forecast: Option<Forecast>,
    /// The control chart once this section had ended, with the forecast for the next in it.
    pub ewma: Option<f32>,
    pub limit: Option<f32>,
    pub alarm: bool,
    /// The version of the model behind the chart.
    pub model_version: Option<i32>,
    pub simulated: bool,
}

/// Consecutive layers of one part, from the bottom up.
pub struct Followed {
    pub layers: Vec<StoredLayer>,
    pub simulated: bool,
}

impl Followed {
    pub fn index_of(&self, layer: i32) -> Option<usize> {
        self.layers.iter().position(|stored| stored.sections.layer == layer)
    }

    /// Gives an outlook to each section of `wanted` that has none. Without a fitting model, it is blank.
    pub async fn complete(
        &mut self,
        plate: &Plate,
        model: Option<&Loaded>,
        wanted: Range<usize>,
    ) -> Result<()> {
        let model = model
            .and_then(|model| Some((model, model.recipe.emission().ok()?)))
            .filter(|(_, recipe)| recipe.section_readings == plate.cutting.section_readings);
        let Some((model, recipe)) = model else {
            self.layers[wanted]
                .iter_mut()
                .for_each(|layer| layer.outlooks.resize(layer.sections.sections.len(), Outlook::blank()));
            return Ok(());
        };
        self.simulated |= model.version.simulated;
        let build = [Build {
            parts: plate.parts.clone(),
            layers: self.layers.iter().map(|layer| layer.sections.clone()).collect(),
            episodes: None,
        }];
        let series = Series::new(&build, recipe.encoding.previous_layer);
        for span in wanted.take_while(|&span| span < series.spans.len()) {
            let outlooks = &mut self.layers[span].outlooks;
            let mut outputs = Vec::new();
            for batch in recipe.missing_inputs(&series, span, outlooks.len()).chunks(256) {
                outputs.extend(model.infer(batch.concat()).await?);
            }
            recipe.extend(&series, span, &outputs, model.version.version, outlooks);
        }
        Ok(())
    }

    pub fn sections(&self, index: usize, range: Range<usize>) -> impl Iterator<Item = FollowedSection> {
        let StoredLayer { sections, outlooks } = &self.layers[index];
        let below = index.checked_sub(1).and_then(|below| self.layers[below].outlooks.last());
        range.map(move |order| FollowedSection {
            part: sections.part.clone(),
            layer: sections.layer,
            section: order,
            actual: sections.sections[order],
            forecast: order
                .checked_sub(1)
                .map_or(below, |before| outlooks.get(before))
                .and_then(Outlook::forecast),
            ewma: Some(outlooks[order].chart.ewma).filter(|ewma| ewma.is_finite()),
            limit: Some(outlooks[order].chart.limit).filter(|limit| limit.is_finite()),
            alarm: outlooks[order].chart.alarm == 1,
            model_version: Some(outlooks[order].version).filter(|&version| version > 0),
            simulated: self.simulated,
        })
    }

    pub fn alarms(&self, dataset: &Dataset, index: usize, has_ended: bool) -> Vec<Alarm> {
        let StoredLayer { sections, outlooks } = &self.layers[index];
        let readings: Vec<_> = outlooks.iter().map(|outlook| outlook.chart).collect();
        let alarm = |span: Range<usize>| Alarm {
            dataset: dataset.name.clone(),
            machine: dataset.settings.machine.clone(),
            job: dataset.job().into(),
            part: sections.part.clone(),
            layer: sections.layer,
            section: span.start,
            cleared_section: Some(span.end).filter(|&end| has_ended || end < readings.len()),
            x_mm: sections.sections[span.start].x_mm,
            y_mm: sections.sections[span.start].y_mm,
            limit: readings[span.start].limit,
            ewma: readings[span].iter().map(|reading| reading.ewma).fold(f32::MIN, f32::max),
            simulated: self.simulated,
        };
        alarms(&readings).map(alarm).collect()
    }
}
