//! The workers behind a model's queue, and how large their batches may be.
//!
//! The sizes follow from the time that one example takes, which is measured while warming up.

use std::time::{Duration, Instant};

use super::runtime::ALL_CORES;
use super::{BatchWorker, Inputs, Provider, Runtime, Session, Tensor};
use crate::error::{Code, Result};
use crate::platform;

/// A model with a smaller file gets a session for each core.
const SMALL_MODEL_BYTES: usize = 16 << 20;
const MAX_SESSIONS: usize = 8;
const WARM_UP_RUNS: usize = 3;

/// The longest that a batch may run inline, on a thread that also serves connections. A model is
/// fast if one example takes less than this.
const INLINE_TIME: Duration = Duration::from_millis(2);
const MAX_FAST_BATCH: usize = 64;
/// How long the batch of a slow model should take.
const SLOW_BATCH_TIME: Duration = Duration::from_millis(500);
const MAX_SLOW_BATCH: usize = 16;

/// A queue holds about this much work, and refuses more.
const QUEUE_TIME: Duration = Duration::from_secs(10);
const MIN_QUEUE_CAPACITY: usize = 16;
const MAX_QUEUE_CAPACITY: usize = 1024;

/// How much is known about a graph.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// Meltwatch trained it. It treats each example by itself, and always takes the same time.
    Trained,
    /// It was uploaded with a recipe, so it takes floats of known shapes.
    UploadedWithRecipe,
    /// It was uploaded without a recipe, and may do anything.
    Uploaded,
}

/// A model's sessions, warmed up and timed.
pub struct WarmSessions {
    pub sessions: Vec<Session>,
    origin: Origin,
    example_time: Duration,
}

impl WarmSessions {
    /// A small model gets a single-threaded session for each core. A large one gets one session
    /// that uses all cores, so that its weights are in memory only once.
    pub fn new(runtime: &Runtime, onnx: &[u8], origin: Origin) -> Result<Self> {
        let is_small = onnx.len() < SMALL_MODEL_BYTES && runtime.provider == Provider::Cpu;
        let (count, threads) = if is_small {
            (rayon::current_num_threads().min(MAX_SESSIONS), 1)
        } else {
            (1, ALL_CORES)
        };

        let mut sessions = Vec::new();
        let mut example_time = Duration::MAX;
        for _ in 0..count {
            let is_uploaded = origin != Origin::Trained;
            let mut session = runtime.session_of_version(onnx, threads, is_uploaded)?;
            for _ in 0..WARM_UP_RUNS {
                example_time = example_time.min(time_warm_up(&mut session, origin)?);
            }
            sessions.push(session);
        }
        // Loading a graph takes several times the memory that its session keeps.
        platform::trim_c_heap();
        Ok(Self {
            sessions,
            origin,
            example_time,
        })
    }

    pub fn batch_size(&self) -> usize {
        if self.is_fast() {
            self.examples_within(INLINE_TIME).min(MAX_FAST_BATCH)
        } else {
            self.examples_within(SLOW_BATCH_TIME)
                .clamp(1, MAX_SLOW_BATCH)
        }
    }

    pub fn queue_capacity(&self) -> usize {
        self.examples_within(QUEUE_TIME)
            .clamp(MIN_QUEUE_CAPACITY, MAX_QUEUE_CAPACITY)
    }

    pub fn into_workers(self) -> impl Iterator<Item = Inference> {
        // An uploaded graph that is fast on zeros may be slow on other inputs.
        let may_run_inline = self.is_fast() && self.origin == Origin::Trained;
        self.sessions.into_iter().map(move |session| Inference {
            session,
            may_run_inline,
        })
    }

    fn is_fast(&self) -> bool {
        self.example_time < INLINE_TIME
    }

    fn examples_within(&self, time: Duration) -> usize {
        time.div_duration_f64(self.example_time) as usize
    }
}

fn time_warm_up(session: &mut Session, origin: Origin) -> Result<Duration> {
    let started = Instant::now();
    if let Err(error) = session.warm_up() {
        // An unknown graph may reject zeros of the smallest shape, and still work on real inputs.
        let is_excused = origin == Origin::Uploaded && error.code == Code::InvalidModel;
        if !is_excused {
            return Err(error);
        }
    }
    Ok(started.elapsed())
}

/// The outputs for one [`Payload`], of the same kind.
pub enum Answer {
    Rows(Vec<f32>),
    Tensors(Vec<Tensor>),
}

/// The inputs of one request.
pub enum Payload {
    /// Independent examples. The rows of all requests in a batch share one run.
    Rows(Vec<f32>),
    /// Tensors whose examples may depend on each other. They get a run of their own.
    Tensors(Inputs),
}

impl Payload {
    fn rows(&self) -> &[f32] {
        match self {
            Self::Rows(rows) => rows,
            Self::Tensors(_) => &[],
        }
    }

    fn value_count(&self) -> usize {
        match self {
            Self::Rows(rows) => rows.len(),
            Self::Tensors(tensors) => tensors
                .iter()
                .flatten()
                .map(|tensor| tensor.values.count())
                .sum(),
        }
    }
}

/// A worker that runs batches on one session.
pub struct Inference {
    session: Session,
    may_run_inline: bool,
}

impl BatchWorker for Inference {
    type Item = Payload;
    type Output = Result<Answer>;

    async fn run(&mut self, requests: Vec<Payload>) -> Result<Vec<Self::Output>> {
        // For a small batch of a fast model, moving to another thread costs more than the run.
        if self.may_run_inline && self.is_small(&requests) {
            self.run_batch(requests)
        } else {
            tokio::task::block_in_place(|| self.run_batch(requests))
        }
    }
}

impl Inference {
    /// A request may hold many examples, so the number of requests does not tell.
    fn is_small(&self, requests: &[Payload]) -> bool {
        let values: usize = requests.iter().map(Payload::value_count).sum();
        values <= MAX_FAST_BATCH * self.session.example_length()
    }

    fn run_batch(&mut self, requests: Vec<Payload>) -> Result<Vec<Result<Answer>>> {
        let all_rows: Vec<&[f32]> = requests.iter().map(Payload::rows).collect();
        let inputs = all_rows.concat();
        let outputs = self.session.run(&inputs)?;

        let mut remaining = outputs.as_slice();
        let respond = |request| match request {
            Payload::Rows(rows) => {
                // A request has the same share of the outputs as of the inputs.
                let length = rows.len() * outputs.len() / inputs.len().max(1);
                let (own, rest) = remaining.split_at(length);
                remaining = rest;
                Ok(Answer::Rows(own.to_vec()))
            }
            Payload::Tensors(tensors) => self.session.run_tensors(tensors).map(Answer::Tensors),
        };
        Ok(requests.into_iter().map(respond).collect())
    }
}
