//! The wall's top surface, and the melt pool's size on it.

use crate::formats::grid::Grid;

/// Keeps the interpolation between two equally hot cells from dividing by zero.
const MIN_DIFFERENCE_K: f32 = 1e-6;

/// The temperatures of the wall's top at one moment, on one side of the plane of symmetry.
pub struct TopView {
    /// In °C. Rows go outward from the plane of symmetry, and columns go along the wall.
    pub grid: Grid,
    pub cell_length_mm: f32,
    pub cell_width_mm: f32,
    /// The beam's distance from the start of the first column.
    pub beam_mm: f32,
}

/// A simulated melt pool. Its length and width are 0 if nothing is molten.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pool {
    pub peak_c: f64,
    pub length_mm: f64,
    pub width_mm: f64,
}

impl TopView {
    /// Measures the region that is hotter than `isotherm_c`: its length along the middle of the
    /// wall, and its greatest width.
    pub fn pool(&self, isotherm_c: f32) -> Pool {
        let peak_c = self.grid.values.iter().copied().fold(f32::MIN, f32::max);
        let length_cells = cells_above(self.grid.row(0), isotherm_c);

        let mut half_width_cells: f32 = 0.0;
        for column in 0..self.grid.width {
            let across: Vec<f32> = self.grid.rows().map(|row| row[column]).collect();
            half_width_cells = half_width_cells.max(cells_above(&across, isotherm_c));
        }

        Pool {
            peak_c: peak_c.into(),
            length_mm: (length_cells * self.cell_length_mm).into(),
            width_mm: (2.0 * half_width_cells * self.cell_width_mm).into(),
        }
    }
}

/// How much of a line of cells is hotter than `isotherm_c`, in cells. The temperature is taken to
/// be linear between their centres, and constant in the outer half of the first and the last cell.
fn cells_above(line: &[f32], isotherm_c: f32) -> f32 {
    let share_above = |&[a, b]: &[f32; 2]| {
        let difference = (a - b).abs().max(MIN_DIFFERENCE_K);
        ((a.max(b) - isotherm_c) / difference).clamp(0.0, 1.0)
    };
    let between_centres: f32 = line.array_windows().map(share_above).sum();

    let ends = [line[0], line[line.len() - 1]];
    let hot_ends = ends.iter().filter(|&&end| end > isotherm_c).count();
    between_centres + hot_ends as f32 / 2.0
}
