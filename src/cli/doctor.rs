//! `meltwatch doctor`: trains small models, serves them, and says where they ran. It needs no database.

use std::time::{Duration, Instant};

use anyhow::ensure;

use super::say;
use crate::learn::onnx::Export;
use crate::serving::{Device, Provider, Runtime, TOLERANCE, difference};
use crate::simulate::specimens;

#[derive(clap::Args)]
pub struct Options {
    /// With cuda, anything short of running on the GPU is an error.
    #[arg(long, env = "MELTWATCH_DEVICE", default_value = "auto")]
    device: Device,
}

pub fn run(options: &Options) -> anyhow::Result<()> {
    let runtime = Runtime::start(options.device)?;
    say(&format!(
        "ONNX Runtime is loaded; models run on {}. The models below learn from simulated data.",
        runtime.provider
    ))?;
    for (name, train) in specimens::ALL {
        let started = Instant::now();
        let export = train()?.export;
        say(&format!("\n{name}\n  trained on cpu in {:.2?}", started.elapsed()))?;
        examine(&runtime, &export)?;
    }
    say("\nAll checks passed.")
}

fn examine(runtime: &Runtime, export: &Export) -> anyhow::Result<()> {
    let placement = runtime.placement(&export.onnx)?;
    for (provider, nodes) in &placement {
        say(&format!("  {provider} ran {nodes} nodes"))?;
    }
    ensure!(
        runtime.provider == Provider::Cpu || placement.contains_key("CUDAExecutionProvider"),
        "no node ran on the GPU"
    );

    let (on_cpu, time) = serve(&runtime.on_cpu(), export)?;
    let mut results = vec![("cpu", time, "the trainer", difference(&on_cpu, &export.outputs))];
    if runtime.provider == Provider::Cuda {
        let (on_gpu, time) = serve(runtime, export)?;
        results.push(("cuda", time, "the CPU", difference(&on_gpu, &on_cpu)));
    }
    for (provider, time, reference, difference) in results {
        say(&format!(
            "  {provider}: {time:.1?} an example; outputs within {difference:.1e} of {reference}'s"
        ))?;
        ensure!(difference <= TOLERANCE, "the outputs may differ by at most {TOLERANCE:e}");
    }
    Ok(())
}

/// The outputs for the export's examples, and the median time of one example alone.
fn serve(runtime: &Runtime, export: &Export) -> anyhow::Result<(Vec<f32>, Duration)> {
    let mut session = runtime.session(&export.onnx, 1)?;
    let outputs = session.run(&export.examples)?;
    let mut times = Vec::new();
    for example in export.examples.chunks(session.inputs()) {
        let started = Instant::now();
        session.run(example)?;
        times.push(started.elapsed());
    }
    times.sort();
    Ok((outputs, times[times.len() / 2]))
}
