//! Scores for the next section's mean.

use super::{Assessment, Errors, Lookup};
use crate::emission::series::START_SECTIONS;
use crate::formats::report::Better::Lower;
use crate::formats::report::{ResultColumn, ResultTable, number, text};
use crate::learn::Metrics;
use crate::learn::metrics::mean;

/// The prefix of each forecaster's metrics, and its title.
const FORECASTERS: [(&str, &str); 4] = [
    ("", "This model"),
    ("persistence_", "Persistence"),
    ("window_mean_", "Window mean"),
    ("linear_", "Linear"),
];

impl Assessment<'_> {
    /// Scores the forecasts from the windows that end at `ends`. The step from one layer to the next would
    /// swell the baselines' errors, so the starts of layers are scored apart.
    pub fn forecasts(
        &self,
        set: &str,
        ends: &[usize],
        with_baselines: bool,
        metrics: &mut Metrics,
    ) {
        let (within, starts) = self.series.within_and_starts(ends);
        self.score(set, &within, with_baselines, metrics);
        if with_baselines {
            self.score(&format!("{set}/layer_start"), &starts, true, metrics);
        }
    }

    fn score(&self, set: &str, ends: &[usize], with_baselines: bool, metrics: &mut Metrics) {
        if ends.is_empty() {
            return;
        }
        let mut errors: [Errors; 4] = Default::default();
        let mut covered = 0_u32;
        let mut width = 0.0;
        for &end in ends {
            let actual = self.series.rows[end + 1].statistics.mean;
            let forecast = self.forecast(end);
            errors[0].add(
                forecast.map_or(f32::NAN, |forecast| forecast.statistics.mean),
                actual,
            );
            if let Some(forecast) = forecast {
                covered += u32::from((forecast.low.mean..=forecast.high.mean).contains(&actual));
                width += f64::from(forecast.high.mean - forecast.low.mean);
            }
            if with_baselines {
                let window = self.window(end);
                errors[1].add(self.series.rows[end].statistics.mean, actual);
                errors[2].add(mean(window.iter().map(|row| row.statistics.mean)), actual);
                errors[3].add(self.recipe.linear_mean(window), actual);
            }
        }
        for ((prefix, _), errors) in FORECASTERS
            .iter()
            .zip(errors)
            .filter(|(_, errors)| errors.count > 0.0)
        {
            errors.record(&format!("{set}/{prefix}"), metrics);
        }
        let windows = ends.len() as f64;
        metrics.insert(format!("{set}/windows"), windows);
        metrics.insert(format!("{set}/coverage"), f64::from(covered) / windows);
        metrics.insert(format!("{set}/interval_width"), width / windows);
    }
}

pub(super) fn table(metric: Lookup<'_>, coverage: f64) -> ResultTable {
    let figures = ["RMSE", "MAE", "MAPE (%)", "RMSE at layer starts"]
        .map(|title| ResultColumn::figure(title, 3, Lower));
    let columns = [ResultColumn::label("Forecast")].into_iter().chain(figures);
    let mut table = ResultTable::new("forecasts", "Error of the next section's mean", columns);
    for (prefix, title) in FORECASTERS {
        let names = [
            format!("{prefix}rmse"),
            format!("{prefix}mae"),
            format!("{prefix}mape"),
            format!("layer_start/{prefix}rmse"),
        ];
        table.push(
            [text(title)]
                .into_iter()
                .chain(names.map(|name| number(metric(&name)))),
        );
    }
    if let (Some(covered), Some(windows)) = (metric("coverage"), metric("windows")) {
        table.notes.push(format!(
            "The {:.0}% interval held the mean in {:.1}% of {windows} windows.",
            100.0 * coverage,
            100.0 * covered
        ));
    }
    if metric("layer_start/rmse").is_some() {
        table.notes.push(format!(
            "The first {START_SECTIONS} sections of a layer count only in the last column."
        ));
    }
    table
}
