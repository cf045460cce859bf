//! Scores for telling a rare positive class from the rest.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A score, higher for the positive class, and whether the example is positive.
pub type Scored = (f64, bool);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = Counts)]
pub struct ConfusionMatrix {
    pub true_positives: u32,
    pub true_negatives: u32,
    pub false_positives: u32,
    pub false_negatives: u32,
}

impl ConfusionMatrix {
    /// Counts pairs of (predicted positive, is positive).
    pub fn of(outcomes: impl IntoIterator<Item = (bool, bool)>) -> Self {
        let mut counts = Self::default();
        for outcome in outcomes {
            *match outcome {
                (true, true) => &mut counts.true_positives,
                (false, false) => &mut counts.true_negatives,
                (true, false) => &mut counts.false_positives,
                (false, true) => &mut counts.false_negatives,
            } += 1;
        }
        counts
    }

    pub fn accuracy(self) -> f64 {
        let [tp, tn, fp, fn_] = self.cells();
        ratio(tp + tn, tp + tn + fp + fn_)
    }

    /// The precision of both classes, weighted by their shares of the examples.
    pub fn weighted_precision(self) -> f64 {
        let [tp, tn, fp, fn_] = self.cells();
        ratio(
            (tp + fn_) * ratio(tp, tp + fp) + (tn + fp) * ratio(tn, tn + fn_),
            tp + tn + fp + fn_,
        )
    }

    /// The recall of both classes, weighted by their shares. The weights cancel: it is the accuracy.
    pub fn weighted_recall(self) -> f64 {
        self.accuracy()
    }

    /// The share of positives found.
    pub fn recall(self) -> Option<f64> {
        let [tp, _, _, fn_] = self.cells();
        (tp + fn_ > 0.0).then(|| tp / (tp + fn_))
    }

    /// Matthews' correlation coefficient.
    pub fn mcc(self) -> f64 {
        let [tp, tn, fp, fn_] = self.cells();
        ratio(
            tp * tn - fp * fn_,
            ((tp + fp) * (tp + fn_) * (tn + fp) * (tn + fn_)).sqrt(),
        )
    }

    fn cells(self) -> [f64; 4] {
        [
            self.true_positives,
            self.true_negatives,
            self.false_positives,
            self.false_negatives,
        ]
        .map(f64::from)
    }
}

fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

/// What flagging every score of at least `threshold` gives.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CurvePoint {
    pub threshold: f64,
    pub found: u32,
    pub false_alarms: u32,
}

/// A point for each distinct score, from the highest down.
pub fn curve(scores: &[Scored]) -> Vec<CurvePoint> {
    let mut scores = scores.to_vec();
    scores.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    let (mut found, mut flagged) = (0, 0);
    let point = |ties: &[Scored]| {
        found += ties.iter().filter(|scored| scored.1).count() as u32;
        flagged += ties.len() as u32;
        CurvePoint {
            threshold: ties[0].0,
            found,
            false_alarms: flagged - found,
        }
    };
    scores.chunk_by(|a, b| a.0 == b.0).map(point).collect()
}

/// The area under the precision-recall curve, without interpolation; `None` without positives.
pub fn average_precision(scores: &[Scored]) -> Option<f64> {
    let (mut area, mut found) = (0.0, 0);
    for point in curve(scores) {
        area += f64::from(point.found - found) * f64::from(point.found)
            / f64::from(point.found + point.false_alarms);
        found = point.found;
    }
    (found > 0).then(|| area / f64::from(found))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn counts_give_the_published_percentages() {
        // Table 1 of the porosity paper: 82.22% accuracy, 84% precision and 82% recall.
        let counts = ConfusionMatrix {
            true_positives: 757,
            true_negatives: 973,
            false_positives: 79,
            false_negatives: 295,
        };
        assert_eq!((counts.accuracy() * 10_000.0).round(), 8222.0);
        assert_eq!(
            [counts.weighted_precision(), counts.weighted_recall()]
                .map(|share| (share * 100.0).round()),
            [84.0, 82.0]
        );
    }

    #[test]
    fn tied_scores_count_together() {
        let area =
            average_precision(&[(0.9, true), (0.5, true), (0.5, false), (0.1, true)]).unwrap();
        assert!((area - (1.0 + 2.0 / 3.0 + 0.75) / 3.0).abs() < 1e-12);
        assert_eq!(average_precision(&[(0.3, false)]), None);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(200))]

        #[test]
        fn the_area_is_the_mean_precision_at_each_positive(scores in prop::collection::vec(((0..20).prop_map(f64::from), any::<bool>()), 1..60)) {
            let precision_at = |limit: f64| {
                let flagged = || scores.iter().filter(move |scored| scored.0 >= limit);
                flagged().filter(|scored| scored.1).count() as f64 / flagged().count() as f64
            };
            let precisions: Vec<f64> = scores.iter().filter(|scored| scored.1).map(|scored| precision_at(scored.0)).collect();
            let area = average_precision(&scores).unwrap_or(0.0);
            prop_assert!((area * precisions.len() as f64 - precisions.iter().sum::<f64>()).abs() < 1e-9);
        }
    }
}
