//! The state of a fit between two epochs, as bytes.

use prost::Message;

use super::Learner;
use super::fit::Best;
use crate::error::{Error, Result};

#[derive(Message)]
struct Checkpoint {
    #[prost(uint32, tag = "1")]
    epoch: u32,
    #[prost(message, repeated, tag = "2")]
    learners: Vec<Saved>,
}

#[derive(Message)]
struct Saved {
    #[prost(float, repeated, tag = "1")]
    weights: Vec<f32>,
    #[prost(float, repeated, tag = "2")]
    moments: Vec<f32>,
    /// 0 if no best epoch is kept.
    #[prost(uint32, tag = "3")]
    best_epoch: u32,
    #[prost(double, tag = "4")]
    best_loss: f64,
    /// Empty if the best epoch is the last.
    #[prost(float, repeated, tag = "5")]
    best_weights: Vec<f32>,
}

pub fn save<O>(learners: &[Learner<O>], epoch: u32) -> Vec<u8> {
    let saved = |Learner { engine, best, .. }: &Learner<O>| Saved {
        weights: engine.network.weights.clone(),
        moments: engine.moments.clone(),
        best_epoch: best.as_ref().map_or(0, |best| best.epoch),
        best_loss: best.as_ref().map_or(0.0, |best| best.loss),
        best_weights: best
            .as_ref()
            .filter(|best| best.epoch != epoch)
            .map(|best| best.weights.clone())
            .unwrap_or_default(),
    };
    Checkpoint {
        epoch,
        learners: learners.iter().map(saved).collect(),
    }
    .encode_to_vec()
}

/// Returns the number of finished epochs: 0 for a checkpoint of other networks, as one from before
/// an upgrade may be.
pub fn restore<O>(learners: &mut [Learner<O>], bytes: &[u8]) -> Result<u32> {
    let checkpoint = Checkpoint::decode(bytes).map_err(Error::internal)?;
    let sizes = learners.iter().map(|learner| {
        (
            learner.engine.network.weights.len(),
            learner.engine.moments.len(),
        )
    });
    if !sizes.eq(checkpoint
        .learners
        .iter()
        .map(|saved| (saved.weights.len(), saved.moments.len())))
    {
        return Ok(0);
    }
    for (learner, saved) in learners.iter_mut().zip(checkpoint.learners) {
        learner.best = (saved.best_epoch > 0).then(|| Best {
            epoch: saved.best_epoch,
            loss: saved.best_loss,
            weights: if saved.best_weights.is_empty() {
                saved.weights.clone()
            } else {
                saved.best_weights
            },
        });
        (learner.engine.network.weights, learner.engine.moments) = (saved.weights, saved.moments);
    }
    Ok(checkpoint.epoch)
}
