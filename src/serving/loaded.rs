//! One model version, warm and behind its queue.

use std::time::{Duration, Instant};

use serde::Deserialize;

use super::{Batcher, Provider, Runtime, Session, Work};
use crate::error::{Code, Error, Result};
use crate::learn::{Card, Kind, onnx};
use crate::store::blobs::Blobs;
use crate::store::models::ModelVersion;
use crate::store::verdicts::ServedBy;
use crate::{emission, porosity};

/// The longest that a batch may hold a thread that also serves connections.
const BRIEF: Duration = Duration::from_millis(2);
const MOST_BRIEF: usize = 64;
const QUEUE: usize = 1024;

pub enum Recipe {
    Porosity(Box<porosity::Recipe>),
    Emission(Box<emission::Recipe>),
}

impl Recipe {
    pub fn porosity(&self) -> Result<&porosity::Recipe> {
        if let Self::Porosity(recipe) = self {
            Ok(recipe)
        } else {
            Err(Error::invalid("model", "is not a porosity model"))
        }
    }

    pub fn emission(&self) -> Result<&emission::Recipe> {
        if let Self::Emission(recipe) = self {
            Ok(recipe)
        } else {
            Err(Error::invalid("model", "is not an emission model"))
        }
    }

    pub fn read(onnx: &[u8]) -> Result<Self> {
        let card: Card<serde_json::Value> = onnx::card(onnx)?;
        if card.format > Card::FORMAT {
            return Err(Code::InvalidModel.because("this model was written by a newer Meltwatch"));
        }
        let recipe = match card.kind {
            Kind::Porosity => Deserialize::deserialize(card.recipe).map(Self::Porosity),
            Kind::Emission => Deserialize::deserialize(card.recipe).map(Self::Emission),
        };
        recipe
            .map_err(|error| Code::InvalidModel.because(format!("the model's recipe does not fit: {error}")))
    }
}

pub struct Loaded {
    pub version: ModelVersion,
    pub served_by: ServedBy,
    pub recipe: Recipe,
    queue: Batcher<Inference>,
}

impl Loaded {
    pub(super) async fn load(runtime: &Runtime, blobs: &Blobs, version: ModelVersion) -> Result<Self> {
        let (onnx, runtime) = (blobs.get(&version.sha256).await?, runtime.clone());
        let served_by = ServedBy {
            name: version.model.clone(),
            version: version.version,
            sha256: version.sha256.clone(),
            run_id: version.run_id,
            provider: runtime.provider.to_string(),
        };
        let warm = tokio::task::spawn_blocking(move || {
            Ok::<_, Error>((Recipe::read(&onnx)?, warm_sessions(&runtime, &onnx)?))
        });
        let (recipe, (sessions, each)) = warm.await.map_err(Error::internal)??;

        let is_brief = each < BRIEF;
        let fitting = |time: Duration| time.div_duration_f64(each) as usize;
        let batch_size = if is_brief {
            fitting(BRIEF).min(MOST_BRIEF)
        } else {
            fitting(Duration::from_millis(500)).clamp(1, 16)
        };
        // A slow model refuses what it could not answer within some seconds.
        let capacity = fitting(Duration::from_secs(10)).clamp(16, QUEUE);
        let workers = sessions.into_iter().map(|session| Inference { session, is_brief });
        Ok(Self {
            queue: Batcher::spawn(&version.model, capacity, batch_size, workers),
            version,
            served_by,
            recipe,
        })
    }

    /// The model's outputs for one or more examples, one after another.
    pub async fn infer(&self, inputs: Vec<f32>) -> Result<Vec<f32>> {
        self.queue.submit(inputs).await
    }
}

/// Warm sessions, and the time that one example takes. A small model gets a session for each core;
/// a large one gets one session, which shares its weights among all cores.
fn warm_sessions(runtime: &Runtime, onnx: &[u8]) -> Result<(Vec<Session>, Duration)> {
    let is_small = onnx.len() < 16 << 20 && runtime.provider == Provider::Cpu;
    let (count, threads) = if is_small { (rayon::current_num_threads().min(8), 1) } else { (1, 0) };
    let (mut sessions, mut each) = (Vec::new(), Duration::MAX);
    for _ in 0..count {
        let session = sessions.push_mut(runtime.session(onnx, threads)?);
        for _ in 0..3 {
            let started = Instant::now();
            session.run(&vec![0.0; session.inputs()])?;
            each = each.min(started.elapsed());
        }
    }
    Ok((sessions, each))
}

struct Inference {
    session: Session,
    is_brief: bool,
}

impl Work for Inference {
    type Item = Vec<f32>;
    type Output = Vec<f32>;

    async fn run(&mut self, items: Vec<Vec<f32>>) -> Result<Vec<Vec<f32>>> {
        let (inputs, length) = (items.concat(), self.session.inputs());
        let examples = inputs.len() / length;
        let mut run = || self.session.run(&inputs);
        // For a small model, handing over to another thread would cost more than running it.
        let outputs =
            if self.is_brief && examples <= MOST_BRIEF { run() } else { tokio::task::block_in_place(run) }?;
        let (width, mut outputs) = (outputs.len() / examples.max(1), outputs.into_iter());
        Ok(items.iter().map(|item| outputs.by_ref().take(item.len() / length * width).collect()).collect())
    }
}
