//! The cells, and one step of conduction.
//!
//! A row of cells runs along the wall (y), where all cells are equally long, so a row is one
//! vectorised loop. Rows lie side by side (x, from the plane of symmetry) and on top of each other
//! (z), and may differ in width and height. A border of empty cells surrounds them all.

use std::ops::Range;

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::material::Curves;
use crate::simd::vectorised;

const STEFAN_BOLTZMANN_W_MM2_K4: f32 = 5.670_374e-14;
/// Below this many cells, a step is over before a second thread would have started.
const WORTH_THREADS: usize = 30_000;

#[derive(Clone, Debug)]
pub struct Mesh {
    pub widths: Vec<f32>,
    pub length: f32,
    pub columns: usize,
    /// From the bottom up.
    pub heights: Vec<f32>,
}

#[derive(Clone, Copy, Debug)]
pub struct Surroundings {
    pub ambient_c: f32,
    pub convection_w_mm2_k: f32,
    pub emissivity: f32,
}

/// A row that has metal in it.
struct Row {
    at: (usize, usize),
    /// Of each cell, in J/mm³ above ambient.
    enthalpy: Vec<f32>,
    /// The sum of each cell's couplings to metal; 0 for an empty cell.
    coupling: Vec<f32>,
    /// Each cell's free surface over its volume.
    exposure: Vec<f32>,
    metal: Range<usize>,
    is_exposed: bool,
    /// To the rows inward, outward, below and above, in 1/mm².
    neighbours: [f32; 4],
    lost_j: f64,
}

/// A neighbouring row's place, and then this row's and that row's size in its direction.
type Face = ((usize, usize), f32, f32);

pub struct Field {
    pub mesh: Mesh,
    curves: Curves,
    surroundings: Surroundings,
    rows: Vec<Row>,
    /// Each place's index in `rows`; 0 is a row that stays empty.
    index: Vec<usize>,
    /// Row by row, the potentials that a step reads, and those that it writes.
    potentials: [Vec<f32>; 2],
    /// The length of a row of potentials: its cells, padded to whole vectors, and one more vector as a border.
    stride: usize,
}

impl Field {
    pub fn new(mesh: Mesh, curves: Curves, surroundings: Surroundings) -> Self {
        let (stride, places) = (
            mesh.columns.next_multiple_of(16) + 16,
            mesh.widths.len() * mesh.heights.len(),
        );
        Self {
            curves,
            surroundings,
            rows: Vec::new(),
            index: vec![0; places],
            potentials: [(); 2].map(|()| vec![0.0; stride]),
            stride,
            mesh,
        }
    }

    /// The longest step that is stable, with a margin.
    pub fn step_s(&self) -> f32 {
        let least = |sizes: &[f32]| sizes.iter().copied().fold(f32::MAX, f32::min);
        let stiffness: f32 = [
            least(&self.mesh.widths),
            self.mesh.length,
            least(&self.mesh.heights),
        ]
        .iter()
        .map(|size| 2.0 / (size * size))
        .sum();
        0.9 / (stiffness * self.curves.greatest_diffusivity_mm2_s)
    }

    /// Extends the metal of the rows `xs` × `zs` to `columns`. New metal is at the ambient temperature.
    pub fn activate(&mut self, xs: Range<usize>, zs: Range<usize>, columns: Range<usize>) {
        for (x, z) in xs.clone().flat_map(|x| zs.clone().map(move |z| (x, z))) {
            if self.slot(x, z) == 0 {
                let cells = || vec![0.0; self.stride - 16];
                let neighbours = self
                    .faces(x, z)
                    .map(|face| face.map_or(0.0, |(_, size, other)| 2.0 / (size * (size + other))));
                self.rows.push(Row {
                    at: (x, z),
                    enthalpy: cells(),
                    coupling: cells(),
                    exposure: cells(),
                    metal: 0..0,
                    is_exposed: true,
                    neighbours,
                    lost_j: 0.0,
                });
                self.index[z * self.mesh.widths.len() + x] = self.rows.len();
                self.potentials
                    .iter_mut()
                    .for_each(|all| all.resize(all.len() + self.stride, 0.0));
            }
            let slot = self.slot(x, z);
            self.rows[slot - 1].metal = columns.clone();
        }
        for (x, z) in (xs.start.saturating_sub(1)..=xs.end)
            .flat_map(|x| (zs.start.saturating_sub(1)..=zs.end).map(move |z| (x, z)))
        {
            self.connect(x, z);
        }
    }

