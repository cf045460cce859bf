//! Running models: loading them, batching their requests, and swapping them under traffic.
//!
//! This is the only module that uses ONNX Runtime. It knows models and their aliases, and nothing
//! of what a caller does with an output.

mod admission;
mod batcher;
mod cache;
pub mod host;
mod inference;
mod loaded;
mod loader;
mod path_model;
mod ports;
mod promotion;
mod recipe;
mod runtime;
mod session;
mod tensor;

pub use self::batcher::{BatchWorker, Batcher};
pub use self::cache::ModelCache;
pub use self::loaded::LoadedModel;
pub use self::path_model::{LoadedPathModel, PATH_MODEL_FILE};
pub use self::ports::Ports;
pub(crate) use self::promotion::{Approval, Contender, Provenance, compare_on};
pub use self::recipe::{ModelDeclaration, ModelRecipe};
pub use self::runtime::{Device, PARITY_TOLERANCE, Provider, Runtime, largest_difference};
pub use self::session::{Inputs, Session};
pub use self::tensor::{Datatype, Port, Tensor, Values};
