//! The heat that earlier track has left at each piece.
//!
//! It is measured by a bank of kernels. Each sums the energy E of all earlier pieces, at a distance r
//! and an age t:
//!
//! ```text
//! Σ E · exp(−r² / 2σ²) · exp(−t / τ)
//! ```
//!
//! Their mixture can stand for conduction in any metal. The narrow ones also measure the return time:
//! how long ago the neighbouring track was scanned.
//!
//! Each width σ has a grid of that spacing. A piece reads the 4 × 4 nodes around it with Gaussian
//! weights, and then adds its energy to them with the same weights. So the work is linear in the
//! length of the track.
//!
//! Nodes do not decay with each piece. Energy is instead scaled up by exp(t / τ) when it is added, and
//! sums are scaled down when they are read. Before that overflows, t starts again in a new *epoch*, and
//! a tile of nodes catches up when it is next touched.

use std::array;
use std::sync::LazyLock;

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x16};
use nalgebra::Vector2;
use rayon::prelude::*;

use super::grid::{SparseGrid, cell_at};
use super::track::Piece;
use crate::emission::Rectangle;
use crate::simd::vectorised;

/// The kernels of one width.
pub struct Scale {
    /// σ
    width_mm: f32,
    /// The shortest τ. Each further one is four times as long.
    shortest_s: f32,
}

pub const SCALES: [Scale; 5] = [
    Scale::new(0.15, 0.0005),
    Scale::new(0.3, 0.001),
    Scale::new(0.6, 0.002),
    Scale::new(1.2, 0.008),
    Scale::new(2.4, 0.016),
];
pub const DECAYS_PER_SCALE: usize = 4;

/// An epoch lasts this many of the shortest τ.
const EPOCH_DECAYS: f32 = 32.0;
/// After this many epochs, even the longest τ has left less than a millionth.
const REMEMBERED_EPOCHS: usize = 32;
/// A smaller factor is taken as 0, because subnormal numbers are slow. A sum may have grown by e³².
const MIN_FADING: f32 = 1e-25;
/// The same for a sum, in joules.
const MIN_SUM: f32 = 1e-20;

/// The nodes along each axis that a piece touches.
const STENCIL: usize = 4;
/// The nodes along each side of a tile.
const TILE_SIDE: usize = 16;
/// A position between two nodes is rounded to one of this many.
const PHASES: usize = 64;

/// One value for each τ of a scale.
pub type Sums = [f32; DECAYS_PER_SCALE];

/// For each phase, the weights of the nodes at −1, 0, 1 and 2. Two of them multiply to a kernel whose
/// standard deviation is the nodes' spacing.
static WEIGHTS: LazyLock<[[f32; STENCIL]; PHASES]> = LazyLock::new(|| {
    array::from_fn(|phase| {
        let position = 1.0 + (phase as f32 + 0.5) / PHASES as f32;
        let weights: [f32; STENCIL] =
            array::from_fn(|node| (-(node as f32 - position).powi(2)).exp());
        let total: f32 = weights.iter().sum();
        weights.map(|weight| weight / total)
    })
});

/// What is left after each number of epochs.
static FADING: LazyLock<[Sums; REMEMBERED_EPOCHS]> = LazyLock::new(|| {
    array::from_fn(|epochs| {
        let factors = growth(-(epochs as f32) * EPOCH_DECAYS);
        factors.map(|factor| if factor < MIN_FADING { 0.0 } else { factor })
    })
});

/// A square of nodes that share an epoch.
#[derive(Clone, Default)]
struct Tile {
    nodes: [[Sums; TILE_SIDE]; TILE_SIDE],
    epoch: u32,
}

impl Tile {
    #[inline(always)]
    fn catch_up(&mut self, epoch: u32) {
        if self.epoch != epoch {
            let left = FADING.get(epoch.wrapping_sub(self.epoch) as usize);
            let left = left.copied().unwrap_or_default();
            for sums in self.nodes.as_flattened_mut() {
                // A tile also has nodes that no piece touches, which would fade to subnormal numbers.
                let faded: Sums = array::from_fn(|i| sums[i] * left[i]);
                *sums = faded.map(|sum| if sum < MIN_SUM { 0.0 } else { sum });
            }
            self.epoch = epoch;
        }
    }

