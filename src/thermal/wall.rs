//! The solver's settings: the wall, its substrate, the laser and the surroundings.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::material::Material;
use super::source::Goldak;
use crate::error::{Result, within};

pub(super) const MIN_ABSORPTIVITY: f64 = 0.01;
pub(super) const MAX_ABSORPTIVITY: f64 = 1.0;

/// A single-track wall, with every pass in the same direction. The defaults describe the public
/// Ti-6Al-4V wall, and are assumptions where its description gives no value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Wall {
    pub power_w: f64,
    pub speed_mm_s: f64,
    pub length_mm: f64,
    pub layer_mm: f64,
    pub thickness_mm: f64,
    pub substrate_width_mm: f64,
    pub substrate_depth_mm: f64,
    /// The share of the power that enters the metal. Calibration starts from it.
    pub absorptivity: f64,
    pub source: Goldak,
    /// How long the beam stands at the start of a pass before it moves.
    pub dwell_s: f64,
    pub ambient_c: f64,
    pub convection_w_m2_k: f64,
    /// The greatest length and width of a cell in the wall. Its greatest height is 0.6 of this.
    pub cell_mm: f64,
    pub material: Material,
}

impl Default for Wall {
    fn default() -> Self {
        Self {
            power_w: 300.0,
            speed_mm_s: 12.7,
            length_mm: 50.0,
            layer_mm: 0.51,
            thickness_mm: 1.8,
            substrate_width_mm: 60.0,
            substrate_depth_mm: 5.0,
            absorptivity: 0.53,
            source: Goldak::default(),
            dwell_s: 0.15,
            ambient_c: 25.0,
            convection_w_m2_k: 60.0,
            cell_mm: 0.45,
            material: Material::default(),
        }
    }
}

impl Wall {
    /// Refuses the first setting that is out of its range.
    pub fn check(&self) -> Result<()> {
        within("power_w", self.power_w, 1.0..=20_000.0)?;
        within("speed_mm_s", self.speed_mm_s, 0.5..=500.0)?;
        within("length_mm", self.length_mm, 2.0..=1000.0)?;
        within("layer_mm", self.layer_mm, 0.02..=5.0)?;
        within("thickness_mm", self.thickness_mm, 0.2..=30.0)?;
        within(
            "substrate_width_mm",
            self.substrate_width_mm,
            self.thickness_mm..=2000.0,
        )?;
        within("substrate_depth_mm", self.substrate_depth_mm, 0.5..=500.0)?;
        within(
            "absorptivity",
            self.absorptivity,
            MIN_ABSORPTIVITY..=MAX_ABSORPTIVITY,
        )?;

        let source = &self.source;
        within("source.front_mm", source.front_mm, 0.05..=20.0)?;
        within("source.rear_mm", source.rear_mm, 0.05..=20.0)?;
        within("source.half_width_mm", source.half_width_mm, 0.05..=20.0)?;
        within("source.depth_mm", source.depth_mm, 0.05..=20.0)?;

        within("dwell_s", self.dwell_s, 0.0..=5.0)?;
        within("ambient_c", self.ambient_c, -50.0..=1200.0)?;
        within("convection_w_m2_k", self.convection_w_m2_k, 0.0..=5000.0)?;
        within("cell_mm", self.cell_mm, 0.05..=3.0)?;
        self.material.check(self.ambient_c)
    }

    /// How long the beam takes from one end of the wall to the other.
    pub fn pass_s(&self) -> f64 {
        self.length_mm / self.speed_mm_s
    }
}
