//! Five-fold cross-validation of porosity settings, with whole layers in each fold.
//!
//! Each setting is also compared with the first one, by a paired bootstrap: both are scored on the
//! same resampled layers.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::lab::{RunGroup, mean};
use super::{Halt, Lab, StudyRequest, TestFrame, sweep};
use crate::formats::report::Better::{Higher, Lower};
use crate::formats::report::{Cell, ResultColumn, ResultTable, number, text};
use crate::learn::metrics::{Scored, average_precision, bootstrap};
use crate::porosity::Label;
use crate::porosity::train::Baseline;

/// The runs of one setting.
struct Variant<'a> {
    name: String,
    group: RunGroup<'a>,
}

/// A value with the bounds of its 95% confidence interval.
#[derive(Default)]
struct Estimate {
    value: Option<f64>,
    low: Option<f64>,
    high: Option<f64>,
}

/// Cross-validates every point of the request's grid, and tabulates the results.
pub fn conduct(lab: &mut Lab<'_>, request: &StudyRequest) -> Result<Vec<ResultTable>, Halt> {
    let seeds = request.seed_count();
    let protocol = json!({ "split.kind": "cross_validation", "split.folds": 5 });

    let mut variants = Vec::new();
    for point in sweep::search_points(lab, request)? {
        let name = sweep::describe(&point);
        let changes = [&Value::Object(point), &protocol];
        let group = lab.request_runs(&name, &changes, seeds)?;
        variants.push(Variant { name, group });
    }
    lab.wait()?;
    Ok(vec![results_table(&variants, seeds)])
}

fn results_table(variants: &[Variant<'_>], seeds: u64) -> ResultTable {
    let columns = [
        ResultColumn::label("Setting"),
        ResultColumn::figure("PR-AUC", 3, Higher),
        ResultColumn::figure("sd", 3, None),
        ResultColumn::figure("Low", 3, None),
        ResultColumn::figure("High", 3, None),
        ResultColumn::figure("Against the first", 4, Higher),
        ResultColumn::figure("Low of that", 4, None),
        ResultColumn::figure("High of that", 4, None),
        ResultColumn::figure("Above layer 2", 3, Higher),
        ResultColumn::figure("Pores found", 1, Higher),
        ResultColumn::figure("False alarms", 1, Lower),
        ResultColumn::figure("Term fires on good", 2, None),
        ResultColumn::figure("Term fires on porous", 2, None),
    ];
    let mut table = ResultTable::new(
        "cross-validation",
        "Five-fold cross-validation by layer",
        columns,
    );

    let first = &variants[0].group;
    for (index, variant) in variants.iter().enumerate() {
        let difference = if index == 0 {
            Estimate::default()
        } else {
            estimate_pr_auc(&variant.group, Some(first))
        };
        variant
            .group
            .add_row(&mut table, variant_cells(variant, &difference));
    }
    for &baseline in Baseline::ALL {
        if baseline != Baseline::AlwaysGood {
            let pr_auc = first.mean_cell(&format!("test/{}/pr_auc", baseline.name()));
            first.add_row(&mut table, [text(baseline.title()), pr_auc]);
        }
    }

    table.notes.push(format!(
        "PR-AUC of the pooled out-of-fold scores, as the mean of {seeds} seeds. Low and High are \
         95% bounds from resampling whole layers; a difference resamples both settings alike."
    ));
    table
}

fn variant_cells(variant: &Variant<'_>, difference: &Estimate) -> Vec<Option<Cell>> {
    let group = &variant.group;
    let pr_auc = estimate_pr_auc(group, None);
    vec![
        text(&variant.name),
        number(pr_auc.value),
        group.deviation_cell("test/pr_auc"),
        number(pr_auc.low),
        number(pr_auc.high),
        number(difference.value),
        number(difference.low),
        number(difference.high),
        group.mean_cell("test/above_layer_2/pr_auc"),
        group.mean_cell("test/pores_found"),
        group.mean_cell("test/false_alarms"),
        group.mean_cell("physics/fires_on_good"),
        group.mean_cell("physics/fires_on_porous"),
    ]
}

/// Estimates the mean PR-AUC of `group`, minus that of `reference` if there is one.
///
/// All runs that finished list the same frames in the same order, so a resample is a list of
/// indices that applies to each of them.
fn estimate_pr_auc(group: &RunGroup<'_>, reference: Option<&RunGroup<'_>>) -> Estimate {
    let Some(finished) = group.runs.iter().find(|run| !run.frames.is_empty()) else {
        return Estimate::default();
    };
    let frame_count = finished.frames.len();
    let statistic = |drawn: &[usize]| {
        let own = mean_pr_auc(group, frame_count, drawn)?;
        match reference {
            Some(reference) => Some(own - mean_pr_auc(reference, frame_count, drawn)?),
            None => Some(own),
        }
    };

    let all_frames: Vec<usize> = (0..frame_count).collect();
    let interval = bootstrap(&group_by_layer(&finished.frames), statistic);
    Estimate {
        value: statistic(&all_frames),
        low: interval.map(|interval| interval.low),
        high: interval.map(|interval| interval.high),
    }
}

/// Returns the mean PR-AUC on the `drawn` frames, over the runs that have `frame_count` frames.
fn mean_pr_auc(group: &RunGroup<'_>, frame_count: usize, drawn: &[usize]) -> Option<f64> {
    let mut areas = Vec::new();
    for run in group
        .runs
        .iter()
        .filter(|run| run.frames.len() == frame_count)
    {
        let scored: Vec<Scored> = drawn
            .iter()
            .map(|&index| &run.frames[index])
            .map(|frame| (frame.score, frame.label == Label::Bad))
            .collect();
        areas.push(average_precision(&scored)?);
    }
    mean(&areas)
}

/// Returns the indices of each layer's frames.
fn group_by_layer(frames: &[TestFrame]) -> Vec<Vec<usize>> {
    let mut layers: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, frame) in frames.iter().enumerate() {
        layers
            .entry((&frame.dataset, frame.layer))
            .or_default()
            .push(index);
    }
    layers.into_values().collect()
}
