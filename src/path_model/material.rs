//! The metal around and below each piece, as far as the tracks of its part show it.

use std::array;
use std::collections::BTreeMap;
use std::f32::consts::PI;
use std::sync::LazyLock;

use nalgebra::Vector2;
use rayon::prelude::*;

use super::grid::{CellIndex, SparseGrid, cell_at};
use super::track::{self, Piece, Stroke};
use crate::emission::Rectangle;
use crate::learn::metrics::median;

const CELL_MM: f32 = 0.05;
/// Fewer strokes are not worth a thread with a grid of its own.
const MIN_TASK_STROKES: usize = 1000;
/// How many layers below a piece the material is looked up.
pub const DEPTHS: [i32; 7] = [1, 2, 3, 5, 8, 12, 20];

/// A piece's surroundings are sampled on rings, in pairs of opposite points.
#[derive(Clone, Copy)]
struct Ring {
    radius_mm: f32,
    pairs: u8,
}

impl Ring {
    const fn new(radius_mm: f32, pairs: u8) -> Self {
        Self { radius_mm, pairs }
    }
}

/// The rings form discs, each of which includes the smaller ones.
const DISCS: [[Ring; 2]; 4] = [
    [Ring::new(0.0, 1), Ring::new(0.1, 4)],
    [Ring::new(0.18, 4), Ring::new(0.28, 6)],
    [Ring::new(0.4, 6), Ring::new(0.55, 8)],
    [Ring::new(0.75, 8), Ring::new(1.0, 8)],
];
pub const DISC_COUNT: usize = DISCS.len();
/// The radius of the largest ring.
const REACH_CELLS: i32 = 20;
/// The grid reaches this far beyond the tracks.
const MARGIN_CELLS: i32 = REACH_CELLS + 4;

/// In a cell of the metal around a layer, this bit stands for the layer itself.
const OWN_BIT: u8 = 1;

/// Two strokes are neighbours in a hatching if the sine of their angle is below this, and their
/// distance lies in this range. Its ends avoid round numbers, on which rounding would decide.
const MAX_HATCH_SINE: f32 = 0.05;
const HATCHES_MM: std::ops::Range<f32> = 0.015..0.65;
const DEFAULT_HATCH_MM: f32 = 0.1;

/// The area that one layer melts.
pub struct Footprint {
    area: Rectangle,
    pub hatch_mm: f32,
    melted: SparseGrid<bool>,
}

impl Footprint {
    /// Each stroke melts a band as wide as the distance between hatch lines.
    pub fn of(strokes: &[Stroke]) -> Self {
        let area = track::extent(strokes);
        let hatch_mm = hatch_mm(strokes);
        let unmelted = || SparseGrid::over(area, CELL_MM, MARGIN_CELLS);
        let melt = |strokes: &[Stroke]| {
            let mut melted = unmelted();
            for stroke in strokes {
                melt_band(&mut melted, stroke, hatch_mm);
            }
            melted
        };
        let unite = |mut melted: SparseGrid<bool>, other: SparseGrid<bool>| {
            melted.merge(&other, |is_melted, in_other| *is_melted |= in_other);
            melted
        };
        let task_strokes = strokes.len().div_ceil(rayon::current_num_threads());
        let tasks = strokes.par_chunks(task_strokes.max(MIN_TASK_STROKES));
        Self {
            area,
            hatch_mm,
            melted: tasks.map(melt).reduce_with(unite).unwrap_or_else(unmelted),
        }
    }

    pub fn area(&self) -> Rectangle {
        self.area
    }

    pub fn contains(&self, point: Vector2<f32>) -> bool {
        self.melted.get(cell_at(point / CELL_MM))
    }
}

/// Marks the cells that lie in a band of `width_mm` along `stroke`.
fn melt_band(melted: &mut SparseGrid<bool>, stroke: &Stroke, width_mm: f32) {
    // Points that lie 0.7 cells apart miss no cell, in any direction.
    let point_count = |length_mm: f32| (length_mm / (0.7 * CELL_MM)).ceil().max(1.0) as usize;
    let share = |index: usize, count: usize| (index as f32 + 0.5) / count as f32;

    let line = stroke.to - stroke.from;
    let direction = line.try_normalize(0.0).unwrap_or(Vector2::x());
    let across = Vector2::new(-direction.y, direction.x) * width_mm;
    let across_count = point_count(width_mm);
    let along_count = point_count(line.norm());
    for side_step in 0..across_count {
        let offset = across * (share(side_step, across_count) - 0.5);
        for step in 0..along_count {
            let point = stroke.at(share(step, along_count)) + offset;
            if let Some(cell) = melted.get_mut(cell_at(point * CELL_MM.recip())) {
                *cell = true;
            }
        }
    }
}