    /// In °C; `None` where there is no metal.
    pub fn temperature(&self, x: usize, z: usize, column: usize) -> Option<f32> {
        let row = self.row(x, z).filter(|row| row.metal.contains(&column))?;
        Some(self.surroundings.ambient_c + self.curves.rise.at(row.enthalpy[column]))
    }

    pub fn metal(&self, x: usize, z: usize) -> Range<usize> {
        self.row(x, z).map_or(0..0, |row| row.metal.clone())
    }

    /// Adds energy to the cells of a row from `first` on.
    pub fn add(&mut self, x: usize, z: usize, first: usize, joules: impl Iterator<Item = f32>) {
        let (slot, per_mm3) = (self.slot(x, z), self.volume(x, z).recip());
        self.rows[slot - 1].enthalpy[first..]
            .iter_mut()
            .zip(joules)
            .for_each(|(enthalpy, joules)| *enthalpy += joules * per_mm3);
    }

    /// The energy in the metal, and that lost from its surface, in joules.
    pub fn energy(&self) -> (f64, f64) {
        let held = |row: &Row| {
            f64::from(self.volume(row.at.0, row.at.1))
                * row
                    .enthalpy
                    .iter()
                    .map(|&enthalpy| f64::from(enthalpy))
                    .sum::<f64>()
        };
        (
            self.rows.iter().map(held).sum(),
            self.rows.iter().map(|row| row.lost_j).sum(),
        )
    }

    pub fn step(&mut self, seconds: f32) {
        let (mut rows, mut next) = (
            std::mem::take(&mut self.rows),
            std::mem::take(&mut self.potentials[1]),
        );
        let share = |(rows, next): (&mut [Row], &mut [f32])| {
            vectorised!(simd => for (row, next) in rows.iter_mut().zip(next.chunks_exact_mut(self.stride)) {
                self.step_row(simd, row, next, seconds);
            });
        };
        if rows.len() * self.stride < WORTH_THREADS {
            share((&mut rows, &mut next[self.stride..]));
        } else {
            let size = rows.len().div_ceil(
                rayon::current_num_threads().min(1 + rows.len() * self.stride / WORTH_THREADS),
            );
            rows.par_chunks_mut(size)
                .zip(next[self.stride..].par_chunks_mut(size * self.stride))
                .for_each(share);
        }
        self.rows = rows;
        self.potentials[1] = std::mem::replace(&mut self.potentials[0], next);
    }

