//! Goldak's double ellipsoid.

use serde::{Deserialize, Serialize};
use statrs::function::erf::erf;
use utoipa::ToSchema;

use super::field::Field;

/// The semi-axes at which the heat input has fallen to 5%.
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

/// The source over one layer. It is a product of three Gaussians, each integrated over the cells.
pub struct Beam {
    shape: Goldak,
    /// Each row within reach, and its share.
    rows: Vec<(usize, usize, f32)>,
}

/// The integral from the centre to `distance` of a Gaussian with the semi-axis `axis`, up to a constant factor.
fn share(distance: f64, axis: f64) -> f64 {
    axis * erf(3_f64.sqrt() * distance / axis)
}

impl Beam {
    /// For a beam that shines on the rows below `top`.
    pub fn new(shape: Goldak, field: &Field, top: usize) -> Self {
        let shares = |sizes: &mut dyn Iterator<Item = f32>, axis: f64| -> Vec<f64> {
            let spans = sizes.scan(0.0, |end, size| {
                Some((std::mem::replace(end, *end + f64::from(size)), *end))
            });
            spans
                .take_while(|span| span.0 < 2.0 * axis)
                .map(|(from, to)| share(to, axis) - share(from, axis))
                .collect()
        };
        let across = shares(&mut field.mesh.widths.iter().copied(), shape.half_width_mm);
        let down = shares(
            &mut field.mesh.heights[..top].iter().rev().copied(),
            shape.depth_mm,
        );
        let rows = across.iter().enumerate().flat_map(|(x, across)| {
            down.iter()
                .enumerate()
                .map(move |(depth, down)| (x, top - 1 - depth, (across * down) as f32))
        });
        Self {
            shape,
            rows: rows.collect(),
        }
    }

    /// Shines `joules` on the metal around `y_mm`, for a beam that moves toward greater y, and
    /// returns what it takes. The field is half the body, so it gets half of that.
    pub fn heat(&self, field: &mut Field, y_mm: f64, joules: f32) -> f32 {
        let (
            length,
            Goldak {
                front_mm, rear_mm, ..
            },
        ) = (f64::from(field.mesh.length), self.shape);
        let columns = ((y_mm - 2.0 * rear_mm) / length) as usize
            ..field
                .mesh
                .columns
                .min(((y_mm + 2.0 * front_mm) / length) as usize + 1);
        // Scaling each half by its own axis joins them without a jump, as Goldak's fractions do.
        let edges: Vec<f32> = (columns.start..=columns.end)
            .map(|edge| edge as f64 * length - y_mm)
            .map(|ahead| {
                (share(ahead, if ahead > 0.0 { front_mm } else { rear_mm }) / (front_mm + rear_mm))
                    as f32
            })
            .collect();
        let reached = |field: &Field, x, z| {
            let [from, to] = [field.metal(x, z).start, field.metal(x, z).end]
                .map(|column| column.clamp(columns.start, columns.end) - columns.start);
            from..to
        };
        // Absorptivity is defined by what enters a long wall, so the rows of metal share all of the
        // heat. Only what shines past their ends is lost.
        let total: f32 = self
            .rows
            .iter()
            .filter(|row| !reached(field, row.0, row.1).is_empty())
            .map(|row| row.2)
            .sum();
        let mut taken = 0.0;
        for &(x, z, share) in &self.rows {
            let cells = reached(field, x, z);
            if !cells.is_empty() {
                let scale = share * joules / total;
                taken += scale * (edges[cells.end] - edges[cells.start]);
                field.add(
                    x,
                    z,
                    columns.start + cells.start,
                    edges[cells.start..=cells.end]
                        .array_windows()
                        .map(|[from, to]| scale * (to - from) / 2.0),
                );
            }
        }
        taken
    }
}
