//! What one fold's network learns from: its examples, their augmentation and their loss.

use rand::RngExt;
use rand::seq::SliceRandom;

use super::config::Balance;
use super::member::MEASURE_LIMIT;
use super::physics::Physics;
use super::split::Fold;
use super::{PorosityTask, Sample};
use crate::learn::{Objective, Random, Scaling};
use crate::porosity::input::Preprocessing;

/// A sample, or an altered copy of one.
#[derive(Clone, Copy)]
pub struct Example {
    pub sample: usize,
    mirrored: bool,
    upside_down: bool,
    brightness: f32,
}

/// The first examples are the samples themselves, under the same numbers.
pub struct FoldObjective<'a> {
    samples: &'a [Sample],
    preprocessing: Preprocessing,
    physics: Physics,
    pub scaling: Scaling,
    pub examples: Vec<Example>,
    pub training: Vec<usize>,
    pub validation: Vec<usize>,
    /// Each sample's physics term.
    pub terms: Vec<f64>,
    /// For a fixed mask: whether the untrained network called each example porous.
    pub first_calls: Option<Vec<bool>>,
}

impl<'a> FoldObjective<'a> {
    pub fn new(task: &PorosityTask<'a>, fold: &Fold, terms: Vec<f64>, random: &mut Random) -> Self {
        let samples = task.samples;
        let plain = |sample| Example {
            sample,
            mirrored: false,
            upside_down: false,
            brightness: 1.0,
        };
        let mut examples: Vec<Example> = (0..samples.len()).map(plain).collect();
        let porous: Vec<usize> = fold
            .training
            .iter()
            .copied()
            .filter(|&i| samples[i].porous)
            .collect();
        let (mut training, good) = (fold.training.clone(), fold.training.len() - porous.len());
        let validation = match task.config.balance {
            Balance::Sampling => {
                training.extend(porous.repeat((good / 4 / porous.len()).saturating_sub(1)));
                fold.held_out.clone()
            }
            Balance::Copies => {
                for &sample in porous
                    .iter()
                    .cycle()
                    .take(good.saturating_sub(porous.len()))
                {
                    let flips: u8 = random.random_range(1..4);
                    training.push(examples.len());
                    examples.push(Example {
                        sample,
                        mirrored: flips & 1 != 0,
                        upside_down: flips & 2 != 0,
                        brightness: random.random_range(0.7..=1.3),
                    });
                }
                training.shuffle(random);
                let mut quota = [good, training.len() - good].map(|count| count * 15 / 100);
                let is_taken = |example: &mut usize| {
                    let left = &mut quota[usize::from(samples[examples[*example].sample].porous)];
                    left.checked_sub(1).map(|fewer| *left = fewer).is_some()
                };
                training.extract_if(.., is_taken).collect()
            }
        };
        let scaling = Scaling::fit(fold.training.iter().map(|&i| &samples[i].prepared.side));
        Self {
            samples,
            preprocessing: task.preprocessing,
            physics: task.config.physics,
            scaling,
            examples,
            training,
            validation,
            terms,
            first_calls: None,
        }
    }

    pub fn is_porous(&self, example: usize) -> bool {
        self.samples[self.examples[example].sample].porous
    }
}

impl Objective for FoldObjective<'_> {
    fn epoch(&self, random: &mut Random) -> Vec<usize> {
        let mut order = self.training.clone();
        order.shuffle(random);
        order
    }

    fn validation(&self) -> &[usize] {
        &self.validation
    }

    fn load(&self, example: usize, inputs: &mut [f32], _: Option<&mut Random>) {
        let Example {
            sample,
            mirrored,
            upside_down,
            brightness,
        } = self.examples[example];
        let (prepared, shape) = (&self.samples[sample].prepared, self.preprocessing.image());
        let (image, side) = inputs.split_at_mut(shape.size());
        self.preprocessing.write_image(prepared, brightness, image);
        // Reversing a whole plane flips it both ways.
        if upside_down {
            image
                .chunks_exact_mut(shape.plane())
                .for_each(<[f32]>::reverse);
        }
        if mirrored != upside_down {
            image
                .chunks_exact_mut(shape.width)
                .for_each(<[f32]>::reverse);
        }
        side.iter_mut()
            .zip(self.scaling.apply(&prepared.side))
            .for_each(|(input, z)| *input = z.clamp(-MEASURE_LIMIT, MEASURE_LIMIT));
    }

    fn loss(&self, examples: &[usize], outputs: &mut [f32]) -> f64 {
        let (mut total, share) = (0.0, 1.0 / examples.len() as f64);
        for (&example, [good, porous]) in examples.iter().zip(outputs.as_chunks_mut().0) {
            let logit = f64::from(*porous - *good);
            let called_porous = self
                .first_calls
                .as_ref()
                .map_or(logit > 0.0, |calls| calls[example]);
            let term = self.terms[self.examples[example].sample];
            let (loss, slope) =
                self.physics
                    .frame_loss(logit, self.is_porous(example), called_porous, term);
            total += loss * share;
            *porous = (slope * share) as f32;
            *good = -*porous;
        }
        total
    }
}
