//! The temperature of a 316L part under the beam.
//!
//! Two sheets of cells, a thin skin over a thicker core, conduct sideways, into each other, and
//! down into the bulk. Powder conducts next to nothing, so heat gathers in corners and along short
//! lines. The bulk warms with height as the plate gets farther away.

use rand::RngExt;

use super::Point;
use crate::emission::parts::PartParameters;
use crate::learn::random;
use crate::simd::vectorised;

/// Conduction takes a step each millisecond.
pub const READINGS_PER_STEP: usize = 100;
const STEP_S: f32 = 1e-3;
const CELL_MM: f32 = 0.25;
const SHEET_MM: [f32; 2] = [0.25, 1.0];
const DIFFUSIVITY_MM2_S: f32 = 5.0;
const HEAT_CAPACITY_J_MM3_K: f32 = 4.8e-3;
const ABSORPTIVITY: f32 = 0.35;
/// The melt pool's own heat belongs to the pool, and takes some milliseconds to spread into the skin.
const POOL_S: f32 = 4e-3;

pub struct Heat {
    origin: Point,
    side: usize,
    /// 1 for metal and 0 for powder.
    solid: Vec<f32>,
    /// In kelvin above the bulk: heat still in the pool, the skin, and the core.
    pool: Vec<f32>,
    sheets: [Vec<f32>; 2],
    /// How well each place absorbs, around 1. Part of it stays from layer to layer.
    bed: Vec<f32>,
    bulk_k: f32,
    pub power_w: f32,
    pub speed_mm_s: f32,
}

impl Heat {
    pub fn new(
        outline: &[Point],
        part: &PartParameters,
        layer: u32,
        seed: u64,
        index: u32,
    ) -> Self {
        let low = outline
            .iter()
            .fold(outline[0], |low, corner| low.inf(corner));
        let side = (outline
            .iter()
            .map(|corner| (corner - low).max())
            .fold(0.0, f32::max)
            / CELL_MM) as usize
            + 5;
        let origin = low - Point::repeat(2.0 * CELL_MM);
        let centres = || {
            (0..side * side).map(|cell| {
                origin
                    + Point::new((cell % side) as f32 + 0.5, (cell / side) as f32 + 0.5) * CELL_MM
            })
        };
        let closed = [outline, &outline[..1]].concat();
        let is_solid = |at: Point| {
            closed
                .array_windows()
                .all(|[a, b]| (b - a).normalize().perp(&(at - a)) > -0.75 * CELL_MM)
        };

        // Waves of 2 to 12 mm: three for the gas flow over this place, and three for this layer's powder.
        let waves = [[3, index.into(), 0], [4, index.into(), layer.into()]].map(|stream| {
            let mut random = random(seed, &stream);
            [(); 3].map(|()| {
                (
                    super::direction(random.random_range(0.0..360.0))
                        * random.random_range(0.5..3.0),
                    random.random_range(0.0..std::f32::consts::TAU),
                )
            })
        });
        let bed = |at: Point| {
            1.0 + 0.015
                * waves
                    .as_flattened()
                    .iter()
                    .map(|(wave, phase)| (wave.dot(&at) + phase).sin())
                    .sum::<f32>()
        };
        let line_energy = (part.power_w / part.speed_mm_s) as f32;
        Self {
            origin,
            side,
            solid: centres().map(|at| f32::from(is_solid(at))).collect(),
            pool: vec![0.0; side * side],
            sheets: [(); 2].map(|()| vec![0.0; side * side]),
            bed: centres().map(bed).collect(),
            bulk_k: 900.0 * line_energy * (1.0 - (-(layer as f32) / 50.0).exp()),
            power_w: part.power_w as f32,
            speed_mm_s: part.speed_mm_s as f32,
        }
    }

    /// Shines on `at` for one reading, at `surge` times the usual absorption. Returns the power
    /// absorbed, as a multiple of the usual, and how far above room temperature the metal was.
    pub fn shine(&mut self, at: Point, surge: f32) -> (f32, f32) {
        let place = (at - self.origin) / CELL_MM;
        let cell = place.y as usize * self.side + place.x as usize;
        let joules =
            surge * self.bed[cell] * ABSORPTIVITY * self.power_w / super::path::READINGS_PER_SECOND;
        self.pool[cell] += joules / (HEAT_CAPACITY_J_MM3_K * CELL_MM * CELL_MM * SHEET_MM[0]);
        (surge * self.bed[cell], self.bulk_k + self.sheets[0][cell])
    }

    pub fn conduct(&mut self) {
        let sideways = DIFFUSIVITY_MM2_S * STEP_S / (CELL_MM * CELL_MM);
        let exchange = DIFFUSIVITY_MM2_S * STEP_S / f32::midpoint(SHEET_MM[0], SHEET_MM[1]);
        let (side, count, [skin, core]) =
            (self.side, self.side * (self.side - 2), self.sheets.clone());
        // Every cell but those of the first and last row; then its four neighbours.
        let [solid, skin, core] = [&self.solid, &skin, &core].map(|values| {
            [side, side - 1, side + 1, 0, 2 * side].map(|start| &values[start..][..count])
        });
        let [new_skin, new_core] = self
            .sheets
            .each_mut()
            .map(|sheet| &mut sheet[side..][..count]);
        let pool = &mut self.pool[side..][..count];
        vectorised!(_simd => for cell in 0..count {
            let (mut into_skin, mut into_core) = (0.0, 0.0);
            for other in 1..5 {
                into_skin += solid[other][cell] * (skin[other][cell] - skin[0][cell]);
                into_core += solid[other][cell] * (core[other][cell] - core[0][cell]);
            }
            let (released, downward) = (pool[cell] * STEP_S / POOL_S, exchange * (skin[0][cell] - core[0][cell]));
            let into_bulk = DIFFUSIVITY_MM2_S * STEP_S / SHEET_MM[1] * core[0][cell];
            // The floor keeps what has faded from becoming slow subnormal numbers.
            pool[cell] = (pool[cell] - released).max(1e-12);
            new_skin[cell] += solid[0][cell] * (sideways * into_skin + released - downward / SHEET_MM[0]);
            new_core[cell] += solid[0][cell] * (sideways * into_core + (downward - into_bulk) / SHEET_MM[1]);
        });
    }
}
