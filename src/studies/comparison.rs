//! A table that compares existing runs: the parameters in which they differ, and their metrics.

use std::collections::{BTreeMap, BTreeSet};

use super::EndedRun;
use crate::formats::report::Better::{Higher, Lower};
use crate::formats::report::{ResultColumn, ResultTable, number, text};
use crate::limits;

/// The table shows at most this many of the parameters that differ.
const MAX_PARAMETER_COLUMNS: usize = 100;

/// The metrics that are tabulated unless the user names others.
const DEFAULT_METRICS: [&str; 12] = [
    "validation/rmse",
    "validation/pr_auc",
    "test/rmse",
    "test/mae",
    "test/mape",
    "test/persistence_rmse",
    "test/linear_rmse",
    "test/pr_auc",
    "test/pores_found",
    "test/false_alarms",
    "test/mcc",
    "time_s",
];

/// The endings of a metric's name decide how its column is shown.
const LOWER_IS_BETTER: &[&str] = &["rmse", "mae", "mape", "loss", "false_alarms", "time_s"];
const HIGHER_IS_BETTER: &[&str] = &["pr_auc", "mcc", "accuracy", "pores_found"];
const ONE_DECIMAL: &[&str] = &["pores_found", "false_alarms", "time_s"];

/// A run's name, its parameters and its results.
type ComparedRun = (String, BTreeMap<String, String>, EndedRun);

/// Tabulates `runs`, with the `requested` metrics or else the default ones.
pub fn compare(runs: &[ComparedRun], requested: &[String]) -> ResultTable {
    let parameter_names = differing_parameters(runs);
    let metrics = metrics_to_show(runs, requested);

    let mut columns = vec![ResultColumn::label("Run")];
    columns.extend(parameter_names.iter().map(|name| ResultColumn::label(name)));
    columns.extend(metrics.iter().map(|metric| metric_column(metric)));

    let mut table = ResultTable::new("comparison", "Comparison", columns);
    for (run_name, parameters, ended) in runs {
        let mut cells = vec![text(run_name)];
        cells.extend(
            parameter_names
                .iter()
                .map(|&name| parameters.get(name).and_then(text)),
        );
        cells.extend(
            metrics
                .iter()
                .map(|metric| number(ended.metrics.get(metric).copied())),
        );
        let row = table.push(cells);
        row.runs.push(ended.run.clone());
    }
    table
}

/// Returns the names of the parameters that do not have one value in all runs, in order.
fn differing_parameters(runs: &[ComparedRun]) -> Vec<&String> {
    let by_run: Vec<_> = runs.iter().map(|(_, parameters, _)| parameters).collect();
    let names: BTreeSet<&String> = by_run
        .iter()
        .flat_map(|parameters| parameters.keys())
        .collect();
    let differs = |name: &String| {
        by_run
            .iter()
            .any(|other| other.get(name) != by_run[0].get(name))
    };
    names
        .into_iter()
        .filter(|name| differs(name))
        .take(MAX_PARAMETER_COLUMNS)
        .collect()
}

/// Chooses the metrics. Runs that have none of the default ones show whatever they logged.
fn metrics_to_show(runs: &[ComparedRun], requested: &[String]) -> Vec<String> {
    let logged: BTreeSet<&str> = runs
        .iter()
        .flat_map(|(_, _, ended)| ended.metrics.keys())
        .map(String::as_str)
        .collect();
    let chosen = choose_metrics(requested, |metric| logged.contains(metric));
    if !chosen.is_empty() {
        return chosen;
    }
    logged
        .into_iter()
        .take(limits::STUDY_METRICS)
        .map(String::from)
        .collect()
}

/// Returns the `requested` metrics, or else those of the default ones that some run has logged.
pub(super) fn choose_metrics(
    requested: &[String],
    was_logged: impl Fn(&str) -> bool,
) -> Vec<String> {
    if !requested.is_empty() {
        return requested.to_vec();
    }
    DEFAULT_METRICS
        .into_iter()
        .filter(|metric| was_logged(metric))
        .map(String::from)
        .collect()
}

/// Returns a column for any metric, with its format guessed from its name.
pub(super) fn metric_column(metric: &str) -> ResultColumn {
    let ends_in = |endings: &[&str]| endings.iter().any(|ending| metric.ends_with(ending));
    let decimals = if ends_in(ONE_DECIMAL) { 1 } else { 4 };
    let better = if ends_in(LOWER_IS_BETTER) {
        Some(Lower)
    } else if ends_in(HIGHER_IS_BETTER) {
        Some(Higher)
    } else {
        None
    };
    ResultColumn::numeric(metric, decimals, better)
}
