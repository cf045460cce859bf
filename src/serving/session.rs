//! One ONNX Runtime session. It takes plain rows of numbers, or tensors.

use std::sync::Arc;

use ort::session::builder::SessionBuilder;
use ort::session::{RunOptions, SessionInputValue, SessionOutputs};
use ort::value::Outlet;
use serde::Serialize;
use tokio_util::task::AbortOnDropHandle;

use super::tensor::{self, Datatype, Port, Tensor, Values};
use crate::error::{Code, Error, Result};
use crate::limits;

#[derive(Clone, Debug, Serialize)]
pub struct Ports {
    pub inputs: Vec<Port>,
    /// Those that are tensors of a known type.
    pub outputs: Vec<Port>,
}

pub struct Session {
    pub(super) session: ort::session::Session,
    pub ports: Arc<Ports>,
    /// Whether a run is cut off when it takes too long, as a graph from elsewhere may loop for ever.
    is_guarded: bool,
}

impl Session {
    pub(super) fn new(mut builder: SessionBuilder, onnx: &[u8]) -> Result<Self> {
        let session = builder.commit_from_memory(onnx)?;
        let port = |outlet: &Outlet| {
            let datatype = Datatype::of(outlet.dtype().tensor_type()?)?;
            Some(Port {
                name: outlet.name().into(),
                datatype,
                shape: outlet.dtype().tensor_shape()?.to_vec(),
            })
        };
        let unfit = |input: &Outlet| {
            Code::InvalidModel.because(format!(
                "the input {} is of a type that cannot be sent: {}",
                input.name(),
                input.dtype()
            ))
        };
        let inputs = session
            .inputs()
            .iter()
            .map(|input| port(input).ok_or_else(|| unfit(input)))
            .collect::<Result<_>>()?;
        let ports = Arc::new(Ports {
            inputs,
            outputs: session.outputs().iter().filter_map(port).collect(),
        });
        Ok(Self {
            session,
            ports,
            is_guarded: false,
        })
    }

    pub fn guarded(self, is_guarded: bool) -> Self {
        Self { is_guarded, ..self }
    }

    /// The length of one example: its values for each input, one after another. 0 unless all
    /// inputs are floats, of a fixed shape after the first axis.
    pub fn inputs(&self) -> usize {
        let length = |port: &Port| {
            tensor::count(port.shape.get(1..)?).filter(|_| port.datatype == Datatype::Fp32)
        };
        self.ports
            .inputs
            .iter()
            .map(length)
            .sum::<Option<usize>>()
            .unwrap_or(0)
    }

    /// The first output for `examples`, both example by example.
    pub fn run(&mut self, examples: &[f32]) -> Result<Vec<f32>> {
        if examples.is_empty() {
            return Ok(Vec::new());
        }
        let (rows, mut start, mut inputs) = (examples.chunks_exact(self.inputs()), 0, Vec::new());
        for Port { shape, .. } in &self.ports.inputs {
            let length = shape[1..].iter().product::<i64>() as usize;
            let values = rows
                .clone()
                .map(|row| &row[start..start + length])
                .collect::<Vec<_>>()
                .concat();
            inputs.push(Tensor {
                shape: [&[rows.len() as i64], &shape[1..]].concat(),
                values: Values::Fp32(values),
            });
            start += length;
        }
        self.call(inputs, |outputs| {
            Ok(outputs[0].try_extract_tensor::<f32>()?.1.to_vec())
        })
    }

    /// `inputs` and the result are in the order of the ports.
    pub fn run_tensors(&mut self, inputs: Vec<Tensor>) -> Result<Vec<Tensor>> {
        let ports = self.ports.clone();
        self.call(inputs, |outputs| {
            ports
                .outputs
                .iter()
                .map(|port| Tensor::from_ort(&outputs[port.name.as_str()], port.datatype))
                .collect()
        })
    }

    /// Runs once on zeros, in the smallest shapes that the ports allow.
    pub(super) fn warm(&mut self) -> Result<()> {
        let zeros = |port: &Port| {
            let shape = Vec::from_iter(
                port.shape
                    .iter()
                    .map(|&size| if size < 0 { 1 } else { size }),
            );
            let count = tensor::count(&shape).ok_or_else(|| {
                Code::TooLarge.because(format!("the input {} is too large to send", port.name))
            })?;
            Ok(Tensor {
                shape,
                values: port.datatype.zeros(count),
            })
        };
        self.run_tensors(self.ports.inputs.iter().map(zeros).collect::<Result<_>>()?)
            .map(drop)
    }

    fn call<T>(
        &mut self,
        inputs: Vec<Tensor>,
        read: impl FnOnce(SessionOutputs<'_>) -> Result<T>,
    ) -> Result<T> {
        let inputs: Vec<SessionInputValue<'_>> = inputs
            .into_iter()
            .map(|input| input.into_ort().map(Into::into))
            .collect::<Result<_>>()?;
        if !self.is_guarded {
            return read(self.session.run(&inputs[..])?);
        }
        let options = Arc::new(RunOptions::new()?);
        let watched = options.clone();
        let watchdog = AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::time::sleep(limits::INFERENCE_TIME).await;
            watched.terminate().is_ok()
        }));
        match self.session.run_with_options(&inputs[..], &options) {
            Err(_) if watchdog.is_finished() => Err(Code::TooLarge.because(format!(
                "the model ran for more than {:?}",
                limits::INFERENCE_TIME
            ))),
            outputs => read(outputs?),
        }
    }
}

impl<R> From<ort::Error<R>> for Error {
    fn from(error: ort::Error<R>) -> Self {
        Code::InvalidModel.because(format!("ONNX Runtime: {error}"))
    }
}
