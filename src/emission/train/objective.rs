//! What an emission network learns from. An example is the row at which a window ends.

use rand::seq::SliceRandom;

use super::config::Loss;
use crate::emission::Series;
use crate::emission::encoding::Encoding;
use crate::learn::{Objective, Random};

pub struct WindowObjective<'a> {
    pub series: &'a Series<'a>,
    pub encoding: &'a Encoding,
    pub training: &'a [usize],
    pub validation: &'a [usize],
    /// For each row, what the network should give for the window that ends there.
    pub targets: Vec<[f32; 6]>,
    /// What one of each output is worth in the sensor's unit.
    pub units: [f32; 6],
    /// They sum to 1.
    pub weights: [f32; 6],
    pub loss: Loss,
}

impl Objective for WindowObjective<'_> {
    fn epoch(&self, random: &mut Random) -> Vec<usize> {
        let mut order = self.training.to_vec();
        order.shuffle(random);
        order
    }

    fn validation(&self) -> &[usize] {
        self.validation
    }

    fn load(&self, example: usize, inputs: &mut [f32], _: Option<&mut Random>) {
        self.encoding
            .write(self.encoding.window_at(&self.series.rows, example), inputs);
    }

    fn loss(&self, examples: &[usize], outputs: &mut [f32]) -> f64 {
        let (share, mut total) = (1.0 / examples.len() as f32, 0.0);
        for (&example, outputs) in examples.iter().zip(outputs.as_chunks_mut::<6>().0) {
            for (i, output) in outputs.iter_mut().enumerate() {
                let (error, weight) = (*output - self.targets[example][i], self.weights[i] * share);
                *output = match self.loss {
                    Loss::Rmse => weight * error,
                    Loss::Mae => weight.copysign(error),
                    Loss::Mape => {
                        // A standard deviation of 0 would make its percentage infinite.
                        let actual = self.series.rows[example + 1].statistics.array()[i]
                            .abs()
                            .max(1e-2 * self.units[i])
                            .max(1e-9);
                        (100.0 * weight * self.units[i] / actual).copysign(error)
                    }
                };
                total += f64::from(*output * error);
            }
        }
        if self.loss != Loss::Rmse {
            return total;
        }
        let gain = (total.sqrt() as f32).max(1e-12).recip();
        outputs.iter_mut().for_each(|gradient| *gradient *= gain);
        total.sqrt()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::emission::encoding::Features;
    use crate::emission::{Row, Statistics};

    #[test]
    fn each_loss_has_its_value_and_the_gradient_of_finite_differences() {
        let series = Series {
            rows: vec![
                Row {
                    statistics: Statistics::from_array([50.0; 6]),
                    ..Row::default()
                };
                3
            ],
            spans: Vec::new(),
        };
        let encoding = Encoding::new(1, Features::All, false, false, false);
        let outputs: Vec<f32> = [[3.0; 6], [-4.0; 6]].concat();
        for (loss, expected) in [
            (Loss::Rmse, 12.5_f64.sqrt()),
            (Loss::Mae, 3.5),
            (Loss::Mape, 14.0),
        ] {
            let objective = WindowObjective {
                series: &series,
                encoding: &encoding,
                training: &[],
                validation: &[],
                targets: vec![[0.0; 6]; 2],
                units: [2.0; 6],
                weights: [1.0 / 6.0; 6],
                loss,
            };
            let mut gradient = outputs.clone();
            assert!(
                (objective.loss(&[0, 1], &mut gradient) - expected).abs() < 1e-5,
                "{loss:?}"
            );
            for at in [0, 7] {
                let moved = |step: f32| {
                    objective.loss(
                        &[0, 1],
                        &mut Vec::from_iter(
                            outputs
                                .iter()
                                .enumerate()
                                .map(|(i, y)| y + step * f32::from(i == at)),
                        ),
                    )
                };
                assert!(
                    ((moved(0.01) - moved(-0.01)) / 0.02 - f64::from(gradient[at])).abs() < 1e-3,
                    "{loss:?}"
                );
            }
        }
    }
}
