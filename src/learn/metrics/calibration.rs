//! From scores to probabilities, and from probabilities to decisions.

use serde::{Deserialize, Serialize};

use super::{Scored, curve};

pub fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

/// A logistic curve over the score (Platt scaling).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProbabilityCalibration {
    pub slope: f64,
    pub intercept: f64,
}

impl ProbabilityCalibration {
    pub const NONE: Self = Self {
        slope: 1.0,
        intercept: 0.0,
    };

    /// Newton's method on targets drawn slightly away from 0 and 1, which keeps the slope finite
    /// when the classes separate.
    pub fn fit(scores: &[Scored]) -> Self {
        let positives = scores.iter().filter(|scored| scored.1).count() as f64;
        let negatives = scores.len() as f64 - positives;
        let target = |positive| {
            if positive {
                (positives + 1.0) / (positives + 2.0)
            } else {
                1.0 / (negatives + 2.0)
            }
        };
        let mut fit = Self {
            slope: 0.0,
            intercept: ((positives + 1.0) / (negatives + 1.0)).ln(),
        };
        for _ in 0..100 {
            let ([mut d_slope, mut d_intercept], [mut xx, mut x1, mut ones]) =
                ([0.0; 2], [1e-9, 0.0, 1e-9]);
            for &(x, positive) in scores {
                let p = fit.probability(x);
                let (error, curvature) = (p - target(positive), p * (1.0 - p));
                (d_slope, d_intercept) = (d_slope + error * x, d_intercept + error);
                (xx, x1, ones) = (xx + curvature * x * x, x1 + curvature * x, ones + curvature);
            }
            let determinant = (xx * ones - x1 * x1).max(1e-12);
            let step = [
                ones * d_slope - x1 * d_intercept,
                xx * d_intercept - x1 * d_slope,
            ]
            .map(|part| part / determinant);
            // A full step overshoots where few examples hold the curvature, so limit how far any logit moves.
            let reach = scores
                .iter()
                .map(|scored| (step[0] * scored.0 + step[1]).abs())
                .fold(0.0, f64::max);
            let damping = (2.0 / reach).min(1.0);
            (fit.slope, fit.intercept) = (
                fit.slope - damping * step[0],
                fit.intercept - damping * step[1],
            );
            if reach < 1e-9 {
                break;
            }
        }
        fit
    }

    pub fn probability(self, score: f64) -> f64 {
        sigmoid(self.slope * score + self.intercept)
    }
}

/// The threshold on `probabilities` of least cost, when a miss costs `miss_cost` false alarms.
///
/// A whole gap between two examples costs the same. Within it, this takes the point nearest to
/// where calibrated probabilities break even.
pub fn cheapest_threshold(probabilities: &[Scored], miss_cost: f64) -> f64 {
    let (points, break_even) = (curve(probabilities), 1.0 / (1.0 + miss_cost));
    let gaps = points.iter().enumerate().map(|(i, point)| {
        let (low, high) = (
            points.get(i + 1).map_or(0.0, |next| next.threshold),
            point.threshold,
        );
        let margin = (high - low) / 4.0;
        let cost = f64::from(point.false_alarms) - miss_cost * f64::from(point.found);
        (cost, break_even.max(low + margin).min(high - margin))
    });
    let rank = |&(cost, threshold): &(f64, f64)| (cost, (threshold - break_even).abs());
    let best = gaps.filter(|gap| gap.0 < 0.0).min_by(|a, b| {
        rank(a)
            .partial_cmp(&rank(b))
            .unwrap_or(std::cmp::Ordering::Equal)
    });
    best.map_or(break_even, |gap| gap.1)
}

/// The expected calibration error over ten equal bins.
pub fn calibration_error(probabilities: &[Scored]) -> f64 {
    let mut excess = [0.0; 10];
    for &(probability, positive) in probabilities {
        excess[((probability * 10.0) as usize).min(9)] += probability - f64::from(positive);
    }
    excess.iter().map(|excess| excess.abs()).sum::<f64>() / probabilities.len().max(1) as f64
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn the_true_curve_is_recovered() {
        let (truth, mut random) = (
            ProbabilityCalibration {
                slope: 0.7,
                intercept: -3.0,
            },
            crate::learn::random(1, &[]),
        );
        let draw = |i| {
            (
                f64::from(i % 200) / 10.0 - 12.0,
                random.random_bool(truth.probability(f64::from(i % 200) / 10.0 - 12.0)),
            )
        };
        let scores: Vec<Scored> = (0..20_000).map(draw).collect();
        let fit = ProbabilityCalibration::fit(&scores);
        assert!(
            (fit.slope - 0.7).abs() < 0.04 && (fit.intercept + 3.0).abs() < 0.15,
            "{fit:?}"
        );
        let probabilities: Vec<Scored> = scores
            .iter()
            .map(|&(score, positive)| (fit.probability(score), positive))
            .collect();
        assert!(calibration_error(&probabilities) < 0.01);
    }

    #[test]
    fn separate_classes_give_a_finite_curve() {
        let fit = ProbabilityCalibration::fit(&[
            (-30.0, false),
            (-20.0, false),
            (-25.0, false),
            (40.0, true),
        ]);
        assert!(
            fit.probability(40.0) > 0.6
                && fit.probability(40.0) < 0.9
                && fit.probability(-25.0) < 0.3,
            "{fit:?}"
        );
    }

    #[test]
    fn a_dearer_miss_lowers_the_threshold() {
        let probabilities = [
            (0.9, true),
            (0.6, false),
            (0.5, false),
            (0.3, true),
            (0.1, false),
        ];
        assert!((0.6..0.9).contains(&cheapest_threshold(&probabilities, 1.0)));
        assert!((0.1..0.3).contains(&cheapest_threshold(&probabilities, 5.0)));
    }
}
