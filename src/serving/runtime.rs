//! ONNX Runtime, and sessions that take and give plain rows of numbers.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, ensure};
use ort::environment::Environment;
use ort::session::builder::SessionBuilder;
use serde::Deserialize;

use super::Session;
use crate::error::{Code, Result};
use crate::learn::Processor;
use crate::learn::onnx::Export;
use crate::provision::onnxruntime;

/// How far ONNX Runtime's outputs may lie from the trainer's.
pub const TOLERANCE: f32 = 1e-4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Device {
    /// CUDA where it works, and otherwise the CPU.
    Auto,
    Cpu,
    /// CUDA, or an error.
    Cuda,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Provider {
    Cpu,
    Cuda,
}

#[derive(Clone)]
pub struct Runtime {
    environment: Environment,
    pub provider: Provider,
}

impl Runtime {
    /// Loads the library, which a process can do once.
    pub fn start(device: Device) -> anyhow::Result<Self> {
        let has_driver = onnxruntime::has_nvidia_driver();
        ensure!(
            has_driver || device != Device::Cuda,
            "--device cuda needs an NVIDIA driver, and this machine has none"
        );
        let try_cuda = has_driver && device != Device::Cpu;
        let library = match onnxruntime::library(try_cuda) {
            Err(error) if try_cuda && device == Device::Auto => {
                tracing::warn!("{error:#}");
                onnxruntime::library(false)?
            }
            library => library?,
        };
        let builder = ort::init_from(&library)
            .with_context(|| format!("cannot load ONNX Runtime from {}", library.display()))?;
        let cpu = Self {
            environment: builder
                .with_name("meltwatch")
                .with_telemetry(false)
                .build()?,
            provider: Provider::Cpu,
        };
        if !try_cuda {
            return Ok(cpu);
        }
        let cuda = Self {
            provider: Provider::Cuda,
            ..cpu.clone()
        };
        match cuda.try_a_convolution() {
            Ok(()) => Ok(cuda),
            Err(error) if device == Device::Cuda => Err(error)
                .context("CUDA cannot be used; it needs CUDA 13 and cuDNN 9 on the library path"),
            Err(error) => {
                tracing::warn!("serving on the CPU, because CUDA cannot be used: {error}");
                Ok(cpu)
            }
        }
    }

    /// Where convolutional networks train on this machine.
    pub fn processor(&self) -> Processor {
        Processor::best(self.provider == Provider::Cuda)
    }

    pub fn on_cpu(&self) -> Self {
        Self {
            provider: Provider::Cpu,
            ..self.clone()
        }
    }

    pub fn session(&self, onnx: &[u8], threads: usize) -> Result<Session> {
        Session::new(self.builder(threads)?, onnx)
    }

    /// Checks that this runtime reproduces the trainer's outputs, and returns the difference.
    pub fn check_parity(&self, export: &Export) -> Result<f32> {
        let difference = difference(
            &self.session(&export.onnx, 0)?.run(&export.examples)?,
            &export.outputs,
        );
        if difference <= TOLERANCE {
            return Ok(difference);
        }
        Err(Code::InvalidModel.because(format!(
            "ONNX Runtime's outputs differ from the trainer's by {difference:e}, more than {TOLERANCE:e}"
        )))
    }

    /// How many nodes each execution provider ran, according to ONNX Runtime's own profile.
    pub fn placement(&self, onnx: &[u8]) -> Result<BTreeMap<String, usize>> {
        #[derive(Deserialize)]
        struct Span {
            #[serde(default)]
            args: BTreeMap<String, serde_json::Value>,
        }
        let folder = tempfile::tempdir()?;
        let mut session = Session::new(
            self.builder(1)?
                .with_profiling(folder.path().join("profile"))?,
            onnx,
        )?;
        session.run(&vec![0.0; session.inputs()])?;
        let spans: Vec<Span> = serde_json::from_slice(&std::fs::read(Path::new(
            &session.session.end_profiling()?,
        ))?)?;
        let mut nodes = BTreeMap::new();
        for provider in spans
            .iter()
            .filter_map(|span| span.args.get("provider")?.as_str())
        {
            *nodes.entry(provider.to_owned()).or_default() += 1;
        }
        Ok(nodes)
    }

    /// `threads` of 0 means all cores.
    fn builder(&self, threads: usize) -> Result<SessionBuilder> {
        let builder = SessionBuilder::new(&self.environment)?
            .with_intra_threads(threads)?
            .with_intra_op_spinning(false)?
            // The runtime's own format would slip past the checks that uploads get.
            .with_config_entry("session.load_model_format", "ONNX")?;
        Ok(match self.provider {
            Provider::Cpu => builder,
            // Without `error_on_failure`, a failed registration passes for success. TF32 would
            // shift outputs past the tolerance.
            Provider::Cuda => builder.with_execution_providers([ort::ep::CUDA::default()
                .with_tf32(false)
                .with_conv_algorithm_search(ort::ep::cuda::ConvAlgorithmSearch::Heuristic)
                .build()
                .error_on_failure()])?,
        })
    }

    /// Registering the provider does not prove that cuDNN loads.
    fn try_a_convolution(&self) -> Result<()> {
        let mut graph = crate::learn::onnx::Graph::default();
        let (x, kernel) = (
            graph.input("x", &[1, 3, 3]),
            graph.constant(&[1, 1, 3, 3], &[1.0; 9]),
        );
        let y = graph.node("Conv", &[&x, &kernel], []);
        let y = graph.node("Flatten", &[&y], []);
        self.check_parity(&Export {
            onnx: graph.finish(&y, "y", 1, &())?,
            examples: vec![1.0; 9],
            outputs: vec![9.0],
        })
        .map(drop)
    }
}

/// The largest difference, relative where the expected value is beyond ±1. NaN counts as infinite.
pub fn difference(found: &[f32], expected: &[f32]) -> f32 {
    let differences = found
        .iter()
        .zip(expected)
        .map(|(found, expected)| (found - expected).abs() / expected.abs().max(1.0));
    let unmatched = if found.len() == expected.len() {
        0.0
    } else {
        f32::INFINITY
    };
    differences
        .map(|difference| {
            if difference.is_nan() {
                f32::INFINITY
            } else {
                difference
            }
        })
        .fold(unmatched, f32::max)
}
