//! Transient heat conduction in a thin wall that is printed on a substrate, layer by layer.
//!
//! | File | Job |
//! |---|---|
//! | `wall`, `material` | The settings |
//! | `curves` | Temperature and conductivity as functions of enthalpy |
//! | `mesh`, `layout` | The cells, and how the wall and its substrate are divided into them |
//! | `field` | The heat equation, its discretisation and its stability condition |
//! | `source` | The laser, as Goldak's double ellipsoid |
//! | `print` | The time loop, which moves the beam and adds metal |
//! | `pool` | The melt pool's size on the top surface |
//! | `calibrate` | Fitting the absorptivity to a real build |
//!
//! The wall is symmetric about its middle plane, so only one half is solved. The axes are x across
//! the wall, from that plane outward, y along the wall, and z upward. Units are mm, s, W and °C.
//! Nothing here knows of frames or labels. docs/thermal.md describes the model for users.

mod calibrate;
mod curves;
mod field;
mod layout;
mod material;
mod mesh;
mod pool;
mod print;
mod source;
mod wall;

pub use self::calibrate::{Observation, Solution, solve};
pub use self::material::Material;
pub use self::pool::{Pool, TopView};
pub use self::print::{EnergyBalance, PrintSchedule, SampleTime};
pub use self::wall::Wall;

#[cfg(test)]
mod tests;
