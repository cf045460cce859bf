//! The time series that models are trained and scored on: one row for each section, in time order,
//! part after part.

use std::ops::Range;

use super::alarms::{
    AlarmCalibration, Excursion, Expectation, ExpectedSection, LayerConclusion, LayerCursor,
    LayerHistory,
};
use super::episodes::Episode;
use super::parts::PartParameters;
use super::row::START_SECTIONS;
use super::{Build, ExpectedMeans, FeatureRow, LayerSections, Section, SectionPosition};

/// The rows of all sections of some builds.
#[derive(Clone, Debug, Default)]
pub struct Series<'a> {
    pub rows: Vec<FeatureRow>,
    /// One span for each layer. Together they cover all rows, in order.
    pub spans: Vec<LayerSpan<'a>>,
}

/// One layer of one part within a series.
#[derive(Clone, Debug)]
pub struct LayerSpan<'a> {
    pub layer: &'a LayerSections,
    pub parameters: &'a PartParameters,
    /// The layer's episodes of overheating. `None` if they are not known.
    pub episodes: Option<Vec<&'a Episode>>,
    /// The indices of the layer's rows in the series.
    pub rows: Range<usize>,
    /// The index of the part's first span. All spans of one part have the same.
    pub first_span: usize,
    /// The index of the part's first row.
    pub first_row: usize,
    pub expectation: Option<Expectation>,
    /// The alarm that was raised at the layer's end.
    pub fault: Option<Excursion>,
    /// The layer's level with its faults removed. `None` if the layer left no profile.
    pub healthy_level: Option<f32>,
}

impl<'a> Series<'a> {
    /// Replays each part from the bottom up, as a live stream would. Layers of parts without
    /// parameters are left out.
    ///
    /// The layer below is searched for each row's `below` only if `with_below` is set.
    pub fn new(builds: &'a [Build], with_below: bool, calibration: &AlarmCalibration) -> Self {
        let mut series = Self::default();
        for build in builds {
            for layers in build.layers.chunk_by(|a, b| a.part == b.part) {
                let name = &layers[0].part;
                if let Some(part) = build.parts.iter().find(|part| part.part == *name) {
                    series.add_part(build, &part.parameters, layers, with_below, calibration);
                }
            }
        }
        series
    }

    fn add_part(
        &mut self,
        build: &'a Build,
        parameters: &'a PartParameters,
        layers: &'a [LayerSections],
        with_below: bool,
        calibration: &AlarmCalibration,
    ) {
        let rules = calibration.rules(parameters, None);
        let first_span = self.spans.len();
        let first_row = self.rows.len();

        let mut history = LayerHistory::default();
        let mut below: &[Section] = &[];
        for layer in layers {
            let expectation = history.expect(layer.layer, parameters);
            let builder = RowBuilder {
                parameters,
                layer: layer.layer,
                expectation: expectation.as_ref(),
                below,
            };
            let start = self.rows.len();
            self.rows.extend(builder.rows(&layer.sections));

            let conclusion = match layer.end {
                Some(end) => history.conclude(layer, end, expectation.as_ref(), &rules),
                None => LayerConclusion {
                    fault: None,
                    profile: None,
                },
            };
            self.spans.push(LayerSpan {
                layer,
                parameters,
                episodes: episodes_in(build, layer),
                rows: start..self.rows.len(),
                first_span,
                first_row,
                expectation,
                fault: conclusion.fault,
                healthy_level: conclusion.healthy_level(),
            });

            if let Some(profile) = conclusion.profile {
                history.push(profile);
            }
            if with_below {
                below = &layer.sections;
            }
        }
    }

