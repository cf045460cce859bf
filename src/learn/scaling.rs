//! Standardising columns of numbers to a mean of 0 and a standard deviation of 1.

use serde::{Deserialize, Serialize};

/// A column counts as constant unless its standard deviation exceeds this share of its mean.
const MIN_RELATIVE_DEVIATION: f64 = 1e-6;
/// In that comparison, a mean that is nearer to zero counts as this large.
const MIN_MAGNITUDE: f64 = 1e-3;

/// Standardises each column as `(value − mean) · gain`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scaling {
    pub mean: Vec<f32>,
    /// The reciprocal of the standard deviation. It is 0 for a column that never varied: nothing
    /// was learned about that column, so it must not influence a prediction.
    pub gain: Vec<f32>,
}

impl Scaling {
    /// The scaling that leaves all values as they are.
    pub fn identity(columns: usize) -> Self {
        Self {
            mean: vec![0.0; columns],
            gain: vec![1.0; columns],
        }
    }

    /// Whether there is a mean and a gain for exactly `count` columns.
    pub fn has_columns(&self, count: usize) -> bool {
        self.mean.len() == count && self.gain.len() == count
    }

    /// Measures the mean and standard deviation of each column of `rows`.
    pub fn fit<R: AsRef<[f32]>>(rows: impl Iterator<Item = R>) -> Self {
        let mut count = 0.0;
        let mut columns = Vec::new();
        for row in rows {
            let row = row.as_ref();
            count += 1.0;
            columns.resize(row.len(), RunningMoments::default());
            for (column, &value) in columns.iter_mut().zip(row) {
                column.add(f64::from(value), count);
            }
        }
        Self {
            mean: columns.iter().map(|column| column.mean as f32).collect(),
            gain: columns.iter().map(|column| column.gain(count)).collect(),
        }
    }

    /// The standardised values of `row`.
    pub fn apply(&self, row: &[f32]) -> impl Iterator<Item = f32> {
        row.iter()
            .zip(&self.mean)
            .zip(&self.gain)
            .map(|((value, mean), gain)| (value - mean) * gain)
    }

    /// The standard deviation of a column.
    pub fn deviation(&self, column: usize) -> f32 {
        let gain = self.gain[column];
        if gain > 0.0 { gain.recip() } else { 0.0 }
    }
}

/// One column's mean and variance, computed in a single pass by Welford's algorithm.
#[derive(Clone, Copy, Default)]
struct RunningMoments {
    mean: f64,
    /// The sum of the squared differences from the mean.
    squared_differences: f64,
}

impl RunningMoments {
    /// Adds a value. `count` is the number of values so far, including this one.
    fn add(&mut self, value: f64, count: f64) {
        let difference = value - self.mean;
        self.mean += difference / count;
        self.squared_differences += difference * (value - self.mean);
    }

    fn gain(&self, count: f64) -> f32 {
        let deviation = (self.squared_differences / count).sqrt();
        let magnitude = self.mean.abs().max(MIN_MAGNITUDE);
        if deviation > MIN_RELATIVE_DEVIATION * magnitude {
            deviation.recip() as f32
        } else {
            0.0
        }
    }
}
