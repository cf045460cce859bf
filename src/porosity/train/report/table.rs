//! The table of a porosity model's test results, and the notes under it.

use crate::formats::report::Better::{Higher, Lower};
use crate::formats::report::{ResultColumn, ResultTable, number, text};
use crate::learn::Metrics;
use crate::porosity::input::InputKind;
use crate::porosity::train::baseline::Baseline;
use crate::porosity::train::config::{Balance, PorosityConfig};
use crate::porosity::train::physics::{Coupling, Population};
use crate::porosity::train::split::SplitKind;

/// Tabulates the test metrics of the model and of each baseline.
pub fn test_table(config: &PorosityConfig, metrics: &Metrics, notes: Vec<String>) -> ResultTable {
    let metric_columns = [
        (
            "pores_found",
            ResultColumn::numeric("Pores found", 0, Higher),
        ),
        ("pores_missed", ResultColumn::numeric("Missed", 0, Lower)),
        (
            "false_alarms",
            ResultColumn::numeric("False alarms", 0, Lower),
        ),
        ("undecidable", ResultColumn::numeric("Undecidable", 0, None)),
        ("pr_auc", ResultColumn::numeric("PR-AUC", 3, Higher)),
        ("mcc", ResultColumn::numeric("MCC", 3, Higher)),
        ("accuracy", ResultColumn::numeric("Accuracy", 4, Higher)),
        (
            "weighted_precision",
            ResultColumn::numeric("Precision", 3, Higher),
        ),
        (
            "weighted_recall",
            ResultColumn::numeric("Recall", 3, Higher),
        ),
    ];
    let mut columns = vec![ResultColumn::label("Model")];
    columns.extend(metric_columns.iter().map(|(_, column)| column.clone()));
    let mut table = ResultTable::new("test", "Test frames", columns);

    let mut add_row = |title: &str, prefix: &str| {
        let mut cells = vec![text(title)];
        for (name, _) in &metric_columns {
            cells.push(number(metrics.get(&format!("{prefix}/{name}")).copied()));
        }
        table.push(cells);
    };
    add_row("This model", "test");
    let above_base_title = format!("This model, above layer {}", config.base_layers);
    add_row(&above_base_title, &config.above_base_prefix("test"));
    for baseline in Baseline::ALL {
        add_row(baseline.title(), &format!("test/{}", baseline.name()));
    }

    table.notes = notes;
    table
}

/// Returns the notes of a training run: further results, and then caveats about its method.
pub fn training_notes(config: &PorosityConfig, metrics: &Metrics) -> Vec<String> {
    let mut notes = result_notes(metrics);
    notes.extend(caveats(config).into_iter().map(String::from));
    notes
}

fn result_notes(metrics: &Metrics) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(low) = metrics.get("test/pr_auc_low")
        && let Some(high) = metrics.get("test/pr_auc_high")
    {
        notes.push(format!(
            "Resampling whole layers puts the PR-AUC between {low:.3} and {high:.3} (95%)."
        ));
    }
    if let Some(threshold) = metrics.get("threshold")
        && let Some(error) = metrics.get("test/calibration_error")
    {
        notes.push(format!(
            "The threshold is {threshold:.3}, and the expected calibration error {error:.3}."
        ));
    }
    if let Some(good) = metrics.get("physics/fires_on_good")
        && let Some(porous) = metrics.get("physics/fires_on_porous")
    {
        notes.push(format!(
            "The physics term fires on {:.0}% of good and {:.0}% of porous frames.",
            100.0 * good,
            100.0 * porous
        ));
    }
    notes
}

fn caveats(config: &PorosityConfig) -> Vec<&'static str> {
    let physics = config.physics;
    let mut caveats = vec![
        "Precision and recall are weighted over both classes, so they hide missed pores. An \
         undecidable pore counts as missed.",
    ];
    if config.split.kind == SplitKind::CrossValidation {
        caveats.push(
            "Each frame was judged by the fold that never saw its layer. The served model is the \
             mean of the folds.",
        );
    }
    if config.split.kind == SplitKind::Random {
        caveats.push("Flaw: a random split puts neighbouring frames in both training and test.");
    }
    if config.balance == Balance::Copies {
        caveats.push(
            "Flaw: validation is taken after copying, so it holds copies of training frames; and \
             brightness is temperature.",
        );
    }
    if config.input == InputKind::Jet {
        caveats
            .push("Flaw: scaling each frame by its own range discards its absolute temperatures.");
    }
    if physics.is_enabled() && physics.coupling == Coupling::Published {
        caveats.push(
            "Flaw: as published, the physics term has no gradient and cannot change a training \
             step.",
        );
    }
    if physics.is_standardised() && physics.statistics == Population::All {
        caveats.push(
            "Flaw: the physics term's deviations are taken over all frames, test frames included.",
        );
    }
    caveats
}
