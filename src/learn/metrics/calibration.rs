//! Turning a classifier's scores into probabilities, and choosing a threshold on those.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::classification::{Scored, count_positives, curve};

/// Newton's method stops after this many steps, even if it has not converged.
const MAX_NEWTON_STEPS: usize = 100;
/// Newton's method has converged when a step moves no example's logit by this much.
const LOGIT_TOLERANCE: f64 = 1e-9;
/// A step is shortened so that it moves no example's logit by more than this. A full step
/// overshoots where only a few examples contribute to the Hessian.
const MAX_LOGIT_CHANGE: f64 = 2.0;
/// Added to the Hessian's diagonal, to keep it invertible.
const RIDGE: f64 = 1e-9;
/// Prevents a division by zero when the Hessian is inverted.
const MIN_DETERMINANT: f64 = 1e-12;

/// A threshold keeps this share of a gap's width away from the examples at its ends.
const GAP_MARGIN: f64 = 0.25;
/// The number of equally wide bins of probability in the calibration error.
const CALIBRATION_BINS: usize = 10;

/// The logistic function `1 / (1 + e⁻ˣ)`, which turns a logit into a probability.
pub fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

/// Platt scaling: the probability of the positive class is `sigmoid(slope · score + intercept)`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProbabilityCalibration {
    pub slope: f64,
    pub intercept: f64,
}

impl ProbabilityCalibration {
    /// Takes each score as a logit, unchanged.
    pub const NONE: Self = Self {
        slope: 1.0,
        intercept: 0.0,
    };

    /// Fits the curve by logistic regression on the scores (Platt, 1999).
    ///
    /// It minimises the cross-entropy `−Σ t·ln p + (1 − t)·ln(1 − p)` by a damped Newton's method.
    /// The targets `t` are not 1 and 0, but `(P + 1) / (P + 2)` for each of `P` positives and
    /// `1 / (N + 2)` for each of `N` negatives. That keeps the slope finite when the scores
    /// separate the classes perfectly.
    pub fn fit(scores: &[Scored]) -> Self {
        let positives = count_positives(scores) as f64;
        let negatives = scores.len() as f64 - positives;
        let targets = Targets {
            positive: (positives + 1.0) / (positives + 2.0),
            negative: 1.0 / (negatives + 2.0),
        };

        // Start from a flat curve at the share of positives.
        let mut fitted = Self {
            slope: 0.0,
            intercept: ((positives + 1.0) / (negatives + 1.0)).ln(),
        };
        for _ in 0..MAX_NEWTON_STEPS {
            let step = fitted.newton_step(scores, &targets);
            let logit_changes = scores.iter().map(|&(score, _)| step.logit(score).abs());
            let largest_change = logit_changes.fold(0.0, f64::max);

            let damping = (MAX_LOGIT_CHANGE / largest_change).min(1.0);
            fitted.slope -= damping * step.slope;
            fitted.intercept -= damping * step.intercept;
            if largest_change < LOGIT_TOLERANCE {
                break;
            }
        }
        fitted
    }

    /// The probability that an example with this score is positive.
    pub fn probability(self, score: f64) -> f64 {
        sigmoid(self.logit(score))
    }

    fn logit(self, score: f64) -> f64 {
        self.slope * score + self.intercept
    }

    /// What a full Newton step subtracts from the slope and the intercept: `H⁻¹·g`, for the
    /// gradient `g` and the 2 × 2 Hessian `H` of the cross-entropy.
    fn newton_step(self, scores: &[Scored], targets: &Targets) -> Self {
        let mut g_slope = 0.0;
        let mut g_intercept = 0.0;
        let mut h_slope = RIDGE;
        let mut h_mixed = 0.0;
        let mut h_intercept = RIDGE;
        for &(score, is_positive) in scores {
            let p = self.probability(score);
            let error = p - targets.for_class(is_positive);
            g_slope += error * score;
            g_intercept += error;

            let curvature = p * (1.0 - p);
            h_slope += curvature * score * score;
            h_mixed += curvature * score;
            h_intercept += curvature;
        }

        // Cramer's rule.
        let determinant = (h_slope * h_intercept - h_mixed * h_mixed).max(MIN_DETERMINANT);
        Self {
            slope: (h_intercept * g_slope - h_mixed * g_intercept) / determinant,
            intercept: (h_slope * g_intercept - h_mixed * g_slope) / determinant,
        }
    }
}

