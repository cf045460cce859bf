//! The laser as a volumetric heat source: Goldak's double ellipsoid (Goldak, Chakravarti and
//! Bibby, 1984).
//!
//! At an offset (x, y, z) from the beam's centre, the heat input is proportional to
//!
//! ```text
//! exp(−3x²/a²) · exp(−3y²/c²) · exp(−3z²/b²)
//! ```
//!
//! where a is the half-width, b the depth, and c the front semi-axis ahead of the beam and the rear
//! one behind it. Each factor is integrated over the cells with the error function, so the heat
//! that a coarse mesh receives does not depend on where its cells' centres lie.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use statrs::function::erf::erf;
use utoipa::ToSchema;

use super::field::TemperatureField;
use super::mesh::RowPosition;

/// The source is cut off at this many semi-axes from its centre.
const REACH_SEMI_AXES: f64 = 2.0;

/// The shape of the heat source, Goldak's double ellipsoid: the semi-axes at which the heat input
/// has fallen to 5%.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Goldak {
    pub front_mm: f64,
    pub rear_mm: f64,
    pub half_width_mm: f64,
    pub depth_mm: f64,
}

impl Default for Goldak {
    fn default() -> Self {
        Self {
            front_mm: 1.0,
            rear_mm: 1.5,
            half_width_mm: 1.2,
            depth_mm: 0.9,
        }
    }
}

/// The source during one layer, in which it moves only along y.
pub struct Beam {
    shape: Goldak,
    rows: Vec<HeatedRow>,
}

/// A row within the source's reach.
struct HeatedRow {
    position: RowPosition,
    /// The source's integral over the row's cross-section, up to a constant factor.
    weight: f32,
}

impl Beam {
    /// A beam that shines from above on the rows with z below `top`.
    pub fn new(shape: Goldak, field: &TemperatureField, top: usize) -> Self {
        let widths = field.mesh.widths_mm.iter().copied();
        let heights_downward = field.mesh.heights_mm[..top].iter().rev().copied();
        let x_weights = cell_integrals(widths, shape.half_width_mm);
        let z_weights = cell_integrals(heights_downward, shape.depth_mm);

        let mut rows = Vec::new();
        for (x, x_weight) in x_weights.iter().enumerate() {
            for (depth, z_weight) in z_weights.iter().enumerate() {
                let z = top - 1 - depth;
                rows.push(HeatedRow {
                    position: RowPosition { x, z },
                    weight: (x_weight * z_weight) as f32,
                });
            }
        }
        Self { shape, rows }
    }

    /// Shines `joules` on the metal around `y_mm`, for a beam that moves toward greater y, and
    /// returns the energy that the whole body absorbs. The field is half the body, so it gets half
    /// of that.
    pub fn heat(&self, field: &mut TemperatureField, y_mm: f64, joules: f32) -> f32 {
        let Goldak {
            front_mm, rear_mm, ..
        } = self.shape;
        let cell_mm = f64::from(field.mesh.cell_length_mm);
        let first_column = ((y_mm - REACH_SEMI_AXES * rear_mm) / cell_mm) as usize;
        let last_column = ((y_mm + REACH_SEMI_AXES * front_mm) / cell_mm) as usize;
        let columns = first_column..field.mesh.columns.min(last_column + 1);

        // The source's cumulative distribution along y, at each edge of those columns.
        let cumulative: Vec<f32> = (columns.start..=columns.end)
            .map(|edge| self.share_up_to(edge as f64 * cell_mm - y_mm))
            .collect();

        // Absorptivity is defined by what enters a long wall, so the rows of metal share all of the
        // heat. Only what shines past their ends is lost.
        let total_weight: f32 = self
            .rows
            .iter()
            .filter(|row| !metal_among(field, row.position, &columns).is_empty())
            .map(|row| row.weight)
            .sum();

        let mut absorbed_j = 0.0;
        for row in &self.rows {
            let cells = metal_among(field, row.position, &columns);
            if cells.is_empty() {
                continue;
            }
            let row_j = row.weight * joules / total_weight;
            absorbed_j += row_j * (cumulative[cells.end] - cumulative[cells.start]);

            let half_body_j = cumulative[cells.start..=cells.end]
                .array_windows()
                .map(|[from, to]| row_j * (to - from) / 2.0);
            field.add_heat(row.position, columns.start + cells.start, half_body_j);
        }
        absorbed_j
    }

    /// The share of the heat that lies between the beam's centre and `ahead_mm`. Behind the beam,
    /// both are negative.
    ///
    /// Each half is weighted by its own semi-axis. That joins them without a jump, as Goldak's
    /// front and rear fractions do.
    fn share_up_to(&self, ahead_mm: f64) -> f32 {
        let Goldak {
            front_mm, rear_mm, ..
        } = self.shape;
        let semi_axis_mm = if ahead_mm > 0.0 { front_mm } else { rear_mm };
        (gaussian_integral(ahead_mm, semi_axis_mm) / (front_mm + rear_mm)) as f32
    }
}

/// The cells among `columns` that are metal in a row, counted from the first of `columns`.
fn metal_among(field: &TemperatureField, row: RowPosition, columns: &Range<usize>) -> Range<usize> {
    let metal = field.metal(row);
    let relative = |column: usize| column.clamp(columns.start, columns.end) - columns.start;
    relative(metal.start)..relative(metal.end)
}

/// The Gaussian's integral over each cell within reach, for cells that follow each other from its
/// centre outward.
fn cell_integrals(sizes_mm: impl Iterator<Item = f32>, semi_axis_mm: f64) -> Vec<f64> {
    let mut integrals = Vec::new();
    let mut from = 0.0;
    for size in sizes_mm {
        if from >= REACH_SEMI_AXES * semi_axis_mm {
            break;
        }
        let to = from + f64::from(size);
        integrals.push(gaussian_integral(to, semi_axis_mm) - gaussian_integral(from, semi_axis_mm));
        from = to;
    }
    integrals
}

/// The integral of exp(−3s²/a²) from 0 to `distance`, for the semi-axis a, up to a constant factor.
fn gaussian_integral(distance: f64, semi_axis: f64) -> f64 {
    semi_axis * erf(3_f64.sqrt() * distance / semi_axis)
}
