//! The porosity paper's tables, with its own figures beside ours.

use serde_json::json;

use super::lab::Group;
use super::{Halt, Lab};
use crate::formats::report::Better::{Higher, Lower};
use crate::formats::report::{Cell, ResultColumn, ResultTable, number, text};
use crate::learn::config::spell;
use crate::learn::metrics::ConfusionMatrix;

/// True positives, true negatives, false positives and false negatives.
type Published = [u32; 4];

/// The counts of the paper's table 1: each method of implementation on training and validation.
const METHODS: [(&str, [Published; 2]); 3] = [
    ("all", [[757, 973, 79, 295], [174, 169, 16, 11]]),
    ("misclassified", [[790, 979, 73, 262], [174, 168, 17, 11]]),
    ("missed_pores", [[792, 986, 66, 260], [174, 169, 16, 11]]),
];

/// The loss, its λ, and the counts of the paper's tables 3 and 5.
const MODELS: [(u8, Option<f64>, [Published; 2]); 10] = [
    (0, None, [[1028, 1052, 0, 24], [0, 245, 4, 12]]),
    (1, None, [[757, 973, 79, 295], [1, 231, 18, 11]]),
    (2, None, [[714, 978, 74, 338], [1, 230, 19, 11]]),
    (3, Some(1.0), [[793, 962, 90, 259], [1, 227, 22, 11]]),
    (3, Some(0.5), [[775, 1016, 36, 277], [1, 238, 11, 11]]),
    (3, Some(0.05), [[783, 987, 65, 269], [1, 232, 17, 11]]),
    (4, Some(1.0), [[778, 954, 96, 274], [1, 226, 23, 11]]),
    (4, Some(0.5), [[851, 862, 190, 201], [3, 204, 45, 9]]),
    (4, Some(0.05), [[884, 790, 262, 168], [4, 186, 63, 8]]),
    (5, None, [[716, 1012, 40, 336], [0, 239, 10, 12]]),
];

const COUNTS: [&str; 4] = [
    "pores_found",
    "true_negatives",
    "false_alarms",
    "pores_missed",
];
const SHARES: [&str; 3] = ["accuracy", "weighted_precision", "weighted_recall"];

struct Model<'a> {
    loss: u8,
    lambdas: [Option<f64>; 2],
    group: Group<'a>,
    published: [Published; 2],
}

pub fn conduct(lab: &mut Lab<'_>, seeds: u64) -> Result<Vec<ResultTable>, Halt> {
    lab.set_defaults(&json!({ "preset": "paper", "network": "compact" }));
    let mut methods = ResultTable::new(
        "1",
        "Table 1. PICNN1 under each method of implementation",
        labels(["Method", "Set"]).chain(columns(true, true)),
    );
    for (method, published) in METHODS {
        let group = lab.runs(
            &format!("PICNN1, {method}"),
            &[&json!({ "physics.loss": 1, "physics.method": method })],
            seeds,
        )?;
        for (set, published) in ["train", "validation"].into_iter().zip(published) {
            group.row(
                &mut methods,
                [text(method), text(set)].into_iter().chain(cells(
                    &group,
                    set,
                    Some(published),
                    true,
                    true,
                )),
            );
        }
    }

    let mut models: Vec<Model<'_>> = Vec::new();
    for (loss, lambda, published) in MODELS {
        let lambdas = if loss == 5 {
            lab.wait()?;
            // Of equally accurate ones, the first.
            let accuracy = |model: &&Model<'_>| model.group.mean("train/accuracy").unwrap_or(0.0);
            [0, 1].map(|term| {
                models
                    .iter()
                    .rev()
                    .filter(|model| model.lambdas[term].is_some())
                    .max_by(|a, b| accuracy(a).total_cmp(&accuracy(b)))?
                    .lambdas[term]
            })
        } else {
            [lambda.filter(|_| loss == 3), lambda.filter(|_| loss == 4)]
        };
        let [lambda_t, lambda_r] = lambdas.map(|lambda| lambda.unwrap_or(1.0));
        let changes = json!({ "physics.loss": loss, "physics.method": "all", "physics.lambda_t": lambda_t, "physics.lambda_r": lambda_r });
        models.push(Model {
            loss,
            lambdas,
            published,
            group: lab.runs(
                &format!("{}, λ = {lambda_t}, {lambda_r}", title(loss)),
                &[&changes],
                seeds,
            )?,
        });
    }
    lab.wait()?;

    let settings = lab.settings(&[])?;
    let [network, coupling, epochs] =
        ["network", "physics.coupling", "fit.epochs"].map(|name| spell(&settings[name]));
    let note = format!(
        "Ours: the {network} network, {coupling} coupling, up to {epochs} epochs, means over {seeds} seeds. The paper's figures, computed from its counts, are for VGG16 on its 1,557 frames."
    );
    let mut tables = vec![
        methods,
        of_models(
            "2",
            "Table 2. Metrics on the training set",
            &models,
            "train",
            true,
        ),
        of_models(
            "3",
            "Table 3. Counts on the training set",
            &models,
            "train",
            false,
        ),
        of_models(
            "4",
            "Table 4. Metrics on the test set",
            &models,
            "test",
            true,
        ),
        of_models(
            "5",
            "Table 5. Counts on the test set",
            &models,
            "test",
            false,
        ),
    ];
    tables
        .iter_mut()
        .for_each(|table| table.notes.push(note.clone()));
    Ok(tables)
}

