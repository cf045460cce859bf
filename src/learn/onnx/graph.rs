//! Building an ONNX graph node by node, and encoding it as a file.

use prost::Message;
use serde::Serialize;

use super::CARD_KEY;
use super::proto::{self, Attribute, DEFAULT_DOMAIN, ML_DOMAIN, data_type};
use crate::error::Result;
use crate::learn::Scaling;

/// The version of the ONNX file format that is written.
const IR_VERSION: i64 = 8;
/// The version of the operator set in ONNX's default domain.
const DEFAULT_OPSET: i64 = 17;
/// The version of the operator set for classical machine learning.
const ML_OPSET: i64 = 3;

/// The name of a tensor in a [`Graph`].
pub type Value = String;

/// A graph under construction. Its inputs and its output are float tensors whose first axis is the
/// batch.
#[derive(Default)]
pub struct Graph {
    proto: proto::Graph,
}

impl Graph {
    /// Declares an input. `shape` is that of one example, without the batch axis.
    pub fn input(&mut self, name: &str, shape: &[usize]) -> Value {
        self.proto.input.push(batch_value_info(name, shape));
        name.into()
    }

    /// Appends a node with an operator from ONNX's default domain, and returns its output.
    pub fn node(
        &mut self,
        operator: &str,
        inputs: &[&Value],
        attributes: impl Into<Vec<Attribute>>,
    ) -> Value {
        let name = format!("{operator}_{}", self.proto.node.len());
        self.proto.node.push(proto::Node {
            input: inputs.iter().map(|&input| input.clone()).collect(),
            output: vec![name.clone()],
            name: name.clone(),
            op_type: operator.into(),
            attribute: attributes.into(),
            domain: DEFAULT_DOMAIN.into(),
        });
        name
    }

    /// Appends a node with an operator from `ai.onnx.ml`, and returns its output.
    pub fn ml_node(
        &mut self,
        operator: &str,
        input: &Value,
        attributes: impl Into<Vec<Attribute>>,
    ) -> Value {
        let output = self.node(operator, &[input], attributes);
        self.last_node().domain = ML_DOMAIN.into();
        output
    }

    /// Adds a constant tensor of floats. An empty `shape` makes it a scalar.
    pub fn constant(&mut self, shape: &[usize], values: &[f32]) -> Value {
        let bytes = values.iter().flat_map(|value| value.to_le_bytes());
        self.initializer(shape, data_type::FLOAT, bytes.collect())
    }

    /// Adds a constant vector of integers.
    pub fn integers(&mut self, values: &[i64]) -> Value {
        let bytes = values.iter().flat_map(|value| value.to_le_bytes());
        self.initializer(&[values.len()], data_type::INT64, bytes.collect())
    }

    /// Appends a `Reshape`. In `shape`, 0 keeps an axis's size, and −1 takes all that remains.
    pub fn reshape(&mut self, value: &Value, shape: &[i64]) -> Value {
        let shape = self.integers(shape);
        self.node("Reshape", &[value, &shape], [])
    }

    /// Appends `x · matrixᵀ + bias`. The matrix is row-major, with one row for each bias.
    pub fn affine(&mut self, x: &Value, matrix: &[f32], bias: &[f32]) -> Value {
        let rows = bias.len();
        let columns = matrix.len() / rows;
        let matrix = self.constant(&[rows, columns], matrix);
        let bias = self.constant(&[rows], bias);
        self.node("Gemm", &[x, &matrix, &bias], [Attribute::int("transB", 1)])
    }

    /// Appends nodes that standardise the columns of `x`, and clamp the results to ±`limit`.
    pub fn standardise(&mut self, x: &Value, scaling: &Scaling, limit: f32) -> Value {
        let mean = self.constant(&[scaling.mean.len()], &scaling.mean);
        let gain = self.constant(&[scaling.gain.len()], &scaling.gain);
        let low = self.constant(&[], &[-limit]);
        let high = self.constant(&[], &[limit]);

        let centred = self.node("Sub", &[x, &mean], []);
        let scaled = self.node("Mul", &[&centred, &gain], []);
        self.node("Clip", &[&scaled, &low, &high], [])
    }

    /// Encodes the graph as an ONNX file, with `card` in its metadata.
    ///
    /// `output` becomes the graph's only output. It is called `name`, and has `width` values for
    /// each example.
    pub fn finish(
        mut self,
        output: &Value,
        name: &str,
        width: usize,
        card: &impl Serialize,
    ) -> Result<Vec<u8>> {
        // An identity node gives the output its public name.
        self.node("Identity", &[output], []);
        self.last_node().output = vec![name.into()];
        self.proto.output.push(batch_value_info(name, &[width]));
        self.proto.name = name.into();

        let card = proto::Entry {
            key: CARD_KEY.into(),
            value: serde_json::to_string(card)?,
        };
        let model = proto::Model {
            ir_version: IR_VERSION,
            producer_name: "meltwatch".into(),
            opset_import: self.used_operator_sets(),
            metadata_props: vec![card],
            graph: Some(self.proto),
        };
        Ok(model.encode_to_vec())
    }

    pub(super) fn last_node(&mut self) -> &mut proto::Node {
        self.proto.node.last_mut().expect("a node was just added")
    }

    fn used_operator_sets(&self) -> Vec<proto::OperatorSet> {
        let mut used = Vec::new();
        for (domain, version) in [(DEFAULT_DOMAIN, DEFAULT_OPSET), (ML_DOMAIN, ML_OPSET)] {
            if self.proto.node.iter().any(|node| node.domain == domain) {
                let domain = domain.into();
                used.push(proto::OperatorSet { domain, version });
            }
        }
        used
    }

    /// Adds a constant tensor, which ONNX calls an initializer.
    fn initializer(&mut self, shape: &[usize], data_type: i32, bytes: Vec<u8>) -> Value {
        let name = format!("constant_{}", self.proto.initializer.len());
        self.proto.initializer.push(proto::Tensor {
            dims: shape.iter().map(|&size| size as i64).collect(),
            data_type,
            name: name.clone(),
            raw_data: bytes.into(),
        });
        name
    }
}

/// Describes a float tensor that holds any number of examples of the given `shape`.
fn batch_value_info(name: &str, shape: &[usize]) -> proto::ValueInfo {
    let mut dimensions = vec![proto::Dimension {
        dim_value: None,
        dim_param: Some("batch".into()),
    }];
    for &size in shape {
        dimensions.push(proto::Dimension {
            dim_value: Some(size as i64),
            dim_param: None,
        });
    }

    let tensor_type = proto::TensorType {
        elem_type: data_type::FLOAT,
        shape: Some(proto::TensorShape { dim: dimensions }),
    };
    proto::ValueInfo {
        name: name.into(),
        kind: Some(proto::Type {
            tensor_type: Some(tensor_type),
        }),
    }
}
