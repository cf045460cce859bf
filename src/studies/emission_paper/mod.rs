//! The emission paper's experiments.
//!
//! The paper tunes on its test scores. Here a tenth of the data is set aside, and every choice is
//! made on that.

mod tables;

use serde_json::{Value, json};

use self::tables::{Errors, LOSSES};
use super::lab::Group;
use super::{Halt, Lab};
use crate::error::Code;
use crate::formats::report::{ResultTable, text};
use crate::learn::config::spell;

const NETWORKS: [(&str, &str); 5] = [
    ("lstm", "LSTM"),
    ("cnn1d", "1D CNN"),
    ("cnn2d", "2D CNN"),
    ("mlp", "MLP"),
    ("bi_lstm", "Bi-LSTM"),
];
const WINDOWS: [u64; 6] = [5, 10, 15, 20, 100, 150];
/// The paper prefers the cheaper setting unless the dearer is clearly better.
const NEARLY: f64 = 1.05;

/// One setting of step 2.
pub struct Cell<'a> {
    changes: Value,
    group: Group<'a>,
}

pub fn conduct(lab: &mut Lab<'_>, seeds: u64) -> Result<Vec<ResultTable>, Halt> {
    // The settings of the paper's section 4.1.
    lab.set_defaults(&json!({ "preset": "paper", "split.kind": "fixed", "split.validation_share": 0.1, "activation": "relu", "fit.learning_rate": 0.005 }));
    let design_1 = json!({ "layers": 1, "parts": Vec::from_iter(&lab.first_part) });
    let design_2 = json!({ "layers": 3 });
    let small = benchmarks(
        lab,
        &design_1,
        seeds,
        ("4", "Table 4. Single-layer models on one part"),
    )?;
    let large = benchmarks(
        lab,
        &design_2,
        seeds,
        ("5", "Table 5. Three-layer models on all parts"),
    )?;
    let [lstm, bi_lstm] = ["lstm", "bi_lstm"].map(|network| {
        lab.runs(
            &format!("{network}, 3 layers"),
            &[&design_2, &json!({ "network": network })],
            seeds.max(5),
        )
    });
    let t_test = tables::t_test(&lstm?, &bi_lstm?);

    let mut tuned = json!({});
    let mut tune = |base: &Value,
                    setting: &str,
                    cheapest_first: &[u64],
                    table: (&str, &str),
                    chooses: bool|
     -> Result<ResultTable, Halt> {
        let mut rows = Vec::new();
        for value in cheapest_first {
            rows.push((
                *value,
                lab.runs(
                    &format!("table {}, {setting} = {value}", table.0),
                    &[base, &tuned, &json!({ setting: value })],
                    seeds,
                )?,
            ));
        }
        let mut table = tables::tuning(table, setting, &rows);
        if chooses {
            lab.wait()?;
            let best = rows
                .iter()
                .filter_map(|row| row.1.mean("validation/rmse"))
                .fold(f64::NAN, f64::min);
            let chosen = rows.iter().find(|row| {
                row.1
                    .mean("validation/rmse")
                    .is_some_and(|rmse| rmse <= NEARLY * best)
            });
            let chosen = chosen.ok_or_else(|| {
                Code::UnfitData.because(format!(
                    "no run on the first part gave a validation score for {setting}; see the study's runs"
                ))
            })?;
            table.notes.push(format!(
                "Chosen: {}, the cheapest within 5% of the best validation RMSE.",
                chosen.0
            ));
            tuned[setting] = chosen.0.into();
        }
        Ok(table)
    };
    let step_1 = [
        tune(
            &design_1,
            "window",
            &WINDOWS,
            (
                "6",
                "Table 6. Step 1.1: the window, for design 1 on one part",
            ),
            true,
        )?,
        tune(
            &design_1,
            "hidden_units",
            &[4, 6, 10, 12],
            (
                "7",
                "Table 7. Step 1.2: hidden units, for design 1 on one part",
            ),
            true,
        )?,
        tune(
            &design_1,
            "fit.batch_size",
            &[64, 32, 16, 8],
            (
                "8",
                "Table 8. Step 1.3: the batch size, for design 1 on one part",
            ),
            true,
        )?,
        tune(
            &json!({ "layers": 3, "parts": design_1["parts"] }),
            "window",
            &WINDOWS,
            ("9", "Table 9. The window, for design 2 on one part"),
            false,
        )?,
    ];

    let cells = factorial(lab, &[&design_2, &tuned], seeds)?;
    lab.wait()?;
    // Each split has its own validation windows, so each is measured against its own baseline.
    let candidates = cells
        .iter()
        .filter_map(|cell| Some((tables::over_persistence(&cell.group, "validation")?, cell)));
    let best = candidates
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .ok_or_else(|| Code::UnfitData.because("no run of step 2 gave a validation score"))?
        .1;
    let setting = super::sweep::describe(
        &[&tuned, &best.changes]
            .into_iter()
            .filter_map(Value::as_object)
            .flat_map(Clone::clone)
            .collect(),
    );
    let mut variations =
        |table: (&str, &str), rows: &[(&str, Value)]| -> Result<ResultTable, Halt> {
            let mut table = Errors::table(table, ["Model"]);
            for (title, changes) in rows {
                Errors::row(
                    &mut table,
                    [text(title)],
                    &lab.runs(title, &[&design_2, &tuned, &best.changes, changes], seeds)?,
                );
            }
            table.notes.push(format!(
                "With the setting of the lowest validation RMSE over persistence's: {setting}."
            ));
            Ok(table)
        };
    let ablation = [
        ("Design 1", json!({ "layers": 1 })),
        (
            "Design 2 with statistical features only",
            json!({ "features": "statistical" }),
        ),
        (
            "Design 2 with physical features only",
            json!({ "features": "physical" }),
        ),
        ("Design 2", json!({})),
    ];
    let mut ablation = variations(("11", "Table 11. Designs and feature sets"), &ablation)?;
    tables::add_baselines(&mut ablation, &best.group);
    let sizes = variations(
        ("section-size", "Section sizes"),
        &[
            ("Sections as in the dataset", json!({})),
            ("Sections of 125", json!({ "section_readings": 125 })),
        ],
    )?;
    lab.wait()?;

    let prelu = tables::factorial(
        (
            "10",
            "Table 10. Step 2 on design 2 and all parts, with PReLU",
        ),
        cells
            .iter()
            .filter(|cell| cell.changes["activation"] == "prelu"),
    );
    let all = tables::factorial(("factorial", "Step 2 with every activation"), cells.iter());
    Ok([small, large]
        .into_iter()
        .chain(step_1)
        .chain([
            prelu,
            ablation,
            t_test,
            tables::activations(&cells),
            sizes,
            all,
        ])
        .collect())
}

