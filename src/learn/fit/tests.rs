use std::sync::Mutex;

use rand::seq::SliceRandom;

use super::*;
use crate::error::Code;
use crate::learn::{
    Activation, Architecture, Engine, Layer, Network, Optimiser, Random, Shape, Unsupervised,
    random,
};

/// The function y = |x| at 100 points, with a squared-error loss.
struct AbsoluteValue;

fn x(example: usize) -> f32 {
    example as f32 / 50.0 - 1.0
}

impl Objective for AbsoluteValue {
    fn epoch(&self, random: &mut Random) -> Vec<usize> {
        let mut examples: Vec<usize> = (0..100).collect();
        examples.shuffle(random);
        examples
    }

    fn validation(&self) -> &[usize] {
        &[5, 30, 60, 90]
    }

    fn load(&self, example: usize, inputs: &mut [f32], _: Option<&mut Random>) {
        inputs[0] = x(example);
    }

    fn loss(&self, examples: &[usize], outputs: &mut [f32]) -> f64 {
        let mut total = 0.0;
        for (&example, output) in examples.iter().zip(outputs) {
            let error = *output - x(example).abs();
            total += f64::from(error * error);
            *output = 2.0 * error / examples.len() as f32;
        }
        total / examples.len() as f64
    }
}

/// Saves a checkpoint after every epoch, and stops the fit after the epoch `stop_after`.
#[derive(Default)]
struct Interrupter {
    stop_after: u32,
    saved: Mutex<Option<Vec<u8>>>,
}

impl Supervisor for Interrupter {
    fn progress(&self, _: &'static str, _: u64, _: u64) -> Result<()> {
        Ok(())
    }

    fn epoch(&self, epoch: u32, _: &[(&str, f64)], checkpoint: &dyn Fn() -> Vec<u8>) -> Result<()> {
        *self.saved.lock().unwrap() = Some(checkpoint());
        if epoch == self.stop_after {
            Err(Code::Stopped.because("as planned"))
        } else {
            Ok(())
        }
    }

    fn checkpoint(&self) -> Result<Option<Vec<u8>>> {
        Ok(self.saved.lock().unwrap().clone())
    }
}

const PLAN: TrainingPlan = TrainingPlan {
    epochs: 60,
    batch_size: 20,
    optimiser: Optimiser::Adam,
    learning_rate: 0.03,
    schedule: Schedule::Cosine,
    weight_decay: 0.0,
    patience: 30,
};

fn learners(frozen_layers: usize) -> [Learner<AbsoluteValue>; 1] {
    let architecture = Architecture {
        input: Shape::flat(1),
        side: 0,
        layers: vec![
            Layer::Dense { units: 16 },
            Layer::Activation(Activation::Relu),
            Layer::Dropout { rate: 0.05 },
            Layer::Dense { units: 1 },
        ],
    };
    let network = Network::new(architecture, &mut random(3, &[]));
    let engine = Engine::new(network, PLAN.optimiser, frozen_layers);
    [Learner::new(engine, AbsoluteValue, 3)]
}

#[test]
fn a_resumed_fit_ends_like_an_uninterrupted_one() {
    let mut uninterrupted = learners(0);
    fit(&mut uninterrupted, &PLAN, &Unsupervised).unwrap();
    let outputs = uninterrupted[0].predict(&[10, 75], &|| Ok(())).unwrap();
    assert!((outputs[0] - 0.8).abs() < 0.05, "{outputs:?}");
    assert!((outputs[1] - 0.5).abs() < 0.05, "{outputs:?}");

    let supervisor = Interrupter {
        stop_after: 7,
        ..Interrupter::default()
    };
    let error = fit(&mut learners(0), &PLAN, &supervisor).unwrap_err();
    assert_eq!(error.code, Code::Stopped);

    let mut resumed = learners(0);
    fit(&mut resumed, &PLAN, &supervisor).unwrap();
    assert_eq!(resumed[0].engine.network, uninterrupted[0].engine.network);
}

#[test]
fn frozen_layers_keep_their_weights() {
    const FIRST_LAYER_WEIGHTS: usize = 32;
    let mut learners = learners(1);
    let before = learners[0].engine.network.weights.clone();

    fit(&mut learners, &PLAN, &Unsupervised).unwrap();

    let after = &learners[0].engine.network.weights;
    assert_eq!(after[..FIRST_LAYER_WEIGHTS], before[..FIRST_LAYER_WEIGHTS]);
    assert_ne!(after[FIRST_LAYER_WEIGHTS..], before[FIRST_LAYER_WEIGHTS..]);
}
