//! One model version, warm and behind its queue.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Batcher, ModelRecipe, Ports, Provider, Runtime, Session, Tensor, Values, Work};
use crate::error::{Code, Error, Result};
use crate::store::Store;
use crate::store::models::ModelVersion;
use crate::store::verdicts::ServedBy;

/// The longest that a batch may hold a thread that also serves connections.
const BRIEF: Duration = Duration::from_millis(2);
const MOST_BRIEF: usize = 64;
const QUEUE: usize = 1024;

pub struct LoadedModel {
    pub version: ModelVersion,
    pub served_by: ServedBy,
    pub recipe: ModelRecipe,
    pub ports: Arc<Ports>,
    queue: Batcher<Inference>,
}

impl LoadedModel {
    pub(super) async fn load(
        runtime: &Runtime,
        store: &Store,
        version: ModelVersion,
    ) -> Result<Self> {
        let ((onnx, recipe), runtime, is_uploaded) = (
            ModelRecipe::of(store, &version).await?,
            runtime.clone(),
            version.uploaded,
        );
        let served_by = ServedBy {
            name: version.model.clone(),
            version: version.version,
            sha256: version.onnx()?.clone(),
            run_id: version.run_id,
            provider: runtime.provider.to_string(),
        };
        let is_plain = matches!(recipe, ModelRecipe::Plain);
        let warm = tokio::task::spawn_blocking(move || {
            warm_sessions(&runtime, &onnx, is_uploaded, is_plain)
        });
        let (sessions, each) = warm.await.map_err(Error::internal)??;

        let fitting = |time: Duration| time.div_duration_f64(each) as usize;
        let batch_size = if each < BRIEF {
            fitting(BRIEF).min(MOST_BRIEF)
        } else {
            fitting(Duration::from_millis(500)).clamp(1, 16)
        };
        // A slow model refuses what it could not answer within some seconds.
        let capacity = fitting(Duration::from_secs(10)).clamp(16, QUEUE);
        // How long a graph from elsewhere takes may depend on its inputs.
        let (ports, is_brief) = (sessions[0].ports.clone(), each < BRIEF && !is_uploaded);
        let workers = sessions
            .into_iter()
            .map(|session| Inference { session, is_brief });
        Ok(Self {
            queue: Batcher::spawn(&version.model, capacity, batch_size, workers),
            version,
            served_by,
            recipe,
            ports,
        })
    }

    /// The model's outputs for one or more examples, one after another.
    pub async fn infer(&self, inputs: Vec<f32>) -> Result<Vec<f32>> {
        match self.queue.submit(Payload::Rows(inputs)).await?? {
            Payload::Rows(outputs) => Ok(outputs),
            Payload::Tensors(_) => unreachable!("rows are answered with rows"),
        }
    }

    /// `inputs` and the result are in the order of the ports.
    pub async fn infer_tensors(&self, mut inputs: Vec<Tensor>) -> Result<Vec<Tensor>> {
        self.ports
            .inputs
            .iter()
            .zip(&inputs)
            .try_for_each(|(port, tensor)| port.check(tensor))?;
        // A model of our own treats each example by itself, so its callers can share a run.
        if let (
            false,
            [
                Tensor {
                    shape,
                    values: Values::Fp32(rows),
                },
            ],
            [output],
        ) = (
            self.version.uploaded,
            &mut inputs[..],
            &self.ports.outputs[..],
        ) {
            let values = Values::Fp32(self.infer(std::mem::take(rows)).await?);
            return Ok(vec![Tensor {
                shape: [&shape[..1], &output.shape[1..]].concat(),
                values,
            }]);
        }
        match self.queue.submit(Payload::Tensors(inputs)).await? {
            Ok(Payload::Tensors(outputs)) => Ok(outputs),
            Ok(Payload::Rows(_)) => unreachable!("tensors are answered with tensors"),
            Err(error) if error.code == Code::InvalidModel => {
                Err(Error::invalid("inputs", error.detail))
            }
            Err(error) => Err(error),
        }
    }
}

/// Warm sessions, and the time that one example takes. A small model gets a session for each core;
/// a large one gets one session, which shares its weights among all cores.
fn warm_sessions(
    runtime: &Runtime,
    onnx: &[u8],
    is_uploaded: bool,
    is_plain: bool,
) -> Result<(Vec<Session>, Duration)> {
    let is_small = onnx.len() < 16 << 20 && runtime.provider == Provider::Cpu;
    let (count, threads) = if is_small {
        (rayon::current_num_threads().min(8), 1)
    } else {
        (1, 0)
    };
    let (mut sessions, mut each) = (Vec::new(), Duration::MAX);
    for _ in 0..count {
        let session = sessions.push_mut(runtime.session(onnx, threads)?.guarded(is_uploaded));
        for _ in 0..3 {
            let started = Instant::now();
            match session.warm() {
                // Zeros of the smallest shape are not what every graph can take.
                Err(error) if is_plain && error.code == Code::InvalidModel => {}
                warmed => warmed?,
            }
            each = each.min(started.elapsed());
        }
    }
    Ok((sessions, each))
}

struct Inference {
    session: Session,
    is_brief: bool,
}

/// Rows of several callers run as one batch. Tensors run alone: nothing says that their examples are independent.
enum Payload {
    Rows(Vec<f32>),
    Tensors(Vec<Tensor>),
}

impl Payload {
    fn rows(&self) -> &[f32] {
        if let Self::Rows(rows) = self {
            rows
        } else {
            &[]
        }
    }

    fn values(&self) -> usize {
        match self {
            Self::Rows(rows) => rows.len(),
            Self::Tensors(tensors) => tensors.iter().map(|tensor| tensor.values.count()).sum(),
        }
    }
}

impl Work for Inference {
    type Item = Payload;
    type Output = Result<Payload>;

    async fn run(&mut self, items: Vec<Payload>) -> Result<Vec<Self::Output>> {
        // For a small model, handing over to another thread would cost more than running it.
        if self.is_brief
            && items.iter().map(Payload::values).sum::<usize>()
                <= MOST_BRIEF * self.session.inputs()
        {
            return self.answer(items);
        }
        tokio::task::block_in_place(|| self.answer(items))
    }
}

impl Inference {
    fn answer(&mut self, items: Vec<Payload>) -> Result<Vec<Result<Payload>>> {
        let inputs = Vec::from_iter(items.iter().map(Payload::rows)).concat();
        let outputs = self.session.run(&inputs)?;
        let (total, mut outputs) = (outputs.len(), outputs.into_iter());
        let answer = |item| match item {
            Payload::Rows(rows) => Ok(Payload::Rows(
                outputs
                    .by_ref()
                    .take(rows.len() * total / inputs.len().max(1))
                    .collect(),
            )),
            Payload::Tensors(tensors) => self.session.run_tensors(tensors).map(Payload::Tensors),
        };
        Ok(items.into_iter().map(answer).collect())
    }
}
