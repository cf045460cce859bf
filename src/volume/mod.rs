//! The whole part: its cells across all layers, the regions among them, and the pores that CT found.
//! docs/whole-part.md describes it for users.
//!
//! ```text
//! cells -> levels -> scores -> regions -> acceptance
//!                                 |-> voxels
//!                                 \-> pores
//! ```

pub mod acceptance;
mod components;
mod levels;
pub mod pores;
mod region;
mod scores;
pub mod section_image;
pub mod voxels;

use self::acceptance::AcceptanceRule;
pub use self::region::{Region, RegionKind, sort_worst_first};
use self::scores::{ScoredCell, ScoredLayer};
use crate::emission::cells::LayerCells;

/// All cells of one part, each compared with the part's usual level, and its regions.
pub struct PartVolume {
    pub part: String,
    pub grid: Grid,
    /// The layers that have cells, from the bottom up.
    layers: Vec<ScoredLayer>,
    /// The layers that have none, so that nothing is known of their regions.
    pub unchecked_layers: Vec<i32>,
    /// The worst first.
    pub regions: Vec<Region>,
}

/// The size of a part's cells.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub cell_mm: f32,
    pub thickness_mm: f32,
}

impl Grid {
    fn cell_volume_mm3(self) -> f32 {
        self.cell_mm * self.cell_mm * self.thickness_mm
    }

    /// The centre of a cell. Layer 1 begins at a height of 0.
    fn centre_mm(self, layer: i32, cell: &ScoredCell) -> [f32; 3] {
        let [x_mm, y_mm] = cell.square.centre_mm(self.cell_mm);
        [x_mm, y_mm, (layer as f32 - 0.5) * self.thickness_mm]
    }
}

impl PartVolume {
    /// `layers` are those of `part`, from the bottom up, and their cells have the grid's size.
    pub fn new(part: &str, grid: Grid, mut layers: Vec<LayerCells>, rule: &AcceptanceRule) -> Self {
        let empty = layers.extract_if(.., |layer| layer.cells.is_empty());
        let unchecked_layers = empty.map(|layer| layer.layer).collect();
        // Entering the thread pool once is faster than entering it for each pass over the layers.
        let volume = rayon::scope(|_| Self::of_scored(part, grid, scores::score(&layers), rule));
        Self {
            unchecked_layers,
            ..volume
        }
    }

    /// Like [`Self::new`] for a forecast, whose `usual` level is known and which has no noise. A region
    /// lies more than `margin` from that level.
    pub fn of_forecast(
        part: &str,
        grid: Grid,
        layers: &[LayerCells],
        usual: f32,
        margin: f32,
        rule: &AcceptanceRule,
    ) -> Self {
        let deviation = margin / components::MIN_SCORE;
        let score = |layer| scores::against_level(layer, usual, deviation);
        Self::of_scored(part, grid, layers.iter().map(score).collect(), rule)
    }

    fn of_scored(part: &str, grid: Grid, layers: Vec<ScoredLayer>, rule: &AcceptanceRule) -> Self {
        let mut volume = Self {
            part: part.into(),
            grid,
            layers,
            unchecked_layers: Vec::new(),
            regions: Vec::new(),
        };
        volume.find_regions(rule);
        volume
    }

    /// How many layers have cells.
    pub fn layer_count(&self) -> usize {
        self.layers.len()
    }

    /// Whether this layer has cells.
    pub fn has_layer(&self, layer: i32) -> bool {
        self.layer(layer).is_some()
    }

    fn layer(&self, number: i32) -> Option<&ScoredLayer> {
        let index = self
            .layers
            .binary_search_by_key(&number, |layer| layer.number);
        index.ok().map(|index| &self.layers[index])
    }

    /// Every cell, with the number of its layer.
    fn cells(&self) -> impl Iterator<Item = (i32, &ScoredCell)> {
        let layers = self.layers.iter();
        layers.flat_map(|layer| layer.cells.iter().map(|cell| (layer.number, cell)))
    }

    /// Numbers the regions from the worst on, and tells each cell its region.
    fn find_regions(&mut self, rule: &AcceptanceRule) {
        let mut found: Vec<_> = components::find(&self.layers)
            .into_iter()
            .map(|members| (Region::describe(self, &members, rule), members))
            .collect();
        found.sort_by(|(a, _), (b, _)| b.severity().total_cmp(&a.severity()));

        for ((mut region, members), number) in found.into_iter().zip(1..) {
            region.number = number;
            for member in members {
                self.layers[member.layer].cells[member.cell].region = number;
            }
            self.regions.push(region);
        }
    }
}

#[cfg(test)]
mod tests;
