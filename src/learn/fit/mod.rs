//! The one fit loop.
//!
//! All randomness of an epoch derives from the seed and the epoch's number, so a fit that resumes
//! from a checkpoint ends with the same weights as one that never stopped.

use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::optimiser::Step;
use super::{Engine, Network, Optimiser, Random, checkpoint, random};
use crate::error::{Code, Result, within};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Schedule {
    Constant,
    /// Rises over the first twentieth of the steps, then falls to zero along a cosine.
    Cosine,
}

/// How to fit a network.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    pub epochs: u32,
    pub batch_size: usize,
    pub optimiser: Optimiser,
    pub learning_rate: f64,
    pub schedule: Schedule,
    pub weight_decay: f64,
    /// Keep the weights of the lowest validation loss, and stop after this many epochs without a
    /// lower one. With 0, the last epoch's weights are kept.
    pub patience: u32,
}

impl Plan {
    pub fn check(&self) -> Result<()> {
        within("fit.epochs", self.epochs, 1..=10_000)?;
        within("fit.batch_size", self.batch_size, 1..=4096)?;
        within("fit.learning_rate", self.learning_rate, 1e-9..=1.0)?;
        within("fit.weight_decay", self.weight_decay, 0.0..=1.0)
    }

    fn step(&self, number: u64, total: u64) -> Step {
        let done = number as f64 / (total + 1) as f64;
        let share = match self.schedule {
            Schedule::Constant => 1.0,
            Schedule::Cosine => (20.0 * done).min(0.5 + 0.5 * (std::f64::consts::PI * done).cos()),
        };
        Step {
            number,
            rate: (self.learning_rate * share) as f32,
            weight_decay: self.weight_decay as f32,
        }
    }
}

/// What a network is to learn. Examples are known by their numbers.
pub trait Objective: Send + Sync {
    /// One epoch's examples, in order. Every epoch has as many.
    fn epoch(&self, random: &mut Random) -> Vec<usize>;

    fn validation(&self) -> &[usize];

    /// Writes an example's inputs. `random` is given while training, for augmentation.
    fn load(&self, example: usize, inputs: &mut [f32], random: Option<&mut Random>);

    /// The mean loss of a batch. Replaces each output by the loss's gradient with respect to it.
    fn loss(&self, examples: &[usize], outputs: &mut [f32]) -> f64;
}

/// Whoever waits for long work: shown its progress, able to stop it, and keeping its checkpoints.
pub trait Supervisor: Sync {
    /// An error stops the work.
    fn progress(&self, stage: &'static str, done: u64, total: u64) -> Result<()>;

    /// Asks the same as [`Self::progress`], with nothing to report.
    fn keep_going(&self) -> Result<()> {
        Ok(())
    }

    /// The losses of a finished epoch, counted from 1. `checkpoint` is called if one is due.
    fn epoch(
        &self,
        _epoch: u32,
        _metrics: &[(&str, f64)],
        _checkpoint: &dyn Fn() -> Vec<u8>,
    ) -> Result<()> {
        Ok(())
    }

    fn checkpoint(&self) -> Result<Option<Vec<u8>>> {
        Ok(None)
    }
}

pub struct Unsupervised;

impl Supervisor for Unsupervised {
    fn progress(&self, _: &'static str, _: u64, _: u64) -> Result<()> {
        Ok(())
    }
}

pub struct Learner<O> {
    pub engine: Engine,
    pub objective: O,
    seed: u64,
    pub(super) best: Option<Best>,
}

pub(super) struct Best {
    pub epoch: u32,
    pub loss: f64,
    pub weights: Vec<f32>,
}

impl<O: Objective> Learner<O> {
    pub fn new(engine: Engine, objective: O, seed: u64) -> Self {
        Self {
            engine,
            objective,
            seed,
            best: None,
        }
    }

    pub fn into_network(self) -> Network {
        self.engine.network
    }

    /// The outputs for `examples`, one after another. `keep_going` is asked between batches.
    pub fn predict(
        &mut self,
        examples: &[usize],
        keep_going: &dyn Fn() -> Result<()>,
    ) -> Result<Vec<f32>> {
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        for batch in examples.chunks(32) {
            keep_going()?;
            self.load(batch, &mut inputs, None);
            outputs.extend(self.engine.predict(&inputs));
        }
        Ok(outputs)
    }

