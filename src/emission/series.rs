//! The time series that models are trained and scored on: one row for each section, in time order,
//! part after part.
//!
//! A row is larger than its section, and a build has millions. So a series keeps only what its sections
//! do not say, and makes each row when it is asked for.

use std::ops::Range;

use super::alarms::{AlarmCalibration, Excursion, Expectation, LayerConclusion, LayerHistory};
use super::episodes::Episode;
use super::parts::PartParameters;
use super::row::START_SECTIONS;
use super::{
    Build, Encoding, ExpectedMeans, FeatureRow, LayerFeatures, LayerSections, RowBuilder, Section,
};

/// The rows of all sections of some builds.
#[derive(Clone, Debug, Default)]
pub struct Series<'a> {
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
    features: LayerFeatures,
    /// Each row's `expected`. Empty without an expectation.
    expected: Vec<ExpectedMeans>,
    /// Each row's `below`. Empty if the layer below was not searched.
    means_below: Vec<f32>,
}

impl LayerSpan<'_> {
    /// The row of the section at `index` in the layer.
    #[inline]
    fn row(&self, index: usize) -> FeatureRow {
        let section = &self.layer.sections[index];
        let expected = self.expected.get(index).copied();
        let below = self.means_below.get(index).copied();
        self.features.row(index, section, expected, below)
    }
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
        let first_row = self.row_count();

        let mut history = LayerHistory::default();
        let mut below: &[Section] = &[];
        for layer in layers {
            let expectation = history.expect(layer.layer, parameters);
            let features = LayerFeatures::new(parameters, layer.layer);
            let builder = RowBuilder {
                features,
                expectation: expectation.as_ref(),
                below,
            };
            let rows: Vec<FeatureRow> = builder.rows(&layer.sections).collect();
            let mut expected = Vec::with_capacity(rows.len());
            expected.extend(rows.iter().filter_map(|row| row.expected));
            let mut means_below = Vec::new();
            if with_below {
                means_below.extend(rows.iter().map(|row| row.below));
            }

            let start = self.row_count();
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
                rows: start..start + rows.len(),
                first_span,
                first_row,
                expectation,
                fault: conclusion.fault,
                healthy_level: conclusion.healthy_level(),
                features,
                expected,
                means_below,
            });

            if let Some(profile) = conclusion.profile {
                history.push(profile);
            }
            if with_below {
                below = &layer.sections;
            }
        }
    }

    pub fn row_count(&self) -> usize {
        self.spans.last().map_or(0, |span| span.rows.end)
    }

    /// The layer that holds a row.
    pub fn span_of(&self, row: usize) -> &LayerSpan<'a> {
        &self.spans[self.span_index(row)]
    }

    /// The section from which a row is made.
    pub fn section(&self, row: usize) -> &'a Section {
        let span = self.span_of(row);
        &span.layer.sections[row - span.rows.start]
    }

    /// Makes the rows in `range`.
    pub fn rows(&self, range: Range<usize>) -> Vec<FeatureRow> {
        let mut rows = Vec::with_capacity(range.len());
        let spans = self.spans[self.span_index(range.start)..].iter();
        for span in spans.take_while(|span| span.rows.start < range.end) {
            let first = range.start.saturating_sub(span.rows.start);
            let end = range.end.min(span.rows.end) - span.rows.start;
            rows.extend((first..end).map(|index| span.row(index)));
        }
        rows
    }

    /// The rows of `span`, after as many of its part's earlier rows as a `window` can reach.
    pub fn rows_with_lead_in(&self, span: &LayerSpan<'_>, window: usize) -> Vec<FeatureRow> {
        let first = span.rows.start.saturating_sub(window).max(span.first_row);
        self.rows(first..span.rows.end)
    }

    /// The window whose last row is `end`, or `None` if its part has too few rows before that.
    pub fn window(&self, encoding: &Encoding, end: usize) -> Option<Vec<FeatureRow>> {
        let rows = self.window_rows(encoding, end)?;
        Some(self.rows(rows))
    }

    /// Like [`Self::window`], for an `end` from [`Self::window_ends`].
    pub fn window_at(&self, encoding: &Encoding, end: usize) -> Vec<FeatureRow> {
        self.window(encoding, end).expect("a window ends here")
    }

    /// The last row of each window that lies in `range`, together with the section that it
    /// forecasts. The rows in `range` must belong to one part.
    pub fn window_ends(
        &self,
        encoding: &Encoding,
        range: Range<usize>,
    ) -> impl Iterator<Item = usize> {
        let candidates = range.start..range.end.saturating_sub(1);
        candidates.filter(move |&end| {
            // No input says that a layer is over, so a guided model forecasts only within a layer.
            let can_forecast = !encoding.guided || self.order(end + 1) > 0;
            let rows = self.window_rows(encoding, end);
            can_forecast && rows.is_some_and(|rows| rows.start >= range.start)
        })
    }

    /// Divides windows, given by their last rows `ends`, by the section that they forecast. Returns
    /// first those that forecast a section after its layer's start, then those that forecast one in
    /// the start.
    ///
    /// If the first group would be empty, as in very short layers, it gets all windows.
    pub fn split_off_layer_starts(
        &self,
        ends: &[usize],
    ) -> [impl Iterator<Item = usize> + Clone; 2] {
        let is_after_start = move |end: usize| self.order(end + 1) >= START_SECTIONS;
        let are_all_in_start = !ends.iter().copied().any(is_after_start);
        [true, false].map(move |is_first_group| {
            let ends = ends.iter().copied();
            ends.filter(move |&end| (are_all_in_start || is_after_start(end)) == is_first_group)
        })
    }

    fn window_rows(&self, encoding: &Encoding, end: usize) -> Option<Range<usize>> {
        let span = self.span_of(end);
        let length = encoding.window_length(end - span.rows.start);
        let start = (end + 1).checked_sub(length)?;
        (start >= span.first_row).then_some(start..end + 1)
    }

    /// A row's index in its layer.
    fn order(&self, row: usize) -> usize {
        row - self.span_of(row).rows.start
    }

    fn span_index(&self, row: usize) -> usize {
        self.spans.partition_point(|span| span.rows.end <= row)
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
