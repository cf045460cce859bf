//! Reproduces tables 1 to 5 of the porosity paper, with its own figures beside ours.
//!
//! The paper is *A Physics-Informed Convolutional Neural Network with Custom Loss Functions for
//! Porosity Prediction in Laser Metal Deposition*. It calls the network with physics loss n PICNNn.

mod figures;
mod published;

use serde_json::json;

use self::figures::{COUNTS, Figure, PERCENTAGES};
use self::published::{METHODS, MODELS, PublishedModel};
use super::outline::{Caption, Outline};
use super::planner::RunGroup;
use super::{Halt, RunPlanner, StudyRequest};
use crate::error::Result;
use crate::formats::counted;
use crate::formats::report::{Cell, ResultColumn, ResultTable, number, text};
use crate::learn::config::parameter_text;
use crate::learn::metrics::ConfusionMatrix;
use crate::porosity::train::Baseline;

/// Our runs of one of the paper's models.
struct Model<'a> {
    published: &'static PublishedModel,
    lambdas: Lambdas,
    group: RunGroup<'a>,
}

/// The weights of the temperature and the ratio term, where a model's loss has them.
#[derive(Clone, Copy, Default)]
struct Lambdas {
    temperature: Option<f64>,
    ratio: Option<f64>,
}

#[derive(Clone, Copy)]
enum Set {
    Training,
    Test,
}

/// One of the tables 2 to 5, which have a row for each model.
struct ModelTable {
    caption: Caption,
    set: Set,
    figures: &'static [Figure],
    /// Whether it shows the PR-AUC, and with it the baselines that only rank frames.
    shows_pr_auc: bool,
}

const MODEL_TABLES: [ModelTable; 4] = [
    ModelTable {
        caption: Caption::new("2", "Table 2. Metrics on the training set"),
        set: Set::Training,
        figures: PERCENTAGES,
        shows_pr_auc: false,
    },
    ModelTable {
        caption: Caption::new("3", "Table 3. Counts on the training set"),
        set: Set::Training,
        figures: COUNTS,
        shows_pr_auc: false,
    },
    ModelTable {
        caption: Caption::new("4", "Table 4. Metrics on the test set"),
        set: Set::Test,
        figures: PERCENTAGES,
        shows_pr_auc: true,
    },
    ModelTable {
        caption: Caption::new("5", "Table 5. Counts on the test set"),
        set: Set::Test,
        figures: COUNTS,
        shows_pr_auc: false,
    },
];

const METHODS_TABLE: Caption =
    Caption::new("1", "Table 1. PICNN1 under each method of implementation");

pub(super) const OUTLINE: Outline = Outline {
    tables: &[
        METHODS_TABLE,
        MODEL_TABLES[0].caption,
        MODEL_TABLES[1].caption,
        MODEL_TABLES[2].caption,
        MODEL_TABLES[3].caption,
    ],
    fixed: &["physics.loss", "physics.method"],
    varied: &["physics.lambda_t", "physics.lambda_r"],
};

const NO_GRADIENT_NOTE: &str = "Our rows are equal where only the physics differs. As published, \
    its terms have no gradient, and so change no training step. physics.coupling = coupled makes \
    them act.";

/// Runs the paper's models, and makes its tables.
pub fn conduct(
    planner: &mut RunPlanner<'_>,
    request: &StudyRequest,
) -> Result<Vec<ResultTable>, Halt> {
    planner.set_defaults(&json!({ "preset": "paper", "network": "compact" }));
    let seeds = request.seed_count();
    let mut tables = Vec::new();
    if request.wants(METHODS_TABLE.name) {
        tables.push(methods_table(planner, seeds)?);
    }
    if MODEL_TABLES
        .iter()
        .any(|layout| request.wants(layout.caption.name))
    {
        let models = run_models(planner, seeds)?;
        tables.extend(MODEL_TABLES.iter().map(|layout| layout.tabulate(&models)));
    }
    planner.halt_if_runs_are_missing()?;

    let settings = planner.settings(&[])?;
    let network = parameter_text(&settings["network"]);
    let coupling = parameter_text(&settings["physics.coupling"]);
    let epochs = counted(parameter_text(&settings["fit.epochs"]), "epoch");
    let seeds = counted(seeds, "seed");
    let note = format!(
        "Ours: the {network} network, {coupling} coupling, up to {epochs}, means over \
         {seeds}. The paper's figures, computed from its counts, are for VGG16 on its 1,557 \
         frames."
    );
    for table in &mut tables {
        table.notes.push(note.clone());
        if coupling == "published" {
            table.notes.push(NO_GRADIENT_NOTE.into());
        }
    }
    Ok(tables)
}

