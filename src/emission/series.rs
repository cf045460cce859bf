//! Sections in the order of time, part after part, with all that a model may know of each.

use std::ops::Range;

use super::episodes::Episode;
use super::parts::{Parameters, Part};
use super::{Section, Statistics};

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
}

/// Orders parts by their numbers, and their layers from the bottom up, as the store lists them.
pub fn layer_order(part: &str, layer: i32) -> (usize, &str, i32) {
    (part.len(), part, layer)
}

/// The paper's fourteen inputs, and one more.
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
}

impl Row {
    /// A row with only the part's settings filled in.
    pub fn of_part(part: &Parameters) -> Self {
        let [power_w, speed_mm_s, energy_density_j_mm3] =
            [part.power_w, part.speed_mm_s, part.energy_density()].map(|value| value as f32);
        Self { power_w, speed_mm_s, energy_density_j_mm3, ..Self::default() }
    }
}

/// The mean size of the steps between consecutive sections' means.
pub(super) fn moving_range(rows: &[Row]) -> f32 {
    rows.array_windows().map(|[a, b]| (b.statistics.mean - a.statistics.mean).abs()).sum::<f32>()
        / (rows.len().max(2) - 1) as f32
}

/// One layer of one part.
#[derive(Clone, Debug)]
pub struct Span<'a> {
    pub layer: &'a LayerSections,
    pub parameters: &'a Parameters,
    pub episodes: Option<Vec<&'a Episode>>,
    pub rows: Range<usize>,
    /// The span of the part's first layer, and that one's first row.
    pub first_span: usize,
    pub first_row: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Series<'a> {
    pub rows: Vec<Row>,
    pub spans: Vec<Span<'a>>,
}

impl<'a> Series<'a> {
    /// Finding the layer below takes time, so [`Row::below`] is filled only if `with_below`.
    pub fn new(builds: &'a [Build], with_below: bool) -> Self {
        let mut series = Self::default();
        for build in builds {
            for layers in build.layers.chunk_by(|a, b| a.part == b.part) {
                let Some(part) = build.parts.iter().find(|part| part.part == layers[0].part) else {
                    continue;
                };
                let (first_span, first_row, mut below) = (series.spans.len(), series.rows.len(), &[][..]);
                for layer in layers.iter().filter(|layer| !layer.sections.is_empty()) {
                    let start = series.rows.len();
                    series.rows.extend(
                        layer.sections.iter().enumerate().map(|(order, section)| {
                            row(&part.parameters, layer.layer, order, section, below)
                        }),
                    );
                    let is_here =
                        |episode: &&Episode| episode.layer == layer.layer && episode.part == layer.part;
                    let episodes = build.episodes.as_ref().map(|all| all.iter().filter(is_here).collect());
                    series.spans.push(Span {
                        layer,
                        parameters: &part.parameters,
                        episodes,
                        rows: start..series.rows.len(),
                        first_span,
                        first_row,
                    });
                    below = if with_below { &layer.sections } else { &[] };
                }
            }
        }
        series
    }

    /// The `length` rows that end with `last`, which the caller knows to be of one part.
    pub fn window(&self, last: usize, length: usize) -> &[Row] {
        &self.rows[last + 1 - length..=last]
    }
}

impl Span<'_> {
    /// Its rows that end a whole window of the part. A window may reach into lower layers.
    pub fn window_ends(&self, length: usize) -> Range<usize> {
        (self.first_row + length - 1).clamp(self.rows.start, self.rows.end)..self.rows.end
    }
}

fn row(part: &Parameters, layer: i32, order: usize, section: &Section, below: &[Section]) -> Row {
    let distance =
        |other: &&Section| (other.x_mm - section.x_mm).powi(2) + (other.y_mm - section.y_mm).powi(2);
    let planned_angle = part.scan_angle_deg.map(|first| {
        (first + part.angle_step_deg.unwrap_or(0.0) * (f64::from(layer) - 1.0)).rem_euclid(180.0)
    });
    Row {
        statistics: section.statistics,
        layer: layer as f32,
        scan_angle_deg: planned_angle.map_or(section.scan_angle_deg, |angle| angle as f32),
        x_mm: section.x_mm,
        y_mm: section.y_mm,
        order: order as f32,
        below: below
            .iter()
            .min_by(|a, b| distance(a).total_cmp(&distance(b)))
            .unwrap_or(section)
            .statistics
            .mean,
        ..Row::of_part(part)
    }
}
