//! Writing ONNX files, reading back the model card in them, and making uploaded ones safe to run.

mod graph;
mod layers;
mod proto;
mod seal;

use prost::Message;
use serde::de::DeserializeOwned;

pub use self::graph::{Graph, Value};
pub use self::proto::Attribute;
pub use self::seal::seal;
use crate::error::{Code, Result};

/// The metadata key under which a file holds its model card, as JSON.
const CARD_KEY: &str = "meltwatch";

/// A model as an ONNX file, with some examples and the trainer's outputs for them. ONNX Runtime
/// must reproduce those outputs before the model is registered.
pub struct Export {
    pub onnx: Vec<u8>,
    /// One example after another. Each holds the values of all the graph's inputs, in their order.
    pub examples: Vec<f32>,
    pub outputs: Vec<f32>,
}

/// Reads the model card that [`Graph::finish`] put into a file's metadata.
pub fn read_card<T: DeserializeOwned>(onnx: &[u8]) -> Result<T> {
    let model = proto::Metadata::decode(onnx).map_err(|error| Code::InvalidModel.because(error))?;
    let mut entries = model.metadata_props.into_iter();
    let Some(entry) = entries.find(|entry| entry.key == CARD_KEY) else {
        let reason = format!("the file's metadata has no key {CARD_KEY:?} that declares a recipe");
        return Err(Code::InvalidModel.because(reason));
    };
    serde_json::from_str(&entry.value).map_err(|error| {
        Code::InvalidModel.because(format!("the file's metadata does not fit: {error}"))
    })
}
