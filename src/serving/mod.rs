//! Running models: loading, batching, and swapping them under traffic. The only user of ort.
//!
//! It knows models and their aliases, and nothing of what a caller does with an output.

mod admission;
mod batcher;
mod loaded;
mod promotion;
mod recipe;
mod registry;
mod runtime;
mod session;
mod tensor;

pub use self::batcher::{Batcher, Work};
pub use self::loaded::LoadedModel;
pub use self::promotion::{Approval, Contender, History};
pub use self::recipe::{ModelDeclaration, ModelRecipe};
pub use self::registry::ModelCache;
pub use self::runtime::{Device, Provider, Runtime, TOLERANCE, difference};
pub use self::session::{Ports, Session};
pub use self::tensor::{Datatype, Port, Tensor, Values};
