//! What a version must show before it becomes champion.

use crate::error::{Code, Result};
use crate::learn::Metrics;

/// A test metric, whether higher is better, and the trivial baselines that it must beat.
const BARS: [(&str, bool, &[&str]); 2] = [
    ("test/pr_auc", true, &["test/always_good/pr_auc", "test/low_layer/pr_auc", "test/low_deviation/pr_auc"]),
    ("test/rmse", false, &["test/persistence_rmse", "test/window_mean_rmse"]),
];

/// Refuses a run's model unless it beats the trivial baselines on the run's test set.
pub fn gate(metrics: &Metrics) -> Result<()> {
    let refuse = |reason: String| {
        Err(Code::PromotionRefused.because(format!("{reason}; force the promotion to make it anyway")))
    };
    let Some((&value, (name, higher, baselines))) =
        BARS.into_iter().find_map(|bar| Some((metrics.get(bar.0)?, bar)))
    else {
        return refuse("the model has no test score; evaluate it on a dataset first".into());
    };
    // Nothing beats a baseline that is perfect, so being perfect too will do.
    let beats = |baseline: f64| if higher { value > baseline || value > 0.999 } else { value < baseline };
    match baselines
        .iter()
        .find_map(|&baseline| Some((baseline, *metrics.get(baseline).filter(|&&score| !beats(score))?)))
    {
        Some((baseline, score)) => {
            refuse(format!("{name} is {value:.3}, which does not beat {baseline} at {score:.3}"))
        }
        None => Ok(()),
    }
}
