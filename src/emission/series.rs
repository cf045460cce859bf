//! Sections in the order of time, part after part, with all that a model may know of each.

use std::ops::Range;

use super::alarms::{AlarmCalibration, Course, Excursion, Expectation, Expected, History};
use super::episodes::Episode;
use super::parts::{Part, PartParameters};
use super::{LayerEnd, Section, SectionPosition, Statistics};
use crate::formats::part_order;

/// The first so many sections of a layer are its start. They are harder to forecast, and scored apart.
pub const START_SECTIONS: usize = 10;

#[derive(Clone, Debug, Default)]
pub struct Build {
    pub parts: Vec<Part>,
    /// Each part's layers stand together, from the bottom up.
    pub layers: Vec<LayerSections>,
    /// `None` if it is not known where the build overheated.
    pub episodes: Option<Vec<Episode>>,
}

#[derive(Clone, Debug)]
pub struct LayerSections {
    pub part: String,
    pub layer: i32,
    pub sections: Vec<Section>,
    /// `None` while the layer is open.
    pub end: Option<LayerEnd>,
}

impl LayerSections {
    pub fn new(part: &str, layer: i32) -> Self {
        Self {
            part: part.into(),
            layer,
            sections: Vec::new(),
            end: None,
        }
    }
}

/// Orders parts by their numbers, and their layers from the bottom up, as the store lists them.
pub fn layer_order(part: &str, layer: i32) -> impl Ord {
    (part_order(part), layer)
}

/// The paper's fourteen inputs, and what the layers below add to them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Row {
    pub statistics: Statistics,
    pub power_w: f32,
    pub speed_mm_s: f32,
    pub energy_density_j_mm3: f32,
    pub layer: f32,
    pub scan_angle_deg: f32,
    pub x_mm: f32,
    pub y_mm: f32,
    /// The section's place in its layer, from 0.
    pub order: f32,
    /// The mean of the nearest section of the layer below.
    pub below: f32,
    pub expected: Option<ExpectedMeans>,
}

#[derive(Clone, Copy, Debug)]
pub struct ExpectedMeans {
    pub own: f32,
    /// Of the section after it.
    pub next: f32,
    /// How far the layer lies from its expectation, by its sections up to this one.
    pub offset: f32,
}

impl Row {
    /// A row with only the part's settings filled in.
    pub fn of_part(part: &PartParameters) -> Self {
        let [power_w, speed_mm_s, energy_density_j_mm3] =
            [part.power_w, part.speed_mm_s, part.energy_density()].map(|value| value as f32);
        Self {
            power_w,
            speed_mm_s,
            energy_density_j_mm3,
            ..Self::default()
        }
    }

    /// Whether the section after this one belongs to the start of the same layer.
    pub fn precedes_start(&self) -> bool {
        self.order + 1.0 < START_SECTIONS as f32
    }
}

/// What the rows of one layer share.
pub struct RowMaker<'a> {
    pub parameters: &'a PartParameters,
    pub layer: i32,
    pub expectation: Option<&'a Expectation>,
    /// The layer below. Searching it takes time, so it is empty unless a model needs [`Row::below`].
    pub below: &'a [Section],
}

