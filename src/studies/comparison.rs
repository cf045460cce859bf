//! A table of any runs: the parameters in which they differ, and their metrics.

use std::collections::{BTreeMap, BTreeSet};

use super::EndedRun;
use crate::formats::report::Better::{Higher, Lower};
use crate::formats::report::{ResultColumn, ResultTable, number, text};

const USUAL: [&str; 12] = [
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

/// `wanted`, or else those of the usual metrics that `exist`.
pub(super) fn usual_metrics(wanted: &[String], exists: impl Fn(&str) -> bool) -> Vec<String> {
    if wanted.is_empty() {
        USUAL
            .into_iter()
            .filter(|metric| exists(metric))
            .map(Into::into)
            .collect()
    } else {
        wanted.to_vec()
    }
}

pub(super) fn column(metric: &str) -> ResultColumn {
    let ends_with = |endings: &[&str]| endings.iter().any(|ending| metric.ends_with(ending));
    let lower =
        ends_with(&["rmse", "mae", "mape", "loss", "false_alarms", "time_s"]).then_some(Lower);
    let decimals = if ends_with(&["pores_found", "false_alarms", "time_s"]) {
        1
    } else {
        4
    };
    ResultColumn::figure(
        metric,
        decimals,
        lower.or(ends_with(&["pr_auc", "mcc", "accuracy", "pores_found"]).then_some(Higher)),
    )
}

/// Each run is its name, its parameters and its outcome.
pub fn compare(
    runs: &[(String, BTreeMap<String, String>, EndedRun)],
    wanted: &[String],
) -> ResultTable {
    let names: BTreeSet<&String> = runs.iter().flat_map(|run| run.1.keys()).collect();
    let differing: Vec<&String> = names
        .into_iter()
        .filter(|name| {
            runs.iter()
                .any(|run| run.1.get(*name) != runs[0].1.get(*name))
        })
        .take(100)
        .collect();
    let mut metrics = usual_metrics(wanted, |metric| {
        runs.iter().any(|run| run.2.metrics.contains_key(metric))
    });
    if metrics.is_empty() {
        metrics = runs
            .iter()
            .flat_map(|run| run.2.metrics.keys().cloned())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .take(100)
            .collect();
    }
    let labels = ["Run"]
        .into_iter()
        .chain(differing.iter().map(|name| name.as_str()))
        .map(ResultColumn::label);
    let mut table = ResultTable::new(
        "comparison",
        "Comparison",
        labels.chain(metrics.iter().map(|metric| column(metric))),
    );
    for (name, params, outcome) in runs {
        let params = differing
            .iter()
            .map(|name| params.get(*name).and_then(text));
        let figures = metrics
            .iter()
            .map(|metric| number(outcome.metrics.get(metric).copied()));
        table
            .push([text(name)].into_iter().chain(params).chain(figures))
            .runs
            .push(outcome.run.clone());
    }
    table
}
