//! A metal's thermal properties, as users give them.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::curves::{Curves, Knot, SOLID_SEGMENTS, interpolate};
use crate::error::{Result, require, within};

/// The pairs in one property's table.
const MAX_TABLE_PAIRS: usize = 1000;
/// The liquid's segment is fitted over this range above the liquidus, and extrapolated beyond it.
const LIQUID_RANGE_K: f64 = 500.0;
/// The intervals of the midpoint rule that integrates a property over one segment.
const QUADRATURE_INTERVALS: u32 = 20;
const M_PER_MM: f64 = 1e-3;
const M3_PER_MM3: f64 = 1e-9;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Material {
    pub density_kg_m3: f64,
    /// Pairs of °C and value, in rising order. The value is linear between them and constant
    /// beyond them.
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

impl Material {
    /// Refuses the first property that is out of its range.
    pub(super) fn check(&self, ambient_c: f64) -> Result<()> {
        let Self {
            density_kg_m3,
            solidus_c,
            liquidus_c,
            latent_heat_j_kg,
            ..
        } = *self;
        let liquidus_range = solidus_c + 1.0..=solidus_c + 1000.0;

        within("material.density_kg_m3", density_kg_m3, 500.0..=25_000.0)?;
        within("material.solidus_c", solidus_c, ambient_c + 100.0..=4000.0)?;
        within("material.liquidus_c", liquidus_c, liquidus_range)?;
        within("material.latent_heat_j_kg", latent_heat_j_kg, 0.0..=2e6)?;
        within("material.emissivity", self.emissivity, 0.0..=1.0)?;
        within("material.stirring", self.stirring, 1.0..=10.0)?;
        check_table(
            "material.conductivity_w_m_k",
            &self.conductivity_w_m_k,
            0.5..=500.0,
        )?;
        check_table(
            "material.heat_capacity_j_kg_k",
            &self.heat_capacity_j_kg_k,
            100.0..=3000.0,
        )
    }

    /// Integrates the properties from `ambient_c` upward, to the curves that the solver reads:
    ///
    /// ```text
    /// H(T) = ρ (∫ cₚ dT + latent heat),    Φ(T) = ∫ k dT
    /// ```
    ///
    /// The latent heat is taken up evenly between the solidus and the liquidus.
    pub(super) fn curves(&self, ambient_c: f64) -> Curves {
        let mut knot = Knot::default();
        let mut knots = vec![knot];
        for &[from_c, to_c] in self.knot_temperatures_c(ambient_c).array_windows() {
            let is_melting = to_c == self.liquidus_c;
            let sensible_heat = integrate(&self.heat_capacity_j_kg_k, from_c, to_c);
            let latent_heat = if is_melting {
                self.latent_heat_j_kg
            } else {
                0.0
            };
            knot.enthalpy += self.density_kg_m3 * M3_PER_MM3 * (sensible_heat + latent_heat);

            let is_liquid = from_c >= self.liquidus_c;
            let stirring = if is_liquid { self.stirring } else { 1.0 };
            let potential_w_m = integrate(&self.conductivity_w_m_k, from_c, to_c);
            knot.potential += M_PER_MM * potential_w_m * stirring;

            knot.rise = to_c - ambient_c;
            knots.push(knot);
        }
        Curves::through(&knots)
    }

    /// The temperatures at which the curves' segments begin and end.
    fn knot_temperatures_c(&self, ambient_c: f64) -> Vec<f64> {
        let solid_range_k = self.solidus_c - ambient_c;
        let solid = (0..=SOLID_SEGMENTS)
            .map(|i| ambient_c + solid_range_k * f64::from(i) / f64::from(SOLID_SEGMENTS));
        let liquid = [self.liquidus_c, self.liquidus_c + LIQUID_RANGE_K];
        solid.chain(liquid).collect()
    }
}

fn check_table(field: &str, table: &[[f64; 2]], range: RangeInclusive<f64>) -> Result<()> {
    let has_valid_length = (1..=MAX_TABLE_PAIRS).contains(&table.len());
    let rises = table.is_sorted_by(|[lower_c, _], [upper_c, _]| lower_c < upper_c);
    require(
        has_valid_length && rises,
        field,
        "needs pairs of °C and value, in rising order",
    )?;
    for &[_, value] in table {
        within(field, value, range.clone())?;
    }
    Ok(())
}

/// Integrates a tabulated property over temperature, by the midpoint rule.
fn integrate(table: &[[f64; 2]], from_c: f64, to_c: f64) -> f64 {
    let range_k = to_c - from_c;
    let intervals = f64::from(QUADRATURE_INTERVALS);
    let sum: f64 = (0..QUADRATURE_INTERVALS)
        .map(|i| from_c + range_k * (f64::from(i) + 0.5) / intervals)
        .map(|midpoint_c| interpolate(table, midpoint_c))
        .sum();
    sum * range_k / intervals
}
