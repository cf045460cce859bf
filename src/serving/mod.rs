//! Running models: loading them, batching their requests, and swapping them under traffic.
//!
//! This is the only module that uses ONNX Runtime. It knows models and their aliases, and nothing
//! of what a caller does with an output.

mod admission;
mod batcher;
mod cache;
mod inference;
mod loaded;
mod promotion;
mod recipe;
mod runtime;
mod session;
mod tensor;

pub use self::batcher::{Batcher, Work};
pub use self::cache::ModelCache;
pub use self::loaded::LoadedModel;
pub use self::promotion::{Approval, Contender, History};
pub use self::recipe::{ModelDeclaration, ModelRecipe};
pub use self::runtime::{Device, Provider, Runtime, TOLERANCE, difference};
pub use self::session::{Ports, Session};
pub use self::tensor::{Datatype, Port, Tensor, Values};
