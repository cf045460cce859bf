//! The heat in each cell, and one time step of conduction.
//!
//! # Equation
//!
//! The heat equation is solved in its enthalpy form, with Kirchhoff's transform:
//!
//! ```text
//! ∂H/∂t = ∇·(k ∇T) + q = ∇²Φ + q,    where Φ(T) = ∫ k dT
//! ```
//!
//! H is the enthalpy per volume, T the temperature, k the conductivity and q the laser's heat. T
//! and the potential Φ are known functions of H (see `curves`), so latent heat needs no iteration.
//! A free face loses heat to the ambient temperature T₀ by convection and radiation:
//!
//! ```text
//! f(T) = h (T − T₀) + ε σ (T⁴ − T₀⁴)
//! ```
//!
//! # Discretisation
//!
//! Cell-centred finite volumes in space, and the explicit (forward) Euler method in time:
//!
//! ```text
//! Hᵢ ← Hᵢ + Δt (Σⱼ cᵢⱼ (Φⱼ − Φᵢ) − eᵢ f(Tᵢ))
//! ```
//!
//! The sum is over those of cell i's six neighbours that are metal. The coupling cᵢⱼ is the area of
//! the shared face, divided by the cell's volume and by the distance between the centres. The
//! exposure eᵢ is the cell's free area divided by its volume. What leaves one cell enters the
//! other, so energy is conserved up to rounding. The laser's heat is added between steps.
//!
//! # Stability
//!
//! Conduction is stable while Δt α Σⱼ cᵢⱼ ≤ 1 in every cell, where α = dΦ/dH is the diffusivity.
//! With the greatest α and the smallest cell sizes, that gives von Neumann's condition:
//!
//! ```text
//! Δt ≤ 1 / (α (2/Δx² + 2/Δy² + 2/Δz²))
//! ```
//!
//! The surface loss is not part of this bound.

use std::ops::Range;

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::curves::Curves;
use super::mesh::{Mesh, RowPosition};
use crate::simd::vectorised;

const STEFAN_BOLTZMANN_W_MM2_K4: f32 = 5.670_374e-14;
const ZERO_CELSIUS_K: f32 = 273.15;
/// The time step, as a share of the longest stable one.
const STABILITY_MARGIN: f32 = 0.9;
/// This floor keeps the faint fringe of a heat front from decaying into subnormal numbers, which
/// are slow.
const MIN_ENTHALPY_J_MM3: f32 = 1e-20;
/// With fewer cells than this, a step is over before a second thread would have started.
const MIN_PARALLEL_CELLS: usize = 30_000;
/// The cells in one SIMD vector.
const LANES: usize = 16;
/// The slot of every row that has no metal or lies outside the mesh. Its potentials stay 0.
const EMPTY_SLOT: usize = 0;

/// What the free faces lose their heat to.
#[derive(Clone, Copy, Debug)]
pub struct Surroundings {
    pub ambient_c: f32,
    pub convection_w_mm2_k: f32,
    pub emissivity: f32,
}

impl Surroundings {
    /// The flux f, in W/mm², from faces that are `rise_k` above the ambient temperature.
    #[inline(always)]
    fn surface_flux<S: Simd>(self, rise_k: f32x16<S>) -> f32x16<S> {
        let ambient_k = self.ambient_c + ZERO_CELSIUS_K;
        let surface_k = rise_k + ambient_k;
        let squared = surface_k * surface_k;

        let convection = rise_k * self.convection_w_mm2_k;
        let radiation = squared.mul_sub(squared, ambient_k.powi(4))
            * (self.emissivity * STEFAN_BOLTZMANN_W_MM2_K4);
        convection + radiation
    }
}

/// A row that has metal in it. Its vectors have a value for each cell, padded to whole SIMD
/// vectors.
struct Row {
    position: RowPosition,
    /// The columns that are metal.
    metal: Range<usize>,
    /// H, in J/mm³ above that at the ambient temperature.
    enthalpy: Vec<f32>,
    /// Σⱼ cᵢⱼ, in 1/mm². It is 0 for an empty cell.
    total_coupling: Vec<f32>,
    /// eᵢ, in 1/mm.
    exposure: Vec<f32>,
    /// Whether any cell has a free face.
    is_exposed: bool,
    /// See [`Mesh::side_couplings`].
    side_couplings: [f32; 4],
    /// The energy that has left through the free faces so far.
    lost_j: f64,
}

/// The state of the half of the body that is solved.
///
/// Only rows with metal are stored. Each has a slot, which is its index in `rows` plus 1.
pub struct TemperatureField {
    pub mesh: Mesh,
    curves: Curves,
    surroundings: Surroundings,
    rows: Vec<Row>,
    /// Each row's slot, by [`Mesh::row_index`].
    slots: Vec<usize>,
    /// Φ, slot by slot. A step reads these, writes `next_potentials`, and swaps the two.
    potentials: Vec<f32>,
    next_potentials: Vec<f32>,
    /// The length of a slot: a padded row, and one vector of zeros that parts it from the next.
    stride: usize,
}