    #[simd]
    fn step_row<S: Simd>(&self, simd: S, row: &mut Row, next: &mut [f32], seconds: f32) {
        let ((x, z), count) = (row.at, row.enthalpy.len());
        let potentials = |slot: usize, shift: isize| {
            self.potentials[0][(slot * self.stride).wrapping_add_signed(shift)..][..count]
                .as_chunks::<16>()
                .0
        };
        let [own, behind, ahead] = [0, -1, 1].map(|shift| potentials(self.slot(x, z), shift));
        let around = [
            (x.wrapping_sub(1), z),
            (x + 1, z),
            (x, z.wrapping_sub(1)),
            (x, z + 1),
        ]
        .map(|(x, z)| potentials(self.slot(x, z), 0));
        let (
            Surroundings {
                ambient_c,
                convection_w_mm2_k,
                emissivity,
            },
            along,
        ) = (self.surroundings, self.mesh.length.powi(-2));
        let (ambient_k, mut lost) = (ambient_c + 273.15, f32x16::splat(simd, 0.0));

        let cells = row
            .enthalpy
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(row.coupling.as_chunks().0)
            .zip(row.exposure.as_chunks().0);
        for (i, (((enthalpy, coupling), exposure), next)) in
            cells.zip(next.as_chunks_mut().0).enumerate()
        {
            let (before, coupling) = (
                f32x16::load_array_ref(simd, enthalpy),
                f32x16::load_array_ref(simd, coupling),
            );
            // An empty cell's potential is 0, and `coupling` leaves it out, so no heat crosses to it.
            let mut gain = (f32x16::load_array_ref(simd, &behind[i])
                + f32x16::load_array_ref(simd, &ahead[i]))
                * along
                - coupling * f32x16::load_array_ref(simd, &own[i]);
            for (potentials, coupling) in around.iter().zip(row.neighbours) {
                gain = f32x16::load_array_ref(simd, &potentials[i]).mul_add(coupling, gain);
            }
            if row.is_exposed {
                let rise = self.curves.rise.across(before);
                let square = (rise + ambient_k) * (rise + ambient_k);
                let flux = rise * convection_w_mm2_k
                    + square.mul_sub(square, ambient_k.powi(4))
                        * (emissivity * STEFAN_BOLTZMANN_W_MM2_K4);
                let loss = flux * f32x16::load_array_ref(simd, exposure);
                (gain, lost) = (gain - loss, lost + loss);
            }
            // The floor keeps the faint fringe of a front from decaying into slow subnormal numbers.
            let after = coupling
                .simd_gt(0.0)
                .select(gain.mul_add(seconds, before).max(1e-20), before);
            after.store_array(enthalpy);
            self.curves.potential.across(after).store_array(next);
        }
        row.lost_j += f64::from(lost.reduce_sum() * seconds * self.volume(x, z));
    }

    /// Works out which faces of a row's cells touch metal, and which are free.
    fn connect(&mut self, x: usize, z: usize) {
        let Some(slot) = self.slot(x, z).checked_sub(1) else {
            return;
        };
        let (length, (width, height)) = (
            self.mesh.length,
            (self.mesh.widths[x], self.mesh.heights[z]),
        );
        let others = self
            .faces(x, z)
            .map(|face| face.map_or(0..0, |((x, z), ..)| self.metal(x, z)));
        // The plane of symmetry is neither.
        let openness = [
            if x == 0 { 0.0 } else { width.recip() },
            width.recip(),
            height.recip(),
            height.recip(),
        ];
        let row = &mut self.rows[slot];
        for column in row.metal.clone() {
            let ends = [column.wrapping_sub(1), column + 1]
                .map(|other| (row.metal.contains(&other), length.powi(-2), length.recip()));
            let faces = || {
                (0..4)
                    .map(|face| {
                        (
                            others[face].contains(&column),
                            row.neighbours[face],
                            openness[face],
                        )
                    })
                    .chain(ends)
            };
            (row.coupling[column], row.exposure[column]) = (
                faces().filter(|face| face.0).map(|face| face.1).sum(),
                faces().filter(|face| !face.0).map(|face| face.2).sum(),
            );
        }
        row.is_exposed = row.exposure.iter().any(|&exposure| exposure > 0.0);
    }

    /// Toward the rows inward, outward, below and above.
    fn faces(&self, x: usize, z: usize) -> [Option<Face>; 4] {
        let Mesh {
            widths, heights, ..
        } = &self.mesh;
        let beside = |other: usize| Some(((other, z), widths[x], *widths.get(other)?));
        let stacked = |other: usize| Some(((x, other), heights[z], *heights.get(other)?));
        [
            beside(x.wrapping_sub(1)),
            beside(x + 1),
            stacked(z.wrapping_sub(1)),
            stacked(z + 1),
        ]
    }

    #[inline(always)]
    fn slot(&self, x: usize, z: usize) -> usize {
        if x < self.mesh.widths.len() && z < self.mesh.heights.len() {
            self.index[z * self.mesh.widths.len() + x]
        } else {
            0
        }
    }

    fn row(&self, x: usize, z: usize) -> Option<&Row> {
        self.rows.get(self.slot(x, z).checked_sub(1)?)
    }

    #[inline(always)]
    fn volume(&self, x: usize, z: usize) -> f32 {
        self.mesh.widths[x] * self.mesh.length * self.mesh.heights[z]
    }
}