fn title(loss: u8) -> String {
    if loss == 0 {
        "Deep learning only".into()
    } else {
        format!("PICNN{loss}")
    }
}

fn of_models(
    name: &str,
    caption: &str,
    models: &[Model<'_>],
    set: &str,
    shares: bool,
) -> ResultTable {
    let is_test = set == "test";
    let ranking = (is_test && shares).then(|| ResultColumn::figure("PR-AUC", 3, Higher));
    let mut table = ResultTable::new(
        name,
        caption,
        labels(["Model", "λt", "λr"])
            .chain(columns(shares, !shares))
            .chain(ranking),
    );
    for Model {
        loss,
        lambdas,
        group,
        published,
    } in models
    {
        let figures = cells(
            group,
            set,
            Some(published[usize::from(is_test)]),
            shares,
            !shares,
        );
        group.row(
            &mut table,
            [text(title(*loss))]
                .into_iter()
                .chain(lambdas.map(number))
                .chain(figures)
                .chain([group.cell("test/pr_auc")]),
        );
    }
    let baselines = [
        ("always_good", "Always good"),
        ("low_layer", "Lower layer is more porous"),
        ("low_deviation", "Lower deviation is more porous"),
    ];
    for (baseline, title) in baselines
        .into_iter()
        .take(if is_test && shares { 3 } else { 1 })
    {
        let (group, set) = (&models[0].group, format!("{set}/{baseline}"));
        group.row(
            &mut table,
            [text(title), None, None]
                .into_iter()
                .chain(cells(group, &set, None, shares, !shares))
                .chain([group.cell(&format!("{set}/pr_auc"))]),
        );
    }
    table
}

fn labels<const N: usize>(titles: [&str; N]) -> impl Iterator<Item = ResultColumn> {
    titles.into_iter().map(ResultColumn::label)
}

/// Ours, and then the paper's.
fn columns(shares: bool, counts: bool) -> impl Iterator<Item = ResultColumn> {
    let shares = ["Accuracy (%)", "Precision (%)", "Recall (%)"]
        .map(|title| (title, 2, Higher))
        .into_iter()
        .filter(move |_| shares);
    let counts = [
        ("TP", 1, Higher),
        ("TN", 1, Higher),
        ("FP", 1, Lower),
        ("FN", 1, Lower),
    ]
    .into_iter()
    .filter(move |_| counts);
    let all = shares.chain(counts);
    let papers = all.clone().map(|(title, decimals, _)| {
        ResultColumn::figure(&format!("Paper: {title}"), decimals / 2 * 2, None)
    });
    all.map(|(title, decimals, better)| ResultColumn::figure(title, decimals, better))
        .chain(papers)
}

fn cells(
    group: &Group<'_>,
    set: &str,
    published: Option<Published>,
    shares: bool,
    counts: bool,
) -> Vec<Option<Cell>> {
    let ours = |name: &str| group.mean(&format!("{set}/{name}"));
    let papers = published.map(
        |[
            true_positives,
            true_negatives,
            false_positives,
            false_negatives,
        ]| {
            let counts = ConfusionMatrix {
                true_positives,
                true_negatives,
                false_positives,
                false_negatives,
            };
            [
                counts.accuracy(),
                counts.weighted_precision(),
                counts.weighted_recall(),
            ]
        },
    );
    let sources = [
        (SHARES.map(ours), COUNTS.map(ours)),
        (
            [0, 1, 2].map(|i| Some(papers?[i])),
            [0, 1, 2, 3].map(|i| Some(published?[i].into())),
        ),
    ];
    let row = |(all_shares, all_counts): ([Option<f64>; 3], [Option<f64>; 4])| {
        all_shares
            .map(|share| Some(100.0 * share?))
            .into_iter()
            .filter(move |_| shares)
            .chain(all_counts.into_iter().filter(move |_| counts))
    };
    sources.into_iter().flat_map(row).map(number).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_published_counts_give_the_published_accuracies() {
        let accuracy = |[tp, tn, fp, fn_]: Published| {
            (f64::from(tp + tn) / f64::from(tp + tn + fp + fn_) * 1e4).round() / 100.0
        };
        assert_eq!(
            MODELS.map(|model| accuracy(model.2[1])),
            [
                93.87, 88.89, 88.51, 87.36, 91.57, 89.27, 86.97, 79.31, 72.80, 91.57
            ]
        );
        // The paper prints 82.32 for PICNN4 at λ = 1, whose counts lack two frames.
        assert_eq!(
            MODELS.map(|model| accuracy(model.2[0])),
            [
                98.86, 82.22, 80.42, 83.41, 85.12, 84.13, 82.40, 81.42, 79.56, 82.13
            ]
        );
        // It cuts 84.078 to 84.07.
        assert_eq!(
            METHODS.map(|method| method.1.map(accuracy)),
            [[82.22, 92.70], [84.08, 92.43], [84.51, 92.70]]
        );
    }
}