impl TemperatureField {
    /// A mesh without any metal.
    pub fn new(mesh: Mesh, curves: Curves, surroundings: Surroundings) -> Self {
        let stride = mesh.columns.next_multiple_of(LANES) + LANES;
        Self {
            curves,
            surroundings,
            rows: Vec::new(),
            slots: vec![EMPTY_SLOT; mesh.row_count()],
            potentials: vec![0.0; stride],
            next_potentials: vec![0.0; stride],
            stride,
            mesh,
        }
    }

    /// The longest time step that meets the stability condition, with a margin.
    pub fn stable_step_s(&self) -> f32 {
        let sizes = self.mesh.min_sizes_mm();
        let max_coupling: f32 = sizes.iter().map(|size| 2.0 / (size * size)).sum();
        STABILITY_MARGIN / (max_coupling * self.curves.max_diffusivity_mm2_s)
    }

    /// The columns of a row that are metal.
    pub fn metal(&self, position: RowPosition) -> Range<usize> {
        self.row(position).map_or(0..0, |row| row.metal.clone())
    }

    /// A cell's temperature, or `None` if it is not metal.
    pub fn temperature_c(&self, position: RowPosition, column: usize) -> Option<f32> {
        let row = self.row(position)?;
        if !row.metal.contains(&column) {
            return None;
        }
        Some(self.surroundings.ambient_c + self.curves.rise.at(row.enthalpy[column]))
    }

    /// The energy in the metal, above that at the ambient temperature.
    pub fn stored_j(&self) -> f64 {
        let stored_in = |row: &Row| {
            let enthalpy: f64 = row.enthalpy.iter().copied().map(f64::from).sum();
            f64::from(self.mesh.cell_volume_mm3(row.position)) * enthalpy
        };
        self.rows.iter().map(stored_in).sum()
    }

    /// The energy that has left through the free faces so far.
    pub fn lost_j(&self) -> f64 {
        self.rows.iter().map(|row| row.lost_j).sum()
    }

    /// Extends the metal of the rows `xs` × `zs` to `columns`. New metal is at the ambient
    /// temperature.
    pub fn activate(&mut self, xs: Range<usize>, zs: Range<usize>, columns: Range<usize>) {
        for x in xs.clone() {
            for z in zs.clone() {
                let position = RowPosition { x, z };
                if self.slot(position) == EMPTY_SLOT {
                    self.add_row(position);
                }
                self.row_mut(position).metal = columns.clone();
            }
        }

        // The new metal also covers faces of the rows around it.
        for x in xs.start.saturating_sub(1)..=xs.end {
            for z in zs.start.saturating_sub(1)..=zs.end {
                let position = RowPosition { x, z };
                if self.slot(position) != EMPTY_SLOT {
                    self.update_faces(position);
                }
            }
        }
    }

    /// Adds energy to consecutive cells of a row that has metal.
    pub fn add_heat(
        &mut self,
        position: RowPosition,
        first_column: usize,
        joules: impl Iterator<Item = f32>,
    ) {
        let per_mm3 = self.mesh.cell_volume_mm3(position).recip();
        let cells = &mut self.row_mut(position).enthalpy[first_column..];
        for (enthalpy, joules) in cells.iter_mut().zip(joules) {
            *enthalpy += joules * per_mm3;
        }
    }

    /// Advances the time by `step_s`, which must not exceed [`Self::stable_step_s`].
    pub fn step(&mut self, step_s: f32) {
        // What the step writes is moved out, so that the threads can share `self`.
        let mut rows = std::mem::take(&mut self.rows);
        let mut next_potentials = std::mem::take(&mut self.next_potentials);
        let after_empty_slot = &mut next_potentials[self.stride..];

        let cells = rows.len() * self.stride;
        if cells < MIN_PARALLEL_CELLS {
            self.step_rows(&mut rows, after_empty_slot, step_s);
        } else {
            let threads = rayon::current_num_threads().min(1 + cells / MIN_PARALLEL_CELLS);
            let rows_per_thread = rows.len().div_ceil(threads);
            rows.par_chunks_mut(rows_per_thread)
                .zip(after_empty_slot.par_chunks_mut(rows_per_thread * self.stride))
                .for_each(|(rows, next)| self.step_rows(rows, next, step_s));
        }

        self.rows = rows;
        self.next_potentials = std::mem::replace(&mut self.potentials, next_potentials);
    }

    fn step_rows(&self, rows: &mut [Row], next_potentials: &mut [f32], step_s: f32) {
        let next_slots = next_potentials.chunks_exact_mut(self.stride);
        vectorised!(simd => for (row, next) in rows.iter_mut().zip(next_slots) {
            self.step_row(simd, row, next, step_s);
        });
    }

