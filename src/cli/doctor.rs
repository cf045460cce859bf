//! `meltwatch doctor`: trains small models, serves them, and reports where they ran. It needs no
//! database.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::ensure;

use super::terminal::print_line;
use crate::learn::onnx::Export;
use crate::learn::{Processor, Supervisor};
use crate::serving::{Device, PARITY_TOLERANCE, Provider, Runtime, largest_difference};
use crate::simulate::specimens::{self, Specimen};

/// How far the GPU's training loss may be from the CPU's. The two draw different dropout masks, so
/// their losses are similar but not equal.
const RELATIVE_LOSS_TOLERANCE: f64 = 0.5;
const ABSOLUTE_LOSS_TOLERANCE: f64 = 0.1;

const INFERENCE_THREADS: usize = 1;

#[derive(clap::Args)]
pub struct Options {
    /// Where models run. With cuda, it is an error if they do not run on the GPU.
    #[arg(long, env = "MELTWATCH_DEVICE", default_value = "auto")]
    device: Device,
    /// Check VGG16 on the CPU too, which takes about a minute and 5 GB. On a GPU it is always
    /// checked.
    #[arg(long)]
    vgg16: bool,
}

/// Checks each sample model in turn, and fails at the first problem.
pub fn run(options: &Options) -> anyhow::Result<()> {
    let runtime = Runtime::start(options.device)?;
    print_line(&format!(
        "ONNX Runtime is loaded; models run on {}. The models below learn from simulated data.",
        runtime.provider
    ))?;
    if serves_on_gpu(&runtime) && !trains_on_gpu(&runtime) {
        print_line("This binary was built without the feature cuda, so it trains on the CPU.")?;
    }

    let mut specimens = specimens::SMALL.to_vec();
    if options.vgg16 || serves_on_gpu(&runtime) {
        specimens.push(specimens::VGG16);
    }
    for specimen in specimens {
        print_line(&format!("\n{}", specimen.title))?;
        let export = check_training(&runtime, specimen)?;
        check_placement(&runtime, &export)?;
        check_outputs(&runtime, &export)?;
    }
    print_line("\nAll checks passed.")
}

fn serves_on_gpu(runtime: &Runtime) -> bool {
    match runtime.provider {
        Provider::Cpu => false,
        Provider::Cuda => true,
    }
}

fn trains_on_gpu(runtime: &Runtime) -> bool {
    runtime.processor() != Processor::Cpu
}

/// Trains on the CPU, and again on the GPU if that is possible. Returns the last model trained.
fn check_training(runtime: &Runtime, specimen: Specimen) -> anyhow::Result<Export> {
    let on_cpu = train(specimen, Processor::Cpu)?;
    if !specimen.can_train_on_gpu() || !trains_on_gpu(runtime) {
        return Ok(on_cpu.export);
    }

    let on_gpu = train(specimen, runtime.processor())?;
    let tolerance = RELATIVE_LOSS_TOLERANCE * on_cpu.loss + ABSOLUTE_LOSS_TOLERANCE;
    ensure!(
        (on_gpu.loss - on_cpu.loss).abs() < tolerance,
        "the GPU's training loss is far from the CPU's"
    );
    Ok(on_gpu.export)
}

struct TrainedSpecimen {
    export: Export,
    /// The training loss of the last epoch.
    loss: f64,
}

fn train(specimen: Specimen, processor: Processor) -> anyhow::Result<TrainedSpecimen> {
    let started = Instant::now();
    let recorder = LossRecorder {
        last_loss: Mutex::new(f64::NAN),
    };
    let export = specimens::train(specimen, processor, &recorder)?.export;
    let loss = recorder.last_loss.into_inner()?;

    print_line(&format!(
        "  trained on {processor} in {:.2?}, to a loss of {loss:.4}",
        started.elapsed()
    ))?;
    Ok(TrainedSpecimen { export, loss })
}

struct LossRecorder {
    last_loss: Mutex<f64>,
}

impl Supervisor for LossRecorder {
    fn progress(&self, _stage: &'static str, _done: u64, _total: u64) -> crate::error::Result<()> {
        Ok(())
    }

    fn epoch(
        &self,
        _epoch: u32,
        metrics: &[(&str, f64)],
        _checkpoint: &dyn Fn() -> Vec<u8>,
    ) -> crate::error::Result<()> {
        let (_name, training_loss) = metrics[0];
        let mut last_loss = self
            .last_loss
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        *last_loss = training_loss;
        Ok(())
    }
}

/// ONNX Runtime silently runs a node on the CPU if the GPU cannot. This checks that not all did.
fn check_placement(runtime: &Runtime, export: &Export) -> anyhow::Result<()> {
    let placement = runtime.placement(&export.onnx)?;
    for (provider, nodes) in &placement {
        print_line(&format!("  {provider} ran {nodes} nodes"))?;
    }
    if serves_on_gpu(runtime) {
        ensure!(
            placement.contains_key("CUDAExecutionProvider"),
            "no node ran on the GPU"
        );
    }
    Ok(())
}

/// Compares the CPU's outputs with the trainer's, and the GPU's with the CPU's.
fn check_outputs(runtime: &Runtime, export: &Export) -> anyhow::Result<()> {
    let on_cpu = infer(&runtime.on_cpu(), export)?;
    let on_gpu = if serves_on_gpu(runtime) {
        Some(infer(runtime, export)?)
    } else {
        None
    };

    compare("cpu", &on_cpu, "the trainer", &export.outputs)?;
    if let Some(on_gpu) = on_gpu {
        compare("cuda", &on_gpu, "the CPU", &on_cpu.outputs)?;
    }
    Ok(())
}

/// What a runtime made of an export's examples.
struct Inference {
    outputs: Vec<f32>,
    /// The median time of an example that is run alone.
    latency: Duration,
}

fn infer(runtime: &Runtime, export: &Export) -> anyhow::Result<Inference> {
    let mut session = runtime.session(&export.onnx, INFERENCE_THREADS)?;
    let outputs = session.run(&export.examples)?;

    let mut times = Vec::new();
    for example in export.examples.chunks(session.example_length()) {
        let started = Instant::now();
        session.run(example)?;
        times.push(started.elapsed());
    }
    times.sort();
    let latency = times[times.len() / 2];
    Ok(Inference { outputs, latency })
}

fn compare(
    provider: &str,
    inference: &Inference,
    reference: &str,
    reference_outputs: &[f32],
) -> anyhow::Result<()> {
    let latency = inference.latency;
    let difference = largest_difference(&inference.outputs, reference_outputs);
    print_line(&format!(
        "  {provider}: {latency:.1?} an example; outputs within {difference:.1e} of {reference}'s"
    ))?;
    ensure!(
        difference <= PARITY_TOLERANCE,
        "the outputs may differ by at most {PARITY_TOLERANCE:e}"
    );
    Ok(())
}