    fn load(&self, batch: &[usize], inputs: &mut Vec<f32>, mut random: Option<&mut Random>) {
        let length = self.engine.network.architecture.inputs();
        inputs.resize(batch.len() * length, 0.0);
        for (&example, inputs) in batch.iter().zip(inputs.chunks_exact_mut(length)) {
            self.objective.load(example, inputs, random.as_deref_mut());
        }
    }

    fn is_done(&self, plan: &Plan, epoch: u32) -> bool {
        self.best
            .as_ref()
            .is_some_and(|best| epoch - best.epoch > plan.patience)
    }

    /// The training loss and, where there are examples for it, the validation loss.
    fn run_epoch(
        &mut self,
        plan: &Plan,
        epoch: u32,
        advance: &dyn Fn(usize) -> Result<()>,
    ) -> Result<(f64, Option<f64>)> {
        let mut random = random(self.seed, &[u64::from(epoch)]);
        let examples = self.objective.epoch(&mut random);
        let steps = examples.len().div_ceil(plan.batch_size) as u64;
        let (mut inputs, mut total) = (Vec::new(), 0.0);
        for (batch, number) in examples
            .chunks(plan.batch_size)
            .zip(u64::from(epoch - 1) * steps + 1..)
        {
            self.load(batch, &mut inputs, Some(&mut random));
            let mut outputs = self.engine.forward(&inputs, &mut random);
            total += self.objective.loss(batch, &mut outputs) * batch.len() as f64;
            if !total.is_finite() {
                return Err(Code::UnfitData
                    .because(format!(
                        "the loss diverged in epoch {epoch}; lower the rate"
                    ))
                    .in_field("fit.learning_rate"));
            }
            self.engine
                .learn(&outputs, plan.step(number, steps * u64::from(plan.epochs)));
            advance(batch.len())?;
        }

        let held_out = self.objective.validation().to_vec();
        let mut outputs = self.predict(&held_out, &|| advance(0))?;
        let validation =
            (!held_out.is_empty()).then(|| self.objective.loss(&held_out, &mut outputs));
        if let Some(loss) = validation
            && plan.patience > 0
            && self.best.as_ref().is_none_or(|best| loss < best.loss)
        {
            self.best = Some(Best {
                epoch,
                loss,
                weights: self.engine.network.weights.clone(),
            });
        }
        Ok((total / examples.len() as f64, validation))
    }
}

/// Fits all `learners` side by side, epoch by epoch, and reports their mean losses.
pub fn fit<O: Objective>(
    learners: &mut [Learner<O>],
    plan: &Plan,
    supervisor: &dyn Supervisor,
) -> Result<()> {
    let finished = supervisor
        .checkpoint()?
        .map_or(Ok(0), |bytes| checkpoint::restore(learners, &bytes))?;
    let per_epoch: u64 = learners
        .iter()
        .map(|learner| learner.objective.epoch(&mut random(0, &[])).len() as u64)
        .sum();
    for epoch in finished + 1..=plan.epochs {
        let seen = AtomicU64::new(per_epoch * u64::from(epoch - 1));
        let advance = |examples: usize| {
            let done = seen.fetch_add(examples as u64, Ordering::Relaxed) + examples as u64;
            supervisor.progress("training", done, per_epoch * u64::from(plan.epochs))
        };
        let active = learners
            .par_iter_mut()
            .with_max_len(1)
            .filter(|learner| !learner.is_done(plan, epoch));
        let losses: Vec<_> = active
            .map(|learner| learner.run_epoch(plan, epoch, &advance))
            .collect::<Result<_>>()?;
        if losses.is_empty() {
            break;
        }
        let mean = |loss: fn(&(f64, Option<f64>)) -> Option<f64>| {
            Some(losses.iter().map(loss).sum::<Option<f64>>()? / losses.len() as f64)
        };
        let means = [
            ("train/loss", mean(|losses| Some(losses.0))),
            ("validation/loss", mean(|losses| losses.1)),
        ];
        let metrics: Vec<_> = means
            .into_iter()
            .filter_map(|(name, mean)| Some((name, mean?)))
            .collect();
        supervisor.epoch(epoch, &metrics, &|| checkpoint::save(learners, epoch))?;
    }
    for learner in learners {
        if let Some(best) = learner.best.take() {
            learner.engine.network.weights = best.weights;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests;
