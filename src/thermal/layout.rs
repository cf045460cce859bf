//! Dividing the wall and its substrate into cells.
//!
//! The wall's cells are all alike. The substrate's cells grow with their distance from the wall,
//! because the temperature varies little there.

use std::ops::Range;

use super::mesh::Mesh;
use super::wall::Wall;

/// How far the substrate reaches past each end of the wall.
const SUBSTRATE_MARGIN_MM: f64 = 6.0;
/// The greatest height of a cell in the wall, as a share of its greatest length.
const CELL_HEIGHT_RATIO: f64 = 0.6;
/// Each substrate cell is this many times as large as its neighbour toward the wall.
const GRADING_RATIO: f64 = 1.5;
/// Keeps a rounding error from adding a cell where the cells fit exactly.
const CELL_COUNT_TOLERANCE: f64 = 1e-9;

/// Where the wall lies in the mesh.
pub struct Layout {
    /// The rows from the plane of symmetry to the wall's side.
    pub wall_rows_across: usize,
    /// The rows from the substrate's bottom to its top.
    pub substrate_rows_deep: usize,
    /// The rows from one layer's bottom to its top.
    pub rows_per_layer: usize,
    pub wall_columns: Range<usize>,
}

impl Layout {
    /// The z indices of a layer's rows. Layers count from 0.
    pub fn layer_rows(&self, layer: usize) -> Range<usize> {
        let bottom = self.substrate_rows_deep + layer * self.rows_per_layer;
        bottom..bottom + self.rows_per_layer
    }

    /// The cells that the solver stores once `layers` layers are printed.
    pub fn stored_cells(&self, mesh: &Mesh, layers: usize) -> usize {
        let substrate_rows = mesh.widths_mm.len() * self.substrate_rows_deep;
        let wall_rows = self.wall_rows_across * self.rows_per_layer * layers;
        mesh.columns * (substrate_rows + wall_rows)
    }
}

/// The mesh for one half of a wall of `layers` layers, with its substrate.
pub fn mesh_wall(wall: &Wall, layers: usize) -> (Mesh, Layout) {
    let half_thickness_mm = wall.thickness_mm / 2.0;
    let wall_rows_across = cell_count(half_thickness_mm, wall.cell_mm);
    let width_mm = half_thickness_mm / wall_rows_across as f64;
    let beside_wall_mm = (wall.substrate_width_mm - wall.thickness_mm) / 2.0;
    let mut widths_mm = vec![width_mm as f32; wall_rows_across];
    widths_mm.extend(graded_sizes(width_mm, beside_wall_mm));

    let wall_columns = cell_count(wall.length_mm, wall.cell_mm);
    let length_mm = wall.length_mm / wall_columns as f64;
    let margin_columns = cell_count(SUBSTRATE_MARGIN_MM, length_mm);

    let rows_per_layer = cell_count(wall.layer_mm, CELL_HEIGHT_RATIO * wall.cell_mm);
    let height_mm = wall.layer_mm / rows_per_layer as f64;
    let substrate_top_row_mm = height_mm.min(wall.substrate_depth_mm / 2.0);
    let mut heights_mm = graded_sizes(substrate_top_row_mm, wall.substrate_depth_mm);
    heights_mm.reverse();
    let substrate_rows_deep = heights_mm.len();
    heights_mm.resize(
        substrate_rows_deep + rows_per_layer * layers,
        height_mm as f32,
    );

    let mesh = Mesh {
        widths_mm,
        heights_mm,
        cell_length_mm: length_mm as f32,
        columns: wall_columns + 2 * margin_columns,
    };
    let layout = Layout {
        wall_rows_across,
        substrate_rows_deep,
        rows_per_layer,
        wall_columns: margin_columns..margin_columns + wall_columns,
    };
    (mesh, layout)
}

/// The fewest cells of at most `max_cell_mm` that cover `total_mm`.
fn cell_count(total_mm: f64, max_cell_mm: f64) -> usize {
    (total_mm / max_cell_mm - CELL_COUNT_TOLERANCE).ceil() as usize
}

/// Sizes that grow geometrically from `first_mm` and fill `total_mm`. The last one is cut to fit.
/// A remainder of at most `first_mm` is left out, since so small a cell would shorten the time
/// step.
fn graded_sizes(first_mm: f64, total_mm: f64) -> Vec<f32> {
    let mut sizes = Vec::new();
    let mut end_mm = 0.0;
    while end_mm < total_mm - first_mm {
        let size_mm = first_mm * GRADING_RATIO.powi(sizes.len() as i32);
        end_mm += size_mm;
        let available_mm = total_mm - end_mm + size_mm;
        sizes.push(size_mm.min(available_mm) as f32);
    }
    sizes
}
