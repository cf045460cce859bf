//! `meltwatch doctor`: trains small models, serves them, and says where they ran. It needs no database.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::ensure;

use super::say;
use crate::learn::onnx::Export;
use crate::learn::{ModelKind, Processor, Supervisor};
use crate::serving::{Device, Provider, Runtime, TOLERANCE, difference};
use crate::simulate::specimens;

#[derive(clap::Args)]
pub struct Options {
    /// With cuda, anything short of running on the GPU is an error.
    #[arg(long, env = "MELTWATCH_DEVICE", default_value = "auto")]
    device: Device,
    /// Check VGG16 on the CPU too, which takes about a minute and 5 GB. On a GPU it is always checked.
    #[arg(long)]
    vgg16: bool,
}

pub fn run(options: &Options) -> anyhow::Result<()> {
    let runtime = Runtime::start(options.device)?;
    say(&format!(
        "ONNX Runtime is loaded; models run on {}. The models below learn from simulated data.",
        runtime.provider
    ))?;
    if runtime.provider == Provider::Cuda && runtime.processor() == Processor::Cpu {
        say("This binary was built without the feature cuda, so it trains on the CPU.")?;
    }
    let with_vgg16 = options.vgg16 || runtime.provider == Provider::Cuda;
    for specimen in specimens::SMALL
        .into_iter()
        .chain(with_vgg16.then_some(specimens::VGG16))
    {
        say(&format!("\n{}", specimen.0))?;
        let (mut export, loss) = train(specimen, Processor::Cpu)?;
        if specimen.1 == ModelKind::Porosity && runtime.processor() != Processor::Cpu {
            let own_loss;
            (export, own_loss) = train(specimen, runtime.processor())?;
            // Dropout draws differently on each, so the losses are alike and not equal.
            ensure!(
                (own_loss - loss).abs() < 0.5 * loss + 0.1,
                "the GPU's training loss is far from the CPU's"
            );
        }
        examine(&runtime, &export)?;
    }
    say("\nAll checks passed.")
}

/// Notes the last epoch's training loss.
struct LastLoss(Mutex<f64>);

impl Supervisor for LastLoss {
    fn progress(&self, _: &'static str, _: u64, _: u64) -> crate::error::Result<()> {
        Ok(())
    }

    fn epoch(
        &self,
        _: u32,
        metrics: &[(&str, f64)],
        _: &dyn Fn() -> Vec<u8>,
    ) -> crate::error::Result<()> {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = metrics[0].1;
        Ok(())
    }
}

fn train(specimen: specimens::Specimen, processor: Processor) -> anyhow::Result<(Export, f64)> {
    let (started, last) = (Instant::now(), LastLoss(Mutex::new(f64::NAN)));
    let export = specimens::train(specimen, processor, &last)?.export;
    let loss = last.0.into_inner()?;
    say(&format!(
        "  trained on {processor} in {:.2?}, to a loss of {loss:.4}",
        started.elapsed()
    ))?;
    Ok((export, loss))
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
    let mut results = vec![(
        "cpu",
        time,
        "the trainer",
        difference(&on_cpu, &export.outputs),
    )];
    if runtime.provider == Provider::Cuda {
        let (on_gpu, time) = serve(runtime, export)?;
        results.push(("cuda", time, "the CPU", difference(&on_gpu, &on_cpu)));
    }
    for (provider, time, reference, difference) in results {
        say(&format!(
            "  {provider}: {time:.1?} an example; outputs within {difference:.1e} of {reference}'s"
        ))?;
        ensure!(
            difference <= TOLERANCE,
            "the outputs may differ by at most {TOLERANCE:e}"
        );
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