/// Runs PICNN1 under each method of implementation, for table 1.
fn methods_table(planner: &mut RunPlanner<'_>, seeds: u64) -> Result<ResultTable> {
    let figures = [PERCENTAGES, COUNTS].concat();
    let mut columns = vec![ResultColumn::label("Method"), ResultColumn::label("Set")];
    columns.extend(figures::columns(&figures));
    let mut table = METHODS_TABLE.table(columns);

    for method in METHODS {
        let changes = json!({ "physics.loss": 1, "physics.method": method.name });
        let group =
            planner.request_runs(&format!("PICNN1, {}", method.name), &[&changes], seeds)?;
        for (set, published) in [
            ("train", method.training),
            ("validation", method.validation),
        ] {
            let mut cells = vec![text(method.name), text(set)];
            cells.extend(figures::cells(&figures, &group, set, Some(published)));
            group.add_row(&mut table, cells);
        }
    }
    Ok(table)
}

/// Runs each model of tables 2 to 5, and waits for all of them.
fn run_models<'a>(planner: &mut RunPlanner<'a>, seeds: u64) -> Result<Vec<Model<'a>>, Halt> {
    let mut models = Vec::new();
    for published in &MODELS {
        let lambdas = match published.loss {
            3 => Lambdas {
                temperature: published.lambda,
                ratio: None,
            },
            4 => Lambdas {
                temperature: None,
                ratio: published.lambda,
            },
            // Loss 5 is the sum of the losses 3 and 4, each with the λ that did best by itself.
            5 => {
                planner.halt_if_runs_are_missing()?;
                Lambdas {
                    temperature: best_lambda(&models, |lambdas| lambdas.temperature),
                    ratio: best_lambda(&models, |lambdas| lambdas.ratio),
                }
            }
            _ => Lambdas::default(),
        };

        let lambda_t = lambdas.temperature.unwrap_or(1.0);
        let lambda_r = lambdas.ratio.unwrap_or(1.0);
        let name = format!(
            "{}, λ = {lambda_t}, {lambda_r}",
            model_title(published.loss)
        );
        let changes = json!({
            "physics.loss": published.loss,
            "physics.method": "all",
            "physics.lambda_t": lambda_t,
            "physics.lambda_r": lambda_r,
        });
        let group = planner.request_runs(&name, &[&changes], seeds)?;
        models.push(Model {
            published,
            lambdas,
            group,
        });
    }
    planner.halt_if_runs_are_missing()?;
    Ok(models)
}

/// Returns the λ of the model with the best training accuracy, among those that have this λ.
fn best_lambda(models: &[Model<'_>], lambda: fn(Lambdas) -> Option<f64>) -> Option<f64> {
    let accuracy = |model: &Model<'_>| model.group.mean("train/accuracy").unwrap_or(0.0);
    let candidates = models
        .iter()
        .filter(|model| lambda(model.lambdas).is_some());
    // `max_by` keeps the last of equals, so in reverse the first model wins a tie.
    let best = candidates
        .rev()
        .max_by(|a, b| accuracy(a).total_cmp(&accuracy(b)))?;
    lambda(best.lambdas)
}

fn model_title(loss: u8) -> String {
    if loss == 0 {
        "Deep learning only".into()
    } else {
        format!("PICNN{loss}")
    }
}

impl ModelTable {
    fn tabulate(&self, models: &[Model<'_>]) -> ResultTable {
        let mut table = self.caption.table(self.columns());
        let set = match self.set {
            Set::Training => "train",
            Set::Test => "test",
        };

        for Model {
            published,
            lambdas,
            group,
        } in models
        {
            let counts = match self.set {
                Set::Training => published.training,
                Set::Test => published.test,
            };
            let title = model_title(published.loss);
            let mut cells = vec![
                text(title),
                number(lambdas.temperature),
                number(lambdas.ratio),
            ];
            cells.extend(self.figure_cells(group, set, Some(counts)));
            group.add_row(&mut table, cells);
        }

        // All models have the same split, so the baselines of any one serve for all.
        let group = &models[0].group;
        let baselines = if self.shows_pr_auc {
            Baseline::ALL
        } else {
            &[Baseline::AlwaysGood]
        };
        for baseline in baselines {
            let mut cells = vec![text(baseline.title()), None, None];
            cells.extend(self.figure_cells(group, &format!("{set}/{}", baseline.name()), None));
            group.add_row(&mut table, cells);
        }
        table
    }

    fn columns(&self) -> Vec<ResultColumn> {
        let mut columns = vec![
            ResultColumn::label("Model"),
            ResultColumn::label("λt"),
            ResultColumn::label("λr"),
        ];
        columns.extend(figures::columns(self.figures));
        if self.shows_pr_auc {
            columns.push(ResultColumn::numeric("PR-AUC", 3, None));
        }
        columns
    }

    /// Returns a row's cells after its labels, from the group's metrics that start with `prefix`.
    fn figure_cells(
        &self,
        group: &RunGroup<'_>,
        prefix: &str,
        published: Option<ConfusionMatrix>,
    ) -> Vec<Option<Cell>> {
        let mut cells = figures::cells(self.figures, group, prefix, published);
        if self.shows_pr_auc {
            cells.push(group.mean_cell(&format!("{prefix}/pr_auc")));
        }
        cells
    }
}