    /// Takes a piece's energy, and returns the weighted sums of each column of nodes. Half of that
    /// energy comes before the piece's centre, and so counts.
    ///
    /// A row of the stencil is one vector.
    #[inline(always)]
    fn exchange<S: Simd>(&mut self, [x, y]: [&Reach; 2], half_energy: f32x16<S>) -> f32x16<S> {
        let simd = half_energy.token();
        let along_x = f32x16::from_fn(simd, |lane| x.weights[lane / DECAYS_PER_SCALE]);
        let mut totals = f32x16::splat(simd, 0.0);
        for (row, weight_y) in self.nodes[y.first..].iter_mut().zip(y.weights) {
            let nodes = row[x.first..][..STENCIL].as_flattened_mut();
            let weights = along_x * weight_y;
            let added = weights * half_energy;
            let at_centre = f32x16::from_slice(simd, nodes) + added;
            totals += weights * at_centre;
            (at_centre + added).store_slice(nodes);
        }
        totals
    }
}

/// Along one axis, the part of a stencil that lies in one tile.
#[derive(Clone, Copy)]
struct Reach {
    tile: i32,
    /// The first of four nodes of the tile. Those outside the stencil have a weight of 0.
    first: usize,
    weights: [f32; STENCIL],
}

impl Reach {
    /// The stencil around a position that lies `fraction` of the way from `node` to the next. The
    /// second reach is its rest, if it crosses into the next tile.
    #[inline(always)]
    fn around(node: i32, fraction: f32) -> (Self, Option<Self>) {
        let weights = WEIGHTS[((fraction * PHASES as f32) as usize).min(PHASES - 1)];
        let tile = (node - 1).div_euclid(TILE_SIDE as i32);
        let first = (node - 1).rem_euclid(TILE_SIDE as i32) as usize;
        let outside = (first + STENCIL).saturating_sub(TILE_SIDE);
        if outside == 0 {
            let whole = Self {
                tile,
                first,
                weights,
            };
            return (whole, None);
        }

        // Both tiles get four nodes all the same, so that one kernel serves every case.
        let mut shifted = [[0.0; STENCIL]; 2];
        shifted.as_flattened_mut()[outside..][..STENCIL].copy_from_slice(&weights);
        let near = Self {
            tile,
            first: TILE_SIDE - STENCIL,
            weights: shifted[0],
        };
        let far = Self {
            tile: tile + 1,
            first: 0,
            weights: shifted[1],
        };
        (near, Some(far))
    }
}

/// exp(t / τ) for each τ of a scale, where `decays` is t over the shortest.
#[inline]
fn growth(decays: f32) -> Sums {
    // Each τ is four times the last, so the longest is 4³ = 64 times the shortest, and one `exp` is enough.
    let fourth_power = |value: f32| (value * value) * (value * value);
    let slowest = (decays / 64.0).exp();
    let slow = fourth_power(slowest);
    let fast = fourth_power(slow);
    [fourth_power(fast), fast, slow, slowest]
}

impl Scale {
    const fn new(width_mm: f32, shortest_s: f32) -> Self {
        Self {
            width_mm,
            shortest_s,
        }
    }

    /// The τ with this index.
    pub fn decay_s(&self, index: usize) -> f32 {
        self.shortest_s * 4_f32.powi(index as i32)
    }
}

/// The heat of one scale, while a layer is scanned.
struct Field {
    scale: &'static Scale,
    /// Each cell is a tile, and holds its index in `tiles` once a piece has touched it.
    directory: SparseGrid<Option<u32>>,
    tiles: Vec<Tile>,
    epoch: u32,
    /// The time since the epoch began, over the shortest τ.
    decays: f32,
}

impl Field {
    /// Scans the next `pieces`, and returns the sums at each.
    fn scan(&mut self, pieces: &[Piece], powers_w: &[f32]) -> Vec<Sums> {
        let mut sums = Vec::with_capacity(pieces.len());
        vectorised!(simd => for (piece, &power_w) in pieces.iter().zip(powers_w) {
            sums.push(self.visit(simd, piece, power_w));
        });
        sums
    }