/// Every network with every loss.
fn benchmarks(
    lab: &mut Lab<'_>,
    base: &Value,
    seeds: u64,
    names: (&str, &str),
) -> Result<ResultTable, Halt> {
    let mut rows = Vec::new();
    for (network, title) in NETWORKS {
        let [rmse, mae, mape] = LOSSES.map(|loss| {
            lab.runs(
                &format!("table {}, {title}, {loss}", names.0),
                &[base, &json!({ "network": network, "loss": loss })],
                seeds,
            )
        });
        rows.push((title, [rmse?, mae?, mape?]));
    }
    Ok(tables::benchmarks(names, &rows))
}

/// The 36 settings of step 2, for each of the three splits.
fn factorial<'a>(lab: &mut Lab<'a>, base: &[&Value], seeds: u64) -> Result<Vec<Cell<'a>>, Halt> {
    let axes = [
        ("split.kind", json!(["by_layer", "by_dataset", "fixed"])),
        ("activation", json!(["relu", "selu", "prelu"])),
        ("loss", json!(["rmse", "mae"])),
        ("dropout", json!([0.5, 0.2])),
        ("fit.learning_rate", json!([0.01, 0.02, 0.05])),
    ];
    let points = axes
        .iter()
        .fold(vec![Default::default()], |points, (name, values)| {
            super::sweep::cross(&points, name, values.as_array().map_or(&[], Vec::as_slice))
        });
    let cell = |point: crate::learn::config::Settings| {
        let (name, changes) = (
            format!(
                "step 2, {}",
                Vec::from_iter(point.values().map(spell)).join(", ")
            ),
            Value::Object(point),
        );
        Ok(Cell {
            group: lab.runs(&name, &[base, &[&changes]].concat(), seeds)?,
            changes,
        })
    };
    points.into_iter().map(cell).collect()
}