/// The usual distance between consecutive strokes that lie side by side.
fn hatch_mm(strokes: &[Stroke]) -> f32 {
    let distance_mm = |[a, b]: &[Stroke; 2]| {
        let along = (a.to - a.from).try_normalize(0.0)?;
        let next = (b.to - b.from).try_normalize(0.0)?;
        let distance_mm = along.perp(&(b.at(0.5) - a.at(0.5))).abs();
        let is_beside = b.pause_s.is_some() && along.perp(&next).abs() < MAX_HATCH_SINE;
        (is_beside && HATCHES_MM.contains(&distance_mm)).then_some(distance_mm)
    };
    let usual_mm = median(strokes.array_windows().filter_map(distance_mm));
    if usual_mm.is_nan() {
        DEFAULT_HATCH_MM
    } else {
        usual_mm
    }
}

/// The footprints of one part, by the numbers of their layers.
#[derive(Default)]
pub struct Stack<'a> {
    pub footprints: BTreeMap<i32, &'a Footprint>,
}

impl Stack<'_> {
    /// The footprint of the known layer that is nearest to `layer`.
    pub fn nearest(&self, layer: i32) -> Option<&Footprint> {
        let below = self.footprints.range(..=layer).next_back();
        let above = self.footprints.range(layer..).next();
        let nearest = below
            .into_iter()
            .chain(above)
            .min_by_key(|(number, _)| number.abs_diff(layer));
        nearest.map(|(_, footprint)| *footprint)
    }

    /// Whether some layer below this one is unknown, so that another one stands for it.
    pub fn has_gap_below(&self, layer: i32) -> bool {
        layers_below(layer).any(|below| below >= 1 && !self.footprints.contains_key(&below))
    }

    /// The surroundings of the `pieces` of a layer with the footprint `own`.
    pub fn surroundings(&self, layer: i32, own: &Footprint, pieces: &[Piece]) -> Vec<Surroundings> {
        // In a cell, bit 0 is set where the layer itself melts, and bit i where the i-th depth does.
        let mut metal: SparseGrid<u8> = SparseGrid::over(own.area, CELL_MM, MARGIN_CELLS);
        let mut plate_bits = 0;
        metal.merge(&own.melted, |bits, melted| *bits |= u8::from(melted));
        for (below, bit) in layers_below(layer).zip(1..) {
            if below < 1 {
                plate_bits |= 1 << bit;
            } else {
                let footprint = self.nearest(below).unwrap_or(own);
                metal.merge(&footprint.melted, |bits, melted| {
                    *bits |= u8::from(melted) << bit
                });
            }
        }

        let is_in_solid = metal.all_around(REACH_CELLS, |bits| (bits | plate_bits) == u8::MAX);
        let around = |piece: &Piece| {
            let centre = cell_at(piece.centre / CELL_MM);
            if is_in_solid(centre) {
                // There is no powder to count.
                return Surroundings::default();
            }
            Surroundings::count(|offset| metal.get(centre + offset) | plate_bits)
        };
        pieces.par_iter().map(around).collect()
    }
}

/// The numbers of the layers at the [`DEPTHS`]. Those below 1 are the build plate.
pub fn layers_below(layer: i32) -> impl Iterator<Item = i32> {
    DEPTHS
        .into_iter()
        .map(move |depth| layer.saturating_sub(depth))
}

/// For each disc, one point of each pair that it adds to the smaller ones.
static SAMPLE_POINTS: LazyLock<[Vec<CellIndex>; DISC_COUNT]> = LazyLock::new(|| {
    let points_of = |Ring { radius_mm, pairs }: Ring| {
        (0..pairs).map(move |index| {
            // Adding the radius turns each ring by another angle, so that their points do not line up.
            let angle = PI * f32::from(index) / f32::from(pairs) + radius_mm;
            let offset = Vector2::new(angle.cos(), angle.sin()) * radius_mm / CELL_MM;
            offset.map(|cells| cells.round() as i32)
        })
    };
    DISCS.map(|rings| rings.into_iter().flat_map(points_of).collect())
});

/// For each byte, a word with each of its bits in a byte of its own. Adding these counts all eight bits
/// at once.
static SPREAD_BITS: LazyLock<[u64; 256]> = LazyLock::new(|| {
    array::from_fn(|bits| u64::from_le_bytes(array::from_fn(|bit| (bits >> bit) as u8 & 1)))
});

