//! The layouts of the emission paper's tables.

use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

use super::Cell as Setting;
use crate::formats::report::Better::Lower;
use crate::formats::report::{Cell, ResultColumn, ResultTable, number, text};
use crate::learn::config::spell;
use crate::learn::metrics::quantile;
use crate::studies::lab::Group;

pub const LOSSES: [&str; 3] = ["rmse", "mae", "mape"];

/// The columns that most tables share, after their labels.
pub struct Errors;

impl Errors {
    const COLUMNS: [(&str, &str); 9] = [
        ("train/rmse", "RMSE train"),
        ("test/rmse", "RMSE test"),
        ("train/mae", "MAE train"),
        ("test/mae", "MAE test"),
        ("train/mape", "MAPE train (%)"),
        ("test/mape", "MAPE test (%)"),
        ("validation/rmse", "RMSE validation"),
        ("test/persistence_rmse", "Persistence RMSE test"),
        ("fit_time_s", "Time (s)"),
    ];

    pub fn table<const N: usize>((name, title): (&str, &str), labels: [&str; N]) -> ResultTable {
        let figures = Self::COLUMNS.map(|(metric, title)| {
            ResultColumn::figure(
                title,
                if metric.ends_with("mape") { 3 } else { 2 },
                (!metric.contains("persistence")).then_some(Lower),
            )
        });
        ResultTable::new(
            name,
            title,
            labels.map(ResultColumn::label).into_iter().chain(figures),
        )
    }

    pub fn row(
        table: &mut ResultTable,
        labels: impl IntoIterator<Item = Option<Cell>>,
        group: &Group<'_>,
    ) {
        group.row(
            table,
            labels
                .into_iter()
                .chain(Self::COLUMNS.map(|column| group.cell(column.0))),
        );
    }
}

/// Rows for what needs no network, on the windows of `group`.
pub fn add_baselines(table: &mut ResultTable, group: &Group<'_>) {
    for (prefix, title) in [
        ("persistence", "Persistence"),
        ("window_mean", "Window mean"),
        ("linear", "Linear"),
    ] {
        let figures = Errors::COLUMNS.map(|(metric, _)| {
            group
                .cell(&metric.replace('/', &format!("/{prefix}_")))
                .filter(|_| metric.contains('/'))
        });
        group.row(table, [text(title)].into_iter().chain(figures));
    }
}

