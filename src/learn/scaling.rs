//! Standardising columns of numbers.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scaling {
    pub mean: Vec<f32>,
    /// The reciprocal of the standard deviation. It is 0 for a column that never varied: nothing
    /// was learned about it, so it must not move a prediction.
    pub gain: Vec<f32>,
}

impl Scaling {
    /// Changes nothing.
    pub fn identity(columns: usize) -> Self {
        Self {
            mean: vec![0.0; columns],
            gain: vec![1.0; columns],
        }
    }

    pub fn has_columns(&self, count: usize) -> bool {
        self.mean.len() == count && self.gain.len() == count
    }

    pub fn fit<R: AsRef<[f32]>>(rows: impl Iterator<Item = R>) -> Self {
        let (mut count, mut moments) = (0.0, Vec::new());
        for row in rows {
            count += 1.0;
            moments.resize(row.as_ref().len(), (0.0, 0.0));
            for ((mean, squares), &value) in moments.iter_mut().zip(row.as_ref()) {
                let change = f64::from(value) - *mean;
                *mean += change / count;
                *squares += change * (f64::from(value) - *mean);
            }
        }
        let gain = |&(mean, squares): &(f64, f64)| {
            let deviation = (squares / count).sqrt();
            if deviation > 1e-6 * mean.abs().max(1e-3) {
                deviation.recip() as f32
            } else {
                0.0
            }
        };
        Self {
            mean: moments.iter().map(|moment| moment.0 as f32).collect(),
            gain: moments.iter().map(gain).collect(),
        }
    }

    pub fn apply(&self, row: &[f32]) -> impl Iterator<Item = f32> {
        row.iter()
            .zip(&self.mean)
            .zip(&self.gain)
            .map(|((value, mean), gain)| (value - mean) * gain)
    }

    /// The standard deviation of a column.
    pub fn deviation(&self, column: usize) -> f32 {
        if self.gain[column] > 0.0 {
            self.gain[column].recip()
        } else {
            0.0
        }
    }
}
