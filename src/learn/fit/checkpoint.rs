//! Saving and restoring the state of a fit between two epochs, as a protobuf message.

use prost::Message;

use super::learner::{BestEpoch, Learner};
use crate::error::{Error, Result};

#[derive(Message)]
struct Checkpoint {
    /// The last finished epoch, counted from 1.
    #[prost(uint32, tag = "1")]
    epoch: u32,
    #[prost(message, repeated, tag = "2")]
    learners: Vec<LearnerState>,
}

#[derive(Message)]
struct LearnerState {
    #[prost(float, repeated, tag = "1")]
    weights: Vec<f32>,
    #[prost(float, repeated, tag = "2")]
    moments: Vec<f32>,
    /// 0 if the learner keeps no best epoch.
    #[prost(uint32, tag = "3")]
    best_epoch: u32,
    #[prost(double, tag = "4")]
    best_loss: f64,
    /// Empty if the best epoch is the last finished one, because they then equal `weights`.
    #[prost(float, repeated, tag = "5")]
    best_weights: Vec<f32>,
}

/// Encodes the state of `learners` at the end of `epoch`.
pub fn save<O>(learners: &[Learner<O>], epoch: u32) -> Vec<u8> {
    let learners = learners
        .iter()
        .map(|learner| LearnerState::capture(learner, epoch))
        .collect();
    Checkpoint { epoch, learners }.encode_to_vec()
}

/// Loads a checkpoint into `learners`, and returns the number of finished epochs.
///
/// A checkpoint from before an upgrade may belong to networks of other sizes. It is then ignored,
/// and the result is 0.
pub fn restore<O>(learners: &mut [Learner<O>], bytes: &[u8]) -> Result<u32> {
    let checkpoint = Checkpoint::decode(bytes).map_err(Error::internal)?;
    let states = checkpoint.learners;

    let mut pairs = states.iter().zip(learners.iter());
    let all_fit = pairs.all(|(state, learner)| state.fits(learner));
    if states.len() != learners.len() || !all_fit {
        return Ok(0);
    }

    for (state, learner) in states.into_iter().zip(learners) {
        state.load_into(learner);
    }
    Ok(checkpoint.epoch)
}

impl LearnerState {
    fn capture<O>(learner: &Learner<O>, epoch: u32) -> Self {
        let mut state = Self {
            weights: learner.engine.network.weights.clone(),
            moments: learner.engine.moments.clone(),
            ..Self::default()
        };
        if let Some(best) = &learner.best {
            state.best_epoch = best.epoch;
            state.best_loss = best.loss;
            if best.epoch != epoch {
                state.best_weights = best.weights.clone();
            }
        }
        state
    }

    fn fits<O>(&self, learner: &Learner<O>) -> bool {
        self.weights.len() == learner.engine.network.weights.len()
            && self.moments.len() == learner.engine.moments.len()
    }

    fn load_into<O>(self, learner: &mut Learner<O>) {
        learner.best = None;
        if self.best_epoch > 0 {
            let weights = if self.best_weights.is_empty() {
                self.weights.clone()
            } else {
                self.best_weights
            };
            learner.best = Some(BestEpoch {
                epoch: self.best_epoch,
                loss: self.best_loss,
                weights,
            });
        }
        learner.engine.network.weights = self.weights;
        learner.engine.moments = self.moments;
    }
}