    /// Applies the update in the module's header to one row, and writes its new potentials.
    ///
    /// The conduction term is computed as Σⱼ cᵢⱼ Φⱼ − Φᵢ Σⱼ cᵢⱼ, which needs no branch. An empty
    /// neighbour has Φⱼ = 0 and is left out of `total_coupling`, so no heat crosses to it.
    #[simd]
    fn step_row<S: Simd>(&self, simd: S, row: &mut Row, next_potentials: &mut [f32], step_s: f32) {
        let cells = row.enthalpy.len();
        let vectors_from = |start: usize| self.potentials[start..][..cells].as_chunks::<LANES>().0;
        let start = self.slot(row.position) * self.stride;
        let own = vectors_from(start);
        let behind = vectors_from(start - 1);
        let ahead = vectors_from(start + 1);
        let neighbours = row.position.neighbours();
        let sides = neighbours.map(|side| vectors_from(self.slot(side) * self.stride));

        let surroundings = self.surroundings;
        let end_coupling = self.mesh.end_coupling();
        let mut total_loss = f32x16::splat(simd, 0.0);

        let (enthalpies, _) = row.enthalpy.as_chunks_mut();
        let (total_couplings, _) = row.total_coupling.as_chunks();
        let (exposures, _) = row.exposure.as_chunks();
        let (next_potentials, _) = next_potentials.as_chunks_mut();
        let inputs = total_couplings.iter().zip(exposures);
        let outputs = enthalpies.iter_mut().zip(next_potentials);

        for (i, ((total_coupling, exposure), (enthalpy, next_potential))) in
            inputs.zip(outputs).enumerate()
        {
            let before = f32x16::load_array_ref(simd, enthalpy);
            let total_coupling = f32x16::load_array_ref(simd, total_coupling);

            // The rate is ∂H/∂t, in W/mm³.
            let ends =
                f32x16::load_array_ref(simd, &behind[i]) + f32x16::load_array_ref(simd, &ahead[i]);
            let outflow = total_coupling * f32x16::load_array_ref(simd, &own[i]);
            let mut rate = ends * end_coupling - outflow;
            for (side, coupling) in sides.iter().zip(row.side_couplings) {
                rate = f32x16::load_array_ref(simd, &side[i]).mul_add(coupling, rate);
            }

            if row.is_exposed {
                let flux = surroundings.surface_flux(self.curves.rise.at_lanes(before));
                let loss = flux * f32x16::load_array_ref(simd, exposure);
                rate -= loss;
                total_loss += loss;
            }

            let is_metal = total_coupling.simd_gt(0.0);
            let advanced = rate.mul_add(step_s, before).max(MIN_ENTHALPY_J_MM3);
            let after = is_metal.select(advanced, before);
            after.store_array(enthalpy);
            let potential = self.curves.potential.at_lanes(after);
            potential.store_array(next_potential);
        }

        let volume_mm3 = self.mesh.cell_volume_mm3(row.position);
        row.lost_j += f64::from(total_loss.reduce_sum() * step_s * volume_mm3);
    }

    /// Gives a row the next slot.
    fn add_row(&mut self, position: RowPosition) {
        let cells = self.stride - LANES;
        self.rows.push(Row {
            position,
            metal: 0..0,
            enthalpy: vec![0.0; cells],
            total_coupling: vec![0.0; cells],
            exposure: vec![0.0; cells],
            is_exposed: true,
            side_couplings: self.mesh.side_couplings(position),
            lost_j: 0.0,
        });

        let index = self.mesh.row_index(position);
        self.slots[index.expect("metal lies inside the mesh")] = self.rows.len();

        let length = self.potentials.len() + self.stride;
        self.potentials.resize(length, 0.0);
        self.next_potentials.resize(length, 0.0);
    }

    /// Works out which faces of a row's cells touch metal and which are free, and from that each
    /// cell's total coupling and exposure.
    fn update_faces(&mut self, position: RowPosition) {
        let side_metal = position.neighbours().map(|side| self.metal(side));
        let side_exposures = self.mesh.side_exposures(position);
        let end_coupling = self.mesh.end_coupling();
        let end_exposure = self.mesh.end_exposure();

        let row = self.row_mut(position);
        for column in row.metal.clone() {
            let mut total_coupling = 0.0;
            let mut exposure = 0.0;
            for (side, metal) in side_metal.iter().enumerate() {
                if metal.contains(&column) {
                    total_coupling += row.side_couplings[side];
                } else {
                    exposure += side_exposures[side];
                }
            }
            for adjacent in [column.wrapping_sub(1), column + 1] {
                if row.metal.contains(&adjacent) {
                    total_coupling += end_coupling;
                } else {
                    exposure += end_exposure;
                }
            }
            row.total_coupling[column] = total_coupling;
            row.exposure[column] = exposure;
        }
        row.is_exposed = row.exposure.iter().any(|&exposure| exposure > 0.0);
    }

    #[inline(always)]
    fn slot(&self, position: RowPosition) -> usize {
        match self.mesh.row_index(position) {
            Some(index) => self.slots[index],
            None => EMPTY_SLOT,
        }
    }

    fn row(&self, position: RowPosition) -> Option<&Row> {
        let index = self.slot(position).checked_sub(1)?;
        self.rows.get(index)
    }

    /// Panics if the row has no metal.
    fn row_mut(&mut self, position: RowPosition) -> &mut Row {
        let index = self.slot(position) - 1;
        &mut self.rows[index]
    }
}
