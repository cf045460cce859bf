//! One network in training, and the work that it does in an epoch.

use super::plan::TrainingPlan;
use crate::error::{Code, Result};
use crate::learn::{Engine, Network, Random, random};

/// How many examples are loaded and run at a time outside of training.
const PREDICTION_BATCH_SIZE: usize = 32;

/// The examples that a network learns from, and its loss function. Examples are identified by
/// their indices.
pub trait Objective: Send + Sync {
    /// Draws the training examples of one epoch, in order. Every epoch must have equally many.
    fn epoch(&self, random: &mut Random) -> Vec<usize>;

    /// The examples on which the validation loss is measured. There may be none.
    fn validation(&self) -> &[usize];

    /// Writes an example's values to `inputs`. While training, `random` is given for augmentation.
    fn load(&self, example: usize, inputs: &mut [f32], random: Option<&mut Random>);

    /// Returns the mean loss of a batch, and overwrites each output with the gradient of that loss
    /// with respect to the output.
    fn loss(&self, examples: &[usize], outputs: &mut [f32]) -> f64;
}

/// A network together with the objective that it is trained on.
pub struct Learner<O> {
    pub engine: Engine,
    pub objective: O,
    seed: u64,
    /// Only set if the plan asks for early stopping and there are validation examples.
    pub(super) best: Option<BestEpoch>,
}

/// The epoch with the lowest validation loss so far.
pub(super) struct BestEpoch {
    pub epoch: u32,
    pub loss: f64,
    pub weights: Vec<f32>,
}

/// A learner's mean losses in one epoch.
pub(super) struct EpochLosses {
    pub training: f64,
    /// `None` if the objective has no validation examples.
    pub validation: Option<f64>,
}

impl<O: Objective> Learner<O> {
    /// `seed` decides the order of the examples, their augmentation and the dropout.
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

    /// Computes the outputs for `examples`, one example after another. `check_cancelled` is called
    /// before each batch.
    pub fn predict(
        &mut self,
        examples: &[usize],
        check_cancelled: &dyn Fn() -> Result<()>,
    ) -> Result<Vec<f32>> {
        let mut inputs = Vec::new();
        let mut outputs = Vec::new();
        for batch in examples.chunks(PREDICTION_BATCH_SIZE) {
            check_cancelled()?;
            self.load_batch(batch, &mut inputs, None);
            outputs.extend(self.engine.predict(&inputs));
        }
        Ok(outputs)
    }

    pub(super) fn examples_per_epoch(&self) -> u64 {
        // Every epoch has equally many, so any seed will do.
        self.objective.epoch(&mut random(0, &[])).len() as u64
    }

    /// Whether, at the start of `epoch`, the validation loss has not improved for too long.
    pub(super) fn has_stopped_early(&self, plan: &TrainingPlan, epoch: u32) -> bool {
        match &self.best {
            Some(best) => epoch - best.epoch > plan.patience,
            None => false,
        }
    }

    /// Trains for one epoch, counted from 1, and then validates. `add_progress` is called with the
    /// size of each finished training batch, and an error from it stops the epoch.
    pub(super) fn run_epoch(
        &mut self,
        plan: &TrainingPlan,
        epoch: u32,
        add_progress: &dyn Fn(usize) -> Result<()>,
    ) -> Result<EpochLosses> {
        let training = self.train(plan, epoch, add_progress)?;
        let validation = self.validate(&|| add_progress(0))?;
        if let Some(loss) = validation
            && plan.patience > 0
        {
            self.keep_if_best(epoch, loss);
        }
        Ok(EpochLosses {
            training,
            validation,
        })
    }

    /// Puts the best epoch's weights back into the network, if they were kept.
    pub(super) fn restore_best_weights(&mut self) {
        if let Some(best) = self.best.take() {
            self.engine.network.weights = best.weights;
        }
    }

    /// Takes an optimiser step for each batch of the epoch, and returns the mean training loss.
    fn train(
        &mut self,
        plan: &TrainingPlan,
        epoch: u32,
        add_progress: &dyn Fn(usize) -> Result<()>,
    ) -> Result<f64> {
        let mut random = random(self.seed, &[u64::from(epoch)]);
        let examples = self.objective.epoch(&mut random);
        let steps_per_epoch = examples.len().div_ceil(plan.batch_size) as u64;
        let total_steps = steps_per_epoch * u64::from(plan.epochs);
        let first_step = u64::from(epoch - 1) * steps_per_epoch + 1;

        let mut inputs = Vec::new();
        let mut total_loss = 0.0;
        for (batch, step_number) in examples.chunks(plan.batch_size).zip(first_step..) {
            self.load_batch(batch, &mut inputs, Some(&mut random));
            let mut outputs = self.engine.forward_training(&inputs, &mut random);

            total_loss += self.objective.loss(batch, &mut outputs) * batch.len() as f64;
            if !total_loss.is_finite() {
                let reason = format!("the loss diverged in epoch {epoch}; lower the rate");
                let error = Code::UnfitData.because(reason);
                return Err(error.in_field("fit.learning_rate"));
            }

            // The loss function has replaced the outputs by their gradients.
            let step = plan.step(step_number, total_steps);
            self.engine.update_weights(&outputs, step);
            add_progress(batch.len())?;
        }
        Ok(total_loss / examples.len() as f64)
    }

    /// The validation loss, if there are examples for it.
    fn validate(&mut self, check_cancelled: &dyn Fn() -> Result<()>) -> Result<Option<f64>> {
        let examples = self.objective.validation().to_vec();
        if examples.is_empty() {
            return Ok(None);
        }
        let mut outputs = self.predict(&examples, check_cancelled)?;
        Ok(Some(self.objective.loss(&examples, &mut outputs)))
    }

    fn keep_if_best(&mut self, epoch: u32, loss: f64) {
        let is_best = self.best.as_ref().is_none_or(|best| loss < best.loss);
        if is_best {
            self.best = Some(BestEpoch {
                epoch,
                loss,
                weights: self.engine.network.weights.clone(),
            });
        }
    }

    /// Fills `inputs` with the values of a batch, one example after another.
    fn load_batch(&self, batch: &[usize], inputs: &mut Vec<f32>, mut random: Option<&mut Random>) {
        let example_size = self.engine.network.architecture.inputs();
        inputs.resize(batch.len() * example_size, 0.0);
        for (&example, values) in batch.iter().zip(inputs.chunks_exact_mut(example_size)) {
            self.objective.load(example, values, random.as_deref_mut());
        }
    }
}
