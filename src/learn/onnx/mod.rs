//! Writing ONNX files, and reading back the metadata that Meltwatch puts in them.

mod layers;
mod proto;
mod seal;

use prost::Message;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::proto::Attribute;
pub use self::seal::seal;
use super::Scaling;
use crate::error::{Code, Result};

/// The metadata key under which a file carries all that serving it needs, as JSON.
const CARD: &str = "meltwatch";
const CLASSIC: &str = "ai.onnx.ml";

/// The name of a tensor in a [`Graph`].
pub type Value = String;

/// A graph under construction. Its inputs and output are float tensors, with examples along the
/// first axis.
#[derive(Default)]
pub struct Graph(proto::Graph);

/// A written model, with inputs and the trainer's outputs for them. ONNX Runtime must reproduce
/// those before the model is registered.
pub struct Export {
    pub onnx: Vec<u8>,
    /// Example by example, each with its inputs one after another.
    pub examples: Vec<f32>,
    pub outputs: Vec<f32>,
}

impl Graph {
    pub fn input(&mut self, name: &str, shape: &[usize]) -> Value {
        self.0.input.push(value_info(name, shape));
        name.into()
    }

    pub fn node(
        &mut self,
        operator: &str,
        inputs: &[&Value],
        attributes: impl Into<Vec<Attribute>>,
    ) -> Value {
        let name = format!("{operator}_{}", self.0.node.len());
        self.0.node.push(proto::Node {
            input: inputs.iter().map(|&input| input.clone()).collect(),
            output: vec![name.clone()],
            name: name.clone(),
            op_type: operator.into(),
            attribute: attributes.into(),
            domain: String::new(),
        });
        name
    }

    /// A node from the operator set for classic machine learning.
    pub fn classic_node(
        &mut self,
        operator: &str,
        input: &Value,
        attributes: impl Into<Vec<Attribute>>,
    ) -> Value {
        let value = self.node(operator, &[input], attributes);
        self.last_node().domain = CLASSIC.into();
        value
    }

    pub fn constant(&mut self, shape: &[usize], values: &[f32]) -> Value {
        self.tensor(
            shape,
            proto::FLOAT,
            values
                .iter()
                .flat_map(|value| value.to_le_bytes())
                .collect(),
        )
    }

    pub fn integers(&mut self, values: &[i64]) -> Value {
        self.tensor(
            &[values.len()],
            proto::INT64,
            values
                .iter()
                .flat_map(|value| value.to_le_bytes())
                .collect(),
        )
    }

    /// As in ONNX, 0 keeps a size and -1 takes what is left.
    pub fn reshape(&mut self, value: &Value, shape: &[i64]) -> Value {
        let shape = self.integers(shape);
        self.node("Reshape", &[value, &shape], [])
    }

    /// `x · matrixᵀ + bias`, for a row-major matrix with a row for each bias.
    pub fn affine(&mut self, x: &Value, matrix: &[f32], bias: &[f32]) -> Value {
        let matrix = self.constant(&[bias.len(), matrix.len() / bias.len()], matrix);
        let bias = self.constant(&[bias.len()], bias);
        self.node("Gemm", &[x, &matrix, &bias], [Attribute::int("transB", 1)])
    }

    /// Standardises the columns of `x`, and holds them within `limit` of zero.
    pub fn standardise(&mut self, x: &Value, scaling: &Scaling, limit: f32) -> Value {
        let [mean, gain] =
            [&scaling.mean, &scaling.gain].map(|values| self.constant(&[values.len()], values));
        let [low, high] = [-limit, limit].map(|bound| self.constant(&[], &[bound]));
        let centred = self.node("Sub", &[x, &mean], []);
        let scaled = self.node("Mul", &[&centred, &gain], []);
        self.node("Clip", &[&scaled, &low, &high], [])
    }

    /// The file, with `value` as its output.
    pub fn finish(
        mut self,
        value: &Value,
        name: &str,
        width: usize,
        card: &impl Serialize,
    ) -> Result<Vec<u8>> {
        self.node("Identity", &[value], []);
        self.last_node().output = vec![name.into()];
        self.0.output.push(value_info(name, &[width]));
        self.0.name = name.into();
        let sets = [("", 17), (CLASSIC, 3)]
            .into_iter()
            .filter(|set| self.0.node.iter().any(|node| node.domain == set.0));
        let model = proto::Model {
            ir_version: 8,
            producer_name: "meltwatch".into(),
            opset_import: sets
                .map(|(domain, version)| proto::OperatorSet {
                    domain: domain.into(),
                    version,
                })
                .collect(),
            metadata_props: vec![proto::Entry {
                key: CARD.into(),
                value: serde_json::to_string(card)?,
            }],
            graph: Some(self.0),
        };
        Ok(model.encode_to_vec())
    }

    fn last_node(&mut self) -> &mut proto::Node {
        self.0.node.last_mut().expect("a node was just added")
    }

    fn tensor(&mut self, shape: &[usize], data_type: i32, bytes: Vec<u8>) -> Value {
        let name = format!("constant_{}", self.0.initializer.len());
        let dims = shape.iter().map(|&size| size as i64).collect();
        self.0.initializer.push(proto::Tensor {
            dims,
            data_type,
            name: name.clone(),
            raw_data: bytes.into(),
        });
        name
    }
}

/// Reads what [`Graph::finish`] was given as `card`.
pub fn card<T: DeserializeOwned>(onnx: &[u8]) -> Result<T> {
    let model = proto::Metadata::decode(onnx).map_err(|error| Code::InvalidModel.because(error))?;
    let entry = model
        .metadata_props
        .into_iter()
        .find(|entry| entry.key == CARD);
    let entry = entry.ok_or_else(|| {
        Code::InvalidModel.because(format!(
            "the file's metadata has no key {CARD:?} that declares a recipe"
        ))
    })?;
    serde_json::from_str(&entry.value).map_err(|error| {
        Code::InvalidModel.because(format!("the file's metadata does not fit: {error}"))
    })
}

fn value_info(name: &str, shape: &[usize]) -> proto::ValueInfo {
    let batch = proto::Dimension {
        dim_value: None,
        dim_param: Some("batch".into()),
    };
    let sizes = shape.iter().map(|&size| proto::Dimension {
        dim_value: Some(size as i64),
        dim_param: None,
    });
    let shape = proto::TensorShape {
        dim: [batch].into_iter().chain(sizes).collect(),
    };
    let tensor_type = proto::TensorType {
        elem_type: proto::FLOAT,
        shape: Some(shape),
    };
    proto::ValueInfo {
        name: name.into(),
        kind: Some(proto::Type {
            tensor_type: Some(tensor_type),
        }),
    }
}