    #[inline(always)]
    fn visit<S: Simd>(&mut self, simd: S, piece: &Piece, power_w: f32) -> Sums {
        self.decays += piece.elapsed_s / self.scale.shortest_s;
        if self.decays >= EPOCH_DECAYS {
            self.epoch = self.epoch.wrapping_add((self.decays / EPOCH_DECAYS) as u32);
            self.decays %= EPOCH_DECAYS;
        }
        let growth = growth(self.decays);
        let growths = f32x16::from_fn(simd, |lane| growth[lane % DECAYS_PER_SCALE]);
        let half_energy = growths * (power_w * piece.duration_s / 2.0);

        let in_nodes = piece.centre / self.scale.width_mm;
        let node = cell_at(in_nodes);
        let fraction = in_nodes - node.cast::<f32>();
        let (left, right) = Reach::around(node.x, fraction.x);
        let (lower, upper) = Reach::around(node.y, fraction.y);

        let mut totals = self.exchange([&left, &lower], half_energy);
        if let Some(right) = &right {
            totals += self.exchange([right, &lower], half_energy);
        }
        if let Some(upper) = &upper {
            totals += self.exchange([&left, upper], half_energy);
            if let Some(right) = &right {
                totals += self.exchange([right, upper], half_energy);
            }
        }

        let (left_columns, right_columns) = totals.split();
        let column_pairs = left_columns + right_columns;
        let (even_columns, odd_columns) = column_pairs.split();
        let sums = even_columns + odd_columns;
        (sums / f32x4::simd_from(simd, growth)).into()
    }

    /// [`Tile::exchange`] in the tile of `reaches`, which is made if need be.
    #[inline(always)]
    fn exchange<S: Simd>(&mut self, reaches: [&Reach; 2], half_energy: f32x16<S>) -> f32x16<S> {
        let [x, y] = reaches;
        let Some(entry) = self.directory.get_mut(Vector2::new(x.tile, y.tile)) else {
            return f32x16::splat(half_energy.token(), 0.0);
        };
        let index = *entry.get_or_insert_with(|| {
            self.tiles.push(Tile::default());
            self.tiles.len() as u32 - 1
        });
        let tile = &mut self.tiles[index as usize];
        tile.catch_up(self.epoch);
        tile.exchange(reaches, half_energy)
    }
}

/// The heat of all scales, while a layer is scanned.
pub struct Heat(Vec<Field>);

impl Heat {
    /// A cold layer, whose pieces lie in `area`.
    pub fn over(area: Rectangle) -> Self {
        let cold = |scale: &'static Scale| Field {
            scale,
            directory: SparseGrid::over(area, scale.width_mm * TILE_SIDE as f32, 1),
            tiles: Vec::new(),
            epoch: 0,
            decays: 0.0,
        };
        Self(SCALES.iter().map(cold).collect())
    }

    /// Scans the next `pieces`. Returns, for each of the [`SCALES`], the sums at each of them.
    pub fn scan(&mut self, pieces: &[Piece], powers_w: &[f32]) -> Vec<Vec<Sums>> {
        let fields = self.0.par_iter_mut();
        fields.map(|field| field.scan(pieces, powers_w)).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(30))]

        #[test]
        fn the_grid_gives_the_kernels_direct_sums(
            start in (-300_f32..300.0, -300_f32..300.0),
            steps in prop::collection::vec((-0.2_f32..0.2, -0.2_f32..0.2, 1e-4_f32..4e-3), 300),
        ) {
            let mut centre = Vector2::new(start.0, start.1);
            let mut area = Rectangle::point(centre.x, centre.y);
            let mut pieces = Vec::new();
            for (x_mm, y_mm, elapsed_s) in steps {
                centre += Vector2::new(x_mm, y_mm);
                area.include(centre.x, centre.y, 0.0);
                pieces.push(Piece { centre, elapsed_s, duration_s: 1.0, speed_mm_s: 1.0, from_start_mm: 0.0 });
            }

            // The sum of a piece by itself is the same everywhere, and gives the kernels' height.
            let height = 2.0 * Heat::over(area).scan(&pieces[..1], &[1.0])[0][0][0];
            let mut heat = Heat::over(area);
            heat.scan(&pieces[..250], &[1.0; 250]);
            let from_grid = heat.scan(&pieces[250..], &[1.0; 50]);
            for (scale, from_grid) in SCALES.iter().zip(from_grid) {
                for (decay, sum) in from_grid[49].iter().enumerate() {
                    let mut age_s = 0.0;
                    let mut direct = -0.5;
                    for piece in pieces.iter().rev() {
                        let widths = (piece.centre - centre).norm() / scale.width_mm;
                        direct += (-widths * widths / 2.0 - age_s / scale.decay_s(decay)).exp();
                        age_s += piece.elapsed_s;
                    }
                    let ratio = sum / (height * direct);
                    prop_assert!((ratio - 1.0).abs() < 0.12, "{ratio}");
                }
            }
        }
    }
}
