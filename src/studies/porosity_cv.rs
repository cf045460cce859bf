//! Five-fold scores by whole layers, and paired differences between settings.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::lab::Group;
use super::{Halt, Lab, StudyRequest, sweep};
use crate::formats::report::Better::{Higher, Lower};
use crate::formats::report::{ResultColumn, ResultTable, number, text};
use crate::learn::metrics::{Scored, average_precision, bootstrap};
use crate::porosity::Label;

pub fn conduct(lab: &mut Lab<'_>, request: &StudyRequest) -> Result<Vec<ResultTable>, Halt> {
    let (points, protocol) = (
        sweep::points(lab, request)?,
        json!({ "split.kind": "cross_validation", "split.folds": 5 }),
    );
    let runs = |point: &crate::learn::config::Settings| {
        lab.runs(
            &sweep::describe(point),
            &[&Value::Object(point.clone()), &protocol],
            request.seed_count(),
        )
    };
    let groups = points.iter().map(runs).collect::<Result<Vec<_>, _>>()?;
    lab.wait()?;

    let figures = [
        ("PR-AUC", 3, Some(Higher)),
        ("sd", 3, None),
        ("Low", 3, None),
        ("High", 3, None),
        ("Against the first", 4, Some(Higher)),
        ("Low of that", 4, None),
        ("High of that", 4, None),
        ("Above layer 2", 3, Some(Higher)),
        ("Pores found", 1, Some(Higher)),
        ("False alarms", 1, Some(Lower)),
        ("Term fires on good", 2, None),
        ("Term fires on porous", 2, None),
    ];
    let columns = [ResultColumn::label("Setting")].into_iter().chain(
        figures.map(|(title, decimals, better)| ResultColumn::figure(title, decimals, better)),
    );
    let mut table = ResultTable::new(
        "cross-validation",
        "Five-fold cross-validation by layer",
        columns,
    );
    for (index, (point, group)) in points.iter().zip(&groups).enumerate() {
        let [score, low, high] = estimate(group, None);
        let against = if index == 0 {
            [None; 3]
        } else {
            estimate(group, Some(&groups[0]))
        };
        let others = [
            "test/above_layer_2/pr_auc",
            "test/pores_found",
            "test/false_alarms",
            "physics/fires_on_good",
            "physics/fires_on_porous",
        ];
        let cells = [
            text(sweep::describe(point)),
            number(score),
            group.deviation("test/pr_auc"),
            number(low),
            number(high),
        ];
        group.row(
            &mut table,
            cells
                .into_iter()
                .chain(against.map(number))
                .chain(others.map(|metric| group.cell(metric))),
        );
    }
    for (baseline, title) in [
        ("low_layer", "Lower layer is more porous"),
        ("low_deviation", "Lower deviation is more porous"),
    ] {
        groups[0].row(
            &mut table,
            [
                text(title),
                groups[0].cell(&format!("test/{baseline}/pr_auc")),
            ],
        );
    }
    let seeds = request.seed_count();
    table.notes.push(format!("PR-AUC of the pooled out-of-fold scores, as the mean of {seeds} seeds. Low and High are 95% bounds from resampling whole layers; a difference resamples both settings alike."));
    Ok(vec![table])
}

/// The mean PR-AUC of `group`, less that of `reference`, and the bounds of its interval.
fn estimate(group: &Group<'_>, reference: Option<&Group<'_>>) -> [Option<f64>; 3] {
    let Some(frames) = group
        .0
        .iter()
        .map(|outcome| &outcome.frames)
        .find(|frames| !frames.is_empty())
    else {
        return [None; 3];
    };
    let mean = |group: &Group<'_>, drawn: &[usize]| {
        let comparable = group
            .0
            .iter()
            .filter(|outcome| outcome.frames.len() == frames.len());
        let scored = |outcome: &&super::EndedRun| {
            drawn
                .iter()
                .map(|&i| {
                    (
                        outcome.frames[i].score,
                        outcome.frames[i].label == Label::Bad,
                    )
                })
                .collect::<Vec<Scored>>()
        };
        let areas: Vec<f64> = comparable
            .map(|outcome| average_precision(&scored(outcome)))
            .collect::<Option<_>>()?;
        (!areas.is_empty()).then(|| areas.iter().sum::<f64>() / areas.len() as f64)
    };
    let statistic = |drawn: &[usize]| {
        Some(
            mean(group, drawn)?
                - reference.map_or(Some(0.0), |reference| mean(reference, drawn))?,
        )
    };
    let mut layers: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    frames.iter().enumerate().for_each(|(i, frame)| {
        layers
            .entry((&frame.dataset, frame.layer))
            .or_default()
            .push(i)
    });
    let interval = bootstrap(&Vec::from_iter(layers.into_values()), statistic);
    [
        statistic(&Vec::from_iter(0..frames.len())),
        interval.map(|interval| interval.low),
        interval.map(|interval| interval.high),
    ]
}
