//! Running models: loading, batching, and swapping them under traffic. The only user of ort.
//!
//! It knows models and their aliases, and nothing of what a caller does with an output.

mod batcher;
mod loaded;
mod promotion;
mod registry;
mod runtime;

pub use self::batcher::{Batcher, Work};
pub use self::loaded::{Loaded, Recipe};
pub use self::promotion::gate;
pub use self::registry::Models;
pub use self::runtime::{Device, Provider, Runtime, Session, TOLERANCE, difference};
