//! Five-fold cross-validation of porosity settings, with whole layers in each fold.
//!
//! Each setting is also compared with the first one, by a paired bootstrap: both are scored on the
//! same resampled layers.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::outline::{Caption, Outline};
use super::planner::{RunGroup, mean};
use super::{Halt, RunPlanner, StudyRequest, TestFrame, sweep};
use crate::formats::counted;
use crate::formats::report::{Cell, ResultColumn, ResultTable, number, text};
use crate::learn::config::Config;
use crate::learn::metrics::{Scored, average_precision, bootstrap};
use crate::porosity::Label;
use crate::porosity::train::{Baseline, PorosityConfig};

const TABLE: Caption = Caption::new("cross-validation", "Five-fold cross-validation by layer");
pub(super) const OUTLINE: Outline = Outline {
    tables: &[TABLE],
    fixed: &["split.kind", "split.folds"],
    varied: &[],
};

/// The runs of one setting.
struct Variant<'a> {
    name: String,
    config: PorosityConfig,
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
pub fn conduct(
    planner: &mut RunPlanner<'_>,
    request: &StudyRequest,
) -> Result<Vec<ResultTable>, Halt> {
    let seeds = request.seed_count();
    let protocol = json!({ "split.kind": "cross_validation", "split.folds": 5 });
    planner.set_defaults(&protocol);

    let mut variants = Vec::new();
    for point in sweep::search_points(planner, request)? {
        let name = sweep::describe(&point);
        let changes = [&Value::Object(point), &protocol];
        let group = planner.request_runs(&name, &changes, seeds)?;
        let config = PorosityConfig::resolve(&planner.settings(&changes)?)?;
        variants.push(Variant {
            name,
            config,
            group,
        });
    }
    planner.halt_if_runs_are_missing()?;
    Ok(vec![results_table(&variants, seeds)])
}

fn results_table(variants: &[Variant<'_>], seeds: u64) -> ResultTable {
    let columns = [
        ResultColumn::label("Setting"),
        ResultColumn::numeric("PR-AUC", 3, None),
        ResultColumn::numeric("sd", 3, None),
        ResultColumn::numeric("Low", 3, None),
        ResultColumn::numeric("High", 3, None),
        ResultColumn::numeric("Against the first", 4, None),
        ResultColumn::numeric("Low of that", 4, None),
        ResultColumn::numeric("High of that", 4, None),
        ResultColumn::numeric(&above_base_title(variants), 3, None),
        ResultColumn::numeric("Pores found", 1, None),
        ResultColumn::numeric("False alarms", 1, None),
        ResultColumn::numeric("Term fires on good", 2, None),
        ResultColumn::numeric("Term fires on porous", 2, None),
    ];
    let mut table = TABLE.table(columns);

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

    let seeds = counted(seeds, "seed");
    table.notes.push(format!(
        "PR-AUC of the pooled out-of-fold scores, as the mean of {seeds}. Low and High are \
         95% bounds from resampling whole layers; a difference resamples both settings alike."
    ));
    if variants.len() > 1 {
        let note = "These are test scores, so the highest is too good an estimate. To choose among \
                    settings, run a sweep.";
        table.notes.push(note.into());
    }
    table
}

/// Titles the column of the PR-AUC above the base layers. A grid may vary their number.
fn above_base_title(variants: &[Variant<'_>]) -> String {
    let base_layers = variants[0].config.base_layers;
    if variants
        .iter()
        .all(|variant| variant.config.base_layers == base_layers)
    {
        format!("Above layer {base_layers}")
    } else {
        "Above the base layers".into()
    }
}

fn variant_cells(variant: &Variant<'_>, difference: &Estimate) -> Vec<Option<Cell>> {
    let group = &variant.group;
    let pr_auc = estimate_pr_auc(group, None);
    let above_base = variant.config.above_base_prefix("test");
    vec![
        text(&variant.name),
        number(pr_auc.value),
        group.deviation_cell("test/pr_auc"),
        number(pr_auc.low),
        number(pr_auc.high),
        number(difference.value),
        number(difference.low),
        number(difference.high),
        group.mean_cell(&format!("{above_base}/pr_auc")),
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

/// Returns the mean PR-AUC on the `drawn` frames, if all runs have `frame_count` frames.
fn mean_pr_auc(group: &RunGroup<'_>, frame_count: usize, drawn: &[usize]) -> Option<f64> {
    let mut areas = Vec::new();
    for run in &group.runs {
        if run.frames.len() != frame_count {
            return None;
        }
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

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;
    use crate::learn::{Metrics, ModelKind};
    use crate::studies::EndedRun;

    const ABOVE_BASE_COLUMN: usize = 8;

    /// Conducts a study whose runs all end with the same metrics.
    fn table_for(request: Value) -> ResultTable {
        let request: StudyRequest = serde_json::from_value(request).unwrap();
        let run = EndedRun {
            metrics: Metrics::from([
                ("test/above_layer_3/pr_auc".into(), 0.3),
                ("test/above_layer_4/pr_auc".into(), 0.4),
                ("test/high_layer/pr_auc".into(), 0.1),
            ]),
            ..EndedRun::default()
        };

        let no_runs = HashMap::new();
        let mut planner = RunPlanner::new(ModelKind::Porosity, None, &request.config, &no_runs);
        assert!(matches!(
            conduct(&mut planner, &request),
            Err(Halt::Waiting)
        ));

        let ended = planner
            .wanted
            .into_iter()
            .map(|trial| (trial.key, run.clone()))
            .collect();
        let mut planner = RunPlanner::new(ModelKind::Porosity, None, &request.config, &ended);
        conduct(&mut planner, &request).unwrap().remove(0)
    }

    #[test]
    fn the_table_follows_the_base_layers() {
        let table = table_for(json!({
            "name": "porosity-cv",
            "seeds": 1,
            "config": { "base_layers": 3 },
        }));
        assert_eq!(table.columns[ABOVE_BASE_COLUMN].title, "Above layer 3");
        assert_eq!(table.rows[0].cells[ABOVE_BASE_COLUMN], number(0.3));
    }

    #[test]
    fn each_row_follows_its_own_base_layers() {
        let table = table_for(json!({
            "name": "porosity-cv",
            "seeds": 1,
            "grid": { "base_layers": [3, 4] },
        }));
        assert_eq!(
            table.columns[ABOVE_BASE_COLUMN].title,
            "Above the base layers"
        );
        assert_eq!(table.rows[0].cells[ABOVE_BASE_COLUMN], number(0.3));
        assert_eq!(table.rows[1].cells[ABOVE_BASE_COLUMN], number(0.4));
    }

    #[test]
    fn the_high_layer_baseline_follows_the_low_one() {
        let table = table_for(json!({ "name": "porosity-cv", "seeds": 1 }));
        assert_eq!(table.rows[1].cells[0], text("Lower layer is more porous"));
        assert_eq!(table.rows[2].cells[0], text("Higher layer is more porous"));
        assert_eq!(table.rows[2].cells[1], number(0.1));
    }
}
