//! Cells: the mean of a layer's kept readings in each square of a grid.
//!
//! Raw readings are binned once, so that no view of a part reads them again. The grid lies in the
//! same rotated coordinates as the sections' positions, with a corner at the origin.

mod binner;
mod contour;

use std::ops::Range;

pub use self::binner::Binner;
use super::Plate;

/// The sizes that are chosen by default. Few and round ones keep datasets comparable.
const USUAL_SIZES_MM: [f32; 8] = [0.25, 0.4, 0.5, 1.0, 2.0, 4.0, 10.0, 20.0];
/// A cell of the default size holds at least this many readings, and is as wide as this many hatch
/// lines.
const MIN_READINGS: f64 = 4.0;
const MIN_HATCH_LINES: f64 = 2.0;
/// A layer is thin if a smaller share of its cells lies inside its outline.
const MIN_INTERIOR_SHARE: f32 = 0.1;

/// A square of the grid. Squares are ordered row by row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Square {
    pub row: i16,
    pub column: i16,
}

/// Contours are scanned with other parameters than the infill, so their readings are kept apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exposure {
    Infill,
    Contour,
}

/// The readings of one exposure in one square.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cell {
    pub square: Square,
    pub exposure: Exposure,
    /// Whether the square lies on the outline of the layer's melted area.
    pub is_on_outline: bool,
    /// The count saturates.
    pub readings: u16,
    pub mean: f32,
}

/// The cells of one layer of one part. Readings without positions have none.
#[derive(Clone, Debug, PartialEq)]
pub struct LayerCells {
    pub part: String,
    pub layer: i32,
    pub size_mm: f32,
    /// Ordered by square, and then by exposure.
    pub cells: Vec<Cell>,
}

impl Square {
    /// The square that holds a position, which is given in cells from the origin.
    #[inline(always)]
    pub fn at(x_cells: f32, y_cells: f32) -> Self {
        // Unlike `floor` and a saturating cast, these steps vectorise on every processor.
        const SHIFT: u16 = 1 << 15;
        // Adding 2²³ rounds a small positive float to a whole number, which is left in the low bits.
        const ROUNDING_BIAS: f32 = 8_388_608.0;
        let floor = |cells: f32| {
            let shifted = (cells + f32::from(SHIFT)).clamp(0.0, u16::MAX.into());
            let biased = shifted + ROUNDING_BIAS;
            let was_rounded_up = biased - ROUNDING_BIAS > shifted;
            let whole = biased.to_bits() - u32::from(was_rounded_up);
            (whole as u16).wrapping_sub(SHIFT).cast_signed()
        };
        Self {
            row: floor(y_cells),
            column: floor(x_cells),
        }
    }

    /// A number that sorts as the square does, but faster.
    #[inline]
    fn sort_key(self) -> i32 {
        (i32::from(self.row) << i16::BITS) + (i32::from(self.column) - i32::from(i16::MIN))
    }

    /// The x and y of its centre, in a grid of cells of this size.
    pub fn centre_mm(self, size_mm: f32) -> [f32; 2] {
        [self.column, self.row].map(|index| (f32::from(index) + 0.5) * size_mm)
    }

    /// The indices of those `sorted` items that lie at most `reach` rows and columns from here.
    pub fn surroundings<T>(
        self,
        reach: i16,
        sorted: &[T],
        square_of: impl Fn(&T) -> Square + Copy,
    ) -> impl Iterator<Item = usize> {
        let in_row = move |row: i16| -> Range<usize> {
            let key_at = |step: i16| {
                let column = self.column.saturating_add(step);
                Self { row, column }.sort_key()
            };
            let start = sorted.partition_point(|item| square_of(item).sort_key() < key_at(-reach));
            let within = sorted[start..]
                .iter()
                .take_while(|item| square_of(item).sort_key() <= key_at(reach));
            start..start + within.count()
        };
        (self.row.saturating_sub(reach)..=self.row.saturating_add(reach)).flat_map(in_row)
    }
}

impl LayerCells {
    pub fn empty(part: &str, layer: i32, size_mm: f32) -> Self {
        Self {
            part: part.into(),
            layer,
            size_mm,
            cells: Vec::new(),
        }
    }

    /// Moves each cell into the square of another grid that holds its centre.
    pub fn resize(&mut self, size_mm: f32) {
        if size_mm == self.size_mm {
            return;
        }
        for cell in &mut self.cells {
            let [x_mm, y_mm] = cell.square.centre_mm(self.size_mm);
            cell.square = Square::at(x_mm / size_mm, y_mm / size_mm);
        }
        self.cells.sort_by_key(|cell| (cell.square, cell.exposure));
        self.cells = merge_equal_squares(&self.cells);
        self.size_mm = size_mm;
    }
}

/// Whether nearly all of a layer's `cells` lie on its outline, as in a thin wall.
pub fn is_thin(cells: &[Cell]) -> bool {
    let interior = cells.iter().filter(|cell| !cell.is_on_outline).count();
    (interior as f32) < MIN_INTERIOR_SHARE * cells.len() as f32
}

/// Joins the `sorted` cells that have the same square and exposure.
fn merge_equal_squares(sorted: &[Cell]) -> Vec<Cell> {
    let merge = |group: &[Cell]| {
        let mut readings = 0.0;
        let mut sum = 0.0;
        for cell in group {
            readings += f64::from(cell.readings);
            sum += f64::from(cell.readings) * f64::from(cell.mean);
        }
        Cell {
            is_on_outline: group.iter().any(|cell| cell.is_on_outline),
            readings: readings as u16,
            mean: (sum / readings) as f32,
            ..group[0]
        }
    };
    let groups = sorted.chunk_by(|a, b| (a.square, a.exposure) == (b.square, b.exposure));
    groups.map(merge).collect()
}

/// The smallest usual size at which the cells of all the plate's parts have enough readings.
pub fn default_size_mm(plate: &Plate) -> f32 {
    let mut needed_mm = 0.0_f64;
    for part in &plate.parts {
        let hatch_mm = part.parameters.hatch_or_default_mm();
        let step_mm = part.parameters.speed_mm_s / plate.cutting.sample_rate_hz;
        let by_readings_mm = (MIN_READINGS * step_mm * hatch_mm).sqrt();
        needed_mm = needed_mm
            .max(by_readings_mm)
            .max(MIN_HATCH_LINES * hatch_mm);
    }
    usual_size_mm(needed_mm as f32)
}

/// The smallest usual size for a track with this distance between its hatch lines.
pub fn size_for_hatch_mm(hatch_mm: f32) -> f32 {
    usual_size_mm(MIN_HATCH_LINES as f32 * hatch_mm)
}

fn usual_size_mm(needed_mm: f32) -> f32 {
    let [.., largest_mm] = USUAL_SIZES_MM;
    let mut sizes = USUAL_SIZES_MM.into_iter();
    sizes
        .find(|&size_mm| size_mm >= needed_mm)
        .unwrap_or(largest_mm)
}

#[cfg(test)]
mod tests;
