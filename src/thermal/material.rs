//! A metal's properties, and the curves that the solver reads them from.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::{Result, require, within};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Material {
    pub density_kg_m3: f64,
    /// Pairs of °C and value, in rising order; linear between them and constant beyond.
    pub conductivity_w_m_k: Vec<[f64; 2]>,
    pub heat_capacity_j_kg_k: Vec<[f64; 2]>,
    pub solidus_c: f64,
    pub liquidus_c: f64,
    pub latent_heat_j_kg: f64,
    pub emissivity: f64,
    /// Multiplies the liquid's conductivity, to stand in for the flow in the pool.
    pub stirring: f64,
}

/// Ti-6Al-4V, in rounded handbook values.
impl Default for Material {
    fn default() -> Self {
        Self {
            density_kg_m3: 4420.0,
            conductivity_w_m_k: vec![
                [25.0, 7.0],
                [500.0, 12.6],
                [1000.0, 20.0],
                [1605.0, 28.0],
                [1655.0, 33.0],
            ],
            heat_capacity_j_kg_k: vec![
                [25.0, 546.0],
                [500.0, 650.0],
                [1000.0, 700.0],
                [1605.0, 755.0],
                [1655.0, 830.0],
            ],
            solidus_c: 1605.0,
            liquidus_c: 1655.0,
            latent_heat_j_kg: 286_000.0,
            emissivity: 0.5,
            stirring: 1.5,
        }
    }
}

/// Eight segments up to the solidus, one across melting, and one beyond.
const SEGMENTS: usize = 10;

/// A piecewise linear function of enthalpy as a sum of hinges, which vectorises where a table would not.
#[derive(Clone, Copy, Debug)]
pub struct Curve([(f32, f32); SEGMENTS]);

/// Functions of the enthalpy in J/mm³ above ambient.
#[derive(Clone, Copy, Debug)]
pub struct Curves {
    /// Kelvin above ambient.
    pub rise: Curve,
    /// The integral of conductivity over temperature (Kirchhoff's transform), in W/mm. Its
    /// differences give the flux whatever the conductivity does between two cells.
    pub potential: Curve,
    pub greatest_diffusivity_mm2_s: f32,
}

impl Curve {
    fn through(knots: &[(f64, f64)]) -> (Self, f32) {
        let slopes: Vec<f64> = knots
            .array_windows()
            .map(|[a, b]| (b.1 - a.1) / (b.0 - a.0))
            .collect();
        let hinge = |i: usize| {
            (
                knots[i].0 as f32,
                (slopes[i] - i.checked_sub(1).map_or(0.0, |before| slopes[before])) as f32,
            )
        };
        (
            Self(std::array::from_fn(hinge)),
            slopes.iter().copied().fold(0.0, f64::max) as f32,
        )
    }

    pub fn at(&self, enthalpy: f32) -> f32 {
        self.0
            .iter()
            .map(|(knot, slope)| slope * (enthalpy - knot).max(0.0))
            .sum()
    }

    #[inline(always)]
    pub fn across<S: Simd>(&self, enthalpy: f32x16<S>) -> f32x16<S> {
        let mut sums = [f32x16::splat(enthalpy.token(), 0.0); 2];
        for (i, (knot, slope)) in self.0.iter().enumerate() {
            sums[i % 2] = (enthalpy - *knot).max(0.0).mul_add(*slope, sums[i % 2]);
        }
        sums[0] + sums[1]
    }
}

impl Material {
    pub(super) fn check(&self, ambient_c: f64) -> Result<()> {
        within(
            "material.density_kg_m3",
            self.density_kg_m3,
            500.0..=25_000.0,
        )?;
        within(
            "material.solidus_c",
            self.solidus_c,
            ambient_c + 100.0..=4000.0,
        )?;
        within(
            "material.liquidus_c",
            self.liquidus_c,
            self.solidus_c + 1.0..=self.solidus_c + 1000.0,
        )?;
        within(
            "material.latent_heat_j_kg",
            self.latent_heat_j_kg,
            0.0..=2e6,
        )?;
        within("material.emissivity", self.emissivity, 0.0..=1.0)?;
        within("material.stirring", self.stirring, 1.0..=10.0)?;
        let tables = [
            (
                "material.conductivity_w_m_k",
                &self.conductivity_w_m_k,
                0.5..=500.0,
            ),
            (
                "material.heat_capacity_j_kg_k",
                &self.heat_capacity_j_kg_k,
                100.0..=3000.0,
            ),
        ];
        tables.into_iter().try_for_each(|(field, table, range)| {
            require(
                (1..=1000).contains(&table.len()) && table.is_sorted_by(|a, b| a[0] < b[0]),
                field,
                "needs pairs of °C and value, in rising order",
            )?;
            table
                .iter()
                .try_for_each(|pair| within(field, pair[1], range.clone()))
        })
    }

    pub(super) fn curves(&self, ambient_c: f64) -> Curves {
        let solid = (0..=8).map(|i| ambient_c + (self.solidus_c - ambient_c) * f64::from(i) / 8.0);
        let temperatures: Vec<f64> = solid
            .chain([self.liquidus_c, self.liquidus_c + 500.0])
            .collect();
        let (mut enthalpy, mut potential) = (0.0, 0.0);
        let (mut rises, mut potentials) = (vec![(0.0, 0.0)], vec![(0.0, 0.0)]);
        for &[from, to] in temperatures.array_windows() {
            let integral = |table: &[[f64; 2]]| {
                (0..20)
                    .map(|i| interpolate(table, from + (to - from) * (f64::from(i) + 0.5) / 20.0))
                    .sum::<f64>()
                    * (to - from)
                    / 20.0
            };
            let latent = if to == self.liquidus_c {
                self.latent_heat_j_kg
            } else {
                0.0
            };
            enthalpy += self.density_kg_m3 * 1e-9 * (integral(&self.heat_capacity_j_kg_k) + latent);
            potential += 1e-3
                * integral(&self.conductivity_w_m_k)
                * if from >= self.liquidus_c {
                    self.stirring
                } else {
                    1.0
                };
            rises.push((enthalpy, to - ambient_c));
            potentials.push((enthalpy, potential));
        }
        let (potential, greatest_diffusivity_mm2_s) = Curve::through(&potentials);
        Curves {
            rise: Curve::through(&rises).0,
            potential,
            greatest_diffusivity_mm2_s,
        }
    }
}

/// Linear between the pairs of `table`, and constant beyond them.
pub(super) fn interpolate(table: &[[f64; 2]], at: f64) -> f64 {
    let after = table.partition_point(|pair| pair[0] < at);
    let ([x0, y0], [x1, y1]) = (
        table[after.saturating_sub(1)],
        table[after.min(table.len() - 1)],
    );
    if x1 > x0 {
        y0 + (y1 - y0) * (at - x0) / (x1 - x0)
    } else {
        y0
    }
}
