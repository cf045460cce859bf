//! Comparing each cell with the usual level of its kind.
//!
//! There are three kinds: infill, contours, and the cells of thin layers, in which those two cannot be
//! told apart. A score is a cell's difference from the usual level, in standard deviations.

use rayon::prelude::*;

use super::levels::{PartLevel, UsualLevel};
use crate::emission::cells::{Cell, Exposure, LayerCells, Square, is_thin};

/// Tracks begin and end on the outline, so it is dimmer without being cold. A cell there is cold only as
/// far as it lies below the rest of the outline, less this many standard deviations.
const OUTLINE_ALLOWANCE: f32 = 1.0;
/// A contour stands for a square that has infill too only if its score is at least this large.
const MIN_SHOWN_CONTOUR_SCORE: f32 = 3.0;

pub struct ScoredLayer {
    pub number: i32,
    /// One for each square, in their order.
    pub cells: Vec<ScoredCell>,
}

#[derive(Clone, Copy)]
pub struct ScoredCell {
    pub square: Square,
    /// Whether a contour passes nearby, so that it may hold a few readings of the other exposure.
    pub may_be_mixed: bool,
    pub mean: f32,
    pub usual: f32,
    pub score: f32,
    /// The number of its region, or 0.
    pub region: u32,
}

impl ScoredCell {
    /// How far it lies above the usual level, as a share of that.
    pub fn excess(&self) -> f32 {
        relative_difference(self.mean, self.usual)
    }
}

/// How far `value` lies above `reference`, as a share of that. It is 0 for a reference of 0.
pub fn relative_difference(value: f32, reference: f32) -> f32 {
    let share = (value - reference) / reference.abs();
    if share.is_finite() { share } else { 0.0 }
}

/// The usual levels of one layer. One is `None` if the layer has no such cell.
struct LayerLevels {
    infill: Option<UsualLevel>,
    /// The infill on the outline.
    outline: Option<UsualLevel>,
    contour: Option<UsualLevel>,
}

impl LayerLevels {
    fn score(&self, cell: &Cell) -> Option<ScoredCell> {
        let usual = match cell.exposure {
            Exposure::Infill => self.infill?,
            Exposure::Contour => self.contour?,
        };
        let mut score = usual.score(cell);
        if let Some(outline) = self.outline
            && cell.is_on_outline
            && cell.exposure == Exposure::Infill
        {
            score = score.max((outline.score(cell) + OUTLINE_ALLOWANCE).min(0.0));
        }
        Some(ScoredCell {
            square: cell.square,
            may_be_mixed: cell.is_on_outline && self.contour.is_some(),
            mean: cell.mean,
            usual: usual.level,
            score,
            region: 0,
        })
    }
}

/// Scores all `layers` of one part.
pub fn score(layers: &[LayerCells]) -> Vec<ScoredLayer> {
    let thin_layers: Vec<bool> = layers.iter().map(|layer| is_thin(&layer.cells)).collect();
    let is_infill = |cell: &Cell| cell.exposure == Exposure::Infill;
    let is_solid_infill = |layer: usize, cell: &Cell| is_infill(cell) && !thin_layers[layer];

    let infill = PartLevel::of(layers, is_solid_infill);
    let outline = PartLevel::of(layers, |layer, cell| {
        is_solid_infill(layer, cell) && cell.is_on_outline
    });
    let thin = PartLevel::of(layers, |layer, cell| is_infill(cell) && thin_layers[layer])
        .or_hot_against(&infill);
    let contour = PartLevel::of(layers, |_, cell| !is_infill(cell)).or_hot_against(&infill);

    let score_layer = |(index, layer): (usize, &LayerCells)| {
        let levels = LayerLevels {
            infill: infill.in_layer(index).or_else(|| thin.in_layer(index)),
            outline: outline.in_layer(index),
            contour: contour.in_layer(index),
        };
        let mut cells: Vec<ScoredCell> = Vec::with_capacity(layer.cells.len());
        for scored in layer.cells.iter().filter_map(|cell| levels.score(cell)) {
            match cells.last_mut() {
                Some(infill) if infill.square == scored.square => *infill = choose(*infill, scored),
                _ => cells.push(scored),
            }
        }
        ScoredLayer {
            number: layer.layer,
            cells,
        }
    };
    layers.par_iter().enumerate().map(score_layer).collect()
}

/// Scores a `layer` that has one cell for each square against one level.
pub fn against_level(layer: &LayerCells, usual: f32, deviation: f32) -> ScoredLayer {
    let score = |cell: &Cell| ScoredCell {
        square: cell.square,
        may_be_mixed: false,
        mean: cell.mean,
        usual,
        score: (cell.mean - usual) / deviation,
        region: 0,
    };
    ScoredLayer {
        number: layer.layer,
        cells: layer.cells.iter().map(score).collect(),
    }
}

/// Chooses which of its two cells stands for a square.
fn choose(infill: ScoredCell, contour: ScoredCell) -> ScoredCell {
    if contour.score.abs() >= MIN_SHOWN_CONTOUR_SCORE.max(infill.score.abs()) {
        contour
    } else {
        infill
    }
}