    /// Divides windows, given by their last rows `ends`, by the section that they forecast. Returns
    /// first those that forecast a section after its layer's start, then those that forecast one in
    /// the start.
    ///
    /// If the first group would be empty, as in very short layers, it gets all windows.
    pub fn split_off_layer_starts(&self, ends: &[usize]) -> (Vec<usize>, Vec<usize>) {
        let is_after_start = |&end: &usize| self.rows[end + 1].order >= START_SECTIONS as f32;
        let (after_start, in_start): (Vec<usize>, Vec<usize>) =
            ends.iter().copied().partition(is_after_start);
        if after_start.is_empty() {
            (in_start, Vec::new())
        } else {
            (after_start, in_start)
        }
    }

    /// The rows of `span`'s part, from its first row to the end of `span`.
    pub fn rows_up_to(&self, span: &LayerSpan<'_>) -> &[FeatureRow] {
        &self.rows[span.first_row..span.rows.end]
    }
}

/// The episodes of `build` that lie in `layer`. `None` if the build's episodes are not known.
fn episodes_in<'a>(build: &'a Build, layer: &LayerSections) -> Option<Vec<&'a Episode>> {
    let episodes = build.episodes.as_ref()?;
    let in_layer = episodes
        .iter()
        .filter(|episode| episode.layer == layer.layer && episode.part == layer.part);
    Some(in_layer.collect())
}

/// Builds the rows of one layer from its sections.
pub struct RowBuilder<'a> {
    pub parameters: &'a PartParameters,
    pub layer: i32,
    pub expectation: Option<&'a Expectation>,
    /// The sections of the layer below. Searching them takes time, so this is left empty unless the
    /// model reads a row's `below`.
    pub below: &'a [Section],
}

impl RowBuilder<'_> {
    /// The rows of `sections`, which begin with the layer's first.
    pub fn rows(&self, sections: &[Section]) -> impl Iterator<Item = FeatureRow> {
        self.rows_after(LayerCursor::default(), sections)
    }

    /// The rows of `sections`, which begin where `cursor` stands.
    pub fn rows_after(
        &self,
        mut cursor: LayerCursor,
        sections: &[Section],
    ) -> impl Iterator<Item = FeatureRow> {
        sections.iter().map(move |section| {
            let index = cursor.sections();
            let expected = cursor.advance(section, self.expectation);
            self.row(index, section, expected.map(ExpectedSection::means))
        })
    }

    /// The row of the `section` at `index` in the layer.
    pub fn row(
        &self,
        index: usize,
        section: &Section,
        expected: Option<ExpectedMeans>,
    ) -> FeatureRow {
        let position = section.place.unwrap_or_default();
        let below = self.nearest_below(index, section).unwrap_or(section);
        FeatureRow {
            statistics: section.statistics,
            section_power_w: section.power_w,
            layer: self.layer as f32,
            scan_angle_deg: self.planned_angle_deg().unwrap_or(position.scan_angle_deg),
            x_mm: position.x_mm,
            y_mm: position.y_mm,
            order: index as f32,
            below: below.statistics.mean,
            expected,
            ..FeatureRow::of_part(self.parameters)
        }
    }

    /// The layer's scan angle according to the part's parameters, if they give one.
    fn planned_angle_deg(&self) -> Option<f32> {
        let first_angle = self.parameters.scan_angle_deg?;
        let step = self.parameters.angle_step_deg.unwrap_or(0.0);
        let angle = first_angle + step * (f64::from(self.layer) - 1.0);
        Some(angle.rem_euclid(180.0) as f32)
    }

    /// The section of the layer below that is nearest by position. For sections without positions,
    /// it is the nearest by index.
    fn nearest_below(&self, index: usize, section: &Section) -> Option<&Section> {
        let Some(position) = section.place else {
            return self.below.get(index).or(self.below.last());
        };

        let distance =
            |other: &Section| squared_distance(other.place.unwrap_or_default(), position);
        self.below
            .iter()
            .min_by(|a, b| distance(a).total_cmp(&distance(b)))
    }
}

fn squared_distance(a: SectionPosition, b: SectionPosition) -> f32 {
    (a.x_mm - b.x_mm).powi(2) + (a.y_mm - b.y_mm).powi(2)
}