impl RowMaker<'_> {
    /// The rows of a layer's `sections`, from its first.
    pub fn rows(&self, sections: &[Section]) -> impl Iterator<Item = Row> {
        self.rows_after(Course::default(), sections)
    }

    /// The rows of the `sections` that follow those which `course` has seen.
    pub fn rows_after(
        &self,
        mut course: Course,
        sections: &[Section],
    ) -> impl Iterator<Item = Row> {
        sections.iter().map(move |section| {
            let order = course.sections();
            self.row(
                order,
                section,
                course
                    .follow(section, self.expectation)
                    .map(Expected::means),
            )
        })
    }

    pub fn row(&self, order: usize, section: &Section, expected: Option<ExpectedMeans>) -> Row {
        let SectionPosition {
            x_mm,
            y_mm,
            scan_angle_deg,
        } = section.place.unwrap_or_default();
        let planned_angle = self.parameters.scan_angle_deg.map(|first| {
            let turned =
                self.parameters.angle_step_deg.unwrap_or(0.0) * (f64::from(self.layer) - 1.0);
            (first + turned).rem_euclid(180.0) as f32
        });
        Row {
            statistics: section.statistics,
            layer: self.layer as f32,
            scan_angle_deg: planned_angle.unwrap_or(scan_angle_deg),
            x_mm,
            y_mm,
            order: order as f32,
            below: self
                .nearest_below(order, section)
                .unwrap_or(section)
                .statistics
                .mean,
            expected,
            ..Row::of_part(self.parameters)
        }
    }

    /// Nearest by place, or without places by order.
    fn nearest_below(&self, order: usize, section: &Section) -> Option<&Section> {
        let Some(place) = section.place else {
            return self.below.get(order).or(self.below.last());
        };
        let distance = |other: &Section| {
            let other = other.place.unwrap_or_default();
            (other.x_mm - place.x_mm).powi(2) + (other.y_mm - place.y_mm).powi(2)
        };
        self.below
            .iter()
            .min_by(|a, b| distance(a).total_cmp(&distance(b)))
    }
}

/// One layer of one part.
#[derive(Clone, Debug)]
pub struct Span<'a> {
    pub layer: &'a LayerSections,
    pub parameters: &'a PartParameters,
    pub episodes: Option<Vec<&'a Episode>>,
    pub rows: Range<usize>,
    /// The span of the part's first layer, and that one's first row.
    pub first_span: usize,
    pub first_row: usize,
    pub expectation: Option<Expectation>,
    /// What its end showed.
    pub fault: Option<Excursion>,
    pub healthy_level: Option<f32>,
}

#[derive(Clone, Debug, Default)]
pub struct Series<'a> {
    pub rows: Vec<Row>,
    pub spans: Vec<Span<'a>>,
}

impl<'a> Series<'a> {
    /// Goes through each part from the bottom up, as a live stream would. [`Row::below`] is filled only if
    /// `with_below`.
    pub fn new(builds: &'a [Build], with_below: bool, calibration: &AlarmCalibration) -> Self {
        let mut series = Self::default();
        for build in builds {
            for layers in build.layers.chunk_by(|a, b| a.part == b.part) {
                if let Some(part) = build.parts.iter().find(|part| part.part == layers[0].part) {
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
        let mut history = History::default();
        let mut below = &[][..];
        for layer in layers {
            let expectation = history.expect(layer.layer, parameters);
            let maker = RowMaker {
                parameters,
                layer: layer.layer,
                expectation: expectation.as_ref(),
                below,
            };
            let start = self.rows.len();
            self.rows.extend(maker.rows(&layer.sections));
            let conclusion = layer
                .end
                .map(|end| history.conclude(layer, end, expectation.as_ref(), &rules));
            let is_here =
                |episode: &&Episode| episode.layer == layer.layer && episode.part == layer.part;
            self.spans.push(Span {
                layer,
                parameters,
                episodes: build
                    .episodes
                    .as_ref()
                    .map(|all| all.iter().filter(is_here).collect()),
                rows: start..self.rows.len(),
                first_span,
                first_row,
                expectation,
                fault: conclusion.as_ref().and_then(|conclusion| conclusion.fault),
                healthy_level: conclusion
                    .as_ref()
                    .and_then(|conclusion| conclusion.healthy_level()),
            });
            if let Some(profile) = conclusion.and_then(|conclusion| conclusion.profile) {
                history.push(profile);
            }
            if with_below {
                below = &layer.sections;
            }
        }
    }

    /// Divides `ends` into those that precede a section within a layer, and those that precede one of its
    /// start. Layers that are all start count as within.
    pub fn within_and_starts(&self, ends: &[usize]) -> (Vec<usize>, Vec<usize>) {
        let is_within = |end: &usize| self.rows[end + 1].order >= START_SECTIONS as f32;
        let (within, starts): (Vec<usize>, Vec<usize>) = ends.iter().copied().partition(is_within);
        if within.is_empty() {
            (starts, within)
        } else {
            (within, starts)
        }
    }

    /// The part's rows up to the end of `span`.
    pub fn rows_up_to(&self, span: &Span<'_>) -> &[Row] {
        &self.rows[span.first_row..span.rows.end]
    }
}
