//! Transient heat conduction in a thin wall that grows on its substrate.
//!
//! Explicit finite volumes in enthalpy, so that latent heat needs no iteration and energy is
//! conserved exactly. The wall is symmetric, so half of it is solved. Units are mm, s, W and °C.
//! Nothing here knows of frames or labels.

mod calibrate;
mod field;
mod material;
mod source;
mod wall;

pub use self::calibrate::{Observation, Solution, solve};
pub use self::material::Material;
pub use self::wall::{Pool, Program, TopView, Wall};

#[cfg(test)]
mod tests;
