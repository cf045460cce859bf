//! Porosity from melt-pool frames: measuring them, judging them, and learning to.
//!
//! Training and serving share one path from a [`Frame`] to a network's inputs, in [`input`].

pub mod explanation;
mod frame;
pub mod input;
pub mod labels;
mod measures;
mod melt_pool;
mod recipe;
pub mod simulation;
pub mod train;
mod validity;
mod window;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::frame::{Frame, ScaleSources, TemperatureScale};
pub use self::melt_pool::MeltPool;
pub use self::recipe::{Judgement, PorosityRecipe, VerdictLabel};
pub use self::validity::{Cause, Reason};

/// What computed tomography found at a frame's place.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Label {
    Good,
    /// A pore.
    Bad,
}

/// When and where in the build a frame was taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Position {
    pub layer: Option<i32>,
    /// Since the build began.
    pub time_s: Option<f64>,
    pub x_mm: Option<f64>,
    pub y_mm: Option<f64>,
    pub z_mm: Option<f64>,
}

impl Position {
    /// This position, with its gaps filled from `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            layer: self.layer.or(other.layer),
            time_s: self.time_s.or(other.time_s),
            x_mm: self.x_mm.or(other.x_mm),
            y_mm: self.y_mm.or(other.y_mm),
            z_mm: self.z_mm.or(other.z_mm),
        }
    }
}

/// The melt pool that a thermal simulation gives for a frame's time and place.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SimulatedPool {
    pub peak_c: f64,
    pub length_mm: Option<f64>,
    pub width_mm: Option<f64>,
}