/// Counts of the sample points in each disc around one piece.
#[derive(Clone, Copy, Default)]
pub struct Surroundings {
    /// Byte 0 counts the points that are powder in the piece's own layer. Byte i counts those that are
    /// metal there, over powder at the i-th depth.
    powder: [[u8; 8]; DISC_COUNT],
    /// In the largest disc, byte i counts the points that are powder over metal at the i-th depth.
    buried_metal: [u8; 8],
    /// The points that are powder, and whose opposite point is too.
    enclosing: [u8; DISC_COUNT],
}

impl Surroundings {
    #[inline]
    fn count(bits_at: impl Fn(CellIndex) -> u8) -> Self {
        let spread = &*SPREAD_BITS;
        let mut counts = Self::default();
        // Each of these two words holds eight counters of one byte (SWAR).
        let mut powder = 0;
        let mut buried_metal = 0;
        let mut enclosing = 0;
        for (disc, points) in SAMPLE_POINTS.iter().enumerate() {
            for &offset in points {
                let pair = [bits_at(offset), bits_at(-offset)];
                for bits in pair {
                    if bits & OWN_BIT == 0 {
                        powder += 1;
                        buried_metal += spread[usize::from(bits)];
                    } else {
                        powder += spread[usize::from(!bits)];
                    }
                }
                enclosing += 2 * u8::from((pair[0] | pair[1]) & OWN_BIT == 0);
            }
            counts.powder[disc] = powder.to_le_bytes();
            counts.enclosing[disc] = enclosing;
        }
        counts.buried_metal = buried_metal.to_le_bytes();
        counts
    }

    /// The share of a disc that is powder in the piece's own layer.
    #[inline]
    pub fn powder_beside(&self, disc: usize) -> f32 {
        f32::from(self.powder[disc][0]) * POINT_SHARES[disc]
    }

    /// The share that is powder on both sides, as around a thin wall or a tip.
    #[inline]
    pub fn powder_on_both_sides(&self, disc: usize) -> f32 {
        f32::from(self.enclosing[disc]) * POINT_SHARES[disc]
    }

    /// The share of a disc's metal that lies over powder, at each depth.
    #[inline]
    pub fn overhangs(&self, disc: usize) -> [f32; DEPTHS.len()] {
        let metal_share = (1.0 - self.powder_beside(disc)).max(POINT_SHARES[disc]);
        let point_share = POINT_SHARES[disc] / metal_share;
        array::from_fn(|depth| f32::from(self.powder[disc][depth + 1]) * point_share)
    }

    /// The share of the largest disc that is powder over metal, at each depth.
    #[inline]
    pub fn ledges(&self) -> [f32; DEPTHS.len()] {
        array::from_fn(|depth| {
            f32::from(self.buried_metal[depth + 1]) * POINT_SHARES[DISC_COUNT - 1]
        })
    }
}

/// The share of each disc that one of its points stands for.
const POINT_SHARES: [f32; DISC_COUNT] = {
    let mut shares = [0.0; DISC_COUNT];
    let mut points = 0;
    let mut disc = 0;
    while disc < DISC_COUNT {
        let [inner, outer] = DISCS[disc];
        points += 2 * (inner.pairs + outer.pairs);
        shares[disc] = 1.0 / points as f32;
        disc += 1;
    }
    shares
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_sample_point_lies_beyond_the_reach() {
        let farthest = SAMPLE_POINTS
            .iter()
            .flatten()
            .map(|offset| offset.abs().max());
        assert_eq!(farthest.max(), Some(REACH_CELLS));
    }

    #[test]
    fn a_hatching_at_a_round_distance_melts_its_whole_area() {
        for distance_mm in [0.02, 0.1, 0.5] {
            let line = |index: u8| Stroke {
                from: Vector2::new(0.0, f32::from(index) * distance_mm),
                to: Vector2::new(5.0, f32::from(index) * distance_mm),
                speed_mm_s: 1000.0,
                duration_s: 0.005,
                pause_s: Some(0.001),
            };
            let strokes: Vec<Stroke> = (0..9).map(line).collect();
            let footprint = Footprint::of(&strokes);
            assert!((footprint.hatch_mm - distance_mm).abs() < 1e-4);
            assert!(footprint.contains(Vector2::new(2.0, 4.5 * distance_mm)));
        }
    }
}