/// The probabilities that Platt scaling aims at for each class.
struct Targets {
    positive: f64,
    negative: f64,
}

impl Targets {
    fn for_class(&self, is_positive: bool) -> f64 {
        if is_positive {
            self.positive
        } else {
            self.negative
        }
    }
}

/// The threshold on `probabilities` with the lowest total cost, where missing a positive costs as
/// much as `miss_cost` false alarms.
///
/// For perfectly calibrated probabilities that is the break-even point `1 / (1 + miss_cost)`. On
/// given examples, all thresholds in the gap between two neighbours cost the same. So this finds
/// the cheapest gap, and takes the point in its middle half that is nearest to break-even. If no
/// gap is cheaper than flagging nothing, it returns the break-even point.
pub fn cheapest_threshold(probabilities: &[Scored], miss_cost: f64) -> f64 {
    struct Candidate {
        threshold: f64,
        /// Relative to the cost of flagging nothing.
        cost: f64,
    }

    let break_even = 1.0 / (1.0 + miss_cost);
    let points = curve(probabilities);
    let mut candidates = Vec::new();
    for (index, point) in points.iter().enumerate() {
        let cost = f64::from(point.false_alarms) - miss_cost * f64::from(point.found);
        if cost < 0.0 {
            let high = point.threshold;
            let low = points.get(index + 1).map_or(0.0, |next| next.threshold);
            let margin = (high - low) * GAP_MARGIN;
            let threshold = break_even.max(low + margin).min(high - margin);
            candidates.push(Candidate { threshold, cost });
        }
    }

    // Of equally cheap candidates, the one nearest to break-even wins.
    let rank = |candidate: &Candidate| (candidate.cost, (candidate.threshold - break_even).abs());
    let best = candidates
        .into_iter()
        .min_by(|a, b| rank(a).partial_cmp(&rank(b)).unwrap_or(Ordering::Equal));
    best.map_or(break_even, |candidate| candidate.threshold)
}

/// The expected calibration error (ECE).
///
/// The examples are sorted into bins by probability. The error is the distance between a bin's mean
/// probability and its share of positives, averaged over the bins in proportion to their sizes.
pub fn calibration_error(probabilities: &[Scored]) -> f64 {
    // For each bin, the number of positives that was predicted minus the number that was found.
    let mut excesses = [0.0; CALIBRATION_BINS];
    for &(probability, is_positive) in probabilities {
        let bin = (probability * CALIBRATION_BINS as f64) as usize;
        excesses[bin.min(CALIBRATION_BINS - 1)] += probability - f64::from(is_positive);
    }
    let total: f64 = excesses.into_iter().map(f64::abs).sum();
    total / probabilities.len().max(1) as f64
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::learn::random;

    #[test]
    fn the_true_curve_is_recovered() {
        let truth = ProbabilityCalibration {
            slope: 0.7,
            intercept: -3.0,
        };
        let mut random = random(1, &[]);
        let mut scores = Vec::new();
        for i in 0..20_000 {
            let score = f64::from(i % 200) / 10.0 - 12.0;
            scores.push((score, random.random_bool(truth.probability(score))));
        }

        let fit = ProbabilityCalibration::fit(&scores);

        assert!((fit.slope - truth.slope).abs() < 0.04, "{fit:?}");
        assert!((fit.intercept - truth.intercept).abs() < 0.15, "{fit:?}");
        let probabilities: Vec<Scored> = scores
            .iter()
            .map(|&(score, is_positive)| (fit.probability(score), is_positive))
            .collect();
        assert!(calibration_error(&probabilities) < 0.01);
    }

    #[test]
    fn separable_classes_give_a_finite_curve() {
        let scores = [(-30.0, false), (-20.0, false), (-25.0, false), (40.0, true)];

        let fit = ProbabilityCalibration::fit(&scores);

        assert!(fit.probability(40.0) > 0.6, "{fit:?}");
        assert!(fit.probability(40.0) < 0.9, "{fit:?}");
        assert!(fit.probability(-25.0) < 0.3, "{fit:?}");
    }

    #[test]
    fn a_costlier_miss_lowers_the_threshold() {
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
