//! Scores for the forecast of the next section's mean.

use super::error_sums::ErrorSums;
use super::{Assessment, SetMetrics};
use crate::emission::row::START_SECTIONS;
use crate::formats::report::Better::Lower;
use crate::formats::report::{ResultColumn, ResultTable, number, text};
use crate::learn::Metrics;
use crate::learn::metrics::mean;

/// The model, or one of the baselines that it is compared with.
struct Forecaster {
    /// It stands before the names of the forecaster's metrics.
    prefix: &'static str,
    /// The title of its row in the table.
    title: &'static str,
}

const MODEL: Forecaster = Forecaster {
    prefix: "",
    title: "This model",
};
/// Repeats the mean of the window's last section.
const PERSISTENCE: Forecaster = Forecaster {
    prefix: "persistence_",
    title: "Persistence",
};
/// Forecasts the mean of the whole window.
const WINDOW_MEAN: Forecaster = Forecaster {
    prefix: "window_mean_",
    title: "Window mean",
};
/// A linear regression on the model's inputs.
const LINEAR: Forecaster = Forecaster {
    prefix: "linear_",
    title: "Linear",
};

impl Forecaster {
    fn record(&self, set: &str, errors: &ErrorSums, metrics: &mut Metrics) {
        errors.record(&format!("{set}/{}", self.prefix), metrics);
    }
}

impl Assessment<'_> {
    /// Scores the forecasts from the windows whose last rows are `ends`.
    ///
    /// The step from one layer to the next would inflate the baselines' errors. So the starts of
    /// layers are left out, and are scored separately if `with_baselines` is set.
    pub fn forecasts(
        &self,
        set: &str,
        ends: &[usize],
        with_baselines: bool,
        metrics: &mut Metrics,
    ) {
        let [after_start, in_start] = self.series.split_off_layer_starts(ends);
        self.score_model(set, after_start.clone(), metrics);

        if with_baselines {
            self.score_baselines(set, after_start, metrics);

            let start_set = format!("{set}/layer_start");
            self.score_model(&start_set, in_start.clone(), metrics);
            self.score_baselines(&start_set, in_start, metrics);
        }
    }

    /// Records the model's errors, and the coverage and the mean width of its intervals.
    fn score_model(&self, set: &str, ends: impl Iterator<Item = usize>, metrics: &mut Metrics) {
        let mut ends = ends.peekable();
        if ends.peek().is_none() {
            return;
        }

        let mut errors = ErrorSums::default();
        let mut covered = 0_u32;
        let mut total_width = 0.0;
        let mut windows = 0.0;
        for end in ends {
            windows += 1.0;
            let actual = self.mean_at(end + 1);
            let Some(forecast) = self.forecast(end) else {
                // A model that fails to forecast gets errors of NaN.
                errors.add(f32::NAN, actual);
                continue;
            };

            errors.add(forecast.statistics.mean, actual);
            total_width += f64::from(forecast.high.mean - forecast.low.mean);
            if (forecast.low.mean..=forecast.high.mean).contains(&actual) {
                covered += 1;
            }
        }

        MODEL.record(set, &errors, metrics);
        metrics.insert(format!("{set}/windows"), windows);
        metrics.insert(format!("{set}/coverage"), f64::from(covered) / windows);
        metrics.insert(format!("{set}/interval_width"), total_width / windows);
    }

    fn score_baselines(&self, set: &str, ends: impl Iterator<Item = usize>, metrics: &mut Metrics) {
        let mut ends = ends.peekable();
        if ends.peek().is_none() {
            return;
        }

        let mut persistence = ErrorSums::default();
        let mut window_mean = ErrorSums::default();
        let mut linear = ErrorSums::default();
        for end in ends {
            let actual = self.mean_at(end + 1);
            let window = self.window(end);
            persistence.add(self.mean_at(end), actual);
            window_mean.add(mean(window.iter().map(|row| row.statistics.mean)), actual);
            linear.add(self.recipe.linear_mean(&window), actual);
        }

        PERSISTENCE.record(set, &persistence, metrics);
        WINDOW_MEAN.record(set, &window_mean, metrics);
        LINEAR.record(set, &linear, metrics);
    }

    /// The measured mean of the section at `row`.
    fn mean_at(&self, row: usize) -> f32 {
        self.series.section(row).statistics.mean
    }
}

/// The table of each forecaster's errors. `nominal_coverage` is the share of sections that the
/// prediction intervals are meant to hold.
pub(super) fn table(metrics: SetMetrics<'_>, nominal_coverage: f64) -> ResultTable {
    let columns = [
        ResultColumn::label("Forecast"),
        ResultColumn::numeric("RMSE", 3, Lower),
        ResultColumn::numeric("MAE", 3, Lower),
        ResultColumn::numeric("MAPE (%)", 3, Lower),
        ResultColumn::numeric("RMSE at layer starts", 3, Lower),
    ];
    let mut table = ResultTable::new("forecasts", "Error of the next section's mean", columns);
    for Forecaster { prefix, title } in [MODEL, PERSISTENCE, WINDOW_MEAN, LINEAR] {
        table.push([
            text(title),
            number(metrics.get(&format!("{prefix}rmse"))),
            number(metrics.get(&format!("{prefix}mae"))),
            number(metrics.get(&format!("{prefix}mape"))),
            number(metrics.get(&format!("layer_start/{prefix}rmse"))),
        ]);
    }

    if let Some(coverage) = metrics.get("coverage")
        && let Some(windows) = metrics.get("windows")
    {
        table.notes.push(format!(
            "The {:.0}% interval held the mean in {:.1}% of {windows} windows.",
            100.0 * nominal_coverage,
            100.0 * coverage
        ));
    }
    if metrics.get("layer_start/rmse").is_some() {
        table.notes.push(format!(
            "The first {START_SECTIONS} sections of a layer count only in the last column."
        ));
    }
    table
}