/// Each row has a group for each loss.
pub fn benchmarks(names: (&str, &str), rows: &[(&str, [Group<'_>; 3])]) -> ResultTable {
    let mut table = Errors::table(names, ["Model"]);
    for (title, groups) in rows {
        let of_its_loss = |metric: &str| {
            groups[LOSSES
                .iter()
                .position(|loss| metric.ends_with(loss))
                .unwrap_or(0)]
            .cell(metric)
        };
        let all = Group(groups.iter().flat_map(|group| group.0.clone()).collect());
        all.row(
            &mut table,
            [text(title)]
                .into_iter()
                .chain(Errors::COLUMNS.map(|column| of_its_loss(column.0))),
        );
    }
    add_baselines(&mut table, &rows[0].1[0]);
    table.notes.push(
        "Each error is that of the model trained with it as the loss; the time is that of the first.".into(),
    );
    table
}

pub fn tuning(names: (&str, &str), setting: &str, rows: &[(u64, Group<'_>)]) -> ResultTable {
    let (mut table, mut rows) = (Errors::table(names, [setting]), rows.to_vec());
    rows.sort_by_key(|row| row.0);
    rows.iter()
        .for_each(|(value, group)| Errors::row(&mut table, [number(*value as f64)], group));
    table
}

/// Splits test on different windows, some easier than others. So their errors are compared only as shares
/// of persistence's on the same windows.
pub fn factorial<'a>(
    names: (&str, &str),
    settings: impl Iterator<Item = &'a Setting<'a>>,
) -> ResultTable {
    let mut table = Errors::table(
        names,
        ["Split", "Activation", "Loss", "Dropout", "Learning rate"],
    );
    table
        .columns
        .iter_mut()
        .for_each(|column| column.better = None);
    table.columns.push(ResultColumn::figure(
        "RMSE over persistence's, validation",
        3,
        Lower,
    ));
    table.columns.push(ResultColumn::figure(
        "RMSE over persistence's, test",
        3,
        None,
    ));
    for Setting { changes, group } in settings {
        let labels = changes
            .as_object()
            .into_iter()
            .flat_map(|changes| changes.values())
            .map(|value| text(spell(value)));
        let errors = Errors::COLUMNS.map(|(metric, _)| group.cell(metric));
        let shares = ["validation", "test"].map(|set| number(over_persistence(group, set)));
        group.row(&mut table, labels.chain(errors).chain(shares));
    }
    table.notes.push(
        "Each split has its own windows, so only the errors over persistence's compare across splits.".into(),
    );
    table
}

/// The RMSE on `set`, as a share of persistence's on the same windows.
pub fn over_persistence(group: &Group<'_>, set: &str) -> Option<f64> {
    Some(group.mean(&format!("{set}/rmse"))? / group.mean(&format!("{set}/persistence_rmse"))?)
}

pub fn activations(settings: &[Setting<'_>]) -> ResultTable {
    let figures = ["Mean RMSE", "Median RMSE", "Mean MAE", "Median MAE"]
        .map(|title| ResultColumn::figure(title, 3, Lower));
    let columns = [ResultColumn::label("Activation")]
        .into_iter()
        .chain(figures)
        .chain([ResultColumn::figure(
            "Settings in which it beats ReLU",
            0,
            None,
        )]);
    let mut table = ResultTable::new(
        "activations",
        "Test errors of the activations over the 36 settings of step 2",
        columns,
    );
    let groups = |activation: &'static str| {
        settings
            .iter()
            .filter(move |setting| setting.changes["activation"] == activation)
            .map(|setting| &setting.group)
    };
    for (activation, title) in [("relu", "ReLU"), ("selu", "SELU"), ("prelu", "PReLU")] {
        let summary = |metric: &str| {
            let mut values: Vec<f64> = groups(activation)
                .filter_map(|group| group.mean(metric))
                .collect();
            values.sort_by(f64::total_cmp);
            [number(values.iter().mean()), number(quantile(&values, 0.5))]
        };
        let pairs = groups(activation)
            .zip(groups("relu"))
            .filter_map(|(own, relu)| own.mean("test/rmse").zip(relu.mean("test/rmse")));
        let wins = number(
            (activation != "relu").then(|| pairs.filter(|(own, relu)| own < relu).count() as f64),
        );
        let all = Group(
            groups(activation)
                .flat_map(|group| group.0.clone())
                .collect(),
        );
        all.row(
            &mut table,
            [text(title)]
                .into_iter()
                .chain(summary("test/rmse"))
                .chain(summary("test/mae"))
                .chain([wins]),
        );
    }
    table
}

pub fn t_test(lstm: &Group<'_>, bi_lstm: &Group<'_>) -> ResultTable {
    let figures = [
        ("LSTM", 3),
        ("Bi-LSTM", 3),
        ("t", 2),
        ("Degrees of freedom", 1),
        ("p", 3),
    ]
    .map(|(title, decimals)| ResultColumn::figure(title, decimals, None));
    let mut table = ResultTable::new(
        "t-test",
        "LSTM against Bi-LSTM, three layers",
        [ResultColumn::label("Metric")].into_iter().chain(figures),
    );
    for metric in ["test/rmse", "test/mae"] {
        let test = welch(&lstm.values(metric), &bi_lstm.values(metric))
            .map_or([None, None, None], |test| test.map(number));
        Group([&lstm.0[..], &bi_lstm.0].concat()).row(
            &mut table,
            [text(metric), lstm.cell(metric), bi_lstm.cell(metric)]
                .into_iter()
                .chain(test),
        );
    }
    table.notes.push(format!(
        "Welch's two-sided test over {} seeds each.",
        lstm.0.len()
    ));
    table
}

/// The statistic t, the degrees of freedom, and p.
fn welch(a: &[f64], b: &[f64]) -> Option<[f64; 3]> {
    let [(share_a, free_a), (share_b, free_b)] = [a, b].map(|values| {
        (
            values.variance() / values.len() as f64,
            values.len() as f64 - 1.0,
        )
    });
    let t = (a.mean() - b.mean()) / (share_a + share_b).sqrt();
    let freedom =
        (share_a + share_b).powi(2) / (share_a.powi(2) / free_a + share_b.powi(2) / free_b);
    let distribution = StudentsT::new(0.0, 1.0, freedom)
        .ok()
        .filter(|_| t.is_finite())?;
    Some([t, freedom, 2.0 * distribution.cdf(-t.abs())])
}

#[cfg(test)]
mod tests {
    #[test]
    fn welch_matches_a_case_with_a_closed_form() {
        // Two values each with equal variances give 2 degrees of freedom, where p = 1 − |t| / √(2 + t²).
        let [t, freedom, p] = super::welch(&[0.0, 2.0], &[4.0, 6.0]).unwrap();
        assert!(
            (t + 8_f64.sqrt()).abs() < 1e-12
                && (freedom - 2.0).abs() < 1e-12
                && (p - (1.0 - 0.8_f64.sqrt())).abs() < 1e-9
        );
        assert_eq!(super::welch(&[1.0], &[]), None);
    }
}
