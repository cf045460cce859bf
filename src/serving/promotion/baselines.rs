//! The trivial baselines that a champion must beat.

use super::refusal;
use crate::error::Result;
use crate::learn::Metrics;

/// A test metric, whether higher is better, and the trivial baselines that it must beat.
const BARS: [(&str, bool, &[&str]); 2] = [
    (
        "test/pr_auc",
        true,
        &[
            "test/always_good/pr_auc",
            "test/low_layer/pr_auc",
            "test/high_layer/pr_auc",
            "test/low_deviation/pr_auc",
        ],
    ),
    (
        "test/rmse",
        false,
        &["test/persistence_rmse", "test/window_mean_rmse"],
    ),
];
/// A forecaster need not beat the linear model, since it may be that model. But its error may be at most this
/// many times as large.
const LINEAR: &str = "test/linear_rmse";
const MATCHING: f64 = 1.02;

/// Refuses a run's model unless it beats the trivial baselines on the run's test set.
pub fn check(metrics: &Metrics) -> Result<()> {
    let refuse = |reason: String| Err(refusal(reason));
    let Some((&value, (name, higher, baselines))) = BARS
        .into_iter()
        .find_map(|bar| Some((metrics.get(bar.0)?, bar)))
    else {
        return refuse("the model has no test score; evaluate it on a dataset first".into());
    };
    // Nothing beats a baseline that is perfect, so being perfect too will do.
    let beats = |baseline: f64| {
        if higher {
            value > baseline || value > 0.999
        } else {
            value < baseline
        }
    };
    for baseline in baselines {
        if let Some(score) = metrics.get(*baseline).filter(|&&score| !beats(score)) {
            return refuse(format!(
                "{name} is {value:.3}, which does not beat {baseline} at {score:.3}"
            ));
        }
    }
    match metrics
        .get(LINEAR)
        .filter(|&&linear| value > MATCHING * linear)
    {
        Some(linear) => refuse(format!(
            "{name} is {value:.3}, which does not match {LINEAR} at {linear:.3}"
        )),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_forecaster_must_beat_persistence_and_match_the_linear_model() {
        let passes = |rmse: f64, persistence: f64| {
            let metrics = [
                ("test/rmse", rmse),
                ("test/persistence_rmse", persistence),
                (LINEAR, 10.0),
            ];
            check(&metrics.map(|(name, value)| (name.to_owned(), value)).into()).is_ok()
        };
        assert!(passes(9.0, 14.0) && passes(10.1, 14.0));
        assert!(!passes(10.5, 14.0) && !passes(9.0, 8.0));
    }
}
